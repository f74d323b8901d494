//! Commands about agents' programs.

use anyhow::{Context, ensure};

use super::Command;
use crate::engine::call::{Call, CommandResult, DONE, Reply};
use crate::engine::event::EngineEvent;
use crate::engine::state::Engine;
use crate::log::Level;
use crate::tr;

pub const COMMANDS: &[Command] = &[
    Command::new("agent.request", request).takes("method: dtui.Method, [string]: any", "is `ctx.request`"),
    Command::new("agent.restart", restart).title("Restart the agent"),
    Command::new("agents.installed", installed),
];

fn request(engine: &mut Engine, call: &Call) -> CommandResult {
    let mut params = call.clone();
    if let Some(args) = params.args.as_object_mut() {
        args.remove("unattended");
    }
    let (query, has_consent) = (params.args()?, has_consent(engine, call));
    let session = engine.session_mut(call.session)?;
    if has_consent {
        session.query(query, call.reply_to);
    } else {
        session.query_without_consent(query, call.reply_to);
    }
    Ok(Reply::Later)
}

/// Whether `call` may loosen permissions. A hook may not while nobody is there to see it, unless it says so.
pub fn has_consent(engine: &Engine, call: &Call) -> bool {
    engine.attended || call.cause.by_user || call.args["unattended"] == true
}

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
