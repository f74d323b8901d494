//! Painting a frame. Only what was damaged is painted again, as long as nothing has moved.

mod frame;
mod inline;
mod layout;
mod lines;
mod panel;
mod sequences;

use std::time::Instant;

pub use frame::{Frame, stack};
pub use inline::Inline;
pub use layout::Areas;
use ratatui::layout::{Position, Rect};

use super::input::Focus;
use super::panes;
use super::{App, Damage};
use crate::render::transcript::Scene;
use crate::render::{self, Canvas};
use crate::script::Line;
use crate::session::{Run, Stage};
use crate::terminal::crash;

impl App {
    pub(super) fn frame_if_due(&mut self) {
        if let Err(report) = crash::contain(|| self.draw_if_due()) {
            self.frame_lost(&report);
        }
    }

    /// Only a new report asks for another frame, so a panic in every frame cannot spin.
    pub(super) fn frame_lost(&mut self, report: &crash::Report) {
        let text = self.theme.format("A frame could not be drawn. Crash report: %s", &[&report.location]);
        self.pacing.drawn(Instant::now(), Damage::All, false);
        // The buffer is half painted, so the next frame must be a whole one.
        self.areas.overlaid = true;
        crash::contain(|| self.terminal.present_banner(&text)).ok();
        if report.is_new {
            self.notify(crate::log::Level::Error, &text);
        }
    }

    fn draw_if_due(&mut self) {
        let now = Instant::now();
        let Some(mut damage) = self.pacing.due(now, self.awaits_views()) else { return };
        if !self.terminal.is_shown() {
            return self.pacing.drawn(now, Damage::All, false);
        }
        let moves_tail = damage == Damage::Transcript && self.is_inline();
        if moves_tail || (damage != Damage::All && !self.can_draw_in_place()) {
            damage = Damage::All;
        }
        if damage == Damage::All {
            self.areas = self.lay_out();
            self.choose_screen();
        }
        let (painted, spinning) = self.paint(damage, now);
        let spinning = self.paint_tail(damage, now) || spinning;
        let new_cards = matches!(damage, Damage::Transcript | Damage::All) && self.request_cards();
        if new_cards && self.pacing.wait_for_views(now) {
            return;
        }
        let masked = self.focus() == Focus::Panel && self.edit(|editor| editor.is_masked()) == Some(true);
        self.terminal.set_masked(masked);
        let pane_caret = self.suit_pane();
        if self.focus() == Focus::Pane {
            self.areas.caret = pane_caret;
        }
        self.terminal.present(painted.top()..painted.bottom(), self.areas.caret);
        self.pacing.drawn(now, damage, spinning && self.theme.spinner().len() > 1);
        let tab = self.current();
        if tab.transcript.wants_frame(&tab.session.transcript) {
            self.damage(Damage::Transcript);
        }
        self.keep_reading();
    }

    fn can_draw_in_place(&self) -> bool {
        let composer = &self.current().composer;
        let Areas { composer: area, composer_limit, overlaid, .. } = self.areas;
        !overlaid
            && !composer.completion.is_open()
            && render::composer::height(composer, area.width, composer_limit, &self.theme) == area.height
    }

    /// Returns the area that was painted, and whether it has a spinner.
    fn paint(&mut self, damage: Damage, now: Instant) -> (Rect, bool) {
        let focus = self.focus();
        let when = self.ask_listens_when();
        let takes_keys = when.as_deref().map_or(Ok(()), Err);
        let placeholder = self.placeholder();
        let following = self.following_keys();
        let colors = panes::colors(&self.theme, self.terminal.capabilities().light == Some(true));
        let (tab, areas, theme) = (&mut self.tabs[self.current], &mut self.areas, &*self.theme);
        let spinner = &theme.spinner()[self.pacing.spins(now) as usize % theme.spinner().len()];
        let canvas = Canvas { spinner, spinning: false };
        let mut frame = Frame { buffer: self.terminal.buffer(), canvas, theme, hints: &self.hints };
        let mut cursor = areas.caret;
        let mut caret_of = |owner: Focus, caret: Option<Position>| {
            if owner == focus {
                cursor = caret;
            }
        };
        let (screen, transcript, composer) = (frame.buffer.area, areas.transcript, areas.composer);
        self.panes.frame_asked &= matches!(damage, Damage::Composer | Damage::Transcript);
        let scene = Scene { transcript: &tab.session.transcript, cards: &tab.cards, theme };
        if damage == Damage::Transcript
            && !transcript.is_empty()
            && let Some(painted) = tab.transcript.update(scene, frame.buffer, &mut frame.canvas)
        {
            return (painted, frame.canvas.spinning);
        }
        // Until its text scrolls, an edit cannot change the composer's border.
        if damage == Damage::Composer && composer.height < areas.composer_limit {
            let text = render::composer::text_area(&tab.composer, composer, theme);
            frame.clear(text, "background");
            let editor = &mut tab.composer.editor;
            let caret = render::composer::field(editor, &placeholder, text, theme, frame.buffer);
            areas.caret = if focus == Focus::Composer { Some(caret) } else { areas.caret };
            return (text, false);
        }
        let painted = match damage {
            Damage::Panes => return (tab.panes.draw(false, colors, &mut frame), false),
            Damage::Composer => composer,
            Damage::Transcript => transcript,
            Damage::All => screen,
        };
        frame.clear(painted, "background");
        if damage != Damage::Composer {
            caret_of(Focus::Search, tab.transcript.draw(scene, transcript, frame.buffer, &mut frame.canvas));
        }
        if damage != Damage::Transcript {
            let focused = focus == Focus::Composer;
            let caret = render::composer::draw(
                &mut tab.composer,
                &placeholder,
                focused,
                composer,
                theme,
                frame.buffer,
            );
            caret_of(Focus::Composer, Some(caret).filter(|_| !composer.is_empty()));
        }
        if damage == Damage::All {
            tab.panes.draw(true, colors, &mut frame);
            lines::draw(&self.document, Line::Header, tab, areas.header, &mut frame);
            lines::draw(&self.document, Line::Status, tab, areas.status, &mut frame);
            frame.clear(areas.notices, "background");
            render::paint_rows(
                &self.notices.rows(areas.notices.width, theme),
                areas.notices,
                frame.buffer,
                &mut frame.canvas,
            );
            caret_of(
                Focus::Panel,
                panel::draw_all(&self.document, &mut tab.panels, &areas.panels, &mut frame),
            );
            render::composer::popup(&mut tab.composer.completion, areas.popup, theme, frame.buffer);
            sequences::draw(&following, areas.body, &mut frame);
            // Last, so that nothing can be drawn over it.
            if let Some(asking) = &mut tab.asking {
                frame.clear(areas.ask, "background");
                caret_of(
                    Focus::Question,
                    asking.draw(areas.ask, tab.session.asks().len(), takes_keys, &mut frame),
                );
            }
        }
        areas.caret = cursor;
        (painted, frame.canvas.spinning)
    }

    fn placeholder(&self) -> String {
        let tab = self.current();
        if !tab.composer.is_empty() {
            return String::new();
        }
        let with_key = |text: &str, command: &str| Some(self.theme.format(text, &[self.hints.get(command)?]));
        let held = tab.session.unsent().iter().any(|unsent| unsent.stage == Stage::Held);
        let text = match tab.session.run() {
            _ if tab.panes.focused().is_some() => with_key("%s returns here", "pane.show"),
            _ if tab.session.read_only.is_some() => tab.session.read_only.clone(),
            Run::Idle if held => with_key("%s sends what is held", "turn.submit"),
            Run::Idle => None,
            _ => with_key("Queue a message, or steer with %s", "turn.steer"),
        };
        text.unwrap_or_else(|| self.theme.translate("Ask anything, or / for commands").to_owned())
    }
}
