//! What comes to the engine from other threads, and what it tells its front end.

use std::sync::Arc;

use serde_json::Value;

use super::agents::AgentId;
use super::call::{Call, ReplyTo};
use super::checkpoints::Done;
use super::conversation::Conversation;
use crate::harness::query::reply::Confinement;
use crate::harness::{Report, SessionId, Status};
use crate::log::{Level, Live, Record, ToolCall};
use crate::script::{self, Document, Problem, Tree};

/// A front end only carries these, from the engine's mailbox to `Engine::handle`.
pub enum Message {
    Agent(AgentId, Report),
    Script(script::Output),
    /// What Git says of these conversations' folder. It is `None` outside a repository.
    Git(Vec<SessionId>, anyhow::Result<Option<crate::git::Status>>),
    Checkpoints(SessionId, Done),
    /// From the user's own command with this id.
    Shell(SessionId, String, super::shell::Progress),
    /// A command's work on another thread has ended. A user is told `success` if it went well.
    Finished {
        reply_to: ReplyTo,
        result: anyhow::Result<Value>,
        success: Option<String>,
    },
}

pub enum EngineEvent {
    /// There is a new preference document. `notes` say what it left out, and why.
    Configured {
        previous: Arc<Document>,
        notes: Vec<String>,
    },
    /// The first config is broken. The full screen never gets this, since it falls back on the defaults.
    ConfigRejected(Vec<Problem>),
    Tree(Tree),

    /// There is a new conversation, whose composer should start with `draft`.
    Added {
        session: SessionId,
        draft: String,
    },
    /// It is now the current one.
    Shown(SessionId),
    Closed(Box<Conversation>),
    /// Something about it has changed, other than the text that is streaming.
    Changed(SessionId),

    Opened(SessionId),
    OpenFailed(String),
    Logged(SessionId, Arc<Record>),
    Streamed(SessionId, Live),
    /// An entry of dtui's own is new or has changed, with what is new of its output.
    Posted(SessionId, Arc<ToolCall>, String),
    Asked(SessionId),
    /// The hooks of the ask with this id have ended, so none of them is going to answer it.
    HooksEnded(SessionId, u64),
    /// The prompt with this id did not run, and is held in the queue.
    Refused {
        session: SessionId,
        prompt: String,
        reason: String,
    },
    /// The user took a prompt with this text out of the queue.
    Unqueued(SessionId, String),
    AgentStatus(SessionId, Status),

    /// `requested` says that it is the response to a command of the user's.
    Notice {
        level: Level,
        text: String,
        requested: bool,
    },
    /// Text for standard output, as it is.
    Output(String),
    /// What earlier notices said no longer holds.
    ClearNotices,
    /// A command of the user's failed, for this reason.
    Failed(String),
    /// A command that is the front end's to carry out, and to answer with `Engine::finish`.
    Call(Call),
    /// The answer to `Session::confine`, with the same ticket.
    Confined(SessionId, u64, Result<Confinement, String>),
    /// dtui should end: as the user asked, or else for this reason.
    Quit(Option<String>),
}
