//! What the keys so far mean for the next one.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use crate::terminal::{Input, Key};

/// Someone who knows the key that follows the panes' prefix is done before the choices are listed.
const PREFIX_HINT_DELAY: Duration = Duration::from_millis(400);

#[derive(Default)]
pub struct Keyboard {
    /// The start of a sequence.
    pub pending: Vec<Key>,
    /// The panes' prefix has been pressed, and the next key is a pane command.
    pub prefixed: bool,
    /// When to list those commands.
    pub prefix_hint_due: Option<Instant>,
    /// Input that waits, since it may be meant for a panel that Lua is about to open.
    pub waiting: VecDeque<Input>,
    /// When a key last went to something other than an ask.
    pub typed_at: Option<Instant>,
    /// When Ctrl-C was last pressed with nothing left for it to do.
    pub escaped_at: Option<Instant>,
}

impl Keyboard {
    pub fn await_pane_command(&mut self) {
        self.prefixed = true;
        self.prefix_hint_due = Some(Instant::now() + PREFIX_HINT_DELAY);
    }
}
