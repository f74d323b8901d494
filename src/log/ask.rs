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

#[derive(Clone, Debug, PartialEq)]
pub struct Approval {
    /// The call that waits, with its whole input: the user must see exactly what would run.
    pub call: Arc<ToolCall>,
    pub reason: Option<String>,
    pub choices: Vec<Choice>,
}

impl Approval {
    /// The place of the first choice of `kind`, which is the one that the kind's own key makes.
    pub fn first_of(&self, kind: ChoiceKind) -> Option<usize> {
        self.choices.iter().position(|choice| choice.kind == kind)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Choice {
    pub id: String,
    /// In the agent's own words, which alone say how much it grants. Empty if the agent has none.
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
