//! JSON-RPC: requests that wait for their replies, and replies to the agent's requests.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::Instant;

use super::fields::text;
use crate::harness::child::{Outbox, Secrets};

pub const AUTH_REQUIRED: i64 = -32000;
pub const NOT_FOUND: i64 = -32002;
pub const UNKNOWN_METHOD: i64 = -32601;
pub const INVALID_PARAMS: i64 = -32602;
pub const INTERNAL: i64 = -32603;
pub const UNREADABLE: i64 = -32700;
pub const CANCELLED: i64 = -32800;

/// How long a reply may take, unless it depends on a model or a person.
const TIMEOUT: Duration = Duration::from_secs(120);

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
    Timeout,
    Disconnected,
}

pub type RpcResult = Result<Value, Failure>;
type Callback<C> = Box<dyn FnOnce(&mut C, RpcResult)>;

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

/// `C` is the state that a reply's callback changes.
pub struct Rpc<C> {
    pub outbox: Option<Outbox>,
    last_id: u64,
    waiting: BTreeMap<u64, (Option<Instant>, Callback<C>)>,
}

impl<C> Rpc<C> {
    pub fn new() -> Self {
        Self { outbox: None, last_id: 0, waiting: BTreeMap::new() }
    }

    pub fn call(
        &mut self,
        method: &str,
        params: Value,
        then: impl FnOnce(&mut C, RpcResult) + 'static,
    ) -> u64 {
        self.last_id += 1;
        let id = self.last_id;
        self.send(json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params }));
        self.expect(id, then);
        if !matches!(method, "session/prompt" | "authenticate") {
            self.limit(id, TIMEOUT);
        }
        id
    }

    /// Waits for the reply to a request that was already sent.
    pub fn expect(&mut self, id: u64, then: impl FnOnce(&mut C, RpcResult) + 'static) {
        self.waiting.insert(id, (None, Box::new(then)));
    }

    /// Gives up on request `id` with [`Cause::Timeout`] after `timeout`.
    pub fn limit(&mut self, id: u64, timeout: Duration) {
        if let Some((deadline, _)) = self.waiting.get_mut(&id) {
            deadline.get_or_insert(Instant::now() + timeout);
        }
    }

    pub fn notify(&self, method: &str, params: Value) {
        self.send(json!({ "jsonrpc": "2.0", "method": method, "params": params }));
    }

    pub fn respond(&self, id: &Value, outcome: RpcResult) {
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

    /// The callback that waits for `reply`, and what to give it.
    pub fn take_reply(&mut self, mut reply: Value, secrets: &Secrets) -> Option<(Callback<C>, RpcResult)> {
        let (_, then) = self.waiting.remove(&reply["id"].as_u64()?)?;
        if reply["error"].is_null() {
            return Some((then, Ok(reply["result"].take())));
        }
        secrets.scrub_value(&mut reply);
        Some((then, Err(Failure::parse(&reply["error"]))))
    }

    /// Cancels the requests whose deadline has passed, and returns their callbacks.
    pub fn take_overdue(&mut self) -> Vec<Callback<C>> {
        let now = Instant::now();
        let overdue = self.waiting.extract_if(.., |_, (deadline, _)| deadline.is_some_and(|at| at <= now));
        let mut callbacks = Vec::new();
        for (id, (_, then)) in overdue.collect::<Vec<_>>() {
            self.notify("$/cancel_request", json!({ "requestId": id }));
            callbacks.push(then);
        }
        callbacks
    }

    /// Returns the callbacks of the requests that can no longer get a reply.
    pub fn disconnect(&mut self) -> Vec<Callback<C>> {
        self.outbox = None;
        std::mem::take(&mut self.waiting).into_values().map(|(_, then)| then).collect()
    }
}
