//! The agents that are running. Conversations that would start the same one share it.

use crate::base::Sink;
use crate::harness::{Agent, Launch, Report, Request, SessionId, Status};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AgentId(u32);

pub struct Agents {
    running: Vec<RunningAgent>,
    started: u32,
    reports: Sink<(AgentId, Report)>,
}

pub struct RunningAgent {
    pub id: AgentId,
    pub launch: Launch,
    pub status: Status,
    /// An agent reads its settings as it starts, so a change to them waits for a restart.
    pub outdated: Option<Outdated>,
    agent: Agent,
    stopping: bool,
}

/// Settings that a running agent does not have yet.
pub struct Outdated {
    wanted: Launch,
    /// Whether the user has been told that they can restart it now.
    pub offered: bool,
}

impl RunningAgent {
    /// Compares its settings with those that it would be started with now. True if they are newly different.
    pub fn notice_settings(&mut self, wanted: Launch) -> bool {
        if self.launch.can_serve(&wanted) {
            self.outdated = None;
            return false;
        }
        let is_news = self.outdated.as_ref().is_none_or(|known| !known.wanted.can_serve(&wanted));
        if is_news {
            self.outdated = Some(Outdated { wanted, offered: false });
        }
        is_news
    }

    pub fn send(&self, session: SessionId, request: Request) {
        self.agent.send(session, request);
    }
}

impl Agents {
    pub fn new(reports: Sink<(AgentId, Report)>) -> Self {
        Self { running: Vec::new(), started: 0, reports }
    }

    /// The agent, unless it has ended or was told to.
    pub fn get(&self, id: Option<AgentId>) -> Option<&RunningAgent> {
        self.running.iter().find(|running| Some(running.id) == id && !running.stopping)
    }

    pub fn get_mut(&mut self, id: Option<AgentId>) -> Option<&mut RunningAgent> {
        self.running.iter_mut().find(|running| Some(running.id) == id && !running.stopping)
    }

    /// Whether the agent has yet to end, even if it was told to.
    pub fn is_alive(&self, id: AgentId) -> bool {
        self.running.iter().any(|running| running.id == id)
    }

    pub fn is_empty(&self) -> bool {
        self.running.is_empty()
    }

    /// An agent that was started with these very settings, or else a new one.
    pub fn share_or_start(&mut self, launch: Launch) -> AgentId {
        let same = |running: &&RunningAgent| !running.stopping && running.launch.can_serve(&launch);
        if let Some(running) = self.running.iter().find(same) {
            return running.id;
        }
        self.started += 1;
        let id = AgentId(self.started);
        let agent = Agent::start(launch.clone(), self.reports.adapt(move |report| (id, report)));
        let status = Status::Starting;
        self.running.push(RunningAgent { id, launch, status, outdated: None, agent, stopping: false });
        id
    }

    pub fn stop_where(&mut self, unwanted: impl Fn(AgentId) -> bool) {
        for running in self.running.iter_mut().filter(|running| unwanted(running.id)) {
            running.stopping = true;
            running.agent.stop();
        }
    }

    pub fn forget(&mut self, id: AgentId) {
        self.running.retain(|running| running.id != id);
    }
}
