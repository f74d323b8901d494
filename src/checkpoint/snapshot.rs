//! Taking a snapshot. The whole workspace is listed first, so that one past the limits is refused before anything is read.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Context, ensure};
use rayon::prelude::*;

use super::disk::{self, LARGEST_FILE};
use super::restore::{self, STAGED};
use super::store::{Id, Store};
use super::tree::{Entry, Skip, Snapshot, Stamp, Tree, Version, latest};
use super::turn::now;
use super::workspace::Workspace;
use crate::base::ignores::{Rules, VERSION_CONTROL};
use crate::base::project::canonical;
use crate::base::system;
use crate::tr;

/// An ignored file up to this size may be the user's only copy, as `.env` is. A larger one is taken to be a product.
const LARGEST_IGNORED: u64 = 1 << 20;
const MOST_ENTRIES: u64 = 300_000;
const MOST_BYTES: u64 = 2 << 30;
const DEEPEST: usize = 100;
const MOST_THREADS: usize = 8;

/// A folder whose files have not been read. Their versions are `Absent` until they are.
struct Listing {
    tree: Tree,
    /// Its folders, each with its place in the tree.
    folders: Vec<(usize, Listing)>,
}

struct Scan<'a> {
    store: &'a Store,
    /// dtui's own folders, which a workspace may hold.
    own: [PathBuf; 2],
    entries: AtomicU64,
    bytes: AtomicU64,
    /// When the last snapshot started. A file that changed about then may have changed again with the same stamp.
    known_until: i64,
}

/// The last snapshot that any session took here. It only spares work, so one that cannot be read is passed over.
pub fn newest(workspace: &Workspace) -> Option<Snapshot> {
    workspace.store().ok()?.load(workspace.folder.as_os_str().as_encoded_bytes()).ok()?
}

pub fn take(workspace: &Workspace) -> anyhow::Result<Snapshot> {
    let (store, root) = (workspace.store()?, &workspace.folder);
    restore::recover(workspace)?;
    // It only spares reading twice, and seeing a restore half made, so a snapshot is better without it than missing.
    let _lock = store.lock(root);
    let previous = newest(workspace);
    let started = now();
    let scan = Scan {
        store,
        own: [canonical(&workspace.paths.state), canonical(&workspace.paths.data)],
        entries: 0.into(),
        bytes: 0.into(),
        known_until: previous.map_or(0, |previous| previous.started),
    };
    let rules = Rules::for_git(root, &canonical(&workspace.paths.home));
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
    let tree = rayon::ThreadPoolBuilder::new().num_threads(threads).build()?.install(|| {
        let listing = scan.list(root, &rules, 0)?.with_context(|| tr!("cannot read %s", root.display()))?;
        scan.read(root, listing, previous.map(|previous| previous.tree))
    })?;
    let snapshot = Snapshot { tree, started, ended: now() };
    store.save(root.as_os_str().as_encoded_bytes(), &snapshot)?;
    Ok(snapshot)
}

impl Scan<'_> {
    /// `None` if the folder cannot be listed.
    fn list(&self, folder: &Path, above: &Rules, depth: usize) -> anyhow::Result<Option<Listing>> {
        let names = fs::read_dir(folder).and_then(|names| names.take(MOST_ENTRIES as usize + 1).collect());
        let Ok(mut names): Result<Vec<fs::DirEntry>, _> = names else { return Ok(None) };
        let count = names.len() as u64;
        ensure!(
            self.entries.fetch_add(count, Ordering::Relaxed) + count <= MOST_ENTRIES,
            tr!("this folder has more than %s files that are not ignored", MOST_ENTRIES)
        );
        names.sort_by_cached_key(fs::DirEntry::file_name);
        let mut rules = above.clone();
        if names.iter().any(|name| name.file_name() == ".gitignore" || name.file_name() == ".git") {
            rules.enter(folder);
        }
        let mut entries: Vec<_> = names.into_iter().filter_map(|name| self.entry(&name, &rules)).collect();
        entries.shrink_to_fit();
        let unread = entries.iter().filter(|entry| entry.version == Version::Absent);
        let bytes: u64 = unread.map(|entry| entry.stamp.size).sum();
        ensure!(
            self.bytes.fetch_add(bytes, Ordering::Relaxed) + bytes <= MOST_BYTES,
            tr!("this folder has more than %s GiB of files that are not ignored", MOST_BYTES >> 30)
        );
        // After the listing, so that it is never older than a name's going.
        let changed = folder.symlink_metadata().map_or(0, |found| system::change_time(&found));
        let inner: Vec<_> =
            entries.iter_mut().enumerate().filter(|(_, entry)| entry.version.is_folder()).collect();
        let folders = inner.into_par_iter().filter_map(|(at, entry)| {
            let listing = if depth < DEEPEST {
                self.list(&folder.join(&entry.name), &rules, depth + 1)
            } else {
                Ok(None)
            };
            if matches!(listing, Ok(None)) {
                entry.version = Version::Skipped(Skip::Unreadable);
            }
            Some(listing.transpose()?.map(|listing| (at, listing)))
        });
        Ok(Some(Listing {
            folders: folders.collect::<anyhow::Result<_>>()?,
            tree: Tree { changed, entries },
        }))
    }

    /// `None` for what has gone meanwhile, or is dtui's own.
    fn entry(&self, listed: &fs::DirEntry, rules: &Rules) -> Option<Entry> {
        let name = listed.file_name();
        if name.as_encoded_bytes().starts_with(STAGED.as_bytes()) {
            return None;
        }
        let unstamped = |version| Some(Entry { name: name.clone(), version, ..Entry::default() });
        let found = match listed.metadata() {
            Ok(found) => found,
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => return None,
            Err(_) => return unstamped(Version::Skipped(Skip::Unreadable)),
        };
        if VERSION_CONTROL.iter().any(|own| name == *own) {
            return unstamped(Version::Skipped(Skip::Repository));
        }
        if found.is_dir() {
            let path = listed.path();
            let is_ignored = rules.ignores(&path, true) || self.own.contains(&path);
            let mode = system::mode(&found);
            return unstamped(if is_ignored {
                Version::Skipped(Skip::Ignored)
            } else {
                Version::Folder { mode }
            });
        }
        let version = match found.len() {
            size if size > LARGEST_IGNORED && rules.ignores(&listed.path(), false) => {
                Version::Skipped(Skip::Ignored)
            }
            size if size > LARGEST_FILE => Version::Skipped(Skip::TooLarge),
            _ => Version::Absent,
        };
        Some(Entry { name, version, stamp: Stamp::of(&found), tree: None })
    }

    /// Stores the files that differ from those of the tree `known`, and then the folder.
    fn read(
        &self,
        folder: &Path,
        Listing { mut tree, folders }: Listing,
        known: Option<Id>,
    ) -> anyhow::Result<Id> {
        let (old, known) = match Tree::load(self.store, known) {
            Ok(old) => (old, known),
            Err(_) => (Tree::default(), None),
        };
        let inner = folders.into_par_iter().map(|(at, listing)| {
            let name = &tree.entries[at].name;
            Ok((at, self.read(&folder.join(name), listing, old.entry(name).and_then(|entry| entry.tree))?))
        });
        for (at, id) in inner.collect::<anyhow::Result<Vec<_>>>()? {
            tree.entries[at].tree = Some(id);
        }
        let mut unknown = Vec::new();
        for entry in tree.entries.iter_mut().filter(|entry| entry.version == Version::Absent) {
            let is_settled = latest(entry.stamp.changed) < self.known_until;
            match old.entry(&entry.name) {
                Some(was) if is_settled && was.stamp == entry.stamp && was.version.object().is_some() => {
                    entry.version = was.version;
                }
                _ => unknown.push(entry),
            }
        }
        unknown.into_par_iter().try_for_each(|entry| {
            (entry.version, entry.stamp) = disk::capture(self.store, &folder.join(&entry.name))?;
            // It has become one since it was listed, so what it holds is not known.
            if entry.version.is_folder() {
                entry.version = Version::Skipped(Skip::Unreadable);
            }
            anyhow::Ok(())
        })?;
        tree.entries.retain(|entry| entry.version != Version::Absent);
        match known {
            Some(id) if tree == old => Ok(id),
            _ => self.store.put(&postcard::to_stdvec(&tree)?),
        }
    }
}
