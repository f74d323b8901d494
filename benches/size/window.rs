//! dtui in a PTY, timed from the bytes that go in to the last byte that comes out.

use std::io::{Read, Write};
use std::num::NonZeroU16;
use std::path::Path;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use portable_pty::{Child, CommandBuilder, MasterPty, PtySize};

pub const SIZE: (u16, u16) = (120, 40);
/// A frame is over when nothing has been written for this long.
const QUIET: Duration = Duration::from_millis(30);
const PATIENCE: Duration = Duration::from_secs(300);

pub struct Window {
    child: Box<dyn Child + Send + Sync>,
    master: Box<dyn MasterPty + Send>,
    input: Box<dyn Write + Send>,
    output: Receiver<(Instant, Vec<u8>)>,
    screen: vt100::Parser,
    pub started: Instant,
}

fn pty_size((cols, rows): (u16, u16)) -> PtySize {
    PtySize { cols, rows, ..PtySize::default() }
}

impl Window {
    /// Runs dtui with `home` as its home and workspace, and nothing else of the user's.
    pub fn open(home: &Path, args: &[&str], variables: &[(&str, &Path)]) -> Result<Self> {
        let mut command = CommandBuilder::new(env!("CARGO_BIN_EXE_dtui"));
        command.args(args);
        command.cwd(home);
        command.env_clear();
        command.env("PATH", std::env::var_os("PATH").unwrap_or_default());
        command.env("HOME", home);
        command.env("TERM", "xterm-256color");
        variables.iter().for_each(|(name, value)| command.env(name, value));
        let pair = portable_pty::native_pty_system().openpty(pty_size(SIZE))?;
        let (mut reader, input) = (pair.master.try_clone_reader()?, pair.master.take_writer()?);
        let (sender, output) = mpsc::channel();
        std::thread::spawn(move || {
            let mut bytes = vec![0; 1 << 16];
            while let Ok(count @ 1..) = reader.read(&mut bytes)
                && sender.send((Instant::now(), bytes[..count].to_vec())).is_ok()
            {}
        });
        let [columns, rows] = [SIZE.0, SIZE.1].map(|cells| NonZeroU16::new(cells).unwrap_or(NonZeroU16::MIN));
        let (screen, started) = (vt100::Parser::new(rows, columns, 0), Instant::now());
        Ok(Self {
            child: pair.slave.spawn_command(command)?,
            master: pair.master,
            input,
            output,
            screen,
            started,
        })
    }

    pub fn send(&mut self, bytes: &str) -> Result<Instant> {
        let sent = Instant::now();
        self.input.write_all(bytes.as_bytes())?;
        Ok(sent)
    }

    /// When the output came that made `holds` true of the screen.
    pub fn wait(&mut self, holds: impl Fn(&str) -> bool) -> Result<Instant> {
        loop {
            let received = self.output.recv_timeout(PATIENCE);
            let (at, bytes) =
                received.with_context(|| format!("stuck at:\n{}", self.screen.screen().contents()))?;
            self.screen.process(&bytes);
            if holds(&self.screen.screen().contents()) {
                return Ok(at);
            }
        }
    }

    /// When the last output came, once there is no more.
    pub fn settle(&mut self) -> Option<Instant> {
        let chunks: Vec<_> = std::iter::from_fn(|| self.output.recv_timeout(QUIET).ok()).collect();
        chunks.iter().for_each(|(_, bytes)| self.screen.process(bytes));
        chunks.last().map(|(at, _)| *at)
    }

    /// How long all the drawing took that `keys` caused. `None` if they changed nothing.
    pub fn time_keys(&mut self, keys: &str) -> Result<Option<Duration>> {
        let sent = self.send(keys)?;
        Ok(self.settle().map(|drawn| drawn - sent))
    }

    /// `size` is no larger than [`SIZE`].
    pub fn time_resize(&mut self, size: (u16, u16)) -> Result<Option<Duration>> {
        let sent = Instant::now();
        self.master.resize(pty_size(size))?;
        Ok(self.settle().map(|drawn| drawn - sent))
    }

    /// The proportional set size of dtui's own processes. Only Linux tells.
    pub fn mebibytes(&self) -> Option<f64> {
        let id = self.child.process_id()?;
        let read = |id: &str, file: &str| std::fs::read_to_string(format!("/proc/{id}/{file}")).ok();
        let family = format!("{id} {}", read(&id.to_string(), &format!("task/{id}/children"))?);
        let own =
            family.split_whitespace().filter(|id| read(id, "comm").is_some_and(|name| name.trim() == "dtui"));
        let kibibytes = own.map(|id| {
            let sizes = read(id, "smaps_rollup")?;
            sizes
                .lines()
                .find_map(|line| line.strip_prefix("Pss:")?.split_whitespace().next()?.parse::<f64>().ok())
        });
        Some(kibibytes.sum::<Option<f64>>()? / 1024.0)
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        // A hangup, on which dtui ends its own children.
        drop(self.child.kill());
        drop(self.child.wait());
    }
}
