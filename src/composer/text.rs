//! Positions in plain text. Each is a byte offset between graphemes, found without reading far.

use std::ops::Range;

use unicode_segmentation::{GraphemeCursor, UnicodeSegmentation};

/// The position one grapheme after `at`, or the end.
pub fn next(text: &str, at: usize) -> usize {
    at + text[at..].graphemes(true).next().map_or(0, str::len)
}

/// The position one grapheme before `at`, or the start.
pub fn previous(text: &str, at: usize) -> usize {
    at - text[..at].graphemes(true).next_back().map_or(0, str::len)
}

/// `at`, or the end of the grapheme that it falls inside.
pub fn snap(text: &str, at: usize) -> usize {
    let at = text.ceil_char_boundary(at);
    let mut cursor = GraphemeCursor::new(at, text.len(), true);
    if cursor.is_boundary(text, 0) == Ok(true) {
        return at;
    }
    cursor.next_boundary(text, 0).ok().flatten().unwrap_or(text.len())
}

pub fn line_start(text: &str, at: usize) -> usize {
    memchr::memrchr(b'\n', &text.as_bytes()[..at]).map_or(0, |found| found + 1)
}

/// Where the line that holds `at` ends, before its line break.
pub fn line_end(text: &str, at: usize) -> usize {
    memchr::memchr(b'\n', &text.as_bytes()[at..]).map_or(text.len(), |found| at + found)
}

/// The whole lines that `range` touches, without the last line break.
pub fn lines(text: &str, range: Range<usize>) -> Range<usize> {
    line_start(text, range.start)..line_end(text, range.end)
}

/// Goes forward over the graphemes whose first character passes `test`.
pub fn skip(text: &str, at: usize, test: impl Fn(char) -> bool) -> usize {
    at + text[at..].graphemes(true).take_while(|next| next.starts_with(&test)).map(str::len).sum::<usize>()
}

/// Goes back over the graphemes whose first character passes `test`.
pub fn skip_back(text: &str, at: usize, test: impl Fn(char) -> bool) -> usize {
    let passed = text[..at].graphemes(true).rev().take_while(|next| next.starts_with(&test));
    at - passed.map(str::len).sum::<usize>()
}

pub fn is_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}
