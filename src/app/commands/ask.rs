//! Answering approvals and questions.

use anyhow::{Context, ensure};

use super::{Call, Command, DONE, Outcome};
use crate::app::App;
use crate::app::asks::Form;
use crate::log::{Answer, AskKind, ChoiceKind};
use crate::script::When;

pub const COMMANDS: &[Command] = &[
    Command::new("approval.allow", |app, call| choose(app, call, ChoiceKind::AllowOnce))
        .title("Allow the request")
        .when(When::Approval),
    Command::new("approval.reject", |app, call| choose(app, call, ChoiceKind::RejectOnce))
        .title("Reject the request")
        .when(When::Approval),
    Command::new("approval.always", |app, call| choose(app, call, ChoiceKind::AllowAlways))
        .when(When::Approval),
    Command::new("approval.never", |app, call| choose(app, call, ChoiceKind::RejectAlways))
        .when(When::Approval),
    Command::new("question.next", |app, call| fill(app, call, |form| form.move_cursor(1))),
    Command::new("question.previous", |app, call| fill(app, call, |form| form.move_cursor(-1))),
    Command::new("question.forward", |app, call| fill(app, call, |form| form.turn_page(1))),
    Command::new("question.back", |app, call| fill(app, call, |form| form.turn_page(-1))),
    Command::new("question.toggle", toggle),
    Command::new("question.accept", accept),
    Command::new("question.dismiss", |app, call| {
        answer(app, call, Answer::Dismissed("the user dismissed the question without answering".into()))
    }),
    Command::new("ask.scroll_up", |app, call| scroll(app, call, -1)),
    Command::new("ask.scroll_down", |app, call| scroll(app, call, 1)),
];

fn choose(app: &mut App, call: &Call, kind: ChoiceKind) -> Outcome {
    let asking = app.tab(call.slot)?.asking.as_ref().map(|asking| &asking.ask.kind);
    let Some(AskKind::Approval(approval)) = asking else { anyhow::bail!("Nothing waits for approval") };
    match approval.choices.iter().find(|choice| choice.kind == kind) {
        Some(choice) => {
            let choice = Answer::Choice(choice.id.clone());
            answer(app, call, choice)
        }
        None if kind == ChoiceKind::RejectOnce => {
            answer(app, call, Answer::Dismissed("the user said no".into()))
        }
        None => anyhow::bail!("The agent does not offer that choice"),
    }
}

fn answer(app: &mut App, call: &Call, answer: Answer) -> Outcome {
    ensure!(app.terminal.is_attached(), "Nothing is answered while nobody is attached");
    let tab = app.tab(call.slot)?;
    let asking = tab.asking.take().context("Nothing waits for an answer")?;
    tab.session.answer(&asking.ask.id, answer);
    app.typed_at = None;
    DONE
}

fn form<'a>(app: &'a mut App, call: &Call) -> anyhow::Result<&'a mut Form> {
    app.tab(call.slot)?.asking.as_mut().and_then(|asking| asking.form.as_mut()).context("No question is open")
}

fn fill(app: &mut App, call: &Call, change: impl FnOnce(&mut Form)) -> Outcome {
    let theme = app.theme.clone();
    let form = form(app, call)?;
    let page = form.progress();
    change(form);
    if form.progress() != page
        && let Some(asking) = &mut app.tab(call.slot)?.asking
    {
        asking.describe(&theme);
    }
    DONE
}

fn toggle(app: &mut App, call: &Call) -> Outcome {
    if form(app, call)?.is_writing() {
        return Ok(super::Reply::Declined);
    }
    fill(app, call, Form::toggle)
}

fn accept(app: &mut App, call: &Call) -> Outcome {
    let mut replies = None;
    fill(app, call, |form| replies = form.accept())?;
    replies.map_or(DONE, |replies| answer(app, call, Answer::Questions(replies)))
}

fn scroll(app: &mut App, call: &Call, pages: i32) -> Outcome {
    let asking = app.tab(call.slot)?.asking.as_mut().context("Nothing waits for an answer")?;
    // The keys are then the transcript's, which may hold what the user needs to decide.
    if !asking.scrolls {
        return Ok(super::Reply::Declined);
    }
    asking.details.page(pages);
    DONE
}
