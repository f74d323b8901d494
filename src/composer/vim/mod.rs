//! Vim's modes, counts and operators on an [`Editor`]. It takes actions, not keys: those are the keymap's.

mod change;
mod motion;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};
use unicode_segmentation::UnicodeSegmentation;

use self::change::{Change, Operator, Place, Register, Target};
use self::motion::{Find, Motion, Object};
use super::{Edit, Editor, Extent, text};

const COUNT_LIMIT: usize = 99_999;

/// The command `vim.NAME` with its arguments.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Action {
    /// Leaves any other mode, and drops a half-typed command.
    Normal {},
    Insert {
        #[serde(default)]
        at: Place,
    },
    Visual {
        #[serde(default)]
        lines: bool,
    },
    /// Goes to the other end of the selection.
    Swap {},
    /// A digit of a count. Zero, where it cannot be one, goes to the start of the line.
    Count {
        digit: u8,
    },
    Move {
        to: Motion,
    },
    /// Moves to the character that is typed next.
    Find(Find),
    /// Works on the selection, or as far as `to`, or else waits for a motion or an object.
    Operator {
        name: Operator,
        to: Option<Motion>,
    },
    Object {
        name: Object,
        #[serde(default)]
        around: bool,
    },
    Paste {
        #[serde(default)]
        before: bool,
    },
    /// Overwrites with the character that is typed next.
    Replace {},
    Undo {},
    Redo {},
    Repeat {},
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    #[default]
    Insert,
    Normal,
    Visual,
    #[serde(rename = "visual line")]
    VisualLine,
}

#[derive(Clone, Copy, Debug)]
enum Awaiting {
    Find(Find),
    Replace,
}

#[derive(Clone, Debug)]
struct Repeatable {
    change: Change,
    count: Option<usize>,
    typed: String,
}

#[derive(Debug, Default)]
pub struct Vim {
    mode: Mode,
    count: Option<usize>,
    /// With the count that came before it.
    operator: Option<(Operator, Option<usize>)>,
    awaiting: Option<Awaiting>,
    register: Register,
    found: Option<(Find, char)>,
    last: Option<Repeatable>,
    /// Where typing began after a change, and how many bytes followed.
    typing: Option<(usize, usize)>,
}

impl Vim {
    pub fn mode(&self) -> Mode {
        self.mode
    }

    /// Whether no command is half typed.
    pub fn is_at_rest(&self) -> bool {
        self.count.is_none() && self.operator.is_none() && self.awaiting.is_none()
    }

    pub(super) fn contexts(&self) -> &'static [&'static str] {
        match self.mode {
            // The next character is text, and only the way out is bound.
            _ if self.awaiting.is_some() => &["insert"],
            _ if self.operator.is_some() => &["operator"],
            Mode::Insert => &["insert"],
            Mode::Normal if self.count.is_some() => &["normal", "insert"],
            Mode::Normal => &["normal"],
            Mode::Visual | Mode::VisualLine => &["visual"],
        }
    }

    /// Goes back to plain typing, as for a new message.
    pub fn reset(&mut self, editor: &mut Editor) {
        self.register.text = editor.expand(&self.register.text).into_owned();
        if let Some(last) = &mut self.last {
            last.typed = editor.expand(&last.typed).into_owned();
        }
        (self.mode, self.count, self.operator, self.awaiting, self.typing) = Default::default();
        editor.group_changes(false);
    }

    /// Takes typed text, unless it is to be inserted.
    pub(super) fn take_text(&mut self, editor: &mut Editor, text: &str) -> bool {
        if self.mode == Mode::Insert {
            return false;
        }
        match self.awaiting.take().zip(text.chars().next()) {
            Some((Awaiting::Find(find), character)) => {
                self.found = Some((find, character));
                self.travel(editor, Motion::Find(find, character));
            }
            Some((Awaiting::Replace, character)) => {
                self.operate(editor, Operator::Replace(character), Some(Motion::Right));
            }
            None => (self.count, self.operator) = (None, None),
        }
        self.sync_mode(editor);
        true
    }

    /// Returns false if the action was a step up or down with no row to go to.
    pub fn act(&mut self, editor: &mut Editor, action: Action) -> bool {
        if self.mode == Mode::Insert {
            self.stop_typing(editor);
            self.mode = Mode::Normal;
        }
        self.sync_mode(editor);
        self.awaiting = None;
        let mut moved = true;
        match action {
            Action::Normal {} => (self.mode, self.count, self.operator) = (Mode::Normal, None, None),
            Action::Count { digit: 0 } if self.count.is_none() => self.travel(editor, Motion::LineStart),
            Action::Count { digit } => {
                self.count = Some((self.count.unwrap_or(0) * 10 + usize::from(digit)).min(COUNT_LIMIT));
            }
            // A paragraph is one long line, so a plain step goes by the rows on the screen.
            Action::Move { to: to @ (Motion::Up | Motion::Down) }
                if self.mode == Mode::Normal && self.is_at_rest() =>
            {
                moved = editor.apply(Edit::Move(if to == Motion::Up {
                    super::Motion::Up
                } else {
                    super::Motion::Down
                }));
            }
            Action::Move { to } => self.travel(editor, to),
            Action::Find(find) => self.awaiting = Some(Awaiting::Find(find)),
            Action::Replace {} => self.awaiting = Some(Awaiting::Replace),
            Action::Operator { name, to } => self.operate(editor, name, to),
            Action::Object { name, around } => self.take_object(editor, name, around),
            Action::Paste { .. } if self.mode != Mode::Normal => self.operate(editor, Operator::Paste, None),
            Action::Paste { before } => self.change(editor, Change::Paste { before }),
            Action::Insert { at } => {
                editor.place(editor.caret());
                self.change(editor, Change::Insert(at));
            }
            Action::Visual { lines } => {
                let mode = if lines { Mode::VisualLine } else { Mode::Visual };
                (self.mode, self.count) = (if self.mode == mode { Mode::Normal } else { mode }, None);
                self.select(editor, editor.anchor().unwrap_or(editor.caret()), editor.caret());
            }
            Action::Swap {} => self.select(editor, editor.caret(), editor.anchor().unwrap_or(editor.caret())),
            Action::Undo {} | Action::Redo {} => {
                let edit = if action == (Action::Undo {}) { Edit::Undo } else { Edit::Redo };
                for _ in 0..self.take_count().unwrap_or(1) {
                    editor.apply(edit);
                }
            }
            Action::Repeat {} => self.repeat(editor),
        }
        if action == (Action::Normal {}) {
            editor.place(editor.caret());
        }
        self.sync_mode(editor);
        moved
    }

    /// Makes the mode agree with an editor that something else, such as the mouse, may have changed.
    pub fn sync_mode(&mut self, editor: &mut Editor) {
        if self.mode != Mode::Insert && editor.anchor().is_none() {
            self.mode = Mode::Normal;
            editor.stay_on_text();
        } else if self.mode == Mode::Normal {
            self.mode = Mode::Visual;
        }
    }

    fn select(&self, editor: &mut Editor, anchor: usize, caret: usize) {
        match self.mode {
            Mode::Visual => editor.select(anchor, caret, Extent::Inclusive),
            Mode::VisualLine => editor.select(anchor, caret, Extent::Lines),
            Mode::Insert | Mode::Normal => editor.place(caret),
        }
    }

    /// The count of the command that now ends: `2d3w` has six.
    fn take_count(&mut self) -> Option<usize> {
        let counts = [self.operator.take().and_then(|(_, count)| count), self.count.take()];
        counts.into_iter().flatten().reduce(|first, second| (first * second).min(COUNT_LIMIT))
    }

    fn travel(&mut self, editor: &mut Editor, motion: Motion) {
        let (text, mut from) = (editor.text(), editor.caret());
        let motion = match (motion, self.found) {
            (Motion::FindAgain | Motion::FindReverse, Some((mut find, character))) => {
                find.backward ^= motion == Motion::FindReverse;
                // Otherwise it would find the character that it stopped short of.
                if find.till {
                    from = if find.backward { text::previous(text, from) } else { text::next(text, from) };
                }
                Motion::Find(find, character)
            }
            _ => motion,
        };
        if let Some((operator, _)) = self.operator {
            return self.change(editor, Change::Operate(operator, Target::Motion(motion)));
        }
        if let Some((to, _)) = motion.target(text, from, self.take_count()) {
            self.select(editor, editor.anchor().unwrap_or(to), to);
        }
    }

    fn take_object(&mut self, editor: &mut Editor, object: Object, around: bool) {
        if let Some((operator, _)) = self.operator {
            return self.change(editor, Change::Operate(operator, Target::Object { object, around }));
        }
        let count = self.take_count().unwrap_or(1);
        let found = object.range(editor.text(), editor.caret(), around, count);
        if let Some((range, lines)) = found.filter(|(range, _)| !range.is_empty()) {
            self.mode = if lines { Mode::VisualLine } else { Mode::Visual };
            self.select(editor, range.start, text::previous(editor.text(), range.end));
        }
    }

    fn operate(&mut self, editor: &mut Editor, operator: Operator, to: Option<Motion>) {
        let target = match (self.mode, self.operator, to) {
            (Mode::Visual | Mode::VisualLine, ..) => {
                let range = editor.selection().unwrap_or(editor.caret()..editor.caret());
                let selected = &editor.text()[range.clone()];
                let (target, count) = match self.mode == Mode::VisualLine || to == Some(Motion::Line) {
                    true => (Target::Motion(Motion::Line), selected.split('\n').count()),
                    false => (Target::Graphemes, selected.graphemes(true).count()),
                };
                editor.place(range.start);
                self.count = Some(count);
                target
            }
            (_, Some((pending, _)), _) if pending == operator => Target::Motion(Motion::Line),
            (_, Some(_), _) => return (self.count, self.operator) = (None, None),
            (_, None, Some(motion)) => Target::Motion(motion),
            (_, None, None) => return self.operator = Some((operator, self.count.take())),
        };
        self.change(editor, Change::Operate(operator, target));
    }

    fn change(&mut self, editor: &mut Editor, change: Change) {
        let count = self.take_count();
        self.mode = Mode::Normal;
        editor.group_changes(true);
        let made = change.make(editor, &mut self.register, count).is_some();
        if made && !matches!(change, Change::Operate(Operator::Yank, _)) {
            self.last = Some(Repeatable { change, count, typed: String::new() });
        }
        if made && change.inserts() {
            self.mode = Mode::Insert;
            self.typing = Some((editor.caret(), editor.text().len() - editor.caret()));
        } else {
            editor.group_changes(false);
        }
    }

    /// Ends an insertion: notes what was typed, for `.`, and repeats it for a count.
    fn stop_typing(&mut self, editor: &mut Editor) {
        if let Some(((start, following), last)) = self.typing.take().zip(self.last.as_mut()) {
            let end = editor.text().len().saturating_sub(following);
            last.typed = editor.text().get(start..end).unwrap_or_default().to_owned();
            if let (Change::Insert(place), Some(count @ 2..)) = (last.change, last.count) {
                let line_break = if matches!(place, Place::LineAbove | Place::LineBelow) { "\n" } else { "" };
                let copies = change::repeated(&format!("{line_break}{}", last.typed), count - 1);
                editor.replace(editor.caret()..editor.caret(), &copies);
            }
        }
        editor.group_changes(false);
        editor.place(Motion::Left.target(editor.text(), editor.caret(), None).map_or(0, |(to, _)| to));
    }

    fn repeat(&mut self, editor: &mut Editor) {
        let count = self.take_count();
        let Some(last) = self.last.clone() else { return };
        self.count = count.or(last.count);
        self.change(editor, last.change);
        if self.mode == Mode::Insert {
            editor.replace(editor.caret()..editor.caret(), &last.typed);
            self.stop_typing(editor);
            self.mode = Mode::Normal;
        }
    }
}
