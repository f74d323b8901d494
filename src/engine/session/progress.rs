//! What a session's agent is doing now, and since when.

use crate::base::clock;
use crate::harness::Update;
use crate::log::{Delay, Event, Fact, Live, Phase, Progress, Step, ToolCall, ToolStatus};

#[derive(Default)]
pub struct Tracker {
    delay: Option<Delay>,
    /// The calls that run, oldest first.
    calls: Vec<Call>,
    /// What the model is writing, and the call if it is one.
    writing: Option<(Phase, Option<Step>)>,
    reported: Option<Progress>,
}

struct Call {
    id: String,
    step: Step,
    since: u64,
}

impl Tracker {
    pub fn learn(&mut self, update: &Update) {
        match update {
            Update::Fact(Fact::Delay(delay)) => self.delay = *delay,
            Update::Live(Live::Reasoning(_)) => self.writing = Some((Phase::Thinking, None)),
            Update::Live(Live::Answer(_)) => self.writing = Some((Phase::Answering, None)),
            Update::Live(Live::Call(call)) => self.writing = Some((Phase::Preparing, Some(Step::of(call)))),
            Update::Live(Live::Discard) => self.writing = None,
            Update::Record(record) => match &record.event {
                Event::Assistant { .. } => self.writing = None,
                Event::ToolStarted(call) | Event::ToolUpdated(call) | Event::ToolEnded(call) => {
                    self.learn_call(call)
                }
                Event::TurnEnded { .. } => *self = Self { reported: self.reported.take(), ..Self::default() },
                _ => {}
            },
            _ => {}
        }
    }

    fn learn_call(&mut self, call: &ToolCall) {
        if call.status != ToolStatus::Running {
            return self.calls.retain(|running| running.id != call.id);
        }
        match self.calls.iter_mut().find(|running| running.id == call.id) {
            Some(running) => running.step = Step::of(call),
            None => {
                self.writing = None;
                self.calls.push(Call { id: call.id.clone(), step: Step::of(call), since: clock::now() });
            }
        }
    }

    /// The fact `progress`, if it is no longer as it was reported.
    pub fn news(&mut self, is_busy: bool) -> Option<Fact> {
        let (phase, step, since) = match (self.delay, &self.writing, self.calls.last()) {
            _ if !is_busy && self.delay != Some(Delay::Compacting) => {
                return self.reported.take().map(|_| Fact::Progress(None));
            }
            (Some(Delay::Compacting), ..) => (Phase::Compacting, None, None),
            (_, Some((phase, step)), _) => (*phase, step.as_ref(), None),
            (Some(Delay::Retrying), ..) => (Phase::Retrying, None, None),
            (_, _, Some(call)) => (Phase::Running, Some(&call.step), Some(call.since)),
            _ => (Phase::Working, None, None),
        };
        let same_phase = self.reported.as_ref().filter(|reported| reported.phase == phase);
        let since = since.or(same_phase.map(|reported| reported.since)).unwrap_or_else(clock::now);
        if same_phase.is_some_and(|reported| reported.step.as_ref() == step && reported.since == since) {
            return None;
        }
        self.reported = Some(Progress { phase, step: step.cloned(), since });
        Some(Fact::Progress(self.reported.clone()))
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::log::{Record, TurnEnd};

    #[test]
    fn each_phase_is_reported_once() {
        let call = |title: &str, status| {
            Arc::new(ToolCall { id: title.into(), title: title.into(), status, ..ToolCall::default() })
        };
        let logged = |event| Update::Record(Record::now(event));
        let mut tracker = Tracker::default();
        let mut after = |update: Update, is_busy| {
            tracker.learn(&update);
            match tracker.news(is_busy) {
                Some(Fact::Progress(Some(now))) => {
                    format!("{:?} {}", now.phase, now.step.map(|step| step.title).unwrap_or_default())
                }
                other => format!("{other:?}"),
            }
        };
        assert_eq!(after(logged(Event::TurnStarted), true), "Working ");
        assert_eq!(after(Update::Fact(Fact::Delay(Some(Delay::Retrying))), true), "Retrying ");
        assert_eq!(after(Update::Live(Live::Reasoning("a".into())), true), "Thinking ");
        assert_eq!(after(Update::Fact(Fact::Delay(None)), true), "None");
        assert_eq!(after(Update::Live(Live::Reasoning("b".into())), true), "None");
        assert_eq!(
            after(Update::Live(Live::Call(call("make", ToolStatus::Running))), true),
            "Preparing make"
        );
        assert_eq!(
            after(logged(Event::ToolStarted(call("make", ToolStatus::Running))), true),
            "Running make"
        );
        assert_eq!(after(logged(Event::ToolStarted(call("ls", ToolStatus::Running))), true), "Running ls");
        assert_eq!(after(logged(Event::ToolEnded(call("ls", ToolStatus::Done))), true), "Running make");
        let ended = logged(Event::TurnEnded { reason: TurnEnd::Cancelled, error: None });
        assert_eq!(after(ended, false), "Some(Progress(None))");
        assert_eq!(after(Update::Fact(Fact::Delay(Some(Delay::Compacting))), false), "Compacting ");
    }
}
