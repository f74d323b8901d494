//! Putting rows into the cells of a buffer.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::num::NonZeroU16;

use ratatui::buffer::{Buffer, Cell, CellDiffOption};
use ratatui::layout::Rect;
use ratatui::style::Style;

use super::{Row, graphemes, occupied};

/// Terminals ignore much longer links, and every cell of a link carries the whole of it.
const LONGEST_LINK: usize = 2000;
const LINK_SCHEMES: [&str; 4] = ["https://", "http://", "mailto:", "file://"];
const LINK_END: &str = "\x1b]8;;\x1b\\";

/// What one frame's painting shares.
#[derive(Debug, Default)]
pub struct Canvas<'a> {
    /// The spinner's current frame.
    pub spinner: &'a str,
    /// Set when a spinner was painted, so that another frame is due.
    pub spinning: bool,
}

/// Makes `area` blank, in `style`. A wide character or a picture that reaches into it goes too.
pub fn clear(area: Rect, style: Style, buffer: &mut Buffer) {
    let area = area.intersection(buffer.area);
    let left = Rect { x: buffer.area.x, width: area.x.saturating_sub(buffer.area.x), ..area };
    for position in left.positions() {
        let cell = &mut buffer[position];
        if usize::from(position.x) + occupied(cell) > usize::from(area.x) {
            cell.set_symbol(" ").set_diff_option(CellDiffOption::None);
        }
    }
    let mut blank = Cell::EMPTY;
    blank.set_style(style);
    for row in area.rows().filter(|row| !row.is_empty()) {
        let start = buffer.index_of(row.x, row.y);
        buffer.content[start..start + usize::from(row.width)].fill(blank.clone());
    }
}

/// Paints one row of `rows` on each row of `area`, as far as both go.
pub fn paint_rows<'a>(
    rows: impl IntoIterator<Item = &'a Row>,
    area: Rect,
    buffer: &mut Buffer,
    canvas: &mut Canvas,
) {
    for (row, line) in rows.into_iter().zip(area.rows()) {
        paint(row, line, buffer, canvas);
    }
}

/// Paints `row` on the first row of `area`, clipped to it. Its styles go over those already there,
/// so [`clear`] what an earlier frame left.
pub fn paint(row: &Row, area: Rect, buffer: &mut Buffer, canvas: &mut Canvas) {
    let area = area.intersection(buffer.area);
    if area.is_empty() {
        return;
    }
    let start = buffer.index_of(area.x, area.y);
    let cells = &mut buffer.content[start..start + usize::from(area.width)];
    if row.fill != Style::new() {
        for cell in cells.iter_mut() {
            cell.set_style(row.fill);
        }
    }
    let mut column = 0;
    for piece in &row.pieces {
        canvas.spinning |= piece.spinner;
        let (text, end) = match piece.spinner {
            true => (canvas.spinner, cells.len().min(column + piece.width())),
            false => (piece.text.as_str(), cells.len()),
        };
        let first = column;
        let link = piece.link.as_deref().and_then(link_start);
        for (_, grapheme, width) in graphemes(text) {
            let Some(forced) = NonZeroU16::new(width as u16) else { continue };
            if column + width > end {
                column = end;
                break;
            }
            for cell in &mut cells[column..column + width] {
                cell.set_symbol(" ").set_style(piece.style).set_diff_option(CellDiffOption::None);
            }
            match &link {
                None => cells[column].set_symbol(grapheme),
                Some(start) => cells[column]
                    .set_symbol(&format!("{start}{grapheme}{LINK_END}"))
                    .set_diff_option(CellDiffOption::ForcedWidth(forced)),
            };
            column += width;
        }
        if piece.spinner {
            column = end;
        }
        if let Some(picture) = piece.picture.as_deref().filter(|_| column - first == piece.width())
            && let Some(width) = NonZeroU16::new((column - first) as u16)
        {
            cells[first].set_symbol(picture).set_diff_option(CellDiffOption::ForcedWidth(width));
        }
    }
}

/// The OSC 8 sequence that opens a link, unless `target` is of a kind that could run something.
fn link_start(target: &str) -> Option<String> {
    let has_scheme =
        |scheme: &&str| target.get(..scheme.len()).is_some_and(|it| it.eq_ignore_ascii_case(scheme));
    if target.len() > LONGEST_LINK || !LINK_SCHEMES.iter().any(has_scheme) {
        return None;
    }
    // With one id, a terminal treats the separately written cells as one link.
    let mut hasher = DefaultHasher::new();
    target.hash(&mut hasher);
    let mut sequence = format!("\x1b]8;id={:x};", hasher.finish() as u32);
    for byte in target.bytes() {
        match byte {
            b'!'..=b'~' => sequence.push(byte.into()),
            _ => sequence.push_str(&format!("%{byte:02X}")),
        }
    }
    Some(sequence + "\x1b\\")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::render::Piece;

    fn symbols(pieces: Vec<Piece>, width: u16, canvas: &mut Canvas) -> Vec<String> {
        let mut buffer = Buffer::empty(Rect::new(0, 0, width, 1));
        paint(&Row::new(pieces), Rect::new(0, 0, 99, 9), &mut buffer, canvas);
        buffer.content.iter().map(|cell| cell.symbol().to_owned()).collect()
    }

    #[test]
    fn a_wide_character_is_never_cut_and_a_control_never_painted() {
        let pieces = vec![Piece::plain("a\x1b漢字"), Piece::plain("b")];
        assert_eq!(symbols(pieces, 4, &mut Canvas::default()), ["a", "漢", " ", " "]);
    }

    #[test]
    fn a_spinner_takes_the_current_frame_and_asks_for_the_next() {
        let mut canvas = Canvas { spinner: "◐", spinning: false };
        assert_eq!(
            symbols(vec![Piece::spinner(Style::new()), Piece::plain("a")], 2, &mut canvas),
            ["◐", "a"]
        );
        assert!(canvas.spinning);
    }

    #[test]
    fn only_safe_targets_become_links() {
        let link = |target: &str| Piece::plain("x").linked(Some(target.into()));
        let cells =
            symbols(vec![link("https://a.test/\x1b é"), link("javascript:x")], 2, &mut Canvas::default());
        assert!(cells[0].ends_with(";https://a.test/%1B%20%C3%A9\x1b\\x\x1b]8;;\x1b\\"));
        assert_eq!(cells[1], "x");
    }
}
