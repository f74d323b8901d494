//! Carrying out a plan, so that a kill or a full disk at any point loses nothing.
//!
//! Every new file is first written whole under another name. A journal in the store says which stage has been reached:
//! a restore that was still staging is dropped, and one that was applying is finished.

use std::ffi::OsString;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;
use serde::{Deserialize, Serialize};

use super::disk::{self, Disk};
use super::plan::{Change, Left};
use super::store::{Record, Store};
use super::tree::Version;
use super::turn::{Key, new_key};
use super::workspace::{Workspace, overlap};
use crate::base::system;
use crate::tr;

/// How the name of a staged file begins.
pub const STAGED: &str = ".dtui-restore-";

#[derive(Serialize, Deserialize)]
pub struct Journal {
    root: OsString,
    key: Key,
    pub changes: Vec<Change>,
    /// For each change, where its new file waits: in the nearest folder that is there, so on the same file system.
    staged: Vec<OsString>,
    is_applying: bool,
}

impl Record for Journal {
    const KIND: &str = "journal";
}

/// Makes `changes` in `root`, whose lock the caller holds. `record` runs in the transaction that commits to them.
/// Gives the paths that it had to leave after all. Having failed, it has changed nothing.
pub fn apply(
    store: &Store,
    root: &Path,
    changes: &[Change],
    record: impl FnOnce() -> anyhow::Result<()>,
) -> anyhow::Result<Vec<Left>> {
    let key = new_key();
    let mut disk = Disk::new(store, root);
    let mut staged = Vec::new();
    for (at, change) in changes.iter().enumerate() {
        // What is replaced must be there to be put back.
        change.before.object().map(|id| store.get(id)).transpose()?;
        let folder = Path::new(&change.path).ancestors().skip(1).find(|above| disk.names(above).is_some());
        let name = format!("{STAGED}{}-{at}", uuid::Uuid::from_bytes(key).simple());
        staged.push(folder.unwrap_or(Path::new("")).join(name).into());
    }
    let mut journal =
        Journal { root: root.into(), key, changes: changes.to_vec(), staged, is_applying: false };
    store.durably(|| store.save(&key, &journal))?;
    let committed = journal.stage(store).and_then(|()| {
        journal.is_applying = true;
        store.durably(|| record().and_then(|()| store.save(&key, &journal)))
    });
    if let Err(error) = committed {
        drop(journal.discard(store));
        return Err(error);
    }
    Ok(journal.finish(store))
}

/// Finishes or drops each restore that was cut short in the workspace.
pub fn recover(workspace: &Workspace) -> anyhow::Result<()> {
    let (store, mut found) = (workspace.store()?, Vec::new());
    store.each(|journal: Journal| found.push((PathBuf::from(journal.root), journal.key)))?;
    for (root, key) in found.into_iter().filter(|(root, _)| overlap(root, &workspace.folder)) {
        // It may only be another dtui's, which is still at work.
        let _lock = store.lock(&root)?;
        match store.load::<Journal>(&key)? {
            Some(journal) if journal.is_applying => {
                workspace.warnings.send(tr!("Finishing a restore of files that was cut short"));
                for Left { path, reason, .. } in journal.finish(store) {
                    workspace.warnings.send(tr!("Left alone: %s (%s)", path, reason));
                }
            }
            Some(journal) => journal.discard(store)?,
            None => {}
        }
    }
    Ok(())
}

impl Journal {
    /// Gives each read-only folder that is to change its old mode with `added`.
    fn set_read_only_folders(&self, added: u32) {
        for Change { path, before, .. } in &self.changes {
            if let Version::Folder { mode } = before
                && mode & 0o200 == 0
            {
                // If it stays read-only, writing in it fails, and says so.
                drop(system::set_mode(&Path::new(&self.root).join(path), mode | added));
            }
        }
    }

    fn stage(&self, store: &Store) -> anyhow::Result<()> {
        self.set_read_only_folders(0o200);
        for (change, staged) in self.changes.iter().zip(&self.staged) {
            let staged = Path::new(&self.root).join(staged);
            let path = Path::new(&self.root).join(&change.path);
            let written = match change.after {
                Version::File { mode, id } => write(store, &staged, &store.get(id)?, mode, &path),
                Version::Link { id } => system::link(&disk::link_target(store, id)?, &staged),
                _ => Ok(()),
            };
            written.with_context(|| tr!("Nothing was restored: cannot write %s", change.path.display()))?;
        }
        Ok(())
    }

    fn discard(&self, store: &Store) -> anyhow::Result<()> {
        self.remove_staged();
        self.set_read_only_folders(0);
        store.delete::<Self>(&self.key)
    }

    fn remove_staged(&self) {
        for staged in &self.staged {
            drop(fs::remove_file(Path::new(&self.root).join(staged)));
        }
    }

    /// Each step first checks what is at its path, so that this can be repeated and overwrites nothing new.
    fn finish(&self, store: &Store) -> Vec<Left> {
        let root = Path::new(&self.root);
        let mut failed = std::collections::BTreeMap::new();
        // Removals go from the inside out, and must come first, since a file may take the place of a folder.
        let mut disk = Disk::new(store, root);
        for (at, change) in self.changes.iter().enumerate().rev() {
            if let Err(error) = remove(store, &mut disk, root, change) {
                failed.insert(at, error);
            }
        }
        let mut disk = Disk::new(store, root);
        for (at, change) in self.changes.iter().enumerate() {
            if !failed.contains_key(&at)
                && let Err(error) = place(store, &mut disk, root, change, &root.join(&self.staged[at]))
            {
                failed.insert(at, error);
            }
        }
        let is_full = failed.values().any(|error| {
            let kind = error.downcast_ref::<io::Error>().map(io::Error::kind);
            matches!(kind, Some(io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded))
        });
        if is_full {
            let reason = tr!("the disk is full; it is restored once there is room");
            return failed
                .into_keys()
                .map(|at| Left::problem(self.changes[at].path.as_ref(), reason.clone()))
                .collect();
        }
        self.remove_staged();
        // Last, since a folder's mode may forbid writing in it.
        for (at, change) in self.changes.iter().enumerate().rev() {
            if let (Version::Folder { mode }, false) = (change.after, failed.contains_key(&at))
                && let Err(error) = system::set_mode(&root.join(&change.path), mode)
            {
                failed.insert(at, error.into());
            }
        }
        // If this fails, the next recovery finds nothing more to do.
        drop(store.delete::<Self>(&self.key));
        let left = |(at, error): (usize, anyhow::Error)| {
            Left::problem(self.changes[at].path.as_ref(), format!("{error:#}"))
        };
        failed.into_iter().map(left).collect()
    }
}

/// Writes the file that is to take the place `place`.
fn write(store: &Store, path: &Path, bytes: &[u8], mode: u32, place: &Path) -> io::Result<()> {
    let mut file = system::private_files().write(true).create_new(true).open(path)?;
    store.before_write()?;
    file.write_all(bytes)?;
    keep_owner(path, place);
    system::set_mode(path, mode)?;
    file.sync_all()
}

/// Gives `path` the owner of what is at `place`, or else of the nearest folder above. Mostly, only root can.
fn keep_owner(path: &Path, place: &Path) {
    if let Some(found) = place.ancestors().find_map(|above| above.symlink_metadata().ok()) {
        drop(system::copy_owner(&found, path));
    }
}

fn changed_meanwhile() -> anyhow::Error {
    anyhow::anyhow!(tr!("changed while files were being restored"))
}

/// Clears the path, unless a rename can replace what is there.
fn remove(
    store: &Store,
    disk: &mut Disk,
    root: &Path,
    Change { path, before, after, .. }: &Change,
) -> anyhow::Result<()> {
    if *before == Version::Absent || (*after != Version::Absent && before.is_folder() == after.is_folder()) {
        return Ok(());
    }
    let now = disk.version(path.as_ref())?;
    if now == Version::Absent || now == *after || (now.is_folder() && after.is_folder()) {
        return Ok(());
    } else if now != *before && !(now.is_folder() && before.is_folder()) {
        return Err(changed_meanwhile());
    }
    store.before_write()?;
    Ok(if now.is_folder() { fs::remove_dir(root.join(path)) } else { fs::remove_file(root.join(path)) }?)
}

fn place(store: &Store, disk: &mut Disk, root: &Path, change: &Change, staged: &Path) -> anyhow::Result<()> {
    let (path, whole) = (Path::new(&change.path), root.join(&change.path));
    if change.after == Version::Absent {
        return Ok(());
    }
    let now = disk.version(path)?;
    if now == change.after || (now.is_folder() && change.after.is_folder()) {
        return Ok(());
    }
    let is_free = disk.names(path.parent().unwrap_or(path)).is_some() && whole.symlink_metadata().is_err();
    // A file that was to be replaced and has been deleted since is the user's doing too.
    let is_replaced = change.before.object().is_some() && !change.after.is_folder();
    let is_as_planned = if is_replaced { now == change.before } else { is_free };
    if !is_as_planned {
        return Err(changed_meanwhile());
    }
    store.before_write()?;
    if change.after.is_folder() {
        system::private_folders().create(&whole)?;
        keep_owner(&whole, whole.parent().unwrap_or(root));
        disk.add_folder(path);
    } else {
        fs::rename(staged, &whole)?;
    }
    Ok(())
}
