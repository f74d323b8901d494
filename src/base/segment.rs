//! Where words end and rows may break in text that has no spaces to say so. See UAX #29 and #14.
//!
//! ICU's dictionary knows the words of Chinese and Japanese, and its models those of Thai, Lao, Khmer and Burmese.
//! Both are static data, so they cost no memory until such text turns up. Other text is left to the caller's own
//! rules, since in a path or a line of code Unicode's would not be what a programmer expects.

use std::ops::Range;
use std::sync::LazyLock;

use icu_properties::props::{
    EastAsianWidth, ExtendedPictographic, LineBreak, RegionalIndicator, VariationSelector,
};
use icu_properties::{CodePointMapData, CodePointSetData};
use icu_segmenter::{LineSegmenter, LineSegmenterBorrowed, WordSegmenter, WordSegmenterBorrowed};
use unicode_normalization::UnicodeNormalization;
use unicode_segmentation::GraphemeCursor;

/// How many bytes to each side of a position are read to find its word.
const WORD_CONTEXT: usize = 256;
/// How many characters outside ASCII are read before the end of a row to find where it breaks.
const BREAK_CONTEXT: usize = 24;
/// How many bytes past the end of a row can bear on where it breaks.
pub const BREAK_LOOKAHEAD: usize = 36;
const KEYCAP: char = '\u{20e3}';

static WORDS: LazyLock<WordSegmenterBorrowed> = LazyLock::new(|| WordSegmenter::new_auto(Default::default()));
static LINES: LazyLock<LineSegmenterBorrowed> = LazyLock::new(|| LineSegmenter::new_auto(Default::default()));

/// Whether it is a letter or a punctuation mark of a script that puts no spaces between words.
pub fn is_unspaced(character: char) -> bool {
    if character.is_ascii() {
        return false;
    }
    let width = CodePointMapData::<EastAsianWidth>::new().get(character);
    let is_east_asian =
        [EastAsianWidth::Wide, EastAsianWidth::Fullwidth, EastAsianWidth::Halfwidth].contains(&width);
    CodePointMapData::<LineBreak>::new().get(character) == LineBreak::ComplexContext
        || is_east_asian && !is_hangul(character)
}

pub fn is_hangul(character: char) -> bool {
    let class = CodePointMapData::<LineBreak>::new().get(character);
    [LineBreak::H2, LineBreak::H3, LineBreak::JL, LineBreak::JV, LineBreak::JT].contains(&class)
}

/// The places inside `text` where a word of an unspaced script starts or ends.
pub fn word_boundaries(text: &str) -> Vec<usize> {
    if !text.contains(is_unspaced) {
        return Vec::new();
    }
    let is_wanted = |&at: &usize| {
        is_inner_boundary(text, at)
            && (text[..at].ends_with(is_unspaced) || text[at..].starts_with(is_unspaced))
    };
    WORDS.segment_str(text).filter(is_wanted).collect()
}

/// The part of `run` that holds byte `at`, once it is cut at its [`word_boundaries`].
pub fn word_within(text: &str, run: Range<usize>, at: usize) -> Range<usize> {
    let start = text.floor_char_boundary(at.saturating_sub(WORD_CONTEXT).clamp(run.start, run.end));
    let end = text.ceil_char_boundary((at + WORD_CONTEXT).clamp(run.start, run.end));
    let mut word = run;
    for boundary in word_boundaries(&text[start..end]) {
        if start + boundary > at {
            word.end = start + boundary;
            break;
        }
        word.start = start + boundary;
    }
    word
}

/// The last place up to `limit` where a row of `text`, which has no blank before that, may break.
/// That is never between two ASCII characters, so paths and options stay whole.
pub fn last_break(text: &str, limit: usize) -> Option<usize> {
    let end = text.ceil_char_boundary(limit + BREAK_LOOKAHEAD);
    if text.as_bytes()[..text.len().min(limit + 1)].is_ascii() {
        return None;
    }
    let mut foreign = text[..limit].char_indices().rev().filter(|(_, character)| !character.is_ascii());
    let start = foreign.nth(BREAK_CONTEXT).map_or(0, |(at, _)| at);
    let breaks = LINES.segment_str(&text[start..end]).map(|at| start + at).take_while(|&at| at <= limit);
    let is_wanted =
        |&at: &usize| at > start && is_inner_boundary(text, at) && !text.as_bytes()[at - 1..=at].is_ascii();
    breaks.filter(is_wanted).last()
}

/// The models can end a word between a letter and its mark.
fn is_inner_boundary(text: &str, at: usize) -> bool {
    at > 0 && at < text.len() && GraphemeCursor::new(at, text.len(), true).is_boundary(text, 0) == Ok(true)
}

/// How many bytes Backspace takes from the end of `grapheme`. Marks that are typed one by one, as in Thai, Arabic
/// and the Indic scripts, go one by one. An emoji goes whole, as does a letter that has a precomposed form.
pub fn erased_length(grapheme: &str) -> usize {
    let is_in_emoji = |character| {
        CodePointSetData::new::<ExtendedPictographic>().contains(character)
            || CodePointSetData::new::<RegionalIndicator>().contains(character)
            || character == KEYCAP
    };
    if grapheme.contains(is_in_emoji) || grapheme.nfc().nth(1).is_none() {
        return grapheme.len();
    }
    // A variation selector is part of the character before it.
    let mut rest =
        grapheme.trim_end_matches(|last| CodePointSetData::new::<VariationSelector>().contains(last)).chars();
    rest.next_back();
    grapheme.len() - rest.as_str().len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_are_found_only_where_no_spaces_mark_them() {
        for marked in ["请先|备份|文件|。", "打开|src/a-b.rs|然后", "ภาษา|ไทย|ง่าย", "한국어를 can't é.é"]
        {
            let mut text = marked.replace('|', "");
            for at in word_boundaries(&text).into_iter().rev() {
                text.insert(at, '|');
            }
            assert_eq!(text, marked);
        }
    }

    #[test]
    fn a_row_breaks_where_its_script_allows() {
        // The row is full at `^`, and breaks at `|`.
        for marked in
            ["你好世|界^。", "他说|（^好）", "の|チェ^ック", "中文|a/long-pa^th", "ภาษา|ไท^ยง่าย", "one—|tw^o"]
        {
            let (text, limit) = (marked.replace(['|', '^'], ""), marked.replace('|', "").find('^').unwrap());
            assert_eq!(last_break(&text, limit), marked.find('|'), "{marked}");
        }
        assert_eq!(last_break("src/naïve-name", 12), None);
    }
}
