//! Finding what someone meant from the little, or the wrong thing, that they typed.

use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32Str};
use unicode_normalization::UnicodeNormalization;
use unicode_segmentation::UnicodeSegmentation;

use super::phrase;

/// Bytes of a query that count. A stray paste into a filter must not cost every later key its size.
const LONGEST_QUERY: usize = 1024;

pub struct Query {
    pattern: Pattern,
    matcher: Matcher,
    scratch: Vec<char>,
}

impl Query {
    pub fn new(text: &str) -> Self {
        let mut config = Config::DEFAULT;
        config.prefer_prefix = true;
        Self::with(text, config)
    }

    /// A query that scores the parts of a path as words.
    pub fn for_paths(text: &str) -> Self {
        Self::with(text, Config::DEFAULT.match_paths())
    }

    fn with(text: &str, config: Config) -> Self {
        let text = phrase::composed(&text[..text.floor_char_boundary(LONGEST_QUERY)]);
        // An input method types a space of its own.
        let text = text.replace(char::is_whitespace, " ");
        let pattern = Pattern::new(&text, CaseMatching::Ignore, Normalization::Smart, AtomKind::Fuzzy);
        Self { pattern, matcher: Matcher::new(config), scratch: Vec::new() }
    }

    pub fn score(&mut self, candidate: &str) -> Option<u32> {
        self.pattern.score(characters(candidate, &mut self.scratch), &mut self.matcher)
    }

    /// Which of `candidate`'s graphemes match.
    pub fn positions(&mut self, candidate: &str) -> Vec<u32> {
        let mut found = Vec::new();
        self.pattern.indices(characters(candidate, &mut self.scratch), &mut self.matcher, &mut found);
        let graphemes = (0..).zip(candidate.graphemes(true));
        let owners: Vec<u32> = graphemes.flat_map(|(at, grapheme)| grapheme.nfc().map(move |_| at)).collect();
        found.iter().filter_map(|&at| owners.get(at as usize).copied()).collect()
    }

    /// The positions of the candidates that match, best first; ties keep their order.
    pub fn rank<'a>(&mut self, candidates: impl IntoIterator<Item = &'a str>) -> Vec<usize> {
        let scored = candidates.into_iter().enumerate();
        let mut matches: Vec<_> = scored.filter_map(|(at, text)| Some((self.score(text)?, at))).collect();
        matches.sort_by_key(|&(score, _)| std::cmp::Reverse(score));
        matches.into_iter().map(|(_, at)| at).collect()
    }
}

/// `text` composed, as the query is.
fn characters<'a>(text: &'a str, scratch: &'a mut Vec<char>) -> Utf32Str<'a> {
    if text.is_ascii() {
        return Utf32Str::Ascii(text.as_bytes());
    }
    scratch.clear();
    scratch.extend(text.nfc());
    Utf32Str::Unicode(scratch)
}

/// Up to three of `names` that `typo` could be a slip for, nearest first.
pub fn nearest<'a>(typo: &str, names: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    let typo = phrase::fold(typo);
    let length = typo.chars().count();
    let mut near: Vec<_> = names
        .into_iter()
        // Comparing costs the product of the lengths, and no name is like one of twice its length.
        .filter(|name| length <= 2 * name.len() && name.len() <= LONGEST_QUERY)
        .map(|name| (strsim::normalized_damerau_levenshtein(&typo, &phrase::fold(name)), name))
        .filter(|&(likeness, _)| likeness >= 0.5)
        .collect();
    near.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(b.1)));
    near.into_iter().take(3).map(|(_, name)| name).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_filter_finds_every_form_of_its_text_and_marks_whole_graphemes() {
        for (query, candidate, marked) in [
            ("é!", "e\u{301}e!", &[0, 2][..]),
            ("E\u{301}", "aé", &[1]),
            ("글", "\u{1112}\u{1161}\u{11ab}\u{1100}\u{1173}\u{11af}", &[1]),
            ("ष", "कक्षा", &[1]),
            ("备\u{3000}文", "文件备份", &[2, 0]),
        ] {
            assert_eq!(Query::new(query).positions(candidate), marked, "{query}");
        }
        assert_eq!(Query::new("กี่").score("กา"), None);
    }
}
