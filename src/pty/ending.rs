//! Ends all that a pane started: first as closing a terminal window does, then by force.

use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::ensure;
use parking_lot::Mutex;
use rustix::process::Signal;

use super::pump::Shared;
use crate::base::system::Tree;

const VARIABLE: &str = "DTUI_PANE";
/// Time for an editor to save its recovery file, and a shell its history.
const GRACE: Duration = Duration::from_secs(1);

static ENDINGS: Mutex<Vec<JoinHandle<()>>> = Mutex::new(Vec::new());

/// A value in the environment of a pane's processes, which finds even those that have become daemons.
#[derive(Clone)]
pub struct Mark {
    value: String,
    closed: Arc<Mutex<bool>>,
}

impl Mark {
    pub fn new() -> Self {
        Self { value: uuid::Uuid::new_v4().to_string(), closed: Arc::default() }
    }

    /// Calls `spawn` with the variable's name and value, unless the pane has been closed.
    pub fn spawn<T>(&self, spawn: impl FnOnce(&str, &str) -> anyhow::Result<T>) -> anyhow::Result<T> {
        let closed = self.closed.lock();
        ensure!(!*closed, "the pane was closed");
        spawn(VARIABLE, &self.value)
    }
}

pub fn end(shared: Arc<Shared>, mark: Mark, confined: bool) {
    let ending = thread::Builder::new().name("pane ending".into()).spawn(move || {
        *mark.closed.lock() = true;
        let root = || shared.facts.lock().process;
        let find = || {
            let below = root().map(|root| Tree::below(root).with(root)).unwrap_or_default();
            below.and(Tree::marked(VARIABLE, &mark.value))
        };
        let first = find();
        // A sandbox that is hung up on kills what it runs, with no grace.
        let polite = first.clone().without(root().filter(|_| confined));
        polite.signal(Signal::HUP);
        polite.signal(Signal::CONT);
        let deadline = Instant::now() + GRACE;
        let mut left = first;
        while !left.is_empty() && Instant::now() < deadline {
            thread::sleep(Duration::from_millis(10));
            left = left.surviving();
        }
        left.and(find()).kill();
        shared.close();
    });
    let mut endings = ENDINGS.lock();
    endings.retain(|ending| !ending.is_finished());
    endings.extend(ending);
}

/// Waits for the processes of every pane that has been dropped. For the way out.
pub fn wait_until_ended() {
    for ending in std::mem::take(&mut *ENDINGS.lock()) {
        ending.join().ok();
    }
}
