//! Creating or taking a session in a running dsh, and bringing the transcript level with it.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::follow::{Following, Role};
use super::state::Session;
use crate::base::project::is_same_folder;
use crate::harness::child::env_files;
use crate::harness::dsh::events::Kind;
use crate::harness::dsh::facts::{self, items};
use crate::harness::dsh::folder::Folder;
use crate::harness::dsh::gateway::{Failure, Gateway, held_elsewhere};
use crate::harness::dsh::history::{Batch, History};
use crate::harness::dsh::queries::{self, models, permissions};
use crate::harness::{Report, Target, Update, path_text, resume};
use crate::log::{Fact, Level, Live};
use crate::tr;

pub enum AttachError {
    /// dsh went away meanwhile; the next one may do better.
    Lost,
    Refused(String),
}

impl From<Failure> for AttachError {
    fn from(failure: Failure) -> Self {
        if failure.is_lost() { Self::Lost } else { Self::Refused(failure.into()) }
    }
}

/// The first item of `session/follow`. Its events are read as a [`Batch`].
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Snapshot {
    header: Header,
    projections: Projections,
    #[serde(default)]
    assistant_stream: Value,
}

#[derive(Deserialize)]
struct Header {
    cwd: PathBuf,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Projections {
    as_of_seq: i64,
    values: Map<String, Value>,
}

impl Session {
    pub(super) async fn attach(&mut self, gateway: &Gateway) -> Result<Following, AttachError> {
        let attached = self.take_and_follow(gateway).await;
        // If dsh has gone, any failure may be due to that, so the next process is tried.
        if gateway.is_closed() { Err(AttachError::Lost) } else { attached }
    }

    async fn take_and_follow(&mut self, gateway: &Gateway) -> Result<Following, AttachError> {
        if !self.requests.is_closed() {
            drop(
                self.shared
                    .closing
                    .subscribe()
                    .wait_for(|count| *count == 0 || self.requests.is_closed())
                    .await,
            );
        }
        let is_new = self.id.is_none();
        let known = self.id.clone();
        let (id, role, model) = self.take(gateway).await?;
        let mut blocked = None;
        if role == Role::Owner {
            let is_created = known.as_ref() != Some(&id);
            blocked = permissions::restore(&self.shared, gateway, &id, is_created).await.err();
        }
        let address = match &role {
            Role::Subagent { parent } => {
                json!({ "kind": "subagent", "parentSessionId": parent, "childSessionId": id, "mode": "unknown" })
            }
            Role::Owner | Role::Reader => json!({ "kind": "session", "sessionId": id }),
        };
        let commands = (role == Role::Owner).then(|| queries::commands(gateway, &id));
        let mut following = Following::start(self, gateway, id.clone(), role.clone(), &address);
        following.blocked.lock().clone_from(&blocked);
        let first = following.stream.next().await?;
        let first = first.as_deref().map_or("", |snapshot| snapshot.get());
        let unreadable =
            |error| AttachError::Refused(tr!("cannot read dsh's snapshot of the session: %s", error));
        let snapshot: Snapshot = serde_json::from_str(first).map_err(unreadable)?;
        let batch: Batch = serde_json::from_str(first).map_err(unreadable)?;
        env_files::watch(&snapshot.header.cwd);

        if !is_new && !self.is_painted_through(&batch, &role) {
            let history = History::remote(
                gateway.clone(),
                address,
                &batch,
                self.shared.keys.clone(),
                &snapshot.header.cwd,
            );
            following.turn_state = self.show(history).await.map_err(AttachError::Refused)?.0;
        }
        following.sandboxed = permissions::sandboxed(gateway).await;
        let send = |update| self.report.send(update);
        if let Some(model) = facts::model(&model) {
            following.report_fact(Fact::Model(Some(model)));
        }
        let Projections { as_of_seq, values } = snapshot.projections;
        values.iter().for_each(|(key, value)| following.apply_projection(key, value, as_of_seq));
        following.inbox.begin(values.get("inbox").unwrap_or(&Value::Null));
        let read_only = match &role {
            Role::Reader => Some(held_elsewhere()),
            Role::Subagent { .. }
                if values.get("subagent").is_none_or(|own| own["mode"] != "continuable") =>
            {
                Some(tr!("This subagent takes no follow-ups."))
            }
            Role::Owner | Role::Subagent { .. } => None,
        };
        send(Update::Fact(Fact::ReadOnly(read_only)));
        if let Some(commands) = commands {
            following.report_fact(Fact::AgentCommands(commands.await));
        }
        // A turn that another process runs, or that a dead subagent left open, sends no end here.
        if following.turn_state.in_turn && gateway.is_running(&id) {
            send(Update::Joined);
            streamed_so_far(&snapshot.assistant_stream).for_each(|live| send(Update::Live(live)));
        } else {
            following.turn_state.end_turn();
        }
        let cwd = snapshot.header.cwd;
        let current =
            values.get("workingDirectory").and_then(Value::as_str).map_or(cwd.clone(), PathBuf::from);
        following.turn_state.folder = Folder { project: cwd.clone(), current };
        if let Some(reason) = blocked {
            self.note(Level::Error, &reason);
        }
        let cwd = match &self.target {
            Target::Resume { cwd: from, .. } | Target::Latest { cwd: from } if is_same_folder(&cwd, from) => {
                from.clone()
            }
            Target::Resume { .. } if !self.opened && cwd.is_dir() => {
                self.note(Level::Info, &resume::elsewhere(&cwd));
                cwd
            }
            _ => cwd,
        };
        self.folder.get_or_insert_with(|| cwd.clone());
        if !cwd.is_dir() {
            let here = &self.shared.launch.cwd;
            let text = tr!(
                "This session's folder, %s, no longer exists. /move goes on in %s.",
                cwd.display(),
                here.display()
            );
            self.note(Level::Warning, &text);
        }
        send(Update::Opened { id, cwd });
        self.check_sandbox(gateway);
        Ok(following)
    }

    /// The session's id, what dtui may do with it, and its model.
    async fn take(&mut self, gateway: &Gateway) -> Result<(String, Role, Value), AttachError> {
        let attach = |id: &str| gateway.request("dtui/attach", json!({ "sessionId": id }));
        if let Some(id) = self.id.clone() {
            if let Target::Subagent { parent, .. } = &self.target {
                return Ok((id, Role::Subagent { parent: parent.clone() }, Value::Null));
            }
            self.claim(&id)?;
            match attach(&id).await {
                Err(failure) if failure.code == "session/writer-held" => {
                    self.shared.claims.lock().remove(&self.session_id);
                    return Ok((id, Role::Reader, Value::Null));
                }
                // A new session is not saved at once, so it can be lost with the process.
                Err(failure)
                    if failure.code == "session/not-found"
                        && matches!(self.target, Target::New { .. } | Target::Successor { .. }) => {}
                attached => return Ok((id, Role::Owner, attached?)),
            }
        }
        let (Target::New { cwd, model } | Target::Successor { cwd, model, .. }) = self.target.clone() else {
            return Err(AttachError::Refused(queries::no_session()));
        };
        let id = self.create(gateway, &cwd, model).await?;
        Ok((id.clone(), Role::Owner, attach(&id).await?))
    }

    async fn create(
        &mut self,
        gateway: &Gateway,
        cwd: &Path,
        model: Option<String>,
    ) -> Result<String, AttachError> {
        let folder = path_text(cwd).map_err(AttachError::Refused)?;
        // dsh would create it, and a typing mistake with it.
        if !cwd.is_dir() {
            return Err(AttachError::Refused(tr!("The folder %s does not exist", cwd.display())));
        }
        let choice = match model.or_else(|| self.shared.launch.spec.model.clone()) {
            Some(model) => {
                Some(models::resolve(&self.shared, gateway, &model).await.map_err(AttachError::Refused)?)
            }
            None => None,
        };
        let created = gateway.request("session/create", json!({ "request": { "cwd": folder } })).await?;
        let id = facts::text(&created["sessionId"]).unwrap_or_default();
        self.claim(&id)?;
        let previous = match (self.id.replace(id.clone()), &self.target) {
            (None, Target::Successor { previous, .. }) => Some(previous.clone()),
            (lost, _) => lost,
        };
        if let Some(previous) = previous {
            self.shared.permissions.copy(&previous, &id).map_err(AttachError::Refused)?;
        }
        if let Some((provider, model)) = choice {
            gateway
                .request("dtui/selectModel", json!({ "sessionId": id, "provider": provider, "model": model }))
                .await?;
        }
        Ok(id)
    }

    fn claim(&self, id: &str) -> Result<(), AttachError> {
        let mut claims = self.shared.claims.lock();
        if claims.iter().any(|(session_id, claimed)| *session_id != self.session_id && claimed == id) {
            return Err(AttachError::Refused(tr!("That session is already open in another tab")));
        }
        if !self.requests.is_closed() {
            claims.insert(self.session_id, id.to_owned());
        }
        Ok(())
    }

    /// Whether what was painted from the stored log lacks nothing that a reader would see.
    fn is_painted_through(&mut self, newest: &Batch, role: &Role) -> bool {
        let Some(painted) = self.painted.take() else { return false };
        let events = newest.events(&self.shared.keys);
        // A subagent may be in a turn, whose running calls only a fresh page knows.
        !matches!(role, Role::Subagent { .. })
            && events.first().is_some_and(|oldest| oldest.seq <= painted + 1)
            && events.last().is_some_and(|last| last.seq >= painted)
            && events
                .iter()
                .all(|event| event.seq <= painted || matches!(event.kind, Kind::Ignored | Kind::Inbox(_)))
    }

    /// Says what to install now, and not when the first command is refused.
    fn check_sandbox(&self, gateway: &Gateway) {
        self.shared.sandbox_checked.call_once(|| {
            let (remedy, report) = (queries::sandbox_remedy(gateway), self.shared.report.clone());
            let warn =
                move |remedy| report.send(Report::Warning(format!("{} {remedy}", queries::no_sandbox())));
            tokio::spawn(async { remedy.await.map(warn) });
        });
    }
}

fn streamed_so_far(state: &Value) -> impl Iterator<Item = Live> {
    items(&state["activeAttempt"]["stream"]).filter_map(|run| {
        let text = items(&run["texts"]).filter_map(Value::as_str).collect();
        match run["type"].as_str()? {
            "text-chunks" => Some(Live::Answer(text)),
            "reasoning-chunks" => Some(Live::Reasoning(text)),
            _ => None,
        }
    })
}
