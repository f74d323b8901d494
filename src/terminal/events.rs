//! Waiting: one `poll` on the UI thread covers the terminal, signals and other threads.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Receiver;
use std::time::Instant;

use libc::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGWINCH};
use rustix::event::PollFlags;

use super::capabilities::BACKGROUND_QUERY;
use super::custody::Custody;
use super::decode::Reply;
use super::device::Device;
use super::link::ToEngine;
use super::{Input, Terminal, os};
use crate::base::Sink;

pub const SIGNALS: &[i32] = &[SIGTERM, SIGINT, SIGQUIT, SIGHUP];
/// A terminal hands over 4 KiB at a time. A read that is this full probably has more behind it.
const FULL_READ: usize = 1000;
const READS_PER_POLL: usize = 64;

pub struct Waker {
    read: OwnedFd,
    sink: Sink<()>,
    /// A byte is on its way, so a flood of wake-ups costs one system call.
    woken: Arc<AtomicBool>,
}

impl Waker {
    pub fn new() -> io::Result<Self> {
        let (read, write) = UnixStream::pair()?;
        let woken = Arc::new(AtomicBool::new(false));
        let flag = woken.clone();
        let sink = Sink::new(move |()| {
            if !flag.swap(true, Ordering::AcqRel) {
                let _ = rustix::io::write(&write, &[0]);
            }
        });
        Ok(Self { read: read.into(), sink, woken })
    }

    pub fn sink(&self) -> Sink<()> {
        self.sink.clone()
    }

    /// A channel to the UI thread that also wakes it.
    pub fn channel<T: Send + 'static>(&self) -> (Sink<T>, Receiver<T>) {
        let ((values, receiver), waker) = (Sink::channel(), self.sink());
        let sink = Sink::new(move |value| {
            values.send(value);
            waker.send(());
        });
        (sink, receiver)
    }

    fn reset(&self) {
        let _ = rustix::io::read(&self.read, &mut [0; 8]);
        self.woken.swap(false, Ordering::AcqRel);
    }
}

impl Terminal {
    /// Sleeps until there is input, the waker is used or `deadline` passes. Only the first gives any [`Input`].
    pub fn wait(&mut self, deadline: Option<Instant>) -> io::Result<Vec<Input>> {
        loop {
            self.flush();
            let reply = self.held().and_then(|device| device.reply_deadline());
            let undecided = self.decoder.deadline(reply.is_some());
            let at_once = (!self.decoder.inputs.is_empty()).then(Instant::now);
            let wake =
                [deadline, undecided, at_once, reply.filter(|_| self.frame_owed)].into_iter().flatten().min();
            let device = self.device.as_ref().map(|device| (device.as_fd(), self.interest(device)));
            let link = self.link.as_ref().map(|link| (link.as_fd(), PollFlags::IN));
            let signals = Some((self.signals.get_read().as_fd(), PollFlags::IN));
            let waker = Some((self.waker.read.as_fd(), PollFlags::IN));
            let [device, link, signals, waker] = os::poll([device, link, signals, waker], wake)?;
            if !link.is_empty() {
                self.hear_foreground();
            }
            if !signals.is_empty() {
                self.signals.pending().for_each(|signal| self.signalled(signal));
            }
            if device.intersects(PollFlags::HUP | PollFlags::ERR | PollFlags::NVAL) {
                self.hang_up();
            } else if device.contains(PollFlags::IN) {
                self.read();
            } else if undecided.is_some_and(|at| at <= Instant::now()) {
                self.decoder.expire();
            }
            if !waker.is_empty() {
                self.waker.reset();
                self.collect_copies();
                self.admit_arrivals();
            }
            if !waker.is_empty()
                || !self.decoder.inputs.is_empty()
                || deadline.is_some_and(|at| at <= Instant::now())
            {
                return Ok(std::mem::take(&mut self.decoder.inputs));
            }
        }
    }

    /// A terminal that is not ours is still watched for hanging up.
    fn interest(&self, device: &Device) -> PollFlags {
        match self.custody {
            Custody::Held if device.out.is_empty() => PollFlags::IN,
            Custody::Held => PollFlags::IN | PollFlags::OUT,
            _ => PollFlags::empty(),
        }
    }

    pub(super) fn emit(&mut self, input: Input) {
        self.decoder.inputs.push(input);
    }

    fn hear_foreground(&mut self) {
        let Some(messages) = self.link.as_mut().and_then(|link| link.receive()) else {
            // The job was killed, and the shell's prompt is no place for last words.
            self.link = None;
            self.hang_up();
            let _ = os::close_standard_streams();
            return;
        };
        for message in messages {
            match message {
                ToEngine::Signal(signal) => self.signalled(signal),
                ToEngine::Resume if self.custody == Custody::Lent => {}
                ToEngine::Resume => self.take().unwrap_or_else(|_| self.hang_up()),
                ToEngine::Returned(result) if self.custody == Custody::Lent => {
                    self.custody = Custody::Released;
                    self.emit(Input::Returned(result));
                    self.take().unwrap_or_else(|_| self.hang_up());
                }
                ToEngine::Returned(_) => {}
            }
        }
    }

    fn signalled(&mut self, signal: i32) {
        match signal {
            SIGWINCH if self.is_shown() => self.resized(),
            SIGWINCH => {}
            SIGTSTP => self.suspend(),
            SIGHUP => self.hang_up(),
            _ => self.emit(Input::Signal(signal)),
        }
    }

    fn read(&mut self) {
        if !self.check_custody() {
            return;
        }
        let mut bytes = [0; 4096];
        for _ in 0..READS_PER_POLL {
            let Some(Ok(length)) = self.held().map(|device| device.read(&mut bytes)) else {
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
            match (reply, self.held()) {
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
