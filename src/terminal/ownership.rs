//! Acquiring and releasing the terminal: at start and exit, for Ctrl-Z, for detaching, and for an external command.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::time::Instant;

use super::attach::Activity;
use super::capabilities::QUERIES;
use super::decode::Reply;
use super::device::Device;
use super::external::{ExternalCommand, TerminalOwner};
use super::{Capabilities, Input, NO_DETACHING, Terminal, TerminalHandle, osc};
use crate::base::paths::Paths;

impl Terminal {
    /// Whether there is a terminal, even if the shell or an editor has it for now.
    pub fn is_attached(&self) -> bool {
        self.device.is_some()
    }

    /// Whether frames reach a terminal. They do not while suspended or detached, or while an editor runs.
    pub fn is_shown(&self) -> bool {
        self.owner == TerminalOwner::App
    }

    /// Runs a program and its arguments on the terminal. Returns at once, and nothing is read or drawn until
    /// [`Input::ExternalEnded`].
    pub fn run_external(&mut self, command: Vec<OsString>, folder: &Path) {
        self.run_external_with(command, BTreeMap::new(), folder);
    }

    /// The same, with variables added to its environment.
    pub fn run_external_with(
        &mut self,
        command: Vec<OsString>,
        env: BTreeMap<String, String>,
        folder: &Path,
    ) {
        if self.is_shown() {
            self.release();
            self.owner = TerminalOwner::ExternalCommand;
            self.host.run_external(ExternalCommand { command, env, folder: folder.into() });
        } else {
            self.emit(Input::ExternalEnded(Err("the terminal is in use".into())));
        }
    }

    /// Restores the terminal for good, so that an exit message can be printed. Dropping does the same.
    pub fn close(&mut self) {
        self.release();
        if let Some(device) = self.device.take() {
            device.tty.close();
        }
    }

    /// Ctrl-Z. Returns at once and turns go on; [`Input::Resize`] follows `fg`.
    pub fn suspend(&mut self) -> anyhow::Result<()> {
        self.host.check_job_control().map(|()| self.stop_job())
    }

    pub(super) fn stop_job(&mut self) {
        if self.is_shown() {
            self.release();
            self.host.stop_job();
        }
    }

    /// Makes this engine known to `dtui list` and `dtui attach`. Returns its name there.
    pub fn listen(&mut self, paths: &Paths, workspace: &Path) -> anyhow::Result<String> {
        self.host.listen(paths, workspace, self.device.is_some(), &self.waker)
    }

    pub fn set_activity(&mut self, activity: Activity) {
        self.host.update_listing(|running| running.activity = activity);
    }

    /// Returns the terminal to its shell, which is shown `message`. [`Input::Attached`] follows `dtui attach`.
    pub fn detach(&mut self, message: &str) {
        if NO_DETACHING.is_none() {
            self.host.update_listing(|running| running.attached = false);
            self.disconnect(message);
        }
    }

    fn disconnect(&mut self, message: &str) {
        self.abandon_external();
        self.close();
        self.host.leave(message);
        // Input from that terminal that has not been handled is dropped, with any partial sequence.
        let mut inputs = std::mem::take(&mut self.reader.decoder).inputs;
        inputs.retain(|input| {
            !matches!(input, Input::Key(_) | Input::Paste(_) | Input::Burst | Input::Mouse(_) | Input::Hangup)
        });
        self.reader.decoder.inputs = inputs;
    }

    pub(super) fn accept_attach_requests(&mut self) {
        while let Some((request, name)) = self.host.attach_request() {
            self.disconnect(&format!("dtui: {name} was taken over by another terminal."));
            let handle = self.host.accept(request);
            self.emit(Input::Attached);
            self.connect(handle).unwrap_or_else(|_| self.hang_up());
        }
    }

    pub(super) fn connect(&mut self, handle: TerminalHandle) -> io::Result<()> {
        let (tty, environment) = self.host.connect(handle);
        self.capabilities = Capabilities::guess(&environment);
        (self.device, self.environment) = (Some(Device::new(tty)), environment);
        self.acquire()
    }

    pub(super) fn external_ended(&mut self, result: Result<(), String>) {
        if self.owner == TerminalOwner::ExternalCommand {
            self.owner = TerminalOwner::Shell;
            self.emit(Input::ExternalEnded(result));
            self.reacquire();
        }
    }

    pub(super) fn reacquire(&mut self) {
        self.acquire().unwrap_or_else(|_| self.hang_up());
    }

    fn acquire(&mut self) -> io::Result<()> {
        let Some(device) = &mut self.device else { return Ok(()) };
        let typed = device.acquire()?;
        device.ask(QUERIES);
        device.write(&self.title.as_deref().map(osc::title).unwrap_or_default());
        (self.owner, self.reader.focused, self.on_screen) = (TerminalOwner::App, None, false);
        self.screen.start(false);
        self.resized();
        if let Some(device) = &mut self.device {
            self.reader.decode(&typed, device, &mut self.capabilities);
        }
        Ok(())
    }

    fn release(&mut self) {
        self.leave_screen();
        self.owner = TerminalOwner::Shell;
        let Some(device) = &mut self.device else { return };
        device.restore(|bytes| {
            self.reader.decoder.feed(bytes, Instant::now());
            self.reader
                .decoder
                .replies
                .drain(..)
                .filter(|reply| matches!(reply, Reply::Attributes { .. }))
                .count()
        });
    }

    /// Whether the terminal is still ours. A foreground process that is stopped outright cannot warn us, but the
    /// shell that takes over changes the modes.
    pub(super) fn check_ownership(&mut self) -> bool {
        match self.owned_device() {
            Some(device) if device.tty.is_raw() => return true,
            Some(device) if device.tty.modes().is_ok() => {
                self.owner = TerminalOwner::Shell;
                self.host.reclaim();
            }
            Some(_) => self.hang_up(),
            None => {}
        }
        false
    }

    pub(super) fn hang_up(&mut self) {
        if self.device.is_some() {
            self.abandon_external();
            self.close();
            self.emit(Input::Hangup);
        }
    }

    /// The terminal is going away, so a running external command counts as failed.
    fn abandon_external(&mut self) {
        if self.owner == TerminalOwner::ExternalCommand {
            self.emit(Input::ExternalEnded(Err("the terminal has gone".into())));
        }
    }

    pub(super) fn owned_device(&mut self) -> Option<&mut Device> {
        if self.is_shown() { self.device.as_mut() } else { None }
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.close();
    }
}
