//! The console, set to send and to act on escape sequences as a Unix terminal does.

use std::fs::File;
use std::io::{self, Write};
use std::os::windows::io::{AsRawHandle, RawHandle};
use std::time::Instant;

use ratatui::layout::Size;
use windows_sys::Win32::Foundation::{WAIT_FAILED, WAIT_OBJECT_0, WAIT_TIMEOUT};
use windows_sys::Win32::System::Console::{
    CONSOLE_SCREEN_BUFFER_INFO, DISABLE_NEWLINE_AUTO_RETURN, ENABLE_ECHO_INPUT, ENABLE_LINE_INPUT,
    ENABLE_PROCESSED_INPUT, ENABLE_PROCESSED_OUTPUT, ENABLE_VIRTUAL_TERMINAL_INPUT,
    ENABLE_VIRTUAL_TERMINAL_PROCESSING, ENABLE_WINDOW_INPUT, GetConsoleMode, GetConsoleScreenBufferInfo,
    GetNumberOfConsoleInputEvents, INPUT_RECORD, KEY_EVENT, ReadConsoleInputW, SetConsoleMode,
};
use windows_sys::Win32::System::Threading::{INFINITE, WaitForMultipleObjects};

use crate::base::system::checked;

const COOKED: u32 = ENABLE_LINE_INPUT | ENABLE_ECHO_INPUT | ENABLE_PROCESSED_INPUT;
const RAW_OUTPUT: u32 =
    ENABLE_PROCESSED_OUTPUT | ENABLE_VIRTUAL_TERMINAL_PROCESSING | DISABLE_NEWLINE_AUTO_RETURN;

#[derive(Clone, Default)]
pub struct Modes {
    input: u32,
    output: u32,
}

/// Output goes to standard output, which the standard library turns into UTF-16 for a console.
pub struct Tty {
    input: File,
    /// The halves of a character can come in two reads.
    decoder: encoding_rs::Decoder,
}

impl Tty {
    pub fn open() -> io::Result<Self> {
        let input = File::options().read(true).write(true).open("CONIN$");
        let tty = input
            .map(|input| Self { input, decoder: encoding_rs::UTF_16LE.new_decoder_without_bom_handling() });
        tty.and_then(|tty| tty.modes().map(|_| tty))
            .map_err(|error| io::Error::other(format!("it is not a Windows console: {error}")))
    }

    pub(super) fn input(&self) -> RawHandle {
        self.input.as_raw_handle()
    }

    /// In cells and in pixels. What is not known is zero.
    pub fn size(&self) -> (Size, Size) {
        let mut screen = CONSOLE_SCREEN_BUFFER_INFO::default();
        // SAFETY: the pointer is to a live value.
        if unsafe { GetConsoleScreenBufferInfo(output(), &mut screen) } == 0 {
            return Default::default();
        }
        let (window, span) = (screen.srWindow, |first: i16, last: i16| first.abs_diff(last) + 1);
        (Size::new(span(window.Left, window.Right), span(window.Top, window.Bottom)), Size::ZERO)
    }

    pub fn modes(&self) -> io::Result<Modes> {
        let mut modes = Modes::default();
        // SAFETY: the pointers are to live values.
        unsafe {
            checked(GetConsoleMode(self.input(), &mut modes.input))?;
            checked(GetConsoleMode(output(), &mut modes.output))?;
        }
        Ok(modes)
    }

    pub fn set_modes(&self, modes: &Modes) -> io::Result<()> {
        // SAFETY: the calls check their handles.
        unsafe {
            checked(SetConsoleMode(output(), modes.output))?;
            checked(SetConsoleMode(self.input(), modes.input))
        }
    }

    pub fn is_raw(&self) -> bool {
        self.modes().is_ok_and(|modes| modes.input & COOKED == 0)
    }

    /// Sets the raw form of `modes`. What was typed before is still there to be read, as it was typed.
    pub fn make_raw(&mut self, modes: Modes) -> io::Result<Vec<u8>> {
        let input = modes.input & !COOKED | ENABLE_VIRTUAL_TERMINAL_INPUT | ENABLE_WINDOW_INPUT;
        self.set_modes(&Modes { input, output: modes.output | RAW_OUTPUT }).map(|()| Vec::new())
    }

    /// Reads what has arrived, which may be nothing. An error means that the console has gone.
    pub fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        let mut count = 0;
        // SAFETY: the pointer is to a live value.
        checked(unsafe { GetNumberOfConsoleInputEvents(self.input(), &mut count) })?;
        // A record is one UTF-16 unit, which with a half left from before makes less than four bytes.
        let mut records = vec![INPUT_RECORD::default(); (count as usize).min(bytes.len() / 4)];
        if records.is_empty() {
            return Ok(0);
        }
        // SAFETY: the pointers are to that many records, and to a live value.
        checked(unsafe {
            ReadConsoleInputW(self.input(), records.as_mut_ptr(), records.len() as u32, &mut count)
        })?;
        let units: Vec<u8> =
            records[..count as usize].iter().filter_map(typed).flat_map(u16::to_le_bytes).collect();
        Ok(self.decoder.decode_to_utf8(&units, bytes, false).2)
    }

    /// A console takes it all, and cannot be asked whether that will take time.
    pub fn write(&self, bytes: &[u8]) -> io::Result<usize> {
        let mut output = io::stdout().lock();
        output.write_all(bytes).and_then(|()| output.flush()).map(|()| bytes.len())
    }

    pub fn discard_output(&self) {}

    /// Sleeps until one of the two can be done, or `deadline` passes.
    pub fn wait(&self, _reading: bool, writing: bool, deadline: Instant) -> io::Result<()> {
        if writing { Ok(()) } else { wait_for_any(&[self.input()], Some(deadline)).map(drop) }
    }

    pub fn close(self) {}
}

fn output() -> RawHandle {
    io::stdout().as_raw_handle()
}

/// The console spells keys, the mouse and its own replies as presses of keys that each type one unit.
fn typed(record: &INPUT_RECORD) -> Option<u16> {
    // SAFETY: every part of a record is integers, whichever kind it is.
    let (key, unit) = unsafe { (record.Event.KeyEvent, record.Event.KeyEvent.uChar.UnicodeChar) };
    (u32::from(record.EventType) == KEY_EVENT && key.bKeyDown != 0 && unit != 0).then_some(unit)
}

/// Returns the position of the first handle that is ready; `None` if `deadline` passes.
pub fn wait_for_any(handles: &[RawHandle], deadline: Option<Instant>) -> io::Result<Option<usize>> {
    let left = deadline.map(|at| at.saturating_duration_since(Instant::now()).as_micros().div_ceil(1000));
    let milliseconds = left.and_then(|left| left.try_into().ok()).unwrap_or(INFINITE);
    // SAFETY: the pointer is to that many handles, which the call checks.
    match unsafe { WaitForMultipleObjects(handles.len() as u32, handles.as_ptr(), 0, milliseconds) } {
        WAIT_FAILED => Err(io::Error::last_os_error()),
        WAIT_TIMEOUT => Ok(None),
        ready => Ok(Some((ready - WAIT_OBJECT_0) as usize)),
    }
}
