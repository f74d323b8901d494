//! Editing whichever text field has the focus.

use super::{Command, Outcome, Reply};
use crate::app::App;
use crate::composer::Edit::{self, Delete, Move, Select};
use crate::composer::Motion::*;

pub const COMMANDS: &[Command] = &[
    Command::new("edit.left", |app, _| edit(app, Move(Left))),
    Command::new("edit.right", |app, _| edit(app, Move(Right))),
    Command::new("edit.up", |app, _| edit(app, Move(Up))),
    Command::new("edit.down", |app, _| edit(app, Move(Down))),
    Command::new("edit.word_left", |app, _| edit(app, Move(WordLeft))),
    Command::new("edit.word_right", |app, _| edit(app, Move(WordRight))),
    Command::new("edit.line_start", |app, _| edit(app, Move(LineStart))),
    Command::new("edit.line_end", |app, _| edit(app, Move(LineEnd))),
    Command::new("edit.start", |app, _| edit(app, Move(Start))),
    Command::new("edit.end", |app, _| edit(app, Move(End))),
    Command::new("edit.select_left", |app, _| edit(app, Select(Left))),
    Command::new("edit.select_right", |app, _| edit(app, Select(Right))),
    Command::new("edit.select_up", |app, _| edit(app, Select(Up))),
    Command::new("edit.select_down", |app, _| edit(app, Select(Down))),
    Command::new("edit.select_word_left", |app, _| edit(app, Select(WordLeft))),
    Command::new("edit.select_word_right", |app, _| edit(app, Select(WordRight))),
    Command::new("edit.select_line_start", |app, _| edit(app, Select(LineStart))),
    Command::new("edit.select_line_end", |app, _| edit(app, Select(LineEnd))),
    Command::new("edit.select_all", |app, _| edit(app, Edit::SelectAll)),
    Command::new("edit.mark", |app, _| edit(app, Edit::Mark)),
    Command::new("edit.deselect", |app, _| match app.edit(|editor| editor.apply(Edit::Deselect)) {
        Some(true) => Ok(Reply::Edited),
        _ => Ok(Reply::Declined),
    }),
    Command::new("edit.delete_left", |app, _| edit(app, Delete(Left))),
    Command::new("edit.delete_right", |app, _| edit(app, Delete(Right))),
    Command::new("edit.delete_word_left", |app, _| edit(app, Delete(WordLeft))),
    Command::new("edit.delete_word_right", |app, _| edit(app, Delete(WordRight))),
    Command::new("edit.delete_token_left", |app, _| edit(app, Delete(TokenLeft))),
    // In an empty field, Ctrl-U has another job.
    Command::new("edit.delete_line_start", |app, _| match app.edit(|editor| editor.is_empty()) {
        Some(false) => edit(app, Delete(LineStart)),
        _ => Ok(Reply::Declined),
    }),
    Command::new("edit.delete_line_end", |app, _| edit(app, Delete(LineEnd))),
    Command::new("edit.delete_line", |app, _| edit(app, Edit::DeleteLine)),
    Command::new("edit.transpose", |app, _| edit(app, Edit::Transpose)),
    Command::new("edit.copy", |app, _| copy(app, Edit::Copy)),
    Command::new("edit.cut", |app, _| copy(app, Edit::Cut)),
    Command::new("edit.yank", |app, _| edit(app, Edit::Yank)),
    Command::new("edit.undo", |app, _| edit(app, Edit::Undo)).title("Undo an edit"),
    Command::new("edit.redo", |app, _| edit(app, Edit::Redo)).title("Redo an edit"),
];

fn edit(app: &mut App, edit: Edit) -> Outcome {
    Ok(app.edit(|editor| editor.apply(edit)).map_or(Reply::Declined, |_| Reply::Edited))
}

/// Also puts the selection on the clipboard, unless it is a secret.
fn copy(app: &mut App, action: Edit) -> Outcome {
    let selected = app.edit(|editor| {
        let range = editor.selection().filter(|_| !editor.is_masked())?;
        Some(editor.expand(&editor.text()[range]).into_owned())
    });
    let Some(text) = selected.flatten() else { return Ok(Reply::Declined) };
    app.terminal.copy(text);
    edit(app, action)
}
