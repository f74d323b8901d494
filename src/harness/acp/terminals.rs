//! Commands that dtui runs for an agent whose entry has `terminal = true`.

use std::collections::HashMap;
use std::path::Path;
use std::process::ExitStatus;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::io::AsyncReadExt;
use tokio::process::{ChildStdout, Command};
use tokio::sync::oneshot;

use super::calls::keep_end;
use super::fields::{items, text};
use super::rpc::{CANCELLED, Failure, INTERNAL, INVALID_PARAMS, NOT_FOUND, Rpc, UNKNOWN_METHOD};
use crate::base::{Sink, system};
use crate::harness::SessionId;
use crate::harness::child::Child;

const MOST_TERMINALS: usize = 64;
pub const MOST_OUTPUT: usize = 1 << 20;
/// How long to go on reading after the command has exited, since what it left running may hold the pipe open.
const DRAIN: Duration = Duration::from_millis(100);

pub struct Terminals {
    open: HashMap<String, Terminal>,
    output: Sink<Output>,
}

/// More output of a terminal, or how its command ended.
pub struct Output {
    pub terminal: String,
    pub text: String,
    pub status: Option<ExitStatus>,
    /// The next piece is read only once this one is dropped, so that a flood cannot pile up.
    _taken: oneshot::Sender<()>,
}

struct Terminal {
    session_id: SessionId,
    output: String,
    limit: usize,
    truncated: bool,
    exit: Option<Value>,
    /// The ids of `wait_for_exit` requests.
    waiters: Vec<Value>,
    /// Dropping it kills the command and all that it started.
    alive: Option<oneshot::Sender<()>>,
}

impl Terminal {
    fn release<C>(self, rpc: &Rpc<C>) {
        self.waiters
            .iter()
            .for_each(|id| rpc.respond(id, Err(Failure::new(CANCELLED, "The terminal was released."))));
    }
}

impl Terminals {
    pub fn new(output: Sink<Output>) -> Self {
        Self { open: HashMap::new(), output }
    }

    pub fn kill_all(&mut self) {
        self.open.clear();
    }

    pub fn release_all<C>(&mut self, session_id: SessionId, rpc: &Rpc<C>) {
        self.open
            .extract_if(|_, terminal| terminal.session_id == session_id)
            .for_each(|(_, terminal)| terminal.release(rpc));
    }

    /// Forgets a `wait_for_exit` request, and says whether it was one.
    pub fn stop_waiting(&mut self, request: &Value) -> bool {
        self.open.values_mut().any(|terminal| terminal.waiters.extract_if(.., |id| id == request).count() > 0)
    }

    /// Serves any method but `terminal/create`. `None` means that it is answered later.
    pub fn serve<C>(
        &mut self,
        method: &str,
        request: &Value,
        params: &Value,
        rpc: &Rpc<C>,
    ) -> Result<Option<Value>, Failure> {
        let id = params["terminalId"].as_str().unwrap_or_default();
        let terminal = self.open.get_mut(id).ok_or(Failure::new(NOT_FOUND, "no such terminal"))?;
        match method {
            "terminal/output" => {
                return Ok(Some(
                    json!({ "output": terminal.output, "truncated": terminal.truncated, "exitStatus": terminal.exit }),
                ));
            }
            "terminal/wait_for_exit" => {
                terminal.waiters.extend(terminal.exit.is_none().then(|| request.clone()));
                return Ok(terminal.exit.clone());
            }
            "terminal/kill" => terminal.alive = None,
            "terminal/release" => self.open.remove(id).into_iter().for_each(|terminal| terminal.release(rpc)),
            _ => return Err(Failure::new(UNKNOWN_METHOD, format!("dtui does not offer {method}"))),
        }
        Ok(Some(json!({})))
    }

    pub fn create(&mut self, session_id: SessionId, cwd: &Path, params: &Value) -> Result<Value, Failure> {
        if self.open.len() >= MOST_TERMINALS {
            return Err(Failure::new(INTERNAL, format!("{MOST_TERMINALS} terminals are open; release one")));
        }
        let program =
            text(&params["command"]).ok_or(Failure::new(INVALID_PARAMS, "command must be a string"))?;
        let (child, output) = spawn(&program, params, cwd)
            .map_err(|error| Failure::new(INTERNAL, format!("cannot run {program}: {error}")))?;
        let (id, (alive, killed)) = (uuid::Uuid::new_v4().to_string(), oneshot::channel());
        let limit = params["outputByteLimit"]
            .as_u64()
            .map_or(MOST_OUTPUT, |limit| limit.min(MOST_OUTPUT as u64) as usize);
        let terminal = Terminal {
            session_id,
            output: String::new(),
            limit,
            truncated: false,
            exit: None,
            waiters: Vec::new(),
            alive: Some(alive),
        };
        self.open.insert(id.clone(), terminal);
        tokio::spawn(follow(Feed { id: id.clone(), output: self.output.clone() }, child, output, killed));
        Ok(json!({ "terminalId": id }))
    }

    /// Keeps `output`, and returns the session whose terminal it is from.
    pub fn record<C>(&mut self, output: &Output, rpc: &Rpc<C>) -> Option<SessionId> {
        let terminal = self.open.get_mut(&output.terminal)?;
        terminal.output.push_str(&output.text);
        terminal.truncated |= keep_end(&mut terminal.output, terminal.limit);
        if let Some(status) = output.status {
            let signal = system::ending_signal(status).map(|(_, name)| name);
            let exit = terminal.exit.insert(json!({ "exitCode": status.code(), "signal": signal }));
            terminal.waiters.drain(..).for_each(|id| rpc.respond(&id, Ok(exit.clone())));
        }
        Some(terminal.session_id)
    }
}

fn spawn(program: &str, params: &Value, cwd: &Path) -> std::io::Result<(Child, ChildStdout)> {
    let cwd = cwd.join(params["cwd"].as_str().unwrap_or_default());
    let mut argv = vec![program.to_owned()];
    argv.extend(items(&params["args"]).iter().filter_map(Value::as_str).map(String::from));
    // Some agents send a whole command line as the program.
    if argv.len() == 1 && !Path::new(program).is_file() {
        argv = system::shell(program);
    }
    let mut command = Command::new(system::program(&argv[0], &cwd));
    command.args(&argv[1..]).current_dir(cwd);
    command.envs(
        items(&params["env"]).iter().filter_map(|pair| pair["name"].as_str().zip(pair["value"].as_str())),
    );
    Child::spawn_merged(command)
}

struct Feed {
    id: String,
    output: Sink<Output>,
}

impl Feed {
    async fn send(&self, text: String, status: Option<ExitStatus>) {
        let (_taken, wait) = oneshot::channel();
        self.output.send(Output { terminal: self.id.clone(), text, status, _taken });
        drop(wait.await);
    }

    async fn read_to_end(&self, mut output: ChildStdout) {
        let (mut bytes, mut decoder) = (vec![0; 64 << 10], encoding_rs::UTF_8.new_decoder());
        while let Ok(length @ 1..) = output.read(&mut bytes).await {
            let mut more = String::with_capacity(decoder.max_utf8_buffer_length(length).unwrap_or_default());
            let (_, _, _) = decoder.decode_to_string(&bytes[..length], &mut more, false);
            self.send(more, None).await;
        }
    }
}

async fn follow(feed: Feed, mut child: Child, output: ChildStdout, mut killed: oneshot::Receiver<()>) {
    let reading = feed.read_to_end(output);
    tokio::pin!(reading);
    let (mut open, mut alive) = (true, true);
    let status = loop {
        tokio::select! {
            status = child.process.wait() => break status,
            () = &mut reading, if open => open = false,
            _ = &mut killed, if alive => {
                alive = false;
                child.kill();
            }
        }
    };
    if open {
        drop(tokio::time::timeout(DRAIN, reading).await);
    }
    feed.send(String::new(), Some(status.unwrap_or_default())).await;
    // What it left in the background lives until the terminal is released.
    if alive {
        drop(killed.await);
    }
}
