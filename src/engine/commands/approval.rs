//! Answering an approval. Each answer is for one request: the one that it names, or the one that led to the call.

use anyhow::{Context, bail, ensure};
use serde::Deserialize;

use super::Command;
use crate::engine::call::{Call, CommandResult, DONE};
use crate::engine::session::Delivery;
use crate::engine::state::Engine;
use crate::harness::{Prompt, SessionId};
use crate::log::{Answer, Approval, AskKind, ChoiceKind};
use crate::script::When;
use crate::tr;

pub const COMMANDS: &[Command] = &[
    Command::new("approval.allow", |engine, call| first_of(engine, call, ChoiceKind::AllowOnce))
        .takes("id?: integer, unattended?: boolean", "allows a request once")
        .title("Allow the request")
        .when(When::Approval),
    Command::new("approval.reject", |engine, call| first_of(engine, call, ChoiceKind::RejectOnce))
        .takes(
            "id?: integer, reason?: string, unattended?: boolean",
            "rejects a request once, and tells the agent the `reason`",
        )
        .title("Reject the request")
        .when(When::Approval),
    Command::new("approval.always", |engine, call| first_of(engine, call, ChoiceKind::AllowAlways))
        .takes("id?: integer, unattended?: boolean", "allows a request and those like it")
        .when(When::Approval),
    Command::new("approval.never", |engine, call| first_of(engine, call, ChoiceKind::RejectAlways))
        .takes("id?: integer, reason?: string, unattended?: boolean", "rejects a request and those like it")
        .when(When::Approval),
    Command::new("approval.choose", numbered)
        .takes(
            "number: integer, id?: integer, unattended?: boolean",
            "answers a request with the choice at that place",
        )
        .when(When::Approval),
];

#[derive(Deserialize)]
struct Args {
    /// From the event of `approval.asked`.
    id: Option<u64>,
    /// Whether it may be answered with nobody at the keyboard.
    #[serde(default)]
    unattended: bool,
    /// For `approval.choose`: the choice's place in the request, from 1.
    number: Option<usize>,
    /// Why it is rejected, for the agent.
    #[serde(default)]
    reason: String,
}

fn first_of(engine: &mut Engine, call: &Call, kind: ChoiceKind) -> CommandResult {
    answer(engine, call, |approval| match approval.first_of(kind) {
        Some(at) => Some(Answer::Choice(approval.choices[at].id.clone())),
        None => (kind == ChoiceKind::RejectOnce).then(|| approval.rejection()),
    })
}

fn numbered(engine: &mut Engine, call: &Call) -> CommandResult {
    let number = call.args::<Args>()?.number;
    answer(engine, call, |approval| {
        Some(Answer::Choice(approval.choices.get(number?.checked_sub(1)?)?.id.clone()))
    })
}

fn answer(
    engine: &mut Engine,
    call: &Call,
    choose: impl FnOnce(&Approval) -> Option<Answer>,
) -> CommandResult {
    let Args { id, unattended, reason, .. } = call.args()?;
    let id =
        id.or(call.cause.ask).with_context(|| tr!("Which request? Give the id that approval.asked had"))?;
    let asks = engine.conversation(call.session)?.session.asks();
    let Some(AskKind::Approval(approval)) = asks.iter().find(|ask| ask.id == id).map(|ask| &ask.kind) else {
        bail!(tr!("That request no longer waits for approval"));
    };
    ensure!(
        engine.attended || unattended,
        tr!("With nobody at the keyboard, only a call with unattended = true answers an approval")
    );
    let answer = choose(approval).with_context(|| tr!("The agent does not offer that choice"))?;
    ensure!(reason.is_empty() || approval.is_rejected_by(&answer), tr!("Only a rejection takes a reason"));
    engine.answer_with_reason(call.session, id, answer, &reason)?;
    DONE
}

impl Engine {
    /// Answers an ask. No agent takes a `reason` with the answer, so one steers the turn, just ahead of it.
    pub fn answer_with_reason(
        &mut self,
        session: SessionId,
        ask: u64,
        answer: Answer,
        reason: &str,
    ) -> anyhow::Result<()> {
        if reason.trim().is_empty() {
            self.session_mut(session)?.answer(ask, answer);
            return Ok(());
        }
        let prompt = Prompt::new(tr!("I rejected that: %s", reason.trim()));
        let id = prompt.id.clone();
        self.submit(session, prompt, Delivery::Steer)?;
        self.session_mut(session)?.answer_after(id, ask, answer);
        Ok(())
    }
}
