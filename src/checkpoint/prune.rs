//! Keeping the store within its limits, and clearing it.

use std::collections::HashSet;
use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::Context;
use serde::{Deserialize, Serialize};

use super::history::Session;
use super::plan::Change;
use super::restore::Journal;
use super::store::{DATABASE, IN_USE, Id, Record, Store, lock_file, wait_for};
use super::tree::{Snapshot, Tree};
use super::turn::{MILLISECOND, Turn};
use super::undo::Restore;
use super::workspace::store_folder;
use crate::base::clock;
use crate::base::paths::Paths;
use crate::tr;

pub const MOST_BYTES: u64 = 4 << 30;
const DAY: u64 = 24 * 60 * 60 * 1000;
const KEPT_DAYS: u64 = 30;

/// When the store was last pruned.
#[derive(Serialize, Deserialize)]
struct Pruned(u64);

impl Record for Pruned {
    const KIND: &str = "pruned";
}

/// The database's files, each of which may be missing.
fn files(paths: &Paths) -> [std::path::PathBuf; 3] {
    ["-wal", "-shm", ""].map(|suffix| store_folder(paths).join(format!("{DATABASE}{suffix}")))
}

/// The bytes that the checkpoints take on the disk.
pub fn size(paths: &Paths) -> u64 {
    files(paths).iter().filter_map(|path| path.metadata().ok()).map(|found| found.len()).sum()
}

/// Deletes every checkpoint, once no dtui is using them.
pub fn clear(paths: &Paths) -> anyhow::Result<()> {
    let in_use = lock_file(&store_folder(paths), IN_USE)?;
    wait_for(|| in_use.try_lock())?;
    for path in files(paths) {
        match fs::remove_file(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            removed => removed.with_context(|| tr!("cannot write %s", path.display()))?,
        }
    }
    Ok(())
}

fn used(store: &Store) -> anyhow::Result<u64> {
    let query = "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size";
    Ok(store.db.lock().query_row(query, [], |row| row.get::<_, i64>(0))? as u64)
}

pub fn is_due(store: &Store) -> anyhow::Result<bool> {
    let Some(Pruned(last)) = store.load(b"")? else {
        store.save(b"", &Pruned(clock::now()))?;
        return Ok(false);
    };
    Ok(clock::now().abs_diff(last) > DAY || used(store)? > MOST_BYTES)
}

/// Drops what is too old, and then the oldest until the store is well under `most_bytes`. If another dtui is using
/// the store, that one does it.
pub fn prune(folder: &Path, most_bytes: u64) -> anyhow::Result<()> {
    let in_use = lock_file(folder, IN_USE)?;
    if in_use.try_lock().is_err() {
        return Ok(());
    }
    let store = Store::open_locked(folder, in_use)?;
    // First, so that a store which cannot be pruned is not tried at every turn.
    store.save(b"", &Pruned(clock::now()))?;
    let mut cutoff = Some(clock::now().saturating_sub(KEPT_DAYS * DAY) as i64);
    while let Some(time) = cutoff {
        store.transaction(|| {
            let db = store.db.lock();
            db.execute("DELETE FROM records WHERE time <= ? AND kind NOT IN ('journal', 'pruned')", [time])?;
            db.execute("DELETE FROM edits WHERE end <= ?", [time * MILLISECOND])?;
            sweep(&store)
        })?;
        let quarter = "SELECT max(time) FROM (SELECT time, ntile(4) OVER (ORDER BY time) AS part FROM records
                       WHERE kind NOT IN ('journal', 'pruned')) WHERE part = 1";
        let is_small = used(&store)? <= most_bytes / 4 * 3;
        cutoff = if is_small { None } else { store.db.lock().query_row(quarter, [], |row| row.get(0))? };
    }
    let db = store.db.lock();
    // It frees a page for each row that is asked for.
    let mut vacuum = db.prepare("PRAGMA incremental_vacuum")?;
    vacuum.query_map([], |_| Ok(()))?.collect::<Result<(), _>>()?;
    Ok(())
}

/// Deletes the objects that no record leads to.
fn sweep(store: &Store) -> anyhow::Result<()> {
    let (mut trees, mut kept) = (Vec::new(), HashSet::new());
    let objects = |changes: Vec<Change>| {
        changes.into_iter().flat_map(|change| [change.before.object(), change.after.object()])
    };
    store.each(|snapshot: Snapshot| trees.push(snapshot.tree))?;
    store.each(|session: Session| trees.extend(session.reviewed))?;
    store.each(|turn: Turn| {
        trees.extend(turn.snapshots.iter().map(|snapshot| snapshot.tree));
        kept.extend(turn.prompt);
    })?;
    store.each(|restore: Restore| kept.extend(objects(restore.changes).flatten()))?;
    store.each(|journal: Journal| kept.extend(objects(journal.changes).flatten()))?;
    let mut visited = HashSet::new();
    while let Some(id) = trees.pop() {
        if visited.insert(id) {
            // What only a damaged tree leads to is out of reach anyway.
            for entry in Tree::load(store, Some(id)).unwrap_or_default().entries {
                trees.extend(entry.tree);
                kept.extend(entry.version.object());
            }
        }
    }
    let db = store.db.lock();
    let mut unused = Vec::new();
    for id in db.prepare("SELECT id FROM objects")?.query_map([], |row| row.get(0).map(Id))? {
        unused.extend(Some(id?).filter(|id| !kept.contains(id) && !visited.contains(id)));
    }
    for id in unused {
        db.prepare_cached("DELETE FROM objects WHERE id = ?")?.execute([id.0])?;
    }
    Ok(())
}
