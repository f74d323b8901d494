//! What panels ask of the agent. Beyond ACP, an agent may answer any of dtui's queries as `_dtui/NAME`,
//! if it lists NAME in `agentCapabilities._meta.dtui.methods`.

use serde_json::{Value, json};

use super::client::Client;
use super::fields::{items, text};
use super::listing::{self, Listed};
use super::rpc::{Failure, INTERNAL, INVALID_PARAMS, RpcResult, UNKNOWN_METHOD};
use super::settings::{Change, EFFORT, MODE, MODEL};
use crate::harness::permission::Chosen;
use crate::harness::{Query, Report, SessionId, Target, path_text};
use crate::log::{Fact, Level};
use crate::tr;

const ALWAYS: [&str; 5] =
    ["agent.restart", "sessions.list", "sessions.preview", "sessions.rename", "session.flush"];
const MOST_SESSIONS: usize = 5000;
const MOST_PAGES: usize = 500;

type OnListed = Box<dyn FnOnce(&mut Client, Result<Vec<Listed>, Failure>)>;

impl Client {
    fn extensions(&self) -> impl Iterator<Item = &str> {
        items(&self.agent["agentCapabilities"]["_meta"]["dtui"]["methods"]).iter().filter_map(Value::as_str)
    }

    pub fn capabilities(&mut self, session_id: SessionId) -> Vec<String> {
        let optional = [
            ("session.fork", self.can("/sessionCapabilities/fork")),
            (
                "sessions.delete",
                self.can("/sessionCapabilities/delete") || !self.can("/sessionCapabilities/list"),
            ),
            ("auth.login", !items(&self.agent["authMethods"]).is_empty()),
            ("auth.logout", self.can("/auth/logout")),
        ];
        let optional = optional.into_iter().filter_map(|(method, offered)| offered.then_some(method));
        let own: Vec<_> = ALWAYS
            .into_iter()
            .chain(optional)
            .chain(self.session(session_id).settings.capabilities())
            .collect();
        own.into_iter().chain(self.extensions()).map(str::to_owned).collect()
    }

    pub fn query(&mut self, session_id: SessionId, ticket: u64, query: Query) {
        let reply = move |client: &mut Self, outcome: RpcResult| {
            client.reply(session_id, ticket, outcome.map_err(|failure| failure.message))
        };
        let own = json!(self.session(session_id).id());
        if let Some((name, mut params)) =
            extension(&query).filter(|(name, _)| self.extensions().any(|offered| offered == *name))
        {
            params["sessionId"] = own;
            self.rpc.call(&format!("_dtui/{name}"), params, reply);
            return;
        }
        let (settings, unable) = (
            &self.sessions[&session_id].settings,
            Failure::new(UNKNOWN_METHOD, tr!("%s cannot do that.", self.title())),
        );
        let outcome = match query {
            Query::Flush {} => Ok(Value::Null),
            Query::ListModels {} => Ok(settings.list_models()),
            Query::ListPermissions {} => Ok(settings.list_modes()),
            Query::ListOptions {} => Ok(settings.list_others()),
            Query::SelectPermission { name } => return self.choose(session_id, MODE, name.into(), reply),
            Query::SetOption { id, value } => return self.choose(session_id, &id, value, reply),
            Query::SelectModel { provider, id, effort } => {
                let qualified = provider.map(|provider| format!("{provider}/{id}").into());
                let known = |name: &Value| settings.of(MODEL).is_some_and(|model| model.change(name).is_ok());
                let name = qualified.filter(known).unwrap_or(id.into());
                return self.change(session_id, MODEL, name, move |client, outcome| match effort {
                    Some(effort) if outcome.is_ok() => {
                        client.change(session_id, EFFORT, effort.into(), reply)
                    }
                    _ => reply(client, outcome),
                });
            }
            Query::ListSessions {} => {
                return self.list(move |client, listed| {
                    let rows = listed.map(|listed| client.mark_running(listed));
                    reply(client, rows);
                });
            }
            Query::PreviewSession { id } => Ok(
                json!({ "records": self.store.pages(&id).and_then(|mut pages| pages.next()).unwrap_or_default() }),
            ),
            Query::RenameSession { id, title } => self.rename(&id.map_or(own, Value::from), title),
            Query::DeleteSession { id } if self.session_id_of(&id.as_str().into()).is_some() => {
                Err(Failure::new(INVALID_PARAMS, tr!("Close that session before you delete it.")))
            }
            Query::DeleteSession { id } if self.can("/sessionCapabilities/delete") => {
                self.rpc.call("session/delete", json!({ "sessionId": id }), move |client, outcome| {
                    let outcome = outcome.inspect(|_| client.store.forget(&id));
                    reply(client, outcome);
                });
                return;
            }
            Query::DeleteSession { id } if !self.can("/sessionCapabilities/list") => {
                self.store.forget(&id);
                Ok(Value::Null)
            }
            Query::Fork { before } => return self.fork(session_id, before, reply),
            Query::LogIn {} => {
                return self.sign_in(
                    session_id,
                    tr!("%s has no way to sign in.", self.title()),
                    move |client, signed_in| {
                        if let (Ok(()), Some(session)) = (&signed_in, client.sessions.get(&session_id)) {
                            session.note(Level::Success, &tr!("Signed in."));
                        }
                        client.reply(session_id, ticket, signed_in.map(|()| Value::Null));
                    },
                );
            }
            Query::LogOut {} if self.can("/auth/logout") => {
                self.rpc.call("logout", json!({}), reply);
                return;
            }
            _ => Err(unable),
        };
        reply(self, outcome);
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

    fn fork(
        &mut self,
        session_id: SessionId,
        before: Option<u64>,
        then: impl FnOnce(&mut Self, RpcResult) + 'static,
    ) {
        let (title, can_fork) = (self.title(), self.can("/sessionCapabilities/fork"));
        let session = self.session(session_id);
        let refusal = |reason: String| Err(Failure::new(INVALID_PARAMS, reason));
        let Some(source) = session.log.as_ref().map(|log| log.summary.clone()) else {
            return then(self, refusal(tr!("The session is not open.")));
        };
        let prompts = &session.translator.prompts;
        if before.is_some_and(|seq| !(1..=prompts.count).contains(&seq)) {
            return then(self, refusal(tr!("This session has no such prompt.")));
        }
        let cursor = before.and_then(|seq| prompts.cursor_before(seq)).map(str::to_owned);
        if (before == Some(1) && cursor.is_none()) || source.unused {
            return then(self, Ok(json!({ "id": Target::empty_copy_of(&source.id) })));
        }
        if !can_fork {
            return then(self, refusal(tr!("%s cannot fork a conversation.", title)));
        }
        if before.is_some() && cursor.is_none() {
            let reason = tr!(
                "%s cannot cut the conversation at that prompt. /fork copies all of it, and going back to \
                 the first prompt starts a new session.",
                title
            );
            return then(self, refusal(reason));
        }
        let mut params = match path_text(&session.cwd) {
            Ok(cwd) => json!({ "sessionId": source.id, "cwd": cwd, "mcpServers": [] }),
            Err(reason) => return then(self, refusal(reason)),
        };
        if let Some(cursor) = cursor {
            params["cursorId"] = cursor.into();
        }
        self.rpc.call("session/fork", params, move |client, outcome| {
            let outcome = outcome.and_then(|reply| {
                let copy = text(&reply["sessionId"])
                    .ok_or(Failure::new(INTERNAL, tr!("The agent named no session.")))?;
                client
                    .permissions
                    .copy(&source.id, &copy)
                    .map_err(|reason| Failure::new(INTERNAL, reason))?;
                // An agent that replays its sessions needs no log of dtui's.
                if !client.can("/loadSession") {
                    let copied = client.store.copy(&source, &copy, before);
                    copied.map_err(|error| Failure::new(INTERNAL, format!("{error:#}")))?;
                }
                Ok(json!({ "id": copy }))
            });
            then(client, outcome);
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
            }
            then(client, outcome.map(|_| Value::Null));
        });
    }

    /// ACP cannot rename a session, so the title is dtui's own.
    fn rename(&mut self, id: &Value, title: String) -> RpcResult {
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
        let log = log
            .filter(|log| log.writable)
            .ok_or(Failure::new(INVALID_PARAMS, tr!("That session cannot be renamed.")))?;
        let saved = log.change(|summary| (summary.title, summary.renamed) = (Some(title), true));
        saved.map(|()| Value::Null).map_err(|error| Failure::new(INVALID_PARAMS, format!("{error:#}")))
    }

    /// Gives `then` the sessions that have a message, newest first.
    pub fn list(&mut self, then: impl FnOnce(&mut Self, Result<Vec<Listed>, Failure>) + 'static) {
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

    fn mark_running(&self, mut listed: Vec<Listed>) -> Value {
        for row in &mut listed {
            row.running =
                self.sessions.values().any(|session| session.id() == Some(&row.id) && session.turn.is_some());
        }
        json!(listed)
    }
}

/// The name and the parameters of a query that an agent may answer itself.
fn extension(query: &Query) -> Option<(&'static str, Value)> {
    Some(match query {
        Query::RunCommand { line } => ("command.run", json!({ "line": line })),
        Query::RenameSession { id, title } => ("sessions.rename", json!({ "id": id, "title": title })),
        Query::SetGoal { objective } => ("goal.set", json!({ "objective": objective })),
        Query::ListSkills {} => ("skills.list", json!({})),
        Query::ListTools {} => ("tools.list", json!({})),
        Query::ListMemory {} => ("memory.list", json!({})),
        Query::ListUploads {} => ("uploads.list", json!({})),
        _ => return None,
    })
}
