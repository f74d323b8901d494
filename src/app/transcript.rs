//! The layer of the transcript: its view, the cards that Lua draws for it, its images and its search bar.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};

use super::context::Context;
use super::layer::{self, Layer};
use super::pacing::Damage;
use crate::composer::Editor;
use crate::engine::Engine;
use crate::harness::SessionId;
use crate::log::{Body, EntryId, Level, ToolStatus, Transcript};
use crate::render::transcript::{Release, Scene, TranscriptView, is_settled, source};
use crate::render::view::Node;
use crate::render::{self, Canvas, Piece, Row, Theme};
use crate::script::{CardProps, Props, View};
use crate::terminal::{MouseButton, MouseEvent, MouseEventKind};
use crate::tr;

/// Rows written to the scrollback between two looks at the keyboard.
const PRINTED_AT_ONCE: usize = 1000;
/// Of each tool result, in the scrollback.
const PRINTED_ROWS: usize = 20;

pub struct TranscriptLayer {
    session: SessionId,
    pub view: TranscriptView,
    /// The trees that Lua has given.
    pub cards: HashMap<EntryId, Arc<Node>>,
    pub requested_cards: HashMap<EntryId, CardRequest>,
    /// The images that the agent has been asked for, by entry and place.
    requested_images: HashSet<(EntryId, usize)>,
    /// The theme that the view's rows were laid out in.
    theme: Arc<Theme>,
    is_dragging: bool,
    /// Whether it is being written to the terminal's scrollback, and the first entry that has not been.
    pub is_printing: bool,
    unprinted: EntryId,
}

pub struct CardRequest {
    props: CardProps,
    answered: bool,
}

impl CardRequest {
    /// Whether Lua has drawn the call as it ended.
    pub fn is_final(&self) -> bool {
        self.answered && self.props.call.status != ToolStatus::Running
    }
}

impl TranscriptLayer {
    pub fn new(session: SessionId) -> Self {
        Self {
            session,
            view: TranscriptView::default(),
            cards: HashMap::new(),
            requested_cards: HashMap::new(),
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
        (&mut self.view, Scene { transcript, cards: &self.cards, theme })
    }

    pub fn update(&mut self, cx: &mut Context) {
        if !Arc::ptr_eq(&self.theme, &cx.theme) {
            self.theme = cx.theme.clone();
            self.view.invalidate();
        }
        if self.is_printing {
            self.print_more(cx);
        }
    }

    /// `running` says that the call was still running when Lua drew it.
    pub fn set_card(&mut self, id: EntryId, tree: Option<Arc<Node>>, running: bool) {
        let Some(request) = self.requested_cards.get_mut(&id) else { return };
        request.answered = running == (request.props.call.status == ToolStatus::Running);
        match tree {
            Some(tree) => self.cards.insert(id, tree),
            None => self.cards.remove(&id),
        };
    }

    /// Whether Lua still owes a card that is in view.
    pub fn awaits_cards(&self) -> bool {
        let in_view = self.view.entries_shown();
        self.requested_cards.iter().any(|(id, request)| !request.answered && in_view.contains(id))
    }

    /// Asks for the cards near the viewport, and `inline` for those that are next to be printed. Lets the others
    /// go. Returns whether one in view is new.
    pub fn request_cards(&mut self, inline: bool, engine: &Engine) -> bool {
        let transcript = &engine.current().session.transcript;
        let mut wanted: HashMap<_, _> = self.view.wanted_cards(transcript).into_iter().collect();
        if inline {
            wanted.extend(self.view.unprinted(transcript).map(|id| (id, self.view.card_state(id))));
        }
        let looks = |props: &CardProps| (Arc::as_ptr(&props.call), props.expanded, props.compact, props.page);
        let mut earlier = std::mem::take(&mut self.requested_cards);
        let mut any_new = false;
        for (id, state) in wanted {
            let Some(Body::Tool(call)) = transcript.get(id).map(|entry| &entry.body) else { continue };
            let props = CardProps {
                call: call.clone(),
                expanded: state.expanded,
                compact: state.compact,
                page: state.page,
            };
            let before = earlier.remove(&id);
            if before.as_ref().is_none_or(|before| looks(&before.props) != looks(&props)) {
                engine.scripts.show(self.session, View::Card(id), Props::Card(props.clone()));
            }
            any_new |= before.is_none() && self.view.entries_shown().contains(&id);
            let answered =
                before.is_some_and(|before| before.answered && before.props.call.status == call.status);
            self.requested_cards.insert(id, CardRequest { props, answered });
        }
        for id in earlier.into_keys() {
            self.cards.remove(&id);
            engine.scripts.hide(self.session, View::Card(id));
        }
        any_new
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
            Scene { transcript: &conversation.session.transcript, cards: &HashMap::new(), theme: &theme };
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
        let scene = Scene { transcript, cards: &self.cards, theme: &cx.theme };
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
