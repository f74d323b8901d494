//! What every part of a frame is painted with.

use std::collections::BTreeMap;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use crate::engine::Engine;
use crate::render::{self, Canvas, Piece, Row, Theme};
use crate::script::Document;

/// How things are drawn.
#[derive(Clone, Copy)]
pub struct Look<'a> {
    pub document: &'a Document,
    pub theme: &'a Theme,
    /// A key for each command.
    pub keys: &'a BTreeMap<String, String>,
}

impl<'a> Look<'a> {
    pub fn of(engine: &'a Engine, theme: &'a Theme) -> Self {
        Self { document: &engine.document, theme, keys: engine.keys() }
    }
}

pub struct Frame<'a> {
    pub buffer: &'a mut Buffer,
    pub canvas: Canvas<'a>,
    pub look: Look<'a>,
}

impl Frame<'_> {
    pub fn clear(&mut self, area: Rect, tone: &str) {
        render::clear(
            area,
            self.look.theme.tone("background").patch(self.look.theme.tone(tone)),
            self.buffer,
        );
    }

    pub fn paint(&mut self, row: &Row, area: Rect) {
        render::paint(row, area, self.buffer, &mut self.canvas);
    }

    /// Paints `right` against the right edge, and as much of `left` as there is room for.
    pub fn paint_sides(&mut self, left: Vec<Piece>, right: Vec<Piece>, area: Rect) {
        let right = render::truncate(&right, area.width.into());
        let room = area.width.saturating_sub(right.width() as u16);
        self.paint(&render::truncate(&left, room.into()), area);
        self.paint(&right, Rect { x: area.x + room, width: area.width - room, ..area });
    }
}

/// Cuts `area` into bands of these heights, from the top. The one without a height takes what is left.
pub fn stack<const N: usize>(area: Rect, heights: [Option<u16>; N]) -> [Rect; N] {
    let rest = area.height.saturating_sub(heights.iter().flatten().sum());
    let mut y = area.y;
    heights.map(|height| {
        let band = Rect { y, height: height.unwrap_or(rest).min(area.bottom() - y), ..area };
        y = band.bottom();
        band
    })
}
