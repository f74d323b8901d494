//! Typing, pasting, history and the external editor.

use insta::assert_snapshot;

use crate::rig::{Rig, Signal, poll};

#[test]
fn every_newline_key_adds_a_line_and_a_paste_never_sends_itself() {
    let app = Rig::new(60, 30).demo();
    app.wait_for("›");
    for (key, word) in [("", "zero"), ("\x1b[13;2u", "kitty"), ("\x1b[27;2;13~", "xterm"), ("\x1b\r", "alt")]
    {
        app.send(key).type_text(word).wait_for(word);
    }
    app.press("ctrl-j").paste("a\r\n    b\rc\r").type_text("end");
    let screen = app.wait_for("│   end");
    let top = screen.find("› zero").1 - 1;
    assert_snapshot!(screen.region((0, top), (60, 10)));

    app.press("ctrl-u").wait_gone("kitty");
    app.send("one\rtwo\rthree").wait_for("│   three");
    assert!(!app.settled().contains("Echo"));
    let screen = app.press("enter").wait_for("Echo: one");
    assert_eq!(screen.count("Echo"), 1);
}

#[test]
fn large_pastes_fold_can_be_edited_and_reach_the_model_whole_and_in_order() {
    let app = Rig::new(80, 24).start(&[]);
    let lines = |word: &str| (0..40_000).map(|n| format!("  {word} {n}\n")).collect::<String>();
    let (first, second) = (lines("alpha"), lines("omega"));
    let whole = format!("start{first}between {second}edited");
    app.model().on(&whole, "say Both arrived.");
    app.type_text("start").paste(&first).type_text("between ").paste(&second);
    app.wait_for("[Pasted 40000 lines]between [Pasted 40000 lines]");
    app.press("backspace").wait_until("one chip", |screen| screen.count("[Pasted") == 1);
    app.press("ctrl-_ alt-e").wait_for("omega 39999");
    app.submit("edited").wait_for("Both arrived.");

    app.save(
        "init.lua",
        "return { fold_pastes = false, status = { saved = { priority = 999, view = function() return 'SAVED' end } } }",
    );
    app.wait_for("SAVED");
    app.paste(&lines("plain")).wait_for("plain 39999");
}

#[test]
fn the_cursor_is_on_the_caret_and_only_what_was_typed_enters_the_draft() {
    let app = Rig::new(80, 24).demo();
    app.submit("wait").wait_for("Waiting until");
    app.type_text("a你好");
    let (column, row) = app.wait_for("a你好").find("a你好");
    app.send("\x1b]11;rgb:1010/10")
        .wait_until("the cursor", |screen| screen.cursor() == Some((column + 5, row)));
    app.send("10/1010\x1b\\").type_text("👨‍👩‍👧").press("backspace").type_text("!").wait_for("› a你好!");

    app.click((column + 3, row)).type_text("-").wait_for("a你-好!");
    app.drag((column, row), (column + 3, row)).type_text("X").wait_for("› X-好!");
    app.press("end shift-left shift-left").type_text("Y").wait_for("› X-Y");
    app.press("alt-z").wait_for("› X-好!");
    app.press("alt-shift-z").paste("\x1b[2J").wait_for("› X-Y␛[2J");
}

#[test]
fn history_starts_at_the_edge_of_the_wrapped_text_and_discards_nothing() {
    let app = Rig::new(30, 24).demo();
    app.submit("first").wait_for("Echo: first");
    app.submit("second").wait_for("Echo: second");
    app.type_text("a draft that is long enough to wrap").press("down up").type_text("#").wait_for("#");
    assert!(app.screen().contains("to wrap"));
    app.press("up").wait_for("│ › second");
    app.type_text(" try").press("up").wait_for("│ › first");
    app.press("down").wait_for("│ › second try");
    app.press("down").wait_for("to wrap");

    app.press("up up up").wait_for("│ › first");
    app.press("enter").wait_for("to wrap");
}

#[test]
fn history_outlives_two_dtuis_at_once_and_can_be_searched() {
    let rig = Rig::new(80, 24);
    let (one, two) = (rig.demo(), rig.demo());
    one.submit("rename the parser").wait_for("Echo: rename");
    two.submit("add a changelog").wait_for("Echo: add");
    one.quit();
    two.quit();

    let app = rig.demo();
    app.press("up up up").wait_for("│ › rename the parser");
    app.press("down down down").type_text("unfinished").press("ctrl-r").wait_for("add a changelog");
    app.type_text("rnmprs").wait_gone("add a changelog");
    app.press("enter").wait_for("│ › rename the parser");
    app.press("enter").wait_for("│ › unfinished");
}

#[test]
fn the_external_editor_gets_the_draft_and_every_key_and_a_failure_loses_nothing() {
    let script = "case $(cat \"$2\") in *fail*) echo saved > \"$2\"; exit 3;; saved) exit 3;; esac\n\
                  echo \"editing $1 $(cat \"$2\")\"; read -r line; printf '%s\\r\\n' \" $line\" >> \"$2\"";
    let app = Rig::new(80, 24).program("edit", script).env("EDITOR", "edit --wait").demo();
    app.type_text("start").press("ctrl-x ctrl-e").wait_for("editing --wait start");
    app.send(format!("{}\r", "0123456789".repeat(20)));
    let screen = app.wait_for("│ › start");
    let digits = screen.lines().iter().filter(|line| line.starts_with('│')).flat_map(|line| line.chars());
    assert_eq!(digits.filter(char::is_ascii_digit).count(), 200);

    app.press("alt-z").type_text(" fail").press("ctrl-x ctrl-e");
    assert!(app.wait_for("before it failed").contains("│ › saved"));
    assert!(app.press("ctrl-x ctrl-e").wait_for("draft is unchanged").contains("│ › saved"));
    app.press("alt-z").wait_for("│ › start fail");
}

#[test]
fn what_the_editor_has_saved_outlives_the_end_of_dtui() {
    let script = r#"echo "an hour of work" > "$1"; echo saved; exec sleep 600"#;
    for kill in [false, true] {
        let rig = Rig::new(80, 24).program("edit", script).env("EDITOR", "edit");
        let app = rig.demo();
        app.type_text("start").press("ctrl-x ctrl-e").wait_for("saved");
        if kill {
            let name =
                poll(|| rig.run(&["--agent", "demo", "list"]).stdout.lines().nth(1).map(str::to_owned));
            let name = name.unwrap().split_whitespace().next().unwrap().to_owned();
            assert_eq!(rig.run(&["--agent", "demo", "kill", &name]).code, 0);
        } else {
            app.signal(Signal::TERM);
        }
        app.wait_exit();
        rig.demo().wait_for("│ › an hour of work");
        assert_eq!(rig.path("~/.local/state/dtui/editing").read_dir().unwrap().count(), 0);
    }
}
