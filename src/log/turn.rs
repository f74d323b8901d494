//! What a turn came to, for the entry that ends it.

use std::ops::RangeInclusive;
use std::sync::Arc;

use serde::Serialize;

use super::{Event, Record, ToolCall, ToolStatus, TurnEnd};

#[derive(Clone, Debug, PartialEq)]
pub struct Turn {
    pub reason: TurnEnd,
    /// Milliseconds since the Unix epoch.
    pub ended: u64,
    pub work: Work,
    pub files: TurnFiles,
}

/// What the records of a turn add up to.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Work {
    pub started: Option<u64>,
    /// From the first to the last `seq` by which its checkpoint may be named.
    pub seqs: Option<RangeInclusive<u64>>,
    pub calls: usize,
    /// The calls that reported a change.
    pub edits: Vec<Arc<ToolCall>>,
}

/// What it changed. Finding that out reads files, so it waits until the turn is shown.
#[derive(Clone, Debug, PartialEq)]
pub enum TurnFiles {
    Uncounted,
    Counting,
    Counted(Vec<ChangedLines>),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct ChangedLines {
    pub path: String,
    pub added: usize,
    pub removed: usize,
}

impl Turn {
    pub fn new(reason: TurnEnd, ended: u64, work: Work) -> Self {
        let files = if work.calls == 0 { TurnFiles::Counted(Vec::new()) } else { TurnFiles::Uncounted };
        Self { reason, ended, work, files }
    }
}

impl TurnFiles {
    pub fn is_pending(&self) -> bool {
        matches!(self, Self::Uncounted | Self::Counting)
    }
}

impl Work {
    pub fn add(&mut self, record: &Record) {
        match &record.event {
            Event::TurnStarted | Event::User { .. } => {
                if record.event == Event::TurnStarted {
                    self.started = Some(record.time);
                }
                if let Some(seq) = record.seq {
                    self.seqs = Some(self.seqs.as_ref().map_or(seq, |seqs| *seqs.start())..=seq);
                }
            }
            Event::ToolStarted(_) => self.calls += 1,
            Event::ToolEnded(call) => {
                // Some agents report a quick call only once it has ended.
                self.calls = self.calls.max(1);
                if call.status == ToolStatus::Done && !call.diffs.is_empty() {
                    self.edits.push(call.clone());
                }
            }
            _ => {}
        }
    }

    /// Adds the part of the same turn that came before.
    pub fn prepend(&mut self, earlier: Self) {
        self.started = self.started.or(earlier.started);
        self.seqs = match (earlier.seqs, self.seqs.take()) {
            (Some(earlier), Some(later)) => Some(*earlier.start()..=*later.end()),
            (earlier, later) => earlier.or(later),
        };
        self.calls += earlier.calls;
        self.edits.splice(..0, earlier.edits);
    }
}
