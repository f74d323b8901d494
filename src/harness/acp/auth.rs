//! The agent's ways to sign in: the question that offers them, and the login program of one.

use std::collections::BTreeMap;

use serde_json::Value;
use tokio::process::Command;

use super::fields::{items, text};
use crate::harness::{Login, path_text};
use crate::log::{Answer, AskKind, Question, QuestionOption};
use crate::tr;

pub fn question(agent: &str, methods: &[Value]) -> AskKind {
    let option = |method| QuestionOption { label: label(method), description: text(&method["description"]) };
    AskKind::Questions(vec![Question {
        id: "method".into(),
        header: Some(tr!("Sign in")),
        text: tr!("How do you want to sign in to %s?", agent),
        options: methods.iter().map(option).collect(),
        ..Question::default()
    }])
}

pub fn chosen(methods: &[Value], answer: Option<Answer>) -> Option<&Value> {
    let answer = answer?;
    methods.iter().find(|method| answer.selects(&label(method)))
}

/// The program is always the one that the user configured; a method only adds to its arguments and environment.
/// The result has no `ask` yet.
pub fn login(command: &Command, mut env: BTreeMap<String, String>, method: &Value) -> Result<Login, String> {
    let command = command.as_std();
    let mut argv = Vec::new();
    for word in std::iter::once(command.get_program()).chain(command.get_args()) {
        argv.push(path_text(word.as_ref())?.to_owned());
    }
    argv.extend(items(&method["args"]).iter().filter_map(text));
    for (name, value) in method["env"].as_object().into_iter().flatten() {
        if let Some(value) = value.as_str() {
            env.insert(name.clone(), value.into());
        }
    }
    Ok(Login { ask: String::new(), argv, env })
}

pub fn label(method: &Value) -> String {
    text(&method["name"]).or_else(|| text(&method["id"])).unwrap_or_default()
}
