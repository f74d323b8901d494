//! What an agent waits for a person to decide.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::ToolCall;

#[derive(Clone, Debug, PartialEq)]
pub struct Ask {
    pub id: String,
    pub kind: AskKind,
}

impl AskKind {
    /// Whether a script's input must not be taken for the answer.
    pub fn needs_person(&self) -> bool {
        matches!(self, Self::Questions(questions) if questions.iter().any(|question| question.consent))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum AskKind {
    Approval(Approval),
    Questions(Vec<Question>),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Approval {
    /// The call that waits, with its whole input: the user must see exactly what would run.
    pub call: Arc<ToolCall>,
    pub reason: Option<String>,
    /// How far past the agent's sandbox the call would reach, where that is known.
    pub escalation: Option<Escalation>,
    /// The arguments that only repeat what the rest says, or have no bearing on what runs.
    pub folded: Vec<&'static str>,
    pub choices: Vec<Choice>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Escalation {
    /// It may write in the workspace, though the sandbox is read-only.
    Workspace,
    /// It runs outside the sandbox.
    Unconfined,
}

impl Approval {
    /// The place of the first choice of `kind`, which is the one that the kind's own key makes.
    pub fn first_of(&self, kind: ChoiceKind) -> Option<usize> {
        self.choices.iter().position(|choice| choice.kind == kind)
    }

    pub fn is_rejected_by(&self, answer: &Answer) -> bool {
        let Answer::Choice(id) = answer else { return true };
        let rejects =
            |choice: &Choice| matches!(choice.kind, ChoiceKind::RejectOnce | ChoiceKind::RejectAlways);
        self.choices.iter().any(|choice| choice.id == *id && rejects(choice))
    }

    /// The answer that rejects it once. An agent can always be refused, even if it lists no such choice.
    pub fn rejection(&self) -> Answer {
        match self.first_of(ChoiceKind::RejectOnce) {
            Some(at) => Answer::Choice(self.choices[at].id.clone()),
            None => Answer::Dismissed("the user said no".into()),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Choice {
    pub id: String,
    /// In the agent's own words, which alone say how much it grants. It is empty for a choice that dtui words.
    pub label: String,
    pub kind: ChoiceKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ChoiceKind {
    AllowOnce,
    AllowAlways,
    RejectOnce,
    RejectAlways,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Question {
    pub id: String,
    pub header: Option<String>,
    pub text: String,
    /// Markdown; for a plan review, the plan.
    pub detail: Option<String>,
    pub options: Vec<QuestionOption>,
    pub multiple: bool,
    /// Whether an answer in the user's own words is accepted.
    pub free: bool,
    pub plan_review: bool,
    /// dtui itself asks. Only a person may answer, and never piped input.
    pub consent: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct QuestionOption {
    pub label: String,
    pub description: Option<String>,
}

impl QuestionOption {
    pub fn new(label: impl Into<String>) -> Self {
        Self { label: label.into(), description: None }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    /// The id of a [`Choice`].
    Choice(String),
    Questions(Vec<Reply>),
    /// Nobody will answer. An approval is rejected, and a question fails with this message.
    Dismissed(String),
}

impl Answer {
    /// Whether an option with this label was chosen. Pass the label that was offered, since the language can change.
    pub fn selects(&self, label: &str) -> bool {
        let Self::Questions(replies) = self else { return false };
        replies.iter().flat_map(|reply| &reply.selected).any(|selected| selected == label)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reply {
    /// The id of the [`Question`].
    pub question: String,
    /// Labels of the chosen options.
    pub selected: Vec<String>,
    pub custom: Option<String>,
}
