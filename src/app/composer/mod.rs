//! The layer of the composer: the draft, its completion popup and its attachments.

mod attachments;
mod completion;
pub mod external;
mod saving;
mod slash;

use std::path::PathBuf;
use std::sync::Arc;

use ratatui::layout::Position;
use serde_json::json;

pub use self::attachments::Attachments;
use self::completion::Completer;
pub use self::saving::Saving;
use super::context::Context;
use super::drafts::DraftWriter;
use super::layer::{self, Layer};
use super::pacing::Damage;
use crate::composer::vim::Mode;
use crate::composer::{Composer, Edit, Editor, Extent, Layout, Motion, images};
use crate::engine::session::Delivery;
use crate::engine::{Conversation, ReplyTo};
use crate::harness::SessionId;
use crate::render;
use crate::script::Binding;
use crate::terminal::{MouseButton, MouseEvent, MouseEventKind};

pub struct ComposerLayer {
    session: SessionId,
    pub draft: Composer,
    pub completer: Completer,
    pub attachments: Attachments,
    pub saving: Saving,
    /// While a message from the queue is edited, what puts it back in its place.
    pub requeue: Option<Delivery>,
    /// The file in which the user's editor has the draft.
    pub editing: Option<PathBuf>,
    /// The commands that wait for the editor to end.
    pub awaiting_editor: Vec<ReplyTo>,
    /// What the history panel last listed.
    pub listed_history: Vec<Arc<str>>,
    /// The rows of the draft that are in view.
    pub layout: Layout,
    is_dragging: bool,
    /// The fact `mode`, as Lua last heard it.
    published_mode: Option<Mode>,
}

impl ComposerLayer {
    pub fn new(session: SessionId) -> Self {
        Self {
            session,
            draft: Composer::default(),
            completer: Completer::default(),
            attachments: Attachments::new(session),
            saving: Saving::default(),
            requeue: None,
            editing: None,
            awaiting_editor: Vec::new(),
            listed_history: Vec::new(),
            layout: Layout::default(),
            is_dragging: false,
            published_mode: None,
        }
    }

    /// Brings the mode, the completion and the attachments in line with the draft. Cheap when nothing has changed.
    pub fn update(&mut self, has_focus: bool, cx: &mut Context) {
        let is_modal = cx.engine.document.keymap.has_context("normal");
        let Composer { vim, editor, .. } = &mut self.draft;
        if !is_modal && vim.mode() != Mode::Insert {
            vim.reset(editor);
        }
        vim.sync_mode(editor);
        let mode = is_modal.then_some(vim.mode());
        if std::mem::replace(&mut self.published_mode, mode) != mode {
            cx.engine.scripts.fact(Some(self.session), "mode", json!(mode));
        }
        self.attachments.update(&mut self.draft, cx);
        let is_typing = has_focus && self.draft.vim.mode() == Mode::Insert;
        self.completer.follow(is_typing, &mut self.draft, cx);
    }

    /// Hands `writer` what has changed.
    pub fn save(&mut self, conversation: &Conversation, writer: &mut DraftWriter) {
        self.saving.save(&self.draft, self.editing.as_deref(), conversation, writer);
    }

    /// Shows the older or the newer entry of the history.
    pub fn recall(&mut self, older: bool, cx: &Context) {
        match cx.engine.conversation(self.session) {
            Ok(conversation) if older => self.draft.recall_older(|| cx.history.of(conversation.cwd())),
            _ => self.draft.recall_newer(),
        }
        if self.draft.is_browsing() && cx.history.shell_lines.contains(&*self.draft.text()) {
            self.draft.set_shell_line(true);
        }
    }
}

impl Layer for ComposerLayer {
    fn wants_focus(&self) -> bool {
        true
    }

    fn key_contexts(&self) -> Vec<String> {
        layer::contexts(&[self.draft.contexts(), vec!["composer", "editor", "transcript"]].concat())
    }

    fn edit(&mut self, change: &mut dyn FnMut(&mut Editor)) {
        change(&mut self.draft.editor);
    }

    fn type_text(&mut self, text: &str) {
        self.draft.type_text(text);
    }

    fn paste(&mut self, text: &str, cx: &mut Context) {
        match images::dropped(text) {
            Some(paths) => self.attachments.read_files(paths, Some(text.to_owned()), ReplyTo::User, cx),
            None => attachments::paste_text(text, &mut self.draft, cx),
        }
    }

    fn mouse(&mut self, event: MouseEvent, cx: &mut Context) {
        let at = Position::new(event.column, event.row);
        let text = render::composer::text_area(&self.draft, cx.areas.composer, &cx.theme);
        let list = render::composer::popup_list(&self.draft.completion, cx.areas.popup);
        let Composer { editor, completion, .. } = &mut self.draft;
        // One row past an edge scrolls by one row.
        let row = (i32::from(at.y) - i32::from(text.y)).clamp(-1, text.height.into());
        let column = at.x.saturating_sub(text.x);
        match (event.kind, layer::wheel_rows(event)) {
            (_, Some(rows)) if list.contains(at) => _ = completion.step(rows.signum() as isize),
            (_, Some(rows)) if text.height > 1 => {
                editor.apply(Edit::Move(if rows < 0 { Motion::Up } else { Motion::Down }));
            }
            (MouseEventKind::Down(MouseButton::Left), _) if list.contains(at) => {
                let item = completion.top + usize::from(at.y - list.y);
                if item < completion.items.len() {
                    completion.selected = Some(item);
                    cx.engine.run(self.session, &Binding::new("completion.choose"));
                }
            }
            (MouseEventKind::Down(MouseButton::Left), _) if cx.areas.composer.contains(at) => {
                let position = editor.position_at(column, row.clamp(0, i32::from(text.height.max(1)) - 1));
                self.is_dragging = !editor.unfold(position);
                if self.is_dragging {
                    editor.place(position);
                }
                completion.close();
            }
            (MouseEventKind::Drag(MouseButton::Left), _) if self.is_dragging => {
                let position = editor.position_at(column, row);
                editor.select(editor.anchor().unwrap_or(editor.caret()), position, Extent::Between);
            }
            (MouseEventKind::Up(MouseButton::Left), _) => self.is_dragging = false,
            _ => return,
        }
        cx.damage(Damage::All);
    }
}
