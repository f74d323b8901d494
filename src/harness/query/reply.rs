//! What queries give back. Lua sees each struct as a table, of the class `dtui.NAME`.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::log::Record;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct SessionSummary {
    pub id: String,
    pub title: Option<String>,
    pub cwd: Option<PathBuf>,
    /// When it was last used, in milliseconds since the Unix epoch.
    pub updated: u64,
    pub running: bool,
}

impl SessionSummary {
    /// Its folder, or an empty path if that is not known.
    pub fn folder(&self) -> &Path {
        self.cwd.as_deref().unwrap_or(Path::new(""))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct SessionMatch {
    #[serde(flatten)]
    pub session: SessionSummary,
    /// The newest match, with some of its line around it.
    pub snippet: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct SessionPreview {
    /// The newest ones. Their texts are plain strings.
    #[cfg_attr(test, schemars(with = "Value", extend("lua" = "dtui.Record[]")))]
    pub records: Vec<Record>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Exported {
    pub path: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Forked {
    /// What `session.resume` takes to open the copy.
    pub id: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ModelCatalog {
    pub models: Vec<ModelEntry>,
    /// Whether a choice also becomes the default for new sessions.
    pub becomes_default: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ModelEntry {
    pub provider: Option<String>,
    pub id: String,
    pub name: String,
    /// The reasoning efforts that it can be given.
    pub efforts: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Permission {
    pub name: String,
    pub title: Option<String>,
    pub description: Option<String>,
    pub sandbox: Option<String>,
    pub approval: Option<String>,
    /// The phrase that the user must type first, if it may have no sandbox or approvals.
    pub consent: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct AgentOption {
    pub id: String,
    pub name: String,
    pub description: Option<String>,
    pub value: Value,
    pub choices: Vec<OptionChoice>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct OptionChoice {
    pub value: Value,
    pub name: String,
    /// The phrase that the user must type first, if it may loosen permissions.
    pub consent: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct JobOutput {
    pub text: String,
    /// What to ask with next.
    pub cursor: u64,
    pub done: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Skill {
    pub name: String,
    pub description: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ToolCatalog {
    pub tools: Vec<Tool>,
    pub servers: Vec<ToolServer>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Tool {
    pub name: String,
    pub description: Option<String>,
    /// The MCP server that it comes from.
    pub server: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ToolServer {
    pub name: String,
    pub enabled: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct AgentPlugin {
    pub id: String,
    pub name: String,
    pub enabled: bool,
    pub phase: String,
    pub error: Option<String>,
    /// An essential one cannot be disabled.
    pub essential: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct MemoryNote {
    pub title: String,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Upload {
    pub name: String,
    pub bytes: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Attachment {
    /// In base64.
    pub data: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Confinement {
    pub argv: Vec<String>,
    /// The name of the sandbox's mode.
    pub mode: String,
    /// False if the session has its sandbox turned off.
    pub confined: bool,
    /// The errors that a program gets when the sandbox stops it, in either case.
    #[serde(default)]
    pub denials: Vec<String>,
}
