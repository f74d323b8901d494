//! Which command a key, or a sequence of keys, stands for in each context.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::base::key::Key;

/// The contexts that a keymap can name. A panel's own keys are the context `panels.NAME`.
pub const CONTEXTS: [&str; 17] = [
    "approval",
    "rejection",
    "question",
    "search",
    "completion",
    "panel",
    "pane",
    "scrollback",
    "empty_pane",
    "insert",
    "normal",
    "visual",
    "operator",
    "composer",
    "editor",
    "transcript",
    "global",
];

/// A command with its arguments, which are always an object.
#[derive(Clone, Debug, PartialEq)]
pub struct Binding {
    pub command: String,
    pub args: Value,
}

impl Binding {
    pub fn new(command: impl Into<String>) -> Self {
        Self::with(command, serde_json::json!({}))
    }

    pub fn with(command: impl Into<String>, args: Value) -> Self {
        Self { command: command.into(), args }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Bound {
    pub keys: Vec<Key>,
    pub binding: Binding,
    /// Whether the user or the project asked for it, which makes it the one to hint at.
    pub chosen: bool,
}

#[derive(Debug, PartialEq)]
pub enum Lookup<'a> {
    Matched(&'a Binding),
    /// The start of a longer sequence.
    Pending,
    None,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Keymap {
    /// In each context, no sequence is the start of another.
    pub(super) contexts: BTreeMap<String, Vec<Bound>>,
}

impl Keymap {
    pub fn panel_context(panel: &str) -> String {
        format!("panels.{panel}")
    }

    pub fn lookup(&self, context: &str, keys: &[Key]) -> Lookup<'_> {
        match self.following(context, keys).next() {
            Some(([], binding)) => Lookup::Matched(binding),
            Some(_) => Lookup::Pending,
            None => Lookup::None,
        }
    }

    /// Whether `key`, pressed alone in `context`, runs one of `commands`.
    pub fn runs_any(&self, context: &str, key: Key, commands: &[&str]) -> bool {
        matches!(self.lookup(context, &[key]), Lookup::Matched(binding) if commands.contains(&&*binding.command))
    }

    /// The sequences that start with `prefix`, each as what is left to press.
    pub fn following<'a>(
        &'a self,
        context: &str,
        prefix: &[Key],
    ) -> impl Iterator<Item = (&'a [Key], &'a Binding)> {
        let bounds = self.contexts.get(context).into_iter().flatten();
        bounds.filter_map(move |bound| Some((bound.keys.strip_prefix(prefix)?, &bound.binding)))
    }

    /// Whether any key is bound in `context`: `normal` tells a modal keymap from the others.
    pub fn has_context(&self, context: &str) -> bool {
        self.contexts.get(context).is_some_and(|bounds| !bounds.is_empty())
    }

    /// Every binding, with its context.
    pub fn bindings(&self) -> impl Iterator<Item = (&str, &Bound)> {
        self.contexts.iter().flat_map(|(name, bounds)| bounds.iter().map(move |bound| (name.as_str(), bound)))
    }

    /// The best key to show for each command, of those that this terminal can send.
    pub fn hints(&self, modern_keyboard: bool) -> BTreeMap<&str, String> {
        let mut usable: Vec<_> = self
            .bindings()
            .filter(|(_, bound)| modern_keyboard || !bound.keys.iter().any(|key| key.needs_modern_keyboard()))
            .collect();
        usable.sort_by_cached_key(|(context, bound)| {
            let modal = matches!(*context, "normal" | "visual" | "operator" | "pane" | "scrollback");
            let modern = bound.keys.iter().any(|key| key.needs_modern_keyboard());
            (modal, !bound.chosen, bound.keys.len(), !modern, bound.keys[0].modifiers.bits().count_ones())
        });
        let mut hints = BTreeMap::new();
        for (context, bound) in usable {
            if hints.contains_key(bound.binding.command.as_str()) {
                continue;
            }
            let prefix =
                hints.get("pane.prefix").filter(|_| context == "pane").map(|prefix| format!("{prefix} "));
            let keys = prefix.unwrap_or_default() + &spell(&bound.keys);
            hints.insert(bound.binding.command.as_str(), keys);
        }
        hints
    }
}

/// A sequence as it is written in a keymap.
pub fn spell(keys: &[Key]) -> String {
    match keys {
        [key] => key.to_string(),
        _ => keys.iter().map(Key::to_string).collect::<Vec<_>>().join(" "),
    }
}
