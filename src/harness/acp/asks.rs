//! What waits for a person: the agent's permission requests and elicitations, and dtui's own questions.

use std::collections::HashMap;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};

use super::fields::{items, text};
use super::form::Form;
use super::rpc::{Failure, INVALID_PARAMS, Rpc};
use super::session::Session;
use crate::base::Sink;
use crate::harness::{Report, SessionId, Update};
use crate::log::{
    Answer, Approval, Ask, AskKind, Choice, ChoiceKind, Escalation, Event, Level, Question, QuestionOption,
    Record, Reply, ToolCall, ToolKind,
};
use crate::tr;

/// What agents add to a command or an edit, for the reader and for their own records.
const REMARKS: [&str; 9] = [
    "description",
    "justification",
    "reason",
    "call_id",
    "turn_id",
    "started_at_ms",
    "parsed_cmd",
    "available_decisions",
    "proposed_execpolicy_amendment",
];

/// Gets `None` if the ask was withdrawn.
type Callback<C> = Box<dyn FnOnce(&mut C, Option<Answer>)>;

/// `C` is the state that the answer to one of dtui's own questions changes.
pub struct Asks<C> {
    report: Sink<Report>,
    open: Vec<OpenAsk<C>>,
}

struct OpenAsk<C> {
    id: String,
    session_id: SessionId,
    asker: Asker<C>,
}

enum Asker<C> {
    Agent { request: Value, wanted: Box<Wanted> },
    Dtui(Callback<C>),
}

/// What the agent has asked for.
pub enum Wanted {
    Approval(Permission),
    /// The phrase that `choice` needs. Anything else goes back to the approval.
    Consent {
        permission: Permission,
        choice: Choice,
        phrase: String,
    },
    Form(Form),
    Link {
        id: Value,
        url: String,
        question: Question,
    },
}

pub struct Permission {
    approval: Approval,
    /// By the id of each choice that needs consent.
    phrases: HashMap<String, String>,
}

enum Step {
    Respond(Value),
    AskAgain(Wanted),
}

impl<C> Asks<C> {
    pub fn new(report: Sink<Report>) -> Self {
        Self { report, open: Vec::new() }
    }

    /// Asks on behalf of the agent's `request`.
    pub fn relay(&mut self, session_id: SessionId, request: Value, wanted: Wanted) {
        let kind = wanted.kind();
        self.show(
            session_id,
            |id| Update::Asked(Ask { id, kind }),
            Asker::Agent { request, wanted: Box::new(wanted) },
        );
    }

    /// Sends the update that `update` makes of a new id, and waits for the answer to that id.
    pub fn ask(
        &mut self,
        session_id: SessionId,
        update: impl FnOnce(String) -> Update,
        then: impl FnOnce(&mut C, Option<Answer>) + 'static,
    ) {
        self.show(session_id, update, Asker::Dtui(Box::new(then)));
    }

    fn show(&mut self, session_id: SessionId, update: impl FnOnce(String) -> Update, asker: Asker<C>) {
        let id = uuid::Uuid::new_v4().to_string();
        self.open.push(OpenAsk { id: id.clone(), session_id, asker });
        self.report.send(Report::Session(session_id, update(id)));
    }

    /// Whether `answer` turns down one of the agent's permission requests.
    pub fn rejects(&self, id: &str, answer: &Answer) -> bool {
        let asker = self.open.iter().find(|ask| ask.id == id).map(|ask| &ask.asker);
        let Some(Asker::Agent { wanted, .. }) = asker else { return false };
        matches!(&**wanted, Wanted::Approval(permission) if permission.approval.is_rejected_by(answer))
    }

    /// Responds to the agent, or returns the callback of dtui's own question.
    pub fn answer(&mut self, id: &str, answer: &Answer, rpc: &Rpc<C>) -> Option<Callback<C>> {
        let at = self.open.iter().position(|ask| ask.id == id)?;
        let OpenAsk { session_id, asker, .. } = self.open.remove(at);
        let (request, wanted) = match asker {
            Asker::Dtui(then) => return Some(then),
            Asker::Agent { request, wanted } => (request, *wanted),
        };
        if let Wanted::Link { url, question, .. } = &wanted
            && opens_link(question, answer)
        {
            let notice = Event::Notice { level: Level::Info, text: format!("Open {url}").into() };
            self.report.send(Report::Session(session_id, Update::Record(Record::now(notice))));
        }
        match wanted.answer(answer) {
            Step::Respond(result) => rpc.respond(&request, Ok(result)),
            Step::AskAgain(wanted) => self.relay(session_id, request, wanted),
        }
        None
    }

    /// Withdraws the asks of `session_id`, or all. Returns the callbacks of dtui's own.
    pub fn withdraw(&mut self, session_id: Option<SessionId>, rpc: &Rpc<C>) -> Vec<Callback<C>> {
        let mut callbacks = Vec::new();
        for ask in self.take(|ask| session_id.is_none_or(|session_id| ask.session_id == session_id)) {
            match ask.asker {
                Asker::Dtui(then) => callbacks.push(then),
                Asker::Agent { request, wanted } => {
                    let is_permission = matches!(*wanted, Wanted::Approval(_) | Wanted::Consent { .. });
                    rpc.respond(&request, Ok(if is_permission { decision(None) } else { action("cancel") }));
                }
            }
        }
        callbacks
    }

    /// Forgets the agent's request, and says whether it was one that waited here.
    pub fn forget(&mut self, cancelled: &Value) -> bool {
        !self
            .take(|ask| matches!(&ask.asker, Asker::Agent { request, .. } if request == cancelled))
            .is_empty()
    }

    /// The user has been to the link without saying so.
    pub fn complete_link(&mut self, link: &Value, rpc: &Rpc<C>) {
        let is_link = |ask: &OpenAsk<C>| match &ask.asker {
            Asker::Agent { wanted, .. } => matches!(&**wanted, Wanted::Link { id, .. } if id == link),
            Asker::Dtui(_) => false,
        };
        for ask in self.take(|ask| !link.is_null() && is_link(ask)) {
            if let Asker::Agent { request, .. } = ask.asker {
                rpc.respond(&request, Ok(action("accept")));
            }
        }
    }

    fn take(&mut self, which: impl Fn(&OpenAsk<C>) -> bool) -> Vec<OpenAsk<C>> {
        let taken: Vec<_> = self.open.extract_if(.., |ask| which(ask)).collect();
        for ask in &taken {
            self.report.send(Report::Session(ask.session_id, Update::Withdrawn(ask.id.clone())));
        }
        taken
    }
}

impl Wanted {
    /// Reads a `session/request_permission`, and shows its call in the transcript.
    pub fn permission(session: &mut Session, params: &Value) -> Result<Self, Failure> {
        let choices: Vec<_> = items(&params["options"]).iter().filter_map(choice).collect();
        session.deliver();
        session.translator.call(&params["toolCall"]);
        session.forward();
        let (Some(call), false) = (session.translator.calls.get(&params["toolCall"]), choices.is_empty())
        else {
            return Err(Failure::new(INVALID_PARAMS, "a permission request needs a toolCallId and options"));
        };
        let mut phrases = HashMap::new();
        for choice in &choices {
            if matches!(choice.kind, ChoiceKind::AllowOnce | ChoiceKind::AllowAlways)
                && let Some(phrase) = session.settings.consent_for_approval(&choice.id)
            {
                phrases.insert(choice.id.clone(), phrase);
            }
        }
        Ok(Self::Approval(Permission { approval: approval(call, choices), phrases }))
    }

    /// Reads an `elicitation/create`.
    pub fn elicitation(agent: &str, params: &Value) -> Result<Self, Failure> {
        match params["mode"].as_str() {
            Some("form") => Form::parse(agent, params).map(Self::Form),
            Some("url") => Self::link(agent, params),
            _ => Err(Failure::new(INVALID_PARAMS, "dtui offers the modes form and url")),
        }
    }

    /// dtui never opens the link itself: the user's browser may be on another machine.
    fn link(agent: &str, params: &Value) -> Result<Self, Failure> {
        let url = text(&params["url"]).unwrap_or_default();
        let rest = url.strip_prefix("https://").or(url.strip_prefix("http://"));
        let rest = rest
            .filter(|rest| !rest.contains(|letter: char| letter.is_whitespace() || "<>".contains(letter)));
        let authority = rest.and_then(|rest| rest.split(['/', '\\', '?', '#']).next());
        let host = authority.and_then(|authority| authority.rsplit('@').next());
        let host = host.ok_or(Failure::new(INVALID_PARAMS, "the url must be an http or https address"))?;
        let message = text(&params["message"]).unwrap_or_default();
        let mut asked = format!("{message}\n{}", tr!("Open this page of %s in your browser?", host));
        if !host.is_ascii() || host.contains("xn--") {
            asked = format!("{asked} {}", tr!("That name may imitate another."));
        }
        let question = Question {
            id: "link".into(),
            header: Some(agent.into()),
            text: asked,
            detail: Some(format!("<{url}>")),
            options: [tr!("I will open it"), tr!("Decline")].map(QuestionOption::new).into(),
            ..Question::default()
        };
        Ok(Self::Link { id: params["elicitationId"].clone(), url, question })
    }

    fn kind(&self) -> AskKind {
        match self {
            Self::Approval(permission) => AskKind::Approval(permission.approval.clone()),
            Self::Consent { phrase, .. } => {
                let text = tr!(
                    "This may leave the agent with no sandbox or approvals. Type \"%s\" to go on.",
                    phrase
                );
                AskKind::Questions(vec![Question {
                    id: "consent".into(),
                    text,
                    free: true,
                    ..Question::default()
                }])
            }
            Self::Form(form) => AskKind::Questions(form.questions()),
            Self::Link { question, .. } => AskKind::Questions(vec![question.clone()]),
        }
    }

    fn answer(self, answer: &Answer) -> Step {
        match (self, answer) {
            (Self::Approval(permission), answer) => {
                let is_chosen = |choice: &&Choice| match answer {
                    Answer::Choice(id) => choice.id == *id,
                    _ => choice.kind == ChoiceKind::RejectOnce,
                };
                let chosen = permission.approval.choices.iter().find(is_chosen).cloned();
                match (chosen.as_ref().and_then(|choice| permission.phrases.get(&choice.id)).cloned(), chosen)
                {
                    (Some(phrase), Some(choice)) => {
                        Step::AskAgain(Self::Consent { permission, choice, phrase })
                    }
                    (_, chosen) => Step::Respond(decision(chosen.as_ref())),
                }
            }
            (Self::Consent { permission, choice, phrase }, answer) => {
                let is_phrase = |reply: &Reply| reply.custom.as_deref().map(str::trim) == Some(&phrase);
                if matches!(answer, Answer::Questions(replies) if replies.iter().any(is_phrase)) {
                    Step::Respond(decision(Some(&choice)))
                } else {
                    Step::AskAgain(Self::Approval(permission))
                }
            }
            (Self::Form(mut form), Answer::Questions(replies)) => match form.accept(replies) {
                Some(result) => Step::Respond(result),
                None => Step::AskAgain(Self::Form(form)),
            },
            (Self::Link { question, .. }, Answer::Questions(_)) => {
                Step::Respond(action(if opens_link(&question, answer) { "accept" } else { "decline" }))
            }
            (Self::Form(_) | Self::Link { .. }, _) => Step::Respond(action("cancel")),
        }
    }
}

fn approval(call: Arc<ToolCall>, choices: Vec<Choice>) -> Approval {
    let input: Value = serde_json::from_str(&call.input.read()).unwrap_or_default();
    let mut approval = Approval { reason: call.description.clone(), call, choices, ..Approval::default() };
    // Another tool may mean anything by the same names.
    let is_command = input.get("command").or(input.get("cmd")).is_some();
    if !(approval.call.kind == ToolKind::Execute && is_command || !approval.call.diffs.is_empty()) {
        return approval;
    }
    approval.folded.extend(REMARKS);
    // The words of dsh, Codex and Claude. A lesser escalation is not believed, since the agent may have no sandbox.
    for (name, value) in [
        ("sandbox_permissions", json!("danger-full-access")),
        ("sandbox_permissions", json!("require_escalated")),
        ("dangerouslyDisableSandbox", json!(true)),
    ] {
        if input[name] == value {
            approval.escalation = Some(Escalation::Unconfined);
            approval.folded.push(name);
        }
    }
    approval
}

fn opens_link(question: &Question, answer: &Answer) -> bool {
    question.options.first().is_some_and(|open| answer.selects(&open.label))
}

/// The result of an elicitation.
pub fn action(action: &str) -> Value {
    json!({ "action": action })
}

/// The result of a permission request.
pub fn decision(choice: Option<&Choice>) -> Value {
    match choice {
        Some(choice) => json!({ "outcome": { "outcome": "selected", "optionId": choice.id } }),
        None => json!({ "outcome": { "outcome": "cancelled" } }),
    }
}

fn choice(option: &Value) -> Option<Choice> {
    let id = text(&option["optionId"])?;
    // An option of an unknown kind counts as "always allow", so that the keys for one call never choose it.
    let kind = ChoiceKind::deserialize(&option["kind"]).unwrap_or(ChoiceKind::AllowAlways);
    Some(Choice { label: text(&option["name"]).unwrap_or_else(|| id.clone()), id, kind })
}
