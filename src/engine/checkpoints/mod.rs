//! A conversation's side of checkpoints: it marks where turns begin and end, and holds back what must wait for a snapshot.

mod worker;
mod writers;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use self::worker::Worker;
pub use self::worker::{Done, Setup};
use self::writers::Writers;
use super::session::OpenAsk;
use crate::base::Sink;
use crate::checkpoint::{self, Recorder, Workspace};
use crate::harness::Request;
use crate::log::{Body, ChangedLines, EntryId, Event, Journal, Record, ToolCall, Transcript, TurnFiles};
use crate::render;

struct Waiting {
    request: Request,
    /// Set once its snapshot has been asked for.
    ticket: Option<u64>,
}

pub struct Checkpoints {
    pub worker: Worker,
    writers: Writers,
    /// Grows whenever the files may have changed.
    pub revision: u64,
    /// What the next message tells the agent. `None` until that is known.
    notes: Option<Vec<String>>,
    /// The notes that are on their way with a prompt.
    sent_notes: Vec<String>,
    waiting: Vec<Waiting>,
    /// What can go to the agent.
    pub ready: Vec<Request>,
    /// The newest ticket that has been given out, and the newest whose snapshot has been taken.
    last_ticket: u64,
    served_ticket: u64,
    in_turn: bool,
    has_prompt: bool,
}

impl Checkpoints {
    /// A new session has nothing to tell its agent, so its first prompt need not wait to find that out.
    pub fn new(is_new: bool, reports: Sink<Done>) -> Self {
        Self {
            worker: Worker::new(if is_new { checkpoint::now() } else { 0 }, reports),
            writers: Writers::default(),
            revision: 0,
            notes: is_new.then(Vec::new),
            sent_notes: Vec::new(),
            waiting: Vec::new(),
            ready: Vec::new(),
            last_ticket: 0,
            served_ticket: 0,
            in_turn: false,
            has_prompt: false,
        }
    }

    pub fn configure(&mut self, setup: Setup) {
        if self.worker.must_restart_for(&setup) {
            self.end_turn();
        }
        self.worker.configure(setup);
    }

    pub fn unavailable(&self) -> Option<&str> {
        self.worker.setup.as_ref()?.unavailable.as_deref()
    }

    /// Whether it is known yet which folder and agent the conversation has.
    pub fn is_configured(&self) -> bool {
        self.worker.setup.is_some()
    }

    /// Whether quitting now would lose nothing. No tool has run since a snapshot that is still waited for.
    pub fn is_settled(&self) -> bool {
        self.worker.running_jobs == 0 || self.served_ticket < self.last_ticket
    }

    /// The session is open. `name` is what it was asked for by.
    pub fn opened(&mut self, name: Option<String>) {
        if self.notes.is_none() {
            self.worker.record(|_, workspace| {
                drop(checkpoint::recover(workspace));
                drop(name.map(|name| checkpoint::adopt(workspace, &name)));
            });
            self.load_notes();
        }
    }

    pub fn load_notes(&mut self) {
        if self.worker.is_on() {
            self.worker
                .run(|workspace, _| Some(Done::Notes(checkpoint::notes(workspace).unwrap_or_default())));
        } else if self.is_configured() {
            self.notes.get_or_insert_default();
        }
    }

    /// Has the files counted that the turn which ends at entry `id` changed.
    pub fn count_turn(&mut self, id: EntryId, transcript: &mut Transcript, journal: Journal) {
        let Some(Body::Turn(turn)) = transcript.get(id).map(|entry| &entry.body) else { return };
        // A resumed session shows its history before it is known which session that is.
        if self.worker.setup.as_ref().is_none_or(|setup| setup.session.is_none()) {
            return;
        }
        let (turn, has_checkpoints) = (turn.clone(), self.worker.is_on());
        transcript.fill_turn(id, TurnFiles::Counting);
        self.worker.run(move |workspace, recorder| {
            let recorded = turn.work.seqs.clone().filter(|_| has_checkpoints).and_then(|seqs| {
                recorder.flush(workspace);
                checkpoint::turn_files(workspace, &journal, seqs).ok()?
            });
            let files = recorded.unwrap_or_else(|| reported_files(&turn.work.edits));
            Some(Done::Counted(id, TurnFiles::Counted(files)))
        });
    }

    /// Gives a warning for the user, if that is what has come.
    pub fn take(&mut self, done: Done, transcript: &mut Transcript) -> Option<String> {
        match done {
            Done::Job(more) => {
                self.worker.running_jobs -= 1;
                return self.take(*more?, transcript);
            }
            Done::Snapshot(ticket) => self.served_ticket = ticket,
            Done::Recorded => self.revision += 1,
            Done::Restored => {}
            Done::Counted(id, files) => transcript.fill_turn(id, files),
            Done::Notes(notes) => self.notes = Some(notes),
            Done::Warning(text) => return Some(text),
        }
        None
    }

    /// Takes what the session has asked of its agent. Gives the ids of the prompts that a cancel has overtaken.
    pub fn send(&mut self, request: Request) -> Vec<String> {
        match request {
            Request::Prompt { steer: false, .. } => self.waiting.push(Waiting { request, ticket: None }),
            Request::Answer { .. } if self.writers.is_any_paused() => {
                let ticket = self.snapshot_then(|_, _| {});
                self.waiting.push(Waiting { request, ticket: Some(ticket) });
            }
            Request::Cancel | Request::Close => {
                self.ready.push(request);
                return self.withdraw();
            }
            request => self.ready.push(request),
        }
        Vec::new()
    }

    /// Drops the answers that wait, and gives the ids of the prompts that do.
    pub fn withdraw(&mut self) -> Vec<String> {
        let mut prompts = Vec::new();
        for waiting in std::mem::take(&mut self.waiting) {
            match waiting.request {
                Request::Prompt { prompt, .. } => prompts.push(prompt.id),
                Request::Answer { .. } => {}
                _ => self.waiting.push(waiting),
            }
        }
        prompts
    }

    /// Moves what no longer waits to [`Self::ready`].
    pub fn advance(&mut self) {
        for mut next in std::mem::take(&mut self.waiting) {
            if next.ticket.is_none() && self.can_begin_turn() {
                next.ticket = Some(self.begin_prompt());
            }
            if next.ticket.is_none_or(|ticket| ticket > self.served_ticket) {
                self.waiting.push(next);
                continue;
            }
            // After a slash command of the agent's, they would be taken for its arguments.
            if let Request::Prompt { prompt, .. } = &mut next.request
                && !prompt.text.trim_start().starts_with('/')
            {
                self.sent_notes = self.notes.clone().unwrap_or_default();
                prompt.text += &postscript(&self.sent_notes);
            }
            self.ready.push(next.request);
        }
    }

    fn can_begin_turn(&self) -> bool {
        self.worker.setup.as_ref().is_some_and(|setup| {
            setup.unavailable.is_some()
                || (self.notes.is_some() && (setup.holds_tools || setup.session.is_some()))
        })
    }

    /// Gives the ticket that the prompt waits for.
    fn begin_prompt(&mut self) -> u64 {
        self.begin_turn();
        if self.worker.holds_tools() {
            self.worker.warm_up();
            return 0;
        }
        self.snapshot_then(|_, _| {})
    }

    /// Gives the ticket that is served once the snapshot has been taken and `then` has run.
    fn snapshot_then(&mut self, then: impl FnOnce(&mut Recorder, &Workspace) + Send + 'static) -> u64 {
        if !self.worker.is_on() {
            return 0;
        }
        self.last_ticket += 1;
        let ticket = self.last_ticket;
        self.worker.run(move |workspace, recorder| {
            recorder.snapshot_before_writing(workspace);
            then(recorder, workspace);
            Some(Done::Snapshot(ticket))
        });
        ticket
    }

    fn begin_turn(&mut self) {
        if !std::mem::replace(&mut self.in_turn, true) {
            self.has_prompt = false;
            if let Some(setup) = &self.worker.setup {
                checkpoint::continue_newest(&setup.paths, &setup.agent, &setup.folder);
            }
            self.worker.record(Recorder::begin_turn);
        }
    }

    fn end_turn(&mut self) {
        if std::mem::take(&mut self.in_turn) && self.worker.is_on() {
            let holds_tools = self.worker.holds_tools();
            self.worker.run(move |workspace, recorder| {
                recorder.end_turn(workspace, holds_tools);
                Some(Done::Recorded)
            });
        }
    }

    /// The agent waits to run a tool that can write.
    pub fn tool_held(&mut self, call: String, path: Option<PathBuf>) {
        self.writers.add_held(call.clone(), path.clone());
        let request = Request::Release { call: call.clone() };
        let ticket = self.snapshot_then(move |recorder, workspace| {
            recorder.start_writing(workspace, call.clone(), checkpoint::now(), path.as_slice());
            if path.is_some() {
                recorder.keep_to_paths(&call);
            }
        });
        self.waiting.push(Waiting { request, ticket: Some(ticket) });
    }

    /// A command of the user's own began at `start`, and has ended if there is an `end`.
    pub fn user_command(&mut self, start: checkpoint::Time, end: Option<checkpoint::Time>) {
        self.revision += u64::from(end.is_some());
        // If the store cannot take this, it cannot take a turn either, which says so.
        self.worker.record(move |_, workspace| drop(checkpoint::note_command(workspace, start, end)));
    }

    pub fn tool_finished(&mut self, call: &str) {
        self.writers.stop_writing(&mut self.worker, call, checkpoint::now());
    }

    pub fn logged(&mut self, record: &Record) {
        match &record.event {
            Event::TurnStarted => {
                // With no prompt to hold back, the snapshot has until the model has answered.
                if !self.in_turn {
                    self.begin_prompt();
                }
                if let Some(seq) = record.seq.filter(|_| !self.has_prompt) {
                    self.worker.record(move |recorder, workspace| recorder.name_turn(workspace, seq, None));
                }
            }
            Event::User { text, .. } => self.prompted(record.seq, &text.read()),
            Event::TurnEnded { .. } => self.end_turn(),
            _ => {}
        }
        if !self.worker.holds_tools() {
            self.writers.logged(&mut self.worker, record);
        }
    }

    /// Follows what the session waits for, and whether it is still at work.
    pub fn follow(&mut self, asks: &[OpenAsk], is_idle: bool) {
        self.writers.follow(&mut self.worker, asks);
        // A prompt that was handed back began a turn which no record ends.
        if is_idle {
            self.end_turn();
        }
    }

    fn prompted(&mut self, seq: Option<u64>, text: &str) {
        self.begin_turn();
        let notes = std::mem::take(&mut self.sent_notes);
        if let Some(seq) = seq.filter(|_| !std::mem::replace(&mut self.has_prompt, true)) {
            let text = text.strip_suffix(&postscript(&notes)).unwrap_or(text).to_owned();
            self.worker.record(move |recorder, workspace| recorder.name_turn(workspace, seq, Some(text)));
        }
        if !notes.is_empty() {
            self.notes.iter_mut().for_each(|known| known.retain(|note| !notes.contains(note)));
            self.worker.record(move |recorder, workspace| recorder.deliver_notes(workspace, notes));
        }
    }
}

/// What `edits` said that they changed, for a turn without a checkpoint.
fn reported_files(edits: &[Arc<ToolCall>]) -> Vec<ChangedLines> {
    let mut files: BTreeMap<&str, ChangedLines> = BTreeMap::new();
    for diff in edits.iter().flat_map(|call| &call.diffs) {
        let (added, removed) = render::diff::counts(diff);
        let file = files
            .entry(&diff.path)
            .or_insert_with(|| ChangedLines { path: diff.path.clone(), ..ChangedLines::default() });
        file.added += added;
        file.removed += removed;
    }
    files.into_values().collect()
}

fn postscript(notes: &[String]) -> String {
    notes.iter().map(|note| format!("\n\n[{note}]")).collect()
}
