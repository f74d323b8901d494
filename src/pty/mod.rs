//! Terminal panes: programs in real PTYs, the emulator that holds their screens, and their layout.

mod emulator;
mod ending;
mod keys;
pub mod launch;
mod layout;
mod mouse;
mod pace;
mod process;
mod pump;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

pub use emulator::{Colors, Cursor, Emulator, Motion, Selecting};
pub use ending::wait_until_ended;
pub use layout::{Arrangement, Axis, Direction, Divider, Layout, Tile};
pub use pace::note_typing;
pub use process::{Program, Pty, Status};
