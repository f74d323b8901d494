//! Dividing room among children, and putting their rows together.

use ratatui::style::Style;

use super::spans::pieces;
use super::window::Room;
use super::{Child, Line, Size};
use crate::render::{Piece, Row, Theme, truncate, width};

/// Each child's cells out of `total`. When they want more than there is, the largest give way first.
pub fn share(children: &[Child], total: usize, mut natural: impl FnMut(usize) -> usize) -> Vec<usize> {
    let weight =
        |child: &Child| if let Size::Grow(weight) = child.size { usize::from(weight.max(1)) } else { 0 };
    let weights: usize = children.iter().map(weight).sum();
    let wants = children.iter().enumerate().map(|(at, child)| match child.size {
        Size::Fit => natural(at),
        Size::Cells(cells) => cells.into(),
        // So that long neighbours cannot squeeze it out.
        Size::Grow(_) => natural(at).min((total * weight(child)).div_ceil(2 * weights)),
    });
    let mut sizes = fit(wants.collect(), total);
    let fixed: usize =
        sizes.iter().zip(children).filter(|(_, child)| weight(child) == 0).map(|(size, _)| size).sum();
    let (mut left, mut weights) = (total - fixed, weights);
    for (size, child) in sizes.iter_mut().zip(children).filter(|(_, child)| weight(child) > 0) {
        *size = left * weight(child) / weights;
        (left, weights) = (left - *size, weights - weight(child));
    }
    sizes
}

/// `wants`, with the largest cut down until they add up to no more than `total`.
pub fn fit(mut wants: Vec<usize>, mut total: usize) -> Vec<usize> {
    let mut order: Vec<_> = (0..wants.len()).collect();
    order.sort_by_key(|&at| wants[at]);
    for (served, &at) in order.iter().enumerate() {
        wants[at] = wants[at].min(total.div_ceil(order.len() - served));
        total -= wants[at];
    }
    wants
}

/// What is left of `total` after the gaps between `count` children.
pub fn without_gaps(total: usize, count: usize, gap: u16) -> usize {
    total.saturating_sub(count.saturating_sub(1) * usize::from(gap))
}

/// `row` as exactly `width` cells, with its fill moved into the pieces.
pub fn flatten(row: Row, width: usize) -> Vec<Piece> {
    let fill = row.fill;
    let row = if row.width() > width { truncate(&row.pieces, width) } else { row };
    row.pad(width).pieces.into_iter().map(|piece| Piece { style: fill.patch(piece.style), ..piece }).collect()
}

pub fn beside(columns: Vec<Vec<Row>>, widths: &[usize], gap: u16) -> Vec<Row> {
    let height = columns.iter().map(Vec::len).max().unwrap_or(0);
    let mut rows = vec![Row::default(); height];
    for (at, (column, &width)) in columns.into_iter().zip(widths).enumerate() {
        let mut column = column.into_iter();
        for row in &mut rows {
            let mut part = column.next().unwrap_or_default();
            row.joint = part.joint.take().or(row.joint.take());
            row.pieces.extend((at > 0 && gap > 0).then(|| Piece::gap(gap.into())));
            row.pieces.extend(flatten(part, width));
        }
    }
    rows
}

/// A horizontal line of `cells`, in whole glyphs and then blanks.
pub fn rule(glyph: &str, cells: usize, style: Style) -> Piece {
    let count = cells.checked_div(width(glyph)).unwrap_or(0);
    Piece::decoration(glyph.repeat(count) + &" ".repeat(cells - count * width(glyph)), style)
}

/// What a box draws around its child. With a border its tone is the border's; without, the background's.
pub struct Frame<'a> {
    pub title: &'a Line,
    pub border: bool,
    pub tone: Option<&'a str>,
    pub padding: usize,
    pub indent: usize,
}

impl Frame<'_> {
    fn bordered(&self, theme: &Theme) -> bool {
        self.border && !theme.screen_reader
    }

    /// The cells to the left of the child and above it.
    pub fn before(&self, theme: &Theme) -> (usize, usize) {
        let border = usize::from(self.bordered(theme));
        (self.indent + border + self.padding, border.max(usize::from(!self.title.is_empty())))
    }

    /// The columns and rows that the frame takes in all.
    pub fn size(&self, theme: &Theme) -> (usize, usize) {
        let (border, (left, top)) = (usize::from(self.bordered(theme)), self.before(theme));
        (left + self.padding + border, top + border)
    }

    pub fn inside<'a>(&self, room: Room<'a>) -> Room<'a> {
        Room { width: room.width.saturating_sub(self.size(room.theme).0).max(1), ..room }
    }

    pub fn around(&self, child: Vec<Row>, room: Room) -> Vec<Row> {
        let (theme, inner) = (room.theme, self.inside(room).width);
        let (bordered, outer) = (self.bordered(theme), room.width.saturating_sub(self.indent));
        let edge = theme.tone(self.tone.filter(|_| self.border).unwrap_or("border"));
        let glyph = |name: &str| rule(theme.glyph(&format!("border.{name}")), 1, edge);
        let line = |cells| rule(theme.glyph("border.horizontal"), cells, edge);
        let heading = |cells: usize| {
            let title = truncate(&pieces(self.title, theme.tone("title"), theme), cells.saturating_sub(1));
            let space = usize::from(title.width() > 0);
            let rest = cells.saturating_sub(title.width() + space);
            [title.pieces, vec![Piece::gap(space), line(rest)]].concat()
        };
        let mut rows = Vec::new();
        if bordered {
            let lead = if self.title.is_empty() { line(2) } else { Piece::gap(1) };
            let rest = heading(outer.saturating_sub(2 + lead.width()));
            rows.push(Row::new([vec![glyph("top_left"), lead], rest, vec![glyph("top_right")]].concat()));
        } else if !self.title.is_empty() {
            rows.push(Row::new(heading(outer)));
        }
        let fill = self.tone.filter(|_| !self.border).map(|tone| theme.tone(tone)).unwrap_or_default();
        rows.extend(child.into_iter().map(|mut row| {
            let joint = row.joint.take();
            if bordered || row.fill != Style::new() {
                row = Row::new(flatten(row, inner));
            }
            row = row.indent(self.padding).filled(fill);
            if bordered {
                row = row.prefix(glyph("vertical"));
                row.pieces.extend([Piece::gap(self.padding), glyph("vertical")]);
            } else if fill != Style::new() {
                row = Row::new(flatten(row, outer));
            }
            Row { joint, ..row }
        }));
        if bordered {
            rows.push(Row::new(vec![
                glyph("bottom_left"),
                line(outer.saturating_sub(2)),
                glyph("bottom_right"),
            ]));
        }
        rows.into_iter().map(|row| row.indent(self.indent)).collect()
    }
}
