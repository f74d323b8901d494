//! One open session, from the request that opens it to the one that closes it, across restarts of dsh.

mod asks;
mod attach;
mod follow;
mod inbox;
mod jobs;
mod route;
mod subagents;

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::Arc;

use tokio::sync::mpsc::UnboundedReceiver;
use tokio::task::JoinSet;

use self::attach::NoAttach;
pub use self::subagents::Subagents;
use super::gateway::Gateway;
use super::history::History;
use super::pool::{Pool, Server};
use super::supervisor::Link;
use super::{Shared, blocking, events, queries};
use crate::base::Sink;
use crate::harness::{Report, Request, Slot, Target, Update, mask, refuse};
use crate::log::{Event, Fact, Level, Record};

struct Session {
    pool: Arc<Pool>,
    server: Arc<Server>,
    /// The state of `server`.
    shared: Arc<Shared>,
    /// The folder whose project decides the endpoint.
    folder: Option<PathBuf>,
    /// Whether `server` was chosen for that endpoint, and does not merely stand in until it is known.
    routed: bool,
    slot: Slot,
    target: Target,
    /// Known once it has been found or created.
    id: Option<String>,
    report: Sink<Update>,
    requests: UnboundedReceiver<Request>,
    /// Requests that came before the session was open.
    waiting: VecDeque<Request>,
    /// The newest event painted from the stored log, until dsh has confirmed it.
    painted: Option<u64>,
    /// Loads the earlier history.
    loader: JoinSet<()>,
    opened: bool,
}

pub(super) async fn run(pool: Arc<Pool>, slot: Slot, target: Target, requests: UnboundedReceiver<Request>) {
    let server = pool.any();
    let shared = server.shared.clone();
    let report = shared.report.adapt(move |update| Report::Session(slot, update));
    let report = mask::streams(shared.keys.clone(), report);
    let (waiting, loader) = (VecDeque::new(), JoinSet::new());
    let mut session = Session {
        pool,
        server,
        shared,
        folder: None,
        routed: false,
        slot,
        target,
        id: None,
        report,
        requests,
        waiting,
        painted: None,
        loader,
        opened: false,
    };
    let outcome = session.live().await;
    session.requests.close();
    session.collect_requests();
    match outcome {
        Ok(()) => session.return_waiting_prompts(),
        Err(ref reason) => {
            session.shared.claims.lock().remove(&slot);
            session.report.send(Update::OpenFailed(reason.clone()));
        }
    }
    session.refuse_waiting(outcome.as_ref().err().map_or(queries::NO_SESSION, String::as_str));
}

impl Session {
    /// Returns when the session is closed, or with the reason why it cannot be opened.
    async fn live(&mut self) -> Result<(), String> {
        self.report.send(Update::Fact(Fact::Capabilities(queries::METHODS.map(str::to_owned).into())));
        let root = self.shared.store.root();
        if self.find().await.is_ok() {
            self.paint().await;
            if !self.route_opening().await? {
                return Ok(());
            }
        }
        let mut cause = None;
        while let Some(gateway) = self.wait_for_gateway(&mut cause).await? {
            if !self.opened && (self.id.is_none() || self.shared.store.root() != root) {
                self.painted = None;
                let expected = self.id.clone();
                self.find().await?;
                if self.id != expected {
                    if !self.route_opening().await? {
                        break;
                    }
                    continue;
                }
            }
            let mut following = match self.attach(&gateway).await {
                Ok(following) => following,
                Err(NoAttach::Lost) => continue,
                Err(NoAttach::Refused(reason)) => return Err(self.shared.secrets.scrub(reason)),
            };
            self.opened = true;
            if let Some(cause) = cause.take() {
                self.note(
                    Level::Warning,
                    &format!("{cause}. It was started again, and this session was resumed."),
                );
            }
            if !following.serve(self).await {
                break;
            }
        }
        Ok(())
    }

    /// Learns which stored session the target means.
    async fn find(&mut self) -> Result<(), String> {
        let (shared, target) = (self.shared.clone(), self.target.clone());
        self.id = match target {
            Target::New { .. } | Target::Successor { .. } => return Ok(()),
            Target::Subagent { child, .. } => Some(child),
            Target::Resume { name, cwd } => Some(blocking(move || shared.store.find(&name, &cwd)).await??),
            Target::Latest { cwd } => {
                let missing = format!("No session to continue in {}", cwd.display());
                let sessions = blocking(move || shared.store.list(Some(&cwd))).await?;
                Some(sessions.into_iter().next().ok_or(missing)?.id)
            }
        };
        Ok(())
    }

    /// Shows the stored log without waiting for dsh, which serves the history if this cannot.
    async fn paint(&mut self) -> Option<()> {
        let log = self.shared.store.log(self.id.as_ref()?)?;
        let history = History::stored(&log, self.shared.keys.clone()).ok()?;
        let (_, newest) = self.show(history).await.ok()?;
        self.painted = newest;
        Some(())
    }

    /// Replaces the transcript with the newest page, and loads the rest behind it.
    async fn show(&mut self, history: History) -> Result<(events::Pairing, Option<u64>), String> {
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
                        let text = format!("Cannot read the history before this: {reason}").into();
                        let notice = Record::now(Event::Notice { level: Level::Warning, text });
                        return report.send(Update::Earlier(vec![notice]));
                    }
                };
                if !records.is_empty() {
                    report.send(Update::Earlier(records));
                }
            }
        });
        Ok((page.pairing, newest))
    }

    /// `None` if the session is closed first. `cause` learns why the previous process ended.
    async fn wait_for_gateway(&mut self, cause: &mut Option<String>) -> Result<Option<Gateway>, String> {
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
    fn collect_requests(&mut self) {
        while let Ok(request) = self.requests.try_recv() {
            self.wait(request);
        }
    }

    fn wait(&mut self, request: Request) {
        match request {
            Request::Cancel => self.return_waiting_prompts(),
            request => self.waiting.push_back(request),
        }
    }

    fn return_waiting_prompts(&mut self) {
        for request in std::mem::take(&mut self.waiting) {
            match request {
                Request::Prompt { prompt, .. } => {
                    self.report.send(Update::Returned { prompt: prompt.id, reason: None })
                }
                other => self.waiting.push_back(other),
            }
        }
    }

    fn refuse_waiting(&mut self, reason: &str) {
        self.waiting.drain(..).for_each(|request| refuse(&self.shared.report, self.slot, request, reason));
    }

    fn note(&self, level: Level, text: &str) {
        self.report.send(Update::Record(Record::now(Event::Notice { level, text: text.into() })));
    }
}
