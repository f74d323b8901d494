//! The one gate between outside text and the terminal.

use std::borrow::Cow;
use std::fmt::Write;

use super::cells::{graphemes, width};

/// `text` without escape sequences and control characters. Tabs stay, and every line end becomes `\n`.
pub fn sanitize(text: &str) -> Cow<'_, str> {
    Sanitizer::default().feed(text)
}

/// Sanitizes text that arrives in chunks, with the same result wherever it is cut.
///
/// Sequences have the shapes of ECMA-48, but a line end also ends one, so that a sequence
/// which is never closed cannot hide the rest of the text.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Sanitizer(State);

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum State {
    #[default]
    Ground,
    AfterReturn,
    Escape,
    Intermediate,
    ControlSequence,
    ControlString,
}

impl Sanitizer {
    pub fn feed<'a>(&mut self, chunk: &'a str) -> Cow<'a, str> {
        if self.0 == State::Ground && is_clean(chunk) {
            return Cow::Borrowed(chunk);
        }
        Cow::Owned(chunk.chars().filter_map(|character| self.step(character)).collect())
    }

    fn step(&mut self, character: char) -> Option<char> {
        use State::*;
        let (state, shown) = match (self.0, character) {
            (AfterReturn, '\n') => (Ground, None),
            (_, '\r') => (AfterReturn, Some('\n')),
            (_, '\n' | '\u{2028}' | '\u{2029}') => (Ground, Some('\n')),
            (_, '\x1b') => (Escape, None),
            (_, '\x07' | '\x18' | '\x1a' | '\u{9c}') => (Ground, None),
            (ControlString, _) => (ControlString, None),
            (Escape, '[') | (_, '\u{9b}') => (ControlSequence, None),
            (Escape, ']' | 'P' | 'X' | '^' | '_') => (ControlString, None),
            (Escape | Intermediate, ' '..='/') => (Intermediate, None),
            (ControlSequence, ' '..='?') => (ControlSequence, None),
            (Escape | Intermediate | ControlSequence, '0'..='~') => (Ground, None),
            _ => (Ground, (character == '\t' || !character.is_control()).then_some(character)),
        };
        self.0 = state;
        shown
    }
}

fn is_clean(text: &str) -> bool {
    let bytes = text.as_bytes();
    // Folding without an early exit lets the compiler use vector instructions.
    let has_c0 = bytes.iter().fold(false, |found, &byte| {
        found | ((byte < 0x20) & (byte != b'\n') & (byte != b'\t')) | (byte == 0x7f)
    });
    !has_c0
        && !memchr::memchr2_iter(0xc2, 0xe2, bytes)
            .any(|at| matches!(bytes[at..], [0xc2, 0x80..=0x9f, ..] | [0xe2, 0x80, 0xa8 | 0xa9, ..]))
}

/// `text` with nothing hidden, for what the user is asked to approve: controls and characters
/// that are invisible or change direction appear as `<U+202E>`. Line feeds and tabs stay.
pub fn reveal(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for (_, grapheme, _) in graphemes(text) {
        // Joiners and presentation selectors are part of how an emoji is spelled.
        let is_emoji = grapheme
            .starts_with(|first| matches!(first, '\u{2190}'..='\u{2bff}' | '\u{1f000}'..='\u{1faff}'));
        for (at, character) in grapheme.char_indices() {
            let spells_emoji = is_emoji && matches!(character, '\u{200d}' | '\u{fe0f}');
            let stands_on_nothing = at == 0 && !character.is_ascii() && width(grapheme) == 0;
            if (is_hidden(character) && !spells_emoji) || stands_on_nothing {
                // Writing to a string cannot fail.
                let _ = write!(shown, "<U+{:04X}>", u32::from(character));
            } else {
                shown.push(character);
            }
        }
    }
    shown
}

/// Controls, blanks that pass for a space, and Unicode's Default_Ignorable_Code_Point.
fn is_hidden(character: char) -> bool {
    match character {
        '\n' | '\t' | ' ' => false,
        '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{17b4}' | '\u{17b5}' => true,
        '\u{180b}'..='\u{180f}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' => true,
        '\u{2060}'..='\u{206f}' | '\u{2800}' | '\u{3164}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}' => true,
        '\u{ffa0}' | '\u{fff0}'..='\u{fffb}' | '\u{1bca0}'..='\u{1bca3}' => true,
        '\u{1d173}'..='\u{1d17a}' | '\u{e0000}'..='\u{e0fff}' => true,
        _ => character.is_control() || character.is_whitespace(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_go_and_text_stays() {
        assert_eq!(sanitize("a\x1b[2J\x1b[H\x1b]0;t\x07b"), "ab");
        assert_eq!(sanitize("a\x1bPq#0\x1b\\\x1b(B\u{9b}31m\x00\x7fb\tc"), "ab\tc");
        assert_eq!(sanitize("a\r\nb\rc\u{2028}d"), "a\nb\nc\nd");
        assert_eq!(sanitize("a\x1b]0;never closed\nb"), "a\nb");
        assert!(matches!(sanitize("plain “漢字” ©\n"), Cow::Borrowed(_)));
    }

    #[test]
    fn chunks_give_the_same_text_as_the_whole_and_never_a_control() {
        let alphabet: Vec<char> = "\x1b\x1b[]P\\;0m\x07\r\n\t a漢\u{9b}\u{85}\u{2029}\x08".chars().collect();
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let characters: Vec<char> = (0..20).map(|_| alphabet[random.usize(..alphabet.len())]).collect();
            let mut sanitizer = Sanitizer::default();
            let chunked: String = characters
                .chunks(random.usize(1..5))
                .map(|chunk| sanitizer.feed(&String::from_iter(chunk)).into_owned())
                .collect();
            assert_eq!(chunked, sanitize(&String::from_iter(&characters)));
            assert!(chunked.chars().all(|shown| !shown.is_control() || "\n\t".contains(shown)));
        }
    }

    #[test]
    fn revealing_names_what_cannot_be_seen_and_leaves_real_writing_alone() {
        assert_eq!(reveal("rm\u{200b} \u{202e}a\x1b[8m\r\n"), "rm<U+200B> <U+202E>a<U+001B>[8m<U+000D>\n");
        assert_eq!(reveal("a\u{a0}b\u{e0041}c\u{200d}"), "a<U+00A0>b<U+E0041>c<U+200D>");
        assert_eq!(reveal("e\u{301} 漢\t👩‍💻 ❤️"), "e\u{301} 漢\t👩‍💻 ❤️");
    }
}
