//! The engine's end of the Lua side. Every method only posts a message, so none can block.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::thread::{self, JoinHandle};
use std::time::Instant;

use serde_json::Value;

use super::supervisor::{Message, Mode, Supervisor};
use super::{Invocation, Options, Output, Progress, Props, View};
use crate::base::Sink;
use crate::harness::SessionId;
use crate::log::{AskKind, Fact, Journal, Level, Record};

/// Dropping it ends the programs that commands have started, and waits for that.
pub struct Scripts {
    inbox: Sender<Message>,
    thread: Option<JoinHandle<()>>,
    posts: Cell<u64>,
    /// How many posts there had been when Lua was last asked to say that it is idle, and when it last was.
    asked_at: Option<u64>,
    idle_at: Option<u64>,
    /// How many runs have neither ended nor begun to wait, and when the last was posted.
    starting: u32,
    last_run: Instant,
    /// How many programs commands of the user's wait for.
    pub programs: usize,
}

impl Scripts {
    /// Loads the document in the background. Except for `--print`, it does so again whenever its files change.
    pub fn new(options: Options, output: Sink<Output>) -> Self {
        let (inbox, messages) = mpsc::channel();
        // Made on this thread, so that its first worker need not wait for the supervisor's thread to start.
        let mut supervisor = Supervisor::new(options, Mode::Live, output, inbox.clone());
        let serve = move || supervisor.serve(&messages, |_| false);
        Self {
            inbox,
            thread: Some(thread::spawn(serve)),
            posts: Cell::new(0),
            asked_at: None,
            idle_at: None,
            starting: 0,
            last_run: Instant::now(),
            programs: 0,
        }
    }

    pub fn note(&mut self, progress: Progress) {
        match progress {
            Progress::Started => self.starting = self.starting.saturating_sub(1),
            Progress::Idle(posts) => self.idle_at = Some(posts),
            Progress::Programs(count) => self.programs = count,
        }
    }

    /// When a command was last run, if one has yet to end or to begin waiting for something slow.
    pub fn starting_since(&self) -> Option<Instant> {
        (self.starting > 0).then_some(self.last_run)
    }

    /// Whether Lua has ended all that it was set off to do, apart from timers and the hooks that may run for a
    /// whole session. If that is not known to be so, an output follows once it is.
    pub fn is_idle(&mut self) -> bool {
        let posts = self.posts.get();
        if self.asked_at.replace(posts) != Some(posts) {
            drop(self.inbox.send(Message::ReportIdle(posts)));
        }
        self.idle_at == Some(posts)
    }

    /// Adds a session. Every segment, and every panel with `open = true`, is shown for it unasked.
    pub fn open(&self, session_id: SessionId, journal: Journal) {
        self.post(Message::Open(session_id, journal));
    }

    pub fn close(&self, session_id: SessionId) {
        self.post(Message::Close(session_id));
    }

    /// Sets `ctx.NAME` for one session, or for all. Setting the same value again runs no view.
    pub fn fact(&self, session_id: Option<SessionId>, name: &str, value: Value) {
        self.post(Message::Fact(session_id, name.to_owned(), value));
    }

    /// Passes on a fact from the agent, including `Fact::Stale`.
    pub fn agent_fact(&self, session_id: SessionId, fact: &Fact) {
        let mut tagged = serde_json::to_value(fact).unwrap_or_default();
        let value = tagged["value"].take();
        self.fact(Some(session_id), tagged["name"].as_str().unwrap_or_default(), value);
    }

    /// Says that a live event is now in the session's journal: folds advance and hooks fire.
    pub fn logged(&self, session_id: SessionId, record: Arc<Record>) {
        self.post(Message::Logged(session_id, record));
    }

    /// Says that a journal got history, which advances folds and fires no hook.
    pub fn replayed(&self) {
        self.post(Message::Replayed);
    }

    /// Fires `approval.asked` or `question.asked`.
    pub fn asked(&self, session_id: SessionId, id: u64, ask: &AskKind) {
        self.post(Message::Asked(session_id, id, ask.clone()));
    }

    /// Fires one of the other [`HOOKS`](super::HOOKS).
    pub fn emit(&self, session_id: SessionId, hook: &'static str, event: Value) {
        self.post(Message::Emit(session_id, hook, event));
    }

    /// Asks for a view's tree, now and whenever it changes. Call it again when the props change.
    pub fn show(&self, session_id: SessionId, view: View, props: Props) {
        self.post(Message::Show(session_id, view, props));
    }

    pub fn hide(&self, session_id: SessionId, view: View) {
        self.post(Message::Hide(session_id, view));
    }

    pub fn run(&mut self, invocation: Invocation) {
        self.starting += 1;
        self.last_run = Instant::now();
        self.post(Message::Run(invocation));
    }

    /// Runs the `complete` of a command, whose result arrives as a call of `completion.offer{command, items}`.
    pub fn complete(&self, session_id: SessionId, command: &str) {
        self.post(Message::Complete(session_id, command.to_owned()));
    }

    /// Runs the filters on `event.text`, which ends in an [`Output::Filtered`].
    pub fn filter(&self, session_id: SessionId, ticket: u64, event: Value) {
        self.post(Message::Filter(session_id, ticket, event));
    }

    /// Answers an [`Output::Call`].
    pub fn resolve(&self, ticket: u64, result: Result<Value, String>) {
        self.post(Message::Resolve(ticket, result));
    }

    /// Adds a line to `ctx.log`.
    pub fn log(&self, source: &str, level: Level, text: String) {
        self.post(Message::Log(source.to_owned(), level, text));
    }

    fn post(&self, message: Message) {
        self.posts.set(self.posts.get() + 1);
        // The supervisor outlives this handle.
        drop(self.inbox.send(message));
    }
}

impl Drop for Scripts {
    fn drop(&mut self) {
        self.post(Message::Stop);
        drop(self.thread.take().map(JoinHandle::join));
    }
}
