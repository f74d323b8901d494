//! Showing the changes that plain text would hide: line endings, blanks, and another spelling of the same letter.

use std::ops::Range;

use unicode_normalization::UnicodeNormalization;

use super::compare::{Comparison, LineEnd};
use crate::render::{Piece, Theme};

/// If two lines differ only in how their letters are composed, names the code points in which they do.
pub fn spell_out(texts: &mut [String; 2]) {
    if texts[0] == texts[1] || !texts[0].nfc().eq(texts[1].nfc()) {
        return;
    }
    let ranges = differing(texts);
    for (text, range) in texts.iter_mut().zip(ranges) {
        let spell = |letter: char| match letter {
            '\0'..='\x7f' => letter.to_string(),
            _ => format!("<U+{:04X}>", u32::from(letter)),
        };
        let spelled: String = text[range.clone()].chars().map(spell).collect();
        text.replace_range(range, &spelled);
    }
}

/// What is left of each text without the start and the end that they share.
fn differing([old, new]: &[String; 2]) -> [Range<usize>; 2] {
    let shared = |pairs: &mut dyn Iterator<Item = (char, char)>| -> usize {
        pairs.take_while(|(one, other)| one == other).map(|(letter, _)| letter.len_utf8()).sum()
    };
    let start = shared(&mut old.chars().zip(new.chars()));
    let end = shared(&mut old[start..].chars().rev().zip(new[start..].chars().rev()));
    [start..old.len() - end, start..new.len() - end]
}

/// The bytes of each changed line whose blanks must be drawn: those at its end, and, of two lines that differ
/// only in blanks, those that differ.
pub fn blanks(texts: &[String; 2], is_pair: bool) -> [Vec<Range<usize>>; 2] {
    let [old, new] = [0, 1].map(|side| texts[side].chars().filter(|letter| !matches!(letter, ' ' | '\t')));
    let mut ranges: [Vec<Range<usize>>; 2] = Default::default();
    if is_pair && old.eq(new) {
        ranges = differing(texts).map(|range| vec![range]);
    }
    for (ranges, text) in ranges.iter_mut().zip(texts) {
        ranges.push(text.trim_end_matches([' ', '\t']).len()..text.len());
    }
    ranges
}

/// `pieces` with a glyph for each space and tab in `ranges`.
pub fn draw_blanks(pieces: Vec<Piece>, ranges: &[Range<usize>], theme: &Theme) -> Vec<Piece> {
    if ranges.iter().all(Range::is_empty) {
        return pieces;
    }
    let (mut drawn, mut start) = (Vec::new(), 0);
    for piece in pieces {
        let mut from = 0;
        for (at, blank) in piece.text.match_indices([' ', '\t']) {
            if ranges.iter().any(|range| range.contains(&(start + at))) {
                drawn.push(piece.with_text(&piece.text[from..at]));
                let glyph = theme.glyph(if blank == " " { "space" } else { "tab" });
                drawn.push(Piece::decoration(glyph, piece.style.patch(theme.tone("muted"))));
                from = at + 1;
            }
        }
        drawn.push(piece.with_text(&piece.text[from..]));
        start += piece.text.len();
    }
    drawn
}

/// A note on how a changed line ends, where not all lines end alike.
pub fn line_end(comparison: &Comparison, side: usize, place: usize, theme: &Theme) -> Option<Piece> {
    let note = match comparison.side(side).end(place) {
        LineEnd::None if comparison.last_break_differs => theme.translate("no final line break"),
        LineEnd::Cr => "CR",
        LineEnd::CrLf if comparison.mixes_line_ends => "CRLF",
        LineEnd::Lf if comparison.mixes_line_ends => "LF",
        _ => return None,
    };
    Some(Piece::decoration(format!(" [{note}]"), theme.tone("muted")))
}
