//! Vim's actions on the draft. `keymaps/vim.lua` shows the values that their arguments take.

use anyhow::Context as _;
use serde_json::{Value, json};

use super::Command;
use crate::app::context::Context;
use crate::app::tab::Tab;
use crate::composer::vim::Action;
use crate::engine::{Call, CommandResult, Reply};
use crate::tr;

pub const COMMANDS: &[Command] = &[
    Command::new("vim.normal", act),
    Command::new("vim.insert", act).takes("at?: string", "enters insert mode"),
    Command::new("vim.visual", act).takes("lines?: boolean", "enters visual mode"),
    Command::new("vim.swap", act),
    Command::new("vim.count", act).takes("digit: integer", "adds a digit to the count"),
    Command::new("vim.move", act).takes("to: string", "makes a motion"),
    Command::new("vim.find", act)
        .takes("backward?: boolean, till?: boolean", "moves to the character that is typed next"),
    Command::new("vim.operator", act).takes("name: string, to?: string", "applies an operator"),
    Command::new("vim.object", act).takes("name: string, around?: boolean", "takes a text object"),
    Command::new("vim.paste", act).takes("before?: boolean", "pastes the register"),
    Command::new("vim.replace", act),
    Command::new("vim.undo", act),
    Command::new("vim.redo", act),
    Command::new("vim.repeat", act),
];

fn act(tab: &mut Tab, cx: &mut Context, call: &Call) -> CommandResult {
    let name = call.command.trim_start_matches("vim.");
    let action = serde_json::from_value::<Action>(json!({ name: call.args::<Value>()? }));
    let action = action.with_context(|| tr!("Bad arguments for vim.%s", name))?;
    let draft = &mut tab.composer.draft;
    if !draft.vim.act(&mut draft.editor, action) {
        tab.composer.recall(call.args["to"] == "up", cx);
    }
    Ok(Reply::Edited)
}
