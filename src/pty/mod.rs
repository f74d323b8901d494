//! Terminal panes: programs in real PTYs, the emulator that holds their screens, and their layout.

mod emulator;
mod keys;
pub mod launch;
mod layout;
mod mouse;
mod process;
mod pump;
mod scratch;
mod shutdown;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;
mod throttle;

pub use emulator::{Colors, Cursor, Emulator, Motion, SelectionKind};
pub use layout::{Arrangement, Axis, Direction, Divider, Layout, Tile};
pub use process::{Program, Pty};
pub use pump::Status;
pub use scratch::Scratch;
pub use shutdown::wait_for_shutdown;
pub use throttle::note_typing;
