//! Finding what someone meant from the little, or the wrong thing, that they typed.

use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32Str};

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
        let text = &text[..text.floor_char_boundary(LONGEST_QUERY)];
        let pattern = Pattern::new(text, CaseMatching::Ignore, Normalization::Smart, AtomKind::Fuzzy);
        Self { pattern, matcher: Matcher::new(config), scratch: Vec::new() }
    }

    pub fn score(&mut self, candidate: &str) -> Option<u32> {
        self.pattern.score(Utf32Str::new(candidate, &mut self.scratch), &mut self.matcher)
    }

    /// Which of `candidate`'s graphemes match.
    pub fn positions(&mut self, candidate: &str) -> Vec<u32> {
        let mut found = Vec::new();
        self.pattern.indices(Utf32Str::new(candidate, &mut self.scratch), &mut self.matcher, &mut found);
        found
    }

    /// The positions of the candidates that match, best first; ties keep their order.
    pub fn rank<'a>(&mut self, candidates: impl IntoIterator<Item = &'a str>) -> Vec<usize> {
        let scored = candidates.into_iter().enumerate();
        let mut matches: Vec<_> = scored.filter_map(|(at, text)| Some((self.score(text)?, at))).collect();
        matches.sort_by_key(|&(score, _)| std::cmp::Reverse(score));
        matches.into_iter().map(|(_, at)| at).collect()
    }
}

/// Up to three of `names` that `typo` could be a slip for, nearest first.
pub fn nearest<'a>(typo: &str, names: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    let typo = typo.to_lowercase();
    let length = typo.chars().count();
    let mut near: Vec<_> = names
        .into_iter()
        // Comparing costs the product of the lengths, and no name is like one of twice its length.
        .filter(|name| length <= 2 * name.len() && name.len() <= LONGEST_QUERY)
        .map(|name| (strsim::normalized_damerau_levenshtein(&typo, &name.to_lowercase()), name))
        .filter(|&(likeness, _)| likeness >= 0.5)
        .collect();
    near.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(b.1)));
    near.into_iter().take(3).map(|(_, name)| name).collect()
}
