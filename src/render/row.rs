//! One row of the screen, which everything in `render` lays out to.

use std::sync::Arc;

use ratatui::style::Style;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Row {
    pub pieces: Vec<Piece>,
    /// The style of the whole width, under the pieces: the background of a diff line or a selection.
    pub fill: Style,
    /// What wrapping took out between the row above and this one: spaces, or nothing.
    /// `None` when this row starts a line of the source. Copying uses it to undo the wrap.
    pub joint: Option<Box<str>>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Piece {
    /// Sanitized: no control characters, tabs or line breaks.
    pub text: String,
    pub style: Style,
    pub link: Option<Arc<str>>,
    /// A margin, border or line number: drawn, but never copied or searched.
    pub decoration: bool,
    /// Stands for the theme's spinner, whose frame is chosen when it is painted.
    pub spinner: bool,
}
