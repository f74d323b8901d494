//! What is true of a session now. Lua reads each fact by name: `ctx.usage`, `ctx.todos`.
//!
//! A fact that the agent has not reported is absent, never guessed.

use serde::{Deserialize, Serialize};

use super::{Step, Tokens};

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "name", content = "value", rename_all = "snake_case")]
pub enum Fact {
    Title(Option<String>),
    Model(Option<Model>),
    /// The name of the permission preset or mode.
    Permission(Option<String>),
    /// Whether that may leave the agent with no sandbox or approvals, so that choosing it takes consent.
    Unrestricted(bool),
    Usage(Usage),
    Todos(Vec<Todo>),
    Goal(Option<Goal>),
    /// Whether the agent is in plan mode.
    Planning(bool),
    /// The agent's own slash commands and skills.
    AgentCommands(Vec<AgentCommand>),
    Jobs(Vec<Job>),
    /// Every descendant, each after its parent.
    Subagents(Vec<Subagent>),
    /// The `ctx.request` methods that this agent answers.
    Capabilities(Vec<String>),
    /// Why nothing can be sent to this session, such as another process holding it.
    ReadOnly(Option<String>),
    ImageLimits(Option<ImageLimits>),
    /// Counts for the header, from agents that have them at hand.
    Inventory {
        skills: u32,
        tools: u32,
        /// The agent's own project, where that is not the working directory.
        root: Option<String>,
    },
    /// What keeps the agent from its work.
    Delay(Option<Delay>),
    /// What the agent is doing. The engine works it out, and agents do not report it.
    Progress(Option<Progress>),
    /// The name of a `ctx.request` method whose last reply is out of date.
    Stale(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Delay {
    Retrying,
    Compacting,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Progress {
    pub phase: Phase,
    /// The call that is being prepared or run.
    pub step: Option<Step>,
    /// When this began, in milliseconds since the Unix epoch.
    pub since: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    /// Nothing more is known, as while the model has yet to answer.
    Working,
    Thinking,
    Answering,
    /// The model is writing a call's arguments.
    Preparing,
    Running,
    Retrying,
    Compacting,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Model {
    pub provider: Option<String>,
    pub id: String,
    pub effort: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Usage {
    /// Totals over the session.
    pub tokens: Option<Tokens>,
    /// Tokens in the context window, and its size.
    pub used: Option<u64>,
    pub limit: Option<u64>,
    /// What fills the window.
    pub breakdown: Vec<UsageShare>,
    /// What the agent itself says that the session has cost.
    pub cost: Option<Cost>,
    /// The tokens of each model that the session has used, from which a cost can be worked out.
    pub models: Vec<ModelUsage>,
}

/// Each token is in just one of the counts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ModelUsage {
    pub provider: Option<String>,
    /// `None` for tokens of which it is not known which model used them.
    pub id: Option<String>,
    pub input: u64,
    pub cached: u64,
    pub cache_write: u64,
    pub output: u64,
    /// From the agent's catalog.
    pub price: Option<Price>,
}

/// What a million tokens of each kind cost.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Price {
    pub input: f64,
    pub output: f64,
    pub cached: Option<f64>,
    pub cache_write: Option<f64>,
    /// US dollars, unless it says otherwise.
    pub currency: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct UsageShare {
    pub name: String,
    pub tokens: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Cost {
    pub amount: f64,
    pub currency: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Todo {
    pub text: String,
    pub status: TodoStatus,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TodoStatus {
    Pending,
    InProgress,
    Completed,
}

#[derive(Clone, Debug, PartialEq, Serialize, serde::Deserialize)]
pub struct Goal {
    pub objective: String,
    pub status: String,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct AgentCommand {
    /// Without the slash.
    pub name: String,
    pub description: String,
    /// What may follow the name; `None` if it takes nothing.
    pub hint: Option<String>,
    /// Whether it is sent as prompt text, as skills and ACP commands are, or by `command.run`.
    pub as_prompt: bool,
    /// Whether a request does its job, so that no fallback of dtui's gives way to it.
    #[serde(skip)]
    pub has_request: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Job {
    pub id: String,
    pub label: String,
    pub owner: Option<String>,
    pub running: bool,
    pub status: String,
    pub detail: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Subagent {
    pub id: String,
    pub parent: String,
    /// 1 for a child of this session.
    pub depth: u32,
    pub label: String,
    pub running: bool,
    pub status: String,
    /// Whether it takes follow-ups and interrupts.
    pub continuable: bool,
    /// Its latest call, while it runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step: Option<Step>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct ImageLimits {
    pub count: Option<u32>,
    pub bytes_each: Option<u64>,
    pub bytes_total: Option<u64>,
    pub media_types: Vec<String>,
}
