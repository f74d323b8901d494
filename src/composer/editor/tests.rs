use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::Motion::*;
use super::*;

/// An editor holding `marked`, with the caret at its `|`.
fn editor(marked: &str) -> Editor {
    let mut editor = Editor::new();
    editor.set_text(&marked.replace('|', ""));
    editor.place(marked.find('|').unwrap());
    editor
}

fn after(marked: &str, edits: &[Edit]) -> String {
    let mut editor = editor(marked);
    for &edit in edits {
        editor.apply(edit);
    }
    format!("{}|{}", &editor.text[..editor.caret], &editor.text[editor.caret..])
}

fn rows(layout: &Layout) -> Vec<String> {
    layout.rows.iter().map(|row| row.iter().map(|span| span.text.as_str()).collect()).collect()
}

#[test]
fn deleting_takes_whole_graphemes() {
    assert_eq!(after("a👨‍👩‍👧|", &[Edit::Delete(Left)]), "a|");
    assert_eq!(after("|e\u{301}🇫🇷🇩🇪", &[Edit::Delete(Right); 2]), "|🇩🇪");
}

#[test]
fn backspace_takes_one_mark_where_marks_are_typed_one_by_one() {
    for (before, expected) in [
        ("กี่|", "กี|"),
        ("กี|", "ก|"),
        ("कि|", "क|"),
        ("क्ष|क", "क्|क"),
        ("بَ|", "ب|"),
        ("ae\u{301}|", "a|"),
        ("a\u{1112}\u{1161}\u{11ab}|", "a|"),
        ("a葛\u{e0100}|", "a|"),
        ("a👍🏽|", "a|"),
        ("a1\u{fe0f}\u{20e3}|", "a|"),
        ("🇫🇷🇩🇪|", "🇫🇷|"),
    ] {
        assert_eq!(after(before, &[Edit::Delete(Left)]), expected);
    }
}

#[test]
fn a_word_is_a_word_without_spaces_too() {
    assert_eq!(after("请先备份文件。|", &[Edit::Delete(WordLeft)]), "请先备份|");
    assert_eq!(after("请先备份文件|", &[Edit::Delete(TokenLeft)]), "请先备份|");
    assert_eq!(after("打开src/a.rs|", &[Edit::Delete(TokenLeft)]), "打开|");
    assert_eq!(after("|备份文件", &[Edit::Delete(WordRight)]), "|文件");
    assert_eq!(after("ภาษาไทยง่าย|", &[Edit::Move(WordLeft); 2]), "ภาษา|ไทยง่าย");
    assert_eq!(after("안녕 한국어를|", &[Edit::Delete(WordLeft)]), "안녕 |");
    assert_eq!(after("，|", &[Edit::Move(WordRight), Edit::Move(WordLeft)]), "|，");
}

#[test]
fn chinese_is_undone_by_the_clause_and_no_row_starts_with_a_full_stop() {
    let mut editor = Editor::new();
    "你好世界。再见".graphemes(true).for_each(|key| editor.insert(key));
    assert_eq!(rows(&editor.layout(9, 5)), ["你好世", "界。再见"]);
    editor.apply(Edit::Undo);
    assert_eq!(editor.text(), "你好世界。");
}

#[test]
fn kills_in_a_row_are_yanked_together() {
    let word = Edit::Delete(WordLeft);
    assert_eq!(after("one two.three|", &[word, word, Edit::Move(Start), Edit::Yank]), "two.three|one ");
    let line = Edit::Delete(LineEnd);
    assert_eq!(after("a|b\nc", &[line, line, Edit::Move(End), Edit::Yank]), "acb\n|");
    assert_eq!(after("see src/a.rs |", &[Edit::Delete(TokenLeft)]), "see |");
    assert_eq!(after("a\nb|b\nc", &[Edit::DeleteLine]), "a\n|c");
    assert_eq!(after("ab|", &[Edit::Transpose]), "ba|");
}

#[test]
fn a_mark_makes_plain_movement_select() {
    let edits = [Edit::Mark, Edit::Move(WordRight), Edit::Cut, Edit::Move(End), Edit::Yank];
    assert_eq!(after("|one two", &edits), " twoone|");
}

#[test]
fn typing_is_undone_a_word_at_a_time() {
    let mut editor = Editor::new();
    "one two".graphemes(true).for_each(|key| editor.insert(key));
    editor.apply(Edit::Undo);
    assert_eq!(editor.text(), "one ");
    editor.apply(Edit::Undo);
    assert_eq!(editor.text(), "");
}

#[test]
fn undo_forgets_its_oldest_steps_once_they_are_too_large() {
    let mut editor = Editor::new();
    for letter in ["a", "b", "c", "d"] {
        editor.restore(&letter.repeat(30 << 20));
    }
    while editor.apply(Edit::Undo) {}
    assert!(editor.text().starts_with('b'));
}

#[test]
fn every_kind_of_line_end_becomes_one() {
    let (mut editor, mut field) = (Editor::new(), Editor::field(true));
    editor.insert("a\r\n\tb\rc");
    field.insert("a\r\nb\n");
    assert_eq!((editor.text(), field.text()), ("a\n\tb\nc", "a b"));
    assert_eq!(rows(&field.layout(10, 1)), ["•••"]);
}

#[test]
fn rows_break_between_words_and_the_caret_counts_cells() {
    let layout = editor("one two three\na你好|\u{1B}[2J").layout(10, 9);
    assert_eq!(rows(&layout), ["one two ", "three", "a你好␛[2J"]);
    assert_eq!((layout.caret_row, layout.caret_column), (2, 5));
}

#[test]
fn up_and_down_keep_their_column_across_wrapped_and_short_rows() {
    let mut editor = editor("abcdefg hi\n\nabcde|f");
    editor.layout(9, 9);
    assert!((0..3).all(|_| editor.apply(Edit::Move(Up))));
    assert_eq!(editor.caret(), 5);
    assert!(!editor.apply(Edit::Move(Up)));
}

#[test]
fn a_chip_is_one_unit_until_it_is_unfolded() {
    let mut editor = editor("a|b");
    editor.insert_chip("x\r\ny", "[2 lines]".into());
    assert_eq!(rows(&editor.layout(20, 1)), ["a[2 lines]b"]);
    editor.apply(Edit::Delete(Left));
    assert_eq!(editor.text(), "ab");
    editor.apply(Edit::Undo);
    assert_eq!(editor.expand(editor.text()), "ax\nyb");
    assert!(editor.unfold(editor.nearest_chip().unwrap()));
    assert_eq!(editor.text(), "ax\nyb");
}

#[test]
fn only_the_lines_in_view_are_wrapped() {
    let mut editor = Editor::new();
    editor.insert(&format!("{}\n", "word ".repeat(40)).repeat(5_000));
    let layout = editor.layout(80, 10);
    assert!(layout.more_above && !layout.more_below);
    assert!(editor.viewport.starts.len() < 20);
}

/// The model is a list of graphemes, which these pieces keep apart however they are ordered.
#[test]
fn random_edits_agree_with_a_simple_model_and_can_all_be_undone() {
    let pieces = ["a", "b", "c", " ", " ", "\n", "\t", "漢", "e\u{301}", "👨‍👩‍👧", "\u{7}", "."];
    for seed in 0..60 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut editor, mut model, mut caret) = (Editor::new(), Vec::new(), 0);
        let width = random.u16(1..16);
        for _ in 0..150 {
            let line_start = model[..caret].iter().rposition(|&piece| piece == "\n").map_or(0, |at| at + 1);
            match random.u8(0..12) {
                0 if caret > 0 => {
                    editor.apply(Edit::Delete(Left));
                    caret -= 1;
                    model.remove(caret);
                }
                1 if caret < model.len() => {
                    editor.apply(Edit::Delete(Right));
                    model.remove(caret);
                }
                2 => {
                    editor.apply(Edit::Move(LineStart));
                    caret = line_start;
                }
                3 => {
                    editor.apply(Edit::Move(Right));
                    caret = model.len().min(caret + 1);
                }
                4 if caret >= 2 => {
                    editor.apply(Edit::Select(Left));
                    editor.apply(Edit::Select(Left));
                    editor.insert("x");
                    model.splice(caret - 2..caret, ["x"]);
                    caret -= 1;
                }
                5 => {
                    let motion = random.choice([Up, Down, WordLeft, WordRight, End]).unwrap();
                    editor.apply(Edit::Move(motion));
                    caret = editor.text[..editor.caret].graphemes(true).count();
                }
                _ => {
                    let piece = random.choice(pieces).unwrap();
                    editor.insert(piece);
                    model.insert(caret, piece);
                    caret += 1;
                }
            }
            assert_eq!((editor.text(), editor.caret()), (&*model.concat(), model[..caret].concat().len()));

            // Wrapping that resumes from remembered rows must agree with wrapping from nothing.
            let view = editor.layout(width, 4);
            let mut fresh = Editor::new();
            fresh.insert(editor.text());
            fresh.place(editor.caret());
            let whole = fresh.layout(width, 999);
            let top = usize::from(whole.caret_row - view.caret_row);
            assert_eq!(view.rows, whole.rows[top..top + view.rows.len()], "seed {seed}");
            assert_eq!(editor.height(width, 4), view.rows.len() as u16, "seed {seed}");
            assert!(rows(&view).iter().all(|row| row.width() <= usize::from(width)), "seed {seed}");
            assert_eq!(editor.position_at(view.caret_column, view.caret_row.into()), editor.caret());
        }
        while editor.apply(Edit::Undo) {}
        assert_eq!(editor.text(), "");
        while editor.apply(Edit::Redo) {}
        assert_eq!(editor.text(), model.concat());
    }
}
