//! Checkpoints on real folders, with the test in the place of the agent and of the user.

mod histories;
mod review;
mod store;
mod undo;

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::Receiver;

use parking_lot::Mutex;
use tempfile::TempDir;

use super::tree::latest;
use super::undo::{Redo, Report, Undo};
use super::*;
use crate::base::Sink;
use crate::base::paths::Paths;
use crate::log::{Event, Journal, Record};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Failure {
    FullDisk,
    Kill,
}

/// How many more writes succeed, and what becomes of all those after them.
#[derive(Default)]
pub struct Fault(Mutex<Option<(usize, Failure)>>);

impl Fault {
    pub fn strike(&self) -> io::Result<()> {
        let mut plan = self.0.lock();
        match &mut *plan {
            None => {}
            Some((0, Failure::FullDisk)) => return Err(io::ErrorKind::StorageFull.into()),
            // Unlike a panic, this prints nothing.
            Some((0, Failure::Kill)) => std::panic::resume_unwind(Box::new(Failure::Kill)),
            Some((left, _)) => *left -= 1,
        }
        Ok(())
    }
}

#[derive(Clone, Debug, PartialEq)]
enum Found {
    File(u32, String),
    Link(PathBuf),
    Folder(u32),
}

type Listing = BTreeMap<String, Found>;

/// A session in the folder `project` of a scratch home.
struct Session {
    home: Arc<TempDir>,
    workspace: Workspace,
    recorder: Recorder,
    journal: Journal,
    warnings: Receiver<String>,
    seq: u64,
}

impl Session {
    fn new(files: &[(&str, &str)]) -> Self {
        let session = Self::open(Arc::new(tempfile::tempdir().unwrap()), "first");
        for (path, text) in files {
            session.write(path, text);
        }
        session
    }

    fn open(home: Arc<TempDir>, name: &str) -> Self {
        fs::create_dir_all(home.path().join("project")).unwrap();
        let (sink, warnings) = Sink::channel();
        let mut workspace = Workspace::new(Paths::under(home.path()), &home.path().join("project"), sink);
        workspace.session = name.into();
        Self { home, workspace, recorder: Recorder::default(), journal: Journal::default(), warnings, seq: 0 }
    }

    /// Another session in the same folder, as of a second tab or a second dtui.
    fn beside(&self, name: &str) -> Self {
        Self::open(self.home.clone(), name)
    }

    /// The same session in a new process.
    fn restart(&mut self) {
        let (journal, seq) = (self.journal.clone(), self.seq);
        *self = Self { journal, seq, ..self.beside(&self.workspace.session) };
    }

    fn fail_after(&self, plan: Option<(usize, Failure)>) {
        *self.workspace.store().unwrap().fault.0.lock() = plan;
    }

    fn path(&self, path: &str) -> PathBuf {
        self.workspace.folder.join(path)
    }

    fn write(&self, path: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), bytes).unwrap();
    }

    fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    fn chmod(&self, path: &str, mode: u32) {
        fs::set_permissions(self.path(path), fs::Permissions::from_mode(mode)).unwrap();
    }

    fn shell(&self, line: &str) -> String {
        let mut command = std::process::Command::new("sh");
        command.args(["-ec", line]).current_dir(&self.workspace.folder).env("HOME", self.home.path());
        for variable in ["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"] {
            command.env(variable, "test");
        }
        let output = command.output().unwrap();
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    fn listing(&self) -> Listing {
        list(&self.workspace.folder)
    }

    fn begin(&mut self, prompt: &str) {
        self.seq += 1;
        let event = Event::User { prompt: None, text: prompt.into(), images: Vec::new() };
        self.journal.append(Arc::new(Record { seq: Some(self.seq), ..Record::now(event) }));
        self.recorder.begin_turn(&self.workspace);
        self.recorder.name_turn(&self.workspace, self.seq, Some(prompt.into()));
    }

    /// A tool that is held for a snapshot, as on dsh, and says that it writes `named`.
    fn tool(&mut self, named: &[&str], work: impl FnOnce(&Self)) {
        self.recorder.snapshot_before_writing(&self.workspace);
        self.unheld_tool(named, work);
    }

    fn unheld_tool(&mut self, named: &[&str], work: impl FnOnce(&Self)) {
        let named: Vec<_> = named.iter().map(PathBuf::from).collect();
        self.recorder.start_writing(&self.workspace, "call".into(), now(), &named);
        work(self);
        self.recorder.stop_writing(&self.workspace, "call", now());
        self.recorder.complete(&self.workspace);
        self.recorder.flush(&self.workspace);
    }

    fn end(&mut self) {
        self.recorder.end_turn(&self.workspace, true);
    }

    /// A whole turn of one shell command.
    fn turn(&mut self, line: &str) {
        self.begin(line);
        self.tool(&[], |session| drop(session.shell(line)));
        self.end();
    }

    /// Waits until the file system's clock has passed the present, so that what follows is told from what went before.
    fn tick(&self) {
        let until = latest(now());
        let clock = self.home.path().join("clock");
        while fs::write(&clock, "tick").is_ok()
            && crate::base::system::change_time(&clock.metadata().unwrap()) <= until
        {
            std::thread::yield_now();
        }
    }

    fn undo(&self) -> anyhow::Result<Report> {
        super::undo::undo(&self.workspace, &self.journal, Undo::default())
    }

    fn redo(&self) -> anyhow::Result<Report> {
        super::undo::redo(&self.workspace, Redo::default())
    }
}

fn list(root: &Path) -> Listing {
    let (mut listing, mut folders) = (Listing::new(), vec![root.to_owned()]);
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            let found = path.symlink_metadata().unwrap();
            let name = path.strip_prefix(root).unwrap().to_string_lossy().into_owned();
            if found.is_symlink() {
                listing.insert(name, Found::Link(fs::read_link(path).unwrap()));
            } else if found.is_dir() {
                listing.insert(name, Found::Folder(found.mode() & 0o7777));
                folders.push(path);
            } else {
                let text = fs::read(path).unwrap().escape_ascii().to_string();
                listing.insert(name, Found::File(found.mode() & 0o7777, text));
            }
        }
    }
    listing
}

/// Each path that was left, with a `!` if the user is asked about it.
fn left(report: &Report) -> Vec<String> {
    report
        .left
        .iter()
        .map(|left| format!("{}{}", left.path, if left.is_problem { "!" } else { "" }))
        .collect()
}
