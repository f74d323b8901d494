//! An agent's dsh processes. dsh takes its endpoint as it starts, so there is one process for each that is in use.

use std::collections::HashSet;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::mpsc::{self, UnboundedSender};
use tokio::task::JoinSet;

use super::endpoint::Endpoint;
use super::shared::Shared;
use super::supervisor::{self, Order};
use crate::base::Sink;
use crate::harness::query::Dispatch;
use crate::harness::query::method::{Install, Restart};
use crate::harness::{Report, SessionId};

/// A supervised process. Each session holds the one that it uses, which keeps the pool from stopping it.
pub struct Server {
    pub shared: Arc<Shared>,
    /// The process stops when this is dropped.
    orders: Mutex<Option<UnboundedSender<Order>>>,
}

pub struct Pool {
    /// What the state of each process is made from. It has no process itself.
    template: Arc<Shared>,
    /// Oldest first.
    servers: Mutex<Vec<Arc<Server>>>,
    supervisors: Mutex<JoinSet<()>>,
    warned: Mutex<HashSet<String>>,
}

impl Pool {
    pub fn new(template: Arc<Shared>) -> Self {
        Self { template, servers: Mutex::default(), supervisors: Mutex::default(), warned: Mutex::default() }
    }

    /// The process for `endpoint`, which is started if there is none.
    pub fn server(&self, endpoint: Endpoint) -> Arc<Server> {
        let mut servers = self.servers.lock();
        if let Some(server) = servers.iter().find(|server| server.shared.endpoint == endpoint) {
            return server.clone();
        }
        let shared = Arc::new(self.template.with_endpoint(endpoint));
        let (orders, pending_orders) = mpsc::unbounded_channel();
        self.supervisors.lock().spawn(supervisor::supervise(shared.clone(), pending_orders));
        let server = Arc::new(Server { shared, orders: Mutex::new(Some(orders)) });
        servers.push(server.clone());
        server
    }

    /// A process for work that reaches no model.
    pub fn any(&self) -> Arc<Server> {
        let newest = self.servers.lock().last().cloned();
        newest.unwrap_or_else(|| self.server(Endpoint::default()))
    }

    /// The process in which `session` is open for writing.
    pub fn holder(&self, session: &str) -> Option<Arc<Server>> {
        self.servers.lock().iter().find(|server| server.shared.is_claimed(session)).cloned()
    }

    pub fn drop_claim(&self, session_id: SessionId) {
        for server in self.servers.lock().iter() {
            server.shared.claims.lock().remove(&session_id);
        }
    }

    /// Stops the processes that no session uses. If none is used, the newest stays for the next session.
    pub fn stop_unused(&self) {
        let mut servers = self.servers.lock();
        let is_used = |server: &Arc<Server>| Arc::strong_count(server) > 1;
        let before = servers.len();
        if servers.iter().any(is_used) {
            servers.retain(is_used);
        } else {
            servers.drain(..before.saturating_sub(1));
        }
        // The agent's status may have come from a process that is now gone.
        if servers.len() < before
            && let Some(status) = servers.last().and_then(|server| server.shared.status.lock().clone())
        {
            self.template.report.send(Report::Status(status));
        }
    }

    /// The queries that are about the processes themselves.
    pub fn queries(&self, dispatch: &mut Dispatch) {
        dispatch.on_later(|Install {}, reply| self.restart(true, reply));
        dispatch.on_later(|Restart {}, reply| self.restart(false, reply));
    }

    /// Replaces every process. `reply` learns whether the newest became ready.
    fn restart(&self, install: bool, reply: Sink<Result<(), String>>) {
        let mut reply = Some(reply);
        for server in self.servers.lock().iter().rev() {
            if let Some(orders) = &*server.orders.lock() {
                drop(orders.send(Order { install, reply: reply.take().unwrap_or_else(|| Sink::new(drop)) }));
            }
        }
    }

    pub fn warn_once(&self, warning: String) {
        if self.warned.lock().insert(warning.clone()) {
            self.template.report.send(Report::Warning(warning));
        }
    }

    /// Returns when every process has ended, even one that a session still holds.
    pub async fn stop(&self) {
        for server in self.servers.lock().drain(..) {
            server.orders.lock().take();
        }
        let mut supervisors = std::mem::take(&mut *self.supervisors.lock());
        while supervisors.join_next().await.is_some() {}
    }
}
