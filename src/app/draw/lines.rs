//! The header, the status line and the pinned line: segments from Lua, dropped by priority until the rest fit.

use ratatui::layout::{Margin, Rect};

use crate::app::frame::Frame;
use crate::app::tab::Tab;
use crate::render::{Piece, Row, view};
use crate::script::{Line, Side};

/// The least room between the two sides.
const BETWEEN_SIDES: usize = 2;

struct Shown {
    side: Side,
    priority: i32,
    row: Row,
}

pub fn paint(line: Line, tab: &Tab, area: Rect, frame: &mut Frame) {
    let (document, theme) = (frame.look.document, frame.look.theme);
    let separator = Piece::decoration(format!(" {} ", theme.glyph("separator")), theme.tone("border"));
    let segments = [Side::Left, Side::Right].into_iter().flat_map(|side| document.segments(line, side));
    let mut shown: Vec<_> = segments
        .filter_map(|(name, segment)| {
            let row = Some(view::line(tab.segments.get(name)?, theme)).filter(|row| row.width() > 0)?;
            Some(Shown { side: segment.side, priority: segment.priority, row })
        })
        .collect();
    if line == Line::Pinned && !shown.is_empty() {
        frame.clear(area, "background");
        frame.buffer.set_style(area, theme.tone("user"));
    }
    let area = area.inner(Margin::new(1, 0));
    let joined = |shown: &[Shown], side: Side| {
        let rows: Vec<_> =
            shown.iter().filter(|it| it.side == side).map(|it| it.row.pieces.clone()).collect();
        Row::new(rows.join(&separator))
    };
    loop {
        let (left, right) = (joined(&shown, Side::Left), joined(&shown, Side::Right));
        let fits = left.width() + BETWEEN_SIDES + right.width() <= usize::from(area.width);
        match (0..shown.len()).rev().min_by_key(|&at| shown[at].priority) {
            Some(lowest) if !fits && shown.len() > 1 => drop(shown.remove(lowest)),
            _ => return frame.paint_sides(left.pieces, right.pieces, area),
        }
    }
}
