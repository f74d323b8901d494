//! Opening, closing and moving about in panels.

use anyhow::Context;
use serde::Deserialize;
use serde_json::Value;

use super::{Call, Command, DONE, Outcome, Reply};
use crate::app::App;
use crate::app::panels::{Content, OpenPanel};
use crate::render::view::ViewState;
use crate::script::{Props, View};

pub const COMMANDS: &[Command] = &[
    Command::new("panel.open", open),
    Command::new("panel.close", close),
    Command::new("panel.toggle", toggle),
    Command::new("panel.focus_next", |app, call| {
        app.tab(call.slot)?.panels.focus_next();
        DONE
    })
    .title("Focus the next panel"),
    Command::new("panel.next", |app, call| within(app, call, |view| view.move_selection(1))),
    Command::new("panel.previous", |app, call| within(app, call, |view| view.move_selection(-1))),
    Command::new("panel.page_down", |app, call| within(app, call, |view| view.page(1))),
    Command::new("panel.page_up", |app, call| within(app, call, |view| view.page(-1))),
    Command::new("panel.first", |app, call| within(app, call, ViewState::first)),
    Command::new("panel.last", |app, call| within(app, call, ViewState::last)),
    Command::new("panel.next_part", |app, call| within(app, call, ViewState::focus_next)),
];

#[derive(Default, Deserialize)]
#[serde(default)]
struct Args {
    name: Option<String>,
    props: Value,
    /// Whether the caller waits until the panel closes, for its `result`.
    wait: bool,
    result: Value,
    /// Whether typing closes it and goes on to the composer.
    yields: bool,
}

fn open(app: &mut App, call: &Call) -> Outcome {
    let Args { name, props, wait, yields, .. } = call.args()?;
    let name = name.context("Which panel? Give its name")?;
    let spec = app.document.panels.get(&name).with_context(|| format!("No panel {name}"))?;
    let mut panel = OpenPanel::new(&name, spec.place, props);
    (panel.standing, panel.waiter, panel.yields) = (spec.open, call.ticket.filter(|_| wait), yields);
    let panels = &mut app.tab(call.slot)?.panels;
    if let Some(open) = panels.get(&name).filter(|open| open.standing && !wait) {
        if open.content == Content::Tree {
            panels.focus(Some(&name));
        }
        return DONE;
    }
    dismiss(app, call, &name, Value::Null)?;
    app.scripts.show(call.slot, View::Panel(name.clone()), Props::Panel(panel.told.clone()));
    app.keys.expect_lua();
    let panels = &mut app.tab(call.slot)?.panels;
    panels.push(panel);
    panels.focus(Some(&name));
    if wait { Ok(Reply::Later) } else { DONE }
}

fn close(app: &mut App, call: &Call) -> Outcome {
    let Args { name, result, .. } = call.args()?;
    let panels = &mut app.tab(call.slot)?.panels;
    match (name, panels.focused()) {
        (Some(name), _) => dismiss(app, call, &name, result),
        // Esc leaves a panel that the document keeps open where it is.
        (None, Some(focused)) if focused.standing => {
            panels.blur();
            DONE
        }
        (None, Some(focused)) => {
            let name = focused.name.clone();
            dismiss(app, call, &name, result)
        }
        (None, None) => Ok(Reply::Declined),
    }
}

fn toggle(app: &mut App, call: &Call) -> Outcome {
    let name = call.args::<Args>()?.name.context("Which panel? Give its name")?;
    let panels = &mut app.tab(call.slot)?.panels;
    let focused = panels.focused().is_some_and(|panel| panel.name == name);
    match panels.get(&name) {
        Some(panel) if panel.standing && focused => panels.blur(),
        Some(panel)
            if panel.standing && (panel.content != Content::Tree || panel.view.selection().is_some()) =>
        {
            return open(app, call);
        }
        Some(panel) if focused || !panel.covers_body() => return dismiss(app, call, &name, Value::Null),
        _ => return open(app, call),
    }
    DONE
}

fn dismiss(app: &mut App, call: &Call, name: &str, result: Value) -> Outcome {
    let Some(panel) = app.tab(call.slot)?.panels.remove(name) else { return DONE };
    if let Some(on_close) = app.document.panels.get(name).and_then(|spec| spec.on_close.clone()) {
        app.run_in(call.slot, &on_close, Some((panel.name.clone(), panel.props())));
    }
    app.scripts.hide(call.slot, View::Panel(panel.name));
    if let Some(waiter) = panel.waiter {
        app.scripts.resolve(waiter, Ok(result));
    }
    DONE
}

fn within(app: &mut App, call: &Call, change: impl FnOnce(&mut ViewState)) -> Outcome {
    match app.tab(call.slot)?.panels.focused_mut() {
        Some(panel) => change(&mut panel.view),
        None => return Ok(Reply::Declined),
    }
    DONE
}
