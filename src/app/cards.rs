//! Asking Lua for the cards that the transcript's view wants, and keeping what it gives.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use crate::engine::Engine;
use crate::harness::SessionId;
use crate::log::{Body, EntryId, Transcript, TurnFiles};
use crate::render::transcript::{Cards, WantedCard};
use crate::render::view::Node;
use crate::script::{CardProps, Props, View};

#[derive(Default)]
pub struct CardRequests {
    pub cards: Cards,
    requests: HashMap<EntryId, Request>,
    last_revision: u64,
}

struct Request {
    wanted: WantedCard,
    /// The sum of its entries' revisions, which grows when any of them changes.
    content: u64,
    is_settled: bool,
    /// Of the props that were last sent, and of those that Lua last drew.
    revision: u64,
    drawn: Option<u64>,
}

impl CardRequests {
    pub fn set_tree(&mut self, id: EntryId, tree: Option<Arc<Node>>, revision: u64) {
        let Some(request) = self.requests.get_mut(&id) else { return };
        request.drawn = Some(revision);
        match tree {
            Some(tree) => self.cards.trees.insert(id, tree),
            None => self.cards.trees.remove(&id),
        };
    }

    /// Whether Lua has drawn the card as it now stands.
    pub fn is_drawn(&self, wanted: &WantedCard, transcript: &Transcript) -> bool {
        self.requests.get(&wanted.entries.start).is_some_and(|request| {
            request.drawn == Some(request.revision) && request.is_for(wanted, transcript)
        })
    }

    /// Whether Lua still owes a card among `entries`. A running call's progress is not waited for.
    pub fn awaits(&self, entries: Range<EntryId>) -> bool {
        self.requests.iter().any(|(id, request)| {
            let is_owed = request.drawn.is_none_or(|drawn| request.is_settled && drawn != request.revision);
            is_owed && entries.contains(id)
        })
    }

    /// Asks for the `wanted` cards, and lets the others go. Returns whether one that is `in_view` is new.
    pub fn request(
        &mut self,
        wanted: Vec<WantedCard>,
        in_view: Range<EntryId>,
        session: SessionId,
        engine: &mut Engine,
    ) -> bool {
        let mut earlier = std::mem::take(&mut self.requests);
        let mut any_new = false;
        for wanted in wanted {
            let id = wanted.entries.start;
            if is_uncounted(&engine.current().session.transcript, id) {
                engine.count_turn(session, id);
            }
            let transcript = &engine.current().session.transcript;
            let request = match earlier.remove(&id) {
                Some(before) if before.is_for(&wanted, transcript) => before,
                before => {
                    any_new |= before.is_none() && in_view.contains(&id);
                    self.last_revision += 1;
                    let entries = wanted.entries.clone().filter_map(|id| transcript.get(id));
                    let props = CardProps {
                        entries: entries.map(|entry| entry.body.clone()).collect(),
                        group: wanted.group.clone(),
                        state: wanted.state,
                        revision: self.last_revision,
                    };
                    let request = Request {
                        content: content(&wanted, transcript),
                        wanted,
                        is_settled: props.is_settled(),
                        revision: props.revision,
                        drawn: before.and_then(|before| before.drawn),
                    };
                    engine.scripts.show(session, View::Card(id), Props::Card(props));
                    request
                }
            };
            self.requests.insert(id, request);
        }
        for id in earlier.into_keys() {
            self.cards.trees.remove(&id);
            engine.scripts.hide(session, View::Card(id));
        }
        any_new
    }
}

impl Request {
    fn is_for(&self, wanted: &WantedCard, transcript: &Transcript) -> bool {
        self.wanted == *wanted && self.content == content(wanted, transcript)
    }
}

fn content(wanted: &WantedCard, transcript: &Transcript) -> u64 {
    wanted.entries.clone().filter_map(|id| transcript.get(id)).map(|entry| u64::from(entry.revision)).sum()
}

fn is_uncounted(transcript: &Transcript, id: EntryId) -> bool {
    let body = transcript.get(id).map(|entry| &entry.body);
    matches!(body, Some(Body::Turn(turn)) if turn.files == TurnFiles::Uncounted)
}
