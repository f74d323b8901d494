//! One frame: the rows in view, the marks on them, and the footer.

use std::ops::Range;

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::style::Style;

use super::scroll::Progress;
use super::{Scene, Spot, TranscriptView};
use crate::render::{Canvas, Piece, Row, Theme, clear, paint, truncate};

/// The columns left free at each side of an area `width` wide. The left one holds the focus bar.
pub fn margin(width: u16) -> u16 {
    u16::from(width >= 12)
}

impl TranscriptView {
    /// Works out which rows are in view in `area`.
    pub fn lay_out(&mut self, scene: Scene, area: Rect) {
        if area.is_empty() {
            return;
        }
        self.area = area;
        self.was_plain = self.is_plain();
        self.set_width(area.width);
        self.resume_hold(scene);
        self.current_match = self.advance_search(scene);
        self.shown = self.compose(scene);
        self.focus.take_if(|focus| !self.shown.iter().any(|spot| spot.place.entry == *focus));
        if self.anchor.is_none() {
            self.seen = Progress::of(scene.transcript);
        }
        self.sheets.trim();
        let width = self.footer().width;
        if let Some(search) = &mut self.search {
            let is_scanning = search.is_scanning(scene.transcript, self.floor);
            search.lay_out_bar(is_scanning, width, scene.theme);
        }
    }

    /// Paints what was last laid out. Gives the caret of the search bar, while that is open.
    pub fn paint(&self, scene: Scene, buffer: &mut Buffer, canvas: &mut Canvas) -> Option<Position> {
        let area = self.area;
        if area.is_empty() {
            return None;
        }
        let theme = scene.theme;
        clear(area, theme.tone("background"), buffer);
        for (number, (spot, line)) in self.shown.iter().zip(area.rows()).enumerate() {
            self.paint_row(number, line, buffer, canvas);
            if spot.is_gap() && spot.place.entry == self.seen.end {
                paint(&self.divider(scene), self.inside(number), buffer, canvas);
            }
            if self.focus == Some(spot.place.entry) && !spot.is_gap() && margin(area.width) > 0 {
                let bar = Row::new(vec![Piece::decoration(theme.glyph("focus"), theme.tone("accent"))]);
                paint(&bar, Rect { width: 1, ..line }, buffer, canvas);
            }
        }
        self.mark_matches(self.current_match, theme, buffer);
        self.mark_selection(theme, buffer);

        let footer = self.footer();
        if let Some(search) = &self.search {
            return Some(search.paint_bar(footer, buffer, canvas));
        }
        if self.anchor.is_some() && area.height > 1 {
            paint(&self.below(scene, footer.width.into()), footer, buffer, canvas);
        }
        None
    }

    /// Lays out again in the same area, and gives the numbers of the rows that differ from the last frame's.
    /// `None` if marks on the rows call for a whole [`Self::lay_out`].
    pub fn lay_out_changes(&mut self, scene: Scene) -> Option<Vec<usize>> {
        if !(self.was_plain && self.is_plain()) || self.area.is_empty() {
            return None;
        }
        let now = self.compose(scene);
        let before = std::mem::replace(&mut self.shown, now);
        self.seen = Progress::of(scene.transcript);
        self.sheets.trim();
        let differs = |&number: &usize| {
            let (old, new) = (before.get(number).map(Spot::row), self.shown.get(number).map(Spot::row));
            old.map(std::ptr::from_ref) != new.map(std::ptr::from_ref) && old != new
        };
        Some((0..self.area.height.into()).filter(differs).collect())
    }

    /// Paints those rows over the last frame's, and gives the area that covers them.
    pub fn paint_changes(
        &self,
        rows: &[usize],
        theme: &Theme,
        buffer: &mut Buffer,
        canvas: &mut Canvas,
    ) -> Rect {
        let line = |number: usize| Rect { y: self.area.y + number as u16, height: 1, ..self.area };
        for &number in rows {
            clear(line(number), theme.tone("background"), buffer);
            if number < self.shown.len() {
                self.paint_row(number, line(number), buffer, canvas);
            }
        }
        rows.iter().map(|&number| line(number)).reduce(Rect::union).unwrap_or_default()
    }

    fn footer(&self) -> Rect {
        self.inside(usize::from(self.area.height) - 1)
    }

    /// Whether it follows the end, with nothing marked.
    fn is_plain(&self) -> bool {
        let marked =
            self.focus.is_some() || self.search.is_some() || self.found.is_some() || self.selection.is_some();
        !marked && self.anchor.is_none() && self.awaited.is_none()
    }

    fn paint_row(&self, number: usize, line: Rect, buffer: &mut Buffer, canvas: &mut Canvas) {
        let row = self.shown[number].row();
        if row.fill != Style::new() {
            buffer.set_style(line, row.fill);
        }
        paint(row, self.inside(number), buffer, canvas);
    }

    /// Row `number` of the view, between the margins.
    pub(super) fn inside(&self, number: usize) -> Rect {
        let margin = margin(self.area.width);
        Rect::new(self.area.x + margin, self.area.y + number as u16, self.area.width - 2 * margin, 1)
    }

    /// Lays `style` over some columns of row `number` of the view.
    pub(super) fn mark(&self, number: usize, columns: Range<usize>, style: Style, buffer: &mut Buffer) {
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
