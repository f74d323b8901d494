//! Links in all their forms. Brackets are kept unless what follows them is plainly an address.

use std::borrow::Cow;

use super::references::{References, safe};

/// This bounds the search for the end of a label or an address in brackets.
const LONGEST_PART: usize = 2048;

pub struct Link<'a> {
    /// `None` for an address that stands for itself.
    pub label: Option<&'a str>,
    /// The address as it is shown, with any title.
    pub written: &'a str,
    pub target: Cow<'a, str>,
}

/// The link that starts at `at` in `text`, and its length.
pub fn at<'a>(text: &'a str, at: usize, references: &'a References) -> Option<(Link<'a>, usize)> {
    let (before, rest) = text.split_at(at);
    let follows_word = before.ends_with(|last: char| last.is_ascii_alphanumeric() || "_])".contains(last));
    match rest.as_bytes()[0] {
        b'h' => address(rest).map(|address| (bare(address, address.into()), address.len())),
        b'<' => {
            let inside = enclosed(rest, b'<', b'>').filter(|inside| !inside.contains(char::is_whitespace))?;
            if safe(inside).is_some() {
                return Some((bare(inside, inside.into()), inside.len() + 2));
            }
            // Git and mail write a person's address in these brackets, so they stay.
            let (name, host) = inside.split_once('@')?;
            let written = &rest[..inside.len() + 2];
            (!name.is_empty() && host.contains('.') && !inside.contains([':', '/']))
                .then(|| (bare(written, format!("mailto:{inside}").into()), written.len()))
        }
        b'!' if follows_word => None,
        b'!' => labelled(&rest[1..], false).map(|(link, length)| (link, length + 1)),
        _ => labelled(rest, follows_word).or_else(|| {
            let starts_line = before.is_empty() || before.ends_with('\n');
            by_reference(rest, starts_line, references).filter(|_| !follows_word)
        }),
    }
}

fn bare<'a>(written: &'a str, target: Cow<'a, str>) -> Link<'a> {
    Link { label: None, written, target }
}

/// What is between the bracket that `text` starts with and its partner on the same line.
fn enclosed(text: &str, open: u8, close: u8) -> Option<&str> {
    let mut depth = 0;
    for (at, byte) in text.bytes().enumerate().take(LONGEST_PART).take_while(|&(_, byte)| byte != b'\n') {
        depth += i32::from(byte == open) - i32::from(byte == close);
        if depth <= 0 {
            return text.get(1..at);
        }
    }
    None
}

/// `[label](address)`. It is not `handlers[name](event)`, nor the pattern `[a-z](.*)`.
fn labelled(text: &str, follows_word: bool) -> Option<(Link<'_>, usize)> {
    let label = enclosed(text, b'[', b']')?;
    let written = enclosed(&text[label.len() + 2..], b'(', b')')?;
    let (target, title) = match enclosed(written, b'<', b'>') {
        Some(target) => (target, &written[target.len() + 2..]),
        None => written.split_once(' ').unwrap_or((written, "")),
    };
    let is_path = target.contains(['.', '/', '#']) || target == label.trim_matches('`');
    let is_pattern = target.contains(['*', '|', '?', '^', '$', ',', '"', '\'', '+', '\\']);
    let is_address =
        safe(target).is_some() || (is_path && !is_pattern && !follows_word && !target.is_empty());
    (is_address && (title.is_empty() || title.trim_start().starts_with(['"', '\'']))).then(|| {
        (Link { label: Some(label), written, target: target.into() }, label.len() + written.len() + 4)
    })
}

/// `[label][name]`, `[name][]` or `[name]`, where the text defines that name.
fn by_reference<'a>(
    text: &'a str,
    starts_line: bool,
    references: &'a References,
) -> Option<(Link<'a>, usize)> {
    let label = enclosed(text, b'[', b']')?;
    let rest = &text[label.len() + 2..];
    if starts_line && rest.starts_with(':') {
        return None;
    }
    let name = enclosed(rest, b'[', b']');
    let address = references.address(name.filter(|name| !name.is_empty()).unwrap_or(label))?;
    let length = label.len() + 2 + name.map_or(0, |name| name.len() + 2);
    Some((Link { label: Some(label), written: address, target: address.into() }, length))
}

/// The web address that `text` starts with.
fn address(text: &str) -> Option<&str> {
    let rest = text.strip_prefix("https://").or_else(|| text.strip_prefix("http://"))?;
    let (mut previous, mut in_path) = ('/', false);
    let ends = |character: char| {
        // Chinese goes on after an address with no space, so its letters count only where a part of the path starts.
        let has_case = character.is_lowercase() || character.is_uppercase();
        let may_follow = has_case || (in_path && (!previous.is_ascii() || "/=#_-(".contains(previous)));
        let is_letter = !character.is_ascii() && character.is_alphanumeric() && may_follow;
        in_path |= character == '/';
        previous = character;
        !is_letter && (!character.is_ascii_graphic() || "<>\"`".contains(character))
    };
    let mut address = &text[..text.len() - rest.len() + rest.find(ends).unwrap_or(rest.len())];
    // The sentence's own punctuation is not part of it.
    let surplus = |[open, close]: [char; 2]| {
        address.matches(close).count().saturating_sub(address.matches(open).count())
    };
    let (mut parentheses, mut brackets) = (surplus(['(', ')']), surplus(['[', ']']));
    loop {
        match address.chars().next_back()? {
            ')' if parentheses > 0 => parentheses -= 1,
            ']' if brackets > 0 => brackets -= 1,
            '.' | ',' | ':' | ';' | '!' | '?' | '\'' | '*' | '~' => {}
            _ => return Some(address).filter(|address| !address.ends_with("://")),
        }
        address = &address[..address.len() - 1];
    }
}
