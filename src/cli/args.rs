//! The command line, as one definition.

use std::path::PathBuf;

use clap::Parser;

/// A fast, hackable terminal UI for coding agents
#[derive(Debug, Parser)]
#[command(name = "dtui", version)]
pub struct Args {
    #[command(subcommand)]
    pub command: Option<Command>,

    /// The agent to use: dsh, demo, deerflow, or a name under `agents` in the config
    #[arg(long, value_name = "NAME", global = true)]
    pub agent: Option<String>,
    /// Run this command as an ACP agent
    #[arg(long, value_name = "COMMAND", conflicts_with = "agent")]
    pub acp: Option<String>,
    /// Resume a session, by its id or title
    #[arg(long, value_name = "ID", conflicts_with_all = ["continue_latest", "model"])]
    pub resume: Option<String>,
    /// Resume the newest session of this folder
    #[arg(long = "continue", conflicts_with = "model")]
    pub continue_latest: bool,
    /// The model for a new session; the saved default stays as it is
    #[arg(long, value_name = "PROVIDER/MODEL")]
    pub model: Option<String>,
    /// Apply a Cordis overlay to dsh; may be repeated
    #[arg(long, value_name = "FILE")]
    pub patch: Vec<PathBuf>,

    /// The folder that holds init.lua
    #[arg(long, value_name = "DIR", global = true)]
    pub config: Option<PathBuf>,
    /// Ignore the config, plugins and saved choices
    #[arg(long, conflicts_with = "config", global = true)]
    pub clean: bool,
    /// Use the terminal's own background
    #[arg(long)]
    pub tui_transparent: bool,
}

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    #[command(flatten)]
    Tool(super::tools::Tool),
}
