//! Launching the full screen, and its last words.

use anyhow::Context;

use super::args::Args;
use super::{fail, say};
use crate::{app, terminal};

pub fn run(args: &Args) -> anyhow::Result<u8> {
    let options = args.script_options()?;
    let start =
        app::Start { target: args.target(&options.cwd), options, patches: args.patch.clone(), prompt: None };
    let engine = |seat| match app::run(seat, start) {
        Ok(ending) => {
            for (agent, id) in &ending.resumable {
                say(&format!("Resume with: {}", resume_command(args, agent.as_deref(), id)));
            }
            ending.error.map_or(ending.status, |error| fail(&anyhow::anyhow!(error)))
        }
        Err(error) => fail(&error),
    };
    terminal::split(engine).context("cannot use the terminal")
}

/// `agent` is `None` for the one that this launch chose.
fn resume_command(args: &Args, agent: Option<&str>, id: &str) -> String {
    let config = args.config.as_ref().map(|folder| folder.to_string_lossy());
    let options = [
        ("--config", config.as_deref()),
        ("--agent", agent.or(args.agent.as_deref())),
        ("--acp", args.acp.as_deref().filter(|_| agent.is_none())),
        ("--resume", Some(id)),
    ];
    let words = options.into_iter().filter_map(|(flag, value)| Some([flag, value?])).flatten();
    shell_words::join(["dtui"].into_iter().chain(words))
}
