//! A tab as the engine sees it: a session, the agent that serves it, and how it came to be opened.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::mpsc::Receiver;
use std::time::Instant;

use serde::Serialize;
use serde_json::{Value, json};

use super::agents::{AgentId, RunningAgent};
use super::call::Call;
use super::checkpoints::{Checkpoints, Done, Setup};
use super::fallback::DeferredLine;
use super::git::GitState;
use super::session::{Activity, Session, Stage};
use crate::base::Sink;
use crate::checkpoint::{self, Workspace};
use crate::harness::{Launch, Request, SessionId, Target, Update};
use crate::log::{AskKind, TurnEnd};
use crate::script::When;
use crate::tr;

/// Lua shows the start of a queued message, and has no use for megabytes of it.
const QUEUE_PREVIEW: usize = 2_000;

pub struct Conversation {
    pub id: SessionId,
    pub session: Session,
    /// `None` until the document has said which agent is the default.
    pub agent_name: Option<String>,
    /// Whether its agent stores sessions, so that they outlive dtui.
    pub is_stored: bool,
    /// Where its agent is started.
    pub folder: PathBuf,
    pub target: Target,
    pub view: ViewStatus,
    pub(super) git: GitState,
    pub(super) agent: Option<AgentId>,
    /// What the session has asked, and the agent has yet to be given.
    requests: Receiver<Request>,
    pub(super) checkpoints: Checkpoints,
    /// The name that the agent was last asked to resume it by.
    pub(super) resumed_by: Option<String>,
    /// The agent was down when asked to open it.
    pub(super) needs_opening: bool,
    /// The conversation that the user left for this one, which closes once this is open unless it holds work.
    pub(super) replaces: Option<SessionId>,
    /// What the user is told once this is open.
    pub(super) notice: Option<String>,
    /// The id of a held prompt that is a slash command from the command line, to run once this is open.
    pub(super) first_command: Option<String>,
    /// Calls that wait until its checkpoints can be found.
    pub(super) early_calls: Vec<Call>,
    pub(super) opened_at: Option<Instant>,
    /// Slash commands that wait for the agent to list its own.
    pub(super) deferred: Vec<DeferredLine>,
    /// Whether it stands for a tab of an earlier run.
    pub is_reopened: bool,
    /// Whether the facts that Lua has of it may be out of date.
    pub(super) changed: bool,
    /// How its last turn ended, if the user has not looked since.
    pub(super) unseen_end: Option<TurnEnd>,
}

/// What the engine must know of the screen's view of a conversation. Without a screen, it is all unset.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ViewStatus {
    pub has_draft: bool,
    pub has_draft_aside: bool,
    /// How many programs run in its panes.
    pub programs: usize,
    /// Whether one of them relies on the sandbox policy staying as it is.
    pub uses_sandbox: bool,
    /// Whether the focused panel has a selected item.
    pub has_selection: bool,
    /// Whether the focused panel is being looked through, and not typed in.
    pub is_browsing: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum TabState {
    Idle,
    Running,
    NeedsYou,
    Done,
    Failed,
}

impl Conversation {
    pub(super) fn new(
        id: SessionId,
        agent_name: Option<String>,
        folder: PathBuf,
        target: Target,
        reports: Sink<Done>,
    ) -> Self {
        let (sink, requests) = Sink::channel();
        Self {
            id,
            checkpoints: Checkpoints::new(matches!(target, Target::New { .. }), reports),
            resumed_by: None,
            session: Session::open(target.clone(), sink),
            agent_name,
            is_stored: false,
            folder,
            target,
            view: ViewStatus::default(),
            git: GitState::default(),
            agent: None,
            requests,
            needs_opening: false,
            replaces: None,
            notice: None,
            first_command: None,
            early_calls: Vec::new(),
            opened_at: None,
            deferred: Vec::new(),
            is_reopened: false,
            changed: true,
            unseen_end: None,
        }
    }

    /// The folder that the session works in.
    pub fn cwd(&self) -> &Path {
        self.session.cwd.as_ref().unwrap_or(&self.folder)
    }

    /// The session's title, or else its folder's name.
    pub fn name(&self) -> Cow<'_, str> {
        match &self.session.facts.title {
            Some(title) => title.into(),
            None => self.cwd().file_name().unwrap_or_default().to_string_lossy(),
        }
    }

    pub fn state(&self) -> TabState {
        match (self.session.activity(), self.unseen_end) {
            (Activity::Waiting, _) => TabState::NeedsYou,
            (Activity::Running | Activity::Interrupting, _) => TabState::Running,
            (Activity::Idle, Some(TurnEnd::Completed)) => TabState::Done,
            (Activity::Idle, Some(TurnEnd::Failed | TurnEnd::Interrupted)) => TabState::Failed,
            (Activity::Idle, _) => TabState::Idle,
        }
    }

    pub fn is_new(&self) -> bool {
        matches!(self.target, Target::New { .. })
    }

    pub fn is_subagent(&self) -> bool {
        matches!(self.target, Target::Subagent { .. })
    }

    pub fn is_idle(&self) -> bool {
        self.session.activity() == Activity::Idle
    }

    /// The id by which a later run can resume it, if there is anything to resume.
    pub fn resume_id(&self) -> Option<&str> {
        let resumable = self.is_stored && self.session.has_messages && !self.is_subagent();
        if resumable { self.session.id.as_deref() } else { None }
    }

    /// Whether a job or a subagent of its session is running.
    pub fn has_background_work(&self) -> bool {
        self.session.facts.runs_jobs || self.session.facts.runs_subagents
    }

    /// Whether the agent is doing anything for it.
    pub fn is_working(&self) -> bool {
        !self.is_idle() || self.has_background_work()
    }

    /// Whether it has a draft, one set aside, or a message that the agent has not taken.
    pub fn has_unsent(&self) -> bool {
        !self.session.unsent().is_empty() || self.view.has_draft || self.view.has_draft_aside
    }

    /// Whether closing it would stop something or put the user's text out of sight.
    pub(super) fn holds_work(&self) -> bool {
        self.is_working() || self.view.programs > 0 || self.has_unsent()
    }

    /// Whether a command's `when` holds for it.
    pub(super) fn satisfies(&self, when: When) -> bool {
        match when {
            When::Always => true,
            When::Idle => self.is_idle(),
            When::Running => !self.is_idle(),
            When::Draft => self.view.has_draft,
            When::NoDraft => !self.view.has_draft,
            When::Selection => self.view.has_selection,
            When::Browsing => self.view.is_browsing,
            When::Approval => {
                self.session.asks().first().is_some_and(|ask| matches!(ask.kind, AskKind::Approval(_)))
            }
        }
    }

    /// Tells its checkpoints where and on which agent it works. Of a resumed session, that is known once it is open.
    pub(super) fn configure_checkpoints(&mut self, launch: &Launch, is_enabled: bool) {
        if !self.is_new() && self.session.id.is_none() {
            return;
        }
        let unavailable = if !is_enabled {
            Some(tr!("Checkpoints are turned off in the config"))
        } else if self.is_subagent() {
            Some(tr!("A subagent's changes belong to the session that started it"))
        } else {
            launch.works_elsewhere().or_else(|| Workspace::refusal(&launch.paths, self.cwd()))
        };
        self.checkpoints.configure(Setup {
            paths: launch.paths.clone(),
            folder: self.cwd().to_owned(),
            agent: launch.name.clone(),
            session: self.session.id.clone(),
            unavailable,
            holds_tools: launch.holds_tools,
            reports_loosely: launch.reports_commands_loosely(),
            mount_point: launch.mount_point(),
        });
        self.changed = true;
    }

    /// Gives `agent` what the session has asked, apart from what waits for a snapshot.
    pub(super) fn send_requests(&mut self, agent: &RunningAgent) {
        while let Ok(mut request) = self.requests.try_recv() {
            if let Request::Open(target) = &mut request {
                if let Target::Latest { cwd } = target
                    && let Some(name) = checkpoint::continued(&agent.launch.paths, &agent.launch.name, cwd)
                {
                    *target = Target::Resume { name, cwd: cwd.clone() };
                }
                self.resumed_by =
                    if let Target::Resume { name, .. } = target { Some(name.clone()) } else { None };
            }
            for prompt in self.checkpoints.send(request) {
                self.session.apply(Update::Returned { prompt, reason: None });
                self.changed = true;
            }
            // So that what need not wait stays in its order.
            self.checkpoints.advance();
        }
        self.checkpoints.follow(self.session.asks(), self.session.activity() == Activity::Idle);
        self.checkpoints.advance();
        for request in self.checkpoints.ready.drain(..) {
            agent.send(self.id, request);
        }
    }

    pub(super) fn retry_open(&mut self) {
        if self.needs_opening {
            self.reopen();
        }
    }

    pub(super) fn reopen(&mut self) {
        self.needs_opening = false;
        self.session.reopen(self.target.clone());
    }

    /// Asks for the session again, of an agent that is being restarted.
    pub(super) fn open_again(&mut self) {
        if self.session.has_messages
            && !self.is_subagent()
            && let Some(id) = &self.session.id
        {
            self.target = Target::Resume { name: id.clone(), cwd: self.cwd().to_owned() };
        }
        self.reopen();
    }

    /// The facts that Lua reads of it, apart from the agent's own.
    pub(super) fn facts(&self) -> [(&'static str, Value); 6] {
        let waiting = self.session.unsent().iter().filter(|unsent| unsent.stage != Stage::Sending);
        let queue = waiting.map(|unsent| {
            let text = unsent.text();
            json!({
                "id": unsent.prompt.id,
                "text": text[..text.floor_char_boundary(QUEUE_PREVIEW)],
                "images": unsent.prompt.images.len(),
                "held": unsent.stage == Stage::Held,
                "filtering": unsent.is_filtering(),
                "steering": unsent.stage == Stage::Steering,
            })
        });
        [
            ("activity", json!(self.session.activity())),
            ("cwd", json!(self.cwd().to_string_lossy())),
            ("session", self.session.id.as_ref().map_or(Value::Null, |id| json!({ "id": id }))),
            ("empty", json!(self.is_new() && self.session.transcript.ids().is_empty())),
            ("queue", queue.collect()),
            (
                "checkpoints",
                json!({ "revision": self.checkpoints.revision, "unavailable": self.checkpoints.unavailable() }),
            ),
        ]
    }

    /// Its entry in the fact `tabs`.
    pub(super) fn describe(&self, is_current: bool) -> Value {
        json!({
            "id": self.id,
            "session": self.session.id,
            "title": self.session.facts.title,
            "agent": self.agent_name,
            "cwd": self.cwd().to_string_lossy(),
            "branch": self.git.branch(),
            "working": self.is_working(),
            "programs": self.view.programs,
            "state": self.state(),
            "doing": self.session.doing(),
            "subagent": self.is_subagent(),
            "current": is_current,
        })
    }
}
