//! Which of a conversation's tool calls can write now. A call that waits for the user cannot.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::worker::{Done, Worker};
use crate::checkpoint::{self, MILLISECOND, Time};
use crate::engine::session::OpenAsk;
use crate::log::{AskKind, Event, Record, ToolCall, ToolKind, ToolStatus};

/// An agent that does not wait for dtui may write this long before dtui has read that its tool began.
const REPORT_DELAY: Time = 25 * MILLISECOND;

/// The same for the files that an edit names, and for any call of an agent that is known to report late.
const LONG_REPORT_DELAY: Time = 250 * MILLISECOND;

/// A tool call that can write.
#[derive(Default)]
struct Writer {
    started: Time,
    kind: ToolKind,
    /// The files that it says it writes.
    paths: Vec<PathBuf>,
    /// Whether it is known to write nothing else.
    is_exact: bool,
    /// Whether it waits for the user, who may edit files meanwhile, and whether it ever has.
    is_paused: bool,
    was_paused: bool,
}

#[derive(Default)]
pub struct Writers {
    calls: HashMap<String, Writer>,
    /// When the agent last reported anything, and when before that. One message can make several records at once.
    last_report: Time,
    earlier_report: Time,
}

impl Writers {
    pub fn is_any_paused(&self) -> bool {
        self.calls.values().any(|writer| writer.is_paused)
    }

    /// Adds a call that the agent holds. Its window opens once its snapshot has been taken.
    pub fn add_held(&mut self, call: String, path: Option<PathBuf>) {
        self.calls.insert(
            call,
            Writer {
                kind: ToolKind::Execute,
                is_exact: path.is_some(),
                paths: Vec::from_iter(path),
                ..Writer::default()
            },
        );
    }

    /// Follows the calls of an agent that holds none.
    pub fn logged(&mut self, worker: &mut Worker, record: &Record) {
        // A record's time is cut to the millisecond.
        let time = record.time as Time * MILLISECOND;
        if time - self.last_report > REPORT_DELAY {
            self.earlier_report = std::mem::replace(&mut self.last_report, time);
        }
        match &record.event {
            Event::ToolStarted(call) | Event::ToolUpdated(call) if call.status == ToolStatus::Running => {
                self.tool_reported(worker, call, time)
            }
            Event::ToolEnded(call) => self.tool_ended(worker, call, time),
            Event::TurnStarted => (self.earlier_report, self.last_report) = (time, time),
            _ => {}
        }
    }

    fn tool_reported(&mut self, worker: &mut Worker, call: &ToolCall, time: Time) {
        let is_loose = worker.setup.as_ref().is_some_and(|setup| setup.reports_loosely);
        let only_reads = match call.kind {
            ToolKind::Read | ToolKind::Search => !is_loose,
            kind => matches!(kind, ToolKind::Think | ToolKind::Fetch),
        };
        let delay = if is_loose { LONG_REPORT_DELAY } else { REPORT_DELAY };
        let (id, paths) = (call.id.clone(), named_paths(worker, call));
        if let Some(writer) = self.calls.get_mut(&id) {
            if writer.paths != paths {
                writer.paths.clone_from(&paths);
                worker.record(move |recorder, workspace| {
                    recorder.extend_window(workspace, &id, Time::MAX, &paths)
                });
            }
        } else if !only_reads {
            let writer = Writer { started: time, kind: call.kind, paths: paths.clone(), ..Writer::default() };
            self.calls.insert(id.clone(), writer);
            worker.record(move |recorder, workspace| {
                recorder.start_writing(workspace, id.clone(), time + MILLISECOND, &paths);
                recorder.extend_window(workspace, &id, time - delay, &[]);
            });
        }
    }

    fn tool_ended(&mut self, worker: &mut Worker, call: &ToolCall, time: Time) {
        let is_late = !self.calls.contains_key(&call.id);
        self.tool_reported(worker, call, time);
        let Some(writer) = self.calls.get(&call.id) else { return };
        if !writer.was_paused {
            // A call that is first heard of as it ends ran at some time since the agent was last heard from.
            let paths_start = if is_late { self.earlier_report } else { writer.started - LONG_REPORT_DELAY };
            let start = if is_late && writer.paths.is_empty() { self.earlier_report } else { Time::MAX };
            let id = call.id.clone();
            worker.record(move |recorder, workspace| {
                recorder.extend_window(workspace, &id, start, &[]);
                recorder.extend_paths(&id, paths_start);
            });
        }
        self.stop_writing(worker, &call.id, time + MILLISECOND);
    }

    pub fn stop_writing(&mut self, worker: &mut Worker, call: &str, end: Time) {
        if self.calls.remove(call).is_some() && worker.is_on() {
            let call = call.to_owned();
            worker.run(move |workspace, recorder| {
                recorder.stop_writing(workspace, &call, end);
                recorder.complete(workspace);
                Some(Done::Recorded)
            });
        }
    }

    /// Pauses the calls that `asks` are about, and resumes the others.
    pub fn follow(&mut self, worker: &mut Worker, asks: &[OpenAsk]) {
        for (call, writer) in &mut self.calls {
            let waits = asks.iter().any(|ask| match &ask.kind {
                AskKind::Approval(approval) => approval.call.id == *call,
                AskKind::Questions(_) => writer.kind == ToolKind::Other,
            });
            writer.was_paused |= waits;
            if std::mem::replace(&mut writer.is_paused, waits) == waits {
                continue;
            }
            let (call, time, paths, is_exact) =
                (call.clone(), checkpoint::now(), writer.paths.clone(), writer.is_exact);
            // With a snapshot at each end, the wait is a step in which no tool ran.
            worker.record(move |recorder, workspace| {
                if waits {
                    recorder.stop_writing(workspace, &call, time);
                    return recorder.complete(workspace);
                }
                recorder.resume_writing(workspace, call.clone(), time, &paths);
                if is_exact {
                    recorder.keep_to_paths(&call);
                }
            });
        }
    }
}

/// What an agent writes outside its mount point is in a sandbox of its own.
fn named_paths(worker: &Worker, call: &ToolCall) -> Vec<PathBuf> {
    let mount_point = worker.setup.as_ref().and_then(|setup| setup.mount_point).unwrap_or_default();
    let paths = call.diffs.iter().filter_map(|diff| Path::new(&diff.path).strip_prefix(mount_point).ok());
    paths.map(Path::to_owned).collect()
}
