//! The mouse among the tiles: dividers, focus, and within a pane its program or a selection.

use std::time::{Duration, Instant};

use ratatui::layout::{Position, Rect};

use super::deck::{Deck, inside};
use super::pane::Pane;
use crate::pty::{Axis, SelectionKind, Tile};
use crate::terminal::{KeyModifiers, MouseButton, MouseEvent, MouseEventKind};

const DOUBLE_CLICK: Duration = Duration::from_millis(500);
const WHEEL_LINES: i32 = 3;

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
    Conversation,
}

pub enum Pointed {
    /// The event is not for the panes.
    Elsewhere,
    Taken,
    Selected(String),
}

impl Pointer {
    fn count_click(&mut self, at: Position) -> u8 {
        let earlier = self.clicks.filter(|(when, place, _)| *place == at && when.elapsed() < DOUBLE_CLICK);
        let count = earlier.map_or(1, |(.., count)| count % 3 + 1);
        self.clicks = Some((Instant::now(), at, count));
        count
    }
}

impl Deck {
    pub fn point(&mut self, event: MouseEvent) -> Pointed {
        let at = Position::new(event.column, event.row);
        let grab = match event.kind {
            MouseEventKind::Down(button) => {
                self.pointer.grab = self.press(event, button, at);
                self.pointer.grab
            }
            MouseEventKind::Drag(_) => self.pointer.grab,
            MouseEventKind::Up(_) => self.pointer.grab.take(),
            _ => return self.hover(event, at),
        };
        match grab {
            None | Some(Grab::Conversation) => return Pointed::Elsewhere,
            Some(Grab::Divider(index)) => self.drag_divider(index, event),
            Some(Grab::Program(tile)) => self.report(tile, event),
            Some(Grab::Selection(tile)) => {
                return self.select(tile, event).map_or(Pointed::Taken, Pointed::Selected);
            }
        }
        Pointed::Taken
    }

    fn press(&mut self, event: MouseEvent, button: MouseButton, at: Position) -> Option<Grab> {
        let clicks = self.pointer.count_click(at);
        let tile = self.arranged.tile_at(at);
        if let Some(tile) = tile {
            self.focus(tile);
        }
        if let Some(divider) = self.arranged.divider_at(at) {
            if clicks == 2 {
                self.layout.even(divider);
            }
            return self.arranged.dividers.iter().position(|found| found == divider).map(Grab::Divider);
        }
        let tile = tile?;
        let area = inside(self.arranged.area(tile)?);
        let Some(pty) = self.pane(tile).and_then(Pane::pty).filter(|_| area.contains(at)) else {
            return Some(Grab::Conversation);
        };
        let overridden = event.modifiers.intersects(KeyModifiers::SHIFT) || !pty.is_live();
        if pty.screen().wants_mouse() && !overridden {
            return Some(Grab::Program(tile));
        }
        let selecting =
            [SelectionKind::Text, SelectionKind::Words, SelectionKind::Lines][usize::from(clicks - 1)];
        (button == MouseButton::Left).then(|| {
            pty.edit(|screen| screen.select_from(within(area, event), selecting));
            Grab::Selection(tile)
        })
    }

    fn hover(&mut self, event: MouseEvent, at: Position) -> Pointed {
        let Some(tile) = self.arranged.tile_at(at).filter(|&tile| tile != Tile::Conversation) else {
            return Pointed::Elsewhere;
        };
        match (self.pane(tile).and_then(Pane::pty), event.kind) {
            (Some(pty), _) if pty.is_live() && pty.screen().wants_mouse() => self.report(tile, event),
            (Some(pty), MouseEventKind::ScrollUp) => pty.wheel(WHEEL_LINES),
            (Some(pty), MouseEventKind::ScrollDown) => pty.wheel(-WHEEL_LINES),
            _ => {}
        }
        Pointed::Taken
    }

    fn drag_divider(&mut self, index: usize, event: MouseEvent) {
        // Several events can come between two frames, so what was last drawn may be out of date.
        let arranged = self.layout.arrange(self.body);
        if let (Some(divider), MouseEventKind::Drag(_)) = (arranged.dividers.get(index), event.kind) {
            let (to, from) = match divider.axis {
                Axis::Columns => (event.column, divider.line.x),
                Axis::Rows => (event.row, divider.line.y),
            };
            self.layout.nudge(divider, i32::from(to) - i32::from(from));
            self.pointer.clicks = None;
        }
    }

    fn report(&self, tile: Tile, event: MouseEvent) {
        if let Some((pty, area)) = self.pane(tile).and_then(Pane::pty).zip(self.arranged.area(tile)) {
            let Position { x: column, y: row } = within(inside(area), event);
            pty.mouse(MouseEvent { column, row, ..event });
        }
    }

    /// Returns the text once the button comes up.
    fn select(&self, tile: Tile, event: MouseEvent) -> Option<String> {
        let area = inside(self.arranged.area(tile)?);
        self.pane(tile)?.pty()?.edit(|screen| {
            if let MouseEventKind::Drag(_) = event.kind {
                screen.scroll(i32::from(event.row < area.top()) - i32::from(event.row >= area.bottom()));
                screen.select_to(within(area, event));
            }
            screen.selection().filter(|_| matches!(event.kind, MouseEventKind::Up(_)))
        })?
    }
}

/// The cell of `area` nearest to the event, counted from its corner.
fn within(area: Rect, event: MouseEvent) -> Position {
    let nearest = |at: u16, start: u16, length: u16| at.saturating_sub(start).min(length.saturating_sub(1));
    Position::new(nearest(event.column, area.x, area.width), nearest(event.row, area.y, area.height))
}
