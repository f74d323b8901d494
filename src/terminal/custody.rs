//! Taking the terminal and giving it back: at the start and the end, for Ctrl-Z, and for an editor.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::time::Instant;

use super::capabilities::QUERIES;
use super::decode::Reply;
use super::device::Device;
use super::foreground::LAST_LINK;
use super::link::ToForeground;
use super::{Capabilities, Input, Seat, Terminal, announce, os};

#[derive(Clone, Copy, PartialEq)]
pub enum Custody {
    Held,
    /// The shell has the terminal, or there is none.
    Released,
    /// A program that the foreground process runs for us has it.
    Lent,
}

impl Terminal {
    /// Whether frames reach a terminal. They do not while suspended, lent or detached.
    pub fn is_shown(&self) -> bool {
        self.custody == Custody::Held
    }

    /// Ctrl-Z. Returns at once and turns go on; [`Input::Resize`] follows `fg`.
    pub fn suspend(&mut self) {
        if self.is_shown() {
            self.release();
            self.tell(ToForeground::Stop);
        }
    }

    /// Runs a program and its arguments on the terminal. Returns at once, and nothing is read or drawn until
    /// [`Input::Returned`].
    pub fn lend(&mut self, command: Vec<OsString>, folder: &Path) {
        self.lend_with(command, BTreeMap::new(), folder);
    }

    /// The same, with variables added to its environment.
    pub fn lend_with(&mut self, command: Vec<OsString>, env: BTreeMap<String, String>, folder: &Path) {
        if self.is_shown() {
            self.release();
            self.custody = Custody::Lent;
            self.tell(ToForeground::Run { command, env, folder: folder.into() });
        } else {
            self.emit(Input::Returned(Err("the terminal is in use".into())));
        }
    }

    /// Gives the terminal back for good, so that last words can be printed. Dropping does the same.
    pub fn close(&mut self) {
        self.release();
        if self.device.take().is_some_and(|device| !device.is_alive()) {
            let _ = os::close_standard_streams();
        }
    }

    pub(super) fn seat(&mut self, Seat { device, link, environment }: Seat) -> io::Result<()> {
        self.capabilities = Capabilities::guess(&environment);
        (self.device, self.link, self.environment) = (Some(Device::new(device)), Some(link), environment);
        self.take()
    }

    pub(super) fn take(&mut self) -> io::Result<()> {
        let Some(device) = &mut self.device else { return Ok(()) };
        let typed = device.take()?;
        device.ask(QUERIES);
        device.write(&self.title.as_deref().map(announce::title).unwrap_or_default());
        (self.custody, self.focused, self.on_screen) = (Custody::Held, None, false);
        self.screen.start(false);
        self.resized();
        self.decode(&typed);
        Ok(())
    }

    pub(super) fn release(&mut self) {
        self.leave_screen();
        self.custody = Custody::Released;
        let Some(device) = &mut self.device else { return };
        device.give_back(|bytes| {
            self.decoder.feed(bytes, Instant::now());
            self.decoder.replies.drain(..).filter(|reply| matches!(reply, Reply::Attributes { .. })).count()
        });
    }

    /// Whether the terminal is still ours. A foreground process that is stopped outright cannot warn us, but the
    /// shell that takes over changes the modes.
    pub(super) fn check_custody(&mut self) -> bool {
        match self.held() {
            Some(device) if device.is_raw() => return true,
            Some(device) if device.is_alive() => {
                self.custody = Custody::Released;
                self.tell(ToForeground::Reclaim);
            }
            Some(_) => self.hang_up(),
            None => {}
        }
        false
    }

    pub(super) fn hang_up(&mut self) {
        if self.device.is_some() {
            self.end_loan();
            self.close();
            self.emit(Input::Hangup);
        }
    }

    /// The terminal is leaving while a program may have it.
    pub(super) fn end_loan(&mut self) {
        if self.custody == Custody::Lent {
            self.emit(Input::Returned(Err("the terminal has gone".into())));
        }
    }

    pub(super) fn held(&mut self) -> Option<&mut Device> {
        self.device.as_mut().filter(|_| self.custody == Custody::Held)
    }

    fn tell(&self, message: ToForeground) {
        if let Some(link) = &self.link {
            link.send(&message);
        }
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.close();
        *LAST_LINK.lock() = self.link.take();
    }
}
