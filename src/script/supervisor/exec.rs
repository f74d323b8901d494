//! `ctx.exec`: a program on a thread of its own, which leaves nothing running behind it.

use std::io;
use std::process::Stdio;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::sync::oneshot;

use crate::base::{files, system};
use crate::harness::child::Child;
use crate::script::worker::{Exec, Outcome};

const MOST_OUTPUT: u64 = 8 << 20;

pub struct Running {
    /// Dropping it kills the program.
    alive: Option<oneshot::Sender<()>>,
    thread: JoinHandle<()>,
}

impl Running {
    pub fn cancel(&mut self) {
        self.alive = None;
    }
}

/// Kills the programs, and returns when that is done.
pub fn end_all(programs: impl Iterator<Item = Running>) {
    let threads: Vec<_> = programs.map(|program| program.thread).collect();
    threads.into_iter().for_each(|thread| drop(thread.join()));
}

pub fn start(
    program: Exec,
    timeout: Duration,
    done: impl FnOnce(Outcome) + Send + 'static,
) -> io::Result<Running> {
    let (alive, cancelled) = oneshot::channel();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let thread = thread::Builder::new().name("exec".into()).spawn(move || {
        let name = program.argv.first().cloned().unwrap_or_default();
        done(runtime.block_on(async {
            tokio::select! {
                result = run(program) => result.map_err(|error| format!("cannot run {name}: {error}")),
                () = tokio::time::sleep(timeout) => Err(format!("{name} was stopped after {timeout:?}")),
                _ = cancelled => Err(format!("{name} was cancelled")),
            }
        }));
    })?;
    Ok(Running { alive: Some(alive), thread })
}

async fn run(Exec { argv, stdin, cwd, .. }: Exec) -> io::Result<Value> {
    let (name, cwd) = (argv.first().map_or("", String::as_str), cwd.unwrap_or_default());
    let mut command = tokio::process::Command::new(system::program(name, &cwd));
    command.args(argv.iter().skip(1)).current_dir(cwd);
    let mut child =
        Child::spawn(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()))?;
    let process = &mut child.process;
    let (input, stdout, stderr) = (process.stdin.take(), process.stdout.take(), process.stderr.take());
    let feed = async move {
        // A program is free to exit without reading it all.
        if let (Some(mut input), Some(text)) = (input, stdin) {
            drop(input.write_all(text.as_bytes()).await);
        }
        Ok(())
    };
    let exit = async {
        let status = child.process.wait().await;
        // What it left in the background would hold the pipes open.
        child.kill();
        status
    };
    let ((), stdout, stderr, status) = tokio::try_join!(feed, collect(stdout), collect(stderr), exit)?;
    let code = status.code().or(system::ending_signal(status).map(|(signal, _)| 128 + signal));
    Ok(json!({ "code": code, "stdout": stdout, "stderr": stderr }))
}

async fn collect(pipe: Option<impl AsyncRead + Unpin>) -> io::Result<String> {
    let mut bytes = Vec::new();
    if let Some(pipe) = pipe {
        pipe.take(MOST_OUTPUT + 1).read_to_end(&mut bytes).await?;
    }
    match bytes.len() as u64 > MOST_OUTPUT {
        true => Err(io::Error::other(format!("it printed more than {} MiB", MOST_OUTPUT >> 20))),
        false => Ok(files::decode(&bytes)),
    }
}
