//! What a line that starts with a slash is offered: the palette's commands, then a command's arguments.

use std::cmp::Reverse;
use std::path::Path;

use serde::Deserialize;

use crate::app::App;
use crate::base::fuzzy::Query;
use crate::composer::completion::Item;

/// The matcher's score for each character, above which letters follow one another or start words.
const LIKELY_SCORE: u32 = 20;

#[derive(Deserialize)]
struct PaletteRow {
    name: String,
    title: String,
    slash: Option<String>,
    hint: Option<String>,
    key: Option<String>,
    enabled: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Exact,
    Prefix,
    Likely,
    Loose,
}

impl App {
    /// The hint of the command `/name`, which is empty if it has none. `None` if there is no such command.
    pub(in crate::app) fn slash_hint(&self, name: &str) -> Option<&str> {
        let mut agents = self.current().session.commands.iter().flatten();
        let ours = self.document.slash(name).map(|(_, command)| &command.hint);
        let hint =
            ours.or_else(|| agents.find(|command| command.name == name).map(|command| &command.hint))?;
        Some(hint.as_deref().unwrap_or_default())
    }

    /// The commands that fit `line`, and whether the first fits well enough for Enter to run it.
    pub(super) fn command_items(&self, line: &str) -> (Vec<Item>, bool) {
        let rows: Vec<PaletteRow> = serde_json::from_value(self.palette()).unwrap_or_default();
        let (typed, mut query) = (line.trim().to_lowercase(), Query::new(line));
        let likely = LIKELY_SCORE * typed.chars().filter(|letter| !letter.is_whitespace()).count() as u32;
        let mut found = Vec::new();
        for mut row in rows {
            let aliases = self.document.commands.get(&row.name).map(|command| command.slash.iter());
            if let Some(alias) = aliases.into_iter().flatten().find(|alias| alias.starts_with(&typed)) {
                row.slash = Some(alias.clone());
            }
            let slash = row.slash.as_deref().map(str::to_lowercase);
            let score = slash.as_ref().and_then(|slash| query.score(slash)).max(query.score(&row.title));
            let fit = match (slash, score) {
                (_, None) => continue,
                (Some(slash), _) if slash == typed => Fit::Exact,
                (Some(slash), _) if slash.starts_with(&typed) => Fit::Prefix,
                (_, Some(score)) if score >= likely => Fit::Likely,
                _ => Fit::Loose,
            };
            let score = score.filter(|_| fit > Fit::Prefix);
            found.push(((fit, !row.enabled, Reverse(score)), row));
        }
        found.sort_by(|(a, first), (b, second)| {
            (a, &first.slash, &first.title).cmp(&(b, &second.slash, &second.title))
        });
        let best = found.first().map_or(Fit::Loose, |((fit, ..), _)| *fit);
        found.retain(|((fit, ..), _)| *fit < Fit::Loose || best == Fit::Loose);

        let first_word = line.split_whitespace().next().unwrap_or_default();
        let sure = match best {
            Fit::Exact => true,
            _ if self.slash_hint(first_word).is_some() => false,
            _ if !first_word.is_empty() && Path::new("/").join(first_word).exists() => false,
            Fit::Prefix => true,
            // One word may yet be a command of the agent's, which has not listed them.
            Fit::Likely => self.current().session.id.is_some() || line.contains(' '),
            Fit::Loose => false,
        };
        (found.into_iter().map(|(_, row)| item(row)).collect(), sure)
    }
}

fn item(PaletteRow { name, title, slash, hint, key, enabled }: PaletteRow) -> Item {
    let text = slash.as_ref().map(|slash| format!("/{slash} "));
    let (label, detail) = match &text {
        Some(text) => (format!("{text}{}", hint.unwrap_or_default()).trim_end().to_owned(), title),
        None => (title, String::new()),
    };
    Item { label, detail, aside: key.unwrap_or_default(), text, command: Some(name), disabled: !enabled }
}

/// The fixed words among a hint's alternatives: `clear` and `edit` in `[<goal>|clear|edit <goal>]`.
pub fn words_of_hint(hint: &str) -> impl Iterator<Item = &str> {
    let alternatives = hint.trim_matches(['[', ']']).split('|').filter(move |_| hint.contains('|'));
    let is_fixed = |word: &&str| word.chars().all(|letter| letter.is_ascii_lowercase() || letter == '-');
    alternatives.filter_map(|alternative| alternative.split_whitespace().next()).filter(is_fixed)
}
