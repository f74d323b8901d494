//! Text, Markdown, diffs and view trees, laid out in cells. Nothing here talks to a terminal.

mod cells;
mod paint;
mod row;
mod sanitize;
#[cfg(test)]
mod tests;
mod wrap;
pub use cells::{graphemes, occupied, width};
pub use paint::{Canvas, clear, paint, paint_rows};
pub use row::{Piece, Row, unwrap_rows};
pub use sanitize::{Sanitizer, reveal, sanitize};
pub use wrap::{truncate, wrap, wrap_anywhere};

pub mod composer;
pub mod view;

pub mod diff;
pub mod graphics;
pub mod highlight;
mod output;
pub mod theme;
pub use theme::{Appearance, ColorDepth, Theme, ThemeSpec};
pub mod image;

pub mod markdown;
pub mod transcript;
