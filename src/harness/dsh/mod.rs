//! DeepSeek Harness, driven through its own gateway over the standard input and output of a process.
//!
//! There is a process for each endpoint in use, which a supervisor keeps alive. Each open session is a task
//! that outlives restarts, and each query is a task of its own.

mod blocking;
mod check;
pub mod endpoint;
mod events;
mod facts;
mod folder;
mod gateway;
mod history;
mod home;
mod injected;
mod launch;
mod pool;
mod process;
mod queries;
mod session;
mod shared;
mod store;
mod subagents;
mod supervisor;
mod tasks;
mod tools;
mod turn;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc::{self, UnboundedSender};

pub use self::check::check;
use self::endpoint::ProjectEnv;
pub use self::launch::is_same_process;
use self::pool::Pool;
use self::shared::Shared;
use super::query::Dispatch;
use super::{Launch, Query, Report, Request, Requests, SessionId, refuse};
use crate::base::Sink;

/// How long sessions get to cancel and save before the process is stopped under them.
const CLOSE_GRACE: Duration = Duration::from_secs(4);

struct Open {
    requests: UnboundedSender<Request>,
    task: tokio::task::JoinHandle<()>,
}

pub async fn run(launch: Launch, mut requests: Requests, report: Sink<Report>) {
    let shared = Arc::new(Shared::new(launch, report));
    let pool = Arc::new(Pool::new(shared.clone()));
    // The first session is most likely of this folder. Starting a process sends nothing.
    let expected = ProjectEnv::read(&shared.launch.paths, &shared.launch.cwd).resolve(&shared.launch);
    pool.server(expected.unwrap_or_default().endpoint);
    let mut sessions: HashMap<SessionId, Open> = HashMap::new();
    while let Some((session_id, request)) = requests.recv().await {
        let session = sessions.get(&session_id).filter(|session| !session.requests.is_closed());
        match (request, session) {
            (Request::Open(target), _) => {
                close(&shared, &pool, session_id, &mut sessions);
                let (requests, inbox) = mpsc::unbounded_channel();
                let task = tokio::spawn(session::run(pool.clone(), session_id, target, inbox));
                sessions.insert(session_id, Open { requests, task });
            }
            (Request::Close, _) => close(&shared, &pool, session_id, &mut sessions),
            (Request::Query { ticket, query: query @ (Query::Install {} | Query::Restart {}) }, _) => {
                Dispatch::answer(query, shared.reply_to(session_id, ticket), |dispatch| {
                    pool.queries(dispatch)
                });
            }
            (Request::Query { ticket, query }, session)
                if session.is_none() || queries::is_general(&query) =>
            {
                let holder = match &query {
                    Query::RenameSession { id: Some(id), .. } => pool.holder(id),
                    _ => None,
                };
                let server = holder.unwrap_or_else(|| pool.any());
                queries::spawn(server.shared.clone(), None, query, shared.reply_to(session_id, ticket));
            }
            (request, Some(session)) => drop(session.requests.send(request)),
            (request, None) => refuse(&shared.report, session_id, request, &queries::no_session()),
        }
    }
    for session_id in sessions.keys().copied().collect::<Vec<_>>() {
        close(&shared, &pool, session_id, &mut sessions);
    }
    drop(tokio::time::timeout(CLOSE_GRACE, shared.closing.subscribe().wait_for(|count| *count == 0)).await);
    pool.stop().await;
}

/// A session closes when its requests end.
fn close(
    shared: &Arc<Shared>,
    pool: &Arc<Pool>,
    session_id: SessionId,
    sessions: &mut HashMap<SessionId, Open>,
) {
    let Some(Open { task, .. }) = sessions.remove(&session_id) else { return };
    pool.drop_claim(session_id);
    shared.closing.send_modify(|count| *count += 1);
    let (shared, pool) = (shared.clone(), pool.clone());
    tokio::spawn(async move {
        drop(task.await);
        pool.stop_unused();
        shared.closing.send_modify(|count| *count -= 1);
    });
}
