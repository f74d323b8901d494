//! The table of commands: those written in Lua, the built-in ones, and those that come with each panel.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::json;

use super::check::Checker;
use crate::script::data::Data;
use crate::script::problem::{MOST_PROBLEMS, unknown};
use crate::script::{Action, Binding, Command, Document, Problem};

/// The built-in commands that the supervisor carries out, since they concern only the Lua side.
pub const SUPERVISOR_COMMANDS: [&str; 7] = [
    "config.changes",
    "config.reload",
    "config.trust",
    "panel.refresh",
    "preference.set",
    "project.trust",
    "workspace.contains",
];

/// How deep commands may run each other.
pub const DEEPEST_CALL: usize = 32;

pub(super) fn check(checker: &mut Checker, merged: &Data, document: &mut Document) {
    let mut commands: BTreeMap<String, Command> = checker.entries(merged, "commands");
    let given = |name: &str, key| merged.at(&["commands", name, key]).is_some();
    let off = |name: &str| merged.at(&["commands", name]).is_some_and(Data::is_false);
    for core in checker.core {
        let entry = merged.at(&["commands", core.name]);
        if entry.is_some_and(Data::is_false) {
            continue;
        }
        let has = |key| entry.is_some_and(|entry| entry.get(key).is_some());
        let command = commands.entry(core.name.to_owned()).or_default();
        if !has("title") && !core.title.is_empty() {
            command.title = Some(core.title.to_owned());
        }
        if !has("when") {
            command.when = core.when;
        }
        if !has("screen") && !has("run") {
            command.screen = core.needs_screen;
        }
    }

    let core: BTreeSet<_> = checker.core.iter().map(|core| core.name).collect();
    let is_core = |name: &str| core.contains(name);
    let free = SUPERVISOR_COMMANDS
        .map(|name| (name.to_owned(), Action::Supervisor))
        .into_iter()
        .chain(aliases(document));
    for (name, action) in free.filter(|(name, _)| !off(name) && !is_core(name)) {
        let command = commands.entry(name).or_default();
        if command.run == Action::Core {
            command.run = action;
        }
    }
    let empty = commands.extract_if(.., |name, command| command.run == Action::Core && !is_core(name));
    for (name, _) in empty.collect::<Vec<_>>().into_iter().take(MOST_PROBLEMS) {
        report_runless(checker, merged, &name, &commands);
    }

    for (name, panel) in document.panels.iter().filter(|(_, panel)| !panel.view.shipped) {
        let titled =
            |verb| commands.get(&format!("{name}.{verb}")).is_some_and(|found| found.title.is_some());
        if !titled("open") && !titled("toggle") && !given(&format!("{name}.toggle"), "title") {
            let title = if panel.title.is_empty() { name } else { &panel.title };
            let title = document.translate("Toggle %s").replace("%s", document.translate(title));
            commands.entry(format!("{name}.toggle")).and_modify(|toggle| toggle.title = Some(title));
        }
    }
    drop_dangling_aliases(checker, merged, &mut commands);
    slashes(checker, merged, &mut commands);
    document.commands = commands;
}

fn report_runless(checker: &mut Checker, merged: &Data, name: &str, commands: &BTreeMap<String, Command>) {
    let Some(entry) = merged.at(&["commands", name]).filter(|entry| entry.get("run").is_none()) else {
        return;
    };
    checker.vm.heartbeat().beat();
    let nearest = unknown("built-in command", name, commands.keys().map(String::as_str));
    let problem =
        Problem::new(&entry.origin, &["commands", name], format!("needs \"run\": there is {nearest}"));
    if entry.origin.shipped() { &mut checker.warnings } else { &mut checker.problems }.push(problem);
}

fn drop_dangling_aliases(checker: &mut Checker, merged: &Data, commands: &mut BTreeMap<String, Command>) {
    let target = |name: &str| match &commands.get(name)?.run {
        Action::Alias(target) => Some(target),
        _ => None,
    };
    let mut broken = Vec::new();
    // The aliases that come with panels lead straight to a built-in command.
    for (name, written) in
        merged.entries("commands").iter().filter_map(|(name, entry)| Some((name, entry.get("run")?)))
    {
        let path = ["commands", name, "run"];
        let chain = std::iter::successors(target(name), |step| target(&step.command));
        let chain: Vec<_> = chain.take(DEEPEST_CALL + 1).map(|step| &step.command).collect();
        if chain.contains(&name) {
            checker.report(&written.origin, &path, "it leads back to itself");
            broken.push(name);
        } else if chain.len() > DEEPEST_CALL {
            checker.report(
                &written.origin,
                &path,
                format!("it leads through more than {DEEPEST_CALL} commands"),
            );
            broken.push(name);
        } else if target(name)
            .is_some_and(|first| !checker.binds(merged, Some(written), &path, first, commands))
        {
            broken.push(name);
        }
    }
    broken.into_iter().for_each(|name| drop(commands.remove(name)));
}

fn slashes(checker: &mut Checker, merged: &Data, commands: &mut BTreeMap<String, Command>) {
    let mut claims: Vec<_> = commands.iter_mut().filter(|(_, command)| !command.slash.is_empty()).collect();
    claims.sort_by_cached_key(|(name, command)| {
        let layer = merged.at(&["commands", name, "slash"]).map(|slash| slash.origin.layer);
        // Of two fallbacks, the later layer's keeps the name.
        if command.fallback { (true, None, Reverse(layer)) } else { (false, layer, Reverse(None)) }
    });
    let mut owners = HashMap::new();
    for (name, command) in claims {
        let written = merged.at(&["commands", name]).map(Data::fields).unwrap_or_default();
        command.takes_no_text = command.hint.is_none()
            && command.complete.is_none()
            && written.iter().all(|(_, field)| field.origin.shipped());
        for slash in &mut command.slash.0 {
            *slash = slash.trim_start_matches('/').to_lowercase();
        }
        if command.fallback {
            command.slash.0.retain(|slash| !owners.contains_key(slash));
        }
        for slash in &command.slash.0 {
            let path = ["commands", name, "slash"];
            if slash.is_empty() || slash.contains(|letter: char| letter.is_whitespace() || letter == '/') {
                checker.report_at(merged, &path, format!("{slash:?} is not one word"));
            } else if let Some(owner) = owners.insert(slash.clone(), name) {
                checker.report_at(merged, &path, format!("/{slash} already runs {owner:?}"));
            }
        }
    }
}

fn aliases(document: &Document) -> Vec<(String, Action)> {
    let panels = document
        .panels
        .keys()
        .flat_map(|name| ["open", "toggle", "close", "refresh"].map(|verb| (name, verb)));
    let loading = document.status.iter().filter(|(_, segment)| !segment.load.is_empty());
    let alias = |(name, verb): (&String, &str)| {
        let opens = matches!(verb, "open" | "toggle");
        let args = if opens { json!({ "name": name, "props": {} }) } else { json!({ "name": name }) };
        (format!("{name}.{verb}"), Action::Alias(Binding::with(format!("panel.{verb}"), args)))
    };
    // A panel that is itself called "panel" would stand for itself.
    panels
        .chain(loading.map(|(name, _)| (name, "refresh")))
        .filter(|(name, _)| *name != "panel")
        .map(alias)
        .collect()
}
