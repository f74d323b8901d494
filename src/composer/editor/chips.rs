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

/// Whether `text` may hold a mark: all of them start with this byte.
pub fn may_hold_mark(text: &str) -> bool {
    memchr::memchr(0xF3, text.as_bytes()).is_some()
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
        if self.0.is_empty() || !may_hold_mark(text) {
            return text.into();
        }
        let mut whole = String::with_capacity(text.len());
        for character in text.chars() {
            match self.get(character) {
                Some(chip) => whole.push_str(&chip.text),
                None => whole.push(character),
            }
        }
        whole.into()
    }
}
