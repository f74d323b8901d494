//! Waiting for an agent's commands before a fallback runs in place of one.
//!
//! An ACP agent lists its commands a moment after the session has opened, or never. A script's first line comes sooner.

use std::sync::mpsc::{self, Sender};
use std::time::{Duration, Instant};

use serde_json::Value;

use super::call::ReplyTo;
use super::conversation::Conversation;
use super::session::slash;
use super::state::Engine;
use crate::harness::SessionId;

/// How long after a session has opened its agent may still list its commands.
const LISTING_WAIT: Duration = Duration::from_secs(1);

pub struct DeferredLine {
    text: String,
    /// Dropping it ends the wait early.
    _waiting: Sender<()>,
}

impl Conversation {
    /// When to stop expecting the agent's commands. `None` if they are not expected now.
    fn listing_deadline(&self) -> Option<Instant> {
        let deadline = self.opened_at? + LISTING_WAIT;
        // Only the demo stores nothing, and it has no commands.
        let is_expected = self.is_stored && self.session.facts.commands.is_none();
        (is_expected && Instant::now() < deadline).then_some(deadline)
    }
}

impl Engine {
    /// Keeps `line` for later if it names a fallback, and the agent may be about to claim that name.
    pub(super) fn defer_fallback(&mut self, session: SessionId, line: &str) -> anyhow::Result<bool> {
        let command = slash::split(line).and_then(|(name, _)| self.document.slash(name));
        if !command.is_some_and(|(_, command)| command.fallback) {
            return Ok(false);
        }
        let Some(deadline) = self.conversation(session)?.listing_deadline() else { return Ok(false) };
        let (waiting, ended) = mpsc::channel();
        self.conversation_mut(session)?
            .deferred
            .push(DeferredLine { text: line.to_owned(), _waiting: waiting });
        self.reply_later(ReplyTo::User, None, move || {
            _ = ended.recv_timeout(deadline.saturating_duration_since(Instant::now()));
            Ok(Value::Null)
        });
        Ok(true)
    }

    /// Enters the lines that need wait no longer.
    pub(super) fn enter_deferred(&mut self) {
        let mut due = Vec::new();
        for conversation in &mut self.conversations {
            if conversation.listing_deadline().is_none() {
                due.extend(conversation.deferred.drain(..).map(|line| (conversation.id, line.text)));
            }
        }
        for (session, line) in due {
            self.enter(session, &line);
        }
    }
}
