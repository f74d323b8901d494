//! A pseudoconsole, and the job that holds all that was started in it.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, Read, Write};
use std::os::windows::io::BorrowedHandle;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Context;
use parking_lot::{Condvar, Mutex};
use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, SlavePty};

use super::Status;
use super::pump::Shared;
use crate::base::system::Job;

/// dtui's side of the pseudoconsole. Its two pipes block, so each has a thread, and only [`Self::sleep`] waits.
pub struct Master {
    console: Mutex<Option<Box<dyn MasterPty + Send>>>,
    buffers: Arc<Buffers>,
}

#[derive(Default)]
struct Buffers {
    state: Mutex<State>,
    changed: Condvar,
}

/// Each direction buffers one chunk, so that a writer waits for its reader.
#[derive(Default)]
struct State {
    output: VecDeque<u8>,
    input: Vec<u8>,
    woken: bool,
    closed: bool,
}

impl Buffers {
    fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        self.when(|_| true, change)
    }

    fn when<T>(&self, is_ready: impl Fn(&State) -> bool, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.state.lock();
        self.changed.wait_while(&mut state, |state| !state.closed && !is_ready(state));
        self.changed.notify_all();
        change(&mut state)
    }

    /// Reads on after closing, which waits for the pipe to be drained.
    fn copy_output(&self, mut pipe: impl Read) {
        let mut chunk = vec![0; 16384];
        while let Ok(count @ 1..) = pipe.read(&mut chunk) {
            self.when(|state| state.output.is_empty(), |state| state.output = chunk[..count].to_vec().into());
        }
        self.change(|state| state.closed = true);
    }

    fn copy_input(&self, mut pipe: impl Write) {
        let next = || self.when(|state| !state.input.is_empty(), |state| std::mem::take(&mut state.input));
        while let bytes = next()
            && !bytes.is_empty()
            && pipe.write_all(&bytes).is_ok()
        {}
    }
}

impl Master {
    pub fn new(console: Box<dyn MasterPty + Send>) -> anyhow::Result<Self> {
        let (output, input) = (console.try_clone_reader()?, console.take_writer()?);
        let buffers = Arc::new(Buffers::default());
        let (reader, writer) = (buffers.clone(), buffers.clone());
        thread::Builder::new().name("pane reader".into()).spawn(move || reader.copy_output(output))?;
        thread::Builder::new().name("pane writer".into()).spawn(move || writer.copy_input(input))?;
        Ok(Self { console: Mutex::new(Some(console)), buffers })
    }

    pub fn read(&self, bytes: &mut [u8]) -> io::Result<usize> {
        self.buffers.change(|state| match state.output.read(bytes)? {
            0 if !state.closed => Err(ErrorKind::WouldBlock.into()),
            count => Ok(count),
        })
    }

    /// Returns how many bytes were taken.
    pub fn write(&self, bytes: &[u8]) -> usize {
        self.buffers
            .change(|state| if state.input.is_empty() { state.input.write(bytes).unwrap_or(0) } else { 0 })
    }

    pub fn resize(&self, size: PtySize) {
        if let Some(console) = &*self.console.lock() {
            // It fails only once the console has gone.
            console.resize(size).ok();
        }
    }

    /// Ends the current sleep, or else the next.
    pub fn wake(&self) {
        self.buffers.change(|state| state.woken = true);
    }

    pub fn sleep(&self, reading: bool, writing: bool, deadline: Option<Instant>) {
        let is_idle = |state: &mut State| {
            let readable = state.closed || !state.output.is_empty();
            !(state.woken || reading && readable || writing && state.input.is_empty())
        };
        let mut state = self.buffers.state.lock();
        match deadline {
            Some(at) => _ = self.buffers.changed.wait_while_until(&mut state, is_idle, at),
            None => self.buffers.changed.wait_while(&mut state, is_idle),
        }
        state.woken = false;
    }

    /// As closing a window does, tells the programs in it to end.
    fn hang_up(&self) {
        self.buffers.change(|state| state.closed = true);
        let console = self.console.lock().take();
        // Before Windows 11 24H2, closing waits for them.
        drop(thread::Builder::new().name("pane closing".into()).spawn(move || drop(console)));
    }
}

/// A pane's processes.
#[derive(Default)]
pub struct Processes(Option<Job>);

impl Processes {
    pub fn spawn(&mut self, slave: &dyn SlavePty, command: CommandBuilder) -> anyhow::Result<Box<dyn Child>> {
        let child = slave.spawn_command(command)?;
        let handle = child.as_raw_handle().context("the PTY gave no process")?;
        // The program starts nothing before this: it waits until its console is told where the cursor is.
        // SAFETY: `child` keeps the handle open.
        self.0 = Some(Job::around(unsafe { BorrowedHandle::borrow_raw(handle) })?);
        Ok(child)
    }

    /// Hangs up on them, and kills those that are left when the first has ended, or at `deadline`.
    pub fn end(self, shared: &Shared, _confined: bool, deadline: Instant) {
        shared.master.hang_up();
        while shared.program.lock().process.is_some() && Instant::now() < deadline {
            thread::sleep(Duration::from_millis(10));
        }
    }
}

pub fn wait(mut child: Box<dyn Child>) -> anyhow::Result<Status> {
    Ok(Status::Exited(child.wait()?.exit_code().cast_signed()))
}
