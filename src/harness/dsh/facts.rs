//! dsh's projections, commands and jobs as facts.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::Value;

use super::events;
use crate::log::{AgentCommand, Fact, Goal, ImageLimits, Job, Model, Todo, Usage, UsageShare};

#[derive(Default)]
pub struct Projections {
    /// How recent each value is: they come by two streams that are not ordered against each other.
    seqs: HashMap<String, i64>,
    usage: Usage,
}

impl Projections {
    /// The fact that changes when `key` has `value` as of `seq`.
    pub fn update(&mut self, key: &str, value: &Value, seq: i64) -> Option<Fact> {
        let known = self.seqs.entry(key.to_owned()).or_insert(seq);
        if seq < *known {
            return None;
        }
        *known = seq;
        Some(match key {
            "title" => Fact::Title(text(value)),
            "modelSelection" => Fact::Model(Some(model(&value["next"])?)),
            "permissions" => Fact::Permission(text(&value["currentValue"])),
            // `pending` means that the mode flips at the next step, which is what the user asked for.
            "plan" => Fact::Planning((value["active"] == true) != (value["pending"] == true)),
            "todos" => Fact::Todos(items(value).filter_map(todo).collect()),
            "goal" => Fact::Goal(goal(value.get("goal").unwrap_or(value))),
            "imageLimits" => Fact::ImageLimits(value.is_object().then(|| image_limits(value))),
            _ => return self.update_usage(key, value),
        })
    }

    fn update_usage(&mut self, key: &str, value: &Value) -> Option<Fact> {
        let mut usage = self.usage.clone();
        match key {
            "tokenUsage" => {
                let tokens = events::Usage::deserialize(value).ok().map(Into::into);
                usage.tokens = tokens.filter(|tokens| *tokens != Default::default());
            }
            "dtuiModelUsage" => usage.models = Deserialize::deserialize(value).unwrap_or_default(),
            "contextPressure" => {
                usage.used = value["projectedTokens"].as_u64().or(value["pressureTokens"].as_u64());
                // Views divide one by the other, and dsh knows the window before it has measured anything.
                usage.limit = usage.used.and(value["contextWindow"].as_u64());
            }
            "contextBreakdown" => {
                let shares =
                    [("system", "systemTokens"), ("tools", "toolsTokens"), ("messages", "messageTokens")];
                let share = |(name, key): (&str, &str)| {
                    Some(UsageShare {
                        name: name.into(),
                        tokens: value[key].as_u64().filter(|tokens| *tokens > 0)?,
                    })
                };
                usage.breakdown = shares.into_iter().filter_map(share).collect();
            }
            _ => {}
        }
        (usage != self.usage).then(|| {
            self.usage = usage.clone();
            Fact::Usage(usage)
        })
    }
}

pub fn text(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}

/// The items of an array; none for anything else.
pub fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

pub fn model(selection: &Value) -> Option<Model> {
    let (provider, effort) = (text(&selection["provider"]), text(&selection["reasoningEffort"]));
    Some(Model { provider, id: text(&selection["model"])?, effort })
}

pub fn todo(todo: &Value) -> Option<Todo> {
    Some(Todo { text: text(&todo["content"])?, status: Deserialize::deserialize(&todo["status"]).ok()? })
}

pub fn goal(goal: &Value) -> Option<Goal> {
    Some(Goal { objective: text(&goal["objective"])?, status: text(&goal["phase"])? })
}

fn image_limits(limits: &Value) -> ImageLimits {
    ImageLimits {
        count: Deserialize::deserialize(&limits["maxImagesPerMessage"]).ok(),
        bytes_each: limits["maxImageBytes"].as_u64(),
        bytes_total: limits["maxMessageImageBytes"].as_u64(),
        media_types: items(&limits["mediaTypes"]).filter_map(text).collect(),
    }
}

pub fn commands(commands: &Value, skills: &Value) -> Vec<AgentCommand> {
    let command = |entry: &Value, hint, as_prompt| {
        let description = text(&entry["description"]).unwrap_or_default();
        let name = text(&entry["name"])?;
        Some(AgentCommand { has_request: name == "goal", name, description, hint, as_prompt })
    };
    // `/export` only tells a browser to download.
    let commands = items(commands).filter(|entry| entry["name"] != "export");
    let commands = commands.filter_map(|entry| command(entry, text(&entry["input"]["hint"]), false));
    commands
        .chain(items(&skills["skills"]).filter_map(|skill| command(skill, Some("task".into()), true)))
        .collect()
}

pub fn job(row: &Value) -> Option<Job> {
    let status = text(&row["status"])?;
    Some(Job {
        id: text(&row["id"])?,
        label: text(&row["label"])?,
        owner: text(&row["owner"]),
        running: status == "running" || status == "stopping",
        detail: text(&row["detail"]).or(text(&row["progress"])),
        status,
    })
}

/// The text in an item of `job/follow`.
pub fn job_output(item: &Value) -> String {
    items(&item["chunks"]).filter_map(|chunk| chunk["text"].as_str()).collect()
}
