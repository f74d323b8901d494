//! Reading the terminal: its bytes become input, and its replies tell what it can do.

use std::io;
use std::time::Instant;

use super::capabilities::{BACKGROUND_QUERY, Capabilities};
use super::decode::{Decoder, Reply};
use super::device::Device;
use super::input::Input;
use super::input_log::InputLog;

/// A terminal hands over 4 KiB at a time. A read that is this full probably has more behind it.
const FULL_READ: usize = 1000;
const READS_PER_POLL: usize = 64;

#[derive(Default)]
pub struct Reader {
    pub decoder: Decoder,
    pub input_log: Option<InputLog>,
    pub masked: bool,
    /// `None` until the terminal says.
    pub focused: Option<bool>,
}

impl Reader {
    pub fn read(&mut self, device: &mut Device, capabilities: &mut Capabilities) -> io::Result<()> {
        let mut bytes = [0; 4096];
        for _ in 0..READS_PER_POLL {
            let length = device.tty.read(&mut bytes)?;
            self.decode(&bytes[..length], device, capabilities);
            if length < FULL_READ {
                break;
            }
        }
        Ok(())
    }

    pub fn decode(&mut self, bytes: &[u8], device: &mut Device, capabilities: &mut Capabilities) {
        if bytes.is_empty() {
            return;
        }
        if let Some(log) = self.input_log.as_mut().filter(|_| !self.masked) {
            log.record(bytes);
        }
        let known = self.decoder.inputs.len();
        self.decoder.feed(bytes, Instant::now());
        let mut proves_keyboard = false;
        for input in &self.decoder.inputs[known..] {
            match input {
                Input::Focus(focused) => self.focused = Some(*focused),
                Input::Key(key) => proves_keyboard |= key.needs_modern_keyboard(),
                _ => {}
            }
        }
        if !self.decoder.replies.is_empty() || proves_keyboard {
            self.learn(proves_keyboard, device, capabilities);
        }
    }

    fn learn(&mut self, proves_keyboard: bool, device: &mut Device, capabilities: &mut Capabilities) {
        let mut before = capabilities.clone();
        capabilities.modern_keyboard |= proves_keyboard;
        for reply in std::mem::take(&mut self.decoder.replies) {
            capabilities.learn(&reply);
            match reply {
                Reply::Attributes { .. } => device.fence_answered(),
                Reply::ColorsChanged => device.ask(BACKGROUND_QUERY),
                _ => {}
            }
        }
        if std::mem::replace(&mut before.light, capabilities.light) != capabilities.light {
            self.decoder.inputs.push(Input::Background { light: capabilities.light == Some(true) });
        }
        if before != *capabilities {
            self.decoder.inputs.push(Input::Capabilities);
        }
    }
}
