//! The search bar, and showing what it finds.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use regex::bytes::Regex;

use super::scan::{LONGEST_QUERY, Scan};
use super::source::Words;
use super::{Place, Scene, Spot, TranscriptView};
use crate::composer::Editor;
use crate::log::{EntryId, Transcript};
use crate::render::{Canvas, Piece, Row, Theme, graphemes, paint, unwrap_rows};

/// The part of a frame that goes to searching. Keys are read between frames.
const SLICE: Duration = Duration::from_millis(3);
/// The scan rests when it is this many hits ahead of the reader.
const HITS_AHEAD: usize = 10_000;

pub struct Search {
    editor: Editor,
    /// The revision of the editor's text that `scan` is for.
    revision: Option<u64>,
    scan: Option<Scan>,
    /// Counted from the newest hit.
    current: usize,
    /// Keeps the current hit in view, until the reader scrolls.
    holds_view: bool,
    bar: Bar,
}

/// The match that is `nth` among those drawn in a block.
#[derive(Clone, Copy, PartialEq)]
pub struct Drawn {
    entry: EntryId,
    block: usize,
    nth: usize,
}

/// A match as drawn: where it starts in the unwrapped text, and its columns on each row.
struct Match {
    start: usize,
    parts: Vec<(usize, Range<usize>)>,
}

fn first_entry(transcript: &Transcript, floor: Option<EntryId>) -> EntryId {
    floor.unwrap_or(EntryId::MIN).max(transcript.ids().start)
}

impl Search {
    pub fn is_scanning(&self, transcript: &Transcript, floor: Option<EntryId>) -> bool {
        let is_behind = |scan: &Scan| scan.hits.len() < self.current + HITS_AHEAD;
        self.scan
            .as_ref()
            .is_some_and(|scan| !scan.is_done(first_entry(transcript, floor)) && is_behind(scan))
    }

    pub fn lay_out_bar(&mut self, is_scanning: bool, width: u16, theme: &Theme) {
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

impl TranscriptView {
    /// Opens the search bar, or with it open goes on to the next older match.
    pub fn open_search(&mut self, transcript: &Transcript) {
        match self.search {
            Some(_) => self.step_match(transcript, -1),
            None => {
                let editor = Editor::field(false);
                self.search = Some(Search {
                    editor,
                    revision: None,
                    scan: None,
                    current: 0,
                    holds_view: true,
                    bar: Bar::default(),
                });
            }
        }
    }

    /// The view stays on the match.
    pub fn close_search(&mut self) {
        self.search = None;
    }

    pub fn is_searching(&self) -> bool {
        self.search.is_some()
    }

    /// The query, while the search bar is open. The next frame follows any change to it.
    pub fn search_editor(&mut self) -> Option<&mut Editor> {
        self.search.as_mut().map(|search| &mut search.editor)
    }

    /// Whether a search has more to do, which it does when the view is drawn.
    pub fn wants_frame(&self, transcript: &Transcript) -> bool {
        self.search.as_ref().is_some_and(|search| search.is_scanning(transcript, self.floor))
    }

    /// Goes to a newer match, or with a negative `by` an older one, and round from either end.
    pub fn step_match(&mut self, transcript: &Transcript, by: isize) {
        let first = first_entry(transcript, self.floor);
        let Some(search) = &mut self.search else { return };
        search.follow_query(transcript);
        let Some(scan) = &mut search.scan else { return };
        scan.advance(transcript, first, search.current + HITS_AHEAD, SLICE);
        search.holds_view = true;
        match search.current.checked_add_signed(-by) {
            Some(next) if next < scan.hits.len() => search.current = next,
            _ if !scan.is_done(first) => {}
            // Starting over also finds what has arrived since.
            Some(_) => search.revision = None,
            None => search.current = scan.hits.len().saturating_sub(1),
        }
    }

    pub(super) fn release_match(&mut self) {
        if let Some(search) = &mut self.search {
            search.holds_view = false;
        }
    }

    /// Does this frame's share of the search, and brings the current match into view.
    pub(super) fn advance_search(&mut self, scene: Scene) -> Option<Drawn> {
        let first = first_entry(scene.transcript, self.floor);
        let search = self.search.as_mut()?;
        search.follow_query(scene.transcript);
        let hit = search.scan.as_mut().and_then(|scan| {
            scan.advance(scene.transcript, first, search.current + HITS_AHEAD, SLICE);
            scan.hits.get(search.current).cloned()
        });
        let (holds_view, pattern) = (search.holds_view, search.scan.as_ref()?.pattern.clone());
        if holds_view {
            self.found = hit;
        }
        let (drawn, spot) = self.locate(scene, &pattern)?;
        if holds_view && !self.compose(scene).iter().any(|shown| shown.place == spot.place) {
            self.anchor_at(&spot, usize::from(self.area.height.saturating_sub(1) / 2));
        }
        Some(drawn)
    }

    /// Where the hit that was found in the source is drawn.
    fn locate(&mut self, scene: Scene, pattern: &Regex) -> Option<(Drawn, Spot)> {
        let hit = self.found.clone()?;
        let (entry, body) = (hit.entry, &scene.transcript.get(hit.entry)?.body);
        let before =
            |rows: &[Row], at: usize| matches(rows, pattern).iter().filter(|found| found.start < at).count();
        let (block, nth) = match Words::of(body) {
            Some(words) if hit.field == 0 => {
                let outline = &self.sheet(scene, entry)?.outline;
                let block = outline.block_at(hit.range.start);
                let earlier = words.bytes(outline.blocks().get(block)?.source.start..hit.range.start);
                (block + 1, pattern.find_iter(&earlier).count())
            }
            _ => {
                let excerpt = hit.excerpt(body)?;
                let (head, foot) = (self.block(scene, entry, 0), self.block(scene, entry, 1));
                match excerpt.find_in(&head) {
                    Some(at) => (0, before(&head, at)),
                    None if foot.is_empty() || Words::of(body).is_some() => (0, 0),
                    None => (1, before(&foot, excerpt.start)),
                }
            }
        };
        let rows = self.block(scene, entry, block);
        let found = matches(&rows, pattern);
        let nth = nth.min(found.len().saturating_sub(1));
        let row = found.get(nth).and_then(|found| found.parts.first()).map_or(0, |(row, _)| *row);
        (row < rows.len())
            .then_some((Drawn { entry, block, nth }, Spot { place: Place { entry, block, row }, rows }))
    }

    pub(super) fn mark_matches(&self, current: Option<Drawn>, theme: &Theme, buffer: &mut Buffer) {
        let Some(scan) = self.search.as_ref().and_then(|search| search.scan.as_ref()) else { return };
        let mut top = 0;
        for spots in self.shown.chunk_by(|above, below| Arc::ptr_eq(&above.rows, &below.rows)) {
            let Place { entry, block, row: first } = spots[0].place;
            for (nth, found) in matches(&spots[0].rows, &scan.pattern).into_iter().enumerate() {
                let tone =
                    if current == Some(Drawn { entry, block, nth }) { "match.current" } else { "match" };
                for (row, columns) in
                    found.parts.into_iter().filter(|(row, _)| (first..first + spots.len()).contains(row))
                {
                    self.mark(top + row - first, columns, theme.tone(tone), buffer);
                }
            }
            top += spots.len();
        }
    }
}

impl Search {
    fn follow_query(&mut self, transcript: &Transcript) {
        let is_edited = self.revision.replace(self.editor.revision()) != Some(self.editor.revision());
        if is_edited || self.scan.as_ref().is_some_and(|scan| scan.is_stale(transcript)) {
            (self.scan, self.current, self.holds_view) = (Scan::new(self.editor.text(), transcript), 0, true);
        }
    }
}

/// The matches in `rows`, also those that wrapping has divided.
fn matches(rows: &[Row], pattern: &Regex) -> Vec<Match> {
    let text = unwrap_rows(rows);
    let ranges: Vec<_> = pattern.find_iter(text.as_bytes()).map(|found| found.range()).collect();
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
