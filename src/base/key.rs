//! One key press, spelt the same whichever keyboard protocol or config file it came from.

use std::fmt;
use std::str::FromStr;

pub use crossterm::event::{KeyCode, KeyModifiers};

const CONTROL: KeyModifiers = KeyModifiers::CONTROL;
const ALT: KeyModifiers = KeyModifiers::ALT;
const SHIFT: KeyModifiers = KeyModifiers::SHIFT;

/// Of several names for one thing, the first is the one shown.
const MODIFIERS: &[(&[&str], KeyModifiers)] = &[
    (&["ctrl", "control"], CONTROL),
    (&["alt", "meta", "option"], ALT),
    (&["shift"], SHIFT),
    (&["super", "cmd"], KeyModifiers::SUPER),
];

const NAMES: &[(&[&str], KeyCode)] = &[
    (&["enter", "return"], KeyCode::Enter),
    (&["esc", "escape"], KeyCode::Esc),
    (&["tab"], KeyCode::Tab),
    (&["backtab"], KeyCode::BackTab),
    (&["space"], KeyCode::Char(' ')),
    (&["backspace"], KeyCode::Backspace),
    (&["delete", "del"], KeyCode::Delete),
    (&["insert"], KeyCode::Insert),
    (&["up"], KeyCode::Up),
    (&["down"], KeyCode::Down),
    (&["left"], KeyCode::Left),
    (&["right"], KeyCode::Right),
    (&["home"], KeyCode::Home),
    (&["end"], KeyCode::End),
    (&["pageup", "pgup"], KeyCode::PageUp),
    (&["pagedown", "pgdn"], KeyCode::PageDown),
];

/// A typed character carries its own case and no Shift. In a chord a letter is lower case, and Shift is a
/// modifier. Back-tab is Tab with Shift.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Key {
    pub code: KeyCode,
    pub modifiers: KeyModifiers,
}

impl Key {
    pub fn new(code: KeyCode, modifiers: KeyModifiers) -> Self {
        let (code, modifiers) = match code {
            KeyCode::BackTab => (KeyCode::Tab, modifiers | SHIFT),
            KeyCode::Char(character) if modifiers == SHIFT => {
                (KeyCode::Char(only(character.to_uppercase()).unwrap_or(character)), KeyModifiers::NONE)
            }
            KeyCode::Char(character) if !modifiers.is_empty() && character.is_uppercase() => {
                (KeyCode::Char(only(character.to_lowercase()).unwrap_or(character)), modifiers | SHIFT)
            }
            code => (code, modifiers),
        };
        Self { code, modifiers }
    }

    /// The character that this key types, if it is no chord.
    pub fn text(&self) -> Option<char> {
        match self.code {
            KeyCode::Char(character) if self.modifiers.is_empty() => Some(character),
            _ => None,
        }
    }

    /// Whether a terminal with neither kitty's protocol nor modifyOtherKeys sends this as some other key.
    pub fn needs_modern_keyboard(&self) -> bool {
        let modifiers = self.modifiers - ALT;
        match self.code {
            _ if modifiers.contains(KeyModifiers::SUPER) => true,
            KeyCode::Enter | KeyCode::Esc | KeyCode::Backspace => !modifiers.is_empty(),
            KeyCode::Tab => modifiers.contains(CONTROL),
            KeyCode::Char(character) if modifiers.contains(CONTROL) => {
                let has_control_code =
                    matches!(character, 'a'..='h' | 'j'..='l' | 'n'..='z' | ' ' | '\\' | ']' | '^' | '_');
                modifiers != CONTROL || !has_control_code
            }
            _ => false,
        }
    }
}

fn only(mut characters: impl Iterator<Item = char>) -> Option<char> {
    characters.next().filter(|_| characters.next().is_none())
}

fn named<T: Copy>(table: &[(&[&str], T)], name: &str) -> Option<T> {
    let found = table.iter().find(|(names, _)| names.iter().any(|known| known.eq_ignore_ascii_case(name)));
    found.map(|(_, value)| *value)
}

impl From<KeyCode> for Key {
    fn from(code: KeyCode) -> Self {
        Self::new(code, KeyModifiers::NONE)
    }
}

impl FromStr for Key {
    type Err = String;

    /// Takes `ctrl-p`, `Ctrl+P`, `shift-g`, `G`, `alt--` or `f5`. Case matters only in a lone character.
    fn from_str(spelling: &str) -> Result<Self, String> {
        let (mut rest, mut modifiers) = (spelling.trim(), KeyModifiers::NONE);
        while let Some((name, after)) = rest.split_once(['-', '+']).filter(|(name, _)| !name.is_empty()) {
            modifiers |= named(MODIFIERS, name).ok_or_else(|| {
                format!("no modifier {name:?} in the key {spelling:?}; try ctrl, alt, shift or super")
            })?;
            rest = after;
        }
        let character = only(rest.chars()).filter(|character| !character.is_control());
        let function = || rest.strip_prefix(['f', 'F'])?.parse().ok().filter(|n| (1..=24).contains(n));
        let code = match character {
            Some(character) if modifiers.is_empty() => KeyCode::Char(character),
            Some(character) => KeyCode::Char(only(character.to_lowercase()).unwrap_or(character)),
            None => named(NAMES, rest).or_else(|| function().map(KeyCode::F)).ok_or_else(|| {
                let names: Vec<_> = NAMES.iter().map(|(names, _)| names[0]).collect();
                format!("no key {spelling:?}; try one character, f1 to f24, {}", names.join(", "))
            })?,
        };
        Ok(Self::new(code, modifiers))
    }
}

impl fmt::Display for Key {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for (names, _) in MODIFIERS.iter().filter(|(_, modifier)| self.modifiers.contains(*modifier)) {
            write!(out, "{}-", names[0])?;
        }
        match (NAMES.iter().find(|(_, code)| *code == self.code), self.code) {
            (Some((names, _)), _) => out.write_str(names[0]),
            (None, KeyCode::Char(character)) => write!(out, "{character}"),
            (None, code) => out.write_str(&code.to_string().to_lowercase()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key(spelling: &str) -> Key {
        spelling.parse().unwrap()
    }

    #[test]
    fn every_spelling_of_a_key_is_shown_one_way() {
        for (spelling, shown) in [
            ("Ctrl+P", "ctrl-p"),
            ("shift-g", "G"),
            ("G", "G"),
            ("shift+CTRL+z", "ctrl-shift-z"),
            ("alt--", "alt--"),
            ("ctrl++", "ctrl-+"),
            ("-", "-"),
            ("BackTab", "shift-tab"),
            ("meta-Return", "alt-enter"),
            ("ctrl-space", "ctrl-space"),
            ("F12", "f12"),
        ] {
            assert_eq!(key(spelling).to_string(), shown);
            assert_eq!(key(shown), key(spelling));
        }
    }

    #[test]
    fn a_misspelt_key_names_its_mistake() {
        assert!("crtl-p".parse::<Key>().unwrap_err().contains("no modifier \"crtl\""));
        for spelling in ["", "ctrl-", "entr", "f99"] {
            assert!(spelling.parse::<Key>().unwrap_err().starts_with("no key"), "{spelling}");
        }
    }

    #[test]
    fn chords_without_a_legacy_code_need_a_modern_keyboard() {
        for spelling in ["shift-enter", "ctrl-enter", "ctrl-i", "ctrl-shift-z", "ctrl-1", "super-k"] {
            assert!(key(spelling).needs_modern_keyboard(), "{spelling}");
        }
        for spelling in ["alt-enter", "ctrl-j", "shift-tab", "ctrl-left", "alt-shift-b", "G"] {
            assert!(!key(spelling).needs_modern_keyboard(), "{spelling}");
        }
    }

    #[test]
    fn a_mutated_spelling_is_refused_or_reads_back_as_it_is_shown() {
        crate::base::fuzz::text(
            &["Ctrl+P", "shift-", "alt--", "ctrl-shift-", "f12", "super-BackTab", ""],
            |text, _| {
                if let Ok(key) = text.parse::<Key>() {
                    assert_eq!(key.to_string().parse(), Ok(key));
                }
            },
        );
    }
}
