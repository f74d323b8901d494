//! Masking keys in a session's updates, and in text that comes in pieces, wherever those happen to be cut.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

use super::Update;
use super::child::{Secrets, ends_in_word, env_files};
use crate::base::Sink;
use crate::log::{Event, Live, Record, Text, ToolCall, ToolStatus};

/// This much of a key's start gives nothing away. Many words end in it, and they should not have to wait.
pub const HARMLESS: usize = 3;

/// No token or private key is longer, so no more than this waits for its end.
const MOST_HELD: usize = 64 << 10;

/// One stream of text.
#[derive(Default)]
pub struct Mask {
    /// The end of the text so far, while it may be the start of a key.
    tail: String,
    /// How much of `tail` has been let through.
    shown: usize,
    /// Whether `tail` goes on from a letter or a digit.
    in_word: bool,
}

impl Mask {
    /// What can be shown now that `piece` has come.
    pub fn feed(&mut self, keys: &Secrets, piece: String) -> String {
        let is_overlong = self.tail.len() > MOST_HELD;
        self.tail.push_str(&piece);
        let mut ready = self.release(keys, is_overlong);
        if self.tail.len() <= HARMLESS {
            ready.push_str(&self.tail[self.shown..]);
            self.shown = self.tail.len();
        }
        ready
    }

    /// What was held back, now that the stream has ended.
    pub fn finish(&mut self, keys: &Secrets) -> String {
        std::mem::take(self).release(keys, true)
    }

    /// How many bytes of what it was fed have not been let through.
    pub fn held(&self) -> usize {
        self.tail.len() - self.shown
    }

    fn release(&mut self, keys: &Secrets, is_last: bool) -> String {
        let (mut ready, length) = keys.mask_start(&self.tail, self.in_word, is_last);
        // What was shown is not there if it began a key.
        let same = self.tail[..self.shown].chars().zip(ready.chars()).take_while(|(was, is)| was == is);
        let repeated: usize = same.map(|(letter, _)| letter.len_utf8()).sum();
        ready.drain(..repeated);
        self.in_word = ends_in_word(&self.tail.as_bytes()[..length]).unwrap_or(self.in_word);
        self.shown = self.shown.saturating_sub(length);
        self.tail.drain(..length);
        ready
    }
}

/// Masks all the text of a record.
pub fn record(keys: &Secrets, record: &mut Record) {
    match &mut record.event {
        Event::User { text, .. } | Event::Context { text, .. } | Event::Notice { text, .. } => {
            mask_text(keys, text)
        }
        Event::Assistant { text, reasoning, .. } => {
            mask_text(keys, text);
            mask_text(keys, reasoning);
        }
        Event::ToolStarted(call) | Event::ToolUpdated(call) | Event::ToolEnded(call) => {
            let call = Arc::make_mut(call);
            for text in call.result.iter_mut().chain([&mut call.output, &mut call.stderr]) {
                mask_text(keys, text);
            }
            for answer in call.questions.iter_mut().filter_map(|question| question.answer.as_mut()) {
                mask_string(keys, answer);
            }
        }
        Event::TurnEnded { error: Some(text), .. } | Event::Activity { text, .. } => mask_string(keys, text),
        Event::TurnStarted | Event::TurnEnded { .. } => {}
    }
    mask_input(keys, record);
}

/// A backend keeps what a call asks for as an approval must show it. Elsewhere it is masked like any other text.
fn mask_input(keys: &Secrets, record: &mut Record) {
    let (Event::ToolStarted(call) | Event::ToolUpdated(call) | Event::ToolEnded(call)) = &mut record.event
    else {
        return;
    };
    mask_call(keys, Arc::make_mut(call));
}

fn mask_call(keys: &Secrets, call: &mut ToolCall) {
    mask_string(keys, &mut call.title);
    if let Some(description) = &mut call.description {
        mask_string(keys, description);
    }
    if let Some(masked) = keys.mask_json(&call.input.read()) {
        call.input = masked.into();
    }
    for text in call.diffs.iter_mut().flat_map(|diff| diff.old.iter_mut().chain([&mut diff.new])) {
        mask_text(keys, text);
    }
    let plan = call.plan.iter_mut().map(|plan| &mut plan.text);
    for text in plan.chain(call.subagent.iter_mut().map(|subagent| &mut subagent.prompt)) {
        mask_text(keys, text);
    }
    let todos = call.todos.iter_mut().flatten().map(|todo| &mut todo.text);
    let questions = call.questions.iter_mut().map(|question| &mut question.text);
    for text in todos.chain(questions).chain(call.goal.iter_mut().map(|goal| &mut goal.objective)) {
        mask_string(keys, text);
    }
}

fn mask_string(keys: &Secrets, text: &mut String) {
    *text = keys.scrub(std::mem::take(text));
}

fn mask_text(keys: &Secrets, text: &mut Text) {
    if let Some(masked) = keys.mask(&text.read()) {
        *text = masked.into();
    }
}

#[derive(Default)]
struct Streams {
    answer: Mask,
    reasoning: Mask,
    /// The output of each running call.
    calls: HashMap<String, Mask>,
}

/// Passes one session's updates on to `updates`, with `keys` masked in those that stream, and in the input of calls.
pub fn streams(keys: Secrets, updates: Sink<Update>) -> Sink<Update> {
    let streams = Mutex::new(Streams::default());
    Sink::new(move |mut update| {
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
                env_files::refresh();
                let text = streams.calls.entry(call.clone()).or_default().feed(&keys, text);
                return send(text, &|text| Live::ToolOutput { call: call.clone(), text });
            }
            Update::Live(Live::Call(ref mut call)) => mask_call(&keys, Arc::make_mut(call)),
            Update::Live(Live::Discard) => *streams = Streams::default(),
            Update::History(ref mut records) | Update::Earlier(ref mut records) => {
                for record in records {
                    mask_input(&keys, record);
                }
                if matches!(update, Update::History(_)) {
                    *streams = Streams::default();
                }
            }
            Update::Record(ref mut record) => {
                mask_input(&keys, record);
                match &mut record.event {
                    // Line mode prints only what has streamed.
                    Event::Assistant { .. } => {
                        send(streams.reasoning.finish(&keys), &Live::Reasoning);
                        send(streams.answer.finish(&keys), &Live::Answer);
                    }
                    Event::ToolStarted(call) | Event::ToolUpdated(call) | Event::ToolEnded(call) => {
                        streams.calls.remove(&call.id);
                        // What streams next goes on from this output.
                        if call.status == ToolStatus::Running && !call.output.is_empty() {
                            let mask = streams.calls.entry(call.id.clone()).or_default();
                            let output = mask.feed(&keys, call.output.read().into_owned());
                            Arc::make_mut(call).output = Text::transient(output);
                        }
                    }
                    Event::TurnEnded { .. } => *streams = Streams::default(),
                    _ => {}
                }
            }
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
        let token = format!("ghp_{}", "a1".repeat(18));
        let key =
            format!("-----BEGIN PRIVATE KEY-----\n{}\nQk==\n-----END PRIVATE KEY-----\n", "Qk+/".repeat(16));
        let words =
            ["sk-0123456789s", "钥匙钥匙9876", "sk-0123", "钥匙", "s", "tasks ", "\n", "é", &token, &key];
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..2000 {
            let text: String = (0..random.usize(..8)).map(|_| words[random.usize(..words.len())]).collect();
            let (mut mask, mut shown, mut rest) = (Mask::default(), String::new(), text.as_str());
            while !rest.is_empty() {
                let piece;
                (piece, rest) = rest.split_at(rest.ceil_char_boundary(random.usize(1..9)));
                shown += &mask.feed(&keys, piece.into());
            }
            shown += &mask.finish(&keys);
            // Up to three bytes of a key may come before its mask.
            let whole = keys.scrub(text.clone());
            let parts: Vec<_> = whole.split("[redacted]").map(regex::escape).collect();
            let expected = format!("^{}$", parts.join(r"(s|sk|sk-|钥|g|gh|ghp)?\[redacted\]"));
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
