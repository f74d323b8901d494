//! A tool call and the facts that a card can draw from it.

use serde::{Deserialize, Serialize};

use super::{Goal, Text, Todo};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ToolCall {
    pub id: String,
    /// The tool's own name; ACP agents may not give one.
    pub name: Option<String>,
    pub kind: ToolKind,
    /// What it acts on: the command, the path, the pattern, the URL.
    pub title: String,
    /// The model's own account of why.
    pub description: Option<String>,
    pub status: ToolStatus,
    /// The arguments, as JSON.
    pub input: Text,
    pub output: Text,
    pub exit_code: Option<i32>,
    pub diffs: Vec<FileDiff>,
    pub read: Option<FileRead>,
    pub search: Option<SearchResult>,
    pub web: Option<WebResult>,
    /// What it does, in the user's language, where its kind does not say: "Stop job".
    #[serde(skip_serializing_if = "Option::is_none")]
    pub action: Option<String>,
    /// What it gave, for a reader, where `output` is worded for the model. Of a command, its stdout.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<Text>,
    /// A command's stderr, where the agent tells it apart.
    #[serde(skip_serializing_if = "Text::is_empty")]
    pub stderr: Text,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ending: Option<Ending>,
    /// Set until the call is made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pending: Option<Pending>,
    /// The whole list, as this call leaves it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub todos: Option<Vec<Todo>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub questions: Vec<Asked>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plan: Option<Plan>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub goal: Option<Box<Goal>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subagent: Option<Box<Task>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workflow: Option<Box<Task>>,
    /// Whether dtui itself put it in the transcript. No agent and no stored log can set this.
    #[serde(skip)]
    pub posted: bool,
}

/// How a call ended, if not by running its course.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Interrupted,
    TimedOut,
    Killed,
    /// The sandbox refused something that it tried.
    Denied,
    /// Its approval was refused.
    Rejected,
    /// Its work goes on as a job.
    Background,
}

/// How far the model has come with a call's arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pending {
    pub lines: u32,
    /// Whether they are complete, and the call waits for its turn.
    pub whole: bool,
}

/// A question that a call put to the user.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Asked {
    pub id: String,
    pub text: String,
    /// Empty if it was skipped.
    pub answer: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    /// Markdown.
    pub text: Text,
    pub approved: Option<bool>,
}

/// The work of a subagent or a workflow, which may go on after its call has ended.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Task {
    /// Its id among the session's subagents or jobs, which tell whether it runs now.
    pub id: Option<String>,
    pub prompt: Text,
    /// `Running` until its end is known, which it may never be.
    pub status: ToolStatus,
    pub steps: Vec<TaskStep>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TaskStep {
    pub number: usize,
    pub label: String,
    pub status: ToolStatus,
}

/// Enough of a call to say in a few words what is being done.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Step {
    pub kind: ToolKind,
    pub name: Option<String>,
    pub action: Option<String>,
    /// The start of the title's first line.
    pub title: String,
}

impl Step {
    pub fn of(call: &ToolCall) -> Self {
        let title = call.title.chars().take_while(|letter| *letter != '\n').take(200).collect();
        Self { kind: call.kind, name: call.name.clone(), action: call.action.clone(), title }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToolKind {
    Read,
    Edit,
    Delete,
    Move,
    Search,
    Execute,
    Think,
    Fetch,
    #[default]
    Other,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToolStatus {
    #[default]
    Running,
    Done,
    Failed,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FileDiff {
    pub path: String,
    /// `None` for a new file.
    pub old: Option<Text>,
    pub new: Text,
    /// The line of the file at which both texts start, where that is known.
    pub first_line: Option<u32>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FileRead {
    pub path: String,
    pub first_line: u32,
    pub line_count: u32,
    pub total_lines: Option<u32>,
    pub text: Text,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SearchResult {
    pub hits: Vec<SearchHit>,
    pub total: u64,
    pub truncated: bool,
}

/// A matching line, or a matching path alone.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SearchHit {
    pub path: String,
    pub line: Option<u32>,
    pub text: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct WebResult {
    pub sources: Vec<WebSource>,
    pub answer: Option<Text>,
    pub status_code: Option<u16>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct WebSource {
    pub url: String,
    pub title: Option<String>,
}
