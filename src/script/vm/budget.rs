//! How long Lua may run, and the sign of life by which the supervisor notices Lua that cannot be stopped.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use mlua::debug::Debug;
use parking_lot::Mutex;

/// Processor time, so that a busy machine or a suspended process fails no innocent view.
const PROCESSOR_TIME: Duration = Duration::from_millis(500);
/// For a loop that spends its time waiting.
const WALL_TIME: Duration = Duration::from_secs(20);
/// A worker whose pulse has not moved in this many checks is given up for lost.
pub const SILENT_CHECKS: u32 = 12;
pub const CHECK_EVERY: Duration = Duration::from_millis(250);

#[derive(Default)]
pub struct Pulse {
    beats: AtomicU64,
    /// What the worker last began to run: a key of the document, or a file.
    pub doing: Mutex<String>,
}

impl Pulse {
    pub fn beat(&self) {
        self.beats.fetch_add(1, Ordering::Relaxed);
    }

    pub fn beats(&self) -> u64 {
        self.beats.load(Ordering::Relaxed)
    }
}

thread_local! {
    static OWN: RefCell<Arc<Pulse>> = RefCell::default();
}

/// Beats this worker's pulse, for work in Rust that is bounded and may still be long on a busy machine.
pub(super) fn beat() {
    OWN.with_borrow(|pulse| pulse.beat());
}

pub(super) struct Budget {
    pub pulse: Arc<Pulse>,
    /// Set at the first check, so that the many calls too short to reach one read no clock.
    started: Cell<Option<(Duration, Instant)>>,
    overrun: RefCell<Option<String>>,
}

impl Budget {
    pub fn new(pulse: Arc<Pulse>) -> Self {
        OWN.set(pulse.clone());
        Self { pulse, started: Cell::new(None), overrun: RefCell::new(None) }
    }

    pub fn renew(&self, doing: &str) {
        self.pulse.beat();
        doing.clone_into(&mut self.pulse.doing.lock());
        self.started.set(None);
        self.overrun.take();
    }

    /// The error that stopped the current call, if its time ran out.
    pub fn overrun(&self) -> Option<String> {
        self.overrun.borrow().clone()
    }

    pub fn check(&self, at: &Debug) -> mlua::Result<mlua::VmState> {
        self.pulse.beat();
        let now = processor_time();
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

/// How long this thread has run.
fn processor_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a live `timespec`, which is all that the call writes to.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &raw mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}
