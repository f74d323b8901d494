//! What the flags and the surroundings ask for: a mode, a config, an agent and a session.

use std::io::IsTerminal;
use std::path::PathBuf;

use anyhow::Context;
use serde_json::json;

use super::args::{Flags, Format, usage};
use crate::base::paths::Paths;
use crate::engine::{AgentFlags, Resumable, Start};
use crate::harness::Target;
use crate::render::sanitize;
use crate::script::{self, FrontEnd};

#[derive(Debug, PartialEq, Eq)]
pub enum Mode {
    Screen,
    Line,
    Print(Format),
    Doctor,
    ClearCheckpoints,
    Guidance,
}

#[derive(Clone, Copy, Default)]
pub struct Surroundings {
    keyboard: bool,
    screen: bool,
    dumb: bool,
    /// `DEER_FLOW_TUI`, which stands for `--tui`.
    forced: bool,
}

impl Surroundings {
    pub fn current() -> Self {
        Self {
            keyboard: std::io::stdin().is_terminal(),
            screen: std::io::stdout().is_terminal(),
            dumb: std::env::var_os("TERM").is_some_and(|term| term == "dumb"),
            forced: is_set("DEER_FLOW_TUI"),
        }
    }
}

fn is_set(variable: &str) -> bool {
    std::env::var(variable)
        .is_ok_and(|value| ["1", "true", "yes", "on"].contains(&&*value.trim().to_lowercase()))
}

impl Mode {
    pub fn choose(flags: &Flags, around: Surroundings) -> Self {
        match flags {
            Flags { doctor: true, .. } => Self::Doctor,
            Flags { clear_checkpoints: true, .. } => Self::ClearCheckpoints,
            Flags { print: true, output_format, .. } => Self::Print(output_format.unwrap_or(Format::Text)),
            Flags { json: true, .. } => Self::Print(Format::StreamJson),
            Flags { cli: true, .. } => Self::Line,
            _ if flags.tui || around.forced => Self::Screen,
            _ if around.dumb && (around.keyboard || around.screen) => Self::Line,
            _ if around.keyboard && around.screen => Self::Screen,
            _ => Self::Guidance,
        }
    }
}

pub struct Plan {
    pub options: script::Options,
    pub target: Target,
    pub patches: Vec<PathBuf>,
    pub flags: Flags,
}

impl Plan {
    pub fn new(flags: Flags) -> anyhow::Result<Self> {
        let cwd =
            std::env::current_dir().context("cannot read the current folder; it may have been deleted")?;
        let mut paths = Paths::discover()?;
        if let Some(folder) = &flags.config {
            paths.config = cwd.join(paths.expand(folder));
        }
        let target = match flags.resume.clone() {
            Some(name) => Target::Resume { name, cwd: cwd.clone() },
            None if flags.latest => Target::Latest { cwd: cwd.clone() },
            None => Target::New { cwd: cwd.clone(), model: flags.model.clone() },
        };
        if let Some(missing) = flags.patch.iter().find(|patch| !patch.is_file()) {
            return Err(usage(&format!("--patch: there is no file {}", missing.display())).into());
        }
        let patches = flags.patch.iter().map(|patch| cwd.join(patch)).collect();
        let options = script::Options {
            paths,
            clean: flags.clean,
            cwd,
            flags: layer(&flags)?,
            core: crate::app::catalog(),
            front_end: FrontEnd::Screen,
        };
        Ok(Self { options, target, patches, flags })
    }

    pub fn start(&self, front_end: FrontEnd) -> Start {
        let single_message = match front_end {
            FrontEnd::Screen => false,
            FrontEnd::Line => self.flags.message().is_some(),
            FrontEnd::Print => true,
        };
        Start {
            options: script::Options { front_end, ..self.options.clone() },
            target: self.target.clone(),
            flags: AgentFlags {
                patches: self.patches.clone(),
                step_limit: self.flags.recursion_limit,
                single_message,
            },
        }
    }

    /// Lines that say how to resume each session.
    pub fn resume_hints(&self, sessions: &[Resumable]) -> String {
        let hint = |Resumable { agent, id, name }: &Resumable| {
            let heading = if sessions.len() > 1 { format!("{}\n  ", sanitize(name)) } else { String::new() };
            format!("{heading}{}\n", self.resume_hint(agent.as_deref(), id))
        };
        sessions.iter().map(hint).collect()
    }

    /// The command that resumes session `id`, of `agent` if that is not the one that this launch chose.
    fn resume_hint(&self, agent: Option<&str>, id: &str) -> String {
        let flags = &self.flags;
        let config = flags.config.as_ref().map(|folder| folder.to_string_lossy());
        let patches = flags.patch.iter().map(|patch| ("--patch", patch.to_str()));
        let options = [
            ("--config", config.as_deref()),
            ("--agent", agent.or(flags.agent.as_deref())),
            ("--acp", flags.acp.as_deref().filter(|_| agent.is_none())),
        ];
        let options = options.into_iter().chain(patches).chain([("--resume", Some(id))]);
        let words = options.filter_map(|(flag, value)| Some([flag, value?])).flatten();
        format!("Resume with: dtui {}", sanitize(&shell_words::join(words)))
    }
}

/// The flags as the top layer of the preference document.
fn layer(flags: &Flags) -> Result<serde_json::Value, clap::Error> {
    let mut layer = json!({});
    if let Some(agent) = &flags.agent {
        layer["agent"] = agent.as_str().into();
    }
    if let Some(line) = &flags.acp {
        let command = crate::base::system::words(line).map_err(|error| usage(&format!("--acp: {error}")))?;
        let program = command.first().ok_or_else(|| usage("--acp needs a command"))?;
        let title = program.rsplit(std::path::is_separator).next();
        layer["agent"] = "acp".into();
        layer["agents"]["acp"] = json!({ "kind": "acp", "title": title, "command": command });
    }
    if flags.inline {
        layer["inline"] = true.into();
    }
    if flags.tui_transparent || is_set("DEER_FLOW_TUI_TRANSPARENT") {
        layer["transparent"] = true.into();
    }
    Ok(layer)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn without_a_mode_flag_the_terminal_decides() {
        let terminal = Surroundings { keyboard: true, screen: true, ..Surroundings::default() };
        let mode = |around| Mode::choose(&Flags::default(), around);
        assert_eq!(mode(terminal), Mode::Screen);
        assert_eq!(mode(Surroundings { dumb: true, ..terminal }), Mode::Line);
        assert_eq!(mode(Surroundings { dumb: true, forced: true, ..terminal }), Mode::Screen);
        assert_eq!(mode(Surroundings { keyboard: false, ..terminal }), Mode::Guidance);
        assert_eq!(mode(Surroundings { dumb: true, ..Surroundings::default() }), Mode::Guidance);
    }
}
