//! What is common to pastes with markers and without.

use super::keys;
use super::sequence::{self, Parsed};
use crate::terminal::Input;

pub const LARGEST_PASTE: usize = 64 << 20;
/// No key's sequence is longer.
const LONGEST_KEY: usize = 32;

/// A paste that came between markers. With extended keys, tmux passes its characters on as if they were typed, so
/// line breaks and tabs can arrive as key sequences. Any other sequence is part of the text.
pub fn bracketed(text: &str) -> Input {
    if !text.contains('\x1b') {
        return pasted(text);
    }
    let (mut decoded, mut rest) = (String::with_capacity(text.len()), text);
    while let Some(start) = rest.find("\x1b[") {
        decoded.push_str(&rest[..start]);
        rest = &rest[start..];
        let (character, length) = encoded_character(rest.as_bytes()).unwrap_or(('\x1b', 1));
        decoded.push(character);
        rest = &rest[length..];
    }
    pasted(&(decoded + rest))
}

/// The character that `bytes` start by naming, in kitty's form or xterm's, and the length of that.
fn encoded_character(bytes: &[u8]) -> Option<(char, usize)> {
    let (Parsed::Input(Input::Key(key)), length) = sequence::parse(&bytes[..bytes.len().min(LONGEST_KEY)])?
    else {
        return None;
    };
    let names_character = bytes[length - 1] == b'u' || bytes.starts_with(b"\x1b[27;");
    if names_character { Some((keys::character(key)?, length)) } else { None }
}

/// A paste of `text`, with each kind of line break as `\n`.
pub fn pasted(text: &str) -> Input {
    let mut lines = text.split('\r');
    let mut whole = String::with_capacity(text.len());
    whole.extend(lines.next());
    for line in lines {
        whole.push('\n');
        whole.push_str(line.strip_prefix('\n').unwrap_or(line));
    }
    Input::Paste(whole)
}
