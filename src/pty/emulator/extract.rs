//! Some rows of a pane as plain text. alacritty's own search and words see only the first character of each cell,
//! which leaves out accents and the vowels of many scripts.

use std::ops::{Range, RangeInclusive};

use alacritty_terminal::grid::{Dimensions, Grid};
use alacritty_terminal::index::{Boundary, Column, Line, Point};
use alacritty_terminal::term::cell::{Cell, Flags};

pub struct Extract<'a> {
    /// A row that the terminal wrapped runs on into the next.
    pub text: String,
    grid: &'a Grid<Cell>,
    first: Line,
    /// Where each row starts in `text`.
    starts: Vec<usize>,
}

impl<'a> Extract<'a> {
    /// The rows from `first` to `last`, as far as there are any.
    pub fn new(grid: &'a Grid<Cell>, first: Line, last: Line) -> Self {
        let [first, last] = [first, last].map(|line| line.grid_clamp(grid, Boundary::Grid));
        let (mut text, mut starts) = (String::new(), Vec::new());
        for line in first.0..=last.0 {
            let row = &grid[Line(line)];
            starts.push(text.len());
            text.extend(row[..].iter().flat_map(characters));
            if !row[grid.last_column()].flags.contains(Flags::WRAPLINE) {
                let end = text.trim_end_matches(' ').len();
                // One blank is kept, for a phrase that ends in one.
                text.truncate(end + 1);
                text.push('\n');
            }
        }
        Self { text, grid, first, starts }
    }

    /// Where the cell at `point`, which is in one of these rows, starts in the text.
    pub fn offset(&self, point: Point) -> usize {
        let index = (point.line - self.first).0 as usize;
        let row = &self.grid[point.line];
        let is_second_half = row[point.column].flags.contains(Flags::WIDE_CHAR_SPACER);
        let before = &row[..Column(point.column.0.saturating_sub(is_second_half.into()))];
        let length: usize = before.iter().flat_map(characters).map(char::len_utf8).sum();
        let end = self.starts.get(index + 1).copied().unwrap_or(self.text.len());
        self.text.floor_char_boundary((self.starts[index] + length).min(end - 1))
    }

    /// The cell that holds byte `offset` of the text.
    pub fn point(&self, offset: usize) -> Point {
        let index = self.starts.partition_point(|&start| start <= offset) - 1;
        let line = self.first + index;
        let mut end = self.starts[index];
        let column = self.grid[line][..].iter().position(|cell| {
            end += characters(cell).map(char::len_utf8).sum::<usize>();
            end > offset
        });
        Point::new(line, column.map_or(self.grid.last_column(), Column))
    }

    /// The cells that hold `range`, which is not empty.
    pub fn cells(&self, range: Range<usize>) -> RangeInclusive<Point> {
        self.point(range.start)..=self.point(range.end - 1)
    }
}

fn characters(cell: &Cell) -> impl Iterator<Item = char> {
    let is_spacer = cell.flags.intersects(Flags::WIDE_CHAR_SPACER | Flags::LEADING_WIDE_CHAR_SPACER);
    (!is_spacer).then_some(cell.c).into_iter().chain(cell.zerowidth().unwrap_or_default().iter().copied())
}
