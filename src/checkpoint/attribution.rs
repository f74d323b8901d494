//! Which of the changes between a turn's snapshots are the turn's own.
//!
//! A change is the turn's if one of its tools could write when it was made, and no other turn's edit named the file.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::plan::{Change, Left};
use super::store::Store;
use super::tree::{self, Difference, Skip, Snapshot, Version, latest};
use super::turn::{Key, MILLISECOND, Time, Turn, Window};
use super::workspace::Workspace;
use crate::tr;

/// An edit whose end was never noted is taken to have lasted this long.
const LONGEST_EDIT: Time = 60_000 * MILLISECOND;

#[derive(Default)]
pub struct Attributed {
    /// Oldest first.
    pub changes: Vec<Change>,
    /// The files among them that no tool named, which the user may have changed during a command.
    pub unnamed: Vec<PathBuf>,
    pub left: Vec<Left>,
}

/// Tells the other sessions, in any dtui, which files the tool of `window` writes.
pub fn note_edits(workspace: &Workspace, turn: Key, window: &Window) -> anyhow::Result<()> {
    let end = if window.end == Time::MAX { window.start + LONGEST_EDIT } else { window.end };
    for path in &window.paths {
        let db = workspace.store()?.db.lock();
        let path = path.as_encoded_bytes();
        db.execute(
            "DELETE FROM edits WHERE path = ? AND turn = ? AND start >= ?",
            (path, turn, window.start),
        )?;
        db.execute("INSERT INTO edits VALUES (?, ?, ?, ?)", (path, turn, window.start, end))?;
    }
    Ok(())
}

fn is_edited_by_another(
    store: &Store,
    turn: Key,
    path: &Path,
    (start, end): (Time, Time),
) -> anyhow::Result<bool> {
    let db = store.db.lock();
    let mut select =
        db.prepare_cached("SELECT 1 FROM edits WHERE path = ? AND turn != ? AND end > ? AND start < ?")?;
    Ok(select.exists((path.as_os_str().as_encoded_bytes(), turn, start, end))?)
}

pub fn attribute(workspace: &Workspace, turn: &Turn) -> anyhow::Result<Attributed> {
    let mut attributed = Attributed::default();
    for pair in turn.snapshots.windows(2) {
        attribute_step(workspace, turn, [pair[0], pair[1]], &mut attributed)?;
    }
    // Where the turn has its own part in a file, the other part is merged or shows as a conflict.
    let own: HashSet<_> = attributed.changes.iter().map(|change| tree::shown(change.path.as_ref())).collect();
    attributed.left.retain(|left| !own.contains(&left.path));
    // A snapshot cannot see what happened to these.
    if let Some(last) = turn.snapshots.last() {
        for path in turn.windows.iter().flat_map(|window| &window.paths).map(Path::new) {
            let (path, reason) = match path.strip_prefix(&workspace.folder) {
                Ok(inside) => {
                    (inside, tree::look_up(workspace.store()?, last.tree, inside)?.skip().map(Skip::reason))
                }
                Err(_) => (path, Some(tr!("outside this session's folder"))),
            };
            attributed.left.extend(reason.map(|reason| Left::problem(path, reason)));
        }
    }
    Ok(attributed)
}

fn attribute_step(
    workspace: &Workspace,
    turn: &Turn,
    [old, new]: [Snapshot; 2],
    attributed: &mut Attributed,
) -> anyhow::Result<()> {
    let (store, step) = (workspace.store()?, (old.started, new.ended));
    let windows: Vec<_> =
        turn.windows.iter().filter(|window| window.paths_start < step.1 && step.0 <= window.end).collect();
    let differences = tree::compare(store, old.tree, new.tree)?;
    let saved = differences.iter().filter(|found| found.before.version.object().is_some());
    let saved_inodes: HashSet<_> = saved.map(|found| found.before.stamp.inode).collect();
    for difference in &differences {
        let Difference { path, before, after, .. } = difference;
        let whole = workspace.folder.join(path);
        let names = |window: &Window| window.paths.iter().any(|named| named == OsStr::new(&whole));
        let is_named = windows.iter().any(|window| names(window));
        let (earliest, last) = time_of(difference, step);
        let could_write = |window: &&Window| {
            let start = if names(window) { window.paths_start } else { window.start };
            let reaches =
                !window.is_exact || window.paths.iter().any(|named| Path::new(named).starts_with(&whole));
            reaches && start < last && earliest <= window.end
        };
        let is_folder = before.version.object().or(after.version.object()).is_none();
        let was_moved_in = after.version.object().is_some()
            && after.stamp.created.is_some_and(|created| latest(created) < old.started)
            && !saved_inodes.contains(&after.stamp.inode);
        let other = if !windows.iter().any(could_write) {
            Some(tr!("not changed by the turn's tools"))
        } else {
            is_edited_by_another(store, turn.key, &whole, step)?.then(|| tr!("edited by another session"))
        };
        let left = if let Some(reason) = other {
            Left { is_problem: is_named, ..Left::problem(path, reason) }
        } else if let Some(skip) = before.version.skip().or(after.version.skip()) {
            // A new build folder is nothing that anyone wants back.
            let is_product = before.version == Version::Absent && skip == Skip::Ignored;
            Left { is_problem: !is_product, ..Left::problem(path, skip.reason()) }
        } else if was_moved_in {
            Left::problem(path, tr!("moved here from a place that is not saved"))
        } else {
            if !is_named && !is_folder {
                attributed.unnamed.push(path.clone());
            }
            attributed.changes.push(Change {
                path: path.into(),
                before: before.version,
                after: after.version,
            });
            continue;
        };
        if left.is_problem || !(before.version.is_folder() || after.version.is_folder()) {
            attributed.left.push(left);
        }
    }
    Ok(())
}

/// The earliest and the latest that the change can have been made, within the step that saw it.
fn time_of(difference: &Difference, step @ (start, end): (Time, Time)) -> (Time, Time) {
    let is_in_step = |time: Time| start <= latest(time) && time <= end;
    let changed = difference.after.stamp.changed;
    match difference.after.version {
        Version::Absent if is_in_step(difference.folder_changed) => {
            (start, latest(difference.folder_changed).min(end))
        }
        // A file that came with a renamed folder has an older time, and a folder has none.
        _ if is_in_step(changed) => (changed.max(start), latest(changed).min(end)),
        _ => step,
    }
}
