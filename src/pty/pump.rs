//! The thread that moves a pane's bytes: output into the emulator, and input that had to wait.

use std::collections::VecDeque;
use std::io::ErrorKind;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use regex::bytes::Regex;

use super::system::{Master, Processes};
use super::throttle::{self, Throttle};
use super::{Emulator, shutdown};
use crate::base::Sink;
use crate::base::memory::Reclaim;
use crate::terminal::crash::{self, Report};

/// Time for an editor to save its recovery file, and a shell its history.
const GRACE_PERIOD: Duration = Duration::from_secs(1);
/// Input is refused while this much is waiting for the program to read it.
const MOST_WAITING: usize = 16 << 20;
/// No error of a sandbox has more bytes.
const LONGEST_DENIAL: usize = 128;

/// What the UI thread and a pane's threads share.
pub struct Shared {
    pub emulator: Mutex<Emulator>,
    pub program: Mutex<ProgramState>,
    /// The screen has changed since it was drawn. While this stays set, as in a hidden pane, nothing is woken.
    pub stale: AtomicBool,
    pub typed_into: AtomicBool,
    /// The program runs under a sandbox program.
    pub confined: AtomicBool,
    /// Finds the errors that the sandbox causes.
    pub denial: OnceLock<Regex>,
    pub crash: OnceLock<Report>,
    pub wake: Sink<()>,
    pub master: Master,
    /// `None` once the pane has been closed.
    pub processes: Mutex<Option<Processes>>,
    waiting: Mutex<VecDeque<u8>>,
    closed: AtomicBool,
    /// This is dropped last, so that it returns the scrollback's memory to the system.
    _reclaim: Reclaim,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Status {
    #[default]
    Starting,
    Running,
    Exited(i32),
    Signalled(i32),
    /// It could not be started, for this reason.
    Failed(String),
    /// Its emulator panicked, so its program was ended.
    Crashed(Report),
}

#[derive(Default)]
pub struct ProgramState {
    pub status: Status,
    pub process: Option<u32>,
    pub bell: bool,
    pub was_denied: bool,
    pub title: String,
}

impl Shared {
    pub fn new(master: Master, emulator: Emulator, wake: Sink<()>) -> Self {
        Self {
            emulator: Mutex::new(emulator),
            program: Mutex::default(),
            stale: AtomicBool::new(true),
            typed_into: AtomicBool::new(false),
            confined: AtomicBool::new(false),
            denial: OnceLock::new(),
            crash: OnceLock::new(),
            wake,
            master,
            processes: Mutex::new(Some(Processes::default())),
            waiting: Mutex::default(),
            closed: AtomicBool::new(false),
            _reclaim: Reclaim,
        }
    }

    /// Every change to the emulator goes through this. A panic gives `None`, blanks the screen and ends the
    /// program, which counts on modes that are lost.
    pub fn with_emulator<T>(self: &Arc<Self>, change: impl FnOnce(&mut Emulator) -> T) -> Option<T> {
        let mut emulator = self.emulator.lock();
        let size = emulator.size();
        let report = match crash::contain(|| change(&mut emulator)) {
            Ok(result) => return Some(result),
            Err(report) => report,
        };
        *emulator = Emulator::new(size);
        if self.crash.set(report).is_ok() {
            self.end();
            self.wake.send(());
        }
        None
    }

    /// Never blocks. Returns whether the bytes were taken.
    pub fn write(&self, bytes: &[u8]) -> bool {
        let mut waiting = self.waiting.lock();
        if waiting.len() >= MOST_WAITING {
            return false;
        }
        let written = if waiting.is_empty() { self.master.write(bytes) } else { 0 };
        if written < bytes.len() {
            waiting.extend(&bytes[written..]);
            self.master.wake();
        }
        true
    }

    /// Ends all that the pane started: first as closing a terminal window does, then by force.
    pub fn end(self: &Arc<Self>) {
        let shared = self.clone();
        shutdown::spawn(move || {
            let processes = shared.processes.lock().take().unwrap_or_default();
            processes.end(&shared, shared.confined.load(Acquire), Instant::now() + GRACE_PERIOD);
            shared.close();
        });
    }

    pub fn close(&self) {
        self.closed.store(true, Release);
        self.master.wake();
    }

    /// Runs until the pane is closed or nothing holds its other side.
    pub fn pump(self: &Arc<Self>) {
        let (mut chunk, mut throttle, mut update_due) = (vec![0; 16384], Throttle::default(), None);
        let mut recent = Vec::new();
        while !self.closed.load(Acquire) {
            let read = if throttle.yields() {
                Err(ErrorKind::WouldBlock.into())
            } else {
                self.master.read(&mut chunk)
            };
            let count = match read {
                Ok(count @ 1..) => count,
                Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => 0,
                _ => break,
            };
            if self.typed_into.swap(false, AcqRel) {
                throttle.typed_into();
            }
            if count > 0 || update_due.is_some_and(|due| due <= Instant::now()) {
                let _slot = throttle::parse_slot(count);
                update_due = self.feed(&chunk[..count]);
                self.watch_for_denial(&mut recent, &chunk[..count]);
                throttle.took(count);
            }
            if throttle.shows() {
                self.show();
            }
            let more_waits = self.write_waiting();
            if count == 0 {
                self.master.sleep(
                    !throttle.yields(),
                    more_waits,
                    throttle.deadline().into_iter().chain(update_due).min(),
                );
            }
        }
        // This shows a synchronized update that the program never ended.
        self.feed(b"\x1b[?2026l");
        self.show();
    }

    fn feed(self: &Arc<Self>, bytes: &[u8]) -> Option<Instant> {
        if self.crash.get().is_some() {
            return None;
        }
        let (effects, deadline) =
            self.with_emulator(|emulator| (emulator.feed(bytes), emulator.deadline()))?;
        if !effects.replies.is_empty() {
            self.write(effects.replies.as_bytes());
        }
        if let Some(title) = effects.title {
            self.program.lock().title = title;
        }
        if effects.bell && !std::mem::replace(&mut self.program.lock().bell, true) {
            self.wake.send(());
        }
        deadline
    }

    /// `recent` keeps the end of the output, since a program may write an error a byte at a time.
    fn watch_for_denial(&self, recent: &mut Vec<u8>, bytes: &[u8]) {
        let Some(denial) = self.denial.get() else { return };
        recent.extend(bytes);
        if denial.is_match(recent) && !std::mem::replace(&mut self.program.lock().was_denied, true) {
            self.wake.send(());
        }
        recent.drain(..recent.len().saturating_sub(LONGEST_DENIAL));
    }

    fn show(&self) {
        if !self.stale.swap(true, AcqRel) {
            self.wake.send(());
        }
    }

    /// Returns whether more is left.
    fn write_waiting(&self) -> bool {
        let mut waiting = self.waiting.lock();
        if !waiting.is_empty() {
            let written = self.master.write(waiting.as_slices().0);
            waiting.drain(..written);
            if waiting.is_empty() {
                waiting.shrink_to_fit();
            }
        }
        !waiting.is_empty()
    }
}
