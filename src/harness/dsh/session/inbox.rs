//! Where each prompt is between being sent and being logged, so that none is lost or left to run later.
//!
//! dsh takes a prompt out of its inbox before it logs it. A turn that ends in between drops it silently.

use std::collections::HashMap;

use serde_json::Value;

use crate::harness::dsh::events::Splice;
use crate::harness::dsh::facts::{items, text};

#[derive(Default)]
pub struct Inbox {
    /// A copy of dsh's queues: the id of each message, if it is a prompt.
    queues: HashMap<String, Vec<Option<String>>>,
    /// Prompts sent and not yet logged, and whether a turn has taken them.
    pending: Vec<(String, bool)>,
}

impl Inbox {
    /// Starts from the `inbox` projection.
    pub fn begin(&mut self, projection: &Value) {
        let queue = |messages| items(messages).map(|message| text(&message["source"]["rpcId"])).collect();
        let queues = projection.as_object().into_iter().flatten();
        self.queues = queues.map(|(name, messages)| (name.clone(), queue(messages))).collect();
    }

    pub fn sent(&mut self, prompt: String) {
        self.pending.push((prompt, false));
    }

    pub fn is_empty(&self) -> bool {
        self.pending.is_empty()
    }

    /// Applies a change of dsh's, and returns the prompts that it cancels.
    pub fn splice(&mut self, splice: &Splice) -> Vec<String> {
        let queue = self.queues.entry(splice.target.clone()).or_default();
        let start = splice.start.min(queue.len());
        let end = start.saturating_add(splice.removed_count).min(queue.len());
        let inserted = splice.inserted.iter().map(|message| message.source.rpc_id.clone());
        let removed: Vec<_> = queue.splice(start..end, inserted).flatten().collect();
        if splice.outcome.is_some() {
            return removed.iter().filter_map(|prompt| self.take(prompt)).collect();
        }
        self.pending.iter_mut().for_each(|(prompt, claimed)| *claimed |= removed.contains(prompt));
        Vec::new()
    }

    pub fn take(&mut self, prompt: &str) -> Option<String> {
        self.take_where(|(id, _)| id == prompt).pop()
    }

    /// The prompts that the turn took and never logged.
    pub fn take_claimed(&mut self) -> Vec<String> {
        self.take_where(|(_, claimed)| *claimed)
    }

    pub fn take_all(&mut self) -> Vec<String> {
        self.take_where(|_| true)
    }

    fn take_where(&mut self, wanted: impl FnMut(&mut (String, bool)) -> bool) -> Vec<String> {
        self.pending.extract_if(.., wanted).map(|(prompt, _)| prompt).collect()
    }
}
