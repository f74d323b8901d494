//! What the text at the caret asks to have completed, and the choices on offer.

use std::ops::Range;
use std::path::Path;

use super::{Editor, FileIndex};

/// No name or path is longer, so no more than this is read back from the caret.
const LONGEST_TOKEN: usize = 1_024;
const PATHS_OFFERED: usize = 100;

#[derive(Debug, Default)]
pub struct Completion {
    pub items: Vec<Item>,
    /// What Enter takes. With none, Enter sends the message as it is.
    pub selected: Option<usize>,
    /// Why items are missing.
    pub note: Option<String>,
    /// The first item in view.
    pub top: usize,
    pub trigger: Option<Trigger>,
    /// The text that an item replaces.
    range: Range<usize>,
    /// Where the token starts that the user wants nothing offered for.
    dismissed: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trigger {
    /// Offers commands, their arguments and `@` paths.
    Typing,
    /// Offers bare paths too.
    Asked,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Item {
    pub label: String,
    pub detail: String,
    /// For the right edge: a command's key.
    pub aside: String,
    /// What replaces the token. A command without a slash name has none.
    pub text: Option<String>,
    /// The row of the palette that this stands for.
    pub command: Option<String>,
    pub disabled: bool,
}

impl Item {
    pub fn word(word: &str) -> Self {
        Self { label: word.to_owned(), text: Some(word.to_owned()), ..Self::default() }
    }
}

/// The word that ends at the caret.
#[derive(Debug, PartialEq)]
pub struct Token<'a> {
    pub range: Range<usize>,
    pub text: &'a str,
    /// What is between the slash that starts a one-line draft and the caret at its end.
    pub command_line: Option<&'a str>,
}

impl<'a> Token<'a> {
    pub fn at_caret(editor: &'a Editor) -> Option<Self> {
        let (text, caret) = (editor.text(), editor.caret());
        let near = text.ceil_char_boundary(caret.saturating_sub(LONGEST_TOKEN));
        let word = text[near..caret].rsplit(char::is_whitespace).next().unwrap_or_default();
        if near > 0 && word.len() == caret - near || editor.selection().is_some() {
            return None;
        }
        // A mention may have spaces while its quote is open.
        let quoted = text[near..caret].rfind("@\"").map(|at| &text[near + at..caret]);
        let quoted = quoted.filter(|mention| !mention[2..].contains(['"', '\n']));
        let word = quoted.unwrap_or(word.trim_start_matches(['(', '[', '`', '"', '\'']));
        let whole = near == 0 && caret == text.len() && !text.contains('\n');
        let command_line = text.strip_prefix('/').filter(|_| whole);
        Some(Self { range: caret - word.len()..caret, text: word, command_line })
    }

    /// The path to look for under `workspace`, unless the token is none or leads outside.
    /// A word with neither an `@` nor a slash counts only if `any_word`.
    pub fn path_query(&self, workspace: &Path, trigger: Trigger, any_word: bool) -> Option<&'a str> {
        let bare = trigger == Trigger::Asked && (any_word || self.text.contains('/'));
        let path = self.text.strip_prefix('@').or(bare.then_some(self.text))?.trim_start_matches('"');
        let inside = workspace.to_str().and_then(|root| path.strip_prefix(root)?.strip_prefix('/'));
        let path = inside.unwrap_or(path).trim_start_matches("./");
        let outside = path.starts_with(['/', '~']) || path.split('/').any(|part| part == "..");
        (!outside).then_some(path)
    }

    /// The paths that fit `query`, each written the way that this token began.
    pub fn paths(&self, query: &str, index: &FileIndex) -> Vec<Item> {
        let lead = self.text[..self.text.len() - query.len()].replace('"', "");
        let (mention, lead) = lead.split_at(usize::from(lead.starts_with('@')));
        let item = |path: &str| {
            let text = match (path.contains(char::is_whitespace), path.ends_with('/')) {
                (true, true) if !mention.is_empty() => format!("{mention}\"{lead}{path}"),
                (true, _) => format!("{mention}\"{lead}{path}\" "),
                (false, true) => format!("{mention}{lead}{path}"),
                (false, false) => format!("{mention}{lead}{path} "),
            };
            Item { label: path.to_owned(), text: Some(text), ..Item::default() }
        };
        let paths = index.search(query, PATHS_OFFERED).into_iter();
        paths.filter(|&path| path != query || !path.ends_with('/')).map(item).collect()
    }
}

impl Completion {
    pub fn is_open(&self) -> bool {
        !self.items.is_empty() || self.note.is_some()
    }

    pub(super) fn notice_typing(&mut self) {
        self.trigger.get_or_insert(Trigger::Typing);
    }

    /// Completes whatever is at the caret, even if it was dismissed.
    pub fn ask(&mut self) {
        (self.trigger, self.dismissed) = (Some(Trigger::Asked), None);
    }

    /// Offers `items` in place of `range`. With `select`, Enter takes the first.
    pub fn offer(&mut self, range: Range<usize>, items: Vec<Item>, select: bool, note: Option<String>) {
        if self.dismissed.is_some_and(|start| start == range.start && range.len() > 1) {
            return;
        }
        if (&range, &items) != (&self.range, &self.items) {
            (self.selected, self.top) = ((select && !items.is_empty()).then_some(0), 0);
        }
        (self.range, self.items, self.note, self.dismissed) = (range, items, note, None);
    }

    /// Scrolls to keep the selection among `rows` rows.
    pub fn scroll(&mut self, rows: usize) {
        if let Some(selected) = self.selected {
            self.top = self.top.clamp((selected + 1).saturating_sub(rows.max(1)), selected);
        }
    }

    pub fn close(&mut self) {
        *self = Self::default();
    }

    /// Closes, and stays closed while this token is typed.
    pub fn dismiss(&mut self) {
        *self = Self { dismissed: Some(self.range.start), ..Self::default() };
    }

    /// Moves the selection by `step`, round the ends. False if there is nothing to select.
    pub fn step(&mut self, step: isize) -> bool {
        let from = self.selected.map_or(if step > 0 { -1 } else { 0 }, usize::cast_signed);
        self.selected =
            (from + step).checked_rem_euclid(self.items.len().cast_signed()).map(isize::cast_unsigned);
        self.selected.is_some()
    }

    /// Writes the selected item, or else the first, in place of its token. Completing goes on from there.
    pub fn accept(&mut self, editor: &mut Editor) -> bool {
        let text = self.items.get(self.selected.unwrap_or(0)).and_then(|item| item.text.as_ref());
        let Some(text) = text.filter(|_| editor.text().get(self.range.clone()).is_some()) else {
            return false;
        };
        let spaced = editor.text()[self.range.end..].starts_with(' ') && text.ends_with(' ');
        editor.replace(self.range.start..self.range.end + usize::from(spaced), text);
        let trigger = if text.ends_with('/') { self.trigger } else { Some(Trigger::Typing) };
        *self = Self { trigger, ..Self::default() };
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn completed(text: &str) -> String {
        let index: FileIndex = ["src/", "src/main.rs", "my notes.md"].map(String::from).into_iter().collect();
        let (mut editor, mut completion) = (Editor::new(), Completion::default());
        editor.set_text(&text.replace('|', ""));
        editor.place(text.find('|').unwrap_or(text.len()));
        let token = Token::at_caret(&editor).unwrap();
        if let Some(query) = token.path_query("/work".as_ref(), Trigger::Asked, false) {
            completion.offer(token.range.clone(), token.paths(query, &index), true, None);
        }
        completion.accept(&mut editor);
        editor.text().to_owned()
    }

    #[test]
    fn a_path_replaces_only_its_token() {
        assert_eq!(completed("see (@smr| please"), "see (@src/main.rs please");
        assert_eq!(completed("./src/"), "./src/main.rs ");
        assert_eq!(completed("/work/sr"), "/work/src/");
        assert_eq!(completed("@notes"), "@\"my notes.md\" ");
        assert_eq!(completed("@\"my n"), "@\"my notes.md\" ");
    }

    #[test]
    fn plain_words_and_paths_that_leave_the_workspace_are_left_alone() {
        for text in ["main", "@../src", "/etc/m", "~/src", "me@src"] {
            assert_eq!(completed(text), text);
        }
    }
}
