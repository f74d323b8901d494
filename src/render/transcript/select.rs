//! Selecting rows and cells, by mouse and by keyboard.

use std::ops::Range;

use ratatui::buffer::Buffer;
use ratatui::layout::Position;

use super::scroll::Toward;
use super::{Place, Scene, Spot, TranscriptView};
use crate::render::{Row, Theme, graphemes};

/// A cell. Any column past the end of a row stands for all of the row.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Point {
    pub place: Place,
    pub column: usize,
}

pub const ROW_END: usize = u16::MAX as usize;

#[derive(Clone, Copy)]
pub struct Selection {
    anchor: Point,
    head: Point,
    /// False from the press of a button until the pointer moves.
    is_made: bool,
}

/// What letting go of the mouse button came to.
#[derive(Debug, PartialEq)]
pub enum Release {
    Selected,
    Clicked,
}

/// The columns of the row at `place` that lie from `first` to `last`.
pub(super) fn columns(place: Place, (first, last): (Point, Point)) -> Range<usize> {
    if place < first.place || place > last.place {
        return 0..0;
    }
    let start = if place == first.place { first.column } else { 0 };
    start..if place == last.place { last.column + 1 } else { ROW_END }
}

/// `row` with only the text in `columns`, and the columns that this takes.
pub fn crop(row: &Row, columns: Range<usize>) -> (Row, Range<usize>) {
    let (mut column, mut taken) = (0, None::<Range<usize>>);
    let mut cropped = Row { joint: row.joint.clone(), ..Row::default() };
    for piece in &row.pieces {
        let mut text = String::new();
        for (_, grapheme, cells) in graphemes(&piece.text) {
            if !piece.decoration && column + cells.max(1) > columns.start && column < columns.end {
                text.push_str(grapheme);
                taken.get_or_insert(column..column).end = column + cells;
            }
            column += cells;
        }
        cropped.pieces.extend((!text.is_empty()).then(|| piece.with_text(text)));
    }
    (cropped, taken.unwrap_or_default())
}

impl TranscriptView {
    /// The first and the last cell that are selected.
    pub(super) fn selected(&self) -> Option<(Point, Point)> {
        let Selection { anchor, head, .. } = self.selection.filter(|selection| selection.is_made)?;
        Some((anchor.min(head), anchor.max(head)))
    }

    /// Drops the selection and the focus, and says whether there was either.
    pub fn deselect(&mut self) -> bool {
        self.selection.take().is_some() | self.focus.take().is_some()
    }

    /// The button goes down. On the footer, that goes to the end.
    pub fn press(&mut self, position: Position) {
        let is_on_row = usize::from(position.y.saturating_sub(self.area.y)) < self.shown.len();
        let point = self.point_at(position).filter(|_| is_on_row);
        self.selection = point.map(|point| Selection { anchor: point, head: point, is_made: false });
        if !is_on_row && self.search.is_none() {
            self.follow();
        }
    }

    /// The pointer moves with the button down. At an edge of the view, that scrolls.
    pub fn drag(&mut self, scene: Scene, position: Position) {
        if self.selection.is_none() {
            return;
        }
        let row = i32::from(position.y) - i32::from(self.area.y);
        let beyond = row.min(0) + (row + 1 - self.shown.len() as i32).max(0);
        // At the top of the screen there is no row above to move to.
        let left_its_row =
            |selection: Selection| self.shown.first().is_some_and(|top| top.place != selection.anchor.place);
        let beyond = if position.y == 0 && self.selection.is_some_and(left_its_row) { -1 } else { beyond };
        if beyond != 0 {
            self.scroll(scene, beyond);
            self.shown = self.compose(scene);
        }
        if let (Some(point), Some(selection)) = (self.point_at(position), &mut self.selection) {
            selection.is_made |= point != selection.anchor;
            selection.head = point;
        }
    }

    /// The button comes up. A click folds or opens what it is on.
    pub fn release(&mut self, scene: Scene) -> Release {
        let Some(click) = self.selection.take_if(|selection| !selection.is_made) else {
            return if self.selection.is_some() { Release::Selected } else { Release::Clicked };
        };
        let place = click.anchor.place;
        if self.shown.iter().any(|spot| spot.place == place && !spot.is_gap()) {
            self.toggle(scene, place.entry);
        }
        Release::Clicked
    }

    fn point_at(&self, position: Position) -> Option<Point> {
        let row = usize::from(position.y.saturating_sub(self.area.y));
        let spot = self.shown.get(row).or(self.shown.last())?;
        let column = match position.y < self.area.y {
            true => 0,
            false if row >= self.shown.len() => ROW_END,
            false => position.x.saturating_sub(self.inside(0).x).into(),
        };
        Some(Point { place: spot.place, column })
    }

    /// Selects by whole rows: first the one at the start of the focused entry or at the end of the view,
    /// then one more below or above.
    pub fn extend_selection(&mut self, scene: Scene, by: i32) {
        let shown = self.compose(scene);
        let selection = self.selection.filter(|selection| selection.is_made);
        let head = match selection {
            Some(Selection { head: Point { place, .. }, .. }) => {
                let head = self.enter(scene, place.entry, Some(place.block), Toward::End);
                let head = head.map(|Spot { rows, place: start }| Spot {
                    place: Place { row: place.row.min(rows.len() - 1), ..start },
                    rows,
                });
                head.map(|head| self.walk(scene, head, by))
            }
            None => shown
                .iter()
                .find(|spot| self.focus == Some(spot.place.entry) && !spot.is_gap())
                .or(shown.last())
                .cloned(),
        };
        let Some(head) = head else { return };
        let anchor = selection.map_or(head.place, |selection| selection.anchor.place);
        let (from, to) = if head.place < anchor { (ROW_END, 0) } else { (0, ROW_END) };
        let (anchor, end) = (Point { place: anchor, column: from }, Point { place: head.place, column: to });
        self.selection = Some(Selection { anchor, head: end, is_made: true });
        for _ in 0..2 {
            if !self.compose(scene).iter().any(|spot| spot.place == head.place) {
                self.scroll(scene, by);
            }
        }
    }

    pub(super) fn mark_selection(&self, theme: &Theme, buffer: &mut Buffer) {
        let Some(ends) = self.selected() else { return };
        for (number, spot) in self.shown.iter().enumerate() {
            let (_, taken) = crop(spot.row(), columns(spot.place, ends));
            self.mark(number, taken, theme.tone("selection.text"), buffer);
        }
    }
}
