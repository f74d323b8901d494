//! Copies a pane's screen into the frame.

use alacritty_terminal::grid::Dimensions;
use alacritty_terminal::index::{Column, Line, Point};
use alacritty_terminal::term::cell::{Cell, Flags};
use alacritty_terminal::term::{TermDamage, TermMode, point_to_viewport};
use alacritty_terminal::vte::ansi::{self, CursorShape};
use ratatui::buffer::{self, Buffer};
use ratatui::layout::{Position, Rect};
use ratatui::style::{Color, Modifier};

use super::Emulator;
use crate::render::{self, Theme};

const MOST_MARKS: usize = 8;
const MODIFIERS: [(Flags, Modifier); 7] = [
    (Flags::BOLD, Modifier::BOLD),
    (Flags::DIM, Modifier::DIM),
    (Flags::ITALIC, Modifier::ITALIC),
    (Flags::ALL_UNDERLINES, Modifier::UNDERLINED),
    (Flags::INVERSE, Modifier::REVERSED),
    (Flags::HIDDEN, Modifier::HIDDEN),
    (Flags::STRIKEOUT, Modifier::CROSSED_OUT),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cursor {
    pub position: Position,
    /// As DECSCUSR numbers them: 0 is the user's own, then a block, a line and a bar, blinking and steady.
    pub shape: u8,
}

impl Emulator {
    /// Unless it is to paint `all`, the last drawing must still be in `buffer`. Gives what it painted.
    pub fn draw(
        &mut self,
        all: bool,
        area: Rect,
        theme: &Theme,
        buffer: &mut Buffer,
    ) -> (Rect, Option<Cursor>) {
        let area = area.intersection(buffer.area);
        let painted = self.take_damage(area).filter(|_| !all).unwrap_or(area);
        render::clear(painted, theme.tone("background"), buffer);
        let matches = self.visible_matches();
        let selection = self.term.selection.as_ref().and_then(|selection| selection.to_range(&self.term));
        let (selected, matched) = (theme.tone("selection.text"), theme.tone("match"));
        let grid = self.term.grid();
        let width = usize::from(area.width).min(grid.columns());
        for (row, y) in (0..grid.screen_lines()).zip(area.top()..painted.bottom()) {
            if y < painted.y || width == 0 {
                continue;
            }
            let line = Line(row as i32) - grid.display_offset();
            let start = buffer.index_of(area.x, y);
            for (column, target) in buffer.content[start..start + width].iter_mut().enumerate() {
                let point = Point::new(line, Column(column));
                self.paint(&grid[point], width - column, theme, target);
                if selection.is_some_and(|selection| selection.contains(point)) {
                    target.set_style(selected);
                } else if matches.iter().any(|found| found.contains(&point)) {
                    target.set_style(matched);
                }
            }
        }
        (painted, self.cursor(area))
    }

    /// The rows of `area` that output has changed since the last call; `None` if it may be any.
    fn take_damage(&mut self, area: Rect) -> Option<Rect> {
        // The emulator does not count a selection or a match that has moved.
        let is_marked = self.term.selection.is_some() || self.search.is_some();
        let was_marked = std::mem::replace(&mut self.drawn_marked, is_marked);
        let rows = match self.term.damage() {
            TermDamage::Partial(lines) if !is_marked && !was_marked => lines
                .map(|damaged| Rect { y: area.y + damaged.line as u16, height: 1, ..area })
                .reduce(Rect::union),
            _ => None,
        };
        self.term.reset_damage();
        rows.filter(|rows| rows.intersects(area)).map(|rows| rows.intersection(area))
    }

    /// `room` is how many cells are left in the row.
    fn paint(&self, cell: &Cell, room: usize, theme: &Theme, target: &mut buffer::Cell) {
        let width = 1 + usize::from(cell.flags.contains(Flags::WIDE_CHAR));
        // A tab is kept in its cell, for copying.
        if cell.c != ' ' && !cell.c.is_control() && width <= room {
            if cell.c.is_ascii() && cell.extra.is_none() {
                target.set_char(cell.c);
            } else {
                target.set_symbol(&symbol(cell, width));
            }
        }
        target.fg = self.color(cell.fg, theme).unwrap_or(target.fg);
        target.bg = self.color(cell.bg, theme).unwrap_or(target.bg);
        if let Some(color) = cell.underline_color().and_then(|color| self.color(color, theme)) {
            target.underline_color = color;
        }
        for (flag, modifier) in MODIFIERS {
            target.modifier.set(modifier, cell.flags.intersects(flag));
        }
    }

    /// `None` for the default colour.
    fn color(&self, color: ansi::Color, theme: &Theme) -> Option<Color> {
        let index = match color {
            ansi::Color::Spec(rgb) => return theme.color(Color::Rgb(rgb.r, rgb.g, rgb.b)),
            ansi::Color::Named(name) => name as usize,
            ansi::Color::Indexed(index) => index.into(),
        };
        theme.color(match self.term.colors()[index] {
            Some(changed) => Color::Rgb(changed.r, changed.g, changed.b),
            None => Color::Indexed(index.try_into().ok()?),
        })
    }

    fn cursor(&self, area: Rect) -> Option<Cursor> {
        let grid = self.term.grid();
        let point = match self.is_browsing() {
            true => self.term.vi_mode_cursor.point,
            false => self.mode().contains(TermMode::SHOW_CURSOR).then_some(grid.cursor.point)?,
        };
        let point = point_to_viewport(grid.display_offset(), point)?;
        let position = Position::new(area.x + point.column.0 as u16, area.y + point.line as u16);
        let style = self.term.cursor_style();
        let shape = match style.shape {
            CursorShape::Block => 2 - u8::from(style.blinking),
            CursorShape::Underline => 4 - u8::from(style.blinking),
            CursorShape::Beam => 6 - u8::from(style.blinking),
            CursorShape::HollowBlock | CursorShape::Hidden => 0,
        };
        area.contains(position).then_some(Cursor { position, shape })
    }
}

/// The cell's character with as many of its marks as leave it one grapheme, `width` cells wide.
/// Anything else would shift the rest of the row in the user's terminal.
fn symbol(cell: &Cell, width: usize) -> String {
    let fits = |text: &str| render::graphemes(text).next() == Some((0, text, width));
    let mut symbol = String::from(cell.c);
    if !fits(&symbol) {
        return stand_in(cell.c).into();
    }
    // A joiner would join this cell to the next.
    for &mark in
        cell.zerowidth().unwrap_or_default().iter().take(MOST_MARKS).filter(|&&mark| mark != '\u{200d}')
    {
        symbol.push(mark);
        if !fits(&symbol) {
            symbol.pop();
        }
    }
    symbol
}

/// One cell's worth in place of a character that the user's terminal would draw at another width.
fn stand_in(character: char) -> char {
    match character {
        '─' => '-',
        '│' => '|',
        '\u{2500}'..='\u{257f}' => '+',
        _ if crate::base::width::ambiguous_is_wide() => '?',
        _ => char::REPLACEMENT_CHARACTER,
    }
}
