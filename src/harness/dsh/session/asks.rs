//! Approvals and questions: dsh's waterfalls as asks, and answers as their results.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::base::Sink;
use crate::harness::Update;
use crate::harness::dsh::events::TurnState;
use crate::harness::dsh::facts::{items, text};
use crate::harness::dsh::gateway::Gateway;
use crate::log::{
    Answer, Approval, Ask, AskKind, Choice, ChoiceKind, Question, QuestionOption, Reply, ToolCall,
};

const APPROVAL: &str = "approval/request";
const QUESTIONS: &str = "user-questions/request";
const ALLOWED: &str = "allowed-once";
const REJECTED: &str = "rejected";

pub struct Asks {
    gateway: Gateway,
    report: Sink<Update>,
    open: Vec<Waterfall>,
}

struct Waterfall {
    id: String,
    is_approval: bool,
    request: Value,
    shown: bool,
}

impl Asks {
    pub fn new(gateway: Gateway, report: Sink<Update>) -> Self {
        Self { gateway, report, open: Vec::new() }
    }

    pub fn add(&mut self, event: &str, id: &str, request: &Value, turn_state: &TurnState) {
        if event != APPROVAL && event != QUESTIONS {
            return self.gateway.answer(id, json!({ "kind": "next" }));
        }
        let is_approval = event == APPROVAL;
        self.open.push(Waterfall { id: id.to_owned(), is_approval, request: request.clone(), shown: false });
        self.show_ready(turn_state);
    }

    /// An approval names its call, which comes by another stream. It is shown only with the whole call.
    pub fn show_ready(&mut self, turn_state: &TurnState) {
        for Waterfall { id, is_approval, request, shown } in self.open.iter_mut().filter(|open| !open.shown) {
            let questions = || Some(AskKind::Questions(items(&request["questions"]).map(question).collect()));
            if let Some(kind) = if *is_approval { approval(request, turn_state) } else { questions() } {
                *shown = true;
                self.report.send(Update::Asked(Ask { id: id.clone(), kind }));
            }
        }
    }

    pub fn answer(&mut self, id: &str, answer: Answer) {
        let Some(asked) = self.remove(id) else { return };
        let result = |value: Value| json!({ "kind": "result", "value": value });
        let failure =
            |message: &str| json!({ "kind": "rejected", "error": { "name": "Error", "message": message } });
        let outcome = match answer {
            Answer::Choice(choice) if asked.is_approval && choice == ALLOWED => result(ALLOWED.into()),
            _ if asked.is_approval => result(REJECTED.into()),
            Answer::Questions(replies) => {
                result(json!({ "answers": replies.into_iter().map(reply).collect::<Value>() }))
            }
            Answer::Dismissed(message) | Answer::Choice(message) => failure(&message),
        };
        self.gateway.answer(id, outcome);
    }

    pub fn withdraw(&mut self, id: &str) {
        if let Some(asked) = self.remove(id).filter(|asked| asked.shown) {
            self.report.send(Update::Withdrawn(asked.id));
        }
    }

    pub fn withdraw_all(&mut self) {
        while let Some(id) = self.open.first().map(|asked| asked.id.clone()) {
            self.withdraw(&id);
        }
    }

    fn remove(&mut self, id: &str) -> Option<Waterfall> {
        self.open.iter().position(|asked| asked.id == id).map(|at| self.open.remove(at))
    }
}

fn approval(request: &Value, turn_state: &TurnState) -> Option<AskKind> {
    let call = match request["callId"].as_str() {
        Some(id) => turn_state.running_call(id)?.clone(),
        None => Arc::new(ToolCall { name: text(&request["toolName"]), ..ToolCall::default() }),
    };
    let choice = |id: &str, kind| Choice { id: id.into(), label: String::new(), kind };
    Some(AskKind::Approval(Approval {
        call,
        reason: text(&request["displayReason"]["en"]).or(text(&request["reason"])),
        choices: vec![choice(ALLOWED, ChoiceKind::AllowOnce), choice(REJECTED, ChoiceKind::RejectOnce)],
    }))
}

fn question(question: &Value) -> Question {
    let option = |option: &Value| {
        Some(QuestionOption { label: text(&option["label"])?, description: text(&option["description"]) })
    };
    Question {
        id: text(&question["id"]).unwrap_or_default(),
        header: text(&question["header"]),
        text: text(&question["question"]).unwrap_or_default(),
        detail: text(&question["detail"]),
        options: items(&question["options"]).filter_map(option).collect(),
        multiple: question["multiSelect"] == true,
        free: true,
        plan_review: question["intent"]["kind"] == "plan-review",
        consent: false,
    }
}

fn reply(Reply { question, selected, custom }: Reply) -> Value {
    let mut reply = json!({ "id": question, "selected": selected });
    if let Some(custom) = custom {
        reply["custom"] = custom.into();
    }
    reply
}
