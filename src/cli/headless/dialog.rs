//! Lua's `pick`, `prompt` and `confirm`, as questions that can be answered with a line.

use serde_json::Value;

use crate::engine::{Call, ReplyTo};
use crate::log::{Answer, Question, QuestionOption};

pub struct Dialog {
    pub reply_to: ReplyTo,
    pub question: Question,
    /// What each option stands for.
    items: Vec<Value>,
}

impl Dialog {
    /// `None` unless `call` opens one of the dialogs' panels. What a masked prompt takes must not be echoed.
    pub fn of(call: &Call) -> Option<Self> {
        let props = &call.args["props"];
        let free = match call.args["name"].as_str()? {
            "picker" => false,
            "prompt" if props["masked"] != true => true,
            _ => return None,
        };
        let items = props["items"].as_array().cloned().unwrap_or_default();
        let words = |value: &Value| value.as_str().map(str::to_owned);
        let option = |item: &Value| QuestionOption {
            label: words(item).or(words(&item["label"])).unwrap_or_else(|| item.to_string()),
            description: words(&item["detail"]),
        };
        let lines = ["error", "title", "text"].into_iter().filter_map(|name| props[name].as_str());
        let question = Question {
            text: lines.collect::<Vec<_>>().join("\n"),
            options: items.iter().map(option).collect(),
            free,
            ..Question::default()
        };
        Some(Self { reply_to: call.reply_to, question, items })
    }

    /// What Lua gets for `answer`. It is nil for a dialog that was dismissed.
    pub fn result(self, answer: Answer) -> Value {
        let Answer::Questions(mut replies) = answer else { return Value::Null };
        let reply = replies.pop().unwrap_or_default();
        let mut options = self.question.options.iter().zip(self.items);
        let chosen = options.find(|(option, _)| reply.selected.contains(&option.label));
        chosen.map_or(reply.custom.into(), |(_, item)| item)
    }
}
