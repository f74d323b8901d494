//! What has happened: stored sessions, exports and forks.

use super::{Stage, selected};
use crate::rig::Rig;

fn rename(app: &Stage, title: &str) {
    app.press("ctrl-o").wait_until("this session", |screen| selected(screen, "Fake session title"));
    app.press("f2").wait_for("Rename the session");
    app.press("ctrl-u").submit(title).wait_gone("Rename the session");
    app.wait_until("the new title", |screen| selected(screen, title));
    app.close();
}

#[test]
fn sessions_are_renamed_searched_inspected_and_switched() {
    let app = Stage::dsh(Rig::new(80, 24), "");
    app.press("ctrl-o").wait_for("No sessions yet.");
    app.close();
    app.turn("feed the aardvark", "");
    rename(&app, "Zoo");
    app.submit("/new").wait_for("What shall we work on?");
    app.turn("water the roses", "");
    rename(&app, "Garden");

    app.submit("/threads").wait_for("Finished: water the roses.");
    app.wait_for("Zoo");
    app.snapshot("Sessions");
    app.press("down").wait_for("Finished: feed the aardvark.");
    app.press("space").wait_for("message.user");
    app.press("space").wait_gone("message.user");
    app.type_text("ARDVAR")
        .wait_until("a match in the text", |screen| selected(screen, "Zoo") && screen.count("Garden") == 1);
    app.press("enter").wait_until("the switch", |screen| screen.lines()[0].contains("Zoo"));
    app.wait_for("Find: ARDVAR");
    app.wait_for("1 of 2");
    app.press("esc").wait_gone("Find:");

    let refused = app.submit("/resume nonesuch").wait_for("✗ No session has the id or title \"nonesuch\"");
    assert!(refused.contains("Finished: feed the aardvark."), "{refused:?}");
    app.turn("feed it again", "");
    app.submit("/resume Garden").wait_for("Finished: water the roses.");
}

#[test]
fn a_session_opens_at_its_match_however_far_back_that_is() {
    let command = format!("python3 {}/acp/scripted.py", crate::acp::FIXTURES);
    let rig = Rig::new(80, 24);
    let filler = format!("{}\n", "filler ".repeat(20_000));
    let prompts =
        rig.write("~/prompts", format!("Start\nsee the cafe\u{301} \"menu\"\n{}Over\n", filler.repeat(3)));
    let mut line_mode = rig.command(crate::rig::DTUI, &["--acp", &command, "--cli"]);
    assert!(line_mode.stdin(std::fs::File::open(prompts).unwrap()).output().unwrap().status.success());

    let app = rig.start(&["--acp", &command]);
    app.press("ctrl-o").wait_for("Echo: Over");
    app.type_text("FÉ \"ME").wait_for("Start  Echo: see the caf");
    app.press("enter").wait_for("1 of 2");
    let screen = app.wait_for("Echo: see the caf");
    assert!(!screen.contains("Over") && screen.contains("Find: FÉ"), "{screen:?}");
}

#[test]
fn a_session_that_another_process_holds_is_read_only_until_it_is_left() {
    let owner = Stage::dsh(Rig::new(80, 24), "");
    owner.turn("hold this", "");
    rename(&owner, "Held");
    let elsewhere = owner.path("~/other/.keep");
    owner.write("~/other/.keep", "");
    let folder = elsewhere.parent().unwrap().to_str().unwrap();
    let visitor = owner.spawn("sh", &["-c", "cd \"$0\" && exec dtui", folder]);
    visitor.wait_for("Ready");
    visitor.press("ctrl-o").wait_for("Other workspaces");
    visitor.wait_for("Finished: hold this.");
    visitor.press("enter").wait_for("Read-only");

    owner.submit("/new").wait_for("What shall we work on?");
    visitor.quit();
    crate::rig::eventually("the session to be released", || {
        owner.run(&["--resume", "Held", "--print", "say Mine now."]).stdout.contains("Mine now.")
    });
}

#[test]
fn previews_and_recovery_on_dsh() {
    Stage::dsh(Rig::new(80, 24), "").in_turn(&[
        the_preview_of_a_session_marks_a_command_that_failed,
        recovery_saves_exports_without_overwriting_and_goes_back_in_a_fork,
    ]);
}

fn recovery_saves_exports_without_overwriting_and_goes_back_in_a_fork(app: &Stage) {
    app.write("taken", "mine");
    app.turn("first step", "");
    app.turn("wrong step", "");
    app.command("Open recovery").wait_for("A fork copies only");
    app.snapshot("Recovery");
    app.choose("Save now");
    app.wait_for("The session is on disk.");

    for (action, file) in [("Export Markdown", "talk.md"), ("Export the raw log", "talk.zip")] {
        app.command("Open recovery").wait_for("A fork copies only");
        app.choose(action);
        app.wait_for("never overwritten");
        app.press("ctrl-u").submit("taken").wait_for("exists");
        app.wait_for("› taken");
        app.press("ctrl-u").submit(file).wait_for(&format!("/{file}"));
    }
    assert_eq!(app.read("taken"), "mine");
    assert!(app.read("talk.md").contains("Finished: wrong step."));
    assert!(std::fs::read(app.path("talk.zip")).unwrap().starts_with(b"PK"));

    app.submit("/fork");
    app.confirm("Fork this conversation?");
    app.wait_for("Forked.");
    app.wait_for("Finished: wrong step.");
    app.wait_until("a title of its own", |screen| screen.lines()[0].contains("Fake session title (2)"));
    app.submit("/rewind").wait_until("the newest prompt", |screen| selected(screen, "wrong step"));
    app.wait_gone("Forked.");
    app.snapshot("Go back to a prompt");
    app.press("enter");
    app.confirm("Go back to this prompt?");
    app.wait_until("the prompt as a draft", |screen| {
        screen.contains("Finished: first step.")
            && !screen.contains("Finished: wrong")
            && screen.contains("│ › wrong step")
    });
    app.submit(", put right");
    let request = app.model().wait_for_request("wrong step, put right")["body"].to_string();
    assert!(request.contains("Finished: first step.") && !request.contains("Finished: wrong step."));
}

fn the_preview_of_a_session_marks_a_command_that_failed(app: &Stage) {
    app.resize(120, 24);
    app.turn("try", r#"tool bash {"description": "Try", "command": "exit 3"}"#);
    app.press("ctrl-o").wait_for("✗ bash exit 3");
    app.close();
}
