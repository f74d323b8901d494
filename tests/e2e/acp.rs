//! Other agents behind the same screen: dsh's ACP profile, OpenCode, a scripted agent and a recorded DeerFlow.

use serde_json::{Value, json};

use crate::rig::{App, Rig, tools};

pub const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures");

/// Sends `prompt`, waits to be asked about `shown`, and presses `key`.
fn decide(app: &App, prompt: &str, shown: &str, key: &str) {
    app.submit(prompt);
    app.wait_for_ask(shown);
    app.press(key);
}

#[test]
fn dshs_acp_profile_asks_first_and_resumes_from_dtuis_own_log() {
    let rig = Rig::new(100, 40).env("DSH_PERMISSION_MODE", "read-only").env("DSH_TELEMETRY_MODE", "DISABLED");
    let rig = rig.env("NODE_COMPILE_CACHE", tools::compile_cache());
    let patch = rig.write("~/offline.yml", "- id: tool-web\n  disabled: true\n");
    let command = format!("'{}' --profile acp --patch '{}'", tools::dsh().display(), patch.display());
    for (prompt, file) in [("make one", "one.txt"), ("make two", "two.txt")] {
        let (line, permissions) = (format!("echo made | tee {file}"), "workspace-write");
        let input = json!({ "description": "d", "command": line, "sandbox_permissions": permissions, "justification": "It writes." });
        rig.model().on(prompt, &format!("tool bash {input}\nsay Finished {file}."));
    }
    let app = rig.start(&["--acp", &command]);
    decide(&app, "make one", "echo made | tee one.txt", "y");
    app.wait_for_answer("Finished one.txt.");
    decide(&app, "make two", "echo made | tee two.txt", "n");
    app.wait_for_answer("Finished two.txt.");
    assert_eq!((rig.read("one.txt").as_str(), rig.path("two.txt").exists()), ("made\n", false));
    app.quit();

    // A launch that says nothing must not become the session to continue.
    let idle = rig.start(&["--acp", &command]);
    idle.wait_for("deepseek-v4");
    idle.quit();
    let app = rig.start(&["--acp", &command, "--continue"]);
    assert!(app.wait_for("Finished two.txt.").contains("echo made | tee one.txt"));
    app.submit("/undo").wait_for("│ › make two");
    app.press("ctrl-u").submit("/undo").wait_for("│ › make one");
    assert!(!rig.path("one.txt").exists());
    app.press("ctrl-u").submit("again").wait_for("Echo: again");
    let request = rig.model().wait_for_request("again")["body"].to_string();
    assert!(request.contains("Finished one.txt.") && request.contains("The user undid"), "{request}");
    app.quit();
    rig.assert_no_process_left();
}

#[test]
fn opencode_runs_from_its_stock_entry_and_replays_its_own_history() {
    let mut rig =
        Rig::new(100, 50).program("opencode", &format!("exec '{}' \"$@\"", tools::opencode().display()));
    let permission = json!({ "bash": "ask", "edit": "ask", "webfetch": "deny", "websearch": "deny" });
    for (name, value) in tools::opencode_environment(rig.model().url(), json!({ "permission": permission })) {
        rig = rig.env(&name, value);
    }
    let write = json!({ "filePath": rig.path("poem.txt"), "content": "roses are red\n" });
    rig.model().on("compose", &format!("tool write {write}\nsay Written."));
    rig.model()
        .on("count", "tool bash {\"description\": \"d\", \"command\": \"echo $((6 * 7))0\"}\nsay Counted.");

    let app = rig.start(&["--agent", "opencode"]);
    assert!(
        !app.submit("compose").wait_for_ask("roses are red").contains("@@"),
        "the patch repeats the diff"
    );
    app.press("y");
    app.wait_for_answer("Written.");
    assert_eq!(rig.read("poem.txt"), "roses are red\n");
    app.submit("/undo").wait_for("1 file restored: poem.txt");
    assert!(!rig.path("poem.txt").exists());
    app.wait_for("│ › compose");
    app.press("ctrl-u").submit("/redo").wait_for("Redone.");
    app.wait_for_answer("Written.");
    assert_eq!(rig.read("poem.txt"), "roses are red\n");
    decide(&app, "count", "echo $((6 * 7))0", "y");
    assert!(app.wait_for("Counted.").contains("420"));
    app.submit("count").wait_for_ask("tab reject and say why");
    app.press("tab").type_text("once is enough").press("enter");
    app.wait_for_answer("Echo: I rejected that: once is enough");
    app.submit("hang");
    app.wait_for("Waiting");
    app.press("esc").wait_for("Interrupted");
    app.submit("fail 401");
    app.wait_for("fake failure 401");
    app.quit();

    std::fs::remove_dir_all(rig.path("~/.local/state/dtui/acp")).unwrap();
    let app = rig.start(&["--agent", "opencode", "--continue"]);
    assert!(app.wait_for("Counted.").contains("Written."));
    app.quit();

    // OpenCode names a call before it has the arguments.
    let streamed = rig.run(&["--agent", "opencode", "--json", "count"]);
    let lines = streamed.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let lines: Value = lines.map(|line| json!([line["type"], line["arguments"]["command"]])).collect();
    assert_eq!(lines, json!([["tool-call", "echo $((6 * 7))0"], ["tool-result", null], ["result", null]]));
    rig.assert_no_process_left();
}

#[test]
fn a_login_program_gets_the_terminal_and_the_prompt_that_waited_then_runs() {
    let rig = Rig::new(80, 24);
    let app = rig.start(&["--acp", &format!("python3 {FIXTURES}/acp/scripted.py locked")]);
    let sign_in = |app: &App, password: &str| {
        app.wait_for_ask("In this terminal");
        app.press("down enter");
        app.wait_for("Password for tests:");
        app.submit(password);
    };
    sign_in(&app, "open sesame");
    app.wait_for("small");
    app.submit("/logout");
    app.wait_for("Signed out.");
    app.submit("/login");
    sign_in(&app, "wrong");
    app.wait_for("Signing in failed");
    app.submit("hello");
    sign_in(&app, "open sesame");
    app.wait_for("Echo: hello");
}

#[test]
fn every_choice_of_an_approval_shows_in_the_agents_words_and_has_a_key() {
    let (rig, agent) = (Rig::new(60, 24), format!("python3 {FIXTURES}/acp/scripted.py"));
    let app = rig.start(&["--acp", &agent]);
    let screen = app.submit("choose").wait_for_ask("git init");
    insta::assert_snapshot!(screen.region((0, screen.find("Allow this?").1), (60, 8)));
    app.press("4 enter").wait_for("Chose");
    assert!(
        app.wait_for_answer("Chose").text().replace(char::is_whitespace, "").contains("foreverygitcommand")
    );

    let piped = rig.run_with_input(&["--acp", &agent, "--cli"], "choose\na\n");
    assert!(piped.stdout.contains("\n4: Always, for every git command of this user\n"), "{piped:?}");
    assert!(piped.stdout.contains(r#""optionId": "Always, in this project""#), "{piped:?}");
}

#[test]
fn the_picker_offers_the_agents_that_are_installed() {
    let rig = Rig::new(80, 24).program("gemini", &format!("exec python3 {FIXTURES}/acp/scripted.py"));
    let app = rig
        .program("python3", &format!("exec '{}' \"$@\"", tools::python().display()))
        .only_programs(&[])
        .demo();
    app.submit("/agents");
    let picker = app.wait_for("Gemini CLI");
    assert!(!picker.contains("Codex") && !picker.contains("DeerFlow"), "{}", picker.text());
    app.submit("gemini");
    app.wait_for("small");
    app.submit("hello");
    app.wait_for("Echo: hello");
    app.submit("/agent codex");
    app.wait_for("Cannot find the program \"codex-acp\"");
}

fn recorded_deerflow() -> Rig {
    let entry = format!("{{ root = '~/deer-flow', python = '{FIXTURES}/deerflow/replay.py' }}");
    Rig::new(100, 30)
        .file("~/deer-flow/config.yaml", "")
        .config(&format!("return {{ agents = {{ deerflow = {entry} }} }}"))
}

#[test]
fn a_recorded_deerflow_fills_the_header_and_the_panels() {
    let app = recorded_deerflow().start(&["--agent", "deerflow"]);
    assert!(app.wait_for("1 skill").contains("DeerFlow"));
    app.wait_for("root ~/deer-flow");
    app.submit("clarification");
    app.wait_for_ask("Which one?");
    app.submit("reasoning").wait_for_answer("Thought it over.");
    app.submit("/skills");
    app.wait_for("Greet the user politely.");
    app.press("esc").wait_gone("Greet the user politely.");
    app.submit("/resume Hello");
    app.wait_for("say Working.");
}

#[test]
fn headless_deerflow_fails_when_its_provider_does() {
    let rig = recorded_deerflow();
    let answered = rig.run(&["--agent", "deerflow", "--print", "reasoning"]);
    assert_eq!((answered.code, answered.stdout.as_str()), (0, "Thought it over.\n"));
    let failed = rig.run(&["--agent", "deerflow", "--print", "provider-401"]);
    assert_eq!((failed.code, failed.stdout.as_str()), (1, "[cut]\n"));
    assert!(failed.stderr.contains("LLM request failed (error_type=AuthenticationError, error_reason=auth)"));

    let streamed = rig.run_with_input(&["--agent", "deerflow", "--json"], "provider-401\n");
    let types =
        streamed.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["type"].take());
    assert_eq!(
        (streamed.code, types.collect::<Value>()),
        (1, json!(["messages-tuple", "values", "end", "error"]))
    );
    let missing = Rig::new(80, 24).run(&["--agent", "deerflow", "--json", "hello"]);
    assert!(
        missing.code == 1
            && missing.stdout.starts_with(r#"{"type":"error","data":{"message":"Cannot find DeerFlow."#)
    );
}

#[test]
fn the_recursion_limit_reaches_a_deerflow_entry_of_any_name() {
    let rig = Rig::new(80, 24).file("~/deer-flow/config.yaml", "").program("sidecar", "echo \"$2\" >&2");
    let python = tools::succeed(&mut rig.command("sh", &["-c", "command -v sidecar"]));
    let entry = format!("{{ kind = 'deerflow', root = '~/deer-flow', python = '{}' }}", python.trim());
    let rig = rig.config(&format!("return {{ agent = 'mine', agents = {{ mine = {entry} }} }}"));
    let output = rig.run(&["--recursion-limit", "250", "--print", "hello"]);
    assert!(output.stderr.contains(r#""recursion_limit":250"#), "{output:?}");
}

#[test]
fn deerflows_variables_force_the_full_screen_and_keep_the_terminals_background() {
    let rig = Rig::new(100, 30).env("TERM", "dumb").env("DEER_FLOW_TUI", "1");
    let app = rig.env("DEER_FLOW_TUI_TRANSPARENT", "1").demo();
    app.submit("/config");
    assert!(app.wait_for("transparent").line_with("transparent").contains("true"));
}

#[test]
fn a_key_that_an_agent_prints_is_masked() {
    let rig = Rig::new(80, 24).env("OTHER_API_KEY", "sk-from-the-environment");
    let app = rig.start(&["--acp", &format!("python3 {FIXTURES}/acp/scripted.py")]);
    app.submit("found sk-from-the-environment").wait_for("Echo: found [redacted]");
    app.submit("spell in pieces: sk-from-the-environment").wait_for_answer("  in pieces: [redacted]");
    app.wait_gone("sk-from");
    for (mode, shown) in [("--print", "[redacted] sk-fro\n"), ("--cli", "sk-[redacted] sk-fro\n")] {
        let agent = format!("python3 {FIXTURES}/acp/scripted.py");
        assert_eq!(app.run(&["--acp", &agent, mode, "spell sk-from-the-environment sk-fro"]).stdout, shown);
    }
}

#[test]
fn an_unguarded_mode_needs_its_phrase_and_a_rewind_keeps_the_chosen_one() {
    let rig = Rig::new(100, 30);
    let app = rig.start(&["--acp", &format!("python3 {FIXTURES}/acp/scripted.py cursors guarded")]);
    app.submit("one").wait_for_answer("Echo: one");
    app.submit("two").wait_for_answer("Echo: two");
    app.submit("/options").wait_for("Sandbox");
    app.submit("Sandbox").wait_for("read-only");
    app.submit("none").wait_for("enable none");
    app.press("esc").wait_gone("enable none");
    app.press("ctrl-u esc").wait_gone("Agent options");
    app.submit("/permissions").wait_for("bypassPermissions");
    app.submit("yolo").wait_for("Let the agent act without asking?");
    app.submit("enable yolo").wait_gone("Let the agent act");
    app.wait_gone("─ Permissions");
    app.submit("/rewind").wait_for("just now");
    app.press("enter").wait_for("Go back to this prompt?");
    app.press("down enter").wait_for("Forked.");
    app.wait_gone("Echo: two");
    app.press("ctrl-u").submit("mode").wait_for_answer("yolo none");
}
