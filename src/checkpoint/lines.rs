//! Files as lines: comparing them, and finding where some of them have gone.

use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp, DiffTag};

/// Past this, what is left counts as replaced whole: a longer diff, and still a true one.
const DEADLINE: Duration = Duration::from_secs(1);

/// Git's own test.
pub fn is_binary(bytes: &[u8]) -> bool {
    bytes[..bytes.len().min(8000)].contains(&0)
}

/// Each with its line feed.
pub fn split(bytes: &[u8]) -> Vec<&[u8]> {
    bytes.split_inclusive(|&byte| byte == b'\n').collect()
}

/// A line that was the last, and had no line feed, gets one if others now follow it.
pub fn join(lines: &[&[u8]]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for line in lines {
        if bytes.last().is_some_and(|&last| last != b'\n') {
            bytes.push(b'\n');
        }
        bytes.extend_from_slice(line);
    }
    bytes
}

pub fn compare(old: &[&[u8]], new: &[&[u8]]) -> Vec<DiffOp> {
    similar::capture_diff_slices_deadline(Algorithm::Myers, old, new, Some(Instant::now() + DEADLINE))
}

/// How many lines were added, and how many removed.
pub fn counts(old: &[u8], new: &[u8]) -> (usize, usize) {
    let changed = compare(&split(old), &split(new)).into_iter().filter(|step| step.tag() != DiffTag::Equal);
    changed.fold((0, 0), |(added, removed), step| {
        (added + step.new_range().len(), removed + step.old_range().len())
    })
}

/// Whether two texts have at least half of their lines in common.
pub fn are_alike(old: &[u8], new: &[u8]) -> bool {
    let (old, new) = (split(old), split(new));
    let known: std::collections::HashSet<_> = old.iter().collect();
    let shared = new.iter().filter(|line| known.contains(line) && !line.trim_ascii().is_empty()).count();
    shared > 0 && shared * 2 >= old.len().max(new.len())
}

/// Where the lines `range` of `old` start in `new`. `None` if they were changed or have gone.
pub fn follow(old: &[u8], new: &[u8], range: Range<usize>) -> Option<usize> {
    let [old, new] =
        [old, new].map(|text| split(text).into_iter().map(<[u8]>::trim_ascii).collect::<Vec<_>>());
    let wanted = old.get(range.clone()).filter(|wanted| !wanted.is_empty())?;
    let holds = |step: &DiffOp| step.old_range().start <= range.start && range.end <= step.old_range().end;
    if let Some(step) =
        compare(&old, &new).into_iter().find(|step| step.tag() == DiffTag::Equal && holds(step))
    {
        return Some(step.new_range().start + range.start - step.old_range().start);
    }
    // A diff shows a block that was moved as removed and added, and then it is found only if it has no twin.
    let places = |text: &[&[u8]]| -> Vec<usize> {
        text.windows(wanted.len())
            .enumerate()
            .filter(|(_, found)| *found == wanted)
            .map(|(at, _)| at)
            .collect()
    };
    match (&places(&old)[..], &places(&new)[..]) {
        ([_], &[at]) => Some(at),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_followed_when_they_shift_move_or_are_indented_and_not_when_they_change() {
        let old = b"a\nb\nc\nd\ne\nb\n";
        assert_eq!(follow(old, b"new\na\nb\nc\nd\ne\nb\n", 1..3), Some(2));
        assert_eq!(follow(old, b"b\nc\nd\ne\nb\na\n", 0..1), Some(5));
        assert_eq!(follow(old, b"a\r\n  b\r\n  c\r\n", 1..3), Some(1));
        assert_eq!(follow(old, b"a\nB\nc\nd\ne\nb\n", 1..2), None);
        assert_eq!(follow(old, old, 5..9), None);
    }
}
