//! Keeps each tab's unsent text on disk, from a thread that sleeps until there is something to write.

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::base::Sink;
use crate::composer::History;
use crate::composer::drafts::{DraftFolder, Saved};
use crate::harness::SessionId;
use crate::tr;

/// The least time between two writes, which is the most typing that a crash can lose.
const WRITE_INTERVAL: Duration = Duration::from_millis(100);

/// What the writer has yet to take. Each change replaces it, so copies cannot pile up behind a slow disk.
pub type Newest = Arc<Mutex<Option<Saved>>>;

enum Request {
    Save(SessionId, Newest),
    Adopt { tab: SessionId, workspace: String, session: Option<String> },
    Close(SessionId),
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
}

impl DraftWriter {
    pub fn new(state: PathBuf, history: History, wake: Sink<()>) -> Self {
        let ((requests, inbox), (outbox, events)) = (mpsc::channel(), Sink::channel());
        let report = Sink::new(move |event| {
            outbox.send(event);
            wake.send(());
        });
        let serve = move || {
            history.preload();
            Disk { state, report, folders: HashMap::new(), history_failed: false }.serve(&inbox)
        };
        Self { requests, events, unstarted: Some(Box::new(serve)), thread: None }
    }

    /// Ends in [`DraftEvent::Adopted`].
    pub fn adopt(&mut self, tab: SessionId, workspace: String, session: Option<String>) {
        self.send(Request::Adopt { tab, workspace, session });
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
    /// Whether the last attempt to store the history failed.
    history_failed: bool,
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
            let has_unwritten = self.folders.values().any(|folder| !folder.written);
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
            Request::Adopt { tab, workspace, session } => {
                let folder = self.folder(tab);
                let adopted = folder.folder.adopt(&workspace, session.as_deref(), |path| {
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
                self.folders.retain(|other, folder| *other != tab || folder.failed);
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
    }
}
