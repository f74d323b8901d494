//! What the sessions, queries and supervisor of one dsh process share.

use std::collections::HashMap;
use std::sync::{Arc, Once};

use parking_lot::Mutex;
use tokio::sync::watch;

use super::endpoint::Endpoint;
use super::gateway::Gateway;
use super::home;
use super::store::Store;
use crate::base::Sink;
use crate::harness::child::Secrets;
use crate::harness::permission::PermissionStore;
use crate::harness::{Launch, QueryResult, Report, SessionId, Status, Update};

/// The state of the process, as sessions and queries see it.
#[derive(Clone)]
pub enum Link {
    /// On its way, with what became of the previous process if that was not asked to stop.
    Waiting(Option<String>),
    Up(Gateway),
    Down(String),
}

/// The state of one process, and what it has in common with the agent's others.
pub struct Shared {
    pub launch: Launch,
    pub endpoint: Endpoint,
    pub report: Sink<Report>,
    pub link: watch::Sender<Link>,
    pub status: Mutex<Option<Status>>,
    pub store: Arc<Store>,
    pub permissions: Arc<PermissionStore>,
    /// Masked in diagnostics and replies.
    pub secrets: Secrets,
    /// Masked in the conversation too.
    pub keys: Secrets,
    /// The stored session that each open one has taken for writing.
    pub claims: Mutex<HashMap<SessionId, String>>,
    /// How many sessions are being let go of. One of them may be the next to be opened.
    pub closing: watch::Sender<usize>,
    pub sandbox_checked: Arc<Once>,
}

impl Shared {
    pub fn new(launch: Launch, report: Sink<Report>) -> Self {
        let (secrets, keys) = home::credentials(&launch);
        Self {
            permissions: Arc::new(PermissionStore::new(launch.paths.state.join("permissions/dsh"))),
            store: Arc::new(Store::new(home::sessions_folder(&launch), &home::folder(&launch))),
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
    pub fn with_endpoint(&self, endpoint: Endpoint) -> Self {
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

    pub fn set_status(&self, status: Status) {
        if self.status.lock().replace(status.clone()).as_ref() != Some(&status) {
            self.report.send(Report::Status(status));
        }
    }

    pub fn is_claimed(&self, session: &str) -> bool {
        self.claims.lock().values().any(|claimed| claimed == session)
    }

    /// Waits for dsh to be ready; fails if it has been given up on.
    pub async fn gateway(&self) -> Result<Gateway, String> {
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

    /// Where the reply to a query goes, to be masked and reported.
    pub fn reply_to(&self, session_id: SessionId, ticket: u64) -> Sink<QueryResult> {
        let (secrets, keys) = (self.secrets.clone(), self.keys.clone());
        self.report.adapt(move |result: QueryResult| {
            let result = result.and_then(|reply| reply.masked(&keys)).map_err(|reason| secrets.scrub(reason));
            Report::Session(session_id, Update::Reply { ticket, result })
        })
    }
}
