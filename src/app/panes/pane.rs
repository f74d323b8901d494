//! One pane: empty, or a program with what is known about it.

use crate::pty::{Pty, Status, Tile};
use crate::script::Launcher;

pub struct Pane {
    /// The lowest that was free, from 1.
    pub number: u32,
    pub program: Option<Launched>,
    /// Whether it has rung since it last had the focus.
    pub bell: bool,
    /// Whether its program was last told that it has the focus.
    is_watched: bool,
}

pub struct Launched {
    pub title: String,
    pub pty: Pty,
    pub sandbox: Sandbox,
    /// The status that the app last reacted to.
    pub seen: Status,
    /// Whether it has run into its sandbox.
    pub was_denied: bool,
}

/// What to run, before the sandbox is put around it.
pub struct Plan {
    pub name: String,
    pub launcher: Launcher,
}

pub enum Sandbox {
    /// The agent has been asked, with this ticket, how to confine it.
    Asked(u64, Plan),
    Confined,
    /// The session's policy is to confine nothing.
    Off,
    /// The user started it outside.
    Bypassed,
    /// The agent has none.
    Absent,
    /// Nothing was started.
    Refused,
}

impl Pane {
    pub fn new(number: u32) -> Self {
        Self { number, program: None, bell: false, is_watched: false }
    }

    pub fn tile(&self) -> Tile {
        Tile::Pane(self.number)
    }

    pub fn pty(&self) -> Option<&Pty> {
        self.program.as_ref().map(|program| &program.pty)
    }

    pub fn is_live(&self) -> bool {
        self.pty().is_some_and(Pty::is_live)
    }

    /// Whether it relies on the session's sandbox policy staying as it is.
    pub fn holds_sandbox(&self) -> bool {
        self.is_live()
            && self
                .program
                .as_ref()
                .is_some_and(|program| !matches!(program.sandbox, Sandbox::Absent | Sandbox::Bypassed))
    }

    /// True once, when the program has first run into its sandbox.
    pub fn notice_denial(&mut self) -> bool {
        let Some(program) = &mut self.program else { return false };
        program.pty.was_denied() && !std::mem::replace(&mut program.was_denied, true)
    }

    /// Takes in what the program has done. Returns whether a badge changed.
    pub fn follow(&mut self, watched: bool) -> bool {
        let was_watched = std::mem::replace(&mut self.is_watched, watched);
        let Some(program) = &mut self.program else { return false };
        if was_watched != watched {
            program.pty.focus(watched);
        }
        let bell = (program.pty.take_bell() || self.bell) && !watched;
        let status = program.pty.status();
        let changed = bell != self.bell || status != program.seen;
        self.bell = bell;
        program.seen = status;
        changed
    }
}
