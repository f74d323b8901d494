//! A prompt, from being sent to the end of its turn, and the sign-in that it may need first.

use std::time::Duration;

use serde_json::{Value, json};

use super::auth;
use super::client::{Client, ProcessState, StopReason};
use super::fields::{items, text};
use super::rpc::{AUTH_REQUIRED, CANCELLED, Cause, Failure, RpcResult};
use super::session::Turn;
use crate::harness::{Login, Prompt, Request, SessionId, Update};
use crate::log::{Answer, Ask, Event, Level, Record, TurnEnd};
use crate::tr;

/// How long a cancelled turn may take to end before the user gets the session back anyway.
const CANCEL_GRACE: Duration = Duration::from_secs(3);

impl Client {
    pub fn prompt(&mut self, session_id: SessionId, prompt: Prompt) {
        let (title, takes_images) = (self.title(), self.can("/promptCapabilities/image"));
        let session = self.session(session_id);
        if !prompt.images.is_empty() && !takes_images {
            return session.return_prompt(prompt, Some(tr!("%s does not take images.", title)));
        }
        if let Some(reason) = session.blocked.clone() {
            return session.return_prompt(prompt, Some(reason));
        }
        if session.stopping {
            let reason =
                tr!("%s is still stopping the last turn. Send this again, or restart the agent.", title);
            return session.return_prompt(prompt, Some(reason));
        }
        match &mut session.turn {
            Some(turn) => turn.steering.push_back(prompt),
            None => {
                let started = Some(Record::now(Event::TurnStarted));
                session.turn = Some(Turn { started, ..Turn::default() });
                self.send_prompt(session_id, prompt);
            }
        }
    }

    fn send_prompt(&mut self, session_id: SessionId, prompt: Prompt) {
        let text = (!prompt.text.is_empty()).then(|| json!({ "type": "text", "text": prompt.text }));
        let images = prompt
            .images
            .iter()
            .map(|image| json!({ "type": "image", "mimeType": image.media_type, "data": image.data }));
        let blocks: Vec<_> = text.into_iter().chain(images).collect();
        let params = json!({ "sessionId": self.session(session_id).id(), "prompt": blocks });
        let call = self
            .rpc
            .call("session/prompt", params, move |client, outcome| client.prompted(session_id, outcome));
        if let Some(turn) = &mut self.session(session_id).turn {
            (turn.call, turn.undelivered) = (call, Some(prompt));
        }
    }

    fn prompted(&mut self, session_id: SessionId, outcome: RpcResult) {
        self.withdraw(Some(session_id));
        let Some(session) = self.sessions.get_mut(&session_id) else { return };
        let Some(&Turn { call, cancelled, .. }) = session.turn.as_ref() else { return };
        match outcome {
            Ok(reply) => self.stopped(session_id, &reply, cancelled),
            Err(Failure { cause: Cause::Timeout, .. }) => {
                session.end_turn(TurnEnd::Cancelled, None);
                session.stopping = true;
                self.rpc.expect(call, move |client, _| {
                    client.sessions.entry(session_id).and_modify(|session| session.stopping = false);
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
                        Cause::Unsent => session.return_prompt(prompt, Some(message)),
                        _ => self.sign_in_and_send(session_id, prompt, message),
                    };
                }
                let reason =
                    if cause == Cause::Disconnected { TurnEnd::Interrupted } else { TurnEnd::Failed };
                session.end_turn(reason, Some(message));
            }
        }
    }

    fn stopped(&mut self, session_id: SessionId, reply: &Value, cancelled: bool) {
        let session = self.session(session_id);
        session.deliver();
        session.add_usage(&reply["usage"]);
        let failure = match reply["stopReason"].as_str().unwrap_or_default() {
            stop if cancelled || stop == "cancelled" => return session.end_turn(TurnEnd::Cancelled, None),
            "max_tokens" => tr!("The answer reached the model's limit of tokens."),
            "max_turn_requests" => tr!("The turn reached the agent's limit of steps."),
            "refusal" => tr!("The model refused to go on."),
            _ => {
                return match session.turn.as_mut().and_then(|turn| turn.steering.pop_front()) {
                    Some(next) => self.send_prompt(session_id, next),
                    None => session.end_turn(TurnEnd::Completed, None),
                };
            }
        };
        let detail = text(&reply["_meta"]["dtui"]["reason"]);
        session.end_turn(TurnEnd::Failed, Some(detail.unwrap_or(failure)));
    }

    fn sign_in_and_send(&mut self, session_id: SessionId, prompt: Prompt, reason: String) {
        self.sign_in(session_id, reason, move |client, signed_in| {
            let Some(session) = client.sessions.get_mut(&session_id) else { return };
            match signed_in {
                Ok(()) => {
                    session.note(Level::Success, &tr!("Signed in."));
                    session.waiting.push_front(Request::Prompt { prompt, steer: false });
                    client.serve_waiting(session_id);
                }
                Err(reason) => session.return_prompt(prompt, Some(reason)),
            }
        });
    }

    pub fn cancel(&mut self, session_id: SessionId) {
        let Some(session) = self.sessions.get_mut(&session_id) else { return };
        for request in std::mem::take(&mut session.waiting) {
            match request {
                Request::Prompt { prompt, .. } => session.return_prompt(prompt, None),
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
        self.withdraw(Some(session_id));
    }

    /// `then` gets `reason` back if there is no way to sign in.
    pub fn sign_in(
        &mut self,
        session_id: SessionId,
        reason: String,
        then: impl FnOnce(&mut Self, Result<(), String>) + 'static,
    ) {
        let methods = items(&self.agent["authMethods"]).to_vec();
        if methods.is_empty() {
            return then(self, Err(reason));
        }
        let kind = auth::question(&self.title(), &methods);
        let update = |id| Update::Asked(Ask { id, kind });
        self.asks.ask(session_id, update, move |client, answer| match auth::chosen(&methods, answer) {
            None => then(client, Err(tr!("You are not signed in."))),
            Some(method) if method["type"] == "terminal" => client.run_login(session_id, method, then),
            Some(method) => {
                client.session(session_id).note(Level::Info, &tr!("Signing in: %s", auth::label(method)));
                let params = json!({ "methodId": method["id"] });
                let call = client.rpc.call("authenticate", params, |client, outcome| {
                    let result = outcome.map_err(|failure| tr!("Signing in failed: %s", failure.message));
                    then(client, result.map(drop));
                });
                client.session(session_id).signing_in = Some(call);
            }
        });
    }

    fn run_login(
        &mut self,
        session_id: SessionId,
        method: &Value,
        then: impl FnOnce(&mut Self, Result<(), String>) + 'static,
    ) {
        let command = (self.program)(&self.launch, &self.report);
        let login =
            match command.and_then(|command| auth::login(&command, self.launch.spec.env.clone(), method)) {
                Ok(login) => login,
                Err(reason) => return then(self, Err(reason)),
            };
        let update = |ask| Update::Login(Login { ask, ..login });
        self.asks.ask(session_id, update, move |client, answer| match answer {
            Some(Answer::Choice(_)) => {
                // What `then` asks for waits for the new process.
                client.state = ProcessState::Starting;
                client.stop = Some(StopReason::Restart);
                then(client, Ok(()));
            }
            Some(Answer::Dismissed(reason)) => then(client, Err(tr!("Signing in failed: %s", reason))),
            _ => then(client, Err(tr!("You are not signed in."))),
        });
    }
}
