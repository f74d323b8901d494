//! The agent's requests that a person answers: permissions and elicitations.

use serde::Deserialize;
use serde_json::{Value, json};

use super::client::Client;
use super::form::Form;
use super::rpc::{CANCELLED, Failure, INVALID_PARAMS};
use super::{items, text};
use crate::harness::{Report, Slot, Update};
use crate::log::{
    Answer, Approval, Ask, AskKind, Choice, ChoiceKind, Level, Question, QuestionOption, Reply,
};

const OPENED: &str = "I will open it";

/// Gets `None` if the ask was withdrawn.
type Then = Box<dyn FnOnce(&mut Client, Option<Answer>)>;

pub struct OpenAsk {
    id: String,
    pub slot: Slot,
    /// The id of the agent's request, and the `elicitationId` of a link.
    request: Option<Value>,
    link: Option<Value>,
    then: Then,
}

impl Client {
    /// Sends the update that `show` makes of a new id, and waits for the answer to that id.
    pub fn wait_for_user(
        &mut self,
        slot: Slot,
        show: impl FnOnce(String) -> Update,
        then: impl FnOnce(&mut Self, Option<Answer>) + 'static,
    ) {
        let id = uuid::Uuid::new_v4().to_string();
        self.asks.push(OpenAsk { id: id.clone(), slot, request: None, link: None, then: Box::new(then) });
        self.report.send(Report::Session(slot, show(id)));
    }

    /// Asks on behalf of the agent's `request`.
    fn relay(
        &mut self,
        slot: Slot,
        request: &Value,
        link: Option<Value>,
        kind: AskKind,
        then: impl FnOnce(&mut Self, Option<Answer>) + 'static,
    ) {
        self.wait_for_user(slot, |id| Update::Asked(Ask { id, kind }), then);
        if let Some(ask) = self.asks.last_mut() {
            (ask.request, ask.link) = (Some(request.clone()), link);
        }
    }

    pub fn answered(&mut self, id: &str, answer: Answer) {
        if let Some(at) = self.asks.iter().position(|ask| ask.id == id) {
            (self.asks.remove(at).then)(self, Some(answer));
        }
    }

    fn take_asks(&mut self, which: impl Fn(&OpenAsk) -> bool) -> Vec<OpenAsk> {
        let taken: Vec<_> = self.asks.extract_if(.., |ask| which(ask)).collect();
        taken
            .iter()
            .for_each(|ask| self.report.send(Report::Session(ask.slot, Update::Withdrawn(ask.id.clone()))));
        taken
    }

    pub fn withdraw(&mut self, which: impl Fn(&OpenAsk) -> bool) {
        self.take_asks(which).into_iter().for_each(|ask| (ask.then)(self, None));
    }

    pub fn request_cancelled(&mut self, request: &Value) {
        let asked = !self.take_asks(|ask| ask.request.as_ref() == Some(request)).is_empty();
        if asked || self.terminals.stop_waiting(request) {
            self.rpc.respond(request, Err(Failure::new(CANCELLED, "Cancelled")));
        }
    }

    /// The user has been to the link without saying so.
    pub fn elicitation_completed(&mut self, link: &Value) {
        for request in
            self.take_asks(|ask| ask.link.as_ref() == Some(link)).into_iter().filter_map(|ask| ask.request)
        {
            self.rpc.respond(&request, Ok(json!({ "action": "accept" })));
        }
    }

    fn is_listening(&self, slot: &Slot) -> bool {
        self.sessions.get(slot).is_some_and(|session| !session.is_muted())
    }

    pub fn ask_permission(
        &mut self,
        slot: Option<Slot>,
        request: &Value,
        params: &Value,
    ) -> Result<Option<Value>, Failure> {
        let Some(slot) = slot.filter(|slot| self.is_listening(slot)) else { return Ok(Some(decision(None))) };
        let choices: Vec<_> = items(&params["options"]).iter().filter_map(choice).collect();
        let session = self.session(slot);
        session.deliver();
        session.translator.call(&params["toolCall"]);
        session.pass_on();
        let call = session.translator.calls.get(&params["toolCall"]).filter(|_| !choices.is_empty());
        let call =
            call.ok_or(Failure::new(INVALID_PARAMS, "a permission request needs a toolCallId and options"))?;
        // An approval shows the whole input, so a reason that is one of the arguments would be there twice.
        let reason =
            call.description.clone().filter(|reason| !call.input.read().contains(&json!(reason).to_string()));
        self.ask_approval(slot, request.clone(), Approval { reason, call, choices });
        Ok(None)
    }

    fn ask_approval(&mut self, slot: Slot, request: Value, approval: Approval) {
        self.relay(
            slot,
            &request.clone(),
            None,
            AskKind::Approval(approval.clone()),
            move |client, answer| {
                let chosen = answer.and_then(|answer| match answer {
                    Answer::Choice(chosen) => approval.choices.iter().find(|choice| choice.id == chosen),
                    _ => approval.choices.iter().find(|choice| choice.kind == ChoiceKind::RejectOnce),
                });
                let result = decision(chosen);
                let allowed = chosen
                    .filter(|choice| matches!(choice.kind, ChoiceKind::AllowOnce | ChoiceKind::AllowAlways));
                let phrase = allowed
                    .and_then(|choice| client.sessions.get(&slot)?.settings.consent_for_approval(&choice.id));
                match phrase {
                    Some(phrase) => client.ask_consent(slot, request, approval, phrase, result),
                    None => client.rpc.respond(&request, Ok(result)),
                }
            },
        );
    }

    /// Responds with `result` if the user types `phrase`, and otherwise goes back to the approval.
    fn ask_consent(&mut self, slot: Slot, request: Value, approval: Approval, phrase: String, result: Value) {
        let text =
            format!("This may leave the agent with no sandbox or approvals. Type \"{phrase}\" to go on.");
        let question = Question { id: "consent".into(), text, free: true, ..Question::default() };
        self.relay(
            slot,
            &request.clone(),
            None,
            AskKind::Questions(vec![question]),
            move |client, answer| {
                let is_phrase = |reply: &Reply| reply.custom.as_deref().map(str::trim) == Some(&phrase);
                match answer {
                    Some(Answer::Questions(replies)) if replies.iter().any(is_phrase) => {
                        client.rpc.respond(&request, Ok(result))
                    }
                    Some(_) => client.ask_approval(slot, request, approval),
                    None => client.rpc.respond(&request, Ok(decision(None))),
                }
            },
        );
    }

    pub fn elicit(
        &mut self,
        slot: Option<Slot>,
        request: &Value,
        params: &Value,
    ) -> Result<Option<Value>, Failure> {
        // One that is outside any session comes while the newest is opening or signing in.
        let newest = self.sessions.keys().next_back().copied().filter(|_| params["sessionId"].is_null());
        let Some(slot) = slot.filter(|slot| self.is_listening(slot)).or(newest) else {
            return Ok(Some(json!({ "action": "cancel" })));
        };
        let session = self.session(slot);
        session.deliver();
        session.translator.settle();
        session.pass_on();
        match params["mode"].as_str() {
            Some("form") => self.fill_in(slot, request.clone(), Form::parse(&self.title(), params)?),
            Some("url") => self.offer_link(slot, request.clone(), params)?,
            _ => return Err(Failure::new(INVALID_PARAMS, "dtui offers the modes form and url")),
        }
        Ok(None)
    }

    fn fill_in(&mut self, slot: Slot, request: Value, mut form: Form) {
        self.relay(
            slot,
            &request.clone(),
            None,
            AskKind::Questions(form.questions()),
            move |client, answer| {
                let result = match answer {
                    Some(Answer::Questions(replies)) => match form.accept(&replies) {
                        Some(result) => result,
                        None => return client.fill_in(slot, request, form),
                    },
                    _ => json!({ "action": "cancel" }),
                };
                client.rpc.respond(&request, Ok(result));
            },
        );
    }

    /// dtui never opens the link itself: the user's browser may be on another machine.
    fn offer_link(&mut self, slot: Slot, request: Value, params: &Value) -> Result<(), Failure> {
        let url = text(&params["url"]).unwrap_or_default();
        let rest = url.strip_prefix("https://").or(url.strip_prefix("http://"));
        let rest = rest
            .filter(|rest| !rest.contains(|letter: char| letter.is_whitespace() || "<>".contains(letter)));
        let authority = rest.and_then(|rest| rest.split(['/', '\\', '?', '#']).next());
        let host = authority.and_then(|authority| authority.rsplit('@').next());
        let host = host.ok_or(Failure::new(INVALID_PARAMS, "the url must be an http or https address"))?;
        let warning =
            if host.is_ascii() && !host.contains("xn--") { "" } else { " That name may imitate another." };
        let option = |label: &str| QuestionOption { label: label.into(), description: None };
        let question = Question {
            id: "link".into(),
            header: Some(self.title()),
            text: format!(
                "{}\nOpen this page of {host} in your browser?{warning}",
                text(&params["message"]).unwrap_or_default()
            ),
            detail: Some(format!("<{url}>")),
            options: vec![option(OPENED), option("Decline")],
            ..Question::default()
        };
        let link = params.get("elicitationId").cloned();
        self.relay(
            slot,
            &request.clone(),
            link,
            AskKind::Questions(vec![question]),
            move |client, answer| {
                let action = match answer {
                    Some(Answer::Questions(replies))
                        if replies.iter().any(|reply| reply.selected == [OPENED]) =>
                    {
                        "accept"
                    }
                    Some(Answer::Questions(_)) => "decline",
                    _ => "cancel",
                };
                if let Some(session) = client.sessions.get(&slot).filter(|_| action == "accept") {
                    session.note(Level::Info, &format!("Open {url}"));
                }
                client.rpc.respond(&request, Ok(json!({ "action": action })));
            },
        );
        Ok(())
    }
}

fn decision(choice: Option<&Choice>) -> Value {
    match choice {
        Some(choice) => json!({ "outcome": { "outcome": "selected", "optionId": choice.id } }),
        None => json!({ "outcome": { "outcome": "cancelled" } }),
    }
}

fn choice(option: &Value) -> Option<Choice> {
    let id = text(&option["optionId"])?;
    // One of a kind from a later version is still offered, as the kind that is never chosen lightly.
    let kind = ChoiceKind::deserialize(&option["kind"]).unwrap_or(ChoiceKind::AllowAlways);
    Some(Choice { label: text(&option["name"]).unwrap_or_else(|| id.clone()), id, kind })
}
