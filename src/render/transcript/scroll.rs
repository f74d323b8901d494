//! Which rows are in view, and moving through them.

use ratatui::layout::Rect;

use super::entry::{Card, Scene};
use super::fold::body;
use super::place::{Place, Spot, Toward};
use super::sheet::Sheets;
use super::source::Words;
use crate::log::{Body, EntryId, Transcript};

/// The row that stays put, whatever changes height around it.
#[derive(Clone, Copy)]
pub struct Anchor {
    place: Place,
    /// How many rows of the view are over it.
    above: usize,
    /// The view's width and the block's height when the place was taken. At another width the same share
    /// of the block is above the view, and back at this one the same row is on top.
    width: u16,
    height: usize,
}

/// A card that is about to be replaced, and the view that was held for it.
pub struct Awaited {
    entry: EntryId,
    stale: Option<Card>,
    above: usize,
    end: EntryId,
}

/// Differs whenever something has been added at the end of a transcript.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Progress {
    pub end: EntryId,
    last: (u32, usize),
}

impl Progress {
    pub fn of(transcript: &Transcript) -> Self {
        let end = transcript.ids().end;
        let last = transcript
            .get(end - 1)
            .map(|entry| (entry.revision, Words::of(&entry.body).map_or(0, Words::len)));
        Self { end, last: last.unwrap_or_default() }
    }
}

#[derive(Default)]
pub struct Viewport {
    pub sheets: Sheets,
    /// Where the last frame was drawn, and its rows.
    pub area: Rect,
    pub shown: Vec<Spot>,
    /// `None` while following the end.
    pub anchor: Option<Anchor>,
    /// Where to put the view back when a card that was opened or turned has come from Lua.
    pub awaited: Option<Awaited>,
    /// How far the transcript went when its end was last in view.
    pub seen: Progress,
    /// Whether the search bar takes the last row.
    pub has_bar: bool,
    /// Keeps the current match in view, until the reader scrolls.
    pub holds_match: bool,
}

impl Viewport {
    pub fn last_shown(&self, scene: Scene, wanted: impl Fn(&Body) -> bool) -> Option<EntryId> {
        self.shown.iter().rev().map(|spot| spot.place.entry).find(|&id| wanted(body(scene.transcript, id)))
    }

    pub fn follow(&mut self) {
        (self.anchor, self.awaited, self.holds_match) = (None, None, false);
    }

    /// Moves the view down by `rows`, or up.
    pub fn scroll(&mut self, scene: Scene, rows: i32) {
        if let Some(top) = self.compose(scene).into_iter().next() {
            let top = self.sheets.walk(scene, top, rows);
            self.put_on_top(&top);
            // The next page is laid out now, so that its code has its colours by the time it is shown.
            let height = i32::from(self.area.height);
            self.sheets.walk(scene, top, if rows < 0 { -height } else { 2 * height });
        }
    }

    pub fn bring_into_view(&mut self, scene: Scene, id: EntryId) {
        let Some(first) = self.sheets.enter(scene, id, None, Toward::End) else { return };
        let shown = self.compose(scene);
        let starts_in_view = shown.iter().any(|spot| spot.place == first.place);
        let ends_in_view = self.anchor.is_none() || shown.last().is_some_and(|spot| spot.place.entry > id);
        if !(starts_in_view && ends_in_view) {
            self.put_on_top(&first);
            self.anchor_at(&first, clear_of_pin(&first));
        }
    }

    /// Keeps the start of an entry that has just been opened, folded or turned where it was.
    pub fn hold(&mut self, scene: Scene, id: EntryId) {
        self.holds_match = false;
        let above = self.shown.iter().position(|spot| spot.place.entry == id).unwrap_or(0);
        let stale = scene.cards.trees.get(&id).cloned().map(Card);
        self.awaited = Some(Awaited { entry: id, stale, above, end: scene.transcript.ids().end });
        self.place_entry(scene, id, above);
    }

    /// Until its new card comes, a held entry may be short enough for the view to start following again.
    pub fn resume_hold(&mut self, scene: Scene) {
        self.awaited.take_if(|awaited| awaited.end != scene.transcript.ids().end);
        let has_come =
            |awaited: &mut Awaited| scene.cards.trees.get(&awaited.entry).cloned().map(Card) != awaited.stale;
        if let Some(awaited) = self.awaited.take_if(has_come) {
            self.place_entry(scene, awaited.entry, awaited.above);
            // A first card may have been drawn before the entry was opened, and another then follows it.
            if awaited.stale.is_none() {
                let stale = scene.cards.trees.get(&awaited.entry).cloned().map(Card);
                self.awaited = Some(Awaited { stale, ..awaited });
            }
        }
    }

    /// Leaves `above` rows over an entry, or fewer if that shows more of it.
    fn place_entry(&mut self, scene: Scene, id: EntryId, above: usize) {
        let Some(first) = self.sheets.enter(scene, id, None, Toward::End) else { return };
        let room = usize::from(self.area.height).saturating_sub(1);
        let rows = self.sheets.stretch(scene, first.clone(), Toward::End, room);
        let height = rows.iter().take_while(|spot| spot.place.entry == id).count();
        self.anchor_at(&first, above.min(room - height).max(clear_of_pin(&first)));
    }

    /// The reader moves the view, so nothing else holds it any longer.
    pub fn put_on_top(&mut self, top: &Spot) {
        self.awaited = None;
        self.holds_match = false;
        self.anchor_at(top, 0);
    }

    pub fn anchor_at(&mut self, spot: &Spot, above: usize) {
        self.anchor =
            Some(Anchor { place: spot.place, above, width: self.area.width, height: spot.rows.len() });
    }

    /// The rows in view, leaving the last for the footer if there is one. Follows if the end is among them.
    pub fn compose(&mut self, scene: Scene) -> Vec<Spot> {
        let height = usize::from(self.area.height);
        let beside_footer = height.saturating_sub(1).max(1);
        let following = if self.has_bar { beside_footer } else { height };
        if let Some(top) = self.anchor.and_then(|anchor| self.resolve(scene, anchor)) {
            let mut spots = self.sheets.stretch(scene, top, Toward::End, following + 1);
            if spots.len() > following {
                spots.truncate(beside_footer);
                return spots;
            }
        }
        self.anchor = None;
        self.sheets.tail(scene, following)
    }

    fn resolve(&mut self, scene: Scene, Anchor { place, above, width, height }: Anchor) -> Option<Spot> {
        let block = if place.block < self.sheets.block_count(scene, place.entry) { place.block } else { 0 };
        let mut top = self.sheets.enter(scene, place.entry, Some(block), Toward::End)?;
        if (top.place.entry, top.place.block) == (place.entry, place.block) {
            let row = if width == self.area.width { place.row } else { place.row * top.rows.len() / height };
            top.place.row = row.min(top.rows.len() - 1);
        }
        let above = above.min(usize::from(self.area.height).saturating_sub(2));
        Some(self.sheets.walk(scene, top, -(above as i32)))
    }
}

/// How many rows must be over `spot` for the pinned line not to hide it.
fn clear_of_pin(spot: &Spot) -> usize {
    usize::from(!spot.is_gap())
}
