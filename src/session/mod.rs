//! One conversation: its log, its queue and what it waits for. The full screen, line mode and
//! `--print` all drive this, so none of them has conversation logic of its own.
//!
//! Nothing here does I/O. Updates go in through [`Session::apply`]; requests leave through a sink,
//! and what a front end should react to is collected as [`Change`]s.

mod queue;
pub mod slash;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;

pub use self::queue::{MESSAGE_LIMIT, Stage, Unsent};
use crate::base::Sink;
use crate::harness::{Login, Prompt, Query, Request, Target, Update};
use crate::log::{AgentCommand, Answer, Ask, Body, Event, Fact, Journal, Level, Record, Transcript, TurnEnd};

pub struct Session {
    agent: Sink<Request>,
    pub journal: Journal,
    pub transcript: Transcript,
    /// The agent's name for it, once it is open.
    pub id: Option<String>,
    pub cwd: Option<PathBuf>,
    /// The agent's own slash commands; `None` until it has listed them.
    pub commands: Option<Vec<AgentCommand>>,
    pub read_only: Option<String>,
    /// Whether anything was ever said in it, which is what makes it worth resuming.
    pub has_messages: bool,
    login: Option<Login>,
    /// Whether programs run under the present sandbox policy, which a change could not reach.
    pub sandbox_in_use: bool,
    asks: Vec<Ask>,
    unsent: Vec<Unsent>,
    /// The agent's slash commands that are running, by ticket.
    running_commands: HashMap<u64, Prompt>,
    in_turn: bool,
    interrupting: bool,
    last_ticket: u64,
    changes: Vec<Change>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Run {
    Idle,
    Running,
    /// On the user: an approval or a question is open.
    Waiting,
    Interrupting,
}

#[derive(Debug, PartialEq)]
pub enum Change {
    Opened,
    OpenFailed(String),
    /// Old records were loaded. They are not news, so nothing should fire for them.
    History,
    Logged(Arc<Record>),
    Streamed,
    Fact(Fact),
    /// An ask was added to [`Session::asks`].
    Asked,
    /// A prompt or command did not run, for this reason. It is held in [`Session::unsent`].
    Refused {
        prompt: String,
        reason: String,
    },
    Reply {
        ticket: u64,
        result: Result<Value, String>,
    },
}

impl Session {
    pub fn open(target: Target, agent: Sink<Request>) -> Self {
        let cwd = match &target {
            Target::New { cwd, .. } | Target::Successor { cwd, .. } | Target::Latest { cwd } => {
                Some(cwd.clone())
            }
            Target::Resume { .. } | Target::Subagent { .. } => None,
        };
        agent.send(Request::Open(target));
        Self {
            agent,
            journal: Journal::default(),
            transcript: Transcript::default(),
            id: None,
            cwd,
            commands: None,
            read_only: None,
            has_messages: false,
            login: None,
            sandbox_in_use: false,
            asks: Vec::new(),
            unsent: Vec::new(),
            running_commands: HashMap::new(),
            in_turn: false,
            interrupting: false,
            last_ticket: 0,
            changes: Vec::new(),
        }
    }

    /// Tries again, or tries another target, after [`Change::OpenFailed`].
    pub fn reopen(&mut self, target: Target) {
        self.agent.send(Request::Open(target.after(self.id.clone())));
    }

    /// The tool call that is running or was last made, while a turn is.
    pub fn doing(&self) -> Option<String> {
        let recent = self.transcript.ids().rev().take(4).filter_map(|id| self.transcript.get(id));
        recent.filter(|_| self.in_turn).find_map(|entry| match &entry.body {
            Body::Tool(call) => Some(call.title.chars().take(200).collect()),
            _ => None,
        })
    }

    /// Cancels what runs and lets go of the session.
    pub fn close(&mut self) {
        self.hold_queue();
        self.agent.send(Request::Close);
    }

    pub fn run(&self) -> Run {
        if self.interrupting {
            Run::Interrupting
        } else if !self.asks.is_empty() {
            Run::Waiting
        } else if self.is_busy() || self.unsent.iter().any(|unsent| unsent.stage == Stage::Queued) {
            Run::Running
        } else {
            Run::Idle
        }
    }

    fn is_busy(&self) -> bool {
        self.in_turn || !self.running_commands.is_empty() || self.unsent.iter().any(Unsent::is_with_agent)
    }

    /// What waits for an answer, oldest first.
    pub fn asks(&self) -> &[Ask] {
        &self.asks
    }

    pub fn answer(&mut self, ask: &str, answer: Answer) {
        if let Some(at) = self.asks.iter().position(|open| open.id == ask) {
            self.agent.send(Request::Answer { ask: self.asks.remove(at).id, answer });
        }
    }

    pub fn login(&self) -> Option<&Login> {
        self.login.as_ref()
    }

    /// If the agent waits for its login program to be run, lets `run` do that and reports how it went.
    pub fn serve_login(&mut self, run: impl FnOnce(&Login) -> Result<(), String>) {
        if let Some(login) = self.login.take() {
            let answer = run(&login).map_or_else(Answer::Dismissed, |()| Answer::Choice(String::new()));
            self.agent.send(Request::Answer { ask: login.ask, answer });
        }
    }

    /// Stops the turn, and holds the queue so that nothing runs later unasked.
    pub fn interrupt(&mut self) {
        self.hold_queue();
        if self.is_busy() || !self.asks.is_empty() {
            self.asks.clear();
            self.interrupting = self.is_busy();
            self.agent.send(Request::Cancel);
        }
    }

    /// Asks the agent something; the [`Change::Reply`] carries the returned ticket.
    pub fn query(&mut self, query: Query) -> u64 {
        self.last_ticket += 1;
        let ticket = self.last_ticket;
        match self.forbids(&query) {
            Some(reason) => self.changes.push(Change::Reply { ticket, result: Err(reason) }),
            None => self.agent.send(Request::Query { ticket, query }),
        }
        ticket
    }

    fn forbids(&self, query: &Query) -> Option<String> {
        let changes_sandbox = match query {
            Query::SelectPermission { .. } => true,
            Query::RunCommand { line } => slash::split(line)
                .is_some_and(|(name, preset)| name.eq_ignore_ascii_case("permission") && !preset.is_empty()),
            _ => false,
        };
        let reason = "The sandbox cannot change while terminal panes are running; close them first";
        (changes_sandbox && self.sandbox_in_use).then(|| reason.to_owned())
    }

    /// Adds a line of dtui's own to the transcript.
    pub fn note(&mut self, level: Level, text: &str) {
        self.record(Record::now(Event::Notice { level, text: text.into() }));
    }

    pub fn take_changes(&mut self) -> Vec<Change> {
        std::mem::take(&mut self.changes)
    }

    pub fn apply(&mut self, update: Update) {
        match update {
            Update::Opened { id, cwd } => {
                (self.id, self.cwd) = (Some(id), Some(cwd));
                self.changes.push(Change::Opened);
            }
            Update::OpenFailed(reason) => {
                self.unsent.iter_mut().for_each(|unsent| unsent.stage = Stage::Held);
                self.transcript.retract_expected(None);
                self.changes.push(Change::OpenFailed(reason));
            }
            Update::History(records) => {
                self.journal.clear();
                self.transcript.clear();
                self.load_earlier(records);
                self.show_sending();
            }
            Update::Earlier(records) => self.load_earlier(records),
            Update::Joined => self.in_turn = true,
            Update::Record(record) => self.record(record),
            Update::Live(_) if self.interrupting => {}
            Update::Live(live) => {
                self.transcript.stream(live);
                self.changes.push(Change::Streamed);
            }
            Update::Fact(fact) => self.learn(fact),
            Update::Asked(ask) if self.interrupting => {
                let answer = Answer::Dismissed("the turn was interrupted".into());
                self.agent.send(Request::Answer { ask: ask.id, answer });
            }
            Update::Asked(ask) => {
                self.asks.push(ask);
                self.changes.push(Change::Asked);
            }
            Update::Login(login) => self.login = Some(login),
            Update::Withdrawn(ask) => self.asks.retain(|open| open.id != ask),
            Update::Returned { prompt, reason } => self.take_back(&prompt, reason),
            Update::Reply { ticket, result } => match (self.running_commands.remove(&ticket), result) {
                (Some(prompt), Err(reason)) if !self.interrupting => self.refuse(prompt, reason),
                (Some(_), _) => {}
                (None, result) => self.changes.push(Change::Reply { ticket, result }),
            },
        }
        self.interrupting &= self.is_busy();
        self.send_next();
    }

    fn load_earlier(&mut self, records: Vec<Record>) {
        let records: Vec<_> = records.into_iter().map(Arc::new).collect();
        self.has_messages |= !records.is_empty();
        self.journal.prepend(&records);
        self.transcript.prepend(&records);
        self.changes.push(Change::History);
    }

    fn record(&mut self, record: Record) {
        match &record.event {
            Event::TurnStarted => self.in_turn = true,
            Event::User { prompt, .. } => {
                self.has_messages = true;
                let before = self.unsent.len();
                self.unsent.retain(|unsent| Some(&unsent.prompt.id) != prompt.as_ref());
                // Agents differ on whether the turn starts before or after its message.
                self.in_turn |= self.unsent.len() < before;
            }
            Event::TurnEnded { reason, .. } => {
                self.in_turn = false;
                // What was queued assumed that this turn would work. An interrupt has held it already.
                if *reason != TurnEnd::Completed && !self.interrupting {
                    self.hold_queue();
                }
            }
            _ => {}
        }
        self.transcript.apply(&record.event);
        let record = Arc::new(record);
        self.journal.append(record.clone());
        self.changes.push(Change::Logged(record));
    }

    fn learn(&mut self, fact: Fact) {
        match &fact {
            Fact::AgentCommands(commands) => self.commands = Some(commands.clone()),
            Fact::ReadOnly(reason) => self.read_only.clone_from(reason),
            _ => {}
        }
        self.changes.push(Change::Fact(fact));
    }
}
