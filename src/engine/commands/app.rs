//! Commands about dtui as a whole.

use anyhow::ensure;
use serde::Deserialize;
use serde_json::json;

use super::Command;
use crate::engine::call::{Call, CommandResult, DONE};
use crate::engine::event::EngineEvent;
use crate::engine::state::Engine;
use crate::log::Level;
use crate::script::{Binding, FrontEnd, Invocation};
use crate::tr;

/// The Lua command that asks, and then runs the original again with `force`.
const CONFIRM: &str = "terminal.confirm";

pub const COMMANDS: &[Command] = &[
    Command::new("app.quit", quit)
        .takes("force?: boolean", "quits, and with `force` asks nothing first")
        .title("Quit"),
    Command::new("notify", |engine, call| {
        let level = Option::<Level>::deserialize(&call.args["level"])?;
        engine.respond(call, level.unwrap_or_default(), call.text().to_owned());
        DONE
    })
    .takes("text: string, level?: dtui.Level", "shows a notice"),
    Command::new("print", |engine, call| {
        ensure!(engine.front_end != FrontEnd::Screen, tr!("The full screen has no standard output"));
        engine.events.push_back(EngineEvent::Output(call.text().to_owned()));
        DONE
    })
    .takes("text: string", "writes text to standard output, unchanged if that is not a terminal"),
];

fn quit(engine: &mut Engine, call: &Call) -> CommandResult {
    let programs = engine.conversations.iter().map(|conversation| conversation.view.programs).sum();
    // With `warned`, the user has been told of the other tabs already.
    let working = if call.args["warned"] == true { 0 } else { engine.others_working(call.session) };
    let stopped = Stopped { programs, tabs: working, commands: engine.scripts.programs };
    if !asks_first(engine, call, tr!("Quit?"), stopped) {
        engine.events.push_back(EngineEvent::Quit(None));
    }
    DONE
}

/// What a command would stop.
#[derive(Default)]
pub struct Stopped {
    /// Those in panes.
    pub programs: usize,
    /// Other tabs that are at work.
    pub tabs: usize,
    /// Commands of the user's that wait for a program, such as a checkout.
    pub commands: usize,
}

/// Asks the user before `call` stops anything. True if it has.
pub fn asks_first(engine: &mut Engine, call: &Call, title: String, stopped: Stopped) -> bool {
    let Stopped { programs, tabs, commands } = stopped;
    let mut args = call.args.as_object().cloned().unwrap_or_default();
    let forced = args.insert("force".into(), true.into()) == Some(true.into());
    if forced || programs + tabs + commands == 0 || !engine.document.commands.contains_key(CONFIRM) {
        return false;
    }
    let question = json!({
        "command": call.command,
        "args": args,
        "title": title,
        "running": programs,
        "tabs": tabs,
        "commands": commands,
    });
    let binding = Binding::with(CONFIRM, question);
    engine.scripts.run(Invocation { session: call.session, binding, panel: None, cause: call.cause });
    true
}
