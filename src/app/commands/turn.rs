//! Between the composer and the queue.

use anyhow::{bail, ensure};

use super::{Command, run_for};
use crate::app::context::Context;
use crate::app::tab::Tab;
use crate::engine::session::Delivery;
use crate::engine::{Call, CommandResult, DONE, Reply};
use crate::harness::Prompt;
use crate::script::When;
use crate::tr;

pub const COMMANDS: &[Command] = &[
    Command::new("turn.submit", |tab, cx, call| {
        submit(tab.composer.requeue.clone().unwrap_or(Delivery::Queue), tab, cx, call)
    }),
    Command::new("turn.steer", |tab, cx, call| submit(Delivery::Steer, tab, cx, call))
        .title("Steer the running turn")
        .when(When::Draft),
    Command::new("queue.edit", edit_queued)
        .takes("id?: string", "moves that queued message, or the last, to the composer")
        .title("Edit the last queued message"),
];

/// Sends the draft, or runs it if it is a slash command or a `!` line. With no draft, lets held messages go.
fn submit(delivery: Delivery, tab: &mut Tab, cx: &mut Context, call: &Call) -> CommandResult {
    cx.clear_notices();
    ensure!(
        !tab.composer.attachments.is_reading(),
        tr!("An attachment is still being read; send again in a moment")
    );
    let draft = &mut tab.composer.draft;
    let text = draft.text().into_owned();
    if text.trim().is_empty() && draft.images.is_empty() {
        cx.engine.session_mut(tab.session)?.release_held();
        return DONE;
    }
    if draft.is_shell_line() {
        ensure!(call.cause.by_user, tr!("Only you can run a ! line"));
        cx.engine.run_shell(tab.session, &text)?;
        draft.take();
        tab.transcript.view.follow();
        cx.remember(tab.session, &text);
        cx.history.shell_lines.insert(text);
        return DONE;
    }
    // The popup would cover the reason.
    let command = cx.engine.slash_command(tab.session, &text).inspect_err(|_| draft.completion.dismiss())?;
    let Some(binding) = command else {
        let prompt = Prompt { images: draft.images.clone(), ..Prompt::new(&text) };
        cx.engine.submit(tab.session, prompt, delivery)?;
        draft.take();
        draft.images.clear();
        tab.composer.requeue = None;
        tab.transcript.view.follow();
        cx.remember(tab.session, &text);
        return DONE;
    };
    draft.take();
    if binding.command != "app.quit" {
        cx.remember(tab.session, &text);
    }
    // The command's own line is no draft.
    tab.report_status(cx);
    if !run_for(call.cause, &binding, tab, cx) {
        tab.composer.draft.make_way_for(&text);
        bail!(tr!("That command does not apply right now"));
    }
    DONE
}

fn edit_queued(tab: &mut Tab, cx: &mut Context, call: &Call) -> CommandResult {
    let taken = cx.engine.session_mut(tab.session)?.take_queued(call.args["id"].as_str())?;
    let Some((prompt, delivery)) = taken else { return Ok(Reply::Declined) };
    tab.composer.draft.make_way_for(&prompt.text);
    tab.composer.draft.images.extend(prompt.images);
    tab.composer.requeue = Some(delivery);
    DONE
}
