//! What is around the terminal: signals and the foreground process. One `poll` on the UI thread covers it all.

use std::io;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::mpsc::Receiver;
use std::time::Instant;

use libc::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGWINCH};
use rustix::event::PollFlags;

use super::attach::{AttachRequest, Listener};
use super::foreground::LAST_LINK;
use super::link::{Link, ToEngine, ToForeground};
use super::{TerminalHandle, tty};
use crate::base::system::{self, Stop};
use crate::terminal::external::{ExternalCommand, TerminalOwner};
use crate::terminal::waker::{Ready, Waker};
use crate::terminal::{Input, Terminal};

/// Ends the UI thread's sleep, from any thread.
pub struct WakeEvent {
    reader: UnixStream,
    writer: UnixStream,
}

impl WakeEvent {
    pub fn new() -> io::Result<Self> {
        UnixStream::pair().map(|(reader, writer)| Self { reader, writer })
    }

    pub fn set(&self) {
        let _ = rustix::io::write(&self.writer, &[0]);
    }

    /// Blocks unless the event is set.
    pub fn clear(&self) {
        let _ = rustix::io::read(&self.reader, &mut [0; 8]);
    }
}

pub struct Host {
    pub(super) link: Option<Link>,
    signals: system::Signals,
    pub(super) listener: Option<(Listener, Receiver<AttachRequest>)>,
}

impl Host {
    pub fn new(_: &Waker) -> io::Result<Self> {
        Ok(Self { link: None, signals: system::catch(&[SIGTERM, SIGINT, SIGQUIT, SIGHUP])?, listener: None })
    }

    /// Has the foreground process run `external`. The terminal must have been released.
    pub fn run_external(&self, external: ExternalCommand) {
        self.tell(ToForeground::Run(external));
    }

    /// Asks to be told when the job is in the foreground again, after another program changed the modes.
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

    pub(in crate::terminal) fn connect(
        &mut self,
        TerminalHandle { tty, link, environment }: TerminalHandle,
    ) -> io::Result<()> {
        self.host.link = Some(link);
        self.use_device(tty, environment)
    }

    /// Sleeps until something is ready or `deadline` passes, and handles signals and the link.
    pub(in crate::terminal) fn sleep(&mut self, deadline: Option<Instant>) -> io::Result<Ready> {
        // A terminal that is not ours is still watched for hanging up.
        let is_ours = self.is_shown();
        let device = self.device.as_ref();
        let device = device
            .map(|device| (device.tty.as_fd(), system::interest(is_ours, is_ours && !device.out.is_empty())));
        let link = self.host.link.as_ref().map(|link| (link.as_fd(), PollFlags::IN));
        let signals = Some((self.host.signals.get_read().as_fd(), PollFlags::IN));
        let event = Some((self.waker.event().reader.as_fd(), PollFlags::IN));
        let [device, link, signals, event] = system::poll([device, link, signals, event], deadline)?;
        if !link.is_empty() {
            self.read_link();
        }
        if !signals.is_empty() {
            self.host.signals.pending().for_each(|signal| self.signalled(signal));
        }
        if device.intersects(PollFlags::HUP | PollFlags::ERR | PollFlags::NVAL) {
            self.hang_up();
        }
        Ok(Ready { input: device.contains(PollFlags::IN), woken: !event.is_empty() })
    }

    fn read_link(&mut self) {
        let Some(messages) = self.host.link.as_mut().and_then(|link| link.receive()) else {
            // The job was killed, and an exit message would land on the shell's prompt.
            self.host.link = None;
            self.hang_up();
            let _ = tty::close_standard_streams();
            return;
        };
        for message in messages {
            match message {
                ToEngine::Signal(signal) => self.signalled(signal),
                ToEngine::Resume if self.owner == TerminalOwner::ExternalCommand => {}
                ToEngine::Resume => self.reacquire(),
                ToEngine::Returned(result) => self.external_ended(result),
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
