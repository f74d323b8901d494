//! Recordings of DeerFlow, played through the real sidecar and the ACP client. Only the engine is replaced.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

use super::install::Install;
use crate::base::Sink;
use crate::base::paths::Paths;
use crate::harness::driver::Driver;
use crate::harness::trust;
use crate::harness::{
    AgentKind, AgentSpec, Backend, DeerflowSettings, Launch, Report, Request, Target, Update,
};
use crate::log::{Answer, AskKind, Live, Reply, TurnEnd};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/deerflow");

fn write(path: PathBuf, text: &str) -> PathBuf {
    crate::base::files::write_private(&path, text.as_bytes()).unwrap();
    path
}

/// A clone of DeerFlow whose interpreter is `python`.
fn clone_in(home: &Path, python: impl AsRef<Path>) -> PathBuf {
    let root = home.join("deer-flow");
    write(root.join("config.yaml"), "sandbox:\n");
    fs::create_dir_all(root.join("backend/.venv/bin")).unwrap();
    symlink(python, root.join("backend/.venv/bin/python")).unwrap();
    root
}

/// An entry whose DeerFlow plays the recording that each prompt names.
fn recorded(home: &Path) -> AgentSpec {
    let root = Some(clone_in(home, format!("{FIXTURES}/replay.py")));
    let backend = Backend::Deerflow(DeerflowSettings { root, ..DeerflowSettings::default() });
    AgentSpec { backend, title: Some("DeerFlow".into()), ..AgentSpec::default() }
}

fn opened() -> (Driver, TempDir) {
    let home = tempdir().unwrap();
    let mut agent = Driver::start(recorded(home.path()), home.path());
    agent.open(Target::New { cwd: home.path().into(), model: None }).unwrap();
    (agent, home)
}

fn launch(spec: AgentSpec, home: &Path) -> Launch {
    let (paths, cwd) = (Paths::under(home), home.join("project"));
    Launch::new("deerflow", spec, paths, cwd)
}

#[test]
fn recorded_runs_become_the_transcript_and_the_facts() {
    let (mut agent, _home) = opened();
    for name in [
        "reasoning",
        "tool",
        "tool-error",
        "mcp",
        "todos",
        "subagent",
        "goal",
        "provider-401",
        "recursion-limit",
    ] {
        agent.prompt(name);
        agent.ended();
    }
    insta::assert_snapshot!(agent.lines().join("\n"));
    assert_eq!(agent.fact("todos")[1], json!({ "text": "Fix", "status": "completed" }));
    assert_eq!(
        [&agent.fact("subagents")[0]["label"], &agent.fact("subagents")[0]["status"]],
        ["sub", "completed"]
    );
    assert_eq!((agent.fact("title"), agent.fact("goal")), (json!("fail 401"), Value::Null));
    let inventory = agent.fact("inventory");
    assert_eq!([&inventory["skills"], &inventory["tools"]], [1, 1]);
    let goals = |report: &&Report| {
        matches!(report, Report::Session(_, Update::Fact(crate::log::Fact::Goal(Some(_)))))
    };
    assert_eq!(agent.seen.iter().filter(goals).count(), 1, "the goal was judged unmet once");
}

#[test]
fn tokens_are_counted_as_deerflow_counts_them_subagents_included() {
    let (mut agent, _home) = opened();
    agent.turn("tool");
    assert_eq!(agent.fact("usage")["tokens"], json!({ "input": 14_325, "output": 4, "cached": 0 }));
    assert_eq!(agent.fact("usage")["used"], 7197);
    agent.turn("subagent");
    assert_eq!(agent.fact("usage")["tokens"]["input"], 14_325 + 9421 + 2756 + 9684);
}

#[test]
fn a_clarifying_question_is_answered_within_the_turn() {
    let (mut agent, _home) = opened();
    agent.prompt("clarification");
    let ask = agent.asked();
    let AskKind::Questions(questions) = &ask.kind else { panic!("{ask:?}") };
    assert_eq!(
        (questions[0].text.as_str(), questions[0].options.len(), questions[0].free),
        ("Which one?", 2, true)
    );
    let reply =
        Reply { question: questions[0].id.clone(), custom: Some("reasoning".into()), ..Reply::default() };
    agent.answer(&ask, Answer::Questions(vec![reply]));
    assert_eq!(agent.ended().0, TurnEnd::Completed);
    assert_eq!(
        agent.lines()[1..],
        ["Other Done: Which one? => reasoning", "reasoning: very very hard", "answer: Thought it over."]
    );
}

#[test]
fn a_guarded_tool_is_shown_whole_and_waits_for_the_user() {
    let (mut agent, _home) = opened();
    agent.prompt("permission");
    let ask = agent.asked();
    let AskKind::Approval(approval) = &ask.kind else { panic!("{ask:?}") };
    assert_eq!(approval.call.title, "echo 1");
    agent.answer(&ask, Answer::Dismissed(String::new()));
    assert_eq!(agent.ended().0, TurnEnd::Completed);
    assert!(
        agent.lines()[1].starts_with("Execute Failed: echo 1 => Guardrail denied"),
        "{:?}",
        agent.lines()
    );
}

#[test]
fn an_interrupt_frees_the_thread_only_when_its_tool_has_ended() {
    let (mut agent, home) = opened();
    let returned =
        |update: &Update| if let Update::Returned { reason, .. } = update { reason.clone() } else { None };
    agent.prompt("conflict");
    assert_eq!(agent.until(returned), "Thread shared already has an active run");
    agent.prompt("cancel");
    agent.until(|update| matches!(update, Update::Live(Live::Answer(_))).then_some(()));
    agent.send(Request::Cancel);
    assert_eq!(agent.ended().0, TurnEnd::Cancelled);

    agent.prompt("cancel-tool");
    agent.until(|update| {
        matches!(update, Update::Record(record) if record.event.kind() == "tool.started").then_some(())
    });
    agent.send(Request::Cancel);
    assert_eq!(agent.ended().0, TurnEnd::Cancelled);
    agent.prompt("reasoning");
    assert!(agent.until(returned).contains("still running"));
    write(home.path().join("deer-flow/tool-may-end"), "");
    loop {
        agent.prompt("reasoning");
        let taken = |update: &Update| matches!(update, Update::Live(_)).then_some(true);
        if agent.until(|update| taken(update).or(returned(update).map(|_| false))) {
            break;
        }
    }
    assert_eq!(agent.ended().0, TurnEnd::Completed);
    assert!(!format!("{:?}", agent.seen).contains("Answer(\"late"), "{:?}", agent.lines());
}

#[test]
fn a_resumed_thread_shows_its_history_without_what_was_injected() {
    let (mut agent, home) = opened();
    assert_eq!(agent.query(json!({ "method": "sessions.list" })).unwrap()[0]["title"], "Hello");
    agent.session_id.0 += 1;
    assert_eq!(
        agent.resume("nope", home.path()).unwrap_err(),
        "Cannot resume \"nope\": no thread has that id or title"
    );
    assert_eq!(agent.resume("Hello", home.path()).unwrap(), "plain");
    assert_eq!(agent.lines(), ["user: say Working.", "answer: Working.", "answer: Working."]);
    agent.turn("reasoning");
    assert_eq!(agent.prompt_ids(), [1, 2]);
}

#[test]
fn json_is_deerflows_own_lines_with_keys_masked_and_a_failure_ends_in_an_error() {
    let home = tempdir().unwrap();
    let env = [("MY_API_KEY".into(), "sk-0123456789".into())].into();
    let launch = launch(AgentSpec { env, ..recorded(home.path()) }, home.path());
    let run = |name: &str| {
        let (target, mut output) = (Target::New { cwd: launch.cwd.clone(), model: None }, Vec::new());
        let code = super::stream_json(&launch, &target, name, Sink::new(drop), &mut output).unwrap();
        (
            code,
            serde_json::Deserializer::from_slice(&output)
                .into_iter()
                .map(Result::unwrap)
                .collect::<Vec<Value>>(),
        )
    };
    let recording = fs::read_to_string(format!("{FIXTURES}/client-tool.jsonl")).unwrap();
    assert_eq!(
        run("tool"),
        (0, recording.lines().skip(1).map(|line| serde_json::from_str(line).unwrap()).collect())
    );
    let contents: Value = run("key").1.iter().map(|line| line["data"]["content"].clone()).collect();
    assert_eq!(contents, json!(["[redacted]", "It is ", "[redacted], not ", "sk-01", null]));
    for (name, message) in [
        ("provider-401", "LLM request failed (error_type=AuthenticationError, error_reason=auth)"),
        ("recursion-limit", "Recursion limit of 12 reached [cut]"),
    ] {
        let (code, lines) = run(name);
        assert_eq!(
            (code, lines.last()),
            (1, Some(&json!({ "type": "error", "data": { "message": message } })))
        );
    }
}

#[test]
fn a_python_without_deerflow_says_what_to_install_and_imports_nothing_from_the_project() {
    let home = tempdir().unwrap();
    write(home.path().join("json.py"), "raise SystemExit('imported from the project')");
    let env = [("PYTHONPATH".into(), format!(".::{}", home.path().display()))].into();
    let (config, python) = (Some(write(home.path().join("config.yaml"), "")), Some("python3".into()));
    let backend = Backend::Deerflow(DeerflowSettings { config, python, ..DeerflowSettings::default() });
    let mut agent = Driver::start(AgentSpec { backend, env, ..AgentSpec::default() }, home.path());
    let reason = agent.open(Target::New { cwd: home.path().into(), model: None }).unwrap_err();
    assert!(reason.contains("DeerFlow is not installed for") && reason.contains("make install"), "{reason}");
}

#[test]
fn a_config_in_the_working_directory_needs_trust() {
    let home = tempdir().unwrap();
    let env = ["PATH", "DEER_FLOW_PROJECT_ROOT", "DEER_FLOW_CONFIG_PATH"]
        .map(|name| (name.into(), String::new()))
        .into();
    let mut launch = launch(AgentSpec { env, ..AgentSpec::of(AgentKind::Deerflow) }, home.path());
    let (sink, reports) = Sink::channel();
    let root = |launch: &Launch| Install::find(launch, &sink).map(|install| install.root);
    write(launch.cwd.join("config.yaml"), "theme: dark\n");
    assert!(root(&launch).unwrap_err().starts_with("Cannot find DeerFlow."));
    write(launch.cwd.join("config.yaml"), "\u{feff}sandbox:\r\n");
    assert!(root(&launch).unwrap_err().contains("dtui trust"));

    let clone = clone_in(home.path(), "/bin/sh");
    let python = Some(clone.join("backend/.venv/bin/python"));
    launch.spec.backend = Backend::Deerflow(DeerflowSettings { python, ..DeerflowSettings::default() });
    assert_eq!(root(&launch), Ok(clone.clone()));
    assert!(matches!(reports.try_recv(), Ok(Report::Warning(warning)) if warning.contains("dtui trust")));
    assert!(root(&Launch { cwd: clone, ..launch.clone() }).unwrap_err().contains("dtui trust"));
    let digest = trust::AgentFiles::read(&launch.cwd).unwrap().digest();
    trust::grant(&launch.paths, &launch.cwd, [String::new(), digest]).unwrap();
    assert_eq!(root(&launch), Ok(launch.cwd));
}
