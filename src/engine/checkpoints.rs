//! A conversation's side of checkpoints: it follows which tools can write, and holds back what must wait for a snapshot.
//!
//! The work itself is done in order on a thread of the conversation's own.

use std::collections::{HashMap, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Sender};

use super::session::OpenAsk;
use crate::base::Sink;
use crate::base::paths::Paths;
use crate::checkpoint::{self, MILLISECOND, Recorder, Time, Workspace};
use crate::harness::Request;
use crate::log::{AskKind, Event, Record, ToolCall, ToolKind};

/// An agent that does not wait for dtui may write this long before dtui has read that its tool began.
const REPORT_DELAY: Time = 25 * MILLISECOND;
/// The same for an edit, which is over too soon to catch much of the user's.
const EDIT_REPORT_DELAY: Time = 250 * MILLISECOND;

type Job = Box<dyn FnOnce(&mut Workspace, &mut Recorder) -> Option<Done> + Send>;

/// What the thread reports.
pub enum Done {
    /// A job has ended, and may have this to say.
    Job(Option<Box<Done>>),
    /// The snapshot that the request with this ticket waits for has been taken.
    Snapshot(u64),
    /// A tool's changes have been recorded.
    Recorded,
    Notes(Vec<String>),
    /// Files have been restored, which may concern other conversations too.
    Restored,
    Warning(String),
}

#[derive(Clone, PartialEq)]
pub struct Setup {
    pub paths: Paths,
    pub folder: PathBuf,
    pub agent: String,
    /// The agent's id for the session, once it is open.
    pub session: Option<String>,
    /// Why no checkpoints are taken.
    pub unavailable: Option<String>,
    /// Whether the agent asks before each tool that can write.
    pub holds_tools: bool,
    pub mount_point: Option<&'static str>,
}

/// A tool call that can write.
#[derive(Default)]
struct Writer {
    started: Time,
    /// When the agent last reported anything before it.
    previous: Time,
    kind: ToolKind,
    /// The files that it says it writes.
    paths: Vec<PathBuf>,
    /// Whether it waits for the user, who may edit files meanwhile, and whether it ever has.
    is_paused: bool,
    was_paused: bool,
}

struct Waiting {
    request: Request,
    /// Set once its snapshot has been asked for.
    ticket: Option<u64>,
}

pub struct Checkpoints {
    setup: Option<Setup>,
    reports: Sink<Done>,
    jobs: Option<Sender<Job>>,
    running_jobs: usize,
    is_warm: bool,
    /// Grows whenever the files may have changed.
    pub revision: u64,
    /// What the next message tells the agent. `None` until that is known.
    notes: Option<Vec<String>>,
    /// The notes that are on their way with a prompt.
    sent_notes: Vec<String>,
    waiting: Vec<Waiting>,
    /// What can go to the agent.
    pub ready: VecDeque<Request>,
    /// The newest ticket that has been given out, and the newest whose snapshot has been taken.
    last_ticket: u64,
    served_ticket: u64,
    in_turn: bool,
    has_prompt: bool,
    writers: HashMap<String, Writer>,
    last_record: Time,
}

impl Checkpoints {
    /// A new session has nothing to tell its agent, so its first prompt need not wait to find that out.
    pub fn new(is_new: bool, reports: Sink<Done>) -> Self {
        Self {
            setup: None,
            reports,
            jobs: None,
            running_jobs: 0,
            is_warm: false,
            revision: 0,
            notes: is_new.then(Vec::new),
            sent_notes: Vec::new(),
            waiting: Vec::new(),
            ready: VecDeque::new(),
            last_ticket: 0,
            served_ticket: 0,
            in_turn: false,
            has_prompt: false,
            writers: HashMap::new(),
            last_record: 0,
        }
    }

    pub fn configure(&mut self, setup: Setup) {
        if self.setup.as_ref() == Some(&setup) {
            return;
        }
        let is_same_place =
            |old: Setup| (old.folder, old.unavailable) == (setup.folder.clone(), setup.unavailable.clone());
        if !self.setup.replace(setup.clone()).is_some_and(is_same_place) {
            // The old thread finishes what it has, and ends.
            self.end_turn();
            (self.jobs, self.is_warm) = (None, false);
        } else if self.jobs.is_some() {
            self.run(move |workspace, _| {
                workspace.session = setup.session.unwrap_or_default();
                None
            });
        }
    }

    pub fn unavailable(&self) -> Option<&str> {
        self.setup.as_ref()?.unavailable.as_deref()
    }

    /// Whether it is known yet which folder and agent the conversation has.
    pub fn is_configured(&self) -> bool {
        self.setup.is_some()
    }

    fn is_on(&self) -> bool {
        self.setup.as_ref().is_some_and(|setup| setup.unavailable.is_none())
    }

    fn holds_tools(&self) -> bool {
        self.setup.as_ref().is_some_and(|setup| setup.holds_tools)
    }

    /// Whether quitting now would lose nothing. No tool has run since a snapshot that is still waited for.
    pub fn is_settled(&self) -> bool {
        self.running_jobs == 0 || self.served_ticket < self.last_ticket
    }

    /// Queues `job` for the thread. It does nothing before the conversation has an agent.
    pub fn run(&mut self, job: impl FnOnce(&mut Workspace, &mut Recorder) -> Option<Done> + Send + 'static) {
        let Some(setup) = &self.setup else { return };
        let jobs =
            self.jobs.get_or_insert_with(|| start(workspace(setup, &self.reports), self.reports.clone()));
        self.running_jobs += usize::from(jobs.send(Box::new(job)).is_ok());
    }

    fn record(&mut self, step: impl FnOnce(&mut Recorder, &Workspace) + Send + 'static) {
        if self.is_on() {
            self.run(|workspace, recorder| {
                step(recorder, workspace);
                None
            });
        }
    }

    /// Reads the workspace ahead of need, since the first snapshot of a large one is slow. Nothing waits for this.
    pub fn warm_up(&mut self) {
        if let Some(setup) = self.setup.as_ref().filter(|setup| setup.unavailable.is_none() && !self.is_warm)
        {
            self.is_warm = true;
            let mut workspace = workspace(setup, &self.reports);
            std::thread::spawn(move || {
                // The snapshot that is needed fails in the same way, and says so.
                drop(checkpoint::snapshot(&workspace));
                workspace.close();
            });
        }
    }

    /// The session is open. `name` is what it was asked for by.
    pub fn opened(&mut self, name: Option<String>) {
        if self.notes.is_none() {
            self.record(|_, workspace| {
                drop(checkpoint::recover(workspace));
                drop(name.map(|name| checkpoint::adopt(workspace, &name)));
            });
            self.load_notes();
        }
    }

    pub fn load_notes(&mut self) {
        if self.is_on() {
            self.run(|workspace, _| Some(Done::Notes(checkpoint::notes(workspace).unwrap_or_default())));
        } else if self.is_configured() {
            self.notes.get_or_insert_default();
        }
    }

    /// Gives a warning for the user, if that is what has come.
    pub fn take(&mut self, done: Done) -> Option<String> {
        match done {
            Done::Job(more) => {
                self.running_jobs -= 1;
                return self.take(*more?);
            }
            Done::Snapshot(ticket) => self.served_ticket = ticket,
            Done::Recorded => self.revision += 1,
            Done::Restored => {}
            Done::Notes(notes) => self.notes = Some(notes),
            Done::Warning(text) => return Some(text),
        }
        None
    }

    /// Takes what the session has asked of its agent. Gives the ids of the prompts that a cancel has overtaken.
    pub fn send(&mut self, request: Request) -> Vec<String> {
        match request {
            Request::Prompt { steer: false, .. } => self.waiting.push(Waiting { request, ticket: None }),
            Request::Answer { .. } if self.writers.values().any(|writer| writer.is_paused) => {
                let ticket = self.snapshot_then(|_, _| {});
                self.waiting.push(Waiting { request, ticket: Some(ticket) });
            }
            Request::Cancel | Request::Close => {
                self.ready.push_back(request);
                return self.withdraw();
            }
            request => self.ready.push_back(request),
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
            self.ready.push_back(next.request);
        }
    }

    fn can_begin_turn(&self) -> bool {
        self.setup.as_ref().is_some_and(|setup| {
            setup.unavailable.is_some()
                || (self.notes.is_some() && (setup.holds_tools || setup.session.is_some()))
        })
    }

    /// Gives the ticket that the prompt waits for.
    fn begin_prompt(&mut self) -> u64 {
        self.begin_turn();
        if self.holds_tools() {
            self.warm_up();
            return 0;
        }
        self.snapshot_then(|_, _| {})
    }

    /// Gives the ticket that is served once the snapshot has been taken and `then` has run.
    fn snapshot_then(&mut self, then: impl FnOnce(&mut Recorder, &Workspace) + Send + 'static) -> u64 {
        if !self.is_on() {
            return 0;
        }
        self.last_ticket += 1;
        let ticket = self.last_ticket;
        self.run(move |workspace, recorder| {
            recorder.snapshot_before_writing(workspace);
            then(recorder, workspace);
            Some(Done::Snapshot(ticket))
        });
        ticket
    }

    fn begin_turn(&mut self) {
        if !std::mem::replace(&mut self.in_turn, true) {
            self.has_prompt = false;
            self.record(Recorder::begin_turn);
        }
    }

    fn end_turn(&mut self) {
        if std::mem::take(&mut self.in_turn) && self.jobs.is_some() {
            self.run(|workspace, recorder| {
                recorder.end_turn(workspace);
                Some(Done::Recorded)
            });
        }
    }

    /// The agent waits to run a tool that can write.
    pub fn tool_held(&mut self, call: String, path: Option<PathBuf>) {
        let paths = path.iter().cloned().collect();
        self.writers.insert(call.clone(), Writer { kind: ToolKind::Execute, paths, ..Writer::default() });
        let request = Request::Release { call: call.clone() };
        let ticket = self.snapshot_then(move |recorder, workspace| {
            recorder.start_writing(workspace, call.clone(), checkpoint::now(), path.as_slice());
            if path.is_some() {
                recorder.keep_to_paths(&call);
            }
        });
        self.waiting.push(Waiting { request, ticket: Some(ticket) });
    }

    pub fn tool_finished(&mut self, call: &str) {
        self.stop_writing(call, checkpoint::now());
    }

    fn stop_writing(&mut self, call: &str, end: Time) {
        if self.writers.remove(call).is_some() && self.is_on() {
            let call = call.to_owned();
            self.run(move |workspace, recorder| {
                recorder.stop_writing(workspace, &call, end);
                recorder.complete(workspace);
                Some(Done::Recorded)
            });
        }
    }

    pub fn logged(&mut self, record: &Record) {
        // A record's time is cut to the millisecond.
        let time = record.time as Time * MILLISECOND;
        match &record.event {
            Event::TurnStarted => {
                // With no prompt to hold back, the snapshot has until the model has answered.
                if !self.in_turn {
                    self.begin_prompt();
                }
                if let Some(seq) = record.seq.filter(|_| !self.has_prompt) {
                    self.record(move |recorder, workspace| recorder.name_turn(workspace, seq, None));
                }
            }
            Event::User { text, .. } => self.prompted(record.seq, &text.read()),
            Event::TurnEnded { .. } => self.end_turn(),
            _ if self.holds_tools() => {}
            Event::ToolStarted(call) | Event::ToolUpdated(call) => self.tool_reported(call, time),
            Event::ToolEnded(call) => self.tool_ended(call, time),
            _ => {}
        }
        self.last_record = time;
    }

    fn prompted(&mut self, seq: Option<u64>, text: &str) {
        self.begin_turn();
        let notes = std::mem::take(&mut self.sent_notes);
        if let Some(seq) = seq.filter(|_| !std::mem::replace(&mut self.has_prompt, true)) {
            let text = text.strip_suffix(&postscript(&notes)).unwrap_or(text).to_owned();
            self.record(move |recorder, workspace| recorder.name_turn(workspace, seq, Some(text)));
        }
        if !notes.is_empty() {
            self.notes.iter_mut().for_each(|known| known.retain(|note| !notes.contains(note)));
            self.run(move |workspace, _| checkpoint::notes_delivered(workspace, &notes).ok().and(None));
        }
    }

    fn tool_reported(&mut self, call: &ToolCall, time: Time) {
        let only_reads =
            matches!(call.kind, ToolKind::Read | ToolKind::Search | ToolKind::Think | ToolKind::Fetch);
        let (id, paths) = (call.id.clone(), self.named_paths(call));
        if let Some(writer) = self.writers.get_mut(&id) {
            if writer.paths != paths {
                writer.paths.clone_from(&paths);
                self.record(move |recorder, workspace| {
                    recorder.extend_window(workspace, &id, Time::MAX, &paths)
                });
            }
        } else if !only_reads {
            let writer =
                Writer { started: time, previous: self.last_record, kind: call.kind, ..Writer::default() };
            self.writers.insert(id.clone(), Writer { paths: paths.clone(), ..writer });
            self.record(move |recorder, workspace| {
                recorder.start_writing(workspace, id.clone(), time + MILLISECOND, &paths);
                recorder.extend_window(workspace, &id, time - REPORT_DELAY, &[]);
            });
        }
    }

    fn named_paths(&self, call: &ToolCall) -> Vec<PathBuf> {
        let mount_point = self.setup.as_ref().and_then(|setup| setup.mount_point).unwrap_or_default();
        let paths = call.diffs.iter().map(|diff| Path::new(&diff.path));
        paths.map(|path| path.strip_prefix(mount_point).unwrap_or(path).to_owned()).collect()
    }

    fn tool_ended(&mut self, call: &ToolCall, time: Time) {
        self.tool_reported(call, time);
        let Some(writer) = self.writers.get(&call.id) else { return };
        let id = call.id.clone();
        if !writer.was_paused {
            // A call that ends as it begins was reported after it had run.
            let start = if time - writer.started <= MILLISECOND { writer.previous } else { Time::MAX };
            let edit_start = writer.started - EDIT_REPORT_DELAY;
            self.record(move |recorder, workspace| {
                recorder.extend_window(workspace, &id, start, &[]);
                recorder.extend_paths(&id, edit_start);
            });
        }
        self.stop_writing(&call.id, time + MILLISECOND);
    }

    /// Follows what the session waits for, and whether it is still at work.
    pub fn follow(&mut self, asks: &[OpenAsk], is_idle: bool) {
        let mut changed = Vec::new();
        for (call, writer) in &mut self.writers {
            let waits = asks.iter().any(|ask| match &ask.kind {
                AskKind::Approval(approval) => approval.call.id == *call,
                AskKind::Questions(_) => writer.kind == ToolKind::Other,
            });
            writer.was_paused |= waits;
            if std::mem::replace(&mut writer.is_paused, waits) != waits {
                changed.push((call.clone(), waits, writer.paths.clone()));
            }
        }
        for (call, waits, paths) in changed {
            let time = checkpoint::now();
            self.record(move |recorder, workspace| match waits {
                true => recorder.stop_writing(workspace, &call, time),
                false => recorder.start_writing(workspace, call, time, &paths),
            });
        }
        // A prompt that was handed back began a turn which no record ends.
        if is_idle {
            self.end_turn();
        }
    }
}

fn postscript(notes: &[String]) -> String {
    notes.iter().map(|note| format!("\n\n[{note}]")).collect()
}

fn workspace(setup: &Setup, reports: &Sink<Done>) -> Workspace {
    let mut workspace = Workspace::new(setup.paths.clone(), &setup.folder, reports.adapt(Done::Warning));
    workspace.agent.clone_from(&setup.agent);
    workspace.session = setup.session.clone().unwrap_or_default();
    workspace.is_stored = setup.unavailable.is_none();
    workspace
}

fn start(mut workspace: Workspace, reports: Sink<Done>) -> Sender<Job> {
    let (jobs, queue) = mpsc::channel::<Job>();
    std::thread::spawn(move || {
        let mut recorder = Recorder::default();
        while let Ok(first) = queue.recv() {
            for job in std::iter::once(first).chain(queue.try_iter()) {
                reports.send(Done::Job(job(&mut workspace, &mut recorder).map(Box::new)));
            }
            workspace.close();
        }
    });
    jobs
}
