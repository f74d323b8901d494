//! The user's terminal: its modes, what it sends and what is drawn on it.
//!
//! Only [`Terminal`] touches it, and restores it however dtui exits.

pub mod attach;
mod capabilities;
mod clipboard;
pub mod crash;
mod decode;
mod device;
mod external;
mod host_event;
mod input;
mod input_log;
mod osc;
mod output;
mod ownership;
mod reader;
mod screen;
#[cfg_attr(unix, path = "unix/mod.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod system;
mod waker;

use std::io;
use std::sync::mpsc::Receiver;
use std::time::Instant;

pub use capabilities::{Capabilities, Environment};
pub use crash::reporting_panics;
pub use crossterm::event::{MouseButton, MouseEvent, MouseEventKind};
pub use input::{Copied, Input};
use ratatui::layout::Size;
pub use system::{NO_DETACHING, TerminalHandle, split};

use self::external::TerminalOwner;
use self::host_event::HostEvent;
pub use crate::base::key::{Key, KeyCode, KeyModifiers};
use crate::base::system::Stop;
use crate::base::{Sink, width};

pub struct Terminal {
    owner: TerminalOwner,
    /// `None` once the terminal has gone.
    device: Option<device::Device>,
    host: system::Host,
    environment: capabilities::Environment,
    capabilities: Capabilities,
    size: Size,
    screen: screen::Screen,
    /// The app has presented a frame that the terminal has not been sent.
    frame_pending: bool,
    /// The height of the inline area; `None` for the full screen.
    inline: Option<u16>,
    /// The screen that `inline` asks for has been entered.
    on_screen: bool,
    mouse: bool,
    /// What the user has chosen in place of what is detected.
    keyboard_protocol: Option<bool>,
    ambiguous_is_wide: Option<bool>,
    title: Option<String>,
    reader: reader::Reader,
    waker: waker::Waker,
    clipboard: Option<(clipboard::Clipboard, Receiver<(String, Copied)>)>,
}

impl Terminal {
    /// Acquires the terminal. Nothing is written to it before the first frame.
    pub fn open(handle: TerminalHandle) -> io::Result<Self> {
        let waker = waker::Waker::new()?;
        let mut terminal = Self {
            owner: TerminalOwner::Shell,
            device: None,
            host: system::Host::new(&waker)?,
            environment: Default::default(),
            capabilities: Capabilities::default(),
            size: Size::default(),
            screen: Default::default(),
            frame_pending: false,
            inline: None,
            on_screen: false,
            mouse: false,
            keyboard_protocol: None,
            ambiguous_is_wide: None,
            title: None,
            reader: reader::Reader {
                input_log: input_log::InputLog::from_environment()?,
                ..Default::default()
            },
            waker,
            clipboard: None,
        };
        terminal.connect(handle)?;
        terminal.reader.decoder.inputs.retain(|input| *input != Input::Resize);
        Ok(terminal)
    }

    /// Makes [`Self::wait`] return, from any thread.
    pub fn waker(&self) -> Sink<()> {
        self.waker.sink()
    }

    /// The size of the whole terminal, also when only some rows of it are drawn inline.
    pub fn size(&self) -> Size {
        self.size
    }

    pub fn capabilities(&self) -> &Capabilities {
        &self.capabilities
    }

    /// Sets aside what is detected of the terminal, or with `None` goes by it.
    pub fn configure(&mut self, keyboard_protocol: Option<bool>, ambiguous_is_wide: Option<bool>) {
        self.keyboard_protocol = keyboard_protocol;
        self.ambiguous_is_wide = ambiguous_is_wide;
        self.apply_keyboard_protocol();
        let is_wide = ambiguous_is_wide.or(self.capabilities.ambiguous_is_wide).unwrap_or(false);
        if is_wide != width::ambiguous_is_wide() {
            width::set_ambiguous_is_wide(is_wide);
            self.screen.invalidate();
        }
    }

    /// Whether chords such as Shift-Enter are known to arrive as themselves.
    pub fn has_modern_keyboard(&self) -> bool {
        self.capabilities.modern_keyboard && self.wants_keyboard_protocol()
    }

    fn wants_keyboard_protocol(&self) -> bool {
        self.keyboard_protocol.unwrap_or(!self.capabilities.loses_altgr)
    }

    /// This waits for the first frame, so that a terminal is never sent what the config turns off.
    fn apply_keyboard_protocol(&mut self) {
        let on = self.wants_keyboard_protocol();
        if self.on_screen
            && let Some(device) = self.owned_device()
        {
            device.set_keyboard(on);
        }
    }

    /// While input is masked, it is left out of the input log.
    pub fn set_masked(&mut self, masked: bool) {
        self.reader.masked = masked;
    }

    /// Sleeps until there is input, the waker is used or `deadline` passes. Only the first gives any [`Input`].
    pub fn wait(&mut self, deadline: Option<Instant>) -> io::Result<Vec<Input>> {
        loop {
            self.flush();
            let reply = self.owned_device().and_then(|device| device.reply_deadline());
            let undecided = self.reader.decoder.deadline(reply.is_some());
            let at_once = (!self.reader.decoder.inputs.is_empty()).then(Instant::now);
            let wake = [deadline, undecided, at_once, reply.filter(|_| self.frame_pending)]
                .into_iter()
                .flatten()
                .min();
            let ready = self.host.sleep(self.device.as_ref(), self.owner, self.size, &self.waker, wake)?;
            for event in ready.events {
                self.handle(event);
            }
            if ready.input {
                self.read();
            } else if undecided.is_some_and(|at| at <= Instant::now()) {
                self.reader.decoder.expire();
            }
            if ready.woken {
                self.waker.reset();
                self.collect_copies();
                self.accept_attach_requests();
            }
            if ready.woken
                || !self.reader.decoder.inputs.is_empty()
                || deadline.is_some_and(|at| at <= Instant::now())
            {
                return Ok(std::mem::take(&mut self.reader.decoder.inputs));
            }
        }
    }

    fn handle(&mut self, event: HostEvent) {
        match event {
            HostEvent::Stop(Stop::Hangup) => self.hang_up(),
            HostEvent::Stop(stop) => self.emit(Input::Stop(stop)),
            HostEvent::Resized if self.is_shown() => self.resized(),
            HostEvent::Resume if self.owner != TerminalOwner::ExternalCommand => self.reacquire(),
            HostEvent::Resized | HostEvent::Resume => {}
            HostEvent::Returned(result) => self.external_ended(result),
            HostEvent::Suspend => self.stop_job(),
            HostEvent::JobKilled => {
                self.hang_up();
                // An exit message would land on the shell's prompt.
                self.host.leave("");
            }
        }
    }

    fn read(&mut self) {
        if self.check_ownership()
            && let Some(device) = &mut self.device
            && self.reader.read(device, &mut self.capabilities).is_err()
        {
            self.hang_up();
        }
    }

    fn emit(&mut self, input: Input) {
        self.reader.decoder.inputs.push(input);
    }
}
