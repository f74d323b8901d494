//! Terminal panes in the app. Each tab has a [`Deck`] of them, in which the conversation is one more tile.

mod deck;
mod draw;
mod keys;
mod launch;
mod pane;
mod pointer;

use std::time::Instant;

use ratatui::layout::{Position, Rect};
use serde_json::{Value, json};

pub use self::deck::Deck;
pub use self::draw::colors;
pub use self::launch::is_installed;
use self::pane::Pane;
use super::{App, Damage};
use crate::harness::Slot;
use crate::pty::Tile;
use crate::script::{Binding, Region};

/// What concerns the panes of all tabs.
#[derive(Default)]
pub struct Host {
    /// The prefix has been pressed, and the next key is a pane command.
    pub prefixed: bool,
    /// When to list those commands. Someone who knows the key is done before then.
    pub hint_due: Option<Instant>,
    window_blurred: bool,
    /// The pane whose program was last told that it has the focus.
    told_focused: Option<(Slot, Tile)>,
    /// A frame has been asked for since the panes were last drawn.
    pub frame_asked: bool,
}

/// The screen while panes are shown: the lines stay whole, and the tiles share the rest.
#[derive(Clone, Copy)]
pub struct Tiled {
    pub header: Rect,
    pub status: Rect,
    pub stage: Rect,
    /// Holds the composer too, so a growing draft or a notice never resizes a program.
    pub conversation: Rect,
}

/// The panes that the command line asks for.
pub struct FirstPanes {
    pub layout: Option<String>,
    pub programs: Vec<String>,
}

impl FirstPanes {
    pub(super) fn is_empty(&self) -> bool {
        self.layout.is_none() && self.programs.is_empty()
    }
}

impl App {
    pub(super) fn open_first_panes(&mut self, FirstPanes { layout, programs }: FirstPanes) {
        let screen = Rect::from((Position::ORIGIN, self.terminal.size()));
        self.tile_screen(screen);
        if let Some(name) = layout {
            self.run(&Binding::with("pane.layout", json!({ "name": name })));
        }
        for program in programs {
            self.run(&Binding::with("pane.open", json!({ "run": program })));
        }
        let deck = &mut self.current_mut().panes;
        deck.focus(deck.panes.first().map(Pane::tile).unwrap_or_default());
        // Programs then start at their final size.
        self.tile_screen(screen);
    }

    pub(super) fn tile_screen(&mut self, screen: Rect) -> Option<Tiled> {
        let order = &self.document.settings.layout.order;
        let place = |region| order.iter().position(|found| *found == region);
        let mut stage = screen;
        let mut line = |region, fits: bool| {
            let Some(at) = place(region).filter(|_| fits && !stage.is_empty()) else {
                return Rect::default();
            };
            stage.height -= 1;
            let on_top = Some(at) < place(Region::Body);
            stage.y += u16::from(on_top);
            Rect { y: if on_top { stage.y - 1 } else { stage.bottom() }, height: 1, ..stage }
        };
        let (header, status) = (line(Region::Header, screen.height > 8), line(Region::Status, true));
        let panes = &mut self.tabs[self.current].panes;
        let conversation = panes.arrange(stage);
        panes.is_shown().then_some(Tiled { header, status, stage, conversation })
    }

    pub(super) fn window_focused(&mut self, focused: bool) {
        self.panes.window_blurred = !focused;
        self.follow_panes();
    }

    /// Reacts to what the programs have done, and tells them of the focus.
    pub(super) fn follow_panes(&mut self) {
        let watched = self.focused_pane().filter(|_| !self.panes.window_blurred);
        let watched = watched.map(|pane| (self.current().slot, pane.tile()));
        let before = std::mem::replace(&mut self.panes.told_focused, watched);
        let (mut changed, mut rang) = (false, false);
        for tab in &mut self.tabs {
            for pane in &mut tab.panes.panes {
                let place = Some((tab.slot, pane.tile()));
                if let Some(pty) = pane.pty().filter(|_| (place == before) != (place == watched)) {
                    pty.focus(place == watched);
                }
                let had_rung = pane.bell;
                if pane.follow(place == watched) {
                    (tab.changed, changed) = (true, true);
                    rang |= pane.bell && !had_rung;
                }
            }
            tab.session.sandbox_in_use = tab.panes.panes.iter().any(Pane::holds_sandbox);
        }
        if rang && self.document.settings.alerts && self.terminal.is_unwatched() {
            self.terminal.bell();
        }
        let deck = &self.current().panes;
        let echo = deck.is_stale(deck.focus);
        let stale = echo || deck.arranged.tiles.iter().any(|&(tile, _)| deck.is_stale(tile));
        if changed || self.panes.hint_due.take_if(|due| Instant::now() >= *due).is_some() {
            self.damage(Damage::All);
        } else if stale && !std::mem::replace(&mut self.panes.frame_asked, true) {
            self.damage(Damage::Panes);
        }
        // Panes pace their own output, so an echo need not wait for anything.
        if echo {
            self.pacing.hurry();
        }
    }

    /// Sets the terminal up as the focused program wants it, and returns that program's cursor.
    pub(super) fn suit_pane(&mut self) -> Option<Position> {
        let pane = self.focused_pane();
        let live = pane.and_then(Pane::pty).filter(|pty| pty.is_live());
        let browsing = pane.and_then(Pane::pty).is_some_and(|pty| pty.screen().is_browsing());
        let cursor = pane.and_then(|pane| pane.cursor).filter(|_| live.is_some() || browsing);
        let motion = live.is_some_and(|pty| pty.screen().wants_mouse_motion());
        self.terminal.set_program_modes(cursor.map_or(0, |cursor| cursor.shape), motion);
        cursor.map(|cursor| cursor.position)
    }
}

impl Deck {
    /// What Lua reads as `ctx.panes`.
    pub fn describe(&self) -> Value {
        let placed = self.layout.tiles();
        let describe = |pane: &Pane| {
            json!({
                "number": pane.number,
                "title": pane.program.as_ref().map(|program| &program.title),
                "live": pane.is_live(),
                "shown": self.is_shown() && placed.contains(&pane.tile()) && (!self.zoomed || self.focus == pane.tile()),
                "focused": self.focus == pane.tile(),
                "bell": pane.bell,
            })
        };
        self.panes.iter().map(describe).collect()
    }
}
