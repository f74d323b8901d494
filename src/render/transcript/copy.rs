//! The text that copying gives: what was written, without margins or added breaks.

use std::ops::Range;

use super::entry::Scene;
use super::fold::body;
use super::place::Place;
use super::scroll::{Progress, Viewport};
use super::select::{Point, columns, crop};
use super::sheet::Sheets;
use super::source::{self, Words, is_markdown};
use crate::log::{Body, EntryId};
use crate::render::markdown::{Kind, Outline};
use crate::render::{Row, sanitize, unwrap_rows};

/// The code block that was copied last, and how far the transcript went then.
#[derive(Default)]
pub struct CopiedCode(Option<(Progress, EntryId, usize)>);

impl CopiedCode {
    /// The last code block up to the end of the view, or of the focused answer. Asking again gives the
    /// one before it in the same answer.
    pub fn next(&mut self, viewport: &mut Viewport, scene: Scene, focus: Option<EntryId>) -> Option<String> {
        let last = viewport.shown.last()?.place;
        let entries = focus.map_or(viewport.shown.first()?.place.entry..=last.entry, |focus| focus..=focus);
        let progress = Progress::of(scene.transcript);
        for id in entries.rev() {
            let body = &scene.transcript.get(id)?.body;
            let Some(words) = Words::of(body).filter(|_| is_markdown(body)) else { continue };
            let previous = self.0.filter(|&(then, entry, _)| then == progress && entry == id);
            let Some(sheet) = viewport.sheets.sheet(scene, id).filter(|sheet| sheet.is_open()) else {
                continue;
            };
            let blocks = sheet.outline.blocks().iter().enumerate();
            let code = blocks
                .filter(|(index, block)| matches!(block.kind, Kind::Code { .. }) && block.head == *index);
            let heads: Vec<usize> = code.map(|(index, _)| index).collect();
            let Some(last_head) = heads.len().checked_sub(1) else { continue };
            let in_view = heads.iter().rposition(|&head| id < last.entry || head < last.block).unwrap_or(0);
            let which = previous.map_or(in_view, |(.., which)| which.checked_sub(1).unwrap_or(last_head));
            let text =
                sheet.outline.content(sheet.outline.whole(*heads.get(which)?), &|range| words.slice(range));
            self.0 = Some((progress, id, which));
            return Some(text);
        }
        None
    }
}

pub fn text_between(sheets: &mut Sheets, scene: Scene, ends: (Point, Point)) -> Option<String> {
    let entries = (ends.0.place.entry..=ends.1.place.entry).map(|id| entry_text(sheets, scene, id, ends));
    let texts: Vec<String> = entries.filter(|text| !text.is_empty()).collect();
    Some(texts.join("\n\n")).filter(|text| !text.is_empty())
}

/// A block that is selected whole gives its source, and part of one gives the words as they are drawn.
fn entry_text(sheets: &mut Sheets, scene: Scene, id: EntryId, ends: (Point, Point)) -> String {
    let (first, last) = (ends.0.place, ends.1.place);
    let count = sheets.block_count(scene, id);
    let blocks = if id == first.entry { first.block } else { 0 }..if id == last.entry {
        count.min(last.block + 1)
    } else {
        count
    };
    let body = body(scene.transcript, id);
    let words = Words::of(body);
    let is_redrawn =
        matches!(body, Body::User { .. } | Body::Answer(_)) && scene.cards.trees.contains_key(&id);
    // For each block, its drawn text if it is not to be copied as source.
    let mut parts: Vec<(usize, Option<String>)> = Vec::new();
    for block in blocks {
        let is_text = words.is_some() && block > 0 && block + 1 < count;
        if is_text && ![first, last].iter().any(|end| (end.entry, end.block) == (id, block)) {
            parts.push((block, None));
            continue;
        }
        let rows = sheets.block(scene, id, block);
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
            let is_whole = drawn == unwrap_rows(rows.iter()).trim_matches('\n');
            if is_whole && is_redrawn {
                return source::text(body);
            }
            parts.push((block, (!(is_whole && is_text)).then_some(drawn)));
        }
    }
    match (words, sheets.sheet(scene, id).filter(|sheet| sheet.is_open())) {
        (Some(words), Some(sheet)) => join(parts, &sheet.outline, words, first.entry == last.entry),
        _ => parts.into_iter().filter_map(|(_, drawn)| drawn).collect::<Vec<_>>().join("\n"),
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
