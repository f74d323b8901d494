//! Keeps a session on the process that has its project's endpoint. Where the user has yet to choose that, they
//! are asked, and nothing is sent meanwhile.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::state::Session;
use crate::harness::dsh::blocking::blocking;
use crate::harness::dsh::endpoint::{self, Decision, Endpoint, ProjectEnv, Proposal};
use crate::harness::dsh::pool::Server;
use crate::harness::{Query, Request, Target, Update, refuse};
use crate::log::{Answer, Ask, AskKind, Question, QuestionOption};
use crate::tr;

/// How often an open question looks whether it was answered elsewhere, or its file has changed.
const RECHECK: Duration = Duration::from_secs(1);

pub enum Route {
    Stay,
    Move(Arc<Server>),
    /// The session was closed while the user was being asked.
    Closed,
}

enum NoEndpoint {
    Refused(String),
    Closed,
}

impl From<String> for NoEndpoint {
    fn from(reason: String) -> Self {
        Self::Refused(reason)
    }
}

/// Whether dsh may call the model to serve `request`.
fn reaches_model(request: &Request) -> bool {
    matches!(
        request,
        Request::Prompt { .. }
            | Request::Query {
                query: Query::RunCommand { .. }
                    | Query::SetGoal { objective: Some(_) }
                    | Query::PromptSubagent { .. },
                ..
            }
    )
}

impl Session {
    /// Chooses the process before any has loaded the session. Returns false if the session is closed first.
    pub(super) async fn route_opening(&mut self) -> Result<bool, String> {
        let stored = match &self.target {
            Target::New { cwd, .. } | Target::Successor { cwd, .. } => {
                self.folder = Some(cwd.clone());
                None
            }
            Target::Subagent { parent, .. } => Some(parent.clone()),
            Target::Resume { .. } | Target::Latest { .. } => self.id.clone(),
        };
        if let Some(id) = stored.clone() {
            let store = self.shared.store.clone();
            self.folder = blocking(move || store.cwd(&id)).await?;
        }
        // A subagent runs in the process that has its parent.
        if let Some(server) = stored.as_ref().and_then(|id| self.pool.holder(id)) {
            self.routed = true;
            self.move_to(server);
            return Ok(true);
        }
        // dsh names the folder as it opens the session, which is still before anything is sent.
        let Some(folder) = self.folder.clone() else { return Ok(true) };
        let endpoint = match self.endpoint_of(folder).await {
            Ok(endpoint) => {
                self.routed = true;
                endpoint
            }
            Err(NoEndpoint::Closed) => return Ok(false),
            Err(NoEndpoint::Refused(reason)) if stored.is_some() => return Err(reason),
            // A new session has nothing to send yet, and its first prompt asks again.
            Err(NoEndpoint::Refused(reason)) => {
                self.refuse_model_requests(&reason);
                Endpoint::default()
            }
        };
        self.move_to(self.pool.server(endpoint));
        Ok(true)
    }

    /// Checks that the waiting requests may go to this process, since `.env` can change at any time.
    pub(super) async fn route_waiting(&mut self, in_turn: bool) -> Route {
        // A turn ends where it began.
        if (in_turn && self.routed) || !self.waiting.iter().any(reaches_model) {
            return Route::Stay;
        }
        let Some(folder) = self.folder.clone() else { return Route::Stay };
        match self.endpoint_of(folder).await {
            Ok(endpoint) => {
                let current = &self.shared.endpoint;
                // A move ends the session's jobs, which a new key for the same URL is not worth.
                let stays = endpoint == *current || (self.routed && endpoint.url == current.url);
                self.routed = true;
                if stays { Route::Stay } else { Route::Move(self.pool.server(endpoint)) }
            }
            Err(NoEndpoint::Refused(reason)) => {
                self.refuse_model_requests(&reason);
                Route::Stay
            }
            Err(NoEndpoint::Closed) => Route::Closed,
        }
    }

    /// The previous process must have let go of the session.
    pub(super) fn move_to(&mut self, server: Arc<Server>) {
        self.shared.claims.lock().remove(&self.session_id);
        self.shared = server.shared.clone();
        self.server = server;
        self.pool.stop_unused();
    }

    fn refuse_model_requests(&mut self, reason: &str) {
        for request in std::mem::take(&mut self.waiting) {
            if reaches_model(&request) {
                refuse(&self.shared.report, self.session_id, request, reason);
            } else {
                self.waiting.push_back(request);
            }
        }
    }

    async fn endpoint_of(&mut self, folder: PathBuf) -> Result<Endpoint, NoEndpoint> {
        loop {
            match self.resolve(&folder).await? {
                Ok(endpoint) => return Ok(endpoint),
                Err(proposal) => self.ask_about(&folder, proposal).await?,
            }
        }
    }

    async fn resolve(&mut self, folder: &Path) -> Result<Result<Endpoint, Box<Proposal>>, String> {
        let (shared, folder) = (self.shared.clone(), folder.to_owned());
        let resolved = blocking(move || {
            let files = ProjectEnv::read(&shared.launch.paths, &folder);
            files.check_config(&shared.launch)?;
            let mut resolved = match files.resolve(&shared.launch) {
                Ok(resolved) => resolved,
                Err(proposal) => return Ok(Err(proposal)),
            };
            if let Err(error) = files.remember() {
                resolved.warnings.push(format!("{error:#}"));
            }
            Ok::<_, String>(Ok(resolved))
        });
        Ok(resolved.await??.map(|resolved| {
            for warning in resolved.warnings {
                self.pool.warn_once(warning);
            }
            resolved.endpoint
        }))
    }

    /// Returns once the user has decided, or the question no longer stands.
    async fn ask_about(&mut self, folder: &Path, proposal: Box<Proposal>) -> Result<(), NoEndpoint> {
        let id = uuid::Uuid::new_v4().to_string();
        let options = options(&proposal);
        let kind = AskKind::Questions(vec![question(&proposal, &options)]);
        self.report.send(Update::Asked(Ask { id: id.clone(), kind }));
        let undecided = || {
            NoEndpoint::Refused(tr!("Nothing is sent until you have chosen where this project's prompts go."))
        };
        let withdrawal = loop {
            match tokio::time::timeout(RECHECK, self.requests.recv()).await {
                Ok(Some(Request::Answer { ask, answer })) if ask == id => {
                    let decision = decision(&answer, &options).ok_or_else(undecided)?;
                    let paths = self.shared.launch.paths.clone();
                    let saved = blocking(move || endpoint::decide(&paths, &proposal, decision)).await?;
                    return saved.map_err(|error| NoEndpoint::Refused(format!("{error:#}")));
                }
                Ok(Some(Request::Cancel)) => {
                    self.return_waiting_prompts();
                    self.waiting.push_back(Request::Cancel);
                    break Err(undecided());
                }
                Ok(Some(request)) => self.waiting.push_back(request),
                Ok(None) => break Err(NoEndpoint::Closed),
                Err(_) if self.resolve(folder).await?.err().as_ref() != Some(&proposal) => break Ok(()),
                Err(_) => {}
            }
        };
        self.report.send(Update::Withdrawn(id));
        withdrawal
    }
}

/// Each option's label, with what it decides.
fn options(proposal: &Proposal) -> Vec<(String, Option<Decision>)> {
    // Putting it off is the first option, so that a stray Enter chooses nothing.
    let mut options = vec![(tr!("Not now"), None)];
    if proposal.can_be_trusted() {
        options.push((tr!("Trust it"), Some(Decision::Trust)));
    }
    options.push((tr!("Ignore it"), Some(Decision::Ignore)));
    options
}

fn question(proposal: &Proposal, options: &[(String, Option<Decision>)]) -> Question {
    Question {
        header: Some(tr!("Where should this project's prompts go?")),
        text: format!("{}\n{}", proposal.describe(), proposal.remedy()),
        options: options.iter().map(|(label, _)| QuestionOption::new(label)).collect(),
        consent: true,
        ..Question::default()
    }
}

fn decision(answer: &Answer, options: &[(String, Option<Decision>)]) -> Option<Decision> {
    options.iter().find(|(label, _)| answer.selects(label))?.1
}
