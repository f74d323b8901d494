use std::io::Read;
use std::process::Stdio;

use serde_json::{Value, json};

use super::{ASK, ESCALATE};
use crate::rig::{DTUI, Output, Piped, Rig, Signal, poll};

fn envelopes(output: &Output) -> Vec<Value> {
    output.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn result(output: &Output) -> Value {
    envelopes(output).pop().unwrap()
}

#[test]
fn text_is_the_answer_alone_and_the_session_can_be_continued_and_resumed() {
    let rig = Rig::new(80, 24);
    let first = rig.run_with_input(&["think", "about", "it", "--print"], "say ignored");
    assert_eq!((first.code, &*first.stdout), (0, "Thought it over.\n"));
    assert!(first.stderr.lines().count() == 1 && first.stderr.contains("left unread"), "{first:?}");

    let second = rig.run_with_input(&["--continue", "--json"], "\u{feff}\r\nsay two\r\nlines\r\n\r\n");
    let id = result(&second)["sessionId"].as_str().unwrap().to_owned();
    assert_eq!(envelopes(&second).len(), 2, "history is not news: {second:?}");

    rig.model().on("paint", "say \u{1b}]0;title\u{7}plain \u{1b}[31mtext");
    let third = rig.clone().in_folder("~/elsewhere").run(&["--resume", &id, "--print", "paint"]);
    assert_eq!(third.stdout, "plain text\n");
    assert_eq!(rig.model().prompts(), ["think about it", "say two\nlines", "paint"]);
    assert!(rig.model().wait_for_request("paint").to_string().contains("think about it"));
    rig.assert_no_process_left();
}

#[test]
fn both_json_formats_keep_the_contract() {
    let rig = Rig::new(80, 24);
    let script = "tool bash {\"description\": \"Greet\", \"command\": \"echo hi\"}\ntool read {\"file_path\": \"nope\"}\nsay Done";
    rig.model().on("go", script);
    let stream = rig.run(&[
        "--print",
        "go",
        "--output-format",
        "stream-json",
        "--model",
        "deepseek-official/deepseek-v4-pro",
    ]);
    let steady = regex::Regex::new(r"call_\w+|\b\d{2,}\b").unwrap();
    insta::assert_snapshot!(steady.replace_all(&rig.mask(&stream.stdout), "N"));
    assert_eq!(rig.model().wait_for_request("go")["body"]["model"], "deepseek-v4-pro");

    let whole = rig.run(&["--print", "--output-format", "json", "say", "again"]);
    let [document] = &envelopes(&whole)[..] else { panic!("{whole:?}") };
    let [answer, result] = &document["envelopes"].as_array().unwrap()[..] else { panic!("{whole:?}") };
    assert_eq!(
        [&document["v"], &answer["text"], &result["reason"]],
        [&json!(1), &json!("again"), &json!("completed")]
    );
    assert_eq!(
        rig.model().wait_for_request("again")["body"]["model"],
        "deepseek-flash",
        "--model is not saved"
    );
}

#[test]
fn a_run_that_needs_a_person_fails_closed_with_2() {
    let rig = Rig::new(80, 24);
    for (script, named) in [(ESCALATE, "touch ../out"), (ASK, "Which one?")] {
        let output = rig.run(&["--json", script]);
        assert_eq!(
            (output.code, &result(&output)["reason"]),
            (2, &json!("interaction-required")),
            "{output:?}"
        );
        assert!(output.stderr.contains("needed a person") && output.stderr.contains(named), "{output:?}");
        assert!(envelopes(&output).iter().any(|envelope| envelope["failed"] == true), "{output:?}");
    }
    assert!(!rig.path("~/out").exists());
}

#[test]
fn a_failure_exits_with_1_in_its_own_words() {
    let rig = Rig::new(80, 24);
    for (rig, args, said) in [
        (rig.clone(), &["fail", "401"][..], "fake failure 401"),
        (rig.clone().without_env("DEEPSEEK_API_KEY"), &["hi"], "DEEPSEEK_API_KEY"),
        (rig.clone(), &["hi", "--resume", "nope"], "No session has the id or title \"nope\""),
        (
            rig.clone(),
            &["hi", "--model", "deepseek-official/deepseek-flush"],
            "try deepseek-official/deepseek-flash",
        ),
    ] {
        let output = rig.run(&[&["--json"], args].concat());
        assert_eq!((output.code, &result(&output)["reason"]), (1, &json!("failed")), "{output:?}");
        assert!(result(&output)["message"].as_str().unwrap().contains(said), "{output:?}");
        assert!(output.stderr.contains(said), "{output:?}");
    }
}

#[test]
fn an_interrupt_exits_with_130_and_ends_the_command() {
    let rig = Rig::new(80, 24);
    rig.model().on("go", r#"tool bash {"description": "Wait", "command": "sleep 612"}"#);
    let run = rig.piped(&["--json", "go"]);
    rig.wait_for_process("sleep 612");
    run.signal(Signal::INT);
    let output = run.wait_exit();
    assert_eq!((output.code, &result(&output)["reason"]), (130, &json!("cancelled")), "{output:?}");
    rig.assert_no_process_left();
}

#[test]
fn a_hangup_cancels_a_run_unless_it_is_under_nohup() {
    let rig = Rig::new(80, 24);
    let run = rig.piped(&["--agent", "demo", "--json", "wait"]);
    run.wait_for("Waiting until");
    run.signal(Signal::HUP);
    assert_eq!(run.wait_exit().code, 130);

    let run = Piped::spawn(&rig, rig.command("nohup", &[DTUI, "--print", "say [hold] Done"]));
    rig.model().wait_for_request("Done");
    run.signal(Signal::HUP);
    rig.model().release();
    assert_eq!(run.wait_exit().code, 0);
}

#[test]
fn it_waits_for_a_subagent_to_report_back() {
    let rig = Rig::new(80, 24);
    rig.model().on("child", "say [hold] found it");
    let run = rig.piped(&["--json", r#"tool subagent {"description": "Look", "prompt": "child"}"#]);
    run.wait_for("Tool result: started");
    rig.model().release();
    let output = run.wait_exit();
    assert_eq!(output.code, 0);
    assert!(rig.model().requests().last().unwrap().to_string().contains("Its closing message"), "{output:?}");
}

#[test]
fn a_slow_reader_gets_everything_in_order_and_a_closed_pipe_ends_it_quietly() {
    let rig = Rig::new(80, 24);
    let message = (0..60_000).map(|number| number.to_string()).collect::<Vec<_>>().join(",");
    let start = || {
        let mut command = rig.command(DTUI, &["--agent", "demo", "--json"]);
        command.stdin(std::fs::File::open(rig.write("message", &message)).unwrap());
        command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    };
    let mut slow = start();
    let (mut stdout, mut read, mut chunk) = (slow.stdout.take().unwrap(), Vec::new(), [0; 16384]);
    while let count @ 1.. = stdout.read(&mut chunk).unwrap() {
        read.extend(&chunk[..count]);
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    let output = Output {
        code: slow.wait().unwrap().code().unwrap(),
        stdout: String::from_utf8(read).unwrap(),
        stderr: String::new(),
    };
    assert!(envelopes(&output)[0]["text"].as_str().unwrap().ends_with(&message));
    assert_eq!((output.code, &result(&output)["reason"]), (0, &json!("completed")));

    let mut unread = start();
    drop(unread.stdout.take());
    poll(|| unread.try_wait().unwrap()).unwrap();
    let output = unread.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &output.stderr[..]), (Some(130), &b""[..]));

    let full = rig
        .command(DTUI, &["--agent", "demo", "--print", "hi"])
        .stdout(std::fs::File::create("/dev/full").unwrap())
        .output()
        .unwrap();
    assert!(
        full.status.code() == Some(1)
            && String::from_utf8_lossy(&full.stderr).contains("cannot write the output"),
        "{full:?}"
    );
}

#[test]
fn on_one_stream_the_diagnostic_follows_the_output_on_a_line_of_its_own() {
    let rig = Rig::new(80, 24);
    let merged = rig.command("sh", &["-c", "\"$0\" --agent demo --json fail 2>&1", DTUI]).output().unwrap();
    let merged = String::from_utf8(merged.stdout).unwrap();
    let lines: Vec<_> = merged.lines().rev().collect();
    assert!(lines[0].starts_with("dtui: Error: "), "{merged}");
    assert_eq!(serde_json::from_str::<Value>(lines[1]).unwrap()["reason"], "failed");
}
