//! A diff with a cursor: the line that it is on, the lines that are selected, and how both move.

use std::ops::RangeInclusive;
use std::sync::Arc;

use serde::Serialize;

use super::compare::Comparison;
use super::outline::{Outline, Place};
use super::viewport::Viewport;
use super::{NEW, OLD, has_two_columns};
use crate::render::view::window::Room;
use crate::render::view::{CursorDiff, Note, Side};

/// The narrowest width for old and new side by side. It is wider than a card's, since code that is read closely
/// should not wrap.
const TWO_COLUMNS: usize = 190;

/// What Lua reads as `ctx.cursor`. Its lines are numbered as they are on the screen.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Cursor {
    pub id: String,
    pub key: Option<String>,
    pub path: String,
    pub side: Side,
    pub first: usize,
    pub last: usize,
    pub text: Arc<str>,
    pub hunk: Option<Hunk>,
    /// The keys of the notes under the cursor's line.
    pub notes: Vec<String>,
    /// Whether a range is being selected.
    pub selecting: bool,
    /// Whether the arrow keys move it.
    pub focused: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Hunk {
    pub old: LineRange,
    pub new: LineRange,
}

/// With a `count` of 0, `first` is the line before which the gap lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct LineRange {
    pub first: usize,
    pub count: usize,
}

pub struct DiffState {
    pub(super) node: CursorDiff,
    pub(super) outline: Outline,
    /// The index of the cursor's line.
    pub(super) at: usize,
    /// The other end of the range that is being selected.
    anchor: Option<usize>,
    pub(super) viewport: Viewport,
    cursor: Option<Cursor>,
}

impl std::fmt::Debug for DiffState {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.cursor.fmt(formatter)
    }
}

impl DiffState {
    pub fn new(node: &CursorDiff) -> Self {
        let outline = Outline::new(Comparison::of(&node.diff), false);
        let mut state = Self {
            node: node.clone(),
            outline,
            at: 0,
            anchor: None,
            viewport: Viewport::default(),
            cursor: None,
        };
        let start = match node.line {
            Some(line) => state.outline.nearest(state.place_of(Side::New, line)),
            None => state.outline.hunks().next().map_or(0, |hunk| state.outline.span(hunk).start),
        };
        state.show_hunk(start);
        state
    }

    /// Takes in the node of a new tree.
    pub fn update(&mut self, node: &CursorDiff) {
        if node.diff.path != self.node.diff.path {
            *self = Self::new(node);
        } else if *node != self.node {
            if node.diff != self.node.diff {
                self.relocate(Outline::new(Comparison::of(&node.diff), self.outline.two_columns));
            }
            self.node = node.clone();
            self.viewport.forget_rows();
            self.describe();
        }
    }

    /// Changes between one column and two, if the room calls for it.
    pub(super) fn fit(&mut self, room: Room) {
        let two_columns = has_two_columns(&self.outline.comparison, TWO_COLUMNS, room);
        if two_columns != self.outline.two_columns {
            self.relocate(Outline::new(self.outline.comparison.clone(), two_columns));
            self.describe();
        }
    }

    /// Changes to `outline`, and keeps the cursor on its code and at its height.
    fn relocate(&mut self, outline: Outline) {
        let before = std::mem::replace(&mut self.outline, outline);
        let follow = |index: usize| {
            let (side, line) = before.place(index)?;
            Some((side, before.comparison.side(side).follow(line, self.outline.comparison.side(side))))
        };
        let at = self.outline.nearest(follow(self.at).unwrap_or((NEW, usize::MAX)));
        self.anchor = self.anchor.and_then(follow).and_then(|place| self.outline.find(place).ok());
        self.viewport.shift(self.at, at);
        self.at = at;
    }

    pub fn cursor(&self) -> Option<&Cursor> {
        self.cursor.as_ref()
    }

    /// Moves by lines. A line that is taller than the room is scrolled through first.
    pub fn step(&mut self, lines: isize) {
        if !self.viewport.scroll_within(lines) {
            self.move_to(self.at.saturating_add_signed(lines));
        }
    }

    /// Moves the view along with the cursor, as the wheel does.
    pub fn scroll(&mut self, lines: isize) {
        if !self.viewport.scroll_within(lines) {
            self.viewport.scroll(lines, self.outline.count());
            self.move_to(self.at.saturating_add_signed(lines));
        }
    }

    pub fn page(&mut self, pages: isize) {
        self.scroll(pages.saturating_mul(self.viewport.page() as isize));
    }

    /// Goes to the start of the next hunk or the previous. False if there is none.
    pub fn step_hunk(&mut self, forward: bool) -> bool {
        let mut starts = self.outline.hunks().map(|hunk| self.outline.span(hunk).start);
        let start = match forward {
            true => starts.find(|&start| start > self.at),
            false => starts.rfind(|&start| start < self.at),
        };
        drop(starts);
        let Some(start) = start else { return false };
        self.show_hunk(start);
        true
    }

    /// Starts a range at the cursor, or ends the one that there is.
    pub fn mark(&mut self) {
        self.anchor = if self.anchor.is_some() { None } else { Some(self.at) };
        self.describe();
    }

    /// Ends the range. False if there was none.
    pub fn deselect(&mut self) -> bool {
        let was_selecting = self.anchor.take().is_some();
        self.describe();
        was_selecting
    }

    pub fn click(&mut self, row: usize) {
        if let Some(index) = self.viewport.line_on(row) {
            self.anchor = None;
            self.move_to(index);
        }
    }

    /// Selects from where the cursor was to a drawn row.
    pub fn drag(&mut self, row: usize) {
        if let Some(index) = self.viewport.line_on(row).filter(|&index| index != self.at) {
            self.anchor.get_or_insert(self.at);
            self.move_to(index);
        }
    }

    fn move_to(&mut self, index: usize) {
        let index = index.min(self.outline.count().saturating_sub(1));
        if index != self.at {
            self.at = index;
            self.viewport.reveal(index);
        }
        self.describe();
    }

    /// Moves to a line, and brings as much of its hunk into view as fits.
    fn show_hunk(&mut self, index: usize) {
        self.move_to(index);
        if let Some(hunk) = self.outline.hunk_at(self.at) {
            self.viewport.reveal(self.outline.span(hunk).end - 1);
        }
    }

    /// The lines from the cursor to the other end of its range.
    pub(super) fn selected(&self) -> RangeInclusive<usize> {
        let anchor = self.anchor.unwrap_or(self.at);
        anchor.min(self.at)..=anchor.max(self.at)
    }

    fn first_line(&self) -> usize {
        self.node.diff.first_line.map_or(1, |first| first as usize)
    }

    pub(super) fn place_of(&self, side: Side, number: u32) -> Place {
        (if side == Side::Old { OLD } else { NEW }, (number as usize).saturating_sub(self.first_line()))
    }

    /// The notes under a line. One whose own line is left out goes under the last that is shown above it.
    pub(super) fn notes_at(&self, index: usize) -> impl Iterator<Item = &Note> {
        let notes = self.node.notes.iter();
        notes.filter(move |note| self.outline.at_or_above(self.place_of(note.side, note.line)) == index)
    }

    fn describe(&mut self) {
        self.cursor = self.description();
    }

    /// A range with lines of both sides counts as those of the new side.
    fn description(&self) -> Option<Cursor> {
        let places = || self.selected().filter_map(|index| self.outline.place(index));
        let (side, first) = places().find(|&(side, _)| side == NEW).or_else(|| places().next())?;
        let (_, last) = places().rfind(|&(other, _)| other == side)?;
        let (comparison, offset) = (&self.outline.comparison, self.first_line());
        let lines: Vec<_> = (first..=last).map(|line| comparison.side(side).get(line)).collect();
        let hunk = self.outline.hunk_at(self.at).map(|run| {
            let [old, new] = [OLD, NEW]
                .map(|side| comparison.runs[run].side(side))
                .map(|lines| LineRange { first: lines.start + offset, count: lines.len() });
            Hunk { old, new }
        });
        Some(Cursor {
            id: self.node.id.clone(),
            key: self.node.key.clone(),
            path: self.node.diff.path.clone(),
            side: if side == OLD { Side::Old } else { Side::New },
            first: first + offset,
            last: last + offset,
            text: lines.join("\n").into(),
            hunk,
            notes: self.notes_at(self.at).filter_map(|note| note.key.clone()).collect(),
            selecting: self.anchor.is_some(),
            focused: false,
        })
    }
}
