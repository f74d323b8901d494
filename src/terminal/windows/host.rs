//! What is around the console: requests to stop, and external commands.

use std::io;
use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle};
use std::ptr::null;
use std::sync::mpsc::Receiver;
use std::time::Instant;

use anyhow::bail;
use windows_sys::Win32::System::Threading::{CreateEventW, ResetEvent, SetEvent};

use super::tty::{Tty, wait_for_any};
use crate::base::Sink;
use crate::base::system::{self, Stop};
use crate::terminal::external::{ExternalCommand, TerminalOwner};
use crate::terminal::waker::{Ready, Waker};
use crate::terminal::{Environment, Input, Terminal, crash};
use crate::tr;

/// A console.
pub struct TerminalHandle(Tty);

/// Runs `engine` in this process, and returns its exit status.
pub fn split(engine: impl FnOnce(TerminalHandle) -> u8) -> io::Result<u8> {
    let handle = TerminalHandle(Tty::open()?);
    Ok(crash::reporting_panics(|| engine(handle)))
}

/// Ends the UI thread's sleep, from any thread.
pub struct WakeEvent(OwnedHandle);

impl WakeEvent {
    pub fn new() -> io::Result<Self> {
        // SAFETY: the call returns a new handle, or null.
        let event =
            unsafe { HandleOrNull::from_raw_handle(CreateEventW(null(), true.into(), false.into(), null())) };
        event.try_into().map(Self).map_err(|_| io::Error::last_os_error())
    }

    pub fn set(&self) {
        // SAFETY: the handle is an open event.
        unsafe { SetEvent(self.0.as_raw_handle()) };
    }

    pub fn clear(&self) {
        // SAFETY: the handle is an open event.
        unsafe { ResetEvent(self.0.as_raw_handle()) };
    }
}

enum HostEvent {
    Stop(Stop),
    Returned(Result<(), String>),
    Reclaim,
}

pub struct Host {
    post: Sink<HostEvent>,
    events: Receiver<HostEvent>,
}

impl Host {
    pub fn new(waker: &Waker) -> io::Result<Self> {
        let (post, events) = waker.channel();
        system::on_stop(post.adapt(HostEvent::Stop))?;
        Ok(Self { post, events })
    }

    /// Runs `external` on another thread. The console must have been released.
    pub fn run_external(&self, external: ExternalCommand) {
        let returned = self.post.adapt(HostEvent::Returned);
        let run = move || returned.send(external.outcome(external.command().status()));
        if let Err(error) = std::thread::Builder::new().name("external".into()).spawn(run) {
            self.post.send(HostEvent::Returned(Err(error.to_string())));
        }
    }

    /// Has the console acquired again, after another program changed its modes.
    pub fn reclaim(&self) {
        self.post.send(HostEvent::Reclaim);
    }
}

impl Terminal {
    pub fn suspend(&mut self) -> anyhow::Result<()> {
        bail!(tr!("Suspending is not supported on Windows"))
    }

    pub(in crate::terminal) fn connect(&mut self, TerminalHandle(tty): TerminalHandle) -> io::Result<()> {
        self.use_device(tty, Environment::current())
    }

    /// Sleeps until something is ready or `deadline` passes, and handles host events and resizes.
    pub(in crate::terminal) fn sleep(&mut self, deadline: Option<Instant>) -> io::Result<Ready> {
        if let Ok(event) = self.host.events.try_recv() {
            self.handle_event(event);
            return Ok(Ready::default());
        }
        // A new size comes as an input record, which ended the last sleep and was read with the keys.
        let size = self.size;
        if self.owned_device().is_some_and(|device| device.size().0 != size) {
            self.resized();
            return Ok(Ready::default());
        }
        let event = self.waker.event().0.as_raw_handle();
        let handles: Vec<_> =
            [event].into_iter().chain(self.owned_device().map(|device| device.tty.input())).collect();
        // The wait names only the first handle that is ready, and a flood of wake-ups must not keep keys waiting.
        let woken = wait_for_any(&handles, deadline)? == Some(0);
        let input = handles.len() > 1 && wait_for_any(&handles[1..], Some(Instant::now()))?.is_some();
        Ok(Ready { input, woken })
    }

    fn handle_event(&mut self, event: HostEvent) {
        match event {
            HostEvent::Stop(Stop::Hangup) => self.hang_up(),
            // Ctrl-C in an external command reaches every process on the console.
            HostEvent::Stop(Stop::Interrupt) | HostEvent::Reclaim
                if self.owner == TerminalOwner::ExternalCommand => {}
            HostEvent::Stop(stop) => self.emit(Input::Stop(stop)),
            HostEvent::Returned(result) => self.external_ended(result),
            HostEvent::Reclaim => self.reacquire(),
        }
    }
}
