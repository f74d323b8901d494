//! Editing whichever text field has the focus.

use super::Command;
use crate::app::areas::LayerId;
use crate::app::context::Context;
use crate::app::tab::Tab;
use crate::composer::Edit::{self, Delete, Move, Select};
use crate::composer::Motion::*;
use crate::engine::{CommandResult, Reply};

pub const COMMANDS: &[Command] = &[
    Command::new("edit.left", |tab, _, _| edit(tab, Move(Left))),
    Command::new("edit.right", |tab, _, _| edit(tab, Move(Right))),
    Command::new("edit.up", |tab, _, _| edit(tab, Move(Up))),
    Command::new("edit.down", |tab, _, _| edit(tab, Move(Down))),
    Command::new("edit.word_left", |tab, _, _| edit(tab, Move(WordLeft))),
    Command::new("edit.word_right", |tab, _, _| edit(tab, Move(WordRight))),
    Command::new("edit.line_start", |tab, _, _| edit(tab, Move(LineStart))),
    Command::new("edit.line_end", |tab, _, _| edit(tab, Move(LineEnd))),
    Command::new("edit.start", |tab, _, _| edit(tab, Move(Start))),
    Command::new("edit.end", |tab, _, _| edit(tab, Move(End))),
    Command::new("edit.select_left", |tab, _, _| edit(tab, Select(Left))),
    Command::new("edit.select_right", |tab, _, _| edit(tab, Select(Right))),
    Command::new("edit.select_up", |tab, _, _| edit(tab, Select(Up))),
    Command::new("edit.select_down", |tab, _, _| edit(tab, Select(Down))),
    Command::new("edit.select_word_left", |tab, _, _| edit(tab, Select(WordLeft))),
    Command::new("edit.select_word_right", |tab, _, _| edit(tab, Select(WordRight))),
    Command::new("edit.select_line_start", |tab, _, _| edit(tab, Select(LineStart))),
    Command::new("edit.select_line_end", |tab, _, _| edit(tab, Select(LineEnd))),
    Command::new("edit.select_all", |tab, _, _| edit(tab, Edit::SelectAll)),
    Command::new("edit.mark", |tab, _, _| edit(tab, Edit::Mark)),
    Command::new("edit.deselect", |tab, _, _| match tab.edit(|editor| editor.apply(Edit::Deselect)) {
        Some(true) => Ok(Reply::Edited),
        _ => Ok(Reply::Declined),
    }),
    Command::new("edit.delete_left", |tab, _, _| edit(tab, Delete(Left))),
    Command::new("edit.delete_right", |tab, _, _| edit(tab, Delete(Right))),
    Command::new("edit.delete_word_left", |tab, _, _| edit(tab, Delete(WordLeft))),
    Command::new("edit.delete_word_right", |tab, _, _| edit(tab, Delete(WordRight))),
    Command::new("edit.delete_token_left", |tab, _, _| edit(tab, Delete(TokenLeft))),
    // In an empty composer, Ctrl-U has another job.
    Command::new("edit.delete_line_start", |tab, _, _| {
        if tab.focus() == LayerId::Composer && tab.edit(|editor| editor.is_empty()) == Some(true) {
            return Ok(Reply::Declined);
        }
        edit(tab, Delete(LineStart))
    }),
    Command::new("edit.delete_line_end", |tab, _, _| edit(tab, Delete(LineEnd))),
    Command::new("edit.delete_line", |tab, _, _| edit(tab, Edit::DeleteLine)),
    Command::new("edit.transpose", |tab, _, _| edit(tab, Edit::Transpose)),
    Command::new("edit.copy", |tab, cx, _| copy(tab, cx, Edit::Copy)),
    Command::new("edit.cut", |tab, cx, _| copy(tab, cx, Edit::Cut)),
    Command::new("edit.yank", |tab, _, _| edit(tab, Edit::Yank)),
    Command::new("edit.undo", |tab, _, _| edit(tab, Edit::Undo)).title("Undo an edit"),
    Command::new("edit.redo", |tab, _, _| edit(tab, Edit::Redo)).title("Redo an edit"),
];

fn edit(tab: &mut Tab, edit: Edit) -> CommandResult {
    Ok(tab.edit(|editor| editor.apply(edit)).map_or(Reply::Declined, |_| Reply::Edited))
}

/// Also puts the selection on the clipboard, unless it is a secret.
fn copy(tab: &mut Tab, cx: &mut Context, action: Edit) -> CommandResult {
    let selected = tab.edit(|editor| {
        let range = if editor.is_masked() { None } else { editor.selection() }?;
        Some(editor.expand(&editor.text()[range]).into_owned())
    });
    let Some(text) = selected.flatten() else { return Ok(Reply::Declined) };
    cx.terminal.copy(text);
    edit(tab, action)
}
