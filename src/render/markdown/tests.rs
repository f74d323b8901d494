use ratatui::style::Modifier;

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

/// What coding models write without backticks.
const VERBATIM: &[&str] = &[
    r"E:\work\.cache\_tmp and \\server\share\*.log and C:\",
    r"\d+\.\d+, \[ERROR\], \$HOME, \*, \_ and a\|b",
    "pkg/__init__.py, __init__ and __new__, __main__.py, _private, type_, snake_case_name",
    "x**2 + y**2, 2*3*4, a * b * c, (a)*(b)*(c), 2 ** 8, 长*宽*高",
    "src/**/*.rs, **/*.test.js or tests/**/*.js, **/node_modules/**",
    "*.rs,*.py and *.c *.h, *.min.*, *_test*",
    "f(*args, **kwargs) and f(**options)**2 and g(**a, **b)",
    "char *p = (char*)q; int *a, *b;",
    r#"find . -name '*cache*' -o -name "*tmp*" \( -type f \) -exec rm {} \;"#,
    r"sed 's/\(a\)\(b\)/\2/' and grep \(a\|b\) and \(.*\) and ^.*foo.*$",
    "~/a ~/b, ~5 to ~10, a~b~c",
    "handlers[name](event), grid[0](x.y), [a-z](.*), [&](int x), [0-9](a|b)",
    "Vec<T>, <div>a</div>, use <br> here, &amp; &lt; &#27;, a && b",
    "Ada <ada@a.test>",
    "$5 and $10, $HOME/$USER, $a_b$c, $foo_bar$, echo $$",
    "password=*** and sk-***abc***",
    "https://a.test/_x_/*y*/__z__?a=1&copy=2",
    "SELECT count(*), max(*) /* note */",
    r"\( \hat{a} * b * c \) and $x_{best} < y_{worst}$ and $50% x$ and ${x^2}^3$",
    "$$\n\\hat a\n- c\n> d\n=\n===\n$$",
    "So \\[\n\\begin{aligned} a &= b \\\\\n+ c \\end{aligned}\n\\]",
    "1. a\n2. b\n1. c\n2. d\n1. e\n1. f\n07) g",
    ">>> x\n>= 3\n>out.txt",
    "* * * * * backup\n* */2 * * 1-5 run\n* * * * *",
    "+ added",
    "f(x)\n~~~^^^\nname\n~~~~~~\nafter",
    "if a:\n  b",
    "a ` tick\nand another `",
];

#[test]
fn what_is_not_plainly_markup_is_shown_as_it_was_written() {
    let mut changed = Vec::new();
    for text in VERBATIM {
        let mut shown = vec![drawn(text, 200).trim_end().to_owned()];
        if !text.contains(['\n', '|']) && !text.contains("<br>") {
            shown.extend(drawn(&format!("| h |\n|-|\n| {text} |"), 200).lines().nth(2).map(str::to_owned));
        }
        changed.extend(shown.into_iter().filter(|shown| shown != text));
    }
    assert_eq!(changed, [""; 0]);
}

#[test]
fn emphasis_is_found_beside_any_script() {
    let theme = Theme::shipped("default", Appearance::default());
    let marked = |text: &str| {
        let pieces = rows(text, 200, &theme).flat_map(|row| row.pieces);
        let marked = pieces.map(|piece| {
            let effects = [(Modifier::BOLD, 'b'), (Modifier::ITALIC, 'i'), (Modifier::CROSSED_OUT, 's')];
            let on = effects.iter().filter(|(effect, _)| piece.style.add_modifier.contains(*effect));
            match on.map(|(_, letter)| letter).collect::<String>() {
                letters if letters.is_empty() => piece.text,
                letters => format!("{letters}‹{}›", piece.text),
            }
        });
        marked.collect::<String>()
    };
    for (text, expected) in [
        ("**注意：**先备份", "b‹注意：›先备份"),
        ("运行**“测试”**即可，用cargo**编译**", "运行b‹“测试”›即可，用cargob‹编译›"),
        ("**굵게(강조)**는", "b‹굵게(강조)›는"),
        ("**Note:**text, **API**s, **a**/**b**", "b‹Note:›text, b‹API›s, b‹a›/b‹b›"),
        (
            "**1) First** (**.gitignore**), **--force**, **src/**",
            "b‹1) First› (b‹.gitignore›), b‹--force›, b‹src/›",
        ),
        ("**src/**/*.rs** and **__init__.py**", "b‹src/**/*.rs› and b‹__init__.py›"),
        ("*one*, _two words_, __three words__, ~~four~~.", "i‹one›, i‹two words›, b‹three words›, s‹four›."),
        ("***both*** **a *b*** ***c* d**", "bi‹both› b‹a ›bi‹b› bi‹c›b‹ d›"),
        ("**kwargs and **bold**", "**kwargs and b‹bold›"),
        ("**`a**b`** **https://a.test**", "b‹a**b› b‹https://a.test›"),
        ("*See the note.*", "i‹See the note.›"),
    ] {
        assert_eq!(marked(text), expected);
    }
}

#[test]
fn simple_formulas_are_typeset_in_each_of_the_four_delimiters() {
    for (text, expected) in [
        (r"\( a \, b \) and $n$", "a b and n"),
        (r"It is $O(n \log n)$, 即\(x_i^2 \le \alpha\)。", "It is O(n log n), 即xᵢ² ≤ α。"),
        ("$$\nE = mc^2\n- c\n$$", "E = mc² − c"),
        (r"\[ \sum_{i=1}^n i = \frac{n(n+1)}{2} \]", "∑ᵢ₌₁ⁿ i = (n(n + 1))/2"),
        (r"$\frac{1}{2}x$, $\sqrt{a+b}$, $-1 \times 2^{n-1}$", "(1/2)x, √(a + b), −1 × 2ⁿ⁻¹"),
    ] {
        assert_eq!(drawn(text, 200).trim_end(), expected);
    }
}

#[test]
fn a_bar_inside_a_cell_keeps_its_place_and_its_spaces() {
    let table = "| a | b |\n|-|-|\n| `x | y` | 1 |\n| p || q | 2 |\n| |z| | 3 |\n| one<br>two | <br> |";
    assert_eq!(
        drawn(table, 80),
        "a       b\n──────  ────\nx | y   1\np || q  2\n|z|     3\none     <br>\ntwo\n"
    );
}

#[test]
fn a_bare_address_ends_where_the_sentence_goes_on() {
    for (text, expected) in [
        ("请看https://a.test/b的文档", "https://a.test/b"),
        ("见 https://a.test/wiki/中文。", "https://a.test/wiki/中文"),
        ("(https://a.test/café).", "https://a.test/café"),
        ("[http://[::1]]", "http://[::1]"),
    ] {
        let mut pieces = rows(text, 200, &Theme::default()).flat_map(|row| row.pieces).collect::<Vec<_>>();
        pieces.retain(|piece| piece.link.is_some());
        assert_eq!((pieces[0].text.as_str(), pieces[0].link.as_deref()), (expected, Some(expected)));
    }
}

#[test]
fn mutated_marks_lose_no_letter_and_no_backslash() {
    let parts =
        ["*", "**", "_", "~~", "`", "\\", "[", "]", "(", ")", "<", ">", "!", " ", "/", "漢", "word", "a.b"];
    let latex =
        ["$", "\\frac", "\\sqrt", "\\left(", "\\right)", "{", "}", "^", "_", "x", "2", "'", "&", "\\\\", "é"];
    let mut random = fastrand::Rng::with_seed(9);
    for _ in 0..3000 {
        let text: String = (0..12).map(|_| parts[random.usize(..parts.len())]).collect();
        let shown = drawn(&format!("So {text}"), 200);
        for kept in ["word", "漢", "\\"] {
            assert_eq!(shown.matches(kept).count(), text.matches(kept).count(), "{text}: {shown}");
        }
        let formula: String = (0..6).map(|_| latex[random.usize(..latex.len())]).collect();
        let shown = drawn(&format!("\\({formula}\\)"), 200);
        assert_eq!(
            shown.matches(['x', 'ˣ', 'ₓ']).count(),
            formula.matches('x').count(),
            "{formula}: {shown}"
        );
    }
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
        "$$",
        "$x^2$",
        "\\[",
        "\\]",
        "_",
        "* ",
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
