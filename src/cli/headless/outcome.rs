//! How a run without a screen ended.

use crate::cli::output;
use crate::cli::{CANCELLED, COMPLETED, FAILED, NEEDS_PERSON};
use crate::log::{AskKind, TurnEnd};

/// The later in this list, the more it counts.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    #[default]
    Completed,
    Failed(String),
    NeedsPerson(String),
    Cancelled,
}

impl Outcome {
    pub fn of_turn(reason: TurnEnd, error: Option<&str>) -> Self {
        match reason {
            TurnEnd::Completed => Self::Completed,
            TurnEnd::Cancelled => Self::Cancelled,
            TurnEnd::Interrupted => {
                Self::Failed(error.unwrap_or("the agent stopped in the middle of the turn").into())
            }
            TurnEnd::Failed => Self::Failed(error.unwrap_or("the turn failed").into()),
        }
    }

    pub(super) fn of_write(error: &std::io::Error) -> Self {
        if output::is_closed_pipe(error) {
            Self::Cancelled
        } else {
            Self::Failed(format!("cannot write the output: {error}"))
        }
    }

    pub fn unanswered(ask: &AskKind) -> Self {
        Self::NeedsPerson(match ask {
            AskKind::Approval(approval) => {
                let name = approval.call.name.as_deref().unwrap_or("a tool");
                format!("nobody could approve {name}, so it was rejected: {}", approval.call.title)
            }
            AskKind::Questions(questions) => {
                format!(
                    "nobody could answer a question: {}",
                    questions.first().map_or("", |first| &first.text)
                )
            }
        })
    }

    /// Keeps the first of the gravest.
    pub fn add(&mut self, other: Self) {
        if other > *self && other.status() != self.status() {
            *self = other;
        }
    }

    pub fn status(&self) -> u8 {
        match self {
            Self::Completed => COMPLETED,
            Self::Failed(_) => FAILED,
            Self::NeedsPerson(_) => NEEDS_PERSON,
            Self::Cancelled => CANCELLED,
        }
    }
}
