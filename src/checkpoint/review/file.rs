//! The changed files as Lua gets them, and what it can ask about one.

use std::path::PathBuf;

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};

use super::compare::{Comparison, Pair, Scope, compare, repository};
use super::kind::{Kind, Kinds, is_secret};
use crate::base::ignores::VERSION_CONTROL;
use crate::checkpoint::store::Store;
use crate::checkpoint::tree::{Skip, Version, shown};
use crate::checkpoint::workspace::Workspace;
use crate::checkpoint::{disk, history, lines};
use crate::log::Journal;
use crate::tr;

#[derive(Serialize)]
pub struct Files {
    root: String,
    pub files: Vec<File>,
    snapshot: Option<String>,
    note: Option<String>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct File {
    root: String,
    pub path: String,
    pub status: String,
    pub from: Option<String>,
    before: Option<String>,
    pub after: Option<String>,
    old_mode: Option<String>,
    new_mode: Option<String>,
    pub kind: Kind,
    reason: Option<String>,
    pub added: Option<usize>,
    pub removed: Option<usize>,
}

#[derive(Clone, Copy, Default)]
pub struct Detail {
    /// The files are taken as of the newest snapshot, which spares a walk of the workspace.
    pub is_quick: bool,
    /// They are read, to count their lines and to tell which are binary.
    pub has_counts: bool,
}

pub fn files(
    workspace: &Workspace,
    journal: &Journal,
    scope: Scope,
    detail: Detail,
) -> anyhow::Result<Files> {
    let Comparison { root, pairs, snapshot, note } = compare(workspace, journal, scope, detail.is_quick)?;
    let (store, mut kinds, mut files) =
        (workspace.store()?, Kinds::new(workspace, &root, scope != Scope::Head), Vec::new());
    for pair in &pairs {
        let Pair { paths: [from, path], versions: versions @ [before, after] } = pair;
        let status = match (before, after) {
            (Version::Absent, _) => "added",
            (_, Version::Absent) => "deleted",
            _ if from != path => "renamed",
            _ if before.object().is_some() && before.object() == after.object() => "mode",
            _ => "modified",
        };
        let mut file = File {
            root: shown(&root),
            path: shown(path),
            status: status.into(),
            from: (from != path).then(|| shown(from)),
            before: before.name(),
            after: after.name(),
            kind: kinds.of(&pair.paths, pair.versions),
            reason: before.skip().or(after.skip()).map(Skip::reason),
            ..File::default()
        };
        if let (Version::File { mode: old, .. }, Version::File { mode: new, .. }) = (before, after)
            && old != new
        {
            (file.old_mode, file.new_mode) = (Some(format!("{old:o}")), Some(format!("{new:o}")));
        }
        if detail.has_counts && file.kind == Kind::Text {
            let [old, new] = [contents(store, versions[0])?, contents(store, versions[1])?];
            if lines::is_binary(&old) || lines::is_binary(&new) {
                file.kind = Kind::Binary;
            } else {
                let (added, removed) = lines::counts(&old, &new);
                (file.added, file.removed) = (Some(added), Some(removed));
            }
        }
        files.push(file);
    }
    let snapshot = snapshot.and_then(|id| Version::Link { id }.name());
    Ok(Files { root: shown(&root), files, snapshot, note })
}

/// A file's bytes, or a link's target.
pub fn contents(store: &Store, version: Version) -> anyhow::Result<Vec<u8>> {
    match version {
        Version::File { id, .. } => store.get(id),
        Version::Link { id } => Ok(disk::link_target(store, id)?.into_os_string().into_encoded_bytes()),
        _ => Ok(Vec::new()),
    }
}

fn version(name: Option<&str>) -> anyhow::Result<Version> {
    name.map_or(Ok(Version::Absent), |name| {
        Version::named(name).with_context(|| tr!("That is not a version of a file"))
    })
}

impl File {
    /// Lua hands files back, so nothing in one is taken on trust.
    pub(super) fn pair(&self, workspace: &Workspace) -> anyhow::Result<(PathBuf, Pair)> {
        let mut roots =
            [workspace.folder.clone()].into_iter().chain(repository(workspace).map(|found| found.top));
        let root = roots.find(|root| shown(root) == self.root);
        let paths = [self.from.as_ref().unwrap_or(&self.path), &self.path].map(PathBuf::from);
        let is_inside = |path: &PathBuf| {
            let is_plain = |step| matches!(step, std::path::Component::Normal(name) if !VERSION_CONTROL.iter().any(|own| name.eq_ignore_ascii_case(own)));
            path.file_name().is_some() && path.components().all(is_plain)
        };
        let root = root
            .filter(|_| paths.iter().all(is_inside))
            .with_context(|| tr!("That file is not in this workspace"))?;
        Ok((
            root,
            Pair { paths, versions: [version(self.before.as_deref())?, version(self.after.as_deref())?] },
        ))
    }
}

pub enum Diff {
    Text { old: Option<String>, new: String },
    Binary { old_size: usize, new_size: usize },
}

pub fn diff(workspace: &Workspace, file: &File) -> anyhow::Result<Diff> {
    let (_, Pair { paths, versions: [before, after] }) = file.pair(workspace)?;
    let is_shown =
        !matches!(file.kind, Kind::Hidden | Kind::Skipped) && !paths.iter().any(|path| is_secret(path));
    ensure!(is_shown, tr!("The contents of this file are not shown"));
    let (old, new) = (contents(workspace.store()?, before)?, contents(workspace.store()?, after)?);
    if lines::is_binary(&old) || lines::is_binary(&new) {
        return Ok(Diff::Binary { old_size: old.len(), new_size: new.len() });
    }
    // A byte order mark stays, since it may be what changed.
    let [old, new] = [old, new].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    Ok(Diff::Text { old: (before != Version::Absent).then_some(old), new })
}

#[derive(Deserialize)]
pub struct Anchor {
    pub version: String,
    pub first: usize,
    pub last: usize,
    pub to: Option<String>,
}

/// The first and last line that the anchor's lines have in its version `to`.
pub fn follow(
    workspace: &Workspace,
    Anchor { version: from, first, last, to }: &Anchor,
) -> Option<(usize, usize)> {
    if Some(from) == to.as_ref() {
        return Some((*first, *last));
    }
    let read = |name: Option<&str>| contents(workspace.store().ok()?, version(name).ok()?).ok();
    let start = lines::follow(&read(Some(from))?, &read(to.as_deref())?, first.checked_sub(1)?..*last)?;
    Some((start + 1, start + 1 + last - first))
}

/// Notes that the user has seen the files as they are in `snapshot`.
pub fn finish(workspace: &Workspace, snapshot: &str) -> anyhow::Result<()> {
    let tree = version(Some(snapshot))?.object();
    history::update(workspace, &workspace.session, |session| session.reviewed = tree)
}
