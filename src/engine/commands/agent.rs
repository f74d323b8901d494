//! Commands about agents' programs.

use anyhow::{Context, ensure};

use super::Command;
use crate::engine::call::{Call, CommandResult, DONE, Reply};
use crate::engine::event::EngineEvent;
use crate::engine::state::Engine;
use crate::log::Level;
use crate::tr;

pub const COMMANDS: &[Command] = &[
    Command::new("agent.request", |engine, call| {
        engine.session_mut(call.session)?.query(call.args()?, call.reply_to);
        Ok(Reply::Later)
    }),
    Command::new("agent.restart", restart).title("Restart the agent"),
    Command::new("agents.installed", installed),
];

/// Stops the agent. Its conversations get a new one when it has gone, and with it its locks.
fn restart(engine: &mut Engine, call: &Call) -> CommandResult {
    let agent = engine.conversation(call.session)?.agent.with_context(|| tr!("No agent is running"))?;
    ensure!(!engine.is_working(Some(agent)), tr!("A turn, job or subagent is still running; stop it first"));
    let is_alive = engine.agents.is_alive(agent);
    if is_alive && engine.agents.get(Some(agent)).is_none() {
        // It is restarting already.
        return DONE;
    }
    engine.agents.stop_where(|running| running == agent);
    for conversation in engine.conversations.iter_mut().filter(|found| found.agent == Some(agent)) {
        conversation.agent = is_alive.then_some(agent);
        conversation.open_again();
    }
    engine.events.push_back(EngineEvent::ClearNotices);
    engine.respond(call, Level::Info, tr!("Restarting the agent"));
    DONE
}

/// Replies `{name: bool}`.
fn installed(engine: &mut Engine, call: &Call) -> CommandResult {
    let names = engine.document.settings.agents.keys();
    let launches: Vec<_> = names.filter_map(|name| engine.launch(name, &engine.cwd)).collect();
    engine.reply_later(call.reply_to, None, || {
        Ok(launches.into_iter().map(|launch| (launch.name.clone(), launch.is_installed())).collect())
    });
    Ok(Reply::Later)
}
