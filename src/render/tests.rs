//! Mutated outside text, through everything that lays it out.

use std::sync::Arc;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::markdown::Outline;
use super::view::{Node, ViewState, Window};
use super::*;
use crate::base::fuzz;
use crate::log::FileDiff;

const MARKDOWN: &[&str] = &[
    "# Title #\nA **bold** _claim_, `code`, ~~no~~ [link](https://example.org \"t\") <https://a.b> ![i](x)\n===\n",
    "1. First\n   - nested words\n  - [x] done\n\n   ```sh\n   make\ttest\n   ```\n> Quoted\n>\n> - in a list\n",
    "| a | 漢字 |\n|:-|-:|\n| `x\\|y` | b<br>c |\n| 1 |\n\n***\n\tindented\n~~~\nopen &amp; &#27; \\* [a]\n\n[a]: http://b\n",
];

const OUTPUT: &[&str] = &[
    "a\x1b[2J\x1b]0;title\x07b\x1b[1;38;2;1;2;3mc\r\nd\x1b[38:5:2me\x1b[48;5;200mf\x1b[m\n",
    "10% [#  ]\r99% [###]\nworking 漢字\r\x1b[Kdone\n1\x082\tx\x1bPq#0\x1b\\\x1b(B\u{9b}31m\n",
    "fn main() {\n\tlet e\u{301} = \"👩‍💻 words\";\n}\n\nlast line",
];

fn texts(rows: &[Row]) -> Vec<String> {
    rows.iter().map(Row::text).collect()
}

#[track_caller]
fn assert_fits(rows: &[Row], width: usize) {
    for row in rows {
        // Half-width sound marks make a grapheme of any width, which cannot be cut and is clipped when painted.
        let oversized = graphemes(&row.text()).any(|(_, _, cells)| cells > 2);
        assert!(oversized || row.width() <= width, "{:?} is wider than {width}", row.text());
        assert!(!row.text().contains(char::is_control), "{:?}", row.text());
    }
}

#[test]
fn mutated_text_is_sanitized_alike_in_any_chunks_and_wraps_within_any_width() {
    fuzz::text(OUTPUT, |text, random| {
        let clean = sanitize(text);
        for shown in [&*clean, &reveal(text)] {
            assert!(!shown.contains(|shown: char| shown.is_control() && !"\n\t".contains(shown)));
        }
        assert_eq!(sanitize(&clean), clean);
        let (before, after) = text.split_at(text.floor_char_boundary(random.usize(..=text.len())));
        let mut sanitizer = Sanitizer::default();
        assert_eq!(sanitizer.feed(before).into_owned() + &sanitizer.feed(after), clean);

        let (pieces, width) = ([Piece::plain(before), Piece::plain(after)], random.usize(2..30));
        assert_fits(&wrap(&pieces, width), width);
        assert_fits(&wrap_anywhere(&pieces, width), width);
        assert_fits(&[truncate(&pieces, width)], width);
    });
}

#[test]
fn mutated_markdown_streams_as_it_is_drawn_whole() {
    let theme = Theme::default();
    fuzz::text(MARKDOWN, |text, random| {
        let width = random.usize(4..50);
        let (mut outline, mut laid, mut end) = (Outline::default(), Vec::new(), 0);
        while end < text.len() {
            end = text.ceil_char_boundary(end + random.usize(1..3 + text.len() / 4));
            laid.truncate(outline.extend(&text[..end]));
            let read = |range: std::ops::Range<usize>| text[range].into();
            let fresh = laid.len()..outline.blocks().len();
            laid.extend(fresh.map(|block| outline.rows(block, &read, width, &theme)));
        }
        let whole: Vec<_> = markdown::rows(text, width, &theme).collect();
        assert_eq!(texts(&laid.concat()), texts(&whole));
        assert_fits(&whole, width);
    });
}

#[test]
fn mutated_output_code_and_diffs_draw_at_any_size_without_a_control() {
    let theme = Theme::default();
    fuzz::text(&[OUTPUT, MARKDOWN].concat(), |source, random| {
        let lines = random.bool().then(|| random.u32(..4));
        let (text, window) = (
            source.into(),
            Window { lines, page: random.u32(..3), from_end: random.bool(), changes_only: random.bool() },
        );
        let first_line = [None, Some(0), Some(1), Some(u32::MAX)][random.usize(..4)];
        let tree = match random.u8(..4) {
            0 => Node::Output { text, tone: None, window },
            1 => Node::Code { text, language: None, first_line, window },
            2 => Node::Markdown(text),
            _ => {
                let old = Some(OUTPUT[random.usize(..OUTPUT.len())].into());
                Node::Diff { diff: FileDiff { old, new: text, first_line, ..FileDiff::default() }, window }
            }
        };
        assert_fits(&view::rows(&tree, 160, &theme), 160);
        let mut state = ViewState::default();
        state.update(Arc::new(tree));
        for _ in 0..3 {
            let mut buffer = Buffer::empty(Rect::new(0, 0, random.u16(..14), random.u16(..5)));
            state.lay_out(buffer.area, &theme);
            state.paint(&mut buffer, &mut Canvas::default());
            let mut symbols = buffer.content.iter().map(|cell| cell.symbol());
            assert!(
                symbols.all(|symbol| symbol.starts_with("\x1b]8;") || !symbol.contains(char::is_control))
            );
            state.page(random.i32(-1..2));
        }
    });
}
