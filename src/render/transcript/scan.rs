//! Finding text in the source of every entry, newest first, a few milliseconds at a time.

use std::ops::Range;
use std::time::{Duration, Instant};

use regex::bytes::Regex;

use super::source;
use crate::base::phrase;
use crate::log::{Body, EntryId, Transcript};
use crate::render::{Row, sanitize, unwrap_rows};

/// A longer query is refused.
pub const LONGEST_QUERY: usize = phrase::LONGEST_PHRASE;
/// How much of one text is searched between two looks at the clock.
const WINDOW: usize = 32 << 10;
/// How far an excerpt reaches to each side of its match.
const EXCERPT_BYTES: usize = 160;

#[derive(Clone, Debug, PartialEq)]
pub struct Hit {
    pub entry: EntryId,
    /// Which of the entry's [`source::fields`].
    pub field: usize,
    pub range: Range<usize>,
}

pub struct Scan {
    pub pattern: Regex,
    /// A match and the character after it are never longer. Another case or form of a letter can take three times its bytes.
    longest: usize,
    pub hits: Vec<Hit>,
    /// Where the transcript ended when the search began.
    end: EntryId,
    /// What is still to search: the entries before this one, and in it the fields before this one, and
    /// in that the bytes before this one.
    rest: (EntryId, usize, usize),
}

impl Scan {
    /// Matches `query` in either case, however its accents are composed.
    pub fn new(query: &str, transcript: &Transcript) -> Option<Self> {
        let pattern = phrase::in_text(query)?;
        let end = transcript.ids().end;
        let rest = (end - 1, usize::MAX, usize::MAX);
        Some(Self { pattern, longest: query.len() * 3 + 4, hits: Vec::new(), end, rest })
    }

    /// Whether the history has been loaded anew, so that the entries that it knows are gone.
    pub fn is_stale(&self, transcript: &Transcript) -> bool {
        self.end < transcript.ids().start
    }

    /// History that is loaded later goes before `first`, and makes this false again.
    pub fn is_done(&self, first: EntryId) -> bool {
        self.rest.0 < first
    }

    /// Searches back towards `first` for about `time`, or until there are `enough` hits.
    pub fn advance(&mut self, transcript: &Transcript, first: EntryId, enough: usize, time: Duration) {
        let started = Instant::now();
        while !self.is_done(first) && self.hits.len() < enough && started.elapsed() < time {
            let (entry, field, end) = self.rest;
            let fields = transcript.get(entry).map(|entry| source::fields(&entry.body)).unwrap_or_default();
            self.rest = (entry - 1, usize::MAX, usize::MAX);
            let mut budget = WINDOW;
            for (index, words) in fields.iter().enumerate().take(field.saturating_add(1)).rev() {
                let end = words.len().min(if index == field { end } else { usize::MAX });
                let start = end.saturating_sub(budget);
                let bytes = words.bytes(start..end + self.longest);
                let found = phrase::matches(&self.pattern, &bytes)
                    .map(|found| start + found.start..start + found.end);
                let known = self.hits.len();
                self.hits.extend(found.take_while(|range| range.start < end).map(|range| Hit {
                    entry,
                    field: index,
                    range,
                }));
                self.hits[known..].reverse();
                budget -= end - start;
                if start > 0 {
                    self.rest = (entry, index, start);
                    break;
                }
            }
        }
    }
}

/// A match with the lines around it, sanitized.
pub struct Excerpt {
    pub text: String,
    /// The match, and the line that it is on.
    pub start: usize,
    line: Range<usize>,
}

impl Hit {
    /// Whether it is within `passage`.
    pub fn is_in(&self, passage: &str, transcript: &Transcript) -> bool {
        let Some(entry) = transcript.get(self.entry) else { return false };
        let reach = self.range.end.saturating_sub(passage.len())..self.range.start + passage.len();
        source::fields(&entry.body).get(self.field).is_some_and(|words| words.slice(reach).contains(passage))
    }

    pub fn excerpt(&self, body: &Body) -> Option<Excerpt> {
        let words = *source::fields(body).get(self.field)?;
        let before = words.slice(self.range.start.saturating_sub(EXCERPT_BYTES)..self.range.start);
        let after = words.slice(self.range.start..self.range.end + EXCERPT_BYTES);
        let before = sanitize(before.trim_start_matches(char::REPLACEMENT_CHARACTER));
        let after = sanitize(after.trim_end_matches(char::REPLACEMENT_CHARACTER).trim_end());
        let before = &before[before.rmatch_indices('\n').nth(1).map_or(0, |(at, _)| at + 1)..];
        let after = &after[..after.match_indices('\n').nth(1).map_or(after.len(), |(at, _)| at)];
        let line =
            before.rfind('\n').map_or(0, |at| at + 1)..before.len() + after.find('\n').unwrap_or(after.len());
        Some(Excerpt { text: format!("{before}{after}"), start: before.len(), line })
    }
}

impl Excerpt {
    /// Where the match is in the unwrapped text of `rows`, if they show its line.
    pub fn find_in(&self, rows: &[Row]) -> Option<usize> {
        let lead = self.text[self.line.start..self.start].trim_start();
        let line = self.text[self.start - lead.len()..self.line.end].trim_end();
        unwrap_rows(rows).find(line).map(|at| at + lead.len())
    }
}
