//! What is around the terminal: signals and the foreground process. One `poll` on the UI thread covers it all.

use std::io;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::mpsc::Receiver;
use std::time::Instant;

use libc::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGWINCH};
use rustix::event::PollFlags;

use super::attach::{Arrival, Listener};
use super::foreground::LAST_LINK;
use super::link::{Link, ToEngine, ToForeground};
use super::{Seat, tty};
use crate::base::system::{self, Stop};
use crate::terminal::custody::{Custody, Loan};
use crate::terminal::events::{Ready, Waker};
use crate::terminal::{Input, Terminal};

/// Ends the UI thread's sleep, from any thread.
pub struct Bell {
    heard: UnixStream,
    rung: UnixStream,
}

impl Bell {
    pub fn new() -> io::Result<Self> {
        UnixStream::pair().map(|(heard, rung)| Self { heard, rung })
    }

    pub fn ring(&self) {
        let _ = rustix::io::write(&self.rung, &[0]);
    }

    /// Only for one that has rung.
    pub fn silence(&self) {
        let _ = rustix::io::read(&self.heard, &mut [0; 8]);
    }
}

pub struct Host {
    pub(super) link: Option<Link>,
    signals: system::Signals,
    pub(super) listener: Option<(Listener, Receiver<Arrival>)>,
}

impl Host {
    pub fn new(_: &Waker) -> io::Result<Self> {
        Ok(Self { link: None, signals: system::catch(&[SIGTERM, SIGINT, SIGQUIT, SIGHUP])?, listener: None })
    }

    /// The terminal has been given back: has `loan` run on it.
    pub fn lend(&self, loan: Loan) {
        self.tell(ToForeground::Run(loan));
    }

    /// Someone else has changed the terminal's modes: has it taken again once it is ours.
    pub fn reclaim(&self) {
        self.tell(ToForeground::Reclaim);
    }

    fn tell(&self, message: ToForeground) {
        if let Some(link) = &self.link {
            link.send(&message);
        }
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        *LAST_LINK.lock() = self.link.take();
    }
}

impl Terminal {
    /// Ctrl-Z. Returns at once and turns go on; [`Input::Resize`] follows `fg`.
    pub fn suspend(&mut self) -> anyhow::Result<()> {
        self.stop_job();
        Ok(())
    }

    fn stop_job(&mut self) {
        if self.is_shown() {
            self.release();
            self.host.tell(ToForeground::Stop);
        }
    }

    pub(in crate::terminal) fn seat(&mut self, Seat { tty, link, environment }: Seat) -> io::Result<()> {
        self.host.link = Some(link);
        self.adopt(tty, environment)
    }

    /// Sleeps until something is ready or `deadline` passes, and sees to all but the terminal and the waker.
    pub(in crate::terminal) fn sleep(&mut self, deadline: Option<Instant>) -> io::Result<Ready> {
        // A terminal that is not ours is still watched for hanging up.
        let is_ours = self.is_shown();
        let device = self.device.as_ref();
        let device = device
            .map(|device| (device.tty.as_fd(), system::interest(is_ours, is_ours && !device.out.is_empty())));
        let link = self.host.link.as_ref().map(|link| (link.as_fd(), PollFlags::IN));
        let signals = Some((self.host.signals.get_read().as_fd(), PollFlags::IN));
        let bell = Some((self.waker.bell().heard.as_fd(), PollFlags::IN));
        let [device, link, signals, bell] = system::poll([device, link, signals, bell], deadline)?;
        if !link.is_empty() {
            self.hear_foreground();
        }
        if !signals.is_empty() {
            self.host.signals.pending().for_each(|signal| self.signalled(signal));
        }
        if device.intersects(PollFlags::HUP | PollFlags::ERR | PollFlags::NVAL) {
            self.hang_up();
        }
        Ok(Ready { input: device.contains(PollFlags::IN), woken: !bell.is_empty() })
    }

    fn hear_foreground(&mut self) {
        let Some(messages) = self.host.link.as_mut().and_then(|link| link.receive()) else {
            // The job was killed, and the shell's prompt is no place for last words.
            self.host.link = None;
            self.hang_up();
            let _ = tty::close_standard_streams();
            return;
        };
        for message in messages {
            match message {
                ToEngine::Signal(signal) => self.signalled(signal),
                ToEngine::Resume if self.custody == Custody::Lent => {}
                ToEngine::Resume => self.take_again(),
                ToEngine::Returned(result) => self.returned(result),
            }
        }
    }

    fn signalled(&mut self, signal: i32) {
        match signal {
            SIGWINCH if self.is_shown() => self.resized(),
            SIGWINCH => {}
            SIGTSTP => self.stop_job(),
            SIGHUP => self.hang_up(),
            SIGINT => self.emit(Input::Stop(Stop::Interrupt)),
            SIGQUIT => self.emit(Input::Stop(Stop::Quit)),
            _ => self.emit(Input::Stop(Stop::Terminate)),
        }
    }
}
