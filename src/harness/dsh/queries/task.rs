//! Running the handler of a query as a task, and what it has to work with.

use std::pin::Pin;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::harness::dsh::gateway::Gateway;
use crate::harness::dsh::shared::Shared;
use crate::harness::dsh::subagents::Subagents;
use crate::harness::query::{Dispatch, Method, Responder};
use crate::tr;

/// The session that a query was made in.
#[derive(Clone)]
pub struct QuerySession {
    pub id: String,
    pub subagents: Subagents,
    /// Why the session takes no prompt, until a permission is selected.
    pub blocked: Arc<Mutex<Option<String>>>,
}

pub struct Context {
    pub shared: Arc<Shared>,
    pub gateway: Gateway,
    subject: Option<QuerySession>,
}

pub struct Tasks<'a> {
    pub dispatch: &'a mut Dispatch,
    pub shared: &'a Arc<Shared>,
    pub subject: Option<QuerySession>,
}

pub fn no_session() -> String {
    tr!("No session is open")
}

pub fn child_address(parent: &str, child: &str) -> Value {
    json!({ "parentSessionId": parent, "childSessionId": child, "mode": "continuable" })
}

impl Context {
    pub fn subject(&self) -> Result<&QuerySession, String> {
        self.subject.as_ref().ok_or_else(no_session)
    }

    pub fn session(&self) -> Result<&str, String> {
        Ok(&self.subject()?.id)
    }

    /// The session's id, for what could start a turn or a pane under the wrong permission.
    pub fn unblocked(&self) -> Result<&str, String> {
        self.subject()?.blocked.lock().clone().map_or(self.session(), Err)
    }

    pub fn child(&self, id: &str) -> Result<Value, String> {
        let parent = self.subject()?.subagents.parent_of(id);
        Ok(child_address(parent.ok_or_else(|| tr!("This session has no subagent %s", id))?, id))
    }

    /// Makes a call whose result is not wanted.
    pub async fn tell(&self, method: &'static str, args: Value) -> Result<(), String> {
        self.gateway.request(method, args).await?;
        Ok(())
    }
}

impl Tasks<'_> {
    /// For a handler that waits until dsh is ready.
    pub fn on<M: Method, F>(&mut self, handler: impl FnOnce(Context, M) -> F + Send + 'static)
    where
        F: Future<Output = Result<M::Reply, String>> + Send,
    {
        let subject = self.subject.clone();
        self.on_stored(|shared, method: M| async move {
            let gateway = shared.gateway().await?;
            handler(Context { shared, gateway, subject }, method).await
        });
    }

    /// For a handler that reads dsh's files, and so need not wait for it.
    pub fn on_stored<M: Method, F>(&mut self, handler: impl FnOnce(Arc<Shared>, M) -> F)
    where
        F: Future<Output = Result<M::Reply, String>> + Send + 'static,
    {
        self.dispatch.on_later(|method: M, reply: Responder<M>| {
            let result = handler(self.shared.clone(), method);
            // With one type for all tasks, the binary has one copy of tokio's code for them.
            let task: Pin<Box<dyn Future<Output = ()> + Send>> =
                Box::pin(async move { reply.send(result.await) });
            tokio::spawn(task);
        });
    }
}
