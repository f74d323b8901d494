//! How long Lua may run, and the sign of life by which the supervisor notices Lua that cannot be stopped.

use std::cell::{Cell, RefCell};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use mlua::debug::Debug;
use parking_lot::Mutex;

use crate::base::system::ThreadClock;

/// Processor time, so that a busy machine or a suspended process fails no innocent view.
const PROCESSOR_TIME: Duration = Duration::from_millis(500);
/// For a loop that spends its time waiting.
const WALL_TIME: Duration = Duration::from_secs(20);
/// A worker is given up for lost when it has computed for this long without a beat,
const SILENT_WORK: Duration = Duration::from_millis(600);
/// or has given none in this many checks, as when it waits for a program.
const SILENT_CHECKS: u32 = 30;
pub const CHECK_EVERY: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Heartbeat {
    beats: AtomicU64,
    clock: OnceLock<ThreadClock>,
    /// What the worker last began to run: a key of the document, or a file.
    pub doing: Mutex<String>,
}

impl Heartbeat {
    pub fn beat(&self) {
        self.beats.fetch_add(1, Ordering::Relaxed);
    }

    /// How long the worker's thread has run.
    fn processor_time(&self) -> Duration {
        self.clock.get().and_then(ThreadClock::read).unwrap_or_default()
    }
}

/// Goes by processor time and by checks, so that a busy or suspended machine condemns nobody.
#[derive(Default)]
pub struct Watchdog {
    beats: u64,
    /// The worker's processor time when a beat was last seen.
    since: Duration,
    silent: u32,
}

impl Watchdog {
    pub fn is_lost(&mut self, heartbeat: &Heartbeat) -> bool {
        let (now, beats) = (heartbeat.processor_time(), heartbeat.beats.load(Ordering::Relaxed));
        if beats == self.beats {
            self.silent += 1;
        } else {
            *self = Self { beats, since: now, silent: 0 };
        }
        self.silent >= SILENT_CHECKS || now.saturating_sub(self.since) >= SILENT_WORK
    }
}

thread_local! {
    static OWN: RefCell<Arc<Heartbeat>> = RefCell::default();
}

/// Beats this worker's heartbeat, for work in Rust that is bounded and may still be long on a busy machine.
pub(super) fn beat() {
    OWN.with_borrow(|heartbeat| heartbeat.beat());
}

pub(super) struct Budget {
    pub heartbeat: Arc<Heartbeat>,
    /// Set at the first check, so that the many calls too short to reach one read no clock.
    started: Cell<Option<(Duration, Instant)>>,
    overrun: RefCell<Option<String>>,
}

impl Budget {
    pub fn new(heartbeat: Arc<Heartbeat>) -> Self {
        heartbeat.clock.get_or_init(ThreadClock::own);
        OWN.set(heartbeat.clone());
        Self { heartbeat, started: Cell::new(None), overrun: RefCell::new(None) }
    }

    pub fn renew(&self, doing: &str) {
        self.heartbeat.beat();
        doing.clone_into(&mut self.heartbeat.doing.lock());
        self.started.set(None);
        self.overrun.take();
    }

    /// The error that stopped the current call, if its time ran out.
    pub fn overrun(&self) -> Option<String> {
        self.overrun.borrow().clone()
    }

    pub fn check(&self, at: &Debug) -> mlua::Result<mlua::VmState> {
        self.heartbeat.beat();
        let now = self.heartbeat.processor_time();
        let (processor, wall) = self.started.get().unwrap_or_else(|| (now, Instant::now()));
        self.started.set(Some((processor, wall)));
        if now.saturating_sub(processor) < PROCESSOR_TIME && wall.elapsed() < WALL_TIME {
            return Ok(mlua::VmState::Continue);
        }
        let mut overrun = self.overrun.borrow_mut();
        let message = overrun.get_or_insert_with(|| {
            let (file, line) = (at.source().short_src.unwrap_or_default(), at.current_line().unwrap_or(0));
            format!(
                "{file}:{line}: stopped after {} ms; is this an endless loop?",
                PROCESSOR_TIME.as_millis()
            )
        });
        Err(mlua::Error::runtime(message))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_silent_worker_is_lost_by_what_it_computed_and_only_much_later_by_waiting() {
        let (budget, mut watchdog) = (Budget::new(Arc::default()), Watchdog::default());
        let heartbeat = &budget.heartbeat;
        heartbeat.beat();
        assert_eq!((0..).position(|_| watchdog.is_lost(heartbeat)), Some(SILENT_CHECKS as usize));

        heartbeat.beat();
        assert!(!watchdog.is_lost(heartbeat));
        let start = heartbeat.processor_time();
        while heartbeat.processor_time() < start + SILENT_WORK {}
        assert!(std::thread::scope(|scope| scope.spawn(|| watchdog.is_lost(heartbeat)).join().unwrap()));
        assert!(SILENT_WORK + 2 * CHECK_EVERY < Duration::from_secs(1));
    }
}
