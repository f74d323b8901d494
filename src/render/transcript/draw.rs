//! Painting the rows in view, and the marks on them.

use std::ops::Range;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;

use super::entry::Scene;
use super::scroll::{Progress, Viewport};
use crate::log::EntryId;
use crate::render::{Canvas, Piece, Row, clear, paint, truncate};

/// The columns left free at each side of an area `width` wide. The left one holds the focus bar.
pub fn margin(width: u16) -> u16 {
    u16::from(width >= 12)
}

impl Viewport {
    pub fn paint(&self, scene: Scene, focus: Option<EntryId>, buffer: &mut Buffer, canvas: &mut Canvas) {
        let (area, theme) = (self.area, scene.theme);
        clear(area, theme.tone("background"), buffer);
        for (number, (spot, line)) in self.shown.iter().zip(area.rows()).enumerate() {
            self.paint_row(number, line, buffer, canvas);
            if spot.is_gap() && spot.place.entry == self.seen.end {
                paint(&self.divider(scene), self.inside(number), buffer, canvas);
            }
            if focus == Some(spot.place.entry) && !spot.is_gap() && margin(area.width) > 0 {
                let bar = Row::new(vec![Piece::decoration(theme.glyph("focus"), theme.tone("accent"))]);
                paint(&bar, Rect { width: 1, ..line }, buffer, canvas);
            }
        }
        if !self.has_bar && self.anchor.is_some() && area.height > 1 {
            paint(&self.below(scene, self.footer().width.into()), self.footer(), buffer, canvas);
        }
    }

    pub fn footer(&self) -> Rect {
        self.inside(usize::from(self.area.height) - 1)
    }

    pub fn paint_row(&self, number: usize, line: Rect, buffer: &mut Buffer, canvas: &mut Canvas) {
        let row = self.shown[number].row();
        if row.fill != Style::new() {
            buffer.set_style(line, row.fill);
        }
        paint(row, self.inside(number), buffer, canvas);
    }

    /// Row `number` of the view, between the margins.
    pub fn inside(&self, number: usize) -> Rect {
        let margin = margin(self.area.width);
        Rect::new(self.area.x + margin, self.area.y + number as u16, self.area.width - 2 * margin, 1)
    }

    /// Lays `style` over some columns of row `number` of the view.
    pub fn mark(&self, number: usize, columns: Range<usize>, style: Style, buffer: &mut Buffer) {
        let row = self.inside(number);
        let [start, end] = [columns.start, columns.end].map(|column| column.min(row.width.into()) as u16);
        buffer.set_style(Rect { x: row.x + start, width: end.saturating_sub(start), ..row }, style);
    }

    /// The line above the first entry that came while the reader was elsewhere.
    fn divider(&self, scene: Scene) -> Row {
        let (theme, width) = (scene.theme, usize::from(self.area.width));
        let rule =
            |cells| Piece::decoration(theme.glyph("border.horizontal").repeat(cells), theme.tone("border"));
        let word = Piece::decoration(format!(" {} ", theme.translate("New")), theme.tone("accent"));
        Row::new(vec![rule(1), word, rule(width)])
    }

    /// Says that the end is out of view, and whether anything has come since it was seen.
    fn below(&self, scene: Scene, width: usize) -> Row {
        let theme = scene.theme;
        let is_unread = Progress::of(scene.transcript) != self.seen;
        let (words, tone) = if is_unread { ("New output", "accent") } else { ("More below", "muted") };
        let words = format!("{} {}", theme.glyph("down"), theme.translate(words));
        let row = truncate(&[Piece::decoration(words, theme.tone(tone))], width);
        let spare = width.saturating_sub(row.width());
        row.indent(spare / 2)
    }
}
