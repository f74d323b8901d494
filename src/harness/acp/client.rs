//! The connection to one agent: its state, and where each message and request goes.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use serde_json::{Value, json};
use tokio::process::Command;
use tokio::sync::mpsc::UnboundedSender;

use super::asks::{self, Asks, Wanted};
use super::rpc::{CANCELLED, Cause, Failure, INVALID_PARAMS, Rpc, RpcResult, UNKNOWN_METHOD, UNREADABLE};
use super::session::{Phase, Session};
use super::store::{self, Store};
use super::terminals::{MOST_OUTPUT, Output, Terminals};
use super::turn::{self, Next};
use super::{files, translate};
use crate::base::Sink;
use crate::harness::child::{Peer, Secrets, env_files, json};
use crate::harness::permission::{Access, PermissionStore};
use crate::harness::search::Searches;
use crate::harness::{Launch, Prompt, Query, Report, Request, SessionId, Status, refuse};
use crate::log::Level;
use crate::tr;

const PROTOCOL_VERSION: u64 = 1;
/// Updates kept for a session whose id the agent has used before telling it to us.
const EARLY_UPDATES: usize = 64;

/// Builds the agent's command anew for each start, or says why it cannot be started.
pub type Program = fn(&Launch, &Sink<Report>) -> Result<Command, String>;

/// Why the agent's process stops.
#[derive(PartialEq)]
pub enum StopReason {
    Stopped,
    Restart,
    /// It answered `initialize` with an error, in another version, or not at all.
    Rejected(String),
    Died,
}

/// Work for the client, from a task that runs beside it.
pub type Task = Box<dyn FnOnce(&mut Client) + Send>;

#[derive(PartialEq)]
pub enum ProcessState {
    Starting,
    Ready,
    Failed(String),
}

pub struct Client {
    pub launch: Launch,
    pub program: Program,
    pub report: Sink<Report>,
    pub secrets: Secrets,
    /// The secrets that are masked in the conversation too.
    pub keys: Secrets,
    pub tasks: UnboundedSender<Task>,
    pub state: ProcessState,
    /// Set to stop the process.
    pub stop: Option<StopReason>,
    /// The reply to `initialize`.
    pub agent: Value,
    pub rpc: Rpc<Self>,
    pub store: Store,
    pub searches: Arc<Searches>,
    pub permissions: PermissionStore,
    pub sessions: BTreeMap<SessionId, Session>,
    pub asks: Asks<Self>,
    pub terminals: Terminals,
    pub early_updates: VecDeque<Value>,
}

impl Client {
    pub fn new(launch: Launch, program: Program, report: Sink<Report>, tasks: UnboundedSender<Task>) -> Self {
        let sender = tasks.clone();
        let output = Sink::new(move |output: Output| {
            drop(sender.send(Box::new(move |client| client.show_output(&output))));
        });
        Self {
            asks: Asks::new(report.clone()),
            terminals: Terminals::new(output),
            store: Store::of(&launch),
            searches: Arc::default(),
            permissions: PermissionStore::new(
                launch.paths.state.join("permissions").join(store::identity(&launch)),
            ),
            secrets: Secrets::of(&launch.spec),
            keys: Secrets::keys_of(&launch.spec),
            launch,
            program,
            report,
            tasks,
            state: ProcessState::Starting,
            stop: None,
            agent: Value::Null,
            rpc: Rpc::new(),
            sessions: BTreeMap::new(),
            early_updates: VecDeque::new(),
        }
    }

    pub fn title(&self) -> String {
        let Launch { spec, name, .. } = &self.launch;
        let about = &self.agent["agentInfo"];
        let known = [spec.title.as_deref(), about["title"].as_str(), about["name"].as_str()];
        known.into_iter().flatten().next().or(spec.command.first().map(String::as_str)).unwrap_or(name).into()
    }

    pub fn warn(&self, warning: String) {
        self.report.send(Report::Warning(warning));
    }

    /// Whether the agent has the capability at this JSON pointer.
    pub fn can(&self, capability: &str) -> bool {
        let found = self.agent["agentCapabilities"].pointer(capability);
        found.is_some_and(|value| value.is_object() || *value == true)
    }

    /// Starts the process, unless it has failed and waits to be restarted.
    pub fn start(&mut self) -> Option<Peer> {
        if self.state != ProcessState::Starting {
            return None;
        }
        self.report.send(Report::Status(Status::Starting));
        let spawned = (self.program)(&self.launch, &self.report).and_then(|mut command| {
            Peer::spawn(&mut command, self.secrets.clone(), self.report.clone())
                .map_err(|error| tr!("%s could not start: %s", self.title(), error))
        });
        let peer = spawned.map_err(|reason| self.fail(reason)).ok()?;
        self.rpc.outbox = Some(peer.outbox().clone());
        let spec = &self.launch.spec;
        let params = json!({
            "protocolVersion": PROTOCOL_VERSION,
            "clientInfo": { "name": "dtui", "version": env!("CARGO_PKG_VERSION") },
            "clientCapabilities": {
                "fs": { "readTextFile": spec.acp().fs, "writeTextFile": spec.acp().fs },
                "terminal": spec.acp().terminal,
                "auth": { "terminal": true },
                "elicitation": { "form": {}, "url": {} },
                "session": { "configOptions": { "boolean": {} }, "cursors": {} },
            },
        });
        self.rpc.call("initialize", params, Self::initialized);
        Some(peer)
    }

    fn initialized(&mut self, outcome: RpcResult) {
        match outcome {
            Ok(agent) if agent["protocolVersion"] == PROTOCOL_VERSION => {
                (self.agent, self.state) = (agent, ProcessState::Ready);
                self.report.send(Report::Status(Status::Ready));
                self.session_ids().into_iter().for_each(|session_id| self.serve_waiting(session_id));
            }
            Ok(agent) => {
                let theirs = &agent["protocolVersion"];
                let reason =
                    tr!("it speaks ACP version %s, and dtui speaks version %s", theirs, PROTOCOL_VERSION);
                self.stop = Some(StopReason::Rejected(reason));
            }
            Err(Failure { cause: Cause::Disconnected, .. }) => {}
            Err(failure) => self.stop = Some(StopReason::Rejected(failure.message)),
        }
    }

    /// Ends all that needed the process. Sessions are resumed by the next one.
    pub fn disconnect(&mut self, reason: &str) {
        self.state = ProcessState::Starting;
        for then in self.rpc.disconnect() {
            then(self, Err(Failure { cause: Cause::Disconnected, message: reason.into() }));
        }
        self.withdraw(None);
        self.terminals.kill_all();
        for session in self.sessions.values_mut().filter(|session| session.phase != Phase::Unopened) {
            session.phase = Phase::Detached;
            session.finish_output();
        }
    }

    pub fn fail(&mut self, message: String) {
        self.disconnect(&message);
        self.state = ProcessState::Failed(message.clone());
        self.report.send(Report::Status(Status::Failed { message }));
        self.session_ids().into_iter().for_each(|session_id| self.serve_waiting(session_id));
    }

    fn session_ids(&self) -> Vec<SessionId> {
        self.sessions.keys().copied().collect()
    }

    pub fn close_all(&mut self) {
        self.session_ids().into_iter().for_each(|session_id| self.close(session_id));
    }

    pub fn session(&mut self, session_id: SessionId) -> &mut Session {
        self.sessions
            .entry(session_id)
            .or_insert_with(|| Session::new(session_id, self.report.clone(), &self.keys))
    }

    pub fn session_id_of(&self, id: &Value) -> Option<SessionId> {
        let id = id.as_str()?;
        self.sessions.iter().find(|(_, session)| session.id() == Some(id)).map(|(session_id, _)| *session_id)
    }

    pub fn request(&mut self, session_id: SessionId, request: Request) {
        match request {
            Request::Open(target) => self.request_open(session_id, target.after(None)),
            Request::Cancel => self.cancel(session_id),
            Request::Release { .. } => {}
            Request::Answer { ask, answer } => {
                let rejects = self.asks.rejects(&ask, &answer);
                if let Some(then) = self.asks.answer(&ask, &answer, &self.rpc) {
                    then(self, Some(answer));
                }
                if rejects
                    && let Some(session) = self.sessions.get(&session_id)
                    && turn::hasten_steer(session, &self.rpc)
                {
                    self.withdraw(Some(session_id));
                }
            }
            Request::Close => return self.close(session_id),
            // It must not wait for a session that will never open.
            Request::Query { ticket, query: query @ Query::Restart {} } => {
                return self.query(session_id, ticket, query);
            }
            request => self.session(session_id).waiting.push_back(request),
        }
        self.serve_waiting(session_id);
    }

    /// Does what `session_id` has been waiting for, as far as it now can.
    pub fn serve_waiting(&mut self, session_id: SessionId) {
        while let Some(session) = self.sessions.get_mut(&session_id) {
            match (&self.state, session.phase) {
                (ProcessState::Failed(reason), _) => return session.refuse_all(reason),
                (ProcessState::Starting, _) | (_, Phase::Attaching) => return,
                (_, Phase::Detached) => return self.attach(session_id),
                (_, phase) => match session.waiting.pop_front() {
                    Some(Request::Query { ticket, query }) => self.query(session_id, ticket, query),
                    Some(Request::Prompt { prompt, .. }) if phase == Phase::Open => {
                        self.prompt(session_id, prompt)
                    }
                    Some(request) => {
                        refuse(&self.report, session_id, request, &tr!("The session is not open."))
                    }
                    None => return,
                },
            }
        }
    }

    fn prompt(&mut self, session_id: SessionId, prompt: Prompt) {
        let (title, takes_images) = (self.title(), self.can("/promptCapabilities/image"));
        if let Some(prompt) = turn::start(self.session(session_id), prompt, &title, takes_images) {
            self.send_prompt(session_id, prompt);
        }
    }

    fn send_prompt(&mut self, session_id: SessionId, prompt: Prompt) {
        let Some(session) = self.sessions.get_mut(&session_id) else { return };
        turn::send(session, &mut self.rpc, prompt, move |client, outcome| {
            client.withdraw(Some(session_id));
            match client.sessions.get_mut(&session_id).and_then(|session| turn::replied(session, outcome)) {
                Some(Next::Send(prompt)) => client.send_prompt(session_id, prompt),
                Some(Next::SignIn(prompt, reason)) => client.sign_in_and_send(session_id, prompt, reason),
                Some(Next::AwaitStop(call)) => client.rpc.expect(call, move |client, _| {
                    client.sessions.entry(session_id).and_modify(|session| session.stopping = false);
                }),
                None => {}
            }
        });
    }

    fn sign_in_and_send(&mut self, session_id: SessionId, prompt: Prompt, reason: String) {
        self.sign_in(session_id, reason, move |client, signed_in| {
            let Some(session) = client.sessions.get_mut(&session_id) else { return };
            match signed_in {
                Ok(()) => {
                    session.note(Level::Success, &tr!("Signed in."));
                    session.waiting.push_front(Request::Prompt { prompt, steer: false });
                    client.serve_waiting(session_id);
                }
                Err(reason) => session.return_prompt(prompt, Some(reason)),
            }
        });
    }

    fn cancel(&mut self, session_id: SessionId) {
        let Some(session) = self.sessions.get_mut(&session_id) else { return };
        turn::cancel(session, &mut self.rpc);
        self.withdraw(Some(session_id));
    }

    pub fn receive(&mut self, mut message: Value) {
        let mut params = message["params"].take();
        match (message["method"].as_str(), message.get("id")) {
            (None, _) => self.replied(message),
            (Some("session/update"), None) => self.updated(params),
            (Some("$/cancel_request"), None) => self.request_cancelled(&params["requestId"]),
            (Some("elicitation/complete"), None) => {
                self.asks.complete_link(&params["elicitationId"], &self.rpc)
            }
            (Some(_), None) => {}
            (Some(method), Some(id)) => {
                // The rest of a request is acted on, and a mask would break it.
                for (shown, keys) in [("toolCall", &self.keys.for_approvals()), ("message", &self.keys)] {
                    if let Some(shown) = params.get_mut(shown) {
                        keys.scrub_value(shown);
                    }
                }
                if let Some(outcome) = self.serve(method, id, &params).transpose() {
                    self.rpc.respond(id, outcome);
                }
            }
        }
    }

    pub fn updated(&mut self, mut params: Value) {
        if !translate::is_readable(&params) {
            return self.skipped(
                self.session_id_of(&params["sessionId"]),
                &tr!("an update lacks what its kind must have"),
            );
        }
        let update = &mut params["update"];
        match update["sessionUpdate"].as_str() {
            // These are masked once they are joined. Masking the first half of a token would hide what it is.
            Some("user_message_chunk" | "agent_message_chunk" | "agent_thought_chunk") => {}
            Some("tool_call" | "tool_call_update") => self.keys.for_approvals().scrub_value(update),
            _ => {
                env_files::refresh();
                self.keys.scrub_value(update);
            }
        }
        if let Some(session_id) = self.session_id_of(&params["sessionId"]) {
            let session = self.session(session_id);
            let before = session.settings.access();
            session.update(&params["update"]);
            // The user can also tighten the mode by one of the agent's own commands or approvals.
            if session.phase == Phase::Open && before != Access::Unknown && session.settings.access() < before
            {
                self.remember_stricter_mode(session_id);
            }
            if params["update"]["sessionUpdate"] == "config_option_update" {
                self.report_capabilities(session_id);
            }
            return;
        }
        let expected = self.sessions.values().any(|session| session.phase == Phase::Attaching);
        if expected && self.early_updates.len() < EARLY_UPDATES {
            self.early_updates.push_back(params);
        }
    }

    /// The result of one of the agent's requests, or `None` if it will be answered later.
    fn serve(&mut self, method: &str, id: &Value, params: &Value) -> Result<Option<Value>, Failure> {
        let session_id = self
            .session_id_of(&params["sessionId"])
            .ok_or_else(|| Failure::new(INVALID_PARAMS, "no such session"));
        let (fs, terminal) = (self.launch.spec.acp().fs, self.launch.spec.acp().terminal);
        match method {
            "session/request_permission" => self.ask_permission(session_id.ok(), id, params),
            "elicitation/create" => self.elicit(session_id.ok(), id, params),
            "fs/read_text_file" if fs => files::read(&self.session(session_id?).cwd, params).map(Some),
            "fs/write_text_file" if fs => files::write(&self.session(session_id?).cwd, params).map(Some),
            "terminal/create" if terminal => {
                let session_id = session_id?;
                self.terminals.create(session_id, &self.sessions[&session_id].cwd, params).map(Some)
            }
            _ if terminal && method.starts_with("terminal/") => {
                session_id.and_then(|_| self.terminals.serve(method, id, params, &self.rpc))
            }
            _ => Err(Failure::new(UNKNOWN_METHOD, format!("dtui does not offer {method}"))),
        }
    }

    fn ask_permission(
        &mut self,
        session_id: Option<SessionId>,
        id: &Value,
        params: &Value,
    ) -> Result<Option<Value>, Failure> {
        let Some(session_id) = session_id.filter(|session_id| !self.sessions[session_id].is_muted()) else {
            return Ok(Some(asks::decision(None)));
        };
        let wanted = Wanted::permission(self.session(session_id), params)?;
        self.asks.relay(session_id, id.clone(), wanted);
        Ok(None)
    }

    fn elicit(
        &mut self,
        session_id: Option<SessionId>,
        id: &Value,
        params: &Value,
    ) -> Result<Option<Value>, Failure> {
        let session_id = if params["sessionId"].is_null() {
            // An elicitation that names no session comes while the newest session is opening or signing in.
            self.sessions.keys().next_back().copied()
        } else {
            session_id.filter(|session_id| !self.sessions[session_id].is_muted())
        };
        let Some(session_id) = session_id else { return Ok(Some(asks::action("cancel"))) };
        let session = self.session(session_id);
        session.deliver();
        session.translator.end_message();
        session.forward();
        self.asks.relay(session_id, id.clone(), Wanted::elicitation(&self.title(), params)?);
        Ok(None)
    }

    /// Withdraws the asks of `session_id`, or all.
    pub fn withdraw(&mut self, session_id: Option<SessionId>) {
        for then in self.asks.withdraw(session_id, &self.rpc) {
            then(self, None);
        }
    }

    fn request_cancelled(&mut self, request: &Value) {
        if self.asks.forget(request) || self.terminals.stop_waiting(request) {
            self.rpc.respond(request, Err(Failure::new(CANCELLED, "Cancelled")));
        }
    }

    fn show_output(&mut self, output: &Output) {
        let Some(session_id) = self.terminals.record(output, &self.rpc) else { return };
        let Some(session) = self.sessions.get_mut(&session_id) else { return };
        let code = output.status.and_then(|status| status.code());
        if let Some(update) =
            session.translator.calls.terminal_changed(&output.terminal, &output.text, code, MOST_OUTPUT)
        {
            session.send(update);
        }
    }

    fn replied(&mut self, reply: Value) {
        if let Some((then, outcome)) = self.rpc.take_reply(reply, &self.secrets) {
            then(self, outcome);
        }
    }

    pub fn expire(&mut self) {
        for then in self.rpc.take_overdue() {
            then(self, Err(Failure { cause: Cause::Timeout, message: tr!("the agent did not answer") }));
        }
    }

    /// Tells of a message that could not be read. Unless its `session_id` is known, it may be part of any running turn.
    pub fn skipped(&mut self, session_id: Option<SessionId>, reason: &str) {
        let mut shown = false;
        for (own, session) in &mut self.sessions {
            if session_id.map_or(session.turn.is_some(), |session_id| session_id == *own) {
                session.skipped(reason);
                shown = true;
            }
        }
        if !shown {
            self.warn(tr!(
                "%s sent a message that dtui cannot read, which was skipped (%s).",
                self.title(),
                reason
            ));
        }
    }

    /// A message that is damaged or nested too deeply must not go unnoticed, or leave either side waiting.
    pub fn unreadable(&mut self, line: &str, error: &serde_json::Error) {
        #[derive(serde::Deserialize)]
        struct Envelope {
            id: Value,
            method: Option<String>,
        }
        let message = format!("dtui cannot read the message: {error}");
        let envelope = serde_json::from_str::<Envelope>(line).ok().filter(|envelope| !envelope.id.is_null());
        if let Some(Envelope { id, method: Some(_) }) = &envelope {
            // The agent learns of it and can go on, so the turn has lost nothing.
            self.warn(tr!("%s made a request that dtui cannot read (%s).", self.title(), json::fault(error)));
            return self.rpc.respond(id, Err(Failure::new(UNREADABLE, message)));
        }
        // Without this field, it is something else that the agent printed.
        if line.contains("\"jsonrpc\"") {
            self.skipped(None, &json::fault(error));
        }
        if let Some(Envelope { id, .. }) = envelope {
            self.replied(json!({ "id": id, "error": { "code": UNREADABLE, "message": message } }));
        }
    }

    fn close(&mut self, session_id: SessionId) {
        self.cancel(session_id);
        self.terminals.release_all(session_id, &self.rpc);
        let Some(mut session) = self.sessions.remove(&session_id) else { return };
        session.close();
        self.release(&session);
    }
}
