//! OSC sequences: the window's title, desktop notifications and the clipboard.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::Capabilities;

const LONGEST_TEXT: usize = 200;

/// Makes text that cannot end the sequence it is put in.
fn escape(text: &str) -> String {
    crate::render::sanitize(text).replace(['\n', '\t'], " ").chars().take(LONGEST_TEXT).collect()
}

pub fn title(text: &str) -> String {
    format!("\x1b]2;{}\x1b\\", escape(text))
}

/// A desktop notification in the terminal's own dialect.
pub fn notification(text: &str, capabilities: &Capabilities) -> String {
    let text = escape(text);
    if capabilities.is_any_of(&["kitty"]) {
        return format!("\x1b]99;;dtui: {text}\x1b\\");
    }
    if capabilities.is_any_of(&["vte", "foot", "rxvt"]) {
        return format!("\x1b]777;notify;dtui;{}\x1b\\", text.replace(';', ","));
    }
    // The name in front also keeps a leading number from being read as a subcommand.
    let sequence = format!("\x1b]9;dtui: {text}\x1b\\");
    if capabilities.is_any_of(&["tmux"]) {
        format!("\x1bPtmux;{}\x1b\\", sequence.replace('\x1b', "\x1b\x1b"))
    } else {
        sequence
    }
}

pub fn clipboard(text: &str) -> String {
    format!("\x1b]52;c;{}\x1b\\", STANDARD.encode(text))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_title_cannot_escape_its_sequence() {
        assert_eq!(super::title("a\x07\x1b\\\x1b[2Jb\u{9c}\nc"), "\x1b]2;ab c\x1b\\");
    }
}
