//! Recordings of Codex and Gemini CLI. The replayer exits if the client says anything but what was recorded.

use serde_json::{Value, json};
use tempfile::tempdir;

use super::{fixture, opened, python};
use crate::harness::driver::Driver;
use crate::harness::{AcpSettings, AgentSpec, Backend, Request, Target, Update};
use crate::log::{Answer, AskKind, ChoiceKind, Live};

fn replayer(agent: &str, process: &str) -> AgentSpec {
    AgentSpec {
        backend: Backend::Acp(AcpSettings { cwd: Some("/workspace".into()), ..AcpSettings::default() }),
        ..python("replay.py", &[&fixture(&format!("{agent}.jsonl")), process])
    }
}

/// Does what the recorded client did in the first process, then resumes in the second.
fn replay(name: &str, decisions: &[ChoiceKind]) -> (Driver, Driver) {
    let home = tempdir().unwrap();
    let (mut agent, id) = opened(replayer(name, "0"), home.path());
    let trace = std::fs::read_to_string(fixture(&format!("{name}.jsonl"))).unwrap();
    let messages = trace.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["msg"].take());
    let mut decisions = decisions.iter();
    for message in messages.skip(1).take_while(|message| message["method"] != "initialize") {
        match message["method"].as_str() {
            Some("session/prompt") => agent.prompt(message["params"]["prompt"][0]["text"].as_str().unwrap()),
            Some("session/request_permission") => {
                let ask = agent.asked();
                let AskKind::Approval(approval) = &ask.kind else { panic!("{ask:?}") };
                let kind = decisions.next().unwrap();
                let choice = approval.choices.iter().find(|choice| choice.kind == *kind).unwrap();
                agent.answer(&ask, Answer::Choice(choice.id.clone()));
            }
            Some("session/cancel") => {
                agent.until(|update| (*update == Update::Live(Live::Answer("Waiting".into()))).then_some(()));
                agent.send(Request::Cancel);
            }
            None if message["result"]["stopReason"].is_string() || message["error"].is_object() => {
                drop(agent.ended())
            }
            _ => {}
        }
    }
    let mut resumed = Driver::start(replayer(name, "1"), home.path());
    agent.stop();
    assert_eq!(resumed.open(Target::Latest { cwd: home.path().into() }), Ok(id));
    resumed.turn("say Back.");
    (agent, resumed)
}

#[test]
fn a_recording_of_codex_plays_back() {
    let (first, resumed) =
        replay("codex", &[ChoiceKind::AllowOnce, ChoiceKind::AllowOnce, ChoiceKind::RejectOnce]);
    insta::assert_snapshot!(
        [first.lines(), resumed.lines()].map(|lines| lines.join("\n")).join("\n\nRESUMED\n")
    );
    assert_eq!(first.fact("todos")[1], json!({ "text": "Fix", "status": "in_progress" }));
    assert_eq!(resumed.fact("todos"), first.fact("todos"));
    assert_eq!(
        (first.fact("permission"), first.fact("model")["id"].take()),
        (json!("read-only"), json!("mock"))
    );
    assert_eq!(first.fact("usage")["limit"], 258_400);
    assert_eq!(first.fact("agent_commands")[1]["hint"], "branch name");
}

#[test]
fn a_recording_of_gemini_plays_back() {
    use ChoiceKind::{AllowOnce, RejectOnce};
    let (first, resumed) = replay("gemini", &[AllowOnce, AllowOnce, RejectOnce, AllowOnce]);
    insta::assert_snapshot!(
        [first.lines(), resumed.lines()].map(|lines| lines.join("\n")).join("\n\nRESUMED\n")
    );
    assert_eq!(
        (first.fact("permission"), first.fact("model")["id"].take()),
        (json!("default"), json!("gemini-2.5-flash"))
    );
    assert_eq!(resumed.fact("usage")["tokens"], json!({ "input": 1000, "output": 50, "cached": 0 }));
}
