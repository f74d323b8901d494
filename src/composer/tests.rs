use super::*;

fn older(composer: &mut Composer) {
    composer.recall_older(|| vec!["first".into(), "second".into()]);
}

fn typed(text: &str) -> Composer {
    let mut composer = Composer::default();
    composer.type_text(text);
    composer
}

#[test]
fn going_past_the_newest_entry_restores_the_draft_and_no_further() {
    let mut composer = typed("draft");
    (0..3).for_each(|_| older(&mut composer));
    assert_eq!(composer.text(), "first");
    (0..5).for_each(|_| composer.recall_newer());
    assert_eq!(composer.text(), "draft");
}

#[test]
fn no_history_or_an_identical_entry_leaves_the_caret_and_undo_alone() {
    let mut composer = typed("second");
    composer.editor.place(2);
    composer.recall_older(Vec::new);
    older(&mut composer);
    composer.recall_newer();
    assert_eq!(composer.editor.caret(), 2);
    composer.editor.apply(Edit::Undo);
    assert_eq!(composer.text(), "");
}

#[test]
fn edits_to_an_entry_and_the_draft_outlive_sending_another_entry() {
    let mut composer = Composer::default();
    composer.paste(&"x".repeat(3_000), Some(|_, _| "[chip]".to_owned()));
    older(&mut composer);
    composer.type_text(" thoughts");
    older(&mut composer);
    assert_eq!(composer.take(), "first");
    assert_eq!(composer.text(), "x".repeat(3_000));
    older(&mut composer);
    assert_eq!(composer.take(), "second thoughts");
    older(&mut composer);
    assert_eq!(composer.text(), "second");
}

#[test]
fn a_cleared_draft_can_be_undone_in_the_next_run() {
    let mut composer = typed("one\ntwo");
    composer.clear();
    let mut next = Composer::default();
    next.restore(composer.draft());
    assert!(next.is_empty());
    next.editor.apply(Edit::Undo);
    assert_eq!(next.text(), "one\ntwo");
}

#[test]
fn a_restored_draft_waits_for_what_was_typed_first() {
    let mut composer = typed("quick");
    composer.restore(typed("old").draft());
    assert_eq!((composer.take(), composer.take()), ("quick".into(), "old".into()));
}
