//! Commands about dtui as a whole, and how it sits in its terminal.

use std::time::{Duration, Instant};

use anyhow::{Context as _, ensure};
use serde::Deserialize;
use serde_json::json;

use super::{Command, run_for};
use crate::app::context::Context;
use crate::app::tab::Tab;
use crate::engine::session::{Activity, Delivery, slash};
use crate::engine::{Call, CommandResult, DONE};
use crate::harness::Prompt;
use crate::log::Level;
use crate::script::Binding;
use crate::tr;

/// How soon the second Ctrl-C must come.
const SECOND_PRESS: Duration = Duration::from_secs(3);

pub const COMMANDS: &[Command] = &[
    Command::new("app.escape", escape),
    Command::new("app.redraw", |_, cx, _| {
        cx.terminal.redraw();
        DONE
    })
    .title("Redraw the screen"),
    Command::new("app.suspend", |_, cx, _| {
        cx.terminal.suspend()?;
        DONE
    })
    .title("Suspend"),
    Command::new("app.detach", |_, cx, _| cx.presence.detach(&cx.engine, &mut cx.terminal).and(DONE))
        .title("Detach and keep running"),
    Command::new("app.inline", |tab, cx, _| {
        cx.chosen_inline = Some(!cx.is_inline());
        tab.transcript.view.follow();
        cx.resolve_theme();
        DONE
    })
    .title("Switch between inline and full screen"),
    Command::new("app.mouse", |_, cx, _| {
        let taken = !cx.terminal.wants_mouse();
        cx.terminal.set_mouse(taken);
        cx.notify(
            Level::Info,
            if taken { tr!("dtui has the mouse again") } else { tr!("The terminal has the mouse") },
        );
        DONE
    })
    .title("Toggle mouse reporting"),
    Command::new("command.choose", choose).takes("name: string", "runs an entry of `ctx.palette`"),
];

/// The last steps of Ctrl-C: interrupt, or else quit on a second press.
fn escape(tab: &mut Tab, cx: &mut Context, call: &Call) -> CommandResult {
    let session = cx.engine.session_mut(tab.session)?;
    if matches!(session.activity(), Activity::Running | Activity::Waiting) {
        session.interrupt();
    } else if cx.keyboard.escaped_at.replace(Instant::now()).is_some_and(|at| at.elapsed() < SECOND_PRESS) {
        run_for(call.cause, &Binding::with("app.quit", json!({ "warned": true })), tab, cx);
    } else {
        let key = cx.engine.keys().get("app.escape").map_or("it", |key| key);
        let text = if cx.engine.others_working(tab.session) > 0 {
            tr!("Press %s again to quit, which stops the work in other tabs", key)
        } else {
            tr!("Press %s again to quit", key)
        };
        cx.clear_notices();
        cx.notify(Level::Info, text);
    }
    DONE
}

/// What the palette does with a row: runs it, or if it takes input, offers it for review.
fn choose(tab: &mut Tab, cx: &mut Context, call: &Call) -> CommandResult {
    #[derive(Deserialize)]
    struct Args {
        name: String,
    }
    let Args { name } = call.args()?;
    if let Some(slash) = name.strip_prefix('/') {
        let command = cx.engine.conversation(tab.session)?.session.facts.command(slash);
        if command.is_some_and(|command| command.hint.is_some()) {
            tab.composer.draft.make_way_for(&format!("{name} "));
        } else {
            cx.engine.submit(tab.session, Prompt::new(&name), Delivery::Queue)?;
        }
        return DONE;
    }
    let command = cx.engine.document.commands.get(&name).with_context(|| tr!("No command %s", name))?;
    let facts = &cx.engine.conversation(tab.session)?.session.facts;
    let slash = slash::names(command, facts).next();
    match slash {
        Some(slash) if command.usage.needs_argument => tab.composer.draft.make_way_for(&format!("/{slash} ")),
        _ => {
            let applied = run_for(call.cause, &Binding::new(&name), tab, cx);
            ensure!(applied, tr!("That command does not apply right now"));
        }
    }
    DONE
}
