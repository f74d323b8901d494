//! Queries about stored sessions: listing, searching, previewing, renaming, exporting and forking.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};

use super::permissions;
use crate::harness::dsh::blocking::blocking;
use crate::harness::dsh::events::Kind;
use crate::harness::dsh::facts::{items, text};
use crate::harness::dsh::gateway::Gateway;
use crate::harness::dsh::history::{Batch, History, frames};
use crate::harness::dsh::shared::{Link, QueryResult, Shared};
use crate::harness::path_text;
use crate::log::Event;
use crate::tr;

const PREVIEW_RECORDS: usize = 60;

pub async fn list(shared: &Arc<Shared>) -> QueryResult {
    let reader = shared.clone();
    let sessions = blocking(move || reader.store.list(None)).await?;
    let gateway = match &*shared.link.borrow() {
        Link::Up(gateway) => Some(gateway.clone()),
        Link::Waiting(_) | Link::Down(_) => None,
    };
    let rows = sessions.into_iter().map(|mut session| {
        let running = gateway.as_ref().is_some_and(|gateway| gateway.is_running(&session.id));
        session.title = gateway.as_ref().and_then(|gateway| gateway.title(&session.id)).or(session.title);
        let mut row = serde_json::to_value(session).unwrap_or_default();
        row["running"] = running.into();
        row
    });
    Ok(rows.collect())
}

pub async fn search(shared: &Arc<Shared>, gateway: &Gateway, words: &str) -> QueryResult {
    let found = gateway.request("session/search", json!({ "request": { "query": words } })).await?;
    let listed = list(shared).await?;
    let rows: HashMap<_, _> = items(&listed).map(|row| (row["id"].as_str(), row)).collect();
    let hits = items(&found["items"]).filter_map(|hit| {
        let mut row = Value::clone(rows.get(&hit["sessionId"].as_str())?);
        row["snippet"] = hit["snippet"].clone();
        Some(row)
    });
    Ok(hits.collect())
}

pub async fn preview(shared: &Shared, id: &str) -> QueryResult {
    let log =
        shared.store.log(id).ok_or(tr!("This session is stored in another format; resume it to read it"))?;
    let records = History::stored(&log, shared.keys.clone())?.page().await?.1.records;
    Ok(json!({ "records": records[records.len().saturating_sub(PREVIEW_RECORDS)..] }))
}

pub async fn rename(shared: &Shared, gateway: &Gateway, id: &str, title: &str) -> QueryResult {
    gateway.request("session/rename", json!({ "request": { "sessionId": id, "title": title } })).await?;
    release_unless_open(shared, gateway, id).await?;
    Ok(Value::Null)
}

pub async fn export(shared: &Shared, gateway: &Gateway, id: &str, path: &Path) -> QueryResult {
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
    Ok(json!({ "path": shown }))
}

pub async fn fork(shared: &Shared, gateway: &Gateway, id: &str, before: Option<u64>) -> QueryResult {
    let mut request = json!({ "sessionId": id });
    if let Some(message) = before {
        request["atSeq"] = turn_start(shared, gateway, id, message).await?.saturating_sub(1).into();
    }
    let forked = gateway.request("session/fork", json!({ "request": request })).await?;
    let copy = text(&forked["sessionId"]).unwrap_or_default();
    let inherited = permissions::inherit(shared, gateway, id, &copy).await;
    // This also saves it, and empties the inbox that was copied with the prompt still in it.
    release_unless_open(shared, gateway, &copy).await?;
    inherited.map(|()| json!({ "id": copy }))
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
