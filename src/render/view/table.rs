//! Tables without a grid: aligned columns, whose cells wrap.

use ratatui::style::Style;

use super::Line;
use super::arrange::{beside, fit, without_gaps};
use super::spans::{line_width, pieces};
use super::window::Room;
use crate::render::{Piece, Row, Theme, wrap};

const GAP: u16 = 2;
/// Columns that would be squeezed below this are not worth keeping.
const NARROWEST: usize = 8;

pub fn rows(header: &[Line], body: &[Vec<Line>], room: Room) -> Vec<Row> {
    let Room { width, theme, .. } = room;
    let header_line = (!header.is_empty()).then_some((header, theme.tone("muted")));
    let lines = header_line.into_iter().chain(body.iter().map(|cells| (cells.as_slice(), Style::new())));
    let mut wants = Vec::new();
    for (cells, _) in lines.clone() {
        wants.resize(wants.len().max(cells.len()), 0);
        for (want, cell) in wants.iter_mut().zip(cells) {
            *want = line_width(cell, theme).max(*want);
        }
    }
    let widths = fit(wants.clone(), without_gaps(width, wants.len(), GAP));
    if theme.screen_reader || widths.iter().zip(&wants).any(|(&width, &want)| width < want.min(NARROWEST)) {
        return body
            .iter()
            .take(room.rows)
            .flat_map(|cells| wrap(&sentence(header, cells, theme), width))
            .collect();
    }
    let rows = lines.take(room.rows).flat_map(|(cells, base)| {
        let columns = cells.iter().zip(&widths).map(|(cell, &width)| wrap(&pieces(cell, base, theme), width));
        beside(columns.collect(), &widths, GAP)
    });
    rows.collect()
}

/// A row read aloud: each cell after the name of its column.
fn sentence(header: &[Line], cells: &[Line], theme: &Theme) -> Vec<Piece> {
    let filled = cells.iter().enumerate().filter(|(_, cell)| line_width(cell, theme) > 0);
    let labelled = filled.map(|(column, cell)| {
        let mut label =
            header.get(column).map(|name| pieces(name, theme.tone("muted"), theme)).unwrap_or_default();
        label.extend((!label.is_empty()).then(|| Piece::new(": ", theme.tone("muted"))));
        [label, pieces(cell, Style::new(), theme)].concat()
    });
    labelled.collect::<Vec<_>>().join(&Piece::plain(if header.is_empty() { "  " } else { ", " }))
}
