//! What is to happen later.

use std::time::{Duration, Instant};

use crate::harness::SessionId;
use crate::script::View;
use crate::script::worker::{Context, Waiter, WorkerId};

pub enum Timer {
    Sleep(Waiter),
    Every(Box<Repeating>),
    /// A running call's card has waited long enough.
    Card(SessionId, View),
    /// Looks for workers that hang. Set only while one is busy.
    Check,
}

/// What `ctx.every` has set.
pub struct Repeating {
    pub command: String,
    pub period: Duration,
    pub context: Context,
    /// The worker that has the last run, and how many orders it had been sent by then.
    pub last_run: Option<(WorkerId, u64)>,
}

#[derive(Default)]
pub struct Timers(Vec<(Instant, Timer)>);

impl Timers {
    pub fn set(&mut self, delay: Duration, timer: Timer) {
        self.0.push((Instant::now() + delay, timer));
    }

    pub fn cancel(&mut self, doomed: impl Fn(&Timer) -> bool) {
        self.0.retain(|(_, timer)| !doomed(timer));
    }

    pub fn is_checking(&self) -> bool {
        self.0.iter().any(|(_, timer)| matches!(timer, Timer::Check))
    }

    pub fn deadlines(&self) -> impl Iterator<Item = Instant> {
        self.0.iter().map(|(due, _)| *due)
    }

    pub fn take_due(&mut self, now: Instant) -> Vec<Timer> {
        self.0.extract_if(.., |(due, _)| *due <= now).map(|(_, timer)| timer).collect()
    }
}
