//! Windows 10 1809 and later.

mod clock;
mod files;
mod keyboard;
mod process;

pub use clock::*;
pub use files::*;
pub use keyboard::*;
pub use process::*;

/// The result of a call that returns zero when it fails.
pub fn checked(succeeded: i32) -> std::io::Result<()> {
    if succeeded == 0 { Err(std::io::Error::last_os_error()) } else { Ok(()) }
}
