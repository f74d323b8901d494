//! Commands about how dtui sits in its terminal.

use super::{Command, DONE};
use crate::log::Level;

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
    Command::new("app.mouse", |app, _| {
        let taken = !app.terminal.wants_mouse();
        app.terminal.set_mouse(taken);
        app.notify(
            Level::Info,
            if taken { "dtui has the mouse again" } else { "The terminal has the mouse" },
        );
        DONE
    })
    .title("Toggle mouse reporting"),
];
