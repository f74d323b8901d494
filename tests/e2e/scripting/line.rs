use super::{ASK, ESCALATE};
use crate::rig::{Rig, Signal};

#[test]
fn piped_lines_run_in_order_answer_what_is_asked_and_outlive_their_end_of_input() {
    let rig = Rig::new(80, 24).config("return { agents = { dsh = { welcome = 'Hello there.' } } }");
    rig.model().on("leave", &format!("{ESCALATE}\nsay Left")).on("ask", ASK);
    let lines = "\u{feff}think first\r\n\r\nleave\r\ny\r\nask\r\n2\r\n/plan\r\n/model\r\n/new\r\nsay last";
    let output = rig.run_with_input(&["--cli"], lines);
    assert_eq!((output.code, &*output.stderr), (0, ""), "{output:?}");
    insta::assert_snapshot!(output.stdout);
    assert!(rig.path("~/out").exists());
    assert!(!rig.model().wait_for_request("say last").to_string().contains("think first"));
    rig.assert_no_process_left();
}

#[test]
fn a_line_that_is_no_answer_rejects_and_is_kept_and_a_closed_stdin_fails_the_question() {
    let rig = Rig::new(80, 24);
    rig.model().on("leave", ESCALATE).on("ask", ASK);
    let output = rig.run_with_input(&["--cli"], "leave\n/plam\nask\n");
    assert_eq!(output.code, 2, "{output:?}");
    assert!(output.stderr.contains("try /plan"), "{output:?}");
    assert!(
        output
            .stdout
            .contains("Tool result: Error: ask_user_question cannot be answered because stdin is closed"),
        "{output:?}"
    );
    assert!(!rig.path("~/out").exists());
}

#[test]
fn an_interrupted_question_fails_in_the_same_words_as_the_stdio_chat() {
    let rig = Rig::new(80, 24);
    let mut chat = rig.piped(&["--cli"]);
    chat.write(format!("{ASK}\n"));
    chat.wait_for("2. Lua");
    chat.signal(Signal::INT);
    let output = chat.wait_exit();
    assert!(
        output.stdout.contains("Error: ask_user_question was interrupted before the user answered"),
        "{output:?}"
    );
    assert_eq!(output.code, 130);
}

#[test]
fn a_failed_resume_reports_the_waiting_lines_and_exits() {
    let rig = Rig::new(80, 24);
    let mut chat = rig.piped(&["--agent", "demo", "--cli", "--resume", "nope"]);
    chat.write("one\ntwo\n");
    let output = chat.wait_exit();
    assert_eq!((output.code, &*output.stdout), (1, ""));
    assert_eq!(
        output.stderr,
        "dtui: No such session: the demo agent forgets them when dtui exits.\ndtui: not sent: one\ndtui: not sent: two\n"
    );
}

#[test]
fn words_are_answered_once_with_no_welcome() {
    let output = Rig::new(80, 24).run_with_input(&["--cli", "say", "just", "this"], "say more\n");
    assert_eq!((output.code, &*output.stdout), (0, "just this\n"), "{output:?}");
}

#[test]
fn at_a_terminal_lines_are_edited_answers_stream_and_ctrl_c_interrupts() {
    let rig = Rig::new(100, 40);
    rig.model().on("go", "say First half [hold] second half").on("leave", &format!("{ESCALATE}\nsay Stayed"));
    let app = rig.start(&["--cli"]);
    let prompt = |text: &str| app.wait_until(text, |screen| screen.to_string().trim_end().ends_with(text));
    prompt("ready.\n>");
    app.type_text("o").press("left").submit("g");
    app.wait_for("First half");
    app.press("ctrl-c");
    prompt("Interrupted.\n>");
    app.submit("go")
        .wait_until("it streams again", |screen| screen.to_string().matches("First half").count() == 2);
    app.submit("say typed").submit("say ahead").wait_for("say ahead");
    app.model().release();
    app.model().release();
    prompt("typed\nahead\n>");
    app.submit("/resume nope");
    prompt("\"nope\"\n>");
    app.submit("leave");
    prompt("Answer y or n.\n?");
    app.submit("maybe");
    prompt("? maybe\n?");
    app.submit("n");
    prompt("Stayed\n>");
    assert!(!rig.path("~/out").exists());
    app.press("up").wait_for("> n");
    app.signal(Signal::TERM);
    assert_eq!(app.wait_exit(), 130);
    app.wait_for("Resume with: dtui --resume session-");
    app.assert_restored();
    let addressing = regex::Regex::new(r"\x1b\[[\d;]*[Hf]|\x1b\[\?1049").unwrap();
    assert!(!addressing.is_match(&app.output()), "{:?}", app.output());
}
