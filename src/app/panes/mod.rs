//! The layer of a tab's terminal panes, among which the conversation is one more tile.

pub mod draw;
mod launch;
mod pane;
mod pointer;
mod set;

use serde_json::json;

pub use self::launch::{is_installed, launch, start_confined};
use self::pane::Pane;
use self::pointer::Pointer;
pub use self::set::PaneSet;
use self::set::PaneSummary;
use super::context::Context;
use super::layer::{self, Layer};
use super::pacing::Damage;
use crate::harness::SessionId;
use crate::log::Level;
use crate::pty::{Pty, Tile};
use crate::terminal::MouseEvent;
use crate::tr;

pub struct PaneLayer {
    session: SessionId,
    pub set: PaneSet,
    pointer: Pointer,
    /// The fact `panes`, as Lua last heard it.
    published: Option<Vec<PaneSummary>>,
    had_focus: bool,
}

impl PaneLayer {
    pub fn new(session: SessionId) -> Self {
        Self {
            session,
            set: PaneSet::default(),
            pointer: Pointer::default(),
            published: None,
            had_focus: false,
        }
    }

    pub fn focused_pty(&self) -> Option<&Pty> {
        self.set.focused().and_then(Pane::pty)
    }

    /// Gives input to the focused pane's program.
    pub fn send(&self, input: impl FnOnce(&Pty) -> anyhow::Result<()>, cx: &mut Context) {
        if let Some(Err(error)) = self.focused_pty().map(input) {
            cx.notify(Level::Error, error.to_string());
        }
    }

    /// Gives the focus to the conversation, whose tile has been clicked.
    pub fn leave(&mut self) {
        if self.set.is_shown() {
            self.set.focus(Tile::Conversation);
        }
    }

    /// Reacts to what the programs have done, and tells them of the focus.
    pub fn update(&mut self, has_focus: bool, cx: &mut Context) {
        // The user may have edited or committed there.
        if std::mem::replace(&mut self.had_focus, has_focus) && !has_focus {
            cx.engine.refresh_git(self.session);
        }
        let is_watched = has_focus && !cx.is_blurred;
        for pane in &mut self.set.panes {
            if pane.notice_denial() {
                let text = tr!(
                    "The sandbox stopped a write in pane %s. /terminal outside opens a shell without it.",
                    pane.number
                );
                cx.notify(Level::Warning, text);
                cx.damage(Damage::All);
            }
            let had_rung = pane.bell;
            if pane.follow(is_watched && pane.tile() == self.set.focus) {
                cx.damage(Damage::All);
            }
            if pane.bell && !had_rung && cx.engine.document.settings.alerts && cx.terminal.is_unwatched() {
                cx.terminal.bell();
            }
        }
        let summary = Some(self.set.summary());
        if self.published != summary {
            cx.engine.scripts.fact(Some(self.session), "panes", json!(summary));
            self.published = summary;
        }
        if cx.engine.current().id == self.session {
            if self.set.arranged.tiles.iter().any(|&(tile, _)| self.set.is_stale(tile)) {
                cx.pacing.damage_panes();
            }
            // Panes pace their own output, so an echo need not wait for anything.
            if self.set.is_stale(self.set.focus) {
                cx.pacing.hurry();
            }
        }
    }
}

impl Layer for PaneLayer {
    fn wants_focus(&self) -> bool {
        self.set.focused().is_some()
    }

    /// None while a program has the keys.
    fn key_contexts(&self) -> Vec<String> {
        layer::contexts(match self.focused_pty() {
            Some(pty) if pty.screen().is_browsing() => &["scrollback"],
            Some(pty) if pty.is_live() => &[],
            _ if self.wants_focus() => &["empty_pane"],
            _ => &[],
        })
    }

    fn paste(&mut self, text: &str, cx: &mut Context) {
        self.send(|pty| pty.paste(text), cx);
    }

    fn mouse(&mut self, event: MouseEvent, cx: &mut Context) {
        if !self.set.is_shown() {
            return;
        }
        let before = self.set.layout.clone();
        if let Some(selected) = self.pointer.point(event, &mut self.set) {
            cx.terminal.copy(selected);
        }
        if before != self.set.layout {
            cx.damage(Damage::All);
        }
    }
}
