//! The full-screen front end: tabs, focus, commands and the event loop.
//!
//! Everything here runs on the UI thread. Agents, Lua and background work reach it as [`Message`]s.

mod agents;
mod asks;
mod background;
mod commands;
mod composer;
mod draw;
mod facts;
mod input;
mod keys;
mod login;
mod lua;
mod notices;
mod pacing;
mod panels;
mod panes;
mod presence;
mod reading;
mod restart;
mod run;
mod tab;
mod tabs;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::Receiver;
use std::time::Instant;

use anyhow::Context;
pub use commands::catalog;
pub use panes::FirstPanes;
pub use run::{Ending, Resumable, Start, run};

use self::agents::{AgentId, Agents};
use self::pacing::{Damage, Pacing};
use self::tab::Tab;
use crate::base::Sink;
use crate::base::paths::Paths;
use crate::harness::{Report, Slot};
use crate::log::Level;
use crate::render::Theme;
use crate::script::{self, Document, Scripts};
use crate::terminal::Terminal;

struct App {
    terminal: Terminal,
    scripts: Scripts,
    agents: Agents,
    document: Arc<Document>,
    theme: Arc<Theme>,
    /// A key for each command, from the live keymap.
    hints: BTreeMap<String, String>,
    paths: Paths,
    /// Where dtui was started.
    cwd: PathBuf,
    /// Never empty.
    tabs: Vec<Tab>,
    current: usize,
    last_slot: Slot,
    inbox: Receiver<Message>,
    mailbox: Sink<Message>,
    keys: keys::Keys,
    composers: composer::Composers,
    /// When a key last went to something other than an ask.
    typed_at: Option<Instant>,
    /// Until when the processor is left to the terminal, which has a key's echo to show.
    echo_until: Option<Instant>,
    notices: notices::Notices,
    pacing: Pacing,
    panes: panes::Host,
    /// Where the last frame put things.
    areas: draw::Areas,
    inline: draw::Inline,
    presence: presence::Presence,
    published: facts::Published,
    /// Where to keep the likeness of the first generation, until that has come.
    shelf: Option<script::Shelf>,
    ending: Option<Ending>,
}

enum Message {
    Agent(AgentId, Report),
    Script(script::Output),
    Task(Task),
}

type Task = Box<dyn FnOnce(&mut App) + Send>;

impl App {
    fn current(&self) -> &Tab {
        &self.tabs[self.current]
    }

    fn current_mut(&mut self) -> &mut Tab {
        &mut self.tabs[self.current]
    }

    fn tab(&mut self, slot: Slot) -> anyhow::Result<&mut Tab> {
        self.tabs.iter_mut().find(|tab| tab.slot == slot).context("That session has been closed")
    }

    /// Lets another thread run something on this one.
    fn post(&self) -> Sink<Task> {
        self.mailbox.adapt(Message::Task)
    }

    /// Shows `text`, translated if it is one of dtui's own, above the composer.
    fn notify(&mut self, level: Level, text: &str) {
        let text = self.theme.message(text).into_owned();
        if level >= Level::Warning {
            self.scripts.log("dtui", level, text.clone());
        }
        self.notices.show(level, text, Instant::now());
        self.damage(Damage::All);
    }

    fn damage(&mut self, damage: Damage) {
        self.pacing.damage(damage);
    }
}
