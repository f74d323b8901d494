//! One row of the screen, which everything in `render` lays out to.

use std::sync::Arc;

use ratatui::style::Style;

use super::width;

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
    /// In a [`Row`], sanitized: no control characters, tabs or line breaks.
    pub text: String,
    pub style: Style,
    pub link: Option<Arc<str>>,
    /// The command that a click on it runs, in a panel.
    pub click: Option<Arc<String>>,
    /// A margin, border or line number: drawn, but never copied or searched.
    pub decoration: bool,
    /// Stands for the theme's spinner, whose frame is chosen when it is painted.
    pub spinner: bool,
    /// Spaces that stand for one tab, which is what copying gives.
    pub tab: bool,
    /// One row of an image, which covers the blanks in `text`: a sequence from `render::image` alone.
    pub picture: Option<Arc<str>>,
}

impl Piece {
    pub fn new(text: impl Into<String>, style: Style) -> Self {
        Self { text: text.into(), style, ..Self::default() }
    }

    pub fn plain(text: impl Into<String>) -> Self {
        Self::new(text, Style::new())
    }

    pub fn decoration(text: impl Into<String>, style: Style) -> Self {
        Self { decoration: true, ..Self::new(text, style) }
    }

    /// Blank decoration.
    pub fn gap(cells: usize) -> Self {
        Self::decoration(" ".repeat(cells), Style::new())
    }

    /// A spinner one cell wide. For a wider one, set `text` to any of its frames.
    pub fn spinner(style: Style) -> Self {
        Self { spinner: true, ..Self::decoration("*", style) }
    }

    pub fn linked(self, link: Option<Arc<str>>) -> Self {
        Self { link, ..self }
    }

    /// Other text with this piece's looks.
    pub fn with_text(&self, text: impl Into<String>) -> Self {
        Self { text: text.into(), link: self.link.clone(), click: self.click.clone(), picture: None, ..*self }
    }

    pub fn width(&self) -> usize {
        width(&self.text)
    }
}

impl Row {
    pub fn new(pieces: Vec<Piece>) -> Self {
        Self { pieces, ..Self::default() }
    }

    pub fn filled(self, fill: Style) -> Self {
        Self { fill, ..self }
    }

    pub fn prefix(mut self, piece: Piece) -> Self {
        self.pieces.insert(0, piece);
        self
    }

    pub fn indent(self, cells: usize) -> Self {
        if cells == 0 { self } else { self.prefix(Piece::gap(cells)) }
    }

    /// Adds blank decoration at the end, up to `width`.
    pub fn pad(mut self, width: usize) -> Self {
        let missing = width.saturating_sub(self.width());
        self.pieces.extend((missing > 0).then(|| Piece::gap(missing)));
        self
    }

    pub fn width(&self) -> usize {
        self.pieces.iter().map(Piece::width).sum()
    }

    /// The row as it is drawn, decoration included.
    pub fn text(&self) -> String {
        self.pieces.iter().map(|piece| piece.text.as_str()).collect()
    }
}

/// The text that `rows` were laid out from: no decoration, and no breaks that wrapping added.
pub fn unwrap_rows<'a>(rows: impl IntoIterator<Item = &'a Row>) -> String {
    let mut text = String::new();
    for (index, row) in rows.into_iter().enumerate() {
        if index > 0 {
            text.push_str(row.joint.as_deref().unwrap_or("\n"));
        }
        let content = row.pieces.iter().filter(|piece| !piece.decoration);
        text.extend(content.map(|piece| if piece.tab { "\t" } else { &piece.text }));
    }
    text
}
