//! A conversation with the real harness, on the full screen.

use insta::assert_snapshot;

use crate::rig::{App, Rig, Screen, Signal};

/// The id in the last words of a dtui that has quit.
fn resume_id(last_words: &Screen) -> String {
    last_words.line_with("dtui --resume").split_whitespace().last().unwrap().to_owned()
}

/// The screen without the status line, whose token counts depend on the length of scratch paths.
fn above_status(screen: &Screen) -> String {
    let (width, height) = screen.size();
    screen.region((0, 0), (width, height - 1)).to_string()
}

#[test]
fn the_first_screen_takes_typing_before_the_harness_is_up() {
    let app = Rig::new(80, 24).program("slow-dsh", "exec sleep 600");
    let app = app.clone().env("DTUI_DSH", app.root().join("bin/slow-dsh")).start(&[]);
    // The hint names this key only once the terminal has said that it can send it.
    app.type_text("half a thought").wait_for("shift-enter");
    assert_snapshot!(app.wait_for("half a thought"));
}

#[test]
fn turns_on_dsh() {
    let rig = Rig::new(80, 24);
    rig.clone().env("DEEPSEEK_SEARCH_BASE_URL", rig.model().url()).start(&[]).in_turn(&[
        answers_and_reasoning_stream_as_markdown_and_injected_context_stays_out_of_the_way,
        the_header_and_status_line_drop_facts_by_priority,
        each_kind_of_tool_gets_its_card,
        a_web_search_lists_its_sources,
        a_provider_error_shows_its_own_words_and_leaves_dtui_ready,
        ctrl_c_interrupts_and_then_quits_on_a_second_press,
    ]);
}

fn answers_and_reasoning_stream_as_markdown_and_injected_context_stays_out_of_the_way(app: &App) {
    app.model().on("plan it", "say ## Steps\n\n- **one** thing [hold]\n- `two`");
    app.model().on("why", "think Because it must");
    app.submit("plan it");
    let partial = app.wait_for("one thing");
    assert!(partial.contains("interrupt") && !partial.contains("two") && !partial.contains("**"));
    app.model().release();
    app.wait_for_answer("two");
    app.submit("why").wait_for_answer("Thought it over.");
    app.wait_for("Fake session title");
    assert_snapshot!(
        "markdown_and_reasoning",
        app.wait_for_snapshot("snapshots/e2e__conversation__markdown_and_reasoning", above_status)
    );
}

fn the_header_and_status_line_drop_facts_by_priority(app: &App) {
    app.resize(120, 24);
    app.submit("say hello").wait_for_answer("hello");
    let facts = ["deepseek", "workspace-write", "context 1%", "Fake session title", "~/project"];
    app.wait_until("every fact shows", |screen| facts.iter().all(|fact| screen.contains(fact)));
    let narrow = app.resize(32, 24).wait_until("it has narrowed", |screen| screen.contains("deepseek"));
    assert!(narrow.contains("Ready") && !narrow.contains("workspace-write"), "{narrow:?}");
}

fn each_kind_of_tool_gets_its_card(app: &App) {
    app.resize(80, 50).write("notes.txt", "alpha\nbeta\n");
    let script = r#"tool read {"file_path": "notes.txt"}
tool edit {"file_path": "notes.txt", "old_string": "beta", "new_string": "gamma"}
tool grep {"pattern": "alpha"}
tool read {"file_path": "missing.txt"}
tool job_list {}
tool bash {"description": "Wait", "command": "echo ear''ly; until [ -e go ]; do sleep .1; done; exit 3"}
say All done."#;
    app.model().on("work", script);
    let running = app.submit("work").wait_for("early");
    assert!(!running.line_with("until [").contains(['✓', '✗']), "{running:?}");
    app.write("go", "");
    app.wait_for_answer("All done.");
    assert_snapshot!("cards", app.wait_for_snapshot("snapshots/e2e__conversation__cards", above_status));
    assert_eq!(app.read("notes.txt"), "alpha\ngamma\n");
}

fn a_web_search_lists_its_sources(app: &App) {
    app.model().on("look", "tool web_search {\"queries\": [\"backoff\"]}\nsay Found it.");
    let screen = app.submit("look").wait_for_answer("Found it.");
    assert!(screen.line_with("✓ Web search backoff").ends_with("1 source"), "{screen:?}");
    assert!(screen.contains("A fake page  example.com"), "{screen:?}");
}

#[test]
fn messages_sent_while_a_session_is_being_resumed_go_to_it_in_order() {
    let first = Rig::new(80, 30).start(&[]);
    first.submit("earlier").wait_for_answer("Echo: earlier");
    let id = resume_id(&first.quit());
    for (arguments, word) in [(&["--resume", &id][..], "resumed"), (&["--continue"], "continued")] {
        let app = Rig::clone(&first).start(arguments);
        app.submit(&format!("{word} one")).submit(&format!("{word} two"));
        let screen = app.wait_for_answer(&format!("Echo: {word} two"));
        assert_eq!(screen.count(&format!("› {word} one")), 1, "{screen:?}");
        assert_eq!(resume_id(&app.quit()), id);
    }
    let prompts = ["earlier", "resumed one", "resumed two", "continued one", "continued two"];
    assert_eq!(first.model().prompts(), prompts);
}

#[test]
fn queueing_and_steering_on_dsh() {
    Rig::new(80, 30).start(&[]).in_turn(&[
        enter_queues_during_a_turn_and_ctrl_s_steers_it,
        an_interrupt_keeps_what_was_queued_or_steered_and_runs_none_of_it,
        a_signal_mid_command_ends_every_child_and_says_how_to_resume,
    ]);
}

fn enter_queues_during_a_turn_and_ctrl_s_steers_it(app: &App) {
    app.model()
        .on("first", r#"tool bash {"description": "Wait", "command": "until [ -e go ]; do sleep .1; done"}"#);
    app.submit("first").wait_for("until [");
    app.submit("afterwards").wait_for("1 queued");
    app.type_text("meanwhile").press("ctrl-s").wait_for("2 queued");
    app.write("go", "");
    let screen = app.wait_for_answer("Echo: afterwards");
    assert!(screen.find("Echo: meanwhile").1 < screen.find("› afterwards").1, "{screen:?}");
}

fn an_interrupt_keeps_what_was_queued_or_steered_and_runs_none_of_it(app: &App) {
    app.model().on("first", "say Partly [hold] too late");
    app.submit("first").wait_for("Partly");
    app.submit("queued words").wait_for("1 queued");
    app.type_text("steered words").press("ctrl-s").wait_for("2 queued");
    app.press("esc").wait_for_answer("sends what is held");
    app.model().release();

    let screen = app.submit("next").wait_for_answer("Echo: next");
    assert!(screen.contains("Partly") && !screen.contains("too late"), "{screen:?}");
    assert!(screen.contains("queued words") && screen.contains("steered words"), "{screen:?}");
    assert!(!format!("{:?}", app.model().requests()).contains("ed words"));

    app.press("enter").wait_for_answer("Echo: queued words");
    assert!(app.screen().contains("Echo: steered words"));
}

fn ctrl_c_interrupts_and_then_quits_on_a_second_press(app: &App) {
    app.submit("hang").wait_for("Waiting");
    app.press("ctrl-c").wait_for_answer("Waiting");
    app.press("ctrl-c ctrl-c");
    assert_eq!(app.wait_exit(), 0);
    app.assert_restored();
    app.assert_no_process_left();
}

#[test]
fn quitting_mid_turn_saves_the_partial_answer_and_says_how_to_resume_from_anywhere() {
    let app = Rig::new(80, 24).file("marker.txt", "").start(&[]);
    app.model().on("first", "say Partly said [hold] never");
    app.submit("first").wait_for("Partly said");
    app.type_text("steered words").press("ctrl-s").wait_for("1 queued");
    let id = resume_id(&app.quit());
    app.assert_restored();
    app.assert_no_process_left();

    let resumed = Rig::clone(&app).in_folder("~/elsewhere").start(&["--resume", &id]);
    resumed.wait_for_answer("Partly said");
    resumed.model().on("look", r#"tool bash {"description": "List", "command": "ls"}"#);
    let screen = resumed.submit("look").wait_for_answer("Tool result: marker.txt");
    assert!(screen.contains("~/project") && screen.contains("steered words"), "{screen:?}");
    assert!(!format!("{:?}", app.model().requests()).contains("steered words"));
}

#[test]
fn continue_takes_the_newest_session_of_this_folder_and_skips_empty_launches() {
    let rig = Rig::new(80, 24);
    let say = |app: &App, words: &str| {
        app.submit(words).wait_for_answer(&format!("Echo: {words}"));
        app.wait_for("Fake session title");
    };
    let here = rig.start(&[]);
    say(&here, "older");
    here.start_over();
    say(&here, "newer");
    here.quit();
    let elsewhere = rig.clone().in_folder("~/other").start(&[]);
    say(&elsewhere, "foreign");
    elsewhere.quit();
    let unused = rig.start(&[]);
    unused.wait_for("workspace-write");
    assert!(!unused.quit().contains("--resume"));

    let app = rig.start(&["--continue"]);
    assert!(!app.wait_for_answer("Echo: newer").contains("older"));
    let picker = app
        .press("ctrl-o")
        .wait_until("sessions are listed", |screen| screen.count("Fake session title") >= 4);
    assert!(!picker.contains("New session"), "{picker:?}");
}

#[test]
fn a_bad_model_or_session_is_named_and_ends_the_launch() {
    let rig = Rig::new(100, 24);
    for (flag, value) in [("--model", "deepseek-official/no-such-model"), ("--resume", "no-such-session")] {
        let app = rig.start(&[flag, value]);
        assert_eq!(app.wait_exit(), 1);
        assert!(app.screen().contains("no-such-"), "{:?}", app.screen());
        app.assert_restored();
    }
    assert!(rig.model().requests().is_empty());
}

fn a_provider_error_shows_its_own_words_and_leaves_dtui_ready(app: &App) {
    app.resize(80, 30);
    app.submit("fail 401").wait_for_answer("fake failure 401");
    let retried = app.submit("fail 429 2").wait_for_answer("Recovered.");
    assert_eq!(retried.count("fake failure 429"), 2, "{retried:?}");
    app.submit("again").wait_for_answer("Echo: again");
}

#[test]
fn the_palette_runs_dtuis_commands_and_the_harnesss_and_a_slip_keeps_the_draft() {
    let app = Rig::new(80, 24).start(&[]);
    app.submit("/hlep").wait_for("No command /hlep");
    app.wait_until("it is a draft again", |screen| screen.contains("› /hlep") && !screen.contains("queued"));
    app.press("ctrl-u").wait_for("workspace-write");
    app.submit("/permision read-only").wait_for("try /permission");
    assert!(app.screen().contains("› /permision read-only"));
    app.press("ctrl-c ctrl-p").type_text("/plan").wait_for("lan mode");
    app.press("enter").wait_for("› /plan");
    app.press("enter").wait_until("plan mode is on", |screen| screen.lines()[23].contains("plan mode"));
    app.submit("/usr/bin/env is a path").wait_for_answer("Echo: /usr/bin/env is a path");
    app.press("ctrl-p").type_text("quit").press("enter");
    assert_eq!(app.wait_exit(), 0);
}

fn a_signal_mid_command_ends_every_child_and_says_how_to_resume(app: &App) {
    app.model().on("go", r#"tool bash {"description": "Stay", "command": "trap '' TERM; sleep 987"}"#);
    app.submit("go").wait_for("sleep 987");
    app.signal(Signal::TERM);
    assert_eq!(app.wait_exit(), 143);
    assert!(resume_id(&app.screen()).starts_with("session-"));
    app.assert_restored();
    app.assert_no_process_left();
}

#[test]
fn the_demo_tours_every_feature_with_no_key_or_harness() {
    let app = Rig::new(80, 60).demo();
    app.submit("tour").wait_for_ask("How long may a retry wait?");
    app.press("enter").wait_for_ask("Run this command?");
    app.press("y").wait_for_answer("Retries now wait at most");
    assert_snapshot!("tour", app.wait_for_snapshot("snapshots/e2e__conversation__tour", Screen::to_string));
}
