//! Comparing and finding text in either case, and in every spelling that Unicode calls canonically equivalent.
//!
//! To find a phrase, it is widened instead of the text being normalized, so a search runs at the speed of the regex engine.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::{canonical_combining_class, compose, decompose_canonical};
use unicode_segmentation::UnicodeSegmentation;

/// The bytes of the longest phrase that is searched for.
pub const LONGEST_PHRASE: usize = 1000;
/// A grapheme of more characters has too many spellings to list, so only its two normal forms are found.
const MOST_RESPELLED: usize = 5;
/// No later character has a canonical decomposition.
const LAST_COMPOSITE: char = '\u{2fa1d}';

/// The characters that have each decomposition.
static COMPOSITES: LazyLock<HashMap<Vec<char>, Vec<char>>> = LazyLock::new(|| {
    let mut composites: HashMap<_, Vec<_>> = HashMap::new();
    let mut parts = Vec::new();
    for letter in '\u{80}'..=LAST_COMPOSITE {
        parts.clear();
        decompose_canonical(letter, |part| parts.push(part));
        if parts != [letter] {
            composites.entry(parts.clone()).or_default().push(letter);
        }
    }
    composites
});

/// What is equal for two texts that differ only in case, or in how their accents are encoded.
pub fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let lower: String = text.nfd().flat_map(char::to_lowercase).collect();
    lower.replace('ß', "ss").replace('ς', "σ")
}

/// Whether two texts have the same [`fold`].
pub fn is_same(one: &str, other: &str) -> bool {
    if one.is_ascii() && other.is_ascii() {
        one.eq_ignore_ascii_case(other)
    } else {
        fold(one) == fold(other)
    }
}

/// What is equal for two texts that differ only in how their accents are encoded.
pub fn composed(text: &str) -> String {
    text.nfc().collect()
}

/// Where a pattern of [`in_text`] matches. A match does not end inside what could be written as one character, so
/// "cafe" finds neither form of "café".
pub fn matches<'a>(pattern: &'a Regex, text: &'a [u8]) -> impl Iterator<Item = Range<usize>> + 'a {
    let splits_letter = |found: &regex::bytes::Match| {
        let after = &text[found.end()..text.len().min(found.end() + 4)];
        let next = after.utf8_chunks().next().and_then(|chunk| chunk.valid().chars().next());
        let Some(next) = next.filter(|next| !next.is_ascii()) else { return false };
        let last = String::from_utf8_lossy(found.as_bytes()).nfc().last();
        last.is_some_and(|last| compose(last, next).is_some())
    };
    pattern.find_iter(text).filter(move |found| !splits_letter(found)).map(|found| found.range())
}

/// As [`in_text`], but a phrase with a capital is found only in its own case.
pub fn in_text_by_case(phrase: &str) -> Option<Regex> {
    let flags = if phrase.contains(char::is_uppercase) { "(?-i)" } else { "" };
    compile(&format!("{flags}{}", source(phrase, escape)?))
}

/// Finds `phrase` in plain text. `None` if it is empty or too long.
pub fn in_text(phrase: &str) -> Option<Regex> {
    compile(&source(phrase, escape)?)
}

fn escape(letter: char) -> String {
    regex::escape(letter.encode_utf8(&mut [0; 4]))
}

/// Finds all the places in JSON where a string, or JSON within a string, may hold `phrase`, and some others.
pub fn in_json(phrase: &str) -> Option<Regex> {
    let mut source = source(phrase, |letter| match letter {
        '"' | '\\' | '/' => format!(r"\\*{}", regex::escape(&letter.to_string())),
        _ if letter.is_ascii_control() => r"\\+(?:[bfnrt]|u00[01][0-9a-f])|\x7f".to_owned(),
        _ => regex::escape(&letter.to_string()),
    })?;
    // A writer may escape any character by its number, and none does that to ASCII letters and digits.
    if !phrase.is_ascii() {
        source += r"|\\u(?:00[89a-f]|0[1-9a-f]|[1-9a-f])";
    }
    if phrase.to_lowercase().contains("ss") {
        source += r"|\\u(?:00df|1e9e)";
    }
    for sign in phrase.bytes().filter(u8::is_ascii_punctuation).collect::<BTreeSet<_>>() {
        source += &format!(r"|\\u{sign:04x}");
    }
    compile(&source)
}

fn compile(source: &str) -> Option<Regex> {
    RegexBuilder::new(source).case_insensitive(true).build().ok()
}

/// `write` gives the pattern for one character.
fn source(phrase: &str, write: impl Fn(char) -> String) -> Option<String> {
    if phrase.is_empty() || phrase.len() > LONGEST_PHRASE {
        return None;
    }
    let decomposed = phrase.nfd().collect::<String>().replace(['ß', 'ẞ'], "ss");
    let mut graphemes = decomposed.graphemes(true).peekable();
    let mut source = String::new();
    while let Some(grapheme) = graphemes.next() {
        let is_s = |grapheme: &&str| grapheme.eq_ignore_ascii_case("s");
        // The regex engine folds only one character to one.
        if is_s(&grapheme)
            && let Some(second) = graphemes.next_if(is_s)
        {
            source += &format!("(?:{grapheme}{second}|ß)");
            continue;
        }
        let spell =
            |spelling: String| spelling.chars().map(|letter| format!("(?:{})", write(letter))).collect();
        let choices: Vec<String> = spellings(grapheme).into_iter().map(spell).collect();
        source += &format!("(?:{})", choices.join("|"));
    }
    Some(source)
}

/// The texts that decompose to `grapheme`.
fn spellings(grapheme: &str) -> BTreeSet<String> {
    let mut spellings = BTreeSet::from([grapheme.to_owned(), grapheme.nfc().collect()]);
    let letters: Vec<char> = grapheme.chars().collect();
    if !grapheme.is_ascii() && letters.len() <= MOST_RESPELLED {
        for order in orders(letters) {
            spellings.extend(compositions(&order));
        }
    }
    spellings
}

/// Marks of different combining classes mean the same in any order.
fn orders(letters: Vec<char>) -> BTreeSet<Vec<char>> {
    let (mut orders, mut waiting) = (BTreeSet::new(), vec![letters]);
    while let Some(order) = waiting.pop() {
        if !orders.insert(order.clone()) {
            continue;
        }
        for at in 1..order.len() {
            let [first, second] = [order[at - 1], order[at]].map(canonical_combining_class);
            if first != 0 && second != 0 && first != second {
                let mut swapped = order.clone();
                swapped.swap(at - 1, at);
                waiting.push(swapped);
            }
        }
    }
    orders
}

/// Each way to write `letters` with some runs of them as single characters.
fn compositions(letters: &[char]) -> Vec<String> {
    if letters.is_empty() {
        return vec![String::new()];
    }
    let mut found = Vec::new();
    for length in 1..=letters.len() {
        let (run, rest) = letters.split_at(length);
        let itself = if length == 1 { run } else { &[] };
        for head in COMPOSITES.get(run).into_iter().flatten().chain(itself) {
            found.extend(compositions(rest).into_iter().map(|tail| format!("{head}{tail}")));
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_finds_every_other_in_text_and_in_json() {
        let groups: [&[&str]; 9] = [
            &["café", "CAFE\u{301}", "CAFÉ"],
            &["Việt", "vie\u{323}\u{302}t", "vie\u{302}\u{323}t", "viê\u{323}t", "VIẸ\u{302}T"],
            &["한글", "\u{1112}\u{1161}\u{11ab}\u{1100}\u{1173}\u{11af}", "하\u{11ab}글"],
            &["\u{958}लम", "क\u{93c}लम"],
            &["\u{f900}", "\u{8c48}"],
            &["ΟΔΌΣ", "οδός", "οδ\u{1f79}σ"],
            &["Straße", "STRASSE"],
            &["Привет 😀", "пРИВЕТ 😀"],
            &["say \"a\\b\"\t<c/>", "SAY \"A\\B\"\t<C/>"],
        ];
        for (phrase, text) in groups.iter().flat_map(|group| {
            group.iter().flat_map(|phrase| group.iter().map(move |text| (phrase, format!("x{text}y"))))
        }) {
            assert_eq!(matches(&in_text(phrase).unwrap(), text.as_bytes()).count(), 1, "{phrase} in {text}");
            assert!(is_same(&format!("X{phrase}Y"), &text), "{phrase} in {text}");
            let plain = serde_json::to_string(&text).unwrap();
            let by_number = |unit: u16| match u8::try_from(unit) {
                Ok(byte) if byte.is_ascii() && byte != b'<' => char::from(byte).to_string(),
                _ => format!("\\u{unit:04X}"),
            };
            for json in [plain.encode_utf16().map(by_number).collect(), plain.replace('/', "\\/"), plain] {
                for json in [serde_json::to_string(&json).unwrap(), json] {
                    assert!(in_json(phrase).unwrap().is_match(json.as_bytes()), "{phrase} in {json}");
                }
            }
        }
        assert!(!in_text("a.c").unwrap().is_match(b"abc"));
        assert!(!in_text("café").unwrap().is_match(b"cafe"));
    }

    #[test]
    fn part_of_a_letter_is_found_in_neither_of_its_forms() {
        for (phrase, text) in [("cafe", "café cafe\u{301}"), ("하", "한 \u{1112}\u{1161}\u{11ab}")] {
            assert_eq!(matches(&in_text(phrase).unwrap(), text.as_bytes()).count(), 0, "{phrase}");
        }
    }

    #[test]
    fn the_longest_phrase_compiles_in_any_script() {
        for letter in ["k", "ᾷ", "ệ", "한", "\\", "\t"] {
            let phrase = letter.repeat(LONGEST_PHRASE / letter.len());
            assert!(in_text(&phrase).is_some() && in_json(&phrase).is_some(), "{letter}");
        }
    }
}
