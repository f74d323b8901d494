//! Drives an agent in tests as a front end would, and keeps all that it reported.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::mpsc::Receiver;
use std::time::Duration;

use serde_json::{Value, json};

use super::query::Dispatch;
use super::{Agent, AgentSpec, Launch, Prompt, Report, Request, SessionId, Target, Update};
use crate::base::Sink;
use crate::base::paths::Paths;
use crate::log::{Answer, Ask, Body, Event, Fact, Record, Transcript, TurnEnd};

const TIMEOUT: Duration = Duration::from_secs(120);

/// One query of each method. The two that replace the agent's process come last.
pub fn every_query() -> Vec<Value> {
    let groups = [
        ("auth.login sessions.list session.flush session.fork models.list permissions.list", json!({})),
        ("options.list goal.set skills.list tools.list plugins.list memory.list uploads.list", json!({})),
        ("sessions.preview sessions.delete models.select jobs.cancel jobs.output", json!({ "id": "none" })),
        ("subagents.interrupt attachment.read", json!({ "id": "none" })),
        ("credentials.set", json!({ "name": "UNUSED_API_KEY", "value": "sk-unused" })),
        ("command.run", json!({ "line": "/none" })),
        ("sessions.search", json!({ "text": "none" })),
        ("sessions.rename", json!({ "title": "Renamed" })),
        ("session.export", json!({ "path": "export.zip" })),
        ("session.move", json!({ "cwd": "none" })),
        ("permissions.select", json!({ "name": "none" })),
        ("options.set", json!({ "id": "none", "value": true })),
        ("subagents.prompt", json!({ "id": "none", "text": "none" })),
        ("plugins.enable", json!({ "id": "none", "enabled": true })),
        ("sandbox.confine", json!({ "argv": ["true"] })),
        ("auth.logout agent.restart agent.install", json!({})),
    ];
    let mut queries = Vec::new();
    for (methods, mut params) in groups {
        for method in methods.split(' ') {
            params["method"] = method.into();
            queries.push(params.clone());
        }
    }
    queries
}

pub struct Driver {
    agent: Agent,
    reports: Receiver<Report>,
    pub session_id: SessionId,
    pub seen: Vec<Report>,
    pub records: VecDeque<Record>,
}

impl Driver {
    /// Starts the agent for a user whose home and project are both `home`.
    pub fn start(spec: AgentSpec, home: &Path) -> Self {
        let (sink, reports) = Sink::channel();
        let (paths, cwd) = (Paths::under(home), home.to_owned());
        let launch = Launch::new("tested", spec, paths, cwd);
        Self {
            agent: Agent::start(launch, sink),
            reports,
            session_id: SessionId(1),
            seen: Vec::new(),
            records: VecDeque::new(),
        }
    }

    pub fn send(&self, request: Request) {
        self.agent.send(self.session_id, request);
    }

    #[track_caller]
    pub fn until_report<T>(&mut self, mut wanted: impl FnMut(&Report) -> Option<T>) -> T {
        loop {
            let Ok(report) = self.reports.recv_timeout(TIMEOUT) else {
                panic!("it never came: {:#?}", self.seen)
            };
            match report.clone() {
                Report::Session(_, Update::Record(record)) => self.records.push_back(record),
                Report::Session(_, Update::History(records)) => self.records = records.into(),
                Report::Session(_, Update::Earlier(records)) => {
                    records.into_iter().rev().for_each(|record| self.records.push_front(record));
                }
                _ => {}
            }
            let found = wanted(&report);
            self.seen.push(report);
            if let Some(found) = found {
                return found;
            }
        }
    }

    #[track_caller]
    pub fn until<T>(&mut self, mut wanted: impl FnMut(&Update) -> Option<T>) -> T {
        self.until_report(
            |report| if let Report::Session(_, update) = report { wanted(update) } else { None },
        )
    }

    #[track_caller]
    pub fn opened(&mut self) -> Result<String, String> {
        self.until(|update| match update {
            Update::Opened { id, .. } => Some(Ok(id.clone())),
            Update::OpenFailed(reason) => Some(Err(reason.clone())),
            _ => None,
        })
    }

    #[track_caller]
    pub fn open(&mut self, target: Target) -> Result<String, String> {
        self.send(Request::Open(target));
        self.opened()
    }

    #[track_caller]
    pub fn resume(&mut self, name: &str, cwd: impl Into<PathBuf>) -> Result<String, String> {
        self.open(Target::Resume { name: name.into(), cwd: cwd.into() })
    }

    /// The `seq` of each message of the user's.
    pub fn prompt_ids(&self) -> Vec<u64> {
        let prompts = self.records.iter().filter(|record| matches!(record.event, Event::User { .. }));
        prompts.map(|record| record.seq.unwrap()).collect()
    }

    /// Forks, and goes on in the copy.
    #[track_caller]
    pub fn fork(&mut self, before: Option<u64>, cwd: &Path) -> Result<String, String> {
        let copy = self.query(json!({ "method": "session.fork", "before": before }))?;
        self.send(Request::Close);
        self.session_id.0 += 1;
        self.records.clear();
        self.resume(copy["id"].as_str().unwrap(), cwd)
    }

    pub fn prompt(&self, text: &str) {
        self.send(Request::Prompt { prompt: Prompt::new(text), steer: false });
    }

    #[track_caller]
    pub fn ended(&mut self) -> (TurnEnd, Option<String>) {
        self.until(|update| match update {
            Update::Record(Record { event: Event::TurnEnded { reason, error }, .. }) => {
                Some((*reason, error.clone()))
            }
            _ => None,
        })
    }

    /// Runs a turn that must complete.
    #[track_caller]
    pub fn turn(&mut self, text: &str) {
        self.prompt(text);
        assert_eq!(self.ended(), (TurnEnd::Completed, None));
    }

    #[track_caller]
    pub fn asked(&mut self) -> Ask {
        self.until(|update| if let Update::Asked(ask) = update { Some(ask.clone()) } else { None })
    }

    pub fn answer(&self, ask: &Ask, answer: Answer) {
        self.send(Request::Answer { ask: ask.id.clone(), answer });
    }

    #[track_caller]
    pub fn query(&mut self, query: Value) -> Result<Value, String> {
        self.send(Request::Query { ticket: 0, query: serde_json::from_value(query).unwrap() });
        let reply =
            self.until(
                |update| if let Update::Reply { result, .. } = update { Some(result.clone()) } else { None },
            );
        reply?.to_json()
    }

    /// Checks that the agent refuses just those of `queries` that its capabilities leave out.
    #[track_caller]
    pub fn assert_answers_what_it_lists(&mut self, queries: &[Value]) {
        let listed: Vec<String> = serde_json::from_value(self.fact("capabilities")).unwrap();
        for query in queries {
            let method = query["method"].as_str().unwrap();
            self.send(Request::Query { ticket: 0, query: serde_json::from_value(query.clone()).unwrap() });
            let reply = loop {
                match self.until(|update| Some(update.clone())) {
                    Update::Reply { result, .. } => break result,
                    Update::Asked(ask) => self.answer(&ask, Answer::Dismissed(String::new())),
                    _ => {}
                }
            };
            let is_refused = reply == Err(Dispatch::refusal(method));
            assert_ne!(is_refused, listed.iter().any(|name| name == method), "{method}: {reply:?}");
        }
    }

    /// The latest value of the fact called `name`, as Lua would see it.
    pub fn fact(&self, name: &str) -> Value {
        let facts = self.seen.iter().filter_map(|report| match report {
            Report::Session(_, Update::Fact(fact)) => serde_json::to_value::<&Fact>(fact).ok(),
            _ => None,
        });
        facts.rev().find(|fact| fact["name"] == name).unwrap_or_default()["value"].take()
    }

    /// The transcript, an entry to a line.
    pub fn lines(&self) -> Vec<String> {
        let mut transcript = Transcript::default();
        self.records.iter().for_each(|record| transcript.apply(record));
        transcript.ids().filter_map(|id| line(&transcript.get(id)?.body)).collect()
    }

    pub fn last_line(&self) -> String {
        self.lines().pop().unwrap_or_default()
    }

    pub fn stop(&mut self) {
        self.agent.stop();
        self.until_report(|report| (*report == Report::Exited).then_some(()));
    }
}

fn line(body: &Body) -> Option<String> {
    let line = match body {
        Body::User { text, .. } => format!("user: {}", text.read()),
        Body::Answer(text) => format!("answer: {}", text.read()),
        Body::Reasoning(text) => format!("reasoning: {}", text.read()),
        Body::Context { text, .. } => format!("context: {}", text.read()),
        Body::Notice { level, text } => format!("{level:?}: {}", text.read()),
        Body::Stopped { reason, error } => format!("{reason:?}: {}", error.as_deref().unwrap_or_default()),
        Body::Tool(call) => {
            let exit = call.exit_code.map(|code| format!(" exit {code}")).unwrap_or_default();
            let diffs: String =
                call.diffs.iter().map(|diff| format!(" [{} {:?}]", diff.path, diff.new)).collect();
            format!(
                "{:?} {:?}{exit}: {}{diffs} => {}",
                call.kind,
                call.status,
                call.title,
                call.output.read()
            )
        }
        _ => return None,
    };
    Some(line.trim_end().replace('\n', "⏎"))
}
