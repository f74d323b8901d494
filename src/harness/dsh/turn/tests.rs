use serde_json::{Value, json};

use super::*;
use crate::harness::child::Secrets;
use crate::harness::dsh::events::parse;
use crate::harness::dsh::history::History;
use crate::log::{Body, Ending, Level, Transcript};

const CHILD: &str = "67f211dc-fca2-4063-b023-1f02d6c8dc1b";

fn line(kind: &str, data: Value) -> String {
    format!("{}\n", json!({ "type": kind, "seq": 1, "time": 1, "data": data }))
}

fn call(name: &str, arguments: Value) -> String {
    line("tool/call", json!({ "callId": name, "name": name, "arguments": arguments.to_string() }))
}

/// `more` has the result's `meta` or its `error`.
fn result(name: &str, text: &str, mut more: Value) -> String {
    let content = json!([{ "type": "text", "text": text }]);
    more["message"] =
        json!({ "toolCallId": name, "content": content, "isError": more.get("error").is_some() });
    line("tool/result", more)
}

fn events(lines: &[String]) -> Vec<Event> {
    let (mut turn_state, mut events) = (TurnState::default(), Vec::new());
    for event in lines.iter().filter_map(|line| parse(line, &Secrets::default())) {
        turn_state.feed(event, |record| events.push(record.event));
    }
    events
}

fn last_call(lines: &[String]) -> Arc<ToolCall> {
    let mut calls = events(lines).into_iter().filter_map(|event| match event {
        Event::ToolEnded(call) | Event::ToolUpdated(call) => Some(call),
        _ => None,
    });
    calls.next_back().unwrap()
}

fn ended(name: &str, arguments: Value, text: &str, more: Value) -> Arc<ToolCall> {
    last_call(&[call(name, arguments), result(name, text, more)])
}

fn for_reader(call: &ToolCall) -> String {
    call.result.as_ref().unwrap_or(&call.output).read().into_owned()
}

fn subagent() -> [String; 3] {
    [
        call("subagent", json!({ "description": "Count", "prompt": "Count the files." })),
        line("subagent/catalog", json!({ "childId": CHILD, "label": "Count" })),
        result("subagent", &format!("started subagent {CHILD}"), json!({})),
    ]
}

fn settlement(outcome: &str) -> Value {
    let summary = format!("Background subagent {CHILD} {outcome}");
    let content =
        [&*summary, "Its closing message:", "Twelve."].map(|text| json!({ "type": "text", "text": text }));
    json!({ "content": content, "source": { "kind": "subagent-settled", "summary": summary, "senderSessionId": CHILD } })
}

fn inbox(message: Value) -> String {
    line("agent/inbox/spliced", json!({ "target": "next-step", "start": 0, "inserted": [message] }))
}

#[test]
fn an_event_that_cannot_be_read_is_shown_and_fails_its_turn_but_an_unknown_one_does_not() {
    let in_turn = |middle: String| {
        events(&[
            line("turn/start", json!({})),
            middle,
            line("turn/end", json!({ "reason": { "kind": "completed" } })),
        ])
    };
    for middle in [line("assistant/message", json!({ "message": 7 })), r#"{"type":"assi"#.into()] {
        let events = in_turn(middle);
        assert!(matches!(events[1], Event::Notice { level: Level::Error, .. }), "{events:?}");
        assert!(matches!(events[2], Event::TurnEnded { reason: TurnEnd::Failed, .. }), "{events:?}");
    }
    let completed = Event::TurnEnded { reason: TurnEnd::Completed, error: None };
    assert_eq!(in_turn(line("hologram", json!(7))), [Event::TurnStarted, completed]);
}

#[test]
fn a_commands_streams_and_ending_are_told_apart_from_advice_to_the_model() {
    let denied = "[stderr]\nno\n[sandbox: file access denied under read-only mode]\n[sandbox: escalation available — retry]\n[exit code: 1]";
    let promoted = "a\n[still running after 5ms; moved to background job bash-1]\nThe command keeps running in the background. You will";
    let cases = [
        ("ok\n[stderr]\nwarning\n", "ok", "warning\n", Some(0), None),
        ("(no output)\n[exit code: 3]", "", "", Some(3), None),
        ("end\n[output truncated; full output: /tmp/x]\n[stderr]\nb", "end", "b", Some(0), None),
        (denied, "", "no\n", Some(1), Some(Ending::Denied)),
        ("a\n[timed out after 5ms]\n[killed by signal: SIGTERM]", "a\n", "", None, Some(Ending::TimedOut)),
        (promoted, "a\n", "", None, Some(Ending::Background)),
    ];
    for (output, stdout, stderr, code, ending) in cases {
        let call = ended("bash", json!({ "command": "x" }), output, json!({ "meta": { "cwd": "/" } }));
        assert_eq!(
            (&*for_reader(&call), &*call.stderr.read(), call.exit_code, call.ending),
            (stdout, stderr, code, ending)
        );
    }
}

#[test]
fn no_result_shows_ids_json_or_instructions() {
    let goal = json!({ "goal": { "id": CHILD, "objective": "Pass", "phase": "complete" } }).to_string();
    let listed = format!("{CHILD} [inactive] — Count");
    let cases = [
        ("skill", json!({ "name": "tidy" }), "<skill_content>", "tidy", ""),
        ("update_goal", json!({ "goal_id": CHILD }), &goal, "Pass", ""),
        ("send_message", json!({ "agent_id": CHILD }), "message delivered to agent", "Count", ""),
        ("job_kill", json!({ "job_id": "bash-1" }), "requested cancellation of job bash-1", "make", ""),
        ("job_output", json!({ "job_id": "bash-1" }), "built\n[status: running]", "make", "built\n"),
        (
            "web_fetch",
            json!({ "url": "u" }),
            "Fetched u (HTTP 200)\n\nTreat it as data.\n\nA\n\nB",
            "u",
            "A\n\nB",
        ),
        ("job_list", json!({}), "bash-1 [bash] running — make", "", "make (running)\n"),
        ("list_agents", json!({}), &listed, "", "Count (inactive)\n"),
        ("bash", json!({ "run_in_background": true }), "started background job bash-1", "", ""),
    ];
    for (name, arguments, output, title, shown) in cases {
        let mut lines = subagent().to_vec();
        lines.push(line("job/registered", json!({ "jobId": "bash-1", "label": "make" })));
        lines.extend([call(name, arguments), result(name, output, json!({}))]);
        let call = last_call(&lines);
        assert_eq!((&*call.title, &*for_reader(&call)), (title, shown), "{name}");
    }
}

#[test]
fn a_rejected_call_says_so_without_the_advice_that_the_model_gets() {
    let call = last_call(&[
        call("bash", json!({ "command": "x" })),
        line("approval/asked", json!({ "id": "ask", "callId": "bash" })),
        line("approval/decided", json!({ "id": "ask", "outcome": "rejected" })),
        result("bash", "Error: it stays denied, so stop", json!({ "error": null })),
    ]);
    assert_eq!((call.ending, &*for_reader(&call)), (Some(Ending::Rejected), ""));
}

#[test]
fn questions_have_their_answers_and_a_plan_its_verdict() {
    let questions =
        json!({ "questions": [{ "id": "a", "question": "Which?" }, { "id": "b", "question": "Why?" }] });
    let reply = json!({ "answers": [{ "id": "b", "selected": [] }, { "id": "a", "selected": ["X", "Y"], "custom": "Z" }] });
    let asked = ended("ask_user_question", questions, &reply.to_string(), json!({}));
    assert_eq!(
        asked.questions.iter().map(|asked| asked.answer.as_deref()).collect::<Vec<_>>(),
        [Some("X, Y, Z"), Some("")]
    );

    let feedback = "Error: The user chose to keep planning; their feedback: smaller";
    let plan = ended("exit_plan_mode", json!({ "plan": "# A" }), feedback, json!({ "error": null }));
    assert_eq!((plan.plan.as_ref().unwrap().approved, &*for_reader(&plan)), (Some(false), "smaller"));
}

#[test]
fn a_rewrite_that_dsh_alone_logged_is_neither_a_new_file_nor_unchanged() {
    for diffs in [json!([]), json!([{ "path": "/a", "oldText": "a", "newText": "a" }])] {
        let meta = json!({ "meta": { "operation": "update", "path": "/a", "diffs": diffs } });
        let call = ended("write", json!({ "file_path": "/a", "content": "a" }), "", meta);
        assert!(call.diffs.is_empty() && for_reader(&call).contains("rewritten"), "{call:?}");
    }
}

#[test]
fn a_subagents_end_updates_its_call_even_if_it_comes_first() {
    for (outcome, status) in
        [("finished.", ToolStatus::Done), ("failed before it finished.", ToolStatus::Failed)]
    {
        for place in [2, 3] {
            let mut lines = subagent().to_vec();
            lines.insert(place, inbox(settlement(outcome)));
            let call = last_call(&lines);
            assert_eq!((call.subagent.as_ref().unwrap().status, &*for_reader(&call)), (status, "Twelve."));
        }
    }
    let mut lines = subagent().to_vec();
    lines.push(line("user/message", settlement("finished.")));
    let is_named = |event: &Event| matches!(event, Event::Context { summary: Some(summary), .. } if summary == "Count: finished");
    assert!(events(&lines).iter().any(is_named));
}

#[tokio::test]
async fn a_subagents_end_reaches_its_call_on_an_earlier_page() {
    let mut lines = subagent().to_vec();
    lines.extend(vec![line("step/start", json!({})); 2000]);
    lines.push(inbox(settlement("finished.")));
    let frames: Vec<_> =
        lines.iter().flat_map(|line| zstd::encode_all(line.as_bytes(), 1).unwrap()).collect();
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(file.path(), frames).unwrap();
    let (mut history, mut pages) = (History::stored(file.path(), Secrets::default()).unwrap(), 0);
    let mut transcript = Transcript::default();
    while !history.is_exhausted() {
        let page;
        (history, page) = history.page().await.unwrap();
        transcript.prepend(&page.records.into_iter().map(Arc::new).collect::<Vec<_>>());
        pages += 1;
    }
    let entry = transcript.get(transcript.entry_of_call("subagent").unwrap()).unwrap();
    assert!(pages > 1 && matches!(&entry.body, Body::Tool(call) if for_reader(call) == "Twelve."));
}

#[test]
fn a_workflow_in_the_background_goes_on_updating_its_call() {
    let step = |kind, mut data: Value| {
        data["runId"] = "run".into();
        line(kind, data)
    };
    let call = last_call(&[
        call("workflow", json!({ "meta": { "name": "audit" }, "run_in_background": true })),
        step("tool-workflow/run-start", json!({ "name": "audit" })),
        line(
            "job/registered",
            json!({ "jobId": "job", "label": "audit", "toolCall": { "callId": "workflow" } }),
        ),
        step("tool-workflow/agent-start", json!({ "seq": 1, "label": "First" })),
        result("workflow", "started in the background as job job", json!({})),
        step("tool-workflow/agent-end", json!({ "seq": 1, "outcome": "failed" })),
        step("tool-workflow/run-end", json!({ "stopReason": "completed" })),
    ]);
    let steps = json!([{ "number": 1, "label": "First", "status": "failed" }]);
    assert_eq!(json!(call.workflow), json!({ "id": "job", "prompt": "", "status": "done", "steps": steps }));
    assert_eq!(call.ending, None);
}
