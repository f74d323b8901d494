//! Passing text through the document's filters: one text at a time, so that the order is kept.
//!
//! A prompt keeps the text that was typed beside what the filters made of it. Editing or saving it takes the
//! former, so what reaches the agent has passed them exactly once.

use serde_json::{Value, json};

use super::{Change, Session, Stage, slash};
use crate::script::Filtered;
use crate::tr;

/// How far a text is with the filters.
#[derive(Clone, Debug, PartialEq)]
pub enum Filtering {
    Due,
    /// They are running, and will answer with this ticket. `kept` is the start of the text, which they do not get.
    Running {
        ticket: u64,
        kept: String,
    },
    Unchanged,
    Changed(String),
}

impl Filtering {
    pub fn has_ended(&self) -> bool {
        matches!(self, Self::Unchanged | Self::Changed(_))
    }
}

impl Session {
    /// Takes the first queued prompt that is due a step further. True if it had nothing to wait for.
    pub(super) fn filter_next(&mut self) -> bool {
        let next =
            self.unsent.iter().position(|next| next.stage == Stage::Queued && !next.filtering.has_ended());
        let Some(at) = next.filter(|&at| self.unsent[at].filtering == Filtering::Due) else { return false };
        let text = self.unsent[at].prompt.text.as_str();
        let line = slash::split(text);
        // Only an open session can say whether `/name` is one of its commands.
        if self.has_filters && line.is_some() && self.id.is_none() {
            return false;
        }
        let command = line.filter(|(name, _)| self.facts.command(name).is_some());
        if !self.has_filters || command.is_some_and(|(_, arguments)| arguments.is_empty()) {
            self.unsent[at].filtering = Filtering::Unchanged;
            return true;
        }
        let (kept, event) = match command {
            Some((name, text)) => {
                (format!("/{name} "), json!({ "text": text, "source": "command", "command": name }))
            }
            None if self.unsent[at].ahead == Some(Stage::Steering) => {
                (String::new(), json!({ "text": text, "source": "steer" }))
            }
            None => (String::new(), json!({ "text": text, "source": "message" })),
        };
        self.unsent[at].filtering = Filtering::Running { ticket: self.start_filters(event), kept };
        false
    }

    pub(super) fn start_filters(&mut self, event: Value) -> u64 {
        let ticket = self.next_number();
        self.changes.push(Change::Filter(ticket, event));
        ticket
    }

    /// Takes the answer to a [`Change::Filter`]. Its text may have been taken out of the queue meanwhile.
    pub(in crate::engine) fn filtered(&mut self, ticket: u64, outcome: Filtered) {
        let found = self.unsent.iter().enumerate().find_map(|(at, unsent)| match &unsent.filtering {
            Filtering::Running { ticket: running, kept } if *running == ticket => Some((at, kept.clone())),
            _ => None,
        });
        match found {
            Some((at, kept)) => self.prompt_filtered(at, kept, outcome),
            None => self.shell_filtered(ticket, outcome),
        }
        self.send_next();
    }

    fn prompt_filtered(&mut self, at: usize, kept: String, outcome: Filtered) {
        let unsent = &mut self.unsent[at];
        let reason = match outcome {
            Ok(None) => return drop(self.unsent.remove(at)),
            Ok(Some(text)) if text.trim().is_empty() && unsent.prompt.images.is_empty() => {
                tr!("a filter left no text")
            }
            Ok(Some(text)) => {
                unsent.filtering = Filtering::Changed(kept + &text);
                return;
            }
            Err(reason) => reason,
        };
        unsent.filtering = Filtering::Due;
        let prompt = unsent.prompt.id.clone();
        // What follows it may depend on it.
        self.hold_queue();
        self.changes.push(Change::Refused { prompt, reason: tr!("Not sent: %s", reason) });
    }
}
