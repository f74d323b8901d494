//! dsh runs every command as a job. One that a tool call waits for streams into that call's card;
//! the others are the session's background jobs.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use crate::base::Sink;
use crate::harness::Update;
use crate::harness::dsh::gateway::{Gateway, Item, Subscription};
use crate::harness::dsh::{events, facts};
use crate::log::{Fact, Job, Live};

pub struct Jobs {
    gateway: Gateway,
    session: String,
    report: Sink<Update>,
    _list: Subscription,
    rows: Vec<Job>,
    shown: Option<Vec<Job>>,
    /// By call: the job that it waits for, and the stream of that job's output.
    awaited: HashMap<String, (String, Subscription)>,
    /// Jobs that ended while their call waited, which dsh may list a little longer.
    finished: HashSet<String>,
}

impl Jobs {
    pub fn new(gateway: Gateway, session: &str, report: Sink<Update>, listed: Sink<Value>) -> Self {
        let request = json!({ "request": { "sessionId": session } });
        Self {
            _list: gateway.stream("job/list", request, values(move |rows| listed.send(rows))),
            session: session.to_owned(),
            rows: Vec::new(),
            shown: None,
            awaited: HashMap::new(),
            finished: HashSet::new(),
            gateway,
            report,
        }
    }

    pub fn listed(&mut self, rows: Vec<Job>) {
        self.finished.retain(|id| rows.iter().any(|job| job.id == *id));
        self.rows = rows;
        self.publish();
    }

    /// `job` has started or ended, while `call` waits for it.
    pub fn logged(&mut self, job: &events::JobEvent, call: Option<&str>) {
        let Some(call) = call.map(str::to_owned) else { return };
        if job.status.is_some() {
            self.finished.insert(job.job_id.clone());
            return;
        }
        let (report, id) = (self.report.clone(), call.clone());
        let output = values(move |item| {
            report.send(Update::Live(Live::ToolOutput { call: id.clone(), text: facts::job_output(&item) }));
        });
        let request = json!({ "request": { "sessionId": self.session, "jobId": job.job_id } });
        self.awaited.insert(call, (job.job_id.clone(), self.gateway.stream("job/follow", request, output)));
        self.publish();
    }

    /// A command that outlives its call has become a background job.
    pub fn call_ended(&mut self, call: &str) {
        if self.awaited.remove(call).is_some() {
            self.publish();
        }
    }

    fn publish(&mut self) {
        let in_front =
            |id: &String| self.finished.contains(id) || self.awaited.values().any(|(job, _)| job == id);
        let jobs: Vec<_> = self.rows.iter().filter(|job| !in_front(&job.id)).cloned().collect();
        if self.shown.as_ref() != Some(&jobs) {
            self.shown = Some(jobs.clone());
            self.report.send(Update::Fact(Fact::Jobs(jobs)));
        }
    }
}

fn values(receive: impl Fn(Value) + Send + Sync + 'static) -> Sink<Item> {
    Sink::new(move |item| {
        if let Item::Value(value) = item {
            receive(serde_json::from_str(value.get()).unwrap_or_default());
        }
    })
}
