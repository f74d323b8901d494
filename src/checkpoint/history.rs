//! A session's turns, as the store and the conversation know them together, and what its agent has yet to be told.

use serde::{Deserialize, Serialize};

use super::store::{Id, Record};
use super::turn::{Key, MILLISECOND, Time, Turn, Undone, now};
use super::workspace::Workspace;
use crate::log::{Cursor, Event, Journal, Text};
use crate::tr;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Session {
    pub newest: Option<Key>,
    /// The restore that a redo would reverse.
    pub restore: Option<Key>,
    /// What goes with the next message, each with the restore that it tells of.
    pub notes: Vec<(Key, String)>,
    /// The tree that the user last reviewed.
    pub reviewed: Option<Id>,
    updated: Time,
}

impl Record for Session {
    const KIND: &str = "session";
}

/// Some agents count their sessions from 1 each time that they start.
fn key(workspace: &Workspace, session: &str) -> Vec<u8> {
    [workspace.folder.as_os_str().as_encoded_bytes(), workspace.agent.as_bytes(), session.as_bytes()].join(&0)
}

pub fn load(workspace: &Workspace, session: &str) -> anyhow::Result<Session> {
    let stored: Session = workspace.store()?.load(&key(workspace, session))?.unwrap_or_default();
    let is_anothers = session == workspace.session && stored.updated < workspace.created;
    Ok(if is_anothers { Session::default() } else { stored })
}

pub fn update(workspace: &Workspace, session: &str, change: impl FnOnce(&mut Session)) -> anyhow::Result<()> {
    let store = workspace.store()?;
    store.transaction(|| {
        let mut record = load(workspace, session)?;
        change(&mut record);
        record.updated = now();
        store.save(&key(workspace, session), &record)
    })
}

/// `None` also for a turn that has been dropped.
fn turn(workspace: &Workspace, key: Option<Key>) -> anyhow::Result<Option<Turn>> {
    key.map_or(Ok(None), |key| workspace.store()?.load(&key))
}

pub fn newest(workspace: &Workspace) -> anyhow::Result<Option<Turn>> {
    turn(workspace, load(workspace, &workspace.session)?.newest)
}

/// The session's newest turn before `seq`, and the one after that.
fn split(workspace: &Workspace, seq: Option<u64>) -> anyhow::Result<(Option<Key>, Option<Turn>)> {
    let (mut found, mut next) = (newest(workspace)?, None);
    while let Some(later) = found.take_if(|found| seq.is_some() && found.seq >= seq) {
        found = turn(workspace, later.parent)?;
        next = Some(later);
    }
    Ok((found.map(|found| found.key), next))
}

/// Makes `turn` the session's newest.
pub fn link(workspace: &Workspace, turn: &mut Turn) -> anyhow::Result<()> {
    turn.parent = split(workspace, turn.seq)?.0;
    update(workspace, &workspace.session, |session| session.newest = Some(turn.key))
}

/// Gives the fork `copy` the turns before `seq`, or all of them.
pub fn fork(workspace: &Workspace, copy: &str, seq: Option<u64>) -> anyhow::Result<()> {
    let ((newest, cut), mut original) = (split(workspace, seq)?, load(workspace, &workspace.session)?);
    // The copy has not heard what went with the prompt that it was cut at.
    let unheard = cut.into_iter().flat_map(|turn| turn.notes).map(|text| (Key::default(), text));
    original.notes.splice(..0, unheard);
    update(workspace, copy, |session| *session = Session { newest, restore: None, ..original })
}

/// The session was opened by `name`. If that stood for an empty fork, this is the fork.
pub fn adopt(workspace: &Workspace, name: &str) -> anyhow::Result<()> {
    let store = workspace.store()?;
    if store.load::<Session>(&key(workspace, &workspace.session))?.is_none()
        && let Some(named) = store.load::<Session>(&key(workspace, name))?
    {
        store.save(&key(workspace, &workspace.session), &named)?;
    }
    Ok(())
}

/// What the next message should tell the agent.
pub fn notes(workspace: &Workspace) -> anyhow::Result<Vec<String>> {
    Ok(load(workspace, &workspace.session)?.notes.into_iter().map(|(_, text)| text).collect())
}

pub fn notes_delivered(workspace: &Workspace, notes: &[String]) -> anyhow::Result<()> {
    update(workspace, &workspace.session, |session| session.notes.retain(|(_, text)| !notes.contains(text)))
}

/// A turn of the conversation.
pub struct Entry {
    pub seq: u64,
    /// Milliseconds since the Unix epoch.
    pub time: u64,
    pub prompt: Option<Text>,
    /// `None` if it has no checkpoint.
    pub turn: Option<Turn>,
    pub is_undone: bool,
}

impl Entry {
    /// Why some of what it changed is not known.
    pub fn gap(&self) -> Option<String> {
        self.turn.as_ref().map_or_else(|| Some(tr!("This turn has no checkpoint")), Turn::gap)
    }
}

/// The turns from the newest back, up to the first for which `is_last` holds.
pub fn turns(
    workspace: &Workspace,
    journal: &Journal,
    mut is_last: impl FnMut(&Entry) -> anyhow::Result<bool>,
) -> anyhow::Result<Vec<Entry>> {
    let store = workspace.store()?;
    let (mut logged, mut stored, mut entries) = (prompts(journal), newest(workspace)?, Vec::new());
    // The journal may still be loading its older part, and the store may have dropped its own.
    while let Some(seq) = logged.last().map(|entry| entry.seq).max(stored.as_ref().and_then(|turn| turn.seq))
    {
        let mut entry = logged.pop_if(|entry| entry.seq == seq);
        if let Some(found) = stored.take_if(|turn| turn.seq == Some(seq)) {
            stored = turn(workspace, found.parent)?;
            let prompt = found.prompt.map(|id| store.get(id)).transpose()?;
            let prompt = prompt.map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
            // An agent that has compacted its history may replay another prompt under this number.
            if entry.as_ref().is_none_or(|entry| is_same_prompt(entry.prompt.as_ref(), prompt.as_deref())) {
                entry = Some(Entry {
                    seq,
                    time: (found.time / MILLISECOND) as u64,
                    prompt: prompt.map(Text::transient),
                    is_undone: store.load::<Undone>(&found.key)?.is_some(),
                    turn: Some(found),
                });
            }
        }
        entries.extend(entry);
        if entries.last().map_or(Ok(false), &mut is_last)? {
            break;
        }
    }
    Ok(entries)
}

/// An agent replays a prompt with the notes that went with it.
fn is_same_prompt(logged: Option<&Text>, stored: Option<&str>) -> bool {
    logged.zip(stored).is_some_and(|(logged, stored)| logged.read().contains(stored.trim()))
}

/// The prompts that began turns, oldest first. One that steered a turn is part of it.
fn prompts(journal: &Journal) -> Vec<Entry> {
    let wanted = |kind: &str| matches!(kind, "message.user" | "turn.started" | "turn.ended");
    let (mut entries, mut in_turn, mut is_steering) = (Vec::new(), false, false);
    for record in journal.read(&mut Cursor::default(), wanted).0 {
        match (&record.event, record.seq) {
            (Event::User { text, .. }, Some(seq)) if !is_steering => {
                entries.push(Entry {
                    seq,
                    time: record.time,
                    prompt: Some(text.clone()),
                    turn: None,
                    is_undone: false,
                });
                is_steering = in_turn;
            }
            (Event::User { .. }, _) => {}
            (event, _) => (in_turn, is_steering) = (*event == Event::TurnStarted, false),
        }
    }
    entries
}
