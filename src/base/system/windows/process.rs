//! Starting programs, ending all that they started, and being asked to stop.

use std::ffi::OsStr;
use std::io::{self, PipeReader};
use std::os::windows::io::{AsRawHandle, BorrowedHandle, HandleOrInvalid, HandleOrNull, OwnedHandle};
use std::path::{Path, PathBuf};
use std::process::{ChildStdout, ExitStatus};
use std::ptr::null;
use std::sync::OnceLock;

use tokio::process::{Child, Command};
use tokio::signal::windows::{ctrl_break, ctrl_c, ctrl_close};
use windows_sys::Win32::System::Diagnostics::ToolHelp::{
    CreateToolhelp32Snapshot, TH32CS_SNAPTHREAD, THREADENTRY32, Thread32First, Thread32Next,
};
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectExtendedLimitInformation, SetInformationJobObject,
};
use windows_sys::Win32::System::Threading::{
    CREATE_NO_WINDOW, CREATE_SUSPENDED, OpenThread, ResumeThread, THREAD_SUSPEND_RESUME,
};

use super::checked;
use crate::base::Sink;
use crate::base::system::Stop;

pub const DEFAULT_EDITOR: &str = "notepad";

static STOPS: OnceLock<Sink<Stop>> = OnceLock::new();

/// What to give `Command::new`, which by itself finds only an `.exe`, and not the `.cmd` that npm installs.
pub fn program(name: impl AsRef<OsStr>, folder: &Path) -> PathBuf {
    which::which_in(&name, std::env::var_os("PATH"), folder).unwrap_or_else(|_| name.as_ref().into())
}

/// The program and arguments that have a shell run `line`. Not `cmd`, which misreads a quoted argument.
pub fn shell(line: &str) -> Vec<String> {
    let shell = if which::which("pwsh").is_ok() { "pwsh" } else { "powershell" };
    [shell, "-NoLogo", "-NoProfile", "-Command", line].map(String::from).into()
}

/// The same for the user's own shell, which Windows does not name.
pub fn user_shell(line: &str) -> Vec<String> {
    shell(line)
}

/// The program and arguments that a setting such as `$EDITOR` names. A backslash is part of a path.
pub fn words(line: &str) -> Result<Vec<String>, shell_words::ParseError> {
    // No variable, argument or path holds a NUL.
    let words = shell_words::split(&line.replace('\\', "\0"))?;
    Ok(words.iter().map(|word| word.replace('\0', "\\")).collect())
}

pub fn as_child_output(pipe: PipeReader) -> ChildStdout {
    OwnedHandle::from(pipe).into()
}

/// Every process here ends with a code.
pub fn ending_signal(_: ExitStatus) -> Option<(i32, &'static str)> {
    None
}

/// Passes on requests to stop. After its console is closed, a process has five seconds left.
pub fn on_stop(sink: Sink<Stop>) -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let (mut interrupt, mut terminate, mut hangup) =
        runtime.block_on(async { io::Result::Ok((ctrl_c()?, ctrl_break()?, ctrl_close()?)) })?;
    STOPS.get_or_init(|| sink.clone());
    let relay = async move {
        loop {
            sink.send(tokio::select! {
                _ = interrupt.recv() => Stop::Interrupt,
                _ = terminate.recv() => Stop::Terminate,
                _ = hangup.recv() => Stop::Hangup,
            });
        }
    };
    std::thread::Builder::new().name("signals".into()).spawn(move || runtime.block_on(relay)).map(drop)
}

pub fn ask_self_to_stop() {
    match STOPS.get() {
        Some(sink) => sink.send(Stop::Terminate),
        None => std::process::exit(Stop::Terminate.status().into()),
    }
}

/// No process can leave its [`Family`], so there is none to look for.
pub fn kill_marked(_name: &str, _value: &str) {}

/// A process and all that it starts, on a hidden console, so that the user's Ctrl-C reaches dtui alone.
pub struct Family(Option<Job>);

impl Family {
    pub fn spawn(command: &mut Command) -> io::Result<(Child, Self)> {
        // Suspended, so that it starts nothing before it is in the job.
        let head = command.creation_flags(CREATE_NO_WINDOW | CREATE_SUSPENDED).kill_on_drop(true).spawn()?;
        let (id, handle) = head.id().zip(head.raw_handle()).ok_or(io::ErrorKind::NotFound)?;
        // SAFETY: `head` keeps the handle open.
        let job = Job::around(unsafe { BorrowedHandle::borrow_raw(handle) })?;
        resume(id)?;
        Ok((head, Self(Some(job))))
    }

    /// A job never loses track.
    pub fn trace(&mut self, _: &Child) {}

    /// A process on a hidden console cannot be asked.
    pub fn terminate(&mut self, head: &Child) {
        self.kill(head);
    }

    pub fn kill(&mut self, _: &Child) {
        self.0 = None;
    }
}

/// Dropping it kills a process and all that it has started since, and so does dtui's own death.
pub struct Job(OwnedHandle);

impl Job {
    pub fn around(process: BorrowedHandle) -> io::Result<Self> {
        // SAFETY: the call returns a new handle, or null.
        let job = unsafe { HandleOrNull::from_raw_handle(CreateJobObjectW(null(), null())) };
        let job = Self(job.try_into().map_err(|_| io::Error::last_os_error())?);
        let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
        let (kind, size) = (JobObjectExtendedLimitInformation, size_of_val(&limits) as u32);
        // SAFETY: the pointer is to a live value of that kind and size.
        checked(unsafe {
            SetInformationJobObject(job.0.as_raw_handle(), kind, (&raw const limits).cast(), size)
        })?;
        // SAFETY: the call checks both handles.
        checked(unsafe { AssignProcessToJobObject(job.0.as_raw_handle(), process.as_raw_handle()) })
            .map(|()| job)
    }
}

/// The standard library keeps no handle to a new process's thread, so it is looked up.
fn resume(process: u32) -> io::Result<()> {
    // SAFETY: the call returns a new handle, or the invalid one.
    let threads = unsafe { HandleOrInvalid::from_raw_handle(CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0)) };
    let threads = OwnedHandle::try_from(threads).map_err(|_| io::Error::last_os_error())?;
    let mut entry = THREADENTRY32 { dwSize: size_of::<THREADENTRY32>() as u32, ..THREADENTRY32::default() };
    // SAFETY: `entry` is live and states its size, and the thread's handle is new or null.
    unsafe {
        checked(Thread32First(threads.as_raw_handle(), &mut entry))?;
        while entry.th32OwnerProcessID != process {
            checked(Thread32Next(threads.as_raw_handle(), &mut entry))?;
        }
        let thread = HandleOrNull::from_raw_handle(OpenThread(THREAD_SUSPEND_RESUME, 0, entry.th32ThreadID));
        let thread = OwnedHandle::try_from(thread).map_err(|_| io::Error::last_os_error())?;
        checked((ResumeThread(thread.as_raw_handle()) != u32::MAX).into())
    }
}

/// The threads that this one starts would not inherit a lower priority.
pub fn lower_thread_priority() {}
