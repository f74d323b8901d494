//! Answering questions, giving the reason for a rejection, and reading a long ask.

use anyhow::{Context as _, ensure};

use super::Command;
use crate::app::asks::{Asking, Form};
use crate::app::context::Context;
use crate::app::tab::Tab;
use crate::composer::Editor;
use crate::engine::{Call, CommandResult, DONE, Reply};
use crate::log::Answer;
use crate::tr;

pub const COMMANDS: &[Command] = &[
    Command::new("question.next", |tab, cx, _| fill(tab, cx, |form| form.move_cursor(1))),
    Command::new("question.previous", |tab, cx, _| fill(tab, cx, |form| form.move_cursor(-1))),
    Command::new("question.forward", |tab, cx, _| fill(tab, cx, |form| form.turn_page(1))),
    Command::new("question.back", |tab, cx, _| fill(tab, cx, |form| form.turn_page(-1))),
    Command::new("question.toggle", |tab, cx, _| {
        if asking(tab)?.form.as_ref().is_some_and(Form::is_writing) {
            return Ok(Reply::Declined);
        }
        fill(tab, cx, Form::toggle)
    }),
    Command::new("question.accept", |tab, cx, call| {
        let id = answerable(tab, cx, call)?;
        let mut replies = None;
        fill(tab, cx, |form| replies = form.accept())?;
        if let Some(replies) = replies {
            cx.engine.session_mut(tab.session)?.answer(id, Answer::Questions(replies));
        }
        DONE
    })
    .takes("id?: integer", "takes the answer that is filled in"),
    Command::new("question.dismiss", |tab, cx, call| {
        let id = answerable(tab, cx, call)?;
        let answer = Answer::Dismissed("the user dismissed the question without answering".into());
        cx.engine.session_mut(tab.session)?.answer(id, answer);
        DONE
    })
    .takes("id?: integer", "leaves a question unanswered"),
    Command::new("rejection.explain", explain),
    Command::new("rejection.send", reject),
    Command::new("rejection.cancel", |tab, _, _| {
        asking(tab)?.reason = None;
        DONE
    }),
    Command::new("ask.show_whole_call", |tab, cx, _| {
        let asking = asking(tab)?;
        asking.shows_whole_call = !asking.shows_whole_call;
        asking.describe(&cx.theme);
        DONE
    }),
    Command::new("ask.scroll_up", |tab, _, _| scroll(tab, -1)),
    Command::new("ask.scroll_down", |tab, _, _| scroll(tab, 1)),
];

fn asking(tab: &mut Tab) -> anyhow::Result<&mut Asking> {
    tab.ask.asking.as_mut().with_context(|| tr!("Nothing waits for an answer"))
}

/// The id of the ask in view, if it is the one that `call` was made for.
fn answerable(tab: &mut Tab, cx: &Context, call: &Call) -> anyhow::Result<u64> {
    ensure!(cx.engine.attended, tr!("Nothing is answered while nobody is attached"));
    let id = asking(tab)?.ask.id;
    ensure!(call.args["id"].as_u64().or(call.cause.ask) == Some(id), tr!("That question is no longer open"));
    Ok(id)
}

/// Opens the field for the reason. An open completion keeps the key, which it shares.
fn explain(tab: &mut Tab, _: &mut Context, _: &Call) -> CommandResult {
    if tab.composer.draft.completion.is_open() || asking(tab)?.approval().is_none() {
        return Ok(Reply::Declined);
    }
    asking(tab)?.reason.get_or_insert_with(|| Editor::field(false));
    DONE
}

fn reject(tab: &mut Tab, cx: &mut Context, call: &Call) -> CommandResult {
    let (id, session) = (answerable(tab, cx, call)?, tab.session);
    let asking = asking(tab)?;
    let Some((approval, reason)) = asking.approval().zip(asking.reason.as_ref()) else {
        return Ok(Reply::Declined);
    };
    cx.engine.answer_with_reason(session, id, approval.rejection(), reason.text())?;
    asking.reason = None;
    DONE
}

fn fill(tab: &mut Tab, cx: &Context, change: impl FnOnce(&mut Form)) -> CommandResult {
    let asking = asking(tab)?;
    let form = asking.form.as_mut().with_context(|| tr!("No question is open"))?;
    let page = form.progress();
    change(form);
    if form.progress() != page {
        asking.describe(&cx.theme);
    }
    DONE
}

fn scroll(tab: &mut Tab, pages: i32) -> CommandResult {
    let asking = asking(tab)?;
    // The keys are then the transcript's, which may hold what the user needs to decide.
    if !asking.scrolls {
        return Ok(Reply::Declined);
    }
    asking.details.page(pages);
    DONE
}
