//! The lines that a diff shows, by their index from the top, and the hunks among them.

use std::ops::Range;
use std::sync::Arc;

use super::compare::{Comparison, Section};
use super::{NEW, OLD, Step, step, step_count};

/// A side, and the index of a line in that side's text.
pub type Place = (usize, usize);

pub struct Outline {
    pub comparison: Arc<Comparison>,
    pub two_columns: bool,
    /// The index of each run's first line, and then the number of lines.
    starts: Vec<usize>,
}

impl Outline {
    pub fn new(comparison: Arc<Comparison>, two_columns: bool) -> Self {
        let mut starts = vec![0];
        for (at, run) in comparison.runs.iter().enumerate() {
            starts.push(starts[at] + step_count(run, two_columns));
        }
        Self { comparison, two_columns, starts }
    }

    fn runs(&self) -> &[Section] {
        &self.comparison.runs
    }

    pub fn count(&self) -> usize {
        self.starts[self.runs().len()]
    }

    fn run_at(&self, index: usize) -> usize {
        self.starts.partition_point(|&start| start <= index) - 1
    }

    /// The lines of a run.
    pub fn span(&self, run: usize) -> Range<usize> {
        self.starts[run]..self.starts[run + 1]
    }

    pub(super) fn step(&self, index: usize) -> Step {
        let run = self.run_at(index);
        step(&self.runs()[run], index - self.starts[run], self.two_columns)
    }

    /// Whether unchanged lines were left out above this one.
    pub fn follows_gap(&self, index: usize) -> bool {
        let run = self.run_at(index);
        self.runs()[run].after_gap && self.starts[run] == index
    }

    /// What a line shows. Where that is both sides, it is the new one.
    pub fn place(&self, index: usize) -> Option<Place> {
        if index >= self.count() {
            return None;
        }
        match self.step(index) {
            Step::Same([_, new]) | Step::Changed([_, Some(new)], None | Some(NEW)) => Some((NEW, new)),
            Step::Changed([Some(old), _], _) => Some((OLD, old)),
            _ => None,
        }
    }

    /// The line that shows `place`. If none does, the error is the first run after it.
    pub fn find(&self, (side, line): Place) -> Result<usize, usize> {
        let at = self.runs().partition_point(|run| run.side(side).end <= line);
        let run = self.runs().get(at).filter(|run| run.side(side).contains(&line)).ok_or(at)?;
        let removed_above = if run.changed && side == NEW && !self.two_columns { run.old.len() } else { 0 };
        Ok(self.starts[at] + removed_above + line - run.side(side).start)
    }

    /// The line that shows `place`, or else the start of the next hunk, or of the last.
    pub fn nearest(&self, place: Place) -> usize {
        self.find(place).unwrap_or_else(|after| {
            let hunk = self.hunks().find(|&run| run >= after).or_else(|| self.hunks().next_back());
            hunk.map_or(0, |run| self.starts[run])
        })
    }

    /// The line that shows `place`, or else the last one above it.
    pub fn at_or_above(&self, place: Place) -> usize {
        self.find(place).unwrap_or_else(|after| self.starts[after].saturating_sub(1))
    }

    /// The runs that changed.
    pub fn hunks(&self) -> impl DoubleEndedIterator<Item = usize> {
        (0..self.runs().len()).filter(|&run| self.runs()[run].changed)
    }

    /// The hunk that a line is in, or the nearer of those that it is shown beside.
    pub fn hunk_at(&self, index: usize) -> Option<usize> {
        let at = self.run_at(index);
        let run = self.runs().get(at)?;
        if run.changed {
            return Some(at);
        }
        let above = at.checked_sub(1).filter(|_| !run.after_gap);
        let below = self.runs().get(at + 1).is_some_and(|next| next.changed).then_some(at + 1);
        let span = self.span(at);
        if index - span.start < span.end - index { above.or(below) } else { below.or(above) }
    }
}
