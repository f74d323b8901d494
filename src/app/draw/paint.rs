//! Painting what has been laid out, from back to front. It changes nothing but the buffer.

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::style::Style;

use super::{lines, sequences};
use crate::app::areas::{Areas, LayerId};
use crate::app::frame::{Frame, Look};
use crate::app::keyboard::Keyboard;
use crate::app::notices::Notices;
use crate::app::panels::chrome;
use crate::app::tab::Tab;
use crate::app::{asks, panes};
use crate::engine::Conversation;
use crate::engine::session::Stage;
use crate::pty::{Colors, Cursor};
use crate::render::transcript::Scene;
use crate::render::{self, Canvas, Row};
use crate::script::Line;

/// The part to paint. The rest of the buffer still has the last frame.
pub enum Repaint {
    DraftText,
    Composer,
    TranscriptRows(Vec<usize>),
    Transcript,
    Panes,
    All,
}

/// Where the caret was last painted: in the focused text field, and in the focused pane.
#[derive(Default)]
pub struct Carets {
    pub text: Option<Position>,
    pub pane: Option<Cursor>,
}

/// All that a frame shows.
pub struct Picture<'a> {
    pub tab: &'a Tab,
    pub conversation: &'a Conversation,
    pub areas: &'a Areas,
    pub notices: &'a Notices,
    pub keyboard: &'a Keyboard,
    /// Inline, the rows that stand for the transcript.
    pub inline_tail: &'a [Row],
    pub look: Look<'a>,
    pub colors: Colors,
    /// How many steps spinners have taken.
    pub spins: u32,
}

impl Picture<'_> {
    /// Returns the area that was painted, and whether it has a spinner.
    pub fn paint(&self, part: &Repaint, carets: &mut Carets, buffer: &mut Buffer) -> (Rect, bool) {
        let (theme, tab) = (self.look.theme, self.tab);
        let spinner = &theme.spinner()[self.spins as usize % theme.spinner().len()];
        let frame = &mut Frame { buffer, canvas: Canvas { spinner, spinning: false }, look: self.look };
        let painted = match part {
            Repaint::DraftText => {
                let area = render::composer::text_area(&tab.composer.draft, self.areas.composer, theme);
                frame.clear(area, "background");
                let caret = render::composer::field(
                    &tab.composer.layout,
                    &self.placeholder(),
                    area,
                    theme,
                    frame.buffer,
                );
                self.offer_caret(LayerId::Composer, Some(caret), carets);
                area
            }
            Repaint::Composer => self.composer(carets, frame),
            Repaint::TranscriptRows(rows) => {
                tab.transcript.view.paint_changes(rows, theme, frame.buffer, &mut frame.canvas)
            }
            Repaint::Transcript => self.transcript(carets, frame),
            Repaint::Panes => panes::draw::paint(&tab.panes.set, false, self.colors, &mut carets.pane, frame),
            Repaint::All => self.everything(carets, frame),
        };
        // A hidden cursor rests on our first row, where a resize in mid-frame cannot make us lose our place.
        if !self.inline_tail.is_empty()
            && tab.focus() == LayerId::Composer
            && tab.composer.draft.is_empty()
            && let Some(caret) = carets.text.take()
        {
            frame.buffer.set_style(Rect::new(caret.x, caret.y, 1, 1), Style::new().reversed());
        }
        (painted, frame.canvas.spinning)
    }

    fn offer_caret(&self, layer: LayerId, caret: Option<Position>, carets: &mut Carets) {
        if self.tab.focus() == layer {
            carets.text = caret;
        }
    }

    fn everything(&self, carets: &mut Carets, frame: &mut Frame) -> Rect {
        let Self { tab, areas, look, .. } = *self;
        let screen = frame.buffer.area;
        *carets = Carets::default();
        frame.clear(screen, "background");
        self.transcript(carets, frame);
        self.composer(carets, frame);
        panes::draw::paint(&tab.panes.set, true, self.colors, &mut carets.pane, frame);
        lines::paint(Line::Header, tab, areas.header, frame);
        lines::paint(Line::Status, tab, areas.status, frame);
        frame.clear(areas.notices, "background");
        let notices = self.notices.rows(areas.notices.width, look.theme);
        render::paint_rows(&notices, areas.notices, frame.buffer, &mut frame.canvas);
        for (name, area) in areas.panels.iter().filter(|(_, area)| !area.is_empty()) {
            let Some((spec, panel)) = look.document.panels.get(name).zip(tab.panels.get(name)) else {
                continue;
            };
            let focused = tab.panels.focused().is_some_and(|panel| panel.name == *name);
            let caret = chrome::paint(spec, panel, focused, *area, frame);
            if focused {
                self.offer_caret(LayerId::Panels, caret, carets);
            }
        }
        if self.keyboard.pending.is_empty() {
            render::paint_rows(self.inline_tail, areas.body, frame.buffer, &mut frame.canvas);
        }
        render::composer::popup(&tab.composer.draft.completion, areas.popup, look.theme, frame.buffer);
        sequences::paint(tab, self.keyboard, areas.body, frame);
        // Last, so that nothing can be drawn over it.
        if let Some(asking) = &tab.ask.asking {
            frame.clear(areas.ask, "background");
            let caret = asks::draw::paint(asking, areas.ask, self.conversation.session.asks().len(), frame);
            self.offer_caret(LayerId::Ask, caret, carets);
        }
        screen
    }

    fn transcript(&self, carets: &mut Carets, frame: &mut Frame) -> Rect {
        let (layer, transcript) = (&self.tab.transcript, &self.conversation.session.transcript);
        if !self.areas.transcript.is_empty() {
            let scene = Scene { transcript, cards: &layer.requests.cards, theme: self.look.theme };
            self.offer_caret(
                LayerId::Transcript,
                layer.view.paint(scene, frame.buffer, &mut frame.canvas),
                carets,
            );
            if self.areas.transcript.height > 2 && layer.view.prompt_above(transcript).is_some() {
                lines::paint(Line::Pinned, self.tab, Rect { height: 1, ..self.areas.transcript }, frame);
            }
        }
        self.areas.transcript
    }

    fn composer(&self, carets: &mut Carets, frame: &mut Frame) -> Rect {
        let (layer, area) = (&self.tab.composer, self.areas.composer);
        let focused = self.tab.focus() == LayerId::Composer;
        let caret = render::composer::draw(
            &layer.draft,
            &layer.layout,
            &self.placeholder(),
            focused,
            area,
            self.look.theme,
            frame.buffer,
        );
        self.offer_caret(LayerId::Composer, (!area.is_empty()).then_some(caret), carets);
        area
    }

    fn placeholder(&self) -> String {
        let (Look { theme, keys, .. }, session) = (self.look, &self.conversation.session);
        if !self.tab.composer.draft.is_empty() {
            return String::new();
        }
        let with_key = |text: &str, command: &str| Some(theme.format(text, &[keys.get(command)?]));
        let text = if self.tab.panes.set.focused().is_some() {
            with_key("%s returns here", "pane.show")
        } else if session.facts.read_only.is_some() {
            session.facts.read_only.clone()
        } else if !self.conversation.is_idle() {
            with_key("Queue a message, or steer with %s", "turn.steer")
        } else if session.unsent().iter().any(|unsent| unsent.stage == Stage::Held) {
            with_key("%s sends what is held", "turn.submit")
        } else {
            None
        };
        text.unwrap_or_else(|| theme.translate("Ask anything, or / for commands").to_owned())
    }
}
