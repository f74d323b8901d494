//! The part of a diff with a cursor that is in view. Only those lines are laid out.

use std::collections::HashMap;

use ratatui::style::Style;

use super::cursor::DiffState;
use super::{Painter, Step, unchanged};
use crate::render::highlight::{self, Highlighter};
use crate::render::view::arrange::flatten;
use crate::render::view::code::digits;
use crate::render::view::spans::pieces;
use crate::render::view::window::Room;
use crate::render::view::{CursorDiff, Note, Side};
use crate::render::{Piece, Row, Theme, truncate, width, wrap};

/// Lines that stay in view above and below the cursor.
const MARGIN: usize = 3;
/// Syntax colours start afresh this often, so that no line waits for all those above it.
const COLOURED_TOGETHER: usize = 500;

#[derive(Default)]
pub struct Viewport {
    top: usize,
    /// The last line that should be in view, if the cursor can be too.
    wanted: usize,
    /// The rows of the cursor's line that are above the view and below it, if it is taller than the room.
    cut: (usize, usize),
    /// The width and height that it was last laid out in.
    size: (usize, usize),
    /// The line on each row that was drawn.
    drawn: Vec<usize>,
    /// The rows of the lines in view, by their index and whether they are selected.
    rows: HashMap<(usize, bool), Vec<Row>>,
    /// The highlighter's epoch, if colours were missing.
    waiting: Option<u64>,
    /// A line, and the highlighters as they are just before it.
    colours: Option<(usize, [Highlighter; 2])>,
}

impl Viewport {
    pub fn forget_rows(&mut self) {
        self.rows.clear();
        self.colours = None;
        self.waiting = None;
    }

    /// Follows a cursor whose line has a new index.
    pub fn shift(&mut self, from: usize, to: usize) {
        let top = to.saturating_sub(from.saturating_sub(self.top));
        *self = Self { top, wanted: to, ..Self::default() };
    }

    pub fn reveal(&mut self, index: usize) {
        self.wanted = index;
        self.cut = (0, 0);
    }

    pub fn scroll(&mut self, lines: isize, count: usize) {
        let below = self.drawn.last().map_or(0, |last| count.saturating_sub(last + 1));
        self.top = self.top.saturating_add_signed(lines).min(self.top + below);
    }

    /// Scrolls through a cursor's line that is taller than the room. False at its ends, and for a jump.
    pub fn scroll_within(&mut self, rows: isize) -> bool {
        let (above, below) = self.cut;
        let hidden = if rows > 0 { below } else { above };
        if hidden == 0 || rows.unsigned_abs() > self.size.1 {
            return false;
        }
        let moved = above.saturating_add_signed(rows).min(above + below);
        self.cut = (moved, above + below - moved);
        true
    }

    /// How far a page goes: in lines, or in rows through a line that is taller than the room.
    pub fn page(&self) -> usize {
        let lines = match (self.cut, self.drawn.first(), self.drawn.last()) {
            ((0, 0), Some(first), Some(last)) => last - first,
            _ => self.size.1.saturating_sub(1),
        };
        lines.max(1)
    }

    /// The line on a drawn row, or on the last if there are fewer.
    pub fn line_on(&self, row: usize) -> Option<usize> {
        self.drawn.get(row).or(self.drawn.last()).copied()
    }
}

/// The whole diff with its notes and no cursor, for where no key can reach it.
pub fn whole(node: &CursorDiff, room: Room) -> Vec<Row> {
    let mut state = DiffState::new(node);
    state.fit(room);
    if state.outline.count() == 0 {
        return state.without_lines(room);
    }
    (0..state.outline.count()).flat_map(|index| state.lay_out(index, false, room)).take(room.rows).collect()
}

/// The cells to the left of the lines: the pointer, and the bar beside the cursor's hunk.
fn margin(theme: &Theme) -> usize {
    width(theme.glyph("pointer")) + 1
}

/// The room for the lines, between the margin and the scrollbar.
fn inside(room: Room) -> Room {
    Room { width: room.width.saturating_sub(margin(room.theme) + 1).max(1), ..room }
}

impl DiffState {
    pub fn forget_rows(&mut self) {
        self.viewport.forget_rows();
    }

    /// The rows that it wants, counting no further than is needed to fill `room`.
    pub fn height(&mut self, room: Room) -> usize {
        if self.outline.count() == 0 {
            return self.without_lines(room).len();
        }
        if self.outline.count() >= room.rows || room.width == 0 {
            return room.rows;
        }
        self.prepare(room);
        (0..self.outline.count()).map(|index| self.line(index, false, room).len()).sum()
    }

    fn prepare(&mut self, room: Room) {
        self.fit(inside(room));
        let viewport = &mut self.viewport;
        if viewport.size.0 != room.width || viewport.waiting.is_some_and(|epoch| highlight::epoch() > epoch) {
            viewport.forget_rows();
            viewport.size.0 = room.width;
        }
    }

    /// The rows in view, and which of them has the cursor. `focused` says whether the arrow keys move it.
    pub fn rows(&mut self, focused: bool, room: Room) -> (Vec<Row>, Option<usize>) {
        self.viewport.drawn.clear();
        if self.outline.count() == 0 {
            return (self.without_lines(room), None);
        }
        self.prepare(room);
        let selected = self.selected();
        let is_selected =
            |index: usize| selected.contains(&index) && (focused || selected.start() < selected.end());
        self.scroll_to_cursor(&is_selected, room);

        let (theme, count, top) = (room.theme, self.outline.count(), self.viewport.top);
        let hunk = self.outline.hunk_at(self.at).map(|hunk| self.outline.span(hunk)).unwrap_or_default();
        let (mut rows, mut cursor_row) = (Vec::new(), None);
        for index in top..count {
            if rows.len() == room.rows {
                break;
            }
            let skipped = if index == self.at { self.viewport.cut.0 } else { 0 };
            let first = usize::from(self.outline.follows_gap(index)).max(skipped);
            let (is_cursor, in_hunk) = (index == self.at, hunk.contains(&index));
            let line = self.line(index, is_selected(index), room).iter().enumerate();
            for (at, row) in line.skip(skipped).take(room.rows - rows.len()) {
                let pointer = match at {
                    _ if at == first && is_cursor => theme.glyph("pointer"),
                    _ if at >= first && selected.contains(&index) && !is_cursor => theme.glyph("focus"),
                    _ => "",
                };
                let pointer =
                    Piece::decoration(pointer, theme.tone(if focused { "accent" } else { "muted" }));
                let bar = if in_hunk { theme.glyph("border.vertical") } else { " " };
                let mut pieces = truncate(&[pointer], margin(theme) - 1).pad(margin(theme) - 1).pieces;
                pieces.push(Piece::decoration(bar, theme.tone("border")));
                pieces.extend(flatten(row.clone(), inside(room).width));
                if at == first && is_cursor {
                    cursor_row = Some(rows.len());
                }
                rows.push(Row::new(pieces));
            }
            self.viewport.drawn.resize(rows.len(), index);
        }

        let last = self.viewport.drawn.last().copied().unwrap_or(top);
        self.viewport.rows.retain(|(index, _), _| (top..=last + MARGIN).contains(index));
        let shown = last + 1 - top;
        if shown < count {
            let size = (rows.len() * shown / count).max(1);
            let start = top * rows.len().saturating_sub(size) / (count - shown);
            for row in rows.iter_mut().skip(start).take(size) {
                row.pieces.push(Piece::decoration(theme.glyph("scrollbar"), theme.tone("border")));
            }
        }
        (rows, cursor_row)
    }

    /// Scrolls no further than it takes to show the cursor, its margins and the rest of a hunk that was jumped to.
    fn scroll_to_cursor(&mut self, is_selected: &dyn Fn(usize) -> bool, room: Room) {
        let (at, count) = (self.at, self.outline.count());
        let margin = MARGIN.min(room.rows / 4);
        let lowest_top = at.saturating_sub(margin);
        let last = (self.viewport.wanted.max(at) + margin).min(count - 1).min(at + room.rows);
        let mut top = self.viewport.top.max((last + 1).saturating_sub(room.rows)).min(lowest_top);
        if self.viewport.size.1 != room.rows {
            self.viewport.size.1 = room.rows;
            top = top.min(count.saturating_sub(room.rows));
        }
        let start = top;
        let heights: Vec<_> =
            (start..=last).map(|index| self.line(index, is_selected(index), room).len()).collect();
        let overflows =
            |from: usize, to: usize| heights[from - start..=to - start].iter().sum::<usize>() > room.rows;
        while (top < lowest_top && overflows(top, last)) || (top < at && overflows(top, at)) {
            top += 1;
        }
        let hidden = heights[at - start].saturating_sub(room.rows);
        let above = self.viewport.cut.0.min(hidden);
        self.viewport.cut = (above, hidden - above);
        self.viewport.top = top;
    }

    fn line(&mut self, index: usize, selected: bool, room: Room) -> &[Row] {
        if !self.viewport.rows.contains_key(&(index, selected)) {
            let (rows, waiting) = highlight::watch(|| self.lay_out(index, selected, inside(room)));
            self.viewport.waiting = self.viewport.waiting.or(waiting);
            self.viewport.rows.insert((index, selected), rows);
        }
        &self.viewport.rows[&(index, selected)]
    }

    /// A line's rows, with the gap above it and the notes under it.
    fn lay_out(&mut self, index: usize, selected: bool, room: Room) -> Vec<Row> {
        let outline = &self.outline;
        let mut painter = Painter::new(&self.node.diff, &outline.comparison, outline.two_columns, room);
        let starts_afresh =
            |index: usize| index.is_multiple_of(COLOURED_TOGETHER) || outline.follows_gap(index);
        let mut from = (0..=index).rfind(|&above| starts_afresh(above)).unwrap_or(0);
        if let Some((next, highlighters)) = self.viewport.colours.take()
            && (from + 1..=index).contains(&next)
        {
            from = next;
            painter.highlighters = highlighters;
        }
        for above in from..index {
            painter.pass(outline.step(above));
        }
        let mut rows = if outline.follows_gap(index) { painter.rows(Step::Gap) } else { Vec::new() };
        painter.selected = selected;
        rows.extend(painter.rows(outline.step(index)));
        let longest = outline.comparison.old.count().max(outline.comparison.new.count());
        let indent = painter.first_line.map_or(0, |first| digits(first + longest - 1) + 1);
        for note in self.notes_at(index) {
            let column =
                if outline.two_columns && note.side == Side::New { room.width.div_ceil(2) } else { 0 };
            rows.extend(note_rows(note, column + indent, room));
        }
        self.viewport.colours = Some((index + 1, painter.highlighters));
        rows
    }

    fn without_lines(&self, room: Room) -> Vec<Row> {
        let mut rows = unchanged(room);
        rows.extend(self.node.notes.iter().flat_map(|note| note_rows(note, 0, room)));
        rows
    }
}

fn note_rows(note: &Note, indent: usize, Room { width, theme, .. }: Room) -> Vec<Row> {
    let bar = Piece::decoration(format!("{} ", theme.glyph("quote")), theme.tone("accent"));
    let rows =
        wrap(&pieces(&note.text, Style::new(), theme), width.saturating_sub(indent + bar.width()).max(2));
    rows.into_iter()
        .map(|row| row.prefix(bar.clone()).indent(indent).filled(theme.tone("diff.note")))
        .collect()
}
