//! Reading what is at a path now, without ever following a link.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::store::{Id, Store};
use super::tree::{Skip, Stamp, Version};
use crate::base::{files, system};

pub const LARGEST_FILE: u64 = 16 << 20;

/// Adds the file or the link at `path` to the store. It fails only if the store does.
pub fn capture(store: &Store, path: &Path) -> anyhow::Result<(Version, Stamp)> {
    let found = match path.symlink_metadata() {
        Ok(found) => found,
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Default::default()),
        Err(_) => return Ok((Version::Skipped(Skip::Unreadable), Stamp::default())),
    };
    let stamp = Stamp::of(&found);
    let version = if found.is_dir() {
        Version::Folder { mode: stamp.mode }
    } else if found.is_symlink() {
        match fs::read_link(path) {
            Ok(target) => put_link(store, &target)?,
            Err(_) => Version::Skipped(Skip::Unreadable),
        }
    } else if !found.is_file() {
        Version::Skipped(Skip::Special)
    } else if stamp.size > LARGEST_FILE {
        Version::Skipped(Skip::TooLarge)
    } else {
        match read(path, stamp) {
            Ok((bytes, stamp)) => {
                return Ok((Version::File { mode: stamp.mode, id: store.put(&bytes)? }, stamp));
            }
            Err(_) => Version::Skipped(Skip::Unreadable),
        }
    };
    Ok((version, stamp))
}

/// The stamp is taken afterwards, so that it is never older than the bytes.
fn read(path: &Path, expected: Stamp) -> io::Result<(Vec<u8>, Stamp)> {
    let file = files::open_regular(path)?;
    let mut bytes = Vec::with_capacity(expected.size as usize + 1);
    (&file).take(LARGEST_FILE + 1).read_to_end(&mut bytes)?;
    let stamp = Stamp::of(&file.metadata()?);
    // A link may have taken its place since it was looked at.
    let is_same = stamp.inode == expected.inode || system::inode(&path.symlink_metadata()?) == stamp.inode;
    if !is_same || bytes.len() as u64 > LARGEST_FILE {
        return Err(io::ErrorKind::InvalidData.into());
    }
    Ok((bytes, stamp))
}

pub fn put_link(store: &Store, target: &Path) -> anyhow::Result<Version> {
    Ok(Version::Link { id: store.put(&postcard::to_stdvec(target.as_os_str())?)? })
}

pub fn link_target(store: &Store, id: Id) -> anyhow::Result<PathBuf> {
    Ok(postcard::from_bytes::<OsString>(&store.get(id)?)?.into())
}

/// A folder on the disk, with the names in each of its folders as they were first listed.
pub struct Disk<'a> {
    store: &'a Store,
    root: &'a Path,
    /// `None` for what is not a folder that can be listed.
    names: HashMap<PathBuf, Option<HashSet<OsString>>>,
}

impl<'a> Disk<'a> {
    pub fn new(store: &'a Store, root: &'a Path) -> Self {
        Self { store, root, names: HashMap::new() }
    }

    /// Goes by the listing, since some file systems would also find a name in another letter case.
    pub fn version(&mut self, path: &Path) -> anyhow::Result<Version> {
        if !self.exists(path) {
            return Ok(Version::Absent);
        }
        Ok(capture(self.store, &self.root.join(path))?.0)
    }

    /// `None` unless `folder` and all above it are real folders.
    pub fn names(&mut self, folder: &Path) -> Option<&HashSet<OsString>> {
        if !self.names.contains_key(folder) {
            let path: PathBuf = self.root.iter().chain(folder).collect();
            let is_folder = self.exists(folder) && path.symlink_metadata().is_ok_and(|found| found.is_dir());
            let listing = if is_folder { fs::read_dir(path).ok() } else { None };
            let names = listing.map(|entries| entries.flatten().map(|entry| entry.file_name()).collect());
            self.names.insert(folder.to_owned(), names);
        }
        self.names[folder].as_ref()
    }

    /// Takes note of a folder that has just been made.
    pub fn add_folder(&mut self, folder: &Path) {
        self.names.insert(folder.to_owned(), Some(HashSet::new()));
    }

    fn exists(&mut self, path: &Path) -> bool {
        let Some((folder, name)) = path.parent().zip(path.file_name()) else { return true };
        self.names(folder).is_some_and(|names| names.contains(name))
    }
}
