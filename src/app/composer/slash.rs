//! The commands that a line which starts with a slash is offered.

use std::cmp::Reverse;
use std::path::Path;

use crate::base::fuzzy::Query;
use crate::base::phrase::fold;
use crate::composer::completion::Item;
use crate::engine::session::slash;
use crate::engine::{Engine, PaletteEntry};

/// The matcher's score for each character, above which letters follow one another or start words.
const LIKELY_SCORE: u32 = 20;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Exact,
    Prefix,
    Likely,
    Loose,
}

/// The commands that fit `line`, and whether Enter runs the first. It does only if `line` is that command's name,
/// or starts no other's.
pub fn commands(line: &str, engine: &Engine) -> (Vec<Item>, bool) {
    let (typed, mut query) = (fold(line.trim()), Query::new(line));
    let likely = LIKELY_SCORE * typed.chars().filter(|letter| !letter.is_whitespace()).count() as u32;
    let facts = &engine.current().session.facts;
    let mut found = Vec::new();
    for mut entry in engine.palette() {
        let aliases = engine.document.commands.get(&entry.name).map(|command| slash::names(command, facts));
        let fitting = aliases.into_iter().flatten().filter(|alias| fold(alias).starts_with(&typed));
        if let Some(alias) = fitting.min_by_key(|alias| fold(alias) != typed) {
            entry.slash = Some(alias.clone());
        }
        let slash = entry.slash.as_deref().map(fold);
        let score = entry.slash.as_ref().and_then(|slash| query.score(slash)).max(query.score(&entry.title));
        let (fit, score) = match (slash, score) {
            (_, None) => continue,
            (Some(slash), _) if slash == typed => (Fit::Exact, 0),
            (Some(slash), _) if slash.starts_with(&typed) => (Fit::Prefix, 0),
            (_, Some(score)) if score >= likely => (Fit::Likely, score),
            (_, Some(score)) => (Fit::Loose, score),
        };
        found.push(((fit, !entry.enabled, Reverse(score)), entry));
    }
    found.sort_by(|(a, first), (b, second)| {
        (a, &first.slash, &first.title).cmp(&(b, &second.slash, &second.title))
    });
    let fit = |at: usize| found.get(at).map_or(Fit::Loose, |((fit, ..), _)| *fit);
    let (best, second) = (fit(0), fit(1));
    // Until the agent has listed its commands, what was typed may yet be one of them. Or it may be a path.
    let is_unique = second > Fit::Prefix && facts.commands.is_some() && !Path::new("/").join(&typed).exists();
    let runs_first = best == Fit::Exact || best == Fit::Prefix && is_unique;
    found.retain(|((fit, ..), _)| *fit < Fit::Loose || best == Fit::Loose);
    (found.into_iter().map(|(_, entry)| item(entry)).collect(), runs_first)
}

fn item(PaletteEntry { name, title, slash, hint, key, enabled, .. }: PaletteEntry) -> Item {
    let text = slash.as_ref().map(|slash| format!("/{slash} "));
    let (label, detail) = match &text {
        Some(text) => (format!("{text}{}", hint.unwrap_or_default()).trim_end().to_owned(), title),
        None => (title, String::new()),
    };
    Item { label, detail, aside: key.unwrap_or_default(), text, command: Some(name), disabled: !enabled }
}
