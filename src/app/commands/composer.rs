//! The draft, its history and its completion.

use std::path::PathBuf;

use anyhow::{Context as _, ensure};
use serde::Deserialize;
use serde_json::json;

use super::{Command, done_if};
use crate::app::composer::external;
use crate::app::context::Context;
use crate::app::tab::Tab;
use crate::composer::completion::Item;
use crate::composer::{Composer, Edit, Motion};
use crate::engine::session::slash;
use crate::engine::{Call, CommandResult, DONE, Reply};
use crate::script::{Binding, When};
use crate::tr;

/// The history panel gets this many entries, and this much of each.
const LISTED_ENTRIES: usize = 2_000;
const LISTED_BYTES: usize = 1_000;

pub const COMMANDS: &[Command] = &[
    Command::new("composer.text", |tab, _, _| Ok(Reply::Now(json!(tab.composer.draft.text())))),
    Command::new("composer.insert", |tab, _, call| {
        tab.composer.draft.admit(call.text())?;
        tab.composer.draft.set_shell_line(false);
        change(tab, |draft| draft.editor.insert(call.text()))
    })
    .takes("text: string", "inserts text at the cursor"),
    Command::new("composer.set", |tab, _, call| change(tab, |draft| draft.set_text(call.text())))
        .takes("text: string", "replaces the draft"),
    Command::new("composer.clear", |tab, _, _| change(tab, Composer::clear))
        .title("Clear the draft")
        .when(When::Draft),
    Command::new("composer.newline", |tab, _, _| {
        tab.composer.draft.editor.apply(Edit::Newline);
        Ok(Reply::Edited)
    }),
    Command::new("composer.up", |tab, cx, _| step(tab, cx, Motion::Up)),
    Command::new("composer.down", |tab, cx, _| step(tab, cx, Motion::Down)),
    Command::new("composer.older", |tab, cx, _| recall(tab, cx, true)),
    Command::new("composer.newer", |tab, cx, _| recall(tab, cx, false)),
    Command::new("composer.unfold", |tab, _, _| {
        let editor = &mut tab.composer.draft.editor;
        done_if(editor.nearest_chip().is_some_and(|at| editor.unfold(at)))
    })
    .title("Expand a folded paste")
    .when(When::Draft),
    Command::new("composer.set_aside", |tab, _, _| done_if(tab.composer.draft.swap_aside()))
        .title("Set the draft aside, or bring it back"),
    Command::new("composer.external", |tab, cx, _| {
        let folder = cx.engine.conversation(tab.session)?.cwd().to_owned();
        tab.composer.editing = Some(external::edit_draft(&tab.composer.draft, &folder, cx)?);
        DONE
    })
    .title("Edit the draft in $EDITOR"),
    Command::new("editor.open", edit_file).takes(
        "path: string, line?: integer, wait?: boolean",
        "opens a file in `$EDITOR`, and with `wait` returns when that ends",
    ),
    Command::new("history.list", list_history),
    Command::new("history.recall", |tab, cx, call| {
        let listed = call.args["id"].as_u64().and_then(|id| tab.composer.listed_history.get(id as usize));
        let text = listed.with_context(|| tr!("That entry is no longer in the history"))?.clone();
        tab.composer.draft.make_way_for(&text);
        let is_known = call.cause.by_user && cx.history.shell_lines.contains(&*text);
        change(tab, |draft| draft.set_shell_line(is_known))
    })
    .takes("id: integer", "puts an entry of `history.list` in the composer"),
    Command::new("composer.complete", |tab, cx, _| {
        tab.composer.completer.complete(&mut tab.composer.draft, cx);
        DONE
    }),
    Command::new("completion.next", |tab, _, _| done_if(tab.composer.draft.completion.step(1))),
    Command::new("completion.previous", |tab, _, _| done_if(tab.composer.draft.completion.step(-1))),
    Command::new("completion.accept", |tab, _, _| accept(&mut tab.composer.draft)),
    Command::new("completion.choose", choose),
    Command::new("completion.close", |tab, _, _| change(tab, |draft| draft.completion.dismiss())),
    Command::new("completion.offer", offer)
        .takes("command: string, items: dtui.Completion[]", "offers what may follow a slash command"),
];

fn change(tab: &mut Tab, change: impl FnOnce(&mut Composer)) -> CommandResult {
    change(&mut tab.composer.draft);
    DONE
}

/// Moves by a row, or from the first or the last one through the history.
fn step(tab: &mut Tab, cx: &Context, motion: Motion) -> CommandResult {
    if tab.composer.draft.editor.apply(Edit::Move(motion)) {
        return Ok(Reply::Edited);
    }
    recall(tab, cx, motion == Motion::Up)
}

fn recall(tab: &mut Tab, cx: &Context, older: bool) -> CommandResult {
    tab.composer.recall(older, cx);
    Ok(Reply::Edited)
}

fn edit_file(tab: &mut Tab, cx: &mut Context, call: &Call) -> CommandResult {
    #[derive(Deserialize)]
    struct Args {
        path: PathBuf,
        line: Option<u32>,
        #[serde(default)]
        wait: bool,
    }
    let Args { path, line, wait } = call.args()?;
    let folder = cx.engine.conversation(tab.session)?.cwd().to_owned();
    external::edit_file(&cx.engine.paths.expand(&path), line, &folder, cx)?;
    if !wait {
        return DONE;
    }
    tab.composer.awaiting_editor.push(call.reply_to);
    Ok(Reply::Later)
}

/// `[{id, text}]`, where `history.recall` takes the id.
fn list_history(tab: &mut Tab, cx: &mut Context, _: &Call) -> CommandResult {
    tab.composer.listed_history = cx.history.all(cx.engine.conversation(tab.session)?.cwd());
    let entries = tab.composer.listed_history.iter().take(LISTED_ENTRIES).enumerate();
    let entries =
        entries.map(|(id, text)| json!({ "id": id, "text": text[..text.floor_char_boundary(LISTED_BYTES)] }));
    Ok(Reply::Now(entries.collect()))
}

fn accept(draft: &mut Composer) -> CommandResult {
    done_if(draft.completion.accept(&mut draft.editor))
}

/// Enter: runs the selected command or takes the selected text. Otherwise the key sends the draft as it is.
fn choose(tab: &mut Tab, cx: &mut Context, call: &Call) -> CommandResult {
    let draft = &mut tab.composer.draft;
    let selected = draft.completion.selected.and_then(|at| draft.completion.items.get(at));
    let Some(item) = selected.cloned() else { return Ok(Reply::Declined) };
    let Some(name) = item.command else { return accept(draft) };
    let typed = slash::split(draft.editor.text());
    if typed.is_some() && typed == item.text.as_deref().and_then(slash::split) {
        return Ok(Reply::Declined);
    }
    ensure!(!item.disabled, tr!("That command does not apply right now"));
    draft.take();
    super::run_for(call.cause, &Binding::with("command.choose", json!({ "name": name })), tab, cx);
    DONE
}

/// Takes what a command's `complete` returned.
fn offer(tab: &mut Tab, cx: &mut Context, call: &Call) -> CommandResult {
    let listed = call.args["items"].as_array().into_iter().flatten();
    let items = listed.filter_map(|item| {
        let detail = item["description"].as_str().unwrap_or_default().to_owned();
        Some(Item { detail, ..Item::word(item.as_str().or(item["value"].as_str())?) })
    });
    let command = call.args["command"].as_str().unwrap_or_default();
    tab.composer.completer.offer_arguments(command, items.collect(), &mut tab.composer.draft, cx);
    DONE
}
