//! What panels can ask of an agent: `ctx.request("sessions.list", { … })` in Lua.
//!
//! Each comment gives the reply. An agent lists the methods it answers in `Fact::Capabilities`.

use std::path::PathBuf;

use serde::Deserialize;

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(tag = "method", deny_unknown_fields)]
pub enum Query {
    /// Installs the agent, reporting `Status::Installing`, and starts it.
    #[serde(rename = "agent.install")]
    Install {},
    /// Starts the process again and resumes its sessions.
    #[serde(rename = "agent.restart")]
    Restart {},
    #[serde(rename = "credentials.set")]
    SetCredential { name: String, value: String },
    /// Asks the user which of the agent's ways to sign in to take, and takes it.
    #[serde(rename = "auth.login")]
    LogIn {},
    #[serde(rename = "auth.logout")]
    LogOut {},
    /// Runs one of the agent's own slash commands. Its result arrives as a notice; an error is its reason.
    #[serde(rename = "command.run")]
    RunCommand { line: String },

    /// `[{id, title?, cwd?, updated, running}]`, newest first, without sessions that have no message.
    #[serde(rename = "sessions.list")]
    ListSessions {},
    /// `[{id, title?, cwd?, updated, snippet}]`
    #[serde(rename = "sessions.search")]
    SearchSessions { text: String },
    /// `{records: [Record]}`: the newest ones, read without taking the session.
    #[serde(rename = "sessions.preview")]
    PreviewSession { id: String },
    /// Renames session `id`, or this one.
    #[serde(rename = "sessions.rename")]
    RenameSession { id: Option<String>, title: String },
    /// Deletes a session that is not open.
    #[serde(rename = "sessions.delete")]
    DeleteSession { id: String },
    /// Returns once all that has happened is on disk.
    #[serde(rename = "session.flush")]
    Flush {},
    /// Writes the agent's own archive of the session. Never overwrites. `{path}`
    #[serde(rename = "session.export")]
    Export { path: PathBuf },
    /// `{id}` of a copy: whole, or up to but not including the turn of the user's message whose `seq` is
    /// `before`. It fails if the agent cannot forget the rest. The copy has this session's permissions.
    #[serde(rename = "session.fork")]
    Fork { before: Option<u64> },

    /// `{models: [{provider?, id, name, efforts: [string]}], becomes_default: bool}`
    #[serde(rename = "models.list")]
    ListModels {},
    #[serde(rename = "models.select")]
    SelectModel { provider: Option<String>, id: String, effort: Option<String> },
    /// `[{name, title?, description?, sandbox?, approval?, consent?}]`. `consent` is the phrase that the user
    /// must type before one is selected that may have no sandbox or approvals.
    #[serde(rename = "permissions.list")]
    ListPermissions {},
    #[serde(rename = "permissions.select")]
    SelectPermission { name: String },
    /// `[{id, name, description?, value, choices: [{value, name, consent?}]}]`: the agent's other settings.
    #[serde(rename = "options.list")]
    ListOptions {},
    #[serde(rename = "options.set")]
    SetOption { id: String, value: serde_json::Value },

    /// Sets the goal, or with `None` clears it.
    #[serde(rename = "goal.set")]
    SetGoal { objective: Option<String> },
    #[serde(rename = "jobs.cancel")]
    CancelJob { id: String },
    /// `{text, cursor, done}`: the output after `cursor`. Waits until there is some, or the job ends.
    #[serde(rename = "jobs.output")]
    JobOutput { id: String, cursor: Option<u64> },
    #[serde(rename = "subagents.prompt")]
    PromptSubagent { id: String, text: String },
    #[serde(rename = "subagents.interrupt")]
    InterruptSubagent { id: String },

    /// `[{name, description}]`
    #[serde(rename = "skills.list")]
    ListSkills {},
    /// `{tools: [{name, description, server?}], servers: [{name, enabled}]}`
    #[serde(rename = "tools.list")]
    ListTools {},
    /// `[{id, name, enabled, phase, error?, essential}]`; an essential one cannot be disabled.
    #[serde(rename = "plugins.list")]
    ListPlugins {},
    #[serde(rename = "plugins.enable")]
    EnablePlugin { id: String, enabled: bool },
    /// `[{title, text}]`
    #[serde(rename = "memory.list")]
    ListMemory {},
    /// `[{name, bytes}]`: files that the agent holds for this session.
    #[serde(rename = "uploads.list")]
    ListUploads {},
    /// `{data}`: an image of the history, in base64.
    #[serde(rename = "attachment.read")]
    ReadAttachment { id: String },
    /// `{argv, mode, confined}`: how to run `argv` under the session's sandbox policy.
    #[serde(rename = "sandbox.confine")]
    Confine { argv: Vec<String> },
}
