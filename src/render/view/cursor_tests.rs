use std::sync::Arc;

use ratatui::layout::Position;

use super::tests::{column, picker, screen, screen_reader, showing, spans};
use super::*;
use crate::log::FileDiff;
use crate::render::Theme;

fn numbered(count: usize) -> String {
    (1..=count).map(|number| format!("line {number}\n")).collect()
}

/// Forty lines, of which the fifth is replaced, the twentieth is removed, and one is added after the thirtieth.
fn edited() -> CursorDiff {
    let old = numbered(40);
    let new =
        old.replace("line 5\n", "five\n").replace("line 20\n", "").replace("line 30\n", "line 30\nextra\n");
    between(&old, &new)
}

fn between(old: &str, new: &str) -> CursorDiff {
    let diff = FileDiff { path: "notes".into(), old: Some(old.into()), new: new.into(), first_line: Some(1) };
    CursorDiff { id: "diff".into(), diff, ..CursorDiff::default() }
}

fn open(node: CursorDiff) -> ViewState {
    showing(Node::CursorDiff(node))
}

fn plain(state: &mut ViewState, width: u16, height: u16) -> Vec<String> {
    let lines = screen(state, width, height, &Theme::default());
    lines.iter().map(|line| line.trim_end_matches(['┃', ' ']).to_owned()).collect()
}

/// The side, the first and last line, and the text.
fn lines(state: &ViewState) -> String {
    let cursor = state.cursor().unwrap();
    format!("{:?} {}-{} {}", cursor.side, cursor.first, cursor.last, cursor.text)
}

fn hunk(state: &ViewState) -> [usize; 4] {
    let hunk = state.cursor().unwrap().hunk.unwrap();
    [hunk.old.first, hunk.old.count, hunk.new.first, hunk.new.count]
}

fn step_hunk(state: &mut ViewState, forward: bool) -> bool {
    state.change_diff(|diff| diff.step_hunk(forward)).unwrap()
}

#[test]
fn the_cursor_goes_from_hunk_to_hunk_and_says_when_there_is_no_other() {
    let mut state = open(edited());
    assert_eq!((lines(&state), hunk(&state)), ("Old 5-5 line 5".into(), [5, 1, 5, 1]));
    assert!(!step_hunk(&mut state, false) && step_hunk(&mut state, true));
    assert_eq!(hunk(&state), [20, 1, 20, 0]);
    assert!(step_hunk(&mut state, true) && !step_hunk(&mut state, true));
    assert_eq!((lines(&state), hunk(&state)), ("New 30-30 extra".into(), [31, 0, 30, 1]));
    state.move_selection(-3);
    assert_eq!((lines(&state), hunk(&state)), ("New 27-27 line 28".into(), [31, 0, 30, 1]));
    state.move_selection(-1);
    assert_eq!((lines(&state), hunk(&state)), ("New 22-22 line 23".into(), [20, 1, 20, 0]));
}

#[test]
fn taking_back_every_hunk_that_the_cursor_gives_restores_the_old_text() {
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..500 {
        let [old, mut new] = [(); 2].map(|()| {
            let count = random.usize(..30);
            (0..count).map(|_| ["a\n", "a\n", "b\n", "c\n"][random.usize(..4)]).collect::<Vec<_>>()
        });
        let mut state = open(CursorDiff { line: Some(u32::MAX), ..between(&old.concat(), &new.concat()) });
        let mut has_hunk = state.cursor().is_some();
        while has_hunk {
            let [old_first, old_count, new_first, new_count] = hunk(&state);
            let restored = old[old_first - 1..][..old_count].to_vec();
            new.splice(new_first - 1..new_first - 1 + new_count, restored);
            has_hunk = step_hunk(&mut state, false);
        }
        assert_eq!(new, old);
    }
}

#[test]
fn a_range_a_hunk_and_a_note_show_without_colour() {
    let note =
        Note { key: Some("why".into()), side: Side::New, line: 6, text: spans("Why this, and not that?") };
    let mut state = open(CursorDiff { notes: vec![note], ..edited() });
    state.change_diff(|diff| diff.mark());
    state.move_selection(2);
    let expected = [
        "   3   line 3",
        "   4   line 4",
        "▎│ 5 - line 5",
        "▎│ 5 + five",
        "›  6   line 6",
        "     ▎ Why this, and",
        "     ▎ not that?",
        "   7   line 7",
        "   8   line 8",
    ];
    assert_eq!(plain(&mut state, 22, 9), expected);
    assert_eq!(lines(&state), "New 5-6 five\nline 6");
    assert_eq!(state.cursor().unwrap().notes, ["why"]);
    assert_eq!(state.change_diff(|diff| (diff.deselect(), diff.deselect())), Some((true, false)));
    assert!(screen(&mut state, 22, 9, &screen_reader()).contains(&">  6   line 6".to_owned()));
}

#[test]
fn a_note_on_a_line_that_is_left_out_is_still_shown() {
    let note = Note { line: 12, text: spans("Hidden"), ..Note::default() };
    let tree = Node::CursorDiff(CursorDiff { notes: vec![note], ..edited() });
    let shown: Vec<_> = rows(&tree, 40, &Theme::default()).iter().map(|row| row.text()).collect();
    assert_eq!(shown[7..10], [" 8   line 8", "   ▎ Hidden", "⋯"]);
}

#[test]
fn the_cursor_stays_on_its_code_through_a_refresh_and_a_resize_and_starts_over_in_another_file() {
    let mut node = edited();
    let mut state = open(node.clone());
    state.last();
    state.move_selection(-3);
    node.diff.new = format!("one\ntwo\n{}", node.diff.new.read()).into();
    state.update(Arc::new(Node::CursorDiff(node.clone())));
    assert_eq!(lines(&state), "New 32-32 extra");
    assert!(
        plain(&mut state, 200, 9).iter().any(|line| line.starts_with('›') && line.ends_with("32 + extra"))
    );
    node.diff.path = "other".into();
    state.update(Arc::new(Node::CursorDiff(node)));
    assert_eq!(lines(&state), "New 1-1 one");
}

#[test]
fn the_mouse_moves_the_cursor_selects_lines_and_takes_the_keys_from_a_list() {
    let mut state = showing(column(vec![picker(["a", "b"]), Node::CursorDiff(edited())]));
    assert_eq!(plain(&mut state, 30, 13)[3], "   2   line 2");
    assert!(state.cursor().unwrap().focused);
    state.click(Position::new(9, 2));
    state.move_selection(1);
    assert!(!state.cursor().unwrap().focused && state.selection().unwrap().key == "a");
    state.click(Position::new(9, 3));
    state.drag(Position::new(9, 4));
    assert!(state.cursor().unwrap().focused);
    assert_eq!(lines(&state), "New 2-3 line 2\nline 3");
    state.click(Position::new(9, 8));
    state.wheel(Position::new(9, 8), 2);
    assert_eq!(
        (lines(&state), plain(&mut state, 30, 13).swap_remove(3)),
        ("New 8-8 line 8".into(), "   4   line 4".into())
    );
    assert!(state.select("b") && !state.select("c") && state.selection().unwrap().key == "b");
}

#[test]
fn a_click_gives_the_command_of_the_span_under_it() {
    let mut line = [spans("漢 "), spans("go on")].concat();
    line[1].click = Some(Arc::new("panel.go".into()));
    let mut state = showing(Node::Text { line, wrap: true, align: Align::Left });
    plain(&mut state, 20, 1);
    let clicks = [2, 3, 7, 8].map(|column| state.click(Position::new(column, 0)));
    let command = || Click::Command("panel.go".into());
    assert_eq!(clicks, [Click::Other, command(), command(), Click::Other]);
}

#[test]
fn every_line_of_a_long_diff_and_every_row_of_a_tall_line_can_be_reached() {
    let tall: String = (0..40).map(|number| format!("<{number:02}>")).collect();
    let mut state = open(between("", &format!("{}{tall}\nend\n", numbered(50_000))));
    plain(&mut state, 19, 6);
    state.page(1);
    assert!(plain(&mut state, 19, 6).concat().contains(" 6 + line 6"));
    state.last();
    state.move_selection(-2);
    let mut seen = String::new();
    while !lines(&state).ends_with("end") {
        seen += &plain(&mut state, 19, 6).concat();
        state.move_selection(1);
    }
    assert!(seen.contains("<00>") && seen.contains("<20>") && seen.contains("<39>"), "{seen}");
}

#[test]
fn the_cursor_is_in_view_after_any_moves_at_any_size() {
    let mut random = fastrand::Rng::with_seed(9);
    let mut state = open(edited());
    for _ in 0..3000 {
        let at = Position::new(random.u16(..40), random.u16(..20));
        match random.u8(..9) {
            0 => state.page(random.i32(-1..2)),
            1 => state.wheel(at, random.i32(-3..4)),
            2 => _ = state.click(at),
            3 => state.drag(at),
            4 => _ = step_hunk(&mut state, random.bool()),
            5 => state.last(),
            6 => {
                let new = numbered(random.usize(..39)).replace(&random.u8(..10).to_string(), "漢字 ");
                let note = Note { line: random.u32(..50), text: spans("A note"), ..Note::default() };
                state.update(Arc::new(Node::CursorDiff(CursorDiff {
                    notes: vec![note],
                    ..between(&numbered(40), &new)
                })));
            }
            _ => state.move_selection(random.i32(-2..3)),
        }
        let (width, height) = ([1, 9, 40, 200][random.usize(..4)], random.u16(1..20));
        let shown = plain(&mut state, width, height);
        assert!(height < 4 || width < 40 || shown.iter().any(|line| line.starts_with('›')), "{shown:#?}");
    }
}
