//! Finding the files that differ, in one of the scopes.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::Context;
use serde::Deserialize;

use super::kind::is_secret;
use crate::checkpoint::disk::{self, Disk, LARGEST_FILE};
use crate::checkpoint::store::{Id, Store};
use crate::checkpoint::tree::{self, Skip, Version};
use crate::checkpoint::workspace::Workspace;
use crate::checkpoint::{history, lines, snapshot, undo};
use crate::git::{Committed, Repository};
use crate::log::Journal;
use crate::tr;

/// How many pairs of a deleted and a new file are read to see whether one became the other.
const MOST_RENAME_PAIRS: usize = 400;
const MOST_NAMED: usize = 10;

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    #[default]
    Turn,
    Session,
    New,
    Head,
}

/// A file that differs. Where it is absent, its path is the other side's.
pub struct Pair {
    pub paths: [PathBuf; 2],
    pub versions: [Version; 2],
}

pub struct Comparison {
    pub root: PathBuf,
    pub pairs: Vec<Pair>,
    pub snapshot: Option<Id>,
    pub note: Option<String>,
}

/// With `is_quick`, the newest snapshot stands for the files as they are now.
pub fn compare(
    workspace: &Workspace,
    journal: &Journal,
    scope: Scope,
    is_quick: bool,
) -> anyhow::Result<Comparison> {
    let mut comparison = if scope == Scope::Head {
        against_head(workspace)?
    } else {
        against_checkpoint(workspace, journal, scope, is_quick)?
    };
    for pair in &mut comparison.pairs {
        pair.versions =
            pair.versions.map(|version| if version.is_folder() { Version::Absent } else { version });
    }
    // A new build folder or repository is nothing to review.
    let is_new_folder = |pair: &Pair| {
        pair.versions[0] == Version::Absent
            && pair.versions[1].skip().is_some()
            && comparison.root.join(&pair.paths[1]).is_dir()
    };
    comparison.pairs.retain(|pair| {
        (pair.versions[0] != pair.versions[1] || pair.versions[0].skip().is_some()) && !is_new_folder(pair)
    });
    find_renames(workspace.store()?, &mut comparison.pairs)?;
    comparison.pairs.sort_by(|one, other| one.paths[1].cmp(&other.paths[1]));
    Ok(comparison)
}

pub fn repository(workspace: &Workspace) -> Option<Repository> {
    Repository::find(&workspace.folder, &workspace.paths.home)
}

fn against_checkpoint(
    workspace: &Workspace,
    journal: &Journal,
    scope: Scope,
    is_quick: bool,
) -> anyhow::Result<Comparison> {
    let reviewed = history::load(workspace, &workspace.session)?.reviewed.filter(|_| scope == Scope::New);
    let entries = match scope {
        Scope::Turn => undo::turns_since(workspace, journal, None)?,
        _ if reviewed.is_some() => Vec::new(),
        _ => history::turns(workspace, journal, |_| Ok(false))?,
    };
    let first = entries.iter().rev().find_map(|entry| entry.turn.as_ref()?.snapshots.first());
    // Only what is missing before the first snapshot is missing from the comparison.
    let mut earlier = entries
        .iter()
        .rev()
        .take_while(|entry| entry.turn.as_ref().is_none_or(|turn| turn.snapshots.is_empty()));
    let note = earlier.find_map(history::Entry::gap);
    let mut comparison =
        Comparison { root: workspace.folder.clone(), pairs: Vec::new(), snapshot: None, note };
    if let Some(base) = reviewed.or(first.map(|first| first.tree)) {
        let newest = if is_quick { snapshot::newest(workspace) } else { None };
        let now = newest.map_or_else(|| snapshot::take(workspace), Ok)?.tree;
        let differences = tree::compare(workspace.store()?, base, now)?.into_iter();
        let pairs = differences.map(|found| Pair {
            paths: [found.path.clone(), found.path],
            versions: [found.before.version, found.after.version],
        });
        (comparison.pairs, comparison.snapshot) = (pairs.collect(), Some(now));
    }
    Ok(comparison)
}

fn against_head(workspace: &Workspace) -> anyhow::Result<Comparison> {
    let repository = repository(workspace).with_context(|| tr!("This folder is not in a Git repository"))?;
    let (store, mut pairs) = (workspace.store()?, Vec::new());
    let mut disk = Disk::new(store, &repository.top);
    repository.changes(LARGEST_FILE, &mut |path, committed| {
        let now = disk.version(path)?;
        let before = match committed {
            Committed::Absent => Version::Absent,
            Committed::File { executable, bytes } => {
                let mode = if let Version::File { mode, .. } = now { mode } else { 0o644 };
                // Git keeps only one bit of a mode, and Windows has none of it.
                let mode = match executable {
                    _ if cfg!(windows) || executable == (mode & 0o100 != 0) => mode,
                    true => mode | (mode & 0o444) >> 2,
                    false => mode & !0o111,
                };
                Version::File { mode, id: store.put(&bytes)? }
            }
            Committed::Link(target) => disk::put_link(store, &target)?,
            Committed::Unavailable => Version::Skipped(Skip::Filtered),
        };
        pairs.push(Pair { paths: [path.into(), path.into()], versions: [before, now] });
        Ok(())
    })?;
    store.flush()?;
    // dtui never writes the index, so a rejected change may still be there for the next commit.
    let same =
        pairs.iter().filter(|pair| pair.versions[0] == pair.versions[1] && pair.versions[0].skip().is_none());
    let staged: Vec<_> = same.take(MOST_NAMED).map(|pair| tree::shown(&pair.paths[0])).collect();
    let note = (!staged.is_empty()).then(|| {
        tr!("Changed only in Git's index, which `git restore --staged` resets: %s", staged.join(", "))
    });
    Ok(Comparison { root: repository.top.clone(), pairs, snapshot: None, note })
}

/// Joins each deleted file with a new one that has the same contents, or mostly the same lines.
fn find_renames(store: &Store, pairs: &mut Vec<Pair>) -> anyhow::Result<()> {
    let only = |side: usize| -> Vec<(usize, Id)> {
        let alone = |pair: &Pair| match (pair.versions[side], pair.versions[1 - side]) {
            (Version::File { id, .. }, Version::Absent)
                if id != Id::of(b"") && !is_secret(&pair.paths[side]) =>
            {
                Some(id)
            }
            _ => None,
        };
        pairs.iter().enumerate().filter_map(|(at, pair)| Some((at, alone(pair)?))).collect()
    };
    let (mut deleted, mut added, mut renames) = (HashMap::<Id, Vec<usize>>::new(), Vec::new(), Vec::new());
    for (at, id) in only(0).into_iter().rev() {
        deleted.entry(id).or_default().push(at);
    }
    for (at, id) in only(1) {
        match deleted.get_mut(&id).and_then(Vec::pop) {
            Some(from) => renames.push((from, at)),
            None => added.push((at, id)),
        }
    }
    let mut deleted: Vec<_> =
        deleted.into_iter().flat_map(|(id, places)| places.into_iter().map(move |at| (at, id))).collect();
    deleted.sort_by_key(|&(at, _)| at);
    if deleted.len() * added.len() <= MOST_RENAME_PAIRS {
        for (from, old) in deleted {
            let old = store.get(old)?;
            if let Some(at) = added
                .iter()
                .position(|&(_, new)| store.get(new).is_ok_and(|new| lines::are_alike(&old, &new)))
            {
                renames.push((from, added.remove(at).0));
            }
        }
    }
    for &(from, to) in &renames {
        pairs[to].paths[0] = pairs[from].paths[0].clone();
        pairs[to].versions[0] = std::mem::take(&mut pairs[from].versions[0]);
    }
    pairs.retain(|pair| pair.versions != [Version::Absent; 2]);
    Ok(())
}
