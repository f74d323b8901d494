//! Showing part of a long text at the cost of that part: lines are read and laid out only when reached.

use std::ops::Range;

use super::Window;
use crate::log::Text;
use crate::render::{Piece, Row, Theme, truncate};

/// How much is read at a time. A longer line is broken there.
const BLOCK: usize = 16 << 10;
/// Lines are counted in a text up to this size; a larger one is described by its size.
const COUNTED: usize = 1 << 20;
/// Covers the replacement characters that stand for a character cut by the edge of a block.
const CUT: usize = 12;

/// Runs of whole lines, without the last one's line feed, from the start or from the end.
pub fn blocks(text: &Text, from_end: bool) -> impl Iterator<Item = String> {
    let ends_line = text.slice(text.len().saturating_sub(1)..text.len()) == "\n";
    let mut unread = (!text.is_empty()).then(|| 0..text.len() - usize::from(ends_line));
    std::iter::from_fn(move || {
        let Range { start, end } = unread.take()?;
        if end.saturating_sub(start) <= BLOCK {
            return Some(text.slice(start..end).into_owned());
        }
        let block = text.slice(if from_end { end - BLOCK..end } else { start..start + BLOCK });
        let (lines, feed) = match from_end {
            true => block.split_once('\n').map(|(_, lines)| (lines, 1)),
            false => block.rsplit_once('\n').map(|(lines, _)| (lines, 1)),
        }
        .unwrap_or_else(|| match from_end {
            true => (&block[block.ceil_char_boundary(CUT)..], 0),
            false => (&block[..block.floor_char_boundary(block.len().saturating_sub(CUT))], 0),
        });
        let read = lines.len() + feed;
        unread = Some(if from_end { start..end.saturating_sub(read) } else { start + read..end });
        Some(lines.to_owned())
    })
}

/// How long a whole text is.
#[derive(Clone, Copy)]
pub enum Length {
    Lines(usize),
    Bytes(usize),
}

impl Length {
    pub fn of(text: &Text) -> Self {
        if text.len() > COUNTED {
            return Self::Bytes(text.len());
        }
        let text = text.read();
        let feeds = memchr::memchr_iter(b'\n', text.as_bytes()).count();
        Self::Lines(feeds + usize::from(!text.is_empty() && !text.ends_with('\n')))
    }
}

/// The room that a node is laid out in.
#[derive(Clone, Copy)]
pub struct Room<'a> {
    pub width: usize,
    /// Layout may stop once it has this many rows.
    pub rows: usize,
    pub theme: &'a Theme,
}

#[derive(Default)]
pub struct Page {
    pub rows: Vec<Row>,
    pub has_next: bool,
}

impl Window {
    /// The rows in this window, with a note for what it leaves out on either side.
    /// `lines` gives each line's rows, the last line first if the window is `from_end`.
    pub(in crate::render) fn select(
        self,
        lines: impl Iterator<Item = Vec<Row>>,
        length: impl FnOnce() -> Length,
        room: Room,
    ) -> Page {
        let mut numbered = lines.enumerate().flat_map(|(line, mut rows)| {
            if self.from_end {
                rows.reverse();
            }
            rows.into_iter().map(move |row| (line, row))
        });
        let size = self.lines.map_or(room.rows, |lines| lines.max(1) as usize);
        let mut shown: Vec<_> = numbered.by_ref().take(size).collect();
        let (mut next, mut passed) = (None, 0);
        if self.lines.is_some() {
            next = numbered.next();
            for _ in 0..self.page {
                let Some(first) = next.take() else { break };
                passed = first.0.max(1);
                shown = std::iter::once(first).chain(numbered.by_ref().take(size - 1)).collect();
                next = numbered.next();
            }
            // A note in place of one row would save nothing.
            if next.is_some() && numbered.next().is_none() {
                shown.extend(next.take());
            }
        }
        let passed = (passed > 0).then(|| note(Length::Lines(passed), !self.from_end, room));
        let rest = next.map(|(line, _)| match length() {
            Length::Lines(total) => Length::Lines(total.saturating_sub(line).max(1)),
            bytes => bytes,
        });
        let shown = shown.into_iter().map(|(_, row)| row);
        let mut rows: Vec<_> =
            passed.into_iter().chain(shown).chain(rest.map(|rest| note(rest, self.from_end, room))).collect();
        if self.from_end {
            rows.reverse();
        }
        Page { rows, has_next: rest.is_some() }
    }
}

fn note(hidden: Length, above: bool, Room { width, theme, .. }: Room) -> Row {
    let text = match (hidden, above) {
        (Length::Lines(1), true) => theme.format("1 earlier line", &[]),
        (Length::Lines(1), false) => theme.format("1 more line", &[]),
        (Length::Lines(count), true) => theme.format("%s earlier lines", &[&count]),
        (Length::Lines(count), false) => theme.format("%s more lines", &[&count]),
        (Length::Bytes(count), _) => theme.format("%s MB in all", &[&(count / 1_000_000)]),
    };
    truncate(&[Piece::decoration(format!("{} {text}", theme.glyph("gap")), theme.tone("muted"))], width)
}
