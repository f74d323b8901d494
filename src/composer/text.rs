//! Positions in plain text. Each is a byte offset between graphemes, found without reading far.

use std::ops::Range;

use unicode_normalization::char::canonical_combining_class;
use unicode_segmentation::{GraphemeCursor, UnicodeSegmentation};

use crate::base::segment;

/// The combining class of the marks that join the consonants of Indic scripts.
const VIRAMA: u8 = 9;

/// The position one grapheme after `at`, or the end.
pub fn next(text: &str, at: usize) -> usize {
    at + text[at..].graphemes(true).next().map_or(0, str::len)
}

/// The position one grapheme before `at`, or the start.
pub fn previous(text: &str, at: usize) -> usize {
    at - text[..at].graphemes(true).next_back().map_or(0, str::len)
}

/// Where Backspace at `at` deletes back to.
pub fn erased_to(text: &str, at: usize) -> usize {
    at - segment::erased_length(&text[previous(text, at)..at])
}

/// `at`, or the end of the grapheme that it falls inside. After a virama the caret stays, or typing one would
/// carry it past the next consonant.
pub fn snap(text: &str, at: usize) -> usize {
    let at = text.ceil_char_boundary(at);
    let mut cursor = GraphemeCursor::new(at, text.len(), true);
    let is_in_conjunct = text[..at].ends_with(|last| canonical_combining_class(last) == VIRAMA)
        && text[at..].starts_with(char::is_alphabetic);
    if is_in_conjunct || cursor.is_boundary(text, 0) == Ok(true) {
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

/// The run of graphemes that pass `test` around `at`, or in an unspaced script the word of it that holds `at`.
pub fn word_at(text: &str, at: usize, test: impl Fn(char) -> bool) -> Range<usize> {
    segment::word_within(text, skip_back(text, at, &test)..skip(text, at, &test), at)
}

/// Goes back over what fails `test`, and then over one word.
pub fn word_before(text: &str, at: usize, test: impl Fn(char) -> bool) -> usize {
    let end = skip_back(text, at, |character| !test(character));
    word_at(text, previous(text, end), test).start
}

/// Goes forward over what fails `test`, and then over one word.
pub fn word_after(text: &str, at: usize, test: impl Fn(char) -> bool) -> usize {
    word_at(text, skip(text, at, |character| !test(character)), test).end
}

pub fn is_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}
