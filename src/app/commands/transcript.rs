//! Commands for reading the transcript: moving, folding, searching and copying.

use anyhow::Context;
use serde::Deserialize;

use super::{Call, Command, DONE, Outcome, Reply};
use crate::app::App;
use crate::log::Level;
use crate::render::transcript::{Scene, TranscriptView};
use crate::script::When;

pub const COMMANDS: &[Command] = &[
    Command::new("scroll.up", |app, call| act(app, call, |view, scene| view.scroll(scene, -1))),
    Command::new("scroll.down", |app, call| act(app, call, |view, scene| view.scroll(scene, 1))),
    Command::new("scroll.page_up", |app, call| act(app, call, |view, scene| view.scroll_pages(scene, -1)))
        .title("Scroll up a page"),
    Command::new("scroll.page_down", |app, call| act(app, call, |view, scene| view.scroll_pages(scene, 1)))
        .title("Scroll down a page"),
    Command::new("scroll.top", |app, call| act(app, call, |view, scene| view.scroll_to_start(scene)))
        .title("Go to the first message"),
    Command::new("scroll.bottom", |app, call| act(app, call, |view, _| view.follow()))
        .title("Go to the newest message"),
    Command::new("transcript.previous", |app, call| act(app, call, |view, scene| view.step_focus(scene, -1)))
        .title("Focus the previous entry"),
    Command::new("transcript.next", |app, call| act(app, call, |view, scene| view.step_focus(scene, 1)))
        .title("Focus the next entry"),
    Command::new("transcript.reveal", reveal),
    Command::new("transcript.fold", |app, call| {
        let found = app.read(call.slot, |view, scene| view.toggle_fold(scene))?;
        done_or_say(app, found, "Nothing in view folds")
    })
    .title("Fold or open the focused entry"),
    Command::new("transcript.compact", |app, call| {
        let compact = app.read(call.slot, |view, scene| view.toggle_compact(scene.transcript))?;
        app.notify(Level::Info, if compact { "Tool cards are compact" } else { "Tool cards show previews" });
        DONE
    })
    .title("Toggle compact tool cards"),
    Command::new("transcript.result_up", |app, call| turn_page(app, call, -1))
        .title("Previous page of a tool result"),
    Command::new("transcript.result_down", |app, call| turn_page(app, call, 1))
        .title("Next page of a tool result"),
    Command::new("transcript.clear", |app, call| act(app, call, |view, scene| view.clear(scene.transcript)))
        .title("Clear the display"),
    Command::new("transcript.restore", |app, call| act(app, call, |view, _| view.start_at(None)))
        .title("Show what was cleared from the display"),
    Command::new("search.open", open_search).title("Find in the transcript"),
    Command::new("search.older", |app, call| {
        act(app, call, |view, scene| view.step_match(scene.transcript, -1))
    }),
    Command::new("search.newer", |app, call| {
        act(app, call, |view, scene| view.step_match(scene.transcript, 1))
    }),
    Command::new("search.close", |app, call| act(app, call, |view, _| view.close_search())),
    Command::new("transcript.select_up", |app, call| {
        act(app, call, |view, scene| view.extend_selection(scene, -1))
    })
    .title("Select transcript rows upwards"),
    Command::new("transcript.select_down", |app, call| {
        act(app, call, |view, scene| view.extend_selection(scene, 1))
    })
    .title("Select transcript rows downwards"),
    Command::new("transcript.deselect", deselect).when(When::Idle),
    Command::new("copy.selection", |app, call| {
        copy(app, call, "Nothing is selected", |view, scene| view.selected_text(scene))
    })
    .title("Copy the selection"),
    Command::new("copy.visible", |app, call| {
        copy(app, call, "There is nothing to copy", |view, scene| {
            view.selected_text(scene).or_else(|| view.visible_text(scene))
        })
    })
    .title("Copy the visible transcript"),
    Command::new("copy.message", |app, call| {
        copy(app, call, "There is nothing to copy", |view, scene| view.message_text(scene))
    })
    .title("Copy the answer or focused entry"),
    Command::new("copy.code", |app, call| {
        copy(app, call, "No code block is in view", |view, scene| view.next_code(scene))
    })
    .title("Copy a code block"),
    Command::new("transcript.print", |app, call| app.print_transcript(call.slot).and(DONE))
        .title("Write the transcript to the terminal's scrollback"),
];

fn act(app: &mut App, call: &Call, action: impl FnOnce(&mut TranscriptView, Scene)) -> Outcome {
    app.read(call.slot, action).and(DONE)
}

fn done_or_say(app: &mut App, done: bool, otherwise: &str) -> Outcome {
    if !done {
        app.notify(Level::Info, otherwise);
    }
    DONE
}

fn turn_page(app: &mut App, call: &Call, by: i32) -> Outcome {
    let found = app.read(call.slot, |view, scene| view.turn_page(scene, by))?;
    done_or_say(app, found, "No tool result is in view")
}

fn reveal(app: &mut App, call: &Call) -> Outcome {
    #[derive(Deserialize)]
    struct Args {
        call: String,
    }
    let transcript = &app.tab(call.slot)?.session.transcript;
    let id = transcript
        .entry_of_call(&call.args::<Args>()?.call)
        .context("That tool call is not in this session")?;
    act(app, call, |view, scene| view.reveal(scene, id))
}

fn open_search(app: &mut App, call: &Call) -> Outcome {
    app.tab(call.slot)?.panels.blur();
    act(app, call, |view, scene| {
        view.open_search(scene.transcript);
        if let Some(query) = view.search_editor().filter(|_| !call.text().is_empty()) {
            query.set_text(call.text());
        }
    })
}

fn deselect(app: &mut App, call: &Call) -> Outcome {
    if app.tab(call.slot)?.transcript.deselect() { DONE } else { Ok(Reply::Declined) }
}

fn copy(
    app: &mut App,
    call: &Call,
    otherwise: &str,
    text: impl FnOnce(&mut TranscriptView, Scene) -> Option<String>,
) -> Outcome {
    let copied = app.read(call.slot, text)?.map(|text| app.terminal.copy(text));
    done_or_say(app, copied.is_some(), otherwise)
}
