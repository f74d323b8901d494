//! Opening, closing and moving about in panels.

use anyhow::Context as _;
use serde::Deserialize;
use serde_json::Value;

use super::Command;
use crate::app::context::Context;
use crate::app::panels::{Content, OpenPanel};
use crate::app::tab::Tab;
use crate::engine::{Call, CommandResult, DONE, Reply};
use crate::render::diff::DiffState;
use crate::render::view::ViewState;
use crate::tr;

pub const COMMANDS: &[Command] = &[
    Command::new("panel.open", open).takes(
        "name: string, props?: table, wait?: boolean, yields?: boolean",
        "opens a panel, and with `wait` gives its result",
    ),
    Command::new("panel.close", close)
        .takes("name?: string, result?: any", "closes that panel, or the focused one"),
    Command::new("panel.toggle", toggle).takes("name: string, props?: table", "opens or closes a panel"),
    Command::new("panel.focus_next", |tab, _, _| {
        tab.panels.focus_next();
        DONE
    })
    .title("Focus the next panel"),
    Command::new("panel.next", |tab, _, _| within(tab, |view| view.move_selection(1))),
    Command::new("panel.previous", |tab, _, _| within(tab, |view| view.move_selection(-1))),
    Command::new("panel.page_down", |tab, _, _| within(tab, |view| view.page(1))),
    Command::new("panel.page_up", |tab, _, _| within(tab, |view| view.page(-1))),
    Command::new("panel.first", |tab, _, _| within(tab, ViewState::first)),
    Command::new("panel.last", |tab, _, _| within(tab, ViewState::last)),
    Command::new("panel.next_part", |tab, _, _| within(tab, ViewState::focus_next)),
    Command::new("panel.select", |tab, _, call| {
        let key = call.args::<Args>()?.key.with_context(|| tr!("Which item? Give its key"))?;
        attempt(tab, call, |view| Some(view.select(&key)))
    })
    .takes("key: string, name?: string", "selects the item with that key, and gives true if there is one"),
    Command::new("panel.next_hunk", |tab, _, call| {
        attempt(tab, call, |view| view.change_diff(|diff| diff.step_hunk(true)))
    })
    .takes("name?: string", "moves a diff's cursor to the next hunk, and gives true if there is one"),
    Command::new("panel.previous_hunk", |tab, _, call| {
        attempt(tab, call, |view| view.change_diff(|diff| diff.step_hunk(false)))
    })
    .takes("name?: string", "moves a diff's cursor to the previous hunk, and gives true if there is one"),
    Command::new("panel.mark", |tab, _, call| {
        attempt(tab, call, |view| Some(view.change_diff(DiffState::mark).is_some()))
    })
    .takes("name?: string", "starts a range of lines at a diff's cursor, or ends it"),
    Command::new("panel.deselect", |tab, _, call| {
        attempt(tab, call, |view| view.change_diff(DiffState::deselect))
    })
    .takes("name?: string", "ends a diff's range of lines, and gives true if there was one"),
];

#[derive(Default, Deserialize)]
#[serde(default)]
struct Args {
    name: Option<String>,
    key: Option<String>,
    props: Value,
    /// Whether the caller waits until the panel closes, for its `result`.
    wait: bool,
    result: Value,
    /// Whether typing closes it and goes on to the composer.
    yields: bool,
}

fn open(tab: &mut Tab, cx: &mut Context, call: &Call) -> CommandResult {
    let Args { name, props, wait, yields, .. } = call.args()?;
    let name = name.with_context(|| tr!("Which panel? Give its name"))?;
    let spec = cx.engine.document.panels.get(&name).with_context(|| tr!("No panel %s", name))?;
    if let Some(open) = tab.panels.get(&name).filter(|open| open.pinned && !wait) {
        if open.content == Content::Tree {
            tab.panels.focus(&name);
        }
        return DONE;
    }
    let panel =
        OpenPanel { waiter: wait.then_some(call.reply_to), yields, ..OpenPanel::new(&name, spec, props) };
    tab.panels.open(panel, &mut cx.engine);
    if wait { Ok(Reply::Later) } else { DONE }
}

fn close(tab: &mut Tab, cx: &mut Context, call: &Call) -> CommandResult {
    let Args { name, result, .. } = call.args()?;
    match (name, tab.panels.focused()) {
        (Some(name), _) => tab.panels.close(&name, result, &mut cx.engine),
        // Esc leaves a panel that the document keeps open where it is.
        (None, Some(focused)) if focused.pinned => tab.panels.blur(),
        (None, Some(focused)) => tab.panels.close(&focused.name.clone(), result, &mut cx.engine),
        (None, None) => return Ok(Reply::Declined),
    }
    DONE
}

fn toggle(tab: &mut Tab, cx: &mut Context, call: &Call) -> CommandResult {
    let name = call.args::<Args>()?.name.with_context(|| tr!("Which panel? Give its name"))?;
    let focused = tab.panels.focused().is_some_and(|panel| panel.name == name);
    match tab.panels.get(&name) {
        Some(panel) if panel.pinned && focused => tab.panels.blur(),
        Some(panel)
            if panel.pinned && (panel.content != Content::Tree || panel.view.selection().is_some()) =>
        {
            return open(tab, cx, call);
        }
        Some(panel) if focused || !panel.covers_body() => {
            tab.panels.close(&name, Value::Null, &mut cx.engine)
        }
        _ => return open(tab, cx, call),
    }
    DONE
}

/// Changes the panel that the call names, or the focused one. It declines unless `change` gives true.
fn attempt(tab: &mut Tab, call: &Call, change: impl FnOnce(&mut ViewState) -> Option<bool>) -> CommandResult {
    let panel = match call.args::<Args>()?.name {
        Some(name) => tab.panels.get_mut(&name),
        None => tab.panels.focused_mut(),
    };
    match panel.and_then(|panel| change(&mut panel.view)) {
        Some(true) => Ok(Reply::Now(true.into())),
        _ => Ok(Reply::Declined),
    }
}

fn within(tab: &mut Tab, change: impl FnOnce(&mut ViewState)) -> CommandResult {
    let Some(panel) = tab.panels.focused_mut() else { return Ok(Reply::Declined) };
    change(&mut panel.view);
    DONE
}
