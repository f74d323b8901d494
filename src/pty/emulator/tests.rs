use alacritty_terminal::index::Line;
use alacritty_terminal::vte::ansi::Processor;
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};

use super::*;
use crate::render::Theme;

fn emulator(output: &str) -> Emulator {
    let mut emulator = Emulator::new(Size::new(12, 3));
    emulator.feed(output.as_bytes());
    emulator
}

fn rows(emulator: &mut Emulator) -> Vec<String> {
    let mut buffer = Buffer::empty(Rect::new(0, 0, 12, 3));
    emulator.draw(true, buffer.area, &Theme::default(), &mut buffer);
    let text = |row: &[ratatui::buffer::Cell]| row.iter().map(|cell| cell.symbol()).collect::<String>();
    buffer.content.chunks(12).map(|row| text(row).trim_end().to_owned()).collect()
}

#[test]
fn the_fast_path_gives_the_same_cells_as_vte_alone_however_the_output_is_cut() {
    let pieces: Vec<&str> = "a|word |a line that wraps|\r|\n|\r\n|\t|\x08|宽|e\u{301}|\x1b[38;5;9m|\x1b[48;2;1;2;3m\
        |\x1b[m|\x1b[0m|\x1b[1;4m|\x1b[38;5;300m|\x1b[38:5:2m|\x1b[58;5;1m|x\x1b[3b|\x1b[2;3H|\x1b[K|\x1b[4h|\x1b[4l\
        |\x1b[?7l|\x1b[?7h|\x1b(0|\x1b(B|\x1b[2;3r|\x1b[r|\x1bM|\x1b7|\x1b8|\x1b]0;title\x07|\x1b]0;open|\x1b\\\
        |\x1b]8;id=1;file:///a\x07|\x1b]8;;\x07|\x1bPq|\x1b[3\n1m|\x18|\x1b[?1049h|\x1b[?1049l|\x1b[?2026hwhole\x1b[?2026l"
        .split('|')
        .collect();
    for seed in 0..400 {
        let mut random = fastrand::Rng::with_seed(seed);
        let output: String = (0..60).map(|_| pieces[random.usize(..pieces.len())]).collect();
        let (mut ours, mut plain) = (emulator(""), emulator(""));
        output.as_bytes().chunks(random.usize(1..40)).for_each(|chunk| drop(ours.feed(chunk)));
        <Processor>::new().advance(&mut plain.term, output.as_bytes());

        let (ours, plain) = (ours.term.grid(), plain.term.grid());
        assert_eq!((&ours.cursor, ours.total_lines()), (&plain.cursor, plain.total_lines()), "{output:?}");
        for line in (ours.topmost_line().0..3).map(Line) {
            assert_eq!(ours[line], plain[line], "{output:?}");
        }
    }
}

#[test]
fn a_synchronized_update_shows_only_when_it_is_whole_or_too_large() {
    let mut screen = emulator("old\x1b[?2026h\rnew");
    assert_eq!(rows(&mut screen)[0], "old");
    assert!(screen.deadline().is_some());
    screen.feed(b"\x1b[?2026l\x1b[?2026h\rnext");
    assert_eq!(rows(&mut screen)[0], "new");
    screen.feed(&[b'\r'; 1 << 20]);
    assert_eq!((rows(&mut screen)[0].as_str(), screen.deadline()), ("next", None));
}

#[test]
fn queries_are_answered_in_order_but_never_one_for_the_clipboard() {
    let mut screen = emulator("ab");
    screen.colors = Colors::usual(true);
    let effects = screen.feed(b"\x1b[6n\x1b[=5u\x1b[?u\x1b]52;c;?\x07\x1b]11;?\x07\x1b[18t");
    assert_eq!(effects.replies, "\x1b[1;3R\x1b[?5u\x1b]11;rgb:ffff/ffff/ffff\x07\x1b[8;3;12t");
}

#[test]
fn scrollback_strings_and_the_keyboard_stack_are_bounded() {
    let mut screen = emulator(&"line\r\n".repeat(SCROLLBACK_LINES * 2));
    assert_eq!(screen.term.history_size(), SCROLLBACK_LINES);
    let title = screen.feed(format!("\x1b]0;{}\x07after", "x".repeat(100_000)).as_bytes()).title.unwrap();
    assert_eq!((title.len(), rows(&mut screen)[2].as_str()), (8190, "after"));
    assert_eq!(screen.feed(("\x1b[>1u".repeat(5000) + "\x1b[>3u\x1b[?u").as_bytes()).replies, "\x1b[?3u");
}

#[test]
fn marks_that_would_shift_or_reorder_the_row_are_not_drawn() {
    assert_eq!(rows(&mut emulator("e\u{301}❤\u{fe0f}a\u{202e}b\tc"))[0], "e\u{301}❤ab    c");
}

#[test]
fn a_search_finds_old_output_and_a_copy_joins_wrapped_rows() {
    let mut screen = emulator("a (Needle) in a long line\r\n1\r\n2\r\n3\r\n4");
    assert!(!screen.find("(NEEDLE)"));
    assert!(screen.find("(needle)"));
    assert_eq!(rows(&mut screen)[0], "a (Needle) i");
    screen.feed(b"\r\n5\r\n6");
    assert_eq!(rows(&mut screen)[0], "a (Needle) i");
    screen.toggle_selection(SelectionKind::Lines);
    assert_eq!(screen.selection().unwrap(), "a (Needle) in a long line\n");

    assert!(screen.follow());
    screen.select_from(Position::new(0, 2), SelectionKind::Text);
    assert_eq!(screen.selection(), None);
    screen.select_to(Position::new(0, 1));
    assert_eq!(screen.selection().unwrap(), "5\n6");
}

#[test]
fn a_search_sees_marks_and_both_forms_of_an_accent() {
    let mut screen = emulator("a cafe\u{301} กี่ก\r\n0123456789中文\r\n1\r\n2\r\n3");
    for (text, line, column) in [("café", -3, 2), ("กี่", -3, 7), ("9中文", -2, 9)] {
        assert!(screen.find(text), "{text}");
        assert_eq!(screen.term.vi_mode_cursor.point.line, line, "{text}");
        assert_eq!(screen.term.vi_mode_cursor.point.column, column, "{text}");
        assert_eq!(screen.visible_matches().len(), 1);
        assert!(screen.find_again(false));
    }
    assert!(!screen.find("cafe"));
}

#[test]
fn a_double_click_and_a_word_motion_take_one_chinese_word() {
    let mut screen = emulator("备份文件a/b.rs然后");
    for (column, word) in [(1, "备份"), (7, "文件"), (9, "a/b.rs")] {
        screen.select_from(Position::new(column, 0), SelectionKind::Words);
        assert_eq!(screen.selection().unwrap(), word);
    }
    screen.go(Motion::Top);
    for (motion, column) in [(Motion::WordRight, 4), (Motion::WordEnd, 6), (Motion::WordLeft, 4)] {
        screen.go(motion);
        assert_eq!(screen.term.vi_mode_cursor.point.column, column, "{motion:?}");
    }
}

#[test]
fn ambiguous_characters_take_two_cells_where_the_terminal_gives_them_two() {
    let mut screen = emulator("");
    screen.parser.ambiguous_is_wide = true;
    for byte in "a→b·я●…é".bytes() {
        screen.feed(&[byte]);
    }
    assert_eq!((screen.term.grid().cursor.point.line.0, screen.term.grid().cursor.point.column.0), (1, 2));
    assert!(screen.find("a→b·я●…é"));
}

#[test]
fn a_selection_that_ends_where_a_wide_character_wrapped_adds_nothing() {
    let mut screen = emulator("x\r\na一二三四五六七");
    screen.select_from(Position::new(0, 1), SelectionKind::Text);
    screen.select_to(Position::new(11, 1));
    assert_eq!(screen.selection().unwrap(), "a一二三四五");
}

#[test]
fn mutated_output_is_drawn_at_any_size_without_a_control() {
    let samples = [
        "a line that wraps 宽e\u{301}\r\n\t\x08\x1b[38;5;9m\x1b[48;2;1;2;3mx\x1b[3b\x1b[2;3H\x1b[K\x1b[4h\x1b[2@\x1b[2P",
        "\x1b[?7l\x1b(0q\x1b[2;3r\x1bM\x1b7\x1b8\x1b[2L\x1b[?1049h\x1b[?2026hwhole\x1b[?2026l\x1b[>1u\x1b[<1u\x1b[2X",
        "\x1b]0;title\x07\x1b]8;id=1;file:///a\x1b\\\x1b]4;1;?\x07\x1b]11;?\x07\x1bPq\x18\x1b[6n\x1b[14t\x1b[>4;2m",
    ];
    let theme = Theme::default();
    crate::base::fuzz::bytes(&samples, |output, random| {
        let mut screen = emulator("");
        for chunk in output.chunks(random.usize(1..60) + output.len() / 4) {
            screen.feed(chunk);
            let mut buffer = Buffer::empty(Rect::new(0, 0, random.u16(..14), random.u16(..4)));
            screen.draw(true, buffer.area, &theme, &mut buffer);
            let mut symbols = buffer.content.iter().map(|cell| cell.symbol());
            assert!(
                symbols.all(|symbol| symbol.starts_with("\x1b]8;") || !symbol.contains(char::is_control))
            );
            screen.resize(buffer.area.as_size());
        }
    });
}

#[test]
fn drawing_only_what_changed_gives_the_same_cells_as_drawing_everything() {
    let parts = "word |a run that is long enough to wrap|宽|\u{301}|\r|\n|\t|\x08|\x1b[H|\x1b[3;4H|\x1b[A|\x1b[K|\x1b[J|\x1b[1J|\x1b[31m|\
                 \x1b[L|\x1b[M|\x1b[P|\x1b[@|\x1b[2b|\x1bM|\x1b7|\x1b8|\x1b[?1049h|\x1b[?1049l|\x1b]4;1;#123456\x07|\x1b#8|\x1b[4h|\x1b[4l";
    let (parts, mut random): (Vec<_>, _) = (parts.split('|').collect(), fastrand::Rng::with_seed(3));
    let (mut screen, theme) = (emulator(""), Theme::default());
    let area = Rect::from((Position::ORIGIN, screen.size()));
    let mut retained = Buffer::empty(area);
    for _ in 0..5000 {
        let output: String = (0..random.usize(1..4)).map(|_| parts[random.usize(..parts.len())]).collect();
        screen.feed(output.as_bytes());
        screen.draw(false, area, &theme, &mut retained);
        let mut whole = Buffer::empty(area);
        screen.draw(true, area, &theme, &mut whole);
        assert_eq!(retained, whole, "after {output:?}");
    }
}
