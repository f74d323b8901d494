//! The conversation on screen.
//!
//! The view keeps a place in the transcript, never a row count: an entry, a block of it and a row of that.
//! A frame lays out only the blocks around that place, so nothing costs more as the session grows.

mod copy;
mod draw;
mod entry;
mod fold;
mod inline;
mod scan;
mod scroll;
mod search;
mod select;
mod sheet;
pub mod source;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use ratatui::layout::Rect;

pub use self::fold::CardState;
pub use self::select::Release;
use super::view::Node;
use super::{Row, Theme};
use crate::log::{Body, EntryId, ToolStatus, Transcript};

/// What there is to draw.
#[derive(Clone, Copy)]
pub struct Scene<'a> {
    pub transcript: &'a Transcript,
    /// The trees that Lua has given for tool calls.
    pub cards: &'a HashMap<EntryId, Arc<Node>>,
    pub theme: &'a Theme,
}

#[derive(Default)]
pub struct TranscriptView {
    /// `None` while following the end.
    anchor: Option<scroll::Anchor>,
    /// Where to put the view back when a card that was opened or turned has come from Lua.
    awaited: Option<scroll::Awaited>,
    /// How far the transcript went when its end was last in view.
    seen: scroll::Progress,
    /// Entries before this one are not displayed.
    floor: Option<EntryId>,
    focus: Option<EntryId>,
    folds: fold::Folds,
    sheets: sheet::Sheets,
    search: Option<search::Search>,
    /// The match that was last shown. What hid it stays open.
    found: Option<scan::Hit>,
    /// Which of the matches in view is the current one.
    current_match: Option<search::Drawn>,
    selection: Option<select::Selection>,
    /// The code block that was copied last, and how far the transcript went then.
    copied_code: Option<(scroll::Progress, EntryId, usize)>,
    printed: inline::Printed,
    /// Where the last frame was drawn, and its rows.
    area: Rect,
    shown: Vec<Spot>,
    /// Whether that frame had nothing but its rows.
    was_plain: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    entry: EntryId,
    block: usize,
    row: usize,
}

/// A place, with the rows of its block.
#[derive(Clone)]
struct Spot {
    place: Place,
    rows: Arc<[Row]>,
}

impl Spot {
    fn row(&self) -> &Row {
        &self.rows[self.place.row]
    }

    /// Whether this is the blank row that sets an entry apart from the one before.
    fn is_gap(&self) -> bool {
        (self.place.block, self.place.row) == (0, 0) && self.row().pieces.is_empty()
    }
}

/// Whether an entry has stopped changing.
pub fn is_settled(body: &Body) -> bool {
    match body {
        Body::StreamingAnswer(_) | Body::StreamingReasoning(_) => false,
        Body::Tool(call) => call.status != ToolStatus::Running,
        _ => true,
    }
}

impl TranscriptView {
    /// Forgets all layout, for a new theme or language.
    pub fn invalidate(&mut self) {
        self.sheets.clear();
    }

    pub fn is_empty(&self, transcript: &Transcript) -> bool {
        self.search.is_none()
            && self.ids(transcript).all(|id| transcript.get(id).is_none_or(|entry| entry.body == Body::Blank))
    }

    /// Displays only the entries from `first` on, or with `None` all of them again.
    pub fn start_at(&mut self, first: Option<EntryId>) {
        self.floor = first;
    }

    /// Hides everything that has settled. The transcript itself keeps it.
    pub fn clear(&mut self, transcript: &Transcript) {
        let is_live = |id: &EntryId| transcript.get(*id).is_some_and(|entry| !is_settled(&entry.body));
        self.floor = self.ids(transcript).find(is_live).or(Some(transcript.ids().end));
        self.follow();
    }

    /// The entries that are displayed.
    pub fn ids(&self, transcript: &Transcript) -> Range<EntryId> {
        let all = transcript.ids();
        self.floor.map_or(all.start, |floor| floor.clamp(all.start, all.end))..all.end
    }

    /// The entries that the last frame showed.
    pub fn entries_shown(&self) -> Range<EntryId> {
        self.shown
            .first()
            .zip(self.shown.last())
            .map_or(0..0, |(top, bottom)| top.place.entry..bottom.place.entry + 1)
    }

    /// One whole entry, as it would be drawn in an area `width` wide.
    pub fn entry_rows(&mut self, scene: Scene, id: EntryId, width: u16) -> Vec<Row> {
        self.set_width(width);
        let blocks = (0..self.block_count(scene, id)).map(|block| self.block(scene, id, block));
        let rows: Vec<Row> = blocks.flat_map(|rows| rows.to_vec()).collect();
        self.sheets.trim();
        rows.into_iter().map(|row| row.indent(draw::margin(width).into())).collect()
    }

    /// How many rows the view would fill at `width`, counting no further than `most`.
    pub fn height(&mut self, scene: Scene, width: u16, most: u16) -> u16 {
        self.set_width(width);
        let rows = self.tail(scene, most.into()).len() as u16;
        (rows + u16::from(self.search.is_some())).min(most)
    }

    fn set_width(&mut self, width: u16) {
        if self.sheets.set_width((width - 2 * draw::margin(width)).into()) {
            self.selection = None;
        }
    }
}
