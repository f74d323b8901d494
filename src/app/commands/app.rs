//! Commands about dtui as a whole.

use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use serde::Deserialize;

use super::{Call, Command, DONE, Outcome};
use crate::app::App;
use crate::log::Level;
use crate::script::Binding;
use crate::session::Run;

/// How soon the second Ctrl-C must come.
const SECOND_PRESS: Duration = Duration::from_secs(3);

pub const COMMANDS: &[Command] = &[
    Command::new("app.quit", |app, call| {
        let running = app.tabs.iter().map(|tab| tab.panes.live()).sum();
        if !super::pane::asks_first(app, call, "app.quit", "Quit?", running) {
            app.quit(0);
        }
        DONE
    })
    .title("Quit"),
    Command::new("app.escape", escape),
    Command::new("app.redraw", |app, _| {
        app.terminal.redraw();
        DONE
    })
    .title("Redraw the screen"),
    Command::new("app.suspend", |app, _| {
        app.terminal.suspend()?;
        DONE
    })
    .title("Suspend"),
    Command::new("notify", notify),
    Command::new("command.choose", choose),
];

/// The last steps of Ctrl-C: interrupt, or else quit on a second press.
fn escape(app: &mut App, call: &Call) -> Outcome {
    let session = &mut app.tab(call.slot)?.session;
    if matches!(session.run(), Run::Running | Run::Waiting) {
        session.interrupt();
    } else if app.keys.escaped_at.replace(Instant::now()).is_some_and(|at| at.elapsed() < SECOND_PRESS) {
        app.run(&Binding::new("app.quit"));
    } else {
        let words = match app.tabs.iter().any(|tab| tab.slot != call.slot && tab.session.run() != Run::Idle) {
            true => "Press %s again to quit, which stops the work in other tabs",
            false => "Press %s again to quit",
        };
        let text = app.theme.format(words, &[&app.hints.get("app.escape").map_or("it", |key| key)]);
        app.notices.dismiss();
        app.notify(Level::Info, &text);
    }
    DONE
}

fn notify(app: &mut App, call: &Call) -> Outcome {
    let level = serde_json::from_value::<Option<Level>>(call.args["level"].clone())?;
    app.notify(level.unwrap_or_default(), call.text());
    DONE
}

/// What the palette does with a row: runs it, or if it takes input, offers it for review.
fn choose(app: &mut App, call: &Call) -> Outcome {
    #[derive(Deserialize)]
    struct Args {
        name: String,
    }
    let Args { name } = call.args()?;
    let document = app.document.clone();
    let tab = app.tab(call.slot)?;
    let (slash, takes_input) = match name.strip_prefix('/') {
        Some(slash) => {
            let mut commands = tab.session.commands.iter().flatten();
            (Some(slash), commands.any(|command| command.name == slash && command.hint.is_some()))
        }
        None => {
            let command = document.commands.get(&name).with_context(|| format!("No command {name}"))?;
            // Input in square brackets can be left out.
            let needs_input = command.hint.as_ref().is_some_and(|hint| !hint.starts_with('['));
            (command.slash.first().map(String::as_str), needs_input)
        }
    };
    match slash {
        Some(slash) if takes_input => tab.composer.make_way_for(&format!("/{slash} ")),
        _ if name.starts_with('/') => tab.session.submit(crate::harness::Prompt::new(&name)),
        _ if app.run(&Binding::new(&name)) => {}
        _ => bail!("That command does not apply right now"),
    }
    DONE
}
