//! Who has the terminal, and the programs that can be given it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::process::{Command, ExitStatus};

use serde::{Deserialize, Serialize};

use crate::base::system;

#[derive(Clone, Copy, PartialEq)]
pub enum TerminalOwner {
    App,
    /// The shell has the terminal, or there is none.
    Shell,
    ExternalCommand,
}

/// A program to run on the terminal.
#[derive(Debug, Serialize, Deserialize)]
pub struct ExternalCommand {
    pub(super) command: Vec<OsString>,
    pub(super) env: BTreeMap<String, String>,
    pub(super) folder: OsString,
}

impl ExternalCommand {
    fn name(&self) -> OsString {
        self.command.first().cloned().unwrap_or_default()
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(system::program(self.name(), self.folder.as_ref()));
        command.args(self.command.iter().skip(1)).envs(&self.env).current_dir(&self.folder);
        command
    }

    /// What [`super::Input::ExternalEnded`] is to carry.
    pub fn outcome(&self, ended: io::Result<ExitStatus>) -> Result<(), String> {
        match ended {
            Ok(status) if status.success() => Ok(()),
            Ok(status) => Err(format!("{}: {status}", self.name().display())),
            Err(error) => Err(format!("{}: {error}", self.name().display())),
        }
    }
}
