//! Taking a turn back, on the real harness: in the full screen and from a script.

use insta::assert_snapshot;
use serde_json::json;

use crate::rig::{App, Rig};

const CODE: &str = "fn one() {}\n\nfn two() {}\n\nfn three() {}\n\nfn four() {}\n";

fn bash(command: &str) -> String {
    format!("tool bash {}", json!({ "description": "Tidy", "command": command }))
}

fn project() -> Rig {
    let rig = Rig::new(80, 24).file("a.txt", "alpha\r\n").file("b.txt", "beta\n").file("lib.rs", CODE);
    rig.config("require('kit.format').ago = function() return 'just now' end return { motion = 'reduced' }")
}

fn state(rig: &Rig) -> String {
    let mut listing = rig.command("sh", &["-c", "grep -r '' . --exclude-dir=.git | sort"]);
    crate::rig::tools::succeed(&mut listing)
}

/// Empties the composer, which holds the prompt that was undone, and runs a command.
fn command<'a>(app: &'a App, prompt: &str, line: &str) -> &'a App {
    app.wait_for(&format!("│ › {prompt}"));
    app.press("ctrl-u").submit(line)
}

#[test]
fn a_bad_turn_is_undone_redone_and_rewound_around_the_users_own_work() {
    let app = project().start(&[]);
    let write = |path: &str| format!("tool write {}", json!({ "file_path": path, "content": "text\n" }));
    let edit = json!({ "file_path": "lib.rs", "old_string": "fn one", "new_string": "fn mangled" });
    app.model().on("add notes", &format!("{}\nsay Added.", write("notes.md")));
    app.model().on("child", &format!("{}\nsay Child done.", write("sub/child.txt")));
    let steps = [
        bash("rm a.txt b.txt"),
        r#"tool read {"file_path": "lib.rs"}"#.into(),
        format!("tool edit {edit}"),
        r#"tool subagent {"description": "Help", "prompt": "child"}"#.into(),
        "say Nearly [hold] tidied.".into(),
    ];
    app.model().on("tidy up", &steps.join("\n"));
    app.submit("add notes").wait_for_answer("Added.");
    app.submit("tidy up").wait_for("Nearly");
    app.wait_for_file("sub/child.txt", "text");
    app.write("mine.txt", "made during the turn\n");
    app.submit("/undo").wait_for("A turn is running in this folder");
    app.model().release();
    app.wait_for_answer("Echo: Child done.");
    app.write("lib.rs", app.read("lib.rs").replace("four", "mine"));
    let after = state(&app);

    let screen = app.submit("/undo").wait_for("Undone.");
    assert!(screen.contains("Edited by the agent: lib.rs, sub/child.txt"), "{screen:?}");
    assert!(
        screen.contains("Changed while a command ran: a.txt, b.txt") && screen.contains("Added."),
        "{screen:?}"
    );
    assert_eq!(
        [app.read("a.txt"), app.read("lib.rs")],
        ["alpha\r\n".to_owned(), CODE.replace("four", "mine")]
    );
    assert!(app.path("mine.txt").exists() && !app.path("sub").exists());

    let notes = |text: &str| std::fs::write(app.path("notes.md"), text).unwrap();
    notes("my own notes\n");
    command(&app, "tidy up", "/undo").wait_for("notes.md (changed since, and cannot be merged)");
    app.press("esc").wait_gone("Undo all the same?");
    notes("text\n");
    app.submit("/redo").wait_for("Redone.");
    app.wait_for("tidied.");
    assert_eq!(state(&app), after);

    app.submit("/rewind").wait_for("during a command");
    app.wait_gone("Redone.");
    assert_snapshot!(app.settled().region((0, 1), (80, 13)));
    app.press("down enter").wait_for("What goes back");
    app.press("down down enter").wait_for("the agent will be told");
    assert!(app.path("b.txt").exists() && !app.path("notes.md").exists());
    app.submit("go on").wait_for("Echo: go on");
    let request = app.model().wait_for_request("go on")["body"].to_string();
    assert!(request.contains("The user undid") && request.contains("tidied."), "{request}");
}

#[test]
fn a_script_prints_a_patch_and_undoes_and_redoes_across_runs() {
    let rig = project();
    rig.git(&["init", "--quiet"]);
    let before = state(&rig);
    rig.model().on(
        "tidy",
        &format!("{}\nsay Tidied.", bash("rm b.txt; printf '\\tmore\\r\\n' >> a.txt; echo new > c.txt")),
    );
    assert_eq!(rig.run(&["--print", "tidy"]).stdout, "Tidied.\n");
    let after = state(&rig);
    let script = |line: &str| {
        let run = rig.run(&["--continue", "--print", line]);
        assert_eq!(run.code, 0, "{run:?}");
        run.stdout
    };
    let patch = rig.write("~/turn.patch", script("/diff"));
    rig.git(&["apply", "--reverse", patch.to_str().unwrap()]);
    assert_eq!(state(&rig), before);
    rig.git(&["apply", patch.to_str().unwrap()]);

    rig.write("c.txt", "mine\n");
    assert_snapshot!(script("/undo"));
    assert_eq!([rig.read("b.txt"), rig.read("c.txt")], ["beta\n", "mine\n"]);
    rig.write("c.txt", "new\n");
    assert!(script("/redo").starts_with("Redone. 2 files restored"));
    assert_eq!(state(&rig), after);
    assert!(script("/undo").starts_with("Undone. 3 files restored"));
    assert_eq!(state(&rig), before);

    // The undone turn was the only one, and the conversation must go on without it.
    rig.model().forget_requests();
    script("start again");
    assert!(!rig.model().wait_for_request("start again")["body"].to_string().contains("Tidied."));
    assert_eq!(rig.run(&["--clear-checkpoints"]).code, 0);
    assert!(!rig.path("~/.local/state/dtui/checkpoints/store.db").exists());
}
