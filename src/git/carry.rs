//! Copying the uncommitted files of one worktree to another: all of them, byte for byte, or none.

use std::collections::BTreeSet;
use std::fs::{self, File, FileType};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::Context;
use serde::Serialize;

use super::program::Git;
use super::shadow::Shadow;
use super::status::{self, Entry};
use super::{Repository, fields};
use crate::base::files;
use crate::base::system::{self, path_from_bytes};
use crate::tr;

#[derive(Debug, Default, PartialEq, Serialize)]
pub struct Carried {
    pub count: usize,
    /// The paths at which the other worktree has something of its own. With any, nothing was carried.
    pub conflicts: Vec<String>,
    /// Submodules and nested repositories, which are never carried.
    pub left: Vec<String>,
}

impl Repository {
    /// Makes the same changes in `other`, unstaged, and leaves the originals.
    pub fn carry(&self, other: &Self) -> anyhow::Result<Carried> {
        let (here, there) = (Shadow::new(Git::new(self)?)?, Shadow::new(Git::new(other)?)?);
        let committed = here.run(&["diff-tree", "-r", "-z", "--name-only", "HEAD", &there.head], &[])?;
        let mut differing: BTreeSet<_> = fields(&committed).map(path_from_bytes).collect();
        differing.extend(status::changes(&there)?.keys().map(|path| path_from_bytes(path)));

        let (mut carried, mut removed, mut written) = (Carried::default(), BTreeSet::new(), Vec::new());
        for (path, entry) in status::changes(&here)? {
            let path = path_from_bytes(&path);
            match entry {
                Entry::Repository => {
                    carried.left.push(path.to_string_lossy().into_owned());
                    continue;
                }
                Entry::Absent => {}
                Entry::File { .. } | Entry::Link { .. } => _ = removed.insert(path.clone()),
            }
            if kind(&self.top, &path).is_some_and(|kind| kind.is_file() || kind.is_symlink()) {
                written.push(path);
            }
        }
        for path in removed.iter().chain(&written).collect::<BTreeSet<_>>() {
            carried.count += 1;
            let is_clear = removed.contains(path) || is_free(&other.top, path, &removed);
            if differing.contains(path) || !is_clear || crosses_a_file(&other.top, path, &removed) {
                carried.conflicts.push(path.to_string_lossy().into_owned());
            }
        }
        if !carried.conflicts.is_empty() {
            return Ok(Carried { count: 0, ..carried });
        }
        apply(&self.top, &other.top, &removed, &written)?;
        Ok(carried)
    }
}

/// What is at `path`, with no link followed on the way to it.
fn kind(top: &Path, path: &Path) -> Option<FileType> {
    let own = |path: &Path| top.join(path).symlink_metadata().ok().map(|found| found.file_type());
    let is_reached = path.ancestors().skip(1).all(|folder| own(folder).is_some_and(|kind| kind.is_dir()));
    if is_reached { own(path) } else { None }
}

/// Whether nothing is left at `path` once the `removed` files are gone. Git does not list an ignored file as a change.
fn is_free(top: &Path, path: &Path, removed: &BTreeSet<PathBuf>) -> bool {
    match kind(top, path) {
        Some(kind) if kind.is_dir() => fs::read_dir(top.join(path)).is_ok_and(|mut entries| {
            entries.all(|entry| entry.is_ok_and(|entry| is_free(top, &path.join(entry.file_name()), removed)))
        }),
        Some(_) => removed.contains(path),
        None => true,
    }
}

/// Whether a file or a link that stays is in the place of one of the folders of `path`.
fn crosses_a_file(top: &Path, path: &Path, removed: &BTreeSet<PathBuf>) -> bool {
    let mut folders = path.ancestors().skip(1);
    folders.any(|folder| !removed.contains(folder) && kind(top, folder).is_some_and(|kind| !kind.is_dir()))
}

/// Makes all the copies beside `to` first. What is left is renames, which can be taken back.
fn apply(from: &Path, to: &Path, removed: &BTreeSet<PathBuf>, written: &[PathBuf]) -> anyhow::Result<()> {
    let staging = tempfile::tempdir_in(to.parent().unwrap_or(to))?;
    let mut renames = Vec::new();
    for path in removed.iter().filter(|path| kind(to, path).is_some()) {
        renames.push((to.join(path), staging.path().join(renames.len().to_string())));
    }
    for path in written {
        let staged = staging.path().join(renames.len().to_string());
        copy(&from.join(path), &staged).with_context(|| tr!("cannot copy %s", path.display()))?;
        renames.push((staged, to.join(path)));
    }
    for (done, (old, new)) in renames.iter().enumerate() {
        if let Err(error) = rename(old, new, to) {
            for (old, new) in renames[..done].iter().rev() {
                // What stays removed had no changes, so Git still has it.
                drop(rename(new, old, to));
            }
            return Err(error).with_context(|| tr!("cannot write %s", to.display()));
        }
    }
    Ok(())
}

/// As Git does, it makes the folders that are needed, and removes those under `top` that become empty.
fn rename(old: &Path, new: &Path, top: &Path) -> io::Result<()> {
    files::with_folders(new.parent().unwrap_or(top), || fs::rename(old, new))?;
    for folder in old.ancestors().skip(1).take_while(|folder| folder.starts_with(top) && *folder != top) {
        if fs::remove_dir(folder).is_err() {
            break;
        }
    }
    Ok(())
}

fn copy(original: &Path, new: &Path) -> io::Result<()> {
    if let Ok(target) = original.read_link() {
        return system::link(&target, new);
    }
    let (mut original, mut copy) = (files::open_regular(original)?, File::create_new(new)?);
    copy.set_permissions(original.metadata()?.permissions())?;
    io::copy(&mut original, &mut copy)?;
    Ok(())
}
