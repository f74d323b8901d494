//! What is around the console: requests to stop, and external commands.

use std::io;
use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle};
use std::ptr::null;
use std::sync::mpsc::Receiver;
use std::time::Instant;

use anyhow::bail;
use ratatui::layout::Size;
use windows_sys::Win32::System::Threading::{CreateEventW, ResetEvent, SetEvent};

use super::tty::{Tty, wait_for_any};
use crate::base::Sink;
use crate::base::system::{self, Stop};
use crate::terminal::device::Device;
use crate::terminal::external::{ExternalCommand, TerminalOwner};
use crate::terminal::host_event::{HostEvent, Ready};
use crate::terminal::waker::Waker;
use crate::terminal::{Environment, crash};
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
        self.post.send(HostEvent::Resume);
    }

    pub fn check_job_control(&self) -> anyhow::Result<()> {
        bail!(tr!("Suspending is not supported on Windows"))
    }

    pub fn stop_job(&self) {}

    pub fn connect(&mut self, TerminalHandle(tty): TerminalHandle) -> (Tty, Environment) {
        (tty, Environment::current())
    }

    /// Sleeps until something is ready or `deadline` passes.
    pub fn sleep(
        &mut self,
        device: Option<&Device>,
        owner: TerminalOwner,
        size: Size,
        waker: &Waker,
        deadline: Option<Instant>,
    ) -> io::Result<Ready> {
        if let Ok(event) = self.events.try_recv() {
            // Ctrl-C in an external command reaches every process on the console.
            let is_theirs =
                owner == TerminalOwner::ExternalCommand && matches!(event, HostEvent::Stop(Stop::Interrupt));
            return Ok(Ready {
                events: if is_theirs { Vec::new() } else { vec![event] },
                ..Ready::default()
            });
        }
        let device = if owner == TerminalOwner::App { device } else { None };
        // A new size comes as an input record, which ended the last sleep and was read with the keys.
        if device.is_some_and(|device| device.size().0 != size) {
            return Ok(Ready { events: vec![HostEvent::Resized], ..Ready::default() });
        }
        let event = waker.event().0.as_raw_handle();
        let handles: Vec<_> = [event].into_iter().chain(device.map(|device| device.tty.input())).collect();
        // The wait names only the first handle that is ready, and a flood of wake-ups must not keep keys waiting.
        let woken = wait_for_any(&handles, deadline)? == Some(0);
        let input = handles.len() > 1 && wait_for_any(&handles[1..], Some(Instant::now()))?.is_some();
        Ok(Ready { input, woken, events: Vec::new() })
    }
}
