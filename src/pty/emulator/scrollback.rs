//! Reading what has scrolled by: browsing with a cursor, searching and selecting.

use std::ops::RangeInclusive;

use alacritty_terminal::grid::{Dimensions, Scroll};
use alacritty_terminal::index::{Boundary, Column, Line, Point, Side};
use alacritty_terminal::selection::{Selection, SelectionType};
use alacritty_terminal::term::TermMode;
use alacritty_terminal::term::cell::Flags;
use alacritty_terminal::vi_mode::ViMotion;
use ratatui::layout::Position;
use serde::Deserialize;

use super::Emulator;
use super::extract::Extract;
use crate::base::{phrase, segment};

/// How far out of view a match that is partly in view is followed.
const NEARBY_ROWS: i32 = 10;

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Motion {
    Up,
    Down,
    Left,
    Right,
    LineStart,
    LineEnd,
    WordLeft,
    WordRight,
    WordEnd,
    PageUp,
    PageDown,
    Top,
    Bottom,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SelectionKind {
    #[default]
    Text,
    Words,
    Lines,
    Block,
}

impl From<SelectionKind> for SelectionType {
    fn from(kind: SelectionKind) -> Self {
        match kind {
            SelectionKind::Text => Self::Simple,
            SelectionKind::Words => Self::Semantic,
            SelectionKind::Lines => Self::Lines,
            SelectionKind::Block => Self::Block,
        }
    }
}

impl Emulator {
    /// Whether keys move a cursor through the scrollback, instead of going to the program.
    pub fn is_browsing(&self) -> bool {
        self.mode().contains(TermMode::VI)
    }

    pub fn browse(&mut self) {
        if !self.is_browsing() {
            self.term.toggle_vi_mode();
        }
    }

    /// Goes back to the live screen. Returns whether that changed anything.
    pub fn follow(&mut self) -> bool {
        let was_away = self.is_browsing() || self.lines_back() > 0 || self.term.selection.is_some();
        if self.is_browsing() {
            self.term.toggle_vi_mode();
        }
        (self.term.selection, self.search) = (None, None);
        self.term.scroll_display(Scroll::Bottom);
        was_away
    }

    /// How far the view is above the live screen.
    pub fn lines_back(&self) -> usize {
        self.term.grid().display_offset()
    }

    /// Scrolls up by `lines`, or down if negative.
    pub fn scroll(&mut self, lines: i32) {
        self.term.scroll_display(Scroll::Delta(lines));
    }

    pub fn go(&mut self, motion: Motion) {
        self.browse();
        let page = self.term.screen_lines() as i32;
        let line = self.term.vi_mode_cursor.point.line;
        let step = match motion {
            Motion::Up => ViMotion::Up,
            Motion::Down => ViMotion::Down,
            Motion::Left => ViMotion::Left,
            Motion::Right => ViMotion::Right,
            Motion::LineStart => ViMotion::First,
            Motion::LineEnd => ViMotion::Last,
            Motion::WordLeft => ViMotion::SemanticLeft,
            Motion::WordRight => ViMotion::SemanticRight,
            Motion::WordEnd => ViMotion::SemanticRightEnd,
            Motion::PageUp => return self.jump(line - page, page),
            Motion::PageDown => return self.jump(line + page, -page),
            Motion::Top => return self.jump(self.term.topmost_line(), 0),
            Motion::Bottom => return self.jump(self.term.bottommost_line(), 0),
        };
        let from = self.term.vi_mode_cursor.point;
        self.term.vi_motion(step);
        if matches!(motion, Motion::WordLeft | Motion::WordRight | Motion::WordEnd)
            && let Some(stop) = self.unspaced_stop(motion, from, self.term.vi_mode_cursor.point)
        {
            self.term.vi_goto_point(stop);
        }
    }

    fn jump(&mut self, line: Line, scroll: i32) {
        self.scroll(scroll);
        self.term.vi_goto_point(Point::new(line.grid_clamp(&self.term, Boundary::Grid), Column(0)));
    }

    /// Starts a selection at the browsing cursor, or drops the one there is.
    pub fn toggle_selection(&mut self, kind: SelectionKind) {
        self.browse();
        if self.term.selection.take().is_none_or(|old| old.is_empty() || old.ty != kind.into()) {
            let mut selection = Selection::new(kind.into(), self.term.vi_mode_cursor.point, Side::Left);
            selection.include_all();
            self.term.selection = Some(selection);
        }
    }

    /// Starts a selection at a cell of the view. One of `Text` is empty until it is extended.
    pub fn select_from(&mut self, cell: Position, kind: SelectionKind) {
        let point = self.point(cell);
        self.term.vi_mode_cursor.point = point;
        let mut selection = Selection::new(kind.into(), point, Side::Left);
        if kind == SelectionKind::Words
            && let Some(word) = self.unspaced_word(point)
        {
            selection = Selection::new(SelectionType::Simple, *word.start(), Side::Left);
            selection.update(*word.end(), Side::Right);
        }
        self.term.selection = Some(selection);
    }

    pub fn select_to(&mut self, cell: Position) {
        let point = self.point(cell);
        self.term.vi_mode_cursor.point = point;
        if let Some(selection) = &mut self.term.selection {
            selection.update(point, Side::Left);
            selection.include_all();
        }
    }

    /// The selected text as the program wrote it: wrapped lines are whole again.
    pub fn selection(&self) -> Option<String> {
        let range = self.term.selection.as_ref()?.to_range(&self.term)?;
        // alacritty copies the wrong character for the gap that a wrapped wide one leaves at the end of a row.
        let ends_in_gap = self.term.grid()[range.end].flags.contains(Flags::LEADING_WIDE_CHAR_SPACER);
        let text = match ends_in_gap && !range.is_block {
            true => self.term.bounds_to_string(range.start, Point::new(range.end.line, range.end.column - 1)),
            false => self.term.selection_to_string()?,
        };
        Some(text).filter(|text| !text.is_empty())
    }

    /// Moves to the nearest earlier occurrence of `text`, in any case unless it has a capital.
    pub fn find(&mut self, text: &str) -> bool {
        self.search = phrase::in_text_by_case(text);
        self.find_again(true)
    }

    /// Moves to the next match, going round at the ends. Returns whether there is one.
    pub fn find_again(&mut self, earlier: bool) -> bool {
        self.browse();
        let Some(search) = &self.search else { return false };
        let all = Extract::new(self.term.grid(), self.term.topmost_line(), self.term.bottommost_line());
        let starts: Vec<_> = phrase::matches(search, all.text.as_bytes()).map(|found| found.start).collect();
        let cursor = self.term.vi_mode_cursor.point;
        let found = if earlier {
            let before = starts.partition_point(|&start| all.point(start) < cursor);
            starts[..before].last().or(starts.last())
        } else {
            starts.get(starts.partition_point(|&start| all.point(start) <= cursor)).or(starts.first())
        };
        let Some(point) = found.map(|&start| all.point(start)) else { return false };
        self.term.vi_goto_point(point);
        true
    }

    pub(super) fn visible_matches(&self) -> Vec<RangeInclusive<Point>> {
        let Some(search) = &self.search else { return Vec::new() };
        let (first, last) = (self.point(Position::ORIGIN), self.point(Position::new(0, u16::MAX)));
        let rows = Extract::new(self.term.grid(), first.line - NEARBY_ROWS, last.line + NEARBY_ROWS);
        phrase::matches(search, rows.text.as_bytes()).map(|found| rows.cells(found)).collect()
    }

    /// Where a word motion from `from` stops short of `to`, at a word of an unspaced script.
    fn unspaced_stop(&self, motion: Motion, from: Point, to: Point) -> Option<Point> {
        let rows = Extract::new(self.term.grid(), from.line.min(to.line) - 1, from.line.max(to.line) + 1);
        let boundaries = segment::word_boundaries(&rows.text).into_iter();
        let stops = boundaries
            .map(|at| if motion == Motion::WordEnd { rows.text.floor_char_boundary(at - 1) } else { at });
        let stops =
            stops.filter(|&at| !rows.text[at..].starts_with(char::is_whitespace)).map(|at| rows.point(at));
        let mut between = stops.filter(|&stop| from.min(to) < stop && stop < from.max(to));
        if from < to { between.next() } else { between.next_back() }
    }

    /// The cells of the word at `point`, if unspaced text makes that less than the terminal's own idea of it.
    fn unspaced_word(&self, point: Point) -> Option<RangeInclusive<Point>> {
        let (first, last) = (self.term.semantic_search_left(point), self.term.semantic_search_right(point));
        let rows = Extract::new(self.term.grid(), first.line.min(point.line), last.line.max(point.line));
        let run =
            rows.offset(first.min(point))..rows.text.ceil_char_boundary(rows.offset(last.max(point)) + 1);
        let word = segment::word_within(&rows.text, run.clone(), rows.offset(point));
        (word != run).then(|| rows.cells(word))
    }

    fn point(&self, cell: Position) -> Point {
        let line = Line(cell.y.into()).min(self.term.bottommost_line()) - self.lines_back();
        Point::new(line, Column(cell.x.into()).min(self.term.last_column()))
    }
}
