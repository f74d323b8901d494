//! Writing to streams that may be slow or closed, which `print!` would block or panic on.

use std::io::{self, IsTerminal, Write};
use std::sync::mpsc::{self, Sender};

use crate::base::Sink;
use crate::render::sanitize;

/// A diagnostic, on stderr.
pub fn warn(text: &str) {
    // One write, so that under `2>&1` no output lands inside it. There is nowhere left to say that it failed.
    drop(io::stderr().write_all(format!("dtui: {}\n", sanitize(text.trim_end())).as_bytes()));
}

pub fn is_closed_pipe(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::BrokenPipe
}

/// Standard output, written in order by a thread of its own, so that a reader that has stopped
/// cannot keep dtui from hearing a signal.
pub struct Output(Sender<Job>);

enum Job {
    Write(String),
    Then(Box<dyn FnOnce() + Send>),
}

impl Output {
    /// `failed` hears of the first write that fails. Later text is dropped.
    pub fn start(failed: Sink<io::Error>) -> Self {
        let (sender, jobs) = mpsc::channel();
        std::thread::spawn(move || {
            let mut open = true;
            for job in jobs {
                match job {
                    Job::Write(text) if open => {
                        let mut stdout = io::stdout().lock();
                        if let Err(error) = stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
                            open = false;
                            failed.send(error);
                        }
                    }
                    Job::Write(_) => {}
                    Job::Then(action) => action(),
                }
            }
        });
        Self(sender)
    }

    pub fn write(&self, text: impl Into<String>) {
        drop(self.0.send(Job::Write(text.into())));
    }

    /// Writes text that a program will read, which only a terminal gets with its control characters made safe.
    pub fn write_exactly(&self, text: String) {
        self.write(if io::stdout().is_terminal() { sanitize(&text).into_owned() } else { text });
    }

    /// Runs `action` once all that came before has been written.
    pub fn then(&self, action: impl FnOnce() + Send + 'static) {
        drop(self.0.send(Job::Then(Box::new(action))));
    }
}
