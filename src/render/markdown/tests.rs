use super::*;
use crate::render::{Appearance, highlight, unwrap_rows};

fn drawn(text: &str, width: usize) -> String {
    rows(text, width, &Theme::default()).map(|row| row.text().trim_end().to_owned() + "\n").collect()
}

const SAMPLE: &str = "\
# Retries #
A **bold** claim, `code`, and a [link](https://example.org/a).
A second line.

1. First
   - nested, and long enough that it has to wrap
  - [x] done
  - [ ] not done
1. Second

   ```sh
   make test
   ```
> Quoted
>
> - in a list

Setext
---
***
    indented code
<b>html</b> &amp; \\*stars\\*
| Name | Count |
|:-----|------:|
| a \\| b | 1 |
| `c|d` | 22 |";

#[test]
fn every_kind_of_block_is_drawn() {
    insta::assert_snapshot!(drawn(SAMPLE, 40));
}

#[test]
fn line_ends_of_either_kind_mean_the_same() {
    assert_eq!(drawn(&SAMPLE.replace('\n', "\r\n"), 40), drawn(SAMPLE, 40));
}

#[test]
fn a_table_wraps_its_cells_and_then_stacks_them() {
    let table = "| 名称 | 说明 | 数量 |\n|---|---|--:|\n| 重试 | 失败之后再试一次直到成功 | 3 |\n| 超时 | 等待 | 30 |";
    insta::assert_snapshot!([80, 30, 12].map(|width| drawn(table, width)).join("\n"));
}

#[test]
fn only_web_and_mail_addresses_are_links() {
    let text =
        "[a](https://a.test) [b](javascript:x) [c](file:///bin/sh) <d@e.test> (see http://f.test/g_(h)).";
    let rows: Vec<_> = rows(text, 200, &Theme::default()).collect();
    let mut links: Vec<&str> = rows[0].pieces.iter().filter_map(|piece| piece.link.as_deref()).collect();
    links.dedup();
    assert_eq!(links, ["https://a.test", "mailto:d@e.test", "http://f.test/g_(h)"]);
}

#[test]
fn a_link_by_reference_takes_the_first_definition_of_its_label_outside_code() {
    let text = "See [the docs][Docs], [docs] and a[0][^1].\n\n```\n[0]: https://code.test\n```\n\n\
        [docs]: https://a.test \"Title\"\n[DOCS]: https://b.test\n[^1]: Note";
    let drawn = drawn(text, 80);
    assert!(
        drawn.starts_with("See the docs (https://a.test), docs (https://a.test) and a[0][^1].\n"),
        "{drawn}"
    );
    assert!(
        drawn.ends_with("[docs]: https://a.test \"Title\"\n[DOCS]: https://b.test\n[^1]: Note\n"),
        "{drawn}"
    );
    let first = rows(text, 80, &Theme::default()).next().unwrap();
    assert_eq!(first.pieces[1].link.as_deref(), Some("https://a.test"));
}

#[test]
fn a_line_that_only_looks_like_a_definition_changes_no_other() {
    let log = "[WARN] disk is slow\n[WARN]: retrying\nitems[0] is\n[0]: null\n";
    assert_eq!(drawn(log, 80), log);
}

#[test]
fn code_is_highlighted_and_unwraps_to_its_source() {
    let theme = Theme::shipped("default", Appearance::default());
    let code = format!("fn main() {{\n\tcall({});\n\n}}", "argument, ".repeat(12));
    let rows: Vec<_> =
        highlight::when_colored(|| rows(&format!("```rust\n{code}\n```"), 40, &theme).collect());
    assert_eq!(rows[1].pieces[1].style, theme.tone("syntax.keyword"));
    assert_eq!(unwrap_rows(&rows[1..]), code);
}

#[test]
fn huge_paragraphs_code_tables_and_lines_become_small_blocks_and_lose_nothing() {
    let shapes = [
        ("", "some words§ here. ", ""),
        ("", "§漢字", ""),
        ("```\n", "let a = '§';\n", "```"),
        ("> - ```\n>   ", "§x", ""),
        ("| a | b |\n|-|-|\n", "| one § | two |\n", ""),
    ];
    for (opening, unit, closing) in shapes {
        let text = format!("{opening}{}{closing}", unit.repeat(3000));
        assert!(Outline::of(&text).blocks().iter().all(|block| block.source.len() < 4200));
        assert_eq!(drawn(&text, 60).matches('§').count(), 3000, "{unit}");
    }
}

#[test]
fn streamed_text_gives_the_rows_of_whole_text_and_only_its_tail_changes() {
    let (long_line, long_table) = ("word ".repeat(900), "| 1 | 2 |\n".repeat(70));
    let parts = [
        "\n",
        "\n",
        "\n\n",
        "\r\n",
        "- ",
        "1. ",
        "> ",
        "  ",
        "\t",
        "```",
        "~~~\n",
        "# ",
        "---",
        "===",
        "**",
        "`",
        "|",
        "| a | b |\n",
        "|-|:-:|\n",
        "[x] ",
        "[a](http://b)",
        "text ",
        "[x]: http://y",
        "漢字",
        "\x1b[1m",
        "\r",
        "<br>",
        "&#27;",
        "\\",
    ];
    let theme = Theme::default();
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..150 {
        let mut pick = || match random.usize(..150) {
            0 => long_line.as_str(),
            1 => long_table.as_str(),
            _ => parts[random.usize(..parts.len())],
        };
        let text: String = (0..40).map(|_| pick()).collect();
        let width = random.usize(4..50);
        let (mut outline, mut laid, mut end) = (Outline::default(), Vec::new(), 0);
        while end < text.len() {
            end = text.ceil_char_boundary(end + random.usize(1..3 + text.len() / 30));
            laid.truncate(outline.extend(&text[..end]));
            let read = |range: std::ops::Range<usize>| text[range].into();
            laid.extend(
                (laid.len()..outline.blocks().len()).map(|block| outline.rows(block, &read, width, &theme)),
            );
        }
        assert_eq!(outline.blocks(), Outline::of(&text).blocks(), "{text:?}");
        let drawing = |rows: &[Row]| rows.iter().map(Row::text).collect::<Vec<_>>();
        let whole: Vec<_> = rows(&text, width, &theme).collect();
        assert_eq!(drawing(&laid.concat()), drawing(&whole), "{text:?}");
        assert!(whole.iter().all(|row| row.width() <= width), "{text:?} at {width}");
        assert!(!drawing(&whole).concat().contains(char::is_control), "{text:?}");
    }
}
