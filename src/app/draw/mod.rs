//! Making a frame: lay out what was damaged, ask Lua for the cards that this needs, paint, and present.

mod inline;
mod layout;
mod lines;
mod paint;
mod sequences;

use std::collections::BTreeMap;
use std::time::Instant;

use ratatui::layout::Position;
use serde_json::json;

pub use self::inline::Inline;
pub use self::layout::tile_screen;
use self::paint::{Carets, Picture, Repaint};
use super::areas::{Areas, LayerId};
use super::context::Context;
use super::frame::Look;
use super::pacing::Damage;
use super::panels::Content;
use super::panes;
use super::tab::Tab;
use crate::log::Level;
use crate::render;
use crate::terminal::crash;
use crate::tr;

/// What lasts from one frame to the next.
#[derive(Default)]
pub struct Painter {
    pub inline: Inline,
    carets: Carets,
    /// The width of the conversation and the panels on screen, as Lua last got them.
    published: (u16, BTreeMap<String, bool>),
    /// Whether the last draft that was laid out starts with `!`.
    was_marked: bool,
}

impl Painter {
    pub fn frame_if_due(&mut self, tab: &mut Tab, cx: &mut Context) {
        if let Err(report) = crash::contain(|| self.draw_if_due(tab, cx)) {
            frame_lost(&report, cx);
        }
    }

    fn draw_if_due(&mut self, tab: &mut Tab, cx: &mut Context) {
        let now = Instant::now();
        let awaits_views =
            tab.transcript.awaits_cards() || tab.panels.iter().any(|panel| panel.content == Content::Awaited);
        let Some(mut damage) = cx.pacing.due(now, awaits_views) else { return };
        if !cx.terminal.is_shown() {
            return cx.pacing.drawn(now, Damage::All, false);
        }
        if damage != Damage::All && !can_draw_in_place(damage, tab, cx) {
            damage = Damage::All;
        }
        let repaint = self.lay_out(damage, tab, cx);
        tab.transcript.publish_prompt(&cx.engine);
        if matches!(damage, Damage::Transcript | Damage::All)
            && tab.transcript.request_cards(self.inline.is_drawn(), cx)
            && cx.pacing.wait_for_views(now)
        {
            return;
        }

        let picture = Picture {
            tab,
            conversation: cx.engine.current(),
            areas: &cx.areas,
            notices: &cx.notices,
            keyboard: &cx.keyboard,
            inline_tail: self.inline.tail(),
            look: Look::of(&cx.engine, &cx.theme),
            colors: panes::draw::colors(&cx.theme, cx.terminal.capabilities().light == Some(true)),
            spins: cx.pacing.spins(now),
        };
        let (painted, spinning) = picture.paint(&repaint, &mut self.carets, cx.terminal.buffer());
        let caret = self.prepare_terminal(tab, cx);
        cx.terminal.present(painted.top()..painted.bottom(), caret);
        cx.pacing.drawn(now, damage, spinning && cx.theme.spinner().len() > 1);
        if matches!(damage, Damage::Panes | Damage::All) {
            cx.pacing.panes_painted();
        }
        if tab.transcript.view.wants_frame(&cx.engine.current().session.transcript) || self.inline.has_backlog
        {
            cx.damage(Damage::Transcript);
            cx.pacing.hurry();
        }
        tab.transcript.request_images(cx);
    }

    /// Lays out as little as `damage` allows, and says what must then be painted.
    fn lay_out(&mut self, damage: Damage, tab: &mut Tab, cx: &mut Context) -> Repaint {
        let is_marked = tab.composer.draft.editor.text().starts_with('!');
        let was_marked = std::mem::replace(&mut self.was_marked, is_marked);
        match damage {
            Damage::Panes => Repaint::Panes,
            Damage::Composer => {
                layout::fit_composer(tab, cx);
                // Until its text scrolls or starts with `!`, an edit cannot change the composer's border.
                let scrolls = cx.areas.composer.height >= cx.areas.composer_limit;
                if scrolls || is_marked || was_marked { Repaint::Composer } else { Repaint::DraftText }
            }
            Damage::Transcript => {
                let (view, scene) = tab.transcript.with(&cx.engine.current().session.transcript, &cx.theme);
                if !cx.areas.transcript.is_empty()
                    && let Some(rows) = view.lay_out_changes(scene)
                {
                    return Repaint::TranscriptRows(rows);
                }
                view.lay_out(scene, cx.areas.transcript);
                Repaint::Transcript
            }
            Damage::All => {
                cx.areas = layout::divide_screen(tab, cx);
                self.inline.choose_screen(tab, cx);
                layout::fit_layers(tab, cx);
                tab.update_ask(cx);
                self.publish_layout(cx);
                Repaint::All
            }
        }
    }

    /// Tells Lua how wide the conversation is, and which panels are on screen.
    fn publish_layout(&mut self, cx: &Context) {
        let panels = cx.areas.panels.iter().map(|(name, _)| (name.clone(), true));
        let layout = (cx.areas.composer.width, panels.collect());
        if self.published != layout {
            cx.engine.scripts.fact(None, "conversation_width", layout.0.into());
            cx.engine.scripts.fact(None, "panels", json!(layout.1));
            self.published = layout;
        }
    }

    /// Sets the terminal up for the layer that has the focus, and returns where its caret goes.
    fn prepare_terminal(&self, tab: &mut Tab, cx: &mut Context) -> Option<Position> {
        let focus = tab.focus();
        cx.terminal.set_masked(tab.panels.focused().is_some_and(|panel| panel.view.is_masked()));
        let pty = if focus == LayerId::Panes { tab.panes.focused_pty() } else { None };
        let has_cursor = pty.is_some_and(|pty| pty.is_live() || pty.screen().is_browsing());
        let cursor = if has_cursor { self.carets.pane } else { None };
        let wants_motion = pty.is_some_and(|pty| pty.is_live() && pty.screen().wants_mouse_motion());
        cx.terminal.set_program_modes(cursor.map_or(0, |cursor| cursor.shape), wants_motion);
        if focus == LayerId::Panes { cursor.map(|cursor| cursor.position) } else { self.carets.text }
    }
}

fn can_draw_in_place(damage: Damage, tab: &Tab, cx: &Context) -> bool {
    let draft = &tab.composer.draft;
    let Areas { composer: area, composer_limit, overlaid, .. } = cx.areas;
    let moves_tail = damage == Damage::Transcript && cx.is_inline();
    !overlaid
        && !moves_tail
        && !draft.completion.is_open()
        && render::composer::height(draft, area.width, composer_limit, &cx.theme) == area.height
}

/// Only a new report asks for another frame, so a panic in every frame cannot spin.
pub fn frame_lost(report: &crash::Report, cx: &mut Context) {
    let text = tr!("A frame could not be drawn. Crash report: %s", report.location);
    cx.pacing.drawn(Instant::now(), Damage::All, false);
    // The buffer is half painted, so the next frame must be a whole one.
    cx.areas.overlaid = true;
    crash::contain(|| cx.terminal.present_banner(&text)).ok();
    if report.is_new {
        cx.notify(Level::Error, text);
    }
}
