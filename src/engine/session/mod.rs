//! What is said in one session: its log, its facts, its queue and what it waits for.
//!
//! Nothing here does I/O. Updates go in through [`Session::apply`]; requests leave through a sink,
//! and what the engine should react to is collected as [`Change`]s.

pub mod consent;
mod facts;
mod filter;
pub mod post;
mod progress;
mod queue;
mod shell;
pub mod slash;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;

pub use self::facts::Facts;
pub use self::queue::{Delivery, MESSAGE_LIMIT, Stage, Unsent};
pub use self::shell::Ending;
use super::call::ReplyTo;
use crate::base::Sink;
use crate::harness::query::reply::Confinement;
use crate::harness::{Login, Prompt, Query, QueryReply, QueryResult, Request, Target, Update};
use crate::log::{
    Answer, AskKind, Body, EntryId, Event, Fact, Journal, Live, Record, ToolCall, Transcript, TurnEnd,
};
use crate::tr;

pub struct Session {
    agent: Sink<Request>,
    pub journal: Journal,
    pub transcript: Transcript,
    pub facts: Facts,
    /// The agent's name for it, once it is open.
    pub id: Option<String>,
    pub cwd: Option<PathBuf>,
    /// Whether anything was ever said in it, which is what makes it worth resuming.
    pub has_messages: bool,
    login: Option<Login>,
    /// Whether programs run under the present sandbox policy, which a change could not reach.
    pub sandbox_in_use: bool,
    /// Whether prompts must wait for the answer to a [`Change::Filter`].
    pub(super) has_filters: bool,
    asks: Vec<OpenAsk>,
    /// Answers that wait until the prompt with that id has passed the filters.
    held_answers: Vec<(String, Request)>,
    unsent: Vec<Unsent>,
    shells: Vec<shell::Shell>,
    reports: Vec<shell::Report>,
    /// The queries that the agent has yet to answer, by ticket.
    queries: HashMap<u64, Asker>,
    in_turn: bool,
    interrupting: bool,
    progress: progress::Tracker,
    last_number: u64,
    changes: Vec<Change>,
}

/// An approval or a question that waits for its answer.
#[derive(Clone, Debug, PartialEq)]
pub struct OpenAsk {
    /// Never used twice in a session. An agent's own ids may repeat after it has restarted.
    pub id: u64,
    pub kind: AskKind,
    agent_id: String,
}

/// What a query was made for.
enum Asker {
    Caller(ReplyTo),
    /// The same for a fork, with where it cuts.
    Fork(Option<u64>, ReplyTo),
    /// The choices of this query of an unattended hook, which is sent if its own needs no consent.
    Consent(Query, ReplyTo),
    /// One of the agent's slash commands, which the user typed.
    Command(Prompt),
    /// An image of a message in the transcript, by its place in that message.
    Image(EntryId, usize),
    /// A program that the front end wants to confine, by its ticket.
    Pane(u64),
}

/// What a session is busy with. Lua reads it as `ctx.activity`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Activity {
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
    Streamed(Live),
    Fact(Fact),
    Asked(OpenAsk),
    /// A prompt or command did not run, for this reason. It is held in [`Session::unsent`].
    Refused {
        prompt: String,
        reason: String,
    },
    /// The filters are to run on this event, and [`Session::filtered`] takes their answer with this ticket.
    Filter(u64, Value),
    /// An entry of dtui's own is new or has changed, with what is new of its output.
    Posted(Arc<ToolCall>, String),
    Warning(String),
    ToolHeld(String, Option<PathBuf>),
    ToolFinished(String),
    /// A copy has been made, up to the turn `before`. Its id is the reply that the caller waits for.
    Forked {
        copy: String,
        before: Option<u64>,
        caller: ReplyTo,
    },
    Reply(ReplyTo, Result<Value, String>),
    Confined(u64, Result<Confinement, String>),
}

impl Session {
    pub(super) fn open(target: Target, agent: Sink<Request>) -> Self {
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
            facts: Facts::default(),
            id: None,
            cwd,
            has_messages: false,
            login: None,
            sandbox_in_use: false,
            asks: Vec::new(),
            held_answers: Vec::new(),
            unsent: Vec::new(),
            has_filters: false,
            shells: Vec::new(),
            reports: Vec::new(),
            queries: HashMap::new(),
            in_turn: false,
            interrupting: false,
            progress: progress::Tracker::default(),
            last_number: 0,
            changes: Vec::new(),
        }
    }

    /// Tries again, or tries another target, after [`Change::OpenFailed`].
    pub(super) fn reopen(&mut self, target: Target) {
        self.agent.send(Request::Open(target.after(self.id.clone())));
    }

    /// The tool call that is running or was last made, while a turn is.
    pub fn doing(&self) -> Option<String> {
        let recent = self.transcript.ids().rev().take(4).filter_map(|id| self.transcript.get(id));
        recent.filter(|_| self.in_turn).find_map(|entry| match &entry.body {
            Body::Tool(call) if !call.posted => Some(call.title.chars().take(200).collect()),
            _ => None,
        })
    }

    /// Cancels what runs and lets go of the session. Returns those who still wait for a reply.
    pub(super) fn close(&mut self) -> Vec<ReplyTo> {
        self.hold_queue();
        self.stop_shells();
        self.agent.send(Request::Close);
        self.callers().collect()
    }

    /// Those who wait for the reply to a query.
    pub(super) fn callers(&self) -> impl Iterator<Item = ReplyTo> {
        self.queries.values().filter_map(|asker| match asker {
            Asker::Caller(caller) | Asker::Fork(_, caller) | Asker::Consent(_, caller) => Some(*caller),
            Asker::Command(_) | Asker::Image(..) | Asker::Pane(_) => None,
        })
    }

    pub fn activity(&self) -> Activity {
        if self.interrupting {
            Activity::Interrupting
        } else if !self.asks.is_empty() {
            Activity::Waiting
        } else if self.is_busy()
            || self.awaits_shell()
            || self.unsent.iter().any(|unsent| unsent.stage == Stage::Queued)
        {
            Activity::Running
        } else {
            Activity::Idle
        }
    }

    fn is_busy(&self) -> bool {
        let runs_command = self.queries.values().any(|asker| matches!(asker, Asker::Command(_)));
        self.in_turn || runs_command || self.unsent.iter().any(Unsent::is_with_agent)
    }

    /// What waits for an answer, oldest first.
    pub fn asks(&self) -> &[OpenAsk] {
        &self.asks
    }

    pub fn answer(&mut self, ask: u64, answer: Answer) {
        if let Some(at) = self.asks.iter().position(|open| open.id == ask) {
            self.agent.send(Request::Answer { ask: self.asks.remove(at).agent_id, answer });
        }
    }

    /// Like [`Self::answer`], but the agent gets the steer `prompt` first, however long its filters take.
    pub(super) fn answer_after(&mut self, prompt: String, ask: u64, answer: Answer) {
        if let Some(at) = self.asks.iter().position(|open| open.id == ask) {
            self.held_answers.push((prompt, Request::Answer { ask: self.asks.remove(at).agent_id, answer }));
            self.send_next();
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

    /// Stops the user's own commands if any run, and else the turn.
    pub fn interrupt(&mut self) {
        if !(self.stop_shells() && self.in_turn) {
            self.interrupt_all();
        }
    }

    /// Also holds the queue, so that nothing runs later unasked.
    pub(super) fn interrupt_all(&mut self) {
        self.stop_shells();
        self.hold_queue();
        if self.is_busy() || !self.asks.is_empty() {
            self.asks.clear();
            self.interrupting = self.is_busy();
            self.agent.send(Request::Cancel);
        }
    }

    /// Asks the agent something, which ends in a [`Change::Reply`].
    pub fn query(&mut self, query: Query, reply_to: ReplyTo) {
        match (self.forbids(&query), &query) {
            (Some(reason), _) => self.changes.push(Change::Reply(reply_to, Err(reason))),
            (None, &Query::Fork { before }) => self.send_query(query, Asker::Fork(before, reply_to)),
            (None, _) => self.send_query(query, Asker::Caller(reply_to)),
        }
    }

    /// Like [`Self::query`], but refuses to make a choice for which the user would have to type a phrase.
    pub fn query_without_consent(&mut self, query: Query, reply_to: ReplyTo) {
        match consent::listing(&query) {
            Some(listing) => self.send_query(listing, Asker::Consent(query, reply_to)),
            None => self.query(query, reply_to),
        }
    }

    /// Asks how to run `argv` in the session's sandbox, which ends in a [`Change::Confined`].
    pub fn confine(&mut self, argv: Vec<String>, ticket: u64) {
        self.send_query(Query::Confine { argv }, Asker::Pane(ticket));
    }

    /// Fetches an image that the agent holds as `attachment`. One that cannot be had stays without its bytes.
    pub fn load_image(&mut self, entry: EntryId, index: usize, attachment: String) {
        self.send_query(Query::ReadAttachment { id: attachment }, Asker::Image(entry, index));
    }

    fn send_query(&mut self, query: Query, asker: Asker) {
        let ticket = self.next_number();
        self.queries.insert(ticket, asker);
        self.agent.send(Request::Query { ticket, query });
    }

    fn next_number(&mut self) -> u64 {
        self.last_number += 1;
        self.last_number
    }

    fn forbids(&self, query: &Query) -> Option<String> {
        (consent::selected_permission(query).is_some() && self.sandbox_in_use)
            .then(|| tr!("The sandbox cannot change while terminal panes are running; close them first"))
    }

    pub(super) fn take_changes(&mut self) -> Vec<Change> {
        std::mem::take(&mut self.changes)
    }

    pub(super) fn apply(&mut self, update: Update) {
        self.progress.learn(&update);
        match update {
            Update::Opened { id, cwd } => {
                self.id = Some(id);
                self.cwd = Some(cwd);
                self.changes.push(Change::Opened);
            }
            Update::OpenFailed(reason) => {
                for unsent in &mut self.unsent {
                    unsent.stage = Stage::Held;
                }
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
            Update::Record(record) => {
                for record in shell::split_reports(record) {
                    self.record(record);
                }
            }
            Update::Live(_) if self.interrupting => {}
            Update::Live(live) => {
                self.transcript.stream(live.clone());
                self.changes.push(Change::Streamed(live));
            }
            Update::Fact(fact) => {
                self.facts.learn(&fact);
                self.changes.push(Change::Fact(fact));
            }
            Update::Asked(ask) if self.interrupting => {
                let answer = Answer::Dismissed("the turn was interrupted".into());
                self.agent.send(Request::Answer { ask: ask.id, answer });
            }
            Update::Asked(ask) => {
                let ask = OpenAsk { id: self.next_number(), kind: ask.kind, agent_id: ask.id };
                self.asks.push(ask.clone());
                self.changes.push(Change::Asked(ask));
            }
            Update::Login(login) => self.login = Some(login),
            Update::Withdrawn(ask) => self.asks.retain(|open| open.agent_id != ask),
            Update::ToolHeld { call, path } => self.changes.push(Change::ToolHeld(call, path)),
            Update::ToolFinished { call } => self.changes.push(Change::ToolFinished(call)),
            Update::Returned { prompt, reason } => self.take_back(&prompt, reason),
            Update::Reply { ticket, result } => self.take_reply(ticket, result),
        }
        self.interrupting &= self.is_busy();
        self.send_next();
        if let Some(progress) = self.progress.news(self.is_busy()) {
            self.changes.push(Change::Fact(progress));
        }
    }

    fn take_reply(&mut self, ticket: u64, result: QueryResult) {
        match (self.queries.remove(&ticket), result) {
            (Some(Asker::Fork(before, caller)), Ok(QueryReply::Fork(copy))) => {
                self.changes.push(Change::Forked { copy: copy.id, before, caller });
            }
            (Some(Asker::Caller(caller) | Asker::Fork(_, caller)), result) => {
                self.changes.push(Change::Reply(caller, result.and_then(|reply| reply.to_json())))
            }
            (Some(Asker::Consent(query, caller)), listed) => {
                let refusal = match listed {
                    Ok(listed) if !consent::is_needed(&query, &listed) => return self.query(query, caller),
                    Ok(_) => tr!(
                        "With nobody at the keyboard, only a call with unattended = true makes a choice that may need consent"
                    ),
                    Err(reason) => reason,
                };
                self.changes.push(Change::Reply(caller, Err(refusal)));
            }
            (Some(Asker::Command(prompt)), Err(reason)) if !self.interrupting => self.refuse(prompt, reason),
            (Some(Asker::Image(entry, index)), Ok(QueryReply::ReadAttachment(image))) => {
                self.transcript.fill_image(entry, index, image.data.into());
            }
            (Some(Asker::Pane(ticket)), Ok(QueryReply::Confine(confinement))) => {
                self.changes.push(Change::Confined(ticket, Ok(confinement)));
            }
            (Some(Asker::Pane(ticket)), Err(reason)) => {
                self.changes.push(Change::Confined(ticket, Err(reason)))
            }
            _ => {}
        }
    }

    fn load_earlier(&mut self, records: Vec<Record>) {
        let records: Vec<_> = records.into_iter().flat_map(shell::split_reports).map(Arc::new).collect();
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
                self.reports_delivered(prompt.as_deref().unwrap_or_default());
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
        self.transcript.apply(&record);
        let record = Arc::new(record);
        self.journal.append(record.clone());
        self.changes.push(Change::Logged(record));
    }
}
