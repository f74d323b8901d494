//! What all tabs and their layers share.

use std::sync::Arc;
use std::time::Instant;

use super::areas::Areas;
use super::drafts::DraftWriter;
use super::keyboard::Keyboard;
use super::notices::Notices;
use super::pacing::{Damage, Pacing};
use super::presence::Presence;
use super::workspace_files::WorkspaceFiles;
use crate::composer::History;
use crate::engine::Engine;
use crate::harness::SessionId;
use crate::log::Level;
use crate::render::{Appearance, Theme};
use crate::script::Motion;
use crate::terminal::Terminal;

pub struct Context {
    /// First, so that it is given back before anything else is waited for.
    pub terminal: Terminal,
    pub engine: Engine,
    pub theme: Arc<Theme>,
    pub areas: Areas,
    pub pacing: Pacing,
    pub notices: Notices,
    pub keyboard: Keyboard,
    pub presence: Presence,
    pub drafts: DraftWriter,
    pub history: History,
    pub files: WorkspaceFiles,
    /// The user's choice since launch, which outranks the document's.
    pub chosen_inline: Option<bool>,
    /// Whether the window has lost the focus, as of the input being handled. The terminal may have read further.
    pub is_blurred: bool,
}

impl Context {
    pub fn new(terminal: Terminal, engine: Engine) -> Self {
        let history = History::new(&engine.paths.state);
        Self {
            drafts: DraftWriter::new(
                engine.paths.clone(),
                engine.cwd.clone(),
                history.clone(),
                terminal.waker(),
            ),
            terminal,
            engine,
            history,
            theme: Arc::default(),
            areas: Areas::default(),
            pacing: Pacing::default(),
            notices: Notices::default(),
            keyboard: Keyboard::default(),
            presence: Presence::default(),
            files: WorkspaceFiles::default(),
            chosen_inline: None,
            is_blurred: false,
        }
    }

    /// Shows `text` above the composer.
    pub fn notify(&mut self, level: Level, text: String) {
        if level >= Level::Warning {
            self.engine.scripts.log("dtui", level, text.clone());
        }
        self.notices.show(level, text, Instant::now());
        self.damage(Damage::All);
    }

    pub fn clear_notices(&mut self) {
        if self.notices.dismiss() {
            self.damage(Damage::All);
        }
    }

    pub fn damage(&mut self, damage: Damage) {
        self.pacing.damage(damage);
    }

    pub fn is_inline(&self) -> bool {
        self.chosen_inline.unwrap_or(self.engine.document.settings.inline)
    }

    /// Adds `text` to the history of the session's workspace.
    pub fn remember(&mut self, session: SessionId, text: &str) {
        if !text.trim().is_empty()
            && let Ok(conversation) = self.engine.conversation(session)
        {
            self.drafts.store_history(self.history.add(conversation.cwd(), text));
        }
    }

    /// Works out the theme and the key hints, which depend on the document and on the terminal.
    pub fn resolve_theme(&mut self) {
        let document = &self.engine.document;
        let is_wide = document.settings.ambiguous_width.map(|width| width.is_wide());
        self.terminal.configure(document.settings.keyboard_protocol, is_wide);
        let capabilities = self.terminal.capabilities();
        let appearance = Appearance {
            depth: capabilities.depth,
            light: capabilities.light,
            transparent: document.settings.transparent || self.is_inline(),
            screen_reader: document.settings.screen_reader,
            reduced_motion: document.settings.motion == Motion::Reduced,
            ambiguous_is_wide: crate::base::width::ambiguous_is_wide(),
        };
        let spec = if capabilities.light == Some(true) { &document.light } else { &document.dark };
        let mut theme = Theme::resolve(spec, appearance, document.strings.clone());
        theme.graphics = capabilities.graphics();
        let keys = document.keymap.hints(self.terminal.has_modern_keyboard());
        let keys = keys.into_iter().map(|(command, key)| (command.to_owned(), key)).collect();
        if keys != *self.engine.keys() {
            self.engine.set_keys(keys);
            self.damage(Damage::All);
        }
        if theme != *self.theme {
            self.theme = Arc::new(theme);
            self.damage(Damage::All);
        }
    }
}
