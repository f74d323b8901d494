//! What vim does to the text. A change is a value, so that `.` can make it again.

use std::ops::Range;

use serde::Deserialize;
use unicode_segmentation::UnicodeSegmentation;

use super::motion::{self, Motion, Object, is_blank, text_start};
use crate::composer::text::{self, line_end, line_start, next, previous, skip};
use crate::composer::{Editor, Extent};

const INDENT: &str = "  ";
/// A count is not allowed to make more bytes than this.
const REPEAT_LIMIT: usize = 16 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Operator {
    Delete,
    Change,
    Yank,
    Indent,
    Outdent,
    Lower,
    Upper,
    ToggleCase,
    Join,
    #[serde(skip)]
    Replace(char),
    /// Swaps with the register.
    #[serde(skip)]
    Paste,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Place {
    #[default]
    Before,
    After,
    TextStart,
    LineEnd,
    LineAbove,
    LineBelow,
}

/// What an operator works on, measured from the caret.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Target {
    Motion(Motion),
    Object {
        object: Object,
        around: bool,
    },
    /// As many graphemes as the count, across lines: what was selected.
    Graphemes,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Change {
    Operate(Operator, Target),
    Insert(Place),
    Paste { before: bool },
}

/// What was last deleted or yanked.
#[derive(Clone, Debug, Default)]
pub struct Register {
    pub text: String,
    lines: bool,
}

pub fn repeated(text: &str, count: usize) -> String {
    text.repeat(count.min((REPEAT_LIMIT / text.len().max(1)).max(1)))
}

impl Change {
    /// Whether the user types next.
    pub fn inserts(self) -> bool {
        matches!(self, Self::Insert(_) | Self::Operate(Operator::Change, _))
    }

    /// `None` if it cannot be made here.
    pub fn make(self, editor: &mut Editor, register: &mut Register, count: Option<usize>) -> Option<()> {
        let (text, at) = (editor.text(), editor.caret());
        let line = || text::lines(text, at..at);
        let after = || if text[at..].starts_with('\n') { at } else { next(text, at) };
        match self {
            Self::Operate(operator, target) => {
                let (range, lines) = target.range(text, at, operator, count)?;
                operator.apply(editor, register, range, lines);
                let by_character = target == Target::Motion(Motion::Right);
                match operator {
                    Operator::ToggleCase if by_character => {
                        editor.place(Motion::Right.target(editor.text(), at, count)?.0);
                    }
                    Operator::Replace(character) if by_character && character != '\n' => {
                        editor.place(at + character.len_utf8() * (count.unwrap_or(1) - 1));
                    }
                    _ => {}
                }
            }
            Self::Insert(Place::Before) => {}
            Self::Insert(Place::After) => editor.place(after()),
            Self::Insert(Place::TextStart) => editor.place(text_start(text, at)),
            Self::Insert(Place::LineEnd) => editor.place(line().end),
            Self::Insert(Place::LineBelow) => editor.replace(line().end..line().end, "\n"),
            Self::Insert(Place::LineAbove) => {
                let start = line().start;
                editor.replace(start..start, "\n");
                editor.place(start);
            }
            Self::Paste { before } if register.lines => {
                let (at, copy) = match before {
                    true => (line().start, format!("{}\n", register.text)),
                    false => (line().end, format!("\n{}", register.text)),
                };
                editor.replace(at..at, &repeated(&copy, count.unwrap_or(1)));
                editor.place(text_start(editor.text(), at + usize::from(!before)));
            }
            Self::Paste { .. } if register.text.is_empty() => return None,
            Self::Paste { before } => {
                let at = if before { at } else { after() };
                editor.replace(at..at, &repeated(&register.text, count.unwrap_or(1)));
                editor.place(previous(editor.text(), editor.caret()));
            }
        }
        Some(())
    }
}

impl Target {
    /// The text covered, and whether it is whole lines.
    fn range(
        self,
        text: &str,
        at: usize,
        operator: Operator,
        count: Option<usize>,
    ) -> Option<(Range<usize>, bool)> {
        let times = count.unwrap_or(1);
        let motion = match self {
            Self::Object { object, around } => return object.range(text, at, around, times),
            Self::Graphemes => {
                return Some((at..motion::repeat(at, times, |at| Some(next(text, at))), false));
            }
            Self::Motion(motion) => motion,
        };
        let by_word = matches!(motion, Motion::Word | Motion::BigWord);
        // `cw` on a word leaves the space after it.
        if by_word
            && operator == Operator::Change
            && text[at..].starts_with(|next: char| !next.is_whitespace())
        {
            let end = |at| Some(next(text, motion::word_end(text, at, motion == Motion::BigWord)));
            return Some((at..motion::repeat(at, times, end), false));
        }
        let (to, extent) = motion.target(text, at, count)?;
        let mut range = at.min(to)..at.max(to);
        match extent {
            Extent::Lines => return Some((text::lines(text, range), true)),
            Extent::Inclusive => range.end = next(text, range.end),
            // A motion that reaches the start of a later line leaves the line break before it.
            Extent::Between => {
                let start = line_start(text, range.end);
                if start > range.start
                    && (range.end == start || by_word && range.end == text_start(text, start))
                {
                    range.end = start - 1;
                    if !by_word && range.start <= text_start(text, range.start) {
                        return Some((text::lines(text, range), true));
                    }
                }
            }
        }
        let short =
            matches!(operator, Operator::Replace(_)) && text[range.clone()].graphemes(true).count() < times;
        (!short && (!range.is_empty() || operator == Operator::Change)).then_some((range, false))
    }
}

impl Operator {
    fn apply(self, editor: &mut Editor, register: &mut Register, mut range: Range<usize>, lines: bool) {
        let (text, caret) = (editor.text(), editor.caret());
        if matches!(self, Self::Indent | Self::Outdent | Self::Join) {
            range = text::lines(text, range);
        }
        if self == Self::Join && !text[range.clone()].contains('\n') {
            range.end = line_end(text, next(text, range.end));
        }
        let old = &text[range.clone()];
        let each_line =
            |change: fn(&str) -> String| old.split('\n').map(change).collect::<Vec<_>>().join("\n");
        let mut to = range.start;
        let new = match self {
            Self::Delete | Self::Change | Self::Yank => String::new(),
            Self::Paste if register.lines && !lines => format!("\n{}\n", register.text),
            Self::Paste => register.text.clone(),
            Self::Indent => {
                each_line(|line| if line.is_empty() { String::new() } else { format!("{INDENT}{line}") })
            }
            Self::Outdent => each_line(|line| {
                [INDENT, "\t", " "]
                    .iter()
                    .find_map(|indent| line.strip_prefix(indent))
                    .unwrap_or(line)
                    .to_owned()
            }),
            Self::Lower => old.to_lowercase(),
            Self::Upper => old.to_uppercase(),
            Self::ToggleCase => old
                .graphemes(true)
                .map(|letter| {
                    if letter.contains(char::is_uppercase) {
                        letter.to_lowercase()
                    } else {
                        letter.to_uppercase()
                    }
                })
                .collect(),
            Self::Replace(new) => {
                old.graphemes(true).map(|old| if old == "\n" { '\n' } else { new }).collect()
            }
            Self::Join => {
                let mut parts = old.split('\n');
                let mut joined = parts.next().unwrap_or_default().to_owned();
                for part in parts.map(|part| part.trim_start_matches(is_blank)) {
                    to = range.start + joined.len();
                    let gap = !(joined.is_empty() || joined.ends_with(is_blank) || part.is_empty());
                    joined.extend([if gap { " " } else { "" }, part]);
                }
                joined
            }
        };
        if matches!(self, Self::Delete | Self::Change | Self::Yank | Self::Paste)
            && (lines || !old.is_empty())
        {
            *register = Register { text: old.to_owned(), lines };
        }
        match self {
            Self::Yank => return editor.place(if lines && caret <= line_end(text, to) { caret } else { to }),
            Self::Delete if lines && range.end < text.len() => range.end += 1,
            Self::Delete if lines => range.start = range.start.saturating_sub(1),
            _ => {}
        }
        editor.replace(range, &new);
        let text = editor.text();
        editor.place(match self {
            Self::Delete if lines => text_start(text, editor.caret()),
            Self::Paste if !lines => previous(text, editor.caret()),
            Self::Indent | Self::Outdent | Self::Paste => skip(text, to, is_blank),
            Self::Replace('\n') => editor.caret(),
            _ => to,
        });
    }
}
