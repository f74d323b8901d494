//! Writing a message: the text editor, history, completion, images and vim's modes. Nothing here draws.

pub mod completion;
pub mod drafts;
mod editor;
mod files;
mod history;
pub mod images;
#[cfg(test)]
mod tests;
mod text;
pub mod vim;
mod walk;

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use self::completion::Completion;
pub use self::drafts::LARGEST_DRAFT;
pub use self::editor::{Edit, Editor, Extent, Layout, Motion, Span};
pub use self::files::FileIndex;
pub use self::history::History;
use self::vim::Vim;
use crate::log::Image;
use crate::tr;

/// A paste with more lines or bytes than this is worth folding.
const FOLD_LINES: usize = 20;
const FOLD_BYTES: usize = 2_000;

/// One session's unsent message.
#[derive(Debug, Default)]
pub struct Composer {
    pub editor: Editor,
    pub images: Vec<Image>,
    pub completion: Completion,
    pub vim: Vim,
    /// Drafts that made way for another text. The last comes back once that is sent.
    aside: Vec<String>,
    /// What [`Self::clear`] last took away.
    cleared: String,
    browsing: Option<Browsing>,
    /// What the user made of entries of the history, by the entry.
    edits: HashMap<Arc<str>, String>,
}

#[derive(Debug)]
struct Browsing {
    entries: Vec<Arc<str>>,
    at: usize,
    draft: String,
    is_shell_line: bool,
}

impl Composer {
    /// The message as it would be sent, with its chips unfolded.
    pub fn text(&self) -> Cow<'_, str> {
        self.editor.expand(self.editor.text())
    }

    pub fn is_empty(&self) -> bool {
        self.editor.is_empty() && self.images.is_empty()
    }

    /// Refuses `text` if adding it would make the draft too large.
    pub fn admit(&self, text: &str) -> anyhow::Result<()> {
        let size = self.text().len() + text.len();
        anyhow::ensure!(size <= LARGEST_DRAFT, tr!("A draft holds at most %s MiB", LARGEST_DRAFT >> 20));
        Ok(())
    }

    /// The key contexts that come before `composer`.
    pub fn contexts(&self) -> Vec<&'static str> {
        let completion = self.completion.is_open().then_some("completion");
        completion.into_iter().chain(self.vim.contexts().iter().copied()).collect()
    }

    /// Takes the text of a key that is bound to nothing.
    pub fn type_text(&mut self, text: &str) {
        if !self.vim.take_text(&mut self.editor, text) {
            self.editor.insert(text);
            self.editor.is_start_vouched |= text == "!" && self.editor.caret() == 1;
            self.completion.notice_typing();
        }
    }

    /// Whether the draft is for the shell, which it is only while it starts with a `!` that the user typed.
    pub fn is_shell_line(&self) -> bool {
        self.editor.is_start_vouched && self.editor.text().starts_with('!')
    }

    /// Says whether the draft's `!` counts as typed.
    pub fn set_shell_line(&mut self, is_typed: bool) {
        self.editor.is_start_vouched = is_typed;
    }

    /// The `!` that was last typed was part of a paste without markers.
    pub fn note_burst(&mut self) {
        self.editor.is_start_vouched &= self.editor.caret() > 1;
    }

    /// Whether it shows an entry of the history.
    pub fn is_browsing(&self) -> bool {
        self.browsing.is_some()
    }

    /// Inserts `text`. Given a `label` for a count of lines and of characters, a large one becomes a chip.
    pub fn paste(&mut self, text: &str, label: Option<impl FnOnce(usize, usize) -> String>) {
        let lines = 1 + memchr::memchr_iter(b'\n', text.trim_end().as_bytes()).count();
        match label.filter(|_| lines > FOLD_LINES || text.len() > FOLD_BYTES) {
            Some(label) => self.editor.insert_chip(text, label(lines, text.chars().count())),
            None => self.editor.insert(text),
        }
    }

    /// Gives the text to send. A draft that had made way for it comes back.
    pub fn take(&mut self) -> String {
        let text = self.text().into_owned();
        self.stop_browsing();
        for kept in self.aside.iter_mut().chain(self.edits.values_mut()) {
            *kept = self.editor.expand(kept).into_owned();
        }
        self.vim.reset(&mut self.editor);
        self.editor.reset();
        // A draft is often cleared just to run a command, after which undo should still bring it back.
        if !text.starts_with('/') {
            self.cleared.clear();
        }
        self.editor.set_text(&self.cleared);
        self.editor.set_text(&self.aside.pop().unwrap_or_default());
        self.completion.close();
        text
    }

    /// Replaces the text, undoably, ready for more to be typed.
    pub fn set_text(&mut self, text: &str) {
        self.stop_browsing();
        self.vim.reset(&mut self.editor);
        self.editor.set_text(text);
        self.set_shell_line(false);
        self.completion.close();
    }

    /// Empties the text, undoably; with none, drops the images.
    pub fn clear(&mut self) {
        if self.editor.is_empty() {
            return self.images.clear();
        }
        self.cleared = self.text().into_owned();
        self.stop_browsing();
        self.editor.apply(Edit::Clear);
        self.completion.close();
    }

    /// Shows `text`, and sets the draft aside until that is sent.
    pub fn make_way_for(&mut self, text: &str) {
        self.stop_browsing();
        if !self.editor.is_empty() && self.text() != text {
            self.aside.push(self.editor.text().to_owned());
        }
        self.set_text(text);
    }

    /// Sets the draft aside, or with none brings the last one back. False if there is neither.
    pub fn swap_aside(&mut self) -> bool {
        if !self.editor.is_empty() {
            self.make_way_for("");
        } else if let Some(draft) = self.aside.pop() {
            self.editor.restore(&draft);
        } else {
            return false;
        }
        true
    }

    /// Shows the entry before the one shown. `entries`, oldest first, are asked for when browsing starts.
    pub fn recall_older(&mut self, entries: impl FnOnce() -> Vec<Arc<str>>) {
        if self.browsing.is_none() {
            let entries = entries();
            let at = entries.len();
            self.browsing =
                (at > 0).then(|| Browsing { entries, at, draft: String::new(), is_shell_line: false });
        }
        self.browse(-1);
    }

    /// Shows the entry after the one shown, or past the newest the draft.
    pub fn recall_newer(&mut self) {
        self.browse(1);
    }

    fn browse(&mut self, step: isize) {
        let Some(browsing) = &mut self.browsing else { return };
        let Some(next) = browsing.at.checked_add_signed(step) else { return };
        let shown = self.editor.text().to_owned();
        match browsing.entries.get(browsing.at) {
            None => {
                browsing.draft = shown;
                browsing.is_shell_line = self.editor.is_start_vouched;
            }
            Some(entry) if shown.is_empty() || shown == **entry => drop(self.edits.remove(entry)),
            Some(entry) => drop(self.edits.insert(entry.clone(), shown)),
        }
        browsing.at = next;
        match browsing.entries.get(next).map(|entry| (entry, self.edits.get(entry))) {
            Some((_, Some(edited))) => self.editor.restore(edited),
            Some((entry, None)) => self.editor.set_text(entry),
            None => {
                self.editor.restore(&browsing.draft);
                self.editor.is_start_vouched = browsing.is_shell_line;
                self.browsing = None;
            }
        }
        self.completion.close();
    }

    /// Makes what is shown the draft, and sets aside the one from before browsing.
    fn stop_browsing(&mut self) {
        let Some(Browsing { entries, at, draft, .. }) = self.browsing.take() else { return };
        self.edits.remove(&entries[at]);
        if !draft.is_empty() && draft != self.editor.text() {
            self.aside.push(draft);
        }
    }

    /// All that the user has written and not sent.
    pub fn draft(&self) -> drafts::Draft {
        let whole = |text: &String| self.editor.expand(text).into_owned();
        let browsed = self.browsing.iter().map(|browsing| &browsing.draft).filter(|draft| !draft.is_empty());
        drafts::Draft {
            text: self.text().into_owned(),
            aside: self.aside.iter().chain(browsed).map(whole).collect(),
            edits: self.edits.iter().map(|(entry, edited)| (entry.clone(), whole(edited))).collect(),
            cleared: self.cleared.clone(),
        }
    }

    /// Brings back what an earlier run left. If the user has started on another text, it waits its turn.
    pub fn restore(&mut self, draft: drafts::Draft) {
        self.edits.extend(draft.edits);
        self.aside.splice(0..0, draft.aside);
        if !self.editor.is_empty() {
            self.aside.extend(Some(draft.text).filter(|text| !text.is_empty()));
            return;
        }
        self.editor.set_text(&draft.cleared);
        self.editor.set_text(&draft.text);
    }

    /// How many drafts wait to come back.
    pub fn aside_count(&self) -> usize {
        self.aside.len()
    }
}
