//! A tool call and the facts that a card can draw from it.

use serde::{Deserialize, Serialize};

use super::Text;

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
    /// Whether dtui itself put it in the transcript. No agent and no stored log can set this.
    #[serde(skip)]
    pub posted: bool,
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
