//! The user's terminal: its modes, what it sends and what is drawn on it.

mod input;
mod key;

pub use crossterm::event::{KeyCode, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
pub use input::{Copied, Input};
pub use key::Key;
