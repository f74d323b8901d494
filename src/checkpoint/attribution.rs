//! Which of the changes between a turn's snapshots are the turn's own.
//!
//! A change is the turn's if one of its tools could write when it was made, and no other turn's edit named the file.
//! While a command of the user's own ran too, it is the turn's only if a tool named it.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::plan::{Change, Left};
use super::store::Store;
use super::tree::{self, Difference, Entry, Skip, Snapshot, Version, latest};
use super::turn::{Key, MILLISECOND, Time, Turn, Window};
use super::workspace::Workspace;
use crate::tr;

/// An edit whose end was never noted is taken to have lasted this long.
const LONGEST_EDIT: Time = 60_000 * MILLISECOND;

/// In the table of edits, the turn under which the user's own commands are noted, each with its folder.
const USER: Key = [0; 16];

#[derive(Default)]
pub struct Attributed {
    /// Oldest first.
    pub changes: Vec<Change>,
    /// The files among them that no tool named, which the user may have changed during a command.
    pub unnamed: Vec<PathBuf>,
    pub left: Vec<Left>,
    /// What others changed, until that is added to `left`.
    others: Vec<Left>,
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

/// Tells every session, in any dtui, when a command of the user's own could write in the workspace.
pub fn note_command(workspace: &Workspace, start: Time, end: Option<Time>) -> anyhow::Result<()> {
    let row =
        (workspace.folder.as_os_str().as_encoded_bytes(), USER, start, end.unwrap_or(start + LONGEST_EDIT));
    workspace.store()?.db.lock().execute("INSERT OR REPLACE INTO edits VALUES (?, ?, ?, ?)", row)?;
    Ok(())
}

/// The folder, the start and the end of each command of the user's that ran during a step.
fn commands_during(store: &Store, (start, end): (Time, Time)) -> anyhow::Result<Vec<(Vec<u8>, Time, Time)>> {
    let db = store.db.lock();
    let mut select =
        db.prepare_cached("SELECT path, start, end FROM edits WHERE turn = ? AND end > ? AND start < ?")?;
    let rows = select.query_map((USER, start, end), |row| Ok((row.get(0)?, row.get(1)?, row.get(2)?)))?;
    Ok(rows.collect::<Result<_, _>>()?)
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

impl Attributed {
    /// Adds a later turn.
    pub fn add(&mut self, later: Self) {
        self.changes.extend(later.changes);
        self.unnamed.extend(later.unnamed);
        self.left.extend(later.left);
    }
}

pub fn attribute(workspace: &Workspace, turn: &Turn) -> anyhow::Result<Attributed> {
    let mut attributed = Attributed::default();
    for pair in turn.snapshots.windows(2) {
        attribute_step(workspace, turn, [pair[0], pair[1]], &mut attributed)?;
    }
    // Where the turn has its own part in a file, the other part is merged or shows as a conflict.
    let own: HashSet<_> = attributed.changes.iter().map(|change| tree::shown(change.path.as_ref())).collect();
    let others = std::mem::take(&mut attributed.others);
    attributed.left.extend(others.into_iter().filter(|left| !own.contains(&left.path)));
    if let Some((first, last)) = turn.snapshots.first().zip(turn.snapshots.last()) {
        // A sandbox may make folders that last only as long as its command.
        let store = workspace.store()?;
        let is_absent = |path: &str, tree| {
            tree::look_up(store, tree, path.as_ref()).is_ok_and(|found| found == Version::Absent)
        };
        attributed.left.retain(|left| {
            !left.is_problem
                || !is_absent(&left.path, first.tree)
                || !is_absent(&left.path, last.tree)
                || own.contains(&left.path)
        });
        // A snapshot cannot see what happened to these.
        for path in turn.windows.iter().flat_map(|window| &window.paths).map(Path::new) {
            let (path, reason) = match path.strip_prefix(&workspace.folder) {
                Ok(inside) => (inside, tree::look_up(store, last.tree, inside)?.skip().map(Skip::reason)),
                Err(_) => (path, Some(tr!("outside this session's folder"))),
            };
            attributed.left.extend(reason.map(|reason| Left::problem(path, reason)));
        }
    }
    Ok(attributed)
}

/// Whose a difference is.
#[derive(Clone, Copy, PartialEq)]
enum Author {
    Turn,
    OtherSession,
    /// A command of the user's, or a tool that ran at the same time.
    Either,
    /// The user, or a program that was not one of the turn's tools.
    Unknown,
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
    let (mut authors, commands) = (Vec::new(), commands_during(store, step)?);
    for difference in &differences {
        let whole = workspace.folder.join(&difference.path);
        let time @ (earliest, last) = time_of(difference, step);
        let could_be_users = commands.iter().any(|(folder, start, end)| {
            let is_inside = whole.ancestors().any(|above| above.as_os_str().as_encoded_bytes() == folder);
            is_inside && *start < last && earliest <= *end
        });
        authors.push(if !windows.iter().any(|window| could_write(window, &whole, time)) {
            Author::Unknown
        } else if is_edited_by_another(store, turn.key, &whole, step)? {
            Author::OtherSession
        } else if could_be_users && !windows.iter().any(|window| names(window, &whole)) {
            Author::Either
        } else {
            Author::Turn
        });
    }
    let origins = pair_moves(&differences, &mut authors, old.started);
    for (at, Difference { path, before, after, .. }) in differences.iter().enumerate() {
        let is_named = windows.iter().any(|window| names(window, &workspace.folder.join(path)));
        let is_folder = before.version.object().or(after.version.object()).is_none();
        let skip = before.version.skip().or(after.version.skip());
        match (authors[at], skip) {
            (Author::Turn, Some(skip)) => {
                // A new build folder is nothing that anyone wants back.
                let is_product = before.version == Version::Absent && skip == Skip::Ignored;
                attributed.left.push(Left { is_problem: !is_product, ..Left::problem(path, skip.reason()) });
            }
            (Author::Turn, None) if origins.get(&at) == Some(&None) => {
                attributed.left.push(Left::problem(path, tr!("moved here from a place that is not saved")));
            }
            (Author::Turn, None) => {
                attributed.unnamed.extend((!is_named && !is_folder).then(|| path.clone()));
                let source = origins.get(&at).and_then(|source| Some(differences[(*source)?].path.clone()));
                attributed
                    .changes
                    .push(Change { source, ..Change::new(path, before.version, after.version) });
            }
            (_, None) if is_folder => {}
            (author, _) => {
                let reason = match author {
                    Author::OtherSession => tr!("edited by another session"),
                    Author::Either => tr!("changed while a command of yours ran"),
                    _ => tr!("not changed by the turn's tools"),
                };
                let is_problem = is_named || author == Author::Either;
                attributed.others.push(Left { is_problem, ..Left::problem(path, reason) });
            }
        }
    }
    Ok(())
}

fn names(window: &Window, path: &Path) -> bool {
    window.paths.iter().any(|named| named == path)
}

fn could_write(window: &Window, path: &Path, (earliest, last): (Time, Time)) -> bool {
    let start = if names(window, path) { window.paths_start } else { window.start };
    let reaches = !window.is_exact || window.paths.iter().any(|named| Path::new(named).starts_with(path));
    reaches && start < last && earliest <= window.end
}

/// A file's leaving and its arrival are the turn's only together, since taking back the arrival alone would delete
/// it. Gives the place of each arrival among `differences`, with that of its leaving if a snapshot has that.
fn pair_moves(
    differences: &[Difference],
    authors: &mut [Author],
    start: Time,
) -> HashMap<usize, Option<usize>> {
    // A file system gives a freed number to the next new file.
    let identity = |entry: &Entry| {
        entry
            .version
            .object()
            .map(|_| (entry.stamp.inode, entry.stamp.created.unwrap_or(entry.stamp.modified)))
    };
    let sources =
        differences.iter().enumerate().filter_map(|(at, found)| Some((identity(&found.before)?, at)));
    let (sources, mut origins): (HashMap<_, _>, _) = (sources.collect(), HashMap::new());
    for (at, Difference { after, .. }) in differences.iter().enumerate() {
        let Some(arrived) = identity(after) else { continue };
        match sources.get(&arrived) {
            Some(&source) if source == at => {}
            Some(&source) => {
                // A file that came with a renamed folder has no time of its own for that.
                let is_dated = after.stamp != differences[source].before.stamp;
                let author =
                    if is_dated && authors[source] == Author::Turn { authors[at] } else { authors[source] };
                authors[source] = author;
                authors[at] = author;
                origins.insert(at, Some(source));
            }
            None if after.stamp.created.is_some_and(|created| latest(created) < start) => {
                _ = origins.insert(at, None)
            }
            None => {}
        }
    }
    origins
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
