//! Which lines, and which words in them, differ.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use similar::{Algorithm, DiffTag};
use unicode_segmentation::UnicodeSegmentation;

use crate::log::{FileDiff, Text};

/// Unchanged lines shown around each change.
const CONTEXT: usize = 3;
/// Past this, what is left counts as replaced whole: a longer diff, and still a true one.
const DEADLINE: Duration = Duration::from_millis(40);
/// So few lines take no time to compare, and give the same diff however busy the machine is.
const ALWAYS_EXACT: usize = 1000;
const LONGEST_LINE_FOR_WORDS: usize = 1000;
const REMEMBERED: usize = 8;

static RECENT: Mutex<VecDeque<Arc<Comparison>>> = Mutex::new(VecDeque::new());

pub struct Comparison {
    pub old: Lines,
    pub new: Lines,
    pub runs: Vec<Section>,
    /// Whether one text ends with a line break and the other does not.
    pub last_break_differs: bool,
    /// Whether some lines end in CRLF and others in LF.
    pub mixes_line_ends: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum LineEnd {
    Lf,
    CrLf,
    /// Of a last line.
    Cr,
    None,
}

/// A text, and the byte at which each of its lines ends.
pub struct Lines {
    text: Text,
    ends: Vec<usize>,
}

/// Lines that are the same in both texts, or that replace one another.
#[derive(Clone)]
pub struct Section {
    pub old: Range<usize>,
    pub new: Range<usize>,
    pub changed: bool,
    /// Unchanged lines were left out before it.
    pub after_gap: bool,
}

impl Section {
    pub fn side(&self, side: usize) -> &Range<usize> {
        [&self.old, &self.new][side]
    }
}

impl Lines {
    fn new(text: &Text, lines: &[&str]) -> Self {
        let ends = lines.iter().scan(0, |end, line| {
            *end += line.strip_suffix('\n').unwrap_or(line).len() + 1;
            Some(*end)
        });
        Self { text: text.clone(), ends: ends.collect() }
    }

    pub fn count(&self) -> usize {
        self.ends.len()
    }

    pub fn get(&self, index: usize) -> String {
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before]);
        let line = self.text.slice(start..self.ends[index] - 1);
        line.strip_suffix('\r').unwrap_or(&line).to_owned()
    }

    pub fn end(&self, index: usize) -> LineEnd {
        let end = self.ends[index];
        let has_return = self.text.slice(end.saturating_sub(2)..end - 1) == "\r";
        match (has_return, end <= self.text.len()) {
            (true, true) => LineEnd::CrLf,
            (false, true) => LineEnd::Lf,
            (true, false) => LineEnd::Cr,
            (false, false) => LineEnd::None,
        }
    }

    /// Where a line is in a later version of the text. One that is gone gives what took its place.
    pub fn follow(&self, index: usize, later: &Self) -> usize {
        if self.text == later.text {
            return index;
        }
        let runs = Comparison::new(&self.text, &later.text).runs;
        match runs.iter().rfind(|run| run.old.start <= index) {
            None => index,
            Some(run) if index >= run.old.end => run.new.end + index - run.old.end,
            Some(run) => run.new.start + (index - run.old.start).min(run.new.len().saturating_sub(1)),
        }
    }
}

impl Comparison {
    pub fn of(diff: &FileDiff) -> Arc<Self> {
        let old = diff.old.clone().unwrap_or_default();
        let wanted = (old.identity(), diff.new.identity());
        let same = |known: &&Arc<Self>| (known.old.text.identity(), known.new.text.identity()) == wanted;
        if let Some(known) = RECENT.lock().iter().find(same) {
            return known.clone();
        }
        let comparison = Arc::new(Self::new(&old, &diff.new));
        let mut recent = RECENT.lock();
        recent.push_front(comparison.clone());
        recent.truncate(REMEMBERED);
        comparison
    }

    fn new(old: &Text, new: &Text) -> Self {
        let (old_text, new_text) = (old.read(), new.read());
        let texts = [&old_text, &new_text];
        // Two pieces of a file may both lack their last line break, which is then no change.
        let last_break_differs = !old_text.is_empty()
            && !new_text.is_empty()
            && old_text.ends_with('\n') != new_text.ends_with('\n');
        let [old_lines, new_lines]: [Vec<_>; 2] = texts.map(|text| match last_break_differs {
            true => text.split_inclusive('\n').collect(),
            false => text.split_terminator('\n').collect(),
        });
        let count = |end: &str| {
            texts.map(|text| memchr::memmem::find_iter(text.as_bytes(), end).count()).iter().sum::<usize>()
        };
        let mixes_line_ends = (1..count("\n")).contains(&count("\r\n"));
        let deadline = (old_lines.len() + new_lines.len() > ALWAYS_EXACT).then(|| Instant::now() + DEADLINE);
        let operations =
            similar::capture_diff_slices_deadline(Algorithm::Myers, &old_lines, &new_lines, deadline);
        let hunks = similar::group_diff_ops(operations, CONTEXT).into_iter().enumerate();
        let runs = hunks.flat_map(|(hunk, operations)| {
            operations.into_iter().enumerate().map(move |(at, operation)| {
                let (tag, old, new) = operation.as_tag_tuple();
                Section { old, new, changed: tag != DiffTag::Equal, after_gap: hunk > 0 && at == 0 }
            })
        });
        let mut runs: Vec<_> = runs.filter(|run| !run.old.is_empty() || !run.new.is_empty()).collect();
        // When `similar` slides an insertion or a deletion, it can leave the empty side's place behind.
        let mut ends = (0, 0);
        for run in &mut runs {
            if run.changed {
                run.old = ends.0..ends.0 + run.old.len();
                run.new = ends.1..ends.1 + run.new.len();
            }
            ends = (run.old.end, run.new.end);
        }
        Self {
            old: Lines::new(old, &old_lines),
            new: Lines::new(new, &new_lines),
            runs,
            last_break_differs,
            mixes_line_ends,
        }
    }

    pub fn side(&self, side: usize) -> &Lines {
        [&self.old, &self.new][side]
    }

    /// The runs that changed, with a gap between each and the next.
    pub fn changes(&self) -> Vec<Section> {
        let changed = self.runs.iter().filter(|run| run.changed).enumerate();
        changed.map(|(at, run)| Section { after_gap: at > 0, ..run.clone() }).collect()
    }

    /// How many lines were added, and how many removed.
    pub fn counts(&self) -> (usize, usize) {
        let changed = self.runs.iter().filter(|run| run.changed);
        changed.fold((0, 0), |(added, removed), run| (added + run.new.len(), removed + run.old.len()))
    }
}

/// The bytes that differ in each of two lines. Lines with little in common have none picked out.
pub fn changed_words(old: &str, new: &str) -> [Vec<Range<usize>>; 2] {
    let mut changed: [Vec<Range<usize>>; 2] = Default::default();
    if old.len().max(new.len()) > LONGEST_LINE_FOR_WORDS {
        return changed;
    }
    let words = [old, new].map(split_words);
    let mut offsets = [0; 2];
    let mut shared = 0;
    for operation in similar::capture_diff_slices(Algorithm::Myers, &words[0], &words[1]) {
        let (tag, old_words, new_words) = operation.as_tag_tuple();
        for (side, range) in [old_words, new_words].into_iter().enumerate() {
            let text = words[side][range].concat();
            let bytes = offsets[side]..offsets[side] + text.len();
            offsets[side] = bytes.end;
            match changed[side].last_mut() {
                _ if tag == DiffTag::Equal => shared += text.trim().len(),
                // Changes a single space apart read better as one.
                Some(last) if !bytes.is_empty() && &[old, new][side][last.end..bytes.start] == " " => {
                    last.end = bytes.end;
                }
                _ => changed[side].extend((!bytes.is_empty()).then_some(bytes)),
            }
        }
    }
    if shared * 2 < old.trim().len() + new.trim().len() { Default::default() } else { changed }
}

/// Identifiers, and each other grapheme alone.
fn split_words(mut line: &str) -> Vec<&str> {
    let is_word =
        |grapheme: &&str| grapheme.starts_with(|first: char| first.is_ascii_alphanumeric() || first == '_');
    let mut words = Vec::new();
    while let Some(first) = line.graphemes(true).next() {
        let identifier: usize = line.graphemes(true).take_while(is_word).map(str::len).sum();
        let (word, rest) = line.split_at(identifier.max(first.len()));
        words.push(word);
        line = rest;
    }
    words
}
