//! The conversation on screen.
//!
//! The view keeps a place in the transcript, never a row count: an entry, a block of it and a row of that.
//! A frame lays out only the blocks around that place, so nothing costs more as the session grows.

mod actions;
mod cards;
mod copy;
mod draw;
mod entry;
mod fold;
mod inline;
mod place;
mod scan;
mod scroll;
mod search;
mod select;
mod sheet;
pub mod source;
#[cfg(test)]
mod tests;

use std::ops::Range;

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};

pub use self::cards::{CardRules, CardState, Cards, WantedCard};
use self::draw::margin;
pub use self::entry::Scene;
use self::inline::Printed;
use self::place::{Place, Spot};
use self::scroll::{Progress, Viewport};
pub use self::select::Release;
pub use self::source::is_settled;
use super::{Canvas, Row, Theme, clear};
use crate::log::{EntryId, Transcript};

/// Cards are asked for this many entries beyond the view, so that they are there when it scrolls.
const CARDS_AHEAD: EntryId = 24;
/// Cards are asked for this many entries ahead of printing.
const CARDS_AHEAD_OF_PRINTING: EntryId = 64;

#[derive(Default)]
pub struct TranscriptView {
    viewport: Viewport,
    focus: Option<EntryId>,
    search: Option<search::Search>,
    selection: Option<select::Selection>,
    copied_code: copy::CopiedCode,
    printed: Printed,
    /// Whether the last frame had nothing but its rows.
    was_plain: bool,
}

impl TranscriptView {
    /// Forgets all layout, for a new theme or language.
    pub fn invalidate(&mut self) {
        self.viewport.sheets.clear();
    }

    /// The entries that the last frame showed.
    pub fn entries_shown(&self) -> Range<EntryId> {
        let shown = &self.viewport.shown;
        shown.first().zip(shown.last()).map_or(0..0, |(top, bottom)| top.place.entry..bottom.place.entry + 1)
    }

    /// One whole entry, as it would be drawn in an area `width` wide.
    pub fn entry_rows(&mut self, scene: Scene, id: EntryId, width: u16) -> Vec<Row> {
        self.set_width(width);
        let sheets = &mut self.viewport.sheets;
        let blocks = (0..sheets.block_count(scene, id)).map(|block| sheets.block(scene, id, block));
        let rows: Vec<Row> = blocks.flat_map(|rows| rows.to_vec()).collect();
        sheets.trim();
        rows.into_iter().map(|row| row.indent(margin(width).into())).collect()
    }

    /// The entries that are displayed.
    pub fn ids(&self, transcript: &Transcript) -> Range<EntryId> {
        self.viewport.sheets.folds.ids(transcript)
    }

    /// The cards in or near the view as of the last frame, and if it is `inline` those that are next to be printed.
    pub fn wanted_cards(&self, scene: Scene, inline: bool) -> Vec<WantedCard> {
        let ids = self.ids(scene.transcript);
        let in_range = |spot: &Spot| Some(spot.place.entry).filter(|id| ids.contains(id));
        let first = self.viewport.shown.first().and_then(in_range).unwrap_or(ids.end);
        let last = self.viewport.anchor.and(self.viewport.shown.last()).and_then(in_range).unwrap_or(ids.end);
        let near = (first - CARDS_AHEAD).max(ids.start)..(last + CARDS_AHEAD).min(ids.end);
        let unprinted = if inline { self.unprinted(scene.transcript) } else { 0..0 };
        let unfinished = self.printed.unfinished.iter().map(|(id, _)| *id);
        let unfinished = unfinished.filter(|id| inline && ids.contains(id) && !unprinted.contains(id));
        let wanted = unfinished.chain(unprinted.clone()).filter(|id| !near.contains(id)).chain(near.clone());
        wanted.filter_map(|id| self.viewport.sheets.folds.wanted_card(scene, id)).collect()
    }

    /// The prompt that the first row answers, while the reader has scrolled past it.
    pub fn prompt_above(&self, transcript: &Transcript) -> Option<EntryId> {
        let top = self.viewport.anchor.and(self.viewport.shown.first())?.place.entry;
        transcript.prompt_before(top).filter(|&prompt| prompt < top)
    }

    /// Works out which rows are in view in `area`.
    pub fn lay_out(&mut self, scene: Scene, area: Rect) {
        if area.is_empty() {
            return;
        }
        self.viewport.area = area;
        self.was_plain = self.is_plain();
        self.set_width(area.width);
        self.viewport.resume_hold(scene);
        if let Some(search) = &mut self.search {
            search.advance(&mut self.viewport, scene);
        }
        self.viewport.shown = self.viewport.compose(scene);
        self.focus.take_if(|focus| !self.viewport.shown.iter().any(|spot| spot.place.entry == *focus));
        if self.viewport.anchor.is_none() {
            self.viewport.seen = Progress::of(scene.transcript);
        }
        self.viewport.sheets.trim();
        if let Some(search) = &mut self.search {
            search.lay_out_bar(&self.viewport, scene);
        }
    }

    /// Paints what was last laid out. Gives the caret of the search bar, while that is open.
    pub fn paint(&self, scene: Scene, buffer: &mut Buffer, canvas: &mut Canvas) -> Option<Position> {
        if self.viewport.area.is_empty() {
            return None;
        }
        self.viewport.paint(scene, self.focus, buffer, canvas);
        if let Some(search) = &self.search {
            search.mark(&self.viewport, scene.theme, buffer);
        }
        if let Some(selection) = self.selection {
            selection.mark(&self.viewport, scene.theme, buffer);
        }
        Some(self.search.as_ref()?.paint_bar(self.viewport.footer(), buffer, canvas))
    }

    /// Lays out again in the same area, and gives the numbers of the rows that differ from the last frame's.
    /// `None` if marks on the rows call for a whole [`Self::lay_out`].
    pub fn lay_out_changes(&mut self, scene: Scene) -> Option<Vec<usize>> {
        if !(self.was_plain && self.is_plain()) || self.viewport.area.is_empty() {
            return None;
        }
        let now = self.viewport.compose(scene);
        let before = std::mem::replace(&mut self.viewport.shown, now);
        self.viewport.seen = Progress::of(scene.transcript);
        self.viewport.sheets.trim();
        let differs = |&number: &usize| {
            let (old, new) =
                (before.get(number).map(Spot::row), self.viewport.shown.get(number).map(Spot::row));
            old.map(std::ptr::from_ref) != new.map(std::ptr::from_ref) && old != new
        };
        Some((0..self.viewport.area.height.into()).filter(differs).collect())
    }

    /// Paints those rows over the last frame's, and gives the area that covers them.
    pub fn paint_changes(
        &self,
        rows: &[usize],
        theme: &Theme,
        buffer: &mut Buffer,
        canvas: &mut Canvas,
    ) -> Rect {
        let area = self.viewport.area;
        let line = |number: usize| Rect { y: area.y + number as u16, height: 1, ..area };
        for &number in rows {
            clear(line(number), theme.tone("background"), buffer);
            if number < self.viewport.shown.len() {
                self.viewport.paint_row(number, line(number), buffer, canvas);
            }
        }
        rows.iter().map(|&number| line(number)).reduce(Rect::union).unwrap_or_default()
    }

    /// For a terminal that has none of it.
    pub fn forget_printed(&mut self) {
        self.printed = Printed::default();
    }

    /// Whether the reader has left the end, or is at something that only the whole view can show.
    pub fn is_browsed(&self) -> bool {
        self.viewport.anchor.is_some() || self.search.is_some() || self.focus.is_some()
    }

    /// The entries that are next to be printed.
    fn unprinted(&self, transcript: &Transcript) -> Range<EntryId> {
        let first = self.printed.first_unprinted(&self.viewport.sheets, transcript).0;
        first..(first + CARDS_AHEAD_OF_PRINTING).min(transcript.ids().end)
    }

    /// The next rows that will not change any more. An entry with a card waits until that `is_drawn`.
    /// With `force`, rows are taken as they are.
    pub fn take_settled(
        &mut self,
        scene: Scene,
        width: u16,
        is_drawn: impl Fn(&WantedCard) -> bool,
        force: bool,
    ) -> Vec<Row> {
        self.set_width(width);
        let rows = self.printed.take_settled(&mut self.viewport.sheets, scene, is_drawn, force);
        self.viewport.sheets.trim();
        rows.into_iter().map(|row| row.indent(margin(width).into())).collect()
    }

    /// The last `most` rows that have not been printed. Scrolling and copying act as if the view filled `screen`.
    pub fn live_tail(&mut self, scene: Scene, screen: Rect, most: usize) -> Vec<Row> {
        self.viewport.area = screen;
        self.set_width(screen.width);
        self.viewport.shown = self.viewport.compose(scene);
        self.viewport.seen = Progress::of(scene.transcript);
        let (entry, block) = self.printed.first_unprinted(&self.viewport.sheets, scene.transcript);
        let shown = &self.viewport.shown;
        let live = &shown[shown.partition_point(|spot| spot.place < Place { entry, block, row: 0 })..];
        let last = live[live.len().saturating_sub(most)..].iter();
        last.map(|spot| spot.row().clone().indent(margin(screen.width).into())).collect()
    }

    /// Whether it follows the end, with nothing marked.
    fn is_plain(&self) -> bool {
        let is_marked = self.viewport.sheets.folds.found.is_some() || self.selection.is_some();
        !is_marked && !self.is_browsed() && self.viewport.awaited.is_none()
    }

    fn set_width(&mut self, width: u16) {
        if self.viewport.sheets.set_width((width - 2 * margin(width)).into()) {
            self.selection = None;
        }
    }
}
