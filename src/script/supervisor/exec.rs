//! `ctx.exec`: a program on a thread of its own, which leaves nothing running behind it.

use std::ffi::OsString;
use std::io;
use std::process::Stdio;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::sync::oneshot;

use crate::base::{files, system};
use crate::harness::AgentSpec;
use crate::harness::child::Child;
use crate::script::worker::{CommandResult, Exec, Variable};

const MOST_OUTPUT: u64 = 8 << 20;
/// How the names of the variables end that model providers and agents take a key from.
const KEY_NAMES: [&str; 5] = [
    "API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "CLAUDE_CODE_OAUTH_TOKEN",
    "AWS_BEARER_TOKEN_BEDROCK",
    "AZURE_OPENAI_AD_TOKEN",
];
/// A shorter key is a placeholder, and other variables may hold it by chance.
const SHORTEST_KEY: usize = 8;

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

/// The variables of dtui's environment that hold a model's key, under its usual name or any other.
pub fn model_keys<'a>(agents: impl Iterator<Item = &'a AgentSpec>) -> Vec<OsString> {
    let (mut names, mut keys) = (KEY_NAMES.to_vec(), Vec::new());
    let agents: Vec<_> = agents.collect();
    names.extend(agents.iter().flat_map(|agent| agent.key_variables()));
    let is_key = |name: &str| {
        names.iter().any(|ending| name.to_ascii_uppercase().ends_with(&ending.to_ascii_uppercase()))
    };
    let own: Vec<_> = std::env::vars_os().collect();
    let inherited = own.iter().map(|(name, value)| (name.to_string_lossy(), value.to_string_lossy()));
    let set = agents.iter().flat_map(|agent| &agent.env).map(|(name, value)| (name.into(), value.into()));
    for (name, value) in inherited.chain(set) {
        if is_key(&name) && value.trim().len() >= SHORTEST_KEY {
            keys.push(value.trim().to_owned());
        }
    }
    let holds_key = |(name, value): &(OsString, OsString)| {
        is_key(&name.to_string_lossy()) || keys.iter().any(|key| value.to_string_lossy().contains(key))
    };
    own.into_iter().filter(holds_key).map(|(name, _)| name).collect()
}

/// Starts `program` without the variables that are `hidden`.
pub fn start(
    program: Exec,
    hidden: Vec<OsString>,
    timeout: Duration,
    done: impl FnOnce(CommandResult) + Send + 'static,
) -> io::Result<Running> {
    let (alive, cancelled) = oneshot::channel();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let thread = thread::Builder::new().name("exec".into()).spawn(move || {
        let name = program.argv.first().cloned().unwrap_or_default();
        done(runtime.block_on(async {
            tokio::select! {
                result = run(program, hidden) => result.map_err(|error| format!("cannot run {name}: {error}")),
                () = tokio::time::sleep(timeout) => Err(format!("{name} was stopped after {timeout:?}")),
                _ = cancelled => Err(format!("{name} was cancelled")),
            }
        }));
    })?;
    Ok(Running { alive: Some(alive), thread })
}

async fn run(Exec { argv, stdin, cwd, env, .. }: Exec, hidden: Vec<OsString>) -> io::Result<Value> {
    let (name, cwd) = (argv.first().map_or("", String::as_str), cwd.unwrap_or_default());
    let mut command = tokio::process::Command::new(system::program(name, &cwd));
    command.args(argv.iter().skip(1)).current_dir(cwd);
    for name in hidden {
        command.env_remove(name);
    }
    for (name, variable) in env.unwrap_or_default() {
        match variable {
            Variable::Value(value) => _ = command.env(name, value),
            Variable::Kept(false) => _ = command.env_remove(name),
            Variable::Kept(true) => {}
        }
    }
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
