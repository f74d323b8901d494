//! Which rows are in view, and moving through them.

use super::entry::Card;
use super::source::Words;
use super::{Place, Scene, Spot, TranscriptView};
use crate::log::{EntryId, Transcript};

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

#[derive(Clone, Copy, PartialEq)]
pub enum Toward {
    Start,
    End,
}

impl Toward {
    pub fn of(distance: i32) -> Self {
        if distance < 0 { Self::Start } else { Self::End }
    }
}

impl TranscriptView {
    /// Goes to the end, and stays there as the transcript grows.
    pub fn follow(&mut self) {
        (self.anchor, self.awaited, self.focus, self.selection) = (None, None, None, None);
        self.release_match();
        self.found.take_if(|_| self.search.is_none());
    }

    pub fn scroll_to_start(&mut self, scene: Scene) {
        self.focus = None;
        if let Some(first) = self.enter(scene, self.ids(scene.transcript).start, None, Toward::End) {
            self.put_on_top(&first);
        }
    }

    /// Moves the view down by `rows`, or up.
    pub fn scroll(&mut self, scene: Scene, rows: i32) {
        if let Some(top) = self.compose(scene).into_iter().next() {
            let top = self.walk(scene, top, rows);
            self.put_on_top(&top);
            // The next page is laid out now, so that its code has its colours by the time it is shown.
            let height = i32::from(self.area.height);
            self.walk(scene, top, if rows < 0 { -height } else { 2 * height });
        }
    }

    /// Moves by screens, keeping a row of the last one in view.
    pub fn scroll_pages(&mut self, scene: Scene, pages: i32) {
        let page = i32::from(self.area.height).saturating_sub(2).max(1);
        self.scroll(scene, pages * page);
    }

    /// Moves the focus to the next entry or the one before, starting from the view. Past the last, follows.
    pub fn step_focus(&mut self, scene: Scene, by: i32) {
        let toward = Toward::of(by);
        let shown = self.compose(scene);
        let mut in_view = shown.iter().filter(|spot| !spot.is_gap()).map(|spot| spot.place.entry);
        let target = match (self.focus, toward) {
            (Some(focus), _) => {
                self.enter(scene, focus + EntryId::from(by), None, toward).map(|spot| spot.place.entry)
            }
            (None, Toward::Start) => in_view.next_back(),
            (None, Toward::End) => in_view.next().filter(|_| self.anchor.is_some()),
        };
        match (target, toward) {
            (Some(id), _) => self.focus_on(scene, id),
            (None, Toward::End) => self.follow(),
            (None, Toward::Start) => {}
        }
    }

    /// Brings an entry into view and focuses it, even if the display was cleared.
    pub fn reveal(&mut self, scene: Scene, id: EntryId) {
        self.floor.take_if(|floor| id < *floor);
        self.focus_on(scene, id);
    }

    fn focus_on(&mut self, scene: Scene, id: EntryId) {
        self.focus = Some(id);
        let Some(first) = self.enter(scene, id, None, Toward::End) else { return };
        let shown = self.compose(scene);
        let starts_in_view = shown.iter().any(|spot| spot.place == first.place);
        let ends_in_view = self.anchor.is_none() || shown.last().is_some_and(|spot| spot.place.entry > id);
        if !(starts_in_view && ends_in_view) {
            self.put_on_top(&first);
        }
    }

    /// Keeps the start of an entry that has just been opened, folded or turned where it was.
    pub(super) fn hold(&mut self, scene: Scene, id: EntryId) {
        self.selection = None;
        self.release_match();
        let above = self.shown.iter().position(|spot| spot.place.entry == id).unwrap_or(0);
        let stale = scene.cards.get(&id).cloned().map(Card);
        self.awaited = Some(Awaited { entry: id, stale, above, end: scene.transcript.ids().end });
        self.place_entry(scene, id, above);
    }

    /// Until its new card comes, a held entry may be short enough for the view to start following again.
    pub(super) fn resume_hold(&mut self, scene: Scene) {
        self.awaited.take_if(|awaited| awaited.end != scene.transcript.ids().end);
        let has_come =
            |awaited: &mut Awaited| scene.cards.get(&awaited.entry).cloned().map(Card) != awaited.stale;
        if let Some(awaited) = self.awaited.take_if(has_come) {
            self.place_entry(scene, awaited.entry, awaited.above);
            // A first card may have been drawn before the entry was opened, and another then follows it.
            if awaited.stale.is_none() {
                let stale = scene.cards.get(&awaited.entry).cloned().map(Card);
                self.awaited = Some(Awaited { stale, ..awaited });
            }
        }
    }

    /// Leaves `above` rows over an entry, or fewer if that shows more of it.
    fn place_entry(&mut self, scene: Scene, id: EntryId, above: usize) {
        let Some(first) = self.enter(scene, id, None, Toward::End) else { return };
        let room = usize::from(self.area.height).saturating_sub(1);
        let rows = self.stretch(scene, first.clone(), Toward::End, room);
        let height = rows.iter().take_while(|spot| spot.place.entry == id).count();
        self.anchor_at(&first, above.min(room - height));
    }

    /// The reader moves the view, so nothing else holds it any longer.
    fn put_on_top(&mut self, top: &Spot) {
        self.awaited = None;
        self.release_match();
        self.anchor_at(top, 0);
    }

    pub(super) fn anchor_at(&mut self, spot: &Spot, above: usize) {
        self.anchor =
            Some(Anchor { place: spot.place, above, width: self.area.width, height: spot.rows.len() });
    }

    /// The rows in view, leaving the last for the footer if there is one. Follows if the end is among them.
    pub(super) fn compose(&mut self, scene: Scene) -> Vec<Spot> {
        let height = usize::from(self.area.height);
        let beside_footer = height.saturating_sub(1).max(1);
        let following = if self.search.is_some() { beside_footer } else { height };
        if let Some(top) = self.anchor.and_then(|anchor| self.resolve(scene, anchor)) {
            let mut spots = self.stretch(scene, top, Toward::End, following + 1);
            if spots.len() > following {
                spots.truncate(beside_footer);
                return spots;
            }
        }
        self.anchor = None;
        self.tail(scene, following)
    }

    /// The last `rows` rows.
    pub(super) fn tail(&mut self, scene: Scene, rows: usize) -> Vec<Spot> {
        let last = self.enter(scene, scene.transcript.ids().end - 1, None, Toward::Start);
        let mut spots = last.map(|last| self.stretch(scene, last, Toward::Start, rows)).unwrap_or_default();
        spots.reverse();
        spots
    }

    fn resolve(&mut self, scene: Scene, Anchor { place, above, width, height }: Anchor) -> Option<Spot> {
        let block = if place.block < self.block_count(scene, place.entry) { place.block } else { 0 };
        let mut top = self.enter(scene, place.entry, Some(block), Toward::End)?;
        if (top.place.entry, top.place.block) == (place.entry, place.block) {
            let row = if width == self.area.width { place.row } else { place.row * top.rows.len() / height };
            top.place.row = row.min(top.rows.len() - 1);
        }
        let above = above.min(usize::from(self.area.height).saturating_sub(2));
        Some(self.walk(scene, top, -(above as i32)))
    }

    /// Up to `count` rows, from `first` on.
    fn stretch(&mut self, scene: Scene, first: Spot, toward: Toward, count: usize) -> Vec<Spot> {
        let mut spots = vec![first];
        while spots.len() < count
            && let Some(next) = self.step(scene, &spots[spots.len() - 1], toward)
        {
            spots.push(next);
        }
        spots.truncate(count);
        spots
    }

    /// The row that is `rows` after `spot`, or as near to it as there is one.
    pub(super) fn walk(&mut self, scene: Scene, mut spot: Spot, rows: i32) -> Spot {
        for _ in 0..rows.unsigned_abs() {
            let Some(next) = self.step(scene, &spot, Toward::of(rows)) else { break };
            spot = next;
        }
        spot
    }

    fn step(&mut self, scene: Scene, spot: &Spot, toward: Toward) -> Option<Spot> {
        let Place { entry, block, row } = spot.place;
        let within = |row| Some(Spot { place: Place { row, ..spot.place }, rows: spot.rows.clone() });
        match toward {
            Toward::End if row + 1 < spot.rows.len() => within(row + 1),
            Toward::End => self.enter(scene, entry, Some(block + 1), toward),
            Toward::Start if row > 0 => within(row - 1),
            Toward::Start if block > 0 => self.enter(scene, entry, Some(block - 1), toward),
            Toward::Start => self.enter(scene, entry - 1, None, toward),
        }
    }

    /// The first row met on going into `entry`, at `block` or else at its near end, or into those beyond it.
    pub(super) fn enter(
        &mut self,
        scene: Scene,
        mut entry: EntryId,
        mut block: Option<usize>,
        toward: Toward,
    ) -> Option<Spot> {
        let ids = self.ids(scene.transcript);
        while ids.contains(&entry) {
            let count = self.block_count(scene, entry);
            let mut blocks = match (toward, block.take()) {
                (Toward::End, block) => block.unwrap_or(0)..count,
                (Toward::Start, block) => 0..block.map_or(count, |block| count.min(block + 1)),
            };
            while let Some(block) = if toward == Toward::End { blocks.next() } else { blocks.next_back() } {
                let rows = self.block(scene, entry, block);
                if let Some(last) = rows.len().checked_sub(1) {
                    let row = if toward == Toward::End { 0 } else { last };
                    return Some(Spot { place: Place { entry, block, row }, rows });
                }
            }
            entry += if toward == Toward::End { 1 } else { -1 };
        }
        None
    }
}
