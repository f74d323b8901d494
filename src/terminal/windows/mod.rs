//! Windows, where dtui is one process on a console that speaks escape sequences, and ends with it.

mod detach;
mod host;
mod tty;

pub use detach::{NO_DETACHING, attach, kill, list};
pub use host::{Host, TerminalHandle, WakeEvent, split};
pub use tty::{Modes, Tty};
