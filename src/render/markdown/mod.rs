//! Markdown as rows, at a cost that depends on what is shown and not on the size of the text.
//!
//! An [`Outline`] divides the text into small [`Block`]s in one cheap pass, which carries on as the text
//! grows. Each block is laid out by itself, when it is wanted, so streamed and whole text look the same.
//!
//! The dialect is GitHub's, read as people write it in a chat: a line break stays a line break, two spaces
//! nest a list, a line must repeat its quote's mark, and whatever may not be markup is shown as it is.
//! A definition also applies to the links before it, which is the one way that later text changes earlier rows.

mod emphasis;
mod formula;
mod inline;
mod layout;
mod line;
mod link;
mod outline;
mod references;
mod table;
#[cfg(test)]
mod tests;

pub use outline::{Block, Kind, Outline};

use super::{Row, Theme};

/// The rows of `text`, laid out as they are taken. For a text that grows or is scrolled, keep an [`Outline`].
pub fn rows(text: &str, width: usize, theme: &Theme) -> impl Iterator<Item = Row> {
    let outline = Outline::of(text);
    let read = |range: std::ops::Range<usize>| text[range].into();
    (0..outline.blocks().len()).flat_map(move |block| outline.rows(block, &read, width, theme))
}

/// Gives a range of the text that an [`Outline`] was made from, which need not be in memory.
pub type Reader<'a> = dyn Fn(std::ops::Range<usize>) -> std::borrow::Cow<'a, str> + 'a;
