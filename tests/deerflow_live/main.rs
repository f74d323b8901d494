//! The real binary on a real DeerFlow, with only the model faked. See `docs/deerflow.md`.

#[path = "../e2e/rig/mod.rs"]
pub mod rig;

use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use self::rig::{App, Rig, Signal, tools};

const PROJECT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/deerflow_live/project");
const MCP_SECRET: &str = "hunter2-hunter2";

fn python() -> PathBuf {
    let python = std::env::var_os("DTUI_DEERFLOW_PYTHON");
    python
        .expect(
            "set DTUI_DEERFLOW_PYTHON to the Python of a DeerFlow install, such as backend/.venv/bin/python",
        )
        .into()
}

/// A DeerFlow project in `~/deer`. `settings` are added to the agent's entry.
fn deerflow(settings: &str) -> Rig {
    let entry = format!("{{ root = '~/deer', python = {:?}, {settings} }}", python());
    let rig = Rig::new(110, 50)
        .config(&format!("return {{ agent = 'deerflow', agents = {{ deerflow = {entry} }} }}"));
    tools::succeed(Command::new("cp").args(["-R", PROJECT]).arg(rig.path("~/deer")));
    let url = format!("{}/v1", rig.model().url());
    // DeerFlow reads the `.env` of its clone, and these must win over it.
    let quiet = ["LANGSMITH_TRACING", "LANGFUSE_TRACING", "MONOCLE_TRACING"];
    let rig = quiet.into_iter().fold(rig, |rig, name| rig.env(name, "false"));
    let extensions = rig.write("~/deer/extensions_config.json", "{}");
    rig.env("MODEL_URL", url).env("DEER_FLOW_EXTENSIONS_CONFIG_PATH", extensions)
}

fn bash(command: &str) -> String {
    format!("tool bash {}", json!({ "description": "d", "command": command }))
}

fn turn(app: &App, prompt: &str, script: &str, answer: &str) {
    app.model().on(prompt, script);
    app.submit(prompt).wait_for_answer(answer);
}

fn panel(app: &App, command: &str, shown: &str) {
    app.submit(command).wait_for(shown);
    app.press("esc").wait_gone(shown);
}

/// Runs Python beside DeerFlow, on the same project.
fn run_python(rig: &Rig, code: &str) -> String {
    tools::succeed(
        rig.clone().in_folder("~/deer").command(python(), &["-c", code]).env("PYTHONSAFEPATH", "1"),
    )
}

/// The id, owner and title of each thread that the web UI would list.
fn listed_threads(rig: &Rig) -> Value {
    let query = "select thread_id, user_id, display_name from threads_meta order by created_at";
    let rows = format!("sqlite3.connect('.deer-flow/data/deerflow.db').execute('{query}').fetchall()");
    serde_json::from_str(&run_python(rig, &format!("import json, sqlite3; print(json.dumps({rows}))")))
        .unwrap()
}

#[test]
fn a_conversation_shows_everything_and_can_be_resumed_here_and_on_the_web() {
    let rig = deerflow("");
    let app = rig.start(&[]);
    turn(&app, "ponder", "think deeply", "Thought it over.");
    let screen = app.wait_for("1 skill");
    assert!(
        ["DeerFlow", "Fake session title", "first"].iter().all(|text| screen.contains(text)),
        "{}",
        screen.text()
    );
    turn(&app, "multiply", &bash("echo $((6 * 7))0"), "Tool result: 420");
    let todos = json!({ "todos": [{ "content": "Paint the fence", "status": "completed" }] });
    turn(&app, "plan", &format!("tool write_todos {todos}\nsay Planned."), "Planned.");
    let task = json!({ "description": "Ask the intern", "prompt": "say Intern here.", "subagent_type": "general-purpose" });
    turn(&app, "delegate", &format!("tool task {task}\nsay Delegated."), "Delegated.");
    app.submit("/subagents").wait_for("completed");
    app.press("esc");

    let question = json!({ "question": "Which colour?", "clarification_type": "approach_choice", "options": ["Teal", "Plum"] });
    rig.model().on("colour", &format!("tool ask_clarification {question}"));
    app.submit("colour").wait_for_ask("Plum");
    app.press("down enter").wait_for_answer("Echo: Plum");
    app.submit("/greet the guests");
    assert!(rig.model().wait_for_request("the guests")["body"].to_string().contains("Well met"));
    app.wait_for_answer("the guests");
    app.submit("/model second").wait_for("second");
    turn(&app, "again", "say Switched.", "Switched.");
    assert_eq!(rig.model().wait_for_request("again")["body"]["model"], "second");
    app.quit();
    rig.assert_no_process_left();

    let threads = listed_threads(&rig);
    assert_eq!(threads, json!([[threads[0][0], "default", "Fake session title"]]));
    std::fs::remove_dir_all(rig.path("~/.local/state/dtui/acp")).unwrap();
    let app = rig.clone().sized(110, 90).start(&["--resume", "Fake session title"]);
    let screen = app.wait_for("Switched.");
    assert!(screen.contains("echo $((6 * 7))0") && !screen.contains("system-reminder"), "{}", screen.text());
    app.submit("/resume nothing-like-it").wait_for("no thread has that id or title");
    app.submit("/usage").wait_for("Paint the fence");
}

#[test]
fn the_panels_show_what_deerflow_has_and_no_mcp_secret() {
    let rig = deerflow("");
    let server = json!({ "type": "stdio", "command": python(), "args": [rig.path("~/deer/calculator.py")], "env": { "CALC_PASS": MCP_SECRET } });
    rig.write("~/deer/extensions_config.json", json!({ "mcpServers": { "calc": server } }).to_string());
    run_python(
        &rig,
        "from deerflow.client import DeerFlowClient as Client; Client().create_memory_fact('Prefers tabs')",
    );
    let app = rig.start(&[]);
    app.wait_for("1 skill");
    app.submit("/goal the tests pass").wait_for("Goal");
    turn(&app, "work", "say Working.", "Noted.");
    app.submit("/goal").wait_for("There is no goal");
    turn(&app, "add", "tool calc_add {\"a\": 400, \"b\": 20}", "Tool result:");
    let thread = listed_threads(&rig)[0][0].as_str().unwrap().to_owned();
    rig.write(&format!("~/deer/.deer-flow/users/default/threads/{thread}/user-data/uploads/notes.txt"), "hi");
    for (command, shown) in [
        ("/skills", "Greet someone politely"),
        ("/tools", "write_file"),
        ("/mcp", "Add two numbers"),
        ("/memory", "Prefers tabs"),
        ("/uploads", "notes.txt"),
        ("/options", "Subagents"),
        ("/log", "calc starts with [redacted]"),
    ] {
        panel(&app, command, shown);
    }
    app.submit("/deerflow").wait_for("Database: sqlite");
    app.quit();
    assert!(!app.output().contains(MCP_SECRET));
    rig.assert_no_process_left();
}

#[test]
fn two_runs_never_share_a_thread_and_a_killed_sidecar_frees_it() {
    let rig = deerflow("mount_project = true");
    let app = rig.start(&[]);
    rig.model()
        .on("linger", &bash("touch /mnt/project/started; until [ -e /mnt/project/go ]; do sleep 0.1; done"));
    app.submit("linger");
    rig.wait_for_file("started", "");
    app.press("esc").wait_for("Interrupted");
    app.submit("too soon").wait_for("still running");
    rig.write("go", "");
    rig.wait_process_gone("until [");
    app.press("enter").wait_for_answer("Echo: too soon");

    app.submit("hang").wait_for("Waiting");
    let second = rig.run(&["--continue", "--json", "say Intruding."]);
    assert!(
        second.code == 1 && second.stdout.contains("Another run is using this thread"),
        "{}",
        second.stdout
    );
    rig.wait_for_process("recursion_limit").signal(Signal::KILL);
    app.wait_for("DeerFlow stopped");
    turn(&app, "after", "say Still here.", "Still here.");
}

#[test]
fn asking_first_comes_after_the_users_own_guardrail_and_works_on_the_memory_database() {
    let rig = deerflow("mount_project = true, ask_before_tools = true");
    let guardrail =
        "{ use: 'deerflow.guardrails.builtin:AllowlistProvider', config: { denied_tools: [read_file] } }";
    let config = rig.read("~/deer/config.yaml").replace("backend: sqlite", "backend: memory");
    rig.write(
        "~/deer/config.yaml",
        format!("{config}guardrails: {{ enabled: true, provider: {guardrail} }}\n"),
    );
    let app = rig.start(&[]);
    turn(
        &app,
        "peek",
        "tool read_file {\"description\": \"d\", \"path\": \"/mnt/project/a\"}",
        "Tool result: Guardrail denied",
    );
    for (name, key) in [("no", "n"), ("yes", "y")] {
        let write = json!({ "description": "d", "path": format!("/mnt/project/{name}.txt"), "content": format!("{name} indeed") });
        rig.model().on(name, &format!("tool write_file {write}\nsay Done with {name}."));
        app.submit(name).wait_for_ask(&format!("{name} indeed"));
        app.press(key).wait_for_answer(&format!("Done with {name}."));
    }
    assert_eq!((rig.read("yes.txt").as_str(), rig.path("no.txt").exists()), ("yes indeed", false));
    app.submit("/undo").wait_for("1 file restored: yes.txt");
    assert!(!rig.path("yes.txt").exists());
    assert!(!rig.path("~/deer/.deer-flow/data/deerflow.db").exists());
}

#[test]
fn headless_runs_write_deerflows_events_and_fail_when_it_does() {
    let rig = deerflow("");
    let events = |args: &[&str]| {
        let output = rig.run(args);
        (
            output.code,
            output.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect::<Vec<Value>>(),
        )
    };
    let (code, lines) = events(&["--json", "say Hello there."]);
    let said: String = lines
        .iter()
        .filter(|line| line["type"] == "messages-tuple")
        .filter_map(|line| line["data"]["content"].as_str())
        .collect();
    assert_eq!((code, said.as_str(), &lines.last().unwrap()["type"]), (0, "Hello there.", &json!("end")));
    assert_eq!(listed_threads(&rig)[0][2], "say Hello there.");
    for (args, cause) in [
        (&["--continue", "--json", "fail 401"][..], "error_type=AuthenticationError"),
        (&["--recursion-limit", "12", "--json", &bash("true")], "Recursion limit of 12"),
    ] {
        let (code, mut lines) = events(args);
        let last = lines.pop().unwrap();
        assert!(
            code == 1 && last["type"] == "error" && last["data"]["message"].as_str().unwrap().contains(cause),
            "{last}"
        );
    }
    let answered = rig.run(&["--print", "say Plain."]);
    assert_eq!((answered.code, answered.stdout.as_str()), (0, "Plain.\n"));
    let failed = rig.run(&["--print", "fail 401"]);
    assert!(
        failed.code == 1
            && failed.stdout.contains("provider rejected")
            && failed.stderr.contains("error_reason=auth")
    );

    rig.write("~/deer/config.yaml", "models: []\n");
    let broken = rig.run(&["--print", "hello"]);
    assert!(broken.code == 1 && broken.stderr.contains("sandbox: Field required"), "{}", broken.stderr);
}
