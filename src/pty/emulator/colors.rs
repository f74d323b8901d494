//! The colours that a program is told when it asks.

use alacritty_terminal::vte::ansi::{NamedColor, Rgb};
use ratatui::style::Color;

use crate::render::theme::channels;

/// xterm's first sixteen. The user's terminal draws them in its own.
const XTERM: [[u8; 3]; 16] = [
    [0, 0, 0],
    [205, 0, 0],
    [0, 205, 0],
    [205, 205, 0],
    [0, 0, 238],
    [205, 0, 205],
    [0, 205, 205],
    [229, 229, 229],
    [127, 127, 127],
    [255, 0, 0],
    [0, 255, 0],
    [255, 255, 0],
    [92, 92, 255],
    [255, 0, 255],
    [0, 255, 255],
    [255, 255, 255],
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Colors {
    pub foreground: [u8; 3],
    pub background: [u8; 3],
}

impl Default for Colors {
    fn default() -> Self {
        Self::usual(false)
    }
}

impl Colors {
    pub fn usual(light: bool) -> Self {
        let (foreground, background) = if light { ([0; 3], [0xff; 3]) } else { ([0xe5; 3], [0; 3]) };
        Self { foreground, background }
    }

    /// `index` is one of the 256 of the palette, or a [`NamedColor`] beyond them.
    pub(super) fn get(&self, index: usize) -> Rgb {
        let [r, g, b] = match u8::try_from(index) {
            Ok(index) => channels(Color::Indexed(index)).unwrap_or_else(|| XTERM[usize::from(index)]),
            Err(_) if index == NamedColor::Background as usize => self.background,
            Err(_) => self.foreground,
        };
        Rgb { r, g, b }
    }
}
