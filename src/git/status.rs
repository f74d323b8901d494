//! Which paths differ from HEAD, from version 2 of the porcelain format in `git-status(1)`.

use std::collections::BTreeMap;

use anyhow::bail;

use super::fields;
use super::shadow::Shadow;
use crate::tr;

/// What HEAD's tree has at a path.
pub enum Entry {
    Absent,
    File { id: String, executable: bool },
    Link { id: String },
    Repository,
}

/// Entries by their paths, as Git prints them.
pub type Changes = BTreeMap<Vec<u8>, Entry>;

impl Entry {
    fn new(mode: &[u8], id: &[u8]) -> Self {
        let id = String::from_utf8_lossy(id).into_owned();
        match mode {
            b"000000" => Self::Absent,
            b"120000" => Self::Link { id },
            b"160000" => Self::Repository,
            _ => Self::File { id, executable: mode == b"100755" },
        }
    }
}

pub fn changes(shadow: &Shadow) -> anyhow::Result<Changes> {
    // To see whether a submodule is dirty, Git would run in it, under its own config.
    let args = [
        "status",
        "--porcelain=v2",
        "-z",
        "--untracked-files=all",
        "--no-renames",
        "--ignore-submodules=dirty",
    ];
    let (mut changes, mut conflicts) = (Changes::new(), Vec::new());
    let output = shadow.run(&args, &[])?;
    for record in fields(&output) {
        let count = match record.first() {
            Some(b'1') => 9,
            Some(b'u') => 11,
            _ => 2,
        };
        match record.splitn(count, |&byte| byte == b' ').collect::<Vec<_>>()[..] {
            [b"1", _, [b'S', ..], b"000000", .., path] => {
                drop(changes.insert(path.into(), Entry::Repository))
            }
            [b"1", _, _, mode, _, _, id, _, path] => drop(changes.insert(path.into(), Entry::new(mode, id))),
            [b"u", .., path] => conflicts.push(path),
            // A file that was only taken out of the index is listed twice.
            [b"?", [path @ .., b'/']] => _ = changes.entry(path.into()).or_insert(Entry::Repository),
            [b"?", path] => _ = changes.entry(path.into()).or_insert(Entry::Absent),
            _ => bail!(tr!("Git gave an answer that dtui cannot read.")),
        }
    }
    if !conflicts.is_empty() {
        add_conflicts(shadow, &conflicts, &mut changes)?;
    }
    Ok(changes)
}

/// The record of a conflict has the sides of the merge, none of which need be HEAD's.
fn add_conflicts(shadow: &Shadow, conflicts: &[&[u8]], changes: &mut Changes) -> anyhow::Result<()> {
    let tree = shadow.run(&["ls-tree", "-r", "-z", "HEAD"], &[])?;
    let mut committed = BTreeMap::new();
    for record in fields(&tree) {
        if let [mode, _, id, path] = record.splitn(4, |byte| b" \t".contains(byte)).collect::<Vec<_>>()[..] {
            committed.insert(path, (mode, id));
        }
    }
    for &path in conflicts {
        changes.insert(
            path.into(),
            committed.get(path).map_or(Entry::Absent, |(mode, id)| Entry::new(mode, id)),
        );
    }
    Ok(())
}
