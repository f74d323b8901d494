//! What the user has submitted and the agent has not yet taken.
//!
//! The queue is dtui's, not the agent's: it then works the same on every agent, and a prompt cannot be
//! left behind in an agent's inbox to run after an interrupt, a quit or a crash.

use anyhow::ensure;
use serde::Serialize;

use super::filter::Filtering;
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
    /// As it was submitted.
    pub prompt: Prompt,
    pub stage: Stage,
    pub(super) filtering: Filtering,
    /// The stage that it goes to once it is filtered, if it does not wait for the turn to end.
    pub(super) ahead: Option<Stage>,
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
    fn new(prompt: Prompt, stage: Stage) -> Self {
        Self { prompt, stage, filtering: Filtering::Due, ahead: None }
    }

    /// What the agent gets, as far as the filters have said.
    pub fn text(&self) -> &str {
        match &self.filtering {
            Filtering::Changed(text) => text,
            _ => &self.prompt.text,
        }
    }

    pub fn is_filtering(&self) -> bool {
        self.stage == Stage::Queued && matches!(self.filtering, Filtering::Running { .. })
    }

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
        self.enqueue(Unsent::new(prompt, Stage::Queued), delivery);
        Ok(())
    }

    fn enqueue(&mut self, mut unsent: Unsent, delivery: Delivery) {
        unsent.stage = Stage::Queued;
        unsent.ahead = if delivery == Delivery::Steer && self.can_steer() {
            Some(Stage::Steering)
        } else if self.id.is_some() && self.route(&unsent.prompt) != Route::Message {
            Some(Stage::Sending)
        } else {
            None
        };
        let follows =
            |unsent: &Unsent| matches!(&delivery, Delivery::Before(ids) if ids.contains(&unsent.prompt.id));
        let at = self.unsent.iter().position(follows).unwrap_or(self.unsent.len());
        self.unsent.insert(at, unsent);
        self.send_next();
    }

    fn can_steer(&self) -> bool {
        self.in_turn && !self.interrupting
    }

    /// Keeps `prompt` for the user without sending it, as after a restart.
    pub fn hold(&mut self, prompt: Prompt) {
        self.unsent.push(Unsent::new(prompt, Stage::Held));
    }

    /// Lets what is held go, in order. False if nothing was.
    pub fn release_held(&mut self) -> bool {
        let mut released = false;
        for unsent in self.unsent.iter_mut().filter(|unsent| unsent.stage == Stage::Held) {
            unsent.stage = Stage::Queued;
            unsent.ahead = None;
            // A filter that was interrupted may never end.
            if !unsent.filtering.has_ended() {
                unsent.filtering = Filtering::Due;
            }
            released = true;
        }
        self.send_next();
        released
    }

    /// Steers with the waiting prompt `id`, or else the last. False if there is none.
    pub(in crate::engine) fn steer_queued(&mut self, id: Option<&str>) -> anyhow::Result<bool> {
        let Some(at) = self.find_queued(id)? else { return Ok(false) };
        let unsent = self.unsent.remove(at);
        self.enqueue(unsent, Delivery::Steer);
        Ok(true)
    }

    fn find_queued(&self, id: Option<&str>) -> anyhow::Result<Option<usize>> {
        let is_it = |unsent: &Unsent| !unsent.is_with_agent() && id.is_none_or(|id| unsent.prompt.id == id);
        let found = self.unsent.iter().rposition(is_it);
        ensure!(found.is_some() || id.is_none(), tr!("That message has already gone to the agent"));
        Ok(found)
    }

    /// Takes a prompt out of the queue, unless the agent has it already.
    pub fn unqueue(&mut self, id: &str) -> Option<Prompt> {
        let at = self.unsent.iter().position(|unsent| unsent.prompt.id == id && !unsent.is_with_agent())?;
        let prompt = self.unsent.remove(at).prompt;
        // The next may have waited for this one's filters.
        self.send_next();
        Some(prompt)
    }

    /// Takes the waiting prompt `id`, or else the last, out of the queue. The delivery puts it back in its place.
    pub fn take_queued(&mut self, id: Option<&str>) -> anyhow::Result<Option<(Prompt, Delivery)>> {
        let Some(at) = self.find_queued(id)? else { return Ok(None) };
        let waiting = self.unsent[at + 1..].iter().filter(|unsent| !unsent.is_with_agent());
        let followers = waiting.map(|unsent| unsent.prompt.id.clone()).collect();
        let id = self.unsent[at].prompt.id.clone();
        Ok(self.unqueue(&id).map(|prompt| (prompt, Delivery::Before(followers))))
    }

    pub(super) fn hold_queue(&mut self) {
        for unsent in self.unsent.iter_mut().filter(|unsent| unsent.stage == Stage::Queued) {
            unsent.stage = Stage::Held;
        }
    }

    pub(super) fn send_next(&mut self) {
        while self.send_one() || self.filter_next() {}
        let is_unfiltered = |unsent: &Unsent| unsent.stage == Stage::Queued && !unsent.filtering.has_ended();
        let waits =
            |id: &str| self.unsent.iter().any(|unsent| unsent.prompt.id == id && is_unfiltered(unsent));
        for (_, answer) in self.held_answers.extract_if(.., |(prompt, _)| !waits(prompt)) {
            self.agent.send(answer);
        }
    }

    /// False if nothing can go now.
    fn send_one(&mut self) -> bool {
        let is_ready = |unsent: &Unsent| unsent.stage == Stage::Queued && unsent.filtering.has_ended();
        if let Some(at) = self.unsent.iter().position(|unsent| is_ready(unsent) && unsent.ahead.is_some()) {
            match self.unsent[at].ahead.take() {
                // The turn ended while it was filtered.
                Some(Stage::Steering) if !self.can_steer() => {}
                stage => self.dispatch(at, stage.unwrap_or(Stage::Sending)),
            }
            return true;
        }
        let Some(at) = self.unsent.iter().position(|unsent| unsent.stage == Stage::Queued) else {
            return false;
        };
        // Only an open session can say whether `/name` is one of its commands.
        let is_unrouted = self.id.is_none() && slash::split(&self.unsent[at].prompt.text).is_some();
        if self.is_busy() || self.awaits_shell() || is_unrouted || !is_ready(&self.unsent[at]) {
            return false;
        }
        self.dispatch(at, Stage::Sending);
        true
    }

    /// By what was submitted, so that no filter can make a command of a message.
    fn route(&self, prompt: &Prompt) -> Route {
        slash::route(&prompt.text, self.facts.commands.as_deref())
    }

    fn dispatch(&mut self, at: usize, stage: Stage) {
        let unsent = self.unsent.remove(at);
        if let Some(reason) = self.facts.read_only.clone() {
            return self.refuse_at(0, unsent, reason);
        }
        match self.route(&unsent.prompt) {
            Route::Message => {
                let Prompt { id, images, .. } = &unsent.prompt;
                let mut prompt =
                    Prompt { id: id.clone(), text: unsent.text().to_owned(), images: images.clone() };
                // After a slash command of the agent's, they would be taken for its arguments.
                if slash::split(&prompt.text).is_none() {
                    prompt.text += &self.attach_reports(id);
                }
                self.agent.send(Request::Prompt { prompt, steer: stage == Stage::Steering });
                // Ahead of what still waits, which is its place if the agent hands it back.
                let at = self.unsent.iter().rposition(Unsent::is_with_agent).map_or(0, |last| last + 1);
                self.unsent.insert(at, Unsent { stage, ..unsent });
                self.show_sending();
            }
            Route::Command => {
                let command = Query::RunCommand { line: unsent.text().trim().to_owned() };
                if let Some(reason) = self.forbids(&command) {
                    return self.refuse_at(0, unsent, reason);
                }
                self.send_query(command, Asker::Command(unsent.prompt));
            }
            Route::Unknown => {
                let names = self.facts.commands.iter().flatten().map(|command| command.name.as_str());
                let reason = slash::unknown(&unsent.prompt.text, names);
                self.refuse_at(0, unsent, reason);
            }
        }
    }

    /// The agent may take a second to start, and the user should see their message meanwhile.
    pub(super) fn show_sending(&mut self) {
        if let Some(unsent) = self.unsent.iter().find(|unsent| unsent.stage == Stage::Sending) {
            self.transcript.expect(&unsent.prompt.id, unsent.text(), &unsent.prompt.images);
        }
    }

    pub(super) fn take_back(&mut self, id: &str, reason: Option<String>) {
        let Some(at) = self.unsent.iter().position(|unsent| unsent.prompt.id == id) else { return };
        let mut unsent = self.unsent.remove(at);
        self.transcript.retract_expected(Some(id));
        // An agent may remember the id, and would take a second try for a duplicate.
        unsent.prompt.id = Prompt::new("").id;
        match reason {
            Some(reason) => self.refuse_at(at, unsent, reason),
            None => self.unsent.insert(at, Unsent { stage: Stage::Held, ..unsent }),
        }
    }

    pub(super) fn refuse(&mut self, prompt: Prompt, reason: String) {
        self.refuse_at(0, Unsent::new(prompt, Stage::Held), reason);
    }

    fn refuse_at(&mut self, at: usize, unsent: Unsent, reason: String) {
        if !self.in_turn {
            self.hold_queue();
        }
        self.changes.push(Change::Refused { prompt: unsent.prompt.id.clone(), reason });
        self.unsent.insert(at, Unsent { stage: Stage::Held, ..unsent });
    }
}
