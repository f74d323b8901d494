//! Running dtui on pipes, as a script would.

use std::io::{Read, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process};

use super::{DTUI, Rig, poll};

#[derive(Debug)]
pub struct Output {
    /// As a shell reports it: 128 plus the number of a fatal signal.
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

pub(super) fn exit_code(status: ExitStatus) -> i32 {
    status.code().or(status.signal().map(|signal| 128 + signal)).unwrap()
}

impl Rig {
    /// Runs dtui to its end with empty input.
    #[track_caller]
    pub fn run(&self, args: &[&str]) -> Output {
        self.run_with_input(args, "")
    }

    #[track_caller]
    pub fn run_with_input(&self, args: &[&str], input: impl AsRef<[u8]>) -> Output {
        let mut piped = self.piped(args);
        piped.write(input);
        piped.finish()
    }

    /// Starts dtui on pipes, to talk to while it runs.
    pub fn piped(&self, args: &[&str]) -> Piped {
        Piped::spawn(self, self.command(DTUI, args))
    }
}

pub struct Piped {
    child: Child,
    stdout: Collector,
    stderr: Collector,
    _rig: Rig,
}

impl Piped {
    pub fn spawn(rig: &Rig, mut command: Command) -> Self {
        // SAFETY: `setsid` is async-signal-safe. It keeps the child from the terminal that runs the tests.
        unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let stdout = Collector::start(child.stdout.take().unwrap());
        let stderr = Collector::start(child.stderr.take().unwrap());
        Self { child, stdout, stderr, _rig: rig.clone() }
    }

    pub fn write(&mut self, input: impl AsRef<[u8]>) {
        // A program may end without reading its input; its output then tells why.
        self.child.stdin.as_mut().unwrap().write_all(input.as_ref()).ok();
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Waits for `text` on either output.
    #[track_caller]
    pub fn wait_for(&self, text: &str) {
        let seen = || self.stdout.text().contains(text) || self.stderr.text().contains(text);
        assert!(poll(|| seen().then_some(())).is_some(), "never printed {text:?}\n{}", self.printed());
    }

    /// Closes its input and waits for its end.
    #[track_caller]
    pub fn finish(mut self) -> Output {
        self.child.stdin.take();
        self.wait_exit()
    }

    /// Waits for its end, leaving its input open.
    #[track_caller]
    pub fn wait_exit(mut self) -> Output {
        let status = poll(|| {
            let closed = self.stdout.reader.is_finished() && self.stderr.reader.is_finished();
            self.child.try_wait().unwrap().filter(|_| closed)
        });
        let Some(status) = status else { panic!("it never ended\n{}", self.printed()) };
        Output { code: exit_code(status), stdout: self.stdout.text(), stderr: self.stderr.text() }
    }

    fn printed(&self) -> String {
        format!("stdout:\n{}\nstderr:\n{}", self.stdout.text(), self.stderr.text())
    }
}

impl Drop for Piped {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

struct Collector {
    bytes: Arc<Mutex<Vec<u8>>>,
    reader: JoinHandle<()>,
}

impl Collector {
    fn start(mut pipe: impl Read + Send + 'static) -> Self {
        let bytes = Arc::new(Mutex::new(Vec::new()));
        let collected = bytes.clone();
        let reader = thread::spawn(move || {
            let mut chunk = vec![0; 65536];
            while let Ok(count @ 1..) = pipe.read(&mut chunk) {
                collected.lock().extend(&chunk[..count]);
            }
        });
        Self { bytes, reader }
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes.lock()).into_owned()
    }
}
