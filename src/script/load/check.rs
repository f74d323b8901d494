//! Checks the merged layers, shapes first and then what refers to what.

use std::collections::{BTreeMap, BTreeSet};

use serde::de::DeserializeOwned;
use serde_json::json;

use crate::harness::AgentEntry;
use crate::log::Event;
use crate::script::data::{Data, Function, Layer, Origin};
use crate::script::decode::{decode, section};
use crate::script::problem::{MOST_PROBLEMS, unknown};
use crate::script::vm::Vm;
use crate::script::{Binding, Card, CoreCommand, Document, HOOKS, Problem, Region, Settings, plugins};

/// The top-level keys that are not [`Settings`].
const SECTIONS: [&str; 14] = [
    "cards", "commands", "filters", "keymap", "keymaps", "keys", "language", "on", "panels", "plugins",
    "status", "strings", "theme", "themes",
];

pub struct Checker<'a> {
    pub vm: &'a Vm,
    pub core: &'a [CoreCommand],
    /// Plugins that are off or failed. What the user's files say about them is set aside.
    pub absent: BTreeSet<String>,
    pub problems: Vec<Problem>,
    pub warnings: Vec<Problem>,
}

impl Checker<'_> {
    pub(super) fn report(&mut self, origin: &Origin, path: &[&str], message: impl Into<String>) {
        // Finding the nearest of thousands of names is slow, and must not pass for Lua that hangs.
        self.vm.heartbeat().beat();
        self.problems.push(Problem::new(origin, path, message));
    }

    /// Reports a problem with the value at `path`, in the file that set it.
    pub(super) fn report_at(&mut self, merged: &Data, path: &[&str], message: impl Into<String>) {
        let found = (0..=path.len()).rev().find_map(|length| merged.at(&path[..length]));
        self.report(&found.unwrap_or(merged).origin, path, message);
    }

    /// The named entries of a section, less those that are `false`.
    pub(super) fn entries<T: DeserializeOwned>(&mut self, merged: &Data, name: &str) -> BTreeMap<String, T> {
        if merged.get(name).is_some_and(|section| !section.is_map() && !section.is_false()) {
            self.report_at(merged, &[name], "expected a table of named keys");
        }
        let present = merged.entries(name).iter().filter(|(_, entry)| !entry.is_false());
        present
            .filter_map(|(key, entry)| Some((key.clone(), decode(entry, &[name, key], &mut self.problems)?)))
            .collect()
    }

    /// Whether `command` is gone on purpose, so that keys and hooks which name it go with it.
    pub(super) fn removed(&self, merged: &Data, command: &str) -> bool {
        let off = |section, name| merged.at(&[section, name]).is_some_and(Data::is_false);
        let owner = command.rsplit_once('.').map_or(command, |(owner, _)| owner);
        off("commands", command)
            || off("panels", owner)
            || off("status", owner)
            || self.absent.iter().any(|plugin| plugins::is_named_after(plugin, command))
    }

    /// Removes the commands of removed panels, and changes to entries of absent plugins.
    pub(super) fn drop_orphans(&self, merged: &mut Data) {
        let removed: Vec<_> =
            merged.entries("panels").iter().filter(|(_, panel)| panel.is_false()).cloned().collect();
        for (name, section) in merged.fields_mut() {
            let essence = match name {
                "commands" => "run",
                "panels" | "status" | "cards" => "view",
                _ => continue,
            };
            section.retain(|key, entry| {
                let owner = key.rsplit_once('.').map(|(owner, _)| owner).filter(|_| name == "commands");
                let of_removed = removed.iter().any(|(panel, removal)| {
                    owner == Some(panel) && entry.origin.layer < removal.origin.layer
                });
                let of_absent = self.absent.iter().any(|plugin| plugins::is_named_after(plugin, key));
                let orphan = of_removed || (of_absent && entry.is_map() && entry.get(essence).is_none());
                !orphan || (name == "commands" && self.core.iter().any(|command| command.name == key))
            });
        }
    }

    pub(super) fn settings(&mut self, merged: &Data) -> Settings {
        let defaults = json!(Settings::default());
        let known = || defaults.as_object().into_iter().flatten().map(|(name, _)| name.as_str());
        let mut plain = Data::empty(&merged.origin);
        for (name, value) in merged.fields().iter().filter(|(name, _)| !SECTIONS.contains(&name.as_str())) {
            match defaults.get(name) {
                Some(_) => plain.set(name, value.clone()),
                None => self.report(&value.origin, &[name], unknown("key", name, known().chain(SECTIONS))),
            }
        }
        let mut settings: Settings = decode(&plain, &[], &mut self.problems).unwrap_or_default();
        if !settings.agents.contains_key(&settings.agent) {
            let known = settings.agents.keys().map(String::as_str);
            self.report_at(merged, &["agent"], unknown("agent", &settings.agent, known));
        }
        self.agent_keys(merged);
        for (model, price) in &settings.prices {
            let mut rates =
                [price.input, price.output].into_iter().chain(price.cached).chain(price.cache_write);
            if rates.any(|rate| rate < 0.0) {
                self.report_at(merged, &["prices", model], "a price cannot be negative");
            }
        }
        let order = &settings.layout.order;
        let repeated = order.iter().enumerate().any(|(at, region)| order[..at].contains(region));
        if repeated || !order.contains(&Region::Body) || !order.contains(&Region::Composer) {
            self.report_at(
                merged,
                &["layout", "order"],
                "needs \"body\" and \"composer\", and nothing twice",
            );
            settings.layout = Default::default();
        }
        settings
    }

    fn agent_keys(&mut self, merged: &Data) {
        // Other mistakes in these entries have been reported with the settings.
        let entries: BTreeMap<String, AgentEntry> = section(merged, "agents", &mut Vec::new());
        for (name, entry) in &entries {
            let layer_of = |key| merged.at(&["agents", name, key]).map(|data| data.origin.layer);
            for (key, message) in entry.misplaced_keys() {
                // A layer that changes the kind is not to blame for the keys beneath it, and a flag is for any agent.
                if layer_of(key) >= layer_of("kind") && layer_of(key) != Some(Layer::Flags) {
                    self.report_at(merged, &["agents", name, key], message);
                }
            }
        }
    }

    pub(super) fn cards(&mut self, merged: &Data) -> Vec<(String, Card)> {
        let mut cards: Vec<(String, Card)> = self.entries(merged, "cards").into_iter().collect();
        for (name, card) in &mut cards {
            card.layer = merged.at(&["cards", name, "view"]).map(|data| data.origin.layer);
        }
        cards.sort_by_key(|(name, card)| {
            // A stock card keeps its place when the user redraws it, or a catch-all would hide the rest.
            let placed = merged.at(&["cards", name, "match"]).or(merged.at(&["cards", name, "view"]));
            (std::cmp::Reverse(placed.map(|data| data.origin.layer)), card.only.is_none())
        });
        cards
    }

    pub(super) fn views(&mut self, merged: &Data, document: &mut Document) {
        for (name, segment) in &document.status {
            self.one_state(merged, &["status", name], segment.view, segment.load.values());
        }
        for (name, panel) in &mut document.panels {
            self.one_state(
                merged,
                &["panels", name],
                panel.view,
                panel.load.values().chain(panel.fold.values()),
            );
            for kind in panel.fold.keys().filter(|kind| !Event::KINDS.contains(&kind.as_str())) {
                self.report_at(merged, &["panels", name, "fold", kind], unknown("event", kind, Event::KINDS));
            }
            for (key, binding) in [("on_select", &mut panel.on_select), ("on_close", &mut panel.on_close)] {
                let path = ["panels", name, key];
                binding.take_if(|binding| {
                    !self.binds(merged, merged.at(&path), &path, binding, &document.commands)
                });
            }
        }
        document.panels.retain(|name, panel| {
            let mut functions = panel.load.values().chain(panel.fold.values());
            !name.is_empty() && functions.all(|function| function.worker == panel.view.worker)
        });
    }

    fn one_state<'f>(
        &mut self,
        merged: &Data,
        path: &[&str],
        view: Function,
        mut others: impl Iterator<Item = &'f Function>,
    ) {
        if others.any(|function| function.worker != view.worker) {
            let message =
                "a plugin's view, folds and loaders share its Lua state; replace or remove them all";
            self.report_at(merged, path, message);
        }
    }

    pub(super) fn hooks(&mut self, merged: &Data, document: &mut Document) {
        let mut hooks: BTreeMap<String, BTreeMap<String, Binding>> =
            section(merged, "on", &mut self.problems);
        for (hook, bindings) in &mut hooks {
            let known = Event::KINDS.into_iter().chain(HOOKS);
            if !known.clone().any(|name| name == hook) {
                self.report_at(merged, &["on", hook], unknown("hook", hook, known));
            }
            bindings.retain(|name, binding| {
                let path = ["on", hook, name];
                self.binds(merged, merged.at(&path), &path, binding, &document.commands)
            });
        }
        document.on = hooks;
    }

    /// Whether `binding`, which was written as `data`, names a command that exists.
    pub(super) fn binds<T>(
        &mut self,
        merged: &Data,
        data: Option<&Data>,
        path: &[&str],
        binding: &Binding,
        commands: &BTreeMap<String, T>,
    ) -> bool {
        let (command, origin) = (&binding.command, &data.unwrap_or(merged).origin);
        if commands.contains_key(command) {
            // Only a warning, since the command ignores it. One that Lua has replaced may take anything.
            if !origin.shipped() && merged.at(&["commands", command, "run"]).is_none() {
                let core = self.core.iter().find(|core| core.name == command);
                let problem = core.and_then(|core| core.unknown_argument(&binding.args));
                self.warnings.extend(problem.map(|message| Problem::new(origin, path, message)));
            }
            return true;
        }
        let inherited = origin.layer < Layer::User || origin.shipped();
        let of_absent = self.absent.iter().any(|plugin| plugins::is_named_after(plugin, command));
        if of_absent || (inherited && self.removed(merged, command)) {
            return false;
        }
        match origin.shipped() {
            // An ejected module may lack a command that a newer stock keymap names.
            true => self.warnings.push(Problem::new(origin, path, unknown("command", command, []))),
            false if self.problems.len() >= MOST_PROBLEMS => {}
            false => {
                self.report(origin, path, unknown("command", command, commands.keys().map(String::as_str)))
            }
        }
        false
    }
}
