//! What a plugin's part of the document may hold. Its keys and hooks run as if the user had pressed
//! them, so they may name only what the plugin itself defines.

use std::collections::BTreeSet;

use super::{Plugin, describe, is_named_after};
use crate::base::key::{Key, KeyCode, KeyModifiers};
use crate::script::data::{Data, Kind};
use crate::script::decode::{decode, section};
use crate::script::load::SUPERVISOR_COMMANDS;
use crate::script::problem::{MOST_PROBLEMS, unknown};
use crate::script::{Binding, CoreCommand, Problem};

const NAMED: [&str; 5] = ["panels", "cards", "status", "commands", "themes"];
const OTHER: [&str; 4] = ["api", "needs", "on", "keys"];
const FREE: [&str; 4] = ["open", "close", "toggle", "refresh"];
/// What its panels' keys may do besides, without arguments.
const NAVIGATION: [&str; 11] = [
    "panel.next",
    "panel.previous",
    "panel.page_down",
    "panel.page_up",
    "panel.first",
    "panel.last",
    "panel.next_hunk",
    "panel.previous_hunk",
    "panel.mark",
    "panel.deselect",
    "panel.close",
];

/// The names that a plugin may not take over.
pub struct Taken<'a> {
    pub stock: &'a Data,
    pub core: &'a [CoreCommand],
    pub themes: &'a BTreeSet<String>,
}

impl Taken<'_> {
    fn has(&self, section: &str, name: &str) -> bool {
        let owner = name.rsplit_once('.').map_or(name, |(owner, _)| owner);
        self.stock.at(&[section, name]).is_some()
            || match section {
                "themes" => self.themes.contains(name),
                "commands" => {
                    self.core.iter().any(|core| core.name == name)
                        || SUPERVISOR_COMMANDS.contains(&name)
                        || self.stock.at(&["panels", owner]).is_some()
                }
                _ => false,
            }
    }
}

/// Gives the layer, and apart from it the keys that it suggests. With any problem, neither may be used.
pub fn confine(
    plugin: &Plugin,
    mut layer: Data,
    taken: &Taken,
    problems: &mut Vec<Problem>,
) -> (Data, Option<Data>) {
    let needs: Vec<String> = section(&layer, "needs", problems);
    let mut rules = Rules { plugin, layer: &layer, own: BTreeSet::new(), problems };
    rules.header(&needs);
    rules.names(taken);
    rules.bindings();

    layer.retain(|name, _| name != "api" && name != "needs");
    let mut suggested = layer.get("keys").cloned();
    suggested.iter_mut().for_each(|keys| keys.retain(|context, _| !context.starts_with("panels.")));
    layer
        .get_mut("keys")
        .into_iter()
        .for_each(|keys| keys.retain(|context, _| context.starts_with("panels.")));
    (layer, suggested)
}

struct Rules<'a> {
    plugin: &'a Plugin,
    layer: &'a Data,
    /// The commands that it defines.
    own: BTreeSet<String>,
    problems: &'a mut Vec<Problem>,
}

impl Rules<'_> {
    fn report(&mut self, path: &[&str], message: impl Into<String>) {
        self.problems.push(Problem::new(&self.layer.at(path).unwrap_or(self.layer).origin, path, message));
    }

    fn header(&mut self, needs: &[String]) {
        let (layer, name) = (self.layer, &self.plugin.name);
        for (key, value) in layer.fields() {
            if !NAMED.contains(&key.as_str()) && !OTHER.contains(&key.as_str()) {
                self.report(
                    &[key],
                    format!("in a plugin, {}", unknown("key", key, NAMED.into_iter().chain(OTHER))),
                );
            } else if key != "api" && key != "needs" && !value.is_map() {
                self.report(&[key], "expected a table of named keys");
            }
        }
        if layer.get("api").is_none_or(|api| api.kind != Kind::Integer(1)) {
            self.report(&["api"], "must be 1, the version of the API that this dtui has");
        }
        for grant in needs {
            match describe(grant) {
                Err(message) => self.report(&["needs"], message),
                Ok(_) if self.plugin.has(grant) => {}
                Ok(_) => self
                    .report(&["needs"], format!("{grant:?} is not granted; run `dtui plugin update {name}`")),
            }
        }
        let folds = layer.entries("panels").iter().any(|(_, panel)| !panel.entries("fold").is_empty());
        let watches = folds || !layer.entries("cards").is_empty() || !layer.entries("on").is_empty();
        if watches && !needs.iter().any(|grant| grant == "events") {
            self.report(&["needs"], "cards, folds and hooks need \"events\"");
        }
    }

    fn names(&mut self, taken: &Taken) {
        let (layer, plugin) = (self.layer, &self.plugin.name);
        let hooks = layer.entries("on").iter().map(|(hook, named)| (vec!["on", hook.as_str()], named));
        let sections = NAMED.into_iter().filter_map(|section| Some((vec![section], layer.get(section)?)));
        for (parent, named) in sections.chain(hooks) {
            if !named.is_map() {
                self.report(&parent, "expected a table of named keys");
            }
            for (name, entry) in named.fields() {
                let path = [&parent[..], &[name]].concat();
                if !is_named_after(plugin, name) {
                    self.report(&path, format!("must be named {plugin:?}, or start with \"{plugin}.\""));
                } else if taken.has(parent[0], name) || taken.stock.at(&path).is_some() {
                    self.report(&path, "dtui has one of that name, and a plugin cannot replace it");
                } else if entry.is_false() {
                    self.report(&path, "a plugin cannot remove anything");
                } else if parent == ["commands"] {
                    match entry.get("run").map(|run| &run.kind) {
                        Some(Kind::Function(_)) => self.own.extend([name.clone()]),
                        Some(_) => {
                            self.report(&[&path[..], &["run"]].concat(), "in a plugin, it must be a function")
                        }
                        None => {}
                    }
                } else if parent == ["panels"] || parent == ["status"] {
                    let free = FREE.map(|verb| format!("{name}.{verb}"));
                    self.own.extend(free.into_iter().filter(|command| !taken.has("commands", command)));
                }
            }
        }
    }

    fn bindings(&mut self) {
        let layer = self.layer;
        for (name, _) in layer.entries("panels") {
            for key in ["on_select", "on_close"] {
                self.unprompted(&["panels", name, key]);
            }
        }
        for (hook, named) in layer.entries("on") {
            named.fields().iter().for_each(|(name, _)| self.unprompted(&["on", hook, name]));
        }
        for (context, keys) in layer.entries("keys") {
            let own_panel =
                context.strip_prefix("panels.").is_some_and(|name| layer.at(&["panels", name]).is_some());
            if !own_panel && !matches!(context.as_str(), "global" | "composer" | "transcript") {
                self.report(
                    &["keys", context],
                    "a plugin can suggest keys for global, composer and transcript",
                );
            }
            for (sequence, _) in keys.fields() {
                let path = ["keys", context, sequence];
                let first = sequence.split(' ').next().and_then(|key| key.parse::<Key>().ok());
                let chord = |key: Key| {
                    matches!(key.code, KeyCode::F(_)) || !(key.modifiers - KeyModifiers::SHIFT).is_empty()
                };
                if sequence.split(' ').any(|key| key == "ctrl-c") {
                    self.report(&path, "a plugin cannot take ctrl-c");
                } else if !own_panel && !first.is_some_and(chord) {
                    self.report(&path, "a suggested key must start with ctrl, alt or a function key");
                }
                self.binding(&path, own_panel);
            }
        }
    }

    /// A binding that fires without a key having been pressed for it.
    fn unprompted(&mut self, path: &[&str]) {
        self.binding(path, false);
        let binding = self.layer.at(path).and_then(|data| decode::<Binding>(data, path, &mut Vec::new()));
        let free = |command: &str| self.layer.at(&["commands", command, "run"]).is_none();
        if binding.is_some_and(|Binding { command, .. }| {
            free(&command) && (command.ends_with(".open") || command.ends_with(".toggle"))
        }) {
            self.report(
                path,
                "a plugin may not take the keyboard unasked; a panel with `open = true` shows without it",
            );
        }
    }

    fn binding(&mut self, path: &[&str], may_navigate: bool) {
        let written = self.layer.at(path).filter(|data| !data.is_false());
        let Some(Binding { command, args }) = written.and_then(|data| decode(data, path, self.problems))
        else {
            return;
        };
        let navigates =
            NAVIGATION.contains(&command.as_str()) && args.as_object().is_some_and(|args| args.is_empty());
        if !(self.own.contains(&command) || may_navigate && navigates) && self.problems.len() < MOST_PROBLEMS
        {
            let nearest = unknown("command of its own called", &command, self.own.iter().map(String::as_str));
            self.report(path, format!("the plugin has {nearest}"));
        }
    }
}
