//! The paths of the workspace that was last asked for, which all tabs' completions share.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::job::Job;
use crate::base::Sink;
use crate::composer::FileIndex;

/// A workspace that is walked this quickly is walked again for every path that the user starts.
const QUICK_WALK: Duration = Duration::from_millis(500);
/// A slower one is left alone for this many times as long as its walk took.
const PAUSE_FACTOR: u32 = 10;

#[derive(Default)]
pub struct WorkspaceFiles {
    root: PathBuf,
    pub index: Option<FileIndex>,
    walk: Option<(Job<FileIndex>, Instant)>,
    /// Until when the index counts as fresh.
    fresh_until: Option<Instant>,
}

impl WorkspaceFiles {
    /// Starts reading the paths under `root`. Those that are known are read again only if `refresh` says so.
    pub fn request(&mut self, root: &Path, home: &Path, refresh: bool, wake: Sink<()>) {
        let now = Instant::now();
        if self.root != root {
            *self = Self { root: root.to_owned(), ..Self::default() };
        } else if !refresh || self.is_walking() || self.fresh_until.is_some_and(|until| now < until) {
            return;
        }
        let (root, home) = (root.to_owned(), home.to_owned());
        self.walk = Some((Job::start(wake, move || FileIndex::build(&root, &home)), now));
    }

    pub fn is_walking(&self) -> bool {
        self.walk.is_some()
    }

    /// Returns whether a walk has just ended.
    pub fn poll(&mut self) -> bool {
        let Some((job, started)) = &self.walk else { return false };
        let Some(index) = job.take() else { return false };
        let took = started.elapsed();
        self.fresh_until = (took >= QUICK_WALK).then(|| Instant::now() + took * PAUSE_FACTOR);
        self.index = Some(index);
        self.walk = None;
        true
    }
}
