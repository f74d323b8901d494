//! Markdown as rows, at a cost that depends on what is shown and not on the size of the text.
//!
//! An [`Outline`] divides the text into small [`Block`]s in one cheap pass, which carries on as the text
//! grows. Each block is laid out by itself, when it is wanted, so streamed and whole text look the same.
//!
//! The dialect is GitHub's, read as people write it in a chat: a line break stays a line break, two spaces
//! nest a list, a line must repeat its quote's mark, and HTML and link definitions are shown as they are.

mod inline;
mod layout;
mod line;
mod outline;
mod table;
#[cfg(test)]
mod tests;

pub use outline::{Block, Kind, Outline};

use super::{Row, Theme};

/// All of `text`. For one that may be long, keep an [`Outline`] and ask it for the blocks in view.
pub fn rows(text: &str, width: usize, theme: &Theme) -> Vec<Row> {
    let outline = Outline::of(text);
    let read = |range: std::ops::Range<usize>| text[range].into();
    (0..outline.blocks().len()).flat_map(|block| outline.rows(block, &read, width, theme)).collect()
}

/// Gives a range of the text that an [`Outline`] was made from, which need not be in memory.
pub type Reader<'a> = dyn Fn(std::ops::Range<usize>) -> std::borrow::Cow<'a, str> + 'a;
