//! A program's output, with its colours. A carriage return overwrites; every other escape is dropped.

use ratatui::style::{Color, Modifier, Style};

use super::view::Window;
use super::view::window::{Length, Page, Room, blocks};
use super::{ColorDepth, Piece, Theme, wrap_anywhere};
use crate::log::Text;

/// `base` is the style of text that has no colour of its own.
pub(super) fn page(text: &Text, base: Style, window: Window, room: Room) -> Page {
    let mut line = Line { theme: room.theme, base, style: Style::new(), cells: Vec::new(), column: 0 };
    let lines = blocks(text, window.from_end).flat_map(|block| {
        if window.from_end {
            line.style = Style::new();
        }
        let mut lines: Vec<_> = block.split('\n').map(|text| line.read(text)).collect();
        if window.from_end {
            lines.reverse();
        }
        lines
    });
    window.select(lines.map(|pieces| wrap_anywhere(&pieces, room.width)), || Length::of(text), room)
}

/// One line of a terminal that is as wide as it needs to be.
struct Line<'a> {
    theme: &'a Theme,
    base: Style,
    style: Style,
    cells: Vec<(char, Style)>,
    column: usize,
}

impl Line<'_> {
    fn read(&mut self, text: &str) -> Vec<Piece> {
        self.cells.clear();
        self.column = 0;
        // With a parser for each line, an escape that never ends hides no more than its own.
        vte::Parser::new().advance(self, text.as_bytes());
        let runs = self.cells.chunk_by(|left, right| left.1 == right.1);
        runs.map(|run| {
            Piece::new(run.iter().map(|cell| cell.0).collect::<String>(), self.base.patch(run[0].1))
        })
        .collect()
    }

    fn set_graphics(&mut self, mut parameters: vte::ParamsIter) {
        while let Some(parameter) = parameters.next() {
            let modifiers = &mut self.style.add_modifier;
            match *parameter {
                [0] => self.style = Style::new(),
                [1] => *modifiers |= Modifier::BOLD,
                [2] => *modifiers |= Modifier::DIM,
                [3] => *modifiers |= Modifier::ITALIC,
                [24] | [4, 0] => *modifiers -= Modifier::UNDERLINED,
                [4, ..] => *modifiers |= Modifier::UNDERLINED,
                [7] => *modifiers |= Modifier::REVERSED,
                [9] => *modifiers |= Modifier::CROSSED_OUT,
                [22] => *modifiers -= Modifier::BOLD | Modifier::DIM,
                [23] => *modifiers -= Modifier::ITALIC,
                [27] => *modifiers -= Modifier::REVERSED,
                [29] => *modifiers -= Modifier::CROSSED_OUT,
                [code @ 30..=37] => self.style.fg = self.indexed(code - 30),
                [code @ 90..=97] => self.style.fg = self.indexed(code - 82),
                [code @ 40..=47] => self.style.bg = self.indexed(code - 40),
                [code @ 100..=107] => self.style.bg = self.indexed(code - 92),
                [39] => self.style.fg = None,
                [49] => self.style.bg = None,
                [38, ref rest @ ..] => self.style.fg = self.extended(rest, &mut parameters),
                [48, ref rest @ ..] => self.style.bg = self.extended(rest, &mut parameters),
                // The underline's colour is not shown, but its arguments must not be read as attributes.
                [58, ref rest @ ..] => _ = self.extended(rest, &mut parameters),
                _ => {}
            }
        }
    }

    fn indexed(&self, index: u16) -> Option<Color> {
        self.theme.color(Color::Indexed(index as u8))
    }

    /// A colour given after colons, in `joined`, or else in the parameters that follow.
    fn extended(&self, joined: &[u16], following: &mut vte::ParamsIter) -> Option<Color> {
        let mut next = || following.next().and_then(|parameter| parameter.first().copied());
        let arguments = match joined {
            [] => match next()? {
                5 => vec![5, next()?],
                2 => vec![2, next()?, next()?, next()?],
                _ => return None,
            },
            joined => joined.to_vec(),
        };
        match arguments[..] {
            [5, index] => self.indexed(index),
            [2, red, green, blue] | [2, _, red, green, blue, ..] => {
                self.theme.color(Color::Rgb(red as u8, green as u8, blue as u8))
            }
            _ => None,
        }
    }
}

impl vte::Perform for Line<'_> {
    fn print(&mut self, character: char) {
        let mut style = self.style;
        // Programs assume a dark terminal and its palette: their black or white may be our background.
        if style.bg.is_none() && self.theme.depth != ColorDepth::None {
            match style.fg {
                Some(Color::Black | Color::DarkGray) => style.fg = self.theme.tone("muted").fg,
                Some(Color::Gray | Color::White) => style.fg = None,
                _ => {}
            }
        }
        match self.cells.get_mut(self.column) {
            Some(cell) => *cell = (character, style),
            None => self.cells.push((character, style)),
        }
        self.column += 1;
    }

    fn execute(&mut self, byte: u8) {
        match byte {
            b'\r' => self.column = 0,
            b'\x08' => self.column = self.column.saturating_sub(1),
            b'\t' => self.print('\t'),
            _ => {}
        }
    }

    fn csi_dispatch(&mut self, parameters: &vte::Params, intermediates: &[u8], ignore: bool, action: char) {
        match (action, parameters.iter().next().unwrap_or(&[0])) {
            _ if ignore || !intermediates.is_empty() => {}
            ('m', _) => self.set_graphics(parameters.iter()),
            // Progress bars also start over with these.
            ('G', [0 | 1]) => self.column = 0,
            ('K', [0]) => self.cells.truncate(self.column),
            ('K', [2]) => {
                self.cells.clear();
                self.column = 0;
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::render::Row;

    fn rows(text: &str, window: Window) -> Vec<Row> {
        let room = Room { width: 40, rows: usize::MAX, theme: &Theme::default() };
        page(&text.into(), Style::new(), window, room).rows
    }

    fn lines(text: &str, window: Window) -> Vec<String> {
        rows(text, window).iter().map(Row::text).collect()
    }

    #[test]
    fn colours_are_kept_across_lines_and_other_escapes_dropped() {
        let text = "a\x1b[2J\x1b[H\x1b]0;t\x07b\x1b[1;38;2;1;2;3mc\r\nd\x1b[38:5:2me\x1b[mf\x1b]0;open\ng\n";
        let rows = rows(text, Window::default());
        let styled = Style::new().bold().fg(Color::Rgb(1, 2, 3));
        assert_eq!(rows[0].pieces, [Piece::plain("ab"), Piece::new("c", styled)]);
        let second = [Piece::new("d", styled), Piece::new("e", styled.green()), Piece::plain("f")];
        assert_eq!(rows[1].pieces, second);
        assert_eq!(rows[2..], [Row::new(vec![Piece::plain("g")])]);
    }

    #[test]
    fn a_progress_bar_shows_its_last_state() {
        let text = "10% [#  ]\r99% [###]\nworking...\r\x1b[Kdone\n1\x082";
        assert_eq!(lines(text, Window::default()), ["99% [###]", "done", "2"]);
    }

    #[test]
    fn a_window_says_what_it_leaves_out_and_stops_at_the_last_page() {
        let text = "1\n2\n3\n4\n5\n6\n7\n8\n";
        let window =
            |page, from_end| lines(text, Window { lines: Some(3), page, from_end, ..Window::default() });
        assert_eq!(window(0, false), ["1", "2", "3", "⋯ 5 more lines"]);
        assert_eq!(window(1, false), ["⋯ 3 earlier lines", "4", "5", "6", "⋯ 2 more lines"]);
        assert_eq!(window(99, false), ["⋯ 6 earlier lines", "7", "8"]);
        assert_eq!(window(0, true), ["⋯ 5 earlier lines", "6", "7", "8"]);
    }

    #[test]
    fn either_end_of_a_hundred_megabytes_is_shown() {
        let text = Text::from(format!("first\n{}last\n", "漢字 line\n".repeat(8_400_000)));
        let room = Room { width: 40, rows: usize::MAX, theme: &Theme::default() };
        let end = |from_end| {
            page(&text, Style::new(), Window { lines: Some(1), from_end, ..Window::default() }, room).rows
        };
        assert_eq!(end(false).iter().map(Row::text).collect::<Vec<_>>(), ["first", "⋯ 100 MB in all"]);
        assert_eq!(end(true).iter().map(Row::text).collect::<Vec<_>>(), ["⋯ 100 MB in all", "last"]);
    }

    #[test]
    fn reading_in_blocks_loses_nothing_in_either_direction() {
        let source = format!("{}\n\n{}", "漢é".repeat(20_000), "漢字 line\n".repeat(5000));
        for from_end in [false, true] {
            let read = lines(&source, Window { from_end, ..Window::default() });
            assert_eq!(read.concat(), source.replace('\n', ""));
            assert_eq!(read.iter().filter(|line| line.is_empty()).count(), 1);
        }
    }
}
