//! dtui in a PTY, timed from the bytes that go in to the last byte that comes out.

use std::io::{Read, Write};
use std::num::NonZeroU16;
use std::process::Command;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use parking_lot::Mutex;
use portable_pty::{Child, CommandBuilder, MasterPty, PtySize};

pub const SIZE: (u16, u16) = (120, 40);
/// Drawing is over when nothing has been written for this long.
const QUIET: Duration = Duration::from_millis(40);
const PATIENCE: Duration = Duration::from_secs(30);
/// What a slow link carries at a time.
const PACKET: usize = 1000;
/// Every terminal answers a request for its attributes, which tells dtui how far it has read.
const ATTRIBUTES: [&[u8]; 2] = [b"\x1b[c", b"\x1b[?62;22c"];

type Input = Arc<Mutex<Box<dyn Write + Send>>>;
/// Output, and when it arrived.
type Chunk = (Instant, Vec<u8>);

pub struct Window {
    child: Box<dyn Child + Send + Sync>,
    master: Box<dyn MasterPty + Send>,
    input: Input,
    output: Receiver<Chunk>,
    screen: vt100::Parser,
    pub started: Instant,
}

fn pty_size((cols, rows): (u16, u16)) -> PtySize {
    PtySize { cols, rows, ..PtySize::default() }
}

impl Window {
    pub fn open(command: &Command) -> Result<Self> {
        Self::behind_link(command, None)
    }

    /// Like ssh, the link takes all output at once, and delivers it at `bytes_a_second`.
    pub fn behind_link(command: &Command, bytes_a_second: Option<u32>) -> Result<Self> {
        // Forking this process takes longer the more input it has made, so a shell waits to become dtui.
        let mut builder = CommandBuilder::new("sh");
        builder.args(["-c", r#"echo waiting; read go; exec "$0" "$@""#]);
        builder.arg(command.get_program());
        builder.args(command.get_args());
        builder.cwd(command.get_current_dir().context("no folder to start in")?);
        builder.env_clear();
        command.get_envs().for_each(|(name, value)| builder.env(name, value.unwrap_or_default()));
        let pair = portable_pty::native_pty_system().openpty(pty_size(SIZE))?;
        let (mut reader, input) =
            (pair.master.try_clone_reader()?, Input::new(pair.master.take_writer()?.into()));
        let ((sent, link), (delivered, output)) = (mpsc::channel(), mpsc::channel());
        std::thread::spawn(move || {
            let mut bytes = vec![0; if bytes_a_second.is_some() { PACKET } else { 1 << 16 }];
            while let Ok(count @ 1..) = reader.read(&mut bytes)
                && sent.send((Instant::now(), bytes[..count].to_vec())).is_ok()
            {}
        });
        let replies = input.clone();
        std::thread::spawn(move || deliver(link, bytes_a_second, &replies, &delivered));
        let [columns, rows] = [SIZE.0, SIZE.1].map(|cells| NonZeroU16::new(cells).unwrap_or(NonZeroU16::MIN));
        let (screen, started) = (vt100::Parser::new(rows, columns, 0), Instant::now());
        let child = pair.slave.spawn_command(builder)?;
        let mut window = Self { child, master: pair.master, input, output, screen, started };
        window.wait_for("waiting")?;
        window.started = window.send("\r")?;
        Ok(window)
    }

    pub fn send(&mut self, bytes: &str) -> Result<Instant> {
        let sent = Instant::now();
        self.input.lock().write_all(bytes.as_bytes())?;
        Ok(sent)
    }

    pub fn paste(&mut self, text: &str) -> Result<Instant> {
        self.send(&format!("\x1b[200~{text}\x1b[201~"))
    }

    pub fn submit(&mut self, text: &str) -> Result<Instant> {
        self.send(&format!("\x1b[200~{text}\x1b[201~\r"))
    }

    pub fn contents(&self) -> String {
        self.screen.screen().contents()
    }

    /// When the next output came that left `holds` true of the screen.
    pub fn wait(&mut self, mut holds: impl FnMut(&str) -> bool) -> Result<Instant> {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let received = self.output.recv_timeout(deadline.saturating_duration_since(Instant::now())).ok();
            let (at, bytes) = received
                .filter(|(at, _)| *at < deadline)
                .with_context(|| format!("stuck at:\n{}", self.contents()))?;
            self.screen.process(&bytes);
            if holds(&self.contents()) {
                return Ok(at);
            }
        }
    }

    pub fn wait_for(&mut self, text: &str) -> Result<Instant> {
        self.wait(|screen| screen.contains(text)).with_context(|| format!("{text:?} never showed"))
    }

    /// When the last output came, once there is no more.
    pub fn settle(&mut self) -> Option<Instant> {
        let chunks: Vec<_> = std::iter::from_fn(|| self.output.recv_timeout(QUIET).ok()).collect();
        chunks.iter().for_each(|(_, bytes)| self.screen.process(bytes));
        chunks.last().map(|(at, _)| *at)
    }

    /// Lets work in the background end, as it does between a person's actions.
    pub fn rest(&mut self, milliseconds: u64) {
        std::thread::sleep(Duration::from_millis(milliseconds));
        self.settle();
    }

    /// How long all the drawing took that `keys` caused. They must cause some.
    pub fn time_keys(&mut self, keys: &str) -> Result<Duration> {
        let sent = self.send(keys)?;
        self.time_drawing(sent)
    }

    /// `size` is no larger than [`SIZE`].
    pub fn time_resize(&mut self, size: (u16, u16)) -> Result<Duration> {
        let sent = Instant::now();
        self.master.resize(pty_size(size))?;
        self.time_drawing(sent)
    }

    fn time_drawing(&mut self, sent: Instant) -> Result<Duration> {
        let first = self.wait(|_| true)?;
        Ok(self.settle().unwrap_or(first) - sent)
    }

    /// The most memory that the engine has had resident.
    pub fn mebibytes(&self) -> Option<usize> {
        let id = self.child.process_id()?;
        let children = std::fs::read_to_string(format!("/proc/{id}/task/{id}/children")).ok()?;
        peak_mebibytes(children.split_whitespace().next()?.parse().ok()?)
    }
}

/// Only Linux tells.
pub fn peak_mebibytes(process: u32) -> Option<usize> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let kibibytes: usize = status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok()?;
    Some(kibibytes.div_ceil(1024))
}

fn deliver(
    link: Receiver<Chunk>,
    bytes_a_second: Option<u32>,
    replies: &Input,
    screen: &Sender<Chunk>,
) -> Option<()> {
    let (mut free, mut unscanned) = (Instant::now(), Vec::new());
    for (mut at, bytes) in link {
        if let Some(rate) = bytes_a_second {
            free = free.max(at) + Duration::from_secs(bytes.len() as u64) / rate;
            std::thread::sleep(free.saturating_duration_since(Instant::now()));
            at = free;
        }
        unscanned.extend(&bytes);
        for _ in memchr::memmem::find_iter(&unscanned, ATTRIBUTES[0]) {
            replies.lock().write_all(ATTRIBUTES[1]).ok()?;
        }
        unscanned.drain(..unscanned.len().saturating_sub(ATTRIBUTES[0].len() - 1));
        screen.send((at, bytes)).ok()?;
    }
    None
}

impl Drop for Window {
    fn drop(&mut self) {
        // A hangup, on which dtui ends its own children.
        drop(self.child.kill());
        drop(self.child.wait());
    }
}
