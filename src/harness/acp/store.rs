//! dtui's own copy of each session, for agents that cannot list or replay theirs.
//!
//! A session is two files: a versioned [`Summary`], and its records, one a line. The second exists
//! only once something was said, and the process that has the session open holds a lock on it.

use std::fs::{self, File, TryLockError};
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use memchr::memmem;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::base::{clock, files, system};
use crate::harness::Launch;
use crate::harness::child::json;
use crate::log::{Event, ModelUsage, Record, Todo, Tokens, ToolStatus};
use crate::tr;

/// The format of a session's summary and of its records.
const VERSION: u32 = 1;
/// Each earlier page makes readers of the journal start over, so pages grow from the first size to the second.
const PAGE_BYTES: (u64, u64) = (256 << 10, 4 << 20);
/// Inside a string the quotes would be escaped, so this matches nothing but such a record.
const TURN_STARTED: &[u8] = br#""type":"turn.started""#;
const USER_MESSAGE: &[u8] = br#""type":"message.user""#;
const LABEL_CHARACTERS: usize = 80;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub id: String,
    pub cwd: PathBuf,
    pub title: Option<String>,
    /// Whether the title is the user's, which the agent's then does not replace.
    pub renamed: bool,
    /// The start of the first message, to list a session that has no title.
    pub label: Option<String>,
    /// dtui made the session, and nothing was said in it.
    pub unused: bool,
    pub tokens: Option<Tokens>,
    #[serde(default)]
    pub models: Vec<ModelUsage>,
    pub todos: Vec<Todo>,
}

pub struct Stored {
    pub summary: Summary,
    /// Milliseconds since the Unix epoch.
    pub updated: u64,
}

/// The sessions of one agent entry.
#[derive(Clone)]
pub struct Store(PathBuf);

fn digest(text: &str) -> String {
    format!("{:x}", Sha256::digest(text))[..32].into()
}

/// A name for the folders of an agent entry. Each `--acp` command is another agent, though they all have one name.
pub fn identity(launch: &Launch) -> String {
    if launch.name == "acp" { digest(&shell_words::join(&launch.spec.command)) } else { digest(&launch.name) }
}

impl Store {
    pub fn of(launch: &Launch) -> Self {
        Self(launch.paths.state.join("acp").join(identity(launch)))
    }

    /// An id is the agent's text, so it never becomes a file name itself.
    fn path(&self, id: &str) -> PathBuf {
        self.0.join(digest(id)).with_extension("json")
    }

    /// Newest first. A summary that cannot be read is left out here, and reported if it is opened.
    pub fn list(&self) -> Vec<Stored> {
        let paths = fs::read_dir(&self.0).into_iter().flatten().flatten().map(|entry| entry.path());
        let mut sessions: Vec<_> =
            paths.filter(|path| path.extension() == Some("json".as_ref())).filter_map(stored).collect();
        sessions.sort_by_key(|stored| std::cmp::Reverse(stored.updated));
        sessions
    }

    pub fn get(&self, id: &str) -> Option<Stored> {
        stored(self.path(id))
    }

    /// The session's records, one a line.
    pub fn records(&self, id: &str) -> Option<File> {
        files::open_regular(&records_of(&self.path(id))).ok()
    }

    /// The session's log, not yet locked. If its summary cannot be read, it is left alone.
    pub fn log(&self, id: &str, cwd: &Path) -> (Log, Option<anyhow::Error>) {
        let path = self.path(id);
        let (summary, error) =
            files::load(&path, VERSION).map_or_else(|error| (None, Some(error)), |summary| (summary, None));
        let summary =
            summary.unwrap_or_else(|| Summary { id: id.into(), cwd: cwd.into(), ..Summary::default() });
        (Log { path, summary, file: None, writable: error.is_none() }, error)
    }

    pub fn pages(&self, id: &str) -> Option<Pages> {
        self.get(id)?;
        Pages::of(self.records(id)?)
    }

    /// Gives the fork `to` the log of `from`: whole, or up to the prompt `before`.
    pub fn copy(&self, from: &Summary, to: &str, before: Option<u64>) -> anyhow::Result<()> {
        let pages: Vec<_> = self.pages(&from.id).into_iter().flatten().collect();
        let mut records: Vec<_> = pages.into_iter().rev().flatten().collect();
        if before.is_some() {
            // The agent's replay may have prompts that this log lacks.
            let Some(cut) = records.iter().position(|record| record.seq == before) else { return Ok(()) };
            records.truncate(cut);
            records.pop_if(|record| record.event == Event::TurnStarted);
        }
        let (mut log, _) = self.log(to, &from.cwd);
        records.iter().try_for_each(|record| log.append(record))
    }

    pub fn forget(&self, id: &str) {
        let path = self.path(id);
        // Either may never have been written.
        drop((fs::remove_file(records_of(&path)), fs::remove_file(path)));
    }
}

fn stored(path: PathBuf) -> Option<Stored> {
    let summary = files::load(&path, VERSION).ok()??;
    let changed = fs::metadata(records_of(&path)).or_else(|_| fs::metadata(&path)).ok()?.modified().ok()?;
    Some(Stored { summary, updated: clock::milliseconds(changed) })
}

fn records_of(summary: &Path) -> PathBuf {
    summary.with_extension("jsonl")
}

pub struct Log {
    path: PathBuf,
    pub summary: Summary,
    file: Option<File>,
    pub writable: bool,
}

impl Log {
    pub fn change(&mut self, change: impl FnOnce(&mut Summary)) -> anyhow::Result<()> {
        let before = self.summary.clone();
        change(&mut self.summary);
        if self.summary == before { Ok(()) } else { files::save(&self.path, VERSION, &self.summary) }
    }

    /// Whether another dtui has the session open. If none has, this one takes it.
    pub fn is_taken(&mut self) -> bool {
        self.summary.label.is_some() && self.file().is_err_and(|error| error.is::<TryLockError>())
    }

    fn file(&mut self) -> anyhow::Result<&File> {
        let file = match self.file.take() {
            Some(file) => file,
            None => open_locked(&records_of(&self.path))?,
        };
        Ok(self.file.insert(file))
    }

    pub fn append(&mut self, record: &Record) -> anyhow::Result<()> {
        match &record.event {
            Event::ToolUpdated(call) if call.status == ToolStatus::Running => return Ok(()),
            Event::User { text, .. } if self.summary.label.is_none() => {
                let label = text
                    .read()
                    .trim()
                    .lines()
                    .next()
                    .unwrap_or_default()
                    .chars()
                    .take(LABEL_CHARACTERS)
                    .collect();
                self.change(|summary| (summary.label, summary.unused) = (Some(label), false))?;
            }
            _ => {}
        }
        let mut line = serde_json::to_vec(record)?;
        line.push(b'\n');
        Ok(files::append(self.file()?, &line)?)
    }
}

/// What stands for a line of the log that cannot be read.
fn damaged(error: &serde_json::Error) -> Record {
    Record::now(json::unreadable(&json::fault(error)))
}

fn open_locked(path: &Path) -> anyhow::Result<File> {
    let Some(folder) = path.parent() else { bail!("{} is not a file", path.display()) };
    let mut file = files::create_private_folder(folder)
        .and_then(|()| files::open_private_log(path))
        .with_context(|| tr!("cannot open %s", path.display()))?;
    system::claim(&file)?;
    // A crash can leave half a line, which must not spoil the next one.
    let mut last = [b'\n'];
    if file.seek(SeekFrom::End(-1)).is_ok() {
        file.read_exact(&mut last)?;
    }
    if last != [b'\n'] {
        file.write_all(b"\n")?;
    }
    Ok(file)
}

/// A stored log in pages of whole turns, newest first. Damaged lines are skipped.
pub struct Pages {
    file: File,
    length: u64,
    /// Where the part that has not been read yet ends.
    end: u64,
    /// How many prompts that part holds, once that was needed.
    prompts: Option<u64>,
}

impl Pages {
    fn of(file: File) -> Option<Self> {
        let length = file.metadata().ok()?.len();
        Some(Self { file, length, end: length, prompts: None })
    }

    /// How many prompts come before the pages that have been given.
    pub fn earlier_prompts(&mut self) -> u64 {
        *self.prompts.get_or_insert_with(|| {
            let mut file = &self.file;
            if file.rewind().is_err() {
                return 0;
            }
            let lines = BufReader::new(file.take(self.end)).split(b'\n').map_while(Result::ok);
            lines.filter(|line| is_prompt(line)).count() as u64
        })
    }

    /// The records of the page that starts at `end`. Older logs have no `seq`, so their prompts are counted.
    fn parse(&mut self, page: &[u8]) -> Vec<Record> {
        let in_page = memmem::find_iter(page, USER_MESSAGE).count() as u64;
        self.prompts = self.prompts.map(|count| count.saturating_sub(in_page));
        let mut records = Vec::new();
        let mut place = 0;
        for line in page.split(|byte| *byte == b'\n') {
            place += u64::from(is_prompt(line));
            if line.trim_ascii().is_empty() {
                continue;
            }
            let mut record = serde_json::from_slice(line).unwrap_or_else(|error| damaged(&error));
            if record.seq.is_none() && matches!(record.event, Event::User { .. }) {
                record.seq = Some(self.earlier_prompts() + place);
            }
            records.push(record);
        }
        records
    }
}

fn is_prompt(line: &[u8]) -> bool {
    memmem::find(line, USER_MESSAGE).is_some()
}

impl Iterator for Pages {
    type Item = Vec<Record>;

    fn next(&mut self) -> Option<Vec<Record>> {
        let mut length = (self.length - self.end).clamp(PAGE_BYTES.0, PAGE_BYTES.1);
        while self.end > 0 {
            let start = self.end.saturating_sub(length);
            let mut bytes = vec![0; usize::try_from(self.end - start).ok()?];
            self.file.seek(SeekFrom::Start(start)).and_then(|_| self.file.read_exact(&mut bytes)).ok()?;
            let first_turn =
                memmem::find_iter(&bytes, TURN_STARTED).find_map(|at| memchr::memrchr(b'\n', &bytes[..at]));
            if let Some(cut) = if start == 0 { Some(0) } else { first_turn } {
                self.end = start + cut as u64;
                return Some(self.parse(&bytes[cut..]));
            }
            length *= 2;
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::fuzz;
    use crate::log::Transcript;

    #[test]
    fn a_mutated_log_loses_only_its_damaged_lines() {
        fuzz::bytes(&[include_str!("../../../runtime/dtui/templates/session.jsonl")], |damaged, _| {
            let path = tempfile::NamedTempFile::new().unwrap().into_temp_path();
            fs::write(&path, damaged).unwrap();
            let last = Record::now(Event::TurnStarted);
            serde_json::to_writer(open_locked(&path).unwrap(), &last).unwrap();
            let file = File::open(&path).unwrap();
            let records: Vec<_> = Pages::of(file).unwrap().flatten().collect();
            let mut transcript = Transcript::default();
            records.iter().for_each(|record| transcript.apply(record));
            assert_eq!(records.last(), Some(&last));
        });
    }
}
