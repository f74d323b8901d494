//! What dtui asks of an agent, and what comes back.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Serialize;
use tokio::sync::mpsc::UnboundedReceiver;

use super::{Query, QueryResult};
use crate::base::Sink;
use crate::log::{Answer, Ask, Fact, Image, Live, Record};

/// dtui's own number for an open session. It exists before the agent has given the session its id, which is text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, serde::Deserialize)]
pub struct SessionId(pub u32);

/// Requests made before the agent is ready, or before their session is open, wait in order.
#[derive(Clone, Debug, PartialEq)]
pub enum Request {
    /// Ends in [`Update::Opened`] or [`Update::OpenFailed`].
    Open(Target),
    /// Ends in an `Event::User` that names the prompt, or in [`Update::Returned`].
    /// Unless it steers, it is sent only to an idle session: the queue is dtui's.
    Prompt {
        prompt: Prompt,
        steer: bool,
    },
    /// Stops the turn, withdraws its asks, and returns every prompt that was not yet delivered.
    Cancel,
    Answer {
        ask: String,
        answer: Answer,
    },
    /// Lets the tool of an [`Update::ToolHeld`] run.
    Release {
        call: String,
    },
    /// Ends in an [`Update::Reply`] with the same ticket.
    Query {
        ticket: u64,
        query: Query,
    },
    /// Cancels, saves and lets go of the session, so that another process can take it.
    Close,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Target {
    /// `model` is `provider/model`. It is checked first, and does not become the default.
    New { cwd: PathBuf, model: Option<String> },
    /// A new session that takes over the permissions that the user chose in session `previous`.
    Successor { previous: String, cwd: PathBuf, model: Option<String> },
    /// By id, or else by the title of one of the sessions of `cwd`.
    Resume { name: String, cwd: PathBuf },
    /// The newest session of this folder that has a message in it.
    Latest { cwd: PathBuf },
    /// A subagent's own transcript, followed live.
    Subagent { parent: String, child: String },
}

/// Starts the name that stands for a new session after the one whose id follows.
const SUCCESSOR: &str = "dtui-new-after:";

impl Target {
    /// A name for `Resume` that means an empty copy of session `id`. An agent need not store an empty session.
    pub fn empty_copy_of(id: &str) -> String {
        format!("{SUCCESSOR}{id}")
    }

    /// This target, for a conversation that has had the session `previous` open until now.
    pub fn after(self, previous: Option<String>) -> Self {
        match (self, previous) {
            (Self::New { cwd, model }, Some(previous)) => Self::Successor { previous, cwd, model },
            (Self::Resume { name, cwd }, previous) => match name.strip_prefix(SUCCESSOR) {
                Some(id) => Self::Successor { previous: previous.unwrap_or(id.into()), cwd, model: None },
                None => Self::Resume { name, cwd },
            },
            (target, _) => target,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Prompt {
    pub id: String,
    pub text: String,
    pub images: Vec<Image>,
}

impl Prompt {
    pub fn new(text: impl Into<String>) -> Self {
        Self { id: uuid::Uuid::new_v4().to_string(), text: text.into(), images: Vec::new() }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Report {
    Session(SessionId, Update),
    Status(Status),
    /// Something the user should know once, such as a missing sandbox or an ignored `.env`.
    Warning(String),
    /// A line of the agent's stderr, or of noise on its stdout, with credentials removed.
    Diagnostic(String),
    /// The last report: every session is saved and every child process is gone.
    Exited,
}

/// The state of the agent's process. Lua reads it as `ctx.agent_status`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum Status {
    Starting,
    Ready,
    /// No usable program was found; the `agent.install` query can fetch one. Requests keep waiting.
    NeedsInstall {
        message: String,
    },
    Installing {
        message: String,
    },
    /// Running, with no credential of this name. Requests are served, and a turn fails in the provider's words.
    NeedsKey {
        name: String,
    },
    /// It could not start, or died too often. Requests fail until `agent.restart`.
    Failed {
        message: String,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Update {
    /// May come again, after the agent has restarted.
    Opened {
        id: String,
        cwd: PathBuf,
    },
    OpenFailed(String),
    /// The newest part of the history, in place of all that was known. May come before `Opened`.
    History(Vec<Record>),
    /// The history before all that is known. It ends where no tool call is running.
    Earlier(Vec<Record>),
    /// The session was joined in the middle of a turn, whose `TurnEnded` will follow.
    Joined,
    Record(Record),
    Live(Live),
    Fact(Fact),
    Asked(Ask),
    Login(Login),
    Withdrawn(String),
    /// A tool that can write, a subagent's too, waits for [`Request::Release`]. With a `path`, it writes only that.
    ToolHeld {
        call: String,
        path: Option<PathBuf>,
    },
    /// A tool that was held has ended.
    ToolFinished {
        call: String,
    },
    /// A prompt that will not run. `reason` is `None` after a cancel.
    Returned {
        prompt: String,
        reason: Option<String>,
    },
    Reply {
        ticket: u64,
        result: QueryResult,
    },
}

/// A program that signs the user in, to be run on their terminal. It is answered like an ask: with any
/// [`Answer::Choice`] if it exits with 0, and otherwise with [`Answer::Dismissed`].
#[derive(Clone, Debug, PartialEq)]
pub struct Login {
    pub ask: String,
    pub argv: Vec<String>,
    pub env: BTreeMap<String, String>,
}

/// What a backend reads. When it ends, the backend saves its sessions, ends its children and returns.
pub type Requests = UnboundedReceiver<(SessionId, Request)>;

/// Gives `request` the ending that the protocol promises it, as a failure.
pub fn refuse(report: &Sink<Report>, session_id: SessionId, request: Request, reason: &str) {
    let reason = reason.to_owned();
    let update = match request {
        Request::Open(_) => Update::OpenFailed(reason),
        Request::Prompt { prompt, .. } => Update::Returned { prompt: prompt.id, reason: Some(reason) },
        Request::Query { ticket, .. } => Update::Reply { ticket, result: Err(reason) },
        Request::Cancel | Request::Answer { .. } | Request::Release { .. } | Request::Close => return,
    };
    report.send(Report::Session(session_id, update));
}
