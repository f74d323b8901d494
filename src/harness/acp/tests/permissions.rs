//! Modes that outlast the agent's process, and those that need consent.

use serde_json::{Value, json};
use tempfile::tempdir;

use super::{new_in, opened, returned, robot};
use crate::harness::acp::settings::Settings;
use crate::harness::driver::Driver;
use crate::log::{Answer, AskKind, Reply};

fn select(agent: &mut Driver, mode: &str) {
    agent.query(json!({ "method": "permissions.select", "name": mode })).unwrap();
}

/// The mode that a prompt runs in.
fn mode(agent: &mut Driver) -> String {
    agent.turn("mode");
    agent.last_line().replace("answer: ", "")
}

#[test]
fn a_chosen_mode_and_option_are_back_before_any_prompt_runs() {
    let home = tempdir().unwrap();
    let start = || Driver::start(robot(&["guarded", "forking"]), home.path());
    let mut agent = start();
    agent.open(new_in(home.path())).unwrap();
    select(&mut agent, "plan");
    agent.query(json!({ "method": "options.set", "id": "sandbox", "value": "read-only" })).unwrap();
    agent.query(json!({ "method": "agent.restart" })).unwrap();
    let unused = agent.opened().unwrap();
    agent.stop();

    let mut agent = start();
    agent.open(new_in(home.path()).after(Some(unused))).unwrap();
    assert_eq!(mode(&mut agent), "plan read-only", "after restarts before the first message");
    agent.prompt("crash");
    agent.ended();
    assert_eq!(mode(&mut agent), "plan read-only", "after a crash");
    agent.fork(None, home.path()).unwrap();
    assert_eq!(mode(&mut agent), "plan read-only", "in a fork");
    let id = agent.fork(Some(1), home.path()).unwrap();
    assert_eq!(mode(&mut agent), "plan read-only", "before the first prompt");
    agent.stop();

    let mut agent = start();
    agent.resume(&id, home.path()).unwrap();
    assert_eq!(mode(&mut agent), "plan read-only", "after a resume");
}

#[test]
fn a_mode_that_needs_consent_is_reported_as_unrestricted() {
    let home = tempdir().unwrap();
    let (mut agent, _) = opened(robot(&[]), home.path());
    for (mode, unrestricted) in [("yolo", true), ("plan", false)] {
        agent.turn(&format!("switch {mode}"));
        assert_eq!(
            (agent.fact("permission"), agent.fact("unrestricted")),
            (json!(mode), json!(unrestricted))
        );
    }
}

#[test]
fn the_agents_own_change_of_mode_is_kept_only_if_it_is_stricter() {
    let home = tempdir().unwrap();
    let (mut agent, _) = opened(robot(&[]), home.path());
    select(&mut agent, "auto");
    for switch in ["switch plan", "switch yolo", "switch ask"] {
        agent.turn(switch);
    }
    agent.query(json!({ "method": "agent.restart" })).unwrap();
    assert_eq!(mode(&mut agent), "plan");
}

#[test]
fn nothing_is_sent_while_the_chosen_mode_cannot_be_put_back() {
    let home = tempdir().unwrap();
    let (mut agent, _) = opened(robot(&[]), home.path());
    agent.turn("hello");
    select(&mut agent, "plan");
    std::fs::write(home.path().join("stubborn"), "").unwrap();
    agent.query(json!({ "method": "agent.restart" })).unwrap();
    agent.prompt("mode");
    assert!(returned(&mut agent).unwrap().starts_with("Nothing is sent until you choose"));
    std::fs::remove_file(home.path().join("stubborn")).unwrap();
    select(&mut agent, "ask");
    assert_eq!(mode(&mut agent), "ask");
}

#[test]
fn modes_without_a_sandbox_or_approvals_need_consent_and_so_do_unknown_ones() {
    let guarded = |modes: &str| {
        let modes: Value = modes.split(' ').map(|id| json!({ "id": id })).collect();
        let mut settings = Settings::default();
        settings.apply(&json!({ "modes": { "availableModes": modes } }));
        let rows = json!(settings.list_modes());
        let phrases = rows.as_array().unwrap().iter().filter_map(|row| row["consent"].as_str());
        phrases.collect::<Vec<_>>().join(", ")
    };
    assert_eq!(guarded("read-only workspace-write agent agent-full-access"), "enable agent-full-access");
    assert_eq!(guarded("read-only auto full-access"), "enable full-access");
    assert_eq!(guarded("default autoEdit yolo plan"), "enable yolo");
    assert_eq!(
        guarded("default acceptEdits plan auto bypassPermissions"),
        "enable auto, enable bypassPermissions"
    );
    assert_eq!(guarded("ask turbo"), "enable turbo");

    let home = tempdir().unwrap();
    let (mut agent, _) = opened(robot(&["guarded"]), home.path());
    let options = agent.query(json!({ "method": "options.list" })).unwrap();
    let consent = |option: usize, choice: usize| options[option]["choices"][choice]["consent"].as_str();
    assert_eq!([consent(0, 0), consent(1, 0), consent(1, 1)], [None, None, Some("enable none")]);
}

#[test]
fn an_approval_has_every_option_in_the_agents_words_and_one_that_bypasses_needs_consent() {
    let home = tempdir().unwrap();
    let (mut agent, _) = opened(robot(&[]), home.path());
    let offered = [
        ("exit-plan-bypass", "Yes, and bypass permissions", "allow_always"),
        ("exit-plan-accept-edits", "Yes, and accept edits", "allow_always"),
        ("later", "Yes, for an hour", "allow_for_a_while"),
        ("no", "No, keep planning", "reject_once"),
    ];
    let options = offered.map(|(id, name, kind)| json!({ "optionId": id, "name": name, "kind": kind }));
    let params = json!({ "toolCall": { "toolCallId": "p", "title": "Ready?" }, "options": options });
    agent.prompt(&format!("session/request_permission {params}"));
    for typed in ["yes", "enable bypassPermissions"] {
        let ask = agent.asked();
        let AskKind::Approval(approval) = &ask.kind else { panic!("{ask:?}") };
        let labels: Vec<_> = approval.choices.iter().map(|choice| &choice.label).collect();
        assert_eq!(labels, offered.map(|(_, name, _)| name));
        agent.answer(&ask, Answer::Choice("exit-plan-bypass".into()));
        let consent = agent.asked();
        agent.answer(
            &consent,
            Answer::Questions(vec![Reply { custom: Some(typed.into()), ..Reply::default() }]),
        );
    }
    agent.ended();
    assert!(agent.lines().iter().any(|line| line.contains(r#""optionId": "exit-plan-bypass""#)));
}
