//! What a terminal offers for drawing pixels.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImageProtocol {
    Kitty,
    Iterm,
    Sixel,
}

/// How a terminal draws pixels.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Graphics {
    pub protocol: ImageProtocol,
    /// The width and height of a cell in pixels.
    pub cell: (u16, u16),
}
