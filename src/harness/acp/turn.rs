//! A prompt, from being sent to the end of its turn.

use std::time::Duration;

use serde_json::{Value, json};

use super::fields::text;
use super::rpc::{AUTH_REQUIRED, CANCELLED, Cause, Failure, Rpc, RpcResult};
use super::session::{Session, Turn};
use crate::harness::{Prompt, Request};
use crate::log::{Event, Record, TurnEnd};
use crate::tr;

/// How long a cancelled turn may take to end before the user gets the session back anyway.
const CANCEL_GRACE: Duration = Duration::from_secs(3);

/// What is left to do after the reply to a prompt.
pub enum Next {
    Send(Prompt),
    SignIn(Prompt, String),
    /// The session is stopping until this call gets its late reply.
    AwaitStop(u64),
}

/// Returns `prompt` if it starts a turn. Otherwise it waits in the running turn, or goes back to the user.
pub fn start(session: &mut Session, prompt: Prompt, agent: &str, takes_images: bool) -> Option<Prompt> {
    if !prompt.images.is_empty() && !takes_images {
        session.return_prompt(prompt, Some(tr!("%s does not take images.", agent)));
    } else if let Some(reason) = session.blocked.clone() {
        session.return_prompt(prompt, Some(reason));
    } else if session.stopping {
        let reason = tr!("%s is still stopping the last turn. Send this again, or restart the agent.", agent);
        session.return_prompt(prompt, Some(reason));
    } else if let Some(turn) = &mut session.turn {
        turn.steering.push_back(prompt);
    } else {
        let started = Some(Record::now(Event::TurnStarted));
        session.turn = Some(Turn { started, model: session.settings.model(), ..Turn::default() });
        return Some(prompt);
    }
    None
}

pub fn send<C>(
    session: &mut Session,
    rpc: &mut Rpc<C>,
    prompt: Prompt,
    then: impl FnOnce(&mut C, RpcResult) + 'static,
) {
    let text = (!prompt.text.is_empty()).then(|| json!({ "type": "text", "text": prompt.text }));
    let images = prompt
        .images
        .iter()
        .map(|image| json!({ "type": "image", "mimeType": image.media_type, "data": image.data }));
    let blocks: Vec<_> = text.into_iter().chain(images).collect();
    let call = rpc.call("session/prompt", json!({ "sessionId": session.id(), "prompt": blocks }), then);
    if let Some(turn) = &mut session.turn {
        (turn.call, turn.undelivered) = (call, Some(prompt));
    }
}

pub fn replied(session: &mut Session, outcome: RpcResult) -> Option<Next> {
    let &Turn { call, cancelled, .. } = session.turn.as_ref()?;
    match outcome {
        Ok(reply) => return stopped(session, &reply, cancelled).map(Next::Send),
        Err(Failure { cause: Cause::Timeout, .. }) => {
            session.end_turn(TurnEnd::Cancelled, None);
            session.stopping = true;
            return Some(Next::AwaitStop(call));
        }
        Err(Failure { cause: Cause::Code(CANCELLED), .. }) if !cancelled => {
            return stopped(session, &json!({ "stopReason": "cancelled" }), cancelled).map(Next::Send);
        }
        Err(_) if cancelled => {
            session.end_turn(TurnEnd::Cancelled, None);
        }
        Err(Failure { cause, message }) => {
            let is_unsent = matches!(cause, Cause::Unsent | Cause::Code(AUTH_REQUIRED));
            let retracted = if is_unsent { session.retract() } else { None };
            match (retracted, cause) {
                (Some(prompt), Cause::Unsent) => session.return_prompt(prompt, Some(message)),
                (Some(prompt), _) => return Some(Next::SignIn(prompt, message)),
                (None, Cause::Disconnected) => session.end_turn(TurnEnd::Interrupted, Some(message)),
                (None, _) => session.end_turn(TurnEnd::Failed, Some(message)),
            }
        }
    }
    None
}

/// Ends the turn, unless it goes on with the prompt that is returned.
fn stopped(session: &mut Session, reply: &Value, cancelled: bool) -> Option<Prompt> {
    session.deliver();
    session.add_usage(&reply["usage"]);
    let failed = |reason| (TurnEnd::Failed, Some(text(&reply["_meta"]["dtui"]["reason"]).unwrap_or(reason)));
    let (end, error) = match reply["stopReason"].as_str().unwrap_or_default() {
        _ if cancelled => (TurnEnd::Cancelled, None),
        "max_tokens" => failed(tr!("The answer reached the model's limit of tokens.")),
        "max_turn_requests" => failed(tr!("The turn reached the agent's limit of steps.")),
        "refusal" => failed(tr!("The model refused to go on.")),
        stop => match session.turn.as_mut().and_then(|turn| turn.steering.pop_front()) {
            Some(next) => return Some(next),
            None if stop == "cancelled" => (TurnEnd::Cancelled, None),
            None => (TurnEnd::Completed, None),
        },
    };
    session.end_turn(end, error);
    None
}

/// Stops the running prompt if a steer waits behind it, and says whether one does. A steer that comes with a
/// rejection says why, and the agent should not try another way before it has read that.
pub fn hasten_steer<C>(session: &Session, rpc: &Rpc<C>) -> bool {
    let waits = session.turn.as_ref().is_some_and(|turn| !turn.steering.is_empty());
    if waits {
        rpc.notify("session/cancel", json!({ "sessionId": session.id() }));
    }
    waits
}

pub fn cancel<C>(session: &mut Session, rpc: &mut Rpc<C>) {
    for request in std::mem::take(&mut session.waiting) {
        match request {
            Request::Prompt { prompt, .. } => session.return_prompt(prompt, None),
            request => session.waiting.push_back(request),
        }
    }
    if let Some(turn) = &mut session.turn {
        turn.cancelled = true;
        rpc.limit(turn.call, CANCEL_GRACE);
        rpc.notify("session/cancel", json!({ "sessionId": session.id() }));
    }
    if let Some(call) = session.signing_in {
        rpc.limit(call, Duration::ZERO);
    }
}
