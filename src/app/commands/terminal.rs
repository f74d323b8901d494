//! Commands about how dtui sits in its terminal.

use super::{Command, DONE};

pub const COMMANDS: &[Command] = &[
    Command::new("app.detach", |app, _| {
        app.detach()?;
        DONE
    })
    .title("Detach and keep running"),
    Command::new("app.inline", |app, _| {
        app.inline.chosen = Some(!app.is_inline());
        app.current_mut().transcript.follow();
        app.suit_terminal();
        DONE
    })
    .title("Switch between inline and full screen"),
];
