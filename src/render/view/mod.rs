//! View trees: what a Lua view returns, and how it becomes cells.

pub(super) mod arrange;
pub(super) mod code;
#[cfg(test)]
mod cursor_tests;
mod draw;
mod layout;
mod list;
mod node;
mod scroll;
pub(super) mod spans;
mod state;
mod table;
#[cfg(test)]
mod tests;

pub(super) mod window;

pub use layout::{has_next_page, line, rows};
pub use node::*;
pub use state::{Click, ViewState};
