//! What dsh tells the model in the user's role, summed up in one line for a reader.

use std::collections::HashMap;

use serde::Deserialize;

use super::tasks::{TaskChange, TaskEvent};
use crate::log::{COMPACTION, ToolStatus};
use crate::tr;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Source {
    pub kind: String,
    /// The id of the prompt.
    pub rpc_id: Option<String>,
    summary: Option<String>,
    pub sender_session_id: Option<String>,
    /// Of a skill.
    name: Option<String>,
    /// Of a goal.
    round: Option<u64>,
    /// The files of instructions.
    changes: Vec<Change>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Change {
    path: String,
}

impl Source {
    pub fn is_settlement(&self) -> bool {
        self.kind == "subagent-settled"
    }

    /// dsh gives a subagent's outcome only as the verb after its id.
    fn has_finished(&self) -> bool {
        let sentence = self.summary.as_deref().zip(self.sender_session_id.as_deref());
        sentence
            .and_then(|(summary, id)| summary.split_once(id))
            .is_some_and(|(_, rest)| rest.starts_with(" finished"))
    }

    /// The end of a subagent, if this tells of one. `blocks` are a sentence, a heading and then what it said last.
    pub fn ending<'a>(&self, blocks: impl Iterator<Item = &'a str>) -> Option<TaskEvent> {
        let id = self.sender_session_id.clone().filter(|_| self.is_settlement())?;
        let status = if self.has_finished() { ToolStatus::Done } else { ToolStatus::Failed };
        let result = blocks.skip(2).collect::<Vec<_>>().join("\n").into();
        Some(TaskEvent { id, change: TaskChange::Ended { status, result } })
    }

    /// `labels` has the names of subagents by their ids.
    pub fn summary(&self, labels: &HashMap<String, String>) -> String {
        let sender = self.sender_session_id.as_ref().and_then(|id| labels.get(id));
        let given = self.summary.as_deref().unwrap_or_default();
        match (self.kind.as_str(), sender) {
            ("subagent-settled", _) => {
                let name = sender.cloned().unwrap_or_else(|| tr!("A subagent"));
                if self.has_finished() { tr!("%s: finished", name) } else { tr!("%s: stopped early", name) }
            }
            ("agent-message", Some(name)) => tr!("Message from %s", name),
            ("agent-message", None) => tr!("Message from another agent"),
            ("agent-instructions", _) if !self.changes.is_empty() => {
                self.changes.iter().map(|change| change.path.as_str()).collect::<Vec<_>>().join(", ")
            }
            ("agent-instructions", _) => tr!("Project instructions"),
            ("runtime-context", _) => tr!("Workspace and permissions"),
            ("time-context", _) => tr!("Date and time"),
            ("skill-catalog", _) => tr!("Skills"),
            ("skill-invocation", _) => tr!("Skill %s", self.name.as_deref().unwrap_or_default()),
            ("plan-mode", _) => tr!("Plan mode changed"),
            ("model-selection", _) => tr!("Model changed: %s", given),
            ("goal", _) => tr!("Goal, round %s", self.round.unwrap_or(1)),
            ("tool-goal", _) => tr!("The goal has ended"),
            ("repeat-tool-reminder", _) => tr!("Reminder about repeated calls"),
            (COMPACTION, _) => tr!("Compacted the conversation"),
            // Its summary is `KIND LABEL [status: …]`.
            ("tool-jobs", _) => {
                let job = given.split(" [status: ").next().unwrap_or_default();
                tr!("Job ended: %s", job.split_once(' ').map_or(job, |(_, label)| label))
            }
            (other, _) if given.is_empty() => other.replace(['-', '_'], " "),
            _ => given.to_owned(),
        }
    }
}
