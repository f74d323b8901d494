//! The composer in the app: what follows each key, and what all tabs' composers share.

mod completion;
mod drafts;
mod external;
mod images;
mod mouse;
mod slash;

use std::sync::Arc;

use serde_json::json;

use super::App;
use crate::base::paths::Paths;
use crate::composer::History;
use crate::composer::vim::Mode;
use crate::harness::Slot;
use crate::log::Level;

pub struct Composers {
    pub history: History,
    /// What the history panel last listed.
    pub listed: Vec<Arc<str>>,
    /// Started after the first frame.
    keeper: Option<drafts::Keeper>,
    completing: completion::Completing,
    external: Option<external::Editing>,
    dragging: bool,
    /// The fact `mode`, as Lua last heard it.
    mode: Option<Mode>,
}

/// What a tab's composer has under way.
#[derive(Default)]
pub struct Composing {
    /// While a message from the queue is edited, the ids of those that were behind it.
    pub followers: Vec<String>,
    /// Attachments that are still being read.
    pub reading: usize,
    kept: drafts::Kept,
}

impl Composers {
    pub fn new(paths: &Paths) -> Self {
        Self {
            history: History::new(&paths.state),
            listed: Vec::new(),
            keeper: None,
            completing: Default::default(),
            external: None,
            dragging: false,
            mode: None,
        }
    }
}

impl App {
    /// Brings the mode and the completion in line with the draft. Cheap when nothing has changed.
    pub(super) fn follow_composer(&mut self) {
        let modal = self.document.keymap.has_context("normal");
        let composer = &mut self.current_mut().composer;
        if !modal && composer.vim.mode() != Mode::Insert {
            composer.vim.reset(&mut composer.editor);
        }
        composer.vim.settle(&mut composer.editor);
        let mode = modal.then_some(composer.vim.mode());
        if std::mem::replace(&mut self.composers.mode, mode) != mode {
            self.scripts.fact(None, "mode", json!(mode));
        }
        self.follow_completion();
    }

    pub(super) fn paste_in_composer(&mut self, slot: Slot, text: &str) {
        match crate::composer::images::dropped(text) {
            Some(paths) => self.attach(slot, paths, Some(text.to_owned()), None),
            None => self.paste_text(slot, text),
        }
    }

    fn paste_text(&mut self, slot: Slot, text: &str) {
        let (theme, fold) = (self.theme.clone(), self.document.settings.fold_pastes);
        let label = |lines, characters| match lines {
            1 => theme.format("[Pasted %s characters]", &[&characters]),
            _ => theme.format("[Pasted %s lines]", &[&lines]),
        };
        let Ok(tab) = self.tab(slot) else { return };
        match tab.composer.admit(text) {
            Ok(()) => tab.composer.paste(text, fold.then_some(label)),
            Err(reason) => self.notify(Level::Error, &reason.to_string()),
        }
    }

    /// Adds `text` to the history of the tab's workspace.
    pub(super) fn remember(&mut self, slot: Slot, text: &str) {
        let Some(tab) = self.tabs.iter().find(|tab| tab.slot == slot && !text.trim().is_empty()) else {
            return;
        };
        let store = self.composers.history.add(tab.cwd(), text);
        self.keeper().run(|| anyhow::Context::context(store(), "Cannot save the history"));
    }

    /// Shows the older or the newer entry of the history.
    pub(super) fn recall(&mut self, older: bool) {
        let tab = &mut self.tabs[self.current];
        let workspace = tab.cwd().to_owned();
        match older {
            true => tab.composer.recall_older(|| self.composers.history.of(&workspace)),
            false => tab.composer.recall_newer(),
        }
    }
}
