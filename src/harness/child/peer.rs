//! A child that speaks one JSON object a line on its standard input and output.

use std::collections::VecDeque;
use std::io;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde::Serialize;
use tokio::io::AsyncWriteExt;
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tokio::task::JoinHandle;

use super::{Child, LINE_LIMIT, Line, Lines, Secrets, env_files, json};
use crate::base::Sink;
use crate::harness::Report;

const STDERR_LINE_LIMIT: usize = 64 << 10;
const DIAGNOSTIC_SHOWN: usize = 2000;
const TAIL_LINES: usize = 30;
/// How long to go on reading after the child has exited, since a stray grandchild may hold its pipes open.
const DRAIN: Duration = Duration::from_millis(200);

pub struct Peer {
    child: Child,
    outbox: Outbox,
    stdout: Lines<ChildStdout>,
    stderr: JoinHandle<()>,
    diagnostics: Diagnostics,
}

/// Sends messages to a [`Peer`] in order and never waits, even when the child has stopped reading.
#[derive(Clone)]
pub struct Outbox(UnboundedSender<Option<Vec<u8>>>);

impl Outbox {
    /// A message to a child that has gone is dropped: its reader learns of that from [`Peer::next`].
    pub fn send(&self, message: &impl Serialize) {
        if let Ok(mut line) = serde_json::to_vec(message) {
            line.push(b'\n');
            drop(self.0.send(Some(line)));
        }
    }
}

impl Peer {
    /// Starts `command`. Its stderr, and lines of stdout that are not JSON, become [`Report::Diagnostic`].
    pub fn spawn(command: &mut Command, secrets: Secrets, report: Sink<Report>) -> io::Result<Self> {
        let mut child =
            Child::spawn(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()))?;
        let process = &mut child.process;
        let (Some(stdin), Some(stdout), Some(stderr)) =
            (process.stdin.take(), process.stdout.take(), process.stderr.take())
        else {
            return Err(io::ErrorKind::BrokenPipe.into());
        };
        let (sender, lines) = mpsc::unbounded_channel();
        let diagnostics = Diagnostics { secrets, report, tail: Arc::default() };
        tokio::spawn(write_lines(stdin, lines));
        let stderr = tokio::spawn(diagnostics.clone().read(stderr));
        Ok(Self {
            child,
            outbox: Outbox(sender),
            stdout: Lines::new(stdout, LINE_LIMIT),
            stderr,
            diagnostics,
        })
    }

    pub fn outbox(&self) -> &Outbox {
        &self.outbox
    }

    /// The next line that starts like a JSON object, or [`Line::TooLong`]; `None` once the child
    /// has exited or closed its output. Safe to cancel.
    pub async fn next(&mut self) -> Option<Line> {
        loop {
            let line = tokio::select! {
                biased;
                line = self.stdout.next() => line?,
                _ = self.child.process.wait() => tokio::time::timeout(DRAIN, self.stdout.next()).await.ok()??,
            };
            match line {
                Line::Text(text) if !text.trim_start().starts_with('{') => self.noise(text),
                Line::TooLong => {
                    self.noise(format!("skipped a message of more than {} MiB", LINE_LIMIT >> 20));
                    return Some(Line::TooLong);
                }
                Line::Text(mut text) => {
                    json::replace_lone_surrogates(&mut text);
                    return Some(Line::Text(text));
                }
            }
        }
    }

    /// Reports a line that turned out not to be a message.
    pub fn noise(&self, line: String) {
        self.diagnostics.add(line);
    }

    /// Closes the child's input, gives it `grace` to exit, and kills what is left of its tree.
    /// Returns how it ended and its last diagnostics, for the user to read if that was unexpected.
    pub async fn end(mut self, grace: Duration) -> String {
        let ending = self.child.end(grace, || drop(self.outbox.0.send(None)));
        tokio::pin!(ending);
        // A child that is blocked on a full pipe could not exit.
        let status = tokio::select! {
            status = &mut ending => status,
            () = async { while self.stdout.next().await.is_some() {} } => ending.await,
        };
        drop(tokio::time::timeout(DRAIN, &mut self.stderr).await);
        self.stderr.abort();
        let mut account = status.map_or_else(|error| error.to_string(), |status| status.to_string());
        for line in self.diagnostics.tail.lock().iter() {
            account.push('\n');
            account.push_str(line);
        }
        account
    }
}

async fn write_lines(mut stdin: ChildStdin, mut lines: UnboundedReceiver<Option<Vec<u8>>>) {
    while let Some(Some(line)) = lines.recv().await {
        if stdin.write_all(&line).await.is_err() {
            break;
        }
    }
}

#[derive(Clone)]
struct Diagnostics {
    secrets: Secrets,
    report: Sink<Report>,
    tail: Arc<Mutex<VecDeque<String>>>,
}

impl Diagnostics {
    async fn read(self, stderr: ChildStderr) {
        let mut lines = Lines::new(stderr, STDERR_LINE_LIMIT);
        while let Some(line) = lines.next().await {
            self.add(match line {
                Line::Text(text) => text,
                Line::TooLong => format!("skipped a line of more than {} KiB", STDERR_LINE_LIMIT >> 10),
            });
        }
    }

    fn add(&self, line: String) {
        if line.trim().is_empty() {
            return;
        }
        env_files::refresh();
        let line = self.secrets.scrub(line);
        let line = line[..line.floor_char_boundary(DIAGNOSTIC_SHOWN)].to_owned();
        // The frames of a Node stack would push the reason out of the tail.
        if !line.trim_start().starts_with("at ") {
            let mut tail = self.tail.lock();
            if tail.len() == TAIL_LINES {
                tail.pop_front();
            }
            tail.push_back(line.clone());
        }
        self.report.send(Report::Diagnostic(line));
    }
}
