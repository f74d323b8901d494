//! Commands for terminal panes and their scrollback. `lua/terminal/` builds the pickers on them.

use anyhow::{Context, ensure};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Call, Command, DONE, Outcome, Reply};
use crate::app::App;
use crate::app::panes::{Deck, is_installed};
use crate::base::fuzzy;
use crate::pty::{Direction, Emulator, Motion, SelectionKind, Tile};
use crate::script::Binding;

pub const COMMANDS: &[Command] = &[
    Command::new("pane.prefix", |app, _| {
        app.await_pane_command();
        DONE
    }),
    Command::new("pane.launchers", launchers),
    Command::new("pane.layouts", layouts),
    Command::new("pane.open", open),
    Command::new("pane.layout", layout),
    Command::new("pane.split", |app, call| {
        deck(app, call)?.split(call.args::<Toward>()?.side.unwrap_or(Direction::Right))?;
        DONE
    })
    .title("Split pane"),
    Command::new("pane.focus", |app, call| {
        let side = call.args::<Toward>()?.side.context(NO_SIDE)?;
        change(app, call, |deck| deck.focus_towards(side))
    }),
    Command::new("pane.show", show),
    Command::new("pane.next", |app, call| change(app, call, Deck::focus_next)).title("Next pane"),
    Command::new("pane.resize", |app, call| {
        let Toward { side, cells } = call.args()?;
        let side = side.context(NO_SIDE)?;
        change(app, call, |deck| deck.move_divider(side, cells.unwrap_or(2)))
    }),
    Command::new("pane.even", |app, call| change(app, call, Deck::even)).title("Even out panes"),
    Command::new("pane.zoom", |app, call| change(app, call, Deck::toggle_zoom)).title("Zoom pane"),
    Command::new("pane.toggle", |app, call| change(app, call, Deck::toggle_hidden))
        .title("Hide or show panes"),
    Command::new("pane.close", |app, call| {
        let deck = deck(app, call)?;
        deck.close(deck.focused().context(NO_PANE)?.tile());
        DONE
    })
    .title("Close pane"),
    Command::new("scrollback.open", |app, call| done(screen(app, call, Emulator::browse)))
        .title("Browse scrollback"),
    Command::new("scrollback.close", |app, call| done(screen(app, call, Emulator::follow))),
    Command::new("scrollback.move", |app, call| {
        let motion = Motion::deserialize(&call.args["to"])?;
        done(screen(app, call, |screen| screen.go(motion)))
    }),
    Command::new("scrollback.select", |app, call| {
        let selecting = Option::<SelectionKind>::deserialize(&call.args["by"])?.unwrap_or_default();
        done(screen(app, call, |screen| screen.toggle_selection(selecting)))
    }),
    Command::new("scrollback.find", |app, call| found(screen(app, call, |screen| screen.find(call.text()))?)),
    Command::new("scrollback.earlier", |app, call| {
        found(screen(app, call, |screen| screen.find_again(true))?)
    }),
    Command::new("scrollback.later", |app, call| {
        found(screen(app, call, |screen| screen.find_again(false))?)
    }),
    Command::new("scrollback.take", |app, call| Ok(Reply::Now(take_selection(app, call)?.into()))),
    Command::new("scrollback.copy", |app, call| {
        let text = take_selection(app, call)?;
        app.terminal.copy(text);
        DONE
    }),
];

const NO_PANE: &str = "Move to a terminal pane first";
const NO_SIDE: &str = "It needs a side: left, right, up or down";

#[derive(Deserialize)]
struct Toward {
    side: Option<Direction>,
    cells: Option<u16>,
}

/// The panes, with the focus taken back from any panel beside them.
fn deck<'a>(app: &'a mut App, call: &Call) -> anyhow::Result<&'a mut Deck> {
    let tab = app.tab(call.slot)?;
    tab.panels.blur();
    Ok(&mut tab.panes)
}

fn change(app: &mut App, call: &Call, change: impl FnOnce(&mut Deck)) -> Outcome {
    let deck = deck(app, call)?;
    ensure!(!deck.is_empty(), "There are no terminal panes; /terminal opens one");
    change(deck);
    DONE
}

fn screen<T>(app: &mut App, call: &Call, act: impl FnOnce(&mut Emulator) -> T) -> anyhow::Result<T> {
    let pty = deck(app, call)?.focused().and_then(|pane| pane.pty()).context(NO_PANE)?;
    pty.edit(act).context(NO_PANE)
}

fn done<T>(result: anyhow::Result<T>) -> Outcome {
    result.and(DONE)
}

fn found(any: bool) -> Outcome {
    ensure!(any, "No match in the scrollback");
    DONE
}

/// The selection, which ends with this, as does browsing.
fn take_selection(app: &mut App, call: &Call) -> anyhow::Result<String> {
    let text = screen(app, call, |screen| screen.selection())?.context("Nothing is selected in this pane")?;
    screen(app, call, Emulator::follow)?;
    Ok(text)
}

/// `[{name, title}]`, without those that are not installed.
fn launchers(app: &mut App, call: &Call) -> Outcome {
    let (cwd, document) = (app.tab(call.slot)?.cwd().to_owned(), &app.document);
    let mut found: Vec<_> =
        document.settings.launchers.iter().filter(|(_, it)| is_installed(it, &cwd)).collect();
    found.sort_by_key(|(_, launcher)| launcher.order);
    Ok(Reply::Now(found.into_iter().map(|(name, launcher)| entry(app, name, &launcher.title)).collect()))
}

/// `[{name, title}]`, from the fewest panes to the most.
fn layouts(app: &mut App, _: &Call) -> Outcome {
    let mut found: Vec<_> = app.document.settings.pane_layouts.iter().collect();
    found.sort_by_key(|(_, layout)| layout.shape.panes());
    Ok(Reply::Now(found.into_iter().map(|(name, layout)| entry(app, name, &layout.title)).collect()))
}

fn entry(app: &App, name: &str, title: &Option<String>) -> Value {
    json!({ "name": name, "title": app.document.translate(title.as_deref().unwrap_or(name)) })
}

fn open(app: &mut App, call: &Call) -> Outcome {
    #[derive(Deserialize)]
    struct Args {
        /// A launcher's name, or a line for the shell.
        run: String,
        /// Whether it may take the place of a program that has ended in the focused pane.
        #[serde(default)]
        replace: bool,
    }
    let Args { run, replace } = call.args()?;
    deck(app, call)?;
    Ok(Reply::Now(app.launch_pane(call.slot, run.trim(), replace)?.into()))
}

fn layout(app: &mut App, call: &Call) -> Outcome {
    let name = call.args["name"].as_str().unwrap_or_default().trim();
    let document = app.document.clone();
    let layouts = &document.settings.pane_layouts;
    let (_, layout) =
        layouts.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).with_context(|| {
            let names = || layouts.keys().map(String::as_str);
            let near = Some(fuzzy::nearest(name, names())).filter(|near| !near.is_empty());
            format!("No layout {name:?}; try {}", near.unwrap_or_else(|| names().collect()).join(", "))
        })?;
    deck(app, call)?.apply(&layout.shape);
    DONE
}

/// Goes to pane `number`, where 0 is the conversation.
fn show(app: &mut App, call: &Call) -> Outcome {
    let (deck, number) = (deck(app, call)?, u32::deserialize(&call.args["number"])?);
    ensure!(number == 0 || deck.pane(Tile::Pane(number)).is_some(), "There is no pane {number}");
    deck.focus(if number == 0 { Tile::Conversation } else { Tile::Pane(number) });
    DONE
}

/// Asks the user before `command` ends `running` programs, and returns true; Lua runs it again with `force`.
pub fn asks_first(app: &mut App, call: &Call, command: &str, title: &str, running: usize) -> bool {
    let mut args = call.args.as_object().cloned().unwrap_or_default();
    let forced = args.insert("force".into(), true.into()) == Some(true.into());
    let question =
        json!({ "command": command, "args": args, "title": app.theme.translate(title), "running": running });
    running > 0 && !forced && app.run(&Binding::with("terminal.confirm", question))
}
