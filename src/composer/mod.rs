//! Writing a message: the text editor, history and completion. Nothing here draws.

mod editor;
mod text;

pub use editor::{Edit, Editor, Extent, Layout, Motion, Span};
