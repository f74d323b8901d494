//! The tabs that each dtui has open, kept on disk so that a later one can reopen them.
//!
//! A dtui rewrites its own list as its tabs change, so a crash leaves the same as a quit. All of this blocks.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;
use serde::{Deserialize, Serialize};

use crate::base::files;
use crate::base::lease::Lease;
use crate::base::paths::Paths;
use crate::base::project::{Project, canonical};
use crate::engine::OpenTab;
use crate::harness::trust;
use crate::tr;

const VERSION: u32 = 1;
const LIST: &str = "tabs.json";
/// How many lists a project keeps, besides those of running dtuis.
const MOST_KEPT: usize = 8;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SavedTab {
    #[serde(flatten)]
    pub tab: OpenTab,
    /// The name of the folder that has its unsent text.
    pub draft: Option<String>,
}

/// This dtui's list.
pub struct TabList {
    paths: Paths,
    cwd: PathBuf,
    lease: Option<Lease>,
    /// The lists that were reopened here. They go once this one has their tabs.
    pub replaced: Vec<Lease>,
}

impl TabList {
    pub fn new(paths: Paths, cwd: PathBuf) -> Self {
        Self { paths, cwd, lease: None, replaced: Vec::new() }
    }

    pub fn write(&mut self, tabs: &[SavedTab]) -> anyhow::Result<()> {
        // A launch in which nothing happened must not hide the one before it.
        if matches!(tabs, [] | [SavedTab { tab: OpenTab { session: None, .. }, draft: None }]) {
            if let Some(lease) = self.lease.take() {
                lease.remove();
            }
        } else {
            files::save(&self.lease()?.path.join(LIST), VERSION, &tabs)?;
        }
        for list in self.replaced.drain(..) {
            list.remove();
        }
        Ok(())
    }

    fn lease(&mut self) -> anyhow::Result<&Lease> {
        let lease = match self.lease.take() {
            Some(lease) => lease,
            None => {
                let project = project_folder(&self.paths, &self.cwd);
                for old in newest_first(&project).skip(MOST_KEPT).filter_map(Lease::take) {
                    old.remove();
                }
                Lease::create(&project).with_context(|| tr!("cannot write %s", project.display()))?
            }
        };
        Ok(self.lease.insert(lease))
    }
}

/// The newest list of the project that no running dtui has. It stays taken until its lease is dropped.
pub fn take_last(paths: &Paths, cwd: &Path) -> anyhow::Result<(Lease, Vec<SavedTab>)> {
    for lease in newest_first(&project_folder(paths, cwd)).filter_map(Lease::take) {
        if let Some(tabs) = files::load(&lease.path.join(LIST), VERSION)? {
            return Ok((lease, tabs));
        }
    }
    anyhow::bail!(tr!("This project has no tabs to reopen"))
}

/// A project is one checkout, or outside Git one folder.
fn project_folder(paths: &Paths, cwd: &Path) -> PathBuf {
    let folders = Project::of(cwd, &paths.home).folders;
    let root =
        folders.into_iter().find(|folder| folder.join(".git").exists()).unwrap_or_else(|| canonical(cwd));
    paths.state.join("tabs").join(&trust::digest([root.as_os_str().as_encoded_bytes()])[..32])
}

fn newest_first(project: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let folders = fs::read_dir(project).into_iter().flatten().flatten().map(|entry| entry.path());
    let written = |folder: &Path| folder.join(LIST).metadata().and_then(|list| list.modified()).ok();
    let mut folders: Vec<_> = folders.map(|folder| (written(&folder), folder)).collect();
    folders.sort();
    folders.into_iter().rev().map(|(_, folder)| folder)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_ended_dtui_leaves_a_list_for_its_project_and_each_list_is_reopened_once() {
        let home = tempfile::tempdir().unwrap();
        let (paths, root) = (Paths::under(home.path()), home.path().join("app"));
        fs::create_dir_all(root.join(".git")).unwrap();
        let run = |session: Option<&str>| {
            let (folder, cwd, session) = (root.clone(), root.clone(), session.map(String::from));
            let tab = OpenTab { agent: None, folder, cwd, session, is_current: true };
            let mut list = TabList::new(paths.clone(), root.join("src"));
            list.write(&[SavedTab { tab, draft: None }]).unwrap();
            list
        };
        let session = |tabs: Vec<SavedTab>| tabs[0].tab.session.clone().unwrap();
        let earlier = run(Some("earlier"));
        let list =
            fs::File::options().write(true).open(earlier.lease.as_ref().unwrap().path.join(LIST)).unwrap();
        list.set_modified(std::time::UNIX_EPOCH).unwrap();
        drop((earlier, run(Some("last")), run(None)));
        let mut running = run(Some("running"));

        assert!(take_last(&paths, home.path()).is_err());
        for expected in ["last", "earlier"] {
            let (lease, tabs) = take_last(&paths, &root).unwrap();
            running.replaced.push(lease);
            running.write(&tabs).unwrap();
            assert_eq!(session(tabs), expected);
        }
        assert!(take_last(&paths, &root).is_err());
    }
}
