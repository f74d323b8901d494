//! Session updates in dtui's own words. Nothing here does I/O.

use serde::Deserialize;
use serde_json::Value;

use super::calls::Calls;
use super::fields::{block_text, items, text};
use super::prompts::Prompts;
use crate::harness::Update;
use crate::harness::child::Secrets;
use crate::log::{
    AgentCommand, Event, Fact, Goal, Image, Level, Live, Record, Subagent, Todo, TodoStatus, Topic,
};

/// How text begins that Gemini CLI or Claude Code wrote itself, and replays as the user's or the model's.
const INJECTED: [&str; 4] =
    ["<session_context>", "[Function Response: ", "[Function Call: ", "[Request interrupted by user"];

#[derive(Default)]
pub struct Translator {
    /// A key that came in several chunks is found only once they are joined.
    pub keys: Secrets,
    pub calls: Calls,
    pub prompts: Prompts,
    /// What has streamed since the last finished message.
    answer: String,
    reasoning: String,
    /// A replayed message of the user's that may have more chunks.
    user: Option<(String, Vec<Image>)>,
    /// The `messageId` of the last chunk of an answer or of a user's message.
    message: Option<String>,
    out: Vec<Update>,
}

impl Translator {
    pub fn new(keys: Secrets) -> Self {
        Self { calls: Calls::new(keys.clone()), keys, ..Self::default() }
    }

    pub fn take(&mut self) -> Vec<Update> {
        std::mem::take(&mut self.out)
    }

    fn log(&mut self, event: Event) {
        self.out.push(Update::Record(Record::now(event)));
    }

    fn fact(&mut self, fact: Fact) {
        self.out.push(Update::Fact(fact));
    }

    /// Updates of an unknown kind are ignored.
    pub fn update(&mut self, kind: &str, update: &Value) {
        match kind {
            "user_message_chunk" => self.user_chunk(update),
            "agent_message_chunk" => self.answer_chunk(update),
            "agent_thought_chunk" => self.thought_chunk(update),
            "tool_call" | "tool_call_update" => self.call(update),
            "plan" => self.fact(Fact::Todos(items(&update["entries"]).iter().filter_map(todo).collect())),
            "available_commands_update" => {
                self.fact(Fact::AgentCommands(
                    items(&update["availableCommands"]).iter().filter_map(command).collect(),
                ));
            }
            "notice" => {
                let level = Level::deserialize(&update["severity"]).unwrap_or_default();
                let parts: Vec<_> =
                    [&update["title"], &update["description"]].into_iter().filter_map(text).collect();
                self.end_message();
                self.log(Event::Notice { level, text: parts.join(": ").into() });
            }
            _ => {}
        }
        self.prompts.observe(kind, update);
    }

    /// The facts that ACP has no update for, from `_meta.dtui`.
    pub fn extension(&mut self, facts: &Value) {
        if let Some(goal) = facts.get("goal") {
            let goal = text(&goal["objective"]).zip(text(&goal["status"]));
            self.fact(Fact::Goal(goal.map(|(objective, status)| Goal { objective, status })));
        }
        let count = |name: &str| u32::deserialize(&facts["inventory"][name]).ok();
        if let Some((skills, tools)) = count("skills").zip(count("tools")) {
            self.fact(Fact::Inventory { skills, tools, root: text(&facts["inventory"]["root"]) });
        }
        if let Ok(subagents) = Vec::<Subagent>::deserialize(&facts["subagents"]) {
            self.fact(Fact::Subagents(subagents));
        }
        if let Some((key, text)) = text(&facts["activity"]["key"]).zip(text(&facts["activity"]["text"])) {
            self.log(Event::Activity { topic: Topic::Subagent, key, text });
        }
        items(&facts["stale"]).iter().filter_map(text).for_each(|method| self.fact(Fact::Stale(method)));
    }

    fn user_chunk(&mut self, update: &Value) {
        let (content, message) = (&update["content"], text(&update["messageId"]));
        let is_image = content["type"] == "image";
        // Agents that give no ids replay each message as one chunk.
        let continues = if message.is_some() { message == self.message } else { is_image };
        if self.user.is_none() || !continues {
            self.end_message();
        }
        self.message = message;
        let (words, images) = self.user.get_or_insert_default();
        if is_image {
            let (media_type, data) =
                (text(&content["mimeType"]).unwrap_or_default(), text(&content["data"]).unwrap_or_default());
            images.push(Image { name: "image".into(), media_type, data: data.into(), attachment: None });
        } else {
            words.push_str(&block_text(content));
        }
    }

    fn answer_chunk(&mut self, update: &Value) {
        let (chunk, message) = (block_text(&update["content"]), text(&update["messageId"]));
        if chunk.is_empty() || (chunk.starts_with(INJECTED[2]) && chunk.ends_with(']')) {
            return;
        }
        if self.user.is_some() || (!self.answer.is_empty() && message != self.message) {
            self.end_message();
        }
        self.message = message;
        self.answer.push_str(&chunk);
        self.out.push(Update::Live(Live::Answer(chunk)));
    }

    fn thought_chunk(&mut self, update: &Value) {
        let chunk = block_text(&update["content"]);
        if chunk.is_empty() {
            return;
        }
        if self.user.is_some() || !self.answer.is_empty() {
            self.end_message();
        }
        self.reasoning.push_str(&chunk);
        self.out.push(Update::Live(Live::Reasoning(chunk)));
    }

    pub fn call(&mut self, update: &Value) {
        if !self.calls.knows(update) {
            self.end_message();
        }
        self.out.extend(self.calls.upsert(update));
    }

    /// Ends the message that is streaming.
    pub fn end_message(&mut self) {
        if let Some((words, images)) = self.user.take() {
            if INJECTED.iter().any(|start| words.starts_with(start)) {
                self.log(Event::Context { source: "agent".into(), summary: None, text: words.into() });
            } else {
                let seq = Some(self.prompts.add(self.message.as_deref()));
                let event = Event::User { prompt: None, text: words.into(), images };
                self.out.push(Update::Record(Record { seq, ..Record::now(event) }));
            }
        }
        if !(self.answer.is_empty() && self.reasoning.is_empty()) {
            let [text, reasoning] = [&mut self.answer, &mut self.reasoning]
                .map(|text| self.keys.scrub(std::mem::take(text)).into());
            self.log(Event::Assistant { text, reasoning, usage: None });
        }
    }

    /// Ends a turn or a replay: nothing is left streaming or running.
    pub fn finish(&mut self) {
        self.end_message();
        self.out.extend(self.calls.finish());
    }
}

/// Whether the parameters of a `session/update` have the least that it takes to show one.
pub fn is_readable(params: &Value) -> bool {
    let update = &params["update"];
    let content = &update["content"];
    params["sessionId"].is_string()
        && match update["sessionUpdate"].as_str() {
            Some("user_message_chunk" | "agent_message_chunk" | "agent_thought_chunk") => {
                content["text"].is_string() || content["type"].as_str().is_some_and(|kind| kind != "text")
            }
            Some("tool_call" | "tool_call_update") => text(&update["toolCallId"]).is_some(),
            kind => kind.is_some(),
        }
}

pub fn todo(entry: &Value) -> Option<Todo> {
    let status = TodoStatus::deserialize(&entry["status"]).unwrap_or(TodoStatus::Pending);
    Some(Todo { text: text(&entry["content"])?, status })
}

fn command(command: &Value) -> Option<AgentCommand> {
    Some(AgentCommand {
        has_request: false,
        name: text(&command["name"])?.trim_start_matches('/').into(),
        description: text(&command["description"]).unwrap_or_default(),
        hint: text(&command["input"]["hint"]),
        as_prompt: command["_meta"]["dtui"]["run"] != true,
    })
}
