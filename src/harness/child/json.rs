//! JSON as agents write it, looked at without being parsed.

use std::ops::Range;

use serde_json::error::Category;

use crate::log::{Event, Level};
use crate::tr;

/// What a turn fails with, if one of its events could not be read.
pub fn incomplete_turn() -> String {
    tr!("dtui could not read all that the agent sent in this turn.")
}

/// What the transcript has in place of a message that could not be read.
pub fn unreadable(reason: &str) -> Event {
    let text = tr!("dtui cannot read a message of the agent's, and skipped it (%s).", reason);
    Event::Notice { level: Level::Error, text: text.into() }
}

/// Why a message could not be read. Where serde's own words would quote the message, they are left out.
pub fn fault(error: &serde_json::Error) -> String {
    match error.classify() {
        Category::Data => tr!("unexpected contents at column %s", error.column()),
        Category::Io | Category::Syntax | Category::Eof => error.to_string(),
    }
}

/// Replaces each escape that is half a surrogate pair with U+FFFD. JavaScript and Python write one where they
/// have cut a character in two, and serde refuses the whole message for it.
pub fn replace_lone_surrogates(json: &mut String) {
    let unit = |json: &str, at: usize| {
        let digits = json.get(at..at + 6)?.strip_prefix("\\u")?;
        u16::from_str_radix(digits, 16).ok()
    };
    let mut from = 0;
    while let Some(found) = memchr::memmem::find(&json.as_bytes()[from..], b"\\u") {
        let at = from + found;
        from = at + 2;
        if is_escaped(json, at) {
            continue;
        }
        match (unit(json, at), unit(json, at + 6)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => from = at + 12,
            (Some(0xD800..=0xDFFF), _) => json.replace_range(at..at + 6, "\\ufffd"),
            _ => {}
        }
    }
}

/// Whether the byte at `at` follows a backslash that escapes it.
pub(super) fn is_escaped(json: &str, at: usize) -> bool {
    json.as_bytes()[..at].iter().rev().take_while(|byte| **byte == b'\\').count() % 2 == 1
}

/// Whether cutting `json` at `at` would cut an escape in two.
pub(super) fn is_in_escape(json: &str, at: usize) -> bool {
    let starts_digits = |u: usize| json.as_bytes()[u] == b'u' && is_escaped(json, u);
    is_escaped(json, at) || (at.saturating_sub(4)..at).any(starts_digits)
}

/// Where the contents of the strings are that are values, and not the names of fields.
pub(super) fn string_values(json: &str) -> Vec<Range<usize>> {
    let mut quotes = memchr::memchr_iter(b'"', json.as_bytes()).filter(|at| !is_escaped(json, *at));
    let mut values = Vec::new();
    while let Some(open) = quotes.next() {
        // A model's arguments may stop in the middle of a string.
        let close = quotes.next().unwrap_or(json.len());
        if !json.get(close + 1..).is_some_and(|rest| rest.trim_start().starts_with(':')) {
            values.push(open + 1..close);
        }
    }
    values
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_run_of_escapes_reads_as_lossy_utf16_does() {
        let parts: [(&str, &[u16]); 7] = [
            (r"\ud83d", &[0xD83D]),
            (r"\uDE00", &[0xDE00]),
            (r"\u0041", &[0x41]),
            (r"\\", &[0x5C]),
            ("ud83d", &[0x75, 0x64, 0x38, 0x33, 0x64]),
            (r"\n", &[0xA]),
            ("é", &[0xE9]),
        ];
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..5000 {
            let chosen: Vec<_> = (0..random.usize(..7)).map(|_| parts[random.usize(..parts.len())]).collect();
            let mut json = format!("\"{}\"", chosen.iter().map(|part| part.0).collect::<String>());
            let units: Vec<_> = chosen.iter().flat_map(|part| part.1).copied().collect();
            replace_lone_surrogates(&mut json);
            assert_eq!(serde_json::from_str::<String>(&json).unwrap(), String::from_utf16_lossy(&units));
        }
    }
}
