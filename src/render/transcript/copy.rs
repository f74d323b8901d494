//! The text that copying gives: what was written, without margins or added breaks.

use std::ops::Range;

use super::scroll::Progress;
use super::select::{Point, ROW_END, columns, crop};
use super::source::{self, Words, is_markdown};
use super::{Place, Scene, TranscriptView};
use crate::log::{Body, EntryId};
use crate::render::markdown::{Kind, Outline};
use crate::render::{Row, sanitize, unwrap_rows};

impl TranscriptView {
    pub fn selected_text(&mut self, scene: Scene) -> Option<String> {
        self.text_between(scene, self.selected()?)
    }

    pub fn visible_text(&mut self, scene: Scene) -> Option<String> {
        let shown = self.compose(scene);
        let (first, last) = (shown.first()?.place, shown.last()?.place);
        self.text_between(scene, (Point { place: first, column: 0 }, Point { place: last, column: ROW_END }))
    }

    /// The focused entry, or else the last answer in view, or else the last entry.
    pub fn message_text(&self, scene: Scene) -> Option<String> {
        let is_answer = |body: &Body| matches!(body, Body::Answer(_) | Body::StreamingAnswer(_));
        let id = self
            .focus
            .or_else(|| self.last_shown(scene, is_answer))
            .or_else(|| self.last_shown(scene, |_| true))?;
        Some(source::text(&scene.transcript.get(id)?.body))
    }

    /// The last code block up to the end of the view, or of the focused answer. Asking again gives the
    /// one before it in the same answer.
    pub fn next_code(&mut self, scene: Scene) -> Option<String> {
        let last = self.shown.last()?.place;
        let entries = self.focus.map_or(self.shown.first()?.place.entry..=last.entry, |focus| focus..=focus);
        let progress = Progress::of(scene.transcript);
        for id in entries.rev() {
            let body = &scene.transcript.get(id)?.body;
            let Some(words) = Words::of(body).filter(|_| is_markdown(body)) else { continue };
            let previous = self.copied_code.filter(|&(then, entry, _)| then == progress && entry == id);
            let Some(sheet) = self.sheet(scene, id).filter(|sheet| sheet.is_open()) else { continue };
            let blocks = sheet.outline.blocks().iter().enumerate();
            let code = blocks
                .filter(|(index, block)| matches!(block.kind, Kind::Code { .. }) && block.head == *index);
            let heads: Vec<usize> = code.map(|(index, _)| index).collect();
            let Some(last_head) = heads.len().checked_sub(1) else { continue };
            let in_view = heads.iter().rposition(|&head| id < last.entry || head < last.block).unwrap_or(0);
            let which = previous.map_or(in_view, |(.., which)| which.checked_sub(1).unwrap_or(last_head));
            let text =
                sheet.outline.content(sheet.outline.whole(*heads.get(which)?), &|range| words.slice(range));
            self.copied_code = Some((progress, id, which));
            return Some(text);
        }
        None
    }

    fn text_between(&mut self, scene: Scene, ends: (Point, Point)) -> Option<String> {
        let entries = (ends.0.place.entry..=ends.1.place.entry).map(|id| self.entry_text(scene, id, ends));
        let texts: Vec<String> = entries.filter(|text| !text.is_empty()).collect();
        Some(texts.join("\n\n")).filter(|text| !text.is_empty())
    }

    /// A block that is selected whole gives its source, and part of one gives the words as they are drawn.
    fn entry_text(&mut self, scene: Scene, id: EntryId, ends: (Point, Point)) -> String {
        let (first, last) = (ends.0.place, ends.1.place);
        let count = self.block_count(scene, id);
        let blocks = if id == first.entry { first.block } else { 0 }..if id == last.entry {
            count.min(last.block + 1)
        } else {
            count
        };
        let words = scene.transcript.get(id).and_then(|entry| Words::of(&entry.body));
        // For each block, its drawn text if it is not to be copied as source.
        let mut parts: Vec<(usize, Option<String>)> = Vec::new();
        for block in blocks {
            let is_text = words.is_some() && block > 0 && block + 1 < count;
            if is_text && ![first, last].iter().any(|end| (end.entry, end.block) == (id, block)) {
                parts.push((block, None));
                continue;
            }
            let rows = self.block(scene, id, block);
            let inside = rows
                .iter()
                .enumerate()
                .map(|(row, drawn)| (drawn, columns(Place { entry: id, block, row }, ends)));
            let cropped: Vec<Row> = inside
                .filter(|(_, columns)| !columns.is_empty())
                .map(|(row, columns)| crop(row, columns).0)
                .collect();
            let drawn = unwrap_rows(&cropped).trim_matches('\n').to_owned();
            if !drawn.is_empty() {
                let is_whole = is_text && drawn == unwrap_rows(rows.iter()).trim_matches('\n');
                parts.push((block, (!is_whole).then_some(drawn)));
            }
        }
        match (words, self.sheet(scene, id).filter(|sheet| sheet.is_open())) {
            (Some(words), Some(sheet)) => join(parts, &sheet.outline, words, first.entry == last.entry),
            _ => parts.into_iter().filter_map(|(_, drawn)| drawn).collect::<Vec<_>>().join("\n"),
        }
    }
}

/// Code keeps its fences only where all of it is copied along with something else.
fn join(parts: Vec<(usize, Option<String>)>, outline: &Outline, words: Words, is_alone: bool) -> String {
    let whole: Vec<usize> =
        parts.iter().filter(|(_, drawn)| drawn.is_none()).map(|(block, _)| block - 1).collect();
    let is_fenced = |blocks: Range<usize>| {
        let is_whole = [blocks.start, blocks.end - 1].iter().all(|block| whole.binary_search(block).is_ok());
        is_whole && (!is_alone || parts.len() > blocks.len())
    };
    let follows_blank_line = |index: usize| {
        let between = outline.blocks()[index - 1].source.end..outline.blocks()[index].source.start;
        words.slice(between).matches('\n').count() > 1
    };
    let mut text = String::new();
    for (number, drawn) in &parts {
        let index = number.wrapping_sub(1);
        let block = outline.blocks().get(index);
        text.push_str(match block {
            _ if text.is_empty() => "",
            Some(block) if block.mid_line => "",
            Some(block) if block.gap && follows_blank_line(index) => "\n\n",
            _ => "\n",
        });
        match (drawn, block) {
            (Some(drawn), _) => text.push_str(drawn),
            (None, Some(block))
                if matches!(block.kind, Kind::Code { .. }) && !is_fenced(outline.whole(index)) =>
            {
                text.push_str(&outline.content(index..index + 1, &|range| words.slice(range)));
            }
            (None, block) => {
                text.push_str(&sanitize(&words.slice(block.map_or(0..0, |block| block.source.clone()))))
            }
        }
    }
    text
}
