//! Reading the transcript: scrolling, folding, searching, and what agents put in it.

use insta::assert_snapshot;
use serde_json::json;

use crate::rig::{App, Rig, Screen};

/// `count` lines, each one different.
pub fn lines(name: &str, count: usize) -> String {
    (1..=count).map(|number| format!("{name} {number}.\n")).collect()
}

pub fn bash(command: &str) -> String {
    format!("tool bash {}", json!({ "description": "Run it", "command": command }))
}

/// Sends `prompt`, has the model answer it by `script`, and waits for `ending` and the end of the turn.
pub fn exchange(app: &App, prompt: &str, script: &str, ending: &str) -> Screen {
    app.model().on(prompt, script);
    app.submit(prompt);
    app.wait_for_answer(ending)
}

pub fn answer_with(app: &App, text: &str) -> String {
    format!("file {}", app.write("answer.md", text).display())
}

fn top(screen: &Screen) -> Vec<String> {
    screen.lines()[1..8].to_vec()
}

#[test]
fn reading_on_dsh() {
    Rig::new(80, 24).start(&[]).in_turn(&[
        output_never_flickers_or_moves_a_reader_who_has_scrolled_up,
        escapes_from_a_tool_or_the_model_are_never_obeyed,
        search_reaches_folded_output_and_clearing_touches_only_the_display,
        tools_fold_page_and_shrink_and_context_stays_out_of_the_way,
    ]);
}

fn output_never_flickers_or_moves_a_reader_who_has_scrolled_up(app: &App) {
    let text = format!("{}[hold]{}[hold] The end.", lines("early", 200), lines("late", 100));
    app.model().on("go", &answer_with(app, &text));
    app.wait_for("Ask anything");
    app.take_output();
    app.submit("go").wait_for("early 200.");

    // Frame by frame, as a terminal shows them.
    let output = app.output();
    assert!(!output.contains("\x1b[2J") && !output.contains("\x1b[3J"));
    let mut terminal = vt100::Parser::default();
    let mut has_begun = false;
    for frame in output.split_inclusive("\x1b[?2026l") {
        terminal.process(frame.as_bytes());
        let shows_text = terminal.screen().contents().contains("early");
        assert!(shows_text || !has_begun, "a blank frame");
        has_begun = shows_text;
    }

    let before = app.press("pageup").wait_until("the prompt is pinned", |screen| {
        screen.contains("More below") && screen.lines()[1] == " › go"
    });
    app.model().release();
    assert_eq!(top(&app.wait_for("New output")), top(&before));
    app.wheel((10, 10), -1).wait_until("the wheel scrolls", |screen| screen.lines()[5] == before.lines()[2]);
    app.press("ctrl-home").wait_for("› go");
    app.press("ctrl-end").wait_for("late 100.");
    app.press("pageup").wait_for("More below");
    app.press("pagedown").wait_gone("More below");
    app.model().release();
    app.wait_for("The end.");
}

#[test]
fn any_size_can_be_left_again_with_a_diff_showing() {
    let app = Rig::new(80, 24).demo();
    app.submit("diff").wait_for("The delay is capped.");
    app.wait_for("Ready");
    let first = app.settled();
    for (columns, rows) in [(22, 6), (1, 1), (200, 60)] {
        app.take_output();
        app.resize(columns, rows).wait_until("a frame is drawn", |_| !app.output().is_empty());
    }
    app.resize(80, 24).wait_until("the first screen returns", |screen| screen.text() == first.text());
}

#[test]
fn markdown_is_drawn_with_links_and_coloured_code() {
    let app = Rig::new(80, 40).demo();
    app.submit("markdown").wait_for("safe to repeat.");
    app.wait_for("Ready");
    app.wait_for_output(";https://");
    assert_snapshot!(
        "markdown",
        app.wait_for_snapshot("snapshots/e2e__transcript__markdown", Screen::to_string)
    );
    assert!(app.output().contains("\x1b]8;"));
    app.wait_until("code has colours", |screen| screen.shows_styled("let ", "fg="));
}

/// Answers with `answer.md`, in chunks of as many characters as the prompt says.
pub const CHUNKING_AGENT: &str = r#"
import json, sys
def send(message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)
for line in sys.stdin:
    request = json.loads(line)
    if request.get("method") == "session/prompt":
        size, text = int(request["params"]["prompt"][0]["text"]), open("answer.md").read()
        for at in range(0, len(text), size):
            update = {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text[at:at + size]}}
            send({"method": "session/update", "params": {"sessionId": "s", "update": update}})
    if "id" in request:
        send({"id": request["id"], "result": {"protocolVersion": 1, "sessionId": "s", "stopReason": "end_turn"}})
"#;

#[test]
fn a_chinese_table_is_aligned_and_the_same_by_the_character_as_in_one_chunk() {
    let table = "| 名称 | 说明 | 数量 |\n|---|---|--:|\n| 重试 | 失败之后再试一次直到成功 | 3 |\n| 超时 | 等待 | 30 |\n| 上限 | 最多 | 完 |";
    let rig = Rig::new(80, 24).file("agent.py", CHUNKING_AGENT).file("answer.md", table);
    let drawn = |columns: u16, chunk: &str| {
        let app = rig.clone().sized(columns, 24).start(&["--acp", "python3 agent.py"]);
        let screen = app.submit(chunk).wait_for_answer("完");
        let (first, last) = (screen.find("名称").1, screen.find("完").1);
        screen.region((0, first), (columns, last + 1 - first)).text()
    };
    let tables = [80, 30].map(|columns| {
        let by_the_character = drawn(columns, "1");
        assert_eq!(by_the_character, drawn(columns, "1000"));
        by_the_character
    });
    assert_snapshot!(tables.join("\n\n"));
}

fn escapes_from_a_tool_or_the_model_are_never_obeyed(app: &App) {
    let noisy = r"await() { until [ -e $1 ]; do sleep 0.05; done; }
        printf 'alpha\033[2'; await alpha; printf 'J\033[H-beta\033]0;'; await beta; printf 'stolen\007-end\n'";
    app.write("noisy.sh", noisy);
    app.wait_for("Ask anything");
    app.take_output();
    let answer = answer_with(app, "c\x1b]0;stolen title\x07\x1b[2J\x1b]52;c;eA==\x07d, &#27;[3Jdone.");
    app.model().on("go", &format!("{}\n{answer}", bash("sh noisy.sh")));
    app.submit("go");
    // Each escape is cut in two, and its first half has arrived once the word before it shows.
    for word in ["alpha", "beta"] {
        app.wait_for(word);
        app.write(word, "");
    }
    let screen = app.wait_for_answer("done.");
    assert!(screen.lines().iter().any(|line| line.trim() == "alpha-beta-end"), "{screen}");
    assert!(screen.contains("cd, ") && screen.contains("› go"));
    let output = app.output();
    assert!(["\x1b[2J", "\x1b[3J", "]0;stolen", "]52;"].iter().all(|escape| !output.contains(escape)));
    assert_eq!(app.bells(), 0);
}

fn tools_fold_page_and_shrink_and_context_stays_out_of_the_way(app: &App) {
    app.resize(80, 30).write("long.txt", lines("row", 100));
    app.write("AGENTS.md", "Speak like a pirate.");
    let script = format!("{}\n{}\nthink Pondering it.", bash("cat long.txt"), bash("echo sec''ond"));
    let screen = exchange(app, "go", &script, "Thought it over.");
    assert!(!screen.contains("pirate") && !screen.contains("row 1."));
    assert_snapshot!("folded", app.wait_for_snapshot("snapshots/e2e__transcript__folded", Screen::to_string));

    app.press("ctrl-up ctrl-up ctrl-up ctrl-up ctrl-up").wait_for("▎✓ Run cat long.txt");
    app.press("ctrl-t").wait_for("row 1.");
    app.press("alt-pagedown").wait_for("row 41.");
    app.press("alt-pagedown").wait_for("row 81.");
    app.press("alt-pagedown alt-pageup").wait_for("row 41.");
    app.click_on("row 41.").wait_for("Thought it over.");

    app.press("ctrl-shift-t").wait_gone("row 100.");
    let compact = app.wait_gone("second");
    assert_eq!(compact.find("cat long.txt").1 + 1, compact.find("echo sec").1);
    app.press("alt-shift-t").wait_for("second");

    app.click_on("Context").wait_for("▾ Context");
    app.press("ctrl-f").type_text("like a pirate");
    assert!(!app.wait_for("Speak like a pirate.").line_with("Speak like").contains('›'));
}

fn search_reaches_folded_output_and_clearing_touches_only_the_display(app: &App) {
    app.write("long.txt", format!("{}the Needle here\n{}", lines("row", 60), lines("row", 60)));
    exchange(app, "first", &format!("{}\nsay Read it.", bash("cat long.txt")), "Read it.");
    exchange(app, "second", &answer_with(app, &format!("One needle.\n{}", lines("hay", 50))), "hay 50.");
    app.type_text("a draft").press("ctrl-f").type_text("needle");
    let screen = app.wait_for("1 of 2");
    assert_ne!(screen.style_of("needle."), screen.style_of("One"));
    assert_eq!(screen.cursor(), Some((screen.find("Find:").0 + 12, screen.find("Find:").1)));
    let screen = app.press("enter").wait_for("│ the Needle here");
    assert!(screen.contains("2 of 2") && screen.contains("│ row 60."));
    app.type_text("s").wait_for("No matches");
    app.press("esc").wait_gone("Find:");
    app.wait_for("a draft");

    app.press("ctrl-u")
        .submit("/clear")
        .wait_until("the display is clear", |screen| !screen.contains("hay") && !screen.contains("Read it."));
    exchange(app, "third", "say Still here.", "Still here.");
    assert!(app.model().wait_for_request("third").to_string().contains("hay 50."));
    app.press("ctrl-p").type_text("what was cleared").wait_for("Show what was cleared");
    app.press("enter").wait_for("hay 50.");
}

#[test]
fn a_change_leads_back_to_its_tool_call() {
    let rig = Rig::new(80, 24);
    rig.git(&["init", "-q"]);
    let app = rig.demo();
    app.submit("diff").wait_for("The delay is capped.");
    app.wait_for("Ready");
    app.submit("/clear").wait_gone("The delay is capped.");
    // The demo only says that it edits, and so has no checkpoints.
    app.write("src/retry.rs", "capped\n");
    app.submit("/changes").wait_for("+ capped");
    app.press("t").wait_for("▎✓");
}

#[test]
fn an_image_is_drawn_where_the_terminal_can_and_named_elsewhere() {
    let rig = Rig::new(80, 24);
    image::RgbImage::from_pixel(64, 48, [200, 40, 40].into()).save(rig.path("dot.png")).unwrap();
    let app = rig.clone().env("TERM", "xterm-kitty").terminal(crate::rig::Profile::Legacy).start(&[]);
    app.submit("/attach dot.png").wait_for("dot.png");
    app.submit("say Seen.").wait_for("[image: dot.png]");
    app.wait_for_output("\x1b_G");
    app.wait_until("the answer", |screen| screen.count("Seen.") > 1 && screen.contains("Ready"));
    app.quit();

    // Now only the harness has its bytes.
    let app = rig.clone().env("COLORTERM", "truecolor").start(&["--continue"]);
    app.wait_for("▀▀▀▀");
    app.quit();
    let app = rig.env("NO_COLOR", "1").start(&["--continue"]);
    app.wait_for("Ready");
    assert!(!app.wait_for("[image: dot.png]").contains("▀"));
}
