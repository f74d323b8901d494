//! Masking keys in text that comes in pieces, wherever the pieces happen to be cut.

use std::collections::HashMap;

use parking_lot::Mutex;

use super::Update;
use super::child::Secrets;
use crate::base::Sink;
use crate::log::{Event, Live};

/// This much of a key's start gives nothing away. Many words end in it, and they should not have to wait.
pub const HARMLESS: usize = 3;

/// One stream of text.
#[derive(Default)]
pub struct Mask {
    /// The end of the text so far, while it may be the start of a key.
    tail: String,
    /// How much of `tail` has been let through.
    shown: usize,
}

impl Mask {
    /// What can be shown now that `piece` has come.
    pub fn feed(&mut self, keys: &Secrets, piece: String) -> String {
        let text = keys.scrub(if self.tail.is_empty() { piece } else { self.tail.clone() + &piece });
        // What was shown is not there if it began a key.
        let same = self.tail[..self.shown].chars().zip(text.chars()).take_while(|(was, is)| was == is);
        let from: usize = same.map(|(letter, _)| letter.len_utf8()).sum();
        let start = keys.unfinished(&text);
        let to = if text.len() - start <= HARMLESS { text.len() } else { start.max(from) };
        (self.tail, self.shown) = (text[start..].to_owned(), to - start);
        if (from, to) == (0, text.len()) { text } else { text[from..to].to_owned() }
    }

    /// What was held back, now that the stream has ended.
    pub fn finish(&mut self) -> String {
        let Self { mut tail, shown } = std::mem::take(self);
        tail.split_off(shown)
    }
}

#[derive(Default)]
struct Streams {
    answer: Mask,
    reasoning: Mask,
    /// The output of each running call.
    calls: HashMap<String, Mask>,
}

/// Passes one session's updates on to `updates`, with `keys` masked in those that stream.
pub fn streams(keys: Secrets, updates: Sink<Update>) -> Sink<Update> {
    let streams = Mutex::new(Streams::default());
    Sink::new(move |update| {
        let mut streams = streams.lock();
        let send = |text: String, live: &dyn Fn(String) -> Live| {
            if !text.is_empty() {
                updates.send(Update::Live(live(text)));
            }
        };
        match update {
            Update::Live(Live::Answer(text)) => return send(streams.answer.feed(&keys, text), &Live::Answer),
            Update::Live(Live::Reasoning(text)) => {
                return send(streams.reasoning.feed(&keys, text), &Live::Reasoning);
            }
            Update::Live(Live::ToolOutput { call, text }) => {
                let text = streams.calls.entry(call.clone()).or_default().feed(&keys, text);
                return send(text, &|text| Live::ToolOutput { call: call.clone(), text });
            }
            Update::Live(Live::Discard) | Update::History(_) => *streams = Streams::default(),
            Update::Record(ref record) => match &record.event {
                // Line mode prints only what has streamed.
                Event::Assistant { .. } => {
                    send(streams.reasoning.finish(), &Live::Reasoning);
                    send(streams.answer.finish(), &Live::Answer);
                }
                Event::ToolUpdated(call) | Event::ToolEnded(call) => drop(streams.calls.remove(&call.id)),
                Event::TurnEnded { .. } => *streams = Streams::default(),
                _ => {}
            },
            _ => {}
        }
        updates.send(update);
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn however_a_text_is_cut_its_keys_are_masked_and_the_rest_comes_through() {
        let keys = Secrets::default();
        ["sk-0123456789s", "钥匙钥匙9876"].into_iter().for_each(|key| keys.add(key));
        let words = ["sk-0123456789s", "钥匙钥匙9876", "sk-0123", "钥匙", "s", "tasks ", "\n", "é"];
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..2000 {
            let text: String = (0..random.usize(..8)).map(|_| words[random.usize(..words.len())]).collect();
            let (mut mask, mut shown, mut rest) = (Mask::default(), String::new(), text.as_str());
            while !rest.is_empty() {
                let piece;
                (piece, rest) = rest.split_at(rest.ceil_char_boundary(random.usize(1..9)));
                shown += &mask.feed(&keys, piece.into());
            }
            shown += &mask.finish();
            // Up to three bytes of a key may come before its mask.
            let whole = keys.scrub(text.clone());
            let parts: Vec<_> = whole.split("[redacted]").map(regex::escape).collect();
            let expected = format!("^{}$", parts.join(r"(s|sk|sk-|钥)?\[redacted\]"));
            assert!(
                shown == whole || regex::Regex::new(&expected).unwrap().is_match(&shown),
                "{text}: {shown}"
            );
        }
    }

    #[test]
    fn a_word_that_ends_as_a_key_begins_does_not_wait() {
        let keys = Secrets::default();
        keys.add("sk-0123456789");
        assert_eq!(Mask::default().feed(&keys, "one task".into()), "one task");
    }
}
