//! The thread that does a conversation's work on checkpoints, one job after another.

use std::path::PathBuf;
use std::sync::mpsc::{self, Sender};

use crate::base::paths::Paths;
use crate::base::{Sink, system};
use crate::checkpoint::{self, Recorder, Time, Workspace};
use crate::log::{EntryId, TurnFiles};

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
    /// What the turn that ends at this entry changed.
    Counted(EntryId, TurnFiles),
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
    /// See `Launch::reports_commands_loosely`.
    pub reports_loosely: bool,
    pub mount_point: Option<&'static str>,
}

pub struct Worker {
    /// `None` until it is known which folder and agent the conversation has.
    pub setup: Option<Setup>,
    /// See [`Workspace::created`].
    created: Time,
    reports: Sink<Done>,
    /// `None` until the first job.
    jobs: Option<Sender<Job>>,
    pub running_jobs: usize,
    is_warm: bool,
}

impl Worker {
    pub fn new(created: Time, reports: Sink<Done>) -> Self {
        Self { setup: None, created, reports, jobs: None, running_jobs: 0, is_warm: false }
    }

    /// Whether `setup` needs another thread, which knows nothing of the running turn.
    pub fn must_restart_for(&self, setup: &Setup) -> bool {
        self.setup
            .as_ref()
            .is_none_or(|old| old.folder != setup.folder || old.unavailable != setup.unavailable)
    }

    pub fn configure(&mut self, setup: Setup) {
        if self.must_restart_for(&setup) {
            // The old thread finishes what it has, and ends.
            self.jobs = None;
            self.is_warm = false;
        } else if self.jobs.is_some() && self.setup.as_ref() != Some(&setup) {
            let session = setup.session.clone().unwrap_or_default();
            self.run(move |workspace, _| {
                workspace.session = session;
                None
            });
        }
        self.setup = Some(setup);
    }

    pub fn is_on(&self) -> bool {
        self.setup.as_ref().is_some_and(|setup| setup.unavailable.is_none())
    }

    pub fn holds_tools(&self) -> bool {
        self.setup.as_ref().is_some_and(|setup| setup.holds_tools)
    }

    /// Queues `job` for the thread. It does nothing before the conversation has an agent.
    pub fn run(&mut self, job: impl FnOnce(&mut Workspace, &mut Recorder) -> Option<Done> + Send + 'static) {
        let Some(setup) = &self.setup else { return };
        let jobs = self.jobs.get_or_insert_with(|| {
            start(workspace(setup, self.created, &self.reports), self.reports.clone())
        });
        self.running_jobs += usize::from(jobs.send(Box::new(job)).is_ok());
    }

    pub fn record(&mut self, step: impl FnOnce(&mut Recorder, &Workspace) + Send + 'static) {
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
            let mut workspace = workspace(setup, self.created, &self.reports);
            std::thread::spawn(move || {
                system::lower_thread_priority();
                // The snapshot that is needed fails in the same way, and says so.
                drop(checkpoint::snapshot(&workspace));
                workspace.close();
            });
        }
    }
}

fn workspace(setup: &Setup, created: Time, reports: &Sink<Done>) -> Workspace {
    let mut workspace = Workspace::new(setup.paths.clone(), &setup.folder, reports.adapt(Done::Warning));
    workspace.agent.clone_from(&setup.agent);
    workspace.session = setup.session.clone().unwrap_or_default();
    workspace.created = created;
    workspace.is_stored = setup.unavailable.is_none();
    workspace
}

fn start(mut workspace: Workspace, reports: Sink<Done>) -> Sender<Job> {
    let (jobs, queue) = mpsc::channel::<Job>();
    std::thread::spawn(move || {
        let mut recorder = Recorder::default();
        let mut next = queue.recv().ok();
        while let Some(job) = next {
            let done = job(&mut workspace, &mut recorder);
            next = queue.try_recv().ok();
            if next.is_none() {
                recorder.flush(&workspace);
            }
            reports.send(Done::Job(done.map(Box::new)));
            if next.is_none() {
                workspace.close();
                next = queue.recv().ok();
            }
        }
    });
    jobs
}
