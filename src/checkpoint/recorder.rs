//! Writes down a session's turns as they run.

use std::collections::HashMap;
use std::path::PathBuf;

use super::tree::Snapshot;
use super::turn::{Time, Turn, Window, new_key, now};
use super::workspace::{RunningTurn, Workspace};
use super::{attribution, history, snapshot};
use crate::base::project::canonical;
use crate::tr;

#[derive(Default)]
pub struct Recorder {
    /// The newest turn. It also takes what a subagent does after it has ended.
    turn: Option<Turn>,
    /// Its prompt, until that is stored.
    prompt: Option<String>,
    /// Whether the session's history leads to it.
    is_linked: bool,
    in_turn: bool,
    /// Whether the turn has changed since it was stored. A flood of tools would otherwise store it for each.
    is_unsaved: bool,
    /// The window of each tool that can write now, by its call.
    writing: HashMap<String, usize>,
    /// When a tool of the turn last stopped.
    last_end: Option<Time>,
    announced: Option<RunningTurn>,
    /// The last failure that the user was told of.
    told: Option<String>,
}

impl Recorder {
    /// Takes no snapshot, since one is needed only before something can write.
    pub fn begin_turn(&mut self, workspace: &Workspace) {
        let running: Vec<_> = self.writing.keys().cloned().collect();
        let time = now();
        // A subagent's tool that is still running belongs to the new turn from here on.
        for call in &running {
            self.stop_writing(workspace, call, time);
        }
        self.complete(workspace);
        self.flush(workspace);
        let previous = self.turn.replace(Turn { key: new_key(), time, ..Turn::default() });
        self.is_linked = false;
        self.in_turn = true;
        self.prompt = None;
        self.last_end = None;
        if let Some(turn) = self.turn.as_mut().filter(|_| !running.is_empty()) {
            turn.snapshots.extend(previous.and_then(|previous| previous.snapshots.last().copied()));
        }
        for call in running {
            self.start_writing(workspace, call, time, &[]);
        }
        self.save(workspace);
    }

    pub fn name_turn(&mut self, workspace: &Workspace, seq: u64, prompt: Option<String>) {
        if let Some(turn) = &mut self.turn {
            turn.seq = Some(seq);
            self.prompt = prompt;
            self.save(workspace);
        }
    }

    /// The agent has been given `notes`, with the turn's prompt.
    pub fn deliver_notes(&mut self, workspace: &Workspace, notes: Vec<String>) {
        // If this fails, the agent is told again after a restart.
        drop(history::notes_delivered(workspace, &notes));
        if let Some(turn) = &mut self.turn {
            turn.notes.extend(notes);
        }
        self.save(workspace);
    }

    /// An agent whose tools are not held may also have written outside them.
    pub fn end_turn(&mut self, workspace: &Workspace, holds_tools: bool) {
        self.in_turn = false;
        if holds_tools {
            self.complete(workspace);
        } else {
            self.snapshot(workspace);
        }
        self.save(workspace);
    }

    /// Takes a snapshot, after which the agent may write before dtui has heard of a tool.
    pub fn snapshot_before_writing(&mut self, workspace: &Workspace) {
        self.snapshot(workspace);
        if let Some(turn) = &mut self.turn {
            turn.is_open = true;
        }
        self.save(workspace);
    }

    pub fn start_writing(&mut self, workspace: &Workspace, call: String, start: Time, paths: &[PathBuf]) {
        let Some(turn) = &mut self.turn else { return };
        self.writing.insert(call.clone(), turn.windows.len());
        turn.windows.push(Window {
            start,
            end: Time::MAX,
            paths: Vec::new(),
            paths_start: start,
            is_exact: false,
        });
        if turn.snapshots.first().is_none_or(|first| first.ended > start) {
            turn.start_failure.get_or_insert_with(|| tr!("a tool ran before the first snapshot"));
        }
        turn.is_open = true;
        self.extend_window(workspace, &call, start, paths);
        self.changed(workspace);
    }

    /// Like [`Self::start_writing`], for a call that has waited until `time` or for the last snapshot.
    pub fn resume_writing(&mut self, workspace: &Workspace, call: String, time: Time, paths: &[PathBuf]) {
        let last = self.turn.as_ref().and_then(|turn| turn.snapshots.last());
        self.start_writing(workspace, call, last.map_or(time, |last| last.ended.max(time)), paths);
    }

    /// The window has been open since `start`, for `paths` too.
    pub fn extend_window(&mut self, workspace: &Workspace, call: &str, start: Time, paths: &[PathBuf]) {
        let (Some(turn), Some(&at)) = (&mut self.turn, self.writing.get(call)) else { return };
        let window = &mut turn.windows[at];
        window.start = window.start.min(start);
        window.paths_start = window.paths_start.min(start);
        for path in paths {
            let path = canonical(&workspace.folder.join(path)).into_os_string();
            if !window.paths.contains(&path) {
                window.paths.push(path);
            }
        }
        // If the store cannot take this, saving the turn fails too, and says so.
        drop(attribution::note_edits(workspace, turn.key, &turn.windows[at]));
    }

    /// The files that the call names may have been written since `start`.
    pub fn extend_paths(&mut self, call: &str, start: Time) {
        if let (Some(turn), Some(&at)) = (&mut self.turn, self.writing.get(call)) {
            turn.windows[at].paths_start = turn.windows[at].paths_start.min(start);
        }
    }

    /// The call writes only the files that it names.
    pub fn keep_to_paths(&mut self, call: &str) {
        if let (Some(turn), Some(&at)) = (&mut self.turn, self.writing.get(call)) {
            turn.windows[at].is_exact = true;
        }
    }

    pub fn stop_writing(&mut self, workspace: &Workspace, call: &str, end: Time) {
        if let (Some(turn), Some(&at)) = (&mut self.turn, self.writing.get(call)) {
            turn.windows[at].end = end;
            self.last_end = self.last_end.max(Some(end));
            self.extend_window(workspace, call, Time::MAX, &[]);
            self.writing.remove(call);
        }
    }

    /// Takes a snapshot if anything may have been written since the last.
    pub fn complete(&mut self, workspace: &Workspace) {
        let Some(turn) = self.turn.as_mut().filter(|turn| turn.is_open) else { return };
        // Tools can come faster than snapshots, and then one snapshot does for several.
        let is_covered = |last: &Snapshot| self.last_end.is_some_and(|end| end < last.started);
        if self.writing.is_empty() && turn.snapshots.last().is_some_and(is_covered) {
            turn.is_open = false;
        } else {
            self.snapshot(workspace);
        }
        self.changed(workspace);
    }

    fn snapshot(&mut self, workspace: &Workspace) {
        let Some(turn) = &mut self.turn else { return };
        match snapshot::take(workspace) {
            Ok(snapshot) => {
                turn.snapshots.push(snapshot);
                turn.is_open = !self.writing.is_empty();
                turn.end_failure = None;
            }
            Err(error) => {
                let failure =
                    if turn.snapshots.is_empty() { &mut turn.start_failure } else { &mut turn.end_failure };
                *failure = Some(format!("{error:#}"));
                self.warn(workspace, &error);
            }
        }
    }

    fn changed(&mut self, workspace: &Workspace) {
        self.is_unsaved = true;
        if !self.in_turn && self.writing.is_empty() {
            self.announced = None;
        } else if self.announced.is_none() {
            self.announced = workspace.announce_turn().ok();
        }
    }

    fn save(&mut self, workspace: &Workspace) {
        self.changed(workspace);
        self.flush(workspace);
    }

    /// Stores what is known of the turn. Call it before the store is read, and when there is nothing more to record.
    pub fn flush(&mut self, workspace: &Workspace) {
        let is_unsaved = std::mem::take(&mut self.is_unsaved);
        let Some(turn) = self.turn.as_mut().filter(|turn| is_unsaved && turn.seq.is_some()) else { return };
        let saved = workspace.store().and_then(|store| {
            store.transaction(|| {
                if let Some(prompt) = &self.prompt {
                    turn.prompt = Some(store.put(prompt.as_bytes())?);
                }
                if !self.is_linked {
                    history::link(workspace, turn)?;
                }
                store.save(&turn.key, turn)
            })
        });
        match saved {
            Ok(()) => (self.is_linked, self.prompt) = (true, None),
            Err(error) => self.warn(workspace, &error),
        }
    }

    fn warn(&mut self, workspace: &Workspace, error: &anyhow::Error) {
        let text = tr!("No checkpoint, so /undo may not restore this turn's files: %s", format!("{error:#}"));
        if self.told.replace(text.clone()).as_ref() != Some(&text) {
            workspace.warnings.send(text);
        }
    }
}
