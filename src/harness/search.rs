//! Finding a phrase in an agent's stored sessions.
//!
//! There is no index, so nothing can be out of date. The logs are scanned in parallel as raw JSON, and only a line
//! that may match is parsed, masked and searched as the transcript would show it.

use std::borrow::Cow;
use std::collections::HashSet;
use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use parking_lot::Mutex;
use regex::bytes::Regex;

use super::child::{LINE_LIMIT, Secrets, env_files, json};
use super::mask;
use super::query::method::SearchSessions;
use super::query::reply::{SessionMatch, SessionSummary};
use crate::base::phrase::{self, LONGEST_PHRASE};
use crate::log::{Event, Record, Text, ToolCall, ToolKind};
use crate::tr;

/// How much of a log is read between two looks at whether the search is still wanted.
const CHUNK: u64 = 1 << 20;
/// How many bytes of its line a snippet has before the match, and after it.
const LEAD: usize = 30;
const TRAIL: usize = 120;

/// What the searches of one agent share.
#[derive(Default)]
pub struct Searches {
    /// Counts the searches that have named their sessions.
    newest: AtomicU64,
    /// The folders whose secrets have been learned.
    folders: Mutex<HashSet<PathBuf>>,
}

pub struct Search {
    in_text: Regex,
    in_json: Regex,
    keys: Secrets,
    shared: Arc<Searches>,
    /// Its place in `Searches::newest`, if the next one ends it.
    number: Option<u64>,
}

impl Searches {
    pub fn start(self: &Arc<Self>, query: &SearchSessions, keys: &Secrets) -> Result<Search, String> {
        let number = query.ids.as_ref().map(|_| self.newest.fetch_add(1, Relaxed) + 1);
        let text = query.text.trim();
        let (Some(in_text), Some(in_json)) = (phrase::in_text(text), phrase::in_json(text)) else {
            return Err(tr!("A search takes from 1 to %s bytes", LONGEST_PHRASE));
        };
        Ok(Search { in_text, in_json, keys: keys.clone(), shared: self.clone(), number })
    }
}

impl Search {
    /// Those of `sessions` for which `find` gives a snippet, in their order. It blocks.
    pub fn among(
        &self,
        sessions: &[SessionSummary],
        find: impl Fn(&SessionSummary) -> Option<String> + Sync,
    ) -> Result<Vec<SessionMatch>, String> {
        env_files::refresh();
        let (next, found) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
        let work = || {
            while !self.is_superseded() {
                let at = next.fetch_add(1, Relaxed);
                let Some(session) = sessions.get(at) else { break };
                if let Some(snippet) = Text::unspooled(|| find(session)) {
                    found.lock().push((at, SessionMatch { session: session.clone(), snippet }));
                }
            }
        };
        let threads = std::thread::available_parallelism().map_or(1, usize::from).min(sessions.len());
        std::thread::scope(|scope| {
            for _ in 1..threads {
                scope.spawn(work);
            }
            work();
        });
        if self.is_superseded() {
            return Err(tr!("A newer search has taken the place of this one"));
        }
        let mut found = found.into_inner();
        found.sort_by_key(|(at, _)| *at);
        Ok(found.into_iter().map(|(_, found)| found).collect())
    }

    fn is_superseded(&self) -> bool {
        self.number.is_some_and(|number| number != self.shared.newest.load(Relaxed))
    }

    /// The newest match in a log of JSON lines, as far as it can be read. `folder` is where its session works.
    pub fn in_log(
        &self,
        mut log: impl Read,
        folder: &Path,
        parse: impl Fn(&str) -> Option<Record>,
    ) -> Option<String> {
        let (mut buffer, mut newest) = (Vec::with_capacity(CHUNK as usize), None);
        while !self.is_superseded() && buffer.len() <= LINE_LIMIT {
            let unfinished = buffer.len();
            let has_more = log.by_ref().take(CHUNK).read_to_end(&mut buffer).is_ok_and(|count| count > 0);
            let end = match memchr::memrchr(b'\n', &buffer[unfinished..]) {
                _ if !has_more => buffer.len(),
                Some(at) => unfinished + at + 1,
                None => continue,
            };
            newest = self.in_lines(&buffer[..end], folder, &parse).or(newest);
            if !has_more {
                break;
            }
            buffer.drain(..end);
        }
        newest
    }

    fn in_lines(
        &self,
        lines: &[u8],
        folder: &Path,
        parse: impl Fn(&str) -> Option<Record>,
    ) -> Option<String> {
        let (mut candidates, mut from) = (Vec::new(), 0);
        while let Some(found) = self.in_json.find_at(lines, from) {
            from = found.end();
            if !is_in_key(lines, found.range()) {
                let start = memchr::memrchr(b'\n', &lines[..found.start()]).map_or(0, |at| at + 1);
                from = memchr::memchr(b'\n', &lines[from..]).map_or(lines.len(), |at| from + at);
                candidates.push(start..from);
            }
        }
        if !candidates.is_empty() {
            self.learn_secrets(folder);
        }
        candidates.into_iter().rev().find_map(|range| {
            let mut line = String::from_utf8_lossy(&lines[range]).into_owned();
            json::replace_lone_surrogates(&mut line);
            self.in_record(parse(&line)?)
        })
    }

    /// The session may be another project's. The lock is kept so that no thread goes on before they are known.
    fn learn_secrets(&self, folder: &Path) {
        let mut folders = self.shared.folders.lock();
        if folders.insert(folder.to_owned()) {
            env_files::watch(folder);
        }
    }

    /// The line of the record's last match. Masking comes first, so a secret is neither shown nor found.
    pub fn in_record(&self, mut record: Record) -> Option<String> {
        mask::record(&self.keys, &mut record);
        texts(&record.event).iter().rev().find_map(|text| {
            let last = phrase::matches(&self.in_text, text.as_bytes()).last()?;
            Some(snippet(text, last).to_owned())
        })
    }
}

/// Whether a match is within the name of a field. Every line has those, and parsing them all would be slow.
fn is_in_key(json: &[u8], found: Range<usize>) -> bool {
    let is_word = |byte: &u8| byte.is_ascii_alphabetic();
    json[found.clone()].iter().all(is_word)
        && json[found.end..].iter().skip_while(|byte| is_word(byte)).take(2).eq(b"\":")
}

/// What was said and done. Context is left out, since the harness gives much the same to every session.
fn texts(event: &Event) -> Vec<Cow<'_, str>> {
    match event {
        Event::User { text, .. } => vec![text.read()],
        Event::Assistant { text, reasoning, .. } => vec![reasoning.read(), text.read()],
        Event::ToolStarted(call) | Event::ToolUpdated(call) | Event::ToolEnded(call) => call_texts(call),
        _ => Vec::new(),
    }
}

fn call_texts(call: &ToolCall) -> Vec<Cow<'_, str>> {
    let mut texts = vec![Cow::from(&call.title)];
    texts.extend(call.description.as_ref().map(Cow::from));
    // The title of another kind of call holds its arguments.
    if matches!(call.kind, ToolKind::Other | ToolKind::Think) {
        add_strings(serde_json::from_str(&call.input.read()).unwrap_or_default(), &mut texts);
    }
    for diff in &call.diffs {
        texts.extend(diff.old.iter().chain([&diff.new]).map(Text::read));
    }
    texts.push(call.read.as_ref().map_or(&call.output, |read| &read.text).read());
    texts
}

fn add_strings(value: serde_json::Value, texts: &mut Vec<Cow<'_, str>>) {
    let inner = match value {
        serde_json::Value::String(text) => return texts.push(text.into()),
        serde_json::Value::Array(items) => items,
        serde_json::Value::Object(fields) => fields.into_values().collect(),
        _ => return,
    };
    for value in inner {
        add_strings(value, texts);
    }
}

/// The match with some of its line around it.
fn snippet(text: &str, found: Range<usize>) -> &str {
    let earliest = text.ceil_char_boundary(found.start.saturating_sub(LEAD));
    let lead = &text[earliest..found.start];
    let start = match lead.rfind(['\n', '\r']) {
        Some(at) => earliest + at + 1,
        None if earliest == 0 => 0,
        None => earliest + lead.find(' ').unwrap_or(0),
    };
    let trail = &text[found.end..text.floor_char_boundary(found.end + TRAIL)];
    text[start..found.end + trail.find(['\n', '\r']).unwrap_or(trail.len())].trim()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn query(text: &str, ids: Option<Vec<String>>) -> SearchSessions {
        SearchSessions { text: text.into(), ids }
    }

    fn line(text: &str) -> String {
        let said = Event::User { prompt: None, text: Text::transient(text), images: Vec::new() };
        serde_json::to_string(&Record::now(said)).unwrap() + "\n"
    }

    fn find(text: &str, log: &str, folder: &Path) -> Option<String> {
        let search = Arc::<Searches>::default().start(&query(text, None), &Secrets::default()).unwrap();
        search.in_log(log.as_bytes(), folder, |line| serde_json::from_str(line).ok())
    }

    #[test]
    fn the_newest_match_gives_its_line_wherever_the_chunks_end() {
        let filler = "x".repeat(CHUNK as usize * 2);
        let said =
            ["an old retry", &format!("{filler}\nCap the RETRY delay\nand more"), "cafe\u{301}", &filler];
        let log = said.map(line).concat() + "{\"type\":\"message.user\",\"text\":\"a torn retry";
        let find = |text| find(text, &log, "".as_ref());
        assert_eq!(find("etr").as_deref(), Some("Cap the RETRY delay"));
        assert_eq!(find("old").as_deref(), Some("an old retry"));
        assert_eq!(find("CAFÉ").as_deref(), Some("cafe\u{301}"));
        for absent in ["cafe", "images", "message.user", "nand"] {
            assert_eq!(find(absent), None, "{absent}");
        }
    }

    #[test]
    fn a_secret_of_the_sessions_own_project_is_neither_shown_nor_found() {
        let project = tempfile::tempdir().unwrap();
        std::fs::write(project.path().join(".env"), "DB_PASSWORD=searched-for-in-vain-1").unwrap();
        let log = line("use searched-for-in-vain-1 to connect");
        assert_eq!(find("connect", &log, project.path()).as_deref(), Some("use [redacted] to connect"));
        assert_eq!(find("in-vain", &log, project.path()), None);
    }

    #[test]
    fn a_search_of_named_sessions_is_ended_by_the_next_and_a_whole_one_is_not() {
        let searches = Arc::<Searches>::default();
        let start = |ids| searches.start(&query("text", ids), &Secrets::default()).unwrap();
        let (whole, first, second) = (start(None), start(Some(Vec::new())), start(Some(Vec::new())));
        let session = |id: u32| SessionSummary {
            id: id.to_string(),
            title: None,
            cwd: None,
            updated: 0,
            running: false,
        };
        let sessions: Vec<_> = (0..100).map(session).collect();
        assert!(first.among(&sessions, |_| panic!("it read a log")).is_err());
        for search in [whole, second] {
            let found = search.among(&sessions, |session| Some(session.id.clone())).unwrap();
            assert!(found.iter().map(|found| &found.session).eq(&sessions));
        }
    }
}
