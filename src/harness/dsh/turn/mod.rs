//! dsh's events in order, as records: each result is joined to its call, and each subagent to the call that started it.

use std::collections::HashMap;
use std::sync::Arc;

use super::events::{JobEvent, Kind, LogEvent};
use super::folder::Folder;
use super::tasks::{TaskEvent, Tasks};
use super::tools::{self, Ended, Started};
use crate::harness::child::json;
use crate::log::{Event, Record, ToolCall, ToolStatus, Topic, TurnEnd};
use crate::tr;

#[derive(Default)]
pub struct TurnState {
    /// Each running call, as it is shown and as it was made.
    running: HashMap<String, (Arc<ToolCall>, Started)>,
    /// The call that each approval of this turn is about.
    approvals: HashMap<String, String>,
    pub in_turn: bool,
    pub folder: Folder,
    pub tasks: Tasks,
    /// Whether an event of this turn could not be read.
    incomplete: bool,
}

pub fn activity(topic: Topic, key: &str, text: String) -> Event {
    Event::Activity { topic, key: key.to_owned(), text }
}

impl TurnState {
    /// Forgets the turn's calls, and says whether there was a turn.
    pub fn end_turn(&mut self) -> bool {
        self.running.clear();
        self.approvals.clear();
        self.incomplete = false;
        std::mem::take(&mut self.in_turn)
    }

    pub fn running_call(&self, id: &str) -> Option<&Arc<ToolCall>> {
        self.running.get(id).map(|(call, _)| call)
    }

    /// The call that waits for `job`. dsh makes a job of every command, and these are not news.
    pub fn waiting_on<'a>(&self, job: &'a JobEvent) -> Option<&'a str> {
        let id = job.call()?;
        self.running.get(id).is_some_and(|(_, started)| !started.background).then_some(id)
    }

    pub fn feed(&mut self, LogEvent { seq, time, kind, .. }: LogEvent, mut emit: impl FnMut(Record)) {
        let mut emit = |event| emit(Record { seq: Some(seq), time, event });
        match kind {
            Kind::Unreadable(reason) => {
                self.incomplete = self.in_turn;
                emit(json::unreadable(&reason));
            }
            Kind::Plain(mut event) => {
                if self.incomplete && matches!(event, Event::TurnEnded { reason: TurnEnd::Completed, .. }) {
                    event =
                        Event::TurnEnded { reason: TurnEnd::Failed, error: Some(json::incomplete_turn()) };
                }
                match event {
                    Event::TurnStarted => self.in_turn = true,
                    Event::TurnEnded { .. } => _ = self.end_turn(),
                    _ => {}
                }
                emit(event);
            }
            Kind::Delay(_, Some(notice)) => emit(notice),
            Kind::Injected(source, text) => {
                let summary = source.summary(&self.tasks.labels);
                let settled = source.sender_session_id.as_deref().filter(|_| source.is_settlement());
                let activity = settled.map(|child| activity(Topic::Subagent, child, summary.clone()));
                emit(Event::Context { source: source.kind, summary: Some(summary), text });
                activity.into_iter().for_each(emit);
            }
            Kind::StepStarted => self.in_turn = true,
            Kind::Call(mut started) => {
                if let Some(label) = started.target.as_ref().and_then(|id| self.tasks.labels.get(id)) {
                    started.call.title.clone_from(label);
                }
                let call = Arc::new(started.shown(&self.folder));
                self.tasks.forget_call(&call.id);
                self.running.insert(call.id.clone(), (call.clone(), *started));
                emit(Event::ToolStarted(call));
            }
            Kind::Result(result) => emit(Event::ToolEnded(self.end_call(*result))),
            // A tool whose folder has gone moves back to the project, after its call was logged.
            Kind::Moved(folder) => {
                self.folder.current = folder;
                for (shown, started) in self.running.values_mut() {
                    let call = started.shown(&self.folder);
                    if call.title != shown.title {
                        *shown = Arc::new(call);
                        emit(Event::ToolUpdated(shown.clone()));
                    }
                }
            }
            Kind::Job(job) => {
                if let Some(event) = self.note_job(&job) {
                    emit(event);
                }
            }
            Kind::Spawned { child, label } => {
                emit(activity(Topic::Subagent, &child, tr!("%s: started", label)));
                self.tasks.labels.insert(child, label);
            }
            // A run does not name its call.
            Kind::WorkflowStarted { run, name } => {
                let mut calls = self.running.values().map(|(call, _)| call);
                let is_its = |call: &&Arc<ToolCall>| {
                    call.workflow.is_some() && call.title == name && self.tasks.of_call(&call.id).is_none()
                };
                if let Some(call) = calls.find(is_its) {
                    self.tasks.follow(&run, call.clone());
                }
            }
            Kind::ApprovalAsked { approval, call } => _ = self.approvals.insert(approval, call),
            Kind::ApprovalRejected { approval } => {
                if let Some((_, started)) =
                    self.approvals.get(&approval).and_then(|call| self.running.get_mut(call))
                {
                    started.is_rejected = true;
                }
            }
            Kind::Task(event) => self.update_tasks([event], emit),
            // A subagent's end is in the inbox at once, and reaches the model only at its next step.
            Kind::Inbox(splice) => self.update_tasks(splice.endings, emit),
            Kind::Delay(_, None) | Kind::AttemptFailed | Kind::Ignored => {}
        }
    }

    pub fn update_tasks(&mut self, events: impl IntoIterator<Item = TaskEvent>, mut emit: impl FnMut(Event)) {
        for event in events {
            if let Some(call) = self.tasks.apply(event) {
                emit(Event::ToolUpdated(call));
            }
        }
    }

    fn note_job(&mut self, job: &JobEvent) -> Option<Event> {
        let is_awaited = self.waiting_on(job).is_some();
        if is_awaited && job.status.is_some() {
            self.tasks.labels.remove(&job.job_id);
        } else {
            self.tasks.labels.insert(job.job_id.clone(), job.label.clone());
        }
        let call = job.call().and_then(|id| self.running.get_mut(id));
        if let Some(workflow) = call.and_then(|(_, started)| started.call.workflow.as_mut()) {
            workflow.id = Some(job.job_id.clone());
        }
        let status = job.status.as_deref().unwrap_or("started");
        (!is_awaited).then(|| activity(Topic::Job, &job.job_id, format!("{}: {status}", job.label)))
    }

    fn end_call(&mut self, result: Ended) -> Arc<ToolCall> {
        let Some((_, started)) = self.running.remove(&result.call.id) else { return Arc::new(result.call) };
        let mut call = tools::merge(&started, result, &self.folder);
        let mut task = None;
        if let Some(workflow) = &mut call.workflow {
            if let Some((run, shown)) = self.tasks.of_call(&call.id)
                && let Some(so_far) = &shown.workflow
            {
                workflow.steps.clone_from(&so_far.steps);
                workflow.status = so_far.status;
                task = Some(run.to_owned());
            }
            if !started.background || call.status == ToolStatus::Failed {
                workflow.status = call.status;
            }
        }
        if let Some(subagent) = &mut call.subagent {
            task = call.output.read().strip_prefix("started subagent ").map(str::to_owned);
            subagent.id.clone_from(&task);
            // It was refused, or else an older dsh waited for its answer.
            if task.is_none() {
                subagent.status = call.status;
                if call.status == ToolStatus::Done {
                    call.result = None;
                }
            }
        }
        match task {
            Some(id) => self.tasks.follow(&id, Arc::new(call)),
            None => Arc::new(call),
        }
    }
}

#[cfg(test)]
mod tests;
