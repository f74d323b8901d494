//! Calls and streams to one running dsh, in the frames of its web transport.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use parking_lot::Mutex;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::sync::{Notify, oneshot};

use crate::base::Sink;
use crate::harness::child::{Outbox, json};
use crate::tr;

pub fn held_elsewhere() -> String {
    tr!(
        "Another process has this session open, so it is read-only here. Close it there, then resume it again."
    )
}

#[derive(Clone, Debug, Deserialize)]
pub struct Failure {
    pub code: String,
    pub message: String,
    #[serde(default)]
    details: Value,
}

impl Failure {
    const LOST: &str = "dtui/lost";

    fn new(code: &str, message: String) -> Self {
        Self { code: code.into(), message, details: Value::Null }
    }

    fn lost() -> Self {
        Self::new(Self::LOST, tr!("dsh stopped before it answered"))
    }

    /// Whether the process went away, so that the request may or may not have taken effect.
    pub fn is_lost(&self) -> bool {
        self.code == Self::LOST
    }
}

impl From<Failure> for String {
    fn from(failure: Failure) -> Self {
        match failure.details["reason"].as_str() {
            // "prompt rejected" keeps its cause apart.
            Some(reason) if failure.code == "session/agent-busy" => format!("{}: {reason}", failure.message),
            _ if failure.code == "session/writer-held" => held_elsewhere(),
            _ => failure.message,
        }
    }
}

/// What a stream delivers: items, and then why it ended.
pub enum Item {
    Value(Box<RawValue>),
    End(Option<Failure>),
}

/// An item of `$events` or `session/control`, the two streams that all sessions share.
#[derive(Debug, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase", rename_all_fields = "camelCase")]
pub enum Broadcast {
    Ready {
        client_id: String,
    },
    Emit {
        event: String,
        args: Value,
    },
    /// Waits for an answer.
    Waterfall {
        event: String,
        event_id: String,
        agent_id: String,
        request: Value,
    },
    /// Withdraws a waterfall.
    Cancel {
        event_id: String,
    },
    Projection {
        session_id: String,
        key: String,
        #[serde(default)]
        value: Value,
        seq: i64,
    },
    /// Why a frame could not be read. It may have been for any session.
    #[serde(skip)]
    Unreadable(String),
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Frame<'a> {
    #[serde(rename = "type")]
    kind: &'a str,
    #[serde(alias = "rpcId")]
    stream_id: Option<&'a str>,
    #[serde(borrow)]
    value: Option<&'a RawValue>,
    result: Option<CallResult>,
    error: Option<Failure>,
}

#[derive(Deserialize)]
struct CallResult {
    value: Option<Box<RawValue>>,
    error: Option<Failure>,
}

#[derive(Clone)]
pub struct Gateway(Arc<Connection>);

struct Connection {
    outbox: Outbox,
    routes: Mutex<Routes>,
    /// Signalled by each call, since dsh then owes an answer.
    called: Notify,
}

#[derive(Default)]
struct Routes {
    last_id: u64,
    closed: bool,
    calls: HashMap<u64, oneshot::Sender<CallResult>>,
    streams: HashMap<u64, Sink<Item>>,
    listeners: HashMap<u64, Sink<Arc<Broadcast>>>,
    client_id: String,
    running: HashSet<String>,
    /// Titles given by this process, which dsh's cache on disk may not have yet.
    titles: HashMap<String, String>,
}

/// Ends a stream, or stops listening, when dropped.
pub struct Subscription(Gateway, u64);

impl Drop for Subscription {
    fn drop(&mut self) {
        let Self(Gateway(connection), id) = self;
        let mut routes = connection.routes.lock();
        routes.listeners.remove(id);
        if routes.streams.remove(id).is_some() {
            connection.outbox.send(&json!({ "type": "cancel", "streamId": id.to_string() }));
        }
    }
}

/// The ids of `$events` and `session/control`, which last as long as the connection.
const BROADCASTS: [&str; 2] = ["$events", "session/control"];

/// How the bridge's frames begin, which tells a damaged one from what another program printed.
const FRAME_STARTS: [&str; 3] =
    [r#"{"type":"item","streamId":"#, r#"{"type":"error","streamId":"#, r#"{"type":"server-response","#];

impl Gateway {
    pub fn new(outbox: Outbox) -> Self {
        for endpoint in BROADCASTS {
            outbox.send(&open_frame(endpoint, endpoint, json!({})));
        }
        Self(Arc::new(Connection { outbox, routes: Mutex::default(), called: Notify::new() }))
    }

    /// Sends at once, so calls reach dsh in the order they were made, whether or not they are awaited.
    pub fn call<T: DeserializeOwned>(
        &self,
        method: &'static str,
        args: Value,
    ) -> impl Future<Output = Result<T, Failure>> + use<T> {
        let (sender, outcome) = oneshot::channel();
        let id = self.register(|routes, id| drop(routes.calls.insert(id, sender))).to_string();
        let mut frame = json!({ "type": "client-request", "rpcId": id, "method": method });
        frame["payload"]["args"] = args;
        self.0.outbox.send(&frame);
        self.0.called.notify_one();
        async move {
            match outcome.await.map_err(|_| Failure::lost())? {
                CallResult { error: Some(failure), .. } => Err(failure),
                CallResult { value, .. } => {
                    serde_json::from_str(value.as_deref().map_or("null", RawValue::get)).map_err(|error| {
                        Failure::new("dtui/shape", tr!("cannot read dsh's %s: %s", method, error))
                    })
                }
            }
        }
    }

    /// A call whose result has no particular shape, or is not wanted.
    pub fn request(
        &self,
        method: &'static str,
        args: Value,
    ) -> impl Future<Output = Result<Value, Failure>> + use<> {
        self.call(method, args)
    }

    /// If the connection is lost, `sink` is dropped without an [`Item::End`].
    pub fn stream(&self, endpoint: &str, args: Value, sink: Sink<Item>) -> Subscription {
        let id = self.register(|routes, id| drop(routes.streams.insert(id, sink)));
        self.0.outbox.send(&open_frame(&id.to_string(), endpoint, args));
        Subscription(self.clone(), id)
    }

    /// A stream that is read in place.
    pub fn read_stream(&self, endpoint: &str, args: Value) -> Stream {
        let (sender, items) = tokio::sync::mpsc::unbounded_channel();
        Stream {
            items,
            _subscription: self.stream(endpoint, args, Sink::new(move |item| drop(sender.send(item)))),
        }
    }

    pub fn listen(&self, sink: Sink<Arc<Broadcast>>) -> Subscription {
        Subscription(self.clone(), self.register(|routes, id| drop(routes.listeners.insert(id, sink))))
    }

    /// Answers a waterfall. One that was withdrawn meanwhile needs no answer, so failure is ignored.
    pub fn answer(&self, event_id: &str, outcome: Value) {
        drop(self.request(Self::ANSWER, self.answer_args(event_id, outcome)));
    }

    /// The method that answers a waterfall.
    pub const ANSWER: &str = "$events/result";

    pub fn answer_args(&self, event_id: &str, outcome: Value) -> Value {
        json!({ "clientId": self.0.routes.lock().client_id, "eventId": event_id, "outcome": outcome })
    }

    pub fn is_running(&self, session: &str) -> bool {
        self.0.routes.lock().running.contains(session)
    }

    pub fn title(&self, session: &str) -> Option<String> {
        self.0.routes.lock().titles.get(session).cloned()
    }

    /// Whether dsh owes an answer or runs a turn. Only then is its silence worth checking.
    pub fn is_busy(&self) -> bool {
        let routes = self.0.routes.lock();
        !routes.calls.is_empty() || !routes.running.is_empty()
    }

    pub async fn called(&self) {
        self.0.called.notified().await;
    }

    /// Fails every call and drops every stream, now and from now on.
    pub fn close(&self) {
        // Dropped after the lock is released: a sink may own a subscription.
        let _routes =
            std::mem::replace(&mut *self.0.routes.lock(), Routes { closed: true, ..Routes::default() });
    }

    pub fn is_closed(&self) -> bool {
        self.0.routes.lock().closed
    }

    /// Hands a line to whoever waits for it. `None` if it is not a frame.
    pub fn receive(&self, line: &str) -> Option<()> {
        let unreadable = |error| Broadcast::Unreadable(json::fault(&error));
        let frame: Frame = match serde_json::from_str(line) {
            Ok(frame) => frame,
            Err(error) => {
                if FRAME_STARTS.iter().any(|start| line.starts_with(start)) {
                    self.broadcast(unreadable(error));
                }
                return None;
            }
        };
        let id = frame.stream_id?;
        if BROADCASTS.contains(&id) {
            self.broadcast(serde_json::from_str(frame.value?.get()).unwrap_or_else(unreadable));
            return Some(());
        }
        let id = id.parse().ok()?;
        let mut routes = self.0.routes.lock();
        let (sink, item) = match frame.kind {
            "server-response" => {
                // The caller may not have waited.
                drop(routes.calls.remove(&id)?.send(frame.result?));
                return Some(());
            }
            "item" => (routes.streams.get(&id).cloned(), Item::Value(frame.value?.to_owned())),
            _ => (routes.streams.remove(&id), Item::End(frame.error)),
        };
        drop(routes);
        // Items of a stream that was just cancelled are still on their way.
        if let Some(sink) = sink {
            sink.send(item);
        }
        Some(())
    }

    fn broadcast(&self, broadcast: Broadcast) {
        let mut routes = self.0.routes.lock();
        match &broadcast {
            Broadcast::Ready { client_id } => routes.client_id.clone_from(client_id),
            Broadcast::Projection { session_id, key, value: Value::String(title), .. } if key == "title" => {
                routes.titles.insert(session_id.clone(), title.clone());
            }
            _ => {}
        }
        match broadcast.status() {
            Some((session, true)) => drop(routes.running.insert(session.to_owned())),
            Some((session, false)) => drop(routes.running.take(session)),
            None => {}
        }
        let listeners: Vec<_> = routes.listeners.values().cloned().collect();
        drop(routes);
        let broadcast = Arc::new(broadcast);
        listeners.iter().for_each(|listener| listener.send(broadcast.clone()));
    }

    fn register(&self, add: impl FnOnce(&mut Routes, u64)) -> u64 {
        let mut routes = self.0.routes.lock();
        routes.last_id += 1;
        let id = routes.last_id;
        if !routes.closed {
            add(&mut routes, id);
        }
        id
    }
}

impl Broadcast {
    /// The session that started or stopped running, and which of the two.
    pub fn status(&self) -> Option<(&str, bool)> {
        match self {
            Self::Emit { event, args } if event == "api-session/status" || event == "api-session/removed" => {
                Some((args[0].as_str()?, args[1] == true))
            }
            _ => None,
        }
    }
}

pub struct Stream {
    items: tokio::sync::mpsc::UnboundedReceiver<Item>,
    _subscription: Subscription,
}

impl Stream {
    /// The next item, or `None` at an orderly end. Safe to cancel.
    pub async fn next(&mut self) -> Result<Option<Box<RawValue>>, Failure> {
        match self.items.recv().await.ok_or_else(Failure::lost)? {
            Item::Value(value) => Ok(Some(value)),
            Item::End(failure) => failure.map_or(Ok(None), Err),
        }
    }
}

/// The contents of the bridge's first frame, if `line` is that frame.
pub fn hello<T: DeserializeOwned>(line: &str) -> Option<T> {
    let frame = serde_json::from_str::<Frame>(line).ok().filter(|frame| frame.kind == "hello")?;
    serde_json::from_str(frame.value?.get()).ok()
}

fn open_frame(id: &str, endpoint: &str, args: Value) -> Value {
    json!({ "type": "open", "streamId": id, "endpoint": endpoint, "payload": { "args": args } })
}
