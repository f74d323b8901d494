//! What leaves dtui is source text: by the clipboard, the scrollback or a file.

use crate::rig::Rig;
use crate::transcript::{CHUNKING_AGENT, answer_with, bash, exchange, lines};

#[test]
fn every_way_of_copying_gives_the_source_at_forty_columns() {
    let app = Rig::new(40, 30).file("agent.py", CHUNKING_AGENT).start(&["--acp", "python3 agent.py"]);
    let code = format!("cat <<EOF\n{}\n\tindented\nEOF # last", "0123456789 x".repeat(10));
    let answer = format!("Run **this**:\n\n```sh\n{code}\n```\n\nThen `this`:\n\n```\nls -l\n```\n\nDone.");
    app.write("answer.md", &answer);
    let screen = app.submit("5").wait_for_answer("Done.");

    let (last, row) = screen.find("# last");
    app.drag(screen.find("cat <<EOF"), (last + 5, row));
    assert_eq!(app.wait_for_copy(), code);
    let screen = app.wait_for("Sent to the terminal");
    assert_ne!(screen.style_of("indented"), screen.style_of("ls -l"));
    assert!(!screen.contains("Copied"));
    assert_eq!(app.press("alt-w").wait_for_copy(), code);

    app.press("esc")
        .wait_until("nothing is selected", |now| now.style_of("indented") != screen.style_of("indented"));
    assert_eq!(app.press("alt-c").wait_for_copy(), "ls -l");
    assert_eq!(app.press("alt-c").wait_for_copy(), code);
    assert_eq!(app.press("alt-m").wait_for_copy(), answer);
    let visible = app.press("ctrl-shift-c").wait_for_copy();
    assert!(visible.starts_with("5\n\n") && visible.ends_with(&answer), "{visible}");
    assert_eq!(
        app.press("ctrl-shift-up ctrl-shift-up ctrl-shift-up alt-w").wait_for_copy(),
        "```\nls -l\n```\n\nDone."
    );
}

#[test]
fn a_copy_reaches_the_buffer_of_tmux_without_passthrough_or_a_clipboard_program() {
    let rig = Rig::new(80, 24);
    let tmux = rig.tmux("dtui --agent demo");
    tmux.run(&["set", "-g", "set-clipboard", "on"]);
    tmux.run(&["set", "-g", "allow-passthrough", "off"]);
    tmux.wait_for("Ask anything");
    tmux.type_text("run").press("Enter").wait_for("Both tests pass.");
    tmux.wait_for("Ready");
    tmux.press("M-m").wait_for("Copied to tmux");
    assert!(tmux.run(&["show-buffer"]).contains("Both tests pass."));
}

#[test]
fn the_scrollback_gets_the_transcript_once_and_keeps_what_was_there() {
    let app = Rig::new(80, 24).shell();
    app.submit("echo before''hand; dtui").wait_for("Ask anything");
    exchange(
        &app,
        "first",
        &format!("{}\n{}", bash("echo out''put"), answer_with(&app, &lines("line", 1200))),
        "line 1200.",
    );
    app.submit("/scrollback").wait_for("in the terminal's scrollback");
    exchange(&app, "second", "say Later words.", "Later words.");
    app.wait_gone("in the terminal's scrollback");
    app.submit("/scrollback").wait_for("in the terminal's scrollback");
    app.submit("/exit").wait_for("--resume");
    let all = [app.scrollback().join("\n"), app.screen().text()].join("\n");
    let places = ["beforehand", "› first", "output", "line 1.", "line 1200.", "› second", "Later words."]
        .map(|text| {
            assert_eq!(all.matches(text).count(), 1, "{text}");
            all.find(text)
        });
    assert!(places.is_sorted());
}

#[test]
fn an_export_is_markdown_and_never_overwrites() {
    let app = Rig::new(80, 24)
        .config("return { keys = { global = { f9 = { 'transcript.export', path = 'talk.md' } } } }")
        .demo();
    app.submit("diff").wait_for("The delay is capped.");
    app.wait_for("Ready");
    app.press("f9").wait_for("Saved");
    insta::assert_snapshot!(app.read("talk.md"));
    app.write("talk.md", "mine");
    app.press("f9").wait_for("Cannot write");
    assert_eq!(app.read("talk.md"), "mine");
}

#[test]
fn the_palette_hands_the_mouse_to_the_terminal_and_takes_it_back() {
    let app = Rig::new(80, 24).demo();
    for (notice, reporting) in [("The terminal has the mouse", false), ("dtui has the mouse again", true)] {
        app.press("ctrl-p").type_text("mouse rep").wait_for("Toggle mouse reporting");
        app.press("enter").wait_for(notice);
        let mode = app.inspect(vt100::Screen::mouse_protocol_mode);
        assert_eq!(mode != vt100::MouseProtocolMode::None, reporting);
    }
}
