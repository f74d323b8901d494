//! The agent's facts that the core acts on. The others concern only Lua.

use crate::log::{AgentCommand, Fact, ImageLimits};

#[derive(Default)]
pub struct Facts {
    pub title: Option<String>,
    /// The agent's own slash commands; `None` until it has listed them.
    pub commands: Option<Vec<AgentCommand>>,
    /// Why nothing can be sent to the session.
    pub read_only: Option<String>,
    /// The requests that the agent answers; `None` until it has listed them.
    pub capabilities: Option<Vec<String>>,
    pub image_limits: ImageLimits,
    pub runs_jobs: bool,
    pub runs_subagents: bool,
}

impl Facts {
    pub(super) fn learn(&mut self, fact: &Fact) {
        match fact {
            Fact::Title(title) => self.title.clone_from(title),
            Fact::AgentCommands(commands) => self.commands = Some(commands.clone()),
            Fact::ReadOnly(reason) => self.read_only.clone_from(reason),
            Fact::Capabilities(methods) => self.capabilities = Some(methods.clone()),
            Fact::ImageLimits(limits) => self.image_limits = limits.clone().unwrap_or_default(),
            Fact::Jobs(jobs) => self.runs_jobs = jobs.iter().any(|job| job.running),
            Fact::Subagents(subagents) => self.runs_subagents = subagents.iter().any(|child| child.running),
            _ => {}
        }
    }

    /// Whether the agent has a `/name` of its own, to which a fallback gives way.
    pub fn claims(&self, name: &str) -> bool {
        let mut commands = self.commands.iter().flatten();
        commands.any(|command| command.name.eq_ignore_ascii_case(name) && !command.has_request)
    }

    /// The agent's command `/name`.
    pub fn command(&self, name: &str) -> Option<&AgentCommand> {
        self.commands.iter().flatten().find(|command| command.name == name)
    }
}
