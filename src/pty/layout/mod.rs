//! How tiles share a rectangle: a tree of splits, which knows nothing of what is in them.
//!
//! Columns have a line between them. Rows need none, since the top row of each tile is its title bar.

#[cfg(test)]
mod tests;

use ratatui::layout::{Position, Rect};
use serde::Deserialize;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tile {
    #[default]
    Conversation,
    Pane(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Axis {
    Columns,
    Rows,
}

impl Axis {
    fn gap(self) -> u16 {
        u16::from(self == Self::Columns)
    }

    /// The least that a divider can be made to leave a tile.
    fn smallest(self) -> u16 {
        match self {
            Self::Columns => 6,
            Self::Rows => 2,
        }
    }

    /// Where `area` starts along this axis, and its length.
    fn span(self, area: Rect) -> (u16, u16) {
        match self {
            Self::Columns => (area.x, area.width),
            Self::Rows => (area.y, area.height),
        }
    }

    fn cut(self, area: Rect, start: u16, length: u16) -> Rect {
        match self {
            Self::Columns => Rect { x: start, width: length, ..area },
            Self::Rows => Rect { y: start, height: length, ..area },
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    Left,
    Right,
    #[serde(alias = "above")]
    Up,
    #[serde(alias = "below")]
    Down,
}

impl Direction {
    pub fn axis(self) -> Axis {
        if matches!(self, Self::Left | Self::Right) { Axis::Columns } else { Axis::Rows }
    }

    pub fn is_forward(self) -> bool {
        matches!(self, Self::Right | Self::Down)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Layout {
    Tile(Tile),
    /// Two or more parts, each with its weight.
    Split(Axis, Vec<(f64, Layout)>),
}

impl Default for Layout {
    fn default() -> Self {
        Self::Tile(Tile::Conversation)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Arrangement {
    pub tiles: Vec<(Tile, Rect)>,
    pub dividers: Vec<Divider>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Divider {
    pub axis: Axis,
    pub line: Rect,
    /// The way from the root to its split, and the part of that split which it follows.
    path: Vec<usize>,
    after: usize,
    /// Each part's length in cells.
    lengths: Vec<u16>,
}

impl Layout {
    /// From left to right and top to bottom within each split.
    pub fn tiles(&self) -> Vec<Tile> {
        match self {
            Self::Tile(tile) => vec![*tile],
            Self::Split(_, parts) => parts.iter().flat_map(|(_, part)| part.tiles()).collect(),
        }
    }

    /// Gives `new` the half of `tile` that lies towards `side`.
    pub fn split(&mut self, tile: Tile, side: Direction, new: Tile) {
        match self {
            Self::Tile(found) if *found == tile => {
                let order = if side.is_forward() { [tile, new] } else { [new, tile] };
                *self = Self::Split(side.axis(), order.map(|tile| (1.0, Self::Tile(tile))).into());
            }
            Self::Tile(_) => {}
            Self::Split(_, parts) => parts.iter_mut().for_each(|(_, part)| part.split(tile, side, new)),
        }
        self.flatten();
    }

    /// Gives the room of `tile` to the part before it, or else the one after. The last tile stays.
    pub fn remove(&mut self, tile: Tile) {
        let Self::Split(_, parts) = self else { return };
        if let Some(index) = parts.iter().position(|(_, part)| *part == Self::Tile(tile)) {
            let (weight, _) = parts.remove(index);
            parts[index.saturating_sub(1)].0 += weight;
        }
        parts.iter_mut().for_each(|(_, part)| part.remove(tile));
        self.flatten();
    }

    pub fn replace(&mut self, tile: Tile, new: Tile) {
        match self {
            Self::Tile(found) if *found == tile => *found = new,
            Self::Tile(_) => {}
            Self::Split(_, parts) => parts.iter_mut().for_each(|(_, part)| part.replace(tile, new)),
        }
    }

    /// Moves a divider by `cells`, as far as the tiles beside it allow.
    pub fn nudge(&mut self, divider: &Divider, cells: i32) {
        let Some(parts) = self.parts(divider) else { return };
        let spare = |index: usize| {
            i32::from(divider.lengths[index].saturating_sub(parts[index].1.smallest(divider.axis)))
        };
        let cells = f64::from(cells.clamp(-spare(divider.after), spare(divider.after + 1)));
        // In a tiny terminal a part may have no cells, and must not keep that as its weight.
        if cells != 0.0 && !divider.lengths.contains(&0) {
            parts.iter_mut().zip(&divider.lengths).for_each(|(part, &length)| part.0 = length.into());
            parts[divider.after].0 += cells;
            parts[divider.after + 1].0 -= cells;
        }
    }

    /// Makes all parts of the divider's split equal.
    pub fn even(&mut self, divider: &Divider) {
        self.parts(divider).into_iter().flatten().for_each(|part| part.0 = 1.0);
    }

    pub fn arrange(&self, area: Rect) -> Arrangement {
        let mut arrangement = Arrangement::default();
        self.place(area, &mut Vec::new(), &mut arrangement);
        arrangement
    }

    fn place(&self, area: Rect, path: &mut Vec<usize>, out: &mut Arrangement) {
        let (axis, parts) = match self {
            Self::Tile(tile) => return out.tiles.push((*tile, area)),
            Self::Split(axis, parts) => (*axis, parts),
        };
        let (mut start, length) = axis.span(area);
        let end = start + length;
        let room = f64::from(length.saturating_sub(axis.gap() * (parts.len() as u16 - 1)));
        let total: f64 = parts.iter().map(|part| part.0).sum();
        // Rounding each edge, not each length, makes the lengths add up.
        let share = |(weight, edge): &mut (f64, u16), part: &(f64, Self)| {
            *weight += part.0;
            let before = std::mem::replace(edge, (room * *weight / total).round() as u16);
            Some(*edge - before)
        };
        let lengths: Vec<u16> = parts.iter().scan((0.0, 0), share).collect();
        for (index, (_, part)) in parts.iter().enumerate() {
            if let Some(after) = index.checked_sub(1) {
                let line = axis.cut(area, start, (end - start).min(1));
                out.dividers.push(Divider {
                    axis,
                    line,
                    path: path.clone(),
                    after,
                    lengths: lengths.clone(),
                });
                start = end.min(start + axis.gap());
            }
            path.push(index);
            part.place(axis.cut(area, start, lengths[index]), path, out);
            path.pop();
            start += lengths[index];
        }
    }

    fn smallest(&self, along: Axis) -> u16 {
        let Self::Split(axis, parts) = self else { return along.smallest() };
        let each = parts.iter().map(|(_, part)| part.smallest(along));
        match *axis == along {
            true => each.map(|cells| cells + along.gap()).sum::<u16>() - along.gap(),
            false => each.max().unwrap_or(0),
        }
    }

    /// `None` if the tree has changed since the divider was arranged.
    fn parts(&mut self, divider: &Divider) -> Option<&mut Vec<(f64, Self)>> {
        let found = divider.path.iter().try_fold(self, |node, &index| match node {
            Self::Split(_, parts) => parts.get_mut(index).map(|part| &mut part.1),
            Self::Tile(_) => None,
        });
        match found? {
            Self::Split(_, parts) if parts.len() == divider.lengths.len() => Some(parts),
            _ => None,
        }
    }

    /// Dissolves a split of one part, and takes in the parts of a split along the same axis.
    fn flatten(&mut self) {
        let Self::Split(axis, parts) = self else { return };
        for (weight, part) in std::mem::take(parts) {
            match part {
                Self::Split(inner, pieces) if inner == *axis => {
                    let total: f64 = pieces.iter().map(|piece| piece.0).sum();
                    parts.extend(pieces.into_iter().map(|(share, piece)| (weight * share / total, piece)));
                }
                part => parts.push((weight, part)),
            }
        }
        if parts.len() == 1 {
            *self = parts.remove(0).1;
        }
    }
}

impl Arrangement {
    pub fn area(&self, tile: Tile) -> Option<Rect> {
        self.tiles.iter().find(|(found, _)| *found == tile).map(|(_, area)| *area)
    }

    pub fn tile_at(&self, position: Position) -> Option<Tile> {
        self.tiles.iter().find(|(_, area)| area.contains(position)).map(|(tile, _)| *tile)
    }

    /// Where two cross, the one between columns.
    pub fn divider_at(&self, position: Position) -> Option<&Divider> {
        let under = self.dividers.iter().filter(|divider| divider.line.contains(position));
        under.min_by_key(|divider| divider.axis == Axis::Rows)
    }

    /// Whether both halves of `tile` would be usable.
    pub fn can_split(&self, tile: Tile, axis: Axis) -> bool {
        self.area(tile).is_some_and(|area| axis.span(area).1 >= 2 * axis.smallest() + axis.gap())
    }

    /// The tile on that side of `tile` which shares most of its edge.
    pub fn neighbour(&self, tile: Tile, side: Direction) -> Option<Tile> {
        let beyond = edge(self.area(tile)?, side, side.axis().gap() + 1)?;
        let shared = self.tiles.iter().map(|(other, area)| (*other, area.intersection(beyond).area()));
        shared.filter(|(_, cells)| *cells > 0).rev().max_by_key(|(_, cells)| *cells).map(|(other, _)| other)
    }

    /// The divider along that side of `tile`.
    pub fn divider_beside(&self, tile: Tile, side: Direction) -> Option<&Divider> {
        let line = edge(self.area(tile)?, side, u16::from(side != Direction::Up))?;
        self.dividers.iter().find(|divider| divider.axis == side.axis() && divider.line.intersects(line))
    }
}

/// The line of cells that is `distance` beyond the last one on that side of `area`.
fn edge(area: Rect, side: Direction, distance: u16) -> Option<Rect> {
    let (start, length) = side.axis().span(area);
    let at = if side.is_forward() {
        (start + length + distance).checked_sub(1)
    } else {
        start.checked_sub(distance)
    };
    Some(side.axis().cut(area, at?, 1))
}
