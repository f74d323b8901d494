//! Which entries are displayed, and which of those are open.

use std::collections::HashMap;
use std::ops::Range;

use serde::Serialize;

use super::entry::{Card, Form, Look, Scene};
use super::scan::Hit;
use crate::log::{Body, Entry, EntryId, Transcript};

/// A prompt longer than this starts folded.
const LONG_PROMPT: usize = 4096;
/// Injected context that comes together shares a row, up to this many entries.
const LONGEST_RUN: usize = 16;

/// How a tool call's card should be drawn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct CardState {
    pub expanded: bool,
    pub compact: bool,
    /// From 0.
    pub page: u32,
}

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

pub fn is_foldable(body: &Body) -> bool {
    match body {
        Body::User { text, .. } => text.len() > LONG_PROMPT,
        Body::Reasoning(_) | Body::StreamingReasoning(_) | Body::Context { .. } | Body::Tool(_) => true,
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

    pub fn toggle_compact(&mut self, transcript: &Transcript) -> bool {
        self.open.retain(|&id, _| !matches!(body(transcript, id), Body::Tool(_)));
        self.compact = !self.compact;
        self.compact
    }

    /// Turns a card's pages, or opens it at the first.
    pub fn turn_page(&mut self, id: EntryId, by: i32) {
        self.open.entry(id).and_modify(|page| *page = page.saturating_add_signed(by)).or_insert(0);
    }

    /// Says whether the entry can fold at all.
    pub fn toggle(&mut self, transcript: &Transcript, id: EntryId) -> bool {
        if !is_foldable(body(transcript, id)) {
            return false;
        }
        let was_open = self.is_open(id);
        let run = self.run(transcript, id).max(1);
        self.found.take_if(|hit| hit.entry == id);
        if was_open {
            self.open.remove(&id);
        } else {
            self.open.extend((id..).take(run).map(|id| (id, 0)));
        }
        true
    }

    fn is_open(&self, id: EntryId) -> bool {
        self.open.contains_key(&id) || self.found.as_ref().is_some_and(|hit| hit.entry == id)
    }

    /// How many entries of folded context there are from `id` on.
    fn run(&self, transcript: &Transcript, id: EntryId) -> usize {
        let is_folded_context =
            |id: &EntryId| matches!(body(transcript, *id), Body::Context { .. }) && !self.is_open(*id);
        (id..).take(LONGEST_RUN).take_while(is_folded_context).count()
    }

    pub fn look(&self, scene: Scene, id: EntryId, entry: &Entry) -> Look {
        let transcript = scene.transcript;
        let ids = self.ids(transcript);
        let mut look =
            Look { revision: entry.revision, form: Form::Open, card: None, tight: false, run: 1, hit: None };
        match &entry.body {
            Body::Blank => look.form = Form::Hidden,
            Body::Tool(_) => {
                let is_compact =
                    |id| matches!(body(transcript, id), Body::Tool(_)) && self.card_state(id).compact;
                look.card = scene.cards.get(&id).cloned().map(Card);
                look.tight = id > ids.start && is_compact(id) && is_compact(id - 1);
                look.hit = self.found.clone().filter(|hit| hit.entry == id);
            }
            body if !is_foldable(body) || self.is_open(id) => {}
            Body::StreamingReasoning(_) if id + 1 == ids.end => look.form = Form::Live,
            Body::Context { .. } if id > ids.start && self.run(transcript, id - 1) > 0 => {
                look.form = Form::Hidden
            }
            Body::Context { .. } => (look.form, look.run) = (Form::Folded, self.run(transcript, id)),
            _ => look.form = Form::Folded,
        }
        look
    }
}
