//! The small process that the shell knows as the job.
//!
//! The engine runs in a session of its own, so that it can outlive the terminal, and reads and writes the terminal
//! directly. This process stays behind for what needs a controlling terminal: signals, job control and editors.

use std::io::{self, Write};
use std::os::fd::{AsFd, AsRawFd, FromRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use libc::{SIGCHLD, SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGWINCH};
use parking_lot::Mutex;
use rustix::event::PollFlags;
use rustix::io::{FdFlags, fcntl_setfd};
use rustix::process::{self, Pid, Signal, WaitOptions};
use rustix::termios::{self, Termios};

use super::link::{Link, ToEngine, ToForeground};
use super::{Tty, attach};
use crate::base::system;
use crate::terminal::external::ExternalCommand;
use crate::terminal::{Environment, crash, device};

/// macOS's frameworks, which watch files and hold the clipboard, must not be used between `fork` and `exec`.
const MUST_EXEC: bool = cfg!(target_os = "macos");
/// Tells a dtui that was started anew that it is the engine, and the descriptor of its link.
const LINK_VARIABLE: &str = "DTUI_ENGINE_LINK";
/// Only a job with no shell to stop it ever waits this long.
const BACKGROUND_RETRY: Duration = Duration::from_millis(200);

/// The link of a terminal that has been closed, kept so that the job ends only when the engine does.
pub(super) static LAST_LINK: Mutex<Option<Link>> = Mutex::new(None);

/// A terminal, its environment, and the link to its foreground process.
pub struct TerminalHandle {
    pub(super) tty: Tty,
    pub(super) link: Link,
    pub(super) environment: Environment,
}

/// Runs `engine` in a new process, and returns its exit status in both. No thread may have been started yet.
pub fn split(engine: impl FnOnce(TerminalHandle) -> u8) -> io::Result<u8> {
    let tty = Tty::open()?;
    if MUST_EXEC && let Some(link) = inherited_link()? {
        return Ok(run_engine(engine, tty, link));
    }
    let mut foreground = Foreground::new(&tty)?;
    let (near, far) = UnixStream::pair()?;
    // SAFETY: with one thread, the child inherits no lock that is held.
    match unsafe { libc::fork() } {
        ..0 => Err(io::Error::last_os_error()),
        0 => {
            drop((near, foreground));
            process::setsid()?;
            attach::mark_descendants()?;
            if MUST_EXEC { start_anew(&far) } else { Ok(run_engine(engine, tty, far)) }
        }
        child => {
            drop(far);
            foreground.engine = Pid::from_raw(child);
            foreground.serve(Link::new(near))
        }
    }
}

/// Returns only if it fails.
fn start_anew(link: &UnixStream) -> io::Result<u8> {
    fcntl_setfd(link, FdFlags::empty())?;
    let mut command = Command::new(std::env::current_exe()?);
    Err(command.args(std::env::args_os().skip(1)).env(LINK_VARIABLE, link.as_raw_fd().to_string()).exec())
}

fn inherited_link() -> io::Result<Option<UnixStream>> {
    let number = std::env::var(LINK_VARIABLE).ok().and_then(|number| number.parse::<RawFd>().ok());
    let Some(number @ 0..) = number else { return Ok(None) };
    // SAFETY: there is one thread, and `start_anew` left the descriptor for this call alone.
    let link = unsafe {
        std::env::remove_var(LINK_VARIABLE);
        UnixStream::from_raw_fd(number)
    };
    fcntl_setfd(&link, FdFlags::CLOEXEC)?;
    Ok(Some(link))
}

fn run_engine(engine: impl FnOnce(TerminalHandle) -> u8, tty: Tty, link: UnixStream) -> u8 {
    let handle = TerminalHandle { tty, link: Link::new(link), environment: Environment::current() };
    let status = crash::reporting_panics(|| engine(handle));
    if let Some(link) = LAST_LINK.lock().take() {
        link.send(&ToForeground::Exit { status });
    }
    status
}

/// Unlike `eprintln!`, does not panic when the terminal has gone.
fn print_error(message: &str) {
    let _ = writeln!(io::stderr(), "{message}");
}

pub(super) struct Foreground {
    device: Tty,
    /// For when the engine dies without restoring them.
    modes: Termios,
    size: termios::Winsize,
    /// Set if the engine is our child.
    engine: Option<Pid>,
    external: Option<(Child, ExternalCommand)>,
    /// The engine is waiting to hear that the terminal is ours.
    resume_pending: bool,
    ending: bool,
}

impl Foreground {
    /// A job started in the background stops here until it is brought forward.
    pub(super) fn new(device: &Tty) -> io::Result<Self> {
        if is_in_background(device) {
            termios::tcdrain(device)?;
        }
        let (modes, size) = (termios::tcgetattr(device)?, termios::tcgetwinsize(device)?);
        let device = Tty(device.0.try_clone()?);
        Ok(Self { device, modes, size, engine: None, external: None, resume_pending: false, ending: false })
    }

    /// Returns the job's exit status.
    pub(super) fn serve(mut self, mut link: Link) -> io::Result<u8> {
        let mut signals =
            system::catch(&[SIGWINCH, SIGTERM, SIGINT, SIGQUIT, SIGHUP, SIGTSTP, SIGCONT, SIGCHLD])?;
        if termios::tcgetwinsize(&self.device).is_ok_and(|size| size != self.size) {
            link.send(&ToEngine::Signal(SIGWINCH));
        }
        loop {
            let watched =
                [link.as_fd(), signals.get_read().as_fd()].map(|socket| Some((socket, PollFlags::IN)));
            let [readable, _] =
                system::poll(watched, self.resume_pending.then(|| Instant::now() + BACKGROUND_RETRY))?;
            for signal in signals.pending() {
                self.handle(signal, &link);
            }
            self.resume(&link);
            if readable.is_empty() {
                continue;
            }
            let Some(messages) = link.receive() else { return Ok(self.finish(None)) };
            for message in messages {
                match message {
                    ToForeground::Stop => self.stop(),
                    ToForeground::Reclaim => self.resume_pending = true,
                    ToForeground::Run(external) => self.run_external(external, &link),
                    ToForeground::Exit { status } => return Ok(self.finish(Some(status))),
                    ToForeground::Leave { message } => {
                        self.end_external();
                        print_error(&message);
                        return Ok(0);
                    }
                }
            }
        }
    }

    fn handle(&mut self, signal: i32, link: &Link) {
        match (signal, &mut self.external) {
            (SIGCHLD, Some((child, external))) => {
                let Some(ended) = child.try_wait().transpose() else { return };
                link.send(&ToEngine::Returned(external.outcome(ended)));
                self.external = None;
            }
            (SIGTSTP, Some(_)) => self.stop(),
            // Keys such as Ctrl-C in an external command signal the whole job.
            (SIGINT | SIGQUIT | SIGCONT, Some(_)) | (SIGCHLD, None) => {}
            (SIGCONT, None) => self.resume_pending = true,
            (SIGWINCH | SIGTSTP, _) => link.send(&ToEngine::Signal(signal)),
            _ => {
                self.ending = true;
                link.send(&ToEngine::Signal(signal));
            }
        }
    }

    fn resume(&mut self, link: &Link) {
        self.resume_pending &= !self.ending && self.external.is_none();
        if self.resume_pending && is_in_background(&self.device) {
            let _ = process::kill_current_process_group(Signal::TTOU);
        } else if std::mem::take(&mut self.resume_pending) {
            link.send(&ToEngine::Resume);
        }
    }

    /// Stops the whole job, as Ctrl-Z does. With no shell to continue it, the system ignores the signal.
    fn stop(&mut self) {
        // SAFETY: all zeroes is the default action, and the handler that was there is put back.
        unsafe {
            let (default, mut handler) = (std::mem::zeroed(), std::mem::zeroed());
            libc::sigaction(SIGTSTP, &default, &mut handler);
            libc::kill(0, SIGTSTP);
            libc::sigaction(SIGTSTP, &handler, std::ptr::null_mut());
        }
        self.resume_pending = true;
    }

    fn run_external(&mut self, external: ExternalCommand, link: &Link) {
        match external.command().spawn() {
            Ok(child) => self.external = Some((child, external)),
            Err(error) => link.send(&ToEngine::Returned(external.outcome(Err(error)))),
        }
    }

    fn end_external(&mut self) {
        let Some((mut child, _)) = self.external.take() else { return };
        // An editor that is asked to end saves what it can and restores the terminal.
        let _ = process::kill_process(Pid::from_child(&child), Signal::TERM);
        let deadline = Instant::now() + Duration::from_secs(1);
        while matches!(child.try_wait(), Ok(None)) && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(10));
        }
        let _ = child.kill();
        let _ = self.device.set_modes(&self.modes);
    }

    /// The engine has ended, with the status it `announced` unless it was killed.
    fn finish(&mut self, announced: Option<u8>) -> u8 {
        self.end_external();
        let ended =
            self.engine.and_then(|engine| process::waitpid(Some(engine), WaitOptions::empty()).ok()?);
        if let Some(status) = announced.or_else(|| Some(ended?.1.exit_status()? as u8)) {
            return status;
        }
        device::force_restore(&self.device, &self.modes);
        let signal = ended.and_then(|(_, status)| status.terminating_signal());
        let cause = signal.and_then(signal_hook::low_level::signal_name).unwrap_or("an unknown cause");
        print_error(&format!("dtui was ended by {cause}. `dtui --continue` resumes the last session."));
        signal.map_or(1, |signal| 128 + signal as u8)
    }
}

fn is_in_background(device: &Tty) -> bool {
    termios::tcgetpgrp(device).is_ok_and(|group| group != process::getpgrp())
}
