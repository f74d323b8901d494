//! An ask, with what the user has done to it so far.

use std::time::Instant;

use ratatui::layout::Rect;

use super::describe;
use super::form::Form;
use super::guard::Guard;
use crate::app::areas::LayerId;
use crate::composer::{Editor, Layout};
use crate::engine::session::OpenAsk;
use crate::log::{Approval, AskKind};
use crate::render::view::ViewState;
use crate::render::{Row, Theme};

pub struct Asking {
    pub ask: OpenAsk,
    pub guard: Guard,
    /// `None` for an approval.
    pub form: Option<Form>,
    /// The reason for rejecting an approval, while the user writes it.
    pub reason: Option<Editor>,
    /// Whether an approval shows every argument of its call.
    pub shows_whole_call: bool,
    /// What is asked, which may be longer than the screen.
    pub details: ViewState,
    /// Whether the user has turned to it, so that it keeps the keys even while there is a draft.
    pub entered: bool,
    pub obstacle: Option<Obstacle>,

    /// Whether enough of it shows for anyone to have read it. This and the rest are set as it is laid out.
    pub fits: bool,
    /// Whether the details are longer than their room.
    pub scrolls: bool,
    pub heading: Vec<Row>,
    /// The row that says why it takes no keys, and has a question's keys.
    pub hint_row: Rect,
    pub options: Vec<OptionLine>,
    /// The answer or the reason in the user's own words, while it is in view.
    pub free_answer: Option<(Rect, Layout)>,
}

/// A row of an option in view.
pub struct OptionLine {
    pub option: usize,
    pub area: Rect,
    pub row: Row,
}

/// Why an ask takes no keys.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Obstacle {
    Covered(LayerId),
    Cramped,
    /// A question takes letters and Enter, and the writer of a draft may only have paused.
    Draft,
    Typing,
}

impl Asking {
    /// The command whose key leaves a draft for a question.
    pub const ENTER: &str = "question.next";

    pub fn new(ask: &OpenAsk, theme: &Theme) -> Self {
        let form = match &ask.kind {
            AskKind::Approval(_) => None,
            AskKind::Questions(questions) => Some(Form::new(questions.clone())),
        };
        let mut asking = Self {
            ask: ask.clone(),
            guard: Guard::new(Instant::now()),
            form,
            reason: None,
            shows_whole_call: false,
            details: ViewState::default(),
            entered: false,
            obstacle: Some(Obstacle::Typing),
            fits: false,
            scrolls: false,
            heading: Vec::new(),
            hint_row: Rect::default(),
            options: Vec::new(),
            free_answer: None,
        };
        asking.describe(theme);
        asking
    }

    pub fn approval(&self) -> Option<&Approval> {
        match &self.ask.kind {
            AskKind::Approval(approval) => Some(approval),
            AskKind::Questions(_) => None,
        }
    }

    /// Brings `details` in line with the question that is up.
    pub fn describe(&mut self, theme: &Theme) {
        let node = match self.approval() {
            Some(approval) => describe::approval(approval, self.shows_whole_call, theme),
            None => describe::question(self.form.as_ref().map(Form::question)),
        };
        self.details = ViewState::default();
        self.details.update(node.into());
    }
}
