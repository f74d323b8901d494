//! The cells the app wants, the cells the terminal shows, and the bytes that turn one into the other.
//!
//! The screen is never cleared. After a resize its rows are merely unknown, and each is written over.

mod motion;
mod pen;
#[cfg(test)]
mod tests;

use std::ops::Range;

use motion::{Scroll, Summary};
use pen::Pen;
use ratatui::buffer::{Buffer, Cell, CellDiffOption};
use ratatui::layout::{Position, Rect, Size};

use super::crash::{self, Report};
use crate::render;

/// Equal to no cell that is drawn: under a wide character or an image, or not known.
const COVERED: Cell = Cell::new("\0");
/// Moving the cursor forward takes four bytes.
const LONGEST_REWRITE: usize = 3;
const BEGIN_UPDATE: &str = "\x1b[?2026h";
const END_UPDATE: &str = "\x1b[?2026l";
const HIDE_CURSOR: &str = "\x1b[?25l";
const SHOW_CURSOR: &str = "\x1b[?25h";

#[derive(Default)]
pub struct Screen {
    pub wanted: Buffer,
    pub cursor: Option<Position>,
    /// Each row up to where it is blank; `None` if its content is not known.
    shown: Vec<Option<Vec<Cell>>>,
    summaries: Vec<Summary>,
    dirty: Range<u16>,
    cursor_is_shown: bool,
    updating: bool,
    pen: Pen,
}

impl Screen {
    /// Makes `wanted` blank, at `size`. With the same width, what the terminal shows is still known.
    pub fn reshape(&mut self, size: Size) {
        if size.width != self.wanted.area.width {
            self.invalidate();
        }
        if self.pen.relative && usize::from(size.height) < self.shown.len() {
            self.erase_from(size.height);
        }
        self.wanted.content.clear();
        self.wanted.resize(Rect::from((Position::ORIGIN, size)));
        self.shown.resize(size.height.into(), None);
        self.summaries.resize(size.height.into(), Summary::default());
        self.dirty = 0..size.height;
    }

    /// Starts on a terminal with its cursor hidden. If `inline`, the first row is the one the cursor is on.
    pub fn start(&mut self, inline: bool) {
        self.pen = Pen::default();
        (self.pen.relative, self.pen.row) = (inline, inline.then_some(0));
        (self.cursor_is_shown, self.updating) = (false, false);
        self.invalidate();
    }

    /// The next frame writes every cell.
    pub fn invalidate(&mut self) {
        self.shown.fill(None);
        self.summaries.fill(Summary::default());
        self.dirty = 0..self.wanted.area.height;
        self.pen.column = None;
        self.pen.row = self.pen.row.filter(|_| self.pen.relative);
    }

    pub fn mark_dirty(&mut self, rows: Range<u16>) {
        if self.dirty.is_empty() {
            self.dirty = rows;
        } else if !rows.is_empty() {
            self.dirty = self.dirty.start.min(rows.start)..self.dirty.end.max(rows.end);
        }
    }

    /// Follows a resize. In inline mode the terminal has rewrapped our rows at `width`, and moved the cursor too.
    pub fn rewrapped(&mut self, width: u16) {
        if let Some(row) = self.pen.row.filter(|_| self.pen.relative) {
            let rows = |summary: &Summary| summary.used.div_ceil(width).max(1);
            let above: u16 = self.summaries.iter().take(row.into()).map(rows).sum();
            let own = self.summaries.get(usize::from(row)).map_or(1, rows);
            self.pen.row = Some(above + (self.pen.column.unwrap_or(0) / width).min(own - 1));
            self.erase_from(0);
        }
        self.invalidate();
    }

    /// In inline mode, erases our rows and leaves the cursor where they began.
    pub fn erase_inline(&mut self, out: &mut Vec<u8>) {
        if self.pen.relative {
            self.erase_from(0);
            self.invalidate();
        }
        self.finish(out);
    }

    /// In inline mode, prints `rows` above our own, into the scrollback.
    pub fn print(&mut self, rows: &Buffer) {
        self.begin_update();
        // A terminal that has just become narrower must wrap these rather than cut them.
        self.pen.text("\x1b[?7h");
        for cells in rows.content.chunks(rows.area.width.max(1).into()) {
            paint_row(&mut self.pen, 0, cells, Summary::of(cells).used, &mut None);
            self.pen.move_to(0, 1);
            self.pen.row = Some(0);
        }
        self.pen.text("\x1b[?7l");
        self.invalidate();
    }

    /// Appends the bytes that bring the terminal up to date. After a panic it has appended nothing, and the next
    /// frame writes every cell.
    pub fn frame(&mut self, out: &mut Vec<u8>) -> Result<(), Report> {
        let before = (self.pen.clone(), self.cursor_is_shown, self.updating);
        if let Err(report) = crash::contain(|| self.paint()) {
            (self.pen, self.cursor_is_shown, self.updating) = before;
            self.invalidate();
            return Err(report);
        }
        self.finish(out);
        Ok(())
    }

    fn paint(&mut self) {
        let Size { width, height } = self.wanted.area.as_size();
        let dirty = std::mem::take(&mut self.dirty);
        let dirty = usize::from(dirty.start.min(height))..usize::from(dirty.end.min(height));
        let row = |row: usize| row * usize::from(width)..(row + 1) * usize::from(width);
        let new: Vec<_> = dirty.clone().map(|y| Summary::of(&self.wanted.content[row(y)])).collect();
        let changed = dirty.clone().zip(&new).filter(|(y, new)| self.summaries[*y] != **new).count();
        if changed > 1 {
            self.begin_update();
            if !self.pen.relative
                && let Some(scroll) = motion::best_scroll(&self.summaries[dirty.clone()], &new)
            {
                self.scroll(Scroll {
                    top: dirty.start + scroll.top,
                    bottom: dirty.start + scroll.bottom,
                    ..scroll
                });
            }
        }
        for (y, new) in dirty.zip(new) {
            if std::mem::replace(&mut self.summaries[y], new) != new {
                paint_row(
                    &mut self.pen,
                    y as u16,
                    &self.wanted.content[row(y)],
                    new.used,
                    &mut self.shown[y],
                );
            }
        }
        let cursor = self.cursor.filter(|cursor| self.wanted.area.contains(*cursor));
        // Inline, a known column is needed to find our rows again after a resize.
        if let Some(Position { x, y }) = cursor.or(self.pen.relative.then_some(Position::ORIGIN)) {
            self.pen.move_to(x, y);
        }
        self.show_cursor(cursor.is_some());
    }

    /// Appends what has been written so far.
    pub fn finish(&mut self, out: &mut Vec<u8>) {
        self.pen.plain();
        if std::mem::take(&mut self.updating) {
            self.pen.text(END_UPDATE);
        }
        out.append(&mut self.pen.out);
    }

    /// Starts a synchronized update. A change to one row goes without, so that a key's echo is a few bytes.
    fn begin_update(&mut self) {
        if !std::mem::replace(&mut self.updating, true) {
            self.pen.text(BEGIN_UPDATE);
            self.show_cursor(false);
        }
    }

    fn show_cursor(&mut self, show: bool) {
        if std::mem::replace(&mut self.cursor_is_shown, show) != show {
            self.pen.text(if show { SHOW_CURSOR } else { HIDE_CURSOR });
        }
    }

    fn erase_from(&mut self, row: u16) {
        self.begin_update();
        // Erasing downwards from the terminal's first cell would make tmux copy the screen to its history.
        self.pen.move_to(1, row);
        self.pen.text("\x1b[J");
        self.pen.move_to(0, row);
        self.pen.erase_rest_of_row();
    }

    fn scroll(&mut self, Scroll { top, bottom, distance }: Scroll) {
        self.pen.scroll(top as u16, bottom as u16, distance as i16);
        let turn = distance.rem_euclid((bottom - top) as isize) as usize;
        self.shown[top..bottom].rotate_left(turn);
        self.summaries[top..bottom].rotate_left(turn);
        let count = distance.unsigned_abs();
        for row in if distance > 0 { bottom - count..bottom } else { top..top + count } {
            self.shown[row].get_or_insert_default().clear();
            self.summaries[row] = Summary::of(&[]);
        }
    }
}

/// Writes the cells of `wanted`, which is blank after `used`, that differ from `shown`.
fn paint_row(pen: &mut Pen, row: u16, wanted: &[Cell], used: u16, shown: &mut Option<Vec<Cell>>) {
    let columns = wanted.len();
    let beyond = if shown.is_some() { Cell::EMPTY } else { COVERED };
    let shown = shown.get_or_insert_default();
    // One cell more than is used tells whether the rest needs erasing.
    let reach = |shown: &mut Vec<Cell>, end: usize| {
        if shown.len() < (end + 1).min(columns) {
            shown.resize((end + 1).min(columns), beyond.clone());
        }
    };
    reach(shown, used.into());
    // tmux shortens a row only when all of it is erased, and a narrower window would wrap the blank rest.
    if pen.relative && shown[usize::from(used)..].iter().any(|cell| *cell != Cell::EMPTY) {
        pen.move_to(0, row);
        pen.erase_rest_of_row();
        shown.fill(Cell::EMPTY);
    }
    let mut column = 0;
    while column < usize::from(used) {
        let cell = &wanted[column];
        let is_skipped = cell.diff_option == CellDiffOption::Skip;
        let width = if is_skipped { 1 } else { render::occupied(cell).max(1) };
        let end = (column + width).min(columns);
        reach(shown, end);
        if is_skipped {
            shown[column] = COVERED;
        } else if *cell != shown[column] {
            // Writing a few unchanged cells again is shorter than jumping over them.
            if pen.row == Some(row)
                && let Some(from) = pen.column.map(usize::from)
                && (column.saturating_sub(LONGEST_REWRITE)..column).contains(&from)
                && wanted[from..column] == shown[from..column]
                && wanted[from..column].iter().all(|cell| pen.is_ready_for(cell))
            {
                for cell in &wanted[from..column] {
                    pen.put(cell, 1, columns as u16);
                }
            }
            pen.move_to(column as u16, row);
            let fits = column + width <= columns;
            pen.put(if fits { cell } else { &Cell::EMPTY }, (end - column) as u16, columns as u16);
            shown[column].clone_from(cell);
            shown[column + 1..end].fill(COVERED);
        }
        column = end;
    }
    if let Some(first) = shown[column..].iter().position(|cell| *cell != Cell::EMPTY) {
        pen.move_to((column + first) as u16, row);
        pen.erase_rest_of_row();
    }
    shown.truncate(column);
}
