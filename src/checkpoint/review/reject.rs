//! Putting a file, or one hunk of it, back as it was.

use anyhow::{Context, bail};
use serde::Deserialize;

use super::compare::Pair;
use super::file::File;
use crate::checkpoint::lines;
use crate::checkpoint::plan::{Change, Left};
use crate::checkpoint::tree::Version;
use crate::checkpoint::undo::{self, Restore};
use crate::checkpoint::workspace::Workspace;
use crate::tr;

/// Lines, counted from 1.
#[derive(Clone, Copy, Deserialize)]
pub struct Lines {
    pub first: usize,
    pub count: usize,
}

#[derive(Deserialize)]
pub struct Rejection {
    pub file: File,
    pub old: Option<Lines>,
    pub new: Option<Lines>,
}

/// Puts a file, or one hunk of it, back as it was.
pub fn reject(workspace: &Workspace, Rejection { file, old, new }: Rejection) -> anyhow::Result<()> {
    let (root, Pair { paths: [from, path], versions: [before, after] }) = file.pair(workspace)?;
    if let Some(skip) = before.skip().or(after.skip()) {
        bail!(tr!("Left alone: %s (%s)", file.path, skip.reason()));
    }
    let store = workspace.store()?;
    let mut what = "The user rejected your change to a file".to_owned();
    let changes = match (old.zip(new), before, after) {
        (Some((old, new)), Version::File { id: old_id, .. }, Version::File { id, mode }) => {
            let (old_bytes, new_bytes) = (store.get(old_id)?, store.get(id)?);
            let (old_lines, mut new_lines) = (lines::split(&old_bytes), lines::split(&new_bytes));
            let range = |Lines { first, count }| {
                first.saturating_sub(1)..first.saturating_sub(1).saturating_add(count)
            };
            let is_at_end = range(old).end == old_lines.len() && range(new).end == new_lines.len();
            let restored = old_lines.get(range(old)).filter(|_| new_lines.get(range(new)).is_some());
            new_lines.splice(
                range(new),
                restored.with_context(|| tr!("The file has no such lines"))?.iter().copied(),
            );
            what = format!(
                "The user rejected the part of your change to a file that began at line {}",
                new.first
            );
            let mut bytes = lines::join(&new_lines);
            // Where both texts lack a last line break, a diff does not show that the line before an append gained one.
            if is_at_end
                && old_lines.last().is_some_and(|last| !last.ends_with(b"\n"))
                && bytes.ends_with(b"\n")
            {
                bytes.pop();
            }
            vec![Change::new(&path, Version::File { mode, id: store.put(&bytes)? }, after)]
        }
        _ if from != path => {
            vec![Change::new(&from, before, Version::Absent), Change::new(&path, Version::Absent, after)]
        }
        _ => vec![Change::new(&path, before, after)],
    };
    let planned = |dry_run| {
        undo::make(workspace, &root, &changes, &[], dry_run, |made| {
            undo::record(workspace, Restore::rejection(&root, made), &what)
        })
    };
    // Half a rename would be worse than none.
    for dry_run in [true, false] {
        let (made, left) = planned(dry_run)?;
        if let Some(Left { path, reason, .. }) = left.first() {
            bail!(tr!("Left alone: %s (%s)", path, reason));
        } else if made.is_empty() {
            break;
        }
    }
    Ok(())
}
