//! Describing the open tabs for a later run, and opening them again there.

use std::path::PathBuf;

use anyhow::ensure;
use serde::{Deserialize, Serialize};

use super::conversation::Conversation;
use super::state::Engine;
use crate::harness::{SessionId, Target};
use crate::tr;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OpenTab {
    pub agent: Option<String>,
    /// Where its agent was started, and where its session works.
    pub folder: PathBuf,
    pub cwd: PathBuf,
    /// `None` if there is nothing to resume.
    pub session: Option<String>,
    pub is_current: bool,
}

impl Conversation {
    /// The session that it was reopened for, until the agent has opened that or has refused to.
    pub fn awaited_id(&self) -> Option<&str> {
        match &self.target {
            Target::Resume { name, .. } if self.is_reopened && self.opened_at.is_none() => Some(name),
            _ => None,
        }
    }
}

impl Engine {
    /// The tabs, in order. A subagent's is left out, since it only follows another session's work.
    pub fn open_tabs(&self) -> Vec<(SessionId, OpenTab)> {
        // JSON holds only paths that are Unicode, and no agent works in another.
        let is_kept = |tab: &&Conversation| !tab.is_subagent() && tab.folder.to_str().is_some();
        let describe = |tab: &Conversation| OpenTab {
            agent: tab.agent_name.clone(),
            folder: tab.folder.clone(),
            cwd: match &tab.target {
                Target::Resume { cwd, .. } if tab.session.cwd.is_none() => cwd.clone(),
                _ => tab.cwd().to_owned(),
            },
            session: tab.resume_id().or(tab.awaited_id()).map(str::to_owned),
            is_current: tab.id == self.current().id,
        };
        self.conversations.iter().filter(is_kept).map(|tab| (tab.id, describe(tab))).collect()
    }

    /// Opens `tab` after the others, unless its session is open already.
    pub fn reopen_tab(&mut self, tab: &OpenTab) -> anyhow::Result<SessionId> {
        let OpenTab { agent, folder, cwd, session, .. } = tab.clone();
        let is_same = |open: &OpenTab| session.is_some() && open.session == session && open.agent == agent;
        if let Some((id, _)) = self.open_tabs().iter().find(|(_, open)| is_same(open)) {
            return Ok(*id);
        }
        if let Some(name) = &agent {
            ensure!(
                self.document.settings.agents.contains_key(name),
                tr!("No agent %s under `agents`", name)
            );
        }
        ensure!(cwd.is_dir(), tr!("%s is not a folder", cwd.display()));
        let folder = if folder.is_dir() { folder } else { cwd.clone() };
        let target = match session {
            Some(name) => Target::Resume { name, cwd },
            None => Target::New { cwd, model: None },
        };
        let opening = self.open(agent, folder, target, String::new())?;
        opening.is_reopened = true;
        Ok(opening.id)
    }

    /// Closes a tab if nothing has happened in it.
    pub fn close_if_blank(&mut self, id: SessionId) {
        let is_blank = |tab: &Conversation| tab.is_new() && tab.session.transcript.ids().is_empty();
        if self.conversation(id).is_ok_and(|tab| is_blank(tab) && !tab.holds_work()) {
            self.close(id);
        }
    }
}
