//! Where one session's checkpoints are taken and kept, and which turns run there now.

use std::cell::OnceCell;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use super::store::{Id, Store, lock_file};
use super::turn::Time;
use crate::base::paths::Paths;
use crate::base::project::canonical;
use crate::base::{Sink, files, system};
use crate::tr;

/// Nothing that is kept in a file of its own here is longer than a path.
const LARGEST_NOTE: usize = 1 << 20;

pub struct Workspace {
    /// Without links.
    pub folder: PathBuf,
    pub paths: Paths,
    /// The name of the agent's entry, and the agent's id for the session.
    pub agent: String,
    pub session: String,
    /// With checkpoints off, review still needs somewhere to keep what it shows, and that is memory.
    pub is_stored: bool,
    /// When the session was created, if it is new. What is stored under its id from before is another session's.
    pub created: Time,
    pub warnings: Sink<String>,
    store: OnceCell<Store>,
}

/// Tells every dtui that a turn is running, until it is dropped or its process ends.
pub struct RunningTurn {
    path: PathBuf,
    _claim: File,
}

impl Drop for RunningTurn {
    fn drop(&mut self) {
        drop(fs::remove_file(&self.path));
    }
}

pub fn store_folder(paths: &Paths) -> PathBuf {
    paths.state.join("checkpoints")
}

impl Workspace {
    pub fn new(paths: Paths, folder: &Path, warnings: Sink<String>) -> Self {
        let (agent, session, store) = Default::default();
        Self {
            folder: canonical(folder),
            paths,
            agent,
            session,
            is_stored: true,
            created: 0,
            warnings,
            store,
        }
    }

    /// Why `folder` is no place for checkpoints, if it is not.
    pub fn refusal(paths: &Paths, folder: &Path) -> Option<String> {
        let folder = canonical(folder);
        let is_too_wide = folder.parent().is_none() || canonical(&paths.home).starts_with(&folder);
        is_too_wide.then(|| tr!("No checkpoints are taken in your home folder or above it"))
    }

    pub fn store(&self) -> anyhow::Result<&Store> {
        if let Some(store) = self.store.get() {
            return Ok(store);
        }
        let store =
            if self.is_stored { Store::open(&store_folder(&self.paths)) } else { Store::in_memory() }?;
        Ok(self.store.get_or_init(|| store))
    }

    /// Lets go of the store until it is next needed, and keeps it within its limits.
    pub fn close(&mut self) {
        if self.is_stored
            && let Some(store) = self.store.take()
        {
            let is_due = super::prune::is_due(&store).unwrap_or(false);
            drop(store);
            if is_due
                && let Err(error) = super::prune::prune(&store_folder(&self.paths), super::prune::MOST_BYTES)
            {
                self.warnings.send(tr!("Cannot drop old checkpoints: %s", format!("{error:#}")));
            }
        }
    }

    pub fn announce_turn(&self) -> anyhow::Result<RunningTurn> {
        let (folder, name) = (store_folder(&self.paths).join("running"), uuid::Uuid::new_v4().to_string());
        let mut claim = lock_file(&folder, &name)?;
        system::claim(&claim)?;
        claim.write_all(self.folder.to_string_lossy().as_bytes())?;
        Ok(RunningTurn { path: folder.join(name), _claim: claim })
    }

    /// Fails if any dtui runs a turn in `root`, above it or below it.
    pub fn ensure_no_turn(&self, root: &Path) -> anyhow::Result<()> {
        let root = PathBuf::from(root.to_string_lossy().into_owned());
        for entry in fs::read_dir(store_folder(&self.paths).join("running")).into_iter().flatten().flatten() {
            // It is empty until it has been claimed.
            let folder = files::read_at_most(&entry.path(), LARGEST_NOTE).unwrap_or_default();
            if folder.is_empty() {
                continue;
            }
            if File::open(entry.path()).is_ok_and(|file| system::claim(&file).is_err()) {
                ensure!(
                    !overlap(Path::new(&folder), &root),
                    tr!("A turn is running in this folder; stop it first")
                );
            } else {
                drop(fs::remove_file(entry.path()));
            }
        }
        Ok(())
    }

    /// Sets the session that `--continue` opens here until the next turn. After an undo or a redo, that is not the
    /// newest one with a message.
    pub fn continue_with(&self, session: &str) -> anyhow::Result<()> {
        let path = continuation(&self.paths, &self.agent, &self.folder);
        if self.is_stored {
            files::write_private(&path, session.as_bytes())
                .with_context(|| tr!("cannot write %s", path.display()))?;
        }
        Ok(())
    }
}

/// See [`Workspace::continue_with`].
pub fn continued(paths: &Paths, agent: &str, folder: &Path) -> Option<String> {
    files::read_at_most(&continuation(paths, agent, &canonical(folder)), LARGEST_NOTE).ok()
}

/// A turn has begun, so its session is the one to continue again.
pub fn continue_newest(paths: &Paths, agent: &str, folder: &Path) {
    drop(fs::remove_file(continuation(paths, agent, &canonical(folder))));
}

fn continuation(paths: &Paths, agent: &str, folder: &Path) -> PathBuf {
    let id = Id::of(&[agent.as_bytes(), b"\0", folder.as_os_str().as_encoded_bytes()].concat());
    store_folder(paths)
        .join("continue")
        .join(uuid::Uuid::from_slice(&id.0[..16]).unwrap_or_default().to_string())
}

pub fn overlap(one: &Path, other: &Path) -> bool {
    one.starts_with(other) || other.starts_with(one)
}
