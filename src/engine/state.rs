//! The engine's state, and the operations that commands and front ends are made of.

use std::collections::{BTreeMap, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, ensure};
use serde_json::{Value, json};

use super::agents::{AgentId, Agents};
use super::call::{Call, ReplyTo};
use super::checkpoints::Done;
use super::conversation::{Conversation, ViewStatus};
use super::event::{EngineEvent, Message};
use super::palette::{self, PaletteEntry};
use super::session::{Delivery, Session};
use crate::base::Sink;
use crate::base::paths::Paths;
use crate::checkpoint::{self, Workspace};
use crate::harness::{Launch, Prompt, SessionId, Target};
use crate::log::Level;
use crate::script::{self, Document, FrontEnd, Scripts};
use crate::tr;

const MOST_TABS: usize = 64;

pub struct Start {
    pub options: script::Options,
    pub target: Target,
    pub flags: AgentFlags,
}

/// What the command line says of every agent that is started.
#[derive(Default)]
pub struct AgentFlags {
    pub patches: Vec<PathBuf>,
    pub step_limit: Option<u32>,
    pub single_message: bool,
}

/// A session that a later run can resume.
pub struct Resumable {
    /// Its agent, if that is not the default.
    pub agent: Option<String>,
    pub id: String,
    pub name: String,
}

pub struct Engine {
    pub document: Arc<Document>,
    /// A front end uses it for views, and for facts of its own.
    pub scripts: Scripts,
    pub paths: Paths,
    /// Where dtui was started.
    pub cwd: PathBuf,
    pub front_end: FrontEnd,
    /// Whether somebody is at the keyboard.
    pub attended: bool,
    pub(super) agents: Agents,
    /// In the order of their tabs. Never empty.
    pub(super) conversations: Vec<Conversation>,
    pub(super) events: VecDeque<EngineEvent>,
    /// How many commands are working on other threads.
    pub(super) background_commands: usize,
    pub(super) stopping: bool,
    /// The session that Lua's palette was built for, and which of `palette::CONDITIONS` held.
    pub(super) published_palette: Option<(SessionId, [bool; 3])>,
    current: usize,
    last_id: SessionId,
    keys: BTreeMap<String, String>,
    flags: AgentFlags,
    pub(super) mailbox: Sink<Message>,
}

impl Engine {
    /// Returns at once. The first conversation gets its agent when the document has loaded.
    pub fn start(start: Start, mailbox: Sink<Message>) -> Self {
        let Start { options, target, flags } = start;
        let mut engine = Self {
            document: Arc::default(),
            paths: options.paths.clone(),
            cwd: options.cwd.clone(),
            front_end: options.front_end,
            attended: false,
            scripts: Scripts::new(options, mailbox.adapt(Message::Script)),
            agents: Agents::new(mailbox.adapt(|(agent, report)| Message::Agent(agent, report))),
            conversations: Vec::new(),
            events: VecDeque::new(),
            background_commands: 0,
            stopping: false,
            published_palette: None,
            current: 0,
            last_id: SessionId(0),
            keys: BTreeMap::new(),
            flags,
            mailbox,
        };
        engine.push_conversation(None, engine.cwd.clone(), target, String::new());
        engine.show(engine.last_id);
        engine.publish_facts();
        engine
    }

    pub fn conversations(&self) -> &[Conversation] {
        &self.conversations
    }

    /// The conversation that the user is in.
    pub fn current(&self) -> &Conversation {
        &self.conversations[self.current]
    }

    /// Its place among the tabs, from 0.
    pub fn position(&self, id: SessionId) -> anyhow::Result<usize> {
        let found = self.conversations.iter().position(|conversation| conversation.id == id);
        found.with_context(|| tr!("That session has been closed"))
    }

    pub fn conversation(&self, id: SessionId) -> anyhow::Result<&Conversation> {
        Ok(&self.conversations[self.position(id)?])
    }

    /// Takes it to have changed.
    pub(super) fn conversation_mut(&mut self, id: SessionId) -> anyhow::Result<&mut Conversation> {
        let at = self.position(id)?;
        self.events.push_back(EngineEvent::Changed(id));
        self.conversations[at].changed = true;
        Ok(&mut self.conversations[at])
    }

    /// For answering, interrupting and querying. A prompt can only get in by [`Self::submit`].
    pub fn session_mut(&mut self, id: SessionId) -> anyhow::Result<&mut Session> {
        Ok(&mut self.conversation_mut(id)?.session)
    }

    /// The one way in for a prompt. Having failed, it has taken nothing.
    pub fn submit(&mut self, id: SessionId, prompt: Prompt, delivery: Delivery) -> anyhow::Result<()> {
        let conversation = self.conversation_mut(id)?;
        conversation.session.submit(prompt, delivery)?;
        conversation.retry_open();
        Ok(())
    }

    pub fn set_view_status(&mut self, id: SessionId, view: ViewStatus) {
        let Some(conversation) = self.conversations.iter_mut().find(|found| found.id == id) else { return };
        let held_work = conversation.holds_work();
        conversation.view = view;
        if view.has_draft {
            conversation.checkpoints.worker.warm_up();
        }
        conversation.session.sandbox_in_use = view.uses_sandbox;
        conversation.changed |= held_work != conversation.holds_work();
    }

    /// A key for each command, of those that the user's terminal can send.
    pub fn keys(&self) -> &BTreeMap<String, String> {
        &self.keys
    }

    pub fn set_keys(&mut self, keys: BTreeMap<String, String>) {
        self.scripts.fact(None, "keys", json!(keys));
        self.keys = keys;
        self.published_palette = None;
    }

    pub fn palette(&self) -> Vec<PaletteEntry> {
        palette::entries(&self.document, self.current(), &self.keys, self.front_end)
    }

    pub fn resumable(&self) -> Vec<Resumable> {
        let resumable = self.conversations.iter().filter_map(|conversation| {
            Some(Resumable {
                agent: conversation.agent_name.clone().filter(|name| *name != self.document.settings.agent),
                id: conversation.resume_id()?.to_owned(),
                name: conversation.name().into_owned(),
            })
        });
        resumable.collect()
    }

    /// How a conversation's agent would be started now. `None` while the document does not say.
    pub fn launch_for(&self, conversation: &Conversation) -> Option<Launch> {
        let name = match &conversation.agent_name {
            Some(name) => name,
            None => self.document.agent().and(Some(&self.document.settings.agent))?,
        };
        self.launch(name, &conversation.folder)
    }

    pub(super) fn launch(&self, name: &str, folder: &Path) -> Option<Launch> {
        let mut launch = self.document.launch(name, &self.paths, folder, &self.flags.patches)?;
        launch.hold_tools();
        launch.limit_steps(self.flags.step_limit, self.flags.single_message);
        Some(launch)
    }

    /// Adds a conversation, after the others.
    pub(super) fn open(
        &mut self,
        agent: Option<String>,
        folder: PathBuf,
        target: Target,
        draft: String,
    ) -> anyhow::Result<&mut Conversation> {
        ensure!(
            self.conversations.len() < MOST_TABS,
            tr!("%s tabs are open, which is the limit; close one first", MOST_TABS)
        );
        self.push_conversation(agent, folder, target, draft);
        self.conversation_mut(self.last_id)
    }

    fn push_conversation(&mut self, agent: Option<String>, folder: PathBuf, target: Target, draft: String) {
        self.last_id.0 += 1;
        let id = self.last_id;
        let reports = self.mailbox.adapt(move |done| Message::Checkpoints(id, done));
        let mut conversation = Conversation::new(id, agent, folder, target, reports);
        conversation.session.has_filters = self.document.has_filters();
        self.scripts.open(conversation.id, conversation.session.journal.clone());
        self.conversations.push(conversation);
        self.events.push_back(EngineEvent::Added { session: self.last_id, draft });
    }

    /// Makes a conversation the current one, and takes how its last turn ended as seen.
    pub fn show(&mut self, id: SessionId) {
        let Ok(at) = self.position(id) else { return };
        self.current = at;
        self.conversations[at].unseen_end = None;
        self.conversations[at].changed = true;
        self.events.push_back(EngineEvent::Shown(id));
    }

    /// Cancels what runs in a conversation and lets its session go. The last one stays.
    pub(super) fn close(&mut self, id: SessionId) {
        let Ok(at) = self.position(id) else { return };
        if self.conversations.len() == 1 {
            return;
        }
        let mut closed = self.conversations.remove(at);
        let was_current = at == self.current;
        if at <= self.current {
            self.current = self.current.saturating_sub(1);
        }
        self.conversations[self.current].changed = true;
        let early = std::mem::take(&mut closed.early_calls).into_iter().map(|call| call.reply_to);
        for caller in closed.session.close().into_iter().chain(early) {
            self.reply(caller, Err(tr!("That session has been closed")));
        }
        if let Some(agent) = self.agents.get(closed.agent) {
            closed.send_requests(agent);
        }
        self.scripts.close(id);
        self.events.push_back(EngineEvent::Closed(Box::new(closed)));
        if was_current {
            self.show(self.current().id);
        }
    }

    /// Closes a conversation that cannot go on, says why, and goes back. If it is the only one, dtui ends.
    pub fn give_up(&mut self, id: SessionId, reason: String) {
        let Ok(conversation) = self.conversation(id) else { return };
        let back = conversation.replaces;
        if self.conversations.len() == 1 {
            self.events.push_back(EngineEvent::Quit(Some(reason)));
        } else if id == self.current().id {
            self.close(id);
            self.show(back.unwrap_or(self.current().id));
            self.events.push_back(EngineEvent::OpenFailed(reason));
        } else {
            self.close(id);
            self.notify(Level::Error, reason);
        }
    }

    /// Whether `agent` is doing anything, for any conversation.
    pub(super) fn is_working(&self, agent: Option<AgentId>) -> bool {
        self.conversations.iter().any(|conversation| conversation.agent == agent && conversation.is_working())
    }

    /// How many conversations besides `id` would have their work stopped by quitting.
    pub fn others_working(&self, id: SessionId) -> usize {
        self.conversations
            .iter()
            .filter(|other| other.id != id && !other.is_subagent() && other.is_working())
            .count()
    }

    /// Tells the user something that they did not ask for.
    pub fn notify(&mut self, level: Level, text: String) {
        self.events.push_back(EngineEvent::Notice { level, text, requested: false });
    }

    /// Tells the user something about `call`.
    pub fn respond(&mut self, call: &Call, level: Level, text: String) {
        self.events.push_back(EngineEvent::Notice { level, text, requested: call.cause.by_user });
    }

    /// Gives a command's result to whoever waits for it.
    pub fn reply(&mut self, to: ReplyTo, result: Result<Value, String>) {
        match (to, result) {
            (ReplyTo::Lua(ticket), result) => {
                // What Lua reads next should already show what it has just done.
                self.publish_facts();
                self.scripts.resolve(ticket, result);
            }
            (ReplyTo::User, Err(reason)) => self.events.push_back(EngineEvent::Failed(reason)),
            (ReplyTo::User, Ok(_)) => {}
        }
    }

    /// Runs a command's slow `work` on a thread of its own, and then replies. A user is told `success`.
    pub(super) fn reply_later(
        &mut self,
        reply_to: ReplyTo,
        success: Option<String>,
        work: impl FnOnce() -> anyhow::Result<Value> + Send + 'static,
    ) {
        self.background_commands += 1;
        let mailbox = self.mailbox.clone();
        std::thread::spawn(move || mailbox.send(Message::Finished { reply_to, result: work(), success }));
    }

    /// Like [`Self::reply_later`], on the thread of a conversation's checkpoints, after all that waits there.
    pub(super) fn reply_after_checkpoints(
        &mut self,
        id: SessionId,
        reply_to: ReplyTo,
        changes_files: bool,
        work: impl FnOnce(&Workspace) -> anyhow::Result<Value> + Send + 'static,
    ) -> anyhow::Result<()> {
        let (at, mailbox) = (self.position(id)?, self.mailbox.clone());
        let checkpoints = &mut self.conversations[at].checkpoints;
        ensure!(checkpoints.is_configured(), tr!("The session is not open."));
        self.background_commands += 1;
        let takes_snapshots = checkpoints.unavailable().is_none();
        checkpoints.worker.run(move |workspace, recorder| {
            recorder.flush(workspace);
            let result = work(workspace);
            if changes_files {
                if takes_snapshots && result.is_ok() {
                    // A quick list of changes goes by the newest snapshot. The files are restored even if this fails.
                    drop(checkpoint::snapshot(workspace));
                }
                // Before the reply, since a prompt may follow at once.
                let notes = checkpoint::notes(workspace).unwrap_or_default();
                mailbox.send(Message::Checkpoints(id, Done::Notes(notes)));
                mailbox.send(Message::Checkpoints(id, Done::Restored));
            }
            mailbox.send(Message::Finished { reply_to, result, success: None });
            None
        });
        Ok(())
    }

    /// Sends Lua the facts that may have changed.
    pub(super) fn publish_facts(&mut self) {
        let mut any = false;
        for conversation in self.conversations.iter_mut().filter(|conversation| conversation.changed) {
            conversation.changed = false;
            any = true;
            for (name, value) in conversation.facts() {
                self.scripts.fact(Some(conversation.id), name, value);
            }
        }
        if any {
            // One that only waits to give way to another is not a tab that the user has.
            let replaced: Vec<_> = self.conversations.iter().filter_map(|other| other.replaces).collect();
            let is_leaving = |tab: &Conversation| replaced.contains(&tab.id) && !tab.holds_work();
            let staying = self.conversations.iter().filter(|conversation| !is_leaving(conversation));
            let tabs =
                staying.map(|conversation| conversation.describe(conversation.id == self.current().id));
            self.scripts.fact(None, "tabs", tabs.collect());
        }
    }

    pub(super) fn publish_palette(&mut self) {
        let current = self.current();
        let basis = (current.id, palette::CONDITIONS.map(|when| current.satisfies(when)));
        if self.published_palette.replace(basis) != Some(basis) {
            self.scripts.fact(Some(basis.0), "palette", json!(self.palette()));
        }
    }
}
