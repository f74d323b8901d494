use std::num::NonZeroU16;

use ratatui::style::{Color, Modifier, Style};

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
        self.screen.touch(0..u16::MAX);
        self.frame()
    }

    fn frame(&mut self) -> String {
        let mut bytes = Vec::new();
        self.screen.frame(&mut bytes);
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
fn any_series_of_frames_leaves_the_terminal_showing_the_last() {
    let mut random = fastrand::Rng::with_seed(3);
    let styles = [
        (Style::new(), vt100::Color::Default),
        (Style::new().fg(Color::LightRed).add_modifier(Modifier::BOLD), vt100::Color::Idx(9)),
        (Style::new().fg(Color::Rgb(1, 2, 3)).bg(Color::Indexed(200)), vt100::Color::Rgb(1, 2, 3)),
    ];
    let mut pair = Pair::new(24, 9);
    let mut lines = plain([""; 9]);
    for _ in 0..600 {
        let (top, bottom) = (random.usize(..4), random.usize(6..10));
        lines[top..bottom].rotate_left(random.usize(..bottom - top));
        for _ in 0..random.usize(..3) {
            let (line, style) = &mut lines[random.usize(..9)];
            *line = line.chars().take(random.usize(..20)).collect();
            line.extend((0..random.usize(..20)).map(|_| ['a', 'b', ' ', '漢', '😀'][random.usize(..5)]));
            *style = styles[random.usize(..3)].0;
        }
        pair.show(&lines);
        for (row, cells) in pair.screen.wanted.content.chunks(24).enumerate() {
            let mut column = 0;
            while let Some(cell) = cells.get(usize::from(column)) {
                let shown = pair.terminal.screen().cell(row as u16, column).unwrap();
                let color =
                    styles.iter().find(|(style, _)| style.fg.unwrap_or_default() == cell.fg).unwrap().1;
                assert_eq!(shown.contents().trim(), cell.symbol().trim());
                assert_eq!((shown.fgcolor(), shown.bold()), (color, cell.modifier == Modifier::BOLD));
                column += cell.cell_width();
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
