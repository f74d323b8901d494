//! What a session keeps from one dsh process to the next: its id, its history and the requests that wait.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::Arc;

use tokio::sync::mpsc::UnboundedReceiver;
use tokio::task::JoinSet;

use crate::base::Sink;
use crate::harness::dsh::blocking::blocking;
use crate::harness::dsh::gateway::Gateway;
use crate::harness::dsh::history::History;
use crate::harness::dsh::pool::{Pool, Server};
use crate::harness::dsh::shared::{Link, Shared};
use crate::harness::dsh::turn::TurnState;
use crate::harness::resume;
use crate::harness::{Report, Request, SessionId, Target, Update, mask, refuse};
use crate::log::{Event, Level, Record};
use crate::tr;

pub struct Session {
    pub pool: Arc<Pool>,
    pub server: Arc<Server>,
    /// The state of `server`.
    pub shared: Arc<Shared>,
    /// The folder whose project decides the endpoint.
    pub folder: Option<PathBuf>,
    /// Whether `server` was chosen for that endpoint, and does not merely stand in until it is known.
    pub routed: bool,
    pub session_id: SessionId,
    pub target: Target,
    /// Known once it has been found or created.
    pub id: Option<String>,
    pub report: Sink<Update>,
    pub requests: UnboundedReceiver<Request>,
    /// Requests that came before the session was open.
    pub waiting: VecDeque<Request>,
    /// The newest event painted from the stored log, until dsh has confirmed it.
    pub painted: Option<u64>,
    /// Loads the earlier history.
    pub loader: JoinSet<()>,
    pub opened: bool,
}

impl Session {
    pub fn new(
        pool: Arc<Pool>,
        session_id: SessionId,
        target: Target,
        requests: UnboundedReceiver<Request>,
    ) -> Self {
        let server = pool.any();
        let shared = server.shared.clone();
        let report = shared.report.adapt(move |update| Report::Session(session_id, update));
        let report = mask::streams(shared.keys.clone(), report);
        let (waiting, loader) = (VecDeque::new(), JoinSet::new());
        Self {
            pool,
            server,
            shared,
            folder: None,
            routed: false,
            session_id,
            target,
            id: None,
            report,
            requests,
            waiting,
            painted: None,
            loader,
            opened: false,
        }
    }

    /// Learns which stored session the target means.
    pub async fn find(&mut self) -> Result<(), String> {
        let (shared, target) = (self.shared.clone(), self.target.clone());
        self.id = match target {
            Target::New { .. } | Target::Successor { .. } => return Ok(()),
            Target::Subagent { child, .. } => Some(child),
            Target::Resume { name, cwd } => Some(blocking(move || shared.store.find(&name, &cwd)).await??),
            Target::Latest { cwd } => {
                let newest = move || {
                    let found = shared.store.list(Some(&cwd)).into_iter().next();
                    found.ok_or_else(|| resume::none_to_continue(&cwd, &shared.store.list(None)))
                };
                Some(blocking(newest).await??.id)
            }
        };
        Ok(())
    }

    /// Shows the stored log without waiting for dsh, which serves the history if this cannot.
    pub async fn show_stored(&mut self) -> Option<()> {
        let log = self.shared.store.log(self.id.as_ref()?)?;
        let history = History::stored(&log, self.shared.keys.clone()).ok()?;
        let (_, newest) = self.show(history).await.ok()?;
        self.painted = newest;
        Some(())
    }

    /// Replaces the transcript with the newest page, and loads the rest behind it.
    pub async fn show(&mut self, history: History) -> Result<(TurnState, Option<u64>), String> {
        self.loader.abort_all();
        let (mut history, page) = history.page().await?;
        let (newest, report) = (history.newest, self.report.clone());
        report.send(Update::History(page.records));
        self.loader.spawn(async move {
            while !history.is_exhausted() {
                let records;
                (history, records) = match history.page().await {
                    Ok((history, page)) => (history, page.records),
                    Err(reason) => {
                        let text = tr!("Cannot read the history before this: %s", reason).into();
                        let notice = Record::now(Event::Notice { level: Level::Warning, text });
                        return report.send(Update::Earlier(vec![notice]));
                    }
                };
                if !records.is_empty() {
                    report.send(Update::Earlier(records));
                }
            }
        });
        Ok((page.turn_state, newest))
    }

    /// `None` if the session is closed first. `cause` learns why the previous process ended.
    pub async fn wait_for_gateway(&mut self, cause: &mut Option<String>) -> Result<Option<Gateway>, String> {
        let mut link = self.shared.link.subscribe();
        loop {
            let now = link.borrow_and_update().clone();
            match now {
                Link::Up(gateway) if !gateway.is_closed() => return Ok(Some(gateway)),
                Link::Waiting(Some(death)) if self.opened => *cause = Some(death),
                Link::Down(reason) if !self.opened => return Err(reason),
                Link::Down(reason) => self.refuse_waiting(&reason),
                Link::Up(_) | Link::Waiting(_) => {}
            }
            tokio::select! {
                _ = link.changed() => {}
                request = self.requests.recv() => match request {
                    Some(request) => self.wait(request),
                    None => return Ok(None),
                },
            }
        }
    }

    /// Moves what has been sent meanwhile to `waiting`, so that a cancel can overtake the prompts before it.
    pub fn collect_requests(&mut self) {
        while let Ok(request) = self.requests.try_recv() {
            self.wait(request);
        }
    }

    pub fn wait(&mut self, request: Request) {
        match request {
            Request::Cancel => self.return_waiting_prompts(),
            request => self.waiting.push_back(request),
        }
    }

    pub fn return_waiting_prompts(&mut self) {
        for request in std::mem::take(&mut self.waiting) {
            match request {
                Request::Prompt { prompt, .. } => {
                    self.report.send(Update::Returned { prompt: prompt.id, reason: None })
                }
                other => self.waiting.push_back(other),
            }
        }
    }

    pub fn refuse_waiting(&mut self, reason: &str) {
        self.waiting
            .drain(..)
            .for_each(|request| refuse(&self.shared.report, self.session_id, request, reason));
    }

    pub fn note(&self, level: Level, text: &str) {
        self.report.send(Update::Record(Record::now(Event::Notice { level, text: text.into() })));
    }
}
