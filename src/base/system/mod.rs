//! What the standard library leaves to each operating system. `unix` and `windows` offer the same names.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;

/// Why a program is asked to stop. The values are the signals' numbers, which are the same on every Unix.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stop {
    Hangup = 1,
    Interrupt = 2,
    Quit = 3,
    Terminate = 15,
}

impl Stop {
    /// The exit status by which a shell would report it.
    pub fn status(self) -> u8 {
        128 + self as u8
    }
}
