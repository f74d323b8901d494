//! Queries about stored sessions: listing, searching, previewing, renaming, exporting and forking.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use serde_json::json;

use super::permissions;
use crate::harness::dsh::blocking::blocking;
use crate::harness::dsh::events::Kind;
use crate::harness::dsh::gateway::Gateway;
use crate::harness::dsh::history::{Batch, History, frames};
use crate::harness::dsh::shared::{Link, Shared};
use crate::harness::path_text;
use crate::harness::query::Method;
use crate::harness::query::method::{Fork, SearchSessions};
use crate::harness::query::reply::{Exported, Forked, SessionMatch, SessionPreview, SessionSummary};
use crate::log::Event;
use crate::tr;

const PREVIEW_RECORDS: usize = 60;

pub async fn list(shared: &Arc<Shared>) -> Result<Vec<SessionSummary>, String> {
    let reader = shared.clone();
    let mut sessions = blocking(move || reader.store.list(None)).await?;
    if let Link::Up(gateway) = &*shared.link.borrow() {
        for session in &mut sessions {
            session.running = gateway.is_running(&session.id);
            session.title = gateway.title(&session.id).or(session.title.take());
        }
    }
    Ok(sessions)
}

pub async fn search(
    shared: &Arc<Shared>,
    gateway: &Gateway,
    words: &str,
) -> Result<Vec<SessionMatch>, String> {
    #[derive(serde::Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Hit {
        session_id: String,
        snippet: String,
    }
    let found = gateway.request("session/search", json!({ "request": { "query": words } })).await?;
    let hits: Vec<Hit> = SearchSessions::decode(found["items"].clone())?;
    let listed = list(shared).await?;
    let by_id: HashMap<_, _> = listed.into_iter().map(|session| (session.id.clone(), session)).collect();
    let with_session =
        |hit: Hit| Some(SessionMatch { session: by_id.get(&hit.session_id)?.clone(), snippet: hit.snippet });
    Ok(hits.into_iter().filter_map(with_session).collect())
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
    shared: &Shared,
    gateway: &Gateway,
    id: &str,
    before: Option<u64>,
) -> Result<Forked, String> {
    let mut request = json!({ "sessionId": id });
    if let Some(message) = before {
        request["atSeq"] = turn_start(shared, gateway, id, message).await?.saturating_sub(1).into();
    }
    let forked = gateway.request("session/fork", json!({ "request": request })).await?;
    let copy: String = Fork::decode(forked["sessionId"].clone())?;
    let inherited = permissions::inherit(shared, gateway, id, &copy).await;
    // This also saves it, and empties the inbox that was copied with the prompt still in it.
    release_unless_open(shared, gateway, &copy).await?;
    inherited.map(|()| Forked { id: copy })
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
