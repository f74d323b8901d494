//! Approvals and questions: dsh's waterfalls as asks, and answers as their results.

use serde_json::{Value, json};

use super::approval::{self, ALLOWED, ALLOWED_FOR_SESSION, Grant, REJECTED};
use crate::base::Sink;
use crate::harness::Update;
use crate::harness::dsh::facts::{items, text};
use crate::harness::dsh::gateway::Gateway;
use crate::harness::dsh::turn::TurnState;
use crate::log::{Answer, Ask, AskKind, Event, Level, Question, QuestionOption, Record, Reply};
use crate::tr;

const APPROVAL: &str = "approval/request";
const QUESTIONS: &str = "user-questions/request";

pub struct Asks {
    gateway: Gateway,
    report: Sink<Update>,
    open: Vec<Waterfall>,
    /// The commands that the user has allowed for the rest of the session. They are never stored.
    grants: Vec<Grant>,
}

struct Waterfall {
    id: String,
    is_approval: bool,
    request: Value,
    shown: bool,
    grant: Option<Grant>,
}

impl Asks {
    pub fn new(gateway: Gateway, report: Sink<Update>) -> Self {
        Self { gateway, report, open: Vec::new(), grants: Vec::new() }
    }

    pub fn add(&mut self, event: &str, id: &str, request: &Value, turn_state: &TurnState) {
        if event != APPROVAL && event != QUESTIONS {
            return self.gateway.answer(id, json!({ "kind": "next" }));
        }
        let is_approval = event == APPROVAL;
        self.open.push(Waterfall {
            id: id.to_owned(),
            is_approval,
            request: request.clone(),
            shown: false,
            grant: None,
        });
        self.show_ready(turn_state);
    }

    /// An approval names its call, which comes by another stream. It is shown only with the whole call.
    pub fn show_ready(&mut self, turn_state: &TurnState) {
        self.open.retain_mut(|asked| {
            if asked.shown {
                return true;
            }
            let kind = if asked.is_approval {
                let Some((approval, grant)) = approval::read(&asked.request, turn_state) else { return true };
                asked.grant = grant;
                AskKind::Approval(approval)
            } else {
                AskKind::Questions(items(&asked.request["questions"]).map(question).collect())
            };
            if let Some(grant) = asked.grant.as_ref().filter(|grant| self.grants.contains(grant)) {
                note(
                    &self.report,
                    tr!("Not asked again, as you allowed it for this session: %s", grant.title),
                );
                self.gateway.answer(&asked.id, result(ALLOWED.into()));
                return false;
            }
            asked.shown = true;
            self.report.send(Update::Asked(Ask { id: asked.id.clone(), kind }));
            true
        });
    }

    /// Closes the ask, and gives the outcome that dsh is to be told.
    pub fn answer(&mut self, id: &str, answer: Answer) -> Option<Value> {
        let Waterfall { is_approval, grant, .. } = self.remove(id)?;
        Some(match (answer, grant) {
            (Answer::Choice(choice), Some(grant)) if choice == ALLOWED_FOR_SESSION => {
                note(&self.report, tr!("Allowed for the rest of this session: %s", grant.title));
                self.grants.push(grant);
                result(ALLOWED.into())
            }
            (Answer::Choice(choice), _) if is_approval && choice == ALLOWED => result(ALLOWED.into()),
            _ if is_approval => result(REJECTED.into()),
            (Answer::Questions(replies), _) => {
                result(json!({ "answers": replies.into_iter().map(reply).collect::<Value>() }))
            }
            (Answer::Dismissed(message) | Answer::Choice(message), _) => {
                json!({ "kind": "rejected", "error": { "name": "Error", "message": message } })
            }
        })
    }

    /// What the user allowed under one permission preset does not hold under the next.
    pub fn forget_grants(&mut self) {
        self.grants.clear();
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

fn result(value: Value) -> Value {
    json!({ "kind": "result", "value": value })
}

fn note(report: &Sink<Update>, text: String) {
    report.send(Update::Record(Record::now(Event::Notice { level: Level::Info, text: text.into() })));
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
