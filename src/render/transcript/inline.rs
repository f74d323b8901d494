//! The transcript for inline mode: rows that have settled are handed over once, and the rest is the live tail.

use super::entry::Scene;
use super::sheet::Sheets;
use super::source::is_settled;
use crate::log::{Body, EntryId, Transcript};
use crate::render::Row;

/// How far back printing starts. Terminals keep no more, and the full screen has all of it.
const BACKLOG: EntryId = 1000;
/// Rows handed over at a time, so that keys are read in between.
const BATCH: usize = 200;

/// How far the transcript has been printed.
#[derive(Default)]
pub struct Printed {
    /// The first entry and block that have not been. `None` until something has.
    next: Option<(EntryId, usize)>,
    /// The last message or tool call, by which to find the place again when the history is loaded anew.
    last: Option<Body>,
}

impl Printed {
    pub fn take_settled(
        &mut self,
        sheets: &mut Sheets,
        scene: Scene,
        has_card: impl Fn(EntryId) -> bool,
        force: bool,
    ) -> Vec<Row> {
        let (mut id, mut block) = self.first_unprinted(sheets, scene.transcript);
        let mut rows = Vec::new();
        while let Some(entry) = scene.transcript.get(id).filter(|_| rows.len() < BATCH) {
            let is_whole = force
                || (is_final(scene.transcript, id) && (!matches!(entry.body, Body::Tool(_)) || has_card(id)));
            let ready = match entry.body {
                _ if is_whole => sheets.block_count(scene, id),
                Body::StreamingAnswer(_) => {
                    match sheets.sheet(scene, id).map_or(0, |sheet| sheet.outline.closed()) {
                        0 => 0,
                        closed => 1 + closed,
                    }
                }
                _ => 0,
            };
            if block < ready {
                let laid = sheets.block(scene, id, block);
                if !force && sheets.lacks_colors(id, block) {
                    break;
                }
                rows.extend(laid.iter().cloned());
                block += 1;
            } else if is_whole {
                if matches!(entry.body, Body::User { .. } | Body::Answer(_) | Body::Tool(_)) {
                    self.last = Some(entry.body.clone());
                }
                (id, block) = (id + 1, 0);
            } else {
                break;
            }
            self.next = Some((id, block));
        }
        rows
    }

    pub fn first_unprinted(&self, sheets: &Sheets, transcript: &Transcript) -> (EntryId, usize) {
        let ids = sheets.folds.ids(transcript);
        let recent = ids.start.max(ids.end - BACKLOG)..ids.end;
        match self.next {
            Some(next) if next.0 >= transcript.ids().start => next.max((recent.start, 0)),
            _ => {
                let is_last = |id: &EntryId| match (&self.last, transcript.get(*id).map(|entry| &entry.body))
                {
                    (Some(Body::Tool(last)), Some(Body::Tool(call))) => last.id == call.id,
                    (last, body) => last.as_ref() == body,
                };
                (recent.clone().rev().find(is_last).map_or(recent.start, |id| id + 1), 0)
            }
        }
    }
}

/// Whether an entry's rows have stopped changing, which is not always when its body does.
fn is_final(transcript: &Transcript, id: EntryId) -> bool {
    let mut later = (id + 1..).map_while(|id| transcript.get(id)).map(|entry| &entry.body);
    match transcript.get(id).map(|entry| &entry.body) {
        // It folds as soon as the answer starts.
        Some(Body::StreamingReasoning(_)) => later.next().is_some(),
        // More may join its row.
        Some(Body::Context { .. }) => later.any(|body| !matches!(body, Body::Context { .. })),
        body => body.is_some_and(is_settled),
    }
}
