//! Working out how to take changes back from the files as they are now, without losing what was done since.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use similar::TextMerge;

use super::disk::Disk;
use super::lines::is_binary;
use super::store::{Id, Store};
use super::tree::{Version, shown};
use crate::base::system;
use crate::tr;

/// A folder that must be made again, and whose own mode is not known, gets this one.
const FOLDER_MODE: u32 = 0o755;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Change {
    /// Relative to the workspace.
    pub path: OsString,
    pub before: Version,
    pub after: Version,
    /// Where the file was before, if it was moved here.
    #[serde(skip)]
    pub source: Option<PathBuf>,
}

impl Change {
    pub fn new(path: &Path, before: Version, after: Version) -> Self {
        Self { path: path.into(), before, after, source: None }
    }
}

/// The first and the last version of each path in `changes`, which are in the order that they were made.
pub fn net(changes: &[Change]) -> BTreeMap<&Path, (Version, Version)> {
    let mut net = BTreeMap::new();
    for Change { path, before, after, .. } in changes {
        net.entry(path.as_ref()).or_insert((*before, *after)).1 = *after;
    }
    net
}

/// A path that stays as it is.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Left {
    pub path: String,
    pub reason: String,
    /// Whether the user would expect it to be restored, and so should be asked first.
    #[serde(rename = "problem")]
    pub is_problem: bool,
}

impl Left {
    pub fn problem(path: &Path, reason: String) -> Self {
        Self { path: shown(path), reason, is_problem: true }
    }
}

#[derive(Default)]
pub struct Plan {
    /// From what is there to what should be, each folder before what it holds.
    pub changes: Vec<Change>,
    pub left: Vec<Left>,
}

/// Plans to take back `changes`, which are in the order that they were made. The paths in `kept` stay as they are.
pub fn revert(
    store: &Store,
    root: &Path,
    changes: &[Change],
    mut kept: HashSet<String>,
) -> anyhow::Result<Plan> {
    loop {
        let plan = revert_except(store, root, changes, &kept)?;
        // A file that cannot go back to where it came from must stay where it is.
        let stays = |path: &Path| {
            kept.contains(&shown(path)) || plan.left.iter().any(|left| left.path == shown(path))
        };
        let stranded = changes.iter().filter(|change| change.source.as_deref().is_some_and(stays));
        let stranded: Vec<_> = stranded.map(|change| shown(change.path.as_ref())).collect();
        let known = kept.len();
        kept.extend(stranded);
        if kept.len() == known {
            return Ok(plan);
        }
    }
}

fn revert_except(
    store: &Store,
    root: &Path,
    changes: &[Change],
    kept: &HashSet<String>,
) -> anyhow::Result<Plan> {
    let mut by_path: BTreeMap<&Path, Vec<&Change>> = BTreeMap::new();
    for change in changes.iter().rev() {
        by_path.entry(Path::new(&change.path)).or_default().push(change);
    }
    let mut planner =
        Planner { disk: Disk::new(store, root), root, wanted: BTreeMap::new(), left: Vec::new() };
    for (path, changes) in by_path {
        let now = planner.disk.version(path)?;
        let mut target = Some(now);
        for change in changes {
            target = target.map_or(Ok(None), |version| take_back(store, version, change))?;
        }
        match target {
            Some(target) if target == now => {}
            _ if kept.contains(&shown(path)) => {
                planner.left.push(Left::problem(path, tr!("its old place cannot be restored")))
            }
            Some(target) => planner.want(path, now, target)?,
            None => planner.left.push(Left::problem(path, tr!("changed since, and cannot be merged"))),
        }
    }
    planner.keep_folders_in_use();
    let changes = planner.wanted.into_iter().map(|(path, (before, after))| Change::new(&path, before, after));
    Ok(Plan { changes: changes.collect(), left: planner.left })
}

/// What `now` becomes without `change`. `None` if the two conflict.
fn take_back(
    store: &Store,
    now: Version,
    &Change { before, after, .. }: &Change,
) -> anyhow::Result<Option<Version>> {
    use Version::{File, Folder};
    Ok(match (now, before, after) {
        _ if now == after || now == before => Some(before),
        (File { mode, id }, File { mode: old_mode, id: old }, File { mode: new_mode, id: new }) => {
            let mode = if mode == new_mode { old_mode } else { mode };
            merge(store, new, id, old)?.map(|id| File { mode, id })
        }
        (Folder { .. }, Folder { .. }, _) | (Version::Absent, Folder { .. }, Folder { .. }) => Some(now),
        (Folder { .. }, _, Folder { .. }) => Some(before),
        _ => None,
    })
}

fn merge(store: &Store, base: Id, ours: Id, theirs: Id) -> anyhow::Result<Option<Id>> {
    if ours == base || ours == theirs {
        return Ok(Some(theirs));
    } else if theirs == base {
        return Ok(Some(ours));
    }
    let texts = [store.get(base)?, store.get(ours)?, store.get(theirs)?];
    if texts.iter().any(|text| is_binary(text)) {
        return Ok(None);
    }
    let merged = TextMerge::from_lines(&texts[0][..], &texts[1][..], &texts[2][..]);
    if merged.is_conflicted() {
        return Ok(None);
    }
    let mut bytes = Vec::new();
    merged.to_writer(&mut bytes)?;
    store.put(&bytes).map(Some)
}

struct Planner<'a> {
    disk: Disk<'a>,
    root: &'a Path,
    /// What is at each path, and what should be.
    wanted: BTreeMap<PathBuf, (Version, Version)>,
    left: Vec<Left>,
}

impl Planner<'_> {
    /// The folders above `path` have been planned already.
    fn want(&mut self, path: &Path, now: Version, target: Version) -> anyhow::Result<()> {
        let mut missing = Vec::new();
        for above in path.ancestors().skip(1) {
            let planned = self.wanted.get(above).map(|&(_, planned)| planned);
            if self.disk.names(above).is_some() {
                // One that is planned to go stays, if this is put back in it.
                let is_opened = planned
                    .is_some_and(|planned| !matches!(planned, Version::Folder { mode } if mode & 0o200 == 0));
                if !is_opened && !system::can_write_in(&self.root.join(above)) {
                    self.left.push(Left::problem(path, tr!("its folder is read-only")));
                    return Ok(());
                }
                break;
            } else if planned.is_none() && self.disk.version(above)? == Version::Absent {
                missing.push(above.to_owned());
            } else if !planned.is_some_and(Version::is_folder) {
                self.left.push(Left::problem(path, tr!("something else is in the place of its folder")));
                return Ok(());
            }
        }
        let made = (Version::Absent, Version::Folder { mode: FOLDER_MODE });
        self.wanted.extend(missing.into_iter().map(|folder| (folder, made)));
        self.wanted.insert(path.to_owned(), (now, target));
        Ok(())
    }

    /// A folder goes only if nothing is left in it.
    fn keep_folders_in_use(&mut self) {
        let leaving =
            self.wanted.iter().rev().filter(|(_, (now, target))| now.is_folder() && !target.is_folder());
        for folder in leaving.map(|(folder, _)| folder.clone()).collect::<Vec<_>>() {
            let inside =
                self.wanted.range(folder.clone()..).skip(1).take_while(|(path, _)| path.starts_with(&folder));
            let gains = inside.into_iter().any(|(_, (_, target))| *target != Version::Absent);
            let names = self.disk.names(&folder);
            let empties = names
                .is_some_and(|names| names.iter().all(|name| self.wanted.contains_key(&folder.join(name))));
            if (gains || !empties)
                && let Some((_, target)) = self.wanted.remove(&folder)
                && target != Version::Absent
            {
                self.left.push(Left::problem(&folder, tr!("a folder with other files is in its place")));
            }
        }
    }
}
