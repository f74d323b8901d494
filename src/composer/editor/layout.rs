//! Soft wrap. Rows are found outwards from the caret, so a key costs what is visible in any size of text.
//!
//! Only a space may take the last column of a row, which leaves the caret a cell at the end of every line.

use unicode_segmentation::UnicodeSegmentation;

use super::{Editor, text};
use crate::base::segment;
use crate::base::width::cells;

const TAB: &str = "    ";

/// The rows in view.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Layout {
    pub rows: Vec<Vec<Span>>,
    pub caret_row: u16,
    pub caret_column: u16,
    pub more_above: bool,
    pub more_below: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Span {
    /// Safe to draw: tabs are spaces, and control and invisible characters have stand-ins.
    pub text: String,
    pub selected: bool,
    pub chip: bool,
}

struct Row {
    /// Before the line break, if there is one.
    end: usize,
    next: Option<usize>,
}

impl Editor {
    /// How many rows the text takes at `width`, counting no further than `limit`.
    pub fn height(&self, width: u16, limit: u16) -> u16 {
        let starts = std::iter::successors(Some(0), |&start| self.row(start, width.into()).next);
        starts.take(limit.into()).count() as u16
    }

    /// Up to `height` rows of `width` cells, scrolled no more than it takes to show the caret.
    pub fn layout(&mut self, width: u16, height: u16) -> Layout {
        let (width, height) = (usize::from(width.max(1)), usize::from(height.max(1)));
        if width != self.viewport.width {
            self.viewport.width = width;
            self.viewport.starts.clear();
        }
        let caret_start = self.row_start(self.caret);
        let mut starts = vec![caret_start];
        while starts.len() < height && starts[0] > self.viewport.top {
            starts.insert(0, self.row_start(starts[0] - 1));
        }
        let mut next = self.row(caret_start, width).next;
        while let Some(start) = next.filter(|_| starts.len() < height) {
            starts.push(start);
            next = self.row(start, width).next;
        }
        while starts.len() < height && starts[0] > 0 {
            starts.insert(0, self.row_start(starts[0] - 1));
        }
        self.viewport.top = starts[0];
        Layout {
            rows: starts.iter().map(|&start| self.spans(start)).collect(),
            caret_row: starts.partition_point(|&start| start < caret_start) as u16,
            caret_column: self.caret_column().min(width - 1) as u16,
            more_above: starts[0] > 0,
            more_below: next.is_some(),
        }
    }

    /// The position drawn at a cell of the last layout. Row -1 is the one just out of view above.
    pub fn position_at(&mut self, column: u16, row: i32) -> usize {
        let mut start = self.row_start(self.viewport.top.min(self.text.len()));
        if row < 0 {
            start = self.row_start(start.saturating_sub(1));
        }
        for _ in 0..row {
            start = self.row(start, self.viewport.width).next.unwrap_or(start);
        }
        self.at_column(start, column.into())
    }

    pub(super) fn caret_column(&mut self) -> usize {
        let start = self.row_start(self.caret);
        self.text[start..self.caret].graphemes(true).map(|next| self.cells(next, self.viewport.width)).sum()
    }

    /// The position under or over the caret, if there is a row there.
    pub(super) fn on_next_row(&mut self, down: bool) -> Option<usize> {
        let start = self.row_start(self.caret);
        let start = match down {
            true => self.row(start, self.viewport.width).next?,
            false => self.row_start(start.checked_sub(1)?),
        };
        let column = self.goal.unwrap_or_else(|| self.caret_column());
        Some(self.at_column(start, column))
    }

    fn at_column(&self, start: usize, column: usize) -> usize {
        let Row { end, next } = self.row(start, self.viewport.width);
        let mut used = 0;
        for (offset, grapheme) in self.text[start..end].grapheme_indices(true) {
            used += self.cells(grapheme, self.viewport.width);
            if used > column {
                return start + offset;
            }
        }
        // The end of a wrapped row is the start of the next one.
        if next == Some(end) { text::previous(&self.text, end) } else { end }
    }

    /// The start of the row that holds byte `at`.
    fn row_start(&mut self, at: usize) -> usize {
        let known = self.viewport.starts.range(..=at).next_back().copied().unwrap_or(0);
        let line_break = memchr::memrchr(b'\n', &self.text.as_bytes()[known..at]);
        let mut start = line_break.map_or(known, |found| known + found + 1);
        while let Some(next) = self.row(start, self.viewport.width).next.filter(|&next| next <= at) {
            self.viewport.starts.insert(next);
            start = next;
        }
        start
    }

    fn row(&self, start: usize, width: usize) -> Row {
        let wrapped = |end| Row { end, next: Some(end) };
        let (mut at, mut used, mut after_gap) = (start, 0, None);
        while used < width.max(1) {
            // A plain character followed by another needs neither segmenting nor measuring.
            let (length, cells, space) = match self.text.as_bytes()[at..] {
                [] => return Row { end: at, next: None },
                [b'\n', ..] => return Row { end: at, next: Some(at + 1) },
                [byte @ b' '..=b'~', ..0x80, ..] => (1, 1, byte == b' ' && !self.masked),
                _ => {
                    let grapheme = &self.text[at..text::next(&self.text, at)];
                    (grapheme.len(), self.cells(grapheme, width), grapheme == " " && !self.masked)
                }
            };
            if !space && at > start && used + cells >= width {
                let word = after_gap.unwrap_or(start);
                let inside =
                    if self.masked { None } else { segment::last_break(&self.text[word..], at - word) };
                return wrapped(inside.map(|kept| word + kept).or(after_gap).unwrap_or(at));
            }
            (at, used) = (at + length, used + cells);
            // A row may also end after a tab or a chip.
            if space || cells > 2 {
                after_gap = Some(at);
            }
        }
        wrapped(at)
    }

    fn spans(&self, start: usize) -> Vec<Span> {
        let (selection, width) = (self.selection().unwrap_or_default(), self.viewport.width);
        let Row { end, next } = self.row(start, width);
        let mut spans: Vec<Span> = Vec::new();
        let mut push = |text: &str, selected, chip| match spans.last_mut() {
            Some(last) if (last.selected, last.chip) == (selected, chip) => last.text.push_str(text),
            _ => spans.push(Span { text: text.to_owned(), selected, chip }),
        };
        for (offset, grapheme) in self.text[start..end].grapheme_indices(true) {
            let chip = grapheme.starts_with(super::chips::is_mark);
            push(self.shown(grapheme, width), selection.contains(&(start + offset)), chip);
        }
        if next == Some(end + 1) && selection.contains(&end) {
            push(" ", true, false);
        }
        spans
    }

    fn cells(&self, grapheme: &str, width: usize) -> usize {
        cells(self.shown(grapheme, width))
    }

    /// What is drawn for `grapheme`, cut to fit a row of `width`.
    fn shown<'a>(&'a self, grapheme: &'a str, width: usize) -> &'a str {
        let first = grapheme.chars().next().unwrap_or_default();
        let mut shown = match self.chips.get(first) {
            _ if self.masked => "•",
            Some(chip) => &chip.label,
            None if first == '\t' => TAB,
            None if first == '\u{1B}' => "␛",
            None if first.is_control() || matches!(first, '\u{2028}' | '\u{2029}') => "\u{FFFD}",
            None if cells(grapheme) == 0 => "·",
            None => grapheme,
        };
        while cells(shown) > width.saturating_sub(1).max(1) {
            shown = &shown[..text::previous(shown, shown.len())];
        }
        if shown.is_empty() { "…" } else { shown }
    }
}
