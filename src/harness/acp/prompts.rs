//! The numbers of a session's prompts, and the cursors at which the agent can fork before one.
//!
//! A prompt's `seq` is its place among the user's messages, from 1. ACP forks at a cursor that the agent has
//! announced, anchored before the user's message or after whatever came last before it.

use serde_json::{Value, json};

use super::fields::text;

#[derive(Default)]
pub struct Prompts {
    /// The `seq` of the newest.
    pub count: u64,
    /// The anchor just after the newest message or call, unless a prompt has come since.
    end: Option<Value>,
    /// The anchors that lie just before each prompt.
    anchors: Vec<(Value, u64)>,
    cursors: Vec<Cursor>,
}

struct Cursor {
    id: String,
    anchor: Value,
    can_fork: bool,
}

impl Prompts {
    /// Numbers the next prompt. `message` is the agent's id for it, which only a replay gives.
    pub fn add(&mut self, message: Option<&str>) -> u64 {
        self.count += 1;
        let before = message.map(|id| json!(["user_message", id, "before"]));
        self.anchors.extend(before.into_iter().chain(self.end.take()).map(|anchor| (anchor, self.count)));
        self.count
    }

    pub fn observe(&mut self, kind: &str, update: &Value) {
        let (entity, id) = match kind {
            "agent_message_chunk" => ("agent_message", &update["messageId"]),
            "agent_thought_chunk" => ("agent_thought", &update["messageId"]),
            "tool_call" => ("tool_call", &update["toolCallId"]),
            "cursor_update" => return self.update_cursor(update),
            _ => return,
        };
        if id.is_string() && self.end.as_ref().is_none_or(|end| end[0] != entity || end[1] != *id) {
            self.end = Some(json!([entity, id, "after"]));
        }
    }

    fn update_cursor(&mut self, update: &Value) {
        let Some(id) = text(&update["cursorId"]) else { return };
        let at = self.cursors.iter().rposition(|cursor| cursor.id == id).unwrap_or_else(|| {
            let anchor = &update["anchor"];
            let entity = if anchor["type"] == "tool_call" { "toolCallId" } else { "messageId" };
            let anchor = json!([anchor["type"], anchor[entity], anchor["position"]]);
            self.cursors.push(Cursor { id, anchor, can_fork: false });
            self.cursors.len() - 1
        });
        if let Some(capabilities) = update.get("capabilities") {
            self.cursors[at].can_fork = capabilities["fork"].is_object();
        }
    }

    /// The id of a cursor at which a fork has all that came before prompt `seq`, and nothing else.
    pub fn cursor_before(&self, seq: u64) -> Option<&str> {
        let anchors: Vec<_> =
            self.anchors.iter().filter(|(_, prompt)| *prompt == seq).map(|(anchor, _)| anchor).collect();
        let cursor =
            self.cursors.iter().find(|cursor| cursor.can_fork && anchors.contains(&&cursor.anchor))?;
        Some(&cursor.id)
    }
}
