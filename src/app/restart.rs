//! An agent reads its settings as it starts, so a change to them waits for a restart, which the user asks for.

use anyhow::{Context, ensure};

use super::App;
use super::agents::AgentId;
use super::tab::Tab;
use crate::harness::{Launch, Slot, Target};
use crate::log::Level;
use crate::session::Run;

/// Settings that a running agent does not have yet.
pub struct Outdated {
    wanted: Launch,
    /// Whether the user has been told that they can restart it now.
    offered: bool,
}

impl App {
    /// Compares each running agent with the document, which has just changed.
    pub(super) fn notice_new_settings(&mut self) {
        for at in 0..self.tabs.len() {
            let (Some(agent), Some(wanted)) = (self.tabs[at].agent, self.launch_for(&self.tabs[at])) else {
                continue;
            };
            let busy = self.is_working(agent);
            let Some(running) = self.agents.get_mut(agent) else { continue };
            if running.launch.can_serve(&wanted) {
                running.outdated = None;
            } else if !running.outdated.as_ref().is_some_and(|known| known.wanted.can_serve(&wanted)) {
                running.outdated = Some(Outdated { wanted, offered: false });
                if busy {
                    self.notify(
                        Level::Info,
                        "The agent's settings changed. It must restart to use them, once it is idle.",
                    );
                }
            }
        }
    }

    pub(super) fn offer_restart(&mut self) {
        let Some(agent) = self.current().agent else { return };
        let owed = self.agents.get(Some(agent)).and_then(|running| running.outdated.as_ref());
        if owed.is_some_and(|outdated| !outdated.offered)
            && !self.is_working(agent)
            && let Some(outdated) = self.agents.get_mut(agent).and_then(|running| running.outdated.as_mut())
        {
            outdated.offered = true;
            self.notify(
                Level::Warning,
                "The agent must restart to use its new settings. Type /restart to do that now.",
            );
        }
    }

    fn is_working(&self, agent: AgentId) -> bool {
        self.tabs
            .iter()
            .any(|tab| tab.agent == Some(agent) && (tab.session.run() != Run::Idle || tab.works_behind()))
    }

    /// Stops the tab's agent. Its tabs get a new one when it has gone, and with it its locks.
    pub(super) fn restart_agent(&mut self, slot: Slot) -> anyhow::Result<()> {
        let agent = self.tab(slot)?.agent.context("No agent is running")?;
        ensure!(!self.is_working(agent), "A turn, job or subagent is still running; stop it first");
        if self.agents.stop_for_restart(agent) {
            self.tabs.iter_mut().filter(|tab| tab.agent == Some(agent)).for_each(Tab::open_again);
            self.notices.dismiss();
            self.notify(Level::Info, "Restarting the agent");
        }
        Ok(())
    }
}

impl Tab {
    fn open_again(&mut self) {
        if let Some(id) = self.session.id.clone().filter(|_| self.session.has_messages && !self.is_subagent())
        {
            self.target = Target::Resume { name: id, cwd: self.cwd().to_owned() };
        }
        self.open_owed = true;
        self.retry_open();
    }
}
