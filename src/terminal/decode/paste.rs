//! What is common to pastes with markers and without.

use crate::terminal::Input;

pub const LARGEST_PASTE: usize = 64 << 20;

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
