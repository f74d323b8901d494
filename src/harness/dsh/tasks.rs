//! Subagents and workflows, which go on after their calls have ended. What dsh logs of them later updates those calls.

use std::collections::HashMap;
use std::sync::Arc;

use crate::log::{Task, TaskStep, Text, ToolCall, ToolStatus};

/// Something that happened to the subagent or the workflow run `id`.
pub struct TaskEvent {
    pub id: String,
    pub change: TaskChange,
}

pub enum TaskChange {
    /// The step `number` of a workflow has this status now. Only its start has a label.
    Step {
        number: usize,
        label: Option<String>,
        status: ToolStatus,
    },
    Ended {
        status: ToolStatus,
        result: Text,
    },
}

#[derive(Default)]
pub struct Tasks {
    /// The call that started each, as it was last shown.
    calls: HashMap<String, Arc<ToolCall>>,
    /// The name of each subagent, and the command of each background job.
    pub labels: HashMap<String, String>,
    /// Events whose call has not been seen. It may be on an earlier page of the history.
    pub unclaimed: Vec<TaskEvent>,
}

fn task_of(call: &mut ToolCall) -> Option<&mut Task> {
    call.subagent.as_deref_mut().or(call.workflow.as_deref_mut())
}

impl Tasks {
    /// Follows the task `id` of a call, which may have run its course already.
    pub fn follow(&mut self, id: &str, call: Arc<ToolCall>) -> Arc<ToolCall> {
        self.calls.insert(id.to_owned(), call.clone());
        let early: Vec<_> = self.unclaimed.extract_if(.., |event| event.id == id).collect();
        early.into_iter().filter_map(|event| self.apply(event)).last().unwrap_or(call)
    }

    /// The task of the call `id`, and the call as it was last shown.
    pub fn of_call(&self, id: &str) -> Option<(&str, &Arc<ToolCall>)> {
        self.calls.iter().find(|(_, call)| call.id == id).map(|(task, call)| (task.as_str(), call))
    }

    /// Some providers use a call's id again, and an update would then go to the wrong card.
    pub fn forget_call(&mut self, id: &str) {
        self.calls.retain(|_, call| call.id != id);
    }

    /// The call that `event` changes, if it does.
    pub fn apply(&mut self, event: TaskEvent) -> Option<Arc<ToolCall>> {
        let Some(shown) = self.calls.get_mut(&event.id) else {
            self.unclaimed.push(event);
            return None;
        };
        let mut call = ToolCall::clone(shown);
        let task = task_of(&mut call)?;
        match event.change {
            TaskChange::Step { number, label, status } => {
                match (task.steps.iter_mut().rfind(|step| step.number == number), label) {
                    (Some(step), _) => step.status = status,
                    (None, Some(label)) => task.steps.push(TaskStep { number, label, status }),
                    (None, None) => {}
                }
            }
            TaskChange::Ended { status, result } => {
                task.status = status;
                call.result = Some(result);
            }
        }
        if call == **shown {
            return None;
        }
        *shown = Arc::new(call);
        Some(shown.clone())
    }
}
