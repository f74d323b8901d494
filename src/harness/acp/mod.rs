//! Any agent that speaks version 1 of the Agent Client Protocol.
//!
//! One [`Client`] holds all state and never waits: whatever takes time leaves a closure to run when it
//! is over. Messages are therefore handled strictly in the order that the agent sent them. Agents bend
//! the schema, so messages stay JSON and each field is read where it is needed, if it is there.

mod asks;
mod auth;
mod calls;
mod client;
mod files;
mod form;
mod listing;
mod open;
mod prompts;
mod queries;
mod rpc;
mod session;
mod settings;
mod store;
mod terminals;
#[cfg(test)]
mod tests;
mod translate;
mod turn;

use std::time::Duration;

use serde_json::Value;
use tokio::process::Command;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::time::{Instant, sleep_until, timeout};

use self::client::{Client, Job, Link};
use super::child::{Line, Peer};
use super::{Launch, Report, Requests};
use crate::base::Sink;

/// How long an agent gets to confirm that its sessions are closed, and then to exit.
const GRACE: Duration = Duration::from_millis(1500);
/// An agent that dies this often within `CRASH_WINDOW` is not started again unasked.
const MOST_CRASHES: usize = 3;
const CRASH_WINDOW: Duration = Duration::from_secs(60);

/// Builds the agent's command anew for each start, or says why it cannot be started.
pub type Program = fn(&Launch, &Sink<Report>) -> Result<Command, String>;

/// The `command` of an agent entry.
pub fn command(launch: &Launch, _: &Sink<Report>) -> Result<Command, String> {
    let spec = &launch.spec;
    let (program, arguments) =
        spec.command.split_first().ok_or_else(|| format!("agents.{} has no command", launch.name))?;
    let path = launch.variable_os("PATH");
    let found = which::which_in(launch.paths.expand(program.as_ref()), path, &launch.cwd).map_err(|_| {
        let hint = spec.hint.as_ref().map(|hint| format!(" Install it with: {hint}")).unwrap_or_default();
        format!("Cannot find the program \"{program}\".{hint}")
    })?;
    let mut command = Command::new(found);
    command.args(arguments).envs(&spec.env).current_dir(&launch.cwd);
    Ok(command)
}

pub async fn run(launch: Launch, program: Program, mut requests: Requests, report: Sink<Report>) {
    let (later, mut jobs) = unbounded_channel();
    let mut client = Client::new(launch, program, report, later);
    let mut crashes = Vec::new();
    loop {
        let mut peer = client.start();
        let ending = serve(&mut client, &mut peer, &mut requests, &mut jobs).await;
        let was_ready = client.link == Link::Ready;
        if ending == Ending::Stopped {
            client.close_all();
        }
        let mut account = String::new();
        if let Some(mut peer) = peer {
            if ending == Ending::Stopped && was_ready {
                drop(timeout(GRACE, hear_out(&mut client, &mut peer)).await);
            }
            let grace = if was_ready || ending == Ending::Died { GRACE } else { Duration::ZERO };
            account = peer.end(grace).await;
        }
        let title = client.title();
        match ending {
            Ending::Stopped => return,
            Ending::Restart => client.disconnect(&format!("{title} was restarted.")),
            Ending::Rejected(reason) => client.fail(format!("{title} could not start: {reason}")),
            Ending::Died if !was_ready => client.fail(format!("{title} could not start: {account}")),
            Ending::Died => {
                crashes.retain(|crash: &Instant| crash.elapsed() < CRASH_WINDOW);
                crashes.push(Instant::now());
                // A turn's own end says what happened.
                let unseen = client.sessions.values().all(|session| session.turn.is_none());
                client.disconnect(&format!("{title} stopped: {account}"));
                if crashes.len() >= MOST_CRASHES {
                    client.fail(format!("{title} keeps stopping: {account}"));
                } else if unseen {
                    client.warn(&format!("stopped, and is being started again: {account}"));
                }
            }
        }
    }
}

/// Why one life of the agent's process is over.
#[derive(PartialEq)]
enum Ending {
    Stopped,
    Restart,
    /// It answered `initialize` with an error, in another version, or not at all.
    Rejected(String),
    Died,
}

async fn serve(
    client: &mut Client,
    peer: &mut Option<Peer>,
    requests: &mut Requests,
    jobs: &mut UnboundedReceiver<Job>,
) -> Ending {
    loop {
        let deadline = client.rpc.deadline();
        tokio::select! {
            request = requests.recv() => match request {
                Some((slot, request)) => client.request(slot, request),
                None => return Ending::Stopped,
            },
            Some(alive) = async { Some(hear(client, peer.as_mut()?).await) } => if !alive {
                return Ending::Died;
            },
            Some(job) = jobs.recv() => job(client),
            Some(()) = async { sleep_until(deadline?).await; Some(()) } => client.expire(),
        }
        if let Some(ending) = client.ending.take() {
            return ending;
        }
    }
}

/// Handles the agent's next line. False once it has gone. Safe to cancel.
async fn hear(client: &mut Client, peer: &mut Peer) -> bool {
    match peer.next().await {
        None => return false,
        Some(Line::TooLong) => client.skipped(None, "it is too large"),
        Some(Line::Text(line)) => match serde_json::from_str::<Value>(&line) {
            Ok(message) if message.get("method").or(message.get("id")).is_some() => client.receive(message),
            Ok(_) => peer.noise(line),
            Err(error) => {
                client.unreadable(&line, &error);
                peer.noise(line);
            }
        },
    }
    true
}

async fn hear_out(client: &mut Client, peer: &mut Peer) {
    while client.rpc.is_waiting() && hear(client, peer).await {}
}

/// The elements of an array; none for anything else.
fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A string that is there and is not empty.
fn text(value: &Value) -> Option<String> {
    value.as_str().filter(|text| !text.is_empty()).map(str::to_owned)
}
