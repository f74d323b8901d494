//! What the app puts on the terminal: frames, scrollback, the title, alerts and copies.

use std::ops::Range;

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect, Size};
use ratatui::style::{Modifier, Style};

use super::capabilities::WIDTH_QUERY;
use super::clipboard::Clipboard;
use super::{Copied, Input, Terminal, osc};
use crate::render::{self, Canvas, Piece};

impl Terminal {
    /// The cells to draw in. They are kept from frame to frame, until [`Input::Resize`].
    pub fn buffer(&mut self) -> &mut Buffer {
        &mut self.screen.wanted
    }

    /// Shows what changed in `rows` of the buffer. A terminal that is behind gets only the newest frame.
    pub fn present(&mut self, rows: Range<u16>, cursor: Option<Position>) {
        self.enter_screen();
        self.screen.mark_dirty(rows);
        self.screen.cursor = cursor.filter(|_| self.capabilities.cursor);
        self.frame_pending = true;
        if self.check_ownership() {
            self.write_frame();
        }
    }

    /// Shows `text` over the top of the last frame, for when the app cannot draw another.
    pub fn present_banner(&mut self, text: &str) {
        let area = self.screen.wanted.area;
        let style = Style::new().add_modifier(Modifier::REVERSED);
        let rows = render::wrap(&[Piece::new(text, style)], area.width.into());
        let banner = Rect { height: area.height.min(rows.len() as u16), ..area };
        render::clear(banner, style, self.buffer());
        render::paint_rows(&rows, banner, self.buffer(), &mut Canvas { spinner: "", spinning: false });
        self.present(0..banner.height, None);
    }

    /// Ctrl-L: the next frame writes every cell, whatever else has been written over them.
    pub fn redraw(&mut self) {
        self.screen.invalidate();
        self.frame_pending = true;
    }

    /// Draws in `rows` rows below the shell's output, or with `None` on the alternate screen.
    /// After a change the buffer is blank.
    pub fn set_inline(&mut self, rows: Option<u16>) {
        let was = std::mem::replace(&mut self.inline, rows);
        if was.is_some() != rows.is_some() {
            self.leave_screen();
        }
        if was != rows {
            self.reshape();
        }
    }

    /// Adds `rows`, which are no wider than the terminal, to its own scrollback. Does nothing unless
    /// [`Self::is_shown`].
    pub fn print(&mut self, rows: &Buffer) {
        self.enter_screen();
        let Some(device) = self.device.as_mut().filter(|_| self.owner == super::external::TerminalOwner::App)
        else {
            return;
        };
        if device.is_alternate() {
            self.screen.finish(&mut device.out);
            device.set_alternate(false);
            self.screen.start(true);
            self.screen.print(rows);
            self.leave_screen();
            self.enter_screen();
        } else {
            self.screen.print(rows);
        }
        self.frame_pending = true;
    }

    pub fn wants_mouse(&self) -> bool {
        self.mouse
    }

    /// Inline, the mouse stays with the terminal, for its selection and scrollback.
    pub fn set_mouse(&mut self, on: bool) {
        self.mouse = on;
        if let Some(device) = self.owned_device() {
            device.set_mouse(on && device.is_alternate());
        }
    }

    /// Applies what the program in a pane asks for: a DECSCUSR cursor shape, and reports of every mouse movement.
    pub fn set_program_modes(&mut self, cursor_shape: u8, mouse_motion: bool) {
        if let Some(device) = self.owned_device() {
            device.set_cursor_shape(cursor_shape);
            device.set_mouse_motion(mouse_motion);
        }
    }

    pub fn set_title(&mut self, title: &str) {
        if self.title.as_deref() != Some(title) {
            self.title = Some(title.to_owned());
            self.write(&osc::title(title));
        }
    }

    /// Whether the user may be looking elsewhere. tmux says nothing about focus unless it is set up to.
    pub fn is_unwatched(&self) -> bool {
        self.reader.focused.map_or(self.capabilities.multiplexer, |focused| !focused)
    }

    pub fn bell(&mut self) {
        self.write("\x07");
    }

    /// A desktop notification. tmux drops these by default, so ring the bell as well.
    pub fn notify(&mut self, text: &str) {
        self.write(&osc::notification(text, &self.capabilities));
    }

    /// Returns at once; [`Input::Copied`] follows.
    pub fn copy(&mut self, text: String) {
        if self.clipboard.is_none() {
            let (done, copies) = self.waker.channel();
            match Clipboard::start(done) {
                Ok(clipboard) => self.clipboard = Some((clipboard, copies)),
                Err(error) => self.emit(Input::Copied(Copied::Failed(error.to_string()))),
            }
        }
        if let Some((clipboard, _)) = &self.clipboard {
            clipboard.copy(text, self.environment.clone());
        }
    }

    pub(super) fn collect_copies(&mut self) {
        while let Some((text, copied)) =
            self.clipboard.as_ref().and_then(|(_, copies)| copies.try_recv().ok())
        {
            if copied == Copied::Unconfirmed {
                self.write(&osc::clipboard(&text));
            }
            self.emit(Input::Copied(copied));
        }
    }

    fn write(&mut self, text: &str) {
        if let Some(device) = self.owned_device() {
            device.write(text);
        }
    }

    /// Sends what is waiting, then the frame that was held back for it.
    pub(super) fn flush(&mut self) {
        if self.owned_device().is_some_and(|device| device.flush().is_err()) {
            self.hang_up();
        }
        self.write_frame();
    }

    fn write_frame(&mut self) {
        let is_pending = self.frame_pending && self.on_screen && self.is_shown();
        let Some(device) = self.device.as_mut().filter(|device| is_pending && !device.is_behind()) else {
            return;
        };
        self.frame_pending = false;
        let written = self.screen.frame(&mut device.out);
        if written.is_err() {
            // The second try writes every cell, and so depends on no earlier frame.
            self.screen.frame(&mut device.out).ok();
        }
        if device.flush().is_err() {
            self.hang_up();
        }
        if let Err(report) = written
            && report.is_new
        {
            self.emit(Input::FrameLost(report));
        }
    }

    /// This waits for the first frame, since only then is it known which screen is wanted.
    fn enter_screen(&mut self) {
        if !self.is_shown() || std::mem::replace(&mut self.on_screen, true) {
            return;
        }
        let inline = self.inline.is_some();
        let knows_width = self.ambiguous_is_wide.or(self.capabilities.ambiguous_is_wide).is_some();
        if let Some(device) = self.owned_device() {
            device.set_alternate(!inline);
            if !knows_width {
                device.ask(WIDTH_QUERY);
            }
        }
        self.apply_keyboard_protocol();
        self.set_mouse(self.mouse);
        self.screen.start(inline);
    }

    pub(super) fn leave_screen(&mut self) {
        let was_on_screen = std::mem::take(&mut self.on_screen) && self.is_shown();
        if let Some(device) = self.device.as_mut().filter(|_| was_on_screen) {
            self.screen.erase_inline(&mut device.out);
        }
        self.screen.start(false);
    }

    pub(super) fn resized(&mut self) {
        let Some(device) = &self.device else { return };
        (self.size, self.capabilities.cell_pixels) = device.size();
        let only_crops = self.capabilities.is_any_of(&["xterm(", "linux"]);
        self.screen.rewrapped(if only_crops { u16::MAX } else { self.size.width });
        self.reshape();
        self.emit(Input::Resize);
    }

    fn reshape(&mut self) {
        let height = self.inline.map_or(self.size.height, |rows| rows.clamp(1, self.size.height));
        self.screen.reshape(Size::new(self.size.width, height));
        // The buffer is blank now, and must not be sent until the app has drawn in it.
        self.frame_pending = false;
    }
}
