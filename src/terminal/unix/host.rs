//! What is around the terminal: signals and the foreground process. One `poll` on the UI thread covers it all.

use std::io;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::mpsc::Receiver;
use std::time::Instant;

use libc::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGWINCH};
use ratatui::layout::Size;
use rustix::event::PollFlags;

use super::attach::{AttachRequest, Listener};
use super::foreground::LAST_LINK;
use super::link::{Link, ToEngine, ToForeground};
use super::{TerminalHandle, Tty};
use crate::base::system::{self, Stop};
use crate::terminal::Environment;
use crate::terminal::device::Device;
use crate::terminal::external::{ExternalCommand, TerminalOwner};
use crate::terminal::host_event::{HostEvent, Ready};
use crate::terminal::waker::Waker;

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

    pub fn check_job_control(&self) -> anyhow::Result<()> {
        Ok(())
    }

    pub fn stop_job(&self) {
        self.tell(ToForeground::Stop);
    }

    pub fn connect(&mut self, handle: TerminalHandle) -> (Tty, Environment) {
        self.link = Some(handle.link);
        (handle.tty, handle.environment)
    }

    /// Sleeps until something is ready or `deadline` passes.
    pub fn sleep(
        &mut self,
        device: Option<&Device>,
        owner: TerminalOwner,
        _: Size,
        waker: &Waker,
        deadline: Option<Instant>,
    ) -> io::Result<Ready> {
        // A terminal that is not ours is still watched for hanging up.
        let is_ours = owner == TerminalOwner::App;
        let device = device
            .map(|device| (device.tty.as_fd(), system::interest(is_ours, is_ours && !device.out.is_empty())));
        let link = self.link.as_ref().map(|link| (link.as_fd(), PollFlags::IN));
        let signals = Some((self.signals.get_read().as_fd(), PollFlags::IN));
        let event = Some((waker.event().reader.as_fd(), PollFlags::IN));
        let [device, link, signals, event] = system::poll([device, link, signals, event], deadline)?;
        let mut events = if link.is_empty() { Vec::new() } else { self.read_link() };
        if !signals.is_empty() {
            events.extend(self.signals.pending().map(signalled));
        }
        if device.intersects(PollFlags::HUP | PollFlags::ERR | PollFlags::NVAL) {
            events.push(HostEvent::Stop(Stop::Hangup));
        }
        Ok(Ready { input: device.contains(PollFlags::IN), woken: !event.is_empty(), events })
    }

    fn read_link(&mut self) -> Vec<HostEvent> {
        let Some(messages) = self.link.as_mut().and_then(|link| link.receive()) else {
            self.link = None;
            return vec![HostEvent::JobKilled];
        };
        let event = |message| match message {
            ToEngine::Signal(signal) => signalled(signal),
            ToEngine::Resume => HostEvent::Resume,
            ToEngine::Returned(result) => HostEvent::Returned(result),
        };
        messages.into_iter().map(event).collect()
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

fn signalled(signal: i32) -> HostEvent {
    match signal {
        SIGWINCH => HostEvent::Resized,
        SIGTSTP => HostEvent::Suspend,
        SIGHUP => HostEvent::Stop(Stop::Hangup),
        SIGINT => HostEvent::Stop(Stop::Interrupt),
        SIGQUIT => HostEvent::Stop(Stop::Quit),
        _ => HostEvent::Stop(Stop::Terminate),
    }
}
