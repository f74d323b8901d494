//! Selecting rows and cells, by mouse and by keyboard.

use std::ops::Range;

use ratatui::buffer::Buffer;
use ratatui::layout::Position;

use super::entry::Scene;
use super::place::{Place, Spot, Toward};
use super::scroll::Viewport;
use crate::log::EntryId;
use crate::render::{Row, Theme, graphemes};

/// A cell. Any column past the end of a row stands for all of the row.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Point {
    pub place: Place,
    pub column: usize,
}

pub const ROW_END: usize = u16::MAX as usize;

#[derive(Clone, Copy)]
pub struct Selection {
    pub anchor: Point,
    head: Point,
    /// False from the press of a button until the pointer moves.
    pub is_made: bool,
}

/// What letting go of the mouse button came to.
#[derive(Debug, PartialEq)]
pub enum Release {
    Selected,
    Clicked,
}

/// The columns of the row at `place` that lie from `first` to `last`.
pub fn columns(place: Place, (first, last): (Point, Point)) -> Range<usize> {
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

impl Selection {
    /// The first and the last cell that are selected.
    pub fn ends(self) -> Option<(Point, Point)> {
        self.is_made.then(|| (self.anchor.min(self.head), self.anchor.max(self.head)))
    }

    pub fn at(viewport: &Viewport, position: Position) -> Option<Self> {
        point_at(viewport, position).map(|point| Self { anchor: point, head: point, is_made: false })
    }

    /// At an edge of the view, this scrolls.
    pub fn drag(&mut self, viewport: &mut Viewport, scene: Scene, position: Position) {
        let row = i32::from(position.y) - i32::from(viewport.area.y);
        let beyond = row.min(0) + (row + 1 - viewport.shown.len() as i32).max(0);
        // At the top of the screen there is no row above to move to.
        let left_its_row = viewport.shown.first().is_some_and(|top| top.place != self.anchor.place);
        let beyond = if position.y == 0 && left_its_row { -1 } else { beyond };
        if beyond != 0 {
            viewport.scroll(scene, beyond);
            viewport.shown = viewport.compose(scene);
        }
        if let Some(point) = point_at(viewport, position) {
            self.is_made |= point != self.anchor;
            self.head = point;
        }
    }

    /// Selects by whole rows: first the one at the start of the focused entry or at the end of the view,
    /// then one more below or above.
    pub fn extend(
        selection: Option<Self>,
        viewport: &mut Viewport,
        scene: Scene,
        focus: Option<EntryId>,
        by: i32,
    ) -> Option<Self> {
        let shown = viewport.compose(scene);
        let selection = selection.filter(|selection| selection.is_made);
        let head = match selection {
            Some(Selection { head: Point { place, .. }, .. }) => {
                let head = viewport.sheets.enter(scene, place.entry, Some(place.block), Toward::End);
                let head = head.map(|Spot { rows, place: start }| Spot {
                    place: Place { row: place.row.min(rows.len() - 1), ..start },
                    rows,
                });
                head.map(|head| viewport.sheets.walk(scene, head, by))
            }
            None => shown
                .iter()
                .find(|spot| focus == Some(spot.place.entry) && !spot.is_gap())
                .or(shown.last())
                .cloned(),
        }?;
        let anchor = selection.map_or(head.place, |selection| selection.anchor.place);
        let (from, to) = if head.place < anchor { (ROW_END, 0) } else { (0, ROW_END) };
        let (anchor, end) = (Point { place: anchor, column: from }, Point { place: head.place, column: to });
        for _ in 0..2 {
            if !viewport.compose(scene).iter().any(|spot| spot.place == head.place) {
                viewport.scroll(scene, by);
            }
        }
        Some(Self { anchor, head: end, is_made: true })
    }

    pub fn mark(self, viewport: &Viewport, theme: &Theme, buffer: &mut Buffer) {
        let Some(ends) = self.ends() else { return };
        for (number, spot) in viewport.shown.iter().enumerate() {
            let (_, taken) = crop(spot.row(), columns(spot.place, ends));
            viewport.mark(number, taken, theme.tone("selection.text"), buffer);
        }
    }
}

fn point_at(viewport: &Viewport, position: Position) -> Option<Point> {
    let row = usize::from(position.y.saturating_sub(viewport.area.y));
    let spot = viewport.shown.get(row).or(viewport.shown.last())?;
    let column = match position.y < viewport.area.y {
        true => 0,
        false if row >= viewport.shown.len() => ROW_END,
        false => position.x.saturating_sub(viewport.inside(0).x).into(),
    };
    Some(Point { place: spot.place, column })
}
