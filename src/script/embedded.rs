//! The Lua that ships inside the binary, by its path in the repository.

use std::ops::Range;

pub struct File {
    pub path: &'static str,
    bytecode: Range<usize>,
    source: Range<usize>,
}

/// Sorted by path.
pub static FILES: &[File] = include!(concat!(env!("OUT_DIR"), "/index.rs"));
static BYTECODE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/bytecode"));
static SOURCES: &str = include_str!(concat!(env!("OUT_DIR"), "/sources"));

/// Starts the name of every embedded file in messages.
pub(super) const PREFIX: &str = "dtui:";

impl File {
    pub(super) fn bytecode(&self) -> &'static [u8] {
        &BYTECODE[self.bytecode.clone()]
    }

    pub fn source(&self) -> &'static str {
        &SOURCES[self.source.clone()]
    }
}

pub fn find(path: &str) -> Option<&'static File> {
    FILES.binary_search_by_key(&path, |file| file.path).ok().map(|at| &FILES[at])
}

/// The names of the files in `folder`, without `.lua`.
pub(super) fn names(folder: &str) -> impl Iterator<Item = &'static str> {
    FILES
        .iter()
        .filter_map(move |file| file.path.strip_prefix(folder)?.strip_prefix('/')?.strip_suffix(".lua"))
}
