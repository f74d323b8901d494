//! Text, Markdown, diffs and view trees, laid out in cells. Nothing here talks to a terminal.

mod row;
pub use row::{Piece, Row};

pub mod view;
