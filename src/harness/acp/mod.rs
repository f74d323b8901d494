//! Any agent that speaks version 1 of the Agent Client Protocol.
//!
//! One [`Client`] holds all state and never waits: whatever takes time leaves a closure to run when it
//! is over. Messages are therefore handled strictly in the order that the agent sent them. Agents bend
//! the schema, so messages stay JSON and each field is read where it is needed, if it is there.
//!
//! `client` dispatches, `open` opens sessions and `queries` serves the panels. No other file knows of it.

mod asks;
mod auth;
mod calls;
mod client;
mod fields;
mod files;
mod form;
mod listing;
mod open;
mod prompts;
mod queries;
mod replay;
mod rpc;
mod session;
mod settings;
mod store;
mod terminals;
#[cfg(test)]
mod tests;
mod translate;
mod turn;
mod usage;

use std::time::Duration;

use serde_json::Value;
use tokio::process::Command;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::time::{Instant, sleep_until, timeout};

use self::client::{Client, ProcessState, Program, StopReason, Task};
use super::child::{Line, Peer};
use super::{Launch, Report, Requests};
use crate::base::Sink;
use crate::tr;

/// How long an agent gets to confirm that its sessions are closed, and then to exit.
const GRACE: Duration = Duration::from_millis(1500);
/// An agent that dies this often within `CRASH_WINDOW` is not started again unasked.
const MOST_CRASHES: usize = 3;
const CRASH_WINDOW: Duration = Duration::from_secs(60);

/// The `command` of an agent entry.
pub fn command(launch: &Launch, _: &Sink<Report>) -> Result<Command, String> {
    let spec = &launch.spec;
    let (program, arguments) =
        spec.command.split_first().ok_or_else(|| tr!("agents.%s has no command", launch.name))?;
    let path = launch.variable_os("PATH");
    let found = which::which_in(launch.paths.expand(program.as_ref()), path, &launch.cwd).map_err(|_| {
        let hint = spec.acp().hint.as_ref().map(|hint| tr!(" Install it with: %s", hint)).unwrap_or_default();
        tr!("Cannot find the program \"%s\".%s", program, hint)
    })?;
    let mut command = Command::new(found);
    command.args(arguments).envs(&spec.env).current_dir(&launch.cwd);
    Ok(command)
}

pub async fn run(launch: Launch, program: Program, mut requests: Requests, report: Sink<Report>) {
    let (later, mut tasks) = unbounded_channel();
    let mut client = Client::new(launch, program, report, later);
    let mut crashes = Vec::new();
    loop {
        let mut peer = client.start();
        let ending = serve(&mut client, &mut peer, &mut requests, &mut tasks).await;
        let was_ready = client.state == ProcessState::Ready;
        if ending == StopReason::Stopped {
            client.close_all();
        }
        let mut account = String::new();
        if let Some(mut peer) = peer {
            if ending == StopReason::Stopped && was_ready {
                drop(timeout(GRACE, await_replies(&mut client, &mut peer)).await);
            }
            let grace = if was_ready || ending == StopReason::Died { GRACE } else { Duration::ZERO };
            account = peer.end(grace).await;
        }
        let title = client.title();
        match ending {
            StopReason::Stopped => return,
            StopReason::Restart => client.disconnect(&tr!("%s was restarted.", title)),
            StopReason::Rejected(reason) => client.fail(tr!("%s could not start: %s", title, reason)),
            StopReason::Died if !was_ready => client.fail(tr!("%s could not start: %s", title, account)),
            StopReason::Died => {
                crashes.retain(|crash: &Instant| crash.elapsed() < CRASH_WINDOW);
                crashes.push(Instant::now());
                // A turn's own end says what happened.
                let unseen = client.sessions.values().all(|session| session.turn.is_none());
                client.disconnect(&tr!("%s stopped: %s", title, account));
                if crashes.len() >= MOST_CRASHES {
                    client.fail(tr!("%s keeps stopping: %s", title, account));
                } else if unseen {
                    client.warn(tr!("%s stopped, and is being started again: %s", title, account));
                }
            }
        }
    }
}

async fn serve(
    client: &mut Client,
    peer: &mut Option<Peer>,
    requests: &mut Requests,
    tasks: &mut UnboundedReceiver<Task>,
) -> StopReason {
    loop {
        let deadline = client.rpc.deadline();
        tokio::select! {
            request = requests.recv() => match request {
                Some((session_id, request)) => client.request(session_id, request),
                None => return StopReason::Stopped,
            },
            Some(alive) = async { Some(receive_line(client, peer.as_mut()?).await) } => if !alive {
                return StopReason::Died;
            },
            Some(task) = tasks.recv() => task(client),
            Some(()) = async { sleep_until(deadline?).await; Some(()) } => client.expire(),
        }
        if let Some(ending) = client.stop.take() {
            return ending;
        }
    }
}

/// Handles the agent's next line. False once it has gone. Safe to cancel.
async fn receive_line(client: &mut Client, peer: &mut Peer) -> bool {
    match peer.next().await {
        None => return false,
        Some(Line::TooLong) => client.skipped(None, &tr!("it is too large")),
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

async fn await_replies(client: &mut Client, peer: &mut Peer) {
    while client.rpc.is_waiting() && receive_line(client, peer).await {}
}
