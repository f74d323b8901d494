//! What the user has submitted and the agent has not yet taken.
//!
//! The queue is dtui's, not the agent's: it then works the same on every agent, and a prompt cannot be
//! left behind in an agent's inbox to run after an interrupt, a quit or a crash.

use anyhow::ensure;
use serde::Serialize;

use super::slash::{self, Route};
use super::{Change, Session};
use crate::harness::{Prompt, Query, Request};

/// The most text that one message may have.
pub const MESSAGE_LIMIT: usize = 16 << 20;
const MOST_UNSENT: usize = 1000;
const MOST_UNSENT_BYTES: usize = 64 << 20;

#[derive(Clone, Debug, PartialEq)]
pub struct Unsent {
    pub prompt: Prompt,
    pub stage: Stage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// Goes when the turn before it completes.
    Queued,
    /// Goes only when the user says so.
    Held,
    /// With the agent, to start a turn. The transcript shows it already.
    Sending,
    /// With the agent, to join the running turn.
    Steering,
}

impl Unsent {
    pub fn is_with_agent(&self) -> bool {
        matches!(self.stage, Stage::Sending | Stage::Steering)
    }
}

impl Session {
    pub fn unsent(&self) -> &[Unsent] {
        &self.unsent
    }

    /// Refuses a message that is too large, or for which the queue has no room.
    pub fn admit(&self, text: &str) -> anyhow::Result<()> {
        ensure!(text.len() <= MESSAGE_LIMIT, "A message holds at most {} MiB", MESSAGE_LIMIT >> 20);
        let waiting: usize = self.unsent.iter().map(|unsent| unsent.prompt.text.len()).sum();
        ensure!(
            self.unsent.len() < MOST_UNSENT && waiting + text.len() <= MOST_UNSENT_BYTES,
            "The queue holds at most {MOST_UNSENT} messages and {} MiB",
            MOST_UNSENT_BYTES >> 20
        );
        Ok(())
    }

    /// Sends `prompt`, or queues it during a turn. The agent's own commands do not wait for the turn.
    pub fn submit(&mut self, prompt: Prompt) {
        if self.id.is_some() && self.route(&prompt) != Route::Message {
            return self.dispatch(prompt, Stage::Sending);
        }
        self.unsent.push(Unsent { prompt, stage: Stage::Queued });
        self.send_next();
    }

    /// Adds `prompt` to the running turn; with none running, submits it.
    pub fn steer(&mut self, prompt: Prompt) {
        if self.in_turn && !self.interrupting {
            self.dispatch(prompt, Stage::Steering);
        } else {
            self.submit(prompt);
        }
    }

    /// Keeps `prompt` for the user without sending it, as after a restart.
    pub fn hold(&mut self, prompt: Prompt) {
        self.unsent.push(Unsent { prompt, stage: Stage::Held });
    }

    /// Lets what is held go, in order. False if nothing was.
    pub fn release_held(&mut self) -> bool {
        let released = self.restage(Stage::Held, Stage::Queued);
        self.send_next();
        released
    }

    /// Takes a prompt out of the queue, unless the agent has it already.
    pub fn unqueue(&mut self, id: &str) -> Option<Prompt> {
        let at = self.unsent.iter().position(|unsent| unsent.prompt.id == id && !unsent.is_with_agent())?;
        Some(self.unsent.remove(at).prompt)
    }

    /// Moves a queued prompt ahead of `followers`, so that one that was edited keeps its place.
    pub fn put_before(&mut self, id: &str, followers: &[String]) {
        let from = self.unsent.iter().position(|unsent| unsent.prompt.id == id);
        let to = self.unsent.iter().position(|unsent| followers.contains(&unsent.prompt.id));
        if let Some((from, to)) = from.zip(to).filter(|(from, to)| to < from) {
            self.unsent[to..=from].rotate_right(1);
        }
    }

    pub(super) fn hold_queue(&mut self) {
        self.restage(Stage::Queued, Stage::Held);
    }

    fn restage(&mut self, from: Stage, to: Stage) -> bool {
        let moved = self.unsent.iter_mut().filter(|unsent| unsent.stage == from);
        moved.map(|unsent| unsent.stage = to).count() > 0
    }

    pub(super) fn send_next(&mut self) {
        while !self.is_busy()
            && let Some(next) = self.unsent.iter().position(|unsent| unsent.stage == Stage::Queued)
        {
            // Only an open session can say whether `/name` is one of its commands.
            if self.id.is_none() && slash::split(&self.unsent[next].prompt.text).is_some() {
                return;
            }
            let prompt = self.unsent.remove(next).prompt;
            self.dispatch(prompt, Stage::Sending);
        }
    }

    fn route(&self, prompt: &Prompt) -> Route {
        slash::route(&prompt.text, self.commands.as_deref())
    }

    fn dispatch(&mut self, prompt: Prompt, stage: Stage) {
        if let Some(reason) = self.read_only.clone() {
            return self.refuse(prompt, reason);
        }
        match self.route(&prompt) {
            Route::Message => {
                let steer = stage == Stage::Steering;
                self.agent.send(Request::Prompt { prompt: prompt.clone(), steer });
                // Ahead of what still waits, which is its place if the agent hands it back.
                let at = self.unsent.iter().rposition(Unsent::is_with_agent).map_or(0, |last| last + 1);
                self.unsent.insert(at, Unsent { prompt, stage });
                self.show_sending();
            }
            Route::Command => {
                let command = Query::RunCommand { line: prompt.text.trim().to_owned() };
                if let Some(reason) = self.forbids(&command) {
                    return self.refuse(prompt, reason);
                }
                let ticket = self.query(command);
                self.running_commands.insert(ticket, prompt);
            }
            Route::Unknown => {
                let names = self.commands.iter().flatten().map(|command| command.name.as_str());
                let reason = slash::unknown(&prompt.text, names);
                self.refuse(prompt, reason);
            }
        }
    }

    /// The agent may take a second to start, and the user should see their message meanwhile.
    pub(super) fn show_sending(&mut self) {
        if let Some(Unsent { prompt, .. }) = self.unsent.iter().find(|unsent| unsent.stage == Stage::Sending)
        {
            self.transcript.expect(&prompt.id, &prompt.text, &prompt.images);
        }
    }

    pub(super) fn take_back(&mut self, id: &str, reason: Option<String>) {
        let Some(at) = self.unsent.iter().position(|unsent| unsent.prompt.id == id) else { return };
        let mut prompt = self.unsent.remove(at).prompt;
        self.transcript.retract_expected(Some(id));
        // An agent may remember the id, and would take a second try for a duplicate.
        prompt.id = Prompt::new("").id;
        match reason {
            Some(reason) => self.refuse_at(at, prompt, reason),
            None => self.unsent.insert(at, Unsent { prompt, stage: Stage::Held }),
        }
    }

    pub(super) fn refuse(&mut self, prompt: Prompt, reason: String) {
        self.refuse_at(0, prompt, reason);
    }

    fn refuse_at(&mut self, at: usize, prompt: Prompt, reason: String) {
        if !self.in_turn {
            self.hold_queue();
        }
        self.changes.push(Change::Refused { prompt: prompt.id.clone(), reason });
        self.unsent.insert(at, Unsent { prompt, stage: Stage::Held });
    }
}
