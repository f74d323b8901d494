//! The transcript for inline mode: rows that have settled are handed over once, and the rest is the live tail.

use std::ops::Range;

use ratatui::layout::Rect;

use super::{Place, Scene, TranscriptView, draw, is_settled};
use crate::log::{Body, EntryId, Transcript};
use crate::render::Row;

/// How far back printing starts. Terminals keep no more, and the full screen has all of it.
const BACKLOG: EntryId = 1000;
/// Rows handed over at a time, so that keys are read in between.
const BATCH: usize = 200;
/// Cards are asked for this many entries ahead of printing.
const CARDS_AHEAD: EntryId = 64;

/// How far the transcript has been printed.
#[derive(Default)]
pub struct Printed {
    /// The first entry and block that have not been. `None` until something has.
    next: Option<(EntryId, usize)>,
    /// The last message or tool call, by which to find the place again when the history is loaded anew.
    last: Option<Body>,
}

impl TranscriptView {
    /// For a terminal that has none of it.
    pub fn forget_printed(&mut self) {
        self.printed = Printed::default();
    }

    /// Whether the reader has left the end, or is at something that only the whole view can show.
    pub fn is_browsed(&self) -> bool {
        self.anchor.is_some() || self.search.is_some() || self.focus.is_some()
    }

    /// The entries that are next to be printed.
    pub fn unprinted(&self, transcript: &Transcript) -> Range<EntryId> {
        let first = self.first_unprinted(transcript).0;
        first..(first + CARDS_AHEAD).min(transcript.ids().end)
    }

    /// The next rows that will not change any more. A tool call waits until it `has_card`.
    /// With `force`, rows are taken as they are.
    pub fn take_settled(
        &mut self,
        scene: Scene,
        width: u16,
        has_card: impl Fn(EntryId) -> bool,
        force: bool,
    ) -> Vec<Row> {
        self.set_width(width);
        let (mut id, mut block) = self.first_unprinted(scene.transcript);
        let mut rows = Vec::new();
        while let Some(entry) = scene.transcript.get(id).filter(|_| rows.len() < BATCH) {
            let is_whole = force
                || (is_final(scene.transcript, id) && (!matches!(entry.body, Body::Tool(_)) || has_card(id)));
            let ready = match entry.body {
                _ if is_whole => self.block_count(scene, id),
                Body::StreamingAnswer(_) => {
                    match self.sheet(scene, id).map_or(0, |sheet| sheet.outline.closed()) {
                        0 => 0,
                        closed => 1 + closed,
                    }
                }
                _ => 0,
            };
            if block < ready {
                let laid = self.block(scene, id, block);
                if !force && self.sheets.lacks_colors(id, block) {
                    break;
                }
                rows.extend(laid.iter().map(|row| row.clone().indent(draw::margin(width).into())));
                block += 1;
            } else if is_whole {
                if matches!(entry.body, Body::User { .. } | Body::Answer(_) | Body::Tool(_)) {
                    self.printed.last = Some(entry.body.clone());
                }
                (id, block) = (id + 1, 0);
            } else {
                break;
            }
            self.printed.next = Some((id, block));
        }
        self.sheets.trim();
        rows
    }

    /// The last `most` rows that have not been printed. Scrolling and copying act as if the view filled `screen`.
    pub fn live_tail(&mut self, scene: Scene, screen: Rect, most: usize) -> Vec<Row> {
        self.area = screen;
        self.set_width(screen.width);
        self.shown = self.compose(scene);
        self.seen = super::scroll::Progress::of(scene.transcript);
        let (entry, block) = self.first_unprinted(scene.transcript);
        let live =
            &self.shown[self.shown.partition_point(|spot| spot.place < Place { entry, block, row: 0 })..];
        let last = live[live.len().saturating_sub(most)..].iter();
        last.map(|spot| spot.row().clone().indent(draw::margin(screen.width).into())).collect()
    }

    fn first_unprinted(&self, transcript: &Transcript) -> (EntryId, usize) {
        let ids = self.ids(transcript);
        let recent = ids.start.max(ids.end - BACKLOG)..ids.end;
        match self.printed.next {
            Some(next) if next.0 >= transcript.ids().start => next.max((recent.start, 0)),
            _ => {
                let is_last =
                    |id: &EntryId| match (&self.printed.last, transcript.get(*id).map(|entry| &entry.body)) {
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

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;
    use crate::log::{Event, Live, Record};
    use crate::render::Theme;

    fn answer(text: &str) -> Event {
        Event::Assistant { text: text.into(), reasoning: "".into(), usage: None }
    }

    fn take(view: &mut TranscriptView, transcript: &Transcript) -> Vec<String> {
        let scene = Scene { transcript, cards: &HashMap::new(), theme: &Theme::default() };
        view.take_settled(scene, 30, |_| true, false).iter().map(Row::text).collect()
    }

    #[test]
    fn what_is_printed_while_an_answer_streams_is_the_answer_once() {
        let parts = [
            "word ",
            "two words\n",
            "\n",
            "\n\n",
            "# ",
            "#x\n",
            "- ",
            "> ",
            "```\n",
            "a|b\n",
            "-|-\n",
            "===\n",
        ];
        let mut random = fastrand::Rng::with_seed(5);
        let mut early = 0;
        for _ in 0..150 {
            let text: String = (0..16).map(|_| parts[random.usize(..parts.len())]).collect();
            let (mut transcript, mut view, mut printed) =
                (Transcript::default(), TranscriptView::default(), Vec::new());
            for character in text.chars() {
                transcript.stream(Live::Answer(character.into()));
                printed.extend(take(&mut view, &transcript));
            }
            early += printed.len();
            transcript.apply(&answer(&text));
            printed.extend(take(&mut view, &transcript));
            assert_eq!(printed, take(&mut TranscriptView::default(), &transcript), "{text:?}");
        }
        assert!(early > 150, "hardly anything was printed before its answer ended");
    }

    #[test]
    fn a_history_that_is_loaded_again_is_not_printed_again() {
        let (mut transcript, mut view) = (Transcript::default(), TranscriptView::default());
        transcript.apply(&answer("one"));
        assert!(take(&mut view, &transcript).concat().contains("one"));
        transcript.clear();
        transcript.prepend(&["one", "two"].map(|text| Record::now(answer(text)).into()));
        let again = take(&mut view, &transcript).concat();
        assert!(again.contains("two") && !again.contains("one"), "{again}");
    }
}
