//! Linux and macOS, where the engine is a process apart from the shell's job and can outlive its terminal.

mod attach;
mod detach;
mod foreground;
mod host;
mod link;
mod tty;

pub use attach::{attach, kill, list};
pub use foreground::{TerminalHandle, split};
pub use host::{Host, WakeEvent};
pub use tty::{Modes, Tty};

/// Why detaching is refused, where it is.
pub const NO_DETACHING: Option<&str> = None;
