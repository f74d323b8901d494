//! The thread that moves a pane's bytes: output into the emulator, and input that had to wait.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, ErrorKind, PipeReader, PipeWriter, Read, Write};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use std::time::Instant;

use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::ioctl_fionbio;

use super::pace::{self, Pace};
use super::{Emulator, Status};
use crate::base::Sink;
use crate::base::memory::Reclaim;

/// Input is refused while this much is waiting for the program to read it.
const MOST_WAITING: usize = 16 << 20;

/// What the UI thread and a pane's threads share.
pub struct Shared {
    pub emulator: Mutex<Emulator>,
    pub facts: Mutex<Facts>,
    /// The screen has changed since it was drawn. While this stays set, as in a hidden pane, nothing is woken.
    pub stale: AtomicBool,
    pub typed_into: AtomicBool,
    pub wake: Sink<()>,
    master: File,
    waiting: Mutex<VecDeque<u8>>,
    closed: AtomicBool,
    doorbell: (PipeReader, PipeWriter),
    /// Last, so that it follows the scrollback.
    _reclaim: Reclaim,
}

#[derive(Default)]
pub struct Facts {
    pub status: Status,
    pub process: Option<u32>,
    pub bell: bool,
    pub title: String,
}

impl Shared {
    pub fn new(master: File, emulator: Emulator, wake: Sink<()>) -> io::Result<Self> {
        let doorbell = io::pipe()?;
        ioctl_fionbio(&master, true)?;
        ioctl_fionbio(&doorbell.1, true)?;
        Ok(Self {
            emulator: Mutex::new(emulator),
            facts: Mutex::default(),
            stale: AtomicBool::new(true),
            typed_into: AtomicBool::new(false),
            wake,
            master,
            waiting: Mutex::default(),
            closed: AtomicBool::new(false),
            doorbell,
            _reclaim: Reclaim,
        })
    }

    pub fn master(&self) -> &File {
        &self.master
    }

    /// Never blocks. Returns whether the bytes were taken.
    pub fn write(&self, bytes: &[u8]) -> bool {
        let mut waiting = self.waiting.lock();
        if waiting.len() >= MOST_WAITING {
            return false;
        }
        let written = if waiting.is_empty() { (&self.master).write(bytes).unwrap_or(0) } else { 0 };
        if written < bytes.len() {
            waiting.extend(&bytes[written..]);
            self.ring();
        }
        true
    }

    pub fn close(&self) {
        self.closed.store(true, Release);
        self.ring();
    }

    fn ring(&self) {
        // A full pipe has rung already.
        (&self.doorbell.1).write_all(&[0]).ok();
    }

    /// Runs until the pane is closed or nothing holds its other side.
    pub fn pump(&self) {
        let (mut chunk, mut pace, mut update_due) = (vec![0; 16384], Pace::default(), None);
        while !self.closed.load(Acquire) {
            let read = if pace.yields() {
                Err(ErrorKind::WouldBlock.into())
            } else {
                (&self.master).read(&mut chunk)
            };
            let count = match read {
                Ok(count @ 1..) => count,
                Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => 0,
                _ => break,
            };
            if self.typed_into.swap(false, AcqRel) {
                pace.typed_into();
            }
            if count > 0 || update_due.is_some_and(|due| due <= Instant::now()) {
                let _lane = pace::lane_for(count);
                update_due = self.feed(&chunk[..count]);
                pace.took(count);
            }
            if pace.shows() {
                self.show();
            }
            let more_waits = self.write_waiting();
            if count == 0 {
                self.sleep(!pace.yields(), more_waits, pace.deadline().into_iter().chain(update_due).min());
            }
        }
        // An update that the program never ended.
        self.feed(b"\x1b[?2026l");
        self.show();
    }

    fn feed(&self, bytes: &[u8]) -> Option<Instant> {
        let mut emulator = self.emulator.lock();
        let (effects, deadline) = (emulator.feed(bytes), emulator.deadline());
        drop(emulator);
        if !effects.replies.is_empty() {
            self.write(effects.replies.as_bytes());
        }
        if let Some(title) = effects.title {
            self.facts.lock().title = title;
        }
        if effects.bell && !std::mem::replace(&mut self.facts.lock().bell, true) {
            self.wake.send(());
        }
        deadline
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
            let written = (&self.master).write(waiting.as_slices().0).unwrap_or(0);
            waiting.drain(..written);
            if waiting.is_empty() {
                waiting.shrink_to_fit();
            }
        }
        !waiting.is_empty()
    }

    fn sleep(&self, reading: bool, writing: bool, deadline: Option<Instant>) {
        let mut wanted = PollFlags::empty();
        wanted.set(PollFlags::IN, reading);
        wanted.set(PollFlags::OUT, writing);
        let mut files = [PollFd::new(&self.doorbell.0, PollFlags::IN), PollFd::new(&self.master, wanted)];
        let left =
            deadline.and_then(|at| Timespec::try_from(at.saturating_duration_since(Instant::now())).ok());
        // A hang-up is reported unasked, so a pane that yields must not watch for one.
        let watched = if reading { &mut files[..] } else { &mut files[..1] };
        if poll(watched, left.as_ref()).is_ok() && !files[0].revents().is_empty() {
            (&self.doorbell.0).read_exact(&mut [0]).ok();
        }
    }
}
