//! What a plugin may read and do. Whatever is not listed here is refused, so a command or a fact that is
//! added later, like those for approvals and permissions, is out of its reach until someone lists it.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{Plugin, is_named_after};
use crate::render::sanitize;
use crate::script::problem::unknown;
use crate::script::{Binding, Document};

const GRANTS: [(&str, &str); 4] = [
    ("events", "read the conversation: prompts, answers, and tools' input and output"),
    ("composer", "read and change your draft"),
    ("send", "send prompts to the agent, which amounts to running code as you"),
    ("read", "read the files in the workspace"),
];

/// Facts that hold nothing of the conversation.
const OPEN_FACTS: [&str; 23] = [
    "activity",
    "agent",
    "agent_status",
    "bindings",
    "capabilities",
    "checkpoints",
    "config",
    "conversation_width",
    "cwd",
    "front_end",
    "git",
    "home",
    "image_limits",
    "inventory",
    "keys",
    "mode",
    "model",
    "panels",
    "permission",
    "planning",
    "unrestricted",
    "usage",
    "width",
];
const CONVERSATION_FACTS: [&str; 12] = [
    "agent_commands",
    "attachments",
    "goal",
    "jobs",
    "palette",
    "prompt_above",
    "queue",
    "read_only",
    "session",
    "subagents",
    "title",
    "todos",
];
/// Requests that change nothing, and tell of no other session.
const READING_REQUESTS: [&str; 5] =
    ["jobs.output", "models.list", "skills.list", "tools.list", "uploads.list"];
const DIALOG_PROPS: [&str; 7] = ["text", "error", "items", "selected", "value", "placeholder", "masked"];

/// What granting `grant` lets a plugin do, in words for the user.
pub fn describe(grant: &str) -> Result<String, String> {
    match (grant.strip_prefix("exec:"), GRANTS.iter().find(|(name, _)| *name == grant)) {
        (Some(program), _) if !program.is_empty() && !program.contains(char::is_control) => {
            Ok(format!("run {program}, which amounts to running code as you"))
        }
        (_, Some((_, meaning))) => Ok((*meaning).to_owned()),
        _ => Err(unknown("grant", grant, GRANTS.map(|(name, _)| name).into_iter().chain(["exec:PROGRAM"]))),
    }
}

impl Plugin {
    pub fn has(&self, grant: &str) -> bool {
        self.allow.iter().any(|allowed| allowed == grant)
    }

    pub fn need(&self, grant: &str) -> Result<(), String> {
        if self.has(grant) {
            Ok(())
        } else {
            Err(format!("the plugin {} needs the grant {grant:?}", self.name))
        }
    }

    pub fn refuse<T>(&self, what: impl std::fmt::Display) -> Result<T, String> {
        Err(format!("the plugin {} may not {what}", self.name))
    }

    pub fn may_read(&self, fact: &str) -> Result<(), String> {
        match fact {
            _ if OPEN_FACTS.contains(&fact) => Ok(()),
            _ if CONVERSATION_FACTS.contains(&fact) => self.need("events"),
            _ => self.refuse(format_args!("read ctx.{fact}")),
        }
    }

    /// `path` with its links followed, if that is inside `workspace`.
    pub fn may_open(&self, path: &Path, workspace: &Path) -> Result<PathBuf, String> {
        self.need("read")?;
        match (path.canonicalize(), workspace.canonicalize()) {
            (Ok(real), Ok(workspace)) if real.starts_with(&workspace) => Ok(real),
            _ => Err(format!("{} is not a file in the workspace", path.display())),
        }
    }

    /// Checks a call of a built-in command, and makes what it shows say who it is from.
    pub fn may_call(&self, binding: &mut Binding, document: &Document) -> Result<(), String> {
        let Binding { command, args } = binding;
        let name = args["name"].as_str().unwrap_or_default();
        let panel = document.panels.get(name).map(|panel| panel.view);
        let view = panel.or(document.status.get(name).map(|segment| segment.view));
        let own = is_named_after(&self.name, name) && view.is_some_and(|view| view.worker != 0);
        let signed = |text: &Value| json!(format!("{}: {}", self.name, text.as_str().unwrap_or_default()));
        match command.as_str() {
            "notify" => args["text"] = signed(&args["text"]),
            "transcript.post" => {
                // With a kind or a diff, it would be drawn as the agent's calls are.
                if !args["kind"].is_null() || !args["diffs"].is_null() {
                    return self.refuse("give a post a kind or diffs");
                }
                let mut fields = args.as_object().cloned().unwrap_or_default();
                fields.entry("title").and_modify(|title| *title = signed(title));
                fields.insert("plugin".into(), json!(self.name));
                *args = fields.into();
            }
            "panel.open" | "panel.close" | "panel.toggle" | "panel.refresh" if own => {}
            "panel.select" | "panel.next_hunk" | "panel.previous_hunk" | "panel.mark" | "panel.deselect"
                if own => {}
            "panel.open" if matches!(name, "picker" | "prompt") => {
                // Other props, such as a command to preview with, would act in the user's name.
                let mut props: Value =
                    DIALOG_PROPS.map(|key| (key, args["props"][key].clone())).into_iter().collect();
                props["title"] = signed(&args["props"]["title"]);
                *args = json!({ "name": name, "props": props, "wait": true });
            }
            "review.files" | "review.diff" | "review.follow" | "review.patch" => self.need("read")?,
            "checkpoint.list" => self.need("events")?,
            "composer.text" => self.need("composer")?,
            "composer.insert" | "composer.set" | "turn.send" => {
                self.need(if command == "turn.send" { "send" } else { "composer" })?;
                let text = sanitize(args["text"].as_str().unwrap_or_default()).into_owned();
                if text
                    .trim_start_matches(|letter: char| {
                        !letter.is_ascii_graphic() && !letter.is_alphanumeric()
                    })
                    .starts_with(['/', '!'])
                {
                    return self.refuse("write a slash command");
                }
                *args = json!({ "text": text });
            }
            "agent.request" => match args["method"].as_str().unwrap_or_default() {
                method if READING_REQUESTS.contains(&method) => self.need("events")?,
                method => return self.refuse(format_args!("request {method:?}")),
            },
            _ => return self.refuse(format_args!("run {command:?}")),
        }
        Ok(())
    }
}
