//! What the user has submitted and the agent has not yet taken.
//!
//! The queue is dtui's, not the agent's: it then works the same on every agent, and a prompt cannot be
//! left behind in an agent's inbox to run after an interrupt, a quit or a crash.

use anyhow::{Context, ensure};
use serde::Serialize;

use super::slash::{self, Route};
use super::{Asker, Change, Session};
use crate::harness::{Prompt, Query, Request};
use crate::tr;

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

/// When a prompt goes to the agent, if a turn is running.
#[derive(Clone, Debug, PartialEq)]
pub enum Delivery {
    /// After the turn and all that is queued.
    Queue,
    /// Ahead of the queued prompts with these ids, so that one that was edited keeps its place.
    Before(Vec<String>),
    /// Into the running turn.
    Steer,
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
    fn admit(&self, text: &str) -> anyhow::Result<()> {
        ensure!(text.len() <= MESSAGE_LIMIT, tr!("A message holds at most %s MiB", MESSAGE_LIMIT >> 20));
        let waiting: usize = self.unsent.iter().map(|unsent| unsent.prompt.text.len()).sum();
        ensure!(
            self.unsent.len() < MOST_UNSENT && waiting + text.len() <= MOST_UNSENT_BYTES,
            tr!("The queue holds at most %s messages and %s MiB", MOST_UNSENT, MOST_UNSENT_BYTES >> 20)
        );
        Ok(())
    }

    /// Sends `prompt`, or queues it during a turn. The agent's own commands do not wait for the turn.
    pub(in crate::engine) fn submit(&mut self, prompt: Prompt, delivery: Delivery) -> anyhow::Result<()> {
        self.admit(&prompt.text)?;
        if delivery == Delivery::Steer && self.in_turn && !self.interrupting {
            self.dispatch(prompt, Stage::Steering);
        } else if self.id.is_some() && self.route(&prompt) != Route::Message {
            self.dispatch(prompt, Stage::Sending);
        } else {
            let follows = |unsent: &Unsent| matches!(&delivery, Delivery::Before(ids) if ids.contains(&unsent.prompt.id));
            let at = self.unsent.iter().position(follows).unwrap_or(self.unsent.len());
            self.unsent.insert(at, Unsent { prompt, stage: Stage::Queued });
            self.send_next();
        }
        Ok(())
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

    /// Takes the waiting prompt `id`, or else the last, out of the queue. The delivery puts it back in its place.
    pub fn take_queued(&mut self, id: Option<&str>) -> anyhow::Result<Option<(Prompt, Delivery)>> {
        let waiting = self.unsent.iter().filter(|unsent| !unsent.is_with_agent());
        let ids: Vec<_> = waiting.map(|unsent| unsent.prompt.id.clone()).collect();
        let Some(id) = id.or(ids.last().map(String::as_str)) else { return Ok(None) };
        let prompt = self.unqueue(id).with_context(|| tr!("That message has already gone to the agent"))?;
        let followers = ids.iter().skip_while(|other| *other != id).skip(1).cloned().collect();
        Ok(Some((prompt, Delivery::Before(followers))))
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
        slash::route(&prompt.text, self.facts.commands.as_deref())
    }

    fn dispatch(&mut self, prompt: Prompt, stage: Stage) {
        if let Some(reason) = self.facts.read_only.clone() {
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
                self.send_query(command, Asker::Command(prompt));
            }
            Route::Unknown => {
                let names = self.facts.commands.iter().flatten().map(|command| command.name.as_str());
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
