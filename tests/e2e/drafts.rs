//! The queue, and text that survives a key or a crash.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use insta::assert_snapshot;

use crate::rig::{App, Rig, Signal, eventually};

fn wait_stored(app: &App, text: &str) {
    eventually("the draft on disk", || {
        let folders = fs::read_dir(app.path("~/.local/state/dtui/drafts")).into_iter().flatten().flatten();
        folders.map(|folder| folder.path().join("draft.json")).any(|path| {
            fs::read_to_string(&path).is_ok_and(|saved| saved.contains(text))
                && path.metadata().unwrap().permissions().mode() & 0o077 == 0
        })
    });
}

/// Waits until a draft on disk has `text`, then kills every process of dtui's.
fn crash(app: &App, text: &str) {
    wait_stored(app, text);
    app.processes().iter().rev().for_each(|process| process.signal(Signal::KILL));
    app.wait_exit();
    app.assert_no_process_left();
}

#[test]
fn three_lines_survive_ctrl_c_and_a_kill_in_their_own_workspace_only() {
    let rig = Rig::new(80, 24);
    let app = rig.demo();
    app.type_text("one")
        .press("ctrl-j")
        .type_text("two")
        .press("ctrl-j")
        .type_text("three")
        .wait_for("three");
    app.press("ctrl-c").wait_gone("three");
    app.press("ctrl-_").wait_for("│   three");
    app.type_text("!");
    crash(&app, "three!");

    let elsewhere = rig.clone().in_folder("~/other").demo();
    assert!(!elsewhere.settled().contains("three"));
    elsewhere.quit();

    let app = rig.demo();
    assert!(app.wait_for("│   three!").contains("│ › one"));
    app.press("ctrl-c");
    // The first run left a cleared text too, which lacks the last character.
    crash(&app, r#""cleared":"one\ntwo\nthree!""#);

    let app = rig.demo();
    // Nothing shows when it has been read. The redo keeps a second try from undoing too much.
    eventually("the cleared draft", || app.press("alt-shift-z ctrl-_").settled().contains("│   three!"));
    app.press("enter").wait_for("Echo: one");
    app.quit();
    assert_eq!(fs::read_dir(app.path("~/.local/state/dtui/drafts")).unwrap().count(), 0);
}

#[test]
fn queued_messages_can_be_edited_removed_and_steered_and_survive_an_interrupt() {
    let app = Rig::new(80, 24).demo();
    app.submit("wait").wait_for("Waiting until");
    app.submit("apple").submit("banana").submit("cherry").submit("damson").type_text("a draft");
    app.press("alt-up").wait_for("│ › damson");
    app.submit(" jam").wait_for("│ › a draft");

    app.press("alt-q").wait_for("remove");
    app.press("down enter").wait_for("│ › banana");
    app.submit(" split").wait_for("│ › a draft");
    let screen = app.wait_for("banana split");
    assert_snapshot!(screen.region((0, screen.find("apple").1), (80, 7)));

    app.press("alt-q").wait_for("remove");
    app.press("down down delete").wait_gone("cherry");
    app.press("esc").wait_gone("remove");
    app.press("esc").wait_for("held");
    let screen = app.settled();
    assert!(screen.contains("apple") && screen.contains("banana split") && !screen.contains("Echo: apple"));

    app.press("alt-s").submit("wait").wait_until("a second wait", |screen| screen.contains("│ › a draft"));
    app.press("alt-q").wait_for("remove");
    app.press("ctrl-s").wait_for("Steered: apple");
}

#[test]
fn a_resumed_session_gets_back_its_draft_and_its_queue_which_waits_to_be_sent() {
    let app = Rig::new(80, 24).start(&[]);
    app.submit("say Remembered.").wait_until("the answer", |screen| screen.count("Remembered.") == 2);
    app.submit("hang").wait_for("Waiting");
    image::RgbImage::new(4, 4).save(app.path("shot.png")).unwrap();
    app.submit("queued words").submit("/attach shot.png").wait_for("[shot.png]");
    app.type_text("draft words");
    crash(&app, "draft words");

    let app = app.start(&["--continue"]);
    assert!(app.wait_for("│ › draft words").contains("[shot.png]"));
    assert!(app.wait_for("queued words").contains("held"));
    assert!(!app.model().prompts().contains(&"queued words".to_owned()));
    app.press("ctrl-u ctrl-u enter").wait_for("Echo: queued words");
}

#[test]
fn each_tab_keeps_its_own_draft_and_ctrl_u_opens_the_usage_panel_only_without_one() {
    let app = Rig::new(80, 24).demo();
    app.type_text("first draft").press("ctrl-p").type_text("new tab").wait_for("/tab");
    app.press("enter").wait_gone("first draft");
    app.type_text("second draft").press("ctrl-u").wait_gone("second draft");
    app.press("ctrl-u").wait_for("Usage");
    app.press("esc").wait_gone("Usage");
    app.press("ctrl-o").wait_for("Search titles");
    app.press("ctrl-u").type_text("filter").wait_for("/ filter");
    app.press("esc").wait_gone("/ filter");
    assert!(!app.submit("/close").wait_for("│ › first draft").contains("second draft"));
}

#[test]
fn the_command_that_replaces_a_session_is_not_kept_as_its_draft() {
    let app = Rig::new(80, 24).demo();
    app.submit("hello").wait_for_answer("Echo: hello");
    wait_stored(app.type_text("/new"), "/new");
    app.press("enter").wait_gone("Echo: hello");
    app.quit();
    assert_eq!(fs::read_dir(app.path("~/.local/state/dtui/drafts")).unwrap().count(), 0);
}
