//! A part of a tab that takes input. It owns its state, and sees no other layer's.

use super::context::Context;
use crate::composer::Editor;
use crate::terminal::{MouseEvent, MouseEventKind};

const WHEEL_ROWS: i32 = 3;

pub trait Layer {
    /// Whether keys stop here, unless a layer in front has stopped them.
    fn wants_focus(&self) -> bool;

    /// Where to look a key up, innermost first. A layer may bind some keys without wanting the focus.
    fn key_contexts(&self) -> Vec<String>;

    /// Changes its text field, if it has one.
    fn edit(&mut self, _change: &mut dyn FnMut(&mut Editor)) {}

    /// Takes the text of a key that is bound to nothing.
    fn type_text(&mut self, text: &str) {
        self.edit(&mut |editor| editor.insert(text));
    }

    fn paste(&mut self, text: &str, _cx: &mut Context) {
        self.edit(&mut |editor| editor.insert(text));
    }

    /// Takes an event that is over it, or that follows a press which was.
    fn mouse(&mut self, event: MouseEvent, cx: &mut Context);
}

pub fn contexts(names: &[&str]) -> Vec<String> {
    names.iter().map(|name| (*name).to_owned()).collect()
}

/// How many rows down `event` scrolls, if it is a turn of the wheel.
pub fn wheel_rows(event: MouseEvent) -> Option<i32> {
    match event.kind {
        MouseEventKind::ScrollUp => Some(-WHEEL_ROWS),
        MouseEventKind::ScrollDown => Some(WHEEL_ROWS),
        _ => None,
    }
}
