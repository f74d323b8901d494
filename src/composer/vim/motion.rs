//! Where vim's motions lead, and what its text objects cover.

use std::ops::Range;

use serde::Deserialize;
use unicode_segmentation::UnicodeSegmentation;

use crate::base::{phrase, width};
use crate::composer::Extent;
use crate::composer::text::{self, line_end, line_start, next, previous, skip, skip_back};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Motion {
    Left,
    Right,
    Up,
    Down,
    Word,
    WordEnd,
    WordBack,
    WordEndBack,
    /// A big word is all that lies between white space.
    BigWord,
    BigWordEnd,
    BigWordBack,
    LineStart,
    /// The first character of the line that is not blank.
    TextStart,
    LineEnd,
    /// With a count, both go to that line.
    FirstLine,
    LastLine,
    Paragraph,
    ParagraphBack,
    /// The bracket that matches the next one on the line.
    Bracket,
    /// This line and, with a count, those below it.
    Line,
    FindAgain,
    FindReverse,
    #[serde(skip)]
    Find(Find, char),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Find {
    pub backward: bool,
    /// Stops just short of the character.
    pub till: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Object {
    Word,
    BigWord,
    Paragraph,
    Parentheses,
    Brackets,
    Braces,
    Angles,
    DoubleQuotes,
    SingleQuotes,
    Backticks,
}

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Space,
    Word,
    Other,
}

fn class(character: char, big: bool) -> Class {
    match character {
        _ if character.is_whitespace() => Class::Space,
        _ if big || text::is_word(character) => Class::Word,
        _ => Class::Other,
    }
}

fn class_at(text: &str, at: usize, big: bool) -> Class {
    text[at..].chars().next().map_or(Class::Space, |character| class(character, big))
}

pub fn is_blank(character: char) -> bool {
    character.is_whitespace() && character != '\n'
}

pub fn text_start(text: &str, at: usize) -> usize {
    skip(text, line_start(text, at), is_blank)
}

/// The run of one class that `at` is in, within its line.
fn run(text: &str, at: usize, big: bool) -> Range<usize> {
    let own = class_at(text, at, big);
    let alike = |character| character != '\n' && class(character, big) == own;
    if big || own != Class::Word {
        return skip_back(text, at, alike)..skip(text, at, alike);
    }
    text::word_at(text, at, alike)
}

/// The columns that `text` takes, by which `j` and `k` keep their place.
fn columns(text: &str) -> usize {
    text.graphemes(true)
        .map(|next| if next.starts_with(char::is_control) { 1 } else { width::cells(next) })
        .sum()
}

/// Where the graphemes of `range` are that `wanted` types, with or without further marks.
fn occurrences(text: &str, range: Range<usize>, wanted: char) -> impl DoubleEndedIterator<Item = usize> {
    let wanted = phrase::composed(wanted.encode_utf8(&mut [0; 4]));
    let graphemes = text[range.clone()].grapheme_indices(true);
    let found = graphemes.filter(move |(_, grapheme)| phrase::composed(grapheme).contains(&wanted));
    found.map(move |(at, _)| range.start + at)
}

fn is_empty_line(text: &str, at: usize) -> bool {
    (at == 0 || text[..at].ends_with('\n')) && (at == text.len() || text[at..].starts_with('\n'))
}

/// Steps from `at` up to `count` times, until a step leads nowhere.
pub fn repeat(at: usize, count: usize, step: impl Fn(usize) -> Option<usize>) -> usize {
    std::iter::successors(Some(at), |&at| step(at).filter(|&to| to != at))
        .take(count + 1)
        .last()
        .unwrap_or(at)
}

fn line_below(text: &str, at: usize) -> Option<usize> {
    Some(line_end(text, at) + 1).filter(|&start| start <= text.len())
}

fn line_above(text: &str, at: usize) -> Option<usize> {
    Some(line_start(text, line_start(text, at).checked_sub(1)?))
}

fn word(text: &str, at: usize, big: bool) -> usize {
    let mut at = run(text, at, big).end.max(next(text, at));
    while at < text.len() && class_at(text, at, big) == Class::Space && !is_empty_line(text, at) {
        at = next(text, at);
    }
    at
}

fn word_back(text: &str, at: usize, big: bool) -> usize {
    let mut at = previous(text, at);
    while at > 0 && class_at(text, at, big) == Class::Space && !is_empty_line(text, at) {
        at = previous(text, at);
    }
    run(text, at, big).start
}

/// The last grapheme of the word at or after `from`.
pub fn word_end(text: &str, from: usize, big: bool) -> usize {
    previous(text, run(text, skip(text, from, char::is_whitespace), big).end)
}

impl Motion {
    /// Where it leads from `at`, and how much of the way an operator takes. `None` if it cannot be made.
    pub fn target(self, text: &str, at: usize, count: Option<usize>) -> Option<(usize, Extent)> {
        let times = count.unwrap_or(1);
        let big = matches!(self, Self::BigWord | Self::BigWordEnd | Self::BigWordBack);
        let steps = |step: &dyn Fn(usize) -> Option<usize>| repeat(at, times, step);
        let below = |from, lines| repeat(from, lines, |at| line_below(text, at));
        let same_column = |line: usize| {
            let (column, end, mut used) = (columns(&text[line_start(text, at)..at]), line_end(text, line), 0);
            let under = text[line..end].grapheme_indices(true).find(|(_, grapheme)| {
                used += columns(grapheme);
                used > column
            });
            under.map_or(end, |(offset, _)| line + offset)
        };
        let paragraph = |from: usize, step: &dyn Fn(usize) -> Option<usize>, edge| {
            let lines = std::iter::successors(Some(line_start(text, from)), |&line| step(line));
            let mut lines = lines.skip_while(|&line| is_empty_line(text, line));
            Some(lines.find(|&line| is_empty_line(text, line)).unwrap_or(edge))
        };
        let between = |to| (to, Extent::Between);
        Some(match self {
            Self::Left => between(steps(&|at| (!text[..at].ends_with('\n')).then(|| previous(text, at)))),
            Self::Right => between(steps(&|at| (!text[at..].starts_with('\n')).then(|| next(text, at)))),
            Self::Up => {
                let line = repeat(line_above(text, at)?, times - 1, |at| line_above(text, at));
                (same_column(line), Extent::Lines)
            }
            Self::Down => (same_column(below(line_below(text, at)?, times - 1)), Extent::Lines),
            Self::Line => (below(at, times - 1), Extent::Lines),
            Self::Word | Self::BigWord => between(steps(&|at| Some(word(text, at, big)))),
            Self::WordBack | Self::BigWordBack => between(steps(&|at| Some(word_back(text, at, big)))),
            Self::WordEnd | Self::BigWordEnd => {
                (steps(&|at| Some(word_end(text, next(text, at), big))), Extent::Inclusive)
            }
            Self::WordEndBack => {
                let gap = |at| skip_back(text, run(text, at, false).start, char::is_whitespace);
                (steps(&|at| Some(previous(text, gap(at)))), Extent::Inclusive)
            }
            Self::LineStart => between(line_start(text, at)),
            Self::TextStart => between(text_start(text, at)),
            Self::LineEnd => between(line_end(text, below(at, times - 1))),
            Self::LastLine if count.is_none() => (text_start(text, text.len()), Extent::Lines),
            Self::FirstLine | Self::LastLine => (text_start(text, below(0, times - 1)), Extent::Lines),
            Self::Paragraph => {
                between(steps(&|at| paragraph(at, &|line| line_below(text, line), text.len())))
            }
            Self::ParagraphBack => between(steps(&|at| paragraph(at, &|line| line_above(text, line), 0))),
            Self::Bracket => {
                let found = at + text[at..line_end(text, at)].find(['(', ')', '[', ']', '{', '}'])?;
                let pair =
                    [b"()", b"[]", b"{}"].into_iter().find(|pair| pair.contains(&text.as_bytes()[found]))?;
                let (open, close) = enclosing(text, found, pair, 1)?;
                (if found == open { close } else { open }, Extent::Inclusive)
            }
            Self::Find(Find { backward: false, till }, wanted) => {
                let from = next(text, at).min(line_end(text, at));
                let found = occurrences(text, from..line_end(text, at), wanted).nth(times - 1)?;
                (if till { previous(text, found) } else { found }, Extent::Inclusive)
            }
            Self::Find(Find { backward: true, till }, wanted) => {
                let found = occurrences(text, line_start(text, at)..at, wanted).nth_back(times - 1)?;
                between(if till { next(text, found) } else { found })
            }
            Self::FindAgain | Self::FindReverse => return None,
        })
    }
}

/// The positions of the `depth`th pair of brackets around `at`, which may be on one of them.
fn enclosing(text: &str, at: usize, &[open, close]: &[u8; 2], depth: usize) -> Option<(usize, usize)> {
    let bytes = text.as_bytes();
    let unmatched = |wanted: u8, other: u8, mut missing: usize| {
        move |&at: &usize| {
            missing = missing + usize::from(bytes[at] == other) - usize::from(bytes[at] == wanted);
            missing == 0
        }
    };
    let until = at + usize::from(bytes.get(at) == Some(&open));
    let start = (0..until).rev().find(unmatched(open, close, depth))?;
    Some((start, (start + 1..bytes.len()).find(unmatched(close, open, 1))?))
}

impl Object {
    /// What it covers at `at`, and whether that is whole lines. `around` takes in its delimiters or its space.
    pub fn range(self, text: &str, at: usize, around: bool, count: usize) -> Option<(Range<usize>, bool)> {
        let inside = |(open, close): (usize, usize)| if around { open..close + 1 } else { open + 1..close };
        let brackets = |pair: &[u8; 2]| {
            let ahead = || at + text[at..line_end(text, at)].find(char::from(pair[0])).unwrap_or(0);
            let range =
                inside(enclosing(text, at, pair, count).or_else(|| enclosing(text, ahead(), pair, count))?);
            // A block keeps its brackets on their own lines.
            let last_line = line_start(text, range.end);
            let block = text[range.clone()].starts_with('\n') && text_start(text, range.end) == range.end;
            Some(if block && last_line > range.start + 1 {
                (range.start + 1..last_line - 1, true)
            } else {
                (range, false)
            })
        };
        let with_space = |range: Range<usize>| match skip(text, range.end, is_blank) {
            end if end > range.end => range.start..end,
            _ => skip_back(text, range.start, is_blank)..range.end,
        };
        let quotes = |quote: char| {
            let line = text::lines(text, at..at);
            let found = text[line.clone()].match_indices(quote).map(|(offset, _)| line.start + offset);
            let found: Vec<_> = found.filter(|&at| !text[..at].ends_with('\\')).collect();
            let range =
                inside(found.chunks_exact(2).map(|pair| (pair[0], pair[1])).find(|pair| pair.1 >= at)?);
            Some((if around { with_space(range) } else { range }, false))
        };
        match self {
            Self::Word | Self::BigWord => {
                let big = self == Self::BigWord;
                let start = run(text, at, big).start;
                let from = |at| if around { skip(text, at, is_blank) } else { at };
                let range = start..repeat(at, count, |at| Some(run(text, from(at), big).end));
                let padded = around && class_at(text, at, big) != Class::Space;
                Some((if padded { with_space(range) } else { range }, false))
            }
            Self::Paragraph => {
                let empty = |line| is_empty_line(text, line);
                let down = |from, kind| {
                    repeat(from, text.len(), |at| line_below(text, at).filter(|&to| empty(to) == kind))
                };
                let up = |from, kind| {
                    repeat(from, text.len(), |at| line_above(text, at).filter(|&to| empty(to) == kind))
                };
                let line = line_start(text, at);
                let (first, last) = (up(line, empty(line)), down(line, empty(line)));
                let (first, last) = match down(last, !empty(line)) {
                    _ if !around => (first, last),
                    further if further > last => (first, further),
                    _ => (up(first, !empty(line)), last),
                };
                Some((first..line_end(text, last), true))
            }
            Self::Parentheses => brackets(b"()"),
            Self::Brackets => brackets(b"[]"),
            Self::Braces => brackets(b"{}"),
            Self::Angles => brackets(b"<>"),
            Self::DoubleQuotes => quotes('"'),
            Self::SingleQuotes => quotes('\''),
            Self::Backticks => quotes('`'),
        }
    }
}
