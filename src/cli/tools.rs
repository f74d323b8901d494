//! The subcommands for those who write configs and plugins. None of them starts an agent.

use super::output::is_closed_pipe;
use super::{config, plugin, render, trust};
use crate::script::Options;

#[derive(Debug, clap::Subcommand)]
pub enum Tool {
    /// Check, start, explain or take over parts of the config
    #[command(subcommand)]
    Config(config::Command),
    /// Add, list, update, remove or start plugins
    #[command(subcommand)]
    Plugin(plugin::Command),
    /// Let a project's own config run, as it is now
    Trust(trust::Arguments),
    /// Print a panel, a segment or cards from a recorded session
    Render(render::Arguments),
}

impl Tool {
    pub fn run(self, options: Options) -> anyhow::Result<()> {
        let result = match self {
            Self::Config(command) => config::run(command, options),
            Self::Plugin(command) => plugin::run(command, &options),
            Self::Trust(arguments) => trust::run(arguments, &options),
            Self::Render(arguments) => render::run(arguments, options),
        };
        // `dtui config explain | head` has done what was asked.
        result.or_else(
            |error| if error.downcast_ref().is_some_and(is_closed_pipe) { Ok(()) } else { Err(error) },
        )
    }
}
