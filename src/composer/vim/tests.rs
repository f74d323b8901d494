use serde_json::{Value, json};

use super::*;
use crate::composer::Composer;

const MOTIONS: &str = "left right up down word word_end word_back word_end_back big_word big_word_end big_word_back \
    line_start text_start line_end first_line last_line paragraph paragraph_back bracket line find_again find_reverse";
const OPERATORS: &str = "delete change yank indent outdent lower upper toggle_case join";
const OBJECTS: &str = "word big_word paragraph parentheses braces double_quotes";
const PLACES: &str = "before after text_start line_end line_above line_below";
const PIECES: [&str; 14] =
    ["a", "ß", "İ", " ", " ", "\n", "\n", "(", ")", "{", "\"", "漢", "e\u{301}", "\u{301}"];

fn action(random: &mut fastrand::Rng) -> Value {
    let (flag, other, digit) = (random.bool(), random.bool(), random.u8(0..4));
    let kind = random.u8(0..18);
    let mut pick = |names: &'static str| random.choice(names.split_whitespace().collect::<Vec<_>>());
    match kind {
        0..4 => json!({ "move": { "to": pick(MOTIONS) } }),
        4..7 => json!({ "operator": { "name": pick(OPERATORS), "to": pick(MOTIONS).filter(|_| flag) } }),
        7..9 => json!({ "object": { "name": pick(OBJECTS), "around": flag } }),
        9 => json!({ "insert": { "at": pick(PLACES) } }),
        10 => json!({ "visual": { "lines": flag } }),
        11 => json!({ "count": { "digit": digit } }),
        12 => json!({ "find": { "backward": flag, "till": other } }),
        13 => json!({ "paste": { "before": flag } }),
        _ => json!({ pick("normal swap replace undo redo repeat").unwrap(): {} }),
    }
}

/// What each command does is compared with Vim in the end-to-end tests.
#[test]
fn any_actions_keep_the_caret_between_graphemes_and_can_all_be_undone() {
    for seed in 0..1_500 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut composer = Composer::default();
        let start: String = (0..random.usize(0..25)).filter_map(|_| random.choice(PIECES)).collect();
        composer.editor.set_text(&start);
        for _ in 0..40 {
            if random.u8(0..5) == 0 {
                composer.type_text(random.choice(PIECES).unwrap());
            } else {
                composer.vim.act(&mut composer.editor, serde_json::from_value(action(&mut random)).unwrap());
            }
            let (text, caret) = (composer.editor.text(), composer.editor.caret());
            assert_eq!(text::snap(text, caret), caret, "seed {seed}");
        }
        while composer.editor.apply(Edit::Undo) {}
        assert_eq!(composer.text(), "", "seed {seed}");
    }
}

#[test]
fn motions_know_unspaced_words_wide_columns_and_both_forms_of_an_accent() {
    use motion::{Find, Motion, Object};
    // The caret goes from `|` to `^`.
    for (marked, motion) in [
        ("|备份^文件", Motion::Word),
        ("|备^份文件", Motion::WordEnd),
        ("备份^文件|。", Motion::WordBack),
        ("|备份文件 ^a", Motion::BigWord),
        ("备份|文\nabcd^ef", Motion::Down),
        ("|a e ^e\u{301}", Motion::Find(Find::default(), 'é')),
    ] {
        let (text, caret) = (marked.replace(['|', '^'], ""), marked.replace('^', "").find('|').unwrap());
        let target = motion.target(&text, caret, None).map(|(to, _)| to);
        assert_eq!(target, marked.replace('|', "").find('^'), "{marked}");
    }
    assert_eq!(Object::Word.range("先备份文件", 6, false, 1), Some((3..9, false)));
}
