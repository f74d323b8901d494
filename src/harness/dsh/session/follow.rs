//! A session while it is attached to one dsh process: requests go in, and events, tokens and facts come out.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::sync::mpsc::{self, UnboundedReceiver};
use tokio::task::JoinHandle;

use super::asks::Asks;
use super::inbox::Inbox;
use super::jobs::Jobs;
use super::route::Route;
use super::state::Session;
use super::steps::Steps;
use super::writes::{Write, Writes};
use crate::base::Sink;
use crate::harness::child::{env_files, json};
use crate::harness::dsh::events::{self, Kind, LogEvent};
use crate::harness::dsh::facts;
use crate::harness::dsh::facts::Projections;
use crate::harness::dsh::gateway::{Broadcast, Failure, Gateway, Stream, Subscription};
use crate::harness::dsh::queries::{self, QuerySession};
use crate::harness::dsh::shared::Shared;
use crate::harness::dsh::subagents::Subagents;
use crate::harness::dsh::tools::StreamingCalls;
use crate::harness::dsh::turn::TurnState;
use crate::harness::{Prompt, Report, Request, Update};
use crate::log::{Delay, Event, Fact, Level, Live, Record, Step, TurnEnd};
use crate::tr;

#[derive(Clone, PartialEq)]
pub enum Role {
    Owner,
    /// Another process holds the session.
    Reader,
    Subagent {
        parent: String,
    },
}

/// What reaches a session apart from its requests and its own stream.
pub enum Signal {
    Broadcast(Arc<Broadcast>),
    Jobs(Value),
    Write(Write),
    Catalog { session: String, children: Value },
    Stepped((String, Step)),
    Refused { prompt: String, reason: String },
}

pub struct Following {
    shared: Arc<Shared>,
    gateway: Gateway,
    id: String,
    role: Role,
    report: Sink<Update>,
    pub stream: Stream,
    signals: UnboundedReceiver<Signal>,
    signal: Sink<Signal>,
    _broadcasts: Subscription,
    pub turn_state: TurnState,
    pub inbox: Inbox,
    /// Why no prompt may run: the permission that the user chose could not be put back.
    pub blocked: Arc<Mutex<Option<String>>>,
    /// The presets that need no consent.
    pub sandboxed: Vec<String>,
    projections: Projections,
    asks: Asks,
    jobs: Jobs,
    writes: Option<Writes>,
    subagents: Subagents,
    steps: Steps,
    streaming_calls: StreamingCalls,
    delay: Option<Delay>,
    /// The provider whose key was last checked.
    provider: Option<String>,
    /// The last prompt or cancel. dsh admits a prompt asynchronously, so a cancel must wait for it.
    last_call: Option<JoinHandle<()>>,
}

/// An item of `session/follow` after the snapshot. A token is one of these, so it borrows what it can.
#[derive(Deserialize)]
struct Followed<'a> {
    #[serde(borrow)]
    event: Option<&'a RawValue>,
    frame: Option<StreamFrame<'a>>,
}

#[derive(Deserialize)]
struct StreamFrame<'a> {
    #[serde(borrow)]
    chunk: Option<Chunk<'a>>,
}

#[derive(Deserialize)]
struct Chunk<'a> {
    r#type: &'a str,
    #[serde(default)]
    text: String,
    /// These are of a piece of a call's arguments.
    #[serde(default)]
    index: u64,
    id: Option<String>,
    name: Option<String>,
    #[serde(default, rename = "argumentsDelta")]
    arguments: String,
}

impl Following {
    pub(super) fn start(
        session: &Session,
        gateway: &Gateway,
        id: String,
        role: Role,
        address: &Value,
    ) -> Self {
        let (sender, signals) = mpsc::unbounded_channel();
        let signal = Sink::new(move |signal| drop(sender.send(signal)));
        let request = json!({ "address": address, "assistantStream": true, "maxMessages": 1 });
        let report = session.report.clone();
        let holds_tools = session.shared.launch.holds_tools && role == Role::Owner;
        Self {
            writes: holds_tools
                .then(|| Writes::follow(gateway, &id, report.clone(), signal.adapt(Signal::Write))),
            _broadcasts: gateway.listen(signal.adapt(Signal::Broadcast)),
            stream: gateway.read_stream("session/follow", json!({ "request": request })),
            asks: Asks::new(gateway.clone(), report.clone()),
            jobs: Jobs::new(gateway.clone(), &id, report.clone(), signal.adapt(Signal::Jobs)),
            subagents: Subagents::new(id.clone()),
            steps: Steps::default(),
            streaming_calls: StreamingCalls::default(),
            delay: None,
            shared: session.shared.clone(),
            gateway: gateway.clone(),
            turn_state: TurnState::default(),
            inbox: Inbox::default(),
            sandboxed: Vec::new(),
            projections: Projections::default(),
            blocked: Arc::default(),
            provider: None,
            last_call: None,
            id,
            role,
            report,
            signals,
            signal,
        }
    }

    /// Runs until the session is closed (false) or must be attached again (true).
    pub(super) async fn serve(&mut self, session: &mut Session) -> bool {
        session.collect_requests();
        let failure = loop {
            match session.route_waiting(self.turn_state.in_turn).await {
                Route::Stay => {}
                Route::Move(server) => {
                    self.close().await;
                    session.move_to(server);
                    return true;
                }
                Route::Closed => {
                    self.close().await;
                    return false;
                }
            }
            while let Some(request) = session.waiting.pop_front() {
                self.request(session, request);
            }
            tokio::select! {
                biased;
                request = session.requests.recv() => match request {
                    Some(request) => session.waiting.push_back(request),
                    None => {
                        self.close().await;
                        return false;
                    }
                },
                item = self.stream.next() => match item {
                    Ok(Some(item)) => self.follow(&item),
                    ended => break ended.err(),
                },
                Some(signal) = self.signals.recv() => self.receive(signal),
            }
        };
        self.abandon(Some(&tr!("dsh stopped while this message was on its way, so it may have arrived. It was not sent again.")), TurnEnd::Interrupted);
        if let Some(failure) = failure.filter(|failure| !failure.is_lost()) {
            session.note(Level::Error, &self.shared.secrets.scrub(failure.into()));
            // A stream that fails at once each time must not spin.
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
        true
    }

    async fn close(&mut self) {
        if self.role == Role::Owner {
            self.call_in_order("dtui/release", json!({ "sessionId": self.id }), None);
        }
        // The end of the turn, with what it had streamed, comes while dsh lets go.
        while let Some(last) = &mut self.last_call {
            tokio::select! {
                biased;
                Ok(Some(item)) = self.stream.next() => self.follow(&item),
                _ = last => self.last_call = None,
            }
        }
        self.abandon(None, TurnEnd::Cancelled);
    }

    /// Ends everything that dsh will no longer end.
    fn abandon(&mut self, reason: Option<&str>, ending: TurnEnd) {
        self.asks.withdraw_all();
        self.set_delay(None);
        self.return_prompts(|inbox| inbox.take_all(), reason);
        if self.turn_state.end_turn() {
            self.report.send(Update::Record(Record::now(Event::TurnEnded { reason: ending, error: None })));
        }
    }

    fn request(&mut self, session: &Session, request: Request) {
        match request {
            Request::Prompt { prompt, steer } => self.prompt(prompt, steer),
            Request::Cancel => match &self.role {
                Role::Subagent { parent } => {
                    self.call_in_order(
                        "subagents/interruptByParent",
                        queries::child_address(parent, &self.id),
                        None,
                    );
                }
                Role::Owner | Role::Reader => {
                    self.call_in_order("dtui/cancel", json!({ "sessionId": self.id }), None)
                }
            },
            // The steer that gives the reason for a rejection must be in the inbox before the next step starts.
            Request::Answer { ask, answer } => {
                if let Some(outcome) = self.asks.answer(&ask, answer) {
                    self.call_in_order(Gateway::ANSWER, self.gateway.answer_args(&ask, outcome), None);
                }
            }
            Request::Release { call } => {
                if let Some(writes) = &self.writes {
                    writes.release(&call);
                }
            }
            Request::Query { ticket, query } => {
                let subject = QuerySession {
                    id: self.id.clone(),
                    subagents: self.subagents.clone(),
                    blocked: self.blocked.clone(),
                };
                queries::spawn(
                    self.shared.clone(),
                    Some(subject),
                    query,
                    self.shared.reply_to(session.session_id, ticket),
                );
            }
            Request::Open(_) | Request::Close => {}
        }
    }

    fn prompt(&mut self, Prompt { id, text, images }: Prompt, steer: bool) {
        if let Some(reason) = self.blocked.lock().clone() {
            return self.report.send(Update::Returned { prompt: id, reason: Some(reason) });
        }
        let text = Some(text).filter(|text| !text.trim().is_empty());
        let text = text.map(|text| json!({ "type": "text", "text": text }));
        let images = images.iter().map(|image| {
            json!({ "type": "image", "mediaType": image.media_type, "name": image.name, "data": image.data })
        });
        let content: Value = text.into_iter().chain(images).collect();
        let delivery = if steer { "steer" } else { "queue" };
        let (method, mut request) = match &self.role {
            Role::Subagent { parent } => {
                let mut request = queries::child_address(parent, &self.id);
                request["delivery"] = delivery.into();
                ("subagents/prompt", request)
            }
            Role::Owner | Role::Reader => {
                ("session/prompt", json!({ "sessionId": self.id, "mode": delivery }))
            }
        };
        request["requestId"] = id.as_str().into();
        request["content"] = content;
        self.inbox.sent(id.clone());
        self.call_in_order(method, json!({ "request": request }), Some(id));
    }

    /// Makes a call once the one before it has been answered. If it fails, `prompt` is returned.
    fn call_in_order(&mut self, method: &'static str, args: Value, prompt: Option<String>) {
        let (previous, gateway, signal) = (self.last_call.take(), self.gateway.clone(), self.signal.clone());
        self.last_call = Some(tokio::spawn(async move {
            if let Some(previous) = previous {
                drop(previous.await);
            }
            let failure =
                gateway.request(method, args).await.err().filter(|failure| !Failure::is_lost(failure));
            if let Some((prompt, failure)) = prompt.zip(failure) {
                signal.send(Signal::Refused { prompt, reason: failure.into() });
            }
        }));
    }

    fn follow(&mut self, item: &RawValue) {
        let Followed { event, frame } = match serde_json::from_str(item.get()) {
            Ok(followed) => followed,
            Err(error) => return self.log(LogEvent::unreadable(json::fault(&error))),
        };
        if event.is_some() {
            env_files::refresh();
        }
        if let Some(event) = event.and_then(|event| events::parse(event.get(), &self.shared.keys)) {
            self.log(event);
        }
        let Some(Chunk { r#type, text, index, id, name, arguments }) = frame.and_then(|frame| frame.chunk)
        else {
            return;
        };
        let live = match r#type {
            "text-delta" => Live::Answer(text),
            "reasoning-delta" => Live::Reasoning(text),
            "tool-call-delta" => {
                let (id, name) = (id.unwrap_or_default(), name.unwrap_or_default());
                match self.streaming_calls.feed(index, &id, &name, &arguments, &self.turn_state.folder) {
                    Some(call) => Live::Call(Arc::new(call)),
                    None => return,
                }
            }
            _ => return,
        };
        self.report.send(Update::Live(live));
        if self.delay == Some(Delay::Retrying) {
            self.set_delay(None);
        }
    }

    fn set_delay(&mut self, delay: Option<Delay>) {
        if std::mem::replace(&mut self.delay, delay) != delay {
            self.report_fact(Fact::Delay(delay));
        }
    }

    fn log(&mut self, mut event: LogEvent) {
        match &mut event.kind {
            Kind::StepStarted => self.streaming_calls = StreamingCalls::default(),
            Kind::AttemptFailed => {
                self.streaming_calls = StreamingCalls::default();
                self.report.send(Update::Live(Live::Discard));
            }
            Kind::Delay(delay, _) => self.set_delay(*delay),
            Kind::Inbox(splice) => self.return_prompts(|inbox| inbox.splice(splice), None),
            Kind::Job(job) => self.jobs.logged(job, self.turn_state.waiting_on(job)),
            Kind::Result(result) => self.jobs.call_ended(&result.call.id),
            Kind::Plain(Event::User { prompt: Some(prompt), .. }) => drop(self.inbox.take(prompt)),
            Kind::Plain(Event::TurnEnded { reason, error }) => {
                self.asks.withdraw_all();
                self.set_delay(None);
                let dropped = error.as_ref().map(|error| tr!("The message was not delivered: %s", error));
                self.return_prompts(|inbox| inbox.take_claimed(), dropped.as_deref());
                self.save();
                // A steer that the turn never reached would otherwise go along with the next prompt.
                if *reason == TurnEnd::Failed && self.role == Role::Owner && !self.inbox.is_empty() {
                    self.call_in_order("dtui/withdraw", json!({ "sessionId": self.id }), None);
                }
            }
            _ => {}
        }
        self.turn_state.feed(event, |record| self.report.send(Update::Record(record)));
        self.asks.show_ready(&self.turn_state);
    }

    /// dsh writes in batches, and keeps quiet about one that the disk would not take.
    fn save(&self) {
        let saved = self.gateway.request("dtui/flush", json!({ "sessionId": self.id }));
        let report = self.shared.report.clone();
        tokio::spawn(async move {
            if let Some(Failure { message, .. }) = saved.await.err().filter(|failure| !failure.is_lost()) {
                let warning =
                    tr!("This turn is not saved, and is lost if you quit before it can be: %s", message);
                report.send(Report::Warning(warning));
            }
        });
    }

    fn return_prompts(&mut self, take: impl FnOnce(&mut Inbox) -> Vec<String>, reason: Option<&str>) {
        for prompt in take(&mut self.inbox) {
            self.report.send(Update::Returned { prompt, reason: reason.map(str::to_owned) });
        }
    }

    fn receive(&mut self, signal: Signal) {
        match signal {
            Signal::Broadcast(broadcast) => self.on_broadcast(&broadcast),
            Signal::Jobs(rows) => {
                self.jobs.listed(facts::items(&self.masked(&rows["jobs"])).filter_map(facts::job).collect())
            }
            Signal::Write(write) => {
                if let Some(writes) = &mut self.writes {
                    writes.take(write);
                }
            }
            Signal::Catalog { session, children } => self.catalog(&session, &children),
            Signal::Stepped((subagent, step)) => {
                self.steps.set(&subagent, step);
                self.report_subagents();
            }
            Signal::Refused { prompt, reason } => {
                let reason = self.shared.secrets.scrub(reason);
                self.return_prompts(|inbox| inbox.take(&prompt).into_iter().collect(), Some(&reason));
            }
        }
    }

    fn on_broadcast(&mut self, broadcast: &Broadcast) {
        match broadcast {
            Broadcast::Projection { session_id, key, value, seq } if *session_id == self.id => {
                self.apply_projection(key, value, *seq);
            }
            Broadcast::Projection { session_id, key, value, .. } if key == "subagentCatalog" => {
                self.catalog(session_id, value);
            }
            Broadcast::Waterfall { event, event_id, agent_id, request }
                if *agent_id == self.id && self.role == Role::Owner =>
            {
                self.asks.add(event, event_id, &self.masked(request), &self.turn_state);
            }
            Broadcast::Unreadable(reason) => self.log(LogEvent::unreadable(reason)),
            Broadcast::Cancel { event_id } => self.asks.withdraw(event_id),
            _ if broadcast
                .status()
                .is_some_and(|(session, _)| self.subagents.parent_of(session).is_some()) =>
            {
                self.report_subagents();
            }
            Broadcast::Emit { event, .. } => {
                for method in queries::made_stale_by(event) {
                    self.report_fact(Fact::Stale((*method).to_owned()));
                }
                if event == "commands/change" && self.role == Role::Owner {
                    let (commands, report) =
                        (queries::commands(&self.gateway, &self.id), self.report.clone());
                    tokio::spawn(
                        async move { report.send(Update::Fact(Fact::AgentCommands(commands.await))) },
                    );
                }
            }
            _ => {}
        }
    }

    pub fn apply_projection(&mut self, key: &str, value: &Value, seq: i64) {
        if key == "subagentCatalog" {
            self.catalog(&self.id.clone(), value);
        }
        if let Some(fact) = self.projections.update(key, &self.masked(value), seq) {
            if let Fact::Permission(preset) = &fact {
                self.asks.forget_grants();
                let is_unrestricted = preset.as_ref().is_some_and(|name| !self.sandboxed.contains(name));
                self.report_fact(Fact::Unrestricted(is_unrestricted));
            }
            self.report_fact(fact);
        }
    }

    fn masked(&self, value: &Value) -> Value {
        let mut value = value.clone();
        self.shared.keys.scrub_value(&mut value);
        value
    }

    pub fn report_fact(&mut self, fact: Fact) {
        if let Fact::Title(Some(_)) = fact {
            self.report_fact(Fact::Stale("sessions.list".into()));
        }
        if let Fact::Model(Some(model)) = &fact
            && self.role == Role::Owner
            && model.provider != self.provider
        {
            self.provider.clone_from(&model.provider);
            tokio::spawn(queries::models::check_key(
                self.shared.clone(),
                self.gateway.clone(),
                self.provider.clone(),
            ));
        }
        self.report.send(Update::Fact(fact));
    }

    fn report_subagents(&mut self) {
        let mut subagents = self.subagents.list(&self.gateway);
        let (folder, stepped) = (&self.turn_state.folder, self.signal.adapt(Signal::Stepped));
        self.steps.fill(&mut subagents, &self.gateway, &self.shared.keys, folder, &stepped);
        let labels = subagents.iter().map(|subagent| (subagent.id.clone(), subagent.label.clone()));
        self.turn_state.tasks.labels.extend(labels);
        self.report_fact(Fact::Subagents(subagents));
    }

    fn catalog(&mut self, session: &str, children: &Value) {
        let Some(unknown) = self.subagents.set_children(session, &self.masked(children)) else { return };
        self.report_subagents();
        for session in unknown {
            let projections =
                self.gateway.request("session/projections", json!({ "request": { "sessionId": session } }));
            let signal = self.signal.clone();
            tokio::spawn(async move {
                let children = projections.await.unwrap_or_default()["values"]["subagentCatalog"].clone();
                signal.send(Signal::Catalog { session, children });
            });
        }
    }
}
