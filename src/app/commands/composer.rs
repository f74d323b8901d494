//! Commands on the draft as a whole.

use super::{Command, Reply};

pub const COMMANDS: &[Command] = &[
    Command::new("composer.text", |app, call| Ok(Reply::Now(app.tab(call.slot)?.composer.text().into()))),
    Command::new("composer.insert", |app, call| {
        app.tab(call.slot)?.composer.editor.insert(call.text());
        Ok(Reply::Edited)
    }),
];
