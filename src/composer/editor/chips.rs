//! Folded pastes. A chip is one character of the editor's text, so it moves, is deleted and is undone whole.

use std::borrow::Cow;

/// Unicode has assigned nothing in this plane, so no real text is mistaken for a chip.
const PLANE: std::ops::RangeInclusive<char> = '\u{D0000}'..='\u{DFFFD}';

#[derive(Clone, Debug, Default)]
pub struct Chips(Vec<Chip>);

#[derive(Clone, Debug)]
pub struct Chip {
    pub label: String,
    pub text: String,
}

pub fn is_mark(character: char) -> bool {
    PLANE.contains(&character)
}

/// Each mark in `text`, with its position.
pub fn marks(text: &str) -> impl Iterator<Item = (usize, char)> {
    // In UTF-8, all of them start with this byte.
    let candidates = memchr::memchr_iter(0xF3, text.as_bytes());
    candidates.filter_map(|at| Some((at, text[at..].chars().next().filter(|&next| is_mark(next))?)))
}

impl Chips {
    /// The character that stands for `chip` from now on, unless all are taken.
    pub fn add(&mut self, chip: Chip) -> Option<char> {
        let mark = PLANE.clone().nth(self.0.len())?;
        self.0.push(chip);
        Some(mark)
    }

    pub fn get(&self, mark: char) -> Option<&Chip> {
        self.0.get((mark as usize).checked_sub(*PLANE.start() as usize)?)
    }

    pub fn expand<'a>(&self, text: &'a str) -> Cow<'a, str> {
        if self.0.is_empty() {
            return text.into();
        }
        let (mut whole, mut copied) = (String::new(), 0);
        for (at, mark) in marks(text) {
            whole.push_str(&text[copied..at]);
            whole.push_str(self.get(mark).map_or("", |chip| &chip.text));
            copied = at + mark.len_utf8();
        }
        whole.push_str(&text[copied..]);
        whole.into()
    }
}
