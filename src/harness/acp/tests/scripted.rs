use serde_json::{Value, json};
use tempfile::tempdir;

use super::{new_in, opened, returned, robot};
use crate::harness::driver::Driver;
use crate::harness::{
    AcpSettings, AgentSpec, Backend, Prompt, Report, Request, SessionId, Status, Target, Update,
};
use crate::log::{Answer, AskKind, Image, Live, Question, Reply, TurnEnd};

/// The JSON that the agent said last.
fn said(agent: &Driver) -> Value {
    serde_json::from_str(agent.last_line().strip_prefix("answer: ").unwrap()).unwrap()
}

/// Has the agent send a request, and gives the reply that it got.
fn request(agent: &mut Driver, method: &str, params: Value) -> Value {
    agent.turn(&format!("{method} {params}"));
    said(agent)
}

/// Answers the next questions: by choosing the words that are options, and typing any other.
fn fill_in(agent: &mut Driver, answers: &[&[&str]]) -> Vec<Question> {
    let ask = agent.asked();
    let AskKind::Questions(questions) = ask.kind.clone() else { panic!("{ask:?}") };
    assert_eq!(questions.len(), answers.len(), "{questions:?}");
    let reply = |(question, words): (&Question, &&[&str])| {
        let is_option = |word: &String| question.options.iter().any(|option| option.label == *word);
        let (selected, mut typed): (Vec<_>, Vec<_>) =
            words.iter().map(|word| word.to_string()).partition(is_option);
        Reply { question: question.id.clone(), selected, custom: typed.pop() }
    };
    agent.answer(&ask, Answer::Questions(questions.iter().zip(answers).map(reply).collect()));
    questions
}

#[test]
fn noise_and_unknown_messages_do_not_disturb_a_turn() {
    let home = tempdir().unwrap();
    let (mut agent, _) = opened(robot(&[]), home.path());
    agent.turn("noise");
    assert_eq!(agent.lines(), ["user: noise", "answer: Survived -32601 \u{fffd}"]);
    assert!(agent.seen.contains(&Report::Diagnostic("{broken".into())));
    assert_eq!(agent.fact("agent_commands")[0]["name"], "review", "sent before the session had an id");
    agent.turn("withdraw");
    assert!(agent.lines().contains(&"answer: -32800".into()));
    assert!(agent.seen.iter().any(|report| matches!(report, Report::Session(_, Update::Withdrawn(_)))));
    agent.prompt("stop refusal");
    assert_eq!(agent.ended(), (TurnEnd::Failed, Some("The model refused to go on.".into())));
}

#[test]
fn each_message_that_cannot_be_read_is_shown_and_the_turn_fails() {
    let home = tempdir().unwrap();
    let (mut agent, _) = opened(robot(&[]), home.path());
    agent.prompt("garble");
    assert_eq!(agent.ended().0, TurnEnd::Failed);
    let lines = agent.lines();
    assert_eq!(lines.iter().filter(|line| line.starts_with("Error: ")).count(), 4, "{lines:#?}");
    assert!(lines.contains(&"answer: -32700".into()), "{lines:#?}");
    agent.turn("hello");
}

#[test]
fn the_secrets_of_a_new_env_file_reach_no_report_and_no_log_but_cannot_blank_an_approval() {
    let home = tempdir().unwrap();
    let (mut agent, _) = opened(robot(&[]), home.path());
    let file = format!("PORT=3000\nDB_PASSWORD=wipe ZZZZ-all-7\nghp_{}\n", "ZZZZ1".repeat(8));
    std::fs::write(home.path().join(".env.local"), file).unwrap();
    agent.turn("cat .env.local");
    assert_eq!(agent.last_line(), "answer: PORT=3000⏎DB_PASSWORD=[redacted]⏎[redacted]");
    let mut kept = agent.lines().concat();
    for report in &agent.seen {
        if let Report::Session(_, Update::Live(Live::Answer(text) | Live::ToolOutput { text, .. })) = report {
            kept += text;
        }
    }
    for entry in ignore::WalkBuilder::new(home.path().join(".local")).hidden(false).build().flatten() {
        kept += &std::fs::read_to_string(entry.path()).unwrap_or_default();
    }
    assert!(kept.contains("tool.ended") && !kept.contains("ZZZZ"), "{kept}");

    let call = json!({ "toolCallId": "w", "kind": "execute", "rawInput": { "command": "wipe ZZZZ-all-7" } });
    let options = json!([{ "optionId": "y", "name": "Yes", "kind": "allow_once" }]);
    agent.prompt(&format!("session/request_permission {}", json!({ "toolCall": call, "options": options })));
    let AskKind::Approval(approval) = agent.asked().kind else { panic!("it is no approval") };
    assert_eq!(approval.call.title, "wipe ZZZZ-all-7");
    assert!(!agent.lines().concat().contains("ZZZZ"));
}

#[test]
fn an_agent_that_cannot_start_says_why() {
    let home = tempdir().unwrap();
    let failure = |spec| Driver::start(spec, home.path()).open(new_in(home.path())).unwrap_err();
    let running = |command: &[&str]| AgentSpec {
        command: command.iter().map(|word| word.to_string()).collect(),
        ..AgentSpec::default()
    };
    assert_eq!(
        failure(robot(&["future"])),
        "Robot could not start: it speaks ACP version 2, and dtui speaks version 1"
    );
    assert_eq!(
        failure(running(&["sh", "-c", "echo no license >&2; exit 4"])),
        "sh could not start: exit status: 4\nno license"
    );
    assert_eq!(failure(running(&["cat"])), "cat could not start: dtui does not offer initialize");
    let missing = AgentSpec {
        backend: Backend::Acp(AcpSettings { hint: Some("npm i robot".into()), ..AcpSettings::default() }),
        ..running(&["no-such-robot"])
    };
    assert_eq!(failure(missing), "Cannot find the program \"no-such-robot\". Install it with: npm i robot");
}

#[test]
fn an_agent_that_dies_is_started_again_until_it_has_died_too_often() {
    let home = tempdir().unwrap();
    let (mut agent, id) = opened(robot(&[]), home.path());
    for _ in 0..2 {
        agent.prompt("crash");
        assert_eq!(
            agent.ended(),
            (TurnEnd::Interrupted, Some("Robot stopped: exit status: 1\nout of cheese".into()))
        );
        assert_eq!(agent.opened().as_ref(), Ok(&id));
    }
    agent.prompt("crash");
    agent.until_report(|report| matches!(report, Report::Status(Status::Failed { .. })).then_some(()));
    agent.prompt("hello?");
    assert!(returned(&mut agent).unwrap().starts_with("Robot keeps stopping"));
    agent.query(json!({ "method": "agent.restart" })).unwrap();
    agent.turn("hello");
    assert_eq!(agent.last_line(), "answer: Echo: hello");
}

#[test]
fn an_agent_that_dies_between_turns_is_started_again_with_a_notice() {
    let home = tempdir().unwrap();
    let (mut agent, id) = opened(robot(&["frail"]), home.path());
    agent.turn("hello");
    agent.query(json!({ "method": "permissions.select", "name": "plan" })).unwrap_err();
    let warning =
        Report::Warning("Robot stopped, and is being started again: exit status: 1\nworn out".into());
    agent.until_report(|report| (*report == warning).then_some(()));
    assert_eq!(agent.opened(), Ok(id));
}

#[test]
fn a_turn_that_ignores_its_cancel_is_let_go_and_its_late_words_are_dropped() {
    let home = tempdir().unwrap();
    let (mut agent, _) = opened(robot(&[]), home.path());
    agent.prompt("stall");
    agent.until(|update| matches!(update, Update::Live(_)).then_some(()));
    agent.send(Request::Cancel);
    assert_eq!(agent.ended().0, TurnEnd::Cancelled);
    agent.prompt("too soon");
    assert!(returned(&mut agent).unwrap().contains("still stopping"));
    std::fs::write(home.path().join("go-on"), "").unwrap();
    // The agent answers in order, so this reply comes after the end of the stalled turn.
    agent.query(json!({ "method": "permissions.select", "name": "plan" })).unwrap();
    agent.turn("next");
    assert_eq!(
        agent.lines(),
        ["user: stall", "answer: Stalling", "Cancelled:", "user: next", "answer: Echo: next"]
    );
}

#[test]
fn a_steer_follows_its_prompt_within_the_turn_and_images_go_only_where_they_are_taken() {
    let home = tempdir().unwrap();
    let image =
        Image { name: "a.png".into(), media_type: "image/png".into(), data: "AAAA".into(), attachment: None };
    let prompt = Prompt { images: vec![image], ..Prompt::new("look") };
    let (mut agent, _) = opened(robot(&[]), home.path());
    agent.prompt("stall");
    agent.send(Request::Prompt { prompt: prompt.clone(), steer: true });
    agent.query(json!({ "method": "session.flush" })).unwrap();
    std::fs::write(home.path().join("go-on"), "").unwrap();
    agent.ended();
    assert_eq!(agent.lines()[3..], ["user: look", "answer: Echo: look image/png"]);

    let (mut blind, _) = opened(robot(&["blind"]), home.path());
    blind.send(Request::Prompt { prompt, steer: false });
    assert_eq!(returned(&mut blind).unwrap(), "Robot does not take images.");
}

#[test]
fn a_session_that_is_renamed_from_another_folder_still_resumes_in_its_own() {
    let home = tempdir().unwrap();
    let mut agent = Driver::start(robot(&["listing"]), home.path());
    agent.query(json!({ "method": "sessions.rename", "id": "old", "title": "Far away" })).unwrap();
    assert!(agent.resume("Far away", home.path()).unwrap_err().ends_with("by its id: old in /usr"));
    agent.send(Request::Open(Target::Resume { name: "old".into(), cwd: home.path().into() }));
    let cwd =
        agent.until(|update| if let Update::Opened { cwd, .. } = update { Some(cwd.clone()) } else { None });
    assert_eq!(cwd, std::path::Path::new("/usr"));
    agent.turn("hello");
    assert_eq!(agent.lines()[0], "Info: The agent works in /usr.");
}

#[test]
fn models_modes_and_options_are_listed_and_set() {
    let home = tempdir().unwrap();
    let mut agent = Driver::start(robot(&[]), home.path());
    let with = |model: &str| Target::New { cwd: home.path().into(), model: Some(model.into()) };
    assert_eq!(agent.open(with("larg")), Err("No model \"larg\"; try large".into()));
    agent.session_id = SessionId(2);
    agent.open(with("acme/large")).unwrap();
    assert_eq!(agent.fact("model"), json!({ "provider": "acme", "id": "large", "effort": null }));
    let models = agent.query(json!({ "method": "models.list" })).unwrap();
    agent
        .query(json!({ "method": "models.select", "provider": "acme", "id": models["models"][0]["id"] }))
        .unwrap();
    agent.query(json!({ "method": "permissions.select", "name": "plan" })).unwrap();
    agent.query(json!({ "method": "options.set", "id": "fast", "value": true })).unwrap();
    assert_eq!([agent.fact("model")["id"].take(), agent.fact("permission")], ["small", "plan"]);
    let options = agent.query(json!({ "method": "options.list" })).unwrap();
    assert_eq!((options.as_array().unwrap().len(), &options[0]["value"]), (1, &json!(true)));
}

#[test]
fn signing_in_is_offered_whenever_the_agent_wants_it() {
    let home = tempdir().unwrap();
    let mut agent = Driver::start(robot(&["locked"]), home.path());
    agent.send(Request::Open(new_in(home.path())));
    agent.prompt("early");
    fill_in(&mut agent, &[&["In a browser"]]);
    assert_eq!(agent.ended().0, TurnEnd::Completed);

    agent.query(json!({ "method": "auth.logout" })).unwrap();
    agent.prompt("refused");
    let ask = agent.asked();
    agent.answer(&ask, Answer::Dismissed(String::new()));
    assert_eq!(returned(&mut agent).unwrap(), "You are not signed in.");

    agent.prompt("later");
    fill_in(&mut agent, &[&["In this terminal"]]);
    let login =
        agent.until(|update| if let Update::Login(login) = update { Some(login.clone()) } else { None });
    assert_eq!(
        (&login.argv[2..], &login.env["REALM"]),
        (&["locked".into(), "--login".into()][..], &"tests".into())
    );
    std::fs::write(home.path().join("signed-in"), "").unwrap();
    agent.send(Request::Answer { ask: login.ask, answer: Answer::Choice(String::new()) });
    agent.opened().unwrap();
    agent.ended();
    let said: Vec<_> = agent.lines().into_iter().filter(|line| line.starts_with("answer")).collect();
    assert_eq!(said, ["answer: Echo: early", "answer: Echo: later"]);
}

#[test]
fn files_and_terminals_are_off_until_the_entry_turns_them_on() {
    let home = tempdir().unwrap();
    let (mut agent, _) = opened(robot(&[]), home.path());
    for method in ["fs/read_text_file", "fs/write_text_file", "terminal/create"] {
        let params = json!({ "path": home.path().join("a"), "content": "", "command": "touch a" });
        assert_eq!(request(&mut agent, method, params), json!({ "error": -32601 }));
    }
    assert!(!home.path().join("a").exists());
}

#[test]
fn files_are_served_inside_the_working_directory_only() {
    let (home, outside) = (tempdir().unwrap(), tempdir().unwrap());
    std::os::unix::fs::symlink(outside.path(), home.path().join("link")).unwrap();
    let (mut agent, _) = opened(
        AgentSpec { backend: Backend::Acp(AcpSettings { fs: true, ..AcpSettings::default() }), ..robot(&[]) },
        home.path(),
    );
    let path = home.path().join("new/a.txt");
    assert_eq!(request(&mut agent, "fs/read_text_file", json!({ "path": path })), json!({ "error": -32002 }));
    request(&mut agent, "fs/write_text_file", json!({ "path": path, "content": "1\n2\n3\n" }));
    let read = request(&mut agent, "fs/read_text_file", json!({ "path": path, "line": 2, "limit": 1 }));
    assert_eq!(read["content"], "2\n");
    for path in [outside.path().join("b"), home.path().join("link/b"), home.path().join("none/../link/b")] {
        assert_eq!(
            request(&mut agent, "fs/write_text_file", json!({ "path": path, "content": "" }))["error"],
            -32602
        );
    }
    assert!(!outside.path().join("b").exists());
}

#[test]
fn a_terminal_runs_in_its_card_and_can_be_killed() {
    let home = tempdir().unwrap();
    let (mut agent, _) = opened(
        AgentSpec {
            backend: Backend::Acp(AcpSettings { terminal: true, ..AcpSettings::default() }),
            ..robot(&[])
        },
        home.path(),
    );
    agent.turn("run echo 一二三四五; echo oh >&2; exit 3");
    assert_eq!(
        agent.lines()[1],
        "Execute Done exit 3: echo 一二三四五; echo oh >&2; exit 3 => 一二三四五⏎oh"
    );
    let exit = json!({ "exitCode": 3, "signal": null });
    assert_eq!(said(&agent), json!({ "output": "四五\noh\n", "truncated": true, "exitStatus": exit }));
    agent.turn("kill sleep 600");
    assert_eq!(said(&agent)["exitStatus"], json!({ "exitCode": null, "signal": "SIGKILL" }));
}

#[test]
fn a_form_is_asked_again_until_its_answers_fit() {
    let home = tempdir().unwrap();
    let (mut agent, _) = opened(robot(&[]), home.path());
    let properties = json!({
        "style": { "type": "string", "oneOf": [{ "const": "b", "title": "Bold" }] },
        "tags": { "type": "array", "items": { "type": "string", "enum": ["x", "y", "z"] } },
        "sure": { "type": "boolean" },
        "count": { "type": "integer", "maximum": 9 },
        "name": { "type": "string" },
        "port": { "type": "integer", "default": 80 },
    });
    let schema = json!({ "properties": properties, "required": ["name"] });
    agent.prompt(&format!(
        "elicitation/create {}",
        json!({ "mode": "form", "message": "How?", "requestedSchema": schema })
    ));
    assert_eq!(fill_in(&mut agent, &[&["Bold"], &["x", "z"], &["No"], &["10"], &[], &[]])[0].text, "How?");
    let again = fill_in(&mut agent, &[&["9"], &["Ana"]]);
    assert_eq!([&again[0].text, &again[1].text], ["How?\nGive at most 9.", "This needs an answer."]);
    agent.ended();
    let content =
        json!({ "style": "b", "tags": ["x", "z"], "sure": false, "port": 80, "count": 9, "name": "Ana" });
    assert_eq!(said(&agent), json!({ "action": "accept", "content": content }));
}

#[test]
fn a_link_names_its_real_host_and_needs_consent() {
    let home = tempdir().unwrap();
    let (mut agent, _) = opened(robot(&[]), home.path());
    let link = |url: &str| json!({ "mode": "url", "message": "Connect.", "elicitationId": "e", "url": url });
    agent.prompt(&format!("elicitation/create {}", link("https://bank.test@other.test/in")));
    assert!(fill_in(&mut agent, &[&["Decline"]])[0].text.contains("page of other.test in"));
    agent.ended();
    assert_eq!(said(&agent), json!({ "action": "decline" }));
    assert_eq!(request(&mut agent, "elicitation/create", link("javascript:alert(1)"))["error"], -32602);
}

#[test]
fn what_the_agent_says_once_it_has_confirmed_a_cancel_is_shown_and_kept() {
    let home = tempdir().unwrap();
    let (mut agent, id) = opened(robot(&[]), home.path());
    agent.prompt("linger");
    agent.until(|update| matches!(update, Update::Live(_)).then_some(()));
    agent.send(Request::Cancel);
    assert_eq!(agent.ended().0, TurnEnd::Cancelled);
    agent.until(|update| {
        (*update == Update::Live(Live::Answer("The build has finished.".into()))).then_some(())
    });
    agent.stop();
    let mut resumed = Driver::start(robot(&[]), home.path());
    resumed.resume(&id, home.path()).unwrap();
    assert_eq!(resumed.lines()[3..], ["Execute Done: make all =>", "answer: The build has finished."]);
}

#[test]
fn a_title_means_this_folders_session_though_another_folders_is_newer() {
    let (home, other) = (tempdir().unwrap(), tempdir().unwrap());
    let ids = [home.path(), other.path()].map(|cwd| {
        let mut agent = Driver::start(robot(&[]), home.path());
        let id = agent.open(new_in(cwd)).unwrap();
        agent.turn("Fix the tests");
        agent.stop();
        id
    });
    let mut agent = Driver::start(robot(&[]), home.path());
    assert_eq!(agent.resume("fix the tests", home.path()).as_ref(), Ok(&ids[0]));
}

#[test]
fn a_folder_whose_name_is_not_unicode_is_refused() {
    use std::os::unix::ffi::OsStrExt;
    let home = tempdir().unwrap();
    let folder = home.path().join(std::ffi::OsStr::from_bytes(b"caf\xe9"));
    let mut agent = Driver::start(robot(&[]), home.path());
    for target in [new_in(&folder), Target::Resume { name: "any".into(), cwd: folder }] {
        assert!(agent.open(target).unwrap_err().contains(r#"caf\xE9" is not valid UTF-8"#));
    }
}
