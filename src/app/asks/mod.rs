//! The layer of the approval or question that the user is looking at. The core draws it, so that no Lua can
//! change what is asked or answer for the user.

mod asking;
pub mod choices;
mod describe;
pub mod draw;
mod form;
mod guard;

use std::time::Instant;

use ratatui::layout::Position;

pub use self::asking::{Asking, Obstacle};
pub use self::form::Form;
use self::guard::Guard;
use super::areas::LayerId;
use super::context::Context;
use super::layer::{self, Layer};
use super::pacing::Damage;
use crate::composer::Editor;
use crate::harness::SessionId;
use crate::script::Binding;
use crate::terminal::{MouseButton, MouseEvent, MouseEventKind};

pub struct AskLayer {
    session: SessionId,
    /// The oldest of the session's asks.
    pub asking: Option<Asking>,
    /// An ask that was out of sight has not been read, and keys typed ahead were not meant for it.
    pub is_out_of_sight: bool,
}

impl AskLayer {
    pub fn new(session: SessionId) -> Self {
        Self { session, asking: None, is_out_of_sight: false }
    }

    /// Puts the session's oldest ask in front of the user. What was typed for the last one and not sent is given
    /// back: a held letter may be the first of a word, and the rest of a reason is about to reach the composer.
    pub fn follow(&mut self, cx: &mut Context) -> Option<String> {
        if cx.terminal.is_shown()
            && std::mem::take(&mut self.is_out_of_sight)
            && let Some(asking) = &mut self.asking
        {
            asking.guard = Guard::new(Instant::now());
        }
        let oldest = cx.engine.conversation(self.session).ok()?.session.asks().first();
        if oldest.map(|ask| ask.id) == self.asking.as_ref().map(|asking| asking.ask.id) {
            return None;
        }
        let next = oldest.map(|ask| Asking::new(ask, &cx.theme));
        cx.damage(Damage::All);
        let mut last = std::mem::replace(&mut self.asking, next)?;
        let typed = match last.reason {
            Some(reason) => reason.text().to_owned(),
            None => last.guard.release()?.key.text()?.into(),
        };
        cx.keyboard.typed_at = Some(Instant::now());
        Some(typed)
    }

    /// Works out whether the ask takes keys, given the layer that `cover`s it. Returns whether that has changed.
    /// The keys and the hint both go by this, so they cannot disagree.
    pub fn listen(
        &mut self,
        cover: Option<LayerId>,
        has_draft: bool,
        typed_at: Option<Instant>,
        now: Instant,
    ) -> bool {
        let Some(asking) = &mut self.asking else { return false };
        if let Some(at) = typed_at {
            asking.guard.typed(at);
        }
        let obstacle = if let Some(layer) = cover {
            Some(Obstacle::Covered(layer))
        } else if !asking.fits {
            Some(Obstacle::Cramped)
        } else if !asking.guard.takes_keys(now) {
            Some(Obstacle::Typing)
        } else if asking.form.is_some() && !asking.entered && has_draft {
            Some(Obstacle::Draft)
        } else {
            None
        };
        std::mem::replace(&mut asking.obstacle, obstacle) != obstacle
    }

    /// The ask, once it takes keys.
    pub fn listening(&self) -> Option<&Asking> {
        self.asking.as_ref().filter(|asking| asking.obstacle.is_none())
    }

    pub fn deadline(&self) -> Option<Instant> {
        let asking = self.asking.as_ref()?;
        asking.guard.deadline(asking.obstacle == Some(Obstacle::Typing))
    }
}

impl Layer for AskLayer {
    /// An approval binds a few keys, and leaves the rest to the composer until a reason is being written.
    fn wants_focus(&self) -> bool {
        self.listening().is_some_and(|asking| asking.form.is_some() || asking.reason.is_some())
    }

    fn key_contexts(&self) -> Vec<String> {
        match self.listening() {
            None => Vec::new(),
            Some(Asking { reason: Some(_), .. }) => layer::contexts(&["rejection", "editor", "transcript"]),
            Some(Asking { form: None, .. }) => layer::contexts(&["approval"]),
            Some(_) => layer::contexts(&["question", "editor", "transcript"]),
        }
    }

    fn edit(&mut self, change: &mut dyn FnMut(&mut Editor)) {
        let Some(Asking { form, reason, .. }) = &mut self.asking else { return };
        if let Some(editor) = form.as_mut().and_then(Form::start_writing).or(reason.as_mut()) {
            change(editor);
        }
    }

    fn mouse(&mut self, event: MouseEvent, cx: &mut Context) {
        let Some(asking) = &mut self.asking else { return };
        if let Some(rows) = layer::wheel_rows(event) {
            asking.details.wheel(Position::new(event.column, event.row), rows);
            cx.damage(Damage::All);
        } else if event.kind == MouseEventKind::Down(MouseButton::Left)
            && let Some(form) = &mut asking.form
            && let Some(line) = asking.options.iter().find(|line| line.area.y == event.row)
        {
            let again = form.cursor() == line.option;
            asking.entered = true;
            form.point_at(line.option);
            if form.question().multiple {
                form.toggle();
            } else if again && !form.is_writing() && asking.guard.takes_keys(Instant::now()) {
                cx.engine.run(self.session, &Binding::new("question.accept"));
            }
            cx.damage(Damage::All);
        }
    }
}
