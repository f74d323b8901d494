//! dsh's stored sessions, read straight from disk: that takes no lock, and need not wait for dsh.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use parking_lot::Mutex;
use serde::Deserialize;

use super::events::{self};
use super::history::frames;
use super::turn::TurnState;
use crate::base::files;
use crate::base::project::is_same_folder;
use crate::harness::child::Secrets;
use crate::harness::query::reply::{SessionMatch, SessionSummary};
use crate::harness::resume::{self, Candidate};
use crate::harness::search::{Search, Searches};
use crate::tr;

/// The one format that is read here. dsh itself serves the history of any other.
const LOG: &str = "session.v4.jsonl.zstd";
/// A session's first turn, and the title made from it, come within this many events.
const OPENING_EVENTS: usize = 200;
const LARGEST_CACHE: usize = 16 << 20;
const SESSIONS_PER_THREAD: usize = 256;

pub struct Store {
    root: Mutex<PathBuf>,
    /// dsh's cache of each session's projections. It can lag behind the log.
    projections: PathBuf,
    /// What was read from each session's folder. `None` is one that is not listed.
    known: Mutex<HashMap<PathBuf, (Stamp, Option<SessionSummary>)>>,
    pub searches: Arc<Searches>,
}

/// When the log and the projections were last written.
type Stamp = (SystemTime, Option<SystemTime>);

#[derive(Deserialize)]
struct Header {
    id: String,
    cwd: Option<PathBuf>,
    origin: Option<String>,
}

#[derive(Deserialize)]
struct Cache {
    record: Cached,
}

#[derive(Deserialize)]
struct Cached {
    identity: Identity,
    rows: Rows,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Identity {
    cwd: Option<PathBuf>,
    created_at: u64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Rows {
    title: Row<Option<String>>,
    session_list_metadata: Row<Listing>,
}

#[derive(Deserialize)]
struct Row<T> {
    val: T,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Listing {
    last_prompt_at: Option<u64>,
}

impl Store {
    pub fn new(root: PathBuf, dsh_home: &Path) -> Self {
        let projections = dsh_home.join("storages/session_projcache/sessions");
        Self { root: Mutex::new(root), projections, known: Mutex::default(), searches: Arc::default() }
    }

    pub fn root(&self) -> PathBuf {
        self.root.lock().clone()
    }

    /// dsh has the last word on where its sessions are.
    pub fn move_to(&self, root: PathBuf) {
        *self.root.lock() = root;
    }

    /// The folder of session `id`.
    pub fn folder(&self, id: &str) -> Option<PathBuf> {
        let is_name = !matches!(id, "" | "." | "..") && !id.contains(std::path::is_separator);
        children(&self.root()).map(|project| project.join(id)).find(|folder| is_name && folder.is_dir())
    }

    /// The log of session `id`, if it is in the format that is read here.
    pub fn log(&self, id: &str) -> Option<PathBuf> {
        self.folder(id).map(|folder| folder.join(LOG)).filter(|log| log.is_file())
    }

    /// The folder that session `id` was started in.
    pub fn cwd(&self, id: &str) -> Option<PathBuf> {
        started_in(&self.folder(id)?)
    }

    /// The sessions that a person has said something in, newest first; with `cwd`, only that folder's.
    pub fn list(&self, cwd: Option<&Path>) -> Vec<SessionSummary> {
        let is_wanted = |folder: &Path| cwd.is_none_or(|cwd| is_same_folder(folder, cwd));
        // A link can give the folder a second path, under which dsh keeps other sessions.
        let may_be_wanted = |project: &PathBuf| {
            cwd.is_none_or(|cwd| project.ends_with(project_key(cwd)))
                || children(project)
                    .find_map(|session| started_in(&session))
                    .is_some_and(|folder| is_wanted(&folder))
        };
        let projects = children(&self.root()).filter(may_be_wanted);
        let folders: Vec<_> = projects.flat_map(|project| children(&project)).collect();
        let threads = std::thread::available_parallelism().map_or(1, usize::from);
        let mut listed: Vec<_> = std::thread::scope(|scope| {
            let shares = folders.chunks(folders.len().div_ceil(threads).max(SESSIONS_PER_THREAD));
            let read = |share: &[PathBuf]| {
                share.iter().filter_map(|folder| self.summary(folder)).collect::<Vec<_>>()
            };
            let readers: Vec<_> = shares.map(|share| scope.spawn(move || read(share))).collect();
            readers.into_iter().flat_map(|reader| reader.join().unwrap_or_default()).collect()
        });
        // Two folders can have the same key.
        listed.retain(|session| is_wanted(session.folder()));
        listed.sort_by_key(|session| std::cmp::Reverse(session.updated));
        listed
    }

    /// The id of the session that `name` names: by its id, else by its title among those of `cwd`.
    pub fn find(&self, name: &str, cwd: &Path) -> Result<String, String> {
        let name = name.trim();
        let by_id = [name.to_owned(), format!("session-{name}")];
        if let Some(id) = by_id.into_iter().find(|id| self.folder(id).is_some()) {
            return Ok(id);
        }
        let sessions = self.list(None);
        let candidates = sessions.iter().map(|session| Candidate {
            id: &session.id,
            title: session.title.as_deref(),
            cwd: session.cwd.as_deref().unwrap_or("".as_ref()),
        });
        let found = resume::by_title(name, cwd, candidates)?;
        found.map(str::to_owned).ok_or_else(|| tr!("No session has the id or title \"%s\"", name))
    }

    /// Searches the sessions that have these `ids`, or all of them.
    pub fn search(
        &self,
        search: &Search,
        ids: Option<&[String]>,
        keys: &Secrets,
    ) -> Result<Vec<SessionMatch>, String> {
        let listed = ids.is_none().then(|| self.list(None));
        // Looking for a session's folder would cost a call for each project.
        let known: HashMap<_, _> = (self.known.lock().iter())
            .filter_map(|(folder, (_, summary))| Some((summary.as_ref()?.id.clone(), folder.clone())))
            .collect();
        let folder = |id: &String| known.get(id).cloned().or_else(|| self.folder(id));
        let named = || ids.into_iter().flatten().filter_map(|id| self.summary(&folder(id)?)).collect();
        let parse = |line: &str| {
            let mut first = None;
            TurnState::default().feed(events::parse(line, keys)?, |record| _ = first.get_or_insert(record));
            first
        };
        search.among(&listed.unwrap_or_else(named), |session| {
            let log = frames::contents(&folder(&session.id)?.join(LOG)).ok()?;
            search.in_log(log, session.folder(), parse)
        })
    }

    fn summary(&self, folder: &Path) -> Option<SessionSummary> {
        let name = folder.file_name()?.to_str()?;
        let modified = |path: &Path| path.metadata().and_then(|file| file.modified()).ok();
        let (mut log, cache) = (folder.join(LOG), self.projections.join(format!("{name}.json")));
        let written = modified(&log).or_else(|| {
            log = children(folder).filter(|file| file.to_string_lossy().contains(".jsonl")).max()?;
            modified(&log)
        })?;
        let stamp = (written, modified(&cache));
        if let Some((_, summary)) = self.known.lock().get(folder).filter(|(known, _)| *known == stamp) {
            return summary.clone();
        }
        // The cache does not tell a subagent from a session, but only a session's id has this prefix.
        let cached = name.starts_with("session-").then(|| from_cache(name, &cache)).flatten();
        let summary = cached.or_else(|| from_log(&log, written));
        self.known.lock().insert(folder.to_owned(), (stamp, summary.clone()));
        summary
    }
}

/// The folder that the session which is stored in `folder` was started in.
fn started_in(folder: &Path) -> Option<PathBuf> {
    let header = |log: PathBuf| serde_json::from_str::<Header>(&frames::forwards(&log).ok()?.next()?).ok();
    children(folder).find_map(header)?.cwd
}

fn from_cache(id: &str, cache: &Path) -> Option<SessionSummary> {
    let mut cache = files::read_at_most(cache, LARGEST_CACHE).ok()?;
    crate::harness::child::json::replace_lone_surrogates(&mut cache);
    let Cached { identity, rows } = serde_json::from_str::<Cache>(&cache).ok()?.record;
    let updated = rows.session_list_metadata.val.last_prompt_at?.max(identity.created_at);
    Some(SessionSummary {
        id: id.to_owned(),
        title: rows.title.val,
        cwd: identity.cwd,
        updated,
        running: false,
    })
}

fn from_log(log: &Path, written: SystemTime) -> Option<SessionSummary> {
    let mut lines = frames::forwards(log).ok()?;
    let header: Header = serde_json::from_str(&lines.next()?).ok()?;
    if header.origin.as_deref() == Some("subagent") {
        return None;
    }
    let (mut used, mut title) = (false, None);
    for line in lines.take(OPENING_EVENTS) {
        #[derive(Deserialize)]
        struct Typed<'a> {
            r#type: &'a str,
        }
        match serde_json::from_str::<Typed>(&line).map_or("", |event| event.r#type) {
            "user/message" => used = true,
            "session/title" => {
                title = super::facts::text(
                    &serde_json::from_str::<serde_json::Value>(&line).ok()?["data"]["title"],
                );
            }
            "turn/end" if used => break,
            _ => {}
        }
    }
    let updated = crate::base::clock::milliseconds(written);
    used.then_some(SessionSummary { id: header.id, title, cwd: header.cwd, updated, running: false })
}

fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// The name that dsh gives the folder of a project's sessions.
fn project_key(cwd: &Path) -> String {
    let mut key = String::new();
    let mut after_separator = false;
    for unit in cwd.to_string_lossy().encode_utf16() {
        let letter = char::from_u32(unit.into()).unwrap_or('~');
        let separator = "/\\:".contains(letter);
        match letter {
            _ if separator => key.extend((!after_separator).then_some('-')),
            'A'..='Z' | 'a'..='z' | '0'..='9' | '.' | '_' | '-' => key.push(letter),
            _ => key += &format!("~{unit:04X}"),
        }
        after_separator = separator;
    }
    match key.trim_start_matches('-') {
        "" => "--root--".into(),
        key => format!("--{key:.251}--"),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn thousands_of_sessions_are_listed_without_blank_ones_or_subagents_even_when_the_cache_lags() {
        let home = tempfile::tempdir().unwrap();
        let store = Store::new(home.path().join("sessions"), home.path());
        fs::create_dir_all(&store.projections).unwrap();
        let write = |id: &str, origin: Option<&str>, event: &str, prompted: Option<u64>| {
            let folder = store.root().join("--work--").join(id);
            let log = format!(
                "{}\n{}\n",
                json!({ "id": id, "cwd": "/work", "origin": origin }),
                json!({ "type": event })
            );
            let rows = json!({ "title": { "val": id }, "sessionListMetadata": { "val": { "lastPromptAt": prompted } } });
            let cache = json!({ "record": { "identity": { "cwd": "/work", "createdAt": 0 }, "rows": rows } });
            fs::create_dir_all(&folder).unwrap();
            fs::write(folder.join(LOG), zstd::encode_all(log.as_bytes(), 1).unwrap()).unwrap();
            fs::write(store.projections.join(format!("{id}.json")), cache.to_string()).unwrap();
        };
        (0..2000).for_each(|number| write(&format!("session-{number}"), None, "user/message", Some(number)));
        write("session-blank", None, "sandbox/mode", None);
        write("session-lagging", None, "user/message", None);
        write("child", Some("subagent"), "user/message", Some(5000));

        let ids: Vec<_> = store.list(None).into_iter().map(|session| session.id).collect();
        assert_eq!(
            (ids.len(), &*ids[0], &*ids[1], &*ids[2000]),
            (2001, "session-lagging", "session-1999", "session-0")
        );
        assert!(store.list(Some("/other".as_ref())).is_empty());
        assert_eq!(store.find("SESSION-7", "/work".as_ref()).as_deref(), Ok("session-7"));
        assert!(store.find("SESSION-7", "/other".as_ref()).unwrap_err().ends_with("session-7 in /work"));
        assert!(store.find("..", "/work".as_ref()).is_err());
    }

    #[test]
    fn a_search_finds_what_a_compaction_hid_from_the_model_and_what_the_model_escaped() {
        let home = tempfile::tempdir().unwrap();
        let store = Store::new(home.path().join("sessions"), home.path());
        let said = |kind: &str, text: &str| json!({ "content": [{ "type": "text", "text": text }], "source": { "kind": kind } });
        let compaction = json!({ "op": "replace", "startSeq": 1, "endSeq": 3 });
        let call =
            json!({ "callId": "a", "name": "bash", "arguments": r#"{"command":"echo \"\u91cd\u8bd5\""}"# });
        let lines = [
            json!({ "id": "session-1", "cwd": "/work" }),
            json!({ "type": "user/message", "seq": 1, "data": said("user", "Feed the aardvark") }),
            json!({ "type": "user/message", "seq": 2, "data": said("runtime-context", "boilerplate") }),
            json!({ "type": "tool/call", "seq": 3, "data": call }),
            json!({ "type": "user/message", "seq": 4, "data": said("compact-checkpoint", "Fed"), "surfaceOp": compaction }),
        ];
        let mut log = lines.map(|line| zstd::encode_all(format!("{line}\n").as_bytes(), 1).unwrap()).concat();
        log.extend_from_within(..9);
        files::write_private(&store.root().join("--work--/session-1").join(LOG), &log).unwrap();

        let keys = Secrets::default();
        for ids in [Some(vec!["gone".to_owned(), "session-1".to_owned()]), None] {
            let find = |text: &str| {
                let query = crate::harness::query::method::SearchSessions { text: text.into(), ids: None };
                let found =
                    store.search(&store.searches.start(&query, &keys).unwrap(), ids.as_deref(), &keys);
                found.unwrap().pop().map(|found| found.snippet)
            };
            assert_eq!(find("ARDV").as_deref(), Some("Feed the aardvark"));
            assert_eq!(find("\"重试").as_deref(), Some("echo \"重试\""));
            assert_eq!(find("boilerplate"), None);
        }
    }

    #[test]
    fn a_project_folder_is_named_as_dsh_names_it() {
        assert_eq!(project_key("/home/me/my app/宽".as_ref()), "--home-me-my~0020app-~5BBD--");
        assert_eq!(project_key("/".as_ref()), "--root--");
    }
}
