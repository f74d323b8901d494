//! Standard input: what waits in it, and the modes of its terminal.

use std::io::{self, stdin};
use std::os::fd::AsFd;
use std::time::Instant;

use rustix::event::PollFlags;
use rustix::termios::{self, OptionalActions, QueueSelector, Termios};

/// Whether the terminal, if there is one, acts on escape sequences.
pub fn understands_escapes() -> bool {
    std::env::var_os("TERM").is_some_and(|term| term != "dumb")
}

/// Whether a whole line was typed while nothing was reading.
pub fn has_typed_line() -> io::Result<bool> {
    super::poll([Some((stdin().as_fd(), PollFlags::IN))], Some(Instant::now()))
        .map(|[ready]| !ready.is_empty())
}

/// Whether a pipe or a file holds bytes that nobody has read. It takes none, and does not wait for any.
pub fn has_unread_input() -> bool {
    rustix::io::ioctl_fionread(stdin()).is_ok_and(|bytes| bytes > 0)
}

/// The terminal's modes as they were found.
pub struct Keyboard(Termios);

impl Keyboard {
    pub fn find() -> Option<Self> {
        termios::tcgetattr(stdin()).ok().map(Self)
    }

    pub fn restore(&self) -> io::Result<()> {
        Ok(termios::tcsetattr(stdin(), OptionalActions::Now, &self.0)?)
    }

    pub fn discard_typed(&self) -> io::Result<()> {
        Ok(termios::tcflush(stdin(), QueueSelector::IFlush)?)
    }
}
