//! The mouse among the tiles: dividers, focus, and within a pane its program or a selection.

use std::time::{Duration, Instant};

use ratatui::layout::{Position, Rect};

use super::pane::Pane;
use super::set::{PaneSet, inside};
use crate::app::layer::wheel_rows;
use crate::pty::{Axis, SelectionKind, Tile};
use crate::terminal::{KeyModifiers, MouseButton, MouseEvent, MouseEventKind};

const DOUBLE_CLICK: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct Pointer {
    /// What the button went down on, which gets all until it comes up.
    grab: Option<Grab>,
    /// When and where it last went down, and how many times in a row.
    clicks: Option<(Instant, Position, u8)>,
}

#[derive(Clone, Copy)]
enum Grab {
    /// By its place in the arrangement.
    Divider(usize),
    Program(Tile),
    Selection(Tile),
}

impl Pointer {
    fn count_click(&mut self, at: Position) -> u8 {
        let earlier = self.clicks.filter(|(when, place, _)| *place == at && when.elapsed() < DOUBLE_CLICK);
        let count = earlier.map_or(1, |(.., count)| count % 3 + 1);
        self.clicks = Some((Instant::now(), at, count));
        count
    }

    /// Returns the text that has been selected, once the button comes up.
    pub fn point(&mut self, event: MouseEvent, panes: &mut PaneSet) -> Option<String> {
        let grab = match event.kind {
            MouseEventKind::Down(button) => {
                self.grab = self.press(event, button, panes);
                self.grab
            }
            MouseEventKind::Drag(_) => self.grab,
            MouseEventKind::Up(_) => self.grab.take(),
            _ => {
                hover(event, panes);
                None
            }
        };
        match grab? {
            Grab::Divider(index) => self.drag_divider(index, event, panes),
            Grab::Program(tile) => report(tile, event, panes),
            Grab::Selection(tile) => return select(tile, event, panes),
        }
        None
    }

    fn press(&mut self, event: MouseEvent, button: MouseButton, panes: &mut PaneSet) -> Option<Grab> {
        let at = Position::new(event.column, event.row);
        let clicks = self.count_click(at);
        let tile = panes.arranged.tile_at(at);
        if let Some(tile) = tile {
            panes.focus(tile);
        }
        if let Some(divider) = panes.arranged.divider_at(at) {
            if clicks == 2 {
                panes.layout.even(divider);
            }
            return panes.arranged.dividers.iter().position(|found| found == divider).map(Grab::Divider);
        }
        let tile = tile?;
        let area = Some(inside(panes.arranged.area(tile)?)).filter(|area| area.contains(at))?;
        let pty = panes.pane(tile)?.pty()?;
        let overridden = event.modifiers.intersects(KeyModifiers::SHIFT) || !pty.is_live();
        if pty.screen().wants_mouse() && !overridden {
            return Some(Grab::Program(tile));
        }
        let kind = [SelectionKind::Text, SelectionKind::Words, SelectionKind::Lines][usize::from(clicks - 1)];
        (button == MouseButton::Left).then(|| {
            pty.edit(|screen| screen.select_from(within(area, event), kind));
            Grab::Selection(tile)
        })
    }

    fn drag_divider(&mut self, index: usize, event: MouseEvent, panes: &mut PaneSet) {
        // Several events can come between two frames, so what was last drawn may be out of date.
        let arranged = panes.layout.arrange(panes.body);
        if let (Some(divider), MouseEventKind::Drag(_)) = (arranged.dividers.get(index), event.kind) {
            let (to, from) = match divider.axis {
                Axis::Columns => (event.column, divider.line.x),
                Axis::Rows => (event.row, divider.line.y),
            };
            panes.layout.nudge(divider, i32::from(to) - i32::from(from));
            self.clicks = None;
        }
    }
}

fn hover(event: MouseEvent, panes: &PaneSet) {
    let Some(tile) = panes.arranged.tile_at(Position::new(event.column, event.row)) else { return };
    match (panes.pane(tile).and_then(Pane::pty), wheel_rows(event)) {
        (Some(pty), _) if pty.is_live() && pty.screen().wants_mouse() => report(tile, event, panes),
        (Some(pty), Some(rows)) => pty.wheel(-rows),
        _ => {}
    }
}

fn report(tile: Tile, event: MouseEvent, panes: &PaneSet) {
    if let Some((pty, area)) = panes.pane(tile).and_then(Pane::pty).zip(panes.arranged.area(tile)) {
        let Position { x: column, y: row } = within(inside(area), event);
        pty.mouse(MouseEvent { column, row, ..event });
    }
}

/// Returns the text once the button comes up.
fn select(tile: Tile, event: MouseEvent, panes: &PaneSet) -> Option<String> {
    let area = inside(panes.arranged.area(tile)?);
    panes.pane(tile)?.pty()?.edit(|screen| match event.kind {
        MouseEventKind::Drag(_) => {
            screen.scroll(i32::from(event.row < area.top()) - i32::from(event.row >= area.bottom()));
            screen.select_to(within(area, event));
            None
        }
        MouseEventKind::Up(_) => screen.selection(),
        _ => None,
    })?
}

/// The cell of `area` nearest to the event, counted from its corner.
fn within(area: Rect, event: MouseEvent) -> Position {
    let nearest = |at: u16, start: u16, length: u16| at.saturating_sub(start).min(length.saturating_sub(1));
    Position::new(nearest(event.column, area.x, area.width), nearest(event.row, area.y, area.height))
}
