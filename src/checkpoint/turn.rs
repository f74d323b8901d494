//! The record of one turn: its snapshots, and when its tools could write.

use std::ffi::OsString;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::store::{Id, Record};
use super::tree::Snapshot;
use crate::base::clock;
use crate::tr;

/// Nanoseconds since the Unix epoch.
pub type Time = i64;
pub const MILLISECOND: Time = 1_000_000;

/// The name of a turn or a restore.
pub type Key = [u8; 16];

pub fn now() -> Time {
    clock::nanoseconds(SystemTime::now())
}

pub fn new_key() -> Key {
    uuid::Uuid::new_v4().into_bytes()
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Turn {
    pub key: Key,
    /// The turn before it. A fork shares the turns that it was copied with.
    pub parent: Option<Key>,
    /// The `seq` of its prompt, or of its start if nobody asked for it. It is stored only once it has one.
    pub seq: Option<u64>,
    pub time: Time,
    pub prompt: Option<Id>,
    /// What the agent was told along with it.
    pub notes: Vec<String>,
    pub snapshots: Vec<Snapshot>,
    pub windows: Vec<Window>,
    /// Why there is no snapshot from before its first tool.
    pub start_failure: Option<String>,
    /// Whether a tool may have written since the last snapshot, and why the one after that failed.
    pub is_open: bool,
    pub end_failure: Option<String>,
}

impl Record for Turn {
    const KIND: &str = "turn";
}

/// A time in which a tool could write.
#[derive(Clone, Serialize, Deserialize)]
pub struct Window {
    pub start: Time,
    /// `Time::MAX` while the tool runs.
    pub end: Time,
    /// The absolute paths of the files that the tool says it writes.
    pub paths: Vec<OsString>,
    /// It may have written those from this time on, if it was reported late.
    pub paths_start: Time,
    /// Whether it is known to write nothing else.
    pub is_exact: bool,
}

/// Marks the turn with the same key as taken back.
#[derive(Serialize, Deserialize)]
pub struct Undone;

impl Record for Undone {
    const KIND: &str = "undone";
}

impl Turn {
    /// Why some of what it changed is not known.
    pub fn gap(&self) -> Option<String> {
        let failure =
            self.start_failure.as_ref().or(if self.is_open { self.end_failure.as_ref() } else { None });
        match failure {
            Some(failure) => Some(tr!("A checkpoint of this turn is missing: %s", failure)),
            None => self.is_open.then(|| tr!("The checkpoint after this turn's last tool is missing")),
        }
    }
}
