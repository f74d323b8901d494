//! A prompt, from being sent to the end of its turn.

use std::collections::VecDeque;
use std::time::Duration;

use serde_json::{Value, json};

use super::client::Client;
use super::rpc::{AUTH_REQUIRED, CANCELLED, Cause, Failure, Outcome};
use super::session::Session;
use crate::harness::child::json;
use crate::harness::{Prompt, Request, Slot, Update};
use crate::log::{Event, Level, Record, TurnEnd};

/// How long a cancelled turn may take to end before the user gets the session back anyway.
const CANCEL_GRACE: Duration = Duration::from_secs(3);

pub struct Turn {
    /// The id of the `session/prompt` request.
    call: u64,
    /// A prompt enters the log at the first sign that the agent took it. Until then it can be given back.
    undelivered: Option<Prompt>,
    /// The turn's first record, until that too.
    started: Option<Record>,
    /// ACP cannot add to a running prompt, so these follow it at once, within the same turn.
    steering: VecDeque<Prompt>,
    pub cancelled: bool,
    /// Whether a message that came during it could not be read.
    incomplete: bool,
}

impl Session {
    /// Logs the running prompt, if it is not in the log yet.
    pub fn deliver(&mut self) {
        let Some(turn) = &mut self.turn else { return };
        let Some(Prompt { id, text, images }) = turn.undelivered.take() else { return };
        let started = turn.started.take();
        self.translator.settle();
        self.pass_on();
        started.into_iter().for_each(|started| self.record(started));
        let text = text.into();
        let seq = Some(self.translator.prompts.add(None));
        self.record(Record { seq, ..Record::now(Event::User { prompt: Some(id), text, images }) });
    }

    /// Shows where a message could not be read, and keeps its turn from counting as completed.
    pub fn skipped(&mut self, reason: &str) {
        self.deliver();
        self.translator.settle();
        self.pass_on();
        self.record(Record::now(json::unreadable(reason)));
        if let Some(turn) = &mut self.turn {
            turn.incomplete = true;
        }
    }

    pub fn end_turn(&mut self, reason: TurnEnd, error: Option<String>) {
        self.deliver();
        let Some(turn) = self.turn.take() else { return };
        self.translator.finish();
        self.pass_on();
        turn.steering.into_iter().rev().for_each(|prompt| self.give_back(prompt, None));
        let (reason, error) = match reason {
            TurnEnd::Completed if turn.incomplete => (TurnEnd::Failed, Some(json::INCOMPLETE_TURN.into())),
            _ => (reason, error),
        };
        self.record(Record::now(Event::TurnEnded { reason, error }));
    }

    fn give_back(&self, prompt: Prompt, reason: Option<String>) {
        self.send(Update::Returned { prompt: prompt.id, reason });
    }

    /// Undoes a turn whose first prompt the agent never took.
    fn retract(&mut self) -> Option<Prompt> {
        let turn = self.turn.take_if(|turn| turn.started.is_some())?;
        turn.steering.into_iter().rev().for_each(|prompt| self.give_back(prompt, None));
        turn.undelivered
    }
}

impl Client {
    pub fn prompt(&mut self, slot: Slot, prompt: Prompt) {
        let (title, takes_images) = (self.title(), self.can("/promptCapabilities/image"));
        let session = self.session(slot);
        if !prompt.images.is_empty() && !takes_images {
            return session.give_back(prompt, Some(format!("{title} does not take images.")));
        }
        if let Some(reason) = session.blocked.clone() {
            return session.give_back(prompt, Some(reason));
        }
        if session.stopping {
            let reason =
                format!("{title} is still stopping the last turn. Send this again, or restart the agent.");
            return session.give_back(prompt, Some(reason));
        }
        match &mut session.turn {
            Some(turn) => turn.steering.push_back(prompt),
            None => {
                let started = Some(Record::now(Event::TurnStarted));
                let steering = VecDeque::new();
                session.turn = Some(Turn {
                    call: 0,
                    undelivered: None,
                    started,
                    steering,
                    cancelled: false,
                    incomplete: false,
                });
                self.send_prompt(slot, prompt);
            }
        }
    }

    fn send_prompt(&mut self, slot: Slot, prompt: Prompt) {
        let text = (!prompt.text.is_empty()).then(|| json!({ "type": "text", "text": prompt.text }));
        let images = prompt
            .images
            .iter()
            .map(|image| json!({ "type": "image", "mimeType": image.media_type, "data": image.data }));
        let blocks: Vec<_> = text.into_iter().chain(images).collect();
        let params = json!({ "sessionId": self.session(slot).id(), "prompt": blocks });
        let call =
            self.rpc.call("session/prompt", params, move |client, outcome| client.prompted(slot, outcome));
        if let Some(turn) = &mut self.session(slot).turn {
            (turn.call, turn.undelivered) = (call, Some(prompt));
        }
    }

    fn prompted(&mut self, slot: Slot, outcome: Outcome) {
        self.withdraw(|ask| ask.slot == slot);
        let Some(session) = self.sessions.get_mut(&slot) else { return };
        let Some(&Turn { call, cancelled, .. }) = session.turn.as_ref() else { return };
        match outcome {
            Ok(reply) => self.stopped(slot, &reply, cancelled),
            Err(Failure { cause: Cause::Silence, .. }) => {
                session.end_turn(TurnEnd::Cancelled, None);
                session.stopping = true;
                self.rpc.expect(call, move |client, _| {
                    client.sessions.entry(slot).and_modify(|session| session.stopping = false);
                });
            }
            Err(Failure { cause, .. }) if cancelled || cause == Cause::Code(CANCELLED) => {
                session.end_turn(TurnEnd::Cancelled, None);
            }
            Err(Failure { cause, message }) => {
                if matches!(cause, Cause::Unsent | Cause::Code(AUTH_REQUIRED))
                    && let Some(prompt) = session.retract()
                {
                    return match cause {
                        Cause::Unsent => session.give_back(prompt, Some(message)),
                        _ => self.sign_in_and_send(slot, prompt, message),
                    };
                }
                let reason =
                    if cause == Cause::Disconnected { TurnEnd::Interrupted } else { TurnEnd::Failed };
                session.end_turn(reason, Some(message));
            }
        }
    }

    fn stopped(&mut self, slot: Slot, reply: &Value, cancelled: bool) {
        let session = self.session(slot);
        session.deliver();
        session.count(&reply["usage"]);
        let failure = match reply["stopReason"].as_str().unwrap_or_default() {
            stop if cancelled || stop == "cancelled" => return session.end_turn(TurnEnd::Cancelled, None),
            "max_tokens" => "The answer reached the model's limit of tokens.",
            "max_turn_requests" => "The turn reached the agent's limit of steps.",
            "refusal" => "The model refused to go on.",
            _ => {
                return match session.turn.as_mut().and_then(|turn| turn.steering.pop_front()) {
                    Some(next) => self.send_prompt(slot, next),
                    None => session.end_turn(TurnEnd::Completed, None),
                };
            }
        };
        let detail = super::text(&reply["_meta"]["dtui"]["reason"]);
        session.end_turn(TurnEnd::Failed, Some(detail.unwrap_or_else(|| failure.into())));
    }

    fn sign_in_and_send(&mut self, slot: Slot, prompt: Prompt, reason: String) {
        self.sign_in(slot, reason, move |client, signed_in| {
            let Some(session) = client.sessions.get_mut(&slot) else { return };
            match signed_in {
                Ok(()) => {
                    session.note(Level::Success, "Signed in.");
                    session.waiting.push_front(Request::Prompt { prompt, steer: false });
                    client.proceed(slot);
                }
                Err(reason) => session.give_back(prompt, Some(reason)),
            }
        });
    }

    pub fn cancel(&mut self, slot: Slot) {
        let Some(session) = self.sessions.get_mut(&slot) else { return };
        for request in std::mem::take(&mut session.waiting) {
            match request {
                Request::Prompt { prompt, .. } => session.give_back(prompt, None),
                request => session.waiting.push_back(request),
            }
        }
        if let Some(turn) = &mut session.turn {
            turn.cancelled = true;
            self.rpc.limit(turn.call, CANCEL_GRACE);
            self.rpc.notify("session/cancel", json!({ "sessionId": session.id() }));
        }
        if let Some(call) = session.signing_in {
            self.rpc.limit(call, Duration::ZERO);
        }
        self.withdraw(|ask| ask.slot == slot);
    }
}
