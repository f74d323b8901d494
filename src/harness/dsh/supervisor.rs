//! Keeps a dsh running: installs it when asked, and starts it again when it dies, up to a bound.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::json;
use tokio::sync::mpsc::UnboundedReceiver;

use super::gateway::{Broadcast, Gateway};
use super::process::{NoStart, Process};
use super::shared::{Link, Shared};
use super::{home, launch};
use crate::base::Sink;
use crate::harness::Status;
use crate::tr;

/// How many deaths within [`DEATH_WINDOW`] are followed by a restart.
const RESTARTS: usize = 3;
const DEATH_WINDOW: Duration = Duration::from_secs(300);

/// Asks for a new process. `reply` learns whether it became ready.
pub struct Order {
    pub install: bool,
    pub reply: Sink<Result<(), String>>,
}

enum Ending {
    /// `None` when no more orders can come, which is the signal to stop.
    Ordered(Option<Order>),
    Died(String),
    NoStart(NoStart),
}

pub async fn supervise(shared: Arc<Shared>, mut orders: UnboundedReceiver<Order>) {
    let mut deaths: Vec<Instant> = Vec::new();
    let mut order = None;
    loop {
        let next = match run_once(&shared, &mut orders, &mut order).await {
            Ending::Ordered(next) => next,
            Ending::Died(account) => {
                deaths.retain(|death| death.elapsed() < DEATH_WINDOW);
                deaths.push(Instant::now());
                if deaths.len() <= RESTARTS {
                    let cause = account.lines().next().unwrap_or_default();
                    shared.link.send_replace(Link::Waiting(Some(cause.to_owned())));
                    continue;
                }
                let message =
                    tr!("dsh has stopped %s times in a row, so it was not started again.", deaths.len());
                give_up(&shared, NoStart::Failed(format!("{message} {account}")), None);
                orders.recv().await
            }
            Ending::NoStart(why) => {
                give_up(&shared, why, order.take());
                orders.recv().await
            }
        };
        if let Some(Order { reply, .. }) = order.take() {
            reply.send(Err(tr!("it was interrupted")));
        }
        let Some(next) = next else { break };
        deaths.clear();
        order = Some(next);
        shared.link.send_replace(Link::Waiting(None));
    }
    // A query may still be waiting for this process.
    shared.link.send_replace(Link::Down(tr!("dsh has stopped")));
}

async fn run_once(
    shared: &Arc<Shared>,
    orders: &mut UnboundedReceiver<Order>,
    order: &mut Option<Order>,
) -> Ending {
    let mut process = tokio::select! {
        biased;
        next = orders.recv() => return Ending::Ordered(next),
        started = start(shared, order.as_ref().is_some_and(|order| order.install)) => match started {
            Ok(process) => process,
            Err(why) => return Ending::NoStart(why),
        },
    };
    if let Some(folder) = process.greeting.sessions.clone() {
        shared.store.move_to(folder);
    }
    let _unclaimed = process.gateway.listen(pass_unclaimed(shared.clone(), process.gateway.clone()));
    shared.link.send_replace(Link::Up(process.gateway.clone()));
    shared.set_status(Status::Ready);
    if let Some(order) = order.take() {
        order.reply.send(Ok(()));
    }
    tokio::select! {
        next = orders.recv() => {
            shared.link.send_replace(Link::Waiting(None));
            // A frozen process gets no time to save, since it would not use it.
            let ping = process.gateway.request("dtui/ping", json!({}));
            let answers = tokio::select! {
                answer = tokio::time::timeout(Duration::from_secs(3), ping) => answer.is_ok(),
                _ = process.serve() => false,
            };
            if answers { process.stop().await } else { drop(process.end(Duration::ZERO).await) }
            Ending::Ordered(next)
        }
        frozen = process.serve() => {
            let account = process.end(if frozen { Duration::ZERO } else { Duration::from_secs(1) }).await;
            Ending::Died(if frozen { tr!("dsh stopped answering") } else { tr!("dsh ended with %s", account) })
        }
    }
}

async fn start(shared: &Shared, install: bool) -> Result<Process, NoStart> {
    if install {
        let progress =
            |message| shared.set_status(Status::Installing { message: shared.secrets.scrub(message) });
        let installed = launch::install(&shared.launch.paths, progress).await;
        installed.map_err(|error| NoStart::Missing(shared.secrets.scrub(format!("{error:#}"))))?;
    }
    shared.set_status(Status::Starting);
    Process::start(shared, &home::folder(&shared.launch)).await
}

fn give_up(shared: &Shared, why: NoStart, order: Option<Order>) {
    let (NoStart::Missing(message) | NoStart::Failed(message)) = &why;
    let message = message.trim_end().to_owned();
    let status = match why {
        NoStart::Missing(_) => Status::NeedsInstall { message: message.clone() },
        NoStart::Failed(_) => {
            shared.link.send_replace(Link::Down(message.clone()));
            Status::Failed { message: message.clone() }
        }
    };
    shared.set_status(status);
    if let Some(order) = order {
        order.reply.send(Err(message));
    }
}

/// An ask that no open session would show is passed on, so that dsh refuses it and does not wait forever.
fn pass_unclaimed(shared: Arc<Shared>, gateway: Gateway) -> Sink<Arc<Broadcast>> {
    Sink::new(move |broadcast: Arc<Broadcast>| {
        if let Broadcast::Waterfall { event_id, agent_id, .. } = &*broadcast
            && !shared.is_claimed(agent_id)
        {
            gateway.answer(event_id, json!({ "kind": "next" }));
        }
    })
}
