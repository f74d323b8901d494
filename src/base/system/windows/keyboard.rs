//! Standard input when it is a console, for reading lines from it.

use std::io::{self, stdin};
use std::os::windows::io::AsRawHandle;

use windows_sys::Win32::System::Console::{FlushConsoleInputBuffer, GetConsoleMode, SetConsoleMode};

use super::checked;

/// Whether the console, if there is one, acts on escape sequences. Asking turns that on.
pub fn understands_escapes() -> bool {
    crossterm::ansi_support::supports_ansi()
}

/// A console makes lines of keys only while a line is being read.
pub fn has_typed_line() -> io::Result<bool> {
    Ok(false)
}

/// The console's input mode as it was found.
pub struct Keyboard(u32);

impl Keyboard {
    pub fn find() -> Option<Self> {
        let mut mode = 0;
        // SAFETY: the pointer is to a live `u32`, and a handle that is no console only fails.
        checked(unsafe { GetConsoleMode(stdin().as_raw_handle(), &mut mode) }).ok().map(|()| Self(mode))
    }

    pub fn restore(&self) -> io::Result<()> {
        // SAFETY: the handle is the process's own.
        checked(unsafe { SetConsoleMode(stdin().as_raw_handle(), self.0) })
    }

    pub fn discard_typed(&self) -> io::Result<()> {
        // SAFETY: the handle is the process's own.
        checked(unsafe { FlushConsoleInputBuffer(stdin().as_raw_handle()) })
    }
}
