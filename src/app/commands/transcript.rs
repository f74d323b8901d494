//! Commands for reading the transcript: moving, folding, searching and copying.

use anyhow::Context as _;
use serde::Deserialize;

use super::{Command, done_if};
use crate::app::context::Context;
use crate::app::tab::Tab;
use crate::engine::{Call, CommandResult, DONE};
use crate::log::Level;
use crate::render::transcript::{Scene, TranscriptView};
use crate::script::When;
use crate::tr;

pub const COMMANDS: &[Command] = &[
    Command::new("scroll.up", |tab, cx, _| act(tab, cx, |view, scene| view.scroll(scene, -1))),
    Command::new("scroll.down", |tab, cx, _| act(tab, cx, |view, scene| view.scroll(scene, 1))),
    Command::new("scroll.page_up", |tab, cx, _| act(tab, cx, |view, scene| view.scroll_pages(scene, -1)))
        .title("Scroll up a page"),
    Command::new("scroll.page_down", |tab, cx, _| act(tab, cx, |view, scene| view.scroll_pages(scene, 1)))
        .title("Scroll down a page"),
    Command::new("scroll.top", |tab, cx, _| act(tab, cx, |view, scene| view.scroll_to_start(scene)))
        .title("Go to the first message"),
    Command::new("scroll.bottom", |tab, cx, _| act(tab, cx, |view, _| view.follow()))
        .title("Go to the newest message"),
    Command::new("transcript.previous", |tab, cx, _| act(tab, cx, |view, scene| view.step_focus(scene, -1)))
        .title("Focus the previous entry"),
    Command::new("transcript.next", |tab, cx, _| act(tab, cx, |view, scene| view.step_focus(scene, 1)))
        .title("Focus the next entry"),
    Command::new("transcript.reveal", reveal).takes("call: string", "scrolls to the tool call with that id"),
    Command::new("transcript.fold", |tab, cx, _| {
        let found = read(tab, cx, |view, scene| view.toggle_fold(scene))?;
        done_or_say(cx, found, tr!("Nothing in view folds"))
    })
    .title("Fold or open the focused entry"),
    Command::new("transcript.compact", |tab, cx, _| {
        let compact = read(tab, cx, |view, scene| view.toggle_compact(scene))?;
        cx.notify(
            Level::Info,
            if compact { tr!("Tool cards are compact") } else { tr!("Tool cards show previews") },
        );
        DONE
    })
    .title("Toggle compact tool cards"),
    Command::new("transcript.result_up", |tab, cx, _| turn_page(tab, cx, -1))
        .title("Previous page of a tool result"),
    Command::new("transcript.result_down", |tab, cx, _| turn_page(tab, cx, 1))
        .title("Next page of a tool result"),
    Command::new("transcript.clear", |tab, cx, _| act(tab, cx, |view, scene| view.clear(scene.transcript)))
        .title("Clear the display"),
    Command::new("transcript.restore", |tab, cx, _| act(tab, cx, |view, _| view.start_at(None)))
        .title("Show what was cleared from the display"),
    Command::new("search.open", open_search)
        .takes("text?: string, snippet?: string", "searches the transcript, from the match in `snippet`")
        .title("Find in the transcript"),
    Command::new("search.older", |tab, cx, _| {
        act(tab, cx, |view, scene| view.step_match(scene.transcript, -1))
    }),
    Command::new("search.newer", |tab, cx, _| {
        act(tab, cx, |view, scene| view.step_match(scene.transcript, 1))
    }),
    Command::new("search.close", |tab, cx, _| act(tab, cx, |view, _| view.close_search())),
    Command::new("transcript.select_up", |tab, cx, _| {
        act(tab, cx, |view, scene| view.extend_selection(scene, -1))
    })
    .title("Select transcript rows upwards"),
    Command::new("transcript.select_down", |tab, cx, _| {
        act(tab, cx, |view, scene| view.extend_selection(scene, 1))
    })
    .title("Select transcript rows downwards"),
    Command::new("transcript.deselect", |tab, _, _| done_if(tab.transcript.view.deselect())).when(When::Idle),
    Command::new("copy.selection", |tab, cx, _| {
        copy(tab, cx, tr!("Nothing is selected"), |view, scene| view.selected_text(scene))
    })
    .title("Copy the selection"),
    Command::new("copy.visible", |tab, cx, _| {
        copy(tab, cx, tr!("There is nothing to copy"), |view, scene| {
            view.selected_text(scene).or_else(|| view.visible_text(scene))
        })
    })
    .title("Copy the visible transcript"),
    Command::new("copy.message", |tab, cx, _| {
        copy(tab, cx, tr!("There is nothing to copy"), |view, scene| view.message_text(scene))
    })
    .title("Copy the answer or focused entry"),
    Command::new("copy.code", |tab, cx, _| {
        copy(tab, cx, tr!("No code block is in view"), |view, scene| view.next_code(scene))
    })
    .title("Copy a code block"),
    Command::new("transcript.print", |tab, _, _| {
        tab.transcript.is_printing = true;
        DONE
    })
    .title("Write the transcript to the terminal's scrollback"),
];

fn read<T>(
    tab: &mut Tab,
    cx: &Context,
    action: impl FnOnce(&mut TranscriptView, Scene) -> T,
) -> anyhow::Result<T> {
    let (view, scene) =
        tab.transcript.with(&cx.engine.conversation(tab.session)?.session.transcript, &cx.theme);
    Ok(action(view, scene))
}

fn act(tab: &mut Tab, cx: &Context, action: impl FnOnce(&mut TranscriptView, Scene)) -> CommandResult {
    read(tab, cx, action).and(DONE)
}

fn done_or_say(cx: &mut Context, done: bool, otherwise: String) -> CommandResult {
    if !done {
        cx.notify(Level::Info, otherwise);
    }
    DONE
}

fn turn_page(tab: &mut Tab, cx: &mut Context, by: i32) -> CommandResult {
    let found = read(tab, cx, |view, scene| view.turn_page(scene, by))?;
    done_or_say(cx, found, tr!("No tool result is in view"))
}

fn reveal(tab: &mut Tab, cx: &mut Context, call: &Call) -> CommandResult {
    #[derive(Deserialize)]
    struct Args {
        call: String,
    }
    let transcript = &cx.engine.conversation(tab.session)?.session.transcript;
    let id = transcript.entry_of_call(&call.args::<Args>()?.call);
    let id = id.with_context(|| tr!("That tool call is not in this session"))?;
    act(tab, cx, |view, scene| view.reveal(scene, id))
}

fn open_search(tab: &mut Tab, cx: &mut Context, call: &Call) -> CommandResult {
    tab.panels.blur();
    if let Some(snippet) = call.args["snippet"].as_str() {
        return act(tab, cx, |view, _| view.search_at(call.text(), snippet.to_owned()));
    }
    act(tab, cx, |view, scene| {
        view.open_search(scene.transcript);
        if !call.text().is_empty()
            && let Some(query) = view.search_editor()
        {
            query.set_text(call.text());
        }
    })
}

fn copy(
    tab: &mut Tab,
    cx: &mut Context,
    otherwise: String,
    text: impl FnOnce(&mut TranscriptView, Scene) -> Option<String>,
) -> CommandResult {
    let copied = read(tab, cx, text)?.map(|text| cx.terminal.copy(text));
    done_or_say(cx, copied.is_some(), otherwise)
}
