//! The draft, its history and its completion.

use std::path::PathBuf;

use anyhow::Context;
use serde::Deserialize;
use serde_json::json;

use super::{Call, Command, DONE, Outcome, Reply};
use crate::app::App;
use crate::composer::completion::Item;
use crate::composer::{Composer, Edit, Motion};
use crate::script::{Binding, When};
use crate::session::slash;

/// The history panel gets this many entries, and this much of each.
const LISTED_ENTRIES: usize = 2_000;
const LISTED_BYTES: usize = 1_000;

pub const COMMANDS: &[Command] = &[
    Command::new("composer.text", |app, call| Ok(Reply::Now(json!(app.tab(call.slot)?.composer.text())))),
    Command::new("composer.insert", |app, call| {
        app.tab(call.slot)?.composer.admit(call.text())?;
        change(app, call, |composer| composer.editor.insert(call.text()))
    }),
    Command::new("composer.set", |app, call| change(app, call, |composer| composer.set_text(call.text()))),
    Command::new("composer.clear", |app, call| change(app, call, Composer::clear))
        .title("Clear the draft")
        .when(When::Draft),
    Command::new("composer.newline", |app, call| {
        app.tab(call.slot)?.composer.editor.apply(Edit::Newline);
        Ok(Reply::Edited)
    }),
    Command::new("composer.up", |app, _| step(app, Motion::Up)),
    Command::new("composer.down", |app, _| step(app, Motion::Down)),
    Command::new("composer.older", |app, _| recall(app, true)),
    Command::new("composer.newer", |app, _| recall(app, false)),
    Command::new("composer.unfold", |app, call| {
        let editor = &mut app.tab(call.slot)?.composer.editor;
        applied(editor.nearest_chip().is_some_and(|at| editor.unfold(at)))
    })
    .title("Expand a folded paste")
    .when(When::Draft),
    Command::new("composer.set_aside", |app, call| applied(app.tab(call.slot)?.composer.swap_aside()))
        .title("Set the draft aside, or bring it back"),
    Command::new("composer.external", |app, call| app.edit_draft_externally(call.slot).and(DONE))
        .title("Edit the draft in $EDITOR"),
    Command::new("editor.open", edit_file),
    Command::new("history.list", list_history),
    Command::new("history.recall", |app, call| {
        let listed = call.args["id"].as_u64().and_then(|id| app.composers.listed.get(id as usize));
        let text = listed.context("That entry is no longer in the history")?.clone();
        change(app, call, |composer| composer.make_way_for(&text))
    }),
    Command::new("composer.complete", |app, _| {
        app.complete();
        DONE
    }),
    Command::new("completion.next", |app, call| applied(app.tab(call.slot)?.composer.completion.step(1))),
    Command::new("completion.previous", |app, call| {
        applied(app.tab(call.slot)?.composer.completion.step(-1))
    }),
    Command::new("completion.accept", |app, call| {
        let composer = &mut app.tab(call.slot)?.composer;
        applied(composer.completion.accept(&mut composer.editor))
    }),
    Command::new("completion.choose", choose),
    Command::new("completion.close", |app, call| change(app, call, |composer| composer.completion.dismiss())),
    Command::new("completion.offer", offer),
];

fn change(app: &mut App, call: &Call, change: impl FnOnce(&mut Composer)) -> Outcome {
    change(&mut app.tab(call.slot)?.composer);
    DONE
}

fn applied(applied: bool) -> Outcome {
    if applied { DONE } else { Ok(Reply::Declined) }
}

/// Moves by a row, or from the first or the last one through the history.
fn step(app: &mut App, motion: Motion) -> Outcome {
    if app.current_mut().composer.editor.apply(Edit::Move(motion)) {
        return Ok(Reply::Edited);
    }
    recall(app, motion == Motion::Up)
}

fn recall(app: &mut App, older: bool) -> Outcome {
    app.recall(older);
    Ok(Reply::Edited)
}

fn edit_file(app: &mut App, call: &Call) -> Outcome {
    #[derive(Deserialize)]
    struct Args {
        path: PathBuf,
        line: Option<u32>,
    }
    let Args { path, line } = call.args()?;
    app.edit_file(call.slot, &app.paths.expand(&path), line).and(DONE)
}

/// `[{id, text}]`, where `history.recall` takes the id.
fn list_history(app: &mut App, call: &Call) -> Outcome {
    let workspace = app.tab(call.slot)?.cwd().to_owned();
    app.composers.listed = app.composers.history.all(&workspace);
    let entries = app.composers.listed.iter().take(LISTED_ENTRIES).enumerate();
    let entries =
        entries.map(|(id, text)| json!({ "id": id, "text": text[..text.floor_char_boundary(LISTED_BYTES)] }));
    Ok(Reply::Now(entries.collect()))
}

/// Enter: runs the selected command or takes the selected text. Otherwise the key sends the draft as it is.
fn choose(app: &mut App, call: &Call) -> Outcome {
    let composer = &mut app.tab(call.slot)?.composer;
    let selected = composer.completion.selected.and_then(|at| composer.completion.items.get(at));
    let Some(item) = selected.cloned() else { return Ok(Reply::Declined) };
    let Some(name) = item.command else { return applied(composer.completion.accept(&mut composer.editor)) };
    let typed = slash::split(composer.editor.text());
    if typed.is_some() && typed == item.text.as_deref().and_then(slash::split) {
        return Ok(Reply::Declined);
    }
    anyhow::ensure!(!item.disabled, "That command does not apply right now");
    composer.take();
    app.run(&Binding::with("command.choose", json!({ "name": name })));
    DONE
}

/// Takes what a command's `complete` returned.
fn offer(app: &mut App, call: &Call) -> Outcome {
    let listed = call.args["items"].as_array().into_iter().flatten();
    let items = listed.filter_map(|item| {
        let detail = item["description"].as_str().unwrap_or_default().to_owned();
        Some(Item { detail, ..Item::word(item.as_str().or(item["value"].as_str())?) })
    });
    app.offer_arguments(call.args["command"].as_str().unwrap_or_default(), items.collect());
    DONE
}
