//! What differs between the files as they are now and an earlier state, whoever changed them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use serde::{Deserialize, Serialize};

use super::disk::{self, Disk, LARGEST_FILE};
use super::plan::{Change, Left};
use super::store::{Id, Store};
use super::tree::{self, Skip, Version, shown};
use super::undo::{self, Restore};
use super::workspace::Workspace;
use super::{history, lines, patch, snapshot};
use crate::base::ignores::{Rules, VERSION_CONTROL};
use crate::base::project::canonical;
use crate::git::{Committed, Repository};
use crate::harness::child::env_files;
use crate::log::Journal;
use crate::tr;

/// How many pairs of a deleted and a new file are read to see whether one became the other.
const MOST_RENAME_PAIRS: usize = 400;

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    #[default]
    Turn,
    Session,
    New,
    Head,
}

#[derive(Serialize)]
pub struct Files {
    root: String,
    pub files: Vec<File>,
    snapshot: Option<String>,
    note: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    #[default]
    Text,
    Binary,
    Link,
    /// It may hold secrets, so it is named and not shown.
    Hidden,
    Skipped,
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

/// A file that differs. Where it is absent, its path is the other side's.
struct Pair {
    paths: [PathBuf; 2],
    versions: [Version; 2],
}

struct Comparison {
    root: PathBuf,
    pairs: Vec<Pair>,
    snapshot: Option<Id>,
    note: Option<String>,
}

fn compare(workspace: &Workspace, journal: &Journal, scope: Scope) -> anyhow::Result<Comparison> {
    let mut comparison = if scope == Scope::Head {
        against_head(workspace)?
    } else {
        against_checkpoint(workspace, journal, scope)?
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

fn against_checkpoint(workspace: &Workspace, journal: &Journal, scope: Scope) -> anyhow::Result<Comparison> {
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
        let now = snapshot::take(workspace)?.tree;
        let differences = tree::compare(workspace.store()?, base, now)?.into_iter();
        let pairs = differences.map(|found| Pair {
            paths: [found.path.clone(), found.path],
            versions: [found.before.version, found.after.version],
        });
        (comparison.pairs, comparison.snapshot) = (pairs.collect(), Some(now));
    }
    Ok(comparison)
}

fn repository(workspace: &Workspace) -> Option<Repository> {
    Repository::find(&workspace.folder, &workspace.paths.home)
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
    Ok(Comparison { root: repository.top.clone(), pairs, snapshot: None, note: None })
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

/// `.env` and its like, but not the templates that are meant to be shared.
fn is_secret(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let is_template = [".example", ".sample", ".template"].iter().any(|ending| name.ends_with(ending));
    env_files::is_env_file(name.as_ref()) && !is_template
}

/// Says how each file can be shown, before it is read.
struct Kinds<'a> {
    root: &'a Path,
    /// For each folder. Empty where Git has left out the ignored files already.
    rules: HashMap<PathBuf, Rules>,
}

impl<'a> Kinds<'a> {
    fn new(workspace: &Workspace, root: &'a Path, scope: Scope) -> Self {
        let top = (scope != Scope::Head).then(|| {
            let mut rules = Rules::for_git(root, &canonical(&workspace.paths.home));
            rules.enter(root);
            (PathBuf::new(), rules)
        });
        Self { root, rules: top.into_iter().collect() }
    }

    fn rules(&mut self, folder: &Path) -> Option<&Rules> {
        if !self.rules.contains_key(folder) {
            let mut rules = self.rules(folder.parent()?)?.clone();
            rules.enter(&self.root.join(folder));
            self.rules.insert(folder.to_owned(), rules);
        }
        self.rules.get(folder)
    }

    fn of(&mut self, Pair { paths, versions }: &Pair) -> Kind {
        let root = self.root;
        let mut is_ignored = |path: &PathBuf| {
            path.parent()
                .and_then(|folder| self.rules(folder))
                .is_some_and(|rules| rules.ignores(&root.join(path), false))
        };
        if versions.iter().any(|version| version.skip().is_some()) {
            Kind::Skipped
        } else if paths.iter().any(|path| is_secret(path) || is_ignored(path)) {
            Kind::Hidden
        } else if versions.iter().any(|version| matches!(version, Version::Link { .. })) {
            Kind::Link
        } else {
            Kind::Text
        }
    }
}

/// With `details`, the files are read, to count their lines and to tell which are binary.
pub fn files(workspace: &Workspace, journal: &Journal, scope: Scope, details: bool) -> anyhow::Result<Files> {
    let Comparison { root, pairs, snapshot, note } = compare(workspace, journal, scope)?;
    let (store, mut kinds, mut files) = (workspace.store()?, Kinds::new(workspace, &root, scope), Vec::new());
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
            kind: kinds.of(pair),
            reason: before.skip().or(after.skip()).map(Skip::reason),
            ..File::default()
        };
        if let (Version::File { mode: old, .. }, Version::File { mode: new, .. }) = (before, after)
            && old != new
        {
            (file.old_mode, file.new_mode) = (Some(format!("{old:o}")), Some(format!("{new:o}")));
        }
        if details && file.kind == Kind::Text {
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
fn contents(store: &Store, version: Version) -> anyhow::Result<Vec<u8>> {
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
    fn pair(&self, workspace: &Workspace) -> anyhow::Result<(PathBuf, Pair)> {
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
    let change = |path: &Path, before, after| Change { path: path.into(), before, after };
    let mut what = "The user rejected your change to a file".to_owned();
    let changes = match (old.zip(new), before, after) {
        (Some((old, new)), Version::File { id: old_id, .. }, Version::File { id, mode }) => {
            let (old_bytes, new_bytes) = (store.get(old_id)?, store.get(id)?);
            let (old_lines, mut new_lines) = (lines::split(&old_bytes), lines::split(&new_bytes));
            let range = |Lines { first, count }| {
                first.saturating_sub(1)..first.saturating_sub(1).saturating_add(count)
            };
            let restored = old_lines.get(range(old)).filter(|_| new_lines.get(range(new)).is_some());
            new_lines.splice(
                range(new),
                restored.with_context(|| tr!("The file has no such lines"))?.iter().copied(),
            );
            what = format!(
                "The user rejected the part of your change to a file that began at line {}",
                new.first
            );
            vec![change(&path, Version::File { mode, id: store.put(&lines::join(&new_lines))? }, after)]
        }
        _ if from != path => {
            vec![change(&from, before, Version::Absent), change(&path, Version::Absent, after)]
        }
        _ => vec![change(&path, before, after)],
    };
    let planned = |dry_run| {
        undo::make(workspace, &root, &changes, dry_run, |made| {
            undo::record(workspace, Restore::rejection(&root, made), &what)
        })
    };
    // Half a rename would be worse than none.
    for dry_run in [true, false] {
        if let Some(Left { path, reason, .. }) = planned(dry_run)?.1.first() {
            bail!(tr!("Left alone: %s (%s)", path, reason));
        }
    }
    Ok(())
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

#[derive(Serialize)]
pub struct Patch {
    pub text: String,
    pub left: Vec<Left>,
    note: Option<String>,
}

pub fn patch(workspace: &Workspace, journal: &Journal, scope: Scope) -> anyhow::Result<Patch> {
    let Comparison { root, pairs, note, .. } = compare(workspace, journal, scope)?;
    // Git takes a patch's paths from the top of the repository, wherever it is run.
    let top = repository(workspace).map_or(root.clone(), |found| found.top);
    let prefix = root.strip_prefix(&top).unwrap_or(Path::new(""));
    let (store, mut kinds) = (workspace.store()?, Kinds::new(workspace, &root, scope));
    let (mut text, mut left) = (String::new(), Vec::new());
    for pair in &pairs {
        let reason = match kinds.of(pair) {
            Kind::Skipped => pair.versions[0].skip().or(pair.versions[1].skip()).map(Skip::reason),
            Kind::Hidden => Some(tr!("ignored or secret")),
            Kind::Text | Kind::Binary | Kind::Link => {
                let paths = pair.paths.each_ref().map(|path| prefix.join(path));
                let side = |at: usize| {
                    let mode =
                        if let Version::File { mode, .. } = pair.versions[at] { Some(mode) } else { None };
                    let side =
                        patch::Side { path: &paths[at], mode, bytes: contents(store, pair.versions[at])? };
                    anyhow::Ok((pair.versions[at] != Version::Absent).then_some(side))
                };
                let length = text.len();
                patch::write(&mut text, side(0)?.as_ref(), side(1)?.as_ref())?;
                (text.len() == length).then(|| tr!("only its permissions changed"))
            }
        };
        left.extend(reason.map(|reason| Left::problem(&pair.paths[1], reason)));
    }
    Ok(Patch { text, left, note })
}
