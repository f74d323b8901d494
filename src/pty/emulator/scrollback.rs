//! Reading what has scrolled by: browsing with a cursor, searching and selecting.

use alacritty_terminal::grid::{Dimensions, Scroll};
use alacritty_terminal::index::{Boundary, Column, Direction, Line, Point, Side};
use alacritty_terminal::selection::{Selection, SelectionType};
use alacritty_terminal::term::TermMode;
use alacritty_terminal::term::cell::Flags;
use alacritty_terminal::term::search::{Match, RegexIter, RegexSearch};
use alacritty_terminal::vi_mode::ViMotion;
use ratatui::layout::Position;
use serde::Deserialize;

use super::Emulator;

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
        self.term.vi_motion(step);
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
        self.term.selection = Some(Selection::new(kind.into(), point, Side::Left));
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
        self.search = RegexSearch::new(&regex::escape(text)).ok().filter(|_| !text.is_empty());
        self.find_again(true)
    }

    /// Moves to the next match, going round at the ends. Returns whether there is one.
    pub fn find_again(&mut self, earlier: bool) -> bool {
        self.browse();
        let Some(search) = &mut self.search else { return false };
        let at = self.term.vi_mode_cursor.point;
        let (from, direction) = match earlier {
            true => (at.sub(&self.term, Boundary::None, 1), Direction::Left),
            false => (at.add(&self.term, Boundary::None, 1), Direction::Right),
        };
        let found = self.term.search_next(search, from, direction, Side::Left, None);
        found.map(|found| self.term.vi_goto_point(*found.start())).is_some()
    }

    pub(super) fn visible_matches(&mut self) -> Vec<Match> {
        let (first, last) = (self.point(Position::ORIGIN), self.point(Position::new(u16::MAX, u16::MAX)));
        let found = |search| RegexIter::new(first, last, Direction::Right, &self.term, search).collect();
        self.search.as_mut().map(found).unwrap_or_default()
    }

    fn point(&self, cell: Position) -> Point {
        let line = Line(cell.y.into()).min(self.term.bottommost_line()) - self.lines_back();
        Point::new(line, Column(cell.x.into()).min(self.term.last_column()))
    }
}
