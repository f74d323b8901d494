//! Commands about the agent's process.

use super::{Command, DONE};

pub const COMMANDS: &[Command] =
    &[Command::new("agent.restart", |app, call| app.restart_agent(call.slot).and(DONE))
        .title("Restart the agent")];
