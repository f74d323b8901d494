//! One pane: empty, or a program with what is known about it.

use crate::pty::{Cursor, Pty, Status, Tile};

pub struct Pane {
    /// The lowest that was free, from 1.
    pub number: u32,
    pub program: Option<Launched>,
    /// Whether it has rung since it last had the focus.
    pub bell: bool,
    /// Where it was last drawn.
    pub cursor: Option<Cursor>,
}

pub struct Launched {
    pub title: String,
    pub pty: Pty,
    pub sandbox: Sandbox,
    /// The status that the app last reacted to.
    pub seen: Status,
}

pub enum Sandbox {
    /// The agent has been asked, with this ticket, how to confine it.
    Asked(u64, super::launch::Plan),
    Confined,
    /// The session's policy is to confine nothing.
    Off,
    /// The agent has none.
    Absent,
    /// Nothing was started.
    Refused,
}

impl Pane {
    pub fn new(number: u32) -> Self {
        Self { number, program: None, bell: false, cursor: None }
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
            && self.program.as_ref().is_some_and(|program| !matches!(program.sandbox, Sandbox::Absent))
    }

    /// Takes in what the program has done. Returns whether a badge changed.
    pub fn follow(&mut self, watched: bool) -> bool {
        let Some(program) = &mut self.program else { return false };
        let bell = (program.pty.take_bell() || self.bell) && !watched;
        let status = program.pty.status();
        let changed = bell != self.bell || status != program.seen;
        (self.bell, program.seen) = (bell, status);
        changed
    }
}
