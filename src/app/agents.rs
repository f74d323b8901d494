//! The agents that are running, and which tab talks to which.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::restart::Outdated;
use super::tab::Tab;
use super::{App, Damage, Message};
use crate::base::Sink;
use crate::harness::{Agent, AgentSpec, Launch, Report, Slot, Status, Update};
use crate::log::Level;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AgentId(u32);

pub struct Agents {
    running: Vec<Running>,
    started: u32,
    patches: Vec<PathBuf>,
    mailbox: Sink<Message>,
}

pub struct Running {
    id: AgentId,
    pub launch: Launch,
    pub status: Status,
    agent: Agent,
    stopping: bool,
    pub outdated: Option<Outdated>,
}

impl Agents {
    pub fn new(patches: Vec<PathBuf>, mailbox: Sink<Message>) -> Self {
        Self { running: Vec::new(), started: 0, patches, mailbox }
    }

    pub fn get(&self, id: Option<AgentId>) -> Option<&Running> {
        self.running.iter().find(|running| Some(running.id) == id)
    }

    pub fn get_mut(&mut self, id: AgentId) -> Option<&mut Running> {
        self.running.iter_mut().find(|running| running.id == id && !running.stopping)
    }

    /// False if it is stopping already.
    pub fn stop_for_restart(&mut self, id: AgentId) -> bool {
        let running = self.get_mut(id).is_some();
        self.stop_unless(|agent| agent != id);
        running
    }

    /// An agent started with these very settings, or else a new one.
    fn share_or_start(&mut self, launch: Launch) -> AgentId {
        let same = |running: &&Running| !running.stopping && running.launch.can_serve(&launch);
        if let Some(running) = self.running.iter().find(same) {
            return running.id;
        }
        self.started += 1;
        let id = AgentId(self.started);
        let agent =
            Agent::start(launch.clone(), self.mailbox.adapt(move |report| Message::Agent(id, report)));
        self.running.push(Running {
            id,
            launch,
            status: Status::Starting,
            agent,
            stopping: false,
            outdated: None,
        });
        id
    }

    fn stop_unless(&mut self, used: impl Fn(AgentId) -> bool) {
        for running in self.running.iter_mut().filter(|running| !used(running.id)) {
            running.stopping = true;
            running.agent.stop();
        }
    }

    pub fn stop_all(&mut self) {
        self.stop_unless(|_| false);
    }

    pub fn any_alive(&self) -> bool {
        !self.running.is_empty()
    }

    pub fn send_requests_of(&self, tab: &Tab) {
        // What is asked during a restart waits for the next agent.
        if let Some(running) = self.get(tab.agent).filter(|running| !running.stopping) {
            tab.requests.try_iter().for_each(|request| running.agent.send(tab.slot, request));
        }
    }
}

impl App {
    /// Gives each tab an agent, if the document says which, and passes on what the tabs have asked.
    pub(super) fn send_requests(&mut self) {
        for at in 0..self.tabs.len() {
            if self.tabs[at].agent.is_none()
                && self.ending.is_none()
                && let Some(launch) = self.launch_for(&self.tabs[at])
            {
                self.tabs[at].agent_name = Some(launch.name.clone());
                self.tabs[at].agent = Some(self.agents.share_or_start(launch));
                self.tell_lua_of_agent(self.tabs[at].slot);
            }
            self.agents.send_requests_of(&self.tabs[at]);
        }
        self.agents.stop_unless(|agent| self.tabs.iter().any(|tab| tab.agent == Some(agent)));
        self.offer_restart();
    }

    pub(super) fn launch_for(&self, tab: &Tab) -> Option<Launch> {
        let (name, spec) = match &tab.agent_name {
            Some(name) => (name, self.document.settings.agents.get(name)?),
            None => (&self.document.settings.agent, self.document.agent()?),
        };
        Some(self.launch(name, spec, &tab.folder))
    }

    pub(super) fn launch(&self, name: &str, spec: &AgentSpec, folder: &Path) -> Launch {
        Launch {
            name: name.to_owned(),
            spec: spec.clone(),
            paths: self.paths.clone(),
            cwd: folder.to_owned(),
            patches: self.agents.patches.clone(),
        }
    }

    pub(super) fn is_demo(&self, tab: &Tab) -> bool {
        let spec = tab.agent_name.as_ref().and_then(|name| self.document.settings.agents.get(name));
        spec.is_some_and(AgentSpec::is_demo)
    }

    fn tell_lua_of_agent(&mut self, slot: Slot) {
        let agent = self.tab(slot).ok().and_then(|tab| tab.agent);
        let Some(Running { launch: Launch { name, spec, .. }, status, .. }) = self.agents.get(agent) else {
            return;
        };
        let title = spec.title.as_ref().unwrap_or(name);
        let agent = json!({ "name": name, "title": title, "demo": spec.is_demo() });
        let mut status = json!(status);
        if let Some(serde_json::Value::String(message)) = status.get_mut("message") {
            *message = self.theme.message(message).into_owned();
        }
        self.scripts.fact(Some(slot), "agent", agent);
        self.scripts.fact(Some(slot), "agent_status", status);
    }

    pub(super) fn agent_reported(&mut self, agent: AgentId, report: Report) {
        match report {
            Report::Session(slot, update) => {
                let in_view = self.current().slot == slot;
                let damage = if matches!(update, Update::Live(_)) { Damage::Transcript } else { Damage::All };
                if let Some(tab) = self.tab(slot).ok().filter(|tab| tab.agent == Some(agent)) {
                    tab.session.apply(update);
                    tab.changed |= damage == Damage::All;
                }
                if in_view {
                    self.damage(damage);
                }
            }
            Report::Status(status) => self.agent_became(agent, status),
            Report::Warning(text) => self.notify(Level::Warning, &text),
            Report::Diagnostic(line) => self.scripts.log("agent", Level::Info, line),
            Report::Exited => {
                let asked = self.agents.get_mut(agent).is_none();
                self.agents.running.retain(|running| running.id != agent);
                // Only a restart stops an agent that still has tabs.
                self.tabs
                    .iter_mut()
                    .filter(|tab| asked && tab.agent == Some(agent))
                    .for_each(|tab| tab.agent = None);
            }
        }
    }

    fn agent_became(&mut self, agent: AgentId, status: Status) {
        let Some(running) = self.agents.running.iter_mut().find(|running| running.id == agent) else {
            return;
        };
        let was = std::mem::replace(&mut running.status, status.clone());
        // What they said of the trouble no longer holds.
        if matches!(was, Status::Failed { .. } | Status::NeedsInstall { .. })
            && was != status
            && self.notices.dismiss()
        {
            self.damage(Damage::All);
        }
        let slots: Vec<_> =
            self.tabs.iter().filter(|tab| tab.agent == Some(agent)).map(|tab| tab.slot).collect();
        for &slot in &slots {
            self.tell_lua_of_agent(slot);
        }
        // The hook may ask the user something, which it should do once however many tabs share the agent.
        let in_view = self.current().slot;
        if let Some(&slot) = slots.iter().find(|&&slot| slot == in_view).or(slots.first()) {
            self.scripts.emit(slot, "agent.changed", json!(status));
        }
        if matches!(status, Status::Ready | Status::NeedsKey { .. }) {
            self.tabs.iter_mut().filter(|tab| tab.agent == Some(agent)).for_each(Tab::retry_open);
        }
    }
}
