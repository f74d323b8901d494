//! The JSON that scripts read. Fields may be added; those that exist never change.

use serde_json::{Value, json};

use crate::cli::headless::Outcome;
use crate::log::{Event, Record, Tokens, ToolStatus};

pub const VERSION: u32 = 1;

#[derive(Default)]
pub struct Envelopes {
    /// Numbers the records of an agent that has no log of its own.
    next_seq: u64,
    usage: Option<Tokens>,
    pub saw_turn: bool,
}

impl Envelopes {
    pub fn of_record(&mut self, session: &str, record: &Record) -> Option<Value> {
        let seq = record.seq.unwrap_or(self.next_seq);
        self.next_seq = seq.saturating_add(1);
        let (kind, fields) = match &record.event {
            Event::TurnStarted => {
                self.saw_turn = true;
                return None;
            }
            Event::Assistant { text, usage, .. } => {
                usage.iter().for_each(|usage| self.count(usage));
                ("assistant", json!({ "text": (!text.is_empty()).then_some(text)?, "usage": usage }))
            }
            Event::ToolStarted(call) => {
                let input = call.input.read();
                let arguments = serde_json::from_str(&input).unwrap_or_else(|_| Value::from(&*input));
                let name = call.name.as_ref().map_or_else(|| json!(call.kind), |name| json!(name));
                (
                    "tool-call",
                    json!({ "name": name, "callId": call.id, "title": call.title, "arguments": arguments }),
                )
            }
            Event::ToolEnded(call) => {
                let failed = call.status == ToolStatus::Failed;
                let fields = json!({ "callId": call.id, "failed": failed, "exitCode": call.exit_code, "output": call.output });
                ("tool-result", fields)
            }
            _ => return None,
        };
        Some(joined(json!({ "v": VERSION, "type": kind, "seq": seq, "sessionId": session }), fields))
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
