//! One demo session, and the moves that scenes are made of.
//!
//! Every move that takes time also serves the session's requests, so a scene is straight code that
//! `?` cuts short.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::{Instant, timeout_at};

use super::store::Store;
use crate::base::Sink;
use crate::harness::query::Dispatch;
use crate::harness::query::method::{Flush, Fork, ListSessions, PreviewSession, RenameSession};
use crate::harness::{Prompt, Request, Target, Update};
use crate::log::{
    Answer, Ask, AskKind, Event, Fact, Live, Model, ModelUsage, Record, Tokens, ToolCall, ToolStatus,
    TurnEnd, Usage,
};

const WORD: Duration = Duration::from_millis(12);
const OUTPUT_LINE: Duration = Duration::from_millis(90);
/// A long text is streamed in bigger pieces, so that no message takes more than a few seconds.
const MOST_PIECES: usize = 200;
const TITLE_CHARACTERS: usize = 48;
const CONTEXT_WINDOW: u64 = 128_000;

/// Why a scene ended early.
pub enum Cut {
    Cancelled,
    Failed(&'static str),
}

pub type Played<T = ()> = Result<T, Cut>;

pub struct Session {
    requests: UnboundedReceiver<Request>,
    updates: Sink<Update>,
    store: Store,
    id: String,
    /// Whether the session has had a turn.
    introduced: bool,
    /// Prompts that came during a turn, until its next step.
    waiting: VecDeque<Prompt>,
    /// Characters in and out. Four of them count as a token.
    read: usize,
    written: usize,
}

impl Session {
    pub fn new(requests: UnboundedReceiver<Request>, updates: Sink<Update>, store: Store) -> Self {
        let (id, waiting) = Default::default();
        Self { requests, updates, store, id, introduced: false, waiting, read: 0, written: 0 }
    }

    /// Serves requests until there is a prompt, and starts a turn. False once the session is closed.
    pub async fn start_turn(&mut self) -> bool {
        while let Some(request) = self.requests.recv().await {
            // With no turn running there is nothing for a cancel to cut.
            if self.serve(Some(request)).is_ok() && !self.waiting.is_empty() {
                self.record(Event::TurnStarted);
                return true;
            }
        }
        false
    }

    /// `None` means that the session was closed.
    fn serve(&mut self, request: Option<Request>) -> Played {
        match request {
            None | Some(Request::Cancel | Request::Close) => return Err(Cut::Cancelled),
            Some(Request::Open(target)) => self.open(target),
            Some(Request::Prompt { prompt, .. }) => self.waiting.push_back(prompt),
            Some(Request::Answer { .. } | Request::Release { .. }) => {}
            Some(Request::Query { ticket, query }) => {
                let reply = self.updates.adapt(move |result| Update::Reply { ticket, result });
                Dispatch::answer(query, reply, |dispatch| self.queries(dispatch));
            }
        }
        Ok(())
    }

    fn queries(&self, dispatch: &mut Dispatch) {
        dispatch.on(|Fork { before }| self.store.fork(&self.id, before));
        dispatch.on(|ListSessions {}| Ok(self.store.list()));
        dispatch.on(|query| self.store.search(&query));
        dispatch.on(|PreviewSession { id }| self.store.preview(&id));
        dispatch.on(|RenameSession { id, title }| {
            self.store.rename(id.as_ref().unwrap_or(&self.id), title)?;
            self.fact(Fact::Title(self.store.change(&self.id, |saved| saved.title.clone()).flatten()));
            Ok(())
        });
        dispatch.on(|Flush {}| Ok(()));
    }

    fn open(&mut self, target: Target) {
        let saved = match self.store.open(target) {
            Ok(saved) => saved,
            Err(reason) => return self.updates.send(Update::OpenFailed(reason)),
        };
        self.id.clone_from(&saved.id);
        self.introduced = !saved.records.is_empty();
        if self.introduced {
            self.updates.send(Update::History(saved.records));
            self.fact(Fact::Title(saved.title));
        }
        self.fact(Fact::Model(Some(Model { id: "demo".into(), ..Model::default() })));
        self.fact(Dispatch::capabilities(|dispatch| self.queries(dispatch)));
        self.updates.send(Update::Opened { id: saved.id, cwd: saved.cwd });
    }

    pub fn end_turn(&mut self, played: Played) {
        for prompt in std::mem::take(&mut self.waiting) {
            self.updates.send(Update::Returned { prompt: prompt.id, reason: None });
        }
        let tokens = Tokens { input: self.read as u64 / 4, output: self.written as u64 / 4, cached: 0 };
        let used = Some((tokens.input + tokens.output).min(CONTEXT_WINDOW));
        self.fact(Fact::Usage(Usage {
            tokens: Some(tokens),
            used,
            limit: Some(CONTEXT_WINDOW),
            models: vec![ModelUsage {
                id: Some("demo".into()),
                input: tokens.input,
                output: tokens.output,
                ..ModelUsage::default()
            }],
            ..Usage::default()
        }));
        let (reason, error) = match played {
            Ok(()) => (TurnEnd::Completed, None),
            Err(Cut::Cancelled) => (TurnEnd::Cancelled, None),
            Err(Cut::Failed(error)) => (TurnEnd::Failed, Some(error.into())),
        };
        self.record(Event::TurnEnded { reason, error });
    }

    /// Puts the next waiting prompt in the log, and gives its text.
    pub fn deliver(&mut self) -> Option<String> {
        let Prompt { id, text, images } = self.waiting.pop_front()?;
        self.read += text.len();
        self.record(Event::User { prompt: Some(id), text: text.as_str().into(), images });
        Some(text)
    }

    /// Gives a session that has had no turn its title. Returns whether it had none.
    pub fn introduce(&mut self, title: &str) -> bool {
        if std::mem::replace(&mut self.introduced, true) {
            return false;
        }
        let title = title.chars().take(TITLE_CHARACTERS).collect();
        let title = self.store.change(&self.id, |saved| saved.title.get_or_insert(title).clone());
        self.fact(Fact::Title(title));
        true
    }

    fn record(&mut self, event: Event) {
        let mut record = Record::now(event);
        self.store.change(&self.id, |saved| {
            if let Event::User { .. } = record.event {
                record.seq = Some(saved.records.len() as u64);
            }
            saved.records.push(record.clone());
        });
        self.updates.send(Update::Record(record));
    }

    pub fn fact(&self, fact: Fact) {
        self.updates.send(Update::Fact(fact));
    }

    async fn pause(&mut self, length: Duration) -> Played {
        let end = Instant::now() + length;
        while let Ok(request) = timeout_at(end, self.requests.recv()).await {
            self.serve(request)?;
        }
        Ok(())
    }

    /// Waits for as long as it takes someone to steer or cancel.
    pub async fn wait_for_steering(&mut self) -> Played {
        while self.waiting.is_empty() {
            let request = self.requests.recv().await;
            self.serve(request)?;
        }
        Ok(())
    }

    /// Streams `text`, and adds to `sent` as much of it as went out.
    async fn stream(&mut self, text: &str, live: fn(String) -> Live, sent: &mut String) -> Played {
        let words: Vec<_> = text.split_inclusive(' ').collect();
        for (index, piece) in words.chunks(words.len().div_ceil(MOST_PIECES).max(1)).enumerate() {
            if index > 0 {
                self.pause(WORD).await?;
            }
            let piece = piece.concat();
            self.written += piece.len();
            sent.push_str(&piece);
            self.updates.send(Update::Live(live(piece)));
        }
        Ok(())
    }

    pub async fn say(&mut self, text: &str) -> Played {
        self.think_and_say("", text).await
    }

    pub async fn think_and_say(&mut self, reasoning: &str, text: &str) -> Played {
        let (mut thought, mut said) = (String::new(), String::new());
        let mut played = self.stream(reasoning, Live::Reasoning, &mut thought).await;
        if played.is_ok() {
            played = self.stream(text, Live::Answer, &mut said).await;
        }
        self.record(Event::Assistant { text: said.into(), reasoning: thought.into(), usage: None });
        played
    }

    /// Shows `call` running, with its output line by line, and then as it is.
    pub async fn work(&mut self, call: ToolCall) -> Played {
        self.start(&call);
        self.finish(call).await
    }

    /// Shows `call` without its results, as it would be before it ran.
    pub fn start(&mut self, call: &ToolCall) -> Arc<ToolCall> {
        let ToolCall { id, name, kind, title, description, input, .. } = call.clone();
        let started = Arc::new(ToolCall { id, name, kind, title, description, input, ..ToolCall::default() });
        self.record(Event::ToolStarted(started.clone()));
        started
    }

    pub async fn finish(&mut self, call: ToolCall) -> Played {
        for line in call.output.read().split_inclusive('\n') {
            self.updates.send(Update::Live(Live::ToolOutput { call: call.id.clone(), text: line.into() }));
            self.pause(OUTPUT_LINE).await?;
        }
        self.pause(OUTPUT_LINE).await?;
        self.read += call.output.len();
        let status = if call.status == ToolStatus::Running { ToolStatus::Done } else { call.status };
        self.record(Event::ToolEnded(Arc::new(ToolCall { status, ..call })));
        Ok(())
    }

    pub async fn ask(&mut self, kind: AskKind) -> Played<Answer> {
        let id = uuid::Uuid::new_v4().to_string();
        self.updates.send(Update::Asked(Ask { id: id.clone(), kind }));
        loop {
            match self.requests.recv().await {
                Some(Request::Answer { ask, answer }) if ask == id => return Ok(answer),
                request => {
                    self.serve(request).inspect_err(|_| self.updates.send(Update::Withdrawn(id.clone())))?
                }
            }
        }
    }

    /// Answers the prompts that steered the scene so far.
    pub async fn take_steering(&mut self) -> Played {
        while let Some(text) = self.deliver() {
            self.say(&format!("Steered: {text}")).await?;
        }
        Ok(())
    }
}
