//! What is around the console: requests to stop, and the program that borrows it.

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
use crate::terminal::custody::{Custody, Loan};
use crate::terminal::events::{Ready, Waker};
use crate::terminal::{Environment, Input, Terminal, crash};

/// A console.
pub struct Seat(Tty);

/// Runs `engine` in this process, and returns its exit status.
pub fn split(engine: impl FnOnce(Seat) -> u8) -> io::Result<u8> {
    let seat = Seat(Tty::open()?);
    Ok(crash::reporting_panics(|| engine(seat)))
}

/// Ends the UI thread's sleep, from any thread.
pub struct Bell(OwnedHandle);

impl Bell {
    pub fn new() -> io::Result<Self> {
        // SAFETY: the call returns a new handle, or null.
        let event =
            unsafe { HandleOrNull::from_raw_handle(CreateEventW(null(), true.into(), false.into(), null())) };
        event.try_into().map(Self).map_err(|_| io::Error::last_os_error())
    }

    pub fn ring(&self) {
        // SAFETY: the handle is an open event.
        unsafe { SetEvent(self.0.as_raw_handle()) };
    }

    pub fn silence(&self) {
        // SAFETY: the handle is an open event.
        unsafe { ResetEvent(self.0.as_raw_handle()) };
    }
}

enum Notice {
    Stop(Stop),
    Returned(Result<(), String>),
    Reclaim,
}

pub struct Host {
    post: Sink<Notice>,
    notices: Receiver<Notice>,
}

impl Host {
    pub fn new(waker: &Waker) -> io::Result<Self> {
        let (post, notices) = waker.channel();
        system::on_stop(post.adapt(Notice::Stop))?;
        Ok(Self { post, notices })
    }

    /// The console has been given back: has `loan` run on it.
    pub fn lend(&self, loan: Loan) {
        let returned = self.post.adapt(Notice::Returned);
        let run = move || returned.send(loan.outcome(loan.command().status()));
        if let Err(error) = std::thread::Builder::new().name("borrower".into()).spawn(run) {
            self.post.send(Notice::Returned(Err(error.to_string())));
        }
    }

    /// Another program on the console has changed its modes: has it taken again.
    pub fn reclaim(&self) {
        self.post.send(Notice::Reclaim);
    }
}

impl Terminal {
    pub fn suspend(&mut self) -> anyhow::Result<()> {
        bail!("Suspending is not supported on Windows")
    }

    pub(in crate::terminal) fn seat(&mut self, Seat(tty): Seat) -> io::Result<()> {
        self.adopt(tty, Environment::current())
    }

    /// Sleeps until something is ready or `deadline` passes, and sees to all but the console and the waker.
    pub(in crate::terminal) fn sleep(&mut self, deadline: Option<Instant>) -> io::Result<Ready> {
        if let Ok(notice) = self.host.notices.try_recv() {
            self.noticed(notice);
            return Ok(Ready::default());
        }
        // A new size comes as an input record, which ended the last sleep and was read with the keys.
        let size = self.size;
        if self.held().is_some_and(|device| device.size().0 != size) {
            self.resized();
            return Ok(Ready::default());
        }
        let bell = self.waker.bell().0.as_raw_handle();
        let handles: Vec<_> =
            [bell].into_iter().chain(self.held().map(|device| device.tty.input())).collect();
        // Only the first that is ready is told, and a flood of wake-ups must not keep keys waiting.
        let woken = wait_for_any(&handles, deadline)? == Some(0);
        let input = handles.len() > 1 && wait_for_any(&handles[1..], Some(Instant::now()))?.is_some();
        Ok(Ready { input, woken })
    }

    fn noticed(&mut self, notice: Notice) {
        match notice {
            Notice::Stop(Stop::Hangup) => self.hang_up(),
            // What is typed at the borrower reaches every process on the console.
            Notice::Stop(Stop::Interrupt) | Notice::Reclaim if self.custody == Custody::Lent => {}
            Notice::Stop(stop) => self.emit(Input::Stop(stop)),
            Notice::Returned(result) => self.returned(result),
            Notice::Reclaim => self.take_again(),
        }
    }
}
