//! What is open and what is folded.

use std::collections::HashMap;
use std::sync::Arc;

use serde::Serialize;

use super::entry::{Card, Form, Look};
use super::{Scene, TranscriptView};
use crate::log::{Body, Entry, EntryId, Transcript};
use crate::render::view::{self, Node};

/// A prompt longer than this starts folded.
const LONG_PROMPT: usize = 4096;
/// Injected context that comes together shares a row, up to this many entries.
const LONGEST_RUN: usize = 16;
/// Cards are asked for this many entries beyond the view, so that they are there when it scrolls.
const CARDS_AHEAD: EntryId = 24;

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
    /// The entries that the reader opened, with the page that each is at.
    open: HashMap<EntryId, u32>,
    compact: bool,
}

fn is_foldable(body: &Body) -> bool {
    match body {
        Body::User { text, .. } => text.len() > LONG_PROMPT,
        Body::Reasoning(_) | Body::StreamingReasoning(_) | Body::Context { .. } | Body::Tool(_) => true,
        _ => false,
    }
}

fn body(transcript: &Transcript, id: EntryId) -> &Body {
    transcript.get(id).map_or(&Body::Blank, |entry| &entry.body)
}

impl TranscriptView {
    /// The tool calls in or near the view, as of the last frame.
    pub fn wanted_cards(&self, transcript: &Transcript) -> Vec<(EntryId, CardState)> {
        let ids = self.ids(transcript);
        let in_range = |spot: &super::Spot| Some(spot.place.entry).filter(|id| ids.contains(id));
        let first = self.shown.first().and_then(in_range).unwrap_or(ids.end);
        let last = self.anchor.and(self.shown.last()).and_then(in_range).unwrap_or(ids.end);
        let near = (first - CARDS_AHEAD).max(ids.start)..(last + CARDS_AHEAD).min(ids.end);
        let tools = near.filter(|&id| matches!(body(transcript, id), Body::Tool(_)));
        tools.map(|id| (id, self.card_state(id))).collect()
    }

    pub fn card_state(&self, id: EntryId) -> CardState {
        let page = self.folds.open.get(&id).copied();
        CardState {
            expanded: page.is_some(),
            compact: self.folds.compact && page.is_none(),
            page: page.unwrap_or(0),
        }
    }

    /// Folds or opens the focused entry, or else the last tool call in view. Says whether there was one.
    pub fn toggle_fold(&mut self, scene: Scene) -> bool {
        // An earlier key may have moved the view since the last frame.
        self.shown = self.compose(scene);
        let is_tool = |body: &Body| matches!(body, Body::Tool(_));
        let focused = self.focus.filter(|&id| is_foldable(body(scene.transcript, id)));
        let target = focused
            .or_else(|| self.last_shown(scene, is_tool))
            .or_else(|| self.last_shown(scene, is_foldable));
        target.is_some_and(|id| self.toggle(scene, id))
    }

    /// Shrinks every tool call to a row, or gives them their room back. Says which.
    pub fn toggle_compact(&mut self, transcript: &Transcript) -> bool {
        self.folds.open.retain(|&id, _| !matches!(body(transcript, id), Body::Tool(_)));
        self.folds.compact = !self.folds.compact;
        self.selection = None;
        self.folds.compact
    }

    /// Turns the pages of the focused tool call, or else the last in view, opening it first.
    /// Says whether there was one.
    pub fn turn_page(&mut self, scene: Scene, by: i32) -> bool {
        self.shown = self.compose(scene);
        let is_tool = |id: &EntryId| matches!(body(scene.transcript, *id), Body::Tool(_));
        let mut in_view = self.shown.iter().rev().map(|spot| spot.place.entry).filter(is_tool);
        let opened = in_view.clone().find(|id| self.folds.open.contains_key(id));
        let Some(id) = self.focus.filter(is_tool).or(opened).or(in_view.next()) else { return false };
        let has_next = |card: &Arc<Node>| view::has_next_page(card, self.inside(0).width.into(), scene.theme);
        let by = if scene.cards.get(&id).is_some_and(has_next) { by } else { by.min(0) };
        self.folds.open.entry(id).and_modify(|page| *page = page.saturating_add_signed(by)).or_insert(0);
        self.hold(scene, id);
        true
    }

    /// Says whether the entry can fold at all.
    pub(super) fn toggle(&mut self, scene: Scene, id: EntryId) -> bool {
        if !is_foldable(body(scene.transcript, id)) {
            return false;
        }
        let was_open = self.is_open(id);
        let run = self.run(scene.transcript, id).max(1);
        self.found.take_if(|hit| hit.entry == id);
        if was_open {
            self.folds.open.remove(&id);
        } else {
            self.folds.open.extend((id..).take(run).map(|id| (id, 0)));
        }
        self.hold(scene, id);
        true
    }

    fn is_open(&self, id: EntryId) -> bool {
        self.folds.open.contains_key(&id) || self.found.as_ref().is_some_and(|hit| hit.entry == id)
    }

    /// How many entries of folded context there are from `id` on.
    fn run(&self, transcript: &Transcript, id: EntryId) -> usize {
        let is_folded_context =
            |id: &EntryId| matches!(body(transcript, *id), Body::Context { .. }) && !self.is_open(*id);
        (id..).take(LONGEST_RUN).take_while(is_folded_context).count()
    }

    pub(super) fn last_shown(&self, scene: Scene, wanted: impl Fn(&Body) -> bool) -> Option<EntryId> {
        self.shown.iter().rev().map(|spot| spot.place.entry).find(|&id| wanted(body(scene.transcript, id)))
    }

    pub(super) fn look(&self, scene: Scene, id: EntryId, entry: &Entry) -> Look {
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
