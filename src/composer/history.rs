//! What the user has sent, kept across runs in one file of JSON lines that several dtuis may append to.

use std::collections::HashSet;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use crate::base::files;

const VERSION: u32 = 1;
/// A file that grows past this many bytes loses its older half.
const FILE_LIMIT: usize = 2 << 20;
/// A longer message is remembered for this run only.
const ENTRY_LIMIT: usize = 128 << 10;

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Entry {
    version: u32,
    workspace: Arc<str>,
    text: Arc<str>,
}

#[derive(Clone, Debug)]
pub struct History {
    path: PathBuf,
    /// What the file held when it was first read. Later entries of other dtuis wait for the next run.
    stored: Arc<OnceLock<Vec<Entry>>>,
    sent: Vec<Entry>,
    /// The lines that this run has given to the shell. The file cannot say that, since others may write it.
    pub shell_lines: HashSet<String>,
}

impl History {
    pub fn new(state: &Path) -> Self {
        Self {
            path: state.join("history.jsonl"),
            stored: Arc::default(),
            sent: Vec::new(),
            shell_lines: HashSet::new(),
        }
    }

    /// Reads the file for every clone, so that a background thread can do it before anyone asks.
    pub fn preload(&self) {
        self.stored();
    }

    /// Remembers `text`. The returned work stores it, and may block.
    pub fn add(&mut self, workspace: &Path, text: &str) -> impl FnOnce() -> io::Result<()> + Send + use<> {
        let entry =
            Entry { version: VERSION, workspace: workspace.to_string_lossy().into(), text: text.into() };
        self.sent.push(entry.clone());
        let path = self.path.clone();
        move || if entry.text.len() > ENTRY_LIMIT { Ok(()) } else { append(&path, &entry) }
    }

    /// What was sent from `workspace`, oldest first, each text once.
    pub fn of(&self, workspace: &Path) -> Vec<Arc<str>> {
        let workspace = workspace.to_string_lossy();
        let mut texts = distinct(self.newest_first().filter(|entry| *entry.workspace == *workspace));
        texts.reverse();
        texts
    }

    /// Every text once: those from `workspace`, then the others, each newest first.
    pub fn all(&self, workspace: &Path) -> Vec<Arc<str>> {
        let workspace = workspace.to_string_lossy();
        let here = self.newest_first().filter(|entry| *entry.workspace == *workspace);
        distinct(here.chain(self.newest_first()))
    }

    fn newest_first(&self) -> impl Iterator<Item = &Entry> {
        self.stored().iter().chain(&self.sent).rev()
    }

    /// A line that a crash cut short, or that another version wrote, is passed over.
    fn stored(&self) -> &[Entry] {
        self.stored.get_or_init(|| {
            let text = files::decode(&read_end(&self.path, 2 * FILE_LIMIT).unwrap_or_default());
            let entries = text.lines().filter_map(|line| serde_json::from_str::<Entry>(line).ok());
            entries.filter(|entry| entry.version == VERSION).collect()
        })
    }
}

fn distinct<'a>(entries: impl Iterator<Item = &'a Entry>) -> Vec<Arc<str>> {
    let mut seen = HashSet::new();
    entries.filter(|entry| seen.insert(&*entry.text)).map(|entry| entry.text.clone()).collect()
}

/// The last `count` bytes of the file, which hold the newest entries.
fn read_end(path: &Path, count: usize) -> io::Result<Vec<u8>> {
    let mut file = files::open_regular(path)?;
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(count as u64)))?;
    let mut bytes = Vec::new();
    file.take(count as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn append(path: &Path, entry: &Entry) -> io::Result<()> {
    files::create_private_folder(path.parent().unwrap_or(path))?;
    // The lock is on a file of its own, because shortening replaces the history's.
    let lock = files::open_private_log(&path.with_extension("lock"))?;
    lock.lock()?;
    let file = files::open_private_log(path)?;
    // Starting with the line break keeps this entry apart from one that was cut short.
    files::append(&file, format!("\n{}", serde_json::to_string(entry)?).as_bytes())?;
    if file.metadata()?.len() > FILE_LIMIT as u64 {
        let half = read_end(path, FILE_LIMIT / 2)?;
        files::write_private(path, &half[memchr::memchr(b'\n', &half).unwrap_or(0)..])?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn several_writers_lose_nothing_even_after_a_torn_line() {
        let state = tempfile::tempdir().unwrap();
        std::fs::write(state.path().join("history.jsonl"), "{\"version\":1,\"wor").unwrap();
        std::thread::scope(|scope| {
            for workspace in ["/a", "/b"] {
                let mut history = History::new(state.path());
                scope.spawn(move || {
                    (0..50).for_each(|n| {
                        history.add(workspace.as_ref(), &format!("{workspace}\n{n}"))().unwrap()
                    });
                });
            }
        });
        let history = History::new(state.path());
        let expected: Vec<Arc<str>> = (0..50).map(|n| format!("/a\n{n}").into()).collect();
        assert_eq!(history.of("/a".as_ref()), expected);
        let all = history.all("/b".as_ref());
        assert_eq!((all.len(), &*all[0], &*all[50]), (100, "/b\n49", "/a\n49"));
    }

    #[test]
    fn a_full_file_drops_its_oldest_entries() {
        let state = tempfile::tempdir().unwrap();
        let mut history = History::new(state.path());
        (0..30).for_each(|n| history.add("/".as_ref(), &format!("{n} {}", "x".repeat(100_000)))().unwrap());
        let kept = History::new(state.path()).of("/".as_ref());
        assert!(kept.len() < 22 && kept.last().unwrap().starts_with("29 "));
    }
}
