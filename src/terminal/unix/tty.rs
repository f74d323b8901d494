//! The terminal's descriptor, on which nothing blocks.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::Instant;

use ratatui::layout::Size;
use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
pub use rustix::termios::Termios as Modes;
use rustix::termios::{self, InputModes, LocalModes, OptionalActions, QueueSelector};

use crate::base::system;

pub struct Tty(pub(super) OwnedFd);

impl Tty {
    /// Opens the terminal anew, since not blocking is a setting that the shell's descriptor would share.
    pub fn open() -> io::Result<Self> {
        let flags = OFlags::RDWR | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
        termios::ttyname(rustix::stdio::stdout(), Vec::new())
            .and_then(|name| rustix::fs::open(name, flags, Mode::empty()))
            .or_else(|_| rustix::fs::open("/dev/tty", flags, Mode::empty()))
            .map(Self)
            .map_err(|error| io::Error::other(format!("cannot open the terminal: {error}")))
    }

    /// In cells and in pixels. What is not known is zero.
    pub fn size(&self) -> (Size, Size) {
        let known = |size: termios::Winsize| {
            (Size::new(size.ws_col, size.ws_row), Size::new(size.ws_xpixel, size.ws_ypixel))
        };
        termios::tcgetwinsize(self).map(known).unwrap_or_default()
    }

    pub fn modes(&self) -> io::Result<Modes> {
        Ok(termios::tcgetattr(self)?)
    }

    pub fn set_modes(&self, modes: &Modes) -> io::Result<()> {
        Ok(termios::tcsetattr(self, OptionalActions::Now, modes)?)
    }

    pub fn is_raw(&self) -> bool {
        let cooked = LocalModes::ICANON | LocalModes::ECHO | LocalModes::ISIG;
        self.modes().is_ok_and(|modes| !modes.local_modes.intersects(cooked))
    }

    /// Sets the raw form of `modes`. Returns what was typed before, as it was typed.
    pub fn make_raw(&mut self, mut modes: Modes) -> io::Result<Vec<u8>> {
        let was_translating = self.modes()?.input_modes.contains(InputModes::ICRNL);
        modes.make_raw();
        self.set_modes(&modes)?;
        let mut typed = vec![0; 4096];
        let length = self.read(&mut typed)?;
        typed.truncate(length);
        if was_translating {
            typed.iter_mut().filter(|byte| **byte == b'\n').for_each(|byte| *byte = b'\r');
        }
        Ok(typed)
    }

    /// Reads what has arrived, which may be nothing. An error means that the terminal has gone.
    pub fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        match rustix::io::read(&self.0, bytes) {
            Ok(0) => Err(io::ErrorKind::UnexpectedEof.into()),
            result => unless_waiting(result),
        }
    }

    /// Writes as much as the terminal takes at once. An error means that it has gone.
    pub fn write(&self, bytes: &[u8]) -> io::Result<usize> {
        unless_waiting(rustix::io::write(self, bytes))
    }

    /// Drops what the terminal has yet to read.
    pub fn discard_output(&self) {
        let _ = termios::tcflush(self, QueueSelector::OFlush);
    }

    /// Sleeps until one of the two can be done, or `deadline` passes.
    pub fn wait(&self, reading: bool, writing: bool, deadline: Instant) -> io::Result<()> {
        system::poll([Some((self.as_fd(), system::interest(reading, writing)))], Some(deadline)).map(drop)
    }

    /// The standard streams of a terminal that has gone would make printing fail.
    pub fn close(self) {
        if self.modes().is_err() {
            let _ = close_standard_streams();
        }
    }
}

/// Points the standard streams at nothing, so that they keep no terminal open and printing cannot fail.
pub fn close_standard_streams() -> io::Result<()> {
    let null = std::fs::File::options().read(true).write(true).open("/dev/null")?;
    rustix::stdio::dup2_stdin(&null)?;
    rustix::stdio::dup2_stdout(&null)?;
    Ok(rustix::stdio::dup2_stderr(&null)?)
}

fn unless_waiting(result: rustix::io::Result<usize>) -> io::Result<usize> {
    match result {
        Err(Errno::AGAIN | Errno::INTR) => Ok(0),
        result => Ok(result?),
    }
}

impl AsFd for Tty {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
