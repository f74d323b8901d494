//! The files that one turn changed, with their lines counted.

use std::ops::RangeInclusive;

use super::attribution::attribute;
use super::review::contents;
use super::tree::shown;
use super::workspace::Workspace;
use super::{history, lines, plan};
use crate::log::{ChangedLines, Journal};

/// What the turn that is named by one of `seqs` changed, without what others changed meanwhile.
/// `None` if it has no whole checkpoint.
pub fn turn_files(
    workspace: &Workspace,
    journal: &Journal,
    seqs: RangeInclusive<u64>,
) -> anyhow::Result<Option<Vec<ChangedLines>>> {
    let entries = history::turns(workspace, journal, |entry| Ok(entry.seq <= *seqs.start()))?;
    let mut turns = entries.iter().filter(|entry| seqs.contains(&entry.seq));
    let Some(turn) = turns.find_map(|entry| entry.turn.as_ref()).filter(|turn| turn.gap().is_none()) else {
        return Ok(None);
    };
    let (store, changes) = (workspace.store()?, attribute(workspace, turn)?.changes);
    let mut files = Vec::new();
    for (path, (before, after)) in plan::net(&changes) {
        if before != after && before.object().or(after.object()).is_some() {
            let (old, new) = (contents(store, before)?, contents(store, after)?);
            let is_binary = lines::is_binary(&old) || lines::is_binary(&new);
            let (added, removed) = if is_binary { (0, 0) } else { lines::counts(&old, &new) };
            files.push(ChangedLines { path: shown(path), added, removed });
        }
    }
    Ok(Some(files))
}
