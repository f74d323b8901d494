//! Refusing to detach: a console cannot be handed to another process as a Unix terminal can.

use std::path::Path;

use anyhow::bail;

use crate::base::paths::Paths;
use crate::terminal::Terminal;
use crate::terminal::attach::{Activity, Running};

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
impl Terminal {
    pub fn listen(&mut self, _: &Paths, _workspace: &Path) -> anyhow::Result<String> {
        bail!(REFUSAL)
    }

    pub fn set_activity(&mut self, _: Activity) {}

    pub fn detach(&mut self, _message: &str) {}

    pub(in crate::terminal) fn accept_attach_requests(&mut self) {}
}
