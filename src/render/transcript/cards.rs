//! What Lua draws of the transcript.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use serde::Serialize;

use crate::log::{Body, EntryId};
use crate::render::view::Node;

/// Says which entries have cards. It runs no Lua, so the layout does not wait to learn what is folded away.
pub trait CardRules {
    /// Whether a card may draw this entry by itself.
    fn has_card(&self, body: &Body) -> bool;
    /// The card that draws a run of entries like this one.
    fn group(&self, body: &Body) -> Option<&str>;
}

#[derive(Default)]
pub struct Cards {
    /// The trees that Lua has given. A group's is under its first entry.
    pub trees: HashMap<EntryId, Arc<Node>>,
    /// Without them, only tool calls have cards.
    pub rules: Option<Arc<dyn CardRules>>,
}

/// A card that the view would show.
#[derive(Clone, Debug, PartialEq)]
pub struct WantedCard {
    /// More than one for a group.
    pub entries: Range<EntryId>,
    pub group: Option<String>,
    pub state: CardState,
}

/// How a card should be drawn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct CardState {
    pub expanded: bool,
    pub compact: bool,
    /// From 0.
    pub page: u32,
}

impl Cards {
    pub fn has_card(&self, body: &Body) -> bool {
        self.rules.as_ref().map_or(matches!(body, Body::Tool(_)), |rules| rules.has_card(body))
    }

    pub fn group(&self, body: &Body) -> Option<&str> {
        self.rules.as_ref()?.group(body)
    }
}
