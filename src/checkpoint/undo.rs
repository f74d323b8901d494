//! Taking back turns, and reversing that.

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};

use super::attribution::{Attributed, attribute};
use super::history::{self, Entry};
use super::plan::{self, Change, Left};
use super::restore;
use super::store::Record;
use super::tree::shown;
use super::turn::{Key, Time, Undone, new_key, now};
use super::workspace::Workspace;
use crate::log::Journal;
use crate::tr;

/// How many paths a note to the agent names, and how much of a prompt it quotes.
const MOST_NAMED: usize = 30;
const QUOTED: usize = 80;
/// How much of a prompt, and how many of a turn's files, a list gives.
const LISTED_TEXT: usize = 2000;
const LISTED_FILES: usize = 100;

/// What an undo or a rejection did, so that it can be reversed.
#[derive(Default, Serialize, Deserialize)]
pub struct Restore {
    /// The session's undo before this one, or the folder's rejection.
    previous: Option<Key>,
    root: OsString,
    pub changes: Vec<Change>,
    turns: Vec<Key>,
    is_rejection: bool,
    /// The session that it was made in, the fork that the user went on in, and the prompt that was taken back.
    session: String,
    fork: Option<String>,
    prompt: Option<String>,
    time: Time,
}

impl Restore {
    pub(super) fn rejection(root: &Path, changes: &[Change]) -> Self {
        Self { root: root.into(), changes: changes.to_vec(), is_rejection: true, ..Self::default() }
    }
}

/// A folder's newest rejection. It is not a session's, since one with no message cannot be opened again.
#[derive(Default, Serialize, Deserialize)]
struct LastRejection(Option<Key>);

impl Record for LastRejection {
    const KIND: &str = "rejection";
}

/// The newest undo of the session, or rejection in its folder.
fn last(workspace: &Workspace, is_rejection: bool) -> anyhow::Result<Option<Key>> {
    if !is_rejection {
        return Ok(history::load(workspace, &workspace.session)?.restore);
    }
    let stored: Option<LastRejection> =
        workspace.store()?.load(workspace.folder.as_os_str().as_encoded_bytes())?;
    Ok(stored.unwrap_or_default().0)
}

fn set_last_rejection(workspace: &Workspace, key: Option<Key>) -> anyhow::Result<()> {
    workspace.store()?.save(workspace.folder.as_os_str().as_encoded_bytes(), &LastRejection(key))
}

impl Record for Restore {
    const KIND: &str = "restore";
}

#[derive(Debug, Default, Serialize)]
pub struct Report {
    /// The oldest of the turns.
    pub seq: Option<u64>,
    pub prompt: Option<String>,
    pub files: Vec<File>,
    pub left: Vec<Left>,
    /// Why some of what the turns changed is not known.
    pub missing: Option<String>,
    /// After a redo, the session to go back to.
    pub session: Option<String>,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct File {
    pub path: String,
    pub status: &'static str,
    /// Whether it changed during a command, and no tool named it.
    pub unnamed: bool,
}

#[derive(Serialize)]
pub struct Listed {
    seq: u64,
    time: u64,
    prompt: Option<String>,
    undone: bool,
    missing: Option<String>,
    files: Vec<File>,
    count: usize,
}

/// The session's turns, newest first.
pub fn list(workspace: &Workspace, journal: &Journal) -> anyhow::Result<Vec<Listed>> {
    let mut listed = Vec::new();
    for entry in history::turns(workspace, journal, |_| Ok(false))? {
        let (mut files, missing) = match attributed(workspace, &entry) {
            Ok(found) => (net_files(&found.changes, &found), entry.gap()),
            Err(error) => (Vec::new(), Some(format!("{error:#}"))),
        };
        let count = files.len();
        files.truncate(LISTED_FILES);
        let prompt = entry.prompt.as_ref().map(|text| text.slice(0..LISTED_TEXT).into_owned());
        if prompt.is_some() || count > 0 {
            listed.push(Listed {
                seq: entry.seq,
                time: entry.time,
                prompt,
                undone: entry.is_undone,
                missing,
                files,
                count,
            });
        }
    }
    Ok(listed)
}

fn attributed(workspace: &Workspace, entry: &Entry) -> anyhow::Result<Attributed> {
    entry.turn.as_ref().map_or(Ok(Attributed::default()), |turn| attribute(workspace, turn))
}

/// What `changes` come to for each file and link.
fn net_files(changes: &[Change], turns: &Attributed) -> Vec<File> {
    let unnamed: std::collections::HashSet<_> = turns.unnamed.iter().map(|path| path.as_path()).collect();
    let files = plan::net(changes).into_iter().filter_map(|(path, (before, after))| {
        let status = match (before.object(), after.object()) {
            (None, Some(_)) => "added",
            (Some(_), None) => "deleted",
            (Some(_), Some(_)) if before != after => "modified",
            _ => return None,
        };
        Some(File { path: shown(path), status, unnamed: unnamed.contains(path) })
    });
    files.collect()
}

/// The turns from the newest back to `seq`, or else to the last that had a prompt or changed a file.
pub(super) fn turns_since(
    workspace: &Workspace,
    journal: &Journal,
    seq: Option<u64>,
) -> anyhow::Result<Vec<Entry>> {
    let mut is_found = false;
    let entries = history::turns(workspace, journal, |entry| {
        is_found = match seq {
            Some(seq) => entry.seq == seq,
            None => {
                !entry.is_undone
                    && (entry.prompt.is_some() || !attributed(workspace, entry)?.changes.is_empty())
            }
        };
        Ok(is_found)
    })?;
    Ok(if is_found { entries } else { Vec::new() })
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Undo {
    /// The oldest turn to take back. Without it, the last one.
    pub seq: Option<u64>,
    /// The fork without those turns, which the user goes on in.
    pub fork: Option<String>,
    pub dry_run: bool,
}

pub fn undo(
    workspace: &Workspace,
    journal: &Journal,
    Undo { seq, fork, dry_run }: Undo,
) -> anyhow::Result<Report> {
    let entries = turns_since(workspace, journal, seq)?;
    let oldest = entries.last().with_context(|| tr!("There is no turn to undo"))?;
    let prompt = oldest.prompt.as_ref().map(|text| text.read().into_owned());
    let (mut all, mut turns, mut missing) = (Attributed::default(), Vec::new(), None);
    for entry in entries.iter().rev().filter(|entry| !entry.is_undone) {
        all.add(attributed(workspace, entry)?);
        turns.extend(entry.turn.as_ref().map(|turn| turn.key));
        missing = missing.or(entry.gap());
    }
    ensure!(
        dry_run || fork.is_some() || !turns.is_empty(),
        missing.unwrap_or_else(|| tr!("There is no turn to undo"))
    );
    let quoted = prompt.as_deref().unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ");
    let quoted = &quoted[..quoted.floor_char_boundary(QUOTED)];
    let what = format!("The user undid your work from the message \"{quoted}\" on");
    let (plan, left) = make(workspace, &workspace.folder, &all.changes, &all.left, dry_run, |changes| {
        let restore = Restore { turns, fork: fork.clone(), prompt: prompt.clone(), ..Restore::default() };
        record(
            workspace,
            Restore { root: workspace.folder.clone().into(), changes: changes.to_vec(), ..restore },
            &what,
        )
    })?;
    if !dry_run && let Some(fork) = &fork {
        // The files are restored, which matters more.
        drop(workspace.continue_with(fork));
    }
    let files = net_files(&plan, &all);
    all.left.extend(left);
    all.left.sort_by(|one, other| (&one.path, other.is_problem).cmp(&(&other.path, one.is_problem)));
    all.left.dedup_by(|one, other| one.path == other.path);
    // The user's part of such a file was merged.
    all.left.retain(|left| left.is_problem || files.iter().all(|file| file.path != left.path));
    Ok(Report { seq: Some(oldest.seq), prompt, files, left: all.left, missing, session: None })
}

/// Takes back `changes` in `root`, apart from the problems that are `known`. Gives the changes that this takes, and the paths that it leaves.
pub(super) fn make(
    workspace: &Workspace,
    root: &Path,
    changes: &[Change],
    known: &[Left],
    dry_run: bool,
    record: impl FnOnce(&[Change]) -> anyhow::Result<()>,
) -> anyhow::Result<(Vec<Change>, Vec<Left>)> {
    let store = workspace.store()?;
    restore::recover(workspace)?;
    let _lock = store.lock(root)?;
    workspace.ensure_no_turn(root)?;
    ensure!(root.is_dir(), tr!("The folder %s does not exist", root.display()));
    let mut plan = plan::revert(
        store,
        root,
        changes,
        known.iter().filter(|left| left.is_problem).map(|left| left.path.clone()).collect(),
    )?;
    if dry_run {
        // The user should hear of damage before anything else is done.
        for id in plan.changes.iter().filter_map(|change| change.after.object()) {
            store.get(id)?;
        }
    } else {
        let failed = restore::apply(store, root, &plan.changes, || record(&plan.changes))?;
        plan.changes.retain(|change| failed.iter().all(|left| left.path != shown(change.path.as_ref())));
        plan.left.extend(failed);
    }
    Ok((plan.changes, plan.left))
}

/// Stores `restore` as the one to redo, and has the agent told `what` happened, unless it has forgotten the turns.
pub(super) fn record(workspace: &Workspace, mut restore: Restore, what: &str) -> anyhow::Result<()> {
    let (store, key) = (workspace.store()?, new_key());
    restore.time = now();
    restore.session.clone_from(&workspace.session);
    restore.previous = last(workspace, restore.is_rejection)?;
    store.save(&key, &restore)?;
    for turn in &restore.turns {
        store.save(turn, &Undone)?;
    }
    if restore.is_rejection {
        set_last_rejection(workspace, Some(key))?;
    }
    history::update(workspace, &workspace.session, |session| {
        if !restore.is_rejection {
            session.restore = Some(key);
        }
        session.notes.push((key, note(what, &restore.changes)));
    })?;
    restore
        .fork
        .iter()
        .try_for_each(|fork| history::update(workspace, fork, |session| session.restore = Some(key)))
}

/// The model reads it, so it is not translated.
fn note(what: &str, changes: &[Change]) -> String {
    let files = net_files(changes, &Attributed::default());
    let mut names: Vec<_> = files.iter().take(MOST_NAMED).map(|file| format!("{:?}", file.path)).collect();
    if files.len() > MOST_NAMED {
        names.push(format!("and {} other files", files.len() - MOST_NAMED));
    }
    match names.is_empty() {
        true => format!("{what}. No file changed as a result."),
        false => format!("{what}. These files changed as a result: {}.", names.join(", ")),
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Redo {
    pub dry_run: bool,
    /// Whether it reverses a rejection, and not an undo.
    #[serde(skip)]
    pub is_rejection: bool,
}

/// Reverses the session's last undo, or the folder's last rejection.
pub fn redo(workspace: &Workspace, Redo { dry_run, is_rejection }: Redo) -> anyhow::Result<Report> {
    let store = workspace.store()?;
    let nothing = || {
        if is_rejection { tr!("There is no rejection to take back") } else { tr!("There is nothing to redo") }
    };
    let key = last(workspace, is_rejection)?.with_context(nothing)?;
    let restore: Restore = store.load(&key)?.with_context(nothing)?;
    let is_fork = !is_rejection && restore.session != workspace.session;
    // Going back to the original would leave what has been said here behind.
    ensure!(
        !is_fork || history::newest(workspace)?.is_none_or(|turn| turn.time < restore.time),
        tr!("This session has gone on since. Resume the original from /sessions to redo there")
    );
    let (changes, left) =
        make(workspace, restore.root.as_ref(), &restore.changes, &[], dry_run, |changes| {
            store.delete::<Restore>(&key)?;
            if is_rejection {
                set_last_rejection(workspace, restore.previous)?;
            }
            for turn in &restore.turns {
                store.delete::<Undone>(turn)?;
            }
            history::update(workspace, &restore.session, |session| {
                if session.restore == Some(key) {
                    session.restore = restore.previous;
                }
                // An agent that was never told need not hear of either.
                if session.notes.extract_if(.., |(about, _)| *about == key).count() == 0 {
                    session.notes.push((
                        key,
                        note("The user put back changes of yours that they had taken back", changes),
                    ));
                }
            })
        })?;
    if !dry_run && restore.fork.is_some() {
        drop(workspace.continue_with(&restore.session));
    }
    let files = net_files(&changes, &Attributed::default());
    let session = is_fork.then_some(restore.session);
    Ok(Report { files, left, session, prompt: restore.prompt, ..Report::default() })
}
