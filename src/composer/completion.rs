//! What the text at the caret asks to have completed, and the choices on offer.

use std::ops::Range;
use std::path::Path;

use super::{Editor, FileIndex};
use crate::base::{phrase, segment};

/// No name or path is longer, so no more than this is read back from the caret.
const LONGEST_TOKEN: usize = 1_024;
const PATHS_OFFERED: usize = 100;
/// How many words back a path may start in unspaced text. Each costs a search.
const LONGEST_FOLDER_NAME: usize = 4;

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
#[derive(Clone, Debug, PartialEq)]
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
        let mention = word.rmatch_indices('@').find(|&(at, _)| word[..at].ends_with(may_precede_mention));
        let word = mention.map_or(word, |(at, _)| &word[at..]);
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

    /// The part of this token that is a path, with its [`Self::path_query`]. Where no space sets a path off from
    /// its sentence, that is the longest ending that `index` has paths for.
    pub fn as_path(
        &self,
        workspace: &Path,
        trigger: Trigger,
        any_word: bool,
        index: Option<&FileIndex>,
    ) -> Option<(Self, &'a str)> {
        let whole = (self.clone(), self.path_query(workspace, trigger, any_word)?);
        let endings = self.endings();
        let is_found = |query| index.is_none_or(|index| !index.search(query, 1).is_empty());
        if endings.is_empty() || is_found(whole.1) {
            return Some(whole);
        }
        let mut paths = endings
            .iter()
            .filter_map(|end| Some((end.clone(), end.path_query(workspace, trigger, any_word)?)));
        paths.find(|(_, query)| is_found(query)).or(Some(whole))
    }

    fn endings(&self) -> Vec<Self> {
        let head = self.text.split_inclusive('/').next().unwrap_or_default();
        let starts = if self.text.starts_with('@') { Vec::new() } else { segment::word_boundaries(head) };
        let ending = |&at: &usize| Self {
            range: self.range.start + at..self.range.end,
            text: &self.text[at..],
            command_line: None,
        };
        starts[starts.len().saturating_sub(LONGEST_FOLDER_NAME)..].iter().map(ending).collect()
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
        let query = phrase::composed(query);
        paths.filter(|&path| !path.ends_with('/') || phrase::composed(path) != query).map(item).collect()
    }
}

/// Whether an `@` after `character` starts a mention, rather than being inside an address or a path.
fn may_precede_mention(character: char) -> bool {
    if character.is_ascii() {
        return "([{<,;:!?`\"'".contains(character);
    }
    let is_mark = unicode_normalization::char::is_combining_mark(character);
    segment::is_unspaced(character)
        || segment::is_hangul(character)
        || !(character.is_alphanumeric() || is_mark)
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
        let index: FileIndex = ["src/", "src/main.rs", "my notes.md", "readme.md", "文档/说明.md"]
            .map(String::from)
            .into_iter()
            .collect();
        let (mut editor, mut completion) = (Editor::new(), Completion::default());
        editor.set_text(&text.replace('|', ""));
        editor.place(text.find('|').unwrap_or(text.len()));
        let token = Token::at_caret(&editor).unwrap();
        if let Some((token, query)) = token.as_path("/work".as_ref(), Trigger::Asked, false, Some(&index)) {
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
    fn a_path_needs_no_space_before_it_in_a_script_that_has_none() {
        for lead in ["请看", "注意：", "これは", "ดูที่", "파일은", "“", "@a.rs和", "a,"]
        {
            assert_eq!(completed(&format!("{lead}@read")), format!("{lead}@readme.md "));
        }
        assert_eq!(
            completed(&format!("{}@说|。", "很长".repeat(500))),
            format!("{}@文档/说明.md 。", "很长".repeat(500))
        );
        assert_eq!(completed("请看src/ma"), "请看src/main.rs ");
        assert_eq!(completed("请看文档/说"), "请看文档/说明.md ");
    }

    #[test]
    fn plain_words_and_paths_that_leave_the_workspace_are_left_alone() {
        for text in ["main", "@../src", "/etc/m", "~/src", "me@src", "josé@src", "jose\u{301}@src", "a/@src"]
        {
            assert_eq!(completed(text), text);
        }
    }
}
