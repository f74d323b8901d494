//! Source code, highlighted, beside its line numbers.

use ratatui::style::Style;

use super::Window;
use super::window::{Length, Page, Room, blocks};
use crate::log::Text;
use crate::render::highlight::Highlighter;
use crate::render::{Piece, Row, sanitize, wrap_anywhere};

pub fn page(text: &Text, language: &str, first_line: Option<u32>, window: Window, room: Room) -> Page {
    let length = Length::of(text);
    let numbers = first_line.map(|first| first as usize).and_then(|first| match length {
        Length::Lines(count) => Some((first, first + count.saturating_sub(1))),
        Length::Bytes(count) => (!window.from_end).then_some((first, first + count)),
    });
    let lines = blocks(text, window.from_end).flat_map(|block| {
        let mut lines: Vec<_> = block.split('\n').map(str::to_owned).collect();
        if window.from_end {
            lines.reverse();
        }
        lines
    });
    let mut highlighter = Highlighter::new(language);
    let lines = lines.enumerate().map(|(index, line)| {
        if window.from_end {
            highlighter = Highlighter::new(language);
        }
        let pieces = highlighter.line(&sanitize(line.trim_end_matches('\r')), Style::new(), room.theme);
        let gutter = numbers.map(|(first, last)| {
            let number = if window.from_end { last.saturating_sub(index) } else { first + index };
            Piece::decoration(format!("{number:>0$}  ", digits(last)), room.theme.tone("diff.number"))
        });
        hang(gutter.as_slice(), &pieces, room.width)
    });
    window.select(lines, || length, room)
}

pub fn digits(number: usize) -> usize {
    number.max(1).ilog10() as usize + 1
}

/// One line, wrapped to the right of `gutter`.
pub fn hang(gutter: &[Piece], line: &[Piece], width: usize) -> Vec<Row> {
    let margin = gutter.iter().map(Piece::width).sum();
    let mut rows = wrap_anywhere(line, width.saturating_sub(margin).max(2)).into_iter();
    let mut first = rows.next().unwrap_or_default();
    first.pieces.splice(..0, gutter.iter().cloned());
    std::iter::once(first).chain(rows.map(|row| row.indent(margin))).collect()
}
