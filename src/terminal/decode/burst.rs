//! Tells a paste without markers from typing. Typed characters are never delayed; an Enter right behind one
//! is held for a moment, to see whether more text follows it.

use std::time::{Duration, Instant};

use super::keys;
use super::paste::{LARGEST_PASTE, pasted};
use crate::terminal::Input;

/// Nobody types two keys this close together.
const GAP: Duration = Duration::from_millis(8);
/// The silence that ends a burst already known to be a paste, which a network may deliver in pieces.
const PASTE_GAP: Duration = Duration::from_millis(40);
/// This much text at once is a paste, even on one line.
const LONG: usize = 1000;
const BREAKS: [char; 2] = ['\r', '\n'];

#[derive(Default)]
pub struct Burst {
    held: String,
    /// When text last arrived, if no other input has since.
    arrived: Option<Instant>,
    /// Whether that text was a lone `!`.
    is_after_mark: bool,
}

impl Burst {
    pub fn push(&mut self, text: &str, now: Instant, inputs: &mut Vec<Input>) {
        let follows_text = self.arrived.is_some_and(|last| now - last < GAP);
        let body = text.trim_end_matches(BREAKS);
        let inside = if follows_text { body } else { body.trim_start_matches(BREAKS) };
        let typed = if !self.held.is_empty() || text.len() >= LONG || inside.contains('\r') {
            0
        } else if follows_text || !body.is_empty() {
            text[body.len()..].find('\r').map_or(text.len(), |enter| body.len() + enter)
        } else {
            text.len()
        };
        // A `!` can run a shell command, so it must be known whether it came alone.
        if std::mem::replace(&mut self.is_after_mark, text == "!") && follows_text {
            inputs.push(Input::Burst);
        }
        for piece in text[..typed].split_inclusive('!') {
            type_keys(piece, inputs);
            if piece.ends_with('!') && (follows_text || text != "!") {
                inputs.push(Input::Burst);
            }
        }
        if self.held.len() <= LARGEST_PASTE {
            self.held.push_str(&text[typed..]);
        }
        self.arrived = (!body.is_empty() || !self.held.is_empty()).then_some(now);
    }

    pub fn deadline(&self) -> Option<Instant> {
        let gap = if self.held.len() > "\r\n".len() { PASTE_GAP } else { GAP };
        self.arrived.filter(|_| !self.held.is_empty()).map(|last| last + gap)
    }

    /// Several lines are one paste, with any line end after them. One line and Enter is a script's prompt.
    pub fn end(&mut self, inputs: &mut Vec<Input>) {
        let Self { held, .. } = std::mem::take(self);
        let body = held.trim_end_matches(BREAKS);
        if held.len() > LARGEST_PASTE {
            inputs.push(Input::PasteTooLarge { limit: LARGEST_PASTE });
        } else if body.contains('\r') {
            inputs.push(pasted(&held));
        } else {
            inputs.extend((!body.is_empty()).then(|| pasted(body)));
            type_keys(&held[body.len()..].replace("\r\n", "\r"), inputs);
        }
    }
}

fn type_keys(text: &str, inputs: &mut Vec<Input>) {
    inputs.extend(text.chars().map(keys::plain).filter(keys::is_real).map(Input::Key));
}
