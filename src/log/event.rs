//! The event vocabulary. A serialized [`Record`] is what Lua folds see and `dtui render` reads.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Text, ToolCall};
use crate::base::clock;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// The position in the agent's own log, where it has one. A user's message always has one, as its id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seq: Option<u64>,
    /// Milliseconds since the Unix epoch.
    #[serde(default)]
    pub time: u64,
    #[serde(flatten)]
    pub event: Event,
}

impl Record {
    pub fn now(event: Event) -> Self {
        Self { seq: None, time: clock::now(), event }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type")]
pub enum Event {
    #[serde(rename = "turn.started")]
    TurnStarted,
    #[serde(rename = "turn.ended")]
    TurnEnded {
        reason: TurnEnd,
        /// Why it failed, in the provider's own words.
        error: Option<String>,
    },
    /// What a person wrote, and nothing else.
    #[serde(rename = "message.user")]
    User {
        /// The id of the prompt that this is the delivery of.
        prompt: Option<String>,
        text: Text,
        #[serde(default)]
        images: Vec<Image>,
    },
    /// One finished step of the answer. It replaces whatever [`Live`] text came before it.
    #[serde(rename = "message.assistant")]
    Assistant {
        text: Text,
        #[serde(default)]
        reasoning: Text,
        usage: Option<Tokens>,
    },
    /// Text that the harness gave the model in the user's role.
    #[serde(rename = "message.context")]
    Context { source: String, summary: Option<String>, text: Text },
    #[serde(rename = "tool.started")]
    ToolStarted(Arc<ToolCall>),
    /// A running call as it now stands, whole.
    #[serde(rename = "tool.updated")]
    ToolUpdated(Arc<ToolCall>),
    #[serde(rename = "tool.ended")]
    ToolEnded(Arc<ToolCall>),
    /// A line for the transcript: a retry, a compaction, a command's result.
    #[serde(rename = "notice")]
    Notice { level: Level, text: Text },
    /// Something happened out of sight. Later events with the same `key` supersede earlier ones.
    #[serde(rename = "activity")]
    Activity { topic: Topic, key: String, text: String },
}

/// The `source` of the context that takes the place of a compacted conversation.
pub const COMPACTION: &str = "compact-checkpoint";

impl Event {
    /// Every name that [`Event::kind`] gives.
    pub const KINDS: [&str; 10] = [
        "turn.started",
        "turn.ended",
        "message.user",
        "message.assistant",
        "message.context",
        "tool.started",
        "tool.updated",
        "tool.ended",
        "notice",
        "activity",
    ];

    pub fn kind(&self) -> &'static str {
        Self::KINDS[match self {
            Self::TurnStarted => 0,
            Self::TurnEnded { .. } => 1,
            Self::User { .. } => 2,
            Self::Assistant { .. } => 3,
            Self::Context { .. } => 4,
            Self::ToolStarted(_) => 5,
            Self::ToolUpdated(_) => 6,
            Self::ToolEnded(_) => 7,
            Self::Notice { .. } => 8,
            Self::Activity { .. } => 9,
        }]
    }
}

/// Progress that is shown and not kept: a later [`Event`] holds the same text whole.
#[derive(Clone, Debug, PartialEq)]
pub enum Live {
    Answer(String),
    Reasoning(String),
    /// The request failed; what it streamed will never be part of the conversation.
    Discard,
    ToolOutput {
        call: String,
        text: String,
    },
    /// A call whose arguments are still arriving. The `tool.started` with its id takes its place.
    Call(Arc<ToolCall>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TurnEnd {
    Completed,
    /// Someone asked it to stop.
    Cancelled,
    /// The agent's process died under it.
    Interrupted,
    Failed,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    #[default]
    Info,
    Success,
    Warning,
    Error,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Topic {
    Plan,
    Job,
    Subagent,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tokens {
    pub input: u64,
    pub output: u64,
    /// Input that was read from the provider's cache; not counted in `input`.
    #[serde(default)]
    pub cached: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Image {
    pub name: String,
    pub media_type: String,
    /// Base64. Empty when the agent holds the bytes under `attachment`.
    #[serde(default)]
    pub data: Text,
    pub attachment: Option<String>,
}
