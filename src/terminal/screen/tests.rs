use std::num::NonZeroU16;

use ratatui::style::{Color, Modifier, Style};

use ratatui::buffer::CellWidth;

use super::*;

struct Pair {
    screen: Screen,
    terminal: vt100::Parser,
}

impl Pair {
    fn new(width: u16, height: u16) -> Self {
        let mut screen = Screen::default();
        screen.start(false);
        screen.reshape(Size::new(width, height));
        let size = |cells| NonZeroU16::new(cells).unwrap();
        Self { screen, terminal: vt100::Parser::new(size(height), size(width), 100) }
    }

    fn show(&mut self, lines: &[(String, Style)]) -> String {
        self.screen.wanted.reset();
        for (row, (line, style)) in lines.iter().enumerate() {
            self.screen.wanted.set_string(0, row as u16, line, *style);
        }
        self.screen.mark_dirty(0..u16::MAX);
        self.frame()
    }

    fn frame(&mut self) -> String {
        let mut bytes = Vec::new();
        self.screen.frame(&mut bytes).unwrap();
        self.terminal.process(&bytes);
        String::from_utf8(bytes).unwrap()
    }
}

fn plain(lines: impl IntoIterator<Item = impl Into<String>>) -> Vec<(String, Style)> {
    lines.into_iter().map(|line| (line.into(), Style::new())).collect()
}

#[test]
fn a_typed_key_costs_one_byte_and_an_unchanged_frame_none() {
    let mut pair = Pair::new(20, 3);
    pair.screen.cursor = Some(Position::new(2, 1));
    pair.show(&plain(["header", "ab"]));
    pair.screen.cursor = Some(Position::new(3, 1));
    assert_eq!(pair.show(&plain(["header", "abc"])), "c");
    assert_eq!(pair.show(&plain(["header", "abc"])), "");
}

#[test]
fn rows_that_moved_are_scrolled_between_rows_that_stay() {
    let page = |first: usize| {
        let body = (first..first + 8).map(|line| format!("{line} ").repeat(12));
        plain(["header".to_owned()].into_iter().chain(body).chain(["status".to_owned()]))
    };
    let mut pair = Pair::new(40, 10);
    pair.show(&page(1));
    let up = pair.show(&page(2));
    assert!(up.starts_with("\x1b[?2026h\x1b[2;9r\x1b[2H\x1b[M\x1b[r") && up.len() < 70, "{up:?}");
    assert!(pair.show(&page(0)).contains("\x1b[2L"));
}

#[test]
fn a_run_of_linked_cells_opens_its_link_once() {
    let mut pair = Pair::new(4, 1);
    for (column, letter) in ["a", "b"].into_iter().enumerate() {
        pair.screen.wanted.content[column]
            .set_symbol(&format!("\x1b]8;;https://a.test\x1b\\{letter}\x1b]8;;\x1b\\"))
            .set_diff_option(CellDiffOption::ForcedWidth(NonZeroU16::MIN));
    }
    assert_eq!(pair.frame(), "\x1b[1;1H\x1b]8;;https://a.test\x1b\\ab\x1b]8;;\x1b\\\x1b[K");
}

#[test]
fn a_row_can_change_to_the_left_of_a_cursor_that_is_past_its_end() {
    let mut pair = Pair::new(20, 1);
    pair.screen.cursor = Some(Position::new(8, 0));
    pair.show(&plain([""]));
    pair.show(&plain(["}"]));
    assert_eq!(pair.terminal.screen().contents().trim_end(), "}");
}

#[test]
fn a_frame_that_panics_writes_nothing_and_the_next_is_whole() {
    let mut pair = Pair::new(8, 2);
    pair.show(&plain(["one", "two"]));
    pair.screen.wanted.set_string(0, 0, "new", Style::new());
    pair.screen.wanted.set_string(0, 1, "lost", Style::new());
    pair.screen.mark_dirty(0..2);
    // The writer gets through the first row, and finds no record of the second.
    pair.screen.shown.pop();
    let mut bytes = Vec::new();
    assert!(pair.screen.frame(&mut bytes).is_err() && bytes.is_empty());
    pair.screen.shown.push(None);
    pair.show(&plain(["new", "two"]));
    assert_eq!(pair.terminal.screen().contents().trim_end(), "new\ntwo");
}

#[test]
fn any_series_of_frames_and_cursors_leaves_the_terminal_showing_the_last() {
    const PIECES: [&str; 9] = ["a", "b", "word", " ", "    ", "漢", "😀", "é", "e\u{301}"];
    let styles = [
        (Style::new(), vt100::Color::Default),
        (Style::new().fg(Color::LightRed).add_modifier(Modifier::BOLD), vt100::Color::Idx(9)),
        (Style::new().fg(Color::Rgb(1, 2, 3)).bg(Color::Indexed(200)), vt100::Color::Rgb(1, 2, 3)),
    ];
    for seed in 0..400 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (width, height) = (random.u16(2..40), random.u16(1..10));
        let mut pair = Pair::new(width, height);
        pair.screen.start(random.bool());
        let mut lines: Vec<Vec<(&str, Style)>> = vec![Vec::new(); height.into()];
        for frame in 0..20 {
            let top = random.usize(..lines.len());
            let bottom = random.usize(top + 1..=lines.len());
            lines[top..bottom].rotate_left(random.usize(..bottom - top));
            for _ in 0..random.usize(..4) {
                let line = &mut lines[random.usize(top..bottom)];
                let start = random.usize(..=line.len());
                let end = random.usize(start..=line.len());
                let style = random.choice(styles).unwrap().0;
                line.splice(
                    start..end,
                    (0..random.usize(..12)).map(|_| (random.choice(PIECES).unwrap(), style)),
                );
            }
            pair.screen.wanted.reset();
            for (row, line) in lines.iter().enumerate() {
                let mut column = 0;
                for (text, style) in line {
                    column = pair.screen.wanted.set_stringn(column, row as u16, text, usize::MAX, *style).0;
                }
            }
            let cursor = Position::new(random.u16(..width), random.u16(..height));
            pair.screen.cursor = (random.u8(..5) > 0).then_some(cursor);
            pair.screen.mark_dirty(top as u16..bottom as u16);
            // The terminal starts as dtui sets it up: no wrapping, and the cursor hidden.
            if frame == 0 {
                pair.terminal.process(b"\x1b[?7l\x1b[?25l");
            }
            pair.frame();

            let (terminal, case) = (pair.terminal.screen(), format!("seed {seed}, frame {frame}"));
            let (y, x) = terminal.cursor_position();
            assert_eq!((!terminal.hide_cursor()).then_some(Position { x, y }), pair.screen.cursor, "{case}");
            for (row, cells) in pair.screen.wanted.content.chunks(width.into()).enumerate() {
                let mut column = 0;
                while let Some(cell) = cells.get(usize::from(column)) {
                    let shown = terminal.cell(row as u16, column).unwrap();
                    let color =
                        styles.iter().find(|(style, _)| style.fg.unwrap_or_default() == cell.fg).unwrap().1;
                    assert_eq!(
                        (shown.contents().trim(), shown.fgcolor(), shown.bold()),
                        (cell.symbol().trim(), color, cell.modifier == Modifier::BOLD),
                        "{case}, row {row}, column {column}"
                    );
                    column += cell.cell_width();
                }
            }
        }
    }
}

#[test]
fn inline_rows_are_printed_once_below_what_was_there() {
    let mut pair = Pair::new(12, 6);
    pair.terminal.process(b"$ dtui\r\n");
    pair.screen.start(true);
    pair.screen.reshape(Size::new(12, 3));
    pair.show(&plain(["tail", "more", "> draft"]));
    pair.screen.print(&Buffer::with_lines(["one         ", "two"]));
    pair.screen.reshape(Size::new(12, 1));
    pair.show(&plain(["> draft"]));
    assert_eq!(pair.terminal.screen().contents().trim_end(), "$ dtui\none\ntwo\n> draft");
}

#[test]
fn an_inline_image_is_drawn_and_what_follows_keeps_its_place() {
    let mut pair = Pair::new(12, 8);
    pair.screen.start(true);
    let mut rows = Buffer::with_lines(["            ", "[chip]"]);
    // It stands for an image that leaves the cursor on a later row.
    rows.content[0]
        .set_symbol("image\x1b[2B")
        .set_diff_option(CellDiffOption::ForcedWidth(NonZeroU16::new(5).unwrap()));
    pair.screen.print(&rows);
    pair.screen.reshape(Size::new(12, 1));
    pair.show(&plain(["> draft"]));
    assert_eq!(pair.terminal.screen().contents().trim_end(), "image\n[chip]\n> draft");
}
