//! Waiting: one sleep on the UI thread covers the terminal, the system and other threads.

use std::io;
use std::time::Instant;

use super::capabilities::BACKGROUND_QUERY;
use super::decode::Reply;

use super::{Input, Terminal};

/// A terminal hands over 4 KiB at a time. A read that is this full probably has more behind it.
const FULL_READ: usize = 1000;
const READS_PER_POLL: usize = 64;

impl Terminal {
    /// Sleeps until there is input, the waker is used or `deadline` passes. Only the first gives any [`Input`].
    pub fn wait(&mut self, deadline: Option<Instant>) -> io::Result<Vec<Input>> {
        loop {
            self.flush();
            let reply = self.owned_device().and_then(|device| device.reply_deadline());
            let undecided = self.decoder.deadline(reply.is_some());
            let at_once = (!self.decoder.inputs.is_empty()).then(Instant::now);
            let wake = [deadline, undecided, at_once, reply.filter(|_| self.frame_pending)]
                .into_iter()
                .flatten()
                .min();
            let ready = self.sleep(wake)?;
            if ready.input {
                self.read();
            } else if undecided.is_some_and(|at| at <= Instant::now()) {
                self.decoder.expire();
            }
            if ready.woken {
                self.waker.reset();
                self.collect_copies();
                self.accept_attach_requests();
            }
            if ready.woken
                || !self.decoder.inputs.is_empty()
                || deadline.is_some_and(|at| at <= Instant::now())
            {
                return Ok(std::mem::take(&mut self.decoder.inputs));
            }
        }
    }

    pub(super) fn emit(&mut self, input: Input) {
        self.decoder.inputs.push(input);
    }

    fn read(&mut self) {
        if !self.check_ownership() {
            return;
        }
        let mut bytes = [0; 4096];
        for _ in 0..READS_PER_POLL {
            let Some(Ok(length)) = self.owned_device().map(|device| device.tty.read(&mut bytes)) else {
                return self.hang_up();
            };
            self.decode(&bytes[..length]);
            if length < FULL_READ {
                break;
            }
        }
    }

    pub(super) fn decode(&mut self, bytes: &[u8]) {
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
            self.learn(proves_keyboard);
        }
    }

    fn learn(&mut self, proves_keyboard: bool) {
        let mut before = self.capabilities.clone();
        self.capabilities.modern_keyboard |= proves_keyboard;
        for reply in std::mem::take(&mut self.decoder.replies) {
            self.capabilities.learn(&reply);
            match (reply, self.owned_device()) {
                (Reply::Attributes { .. }, Some(device)) => device.fence_answered(),
                (Reply::ColorsChanged, Some(device)) => device.ask(BACKGROUND_QUERY),
                _ => {}
            }
        }
        if std::mem::replace(&mut before.light, self.capabilities.light) != self.capabilities.light {
            self.emit(Input::Background { light: self.capabilities.light == Some(true) });
        }
        if before != self.capabilities {
            self.emit(Input::Capabilities);
        }
    }
}
