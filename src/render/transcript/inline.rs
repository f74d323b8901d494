//! The transcript for inline mode: rows that have settled are handed over once, and the rest is the live tail.

use super::cards::WantedCard;
use super::entry::Scene;
use super::fold::{Folds, body};
use super::sheet::Sheets;
use super::source::is_settled;
use crate::log::{Body, EntryId, ToolCall, ToolStatus, Transcript};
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
    /// The entries and ids of calls that were printed while their subagent or workflow went on. Waiting for one would hold
    /// back all that follows it, so each is printed again when it ends.
    pub unfinished: Vec<(EntryId, String)>,
}

impl Printed {
    pub fn take_settled(
        &mut self,
        sheets: &mut Sheets,
        scene: Scene,
        is_drawn: impl Fn(&WantedCard) -> bool,
        force: bool,
    ) -> Vec<Row> {
        let (mut id, mut block) = self.first_unprinted(sheets, scene.transcript);
        let mut rows = Vec::new();
        if block == 0 {
            rows = self.take_finished(sheets, scene, |card| force || is_drawn(card));
        }
        while let Some(entry) = scene.transcript.get(id).filter(|_| rows.len() < BATCH) {
            let is_whole = force || is_final(&sheets.folds, scene, id, &is_drawn);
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
                if let Body::Tool(call) = &entry.body
                    && goes_on(call)
                {
                    self.unfinished.push((id, call.id.clone()));
                }
                (id, block) = (id + 1, 0);
            } else {
                break;
            }
            self.next = Some((id, block));
        }
        rows
    }

    /// The cards of the unfinished calls that have ended since they were printed.
    fn take_finished(
        &mut self,
        sheets: &mut Sheets,
        scene: Scene,
        is_drawn: impl Fn(&WantedCard) -> bool,
    ) -> Vec<Row> {
        let mut rows = Vec::new();
        for (id, call_id) in std::mem::take(&mut self.unfinished) {
            let Body::Tool(call) = body(scene.transcript, id) else { continue };
            if call.id != call_id {
                continue;
            }
            if goes_on(call) || sheets.folds.wanted_card(scene, id).is_some_and(|card| !is_drawn(&card)) {
                self.unfinished.push((id, call_id));
                continue;
            }
            rows.push(Row::default());
            // Whether it starts with a gap depends on what was above it in its own place.
            for block in 0..sheets.block_count(scene, id) {
                let laid = sheets.block(scene, id, block);
                rows.extend(
                    laid.iter().skip_while(|row| block == 0 && row.text().trim().is_empty()).cloned(),
                );
            }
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

/// Whether the call started a subagent or a workflow whose end is not known.
fn goes_on(call: &ToolCall) -> bool {
    let task = call.subagent.as_ref().or(call.workflow.as_ref());
    call.status != ToolStatus::Failed && task.is_some_and(|task| task.status == ToolStatus::Running)
}

/// Whether an entry's rows have stopped changing, which is not always when its body does.
fn is_final(folds: &Folds, scene: Scene, id: EntryId, is_drawn: impl Fn(&WantedCard) -> bool) -> bool {
    let transcript = scene.transcript;
    let has_stopped = |id: EntryId| match transcript.get(id).map(|entry| &entry.body) {
        // It folds as soon as anything follows it.
        Some(Body::StreamingReasoning(_)) => id + 1 < transcript.ids().end,
        // The session may not know yet that it runs, and its card would say that it had stopped.
        Some(Body::Tool(call)) if call.status == ToolStatus::Done && goes_on(call) => (id + 1
            ..transcript.ids().end)
            .any(|later| !matches!(body(transcript, later), Body::Tool(call) if goes_on(call))),
        Some(Body::Turn(turn)) => !turn.files.is_pending() || folds.wanted_card(scene, id).is_none(),
        body => body.is_some_and(is_settled),
    };
    let mut entries = folds.entries_from(scene, id);
    // More may join a group until what follows it is known to be something else.
    let is_answer = matches!(body(transcript, entries.end), Body::StreamingAnswer(_));
    let may_grow = folds.group(scene, id).is_some() && !is_answer && !has_stopped(entries.end);
    !may_grow && entries.all(has_stopped) && folds.wanted_card(scene, id).is_none_or(|card| is_drawn(&card))
}
