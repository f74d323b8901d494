//! Answers to `ctx.request`. `harness/query.rs` gives the shape of each.

pub mod models;
pub mod permissions;
pub mod plugins;
mod sessions;

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::facts::{self, text};
use super::gateway::Gateway;
use super::shared::{QueryResult, Shared};
use super::subagents::Subagents;
use crate::base::Sink;
use crate::harness::child::env_files;
use crate::harness::mask::{HARMLESS, Mask};
use crate::harness::{Query, Status};
use crate::log::AgentCommand;
use crate::tr;

pub fn no_session() -> String {
    tr!("No session is open")
}

pub fn no_sandbox() -> String {
    tr!("dsh has no sandbox, so it will refuse to run commands.")
}

pub const METHODS: [&str; 26] = [
    "agent.install",
    "agent.restart",
    "credentials.set",
    "command.run",
    "sessions.list",
    "sessions.search",
    "sessions.preview",
    "sessions.rename",
    "session.flush",
    "session.export",
    "session.fork",
    "models.list",
    "models.select",
    "permissions.list",
    "permissions.select",
    "goal.set",
    "jobs.cancel",
    "jobs.output",
    "subagents.prompt",
    "subagents.interrupt",
    "skills.list",
    "tools.list",
    "plugins.list",
    "plugins.enable",
    "attachment.read",
    "sandbox.confine",
];

/// The session that a query was made in.
pub struct QuerySession {
    pub id: String,
    pub subagents: Subagents,
    /// Why the session takes no prompt, until a permission is selected.
    pub blocked: Arc<Mutex<Option<String>>>,
}

/// Whether `query` is about no particular session, and so need not wait for one to open.
pub fn is_general(query: &Query) -> bool {
    matches!(
        query,
        Query::SetCredential { .. }
            | Query::ListSessions {}
            | Query::SearchSessions { .. }
            | Query::PreviewSession { .. }
            | Query::RenameSession { id: Some(_), .. }
    )
}

/// The methods whose replies one of dsh's notices puts out of date.
pub fn made_stale_by(event: &str) -> &'static [&'static str] {
    match event {
        "api-session/activity" => &["sessions.list"],
        "plugin-manager/changed" => &["plugins.list", "tools.list", "skills.list"],
        "llm/adapters-updated" | "credentials/reference-updated" => &["models.list"],
        "permission-presets/catalog-changed" => &["permissions.list"],
        _ => &[],
    }
}

pub fn spawn(shared: Arc<Shared>, subject: Option<QuerySession>, query: Query, reply: Sink<QueryResult>) {
    tokio::spawn(async move {
        // These are used, and not shown: a mask would break them.
        let verbatim = matches!(query, Query::Confine { .. } | Query::ReadAttachment { .. });
        let mut result = answer(&shared, subject.as_ref(), query).await;
        if let (Ok(value), false) = (&mut result, verbatim) {
            shared.keys.scrub_value(value);
        }
        reply.send(result);
    });
}

async fn answer(shared: &Arc<Shared>, subject: Option<&QuerySession>, query: Query) -> QueryResult {
    let gateway = match query {
        Query::ListSessions {} => return sessions::list(shared).await,
        Query::PreviewSession { id } => return sessions::preview(shared, &id).await,
        _ => &shared.gateway().await?,
    };
    let session = subject.map(|subject| subject.id.as_str()).ok_or_else(no_session);
    if let Some(QuerySession { id, blocked, .. }) = subject {
        if let Some(name) = permissions::selected_by(&query) {
            permissions::remember(shared, gateway, id, name).await?;
            let ran = run_command(gateway, id, &format!("/permission {name}")).await?;
            blocked.lock().take();
            return Ok(ran);
        }
        let can_start_turn =
            matches!(query, Query::RunCommand { .. } | Query::SetGoal { .. } | Query::PromptSubagent { .. });
        // A pane would get the wrong sandbox, too.
        if (can_start_turn || matches!(query, Query::Confine { .. }))
            && let Some(reason) = blocked.lock().clone()
        {
            return Err(reason);
        }
    }
    let child = |id: &str| match subject.and_then(|subject| subject.subagents.parent_of(id)) {
        Some(parent) => Ok(child_address(parent, id)),
        None => Err(tr!("This session has no subagent %s", id)),
    };
    let (method, args) = match query {
        Query::SetCredential { name, value } => {
            return set_credential(shared, gateway, &name, value.trim()).await;
        }
        Query::RunCommand { line } => return run_command(gateway, session?, &line).await,
        Query::SearchSessions { text } => return sessions::search(shared, gateway, &text).await,
        Query::RenameSession { id, title } => {
            return sessions::rename(shared, gateway, id.as_deref().map_or(session, Ok)?, &title).await;
        }
        Query::Export { path } => return sessions::export(shared, gateway, session?, &path).await,
        Query::Fork { before } => return sessions::fork(shared, gateway, session?, before).await,
        Query::ListModels {} => return models::list(shared, gateway).await,
        Query::SelectModel { provider, id, effort } => {
            return models::select(shared, gateway, session?, provider, id, effort).await;
        }
        Query::ListPermissions {} => return permissions::list(gateway).await,
        Query::SelectPermission { .. } => return Err(no_session()),
        Query::SetGoal { objective: None } => return run_command(gateway, session?, "/goal clear").await,
        Query::SetGoal { objective: Some(objective) } => {
            return set_goal(gateway, session?, &objective).await;
        }
        Query::JobOutput { id, cursor } => return job_output(shared, gateway, session?, &id, cursor).await,
        Query::ListSkills {} => {
            let listed =
                gateway.request("skills/list", json!({ "request": { "sessionId": session? } })).await?;
            return Ok(listed["skills"].clone());
        }
        Query::ListTools {} => return plugins::tools(gateway, session.ok()).await,
        Query::ListPlugins {} => return Ok(json!(plugins::list(shared, gateway).await?)),
        Query::EnablePlugin { id, enabled } => return plugins::enable(shared, gateway, &id, enabled).await,

        Query::Flush {} => ("dtui/flush", json!({ "sessionId": session? })),
        Query::CancelJob { id } => ("job/kill", json!({ "request": { "sessionId": session?, "jobId": id } })),
        Query::PromptSubagent { id, text } => {
            let mut request = child(&id)?;
            request["requestId"] = uuid::Uuid::new_v4().to_string().into();
            request["delivery"] = "queue".into();
            request["content"] = json!([{ "type": "text", "text": text }]);
            ("subagents/prompt", json!({ "request": request }))
        }
        Query::InterruptSubagent { id } => ("subagents/interruptByParent", child(&id)?),
        Query::ReadAttachment { id } => {
            ("session/attachment", json!({ "request": { "sessionId": session?, "attachmentId": id } }))
        }
        Query::Confine { argv } => ("dtui/confine", json!({ "sessionId": session?, "argv": argv })),
        _ => return Err(tr!("dsh does not offer this")),
    };
    Ok(gateway.request(method, args).await?)
}

pub fn child_address(parent: &str, child: &str) -> Value {
    json!({ "parentSessionId": parent, "childSessionId": child, "mode": "continuable" })
}

/// The session's slash commands and skills. A profile may lack either.
pub fn commands(gateway: &Gateway, session: &str) -> impl Future<Output = Vec<AgentCommand>> + use<> {
    let commands = gateway.request("commands/list", json!({ "agentId": session }));
    let skills = gateway.request("skills/list", json!({ "request": { "sessionId": session } }));
    async { facts::commands(&commands.await.unwrap_or_default(), &skills.await.unwrap_or_default()) }
}

/// What to do about [`no_sandbox`], if it is so.
pub fn sandbox_remedy(gateway: &Gateway) -> impl Future<Output = Option<String>> + use<> {
    let confined = gateway.request("dtui/confine", json!({ "argv": ["true"] }));
    async {
        let failure = confined.await.err().filter(|failure| !failure.is_lost())?;
        Some(match which::which("bwrap") {
            _ if !cfg!(target_os = "linux") => failure.message,
            Ok(_) => tr!("Allow unprivileged user namespaces: bwrap is installed, but cannot run."),
            Err(_) => tr!("Install bubblewrap (bwrap) with your package manager, then restart dtui."),
        })
    }
}

async fn set_credential(shared: &Shared, gateway: &Gateway, name: &str, value: &str) -> QueryResult {
    shared.secrets.add(value);
    shared.keys.add(value);
    gateway.request("credentials/set", json!({ "ref": name, "value": value })).await?;
    shared.set_status(Status::Ready);
    Ok(Value::Null)
}

async fn run_command(gateway: &Gateway, session: &str, line: &str) -> QueryResult {
    let args = json!({ "agentId": session, "line": line, "submittedAttachments": [] });
    let ran = gateway.request("commands/execute", args).await?;
    match ran["result"]["kind"].as_str() {
        None => Err(tr!("dsh has no command %s", line.split_whitespace().next().unwrap_or(line))),
        Some("success") => Ok(ran["result"]["text"].clone()),
        Some(_) => Err(text(&ran["result"]["text"]).unwrap_or_else(|| tr!("%s failed", line))),
    }
}

/// dsh keeps one goal, and refuses a second while the first is open.
async fn set_goal(gateway: &Gateway, session: &str, objective: &str) -> QueryResult {
    let current = gateway.request("goals/get", json!({ "agentId": session })).await?;
    if current["phase"].as_str().is_some_and(|phase| phase != "complete") {
        let reference = json!({ "id": current["id"], "revision": current["revision"] });
        gateway.request("goals/clear", json!({ "agentId": session, "ref": reference })).await?;
    }
    gateway
        .request("goals/create", json!({ "agentId": session, "request": { "objective": objective } }))
        .await?;
    Ok(Value::Null)
}

/// What the mask holds back is left for the next reply, where the key will be whole.
async fn job_output(
    shared: &Shared,
    gateway: &Gateway,
    session: &str,
    job: &str,
    cursor: Option<u64>,
) -> QueryResult {
    let mut cursor = cursor.unwrap_or(0);
    // The last reply may have ended in the first bytes of a key.
    let from = cursor.saturating_sub(HARMLESS as u64);
    let request = json!({ "sessionId": session, "jobId": job, "from": from });
    let mut stream = gateway.read_stream("job/follow", json!({ "request": request }));
    let mut mask = Mask::default();
    while let Some(item) = stream.next().await? {
        let item: Value = serde_json::from_str(item.get()).unwrap_or_default();
        let Some((start, next)) = item["chunks"][0]["at"].as_u64().zip(item["next"].as_u64()) else {
            continue;
        };
        // dsh sends the whole of the chunk that `from` is in.
        let more = facts::job_output(&item);
        env_files::refresh();
        let [seen, new] = [from, cursor].map(|at| more.ceil_char_boundary(at.saturating_sub(start) as usize));
        mask.feed(&shared.keys, more[seen..new].into());
        let text = mask.feed(&shared.keys, more[new..].into());
        cursor = cursor.max(next);
        if !text.is_empty() {
            let cursor = cursor.saturating_sub(mask.held() as u64);
            return Ok(json!({ "text": text, "cursor": cursor, "done": false }));
        }
    }
    Ok(json!({ "text": mask.finish(&shared.keys), "cursor": cursor, "done": true }))
}
