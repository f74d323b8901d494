//! The built-in commands that need the screen. Each acts on the tab that it was called for.

mod app;
mod ask;
mod attachments;
mod composer;
mod edit;
mod pane;
mod panel;
mod tabs;
mod transcript;
mod turn;
mod vim;

use super::context::Context;
use super::pacing::Damage;
use super::tab::Tab;
use crate::engine::{self, Call, CommandResult, DONE, Reply};
use crate::script::{Binding, Cause, CoreCommand, Invocation};
use crate::tr;

type Command = engine::Command<fn(&mut Tab, &mut Context, &Call) -> CommandResult>;

const TABLES: &[&[Command]] = &[
    app::COMMANDS,
    ask::COMMANDS,
    attachments::COMMANDS,
    composer::COMMANDS,
    edit::COMMANDS,
    pane::COMMANDS,
    panel::COMMANDS,
    tabs::COMMANDS,
    transcript::COMMANDS,
    turn::COMMANDS,
    vim::COMMANDS,
];

/// Every built-in command: the engine's and these. One config serves all front ends, so it may name any.
pub fn catalog() -> Vec<CoreCommand> {
    let own =
        TABLES.iter().copied().flatten().map(|command| CoreCommand { needs_screen: true, ..command.info });
    engine::catalog().chain(own).collect()
}

fn find(name: &str) -> Option<&'static Command> {
    TABLES.iter().copied().flatten().find(|command| command.info.name == name)
}

/// Runs a command for the user. It may answer the ask that they are shown, and no other.
pub fn run(binding: &Binding, tab: &mut Tab, cx: &mut Context) -> bool {
    let cause = Cause { by_user: true, ask: tab.ask.asking.as_ref().map(|asking| asking.ask.id) };
    run_for(cause, binding, tab, cx)
}

/// False if the command does not apply now. Unlike `Engine::run`, it carries out the screen's own at once,
/// since a key must know whether to go on to the next context.
fn run_for(cause: Cause, binding: &Binding, tab: &mut Tab, cx: &mut Context) -> bool {
    if !cx.engine.applies(tab.session, &binding.command) {
        return false;
    }
    let panel = tab.panels.focused_props();
    match cx.engine.invoke(Invocation { session: tab.session, binding: binding.clone(), panel, cause }) {
        None => true,
        Some(ours) if find(&ours.command).is_some() => call(&ours, tab, cx),
        Some(engines) => cx.engine.call(engines),
    }
}

/// Carries out one of these commands, and answers its caller. False if it declined.
pub fn call(call: &Call, tab: &mut Tab, cx: &mut Context) -> bool {
    let result = match find(&call.command) {
        Some(command) => (command.run)(tab, cx, call),
        None => Err(anyhow::anyhow!(tr!("No command %s", call.command))),
    };
    match result {
        Ok(Reply::Declined) => {}
        Ok(Reply::Edited) => cx.damage(tab.edit_damage()),
        _ => {
            cx.damage(Damage::All);
            // What Lua reads next should already show what it has just done.
            tab.update(cx);
        }
    }
    cx.engine.finish(call, result)
}

fn done_if(applied: bool) -> CommandResult {
    if applied { DONE } else { Ok(Reply::Declined) }
}
