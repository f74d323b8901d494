//! What panels ask of the agent. Beyond ACP, an agent may answer some of dtui's queries as `_dtui/NAME`,
//! if it lists NAME in `agentCapabilities._meta.dtui.methods`.

use serde_json::{Value, json};

use super::client::{Client, ProcessState, StopReason};
use super::fields::{items, text};
use super::rpc::{Failure, INVALID_PARAMS, RpcResult};
use super::session::Session;
use super::settings::{Change, EFFORT, MODE, MODEL};
use super::store::Summary;
use super::{auth, listing};
use crate::base::Sink;
use crate::harness::permission::Chosen;
use crate::harness::query::method::*;
use crate::harness::query::reply::{Forked, SessionPreview, SessionSummary};
use crate::harness::query::{Dispatch, Responder};
use crate::harness::{Login, QueryResult, Report, SessionId, Target, Update, path_text, resume};
use crate::log::{Answer, Ask, Fact, Level};
use crate::tr;

const MOST_SESSIONS: usize = 5000;
const MOST_PAGES: usize = 500;

type OnListed = Box<dyn FnOnce(&mut Client, Result<Vec<SessionSummary>, Failure>)>;

impl Client {
    /// They depend on the session's settings, so they are reported again when those change.
    pub fn report_capabilities(&mut self, session_id: SessionId) {
        let capabilities = Dispatch::capabilities(|dispatch| self.queries(session_id, dispatch));
        self.session(session_id).fact(capabilities);
    }

    pub fn query(&mut self, session_id: SessionId, ticket: u64, query: Query) {
        let keys = self.keys.clone();
        let reply = self.report.adapt(move |result: QueryResult| {
            let result = result.and_then(|reply| reply.masked(&keys));
            Report::Session(session_id, Update::Reply { ticket, result })
        });
        Dispatch::answer(query, reply, |dispatch| self.queries(session_id, dispatch));
    }

    fn queries(&mut self, session_id: SessionId, dispatch: &mut Dispatch) {
        self.extension::<RunCommand>(session_id, dispatch);
        self.extension::<RenameSession>(session_id, dispatch);
        self.extension::<SetGoal>(session_id, dispatch);
        self.extension::<ListSkills>(session_id, dispatch);
        self.extension::<ListTools>(session_id, dispatch);
        self.extension::<ListMemory>(session_id, dispatch);
        self.extension::<ListUploads>(session_id, dispatch);

        dispatch.on(|Restart {}| {
            self.stop = Some(StopReason::Restart);
            Ok(())
        });
        dispatch.on(|Flush {}| Ok(()));
        dispatch.on_later(|ListSessions {}, reply| {
            self.list(move |client, listed| {
                reply.send(
                    listed.map(|listed| client.mark_running(listed)).map_err(|failure| failure.message),
                );
            });
        });
        dispatch.on_later(|query: SearchSessions, reply| {
            let (store, search) = (self.store.clone(), self.searches.start(&query, &self.keys));
            tokio::task::spawn_blocking(move || {
                reply.send(search.and_then(|search| listing::search(&store, &search, query.ids.as_deref())));
            });
        });
        dispatch.on(|PreviewSession { id }| {
            let records = self.store.pages(&id).and_then(|mut pages| pages.next());
            Ok(SessionPreview { records: records.unwrap_or_default() })
        });
        dispatch.on(|RenameSession { id, title }| {
            let id = json!(id.as_deref().or(self.session(session_id).id()));
            self.rename(&id, title)
        });
        if self.can("/sessionCapabilities/delete") || !self.can("/sessionCapabilities/list") {
            dispatch.on_later(|DeleteSession { id }, reply| self.delete(id, reply));
        }
        if self.can("/sessionCapabilities/fork") {
            dispatch.on_later(|Fork { before }, reply| self.fork(session_id, before, reply));
        }
        if !items(&self.agent["authMethods"]).is_empty() {
            dispatch.on_later(|LogIn {}, reply| self.log_in(session_id, reply));
        }
        if self.can("/auth/logout") {
            dispatch.on_later(|LogOut {}, reply| _ = self.rpc.call("logout", json!({}), done(reply)));
        }
        self.setting_queries(session_id, dispatch);
    }

    fn setting_queries(&mut self, session_id: SessionId, dispatch: &mut Dispatch) {
        let Some(Session { settings, .. }) = self.sessions.get(&session_id) else { return };
        let (has_model, has_mode) = (settings.of(MODEL).is_some(), settings.of(MODE).is_some());
        let has_others = settings.others().next().is_some();
        if has_model {
            dispatch.on(|ListModels {}| Ok(self.session(session_id).settings.list_models()));
            dispatch.on_later(|model: SelectModel, reply| self.select_model(session_id, model, reply));
        }
        if has_mode {
            dispatch.on(|ListPermissions {}| Ok(self.session(session_id).settings.list_modes()));
            dispatch.on_later(|SelectPermission { name }, reply| {
                self.choose(session_id, MODE, name.into(), done(reply))
            });
        }
        if has_others {
            dispatch.on(|ListOptions {}| Ok(self.session(session_id).settings.list_others()));
            dispatch
                .on_later(|SetOption { id, value }, reply| self.choose(session_id, &id, value, done(reply)));
        }
    }

    /// Passes `M` on to the agent, if it has said that it answers it.
    fn extension<M: Method>(&mut self, session_id: SessionId, dispatch: &mut Dispatch) {
        if !items(&self.agent["agentCapabilities"]["_meta"]["dtui"]["methods"]).contains(&M::NAME.into()) {
            return;
        }
        dispatch.on_later(|method: M, reply: Responder<M>| {
            let mut params = json!(method);
            params["sessionId"] = json!(self.session(session_id).id());
            self.rpc.call(&format!("_dtui/{}", M::NAME), params, move |_, outcome| {
                // Where the reply may be empty, agents also say so with `{}`.
                let decode = |value| M::decode(value).or_else(|error| M::decode(Value::Null).or(Err(error)));
                reply.send(outcome.map_err(|failure| failure.message).and_then(decode));
            });
        });
    }

    fn select_model(&mut self, session_id: SessionId, model: SelectModel, reply: Responder<SelectModel>) {
        let SelectModel { provider, id, effort } = model;
        let setting = self.session(session_id).settings.of(MODEL);
        let qualified = provider.map(|provider| format!("{provider}/{id}").into());
        let known = |name: &Value| setting.is_some_and(|model| model.change(name).is_ok());
        let name = qualified.filter(known).unwrap_or(id.into());
        self.change(session_id, MODEL, name, move |client, outcome| match effort {
            Some(effort) if outcome.is_ok() => client.change(session_id, EFFORT, effort.into(), done(reply)),
            _ => done(reply)(client, outcome),
        });
    }

    fn delete(&mut self, id: String, reply: Responder<DeleteSession>) {
        if self.session_id_of(&id.as_str().into()).is_some() {
            reply.send(Err(tr!("Close that session before you delete it.")));
        } else if self.can("/sessionCapabilities/delete") {
            self.rpc.call("session/delete", json!({ "sessionId": id }), move |client, outcome| {
                let outcome = outcome.inspect(|_| client.store.forget(&id));
                done(reply)(client, outcome);
            });
        } else {
            self.store.forget(&id);
            reply.send(Ok(()));
        }
    }

    fn log_in(&mut self, session_id: SessionId, reply: Responder<LogIn>) {
        let reason = tr!("%s has no way to sign in.", self.title());
        self.sign_in(session_id, reason, move |client, signed_in| {
            if let (Ok(()), Some(session)) = (&signed_in, client.sessions.get(&session_id)) {
                session.note(Level::Success, &tr!("Signed in."));
            }
            reply.send(signed_in);
        });
    }

    /// `then` gets `reason` back if there is no way to sign in.
    pub fn sign_in(
        &mut self,
        session_id: SessionId,
        reason: String,
        then: impl FnOnce(&mut Self, Result<(), String>) + 'static,
    ) {
        let methods = items(&self.agent["authMethods"]).to_vec();
        if methods.is_empty() {
            return then(self, Err(reason));
        }
        let kind = auth::question(&self.title(), &methods);
        let update = |id| Update::Asked(Ask { id, kind });
        self.asks.ask(session_id, update, move |client, answer| match auth::chosen(&methods, answer) {
            None => then(client, Err(tr!("You are not signed in."))),
            Some(method) if method["type"] == "terminal" => client.run_login(session_id, method, then),
            Some(method) => {
                client.session(session_id).note(Level::Info, &tr!("Signing in: %s", auth::label(method)));
                let params = json!({ "methodId": method["id"] });
                let call = client.rpc.call("authenticate", params, |client, outcome| {
                    let result = outcome.map_err(|failure| tr!("Signing in failed: %s", failure.message));
                    then(client, result.map(drop));
                });
                client.session(session_id).signing_in = Some(call);
            }
        });
    }

    fn run_login(
        &mut self,
        session_id: SessionId,
        method: &Value,
        then: impl FnOnce(&mut Self, Result<(), String>) + 'static,
    ) {
        let command = (self.program)(&self.launch, &self.report);
        let login =
            match command.and_then(|command| auth::login(&command, self.launch.spec.env.clone(), method)) {
                Ok(login) => login,
                Err(reason) => return then(self, Err(reason)),
            };
        let update = |ask| Update::Login(Login { ask, ..login });
        self.asks.ask(session_id, update, move |client, answer| match answer {
            Some(Answer::Choice(_)) => {
                // What `then` asks for waits for the new process.
                client.state = ProcessState::Starting;
                client.stop = Some(StopReason::Restart);
                then(client, Ok(()));
            }
            Some(Answer::Dismissed(reason)) => then(client, Err(tr!("Signing in failed: %s", reason))),
            _ => then(client, Err(tr!("You are not signed in."))),
        });
    }

    /// Changes a setting for the user, and keeps it for the session's next process if it governs permissions.
    fn choose(
        &mut self,
        session_id: SessionId,
        name: &str,
        value: Value,
        then: impl FnOnce(&mut Self, RpcResult) + 'static,
    ) {
        let settings = &self.session(session_id).settings;
        let change = settings.find(name).and_then(|setting| setting.change(&value).ok());
        let chosen = change.filter(|change| change.governs_permissions).map(|change| {
            // The mode goes by its category, since an agent can move it between `modes` and its options.
            let is_mode = settings.of(MODE).is_some_and(|mode| mode.id == change.id);
            (if is_mode { MODE.to_owned() } else { change.id }, change.value)
        });
        self.change(session_id, name, value, move |client, outcome| {
            if let (Ok(_), Some(chosen)) = (&outcome, chosen) {
                client.remember(session_id, chosen);
            }
            then(client, outcome);
        });
    }

    fn remember(&mut self, session_id: SessionId, choice: (String, Value)) {
        let Some(session) = self.sessions.get_mut(&session_id) else { return };
        let id = session.id().unwrap_or_default().to_owned();
        let mut chosen = self.permissions.get(&id).unwrap_or_default();
        // Choosing again is how the user gives up on what could not be put back.
        if session.blocked.take().is_some() {
            chosen.retain(|name, value| {
                session.settings.find(name).is_some_and(|setting| setting.value == *value)
            });
        }
        chosen.extend(Chosen::from([choice]));
        if let Err(warning) = self.permissions.set(&id, chosen) {
            self.report.send(Report::Warning(warning));
        }
    }

    /// Keeps a mode that the agent has tightened, unless the user's own choice may be stricter still.
    pub fn remember_stricter_mode(&mut self, session_id: SessionId) {
        let Some(session) = self.sessions.get(&session_id).filter(|session| session.blocked.is_none()) else {
            return;
        };
        let Ok(chosen) = self.permissions.get(session.id().unwrap_or_default()) else { return };
        if let Some(mode) = session.settings.of(MODE)
            && chosen.get(MODE).is_none_or(|chosen| session.settings.is_stricter_than(chosen))
        {
            self.remember(session_id, (MODE.into(), mode.value.clone()));
        }
    }

    fn fork(&mut self, session_id: SessionId, before: Option<u64>, reply: Responder<Fork>) {
        let title = self.title();
        let session = self.session(session_id);
        let Some(source) = session.log.as_ref().map(|log| log.summary.clone()) else {
            return reply.send(Err(tr!("The session is not open.")));
        };
        let prompts = &session.translator.prompts;
        if before.is_some_and(|seq| !(1..=prompts.count).contains(&seq)) {
            return reply.send(Err(tr!("This session has no such prompt.")));
        }
        let cursor = before.and_then(|seq| prompts.cursor_before(seq)).map(str::to_owned);
        if (before == Some(1) && cursor.is_none()) || source.unused {
            return reply.send(Ok(Forked { id: Target::empty_copy_of(&source.id) }));
        }
        if before.is_some() && cursor.is_none() {
            let reason = tr!(
                "%s cannot cut the conversation at that prompt. /fork copies all of it, and going back to \
                 the first prompt starts a new session.",
                title
            );
            return reply.send(Err(reason));
        }
        let mut params = match path_text(&session.cwd) {
            Ok(cwd) => json!({ "sessionId": source.id, "cwd": cwd, "mcpServers": [] }),
            Err(reason) => return reply.send(Err(reason)),
        };
        if let Some(cursor) = cursor {
            params["cursorId"] = cursor.into();
        }
        self.rpc.call("session/fork", params, move |client, outcome| {
            let copied = outcome.map_err(|failure| failure.message).and_then(|forked| {
                let id = text(&forked["sessionId"]).ok_or_else(|| tr!("The agent named no session."))?;
                client.permissions.copy(&source.id, &id)?;
                // An agent that replays its sessions needs no log of dtui's.
                if !client.can("/loadSession") {
                    client.store.copy(&source, &id, before).map_err(|error| format!("{error:#}"))?;
                }
                Ok(id)
            });
            match copied {
                Ok(id) => client.title_fork(source, id, reply),
                Err(reason) => reply.send(Err(reason)),
            }
        });
    }

    fn title_fork(&mut self, source: Summary, id: String, reply: Responder<Fork>) {
        self.list(move |client, listed| {
            let listed = listed.unwrap_or_else(|_| listing::stored(&client.store));
            let shown = listed.iter().find(|session| session.id == source.id);
            let title = shown.and_then(|session| session.title.clone()).or(source.title).or(source.label);
            let renamed = match title {
                Some(title) => client.rename(&json!(id), resume::fork_title(&title, &listed)),
                None => Ok(()),
            };
            reply.send(renamed.map(|()| Forked { id }));
        });
    }

    /// Sets the option with this id, or else the first of this category.
    pub fn change(
        &mut self,
        session_id: SessionId,
        name: &str,
        value: Value,
        then: impl FnOnce(&mut Self, RpcResult) + 'static,
    ) {
        let missing = tr!("%s has no setting \"%s\".", self.title(), name);
        let session = self.session(session_id);
        let setting = session.settings.find(name);
        let Change { method, mut params, id, value, .. } =
            match setting.ok_or(missing).and_then(|setting| setting.change(&value)) {
                Ok(change) => change,
                Err(reason) => return then(self, Err(Failure::new(INVALID_PARAMS, reason))),
            };
        params["sessionId"] = json!(session.id());
        self.rpc.call(method, params, move |client, outcome| {
            if let (Ok(reply), Some(session)) = (&outcome, client.sessions.get_mut(&session_id)) {
                session.settings.set(&id, &value);
                session.configure(reply);
                client.report_capabilities(session_id);
            }
            then(client, outcome.map(|_| Value::Null));
        });
    }

    /// ACP cannot rename a session, so the title is dtui's own.
    fn rename(&mut self, id: &Value, title: String) -> Result<(), String> {
        let mut closed;
        let log = match self.session_id_of(id).and_then(|session_id| self.sessions.get_mut(&session_id)) {
            Some(session) => {
                session.fact(Fact::Title(Some(title.clone())));
                session.log.as_mut()
            }
            None => {
                // Its folder is learned when it is opened.
                closed = id.as_str().map(|id| self.store.log(id, "".as_ref()).0);
                closed.as_mut()
            }
        };
        let log = log.filter(|log| log.writable).ok_or_else(|| tr!("That session cannot be renamed."))?;
        let saved = log.change(|summary| (summary.title, summary.renamed) = (Some(title), true));
        saved.map_err(|error| format!("{error:#}"))
    }

    /// Gives `then` the sessions that have a message, newest first.
    pub fn list(&mut self, then: impl FnOnce(&mut Self, Result<Vec<SessionSummary>, Failure>) + 'static) {
        if self.can("/sessionCapabilities/list") {
            return self.list_from(None, Vec::new(), 1, Box::new(then));
        }
        let listed = listing::stored(&self.store);
        then(self, Ok(listed));
    }

    fn list_from(&mut self, cursor: Option<String>, mut found: Vec<Value>, page: usize, then: OnListed) {
        let params = cursor.map_or(json!({}), |cursor| json!({ "cursor": cursor }));
        self.rpc.call("session/list", params, move |client, outcome| {
            let reply = match outcome {
                Ok(reply) => reply,
                Err(failure) => return then(client, Err(failure)),
            };
            found.extend_from_slice(items(&reply["sessions"]));
            match text(&reply["nextCursor"]) {
                Some(next) if found.len() < MOST_SESSIONS && page < MOST_PAGES => {
                    client.list_from(Some(next), found, page + 1, then)
                }
                _ => {
                    let listed = listing::merge(&client.store, &found);
                    then(client, Ok(listed));
                }
            }
        });
    }

    fn mark_running(&self, mut listed: Vec<SessionSummary>) -> Vec<SessionSummary> {
        for row in &mut listed {
            row.running =
                self.sessions.values().any(|session| session.id() == Some(&row.id) && session.turn.is_some());
        }
        listed
    }
}

/// Passes on how a request ended, for a query whose reply is empty.
fn done(reply: Sink<Result<(), String>>) -> impl FnOnce(&mut Client, RpcResult) {
    move |_, outcome| reply.send(outcome.map(drop).map_err(|failure| failure.message))
}
