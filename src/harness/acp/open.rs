//! Opening a session: a new one, an old one with its history, or the same one after a restart.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::client::Client;
use super::fields::text;
use super::prompts::Prompts;
use super::replay::with_turns;
use super::rpc::{AUTH_REQUIRED, Cause, Failure, INTERNAL, NOT_FOUND, RpcResult};
use super::session::{Phase, Session};
use super::settings::MODEL;
use crate::base::project::is_same_folder;
use crate::harness::child::env_files;
use crate::harness::permission::{Chosen, not_restored};
use crate::harness::query::reply::SessionSummary;
use crate::harness::resume::{self, Candidate};
use crate::harness::{SessionId, Target, Update, path_text};
use crate::log::{Event, Fact, ImageLimits, Level, Record, TurnEnd};
use crate::tr;

impl Client {
    /// Notes what `session_id` is to open, and shows the end of its stored log while the agent starts.
    pub fn request_open(&mut self, session_id: SessionId, target: Target) {
        let stored = if let Target::Resume { name, .. } = &target { Some(name.clone()) } else { None };
        let session = self.session(session_id);
        (session.phase, session.target) = (Phase::Detached, Some(target));
        stored.into_iter().for_each(|id| self.show_stored(session_id, &id));
    }

    fn show_stored(&mut self, session_id: SessionId, id: &str) {
        let Some(mut pages) = self.store.pages(id) else { return };
        let mut newest = pages.next().unwrap_or_default();
        let is_boundary =
            |record: &&Record| matches!(record.event, Event::TurnStarted | Event::TurnEnded { .. });
        if newest.iter().rfind(is_boundary).is_some_and(|record| record.event == Event::TurnStarted) {
            newest.push(Record::now(Event::TurnEnded { reason: TurnEnd::Interrupted, error: None }));
        }
        let session = self.session(session_id);
        let last_prompt = newest.iter().filter_map(|record| record.seq).next_back();
        session.translator.prompts.count = last_prompt.unwrap_or_else(|| pages.earlier_prompts());
        session.send(Update::History(newest));
        session.earlier = Some(pages);
    }

    /// Shows the rest of the stored log, a page at a time so that other work goes on between them.
    fn show_earlier(&mut self, session_id: SessionId) {
        let Some(session) = self.sessions.get_mut(&session_id) else { return };
        match session.earlier.as_mut().and_then(Iterator::next) {
            Some(page) => {
                session.send(Update::Earlier(page));
                drop(self.tasks.send(Box::new(move |client| client.show_earlier(session_id))));
            }
            None => session.earlier = None,
        }
    }

    fn agent_cwd(&self, local: &Path) -> PathBuf {
        self.launch.spec.acp().cwd.clone().unwrap_or_else(|| local.into())
    }

    pub fn attach(&mut self, session_id: SessionId) {
        let session = self.session(session_id);
        session.phase = Phase::Attaching;
        let cwd = session.cwd.clone();
        let used = session.log.as_ref().filter(|log| !log.summary.unused).map(|log| log.summary.id.clone());
        match (session.target.clone(), used) {
            (None, Some(id)) => self.resume_session(session_id, &id, &cwd),
            (None, None) => {
                let previous = session.id().map(str::to_owned);
                self.create(session_id, cwd, None, previous);
            }
            (Some(Target::New { cwd, model }), _) => {
                self.create(session_id, self.agent_cwd(&cwd), model.or(self.launch.spec.model.clone()), None)
            }
            (Some(Target::Successor { previous, cwd, model }), _) => self.create(
                session_id,
                self.agent_cwd(&cwd),
                model.or(self.launch.spec.model.clone()),
                Some(previous),
            ),
            (Some(Target::Subagent { .. }), _) => {
                let reason = tr!("%s does not show a subagent's own transcript.", self.title());
                self.open_failed(session_id, Failure::new(NOT_FOUND, reason));
            }
            (Some(target), _) => self.list(move |client, listed| client.find(session_id, target, listed)),
        }
    }

    fn find(&mut self, session_id: SessionId, target: Target, listed: Result<Vec<SessionSummary>, Failure>) {
        if !self.sessions.contains_key(&session_id) {
            return;
        }
        let listed = match (listed, &target) {
            (Ok(listed), _) => listed,
            // An id may still be good when the list is not to be had.
            (Err(Failure { cause: Cause::Code(code), .. }), Target::Resume { .. })
                if code != AUTH_REQUIRED =>
            {
                Vec::new()
            }
            (Err(failure), _) => return self.open_failed(session_id, failure),
        };
        let found = match &target {
            Target::Resume { name, cwd } => {
                let with_id = |id: &str| listed.iter().find(|session| session.id == id);
                let candidates = listed.iter().map(|session| Candidate {
                    id: &session.id,
                    title: session.title.as_deref(),
                    cwd: session.folder(),
                });
                match (with_id(name), resume::by_title(name, &self.agent_cwd(cwd), candidates)) {
                    (Some(found), _) => Some(found),
                    (None, Ok(id)) => id.and_then(with_id),
                    (None, Err(reason)) => {
                        return self.open_failed(session_id, Failure::new(NOT_FOUND, reason));
                    }
                }
            }
            Target::Latest { cwd } => {
                listed.iter().find(|session| is_same_folder(session.folder(), &self.agent_cwd(cwd)))
            }
            _ => None,
        };
        match (found, target) {
            (Some(found), _) => self.resume_session(session_id, &found.id, found.folder()),
            (None, Target::Resume { name, cwd }) => {
                self.resume_session(session_id, &name, &self.agent_cwd(&cwd))
            }
            (None, _) => self.open_failed(
                session_id,
                Failure::new(NOT_FOUND, tr!("There is no session to continue in this folder.")),
            ),
        }
    }

    /// Gives the session its id, so that updates find it.
    fn set_id(&mut self, session_id: SessionId, id: &str, cwd: &Path) {
        if self.session(session_id).id() == Some(id) {
            return;
        }
        let (mut log, error) = self.store.log(id, cwd);
        if log.summary.cwd.as_os_str().is_empty() {
            log.summary.cwd = cwd.into();
        }
        let session = self.session(session_id);
        if let Some(error) = error {
            session.note(
                Level::Warning,
                &tr!("dtui's own log of this session is not used: %s", format!("{error:#}")),
            );
        }
        session.cwd.clone_from(&log.summary.cwd);
        env_files::watch(&session.cwd);
        session.restore_usage(&log.summary);
        session.fact(Fact::Title(log.summary.title.clone()));
        session.fact(Fact::Todos(log.summary.todos.clone()));
        session.fact(Fact::Usage(session.usage.clone()));
        session.log = Some(log);
    }

    fn create(
        &mut self,
        session_id: SessionId,
        cwd: PathBuf,
        model: Option<String>,
        previous: Option<String>,
    ) {
        let params = match path_text(&cwd) {
            Ok(cwd) => json!({ "cwd": cwd, "mcpServers": [] }),
            Err(reason) => return self.open_failed(session_id, Failure::new(INTERNAL, reason)),
        };
        self.rpc.call("session/new", params, move |client, outcome| {
            let named = |reply: Value| {
                Ok((
                    text(&reply["sessionId"])
                        .ok_or(Failure::new(INTERNAL, tr!("The agent named no session.")))?,
                    reply,
                ))
            };
            let (id, reply) = match outcome.and_then(named) {
                Ok(created) if client.sessions.contains_key(&session_id) => created,
                Ok(_) => return,
                Err(failure) => return client.open_failed(session_id, failure),
            };
            if let Some(Err(reason)) = previous.map(|previous| client.permissions.copy(&previous, &id)) {
                return client.open_failed(session_id, Failure::new(INTERNAL, reason));
            }
            client.set_id(session_id, &id, &cwd);
            client.session(session_id).translator.prompts = Prompts::default();
            // An agent may give a new session the id of an old one that was in another folder.
            client.session(session_id).cwd.clone_from(&cwd);
            client.session(session_id).save(|log| {
                log.change(|summary| {
                    summary.unused = true;
                    summary.cwd = cwd;
                })
            });
            client.session(session_id).configure(&reply);
            std::mem::take(&mut client.early_updates).into_iter().for_each(|update| client.updated(update));
            match model {
                Some(model) => {
                    client.change(session_id, MODEL, model.into(), move |client, changed| match changed {
                        Ok(_) => client.restore_permissions(session_id),
                        Err(failure) => client.open_failed(session_id, failure),
                    })
                }
                None => client.restore_permissions(session_id),
            }
        });
    }

    fn resume_session(&mut self, session_id: SessionId, id: &str, cwd: &Path) {
        if self.session_id_of(&id.into()).is_some_and(|holder| holder != session_id) {
            return self
                .open_failed(session_id, Failure::new(INTERNAL, tr!("That session is open already.")));
        }
        self.set_id(session_id, id, cwd);
        let params = match path_text(&self.session(session_id).cwd) {
            Ok(cwd) => json!({ "sessionId": id, "cwd": cwd, "mcpServers": [] }),
            Err(reason) => return self.open_failed(session_id, Failure::new(INTERNAL, reason)),
        };
        let (title, loads, resumes) =
            (self.title(), self.can("/loadSession"), self.can("/sessionCapabilities/resume"));
        let first = self.session(session_id).target.is_some();
        if first && self.session(session_id).earlier.is_none() {
            self.show_stored(session_id, id);
        }
        let session = self.session(session_id);
        let obstacle = match session.log.as_mut().is_some_and(|log| log.is_taken()) {
            true => Some(tr!("Another dtui has this session open.")),
            false => (!loads && !resumes).then(|| tr!("%s cannot resume a session; start a new one.", title)),
        };
        match obstacle {
            Some(reason) if first && session.earlier.is_none() => {
                self.open_failed(session_id, Failure::new(NOT_FOUND, reason))
            }
            Some(reason) => self.read_only(session_id, reason),
            None => {
                // The agent's own log is the truth, but after a restart the history is on screen already.
                let replays = loads && (first || !resumes);
                session.replay = replays.then(Vec::new);
                let shown = replays.then(|| std::mem::take(&mut session.translator.prompts));
                let method = if replays { "session/load" } else { "session/resume" };
                self.rpc
                    .call(method, params, move |client, outcome| client.resumed(session_id, outcome, shown));
            }
        }
    }

    /// `shown` are the prompts on screen, if the agent has replayed its own meanwhile.
    fn resumed(&mut self, session_id: SessionId, outcome: RpcResult, shown: Option<Prompts>) {
        let Some(session) = self.sessions.get_mut(&session_id) else { return };
        session.finish_output();
        let replay = session.replay.take().filter(|replay| !replay.is_empty() && session.target.is_some());
        if let Some(shown) = shown
            && (replay.is_none() || outcome.is_err())
        {
            session.translator.prompts = shown;
        }
        match outcome {
            Ok(reply) => {
                if let Some(replay) = replay {
                    session.earlier = None;
                    let stored = session.id().and_then(|id| self.store.pages(id));
                    session.send(Update::History(with_turns(replay, stored.into_iter().flatten())));
                }
                session.configure(&reply);
                session.fact(Fact::ReadOnly(None));
                self.restore_permissions(session_id);
            }
            Err(Failure { cause, message }) => {
                let message = tr!("Cannot resume \"%s\": %s", session.id().unwrap_or_default(), message);
                self.open_failed(session_id, Failure { cause, message });
            }
        }
    }

    /// Puts back what the user chose, and only then opens the session, so that no prompt runs before.
    fn restore_permissions(&mut self, session_id: SessionId) {
        let Some(session) = self.sessions.get_mut(&session_id) else { return };
        session.blocked = None;
        match self.permissions.get(session.id().unwrap_or_default()) {
            Ok(chosen) => self.restore_each(session_id, chosen),
            Err(cause) => {
                session.block(not_restored(&cause));
                self.opened(session_id);
            }
        }
    }

    /// Each is sent even if it seems to be in force, since a reply to a resume need not give the settings.
    fn restore_each(&mut self, session_id: SessionId, mut chosen: Chosen) {
        let Some((name, value)) = chosen.pop_first() else { return self.opened(session_id) };
        self.change(session_id, &name.clone(), value.clone(), move |client, outcome| {
            let Some(session) = client.sessions.get_mut(&session_id) else { return };
            match outcome {
                // The next process tries again.
                Err(Failure { cause: Cause::Disconnected, .. }) => return,
                Err(failure) => session.block(not_restored(&failure.message)),
                Ok(_) if session.settings.find(&name).is_some_and(|setting| setting.value == value) => {}
                Ok(_) => session.block(not_restored(&tr!("the agent did not take %s", value))),
            }
            client.restore_each(session_id, chosen);
        });
    }

    fn read_only(&mut self, session_id: SessionId, reason: String) {
        let session = self.session(session_id);
        session.log.iter_mut().for_each(|log| log.writable = false);
        // The agent may still know the session, with permissions that were not put back.
        session.blocked = Some(reason.clone());
        session.fact(Fact::ReadOnly(Some(reason)));
        self.opened(session_id);
    }

    fn opened(&mut self, session_id: SessionId) {
        if !self.sessions.contains_key(&session_id) {
            return;
        }
        self.report_capabilities(session_id);
        let takes_images = self.can("/promptCapabilities/image");
        let local = self.launch.cwd.clone();
        let session = self.session(session_id);
        let target = session.target.take();
        session.phase = Phase::Open;
        session.fact(Fact::ImageLimits(
            (!takes_images).then(|| ImageLimits { count: Some(0), ..ImageLimits::default() }),
        ));
        // Panes and file completion need a folder on this machine.
        let is_here = session.cwd.is_dir();
        let cwd = if is_here { session.cwd.clone() } else { local };
        session.send(Update::Opened { id: session.id().unwrap_or_default().into(), cwd });
        let is_elsewhere =
            matches!(&target, Some(Target::Resume { cwd, .. }) if !is_same_folder(&session.cwd, cwd));
        if target.is_some() && (is_elsewhere || !is_here) {
            session.note(Level::Info, &resume::elsewhere(&session.cwd));
        }
        self.show_earlier(session_id);
        self.serve_waiting(session_id);
    }

    fn open_failed(&mut self, session_id: SessionId, Failure { cause, message }: Failure) {
        match cause {
            // The next process tries again.
            Cause::Disconnected => {}
            _ if !self.sessions.contains_key(&session_id) => {}
            Cause::Code(AUTH_REQUIRED) => {
                self.sign_in(session_id, message, move |client, signed_in| match signed_in {
                    Ok(()) => {
                        client
                            .sessions
                            .entry(session_id)
                            .and_modify(|session| session.phase = Phase::Detached);
                        client.serve_waiting(session_id);
                    }
                    Err(reason) => client.open_failed(session_id, Failure::new(INTERNAL, reason)),
                })
            }
            _ if self.session(session_id).target.is_none() => self.read_only(session_id, message),
            _ => {
                let Some(mut session) = self.sessions.remove(&session_id) else { return };
                self.release(&session);
                session.refuse_all(&message);
            }
        }
    }

    /// Lets the agent go of a session. One in which nothing was said is deleted, where that can be done.
    pub fn release(&mut self, session: &Session) {
        let Some(summary) = session.log.as_ref().map(|log| &log.summary) else { return };
        let deletes = summary.unused && self.can("/sessionCapabilities/delete");
        // Otherwise the summary stays, to keep the empty session out of the agent's list.
        if deletes || (summary.unused && !self.can("/sessionCapabilities/list")) {
            self.store.forget(&summary.id);
        }
        if self.rpc.outbox.is_some() && (deletes || self.can("/sessionCapabilities/close")) {
            let method = if deletes { "session/delete" } else { "session/close" };
            self.rpc.call(method, json!({ "sessionId": summary.id }), |_, _| {});
        }
    }
}
