//! The demo's sessions, which last as long as the process.

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::harness::child::Secrets;
use crate::harness::query::method::SearchSessions;
use crate::harness::query::reply::{Forked, SessionMatch, SessionPreview, SessionSummary};
use crate::harness::search::Searches;
use crate::harness::{Target, resume};
use crate::log::{Event, Record};
use crate::tr;

const PREVIEW_RECORDS: usize = 40;

#[derive(Clone, Default)]
pub struct Saved {
    pub id: String,
    pub cwd: PathBuf,
    pub title: Option<String>,
    pub records: Vec<Record>,
}

#[derive(Clone, Default)]
pub struct Store(Arc<Mutex<Vec<Saved>>>);

impl Store {
    pub fn open(&self, target: Target) -> Result<Saved, String> {
        let mut sessions = self.0.lock();
        let found = match target {
            Target::New { model: Some(model), .. } if !matches!(model.as_str(), "demo" | "demo/demo") => {
                return Err(tr!("The demo agent has no model \"%s\"; its only one is \"demo\".", model));
            }
            Target::New { cwd, .. } | Target::Successor { cwd, .. } => {
                let id = format!("demo-{}", sessions.len() + 1);
                sessions.push(Saved { id, cwd, ..Saved::default() });
                sessions.last()
            }
            Target::Resume { name, .. } => {
                sessions.iter().find(|saved| saved.id == name || saved.title.as_ref() == Some(&name))
            }
            Target::Latest { cwd } => {
                sessions.iter().rfind(|saved| saved.cwd == cwd && !saved.records.is_empty())
            }
            Target::Subagent { .. } => None,
        };
        found.cloned().ok_or_else(|| tr!("No such session: the demo agent forgets them when dtui exits."))
    }

    pub fn change<T>(&self, id: &str, change: impl FnOnce(&mut Saved) -> T) -> Option<T> {
        self.0.lock().iter_mut().find(|saved| saved.id == id).map(change)
    }

    pub fn preview(&self, id: &str) -> Result<SessionPreview, String> {
        let mut records = self.change(id, |saved| saved.records.clone()).ok_or_else(no_such_session)?;
        Ok(SessionPreview { records: records.split_off(records.len().saturating_sub(PREVIEW_RECORDS)) })
    }

    pub fn search(&self, query: &SearchSessions) -> Result<Vec<SessionMatch>, String> {
        let search = Arc::<Searches>::default().start(query, &Secrets::default())?;
        let mut sessions = self.list();
        if let Some(ids) = &query.ids {
            sessions = ids.iter().filter_map(|id| sessions.iter().find(|it| it.id == *id)).cloned().collect();
        }
        search.among(&sessions, |session| {
            let records = self.change(&session.id, |saved| saved.records.clone())?;
            records.into_iter().rev().find_map(|record| search.in_record(record))
        })
    }

    pub fn rename(&self, id: &str, title: String) -> Result<(), String> {
        self.change(id, |saved| saved.title = Some(title)).ok_or_else(no_such_session)
    }

    /// A prompt's `seq` is its place in the records.
    pub fn fork(&self, id: &str, before: Option<u64>) -> Result<Forked, String> {
        let mut copy = self.change(id, |saved| saved.clone()).ok_or_else(no_such_session)?;
        if before.is_some() {
            let prompt = copy.records.iter().position(|record| record.seq == before);
            let earlier = &copy.records[..prompt.ok_or(tr!("This session has no such prompt."))?];
            let turn = earlier.iter().rposition(|record| record.event == Event::TurnStarted);
            copy.records.truncate(turn.unwrap_or(0));
        }
        if copy.records.is_empty() {
            copy.title = None;
        }
        copy.title = copy.title.map(|title| resume::fork_title(&title, &self.list()));
        let mut sessions = self.0.lock();
        copy.id = format!("demo-{}", sessions.len() + 1);
        let reply = Forked { id: copy.id.clone() };
        sessions.push(copy);
        Ok(reply)
    }

    pub fn list(&self) -> Vec<SessionSummary> {
        let sessions = self.0.lock();
        let mut used: Vec<_> =
            sessions.iter().filter_map(|saved| Some((saved.records.last()?.time, saved))).collect();
        used.sort_by_key(|(updated, _)| *updated);
        let row = |(updated, saved): &(u64, &Saved)| SessionSummary {
            id: saved.id.clone(),
            title: saved.title.clone(),
            cwd: Some(saved.cwd.to_string_lossy().into_owned().into()),
            updated: *updated,
            running: false,
        };
        used.iter().rev().map(row).collect()
    }
}

fn no_such_session() -> String {
    tr!("The demo agent has no such session.")
}
