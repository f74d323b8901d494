//! Inline mode, in a real tmux: what has settled goes to the terminal's own scrollback, once.

use crate::rig::{Rig, Tmux};

const READY: &str = "Ask anything";

/// The history and the screen, with the lines that tmux wrapped joined again.
fn everything(tmux: &Tmux) -> String {
    tmux.run(&["capture-pane", "-p", "-J", "-S", "-"])
}

#[track_caller]
fn assert_each_once(tmux: &Tmux, words: impl IntoIterator<Item = String>) {
    let all = everything(tmux);
    let mut from = 0;
    for word in words {
        assert_eq!(all.matches(&word).count(), 1, "{word:?} in\n{all}");
        from += all[from..].find(&word).unwrap_or_else(|| panic!("{word:?} is out of order in\n{all}"));
    }
}

fn wait_for_screen(tmux: &Tmux, alternate: bool) {
    tmux.wait_until("the screen is switched", |_| (tmux.format("#{alternate_on}") == "1") == alternate);
}

/// Resizes, and waits until dtui has drawn its composer at that width.
fn resize(tmux: &Tmux, columns: usize, rows: usize) {
    tmux.run(&["resize-window", "-x", &columns.to_string(), "-y", &rows.to_string()]);
    let fits =
        |line: &String| line.starts_with('╭') && line.ends_with('╮') && line.chars().count() == columns;
    tmux.wait_until("the composer fits", |screen| screen.lines().iter().any(fits));
}

#[test]
fn no_line_is_doubled_or_lost_through_resizes_and_switches_while_a_turn_streams() {
    let rig = Rig::new(80, 24);
    let part = |part: usize| {
        let paragraph = |n| format!("open{n:02} {} shut{n:02}\n\n", "and so on ".repeat(10));
        (part * 8..part * 8 + 8).map(paragraph).collect::<String>()
            + &format!("tail{part}x {}", "goes on ".repeat(12))
    };
    let parts: Vec<_> = (0..6).map(part).collect();
    rig.write("answer.md", parts.join("[hold]\n\n"));
    rig.model().on("write", &format!("file {}", rig.path("answer.md").display()));
    let tmux = rig.tmux("echo earlier-output; dtui --inline; echo later-output; sh");
    tmux.wait_for(READY);
    tmux.press("write Enter");
    let steps: [&dyn Fn(); 5] = [
        &|| resize(&tmux, 50, 24),
        &|| {
            tmux.type_text("a-draft").wait_for("a-draft");
            resize(&tmux, 100, 14);
            resize(&tmux, 64, 30);
            tmux.press("C-u");
        },
        &|| wait_for_screen(tmux.press("/inline Enter"), true),
        &|| resize(&tmux, 72, 20),
        &|| wait_for_screen(tmux.press("/inline Enter"), false),
    ];
    for (number, step) in steps.iter().enumerate() {
        tmux.wait_for(&format!("tail{number}x"));
        step();
        rig.model().release();
    }
    tmux.wait_for("tail5x");
    tmux.wait_for(READY);
    assert_each_once(&tmux, ["╭".to_owned(), READY.to_owned()]);
    tmux.press("/exit Enter").wait_for("later-output");

    let words = (0..6).flat_map(|part| {
        let paragraphs =
            (part * 8..part * 8 + 8).flat_map(|n| [format!("open{n:02}"), format!("shut{n:02}")]);
        paragraphs.chain([format!("tail{part}x")])
    });
    let around = |word: &str| [word.to_owned()].into_iter();
    assert_each_once(&tmux, around("earlier-output").chain(words).chain(around("--resume")));
    assert!(!everything(&tmux).contains(['╭', '╰']), "{}", everything(&tmux));
}

#[test]
fn panels_and_scrolling_borrow_the_alternate_screen_and_cards_are_printed_finished() {
    let tmux =
        Rig::new(80, 24).config("return { inline = true }").tmux("echo earlier-output; dtui --agent demo");
    assert!(tmux.wait_for(READY).contains("earlier-output"));
    tmux.press("run Enter").wait_for("Both tests pass.");
    tmux.wait_for(READY);
    tmux.press("markdown Enter").wait_for("safe to repeat.");
    for (open, close) in [("C-p", "C-c"), ("PageUp", "C-End"), ("C-f", "Escape")] {
        wait_for_screen(tmux.press(open), true);
        wait_for_screen(tmux.press(close), false);
    }
    tmux.press("/terminal Space shell Enter");
    wait_for_screen(&tmux, true);
    tmux.press("C-] h");
    wait_for_screen(&tmux, false);
    tmux.wait_for(READY);
    assert_each_once(
        &tmux,
        ["earlier-output", "✓", "Both tests pass.", "safe to repeat.", READY].map(String::from),
    );
    assert_eq!(tmux.format("#{mouse_any_flag}"), "0");
}

#[test]
fn inline_mode_never_clears_and_gives_the_terminal_back() {
    let app = Rig::new(80, 24).start(&["--agent", "demo", "--inline"]);
    app.wait_for(READY);
    app.submit("approve").wait_for("rm -r build");
    app.press("ctrl-c").wait_for("Interrupted");
    app.submit("wait").wait_for("Waiting until you steer");
    let screen = app.type_text("a你好").wait_for("你好");
    let (column, row) = screen.find("a你好");
    assert_eq!(screen.cursor(), Some((column + 5, row)));
    let screen = app.press("ctrl-u").quit();
    assert!(screen.count("Waiting until you steer") == 1 && !screen.contains("╭"), "{screen:?}");
    app.assert_restored();
    assert!(["\x1b[2J", "\x1b[3J", "\x1b[?1049h"].iter().all(|clear| !app.output().contains(clear)));
}

#[test]
fn narrowing_under_a_question_adds_no_rows_to_the_scrollback() {
    let tmux = Rig::new(80, 24).tmux("dtui --agent demo --inline");
    tmux.wait_for(READY);
    tmux.press("tour Enter").wait_for("How long may a retry wait?");
    let is_whole =
        || tmux.run(&["capture-pane", "-p", "-S", "-"]).contains("Read 1 file · 1 search · src/retry.rs");
    crate::rig::eventually("the card is printed", is_whole);
    tmux.wait_for("Waiting for you");
    resize(&tmux, 50, 24);
    assert_each_once(&tmux, ["Cap the delay", "How long may a retry wait?", "╭"].map(String::from));
    assert!(is_whole());
}

#[test]
fn a_tab_with_nothing_new_is_parted_from_the_one_printed_above_it() {
    let tmux = Rig::new(80, 24).tmux("dtui --agent demo --inline");
    tmux.wait_for(READY);
    tmux.press("first Enter").wait_for("Echo: first");
    tmux.press("M-t second Enter").wait_for("Echo: second");
    tmux.press("M-1").wait_for("── 1 ");
    tmux.press("M-2").wait_until("the heading goes with its tab", |screen| !screen.contains("── 1 "));
    tmux.press("M-1 third Enter").wait_for("Echo: third");
    let order = ["Echo: first", "── 2 ", "Echo: second", "── 1 ", "Echo: third"];
    assert_each_once(&tmux, order.map(String::from));
}
