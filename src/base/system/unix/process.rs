//! Starting programs, ending all that they started, and being asked to stop.

use std::ffi::OsStr;
use std::io::{self, PipeReader};
use std::os::fd::OwnedFd;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{ChildStdout, ExitStatus};

use rustix::process::{Pid, Signal, getpid, kill_process, kill_process_group};
use tokio::process::{Child, Command};

use super::Tree;
use crate::base::Sink;
use crate::base::system::Stop;

pub const DEFAULT_EDITOR: &str = "vi";

/// What to give `Command::new`, to run the program called `name` from `folder`.
pub fn program(name: impl AsRef<OsStr>, _folder: &Path) -> PathBuf {
    name.as_ref().into()
}

/// The program and arguments that have a shell run `line`.
pub fn shell(line: &str) -> Vec<String> {
    ["/bin/sh", "-c", line].map(String::from).into()
}

/// The same for the user's own shell.
pub fn user_shell(line: &str) -> Vec<String> {
    match std::env::var("SHELL") {
        Ok(own) if !own.is_empty() => vec![own, "-c".into(), line.into()],
        _ => shell(line),
    }
}

/// The program and arguments that a setting such as `$EDITOR` names.
pub fn words(line: &str) -> Result<Vec<String>, shell_words::ParseError> {
    shell_words::split(line)
}

pub fn as_child_output(pipe: PipeReader) -> ChildStdout {
    OwnedFd::from(pipe).into()
}

/// The number and name of the signal that ended a process, if one did.
pub fn ending_signal(status: ExitStatus) -> Option<(i32, &'static str)> {
    status.signal().map(|signal| (signal, signal_hook::low_level::signal_name(signal).unwrap_or("unknown")))
}

/// Passes on requests to stop, which then no longer end the process by themselves.
pub fn on_stop(sink: Sink<Stop>) -> io::Result<()> {
    let stops = [Stop::Interrupt, Stop::Terminate, Stop::Hangup];
    let wanted = stops.into_iter().filter(|stop| *stop != Stop::Hangup || !ignores_hangup());
    let mut signals = signal_hook::iterator::Signals::new(wanted.map(|stop| stop as i32))?;
    let named = move |signal| stops.into_iter().find(|stop| *stop as i32 == signal);
    let relay = move || signals.forever().filter_map(named).for_each(|stop| sink.send(stop));
    std::thread::Builder::new().name("signals".into()).spawn(relay).map(drop)
}

/// As it does under `nohup`.
fn ignores_hangup() -> bool {
    // SAFETY: zeroes are a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &raw mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}

pub fn ask_self_to_stop() {
    // Signalling oneself cannot fail.
    let _ = kill_process(getpid(), Signal::TERM);
}

/// Kills the processes that have `name=value` in their environment, which may have left their [`Family`].
pub fn kill_marked(name: &str, value: &str) {
    Tree::marked(name, value).kill();
}

/// A process and all that it starts, apart from the terminal, whose Ctrl-C so reaches dtui alone.
pub struct Family {
    /// `None` once it has been killed: the number may then be given to another process.
    group: Option<Pid>,
    known: Tree,
}

impl Family {
    pub fn spawn(command: &mut Command) -> io::Result<(Child, Self)> {
        let head = command.process_group(0).spawn()?;
        let group = head.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
        Ok((head, Self { group, known: Tree::default() }))
    }

    /// For before `head` exits, after which its children can no longer be traced to it.
    pub fn trace(&mut self, head: &Child) {
        self.known = std::mem::take(&mut self.known).and(head.id().map(Tree::below).unwrap_or_default());
    }

    /// Asks them all to end.
    pub fn terminate(&mut self, head: &Child) {
        self.trace(head);
        if let Some(group) = self.group {
            // The group is empty if everything has already exited.
            let _ = kill_process_group(group, Signal::TERM);
        }
    }

    pub fn kill(&mut self, head: &Child) {
        self.trace(head);
        // The group goes first, or a shell would see its command die, and run the next or exit by itself.
        if let Some(group) = self.group.take() {
            // The group is empty if everything has already exited.
            let _ = kill_process_group(group, Signal::KILL);
        }
        std::mem::take(&mut self.known).kill();
    }
}

/// Has this thread, and those that it starts, give way to other work. Only Linux has a priority for each thread.
pub fn lower_thread_priority() {
    if cfg!(target_os = "linux") {
        rustix::process::nice(10).ok();
    }
}
