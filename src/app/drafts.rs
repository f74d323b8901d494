//! Keeps the list of tabs and their unsent text on disk, from a thread that sleeps until there is something to write.

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::saved_tabs::{SavedTab, TabList};
use crate::base::Sink;
use crate::base::lease::Lease;
use crate::base::paths::Paths;
use crate::composer::History;
use crate::composer::drafts::{Claim, DraftFolder, Saved};
use crate::engine::OpenTab;
use crate::harness::SessionId;
use crate::tr;

/// The least time between two writes, which is the most typing that a crash can lose.
const WRITE_INTERVAL: Duration = Duration::from_millis(100);

/// What the writer has yet to take. Each change replaces it, so copies cannot pile up behind a slow disk.
pub type Newest = Arc<Mutex<Option<Saved>>>;

enum Request {
    Save(SessionId, Newest),
    Adopt {
        tab: SessionId,
        claim: Claim,
        session: Option<String>,
    },
    Close(SessionId),
    /// The open tabs, and the lists that they have come from.
    SaveTabs(Vec<(SessionId, OpenTab)>, Vec<Lease>),
    StoreHistory(Box<dyn FnOnce() -> io::Result<()> + Send>),
}

pub enum DraftEvent {
    /// What an earlier run left for a tab.
    Adopted(SessionId, Option<Box<Saved>>),
    Warning(String),
}

pub struct DraftWriter {
    requests: Sender<Request>,
    events: Receiver<DraftEvent>,
    /// The thread's work, which starts with the first request and so after the first frame.
    unstarted: Option<Box<dyn FnOnce() -> Vec<String> + Send>>,
    thread: Option<JoinHandle<Vec<String>>>,
    /// The draft that each reopened tab had, until the tab asks for it.
    assigned: HashMap<SessionId, Option<String>>,
    /// The tabs as the thread last heard of them.
    tabs: Vec<(SessionId, OpenTab)>,
    replaced: Vec<Lease>,
}

impl DraftWriter {
    pub fn new(paths: Paths, cwd: PathBuf, history: History, wake: Sink<()>) -> Self {
        let ((requests, inbox), (outbox, events)) = (mpsc::channel(), Sink::channel());
        let report = Sink::new(move |event| {
            outbox.send(event);
            wake.send(());
        });
        let serve = move || {
            history.preload();
            let state = paths.state.clone();
            let tabs =
                Tabs { list: TabList::new(paths, cwd), open: Vec::new(), written: None, failed: false };
            Disk { state, report, folders: HashMap::new(), tabs, history_failed: false }.serve(&inbox)
        };
        let (assigned, tabs, replaced) = Default::default();
        Self { requests, events, unstarted: Some(Box::new(serve)), thread: None, assigned, tabs, replaced }
    }

    /// Ends in [`DraftEvent::Adopted`].
    pub fn adopt(&mut self, tab: SessionId, workspace: String, session: Option<String>) {
        let claim = self.assigned.remove(&tab).map_or(Claim::Workspace(workspace), Claim::Folder);
        self.send(Request::Adopt { tab, claim, session });
    }

    /// Has a reopened tab adopt the draft in the folder called `draft`, and no other tab's.
    pub fn assign(&mut self, tab: SessionId, draft: Option<String>) {
        self.assigned.insert(tab, draft);
    }

    /// Deletes an earlier run's list of tabs, once this run's has been written.
    pub fn replace_tabs(&mut self, list: Lease) {
        self.replaced.push(list);
    }

    pub fn save_tabs(&mut self, tabs: Vec<(SessionId, OpenTab)>) {
        if tabs != self.tabs || !self.replaced.is_empty() {
            self.tabs.clone_from(&tabs);
            let replaced = std::mem::take(&mut self.replaced);
            self.send(Request::SaveTabs(tabs, replaced));
        }
    }

    pub fn save(&mut self, tab: SessionId, newest: &Newest, saved: Saved) {
        if newest.lock().replace(saved).is_none() {
            self.send(Request::Save(tab, newest.clone()));
        }
    }

    /// Marks a tab's draft as put away on purpose. Without this, it is left as by a crash.
    pub fn close(&mut self, tab: SessionId) {
        self.send(Request::Close(tab));
    }

    pub fn store_history(&mut self, store: impl FnOnce() -> io::Result<()> + Send + 'static) {
        self.send(Request::StoreHistory(Box::new(store)));
    }

    pub fn next_event(&self) -> Option<DraftEvent> {
        self.events.try_recv().ok()
    }

    /// Waits until all is written, and returns the texts that the disk would not take.
    pub fn finish(self) -> Vec<String> {
        drop(self.requests);
        self.thread.and_then(|thread| thread.join().ok()).unwrap_or_default()
    }

    fn send(&mut self, request: Request) {
        if let Some(serve) = self.unstarted.take() {
            self.thread = Some(std::thread::spawn(serve));
        }
        // The thread ends only once the sender is gone.
        drop(self.requests.send(request));
    }
}

/// The writer's own side.
struct Disk {
    state: PathBuf,
    report: Sink<DraftEvent>,
    folders: HashMap<SessionId, Folder>,
    tabs: Tabs,
    /// Whether the last attempt to store the history failed.
    history_failed: bool,
}

struct Tabs {
    list: TabList,
    open: Vec<(SessionId, OpenTab)>,
    /// What was last written, or tried. `None` when that is out of date.
    written: Option<Vec<SavedTab>>,
    /// Whether the user has been told that the last write failed.
    failed: bool,
}

struct Folder {
    folder: DraftFolder,
    saved: Saved,
    written: bool,
    /// Whether the last write failed.
    failed: bool,
    /// Whether the user knows that it cannot be written. A full disk would otherwise interrupt every key.
    told: bool,
}

impl Disk {
    fn serve(mut self, requests: &Receiver<Request>) -> Vec<String> {
        let mut next_write = Instant::now();
        loop {
            let has_unwritten =
                self.tabs.written.is_none() || self.folders.values().any(|folder| !folder.written);
            let request = match next_write.checked_duration_since(Instant::now()) {
                _ if !has_unwritten => requests.recv().map_err(RecvTimeoutError::from),
                Some(wait) => requests.recv_timeout(wait),
                None => Err(RecvTimeoutError::Timeout),
            };
            match request {
                Ok(request) => self.take(request),
                Err(RecvTimeoutError::Timeout) => {
                    self.write();
                    next_write = Instant::now() + WRITE_INTERVAL;
                }
                Err(RecvTimeoutError::Disconnected) => return self.finish(),
            }
        }
    }

    /// Tries once more what failed before, and returns the texts that are still not written.
    fn finish(mut self) -> Vec<String> {
        for folder in self.folders.values_mut() {
            folder.written &= !folder.failed;
        }
        // The time of this write is what says which dtui quit last.
        self.tabs.written = None;
        self.write();
        let unsaved = self.folders.into_values().filter(|folder| folder.failed).map(|folder| folder.saved);
        let texts =
            unsaved.flat_map(|Saved { draft, queue, .. }| [queue, draft.aside, vec![draft.text]].concat());
        texts.filter(|text| !text.is_empty()).collect()
    }

    fn take(&mut self, request: Request) {
        let warn = self.report.adapt(DraftEvent::Warning);
        match request {
            Request::Save(tab, newest) => {
                let Some(saved) = newest.lock().take() else { return };
                let folder = self.folder(tab);
                folder.saved = saved;
                folder.written = false;
            }
            Request::SaveTabs(open, replaced) => {
                let is_listed = |tab: &SessionId| open.iter().any(|(open, _)| open == tab);
                self.folders.retain(|tab, folder| !folder.saved.closed || folder.failed || is_listed(tab));
                self.tabs.open = open;
                self.tabs.list.replaced.extend(replaced);
                self.tabs.written = None;
            }
            Request::Adopt { tab, claim, session } => {
                self.tabs.written = None;
                let folder = self.folder(tab);
                let adopted = folder.folder.adopt(&claim, session.as_deref(), |path| {
                    warn.send(tr!("A saved draft is damaged. It is kept as %s", path.display()));
                });
                let saved = adopted.inspect_err(|error| warn.send(format!("{error:#}"))).ok().flatten();
                if let Some(saved) = &saved {
                    folder.saved = saved.clone();
                }
                self.report.send(DraftEvent::Adopted(tab, saved.map(Box::new)));
            }
            Request::Close(tab) => {
                let folder = self.folder(tab);
                folder.saved.closed = true;
                folder.written = false;
                self.write();
                // At a quit the tab is still listed, and the list needs the name of its draft.
                let is_listed = self.tabs.open.iter().any(|(open, _)| *open == tab);
                self.folders.retain(|other, folder| *other != tab || folder.failed || is_listed);
            }
            Request::StoreHistory(store) => {
                let stored = store();
                if let (Err(error), false) = (&stored, self.history_failed) {
                    warn.send(tr!("Cannot save the history: %s", error));
                }
                self.history_failed = stored.is_err();
            }
        }
    }

    fn folder(&mut self, tab: SessionId) -> &mut Folder {
        self.folders.entry(tab).or_insert_with(|| Folder {
            folder: DraftFolder::new(&self.state),
            saved: Saved::default(),
            written: true,
            failed: false,
            told: false,
        })
    }

    fn write(&mut self) {
        for folder in self.folders.values_mut().filter(|folder| !folder.written) {
            let wrote = folder.folder.write(&folder.saved);
            folder.written = true;
            folder.failed = wrote.is_err();
            match wrote {
                Err(_) if folder.told => {}
                Err(error) => {
                    folder.told = true;
                    self.report.send(DraftEvent::Warning(format!("{error:#}")));
                }
                // An empty draft needs no room, so it says nothing about the disk.
                Ok(()) => folder.told &= folder.saved.is_empty(),
            }
        }
        self.write_tabs();
    }

    fn write_tabs(&mut self) {
        let with_draft = |(id, tab): &(SessionId, OpenTab)| SavedTab {
            tab: tab.clone(),
            draft: self.folders.get(id).and_then(|folder| folder.folder.name()),
        };
        let tabs: Vec<_> = self.tabs.open.iter().map(with_draft).collect();
        if self.tabs.written.as_ref() == Some(&tabs) {
            return;
        }
        let wrote = self.tabs.list.write(&tabs);
        self.tabs.written = Some(tabs);
        // A warning about a draft says more, and this one would take its place.
        let is_told = self.tabs.failed || self.folders.values().any(|folder| folder.told);
        if let (Err(error), false) = (&wrote, is_told) {
            self.report.send(DraftEvent::Warning(format!("{error:#}")));
        }
        self.tabs.failed = wrote.is_err();
    }
}
