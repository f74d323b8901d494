//! Fitting styled text to a width. Pieces may hold raw outside text: it is sanitized on the way.

use std::borrow::Cow;

use super::{Piece, Row, Sanitizer, graphemes};
use crate::base::segment;
use crate::base::width::ambiguous_is_wide;

const TAB_STOP: usize = 4;

/// Breaks between words, and inside one only when it is wider than a row. Gives at least one row.
pub fn wrap(pieces: &[Piece], width: usize) -> Vec<Row> {
    break_rows(pieces, width, true)
}

/// Fills each row to the last cell, as a terminal would: for code and program output.
pub fn wrap_anywhere(pieces: &[Piece], width: usize) -> Vec<Row> {
    break_rows(pieces, width, false)
}

/// One row, which ends in an ellipsis if the text was cut. Line breaks become spaces.
pub fn truncate(pieces: &[Piece], width: usize) -> Row {
    let source = Source::new(pieces);
    let mut kept: Vec<Unit> = Vec::new();
    let mut used = 0;
    for mut unit in source.units() {
        if unit.kind == Kind::LineEnd {
            unit.cells = 1;
        }
        if used + unit.cells <= width {
            used += unit.cells;
            kept.push(unit);
            continue;
        }
        while used >= width
            && let Some(last) = kept.pop()
        {
            used -= last.cells;
            unit = last;
        }
        let mut row = source.row(&kept, None);
        row.pieces.extend((width > 0).then(|| Piece::decoration(ellipsis(), pieces[unit.piece].style)));
        return row;
    }
    source.row(&kept, None)
}

/// It always takes one cell.
fn ellipsis() -> &'static str {
    if ambiguous_is_wide() { "⋯" } else { "…" }
}

fn break_rows(pieces: &[Piece], width: usize, by_words: bool) -> Vec<Row> {
    let source = Source::new(pieces);
    let mut rows = Vec::new();
    let mut joint = None;
    let mut row: Vec<Unit> = Vec::new();
    let mut used = 0;
    // How many units of `row` stay on it if it breaks at its last blank.
    let mut opportunity = None;
    for mut unit in source.units() {
        if unit.kind == Kind::Tab {
            unit.cells = unit.cells.min(width.max(1));
        }
        if unit.kind == Kind::LineEnd {
            rows.push(source.last_row(&row, width, joint.take()));
            row.clear();
            (used, opportunity) = (0, None);
            continue;
        }
        // Blanks hang over the edge until a word follows them.
        let hangs = by_words && unit.is_blank();
        if by_words && !hangs && row.last().is_some_and(Unit::is_blank) {
            opportunity = Some(row.len());
        }
        while !hangs && !row.is_empty() && used + unit.cells > width {
            let has_word = |&end: &usize| row[..end].iter().any(|unit| !unit.is_blank());
            let word = opportunity.unwrap_or(0);
            let inside = if by_words { source.last_break(&row[word..], &unit) } else { None };
            let at_blank = opportunity.take().filter(has_word);
            let end = inside.map(|kept| word + kept).or(at_blank).unwrap_or(row.len());
            let blanks = row[..end].iter().rev().take_while(|unit| by_words && unit.is_blank()).count();
            rows.push(source.row(&row[..end - blanks], joint.take()));
            joint = Some(row[end - blanks..end].iter().map(|unit| source.text(unit)).collect());
            used -= row.drain(..end).map(|unit| unit.cells).sum::<usize>();
        }
        used += unit.cells;
        row.push(unit);
    }
    rows.push(source.last_row(&row, width, joint));
    rows
}

/// One grapheme of the source.
struct Unit {
    piece: usize,
    start: usize,
    end: usize,
    cells: usize,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Ink,
    Space,
    Tab,
    LineEnd,
}

impl Unit {
    fn is_blank(&self) -> bool {
        self.kind != Kind::Ink
    }
}

struct Source<'a> {
    pieces: &'a [Piece],
    texts: Vec<Cow<'a, str>>,
}

impl<'a> Source<'a> {
    fn new(pieces: &'a [Piece]) -> Self {
        let mut sanitizer = Sanitizer::default();
        let texts =
            pieces.iter().map(|piece| if piece.tab { "\t".into() } else { sanitizer.feed(&piece.text) });
        Self { pieces, texts: texts.collect() }
    }

    fn units(&self) -> impl Iterator<Item = Unit> {
        let mut column = 0;
        let all = self.texts.iter().enumerate();
        all.flat_map(|(piece, text)| graphemes(text).map(move |grapheme| (piece, grapheme))).map(
            move |(piece, (start, text, cells))| {
                let (kind, cells) = match text.as_bytes() {
                    b" " => (Kind::Space, 1),
                    b"\t" => (Kind::Tab, TAB_STOP - column % TAB_STOP),
                    b"\n" => (Kind::LineEnd, 0),
                    _ => (Kind::Ink, cells),
                };
                column = if kind == Kind::LineEnd { 0 } else { column + cells };
                Unit { piece, start, end: start + text.len(), cells, kind }
            },
        )
    }

    fn text(&self, unit: &Unit) -> &str {
        &self.texts[unit.piece][unit.start..unit.end]
    }

    /// How many of `units`, which have no blank, stay on a row that has no room for `next`, if it can break there.
    fn last_break(&self, units: &[Unit], next: &Unit) -> Option<usize> {
        let mut text: String = units.iter().map(|unit| self.text(unit)).collect();
        let limit = text.len();
        let rest = &self.texts[next.piece];
        text.push_str(&rest[next.start..rest.ceil_char_boundary(next.end + segment::BREAK_LOOKAHEAD)]);
        let found = segment::last_break(&text, limit)?;
        let mut length = 0;
        let last = units.iter().position(|unit| {
            length += unit.end - unit.start;
            length >= found
        });
        last.map(|last| last + 1)
    }

    /// The end of a line, without the blanks that hang over the edge.
    fn last_row(&self, mut units: &[Unit], width: usize, joint: Option<Box<str>>) -> Row {
        let mut used: usize = units.iter().map(|unit| unit.cells).sum();
        while let [rest @ .., last] = units
            && used > width
            && last.is_blank()
        {
            used -= last.cells;
            units = rest;
        }
        self.row(units, joint)
    }

    fn row(&self, units: &[Unit], joint: Option<Box<str>>) -> Row {
        let is_text = |unit: &Unit| matches!(unit.kind, Kind::Ink | Kind::Space);
        let runs = units.chunk_by(|left, right| left.piece == right.piece && is_text(left) && is_text(right));
        let pieces = runs.map(|run| {
            let (first, last) = (&run[0], &run[run.len() - 1]);
            let piece = &self.pieces[first.piece];
            if is_text(first) {
                piece.with_text(&self.texts[first.piece][first.start..last.end])
            } else {
                Piece { tab: first.kind == Kind::Tab, ..piece.with_text(" ".repeat(first.cells)) }
            }
        });
        Row { pieces: pieces.collect(), joint, ..Row::default() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::render::unwrap_rows;

    fn wrapped(text: &str, width: usize) -> Vec<String> {
        wrap(&[Piece::plain(text)], width).iter().map(Row::text).collect()
    }

    #[test]
    fn rows_break_between_words_and_keep_indentation() {
        assert_eq!(wrapped("one two three\n\n  four\tx", 9), ["one two", "three", "", "  four  x"]);
        assert_eq!(wrapped("a abcdefgh", 4), ["a", "abcd", "efgh"]);
        assert_eq!(wrapped("", 4), [""]);
    }

    #[test]
    fn chinese_breaks_anywhere_but_before_closing_punctuation() {
        assert_eq!(wrapped("你好世界。再见", 8), ["你好世", "界。再见"]);
    }

    #[test]
    fn thai_breaks_between_words_and_japanese_not_before_small_kana() {
        assert_eq!(wrapped("ภาษาไทยง่าย", 6), ["ภาษา", "ไทยง่าย"]);
        assert_eq!(wrapped("あのチェック", 6), ["あの", "チェッ", "ク"]);
    }

    #[test]
    fn an_escape_split_over_pieces_is_dropped() {
        assert_eq!(wrap(&[Piece::plain("a\x1b[2"), Piece::plain("Jb")], 9)[0].text(), "ab");
    }

    #[test]
    fn truncation_stays_inside_the_width() {
        for width in 0..=60 {
            let row = truncate(&[Piece::plain("漢".repeat(40))], width);
            assert!((width.saturating_sub(1)..=width).contains(&row.width()));
            assert_eq!(row.text().ends_with("…"), width > 0);
        }
        assert_eq!(truncate(&[Piece::plain("a\nb")], 3).text(), "a b");
    }

    #[test]
    fn rows_fit_and_unwrap_to_their_source() {
        let alphabet = ["a", "word", " ", "  ", "\t", "x\n", "漢", "。", "e\u{301}", "👩‍💻", "🇨🇳", "\u{200b}"];
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..1000 {
            let mut pieces: Vec<Piece> =
                (0..30).map(|_| Piece::plain(alphabet[random.usize(..alphabet.len())])).collect();
            pieces.push(Piece::plain("."));
            let source: String = pieces.iter().map(|piece| piece.text.as_str()).collect();
            let width = random.usize(4..20);
            for rows in [wrap(&pieces, width), wrap_anywhere(&pieces, width)] {
                assert!(rows.iter().all(|row| row.width() <= width), "{source:?} at {width}");
                assert_eq!(unwrap_rows(&rows), source);
            }
        }
    }

    #[test]
    fn a_tab_is_never_wider_than_the_row() {
        let rows = wrap_anywhere(&[Piece::plain("\te")], 2);
        assert_eq!(rows.iter().map(Row::text).collect::<Vec<_>>(), ["  ", "e"]);
    }
}
