//! The socket between the engine and the foreground process. It carries what only a process in the terminal's
//! own session can see or do. Keys and frames never pass through it.

use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::terminal::external::ExternalCommand;

#[derive(Debug, Serialize, Deserialize)]
pub enum ToEngine {
    Signal(i32),
    /// The job is in the foreground again.
    Resume,
    /// The external command has ended.
    Returned(Result<(), String>),
}

#[derive(Debug, Serialize, Deserialize)]
pub enum ToForeground {
    /// The terminal has been released: stop the job.
    Stop,
    /// Someone else has changed the terminal's modes: say when it is ours.
    Reclaim,
    /// The terminal has been released: run this on it.
    Run(ExternalCommand),
    /// The engine goes on without this terminal.
    Leave {
        message: String,
    },
    Exit {
        status: u8,
    },
}

/// One JSON value to a line.
pub struct Link {
    stream: UnixStream,
    unread: Vec<u8>,
}

impl Link {
    pub fn new(stream: UnixStream) -> Self {
        Self { stream, unread: Vec::new() }
    }

    /// If the other end has gone, [`Self::receive`] says so.
    pub fn send(&self, message: &impl Serialize) {
        send(&self.stream, message);
    }

    /// Reads once, and returns the messages that are now whole; `None` if the other end has gone.
    pub fn receive<T: DeserializeOwned>(&mut self) -> Option<Vec<T>> {
        let mut bytes = [0; 4096];
        match self.stream.read(&mut bytes) {
            Ok(length @ 1..) => self.unread.extend_from_slice(&bytes[..length]),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            _ => return None,
        }
        let whole = memchr::memrchr(b'\n', &self.unread).map_or(0, |end| end + 1);
        let lines: Vec<u8> = self.unread.drain(..whole).collect();
        serde_json::Deserializer::from_slice(&lines).into_iter().collect::<Result<_, _>>().ok()
    }
}

pub fn send(mut stream: &UnixStream, message: &impl Serialize) {
    if let Ok(line) = serde_json::to_string(message) {
        let _ = stream.write_all((line + "\n").as_bytes());
    }
}

impl AsFd for Link {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.stream.as_fd()
    }
}
