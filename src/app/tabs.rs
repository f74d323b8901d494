//! Opening, showing and closing tabs, and reacting to what happens in their sessions.

use std::path::PathBuf;
use std::time::Instant;

use serde_json::json;

use super::asks::Asking;
use super::tab::Tab;
use super::{App, Damage, Ending};
use crate::harness::{Slot, Status, Target};
use crate::log::{AskKind, Event, Fact, Level};
use crate::session::Change;

const MOST_TABS: usize = 64;

impl App {
    /// Opens a session in a new tab and shows it.
    pub(super) fn open_tab(
        &mut self,
        agent: Option<String>,
        folder: PathBuf,
        target: Target,
    ) -> anyhow::Result<&mut Tab> {
        anyhow::ensure!(
            self.tabs.len() < MOST_TABS,
            "{MOST_TABS} tabs are open, which is the limit; close one first"
        );
        self.last_slot.0 += 1;
        let mut tab = Tab::new(self.last_slot, agent, folder, target);
        tab.panels.adopt(&self.document);
        self.tabs.push(tab);
        self.introduce(self.last_slot);
        self.show_tab(self.tabs.len() - 1);
        Ok(self.current_mut())
    }

    /// Tells Lua of a new tab.
    pub(super) fn introduce(&mut self, slot: Slot) {
        if let Some(tab) = self.tabs.iter().find(|tab| tab.slot == slot) {
            self.scripts.open(slot, tab.session.journal.clone());
        }
        self.publish_facts();
    }

    pub(super) fn position(&self, slot: Slot) -> Option<usize> {
        self.tabs.iter().position(|tab| tab.slot == slot)
    }

    pub(super) fn show_tab(&mut self, at: usize) {
        self.current = at;
        let tab = self.current_mut();
        (tab.unseen_end, tab.changed) = (None, true);
        // An ask that was out of sight has not been read.
        if let Some(asking) = &mut tab.asking {
            asking.guard = super::asks::Guard::new(Instant::now());
        }
        self.damage(Damage::All);
    }

    /// Cancels what runs in a tab and lets its session go. The last tab stays.
    pub(super) fn close_tab(&mut self, slot: Slot) {
        let Some(at) = self.position(slot).filter(|_| self.tabs.len() > 1) else { return };
        // Drafts are handed over a moment after a key, which may have been the one that led here.
        self.keep_drafts();
        let mut tab = self.tabs.remove(at);
        tab.session.close();
        self.agents.send_requests_of(&tab);
        for ticket in tab.queries.into_values().chain(tab.panels.waiters()) {
            self.scripts.resolve(ticket, Err("That session has been closed".into()));
        }
        self.scripts.close(slot);
        match at.cmp(&self.current) {
            std::cmp::Ordering::Less => self.current -= 1,
            std::cmp::Ordering::Equal => self.show_tab(at.saturating_sub(1)),
            std::cmp::Ordering::Greater => {}
        }
        self.current_mut().changed = true;
        self.damage(Damage::All);
    }

    /// Reacts to all that the sessions have collected since the last call.
    pub(super) fn settle(&mut self) {
        while let Some((slot, changes)) = self.tabs.iter_mut().find_map(|tab| {
            Some((tab.slot, tab.session.take_changes())).filter(|(_, changes)| !changes.is_empty())
        }) {
            for change in changes {
                // A change may close its own tab, which leaves nothing to do for the rest.
                drop(self.react(slot, change));
            }
        }
        self.follow_asks();
        self.follow_panes();
        self.follow_login();
    }

    fn react(&mut self, slot: Slot, change: Change) -> anyhow::Result<()> {
        let in_view = self.current().slot == slot;
        match change {
            Change::Streamed => {}
            Change::History => self.scripts.replayed(),
            Change::Opened => self.opened(slot)?,
            Change::OpenFailed(reason) => self.open_failed(slot, reason)?,
            Change::Logged(record) => {
                if let Event::TurnEnded { reason, .. } = record.event {
                    self.tab(slot)?.unseen_end = (!in_view).then_some(reason);
                    self.announce_end(slot, reason);
                }
                self.scripts.logged(slot, record);
            }
            Change::Fact(fact) => {
                self.scripts.agent_fact(slot, &fact);
                if matches!(fact, Fact::AgentCommands(_)) {
                    self.published.forget();
                }
                self.tab(slot)?.learn(fact);
            }
            Change::Asked => {
                let hook = match self.tab(slot)?.session.asks().last().map(|ask| &ask.kind) {
                    Some(AskKind::Approval(_)) => "approval.asked",
                    Some(AskKind::Questions(_)) => "question.asked",
                    None => return Ok(()),
                };
                self.scripts.emit(slot, hook, json!({}));
                self.alert(slot, super::tab::State::NeedsYou);
            }
            // The message stays held in its place, and the agent's status has the reason.
            Change::Refused { .. } if self.has_failed(slot) => {
                self.notify(Level::Warning, "The agent is not running. /setup says why.")
            }
            Change::Refused { prompt, reason } => {
                let tab = self.tab(slot)?;
                if tab.composer.is_empty()
                    && let Some(prompt) = tab.session.unqueue(&prompt)
                {
                    tab.composer.editor.set_text(&prompt.text);
                    (tab.composer.images, tab.changed) = (prompt.images, true);
                }
                self.notify(Level::Error, &reason);
            }
            Change::Reply { ticket, result } if self.receive_image(slot, ticket, &result) => {}
            Change::Reply { ticket, result } if self.tab(slot)?.panes.awaits(ticket) => {
                self.tab(slot)?.confine_pane(ticket, result);
                self.damage(Damage::All);
            }
            Change::Reply { ticket, result } => match (self.tab(slot)?.queries.remove(&ticket), result) {
                (Some(waiter), result) => self.scripts.resolve(waiter, result),
                (None, Err(reason)) => self.notify(Level::Error, &reason),
                (None, Ok(_)) => {}
            },
        }
        Ok(())
    }

    fn has_failed(&self, slot: Slot) -> bool {
        let agent = self.position(slot).and_then(|at| self.agents.get(self.tabs[at].agent));
        agent.is_some_and(|agent| matches!(agent.status, Status::Failed { .. }))
    }

    fn opened(&mut self, slot: Slot) -> anyhow::Result<()> {
        let tab = self.tab(slot)?;
        let (id, left) = (tab.session.id.clone(), tab.replaces.take());
        // Facts first, so that the hook can read them.
        self.publish_facts();
        self.scripts.emit(slot, "session.opened", json!({ "id": id }));
        if let Some(left) = left.filter(|&left| self.tab(left).is_ok_and(|tab| !tab.holds_work())) {
            self.close_tab(left);
        }
        Ok(())
    }

    fn open_failed(&mut self, slot: Slot, reason: String) -> anyhow::Result<()> {
        let (alone, agent) = (self.tabs.len() == 1, self.tab(slot)?.agent);
        let agent_is_down = self.agents.get(agent).is_none() || self.has_failed(slot);
        let tab = self.tab(slot)?;
        let fresh = Target::New { cwd: tab.folder.clone(), model: None };
        if agent_is_down || (tab.target == fresh && tab.holds_work()) {
            // The agent's status says why, and offers what can be done about it.
            tab.open_owed = true;
            if agent_is_down {
                return Ok(());
            }
        } else if tab.holds_work() || (alone && matches!(tab.target, Target::Latest { .. })) {
            // What was typed stays, held, in a new session.
            (tab.target, tab.open_owed) = (fresh, true);
            tab.retry_open();
        } else if alone {
            self.ending = Some(Ending { status: 1, error: Some(reason), ..Ending::default() });
            return Ok(());
        } else {
            let back = tab.replaces;
            self.close_tab(slot);
            if let Some(at) = back.and_then(|back| self.position(back)) {
                self.show_tab(at);
            }
        }
        self.notify(Level::Error, &reason);
        Ok(())
    }

    /// Puts the oldest ask of the session in view in front of the user.
    fn follow_asks(&mut self) {
        let tab = self.current();
        if tab.session.asks().first().map(|ask| &ask.id) == tab.asking.as_ref().map(|asking| &asking.ask.id) {
            return;
        }
        // It may be the first letter of a word, and is no answer to the next ask.
        self.release_held_answer();
        let tab = &mut self.tabs[self.current];
        tab.asking = tab.session.asks().first().map(|ask| Asking::new(ask, &self.theme, Instant::now()));
        if let Some((asking, at)) = tab.asking.as_mut().zip(self.typed_at) {
            asking.guard.typed(at);
        }
        self.damage(Damage::All);
    }
}
