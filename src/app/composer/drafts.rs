//! Keeps each tab's unsent text on disk, from a thread that sleeps until there is something to write.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::app::tab::Tab;
use crate::app::{App, Damage, Task};
use crate::base::Sink;
use crate::composer::drafts::{DraftFolder, Saved};
use crate::harness::{Prompt, Slot, Target};
use crate::log::Level;
use crate::render::sanitize;

/// The least time between two writes, which is the most typing that a crash can lose.
const REST: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Kept {
    stage: Stage,
    /// A hash of what was last handed to the keeper.
    version: Option<u64>,
    newest: Newest,
}

/// What the keeper has yet to take. Each change replaces it, so copies cannot pile up behind a slow disk.
type Newest = Arc<Mutex<Option<Saved>>>;

/// How far a tab is with taking over what an earlier run left for it.
#[derive(Default, PartialEq)]
enum Stage {
    #[default]
    Unasked,
    Asked,
    Restored,
}

enum Job {
    Save(Slot, Newest),
    Adopt { slot: Slot, workspace: String, session: Option<String> },
    Close(Slot),
    Run(Box<dyn FnOnce() -> anyhow::Result<()> + Send>),
}

pub struct Keeper {
    jobs: Sender<Job>,
    /// Ends with the texts that could not be written.
    thread: JoinHandle<Vec<String>>,
    slots: HashSet<Slot>,
}

impl Keeper {
    pub fn run(&self, work: impl FnOnce() -> anyhow::Result<()> + Send + 'static) {
        self.send(Job::Run(Box::new(work)));
    }

    fn send(&self, job: Job) {
        // The thread ends only once the sender is gone.
        drop(self.jobs.send(job));
    }
}

impl App {
    pub(in crate::app) fn keeper(&mut self) -> &mut Keeper {
        let (post, state) = (self.post(), &self.paths.state);
        let history = &self.composers.history;
        self.composers.keeper.get_or_insert_with(|| {
            let ((jobs, inbox), history) = (mpsc::channel(), history.clone());
            let disk = Disk { state: state.clone(), post, folders: HashMap::new(), work_failed: false };
            let thread = std::thread::spawn(move || {
                history.preload();
                disk.serve(&inbox)
            });
            Keeper { jobs, thread, slots: HashSet::new() }
        })
    }

    /// Hands the keeper what has changed, and asks it for the drafts of tabs that are new.
    pub(in crate::app) fn keep_drafts(&mut self) {
        for at in 0..self.tabs.len() {
            let resumable = self.tabs[at].session.has_messages && !self.is_demo(&self.tabs[at]);
            if let Some(job) = next_job(&mut self.tabs[at], resumable) {
                let slot = self.tabs[at].slot;
                self.keeper().slots.insert(slot);
                self.keeper().send(job);
            }
        }
        if let Some(Keeper { jobs, slots, .. }) = &mut self.composers.keeper {
            for slot in slots.extract_if(|&slot| self.tabs.iter().all(|tab| tab.slot != slot)) {
                drop(jobs.send(Job::Close(slot)));
            }
        }
    }

    /// Waits until all is written. Unless the user `chose` to quit, the drafts are left as by a crash.
    /// What the disk would not take is printed, so the terminal must have been given back.
    pub(in crate::app) fn close_drafts(&mut self, chose: bool) {
        self.keep_drafts();
        let Some(Keeper { jobs, thread, slots }) = self.composers.keeper.take() else { return };
        slots.into_iter().filter(|_| chose).for_each(|slot| drop(jobs.send(Job::Close(slot))));
        drop(jobs);
        for text in thread.join().unwrap_or_default() {
            let heading = self.document.translate("This text could not be saved:");
            // The terminal may be gone.
            drop(writeln!(io::stderr(), "{heading}\n{}", sanitize(&text)));
        }
    }

    fn restore_draft(&mut self, slot: Slot, saved: Option<Saved>) {
        let Ok(tab) = self.tab(slot) else { return };
        tab.composing.kept = Kept { stage: Stage::Restored, ..Kept::default() };
        let Some(Saved { draft, queue, images, .. }) = saved else { return };
        let mut images = images.into_iter();
        tab.composer.restore(draft);
        tab.composer.images.extend(images.next().unwrap_or_default());
        for text in queue {
            tab.session.hold(Prompt { images: images.next().unwrap_or_default(), ..Prompt::new(text) });
        }
        tab.changed = true;
        self.damage(Damage::All);
    }
}

fn next_job(tab: &mut Tab, resumable: bool) -> Option<Job> {
    let workspace = |tab: &Tab| tab.cwd().to_string_lossy().into_owned();
    let is_new = matches!(tab.target, Target::New { .. });
    match tab.composing.kept.stage {
        Stage::Unasked if is_new || tab.session.id.is_some() => {
            tab.composing.kept.stage = Stage::Asked;
            let session = tab.session.id.clone().filter(|_| !is_new);
            return Some(Job::Adopt { slot: tab.slot, workspace: workspace(tab), session });
        }
        // Saving now would write over what is being adopted.
        Stage::Asked => return None,
        Stage::Unasked | Stage::Restored => {}
    }
    let (composer, unsent) = (&tab.composer, tab.session.unsent());
    let session = tab.session.id.as_ref().filter(|_| resumable || !is_new);
    let mut hasher = DefaultHasher::new();
    (composer.editor.revision(), composer.aside_count(), session).hash(&mut hasher);
    composer.images.iter().for_each(|image| image.data.identity().hash(&mut hasher));
    unsent.iter().for_each(|unsent| unsent.prompt.id.hash(&mut hasher));
    if tab.composing.kept.version.replace(hasher.finish()) == Some(hasher.finish()) {
        return None;
    }
    let queued_images = unsent.iter().map(|unsent| &unsent.prompt.images);
    let saved = Saved {
        workspace: workspace(tab),
        session: session.cloned(),
        closed: false,
        draft: composer.draft(),
        queue: unsent.iter().map(|unsent| unsent.prompt.text.clone()).collect(),
        images: [&composer.images].into_iter().chain(queued_images).cloned().collect(),
    };
    let newest = &tab.composing.kept.newest;
    let waiting = newest.lock().replace(saved);
    waiting.is_none().then(|| Job::Save(tab.slot, newest.clone()))
}

/// The keeper's own side.
struct Disk {
    state: PathBuf,
    post: Sink<Task>,
    folders: HashMap<Slot, Folder>,
    /// Whether the last [`Job::Run`] failed.
    work_failed: bool,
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
    fn serve(mut self, jobs: &Receiver<Job>) -> Vec<String> {
        let mut rested = Instant::now();
        loop {
            let waiting = self.folders.values().any(|folder| !folder.written);
            let job = match rested.checked_duration_since(Instant::now()) {
                _ if !waiting => jobs.recv().map_err(RecvTimeoutError::from),
                Some(rest) => jobs.recv_timeout(rest),
                None => Err(RecvTimeoutError::Timeout),
            };
            match job {
                Ok(job) => self.take(job),
                Err(RecvTimeoutError::Timeout) => {
                    self.write();
                    rested = Instant::now() + REST;
                }
                Err(RecvTimeoutError::Disconnected) => return self.finish(),
            }
        }
    }

    /// Tries once more what failed before, and returns the texts that are still not written.
    fn finish(mut self) -> Vec<String> {
        self.folders.values_mut().for_each(|folder| folder.written &= !folder.failed);
        self.write();
        let unsaved = self.folders.into_values().filter(|folder| folder.failed).map(|folder| folder.saved);
        let texts =
            unsaved.flat_map(|Saved { draft, queue, .. }| [queue, draft.aside, vec![draft.text]].concat());
        texts.filter(|text| !text.is_empty()).collect()
    }

    fn take(&mut self, job: Job) {
        match job {
            Job::Save(slot, newest) => {
                let Some(saved) = newest.lock().take() else { return };
                let folder = self.folder(slot);
                (folder.saved, folder.written) = (saved, false);
            }
            Job::Adopt { slot, workspace, session } => {
                let post = self.post.clone();
                let folder = self.folder(slot);
                let adopted = folder.folder.adopt(&workspace, session.as_deref(), |path| {
                    warn(&post, format!("A saved draft is damaged. It is kept as {}", path.display()));
                });
                if let Ok(Some(saved)) = &adopted {
                    folder.saved = saved.clone();
                }
                let saved = adopted.map_err(|error| warn(&post, format!("{error:#}"))).ok().flatten();
                self.post.send(Box::new(move |app| app.restore_draft(slot, saved)));
            }
            Job::Close(slot) => {
                let folder = self.folder(slot);
                (folder.saved.closed, folder.written) = (true, false);
                self.write();
                self.folders.retain(|other, folder| *other != slot || folder.failed);
            }
            Job::Run(work) => {
                let error = work().err();
                let told = std::mem::replace(&mut self.work_failed, error.is_some());
                error.filter(|_| !told).into_iter().for_each(|error| warn(&self.post, format!("{error:#}")));
            }
        }
    }

    fn folder(&mut self, slot: Slot) -> &mut Folder {
        let fresh = || Folder {
            folder: DraftFolder::new(&self.state),
            saved: Saved::default(),
            written: true,
            failed: false,
            told: false,
        };
        self.folders.entry(slot).or_insert_with(fresh)
    }

    fn write(&mut self) {
        for folder in self.folders.values_mut().filter(|folder| !folder.written) {
            let wrote = folder.folder.write(&folder.saved);
            (folder.written, folder.failed) = (true, wrote.is_err());
            match wrote {
                Err(error) if !std::mem::replace(&mut folder.told, true) => {
                    warn(&self.post, format!("{error:#}"))
                }
                Err(_) => {}
                // An empty draft needs no room, so it says nothing about the disk.
                Ok(()) => folder.told &= folder.saved.is_empty(),
            }
        }
    }
}

fn warn(post: &Sink<Task>, text: String) {
    post.send(Box::new(move |app| app.notify(Level::Warning, &text)));
}
