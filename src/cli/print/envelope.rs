//! The JSON that scripts read. Fields may be added; those that exist never change.

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::cli::headless::Outcome;
use crate::log::{Event, Record, Tokens, ToolCall, ToolStatus};

pub const VERSION: u32 = 1;

#[derive(Default)]
pub struct Envelopes {
    /// Numbers the records of an agent that has no log of its own.
    next_seq: u64,
    /// The running calls whose `tool-call` has been written.
    announced: HashSet<String>,
    usage: Option<Tokens>,
    pub saw_turn: bool,
}

impl Envelopes {
    pub fn of_record(&mut self, session: &str, record: &Record) -> Vec<Value> {
        let mut said = Vec::new();
        match &record.event {
            Event::TurnStarted => self.saw_turn = true,
            Event::Assistant { text, usage, .. } => {
                usage.iter().for_each(|usage| self.count(usage));
                if !text.is_empty() {
                    said.push(("assistant", json!({ "text": text, "usage": usage })));
                }
            }
            // An ACP agent may name a call before the model has written its arguments.
            Event::ToolStarted(call) if record.seq.is_none() && call.name.as_ref() == Some(&call.title) => {}
            Event::ToolStarted(call) | Event::ToolUpdated(call) if call.status == ToolStatus::Running => {
                said.extend(self.announced.insert(call.id.clone()).then(|| call_fields(call)));
            }
            Event::ToolEnded(call) => {
                // It may also first mention a call as it ends.
                if !self.announced.remove(&call.id) && record.seq.is_none() {
                    said.push(call_fields(call));
                }
                let failed = call.status == ToolStatus::Failed;
                let fields = json!({ "callId": call.id, "failed": failed, "exitCode": call.exit_code, "output": call.output });
                said.push(("tool-result", fields));
            }
            _ => {}
        }
        let envelope = |(kind, fields)| {
            let seq = record.seq.unwrap_or(self.next_seq);
            self.next_seq = seq.saturating_add(1);
            joined(json!({ "v": VERSION, "type": kind, "seq": seq, "sessionId": session }), fields)
        };
        said.into_iter().map(envelope).collect()
    }

    pub fn result(&self, session: &str, outcome: &Outcome, answer: &str) -> Value {
        let (reason, message) = match outcome {
            Outcome::Completed => ("completed", None),
            Outcome::Failed(message) => ("failed", Some(message)),
            Outcome::NeedsPerson(message) => ("interaction-required", Some(message)),
            Outcome::Cancelled => ("cancelled", None),
        };
        let answer = Some(answer).filter(|answer| !answer.is_empty());
        let fields = json!({ "message": message, "answer": answer, "usage": self.usage });
        joined(json!({ "v": VERSION, "type": "result", "sessionId": session, "reason": reason }), fields)
    }

    fn count(&mut self, more: &Tokens) {
        let total = self.usage.get_or_insert_default();
        total.input = total.input.saturating_add(more.input);
        total.output = total.output.saturating_add(more.output);
        total.cached = total.cached.saturating_add(more.cached);
    }
}

fn call_fields(call: &ToolCall) -> (&'static str, Value) {
    let input = call.input.read();
    let arguments = serde_json::from_str(&input).unwrap_or_else(|_| Value::from(&*input));
    let name = call.name.as_ref().map_or_else(|| json!(call.kind), |name| json!(name));
    ("tool-call", json!({ "name": name, "callId": call.id, "title": call.title, "arguments": arguments }))
}

/// `envelope` with those of `fields` that have a value.
fn joined(mut envelope: Value, fields: Value) -> Value {
    if let (Value::Object(envelope), Value::Object(fields)) = (&mut envelope, fields) {
        envelope.extend(fields.into_iter().filter(|(_, value)| !value.is_null()));
    }
    envelope
}

/// JSON allows C1 controls and Unicode line ends as they are, but terminals and line splitters act on them.
pub fn line(value: &Value) -> String {
    let mut line = String::new();
    for letter in value.to_string().chars() {
        match letter {
            '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' => line += &format!("\\u{:04x}", u32::from(letter)),
            _ => line.push(letter),
        }
    }
    line + "\n"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_that_is_first_mentioned_as_it_ends_still_comes_before_its_result() {
        let call = ToolCall { id: "c1".into(), status: ToolStatus::Done, ..ToolCall::default() };
        let written = Envelopes::default().of_record("s", &Record::now(Event::ToolEnded(call.into())));
        let order: Value =
            written.iter().map(|line| json!([line["type"], line["seq"], line["callId"]])).collect();
        assert_eq!(order, json!([["tool-call", 0, "c1"], ["tool-result", 1, "c1"]]));
    }
}
