//! The tools that can write, a subagent's too. The bridge holds each until it is released.

use std::collections::HashSet;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::json;

use crate::base::Sink;
use crate::harness::Update;
use crate::harness::dsh::gateway::{Gateway, Item, Subscription};

/// An item of the stream `dtui/writes`.
#[derive(Deserialize)]
#[serde(untagged)]
pub enum Write {
    Held { held: String, path: Option<PathBuf> },
    Finished { finished: String },
}

pub struct Writes {
    gateway: Gateway,
    session: String,
    report: Sink<Update>,
    running: HashSet<String>,
    _stream: Subscription,
}

impl Writes {
    pub fn follow(gateway: &Gateway, session: &str, report: Sink<Update>, writes: Sink<Write>) -> Self {
        let items = Sink::new(move |item| {
            if let Item::Value(value) = item
                && let Ok(write) = serde_json::from_str(value.get())
            {
                writes.send(write);
            }
        });
        let stream = gateway.stream("dtui/writes", json!({ "sessionId": session }), items);
        Self {
            gateway: gateway.clone(),
            session: session.into(),
            report,
            running: HashSet::new(),
            _stream: stream,
        }
    }

    pub fn take(&mut self, write: Write) {
        self.report.send(match write {
            Write::Held { held, path } => {
                self.running.insert(held.clone());
                Update::ToolHeld { call: held, path }
            }
            Write::Finished { finished } => {
                self.running.remove(&finished);
                Update::ToolFinished { call: finished }
            }
        });
    }

    pub fn release(&self, call: &str) {
        drop(self.gateway.request("dtui/releaseTool", json!({ "sessionId": self.session, "call": call })));
    }
}

/// dsh has gone, or is no longer followed, so nothing else would end these.
impl Drop for Writes {
    fn drop(&mut self) {
        for call in self.running.drain() {
            self.report.send(Update::ToolFinished { call });
        }
    }
}
