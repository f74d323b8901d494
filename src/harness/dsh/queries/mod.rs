//! Answers to `ctx.request`. Each query is a task of its own.

pub mod models;
pub mod permissions;
pub mod plugins;
mod sessions;
mod task;

use std::sync::Arc;

use serde_json::{Value, json};

use self::task::{Context, Tasks};
pub use self::task::{QuerySession, child_address, no_session};
use super::facts::{self, text};
use super::gateway::Gateway;
use super::shared::Shared;
use crate::base::Sink;
use crate::harness::child::env_files;
use crate::harness::mask::{HARMLESS, Mask};
use crate::harness::permission;
use crate::harness::query::Dispatch;
use crate::harness::query::method::*;
use crate::harness::query::reply::JobOutput;
use crate::harness::{QueryResult, Status};
use crate::log::AgentCommand;
use crate::tr;

pub fn no_sandbox() -> String {
    tr!("dsh has no sandbox, so it will refuse to run commands.")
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
    Dispatch::answer(query, reply, |dispatch| table(dispatch, &shared, subject));
}

pub fn table(dispatch: &mut Dispatch, shared: &Arc<Shared>, subject: Option<QuerySession>) {
    let mut tasks = Tasks { dispatch, shared, subject };
    tasks.on(async |cx, SetCredential { name, value }| set_credential(&cx, &name, value.trim()).await);
    tasks.on(async |cx, RunCommand { line }| match permission::selected_by(&line) {
        Some(name) => select_permission(&cx, name).await,
        None => run_command(&cx.gateway, cx.unblocked()?, &line).await,
    });

    tasks.on_stored(async |shared, ListSessions {}| sessions::list(&shared).await);
    tasks.on_stored(async |shared, PreviewSession { id }| sessions::preview(&shared, &id).await);
    tasks.on_stored(sessions::search);
    tasks.on(async |cx, RenameSession { id, title }| {
        sessions::rename(&cx.shared, &cx.gateway, id.as_deref().map_or(cx.session(), Ok)?, &title).await
    });
    tasks.on(async |cx, Flush {}| cx.tell("dtui/flush", json!({ "sessionId": cx.session()? })).await);
    tasks.on(async |cx, Export { path }| {
        sessions::export(&cx.shared, &cx.gateway, cx.session()?, &path).await
    });
    tasks
        .on(async |cx, Fork { before }| sessions::fork(&cx.shared, &cx.gateway, cx.session()?, before).await);
    tasks.on(async |cx, MoveSession { cwd }| {
        sessions::move_to(&cx.shared, &cx.gateway, cx.session()?, cwd.as_deref()).await
    });

    tasks.on(async |cx, ListModels {}| models::list(&cx.shared, &cx.gateway).await);
    tasks.on(async |cx, model: SelectModel| {
        models::select(&cx.shared, &cx.gateway, cx.session()?, model).await
    });
    tasks.on(async |cx, ListPermissions {}| permissions::list(&cx.gateway).await);
    tasks.on(async |cx, SelectPermission { name }| select_permission(&cx, &name).await.map(drop));

    tasks.on(async |cx, SetGoal { objective }| match objective {
        Some(objective) => set_goal(&cx.gateway, cx.unblocked()?, &objective).await,
        None => run_command(&cx.gateway, cx.unblocked()?, "/goal clear").await.map(drop),
    });
    tasks.on(async |cx, CancelJob { id }| {
        cx.tell("job/kill", json!({ "request": { "sessionId": cx.session()?, "jobId": id } })).await
    });
    tasks.on(async |cx, ReadJob { id, cursor }| {
        job_output(&cx.shared, &cx.gateway, cx.session()?, &id, cursor).await
    });
    tasks.on(async |cx, PromptSubagent { id, text }| {
        cx.unblocked()?;
        let mut request = cx.child(&id)?;
        request["requestId"] = uuid::Uuid::new_v4().to_string().into();
        request["delivery"] = "queue".into();
        request["content"] = json!([{ "type": "text", "text": text }]);
        cx.tell("subagents/prompt", json!({ "request": request })).await
    });
    tasks.on(async |cx, InterruptSubagent { id }| {
        cx.tell("subagents/interruptByParent", cx.child(&id)?).await
    });

    tasks.on(async |cx, ListSkills {}| {
        let args = json!({ "request": { "sessionId": cx.session()? } });
        ListSkills::decode(cx.gateway.request("skills/list", args).await?["skills"].clone())
    });
    tasks.on(async |cx, ListTools {}| plugins::tools(&cx.gateway, cx.session().ok()).await);
    tasks.on(async |cx, ListPlugins {}| plugins::list(&cx.shared, &cx.gateway).await);
    tasks.on(async |cx, EnablePlugin { id, enabled }| {
        plugins::enable(&cx.shared, &cx.gateway, &id, enabled).await
    });
    tasks.on(async |cx, ReadAttachment { id }| {
        let args = json!({ "request": { "sessionId": cx.session()?, "attachmentId": id } });
        ReadAttachment::decode(cx.gateway.request("session/attachment", args).await?)
    });
    tasks.on(async |cx, Confine { argv }| {
        let args = json!({ "sessionId": cx.unblocked()?, "argv": argv });
        Confine::decode(cx.gateway.request("dtui/confine", args).await?)
    });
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

async fn set_credential(
    Context { shared, gateway, .. }: &Context,
    name: &str,
    value: &str,
) -> Result<(), String> {
    shared.secrets.add(value);
    shared.keys.add(value);
    gateway.request("credentials/set", json!({ "ref": name, "value": value })).await?;
    shared.set_status(Status::Ready);
    Ok(())
}

async fn select_permission(cx: &Context, name: &str) -> Result<Option<String>, String> {
    let QuerySession { id, blocked, .. } = cx.subject()?;
    permissions::remember(&cx.shared, &cx.gateway, id, name).await?;
    let ran = run_command(&cx.gateway, id, &format!("/permission {name}")).await?;
    blocked.lock().take();
    Ok(ran)
}

async fn run_command(gateway: &Gateway, session: &str, line: &str) -> Result<Option<String>, String> {
    let args = json!({ "agentId": session, "line": line, "submittedAttachments": [] });
    let ran = gateway.request("commands/execute", args).await?;
    match ran["result"]["kind"].as_str() {
        None => Err(tr!("dsh has no command %s", line.split_whitespace().next().unwrap_or(line))),
        Some("success") => Ok(text(&ran["result"]["text"])),
        Some(_) => Err(text(&ran["result"]["text"]).unwrap_or_else(|| tr!("%s failed", line))),
    }
}

/// dsh keeps one goal, and refuses a second while the first is open.
async fn set_goal(gateway: &Gateway, session: &str, objective: &str) -> Result<(), String> {
    let current = gateway.request("goals/get", json!({ "agentId": session })).await?;
    if current["phase"].as_str().is_some_and(|phase| phase != "complete") {
        let reference = json!({ "id": current["id"], "revision": current["revision"] });
        gateway.request("goals/clear", json!({ "agentId": session, "ref": reference })).await?;
    }
    gateway
        .request("goals/create", json!({ "agentId": session, "request": { "objective": objective } }))
        .await?;
    Ok(())
}

/// What the mask holds back is left for the next reply, where the key will be whole.
async fn job_output(
    shared: &Shared,
    gateway: &Gateway,
    session: &str,
    job: &str,
    cursor: Option<u64>,
) -> Result<JobOutput, String> {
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
            return Ok(JobOutput { text, cursor, done: false });
        }
    }
    Ok(JobOutput { text: mask.finish(&shared.keys), cursor, done: true })
}
