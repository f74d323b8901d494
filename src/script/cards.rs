//! Which entries of the transcript each card of the document is for.

use serde::Deserialize;

use super::Document;
use super::data::{Function, Layer, OneOrMany};
use crate::log::{Body, MessageKind, ToolCall, ToolKind};
use crate::render::transcript::CardRules;

#[derive(Clone, Debug, Deserialize)]
pub struct Card {
    #[serde(rename = "match")]
    pub(super) only: Option<Match>,
    /// Whether it draws a run of the entries that it matches, and not one of them.
    #[serde(default)]
    pub(super) group: bool,
    pub(super) view: Function,
    /// The layer that its view comes from.
    #[serde(skip)]
    pub(super) layer: Option<Layer>,
}

/// Of `kind`, `name` and `title`, each that is not empty must have an entry that fits the call.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Match {
    pub kind: OneOrMany<ToolKind>,
    pub name: OneOrMany<String>,
    pub title: OneOrMany<String>,
    pub message: OneOrMany<MessageKind>,
}

impl Card {
    pub(super) fn fits(&self, body: &Body) -> bool {
        match (body, &self.only) {
            (Body::Tool(call), only) => only.as_ref().is_none_or(|only| only.fits(call)),
            (_, Some(only)) => body.message_kind().is_some_and(|kind| only.message.contains(&kind)),
            (_, None) => false,
        }
    }
}

impl Match {
    fn fits(&self, call: &ToolCall) -> bool {
        if self.kind.is_empty() && self.name.is_empty() && self.title.is_empty() {
            return self.message.is_empty();
        }
        let any = |patterns: &[String], text: Option<&str>| {
            patterns.is_empty()
                || patterns.iter().any(|pattern| text.is_some_and(|text| wildcard(pattern, text)))
        };
        (self.kind.is_empty() || self.kind.contains(&call.kind))
            && any(&self.name, call.name.as_deref())
            && any(&self.title, Some(&call.title))
    }
}

impl CardRules for Document {
    fn has_card(&self, body: &Body) -> bool {
        matches!(body, Body::Tool(_)) || self.cards.iter().any(|(_, card)| !card.group && card.fits(body))
    }

    fn group(&self, body: &Body) -> Option<&str> {
        let (name, group) = self.cards.iter().find(|(_, card)| card.group && card.fits(body))?;
        // Whoever wrote a card for this entry on top of the group wants to see it.
        let is_taken =
            self.cards.iter().any(|(_, card)| !card.group && card.layer > group.layer && card.fits(body));
        (!is_taken).then_some(name)
    }
}

/// Only `*` is special: titles are shell commands, full of what a glob would read as syntax.
fn wildcard(pattern: &str, text: &str) -> bool {
    let mut parts = pattern.split('*');
    let Some(rest) = text.strip_prefix(parts.next().unwrap_or_default()) else { return false };
    let Some(last) = parts.next_back() else { return rest.is_empty() };
    parts.try_fold(rest, |rest, part| Some(rest.split_once(part)?.1)).is_some_and(|rest| rest.ends_with(last))
}
