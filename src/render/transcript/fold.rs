//! Which entries are displayed, which of them share a card, and which are open.

use std::collections::HashMap;
use std::ops::Range;

use super::cards::{CardState, WantedCard};
use super::entry::{Card, Form, Look, Scene};
use super::scan::Hit;
use crate::log::{Body, Entry, EntryId, Transcript};

/// A prompt longer than this starts folded.
const LONG_PROMPT: usize = 4096;
/// A group that has `LONG_GROUP` entries ends at the next id that is a multiple of `GROUP_STRIDE`. That bounds its
/// size, and each entry can still tell where it belongs from its neighbours.
const LONG_GROUP: EntryId = 64;
const GROUP_STRIDE: EntryId = 128;

#[derive(Default)]
pub struct Folds {
    /// Entries before this one are not displayed.
    pub floor: Option<EntryId>,
    /// The match that was last shown. What hid it stays open.
    pub found: Option<Hit>,
    /// The entries that the reader opened, with the page that each is at.
    open: HashMap<EntryId, u32>,
    compact: bool,
}

/// Whether an entry opens and folds when no card draws it.
fn is_foldable(body: &Body) -> bool {
    match body {
        Body::User { text, .. } => text.len() > LONG_PROMPT,
        body => is_step(body) || matches!(body, Body::Tool(_)),
    }
}

/// Whether an entry is part of the agent's work. Such entries follow each other with no blank row.
fn is_step(body: &Body) -> bool {
    match body {
        Body::Tool(call) => !call.posted,
        Body::Reasoning(_) | Body::StreamingReasoning(_) | Body::Context { .. } => true,
        _ => false,
    }
}

pub fn body(transcript: &Transcript, id: EntryId) -> &Body {
    transcript.get(id).map_or(&Body::Blank, |entry| &entry.body)
}

impl Folds {
    /// The entries that are displayed.
    pub fn ids(&self, transcript: &Transcript) -> Range<EntryId> {
        let all = transcript.ids();
        self.floor.map_or(all.start, |floor| floor.clamp(all.start, all.end))..all.end
    }

    pub fn card_state(&self, id: EntryId) -> CardState {
        let page = self.open.get(&id).copied();
        CardState {
            expanded: page.is_some(),
            compact: self.compact && page.is_none(),
            page: page.unwrap_or(0),
        }
    }

    /// The card for the entry, or for the group that it starts.
    pub fn wanted_card(&self, scene: Scene, id: EntryId) -> Option<WantedCard> {
        if !self.has_card(scene, id) {
            return None;
        }
        let entries = self.entries_from(scene, id);
        let group = self.group(scene, id).filter(|_| entries.end > id + 1).map(str::to_owned);
        Some(WantedCard { entries, group, state: self.card_state(id) })
    }

    /// The entry, with the others of the group that it starts.
    pub fn entries_from(&self, scene: Scene, id: EntryId) -> Range<EntryId> {
        id..(id + 1..).find(|&next| !self.joins_previous(scene, next)).unwrap_or(id + 1)
    }

    /// The entry under which this one is drawn: the first of its group, or itself.
    pub fn shown_as(&self, scene: Scene, mut id: EntryId) -> EntryId {
        while self.joins_previous(scene, id) {
            id -= 1;
        }
        id
    }

    pub fn toggle_compact(&mut self, scene: Scene) -> bool {
        let calls: Vec<_> = self.open.keys().copied().filter(|&id| self.shows_calls(scene, id)).collect();
        for id in calls {
            self.open.remove(&id);
        }
        self.compact = !self.compact;
        self.compact
    }

    /// Whether the entry is a tool call, or starts a group.
    pub fn shows_calls(&self, scene: Scene, id: EntryId) -> bool {
        matches!(body(scene.transcript, id), Body::Tool(_)) || self.joins_previous(scene, id + 1)
    }

    /// Turns a card's pages, or opens it at the first.
    pub fn turn_page(&mut self, id: EntryId, by: i32) {
        self.open.entry(id).and_modify(|page| *page = page.saturating_add_signed(by)).or_insert(0);
    }

    pub fn can_fold(&self, scene: Scene, id: EntryId) -> bool {
        is_foldable(body(scene.transcript, id)) || scene.cards.trees.contains_key(&id)
    }

    pub fn toggle(&mut self, id: EntryId) {
        let was_open = self.is_open(id);
        self.found.take_if(|hit| hit.entry == id);
        if was_open {
            self.open.remove(&id);
        } else {
            self.open.insert(id, 0);
        }
    }

    fn is_found(&self, id: EntryId) -> bool {
        self.found.as_ref().is_some_and(|hit| hit.entry == id)
    }

    fn is_open(&self, id: EntryId) -> bool {
        self.open.contains_key(&id) || self.is_found(id)
    }

    /// Whether the entry is a thought that is still arriving. It folds as soon as anything follows it.
    fn is_live(&self, transcript: &Transcript, id: EntryId) -> bool {
        id + 1 == transcript.ids().end && matches!(body(transcript, id), Body::StreamingReasoning(_))
    }

    /// The group that the entry would join. The current match stands alone, so that it can be seen.
    pub fn group<'a>(&self, scene: Scene<'a>, id: EntryId) -> Option<&'a str> {
        let transcript = scene.transcript;
        if !self.ids(transcript).contains(&id) || self.is_found(id) || self.is_live(transcript, id) {
            return None;
        }
        scene.cards.group(body(transcript, id))
    }

    fn joins_previous(&self, scene: Scene, id: EntryId) -> bool {
        let Some(group) = self.group(scene, id) else { return false };
        let is_member = |other| self.group(scene, other) == Some(group);
        is_member(id - 1) && !(id % GROUP_STRIDE == 0 && (id - LONG_GROUP..id).all(is_member))
    }

    /// A message that holds the current match is shown as it was written.
    fn has_card(&self, scene: Scene, id: EntryId) -> bool {
        let body = body(scene.transcript, id);
        if self.joins_previous(scene, id) {
            return false;
        }
        let is_plain = self.is_found(id) || self.is_live(scene.transcript, id);
        matches!(body, Body::Tool(_))
            || self.joins_previous(scene, id + 1)
            || (!is_plain && scene.cards.has_card(body))
    }

    pub fn look(&self, scene: Scene, id: EntryId, entry: &Entry) -> Look {
        let transcript = scene.transcript;
        let tree = scene.cards.trees.get(&id).filter(|_| self.has_card(scene, id));
        let form = match &entry.body {
            _ if self.joins_previous(scene, id) => Form::Hidden,
            Body::Tool(_) => Form::Open,
            _ if tree.is_some() => Form::Folded,
            Body::Blank | Body::Turn(_) => Form::Hidden,
            body if !is_foldable(body) || self.is_open(id) => Form::Open,
            _ if self.is_live(transcript, id) => Form::Live,
            _ => Form::Folded,
        };
        let mut earlier = (self.ids(transcript).start..id).rev().map(|id| body(transcript, id));
        let tight = match (earlier.find(|body| !matches!(body, Body::Blank)), &entry.body) {
            (Some(Body::Stopped { .. }), Body::Turn(_)) => true,
            (previous, body) => previous.is_some_and(is_step) && is_step(body),
        };
        let hit = self.found.clone().filter(|hit| hit.entry == id && matches!(entry.body, Body::Tool(_)));
        Look { revision: entry.revision, form, card: tree.cloned().map(Card), tight, hit }
    }
}
