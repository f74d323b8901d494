//! The fact `git`: a conversation's branch and how many files are changed. It is read only when it may have changed.

use std::path::Path;

use serde_json::json;

use super::event::Message;
use super::state::Engine;
use crate::git::{Repository, Status};
use crate::harness::SessionId;
use crate::log::Level;
use crate::script::FrontEnd;

#[derive(Default)]
pub struct GitState {
    status: Option<Status>,
    is_stale: bool,
    is_being_read: bool,
}

impl GitState {
    pub fn branch(&self) -> Option<&str> {
        self.status.as_ref()?.branch.as_deref()
    }
}

impl Engine {
    /// Has the fact read again, for each conversation in that one's folder. Only the full screen shows it.
    pub fn refresh_git(&mut self, id: SessionId) {
        let Ok(folder) = self.conversation(id).map(|found| found.cwd().to_owned()) else { return };
        for conversation in self.conversations.iter_mut().filter(|found| found.cwd() == folder) {
            conversation.git.is_stale = self.front_end == FrontEnd::Screen;
        }
    }

    /// Starts the readings that are wanted. All that are asked for during one make a single one after it.
    pub(super) fn read_git(&mut self) {
        let is_due = |git: &GitState| git.is_stale && !git.is_being_read;
        while !self.stopping
            && let Some(first) = self.conversations.iter().find(|found| is_due(&found.git))
        {
            let (folder, mut readers) = (first.cwd().to_owned(), Vec::new());
            for conversation in &mut self.conversations {
                if is_due(&conversation.git) && conversation.cwd() == folder {
                    conversation.git.is_stale = false;
                    conversation.git.is_being_read = true;
                    readers.push(conversation.id);
                }
            }
            let (home, mailbox) = (self.paths.home.clone(), self.mailbox.clone());
            std::thread::spawn(move || mailbox.send(Message::Git(readers, read(&folder, &home))));
        }
    }

    pub(super) fn take_git(&mut self, readers: &[SessionId], result: anyhow::Result<Option<Status>>) {
        let status = result.unwrap_or_else(|error| {
            self.scripts.log("git", Level::Warning, format!("{error:#}"));
            None
        });
        for conversation in self.conversations.iter_mut().filter(|found| readers.contains(&found.id)) {
            conversation.git.is_being_read = false;
            if conversation.git.status != status {
                conversation.git.status.clone_from(&status);
                conversation.changed = true;
                self.scripts.fact(Some(conversation.id), "git", json!(status));
            }
        }
    }
}

fn read(folder: &Path, home: &Path) -> anyhow::Result<Option<Status>> {
    Repository::find(folder, home).map(|repository| repository.status()).transpose()
}
