//! Notices when the config's files change, however they are put in place.
//!
//! Editors save by renaming, and dotfile managers repoint links or swap whole folders. So it is folders
//! that are watched: those the files are in, and the parent of every link and missing step on the way.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use notify::{EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _};
use parking_lot::Mutex;

use super::engine::EngineLink;
use super::protocol::Message;
use crate::log::Level;
use crate::script::sources::Sources;
use crate::tr;

/// One save can be several steps, and the files may make no sense between them.
const QUIET: Duration = Duration::from_millis(30);
const MOST_LINKS: u32 = 16;

#[derive(Default)]
struct Interest {
    /// A change to one of these matters.
    paths: BTreeSet<PathBuf>,
    /// So does a change to anything in one of these.
    folders: BTreeSet<PathBuf>,
}

impl Interest {
    /// Adds what decides where `path` leads, and gives the real path if it exists.
    fn trace(&mut self, path: &Path, links: u32) -> Option<PathBuf> {
        let mut real = PathBuf::new();
        for step in path.components() {
            let next = real.join(step);
            real = match next.read_link() {
                Ok(target) if links < MOST_LINKS => {
                    self.paths.insert(next);
                    self.trace(&real.join(target), links + 1)?
                }
                _ if next.exists() => dunce::canonicalize(&next).ok()?,
                _ => {
                    self.paths.insert(next);
                    return None;
                }
            };
        }
        self.paths.insert(real.clone());
        Some(real)
    }

    fn covers(&self, path: &Path) -> bool {
        self.paths.contains(path) || path.parent().is_some_and(|parent| self.folders.contains(parent))
    }
}

pub struct Watcher {
    enabled: bool,
    /// When the files will have been quiet for long enough.
    pub quiet_at: Option<Instant>,
    inbox: Sender<Message>,
    /// Made on first use, which is after the first frame.
    system: Option<RecommendedWatcher>,
    interest: Arc<Mutex<Interest>>,
    watched: BTreeSet<PathBuf>,
    /// The last load from disk, good or bad, and how many files it had when they were watched.
    sources: Option<(Arc<Sources>, usize)>,
}

impl Watcher {
    pub fn new(enabled: bool, inbox: Sender<Message>) -> Self {
        let (quiet_at, system, interest, watched, sources) = Default::default();
        Self { enabled, quiet_at, inbox, system, interest, watched, sources }
    }

    /// Watches afresh: a folder of the same name may by now be another folder.
    fn renew(&mut self, sources: Arc<Sources>) -> notify::Result<()> {
        let ((files, folders), mut interest) = (sources.paths(), Interest::default());
        self.sources = Some((sources.clone(), sources.count()));
        let absolute = |path: &Path| std::path::absolute(path).unwrap_or_default();
        files.iter().for_each(|file| drop(interest.trace(&absolute(file), 0)));
        interest.folders = folders.iter().filter_map(|folder| interest.trace(&absolute(folder), 0)).collect();
        let parents = interest.paths.iter().filter_map(|path| path.parent().map(Path::to_owned));
        let wanted: BTreeSet<_> = parents.chain(interest.folders.iter().cloned()).collect();
        *self.interest.lock() = interest;
        if wanted.is_empty() {
            return Ok(());
        }

        let (inbox, interest) = (self.inbox.clone(), self.interest.clone());
        let heed = move |event: notify::Result<notify::Event>| {
            // After an error or an overflow, anything may have happened.
            if event.ok().is_none_or(|event| {
                event.need_rescan() || event.paths.iter().any(|path| interest.lock().covers(path))
            }) {
                drop(inbox.send(Message::Touched));
            }
        };
        let config = notify::Config::default().with_event_kinds(EventKindMask::CORE);
        let system = match &mut self.system {
            Some(system) => system,
            None => self.system.insert(RecommendedWatcher::new(heed, config)?),
        };
        // A folder that is gone took its watch with it.
        std::mem::replace(&mut self.watched, wanted).iter().for_each(|folder| drop(system.unwatch(folder)));
        let failures =
            self.watched.iter().filter_map(|folder| system.watch(folder, RecursiveMode::NonRecursive).err());
        let exhausted = failures.filter(|error| matches!(error.kind, notify::ErrorKind::MaxFilesWatch));
        exhausted.collect::<Vec<_>>().pop().map_or(Ok(()), Err)
    }

    /// Watches the files of a load, and loads again if they have changed since it read them.
    pub fn watch(&mut self, engine: &mut EngineLink, sources: Arc<Sources>) {
        if !self.enabled {
            return;
        }
        if let Err(error) = self.renew(sources.clone()) {
            engine.notify(Level::Warning, tr!("The config will not reload by itself: %s", error));
        }
        if sources.changed() {
            self.touched();
        }
    }

    pub fn watch_newly_required(&mut self, engine: &mut EngineLink, sources: &Arc<Sources>) {
        if self
            .sources
            .as_ref()
            .is_some_and(|(watched, count)| Arc::ptr_eq(watched, sources) && *count != sources.count())
        {
            self.watch(engine, sources.clone());
        }
    }

    pub fn touched(&mut self) {
        self.quiet_at = Some(Instant::now() + QUIET);
    }

    /// Says whether the files have changed, once they are quiet. If they have not, it watches them afresh.
    pub fn poll(&mut self, engine: &mut EngineLink, now: Instant) -> bool {
        let is_quiet = self.quiet_at.take_if(|due| *due <= now).is_some();
        match self.sources.clone().filter(|_| is_quiet) {
            Some((sources, _)) if sources.changed() => return true,
            Some((sources, _)) => self.watch(engine, sources),
            None => {}
        }
        false
    }
}
