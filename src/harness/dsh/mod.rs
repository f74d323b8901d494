//! DeepSeek Harness, driven through its own gateway over the standard input and output of a process.
//!
//! There is a process for each endpoint in use, which a supervisor keeps alive. Each open session is a task
//! that outlives restarts, and each query is a task of its own.

mod check;
pub mod endpoint;
mod events;
mod facts;
mod folder;
mod gateway;
mod history;
mod launch;
mod pool;
mod process;
mod queries;
mod session;
mod store;
mod supervisor;
mod tools;

use std::collections::HashMap;
use std::sync::{Arc, Once};
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::mpsc::{self, UnboundedSender};
use tokio::sync::watch;

pub use self::check::check;
use self::endpoint::{Endpoint, ProjectEnv};
use self::gateway::Gateway;
pub use self::launch::is_same_process;
use self::pool::Pool;
use self::store::Store;
use self::supervisor::Link;
use super::child::Secrets;
use super::permission::PermissionStore;
use super::{Launch, Query, Report, Request, Requests, Slot, Status, Update, refuse};
use crate::base::Sink;

/// How long sessions get to cancel and save before the process is stopped under them.
const CLOSE_GRACE: Duration = Duration::from_secs(4);

/// The state of one process, and what it has in common with the agent's others.
struct Shared {
    launch: Launch,
    endpoint: Endpoint,
    report: Sink<Report>,
    link: watch::Sender<Link>,
    status: Mutex<Option<Status>>,
    store: Arc<Store>,
    permissions: Arc<PermissionStore>,
    /// Masked in diagnostics and replies.
    secrets: Secrets,
    /// Masked in the conversation too.
    keys: Secrets,
    /// The session that each slot has taken for writing.
    claims: Mutex<HashMap<Slot, String>>,
    /// How many sessions are being let go of. One of them may be the next to be opened.
    closing: watch::Sender<usize>,
    sandbox_checked: Arc<Once>,
}

impl Shared {
    fn new(launch: Launch, report: Sink<Report>) -> Self {
        let (secrets, keys) = launch::credentials(&launch);
        Self {
            permissions: Arc::new(PermissionStore::new(launch.paths.state.join("permissions/dsh"))),
            store: Arc::new(Store::new(launch::sessions_folder(&launch), &launch::home(&launch))),
            endpoint: Endpoint::default(),
            link: watch::Sender::new(Link::Waiting(None)),
            claims: Mutex::default(),
            status: Mutex::default(),
            closing: watch::Sender::new(0),
            sandbox_checked: Arc::new(Once::new()),
            launch,
            report,
            secrets,
            keys,
        }
    }

    /// The state of another process of the same agent.
    fn with_endpoint(&self, endpoint: Endpoint) -> Self {
        if let Some(key) = &endpoint.key {
            self.secrets.add(key);
            self.keys.add(key);
        }
        Self {
            endpoint,
            link: watch::Sender::new(Link::Waiting(None)),
            claims: Mutex::default(),
            status: Mutex::default(),
            launch: self.launch.clone(),
            report: self.report.clone(),
            store: self.store.clone(),
            permissions: self.permissions.clone(),
            secrets: self.secrets.clone(),
            keys: self.keys.clone(),
            closing: self.closing.clone(),
            sandbox_checked: self.sandbox_checked.clone(),
        }
    }

    fn set_status(&self, status: Status) {
        if self.status.lock().replace(status.clone()).as_ref() != Some(&status) {
            self.report.send(Report::Status(status));
        }
    }

    fn is_claimed(&self, session: &str) -> bool {
        self.claims.lock().values().any(|claimed| claimed == session)
    }

    /// Waits for dsh to be ready; fails if it has been given up on.
    async fn gateway(&self) -> Result<Gateway, String> {
        let mut link = self.link.subscribe();
        loop {
            match &*link.borrow_and_update() {
                Link::Up(gateway) if !gateway.is_closed() => return Ok(gateway.clone()),
                Link::Down(reason) => return Err(reason.clone()),
                Link::Up(_) | Link::Waiting(_) => {}
            }
            link.changed().await.map_err(|error| error.to_string())?;
        }
    }

    /// Where the reply to a query goes.
    fn reply_to(&self, slot: Slot, ticket: u64) -> Sink<Result<Value, String>> {
        let secrets = self.secrets.clone();
        self.report.adapt(move |result: Result<Value, String>| {
            Report::Session(
                slot,
                Update::Reply { ticket, result: result.map_err(|reason| secrets.scrub(reason)) },
            )
        })
    }
}

/// Runs file work off the thread that carries tokens.
async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T, String> {
    tokio::task::spawn_blocking(work).await.map_err(|error| error.to_string())
}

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
    let mut sessions: HashMap<Slot, Open> = HashMap::new();
    while let Some((slot, request)) = requests.recv().await {
        let session = sessions.get(&slot).filter(|session| !session.requests.is_closed());
        match (request, session) {
            (Request::Open(target), _) => {
                close(&shared, &pool, slot, &mut sessions);
                let (requests, inbox) = mpsc::unbounded_channel();
                let task = tokio::spawn(session::run(pool.clone(), slot, target, inbox));
                sessions.insert(slot, Open { requests, task });
            }
            (Request::Close, _) => close(&shared, &pool, slot, &mut sessions),
            (Request::Query { ticket, query: query @ (Query::Install {} | Query::Restart {}) }, _) => {
                pool.restart(query == Query::Install {}, shared.reply_to(slot, ticket));
            }
            (Request::Query { ticket, query }, session)
                if session.is_none() || queries::is_general(&query) =>
            {
                let holder = match &query {
                    Query::RenameSession { id: Some(id), .. } => pool.holder(id),
                    _ => None,
                };
                let server = holder.unwrap_or_else(|| pool.any());
                queries::spawn(server.shared.clone(), None, query, shared.reply_to(slot, ticket));
            }
            (request, Some(session)) => drop(session.requests.send(request)),
            (request, None) => refuse(&shared.report, slot, request, queries::NO_SESSION),
        }
    }
    for slot in sessions.keys().copied().collect::<Vec<_>>() {
        close(&shared, &pool, slot, &mut sessions);
    }
    drop(tokio::time::timeout(CLOSE_GRACE, shared.closing.subscribe().wait_for(|count| *count == 0)).await);
    pool.stop().await;
}

/// A session closes when its requests end.
fn close(shared: &Arc<Shared>, pool: &Arc<Pool>, slot: Slot, sessions: &mut HashMap<Slot, Open>) {
    let Some(Open { task, .. }) = sessions.remove(&slot) else { return };
    pool.drop_claim(slot);
    shared.closing.send_modify(|count| *count += 1);
    let (shared, pool) = (shared.clone(), pool.clone());
    tokio::spawn(async move {
        drop(task.await);
        pool.stop_unused();
        shared.closing.send_modify(|count| *count -= 1);
    });
}
