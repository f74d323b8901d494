//! Child processes that leave nothing behind, and the JSON lines that agents speak over them.

mod lines;
mod peer;
mod secrets;

use std::io;
use std::process::ExitStatus;
use std::time::Duration;

pub use lines::{LINE_LIMIT, Line, Lines};
pub use peer::{Outbox, Peer};
use rustix::process::{Pid, Signal, kill_process_group};
pub use secrets::Secrets;
use tokio::process::Command;

use crate::base::process::Tree;

/// A process in a group of its own, so that the terminal's Ctrl-C reaches dtui alone.
/// Dropping it kills the process and all that it started.
pub struct Child {
    pub process: tokio::process::Child,
    /// `None` once it has been killed: the number may then be given to another process.
    group: Option<Pid>,
}

impl Child {
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        let process = command.process_group(0).spawn()?;
        let group = process.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
        Ok(Self { process, group })
    }

    /// Calls `ask_to_exit`, gives the process `grace` to do so, then kills whatever is left of its tree.
    pub async fn end(&mut self, grace: Duration, ask_to_exit: impl FnOnce()) -> io::Result<ExitStatus> {
        // Once a parent has exited, its children can no longer be traced to it.
        let tree = self.tree();
        ask_to_exit();
        drop(tokio::time::timeout(grace, self.process.wait()).await);
        tree.kill();
        self.kill();
        self.process.wait().await
    }

    /// Kills the process and all that it started, at once.
    pub fn kill(&mut self) {
        self.tree().kill();
        if let Some(group) = self.group.take() {
            // The group is empty if everything has already exited.
            let _ = kill_process_group(group, Signal::KILL);
        }
    }

    fn tree(&self) -> Tree {
        self.process.id().map(Tree::below).unwrap_or_default()
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.kill();
    }
}

#[cfg(test)]
mod tests {
    use std::process::Stdio;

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
