//! Taking the terminal and giving it back: at the start and the end, for Ctrl-Z, and for an editor.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::capabilities::QUERIES;
use super::decode::Reply;
use super::device::Device;
use super::system::Tty;
use super::{Capabilities, Environment, Input, Terminal, announce};
use crate::base::system;

#[derive(Clone, Copy, PartialEq)]
pub enum Custody {
    Held,
    /// The shell has the terminal, or there is none.
    Released,
    /// The program of a [`Loan`] has it.
    Lent,
}

/// A program to run on the terminal.
#[derive(Debug, Serialize, Deserialize)]
pub struct Loan {
    command: Vec<OsString>,
    env: BTreeMap<String, String>,
    folder: OsString,
}

impl Loan {
    fn name(&self) -> OsString {
        self.command.first().cloned().unwrap_or_default()
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(system::program(self.name(), self.folder.as_ref()));
        command.args(self.command.iter().skip(1)).envs(&self.env).current_dir(&self.folder);
        command
    }

    /// What [`Input::Returned`] is to carry.
    pub fn outcome(&self, ended: io::Result<ExitStatus>) -> Result<(), String> {
        match ended {
            Ok(status) if status.success() => Ok(()),
            Ok(status) => Err(format!("{}: {status}", self.name().display())),
            Err(error) => Err(format!("{}: {error}", self.name().display())),
        }
    }
}

impl Terminal {
    /// Whether there is a terminal, even if the shell or an editor has it for now.
    pub fn is_attached(&self) -> bool {
        self.device.is_some()
    }

    /// Whether frames reach a terminal. They do not while suspended, lent or detached.
    pub fn is_shown(&self) -> bool {
        self.custody == Custody::Held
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
            self.host.lend(Loan { command, env, folder: folder.into() });
        } else {
            self.emit(Input::Returned(Err("the terminal is in use".into())));
        }
    }

    /// Gives the terminal back for good, so that last words can be printed. Dropping does the same.
    pub fn close(&mut self) {
        self.release();
        if let Some(device) = self.device.take() {
            device.tty.close();
        }
    }

    pub(super) fn adopt(&mut self, tty: Tty, environment: Environment) -> io::Result<()> {
        self.capabilities = Capabilities::guess(&environment);
        (self.device, self.environment) = (Some(Device::new(tty)), environment);
        self.take()
    }

    pub(super) fn returned(&mut self, result: Result<(), String>) {
        if self.custody == Custody::Lent {
            self.custody = Custody::Released;
            self.emit(Input::Returned(result));
            self.take_again();
        }
    }

    pub(super) fn take_again(&mut self) {
        self.take().unwrap_or_else(|_| self.hang_up());
    }

    fn take(&mut self) -> io::Result<()> {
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
            Some(device) if device.tty.is_raw() => return true,
            Some(device) if device.tty.modes().is_ok() => {
                self.custody = Custody::Released;
                self.host.reclaim();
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
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.close();
    }
}
