//! Folders that belong to a process while it lives, so that others can tell what was left behind.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use super::files;

const LOCK: &str = "lock";

/// A private folder that is locked until this is dropped or the process ends.
pub struct Lease {
    pub path: PathBuf,
    lock: File,
}

impl Lease {
    /// Makes a new folder in `parent`.
    pub fn create(parent: &Path) -> io::Result<Self> {
        let path = parent.join(uuid::Uuid::new_v4().to_string());
        files::create_private_folder(&path)?;
        // The lock gets its name once it is held, or another process could take the folder for abandoned.
        let unnamed = path.join("locking");
        let lock = files::open_private_log(&unnamed)?;
        lock.lock()?;
        fs::rename(unnamed, path.join(LOCK))?;
        Ok(Self { path, lock })
    }

    /// Takes over `path`, if nobody holds it.
    pub fn take(path: PathBuf) -> Option<Self> {
        let lock = File::options().write(true).open(path.join(LOCK)).ok()?;
        lock.try_lock().ok()?;
        Some(Self { path, lock })
    }

    /// Deletes the folder. What cannot be deleted stays.
    pub fn remove(self) {
        drop(fs::remove_dir_all(&self.path));
    }
}

impl Drop for Lease {
    /// A child shares the lock between its fork and its exec, so closing the file might not release it.
    fn drop(&mut self) {
        drop(self.lock.unlock());
    }
}
