//! The layer of the transcript: its view, its cards, its images and its search bar.

use std::collections::HashSet;
use std::sync::Arc;

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};

use super::cards::CardRequests;
use super::context::Context;
use super::layer::{self, Layer};
use super::pacing::Damage;
use crate::composer::Editor;
use crate::engine::Engine;
use crate::harness::SessionId;
use crate::log::{Body, EntryId, Level, Transcript};
use crate::render::transcript::{Cards, Release, Scene, TranscriptView, is_settled, source};
use crate::render::{self, Canvas, Piece, Row, Theme};
use crate::terminal::{MouseButton, MouseEvent, MouseEventKind};
use crate::tr;

/// Rows written to the scrollback between two looks at the keyboard.
const PRINTED_AT_ONCE: usize = 1000;
/// Of each tool result, in the scrollback.
const PRINTED_ROWS: usize = 20;
/// Enough of a prompt to fill a row.
const PINNED_BYTES: usize = 1000;

pub struct TranscriptLayer {
    session: SessionId,
    pub view: TranscriptView,
    pub requests: CardRequests,
    /// The prompt that Lua was last told is above the view.
    published_prompt: Option<EntryId>,
    /// The images that the agent has been asked for, by entry and place.
    requested_images: HashSet<(EntryId, usize)>,
    /// The theme that the view's rows were laid out in.
    theme: Arc<Theme>,
    is_dragging: bool,
    /// Whether it is being written to the terminal's scrollback, and the first entry that has not been.
    pub is_printing: bool,
    unprinted: EntryId,
}

impl TranscriptLayer {
    pub fn new(session: SessionId) -> Self {
        Self {
            session,
            view: TranscriptView::default(),
            requests: CardRequests::default(),
            published_prompt: None,
            requested_images: HashSet::new(),
            theme: Arc::default(),
            is_dragging: false,
            is_printing: false,
            unprinted: EntryId::MIN,
        }
    }

    /// The view, with what it shows.
    pub fn with<'a>(
        &'a mut self,
        transcript: &'a Transcript,
        theme: &'a Theme,
    ) -> (&'a mut TranscriptView, Scene<'a>) {
        (&mut self.view, Scene { transcript, cards: &self.requests.cards, theme })
    }

    pub fn update(&mut self, cx: &mut Context) {
        if !Arc::ptr_eq(&self.theme, &cx.theme) {
            self.theme = cx.theme.clone();
            self.view.invalidate();
        }
        self.requests.cards.rules = Some(cx.engine.document.clone());
        if self.is_printing {
            self.print_more(cx);
        }
    }

    /// Whether Lua still owes a card that is in view.
    pub fn awaits_cards(&self) -> bool {
        self.requests.awaits(self.view.entries_shown())
    }

    /// Asks for the cards near the view, and `inline` for those that are next to be printed. Returns whether one
    /// in view is new.
    pub fn request_cards(&mut self, inline: bool, cx: &mut Context) -> bool {
        let (view, scene) = self.with(&cx.engine.current().session.transcript, &cx.theme);
        let wanted = view.wanted_cards(scene, inline);
        self.requests.request(wanted, self.view.entries_shown(), self.session, &mut cx.engine)
    }

    /// Tells Lua which prompt the first row in view answers.
    pub fn publish_prompt(&mut self, engine: &Engine) {
        let transcript = &engine.current().session.transcript;
        let above = self.view.prompt_above(transcript);
        if std::mem::replace(&mut self.published_prompt, above) != above {
            let text = match above.and_then(|id| transcript.get(id)).map(|entry| &entry.body) {
                Some(Body::User { text, .. }) => Some(text.slice(0..PINNED_BYTES)),
                _ => None,
            };
            let text = text.as_deref().map(|text| text.trim_end_matches(char::REPLACEMENT_CHARACTER));
            engine.scripts.fact(Some(self.session), "prompt_above", text.into());
        }
    }

    /// Asks the agent for the images in view that it holds.
    pub fn request_images(&mut self, cx: &mut Context) {
        let session = &cx.engine.current().session;
        if !render::image::can_show(&cx.theme) || session.id.is_none() {
            return;
        }
        let mut lacking = Vec::new();
        for id in self.view.entries_shown() {
            let Some(Body::User { images, .. }) = session.transcript.get(id).map(|entry| &entry.body) else {
                continue;
            };
            for (index, image) in images.iter().enumerate().filter(|(_, image)| image.data.is_empty()) {
                if let Some(attachment) = &image.attachment
                    && self.requested_images.insert((id, index))
                {
                    lacking.push((id, index, attachment.clone()));
                }
            }
        }
        for (id, index, attachment) in lacking {
            if let Ok(session) = cx.engine.session_mut(self.session) {
                session.load_image(id, index, attachment);
            }
        }
    }

    /// Writes some of the settled entries that have not been written before.
    fn print_more(&mut self, cx: &mut Context) {
        let Ok(conversation) = cx.engine.conversation(self.session) else { return };
        let mut theme = Theme::clone(&cx.theme);
        theme.graphics = None;
        let width = cx.terminal.size().width;
        let scene =
            Scene { transcript: &conversation.session.transcript, cards: &Cards::default(), theme: &theme };
        let (mut view, mut rows) = (TranscriptView::default(), Vec::new());
        self.unprinted = self.unprinted.max(scene.transcript.ids().start);
        while rows.len() < PRINTED_AT_ONCE
            && let Some(entry) = scene.transcript.get(self.unprinted).filter(|entry| is_settled(&entry.body))
        {
            rows.extend(view.entry_rows(scene, self.unprinted, width));
            rows.extend(result_rows(&entry.body, width, &theme));
            self.unprinted += 1;
        }
        for rows in rows.chunks(PRINTED_AT_ONCE) {
            let mut buffer = Buffer::empty(Rect::new(0, 0, width, rows.len() as u16));
            render::paint_rows(rows, buffer.area, &mut buffer, &mut Canvas::default());
            cx.terminal.print(&buffer);
        }
        self.is_printing = rows.len() >= PRINTED_AT_ONCE;
        if self.is_printing {
            cx.terminal.waker().send(());
        } else {
            cx.notify(
                Level::Success,
                tr!("The transcript is in the terminal's scrollback, behind this screen"),
            );
        }
    }
}

impl Layer for TranscriptLayer {
    fn wants_focus(&self) -> bool {
        self.view.is_searching()
    }

    fn key_contexts(&self) -> Vec<String> {
        layer::contexts(if self.wants_focus() { &["search", "editor", "transcript"] } else { &[] })
    }

    fn edit(&mut self, change: &mut dyn FnMut(&mut Editor)) {
        self.view.search_editor().map(change);
    }

    fn mouse(&mut self, event: MouseEvent, cx: &mut Context) {
        let at = Position::new(event.column, event.row);
        let transcript = &cx.engine.current().session.transcript;
        let scene = Scene { transcript, cards: &self.requests.cards, theme: &cx.theme };
        match (event.kind, layer::wheel_rows(event)) {
            (_, Some(rows)) => self.view.scroll(scene, rows),
            (MouseEventKind::Down(MouseButton::Left), _) => {
                self.is_dragging = true;
                self.view.press(at);
            }
            (MouseEventKind::Drag(MouseButton::Left), _) if self.is_dragging => self.view.drag(scene, at),
            (MouseEventKind::Up(_), _) if self.is_dragging => {
                self.is_dragging = false;
                if self.view.release(scene) == Release::Selected
                    && let Some(text) = self.view.selected_text(scene)
                {
                    cx.terminal.copy(text);
                }
            }
            _ => return,
        }
        cx.damage(Damage::All);
    }
}

/// The start of a tool's result. Lua draws cards only near the view, so the scrollback gets them plain.
fn result_rows(body: &Body, width: u16, theme: &Theme) -> Vec<Row> {
    const INDENT: usize = 3;
    let Body::Tool(call) = body else { return Vec::new() };
    let (text, room) = (source::outcome(call), usize::from(width).saturating_sub(INDENT));
    let start = &text[..text.floor_char_boundary(PRINTED_ROWS * room * 8)];
    let mut rows = render::wrap_anywhere(&[Piece::new(start, theme.tone("muted"))], room);
    if rows.len() > PRINTED_ROWS {
        rows.truncate(PRINTED_ROWS);
        rows.push(Row::new(vec![Piece::decoration(theme.glyph("gap"), theme.tone("muted"))]));
    }
    rows.into_iter().filter(|_| !text.is_empty()).map(|row| row.indent(INDENT)).collect()
}
