//! Text measured as a terminal shows it: in cells, and in graphemes that cannot be cut.

use ratatui::buffer::{Cell, CellDiffOption};
use unicode_segmentation::UnicodeSegmentation;

use crate::base::width::{ambiguous_is_wide, cells};

/// The cells that `text` takes. Control characters take none.
pub fn width(text: &str) -> usize {
    if text.is_ascii() {
        return text.bytes().filter(|byte| !byte.is_ascii_control()).count();
    }
    graphemes(text).map(|(_, _, cells)| cells).sum()
}

/// The columns that a painted cell covers.
pub fn occupied(cell: &Cell) -> usize {
    match cell.diff_option {
        CellDiffOption::ForcedWidth(columns) => columns.get().into(),
        _ => cells(cell.symbol()),
    }
}

/// Each grapheme, with its byte offset and its width in cells.
pub fn graphemes(text: &str) -> impl Iterator<Item = (usize, &str, usize)> {
    let (mut next, is_wide) = (0, ambiguous_is_wide());
    std::iter::from_fn(move || {
        let (at, rest) = (next, &text[next..]);
        let (grapheme, cells) = match *rest.as_bytes() {
            [b' '..=b'~'] | [b' '..=b'~', 0..0x80, ..] => (&rest[..1], 1),
            // Box drawing, U+2500 to U+257F, of which every border is made.
            [0xE2, 0x94 | 0x95, _] | [0xE2, 0x94 | 0x95, _, 0..0x80, ..] if !is_wide => (&rest[..3], 1),
            [0xE2, 0x94 | 0x95, _, 0xE2, 0x94 | 0x95, ..] if !is_wide => (&rest[..3], 1),
            _ => {
                let grapheme = rest.graphemes(true).next()?;
                (grapheme, if grapheme.starts_with(char::is_control) { 0 } else { cells(grapheme) })
            }
        };
        next += grapheme.len();
        Some((at, grapheme, cells))
    })
}
