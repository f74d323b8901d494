//! A snapshot is a tree of folders, each stored by its hash, so that two can be compared at the cost of what differs.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::Metadata;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde::{Deserialize, Serialize};

use super::store::{Id, Record, Store};
use crate::base::{clock, system};
use crate::tr;

/// What is at a path.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Version {
    #[default]
    Absent,
    File {
        mode: u32,
        id: Id,
    },
    /// The object is its target.
    Link {
        id: Id,
    },
    Folder {
        mode: u32,
    },
    /// Something is there, and what it holds is not known.
    Skipped(Skip),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Skip {
    Ignored,
    TooLarge,
    Unreadable,
    Repository,
    /// A socket, a pipe or a device.
    Special,
    /// Git's own version of it is too large, or takes a filter to read.
    Filtered,
}

impl Version {
    pub fn object(self) -> Option<Id> {
        match self {
            Self::File { id, .. } | Self::Link { id } => Some(id),
            Self::Absent | Self::Folder { .. } | Self::Skipped(_) => None,
        }
    }

    /// A word by which Lua can keep it and hand it back. An absent file has none.
    pub fn name(self) -> Option<String> {
        let bytes = postcard::to_stdvec(&self).ok().filter(|_| self != Self::Absent)?;
        Some(BASE64_URL_SAFE_NO_PAD.encode(bytes))
    }

    pub fn named(name: &str) -> Option<Self> {
        postcard::from_bytes(&BASE64_URL_SAFE_NO_PAD.decode(name).ok()?).ok()
    }

    pub fn is_folder(self) -> bool {
        matches!(self, Self::Folder { .. })
    }

    pub fn skip(self) -> Option<Skip> {
        if let Self::Skipped(skip) = self { Some(skip) } else { None }
    }
}

impl Skip {
    pub fn reason(self) -> String {
        match self {
            Self::Ignored => tr!("ignored, so not saved"),
            Self::TooLarge => tr!("too large to save"),
            Self::Unreadable => tr!("could not be read"),
            Self::Repository => tr!("a repository's own data"),
            Self::Filtered => tr!("too large, or behind a Git filter"),
            Self::Special => tr!("not a regular file"),
        }
    }
}

/// What tells that a file has changed without reading it. Times are nanoseconds since the Unix epoch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    pub size: u64,
    pub mode: u32,
    pub inode: u64,
    pub modified: i64,
    pub changed: i64,
    pub created: Option<i64>,
}

impl Stamp {
    pub fn of(found: &Metadata) -> Self {
        Self {
            size: found.len(),
            mode: system::mode(found),
            inode: system::inode(found),
            modified: found.modified().map_or(0, clock::nanoseconds),
            changed: system::change_time(found),
            created: found.created().ok().map(clock::nanoseconds),
        }
    }
}

/// The latest that something with the file time `time` can really have happened. The kernel's clock for files lags by
/// up to a tick, and some file systems keep only every second or two.
pub fn latest(time: i64) -> i64 {
    time.saturating_add(if time % 1_000_000_000 == 0 { 2_000_000_000 } else { 16_000_000 })
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub name: OsString,
    pub version: Version,
    /// Unset for a folder.
    pub stamp: Stamp,
    /// What a folder holds.
    pub tree: Option<Id>,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct Tree {
    /// When a name last came or went.
    pub changed: i64,
    /// In the order of their names.
    pub entries: Vec<Entry>,
}

impl Tree {
    /// `None` stands for an empty one.
    pub fn load(store: &Store, id: Option<Id>) -> anyhow::Result<Self> {
        let Some(id) = id else { return Ok(Self::default()) };
        Ok(postcard::from_bytes(&store.get(id)?)?)
    }

    pub fn entry(&self, name: &std::ffi::OsStr) -> Option<&Entry> {
        self.entries
            .binary_search_by(|entry| entry.name.as_os_str().cmp(name))
            .ok()
            .map(|at| &self.entries[at])
    }
}

/// As a record, it is a workspace's newest.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    pub tree: Id,
    pub started: i64,
    pub ended: i64,
}

impl Record for Snapshot {
    const KIND: &str = "snapshot";
}

/// A path that differs between two trees.
pub struct Difference {
    pub path: PathBuf,
    pub before: Entry,
    pub after: Entry,
    /// When the nearest folder above it that is still there last gained or lost a name.
    pub folder_changed: i64,
}

/// What differs, each folder before what it holds. What a skipped folder holds is unknown, and is left out.
pub fn compare(store: &Store, old: Id, new: Id) -> anyhow::Result<Vec<Difference>> {
    let mut differences = Vec::new();
    compare_in(store, Path::new(""), [Some(old), Some(new)], 0, &mut differences)?;
    Ok(differences)
}

fn compare_in(
    store: &Store,
    folder: &Path,
    [old, new]: [Option<Id>; 2],
    above_changed: i64,
    differences: &mut Vec<Difference>,
) -> anyhow::Result<()> {
    if old == new {
        return Ok(());
    }
    let (old_tree, new_tree) = (Tree::load(store, old)?, Tree::load(store, new)?);
    let folder_changed = if new.is_some() { new_tree.changed } else { above_changed };
    let mut pairs: BTreeMap<OsString, [Entry; 2]> = BTreeMap::new();
    for (side, (tree, other)) in [(&old_tree, &new_tree), (&new_tree, &old_tree)].into_iter().enumerate() {
        for entry in tree.entries.iter().filter(|entry| other.entry(&entry.name) != Some(entry)) {
            pairs.entry(entry.name.clone()).or_default()[side] = entry.clone();
        }
    }
    for (name, [before, after]) in pairs {
        let (path, trees) = (folder.join(name), [before.tree, after.tree]);
        let is_skipped = before.version.skip().or(after.version.skip()).is_some();
        if before.version != after.version || (is_skipped && before.stamp != after.stamp) {
            differences.push(Difference { path: path.clone(), before, after, folder_changed });
        }
        if !is_skipped {
            compare_in(store, &path, trees, folder_changed, differences)?;
        }
    }
    Ok(())
}

/// The version of `path` in `tree`. Below a skipped folder, it is skipped too.
pub fn look_up(store: &Store, tree: Id, path: &Path) -> anyhow::Result<Version> {
    let mut entry = Entry { tree: Some(tree), ..Entry::default() };
    for name in path {
        if entry.version.skip().is_none() {
            entry = Tree::load(store, entry.tree)?.entry(name).cloned().unwrap_or_default();
        }
    }
    Ok(entry.version)
}

/// A path as Lua and the user get it, with the same separator on every system.
pub fn shown(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}
