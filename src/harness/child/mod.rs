//! Child processes that leave nothing behind, and the JSON lines that agents speak over them.

pub mod env_files;
pub mod json;
mod lines;
mod peer;
mod secrets;
mod tokens;

use std::io;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

pub use lines::{LINE_LIMIT, Line, Lines};
pub use peer::{Outbox, Peer};
pub use secrets::{MASK, Secrets};
pub(super) use tokens::ends_in_word;
use tokio::process::{ChildStdout, Command};

use crate::base::system::{self, Family};

/// A process that the terminal's Ctrl-C does not reach. Dropping it kills the process and all that it started.
pub struct Child {
    pub process: tokio::process::Child,
    family: Family,
}

impl Child {
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        Family::spawn(command).map(|(process, family)| Self { process, family })
    }

    /// Starts a process with no input, and returns what it prints on both streams, in order.
    pub fn spawn_merged(mut command: Command) -> io::Result<(Self, ChildStdout)> {
        let (reader, writer) = io::pipe()?;
        let child = Self::spawn(command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer))?;
        Ok((child, ChildStdout::from_std(system::as_child_output(reader))?))
    }

    /// Calls `ask_to_exit`, gives the process `grace` to do so, then kills whatever is left of its tree.
    pub async fn end(&mut self, grace: Duration, ask_to_exit: impl FnOnce()) -> io::Result<ExitStatus> {
        self.family.trace(&self.process);
        ask_to_exit();
        drop(tokio::time::timeout(grace, self.process.wait()).await);
        self.kill();
        self.process.wait().await
    }

    /// Asks the process and those that it started to end.
    pub fn terminate(&mut self) {
        self.family.terminate(&self.process);
    }

    /// Kills the process and all that it started, at once.
    pub fn kill(&mut self) {
        self.family.kill(&self.process);
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.kill();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn ending_a_child_ends_a_grandchild_in_another_process_group() {
        let mut command = Command::new("bash");
        command.args(["-c", "set -m; sleep 600 & echo started; wait"]).stdout(Stdio::piped());
        let mut child = Child::spawn(&mut command).unwrap();
        let mut lines = Lines::new(child.process.stdout.take().unwrap(), 100);
        assert_eq!(lines.next().await, Some(Line::Text("started".into())));
        child.end(Duration::ZERO, || ()).await.unwrap();
        // The pipe closes only when `sleep`, which shares it, is gone.
        assert_eq!(tokio::time::timeout(Duration::from_secs(60), lines.next()).await, Ok(None));
    }
}
