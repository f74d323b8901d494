//! The files that one load of the config has looked at, as they were then.
//!
//! Loading again from the same `Sources` gives the same result whatever has been saved since, which is how
//! a theme can be previewed while `init.lua` is broken. Comparing them with the disk says when to reload.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

use crate::base::files;
use crate::base::paths::Paths;
use crate::harness::exposure;

const LARGEST_FILE: u64 = 4 << 20;
const UNTRUSTED: &str =
    "an agent could have changed it; read it, then use /trust-config or `dtui config trust`";

/// `Ok(None)` for a file that does not exist.
pub type Content = Result<Option<Arc<[u8]>>, String>;

#[derive(Default)]
pub struct Sources {
    files: Mutex<BTreeMap<PathBuf, Content>>,
    /// By the bytes of their paths, which compare much faster than paths do.
    folders: Mutex<BTreeMap<OsString, Arc<[String]>>>,
    /// Whose ledger says which code may run. Without one, all may.
    guard: Option<Paths>,
    /// What it said of each file.
    may_run: Mutex<BTreeMap<PathBuf, bool>>,
}

impl Sources {
    pub fn guarded(paths: Paths) -> Self {
        Self { guard: Some(paths), ..Self::default() }
    }

    /// Reads a file of the user's config, or of a plugin, unless it waits to be trusted.
    pub fn read_trusted(&self, path: &Path) -> Content {
        let content = self.read(path)?;
        let (Some(paths), Some(bytes)) = (&self.guard, &content) else { return Ok(content) };
        let ask = || {
            exposure::may_run(paths, path, bytes) || {
                // Watched, so that trust takes effect here. It may have been given just before that began.
                drop(self.read(&exposure::ledger_path(paths)));
                exposure::may_run(paths, path, bytes)
            }
        };
        match *self.may_run.lock().entry(path.to_owned()).or_insert_with(ask) {
            true => Ok(content),
            false => Err(UNTRUSTED.into()),
        }
    }

    pub fn read(&self, path: &Path) -> Content {
        self.files.lock().entry(path.to_owned()).or_insert_with(|| read(path)).clone()
    }

    /// The sorted names in `folder`, without hidden files and editors' backups.
    pub fn list(&self, folder: &Path) -> Arc<[String]> {
        let mut folders = self.folders.lock();
        match folders.get(folder.as_os_str()) {
            Some(names) => names.clone(),
            None => folders.entry(folder.into()).or_insert(list(folder)).clone(),
        }
    }

    /// `relative` under `root`, if the listings have it. Every stock module is looked for in the user's
    /// folder first, and this way the many that are not there cost no system call.
    pub fn find(&self, root: &Path, relative: &str) -> Option<PathBuf> {
        let mut path = Cow::Borrowed(root);
        for name in relative.split('/') {
            self.list(&path).binary_search_by(|listed| listed.as_str().cmp(name)).ok()?;
            path.to_mut().push(name);
        }
        Some(path.into_owned())
    }

    pub fn changed(&self) -> bool {
        self.changed_where(|_| true)
    }

    /// Whether a file or a folder that `counts` is no longer as it was read.
    pub fn changed_where(&self, counts: impl Fn(&Path) -> bool) -> bool {
        let has_other_names = |folder: &Path, names: &Arc<[String]>| counts(folder) && list(folder) != *names;
        self.files.lock().iter().any(|(path, content)| counts(path) && read(path) != *content)
            || self.folders.lock().iter().any(|(folder, names)| has_other_names(folder.as_ref(), names))
    }

    /// The files, and the folders, that `changed` compares.
    pub fn paths(&self) -> (Vec<PathBuf>, Vec<PathBuf>) {
        (self.files.lock().keys().cloned().collect(), self.folders.lock().keys().map(PathBuf::from).collect())
    }

    /// Grows when a module is required for the first time, which a command may do long after the load.
    pub fn count(&self) -> usize {
        self.files.lock().len() + self.folders.lock().len()
    }
}

pub fn read(path: &Path) -> Content {
    let missing = |error: &io::Error| matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory);
    match std::fs::metadata(path) {
        Err(error) if missing(&error) && path.is_symlink() => Err("it is a link to nothing".into()),
        Err(error) if missing(&error) => Ok(None),
        Ok(found) if found.len() > LARGEST_FILE => Err(format!("it is over {} MiB", LARGEST_FILE >> 20)),
        _ => files::read_bytes(path, LARGEST_FILE as usize)
            .map(|bytes| Some(bytes.into()))
            .map_err(|error| error.to_string()),
    }
}

fn list(folder: &Path) -> Arc<[String]> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<_> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.retain(|name| !name.starts_with(['.', '#']) && !name.ends_with('~'));
    names.sort();
    names.into()
}
