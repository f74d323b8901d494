//! An entry of `agents` in the preference document: which agent, and how to start it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AgentKind {
    Dsh,
    #[default]
    Acp,
    Deerflow,
    Demo,
}

/// One flat table, so that layers of configuration merge key by key. Each kind reads its own settings.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AgentSpec {
    pub kind: AgentKind,
    pub title: Option<String>,
    /// The program and its arguments. No shell reads them.
    pub command: Vec<String>,
    pub env: BTreeMap<String, String>,
    /// `provider/model`, for new sessions.
    pub model: Option<String>,
    /// The first line that line mode prints.
    pub welcome: Option<String>,

    // ACP
    /// The working directory as the agent sees it, when it runs on another machine.
    pub cwd: Option<PathBuf>,
    /// Whether the agent may read and write files through dtui.
    pub fs: bool,
    /// Whether the agent may run commands through dtui.
    pub terminal: bool,
    /// What to install when the command is missing.
    pub hint: Option<String>,

    // DeerFlow
    pub python: Option<PathBuf>,
    pub root: Option<PathBuf>,
    pub config: Option<PathBuf>,
    pub mount_project: bool,
    pub ask_before_tools: bool,
    pub recursion_limit: Option<u32>,
    pub plan_mode: Option<bool>,
    pub subagents: Option<bool>,
    pub thinking: Option<bool>,

    // dsh
    /// Opens the system prompt. May use `{{model}}` and `{{cwd}}`.
    pub persona: Option<String>,
    /// Tool names, with `<unlisted-tools>` standing for the rest.
    pub tool_order: Vec<String>,
    pub tool_mode: Option<ToolMode>,
    pub skills: Skills,
    /// Where sessions are stored, in place of `sessions` in dsh's home.
    pub persistence_root: Option<PathBuf>,
    pub mcp: BTreeMap<String, McpServer>,
    /// Other model providers by name, each in the form that dsh documents.
    pub providers: Map<String, Value>,
    /// Packages of harness plugins to load after the base bundle.
    pub bundles: Vec<String>,
    /// The user's own Cordis overlays.
    pub patches: Vec<PathBuf>,
    pub share: Share,
    /// Seconds that dsh may take to start, or stay silent while it owes an answer.
    pub timeout: Option<std::num::NonZeroU32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToolMode {
    /// The model calls each tool itself.
    Native,
    /// The model writes a program that calls them.
    #[serde(alias = "code")]
    Ptc,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Skills {
    /// More folders to look in.
    pub folders: Vec<PathBuf>,
    /// Whether to look in dsh's usual folders too.
    pub default_folders: Option<bool>,
    pub cache_entries: Option<u32>,
    /// How many characters of each skill's description the model is shown.
    pub description_length: Option<u32>,
}

/// A server that dsh starts (`command`) or connects to (`url`).
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct McpServer {
    pub command: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub cwd: Option<PathBuf>,
    pub url: Option<String>,
    pub headers: BTreeMap<String, String>,
}

/// What dsh may send to its makers beyond the conversation. Nothing, unless the user says so.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Share {
    pub session_log: bool,
    pub plugin_list: bool,
    pub telemetry: bool,
}

impl AgentSpec {
    pub fn of(kind: AgentKind) -> Self {
        Self { kind, ..Self::default() }
    }
}
