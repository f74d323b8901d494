//! A file's changes: in one column, or in two where there is room. Signs carry the meaning without colour.

mod compare;
mod cursor;
mod invisible;
mod outline;
mod viewport;

use std::ops::Range;

use ratatui::style::Style;

use self::compare::{Comparison, Section, changed_words};
pub use self::cursor::{Cursor, DiffState};
pub(super) use self::viewport::whole;
use super::highlight::Highlighter;
use super::view::Window;
use super::view::arrange::beside;
use super::view::code::{digits, hang};
use super::view::window::{Length, Page, Room};
use super::{Piece, Row, reveal, wrap};
use crate::log::FileDiff;

/// The narrowest width at which old and new are shown side by side.
const TWO_COLUMNS: usize = 150;
const OLD: usize = 0;
const NEW: usize = 1;

/// How many lines were added, and how many removed.
pub fn counts(diff: &FileDiff) -> (usize, usize) {
    Comparison::of(diff).counts()
}

/// One line of the drawing. The numbers are places in the old text and the new.
#[derive(Clone, Copy)]
enum Step {
    Gap,
    Same([usize; 2]),
    /// The lines that replace one another, and the side to draw: `None` for both.
    Changed([Option<usize>; 2], Option<usize>),
}

fn steps(runs: &[Section], two_columns: bool) -> impl DoubleEndedIterator<Item = Step> {
    runs.iter().flat_map(move |run| {
        let lines = (0..step_count(run, two_columns)).map(move |at| step(run, at, two_columns));
        run.after_gap.then_some(Step::Gap).into_iter().chain(lines)
    })
}

fn step(run: &Section, at: usize, two_columns: bool) -> Step {
    let pair = |at| [run.old.clone().nth(at), run.new.clone().nth(at)];
    match at.checked_sub(run.old.len()) {
        _ if !run.changed => Step::Same([run.old.start + at, run.new.start + at]),
        _ if two_columns => Step::Changed(pair(at), None),
        None => Step::Changed(pair(at), Some(OLD)),
        Some(at) => Step::Changed(pair(at), Some(NEW)),
    }
}

fn step_count(run: &Section, two_columns: bool) -> usize {
    if run.changed && !two_columns { run.old.len() + run.new.len() } else { run.old.len().max(run.new.len()) }
}

pub(super) fn page(diff: &FileDiff, window: Window, room: Room) -> Page {
    let comparison = Comparison::of(diff);
    let changes = window.changes_only.then(|| comparison.changes());
    let runs = changes.as_ref().unwrap_or(&comparison.runs);
    if runs.is_empty() {
        return Page { rows: unchanged(room), has_next: false };
    }
    let two_columns = has_two_columns(&comparison, TWO_COLUMNS, room);
    let mut painter = Painter::new(diff, &comparison, two_columns, room);
    let start = painter.highlighters.clone();
    let mut steps = steps(runs, two_columns);
    let lines = std::iter::from_fn(|| {
        let step = if window.from_end { steps.next_back() } else { steps.next() }?;
        if window.from_end || matches!(step, Step::Gap) {
            painter.highlighters = start.clone();
        }
        Some(painter.rows(step))
    });
    let length = || runs.iter().map(|run| step_count(run, two_columns) + usize::from(run.after_gap)).sum();
    window.select(lines, || Length::Lines(length()), room)
}

fn has_two_columns(comparison: &Comparison, narrowest: usize, room: Room) -> bool {
    let (added, removed) = comparison.counts();
    room.width >= narrowest && added > 0 && removed > 0 && !room.theme.screen_reader
}

/// What stands for a diff in which no line differs.
fn unchanged(Room { width, theme, .. }: Room) -> Vec<Row> {
    let text = theme.translate("No lines changed");
    wrap(&[Piece::new(text, theme.tone("muted"))], width)
}

/// The bytes of a changed line that are picked out.
#[derive(Clone, Copy)]
struct Change<'a> {
    words: &'a [Range<usize>],
    blanks: &'a [Range<usize>],
}

struct Painter<'a> {
    comparison: &'a Comparison,
    first_line: Option<usize>,
    two_columns: bool,
    highlighters: [Highlighter; 2],
    /// Whether the lines that it draws are under a cursor.
    selected: bool,
    room: Room<'a>,
}

impl<'a> Painter<'a> {
    fn new(diff: &FileDiff, comparison: &'a Comparison, two_columns: bool, room: Room<'a>) -> Self {
        let first_line = diff.first_line.or(diff.old.is_none().then_some(1)).map(|first| first as usize);
        let highlighters = [(); 2].map(|()| Highlighter::new(&diff.path));
        Self { comparison, first_line, two_columns, highlighters, selected: false, room }
    }

    /// Takes the highlighters past a line without drawing it.
    fn pass(&mut self, step: Step) {
        let places = match step {
            Step::Gap => return,
            Step::Same([old, new]) => [self.two_columns.then_some(old), Some(new)],
            Step::Changed([old, _], Some(OLD)) => [old, None],
            Step::Changed([_, new], Some(_)) => [None, new],
            Step::Changed(places, None) => places,
        };
        for side in [OLD, NEW] {
            if let Some(place) = places[side] {
                self.highlighters[side].pass(&reveal(&self.comparison.side(side).get(place)));
            }
        }
        if matches!(step, Step::Same(_)) && !self.two_columns {
            self.highlighters[OLD] = self.highlighters[NEW].clone();
        }
    }

    fn rows(&mut self, step: Step) -> Vec<Row> {
        let (places, only, changed) = match step {
            Step::Gap => {
                let gap = Piece::decoration(self.room.theme.glyph("gap"), self.room.theme.tone("muted"));
                return vec![Row::new(vec![gap])];
            }
            Step::Same(places) => (places.map(Some), (!self.two_columns).then_some(NEW), false),
            Step::Changed(places, only) => (places, only, true),
        };
        let mut texts = [(OLD, &self.comparison.old), (NEW, &self.comparison.new)]
            .map(|(side, lines)| places[side].map(|place| reveal(&lines.get(place))).unwrap_or_default());
        let is_pair = changed && places.iter().all(Option::is_some);
        let mut words: [Vec<Range<usize>>; 2] = Default::default();
        if is_pair {
            invisible::spell_out(&mut texts);
            words = changed_words(&texts[OLD], &texts[NEW]);
        }
        let blanks = invisible::blanks(&texts, is_pair);
        let whole = self.room.width;
        let mut draw = |side: usize, width| match places[side] {
            Some(place) => {
                let change = changed.then(|| Change { words: &words[side], blanks: &blanks[side] });
                self.side(side, place, &texts[side], change, width)
            }
            None => Vec::new(),
        };
        let Some(side) = only else {
            let widths = [(whole - 1) / 2, whole / 2];
            return beside(vec![draw(OLD, widths[OLD]), draw(NEW, widths[NEW])], &widths, 1);
        };
        let rows = draw(side, whole);
        if !changed {
            self.highlighters[OLD] = self.highlighters[NEW].clone();
        }
        rows
    }

    /// `change` is `None` for a line that did not change.
    fn side(
        &mut self,
        side: usize,
        place: usize,
        text: &str,
        change: Option<Change>,
        width: usize,
    ) -> Vec<Row> {
        let theme = self.room.theme;
        let (sign, tone) =
            change.map_or(("  ", "diff"), |_| [("- ", "diff.removed"), ("+ ", "diff.added")][side]);
        let longest = self.comparison.old.count().max(self.comparison.new.count());
        let number = self.first_line.map(|first| {
            let text = format!("{:>1$} ", first + place, digits(first + longest - 1));
            Piece::decoration(text, theme.tone(if self.selected { "selection.text" } else { "diff.number" }))
        });
        let sign = Piece::decoration(sign, theme.tone(&format!("{tone}.sign")));
        let gutter: Vec<_> = number.into_iter().chain([sign]).collect();
        let mut pieces = self.highlighters[side].line(text, Style::new(), theme);
        if let Some(Change { words, blanks }) = change {
            pieces = mark(pieces, words, theme.tone(&format!("{tone}.word")));
            pieces = invisible::draw_blanks(pieces, blanks, theme);
            pieces.extend(invisible::line_end(self.comparison, side, place, theme));
        }
        hang(&gutter, &pieces, width).into_iter().map(|row| row.filled(theme.tone(tone))).collect()
    }
}

/// `pieces` with `style` over the bytes in `ranges`, which are in order.
pub(super) fn mark(pieces: Vec<Piece>, ranges: &[Range<usize>], style: Style) -> Vec<Piece> {
    if ranges.is_empty() {
        return pieces;
    }
    let mut marked = Vec::new();
    let mut start = 0;
    for piece in pieces {
        let end = start + piece.text.len();
        let cuts = ranges.iter().flat_map(|range| [(range.start, false), (range.end, true)]);
        let mut from = start;
        for (cut, inside) in cuts.chain([(end, false)]) {
            let to = cut.clamp(from, end);
            let part = piece.with_text(&piece.text[from - start..to - start]);
            let style = if inside { part.style.patch(style) } else { part.style };
            marked.extend((to > from).then_some(Piece { style, ..part }));
            from = to;
        }
        start = end;
    }
    marked
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::render::{Appearance, Theme};

    fn edit(old: &str, new: &str, first_line: Option<u32>) -> FileDiff {
        FileDiff { path: "notes".into(), old: Some(old.into()), new: new.into(), first_line }
    }

    fn lines(diff: &FileDiff, window: Window, width: usize) -> Vec<String> {
        let rows = page(diff, window, Room { width, rows: usize::MAX, theme: &Theme::default() }).rows;
        rows.iter().map(|row| row.text().trim_end().to_owned()).collect()
    }

    #[test]
    fn lines_are_numbered_only_where_the_place_is_known() {
        let numbered = lines(&edit("a\nb\nc", "a\nB\u{202e}\nc\nd", Some(8)), Window::default(), 40);
        assert_eq!(numbered, [" 8   a", " 9 - b", " 9 + B<U+202E>", "10   c", "11 + d"]);
        assert_eq!(lines(&edit("a", "b", None), Window::default(), 40), ["- a", "+ b"]);
    }

    #[test]
    fn no_change_is_shown_as_two_rows_that_look_the_same() {
        let cases = [
            ("a\r\n", "a\n", ["- a [CRLF]", "+ a [LF]"]),
            ("\n", "\r\n", ["-  [LF]", "+  [CRLF]"]),
            ("a\r\n", "b\r\n", ["- a", "+ b"]),
            ("a\n", "a", ["- a", "+ a [no final line break]"]),
            ("a", "a\n", ["- a [no final line break]", "+ a"]),
            ("a\r", "a", ["- a [CR]", "+ a"]),
            ("a b \t\n", "a b\n", ["- a b·→", "+ a b"]),
            ("\ta b\n", "  a b\n", ["- →a b", "+ ··a b"]),
            ("  \n", "\n", ["- ··", "+"]),
            ("\u{feff}a\n", "a\n", ["- <U+FEFF>a", "+ a"]),
            ("a b\n", "a\u{a0}b\n", ["- a b", "+ a<U+00A0>b"]),
            ("漢 café\n", "漢 cafe\u{301}\n", ["- 漢 caf<U+00E9>", "+ 漢 cafe<U+0301>"]),
        ];
        for (old, new, shown) in cases {
            let diff = edit(old, new, None);
            assert_eq!(lines(&diff, Window::default(), 40), shown, "{old:?} to {new:?}");
            assert_eq!(counts(&diff), (1, 1));
        }
    }

    #[test]
    fn changes_alone_keep_their_numbers() {
        let window = Window { changes_only: true, ..Window::default() };
        assert_eq!(
            lines(&edit("a\nb\nc\nd\n", "a\nB\nc\n", Some(5)), window, 40),
            ["6 - b", "6 + B", "⋯", "8 - d"]
        );
    }

    #[test]
    fn a_wide_diff_has_two_columns() {
        let expected = [format!("{:80}  a", "  a"), format!("{:80}+ c", "- b"), format!("{:80}+ d", "")];
        assert_eq!(lines(&edit("a\nb", "a\nc\nd", None), Window::default(), 160), expected);
    }

    #[test]
    fn only_the_words_that_changed_are_marked() {
        let theme = Theme::shipped("default", Appearance::default());
        let diff = edit("let delay = base * 2;", "let pause = base * 2;", None);
        let rows = page(&diff, Window::default(), Room { width: 40, rows: 9, theme: &theme }).rows;
        let marked = rows[1].pieces.iter().filter(|piece| piece.style == theme.tone("diff.added.word"));
        assert_eq!(marked.map(|piece| piece.text.as_str()).collect::<Vec<_>>(), ["pause"]);
    }

    #[test]
    fn fifty_thousand_changed_lines_show_their_first_page() {
        let [old, new] =
            ["old", "new"].map(|age| (0..50_000).map(|at| format!("{age} {at}\n")).collect::<String>());
        let diff = edit(&old, &new, None);
        assert_eq!(counts(&diff), (50_000, 50_000));
        let window = Window { lines: Some(2), ..Window::default() };
        assert_eq!(lines(&diff, window, 40), ["- old 0", "- old 1", "⋯ 99998 more lines"]);
    }
}
