//! Commands for terminal panes and their scrollback. `lua/terminal/` builds the pickers on them.

use anyhow::{Context as _, ensure};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Command;
use crate::app::context::Context;
use crate::app::panes::{self, PaneSet};
use crate::app::tab::Tab;
use crate::base::fuzzy;
use crate::engine::{Call, CommandResult, DONE, Reply};
use crate::pty::{Direction, Emulator, Motion, SelectionKind, Tile};
use crate::tr;

pub const COMMANDS: &[Command] = &[
    Command::new("pane.prefix", |_, cx, _| {
        cx.keyboard.await_pane_command();
        DONE
    }),
    Command::new("pane.launchers", launchers),
    Command::new("pane.layouts", layouts),
    Command::new("pane.open", open)
        .takes("run: string, replace?: boolean", "runs a launcher or a shell line in a pane"),
    Command::new("pane.layout", layout).takes("name: string", "lays the panes out"),
    Command::new("pane.split", |tab, _, call| {
        set(tab).split(call.args::<Toward>()?.side.unwrap_or(Direction::Right))?;
        DONE
    })
    .takes("side?: dtui.Side", "splits the focused pane")
    .title("Split pane"),
    Command::new("pane.focus", |tab, _, call| {
        let side = call.args::<Toward>()?.side()?;
        change(tab, |panes| panes.focus_towards(side))
    })
    .takes("side: dtui.Side", "goes to the pane on that side"),
    Command::new("pane.show", show)
        .takes("number: integer", "goes to that pane, or with 0 to the conversation"),
    Command::new("pane.next", |tab, _, _| change(tab, PaneSet::focus_next)).title("Next pane"),
    Command::new("pane.resize", |tab, _, call| {
        let toward: Toward = call.args()?;
        let (side, cells) = (toward.side()?, toward.cells);
        change(tab, |panes| panes.move_divider(side, cells.unwrap_or(2)))
    })
    .takes("side: dtui.Side, cells?: integer", "moves a divider"),
    Command::new("pane.even", |tab, _, _| change(tab, PaneSet::even)).title("Even out panes"),
    Command::new("pane.zoom", |tab, _, _| change(tab, PaneSet::toggle_zoom)).title("Zoom pane"),
    Command::new("pane.toggle", |tab, _, _| change(tab, PaneSet::toggle_hidden)).title("Hide or show panes"),
    Command::new("pane.close", |tab, _, _| {
        let panes = set(tab);
        panes.close(panes.focused().with_context(no_pane)?.tile());
        DONE
    })
    .title("Close pane"),
    Command::new("scrollback.open", |tab, _, _| done(screen(tab, Emulator::browse)))
        .title("Browse scrollback"),
    Command::new("scrollback.close", |tab, _, _| done(screen(tab, Emulator::follow))),
    Command::new("scrollback.move", |tab, _, call| {
        let motion = Motion::deserialize(&call.args["to"])?;
        done(screen(tab, |screen| screen.go(motion)))
    })
    .takes("to: string", "moves the cursor in a pane's scrollback"),
    Command::new("scrollback.select", |tab, _, call| {
        let kind = Option::<SelectionKind>::deserialize(&call.args["by"])?.unwrap_or_default();
        done(screen(tab, |screen| screen.toggle_selection(kind)))
    })
    .takes("by?: string", "starts or ends a selection there"),
    Command::new("scrollback.find", |tab, _, call| found(screen(tab, |screen| screen.find(call.text()))?))
        .takes("text: string", "searches a pane's scrollback"),
    Command::new("scrollback.earlier", |tab, _, _| found(screen(tab, |screen| screen.find_again(true))?)),
    Command::new("scrollback.later", |tab, _, _| found(screen(tab, |screen| screen.find_again(false))?)),
    Command::new("scrollback.take", |tab, _, _| Ok(Reply::Now(take_selection(tab)?.into()))),
    Command::new("scrollback.copy", |tab, cx, _| {
        let text = take_selection(tab)?;
        cx.terminal.copy(text);
        DONE
    }),
];

#[derive(Deserialize)]
struct Toward {
    side: Option<Direction>,
    cells: Option<u16>,
}

impl Toward {
    fn side(&self) -> anyhow::Result<Direction> {
        self.side.with_context(|| tr!("It needs a side: left, right, up or down"))
    }
}

fn no_pane() -> String {
    tr!("Move to a terminal pane first")
}

/// The panes, with the focus taken back from any panel beside them.
fn set(tab: &mut Tab) -> &mut PaneSet {
    tab.panels.blur();
    &mut tab.panes.set
}

fn change(tab: &mut Tab, change: impl FnOnce(&mut PaneSet)) -> CommandResult {
    let panes = set(tab);
    ensure!(!panes.is_empty(), tr!("There are no terminal panes; /terminal opens one"));
    change(panes);
    DONE
}

fn screen<T>(tab: &mut Tab, act: impl FnOnce(&mut Emulator) -> T) -> anyhow::Result<T> {
    let pty = set(tab).focused().and_then(|pane| pane.pty()).with_context(no_pane)?;
    pty.edit(act).with_context(no_pane)
}

fn done<T>(result: anyhow::Result<T>) -> CommandResult {
    result.and(DONE)
}

fn found(any: bool) -> CommandResult {
    ensure!(any, tr!("No match in the scrollback"));
    DONE
}

/// The selection, which ends with this, as does browsing.
fn take_selection(tab: &mut Tab) -> anyhow::Result<String> {
    let text =
        screen(tab, |screen| screen.selection())?.with_context(|| tr!("Nothing is selected in this pane"))?;
    screen(tab, Emulator::follow)?;
    Ok(text)
}

/// `[{name, title}]`, without those that are not installed.
fn launchers(tab: &mut Tab, cx: &mut Context, _: &Call) -> CommandResult {
    let (cwd, document) = (cx.engine.conversation(tab.session)?.cwd(), &cx.engine.document);
    let mut found: Vec<_> =
        document.settings.launchers.iter().filter(|(_, it)| panes::is_installed(it, cwd)).collect();
    found.sort_by_key(|(_, launcher)| launcher.order);
    Ok(Reply::Now(found.into_iter().map(|(name, launcher)| entry(cx, name, &launcher.title)).collect()))
}

/// `[{name, title}]`, from the fewest panes to the most.
fn layouts(_: &mut Tab, cx: &mut Context, _: &Call) -> CommandResult {
    let mut found: Vec<_> = cx.engine.document.settings.pane_layouts.iter().collect();
    found.sort_by_key(|(_, layout)| layout.shape.panes());
    Ok(Reply::Now(found.into_iter().map(|(name, layout)| entry(cx, name, &layout.title)).collect()))
}

fn entry(cx: &Context, name: &str, title: &Option<String>) -> Value {
    json!({ "name": name, "title": cx.engine.document.translate(title.as_deref().unwrap_or(name)) })
}

fn open(tab: &mut Tab, cx: &mut Context, call: &Call) -> CommandResult {
    #[derive(Deserialize)]
    struct Args {
        /// A launcher's name, or a line for the shell.
        run: String,
        /// Whether it may take the place of a program that has ended in the focused pane.
        #[serde(default)]
        replace: bool,
    }
    let Args { run, replace } = call.args()?;
    Ok(Reply::Now(panes::launch(set(tab), call, run.trim(), replace, cx)?.into()))
}

fn layout(tab: &mut Tab, cx: &mut Context, call: &Call) -> CommandResult {
    let name = call.args["name"].as_str().unwrap_or_default().trim();
    let document = cx.engine.document.clone();
    let layouts = &document.settings.pane_layouts;
    let (_, layout) =
        layouts.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).with_context(|| {
            let names = || layouts.keys().map(String::as_str);
            let near = Some(fuzzy::nearest(name, names())).filter(|near| !near.is_empty());
            tr!(
                "No layout %s; try %s",
                format!("{name:?}"),
                near.unwrap_or_else(|| names().collect()).join(", ")
            )
        })?;
    set(tab).apply(&layout.shape);
    DONE
}

/// Goes to pane `number`, where 0 is the conversation.
fn show(tab: &mut Tab, _: &mut Context, call: &Call) -> CommandResult {
    let (panes, number) = (set(tab), u32::deserialize(&call.args["number"])?);
    ensure!(number == 0 || panes.pane(Tile::Pane(number)).is_some(), tr!("There is no pane %s", number));
    panes.focus(if number == 0 { Tile::Conversation } else { Tile::Pane(number) });
    DONE
}
