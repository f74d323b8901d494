use std::sync::Arc;

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};

use super::*;
use crate::log::FileDiff;
use crate::render::{Appearance, Canvas, Row, Theme};

pub(super) fn spans(text: &str) -> Line {
    vec![Span { content: Content::Text(text.into()), ..Span::default() }]
}

fn text(text: &str) -> Node {
    Node::Text { line: spans(text), wrap: true, align: Align::Left }
}

pub(super) fn column(nodes: Vec<Node>) -> Node {
    Node::Column { children: nodes.into_iter().map(|node| Child { node, size: Size::Fit }).collect(), gap: 0 }
}

fn boxed(child: Node) -> Node {
    Node::Box { child: child.into(), title: spans("Title"), border: true, tone: None, padding: 1, indent: 0 }
}

fn output(text: &str, from_end: bool) -> Node {
    Node::Output { text: text.into(), tone: None, window: Window { from_end, ..Window::default() } }
}

/// A filtered list, in which a name that starts with `#` is a heading.
pub(super) fn picker(names: impl IntoIterator<Item = impl Into<String>>) -> Node {
    let item = |name: String| Item {
        line: spans(&name),
        disabled: name.starts_with('#'),
        key: name,
        ..Item::default()
    };
    let items = names.into_iter().map(Into::into).map(item).collect();
    let list = List { id: "list".into(), items, filter: Some("filter".into()), ..List::default() };
    column(vec![Node::Input(Input { id: "filter".into(), ..Input::default() }), Node::List(list)])
}

pub(super) fn showing(tree: Node) -> ViewState {
    let mut state = ViewState::default();
    state.update(Arc::new(tree));
    state
}

pub(super) fn screen(state: &mut ViewState, width: u16, height: u16, theme: &Theme) -> Vec<String> {
    let mut buffer = Buffer::empty(Rect::new(0, 0, width, height));
    state.lay_out(buffer.area, theme);
    state.paint(&mut buffer, &mut Canvas::default());
    let line = |y| (0..width).map(|x| buffer[(x, y)].symbol()).collect::<String>().trim_end().to_owned();
    (0..height).map(line).collect()
}

fn selected(state: &ViewState) -> &str {
    &state.selection().unwrap().key
}

pub(super) fn screen_reader() -> Theme {
    Theme::shipped("default", Appearance { screen_reader: true, ..Appearance::default() })
}

#[test]
fn a_screen_reader_gets_all_of_the_text_and_none_of_the_lines() {
    let cut = Node::Text { line: spans("one two three four"), wrap: false, align: Align::Left };
    let table =
        Node::Table { header: vec![spans("A"), spans("B")], rows: vec![vec![spans("1"), spans("2")]] };
    let tree = boxed(column(vec![cut, table]));
    let lines =
        |theme| rows(&tree, 16, theme).iter().map(|row| row.text().trim_end().to_owned()).collect::<Vec<_>>();
    let (usual, spoken) = (Theme::default(), screen_reader());
    let expected =
        ["╭ Title ───────╮", "│ one two thr… │", "│ A  B         │", "│ 1  2         │", "╰──────────────╯"];
    assert_eq!(lines(&usual), expected);
    assert_eq!(lines(&spoken), ["Title", " one two three", " four", " A: 1, B: 2"]);
}

#[test]
fn typing_filters_thousands_of_items_and_selects_the_best() {
    let mut state = showing(picker((0..5000).map(|at| format!("item {at}"))));
    state.last();
    assert_eq!(screen(&mut state, 14, 3, &Theme::default()), ["", "  item 4998", "› item 4999  ┃"]);
    state.edit(|editor| editor.insert("4321"));
    assert_eq!(selected(&state), "item 4321");
    state.edit(|editor| editor.insert("x"));
    assert_eq!(screen(&mut state, 20, 2, &Theme::default()), ["4321x", "  Nothing matches."]);
    assert_eq!(state.selection(), None);
}

#[test]
fn the_selection_skips_headings_and_stays_on_its_item() {
    let mut state = showing(picker(["#one", "a", "#two", "b"]));
    assert_eq!(selected(&state), "a");
    state.move_selection(-1);
    assert_eq!(selected(&state), "b");
    state.update(Arc::new(picker(["b", "c", "a"])));
    assert_eq!(selected(&state), "b");
    state.update(Arc::new(picker(["c", "a"])));
    assert_eq!(selected(&state), "c");
}

#[test]
fn a_click_selects_and_a_second_chooses() {
    let mut state = showing(boxed(picker(["a", "b"])));
    screen(&mut state, 20, 6, &Theme::default());
    assert_eq!(state.click(Position::new(4, 3)), Click::Other);
    assert_eq!(selected(&state), "b");
    assert_eq!(state.click(Position::new(4, 3)), Click::Selection);
}

#[test]
fn a_masked_input_never_draws_its_text() {
    let mut state = showing(Node::Input(Input { id: "key".into(), masked: true, ..Input::default() }));
    state.edit(|editor| editor.insert("sk-1"));
    assert_eq!(screen(&mut state, 10, 1, &Theme::default()), ["••••"]);
    assert_eq!(state.inputs()["key"], "sk-1");
}

#[test]
fn long_content_scrolls_to_its_end_inside_its_border() {
    let numbers: String = (1..=500).map(|number| format!("{number}\n")).collect();
    let mut state = showing(boxed(output(&numbers, false)));
    let inside = |state: &mut ViewState| {
        let lines = screen(state, 20, 5, &Theme::default());
        lines[1..4].iter().map(|line| line.trim_matches(['│', ' ']).to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(inside(&mut state), ["1", "2", "↓ more below"]);
    state.last();
    assert_eq!(inside(&mut state), ["498", "499", "500"]);
}

#[test]
fn output_is_followed_until_the_reader_scrolls_up() {
    let theme = Theme::default();
    let mut state = showing(output("1\n2\n3", true));
    assert_eq!(screen(&mut state, 9, 2, &theme), ["2", "3"]);
    state.move_selection(-1);
    state.update(Arc::new(output("1\n2\n3\n4", true)));
    assert_eq!(screen(&mut state, 9, 2, &theme), ["1", "2"]);
    state.last();
    assert_eq!(screen(&mut state, 9, 2, &theme), ["3", "4"]);
}

fn any_node(random: &mut fastrand::Rng, depth: u32) -> Node {
    let words = ["", "word", "漢字 👩‍💻 wide", "a\tb\nc\x1b[31m d", "several words that need a lot of room"];
    let sample = words[random.usize(..words.len())];
    let children = |random: &mut fastrand::Rng| {
        let sizes = [Size::Fit, Size::Grow(random.u16(..3)), Size::Cells(random.u16(..9))];
        let count = random.usize(..4);
        (0..count)
            .map(|_| Child { node: any_node(random, depth - 1), size: sizes[random.usize(..3)] })
            .collect()
    };
    match random.u8(if depth == 0 { 3..10 } else { 0..10 }) {
        0 => Node::Row { children: children(random), gap: random.u16(..3) },
        1 => Node::Column { children: children(random), gap: random.u16(..3) },
        2 => boxed(any_node(random, depth - 1)),
        3 => picker(words.into_iter().take(random.usize(..6))),
        4 => output(sample, random.bool()),
        5 => Node::Table { header: vec![spans(sample)], rows: vec![words.map(spans).into()] },
        6 => Node::Gauge { value: [f64::NAN, -1.0, 0.5, 9.0][random.usize(..4)], width: None, tone: None },
        7 => {
            let diff = FileDiff { old: Some(words[2].into()), new: sample.into(), ..FileDiff::default() };
            Node::Diff {
                diff,
                window: Window {
                    lines: Some(1),
                    page: random.u32(..3),
                    from_end: random.bool(),
                    ..Window::default()
                },
            }
        }
        _ => text(sample),
    }
}

#[test]
fn any_tree_draws_at_any_size() {
    let mut random = fastrand::Rng::with_seed(5);
    let themes = [Theme::default(), screen_reader()];
    let mut state = ViewState::default();
    for round in 0..600 {
        let (tree, theme) = (any_node(&mut random, 3), &themes[round % 2]);
        assert!(rows(&tree, 80, theme).iter().map(Row::width).all(|width| width <= 80), "{tree:?}");
        state.update(Arc::new(tree));
        let (width, height) = (random.u16(..40), random.u16(..12));
        assert!(state.height(width, height, theme) <= height);
        screen(&mut state, width, height, theme);
        state.edit(|editor| editor.set_text(["", "w", "漢"][random.usize(..3)]));
        state.click(Position::new(random.u16(..40), random.u16(..12)));
        state.page(random.i32(-1..2));
        state.focus_next();
    }
}
