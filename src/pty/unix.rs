//! A PTY on Linux and macOS, and finding all that was started in it.

use std::fs::File;
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::process::ExitStatusExt;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Context;
use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, SlavePty};
use rustix::event::PollFlags;
use rustix::io::ioctl_fionbio;
use rustix::process::Signal;
use rustix::termios::{Winsize, tcsetwinsize};

use super::Status;
use super::pump::Shared;
use crate::base::system::{Tree, interest, poll};

const MARK: &str = "DTUI_PANE";

/// dtui's side of the PTY. Only [`Self::sleep`] blocks.
pub struct Master {
    file: File,
    wake_pipe: (PipeReader, PipeWriter),
}

impl Master {
    pub fn new(master: Box<dyn MasterPty + Send>) -> anyhow::Result<Self> {
        let descriptor = master.as_raw_fd().context("the PTY has no descriptor")?;
        // SAFETY: `master` keeps the descriptor open while it is borrowed.
        let file = File::from(unsafe { BorrowedFd::borrow_raw(descriptor) }.try_clone_to_owned()?);
        let wake_pipe = io::pipe()?;
        ioctl_fionbio(&file, true)?;
        ioctl_fionbio(&wake_pipe.1, true)?;
        Ok(Self { file, wake_pipe })
    }

    pub fn read(&self, bytes: &mut [u8]) -> io::Result<usize> {
        (&self.file).read(bytes)
    }

    /// Returns how many bytes were taken.
    pub fn write(&self, bytes: &[u8]) -> usize {
        (&self.file).write(bytes).unwrap_or(0)
    }

    pub fn resize(&self, PtySize { rows, cols, .. }: PtySize) {
        // It fails only once the program has gone.
        tcsetwinsize(&self.file, Winsize { ws_row: rows, ws_col: cols, ws_xpixel: 0, ws_ypixel: 0 }).ok();
    }

    /// Ends the current sleep, or else the next.
    pub fn wake(&self) {
        // If the pipe is full, a wake-up is pending already.
        (&self.wake_pipe.1).write_all(&[0]).ok();
    }

    pub fn sleep(&self, reading: bool, writing: bool, deadline: Option<Instant>) {
        // `poll` always reports a hang-up, so a throttled pane must leave the PTY out or it would spin.
        let file = reading.then(|| (self.file.as_fd(), interest(reading, writing)));
        let wake_pipe = Some((self.wake_pipe.0.as_fd(), PollFlags::IN));
        if poll([wake_pipe, file], deadline).is_ok_and(|[woken, _]| !woken.is_empty()) {
            (&self.wake_pipe.0).read_exact(&mut [0]).ok();
        }
    }
}

/// A pane's processes. They have a mark in their environment, which finds even those that have become daemons.
#[derive(Default)]
pub struct Processes {
    mark: Option<String>,
}

impl Processes {
    pub fn spawn(
        &mut self,
        slave: &dyn SlavePty,
        mut command: CommandBuilder,
    ) -> anyhow::Result<Box<dyn Child>> {
        command.env(MARK, self.mark.insert(uuid::Uuid::new_v4().to_string()));
        Ok(slave.spawn_command(command)?)
    }

    /// Hangs up on them, and kills those that are left at `deadline`.
    pub fn end(self, shared: &Shared, confined: bool, deadline: Instant) {
        let Some(mark) = self.mark else { return };
        let root = || shared.program.lock().process;
        let find = || {
            let below = root().map(|root| Tree::below(root).with(root)).unwrap_or_default();
            below.and(Tree::marked(MARK, &mark))
        };
        let mut left = find();
        // A sandbox that is hung up on kills what it runs, with no grace.
        let polite = left.clone().without(root().filter(|_| confined));
        polite.signal(Signal::HUP);
        polite.signal(Signal::CONT);
        while !left.is_empty() && Instant::now() < deadline {
            thread::sleep(Duration::from_millis(10));
            left = left.surviving();
        }
        left.and(find()).kill();
    }
}

pub fn wait(child: Box<dyn Child>) -> anyhow::Result<Status> {
    // The library's own status has no number for a signal.
    let status = child.downcast::<std::process::Child>().ok().context("the PTY gave no process")?.wait()?;
    Ok(status.code().map_or_else(|| Status::Signalled(status.signal().unwrap_or(0)), Status::Exited))
}
