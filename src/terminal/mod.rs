//! The user's terminal: its modes, what it sends and what is drawn on it.
//!
//! Only [`Terminal`] touches it, and restores it however dtui exits.

pub mod attach;
mod capabilities;
mod clipboard;
pub mod crash;
mod decode;
mod device;
mod events;
mod external;
mod input;
mod input_log;
mod osc;
mod output;
mod ownership;
mod screen;
#[cfg_attr(unix, path = "unix/mod.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod system;
mod waker;

use std::io;
use std::sync::mpsc::Receiver;

pub use capabilities::{Capabilities, Environment};
pub use crash::reporting_panics;
pub use crossterm::event::{MouseButton, MouseEvent, MouseEventKind};
pub use input::{Copied, Input};
use ratatui::layout::Size;
pub use system::{NO_DETACHING, TerminalHandle, split};

use crate::base::Sink;
pub use crate::base::key::{Key, KeyCode, KeyModifiers};

pub struct Terminal {
    owner: external::TerminalOwner,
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
    title: Option<String>,
    /// `None` until the terminal says.
    focused: Option<bool>,
    decoder: decode::Decoder,
    input_log: Option<input_log::InputLog>,
    masked: bool,
    waker: waker::Waker,
    clipboard: Option<(clipboard::Clipboard, Receiver<(String, Copied)>)>,
}

impl Terminal {
    /// Acquires the terminal. Nothing is written to it before the first frame.
    pub fn open(handle: TerminalHandle) -> io::Result<Self> {
        let waker = waker::Waker::new()?;
        let mut terminal = Self {
            owner: external::TerminalOwner::Shell,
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
            title: None,
            focused: None,
            decoder: Default::default(),
            input_log: input_log::InputLog::from_environment()?,
            masked: false,
            waker,
            clipboard: None,
        };
        terminal.connect(handle)?;
        terminal.decoder.inputs.retain(|input| *input != Input::Resize);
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

    /// While input is masked, it is left out of the input log.
    pub fn set_masked(&mut self, masked: bool) {
        self.masked = masked;
    }
}
