//! The search bar, and showing what it finds.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use regex::bytes::Regex;

use super::entry::Scene;
use super::place::{Place, Spot};
use super::scan::{LONGEST_QUERY, Scan};
use super::scroll::Viewport;
use super::sheet::Sheets;
use super::source::Words;
use crate::base::phrase;
use crate::composer::Editor;
use crate::log::{EntryId, Transcript};
use crate::render::{Canvas, Piece, Row, Theme, graphemes, paint, unwrap_rows};

/// The part of a frame that goes to searching. Keys are read between frames.
const SLICE: Duration = Duration::from_millis(3);
/// The scan rests when it is this many hits ahead of the reader.
const HITS_AHEAD: usize = 10_000;

pub struct Search {
    pub editor: Editor,
    /// The revision of the editor's text that `scan` is for.
    revision: Option<u64>,
    scan: Option<Scan>,
    /// Counted from the newest hit.
    current: usize,
    /// The passage whose match to go to once it is found, and how many hits are known not to be in it.
    sought: Option<(String, usize)>,
    /// Which of the matches in view is the current one.
    drawn: Option<Drawn>,
    bar: Bar,
}

/// The match that is `nth` among those drawn in a block.
#[derive(Clone, Copy, PartialEq)]
struct Drawn {
    entry: EntryId,
    block: usize,
    nth: usize,
}

/// A match as drawn: where it starts in the unwrapped text, and its columns on each row.
struct Match {
    start: usize,
    parts: Vec<(usize, Range<usize>)>,
}

fn first_entry(transcript: &Transcript, viewport: &Viewport) -> EntryId {
    viewport.sheets.folds.floor.unwrap_or(EntryId::MIN).max(transcript.ids().start)
}

impl Search {
    pub fn new() -> Self {
        let editor = Editor::field(false);
        Self {
            editor,
            revision: None,
            scan: None,
            current: 0,
            sought: None,
            drawn: None,
            bar: Bar::default(),
        }
    }

    /// A search that starts at the newest match within `passage`, which may be in history that has yet to load.
    pub fn at(query: &str, passage: String) -> Self {
        let mut search = Self { sought: Some((passage, 0)), ..Self::new() };
        search.editor.set_text(query);
        search
    }

    pub fn step(&mut self, viewport: &mut Viewport, transcript: &Transcript, by: isize) {
        let first = first_entry(transcript, viewport);
        self.sought = None;
        self.follow_query(viewport, transcript);
        let Some(scan) = &mut self.scan else { return };
        scan.advance(transcript, first, self.current + HITS_AHEAD, SLICE);
        viewport.holds_match = true;
        match self.current.checked_add_signed(-by) {
            Some(next) if next < scan.hits.len() => self.current = next,
            _ if !scan.is_done(first) => {}
            // Starting over also finds what has arrived since.
            Some(_) => self.revision = None,
            None => self.current = scan.hits.len().saturating_sub(1),
        }
    }

    /// Does this frame's share of the search, and brings the current match into view.
    pub fn advance(&mut self, viewport: &mut Viewport, scene: Scene) {
        self.drawn = None;
        self.follow_query(viewport, scene.transcript);
        let Some(scan) = &mut self.scan else { return };
        let first = first_entry(scene.transcript, viewport);
        scan.advance(scene.transcript, first, self.current + HITS_AHEAD, SLICE);
        if let Some((passage, passed)) = &mut self.sought {
            let unpassed = &scan.hits[*passed..];
            let found = unpassed.iter().position(|hit| hit.is_in(passage, scene.transcript));
            *passed += found.unwrap_or(unpassed.len());
            if found.is_some() {
                self.current = *passed;
            }
        }
        if viewport.holds_match {
            viewport.sheets.folds.found = scan.hits.get(self.current).cloned();
        }
        let Some((drawn, spot)) = locate(&mut viewport.sheets, scene, &scan.pattern) else { return };
        // The pinned line covers the first row.
        let covered = usize::from(viewport.anchor.is_some());
        let is_in_view = |shown: Vec<Spot>| shown.iter().skip(covered).any(|shown| shown.place == spot.place);
        if viewport.holds_match && !is_in_view(viewport.compose(scene)) {
            viewport.anchor_at(&spot, usize::from(viewport.area.height.saturating_sub(1) / 2));
        }
        self.drawn = Some(drawn);
    }

    fn follow_query(&mut self, viewport: &mut Viewport, transcript: &Transcript) {
        let is_first = self.revision.is_none();
        let is_edited = self.revision.replace(self.editor.revision()) != Some(self.editor.revision());
        if is_edited || self.scan.as_ref().is_some_and(|scan| scan.is_stale(transcript)) {
            (self.scan, self.current) = (Scan::new(self.editor.text(), transcript), 0);
            self.sought =
                self.sought.take().filter(|_| is_first || !is_edited).map(|(passage, _)| (passage, 0));
            viewport.holds_match = true;
        }
    }

    pub fn mark(&self, viewport: &Viewport, theme: &Theme, buffer: &mut Buffer) {
        let Some(scan) = &self.scan else { return };
        let mut top = 0;
        for spots in viewport.shown.chunk_by(|above, below| Arc::ptr_eq(&above.rows, &below.rows)) {
            let Place { entry, block, row: first } = spots[0].place;
            for (nth, found) in matches(&spots[0].rows, &scan.pattern).into_iter().enumerate() {
                let tone =
                    if self.drawn == Some(Drawn { entry, block, nth }) { "match.current" } else { "match" };
                for (row, columns) in
                    found.parts.into_iter().filter(|(row, _)| (first..first + spots.len()).contains(row))
                {
                    viewport.mark(top + row - first, columns, theme.tone(tone), buffer);
                }
            }
            top += spots.len();
        }
    }

    pub fn is_scanning(&self, transcript: &Transcript, viewport: &Viewport) -> bool {
        let is_behind = |scan: &Scan| scan.hits.len() < self.current + HITS_AHEAD;
        self.scan
            .as_ref()
            .is_some_and(|scan| !scan.is_done(first_entry(transcript, viewport)) && is_behind(scan))
    }

    pub fn lay_out_bar(&mut self, viewport: &Viewport, scene: Scene) {
        let (width, theme) = (viewport.footer().width, scene.theme);
        let is_scanning = self.is_scanning(scene.transcript, viewport);
        let (count, tone) = match self.scan.as_ref().map(|scan| scan.hits.len()) {
            None if self.editor.is_empty() => (String::new(), "muted"),
            None => (theme.format("Longer than %s bytes", &[&LONGEST_QUERY]), "warning"),
            Some(0) if is_scanning => (theme.glyph("ellipsis").to_owned(), "muted"),
            Some(0) => (theme.translate("No matches").to_owned(), "warning"),
            Some(hits) => {
                let more = if is_scanning || hits >= self.current + HITS_AHEAD { "+" } else { "" };
                (theme.format("%s of %s", &[&(self.current + 1), &format!("{hits}{more}")]), "muted")
            }
        };
        let label = Piece::decoration(format!("{} ", theme.translate("Find:")), theme.tone("prompt"));
        let count = Piece::decoration(count, theme.tone(tone));
        let left = (label.width() as u16).min(width / 2);
        let room = (width - left).saturating_sub(count.width() as u16 + 1).max((width - left) / 2);
        let layout = self.editor.layout(room.max(2), 1);
        let typed = layout.rows.into_iter().flatten();
        let typed = typed.map(|span| {
            Piece::new(span.text, theme.tone(if span.selected { "selection.text" } else { "text" }))
        });
        let mut row = Row::new(typed.collect()).pad(usize::from(room) + 1);
        row.pieces.push(count);
        self.bar = Bar { label: Row::new(vec![label]), left, query: row, caret: layout.caret_column };
    }

    /// Gives the caret.
    pub fn paint_bar(&self, area: Rect, buffer: &mut Buffer, canvas: &mut Canvas) -> Position {
        let Bar { label, left, query, caret } = &self.bar;
        paint(label, Rect { width: *left, ..area }, buffer, canvas);
        paint(query, Rect { x: area.x + left, width: area.width - left, ..area }, buffer, canvas);
        Position::new((area.x + left + caret).min(area.right() - 1), area.y)
    }
}

/// The search bar as it was last laid out. The query starts at column `left`.
#[derive(Default)]
struct Bar {
    label: Row,
    left: u16,
    query: Row,
    caret: u16,
}

/// Where the hit that was found in the source is drawn.
fn locate(sheets: &mut Sheets, scene: Scene, pattern: &Regex) -> Option<(Drawn, Spot)> {
    let hit = sheets.folds.found.clone()?;
    let (entry, body) = (hit.entry, &scene.transcript.get(hit.entry)?.body);
    let before =
        |rows: &[Row], at: usize| matches(rows, pattern).iter().filter(|found| found.start < at).count();
    let (block, nth) = match Words::of(body) {
        Some(words) if hit.field == 0 => {
            let outline = &sheets.sheet(scene, entry)?.outline;
            let block = outline.block_at(hit.range.start);
            let earlier = words.bytes(outline.blocks().get(block)?.source.start..hit.range.start);
            (block + 1, phrase::matches(pattern, &earlier).count())
        }
        _ => {
            let excerpt = hit.excerpt(body)?;
            let (head, foot) = (sheets.block(scene, entry, 0), sheets.block(scene, entry, 1));
            match excerpt.find_in(&head) {
                Some(at) => (0, before(&head, at)),
                None if foot.is_empty() || Words::of(body).is_some() => (0, 0),
                None => (1, before(&foot, excerpt.start)),
            }
        }
    };
    let rows = sheets.block(scene, entry, block);
    let found = matches(&rows, pattern);
    let nth = nth.min(found.len().saturating_sub(1));
    let row = found.get(nth).and_then(|found| found.parts.first()).map_or(0, |(row, _)| *row);
    (row < rows.len())
        .then_some((Drawn { entry, block, nth }, Spot { place: Place { entry, block, row }, rows }))
}

/// The matches in `rows`, also those that wrapping has divided.
fn matches(rows: &[Row], pattern: &Regex) -> Vec<Match> {
    let text = unwrap_rows(rows);
    let ranges: Vec<_> = phrase::matches(pattern, text.as_bytes()).collect();
    let mut found: Vec<_> =
        ranges.iter().map(|range| Match { start: range.start, parts: Vec::new() }).collect();
    let (mut offset, mut next) = (0, 0);
    for (number, row) in rows.iter().enumerate().filter(|_| !ranges.is_empty()) {
        offset += if number == 0 { 0 } else { row.joint.as_deref().map_or(1, str::len) };
        let mut column = 0;
        for piece in &row.pieces {
            if piece.decoration || piece.tab {
                offset += usize::from(!piece.decoration);
                column += piece.width();
                continue;
            }
            for (_, grapheme, cells) in graphemes(&piece.text) {
                next += ranges[next..].iter().take_while(|range| range.end <= offset).count();
                offset += grapheme.len();
                if ranges.get(next).is_some_and(|range| range.start < offset) {
                    match found[next].parts.last_mut() {
                        Some((row, columns)) if *row == number => columns.end = column + cells,
                        _ => found[next].parts.push((number, column..column + cells)),
                    }
                }
                column += cells;
            }
        }
    }
    found
}
