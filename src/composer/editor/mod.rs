//! A text with a caret, a selection and undo: the composer's, and that of every input field.

mod chips;
mod layout;
#[cfg(test)]
mod tests;
mod undo;
mod viewport;

use std::borrow::Cow;
use std::ops::Range;

use self::chips::{Chip, Chips};
pub use self::layout::{Layout, Span};
use self::undo::{Change, Undo};
use super::text;

/// Where text has no spaces, typing is undone a clause at a time.
const UNSPACED_PAUSES: &str = "、。，．：；？！";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Motion {
    Left,
    Right,
    /// By one row as last laid out, keeping the column.
    Up,
    Down,
    WordLeft,
    WordRight,
    /// Back to the previous white space, as a shell's Ctrl-W goes. In a script that has none, by a word.
    TokenLeft,
    LineStart,
    LineEnd,
    Start,
    End,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edit {
    Move(Motion),
    Select(Motion),
    /// Deletes the selection, or else as far as the motion goes. More than a grapheme is kept for `Yank`.
    Delete(Motion),
    DeleteLine,
    SelectAll,
    /// Starts or ends a selection that plain movement extends.
    Mark,
    Deselect,
    /// Keeps the selection for `Yank`.
    Copy,
    Cut,
    Yank,
    Transpose,
    Newline,
    Clear,
    Undo,
    Redo,
}

/// How much a selection takes in beyond what lies between its two ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Extent {
    #[default]
    Between,
    /// Also the grapheme after the later end.
    Inclusive,
    Lines,
}

/// What the last change was, while the next one of its kind would continue it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum EditKind {
    Typing,
    Erasing,
    Killing,
}

#[derive(Clone, Debug, Default)]
pub struct Editor {
    text: String,
    caret: usize,
    anchor: Option<usize>,
    extent: Extent,
    marking: bool,
    /// The column that moving up and down aims for.
    goal: Option<usize>,
    killed: String,
    run: Option<EditKind>,
    undo: Undo,
    /// Set while all changes are one undo step; true once there has been one.
    group: Option<bool>,
    chips: Chips,
    revision: u64,
    /// Whether the owner vouches for the first character. Any change at the start ends that.
    pub(super) is_start_vouched: bool,
    single_line: bool,
    masked: bool,
    viewport: viewport::Viewport,
}

impl Editor {
    pub fn new() -> Self {
        Self::default()
    }

    /// An editor for one line, where a pasted line break becomes a space. A masked one shows dots.
    pub fn field(masked: bool) -> Self {
        Self { single_line: true, masked, ..Self::default() }
    }

    /// The text, in which each chip is one character: see [`Self::expand`].
    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    pub fn is_masked(&self) -> bool {
        self.masked
    }

    pub fn caret(&self) -> usize {
        self.caret
    }

    /// The end of the selection that stays put.
    pub fn anchor(&self) -> Option<usize> {
        self.anchor
    }

    /// Differs after every change to the text.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// What is selected; never empty.
    pub fn selection(&self) -> Option<Range<usize>> {
        let anchor = self.anchor?;
        let range = anchor.min(self.caret)..anchor.max(self.caret);
        let range = match self.extent {
            Extent::Between => range,
            Extent::Inclusive => range.start..text::next(&self.text, range.end),
            Extent::Lines => text::lines(&self.text, range),
        };
        (!range.is_empty()).then_some(range)
    }

    /// Moves the caret and drops the selection.
    pub fn place(&mut self, at: usize) {
        self.caret = text::snap(&self.text, at);
        (self.anchor, self.extent, self.marking) = (None, Extent::Between, false);
        (self.goal, self.run) = (None, None);
    }

    /// Puts a caret that is past the last grapheme of its line on that grapheme, where vim keeps it.
    pub fn stay_on_text(&mut self) {
        let (before, after) = self.text.split_at(self.caret);
        if (after.is_empty() || after.starts_with('\n')) && !(before.is_empty() || before.ends_with('\n')) {
            self.caret = text::previous(&self.text, self.caret);
        }
    }

    pub fn select(&mut self, anchor: usize, caret: usize, extent: Extent) {
        self.place(caret);
        (self.anchor, self.extent) = (Some(text::snap(&self.text, anchor)), extent);
    }

    /// Replaces the text, undoably. If it is the same, the caret and the undo history stay as they are.
    pub fn set_text(&mut self, text: &str) {
        let text = self.clean(text);
        self.restore(&text);
    }

    /// [`Self::set_text`] for text that came from [`Self::text`], chips and all.
    pub fn restore(&mut self, text: &str) {
        if text != self.text {
            // A step of its own even in a group, or undo could not bring back what the group had typed.
            let group = self.group.take();
            self.replace(0..self.text.len(), text);
            self.group = group.and(Some(false));
        }
    }

    /// Types or pastes `text` in place of the selection. Typing is undone a word at a time.
    pub fn insert(&mut self, text: &str) {
        let text = self.clean(text);
        let typed = text.chars().nth(1).is_none();
        let range = self.selection().unwrap_or(self.caret..self.caret);
        let is_pause = |mark: char| mark.is_whitespace() || UNSPACED_PAUSES.contains(mark);
        let starts_word = self.text[..range.start].ends_with(is_pause) && !text.starts_with(is_pause);
        let join = typed && self.run == Some(EditKind::Typing) && !starts_word;
        self.change(range, &text, join);
        self.run = typed.then_some(EditKind::Typing);
    }

    /// Inserts `text` folded into a chip that shows `label`.
    pub fn insert_chip(&mut self, text: &str, label: String) {
        match self.chips.add(Chip { label, text: self.clean(text).into_owned() }) {
            Some(mark) => {
                let range = self.selection().unwrap_or(self.caret..self.caret);
                self.replace(range, mark.encode_utf8(&mut [0; 4]));
            }
            None => self.insert(text),
        }
    }

    /// Where the chip nearest to the caret is.
    pub fn nearest_chip(&self) -> Option<usize> {
        let chips = chips::marks(&self.text).map(|(at, mark)| (at, at + mark.len_utf8()));
        chips.min_by_key(|&(at, end)| at.abs_diff(self.caret).min(end.abs_diff(self.caret))).map(|(at, _)| at)
    }

    /// Unfolds the chip at `at`, if there is one.
    pub fn unfold(&mut self, at: usize) -> bool {
        let Some(mark) = self.text[at..].chars().next() else { return false };
        let Some(text) = self.chips.get(mark).map(|chip| chip.text.clone()) else { return false };
        self.replace(at..at + mark.len_utf8(), &text);
        true
    }

    /// `text`, which came from this editor, with each chip replaced by what it holds.
    pub fn expand<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.chips.expand(text)
    }

    /// Empties the editor, forgetting its undo history and chips.
    pub fn reset(&mut self) {
        self.killed = self.expand(&self.killed).into_owned();
        self.splice(0..self.text.len(), "");
        (self.undo, self.chips) = Default::default();
        self.group = self.group.and(Some(false));
    }

    /// Replaces `range` with `text`, taken as it is, and puts the caret after it.
    pub fn replace(&mut self, range: Range<usize>, text: &str) {
        self.change(range, text, false);
    }

    /// While `together`, all changes make one undo step.
    pub fn group_changes(&mut self, together: bool) {
        self.group = together.then_some(self.group.unwrap_or(false));
        self.run = None;
    }

    /// Returns whether the edit did anything: moving up from the first row does not.
    pub fn apply(&mut self, edit: Edit) -> bool {
        let before = (self.revision, self.caret, self.anchor);
        match edit {
            Edit::Move(motion) if !self.marking => self.travel(motion),
            Edit::Move(motion) | Edit::Select(motion) => {
                let kept = (self.anchor.or(Some(self.caret)), self.extent, self.marking);
                self.anchor = None;
                self.travel(motion);
                (self.anchor, self.extent, self.marking) = kept;
            }
            Edit::Delete(motion) => self.delete(motion),
            Edit::DeleteLine => {
                let line = text::lines(&self.text, self.caret..self.caret);
                let last = line.end == self.text.len();
                self.kill(if last {
                    line.start.saturating_sub(1)..line.end
                } else {
                    line.start..line.end + 1
                });
            }
            Edit::SelectAll => self.select(0, self.text.len(), Extent::Between),
            Edit::Deselect => self.place(self.caret),
            Edit::Mark if self.marking => self.place(self.caret),
            Edit::Mark => {
                self.select(self.caret, self.caret, Extent::Between);
                self.marking = true;
            }
            Edit::Copy | Edit::Cut => {
                let Some(range) = self.selection() else { return false };
                self.killed = self.text[range.clone()].to_owned();
                if edit == Edit::Cut { self.replace(range, "") } else { self.place(self.caret) }
            }
            Edit::Yank => {
                self.replace(self.selection().unwrap_or(self.caret..self.caret), &self.killed.clone());
            }
            Edit::Transpose => self.transpose(),
            Edit::Newline if self.single_line => {}
            Edit::Newline => self.insert("\n"),
            Edit::Clear => self.restore(""),
            Edit::Undo => {
                let Some(step) = self.undo.back() else { return false };
                for Change { at, removed, inserted } in step.changes.iter().rev() {
                    self.splice(*at..at + inserted.len(), removed);
                }
                self.place(step.caret);
                self.group = self.group.and(Some(false));
            }
            Edit::Redo => {
                let Some(step) = self.undo.forward() else { return false };
                for Change { at, removed, inserted } in &step.changes {
                    self.splice(*at..at + removed.len(), inserted);
                }
            }
        }
        before != (self.revision, self.caret, self.anchor)
    }

    fn travel(&mut self, motion: Motion) {
        let vertical = matches!(motion, Motion::Up | Motion::Down);
        let goal = vertical.then(|| self.goal.unwrap_or_else(|| self.caret_column()));
        self.goal = goal;
        let target = match (motion, self.selection()) {
            (Motion::Left, Some(selection)) => selection.start,
            (Motion::Right, Some(selection)) => selection.end,
            _ => self.target(motion),
        };
        self.place(target);
        self.goal = goal;
    }

    fn target(&mut self, motion: Motion) -> usize {
        let (text, at) = (self.text.as_str(), self.caret);
        let word = |character| text::is_word(character) || chips::is_mark(character);
        match motion {
            Motion::Left => text::previous(text, at),
            Motion::Right => text::next(text, at),
            Motion::Up | Motion::Down => self.on_next_row(motion == Motion::Down).unwrap_or(at),
            Motion::WordLeft => text::word_before(text, at, word),
            Motion::WordRight => text::word_after(text, at, word),
            Motion::TokenLeft => text::word_before(text, at, |character| !character.is_whitespace()),
            Motion::LineStart => text::line_start(text, at),
            Motion::LineEnd => text::line_end(text, at),
            Motion::Start => 0,
            Motion::End => text.len(),
        }
    }

    fn delete(&mut self, motion: Motion) {
        let small = matches!(motion, Motion::Left | Motion::Right);
        let range = self.selection().unwrap_or_else(|| {
            let target = match (motion, self.target(motion)) {
                (Motion::Left, _) => text::erased_to(&self.text, self.caret),
                // At the edge of a line, what there is to delete is the line break.
                (Motion::LineStart, target) if target == self.caret => self.target(Motion::Left),
                (Motion::LineEnd, target) if target == self.caret => self.target(Motion::Right),
                (_, target) => target,
            };
            target.min(self.caret)..target.max(self.caret)
        });
        if !small {
            self.kill(range);
        } else if !range.is_empty() {
            self.change(range, "", self.run == Some(EditKind::Erasing));
            self.run = Some(EditKind::Erasing);
        }
    }

    /// Deletes `range` and keeps it for `Yank`, together with what was killed just before.
    fn kill(&mut self, range: Range<usize>) {
        if range.is_empty() {
            return;
        }
        if self.run != Some(EditKind::Killing) {
            self.killed.clear();
        }
        let at = if range.end <= self.caret { 0 } else { self.killed.len() };
        self.killed.insert_str(at, &self.text[range.clone()]);
        self.replace(range, "");
        self.run = Some(EditKind::Killing);
    }

    /// Swaps the graphemes around the caret, or at the end of a line the two before it.
    fn transpose(&mut self) {
        let text = self.text.as_str();
        let at_end = text[self.caret..].chars().next().is_none_or(|next| next == '\n');
        let middle = if at_end { text::previous(text, self.caret) } else { self.caret };
        let (start, end) = (text::previous(text, middle), text::next(text, middle));
        if start < middle {
            let swapped = [&text[middle..end], &text[start..middle]].concat();
            self.replace(start..end, &swapped);
        }
    }

    fn change(&mut self, range: Range<usize>, text: &str, join: bool) {
        if range.is_empty() && text.is_empty() {
            return self.place(range.start);
        }
        let removed = self.text[range.clone()].to_owned();
        let change = Change { at: range.start, removed, inserted: text.to_owned() };
        self.undo.record(change, self.caret, self.group.unwrap_or(join));
        self.group = self.group.and(Some(true));
        self.splice(range, text);
    }

    fn splice(&mut self, range: Range<usize>, text: &str) {
        self.viewport.forget_from(range.start);
        self.is_start_vouched &= range.start > 0;
        self.text.replace_range(range.clone(), text);
        self.revision += 1;
        self.place(range.start + text.len());
    }

    /// Text from outside, with one kind of line break and nothing that could pass for a chip.
    fn clean<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let mut text = Cow::from(text);
        if text.contains('\r') {
            text = text.replace("\r\n", "\n").replace('\r', "\n").into();
        }
        if self.single_line && text.contains('\n') {
            text = text.trim_matches('\n').replace('\n', " ").into();
        }
        if chips::marks(&text).next().is_some() {
            text = text.replace(chips::is_mark, "\u{FFFD}").into();
        }
        text
    }
}
