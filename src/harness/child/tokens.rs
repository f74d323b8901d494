//! Credentials that give themselves away by their form, so that nobody has to name them.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

/// Where a secret is in a text.
#[derive(Clone, Debug)]
pub struct Span {
    /// Where the text starts that shows it to be one, such as the name before a password.
    pub start: usize,
    pub secret: Range<usize>,
}

struct Form {
    /// A prefix that ends in a space, `=` or `/` is no part of the token.
    prefixes: &'static [&'static str],
    /// How many bytes follow the prefix.
    length: (usize, usize),
    /// What they can be besides letters and digits.
    signs: &'static [u8],
    /// Whether the prefix also occurs inside words or base64, and so counts only at the start of a word.
    starts_word: bool,
}

const ANY: usize = usize::MAX;
const fn form(prefixes: &'static [&'static str], length: (usize, usize), signs: &'static [u8]) -> Form {
    Form { prefixes, length, signs, starts_word: false }
}
const fn word(prefixes: &'static [&'static str], length: (usize, usize), signs: &'static [u8]) -> Form {
    Form { prefixes, length, signs, starts_word: true }
}

const FORMS: [Form; 13] = [
    // GitHub and GitLab.
    form(&["ghp_", "gho_", "ghu_", "ghs_", "ghr_"], (20, ANY), b""),
    form(&["github_pat_", "glpat-"], (20, ANY), b"_-"),
    // OpenAI, Anthropic, DeepSeek and OpenRouter.
    word(&["sk-"], (20, ANY), b"_-"),
    // Slack.
    form(&["xoxa-", "xoxb-", "xoxc-", "xoxe-", "xoxp-", "xoxr-", "xoxs-", "xapp-"], (20, ANY), b"-"),
    form(&["hooks.slack.com/services/"], (30, ANY), b"/"),
    // AWS.
    word(&["AKIA", "ASIA"], (16, 16), b""),
    form(&["aws_secret_access_key = ", "aws_secret_access_key=", "AWS_SECRET_ACCESS_KEY="], (40, 40), b"/+"),
    // Google.
    word(&["AIza"], (35, 35), b"_-"),
    form(&["ya29.", "GOCSPX-"], (24, ANY), b"_-"),
    // Stripe.
    form(&["sk_live_", "sk_test_", "rk_live_", "rk_test_", "whsec_"], (20, ANY), b""),
    // npm, Hugging Face, Groq, xAI, DigitalOcean and Shopify.
    word(&["npm_", "hf_", "gsk_", "xai-", "dop_v1_", "shpat_"], (32, ANY), b""),
    // PyPI and age.
    form(&["pypi-AgE", "AGE-SECRET-KEY-1"], (40, ANY), b"_-"),
    word(&[WEB_TOKEN], (30, ANY), b"_-."),
];
/// How a JSON object starts in base64. A JSON Web Token is two of those and a signature, with dots between.
const WEB_TOKEN: &str = "eyJ";

const BEGIN: &str = "-----BEGIN ";
const END: &[u8] = b"-----END";
const LONGEST_LABEL: usize = 40;
/// The lines of a private key are longer than this, but for the last.
const KEY_LINE: usize = 40;
/// How much can stand between them: headers, line numbers, a file's name, or JSON.
const GAP: usize = 256;

fn prefixes() -> impl Iterator<Item = &'static str> {
    FORMS.iter().flat_map(|form| form.prefixes).copied().chain([BEGIN])
}

static PREFIX: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(&prefixes().map(regex::escape).collect::<Vec<_>>().join("|"))
        .expect("the prefixes are escaped")
});

/// Adds the tokens in `text` to `spans`, and with `private_keys` the lines of those. `in_word` says that `text`
/// goes on from a letter or digit. Returns where one starts that may go on past the end.
pub fn find(text: &str, in_word: bool, private_keys: bool, spans: &mut Vec<Span>) -> Option<usize> {
    let (text, mut from) = (text.as_bytes(), 0);
    while let Some(prefix) = PREFIX.find_at(text, from) {
        let start = prefix.start();
        from = prefix.end();
        let is_its = |form: &&Form| form.prefixes.iter().any(|own| own.as_bytes() == prefix.as_bytes());
        let Some(form) = FORMS.iter().find(is_its) else {
            if private_keys {
                let Some(end) = private_key(text, prefix.range(), spans) else { return Some(start) };
                from = end;
            }
            continue;
        };
        if form.starts_word && ends_in_word(&text[..start]).unwrap_or(in_word) {
            continue;
        }
        let run =
            text[from..].iter().take_while(|byte| byte.is_ascii_alphanumeric() || form.signs.contains(byte));
        let end = from + run.count();
        let dots = text[from..end].iter().rev().take_while(|byte| **byte == b'.').count();
        let body = &text[from..end - dots];
        let is_token = (form.length.0..=form.length.1).contains(&body.len())
            && looks_issued(body)
            && (prefix.as_bytes() != WEB_TOKEN.as_bytes() || memchr::memmem::find(body, b".eyJ").is_some());
        if is_token {
            let is_label = matches!(text[from - 1], b' ' | b'=' | b'/');
            spans.push(Span { start, secret: if is_label { from } else { start }..end - dots });
        }
        if end == text.len() {
            return Some(start);
        }
        // A long run is looked at once, however many prefixes are in it.
        if is_token || body.len() > GAP {
            from = end;
        }
    }
    None
}

/// Where the end of `text` starts to read like one of the prefixes.
pub fn unfinished_prefix(text: &str) -> Option<usize> {
    prefixes().filter_map(|prefix| cut_short(text, prefix)).min()
}

/// Where the end of `text` starts to read like `whole`, cut short.
pub fn cut_short(text: &str, whole: &str) -> Option<usize> {
    let mut starts = (text.len() + 1).saturating_sub(whole.len())..text.len();
    let (text, whole) = (text.as_bytes(), whole.as_bytes());
    starts.find(|&start| text[start] == whole[0] && whole.starts_with(&text[start..]))
}

/// Whether `text` ends in a letter or digit that is not part of an escape or of a colour; `None` if it is empty.
pub fn ends_in_word(text: &[u8]) -> Option<bool> {
    let (last, before) = text.split_last()?;
    let is_escape = before.ends_with(b"\\") && b"nrt".contains(last);
    let mut parameters =
        before.iter().rev().take(32).skip_while(|byte| byte.is_ascii_digit() || **byte == b';');
    let is_colour = b"mK".contains(last) && parameters.next() == Some(&b'[');
    Some(last.is_ascii_alphanumeric() && !is_escape && !is_colour)
}

/// Tells a token from words, as in `sk-learn-pipeline-notes-2024`.
fn looks_issued(body: &[u8]) -> bool {
    body.split(|byte| b"-_.".contains(byte))
        .any(|part| part.len() >= 24 || (part.len() >= 10 && !part.iter().all(u8::is_ascii_lowercase)))
}

/// Adds each line of base64 in the block that `begin` opens, if that is a private key. Only those go, so a program
/// that mentions the header stays readable. Returns where to go on, unless the block may go on past the end.
fn private_key(text: &[u8], begin: Range<usize>, spans: &mut Vec<Span>) -> Option<usize> {
    let is_label = |byte: &&u8| byte.is_ascii_uppercase() || byte.is_ascii_digit() || **byte == b' ';
    let mut at = begin.end + text[begin.end..].iter().take(LONGEST_LABEL).take_while(is_label).count();
    if at < text.len() && memchr::memmem::find(&text[begin.end..at], b"PRIVATE KEY").is_none() {
        return Some(begin.end);
    }
    let (body, mut last_line) = (at, None);
    while at < text.len() {
        let rest = &text[at..];
        if rest.starts_with(END) || at - last_line.unwrap_or(body) > GAP {
            return Some(last_line.unwrap_or(body));
        }
        let length =
            rest.iter().take_while(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(byte)).count();
        let is_last = || {
            let after = &rest[length..rest.len().min(length + 64)];
            (length >= 8 || rest[..length].ends_with(b"=")) && memchr::memmem::find(after, END).is_some()
        };
        if length >= KEY_LINE || (last_line.is_some() && is_last()) {
            spans.push(Span { start: begin.start, secret: at..at + length });
            last_line = Some(at + length);
        }
        // The letters of an escape are not base64.
        at += match rest {
            [b'\\', b'u', ..] => 6,
            [b'\\', b'n' | b'r' | b't', ..] => 2,
            _ => length.max(1),
        };
    }
    None
}
