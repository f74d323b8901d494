//! Vim's actions on the draft. `keymaps/vim.lua` shows the arguments that each takes.

use anyhow::Context;
use serde_json::{Value, json};

use super::{Call, Command, Outcome, Reply};
use crate::app::App;
use crate::composer::vim::Action;

pub const COMMANDS: &[Command] = &[
    Command::new("vim.normal", |app, call| act(app, call, "normal")),
    Command::new("vim.insert", |app, call| act(app, call, "insert")),
    Command::new("vim.visual", |app, call| act(app, call, "visual")),
    Command::new("vim.swap", |app, call| act(app, call, "swap")),
    Command::new("vim.count", |app, call| act(app, call, "count")),
    Command::new("vim.move", |app, call| act(app, call, "move")),
    Command::new("vim.find", |app, call| act(app, call, "find")),
    Command::new("vim.operator", |app, call| act(app, call, "operator")),
    Command::new("vim.object", |app, call| act(app, call, "object")),
    Command::new("vim.paste", |app, call| act(app, call, "paste")),
    Command::new("vim.replace", |app, call| act(app, call, "replace")),
    Command::new("vim.undo", |app, call| act(app, call, "undo")),
    Command::new("vim.redo", |app, call| act(app, call, "redo")),
    Command::new("vim.repeat", |app, call| act(app, call, "repeat")),
];

fn act(app: &mut App, call: &Call, name: &str) -> Outcome {
    let action = serde_json::from_value::<Action>(json!({ name: call.args::<Value>()? }));
    let action = action.with_context(|| format!("Bad arguments for vim.{name}"))?;
    let composer = &mut app.tab(call.slot)?.composer;
    if !composer.vim.act(&mut composer.editor, action) {
        app.recall(call.args["to"] == "up");
    }
    Ok(Reply::Edited)
}
