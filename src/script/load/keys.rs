//! Keys as data: one spelling for each, how their layers merge, and what makes a keymap usable.

use std::str::FromStr;

use super::check::Checker;
use crate::base::key::Key;
use crate::script::data::{Data, Layer};
use crate::script::decode::decode;
use crate::script::problem::unknown;
use crate::script::{Binding, Bound, CONTEXTS, Document, Problem, plugins, spell};

/// Without a key for one command of each group, there would be no way to mend the keymap, or to leave.
const ESSENTIAL: [&[&str]; 3] =
    [&["app.quit", "app.escape"], &["turn.interrupt", "app.escape"], &["palette.open", "palette.toggle"]];

/// The contexts that apply in the composer.
const TYPING: [&str; 5] = ["global", "transcript", "editor", "composer", "insert"];

fn parse(sequence: &str) -> Result<Vec<Key>, String> {
    let keys = sequence.split_whitespace().map(Key::from_str).collect::<Result<Vec<_>, _>>()?;
    if keys.is_empty() { Err("no key is named; the space bar is \"space\"".into()) } else { Ok(keys) }
}

/// Whether pressing `long` starts with pressing all of `short`.
fn continues(long: &str, short: &str) -> bool {
    long.strip_prefix(short).is_some_and(|rest| rest.starts_with(' '))
}

/// Spells every key of every context the one way, so that `Ctrl+P` replaces `ctrl-p`.
pub fn respell(contexts: &mut Data, path: &[&str], problems: &mut Vec<Problem>) {
    for (context, keys) in contexts.fields_mut().filter(|(_, keys)| !keys.is_false()) {
        let written = std::mem::replace(keys, Data::empty(&keys.origin));
        let mut report = |data: &Data, last: &[&str], message: String| {
            problems.push(Problem::new(&data.origin, &[path, &[context], last].concat(), message));
        };
        if !written.is_map() {
            report(
                &written,
                &[],
                "expected a table of keys, such as { [\"ctrl-p\"] = \"palette.open\" }".into(),
            );
        }
        for (spelling, binding) in written.into_fields() {
            match parse(&spelling).map(|sequence| spell(&sequence)) {
                Ok(key) if keys.get(&key).is_some() => {
                    report(&binding, &[&spelling], format!("{key} is bound twice"))
                }
                Ok(key) => keys.set(&key, binding),
                Err(message) => report(&binding, &[&spelling], message),
            }
        }
    }
}

/// Merges as any layer does, except that a key takes with it the sequences below that start with it.
pub fn overlay(lower: &mut Data, upper: Data) {
    if !upper.fields().is_empty() {
        lower.origin = upper.origin.clone();
    }
    for (context, keys) in upper.into_fields() {
        if let Some(below) = lower.get_mut(&context) {
            let replaced =
                |long: &str| long.match_indices(' ').any(|(end, _)| keys.get(&long[..end]).is_some());
            below.retain(|long, _| !replaced(long));
        }
        lower.merge_field(&context, keys);
    }
}

impl Checker<'_> {
    /// Builds the keymap, and gives the data that it was built from.
    pub(super) fn keys(
        &mut self,
        mut keys: Data,
        layers: Vec<Data>,
        suggested: Vec<Data>,
        merged: &Data,
        document: &mut Document,
    ) -> Data {
        // A keymap that could not be loaded has been reported, and its missing keys are no further mistake.
        let is_missing = keys.fields().is_empty() && !self.problems.is_empty();
        layers.into_iter().for_each(|layer| overlay(&mut keys, layer));
        suggested.into_iter().for_each(|layer| self.suggest(&mut keys, layer));
        document.keymap.contexts = self.contexts(&keys, &["keys"], merged, document).into_iter().collect();

        let lacks = |group: &&[&str]| !is_missing && !group.iter().any(|name| reachable(document, name));
        for group in ESSENTIAL.into_iter().filter(lacks) {
            let message = format!("{:?} needs a key that every terminal can send", group[0]);
            self.report(&keys.origin, &["keys"], message);
        }
        keys
    }

    pub(super) fn contexts(
        &mut self,
        keys: &Data,
        path: &[&str],
        merged: &Data,
        document: &Document,
    ) -> Vec<(String, Vec<Bound>)> {
        let mut contexts = Vec::new();
        for (context, written) in keys.fields().iter().filter(|(_, keys)| !keys.is_false()) {
            let path = [path, &[context]].concat();
            match context.strip_prefix("panels.") {
                Some(panel) if document.panels.contains_key(panel) => {}
                Some(panel) if merged.at(&["panels", panel]).is_some() => continue,
                Some(panel) if self.absent.iter().any(|plugin| plugins::is_named_after(plugin, panel)) => {
                    continue;
                }
                None if CONTEXTS.contains(&context.as_str()) => {}
                _ => self.report(&written.origin, &path, unknown("context", context, CONTEXTS)),
            }
            contexts.push((context.clone(), self.context(written, &path, merged, document)));
        }
        contexts
    }

    fn context(&mut self, written: &Data, path: &[&str], merged: &Data, document: &Document) -> Vec<Bound> {
        let (mut bounds, mut path) = (Vec::new(), [path, &[""]].concat());
        let mut shortest: Option<(&str, &Data)> = None;
        for (key, data) in written.fields().iter().filter(|(_, data)| !data.is_false()) {
            path.pop();
            path.push(key);
            let Some(binding) = decode::<Binding>(data, &path, &mut self.problems) else { continue };
            if !self.binds(merged, Some(data), &path, &binding, &document.commands) {
                continue;
            }
            // Sorted, a sequence follows the key that it starts with.
            if let Some((prefix, other)) = shortest.filter(|(prefix, _)| continues(key, prefix)) {
                let message =
                    format!("{prefix} is bound in {}, and hides it; set that to false", other.origin.file);
                self.report(&data.origin, &path, message);
                continue;
            }
            shortest = Some((key, data));
            let chosen = data.origin.layer >= Layer::User;
            bounds.extend(parse(key).map(|keys| Bound { keys, binding, chosen }));
        }
        bounds
    }

    /// Adds a plugin's keys where no context that is open while typing has a use for them.
    fn suggest(&mut self, keys: &mut Data, suggested: Data) {
        for (context, wanted) in suggested.into_fields() {
            for (key, binding) in wanted.into_fields() {
                let clash = TYPING
                    .into_iter()
                    .flat_map(|context| keys.entries(context))
                    .find(|(bound, _)| *bound == key || continues(bound, &key) || continues(&key, bound));
                let Some((_, holder)) = clash else {
                    let mut added = Data::empty(&binding.origin);
                    added.set(&key, binding);
                    keys.merge_field(&context, added);
                    continue;
                };
                if let Some(rival) = &holder.origin.plugin {
                    let message =
                        format!("the plugin {rival} has this key; settle it under `keys` in your init.lua");
                    self.warnings.push(Problem::new(&binding.origin, &["keys", &context, &key], message));
                }
            }
        }
    }
}

fn reachable(document: &Document, command: &str) -> bool {
    document.keymap.bindings().filter(|(context, _)| TYPING.contains(context)).any(|(_, bound)| {
        bound.binding.command == command && !bound.keys.iter().any(Key::needs_modern_keyboard)
    })
}
