//! The terminal device: its modes, and writing to it without ever waiting for it.

use std::io;
use std::time::{Duration, Instant};

use ratatui::layout::Size;

use super::system::{Modes, Tty};

/// Saves the title; no wrapping, no cursor; pastes, focus and colour changes are reported.
const ENTER: &str = "\x1b[22;2t\x1b[?7l\x1b[?25l\x1b[?2004h\x1b[?1004h\x1b[?2031h";
const LEAVE: &str = "\x1b[?2031l\x1b[?1004l\x1b[?2004l\x1b[?25h\x1b[?7h\x1b[23;2t";
/// Kitty's keyboard protocol: unambiguous keys, with their alternates. Each screen has its own stack of these.
const KEYBOARD: Switch = ["\x1b[<u", "\x1b[>5u"];
const MODIFY_OTHER_KEYS: Switch = ["\x1b[>4m", "\x1b[>4;2m"];
/// Erased on leaving: after a resize, tmux would wrap what is left on it into the scrollback.
const ALTERNATE_SCREEN: Switch = ["\x1b[H\x1b[J\x1b[?1049l", "\x1b[?1049h"];
const MOUSE: Switch = ["\x1b[?1006l\x1b[?1002l\x1b[?1000l", "\x1b[?1000h\x1b[?1002h\x1b[?1006h"];
/// Setting or resetting one tracking mode replaces any other, so the usual one is set again.
const MOUSE_MOTION: Switch = ["\x1b[?1003l\x1b[?1002h", "\x1b[?1003h"];
/// A query that serves as a fence: a terminal answers it once it has read everything before it.
const FENCE: &str = "\x1b[c";
/// ssh takes megabytes without blocking, so only answered fences show how far behind a terminal is.
const FENCE_SPACING: usize = 4 << 10;
const MOST_FENCES_PENDING: usize = 3;
/// How long a terminal may ignore a fence, or refuse the last bytes, before it is given up on.
const TIMEOUT: Duration = Duration::from_secs(1);
/// The same for a terminal that has never answered.
const FIRST_REPLY_TIMEOUT: Duration = Duration::from_millis(300);
/// Bounds the memory that a nonsensical size could ask for.
const LARGEST_SIDE: u16 = 2000;

/// The sequences that turn a mode off and on.
type Switch = [&'static str; 2];

/// Undoes whatever may have been left on, by an engine that was killed or in a terminal that has stopped reading.
pub fn force_restore(tty: &Tty, modes: &Modes) {
    if tty.is_raw() {
        let all = [
            "\x18\x1b[?2026l\x1b[m\x1b[0 q\x1b[?1003l",
            MOUSE[0],
            KEYBOARD[0],
            MODIFY_OTHER_KEYS[0],
            "\x1b[?1049l",
            LEAVE,
        ]
        .concat();
        if tty.write(all.as_bytes()).ok() != Some(all.len()) {
            // Dropping the frames that it has yet to read makes room.
            tty.discard_output();
            let _ = tty.write(all.as_bytes());
        }
        let _ = tty.set_modes(modes);
    }
}

pub struct Device {
    pub tty: Tty,
    /// Bytes that the terminal has yet to take.
    pub out: Vec<u8>,
    /// The modes to restore. Set while the terminal is ours.
    saved: Option<Modes>,
    /// The last write was not taken whole.
    is_blocked: bool,
    alternate: bool,
    keyboard: bool,
    mouse: bool,
    mouse_motion: bool,
    cursor_shape: u8,
    since_fence: usize,
    fences_pending: usize,
    /// When a fence was last sent or answered.
    fenced: Instant,
    answers: bool,
}

impl Device {
    pub fn new(tty: Tty) -> Self {
        Self {
            tty,
            out: Vec::new(),
            saved: None,
            is_blocked: false,
            alternate: false,
            keyboard: false,
            mouse: false,
            mouse_motion: false,
            cursor_shape: 0,
            since_fence: 0,
            fences_pending: 0,
            fenced: Instant::now(),
            answers: false,
        }
    }

    /// The size in cells, and that of a cell in pixels.
    pub fn size(&self) -> (Size, Option<(u16, u16)>) {
        match self.tty.size() {
            (cells, pixels) if cells.width > 0 && cells.height > 0 => (
                Size::new(cells.width.min(LARGEST_SIDE), cells.height.min(LARGEST_SIDE)),
                Some((pixels.width / cells.width, pixels.height / cells.height))
                    .filter(|(x, y)| *x.min(y) > 0),
            ),
            _ => (Size::new(80, 24), None),
        }
    }

    pub fn is_alternate(&self) -> bool {
        self.alternate
    }

    /// Switches to raw mode. Returns what was typed before, as it was typed.
    pub fn acquire(&mut self) -> io::Result<Vec<u8>> {
        let modes = self.saved.clone().map_or_else(|| self.tty.modes(), Ok)?;
        let typed = self.tty.make_raw(modes.clone())?;
        if self.saved.is_some() {
            self.leave();
        }
        self.saved = Some(modes);
        self.write(ENTER);
        Ok(typed)
    }

    /// Restores every mode. Waits a little for the terminal to take that, and passes what it sends meanwhile to
    /// `count_fences`, which counts the fences in it: a reply left unread would be typed into the shell.
    pub fn restore(&mut self, mut count_fences: impl FnMut(&[u8]) -> usize) {
        let Some(saved) = self.saved.take() else { return };
        self.leave();
        let mut progressed = Instant::now();
        while Instant::now() < progressed + TIMEOUT {
            let waiting = self.out.len();
            let Ok(()) = self.flush() else { break };
            if self.out.len() < waiting {
                progressed = Instant::now();
            }
            let reply = self.reply_deadline().filter(|_| self.tty.is_raw());
            let (reading, writing) = (reply.is_some(), !self.out.is_empty());
            let deadline = reply.unwrap_or(progressed + TIMEOUT);
            if !(reading || writing) || self.tty.wait(reading, writing, deadline).is_err() {
                break;
            }
            let mut bytes = [0; 4096];
            let Ok(length) = (if reading { self.tty.read(&mut bytes) } else { Ok(0) }) else { break };
            (0..count_fences(&bytes[..length])).for_each(|_| self.fence_answered());
        }
        if !std::mem::take(&mut self.out).is_empty() {
            force_restore(&self.tty, &saved);
        }
        (self.fences_pending, self.is_blocked) = (0, false);
        // A shell that has already taken the terminal back has set modes of its own.
        if self.tty.is_raw() {
            let _ = self.tty.set_modes(&saved);
        }
    }

    fn leave(&mut self) {
        self.set_mouse(false);
        self.set_cursor_shape(0);
        self.set_keyboard(false);
        if std::mem::take(&mut self.alternate) {
            self.write(ALTERNATE_SCREEN[0]);
        }
        self.write(LEAVE);
    }

    pub fn set_alternate(&mut self, on: bool) {
        if std::mem::replace(&mut self.alternate, on) != on {
            let [pop, push] = if self.keyboard { KEYBOARD } else { ["", ""] };
            self.write(&[pop, ALTERNATE_SCREEN[usize::from(on)], push, "\x1b[?25l"].concat());
        }
    }

    /// Asks for both keyboard protocols, of which a terminal takes the one that it knows.
    pub fn set_keyboard(&mut self, on: bool) {
        if std::mem::replace(&mut self.keyboard, on) != on {
            self.write(MODIFY_OTHER_KEYS[usize::from(on)]);
            self.write(KEYBOARD[usize::from(on)]);
        }
    }

    pub fn set_cursor_shape(&mut self, shape: u8) {
        if std::mem::replace(&mut self.cursor_shape, shape) != shape {
            self.write(&format!("\x1b[{shape} q"));
        }
    }

    pub fn set_mouse_motion(&mut self, on: bool) {
        let on = on && self.mouse;
        if std::mem::replace(&mut self.mouse_motion, on) != on {
            self.write(MOUSE_MOTION[usize::from(on)]);
        }
    }

    pub fn set_mouse(&mut self, on: bool) {
        self.set_mouse_motion(self.mouse_motion && on);
        if std::mem::replace(&mut self.mouse, on) != on {
            self.write(MOUSE[usize::from(on)]);
        }
    }

    pub fn write(&mut self, text: &str) {
        self.out.extend_from_slice(text.as_bytes());
    }

    pub fn ask(&mut self, queries: &str) {
        self.write(queries);
        self.write(FENCE);
        (self.since_fence, self.fenced) = (0, Instant::now());
        self.fences_pending += 1;
    }

    pub fn fence_answered(&mut self) {
        self.fences_pending = self.fences_pending.saturating_sub(1);
        (self.answers, self.fenced) = (true, Instant::now());
    }

    /// Until when a reply is worth waiting for.
    pub fn reply_deadline(&self) -> Option<Instant> {
        let deadline = self.fenced + if self.answers { TIMEOUT } else { FIRST_REPLY_TIMEOUT };
        (self.fences_pending > 0 && Instant::now() < deadline).then_some(deadline)
    }

    /// Whether a frame written now would only queue up behind older ones.
    pub fn is_behind(&self) -> bool {
        self.is_blocked || (self.fences_pending >= MOST_FENCES_PENDING && self.reply_deadline().is_some())
    }

    /// Writes as much as the terminal takes at once. An error means that it has gone.
    pub fn flush(&mut self) -> io::Result<()> {
        if self.out.is_empty() {
            return Ok(());
        }
        if !self.is_blocked {
            self.since_fence += self.out.len();
        }
        if self.since_fence > FENCE_SPACING && self.answers && self.saved.is_some() {
            // Fences that have timed out are no longer pending.
            self.fences_pending *= usize::from(self.reply_deadline().is_some());
            self.ask("");
        }
        let written = self.tty.write(&self.out)?;
        self.out.drain(..written);
        self.is_blocked = !self.out.is_empty();
        if !self.is_blocked {
            self.out.shrink_to(64 << 10);
        }
        Ok(())
    }
}
