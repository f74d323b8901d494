//! What a dry run of Lua is given: a recorded session, and one plugin on its own.

use std::path::Path;

use anyhow::{Context, anyhow};
use serde_json::{Value, json};

use crate::script::plugins::check_name;
use crate::script::{Options, Stage};

pub const SAMPLE: &str = include_str!("../../runtime/dtui/templates/session.jsonl");

/// Each line is an event, or a fact: `{"fact": "title", "value": "…"}`.
pub fn read_log(text: &str) -> anyhow::Result<Stage> {
    let mut stage = Stage::default();
    for (line, number) in text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty()) {
        let place = || format!("line {number}");
        let entry: Value = serde_json::from_str(line).with_context(place)?;
        match entry["fact"].as_str() {
            Some(name) => drop(stage.facts.insert(name.to_owned(), entry["value"].clone())),
            None => stage.records.push(serde_json::from_value(entry).with_context(place)?),
        }
    }
    Ok(stage)
}

/// The name given, or else the last part of `source`.
pub fn plugin_name(given: Option<String>, source: &str) -> anyhow::Result<String> {
    let last =
        source.trim_end_matches('/').rsplit(['/', ':', std::path::MAIN_SEPARATOR]).next().unwrap_or_default();
    let name = given.unwrap_or_else(|| last.trim_end_matches(".git").trim_start_matches("dtui-").to_owned());
    check_name(&name).map_err(|why| anyhow!("{why} (--name gives another)"))?;
    Ok(name)
}

/// Options for the defaults and one plugin, and nothing else.
pub fn plugin_alone(options: &Options, name: &str, folder: &Path, allow: &[String]) -> Options {
    let flags = json!({ "plugins": { name: { "path": folder.to_string_lossy(), "allow": allow } } });
    Options { clean: true, flags, ..options.clone() }
}
