//! JSON-RPC: requests that wait for their replies, and replies to the agent's requests.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::Instant;

use super::client::Client;
use super::text;
use crate::harness::Slot;
use crate::harness::child::{Outbox, json};

pub const AUTH_REQUIRED: i64 = -32000;
pub const NOT_FOUND: i64 = -32002;
pub const UNKNOWN_METHOD: i64 = -32601;
pub const INVALID_PARAMS: i64 = -32602;
pub const INTERNAL: i64 = -32603;
const UNREADABLE: i64 = -32700;
pub const CANCELLED: i64 = -32800;

/// How long a reply may take, unless it depends on a model or a person.
const PATIENCE: Duration = Duration::from_secs(120);

#[derive(Clone, Debug, PartialEq)]
pub struct Failure {
    pub cause: Cause,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Code(i64),
    /// The agent did not take the prompt: `data.dtui.unsent` of its error is true.
    Unsent,
    Silence,
    Disconnected,
}

pub type Outcome = Result<Value, Failure>;
type Then = Box<dyn FnOnce(&mut Client, Outcome)>;

impl Failure {
    pub fn new(code: i64, message: impl ToString) -> Self {
        Self { cause: Cause::Code(code), message: message.to_string() }
    }

    fn parse(error: &Value) -> Self {
        let data = &error["data"];
        let message = text(&error["message"]).unwrap_or_else(|| error.to_string());
        // The provider's own words are often in `data`, under a message of "Internal error".
        let message = match [data, &data["message"], &data["details"]].into_iter().find_map(text) {
            Some(detail) if message == "Internal error" => detail,
            Some(detail) if !message.contains(&detail) => format!("{message}: {detail}"),
            _ => message,
        };
        let code = Cause::Code(error["code"].as_i64().unwrap_or(INTERNAL));
        Self { cause: if data["dtui"]["unsent"] == true { Cause::Unsent } else { code }, message }
    }
}

#[derive(Default)]
pub struct Rpc {
    pub outbox: Option<Outbox>,
    last_id: u64,
    waiting: BTreeMap<u64, (Option<Instant>, Then)>,
}

impl Rpc {
    pub fn call(
        &mut self,
        method: &str,
        params: Value,
        then: impl FnOnce(&mut Client, Outcome) + 'static,
    ) -> u64 {
        self.last_id += 1;
        let id = self.last_id;
        self.send(json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params }));
        self.expect(id, then);
        if !matches!(method, "session/prompt" | "authenticate") {
            self.limit(id, PATIENCE);
        }
        id
    }

    /// Waits for the reply to a request that was already sent.
    pub fn expect(&mut self, id: u64, then: impl FnOnce(&mut Client, Outcome) + 'static) {
        self.waiting.insert(id, (None, Box::new(then)));
    }

    /// Gives up on request `id` with [`Cause::Silence`] after `patience`.
    pub fn limit(&mut self, id: u64, patience: Duration) {
        if let Some((deadline, _)) = self.waiting.get_mut(&id) {
            deadline.get_or_insert(Instant::now() + patience);
        }
    }

    pub fn notify(&self, method: &str, params: Value) {
        self.send(json!({ "jsonrpc": "2.0", "method": method, "params": params }));
    }

    pub fn respond(&self, id: &Value, outcome: Outcome) {
        self.send(match outcome {
            Ok(result) => json!({ "jsonrpc": "2.0", "id": id, "result": result }),
            Err(Failure { cause, message }) => {
                let code = if let Cause::Code(code) = cause { code } else { INTERNAL };
                json!({ "jsonrpc": "2.0", "id": id, "error": { "code": code, "message": message } })
            }
        });
    }

    fn send(&self, message: Value) {
        if let Some(outbox) = &self.outbox {
            outbox.send(&message);
        }
    }

    pub fn is_waiting(&self) -> bool {
        !self.waiting.is_empty()
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.waiting.values().filter_map(|(deadline, _)| *deadline).min()
    }
}

impl Client {
    pub fn replied(&mut self, mut reply: Value) {
        let Some((_, then)) = reply["id"].as_u64().and_then(|id| self.rpc.waiting.remove(&id)) else {
            return;
        };
        if reply["error"].is_null() {
            return then(self, Ok(reply["result"].take()));
        }
        self.secrets.scrub_value(&mut reply);
        then(self, Err(Failure::parse(&reply["error"])));
    }

    /// Tells of a message that could not be read. Unless its `slot` is known, it may be part of any running turn.
    pub fn skipped(&mut self, slot: Option<Slot>, reason: &str) {
        let mut shown = false;
        for (own, session) in &mut self.sessions {
            if slot.map_or(session.turn.is_some(), |slot| slot == *own) {
                session.skipped(reason);
                shown = true;
            }
        }
        if !shown {
            self.warn(&format!("sent a message that dtui cannot read, which was skipped ({reason})."));
        }
    }

    /// A message that is damaged or nested too deeply must not go unnoticed, or leave either side waiting.
    pub fn unreadable(&mut self, line: &str, error: &serde_json::Error) {
        #[derive(serde::Deserialize)]
        struct Envelope {
            id: Value,
            method: Option<String>,
        }
        // Without this field, it is something else that the agent printed.
        if line.contains("\"jsonrpc\"") {
            self.skipped(None, &json::fault(error));
        }
        let Ok(Envelope { id, method }) = serde_json::from_str(line) else { return };
        let message = format!("dtui cannot read the message: {error}");
        match method {
            Some(_) if id.is_null() => {}
            Some(_) => self.rpc.respond(&id, Err(Failure::new(UNREADABLE, message))),
            None => self.replied(json!({ "id": id, "error": { "code": UNREADABLE, "message": message } })),
        }
    }

    pub fn expire(&mut self) {
        let now = Instant::now();
        let overdue =
            self.rpc.waiting.extract_if(.., |_, (deadline, _)| deadline.is_some_and(|at| at <= now));
        for (id, (_, then)) in overdue.collect::<Vec<_>>() {
            self.rpc.notify("$/cancel_request", json!({ "requestId": id }));
            then(self, Err(Failure { cause: Cause::Silence, message: "the agent did not answer".into() }));
        }
    }

    pub fn abandon_calls(&mut self, reason: &str) {
        self.rpc.outbox = None;
        for (_, then) in std::mem::take(&mut self.rpc.waiting).into_values() {
            then(self, Err(Failure { cause: Cause::Disconnected, message: reason.into() }));
        }
    }
}
