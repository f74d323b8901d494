//! One session's panes: which there are, where they sit and which has the focus.

use anyhow::{Context, ensure};
use ratatui::layout::{Rect, Size};
use serde::Serialize;

use super::pane::Pane;
use crate::pty::{Arrangement, Axis, Direction, Layout, Tile};
use crate::script::{MOST_PANES, Part, Shape};
use crate::tr;

/// A cell is about this many times as tall as it is wide, with a bias for long lines.
const CELL_ASPECT: u16 = 3;

#[derive(Default)]
pub struct PaneSet {
    /// In the order of their numbers. One that is not in the layout runs on out of sight.
    pub(super) panes: Vec<Pane>,
    pub(super) layout: Layout,
    pub(super) focus: Tile,
    hidden: bool,
    pub(super) zoomed: bool,
    pub(super) body: Rect,
    /// What is on screen now.
    pub(super) arranged: Arrangement,
}

/// An entry of the fact `panes`.
#[derive(PartialEq, Serialize)]
pub struct PaneSummary {
    number: u32,
    title: Option<String>,
    live: bool,
    shown: bool,
    focused: bool,
    bell: bool,
}

impl PaneSet {
    pub fn is_empty(&self) -> bool {
        self.panes.is_empty()
    }

    pub fn summary(&self) -> Vec<PaneSummary> {
        let summarize = |pane: &Pane| PaneSummary {
            number: pane.number,
            title: pane.program.as_ref().map(|program| program.title.clone()),
            live: pane.is_live(),
            shown: self.is_shown()
                && self.layout.tiles().contains(&pane.tile())
                && (!self.zoomed || self.focus == pane.tile()),
            focused: self.focus == pane.tile(),
            bell: pane.bell,
        };
        self.panes.iter().map(summarize).collect()
    }

    /// Whether a program relies on the session's sandbox policy staying as it is.
    pub fn uses_sandbox(&self) -> bool {
        self.panes.iter().any(Pane::holds_sandbox)
    }

    /// Whether `tile` is on screen, and its program has changed it since it was painted.
    pub fn is_stale(&self, tile: Tile) -> bool {
        self.arranged.area(tile).is_some_and(|area| !area.is_empty())
            && self.pane(tile).and_then(Pane::pty).is_some_and(|pty| pty.is_stale())
    }

    pub fn focus_first(&mut self) {
        self.focus(self.panes.first().map(Pane::tile).unwrap_or_default());
    }

    pub fn live(&self) -> usize {
        self.panes.iter().filter(|pane| pane.is_live()).count()
    }

    /// Whether the body is split, or given to a pane.
    pub fn is_shown(&self) -> bool {
        !self.hidden && self.layout != Layout::default()
    }

    pub fn pane(&self, tile: Tile) -> Option<&Pane> {
        self.panes.iter().find(|pane| pane.tile() == tile)
    }

    pub fn pane_mut(&mut self, tile: Tile) -> Option<&mut Pane> {
        self.panes.iter_mut().find(|pane| pane.tile() == tile)
    }

    pub fn focused(&self) -> Option<&Pane> {
        self.pane(self.focus)
    }

    /// Shares out `body`, and returns the part that is left for the conversation.
    pub fn arrange(&mut self, body: Rect) -> Rect {
        self.body = body;
        self.arranged = match self.zoomed {
            _ if !self.is_shown() => Arrangement::default(),
            true => Layout::Tile(self.focus).arrange(body),
            false => self.layout.arrange(body),
        };
        if self.is_shown() {
            self.arranged.area(Tile::Conversation).map(inside).unwrap_or_default()
        } else {
            body
        }
    }

    /// Gives each program in view the size of its tile.
    pub fn resize_programs(&self) {
        for &(tile, area) in &self.arranged.tiles {
            if let Some(pty) = self.pane(tile).and_then(Pane::pty) {
                pty.resize(inside(area).as_size());
            }
        }
    }

    /// The size that a program in `tile` should start with.
    pub fn size_of(&self, tile: Tile) -> Size {
        let arranged =
            if self.zoomed { Layout::Tile(self.focus) } else { self.layout.clone() }.arrange(self.body);
        let area = arranged.area(tile).map(inside).filter(|area| !area.is_empty());
        area.map_or(Size::new(80, 24), Rect::as_size)
    }

    /// Adds an empty pane on that side of the focused tile, and focuses it.
    pub fn split(&mut self, side: Direction) -> anyhow::Result<Tile> {
        self.split_tile(self.focus, side)
    }

    /// An empty pane to launch into: the focused one, else one in view, else half of the largest pane.
    pub fn vacancy(&mut self) -> anyhow::Result<Tile> {
        let mut tiles = [self.focus].into_iter().chain(self.layout.tiles());
        if let Some(tile) = tiles.find(|&tile| self.pane(tile).is_some_and(|pane| pane.pty().is_none())) {
            self.focus(tile);
            return Ok(tile);
        }
        let arranged = self.layout.arrange(self.body);
        let axis =
            |area: Rect| if area.width >= area.height * CELL_ASPECT { Axis::Columns } else { Axis::Rows };
        let largest = arranged.tiles.iter().max_by_key(|&&(tile, area)| {
            (arranged.can_split(tile, axis(area)), tile != Tile::Conversation, area.area())
        });
        let &(tile, area) = largest.context("the layout has no tiles")?;
        let beside = axis(area) == Axis::Columns || arranged.tiles.len() == 1;
        self.split_tile(tile, if beside { Direction::Right } else { Direction::Down })
    }

    fn split_tile(&mut self, tile: Tile, side: Direction) -> anyhow::Result<Tile> {
        ensure!(self.panes.len() < MOST_PANES, tr!("A session has at most twelve panes. Close one first."));
        let fits = self.body.is_empty() || self.layout.arrange(self.body).can_split(tile, side.axis());
        ensure!(fits, tr!("There is no room to split here."));
        let new = self.add();
        self.layout.split(tile, side, new);
        self.focus(new);
        Ok(new)
    }

    fn add(&mut self) -> Tile {
        let free = self.panes.iter().zip(1..).take_while(|(pane, number)| pane.number == *number).count();
        self.panes.insert(free, Pane::new(free as u32 + 1));
        self.panes[free].tile()
    }

    /// Ends the pane's processes, and gives its room and the focus to a neighbour.
    pub fn close(&mut self, tile: Tile) {
        let tiles = self.layout.tiles();
        self.panes.retain(|pane| pane.tile() != tile);
        self.layout.remove(tile);
        if self.focus == tile {
            let at = tiles.iter().position(|&found| found == tile).unwrap_or(0);
            self.focus(tiles.get(at.checked_sub(1).unwrap_or(1)).copied().unwrap_or_default());
        }
        self.zoomed &= self.is_shown();
    }

    /// Brings `tile` into view. A pane that the layout has no place for takes another's.
    pub fn focus(&mut self, tile: Tile) {
        let tiles = self.layout.tiles();
        if !tiles.contains(&tile) {
            match [self.focus].into_iter().chain(tiles).find(|&other| other != Tile::Conversation) {
                Some(other) => self.layout.replace(other, tile),
                None => self.layout.split(Tile::Conversation, Direction::Right, tile),
            }
            self.drop_unseen_empty_panes();
        }
        self.zoomed &= tile == self.focus;
        self.hidden &= tile == Tile::Conversation;
        self.focus = tile;
    }

    /// Goes round the conversation and all panes by number.
    pub fn focus_next(&mut self) {
        let mut tiles = [Tile::Conversation].into_iter().chain(self.panes.iter().map(Pane::tile));
        tiles.find(|&tile| tile == self.focus);
        let next = tiles.next().unwrap_or_default();
        self.focus(next);
    }

    pub fn focus_towards(&mut self, side: Direction) {
        if let Some(tile) = self.layout.arrange(self.body).neighbour(self.focus, side) {
            self.focus(tile);
        }
    }

    pub fn toggle_hidden(&mut self) {
        if self.is_shown() {
            self.focus(Tile::Conversation);
            self.hidden = true;
            self.zoomed = false;
        } else {
            let placed = self.layout.tiles().into_iter().find(|&tile| tile != Tile::Conversation);
            self.focus(placed.or(self.panes.first().map(Pane::tile)).unwrap_or_default());
        }
    }

    pub fn toggle_zoom(&mut self) {
        self.zoomed = !self.zoomed && self.is_shown();
    }

    /// Moves a divider of the focused tile towards `side`: the one after it, or for the last tile the one before.
    pub fn move_divider(&mut self, side: Direction, cells: u16) {
        let (after, before) = match side.axis() {
            Axis::Columns => (Direction::Right, Direction::Left),
            Axis::Rows => (Direction::Down, Direction::Up),
        };
        let arranged = self.layout.arrange(self.body);
        let beside = |side| arranged.divider_beside(self.focus, side);
        if let Some(divider) = beside(after).or_else(|| beside(before)) {
            self.layout.nudge(divider, i32::from(cells) * if side.is_forward() { 1 } else { -1 });
        }
    }

    pub fn even(&mut self) {
        for divider in &self.layout.arrange(self.body).dividers {
            self.layout.even(divider);
        }
    }

    /// Lays the panes out anew, in the order of their numbers. Spare places get empty panes.
    pub fn apply(&mut self, shape: &Shape) {
        self.panes.retain(|pane| pane.pty().is_some());
        while self.panes.len() < shape.panes() {
            self.add();
        }
        let mut panes = self.panes.iter().map(Pane::tile);
        self.layout = build(shape, &mut panes);
        let tiles = self.layout.tiles();
        let is_pane = |tile: &Tile| *tile != Tile::Conversation && tiles.contains(tile);
        self.focus = [self.focus].iter().chain(&tiles).copied().find(is_pane).unwrap_or_default();
        self.hidden = false;
        self.zoomed = false;
    }

    fn drop_unseen_empty_panes(&mut self) {
        let tiles = self.layout.tiles();
        self.panes.retain(|pane| pane.pty().is_some() || tiles.contains(&pane.tile()));
    }
}

/// A tile without its title bar.
pub fn inside(tile: Rect) -> Rect {
    Rect { y: tile.y + tile.height.min(1), height: tile.height.saturating_sub(1), ..tile }
}

fn build(shape: &Shape, panes: &mut impl Iterator<Item = Tile>) -> Layout {
    let parts = shape.parts.iter().map(|(size, part)| {
        let layout = match part {
            Part::Conversation => Layout::default(),
            Part::Pane => Layout::Tile(panes.next().unwrap_or_default()),
            Part::Split(shape) => build(shape, panes),
        };
        (f64::from(size.get()), layout)
    });
    Layout::Split(if shape.side_by_side { Axis::Columns } else { Axis::Rows }, parts.collect())
}
