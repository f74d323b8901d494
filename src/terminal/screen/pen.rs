//! Writes the shortest escape sequences it can, by remembering where the cursor is and which style is on.

use std::io::Write;

use ratatui::buffer::Cell;
use ratatui::style::{Color, Modifier};

use crate::base::width;

const LINK_START: &str = "\x1b]8;";
const LINK_END: &str = "\x1b]8;;\x1b\\";
const SAVE_CURSOR: &str = "\x1b7";
const RESTORE_CURSOR: &str = "\x1b8";
/// Two rows down and back. An image on the last rows could scroll the screen from under a saved cursor.
const MAKE_ROOM: &str = "\x1bD\x1bD\x1b[2A";
const ATTRIBUTES: [(Modifier, &str); 9] = [
    (Modifier::BOLD, "1;"),
    (Modifier::DIM, "2;"),
    (Modifier::ITALIC, "3;"),
    (Modifier::UNDERLINED, "4;"),
    (Modifier::SLOW_BLINK, "5;"),
    (Modifier::RAPID_BLINK, "6;"),
    (Modifier::REVERSED, "7;"),
    (Modifier::HIDDEN, "8;"),
    (Modifier::CROSSED_OUT, "9;"),
];

#[derive(Clone, Copy, Default, PartialEq)]
struct Attributes {
    foreground: Color,
    background: Color,
    underline: Color,
    modifier: Modifier,
}

impl Attributes {
    fn of(cell: &Cell) -> Self {
        Self {
            foreground: cell.fg,
            background: cell.bg,
            underline: cell.underline_color,
            modifier: cell.modifier,
        }
    }
}

#[derive(Clone, Default)]
pub struct Pen {
    pub out: Vec<u8>,
    /// Rows count from wherever drawing began, not from the top of the terminal.
    pub relative: bool,
    /// `None` when the terminal may disagree.
    pub column: Option<u16>,
    pub row: Option<u16>,
    attributes: Attributes,
    /// The sequence that opened the current hyperlink.
    link: String,
}

impl Pen {
    pub fn text(&mut self, text: &str) {
        self.out.extend_from_slice(text.as_bytes());
    }

    fn format(&mut self, text: std::fmt::Arguments) {
        // Writing to memory cannot fail.
        let _ = self.out.write_fmt(text);
    }

    /// Writes a CSI sequence whose one parameter is 1 when it is left out.
    pub fn command(&mut self, count: u16, letter: char) {
        match count {
            1 => self.format(format_args!("\x1b[{letter}")),
            _ => self.format(format_args!("\x1b[{count}{letter}")),
        }
    }

    pub fn move_to(&mut self, column: u16, row: u16) {
        match self.row {
            Some(from) if from == row => {}
            // Unlike a cursor movement, a line feed makes room at the bottom of the terminal.
            Some(from) if from < row && (self.relative || (from + 1 == row && column == 0)) => {
                self.plain();
                self.text("\r");
                self.out.extend((from..row).map(|_| b'\n'));
                self.column = Some(0);
            }
            Some(from) if self.relative => self.command(from - row, 'A'),
            _ => {
                self.format(format_args!("\x1b[{};{}H", row + 1, column + 1));
                self.column = Some(column);
            }
        }
        match self.column {
            Some(from) if from == column => {}
            _ if column == 0 => self.text("\r"),
            Some(from) if from == column + 1 => self.text("\x08"),
            Some(from) if from < column => self.command(column - from, 'C'),
            _ => self.command(column + 1, 'G'),
        }
        (self.column, self.row) = (Some(column), Some(row));
    }

    /// Whether writing `cell` takes a single byte.
    pub fn is_ready_for(&self, cell: &Cell) -> bool {
        cell.symbol().len() == 1 && self.link.is_empty() && self.attributes == Attributes::of(cell)
    }

    /// Writes a cell that is `width` columns wide, on a row of `columns`.
    pub fn put(&mut self, cell: &Cell, width: u16, columns: u16) {
        let (link, symbol) = split_link(cell.symbol());
        self.set_attributes(Attributes::of(cell));
        self.set_link(link);
        // Terminals disagree about the width of emoji and joined characters, but must not shift what follows.
        // Those that widen ambiguous characters disagree about which.
        let has_uncertain_width =
            symbol.len() > 3 || width::ambiguous_is_wide() && symbol.starts_with(width::is_ambiguous);
        let is_image = has_uncertain_width && symbol.contains('\x1b');
        if has_uncertain_width && !is_image && width > 1 {
            self.command(width, 'X');
        }
        if is_image && self.relative {
            // Where an image leaves the cursor is not known, and no row number can bring it back.
            [MAKE_ROOM, SAVE_CURSOR, symbol, RESTORE_CURSOR].into_iter().for_each(|part| self.text(part));
        } else {
            self.text(symbol);
        }
        self.column =
            self.column.map(|column| column + width).filter(|next| *next < columns && !has_uncertain_width);
        if is_image && !self.relative {
            self.text("\x1b[m");
            (self.row, self.attributes) = (None, Attributes::default());
        }
    }

    /// Returns to the terminal's own colours, which erasing and scrolling fill with.
    pub fn plain(&mut self) {
        self.set_attributes(Attributes::default());
        self.set_link("");
    }

    pub fn erase_rest_of_row(&mut self) {
        self.plain();
        self.text("\x1b[K");
    }

    /// Moves the rows `top..bottom` up by `distance`, or down if it is negative.
    pub fn scroll(&mut self, top: u16, bottom: u16, distance: i16) {
        self.plain();
        self.format(format_args!("\x1b[{};{bottom}r\x1b[{}H", top + 1, top + 1));
        self.command(distance.unsigned_abs(), if distance > 0 { 'M' } else { 'L' });
        self.text("\x1b[r");
        (self.column, self.row) = (None, None);
    }

    fn set_link(&mut self, link: &str) {
        if self.link != link {
            self.text(if link.is_empty() { LINK_END } else { link });
            link.clone_into(&mut self.link);
        }
    }

    fn set_attributes(&mut self, attributes: Attributes) {
        let mut from = std::mem::replace(&mut self.attributes, attributes);
        if from == attributes {
            return;
        }
        self.text("\x1b[");
        if attributes != Attributes::default() {
            if !attributes.modifier.contains(from.modifier) {
                self.text("0;");
                from = Attributes::default();
            }
            for (_, code) in
                ATTRIBUTES.iter().filter(|(flag, _)| (attributes.modifier - from.modifier).contains(*flag))
            {
                self.text(code);
            }
            for (base, old, new) in [
                (30, from.foreground, attributes.foreground),
                (40, from.background, attributes.background),
                (50, from.underline, attributes.underline),
            ] {
                if old != new {
                    self.color(base, new);
                }
            }
            self.out.pop();
        }
        self.text("m");
    }

    fn color(&mut self, base: u8, color: Color) {
        match (color, palette_index(color)) {
            (Color::Rgb(red, green, blue), _) => {
                self.format(format_args!("{};2;{red};{green};{blue};", base + 8))
            }
            (_, Some(index @ 0..8)) if base < 50 => self.format(format_args!("{};", base + index)),
            (_, Some(index @ 8..16)) if base < 50 => self.format(format_args!("{};", base + 52 + index)),
            (_, Some(index)) => self.format(format_args!("{};5;{index};", base + 8)),
            (_, None) => self.format(format_args!("{};", base + 9)),
        }
    }
}

pub fn palette_index(color: Color) -> Option<u8> {
    Some(match color {
        Color::Reset | Color::Rgb(..) => return None,
        Color::Black => 0,
        Color::Red => 1,
        Color::Green => 2,
        Color::Yellow => 3,
        Color::Blue => 4,
        Color::Magenta => 5,
        Color::Cyan => 6,
        Color::Gray => 7,
        Color::DarkGray => 8,
        Color::LightRed => 9,
        Color::LightGreen => 10,
        Color::LightYellow => 11,
        Color::LightBlue => 12,
        Color::LightMagenta => 13,
        Color::LightCyan => 14,
        Color::White => 15,
        Color::Indexed(index) => index,
    })
}

/// Each cell of a hyperlink carries the whole of it, but a run of them needs it written only once.
fn split_link(symbol: &str) -> (&str, &str) {
    let linked = symbol.strip_suffix(LINK_END).filter(|linked| linked.starts_with(LINK_START));
    linked.and_then(|linked| Some(linked.split_at(linked.find("\x1b\\")? + 2))).unwrap_or(("", symbol))
}
