//! Standard input: what waits in it, and the mode of its console.

use std::fs::File;
use std::io::{self, Seek, stdin};
use std::os::windows::io::{AsHandle, AsRawHandle};
use std::ptr::null_mut;

use windows_sys::Win32::System::Console::{FlushConsoleInputBuffer, GetConsoleMode, SetConsoleMode};
use windows_sys::Win32::System::Pipes::PeekNamedPipe;

use super::checked;

/// Whether the console, if there is one, acts on escape sequences. Asking turns that on.
pub fn understands_escapes() -> bool {
    crossterm::ansi_support::supports_ansi()
}

/// A console makes lines of keys only while a line is being read.
pub fn has_typed_line() -> io::Result<bool> {
    Ok(false)
}

/// Whether a pipe or a file holds bytes that nobody has read. It takes none, and does not wait for any.
pub fn has_unread_input() -> bool {
    let mut waiting = 0;
    // SAFETY: the one pointer is to a live `u32`, and a handle that is no pipe only fails.
    let peeked = unsafe {
        PeekNamedPipe(stdin().as_raw_handle(), null_mut(), 0, null_mut(), &mut waiting, null_mut())
    };
    if checked(peeked).is_ok() {
        return waiting > 0;
    }
    let has_rest = |mut file: File| Ok(file.stream_position()? < file.metadata()?.len());
    stdin().as_handle().try_clone_to_owned().map(File::from).and_then(has_rest).unwrap_or(false)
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
