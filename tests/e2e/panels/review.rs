//! Reviewing what a turn changed on disk.

use rustix::process::Signal;

use super::{Stage, selected};
use crate::rig::{Rig, eventually};

fn numbered(count: usize) -> String {
    (1..=count).map(|number| format!("line {number}\n")).collect()
}

fn shell(command: &str) -> String {
    format!("tool bash {}", serde_json::json!({ "description": "Work", "command": command }))
}

#[test]
fn a_turn_is_reviewed_rejected_in_part_and_commented_on() {
    let rig = Rig::new(80, 24)
        .program("vim", "echo \"$@\" > ~/edited; echo 'by hand' >> \"$2\"")
        .env("EDITOR", "vim")
        .file("a-notes.txt", numbered(20))
        .file("gone.txt", "obsolete\n")
        .file("old-name.txt", "moved\n")
        .file("run.sh", "true\n");
    let app = Stage::dsh(rig, "");
    let script = [
        r#"tool read {"file_path": "a-notes.txt"}"#,
        r#"tool edit {"file_path": "a-notes.txt", "old_string": "line 3\n", "new_string": "three\n"}"#,
        &shell(
            "sed -i.bak 's/line 15/fifteen/' a-notes.txt; rm a-notes.txt.bak gone.txt; mv old-name.txt new-name.txt; \
             chmod +x run.sh; printf 'a\\0b' > logo.png; echo KEY=hunter2 > b.tmp; mv b.tmp sub.env; mkdir b; mv sub.env b/.env",
        ),
    ];
    app.turn("work", &script.join("\n"));
    let edited = numbered(20).replace("line 3\n", "three\n").replace("line 15", "fifteen");

    app.submit("/diff").wait_for("1/6 a-notes.txt  +2 -2");
    app.wait_for("+ fifteen");
    app.snapshot("Review");
    let listed = app.press("f").wait_for("binary");
    let kinds = [
        (".env", "hidden"),
        ("gone.txt", "deleted"),
        ("logo.png", "new binary"),
        ("new-name", "renamed"),
        ("run.sh", "mode only"),
    ];
    for (name, kind) in kinds {
        assert!(listed.line_with(name).contains(kind), "{listed:?}");
    }
    app.press("enter").wait_for("+ three");

    app.press("n n").wait_for("2/6 b/.env");
    assert!(!app.wait_for("may hold secrets").contains("hunter2"));
    app.press("p").wait_for("›│15 - line 15");
    app.press("down c").wait_for("Comment on a-notes.txt:15");
    app.submit("Use digits").wait_for("▎ Use digits");

    app.press("p p x").wait_gone("+ three");
    assert_eq!(app.read("a-notes.txt"), numbered(20).replace("line 15", "fifteen"));
    app.press("u").wait_for("+ three");
    assert_eq!(app.read("a-notes.txt"), edited);
    app.press("home n e");
    app.wait_for_file("~/edited", &format!("+3 {}", app.path("a-notes.txt").display()));
    app.wait_for("+3 -2");
    app.press("right").wait_for("2/6");
    app.press("right").wait_for("- obsolete");
    app.click_on("more").wait_for("Previous hunk");
    app.choose("Reject file");
    app.wait_for("Rejected gone.txt.");
    assert_eq!(app.read("gone.txt"), "obsolete\n");
    app.wait_for("3/5 logo.png");
    app.close();

    app.submit("/diff new").wait_for("No file has changed since your last review.");
    app.close();
    app.submit("say Told.").wait_for_answer("Told.");
    assert!(app.model().wait_for_request("say Told.").to_string().contains("rejected your change"));
    app.wait_for("Ready");

    let after = |signal: &str| format!("until [ -e {} ]; do sleep 0.05; done", app.path(signal).display());
    let prepend = shell(&format!(
        "{}; printf 'one\\ntwo\\n' | cat - a-notes.txt > copy; mv copy a-notes.txt",
        after("~/go")
    ));
    app.model().on("again", &format!("{prepend}\n{}\nsay Over.", shell(&after("~/stop"))));
    app.submit("again").wait_for("Run until");
    app.submit("/diff new").wait_for("No file has changed since your last review.");
    app.write("~/go", "");
    app.wait_for("1/1 a-notes.txt  +2");
    app.write("~/stop", "");
    app.wait_for("Ready");
    app.press("t").wait_for("▎✓");

    app.type_text("Two things.").press("ctrl-p").wait_for("Type a command");
    app.choose("Review the session");
    app.wait_for("1/5 a-notes.txt");
    app.press("s").wait_for("Use digits");
    app.wait_gone("─ Review ");
    app.press("enter");
    let sent = app.model().wait_for_request("Two things.").to_string();
    assert!(sent.contains(r"a-notes.txt:17\n```\nfifteen\n```\nUse digits"), "{sent}");
}

#[test]
fn comments_and_marks_outlive_a_kill_and_chosen_files_are_committed() {
    let rig = Rig::new(130, 24).file("one.txt", numbered(9)).file("two.txt", "a\n");
    rig.write("~/.gitconfig", "[user]\nname = Tester\nemail = tester@example.test\n");
    for arguments in [&["init", "-q"][..], &["add", "."], &["commit", "-qm", "Start"]] {
        rig.git(arguments);
    }
    rig.write("one.txt", numbered(9).replace("line 4\n", "four\nmore\n"));
    rig.write("two.txt", "b\n");

    let app = rig.demo();
    let screen = app.submit("/diff head").wait_for("+ more");
    app.drag(screen.find("+ four"), screen.find("+ more")).press("c").wait_for("Comment on one.txt:4-5");
    app.submit("Too much").wait_for("4-5  Too much");
    app.press("space")
        .wait_until("the next file", |screen| selected(screen, "two.txt") && screen.contains("+ b"));
    app.press("down c").wait_for("Comment on two.txt:1");
    app.submit("Why b?").wait_for("▎ Why b?");
    app.wait_for_file("~/.local/state/dtui/store/user.json", "Why b?");
    app.signal(Signal::KILL).wait_exit();
    rig.assert_no_process_left();

    rig.write("two.txt", "c\n");
    let app = rig.demo();
    app.submit("/diff head").wait_for("4-5  Too much");
    assert!(app.wait_for("1 seen").line_with("one.txt  ").contains('✓'));
    app.click_on("two.txt").wait_for("Its code has changed: b");
    app.press("enter down d").wait_for("Delete this comment?");
    app.press("down enter").wait_gone("Why b?");
    app.write("one.txt", format!("zero\n{}", app.read("one.txt")));
    app.press("left ctrl-r").wait_for("5-6  Too much");
    app.wait_gone("1 seen");

    app.press("a").wait_for("to commit");
    app.press("C").wait_for("Commit 1 file");
    app.submit("Spell four");
    eventually("the commit", || {
        rig.git(&["log", "-1", "--name-only", "--format=%s"]).contains("Spell four\n\none.txt")
    });
    app.wait_for("1/1 two.txt");
    app.press("s").wait_for("one.txt:5-6");

    let printed = rig.run(&["--agent", "demo", "--print", "/diff head"]);
    assert!(
        printed.stdout.starts_with("diff --git a/two.txt") && printed.stdout.ends_with("-a\n+c\n"),
        "{printed:?}"
    );
    rig.git(&["checkout", "two.txt"]);
    let printed = rig.run(&["--agent", "demo", "--print", "/diff head"]);
    assert!(
        printed.stdout.is_empty() && printed.stderr.contains("No file differs from HEAD."),
        "{printed:?}"
    );
}
