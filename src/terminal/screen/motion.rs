//! Notices rows that have only moved, so that the terminal can scroll them.

use ratatui::buffer::Cell;
use ratatui::style::Color;

use super::pen::palette_index;

/// About what a scroll costs in bytes. One that saves fewer cells is not worth it.
const SCROLL_COST: i32 = 30;

/// A row, reduced to what comparing it needs. The default stands for a row whose content is not known.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Summary {
    hash: u64,
    /// The columns up to the last one that is not blank.
    pub used: u16,
}

impl Summary {
    pub fn of(cells: &[Cell]) -> Self {
        let used = cells.iter().rposition(|cell| *cell != Cell::EMPTY).map_or(0, |last| last + 1);
        let mut hash = 1;
        for cell in &cells[..used] {
            hash = mix(hash, code(cell.fg) << 32 | code(cell.bg));
            hash = mix(hash, code(cell.underline_color) << 32 | u64::from(cell.modifier.bits()));
            for chunk in cell.symbol().as_bytes().chunks(8) {
                hash = mix(hash, chunk.iter().fold(0, |word, byte| word << 8 | u64::from(*byte)));
            }
        }
        Self { hash, used: used as u16 }
    }
}

fn mix(hash: u64, word: u64) -> u64 {
    let product = u128::from(hash ^ word ^ 0x243f_6a88_85a3_08d3) * 0x9e37_79b9_7f4a_7c15;
    product as u64 ^ (product >> 64) as u64
}

fn code(color: Color) -> u64 {
    match color {
        Color::Rgb(red, green, blue) => u32::from_be_bytes([1, red, green, blue]).into(),
        other => palette_index(other).map_or(0, |index| u64::from(index) + 1),
    }
}

/// The rows `top..bottom` move up by `distance`, or down if it is negative.
#[derive(Clone, Copy)]
pub struct Scroll {
    pub top: usize,
    pub bottom: usize,
    pub distance: isize,
}

/// The scroll that leaves the fewest cells to write in turning `old` into `new`.
pub fn best_scroll(old: &[Summary], new: &[Summary]) -> Option<Scroll> {
    let height = new.len() as isize;
    let kept = |row: usize| if old[row] == new[row] { i32::from(new[row].used) } else { 0 };
    let (mut best, mut most) = (None, SCROLL_COST);
    for distance in (1..height).flat_map(|distance| [distance, -distance]) {
        let (up, down) = (distance.max(0) as usize, (-distance).max(0) as usize);
        // The run of rows with the greatest sum of savings.
        let (mut start, mut saved) = (down, 0);
        for row in down..new.len() - up {
            if saved <= 0 {
                (start, saved) = (row, 0);
            }
            saved += if old[row + up - down] == new[row] { i32::from(new[row].used) } else { 0 } - kept(row);
            if saved > most {
                let blanked: i32 = (start - down..start).chain(row + 1..row + 1 + up).map(kept).sum();
                if saved - blanked > most {
                    most = saved - blanked;
                    best = Some(Scroll { top: start - down, bottom: row + 1 + up, distance });
                }
            }
        }
    }
    best
}
