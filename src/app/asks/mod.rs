//! The approval or question that the user is looking at. The core draws it, so that no Lua can
//! change what is asked or answer for the user.

mod describe;
mod draw;
mod form;
mod guard;
mod listening;

use std::time::Instant;

pub use form::Form;
pub use guard::Guard;

use crate::log::{Ask, AskKind, ChoiceKind};
use crate::render::Theme;
use crate::render::view::ViewState;

/// The oldest of a session's asks, with what the user has done to it so far.
pub struct Asking {
    pub ask: Ask,
    pub guard: Guard,
    /// `None` for an approval.
    pub form: Option<Form>,
    /// What is asked, which may be longer than the screen.
    pub details: ViewState,
    /// Whether it was, when last drawn.
    pub scrolls: bool,
    /// Whether the user has turned to it, so that it keeps the keys even while there is a draft.
    pub entered: bool,
}

impl Asking {
    pub fn new(ask: &Ask, theme: &Theme, now: Instant) -> Self {
        let form = match &ask.kind {
            AskKind::Approval(_) => None,
            AskKind::Questions(questions) => Some(Form::new(questions.clone())),
        };
        let mut asking = Self {
            ask: ask.clone(),
            guard: Guard::new(now),
            form,
            details: ViewState::default(),
            scrolls: false,
            entered: false,
        };
        asking.describe(theme);
        asking
    }

    /// Brings `details` in line with the question that is up.
    pub fn describe(&mut self, theme: &Theme) {
        let node = match (&self.ask.kind, &self.form) {
            (AskKind::Approval(approval), _) => describe::approval(approval, theme),
            (AskKind::Questions(_), form) => describe::question(form.as_ref().map(Form::question), theme),
        };
        self.details = ViewState::default();
        self.details.update(node.into());
    }

    /// False if `command` makes a lasting choice that the agent does not offer.
    pub fn offers(&self, command: &str) -> bool {
        let kind = match command {
            "approval.always" => ChoiceKind::AllowAlways,
            "approval.never" => ChoiceKind::RejectAlways,
            _ => return true,
        };
        matches!(&self.ask.kind, AskKind::Approval(approval) if approval.choices.iter().any(|choice| choice.kind == kind))
    }

    /// The key context that answers it.
    pub fn context(&self) -> &'static str {
        if self.form.is_some() { "question" } else { "approval" }
    }
}
