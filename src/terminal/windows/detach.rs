//! Refusing to detach: a console cannot be handed to another process as a Unix terminal can.

use std::path::Path;

use anyhow::bail;

use super::host::{Host, TerminalHandle};
use crate::base::paths::Paths;
use crate::terminal::attach::Running;
use crate::terminal::waker::Waker;

const REFUSAL: &str = "Detaching is not supported on Windows";
/// Why detaching is refused, where it is.
pub const NO_DETACHING: Option<&str> = Some(REFUSAL);

pub fn list(_: &Paths) -> anyhow::Result<Vec<Running>> {
    refuse("list")
}

pub fn attach(_: &Paths, _name: Option<&str>, _takeover: bool) -> anyhow::Result<u8> {
    refuse("attach")
}

pub fn kill(_: &Paths, _name: &str) -> anyhow::Result<()> {
    refuse("kill")
}

fn refuse<T>(command: &str) -> anyhow::Result<T> {
    bail!("`dtui {command}` is not supported on Windows; `dtui --continue` resumes the last session here")
}

/// Since listening fails, the other methods have nothing to do.
impl Host {
    pub fn listen(&mut self, _: &Paths, _: &Path, _attached: bool, _: &Waker) -> anyhow::Result<String> {
        bail!(REFUSAL)
    }

    pub fn update_listing(&self, _: impl FnOnce(&mut Running)) {}

    pub fn leave(&mut self, _message: &str) {}

    pub fn attach_request(&self) -> Option<(TerminalHandle, String)> {
        None
    }

    pub fn accept(&self, request: TerminalHandle) -> TerminalHandle {
        request
    }
}
