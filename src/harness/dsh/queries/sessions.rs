//! Queries about stored sessions: listing, searching, previewing, renaming, exporting and forking.

use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};

use super::permissions;
use crate::base::project::canonical;
use crate::harness::dsh::blocking::blocking;
use crate::harness::dsh::events::Kind;
use crate::harness::dsh::gateway::Gateway;
use crate::harness::dsh::history::{Batch, History, frames};
use crate::harness::dsh::shared::{Link, Shared};
use crate::harness::query::Method;
use crate::harness::query::method::{Fork, SearchSessions};
use crate::harness::query::reply::{Exported, Forked, SessionMatch, SessionPreview, SessionSummary};
use crate::harness::{path_text, resume};
use crate::log::Event;
use crate::tr;

const PREVIEW_RECORDS: usize = 60;

pub async fn list(shared: &Arc<Shared>) -> Result<Vec<SessionSummary>, String> {
    let reader = shared.clone();
    let mut sessions = blocking(move || reader.store.list(None)).await?;
    add_live_state(shared, sessions.iter_mut());
    Ok(sessions)
}

fn add_live_state<'a>(shared: &Shared, sessions: impl Iterator<Item = &'a mut SessionSummary>) {
    if let Link::Up(gateway) = &*shared.link.borrow() {
        for session in sessions {
            session.running = gateway.is_running(&session.id);
            session.title = gateway.title(&session.id).or(session.title.take());
        }
    }
}

pub async fn search(shared: Arc<Shared>, query: SearchSessions) -> Result<Vec<SessionMatch>, String> {
    let search = shared.store.searches.start(&query, &shared.keys)?;
    let mut found = {
        let shared = shared.clone();
        blocking(move || shared.store.search(&search, query.ids.as_deref(), &shared.keys)).await??
    };
    add_live_state(&shared, found.iter_mut().map(|found| &mut found.session));
    Ok(found)
}

pub async fn preview(shared: &Shared, id: &str) -> Result<SessionPreview, String> {
    let log =
        shared.store.log(id).ok_or(tr!("This session is stored in another format; resume it to read it"))?;
    let mut records = History::stored(&log, shared.keys.clone())?.page().await?.1.records;
    Ok(SessionPreview { records: records.split_off(records.len().saturating_sub(PREVIEW_RECORDS)) })
}

pub async fn rename(shared: &Shared, gateway: &Gateway, id: &str, title: &str) -> Result<(), String> {
    gateway.request("session/rename", json!({ "request": { "sessionId": id, "title": title } })).await?;
    release_unless_open(shared, gateway, id).await
}

pub async fn export(shared: &Shared, gateway: &Gateway, id: &str, path: &Path) -> Result<Exported, String> {
    gateway.request("dtui/flush", json!({ "sessionId": id })).await?;
    let (log, keys) = (shared.store.log(id), shared.keys.clone());
    let mut lines = log.and_then(|log| frames::forwards(&log).ok()).into_iter().flatten();
    if blocking(move || lines.any(|line| keys.found_in(&line))).await? {
        return Err(tr!(
            "This session holds an API key, which a raw export cannot mask. Export it as Markdown."
        ));
    }
    let path = shared.launch.resolve(path);
    let shown = path_text(&path)?;
    let cannot = |error: std::io::Error| match error.kind() {
        std::io::ErrorKind::AlreadyExists => tr!("%s already exists", path.display()),
        _ => tr!("Cannot write %s: %s", path.display(), error),
    };
    let draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path)).map_err(cannot)?;
    gateway.request("dtui/export", json!({ "sessionId": id, "path": path_text(draft.path())? })).await?;
    draft.persist_noclobber(&path).map_err(|failure| cannot(failure.error))?;
    Ok(Exported { path: shown.to_owned() })
}

pub async fn fork(
    shared: &Arc<Shared>,
    gateway: &Gateway,
    id: &str,
    before: Option<u64>,
) -> Result<Forked, String> {
    let mut request = json!({ "sessionId": id });
    if let Some(message) = before {
        request["atSeq"] = turn_start(shared, gateway, id, message).await?.saturating_sub(1).into();
    }
    let forked = gateway.request("session/fork", json!({ "request": request })).await?;
    finish_fork(shared, gateway, id, forked).await
}

/// dsh never changes a session's folder, which bounds its sandbox, so a fork takes the session's place.
pub async fn move_to(
    shared: &Arc<Shared>,
    gateway: &Gateway,
    id: &str,
    cwd: Option<&Path>,
) -> Result<Forked, String> {
    let cwd = canonical(&cwd.map_or_else(|| shared.launch.cwd.clone(), |cwd| shared.launch.resolve(cwd)));
    if !cwd.is_dir() {
        return Err(tr!("%s is not a folder", cwd.display()));
    }
    let forked =
        gateway.request("dtui/forkInto", json!({ "sessionId": id, "cwd": path_text(&cwd)? })).await?;
    finish_fork(shared, gateway, id, forked).await
}

async fn finish_fork(
    shared: &Arc<Shared>,
    gateway: &Gateway,
    id: &str,
    forked: Value,
) -> Result<Forked, String> {
    let copy: String = Fork::decode(forked["sessionId"].clone())?;
    let inherited = permissions::inherit(shared, gateway, id, &copy).await;
    let titled = retitle(shared, gateway, &copy).await;
    // This also saves it, and empties the inbox that was copied with the prompt still in it.
    release_unless_open(shared, gateway, &copy).await?;
    inherited.and(titled).map(|()| Forked { id: copy })
}

/// A copy from before the first prompt has no title, and gets its own from the next prompt.
async fn retitle(shared: &Arc<Shared>, gateway: &Gateway, copy: &str) -> Result<(), String> {
    let projections =
        gateway.request("session/projections", json!({ "request": { "sessionId": copy } })).await?;
    if let Some(title) = projections["values"]["title"].as_str() {
        let title = resume::fork_title(title, &list(shared).await?);
        gateway
            .request("session/rename", json!({ "request": { "sessionId": copy, "title": title } }))
            .await?;
    }
    Ok(())
}

/// The `seq` at which the turn that holds the event `seq` starts.
async fn turn_start(shared: &Shared, gateway: &Gateway, id: &str, seq: u64) -> Result<u64, String> {
    let address = json!({ "kind": "session", "sessionId": id });
    let mut through = seq;
    loop {
        let request = json!({ "address": address, "throughSeq": through, "maxMessages": 20 });
        let batch: Batch = gateway.call("session/page", json!({ "request": request })).await?;
        let events = batch.events(&shared.keys);
        if let Some(start) =
            events.iter().rfind(|event| matches!(event.kind, Kind::Plain(Event::TurnStarted)))
        {
            return Ok(start.seq);
        }
        through = events
            .first()
            .and_then(|oldest| oldest.seq.checked_sub(1))
            .ok_or(tr!("That message is in no turn"))?;
    }
}

/// dsh takes a session in order to change it, and would keep it from other processes.
async fn release_unless_open(shared: &Shared, gateway: &Gateway, id: &str) -> Result<(), String> {
    if !shared.is_claimed(id) {
        gateway.request("dtui/release", json!({ "sessionId": id })).await?;
    }
    Ok(())
}
