//! Long sessions and large answers. `benches/size` has the times; these check what must hold at any speed.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use serde_json::{Value, json};

use crate::rig::{App, Rig, tools};
use crate::transcript::{answer_with, exchange};

/// The stored log of a session that the real harness began, to which turns can be added.
struct Log {
    file: File,
    seq: u64,
    turn: u64,
}

impl Log {
    fn begin(rig: &Rig) -> Self {
        let app = rig.start(&[]);
        exchange(&app, "the very first", "say Begun.", "Begun.");
        app.quit();
        let only = |folder: PathBuf| fs::read_dir(folder).unwrap().next().unwrap().unwrap().path();
        let path = only(only(rig.home().join(".dsh/sessions"))).join("session.v4.jsonl.zstd");
        let lines = String::from_utf8(zstd::decode_all(File::open(&path).unwrap()).unwrap()).unwrap();
        let last: Value = serde_json::from_str(lines.lines().last().unwrap()).unwrap();
        Self {
            file: File::options().append(true).open(path).unwrap(),
            seq: last["seq"].as_u64().unwrap(),
            turn: 1,
        }
    }

    /// One turn of one step, in a frame of its own.
    fn add(&mut self, events: impl FnOnce(u64) -> Vec<(&'static str, Value)>) {
        self.turn += 1;
        let (turn, step) = (json!({ "turn": self.turn }), json!({ "turn": self.turn, "step": 1 }));
        let end = json!({ "turn": self.turn, "reason": { "kind": "completed" } });
        let opening = [("turn/start", turn), ("step/start", step.clone())];
        let mut frame = String::new();
        for (kind, data) in
            opening.into_iter().chain(events(self.turn)).chain([("step/end", step), ("turn/end", end)])
        {
            self.seq += 1;
            let mut event =
                json!({ "type": kind, "seq": self.seq, "time": 1_800_000_000_000_u64, "data": data });
            if kind.ends_with("/message") || kind == "tool/result" {
                event["surfaceOp"] = "append".into();
            }
            frame += &format!("{event}\n");
        }
        self.file.write_all(&zstd::encode_all(frame.as_bytes(), 1).unwrap()).unwrap();
    }
}

fn message(role: &str, source: Value, text: String) -> Value {
    json!({ "role": role, "id": uuid::Uuid::new_v4().to_string(), "source": source, "content": [{ "type": "text", "text": text }] })
}

/// A rig whose harness starts only once the file `go` exists.
fn with_late_harness(rig: &Rig) -> Rig {
    let script = format!(
        "until [ -e '{}' ]; do sleep 0.1; done; exec '{}' \"$@\"",
        rig.path("go").display(),
        tools::dsh().display()
    );
    rig.clone().program("late-dsh", &script).env("DTUI_DSH", rig.root().join("bin/late-dsh"))
}

/// dtui's own resident memory.
fn megabytes(app: &App) -> u64 {
    let mut list = std::process::Command::new(tools::require("ps"));
    let all = tools::succeed(list.args(["-A", "-o", "pid=,rss="]));
    let own: Vec<_> =
        app.processes().into_iter().filter(|process| process.command.starts_with(crate::rig::DTUI)).collect();
    let sizes = all.lines().filter_map(|line| {
        let mut words = line.split_whitespace();
        let id: i32 = words.next()?.parse().ok()?;
        own.iter().any(|process| process.id == id).then(|| words.next()?.parse::<u64>().ok())?
    });
    sizes.max().unwrap() / 1024
}

#[test]
fn a_long_session_resumes_at_its_end_before_the_harness_and_all_of_it_can_be_reached() {
    let rig = Rig::new(80, 24);
    let mut log = Log::begin(&rig);
    // Six events a turn: 20,400 events, and 6,800 messages.
    for number in 0..3400 {
        log.add(|turn| {
            let source =
                json!({ "kind": "model", "provider": "deepseek-official", "model": "deepseek-flash" });
            let answer = message("assistant", source, format!("Answer {number}."));
            vec![
                ("user/message", message("user", json!({ "kind": "user" }), format!("Question {number}?"))),
                ("assistant/message", json!({ "turn": turn, "step": 1, "message": answer, "stream": [] })),
            ]
        });
    }
    let app = with_late_harness(&rig).start(&["--continue"]);
    app.wait_for("Answer 3399.");
    app.type_text("typed early").wait_for("typed early");
    assert!(!app.output().contains("Answer 338"), "older messages scrolled past");

    app.press("ctrl-f").type_text("answer 7.").wait_for("Question 7?");
    app.press("esc").wait_gone("Find:");
    app.press("ctrl-home").wait_for("› the very first");
    app.write("go", "");
    assert!(app.wait_for("Ready").contains("› the very first"));
    app.press("ctrl-end").wait_for("Answer 3399.");
}

const RESULTS: usize = 2000;

/// Every result opens, and memory is far below the 200 MB of them.
fn check_results(app: &App) {
    app.wait_for(&format!("job {}", RESULTS - 1));
    app.press("ctrl-f").paste("start of 1000.");
    app.wait_until("the only match", |screen| screen.contains("1 of 1") && !screen.contains("1 of 1+"));
    app.press("esc").wait_gone("Find:");
    app.press("ctrl-home").click_on("job 0").wait_for("start of 0.");
    app.press("ctrl-end").wait_gone("More below");
    app.press("ctrl-t").wait_for(&format!("start of {}.", RESULTS - 1));
    assert!(megabytes(app) < 100, "{} MB", megabytes(app));
}

#[test]
fn memory_levels_off_while_large_tool_results_arrive() {
    let agent = r#"
import json, sys
def send(message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)
for line in sys.stdin:
    request = json.loads(line)
    if request.get("method") == "session/prompt":
        for number in range(int(request["params"]["prompt"][0]["text"])):
            text = f"start of {number}.\n" + ("x" * 999 + "\n") * 100
            update = {"sessionUpdate": "tool_call", "toolCallId": str(number), "title": f"job {number}", "kind": "execute",
                      "status": "completed", "content": [{"type": "content", "content": {"type": "text", "text": text}}]}
            send({"method": "session/update", "params": {"sessionId": "s", "update": update}})
    if "id" in request:
        send({"id": request["id"], "result": {"protocolVersion": 1, "sessionId": "s", "stopReason": "end_turn"}})
"#;
    let app = Rig::new(80, 24).file("agent.py", agent).start(&["--acp", "python3 agent.py"]);
    check_results(app.submit(&RESULTS.to_string()));
}

#[test]
fn memory_levels_off_when_large_tool_results_are_resumed() {
    let rig = Rig::new(80, 24);
    let mut log = Log::begin(&rig);
    let filler = ("x".repeat(999) + "\n").repeat(100);
    for number in 0..RESULTS {
        log.add(|turn| {
            let (id, arguments) =
                (format!("call_{number}"), json!({ "command": format!("job {number}") }).to_string());
            let mut result = message(
                "tool",
                json!({ "kind": "tool", "callId": id }),
                format!("start of {number}.\n{filler}"),
            );
            result["toolCallId"] = id.clone().into();
            vec![
                (
                    "tool/call",
                    json!({ "turn": turn, "step": 1, "callId": id, "name": "bash", "arguments": arguments }),
                ),
                ("tool/result", json!({ "turn": turn, "step": 1, "message": result })),
            ]
        });
    }
    check_results(&with_late_harness(&rig).start(&["--continue"]));
}

#[test]
fn typing_goes_on_through_a_long_answer_and_afterwards_nothing_is_written() {
    let app = Rig::new(80, 24).start(&[]);
    // The model sends a word at a time, so long ones keep the harness's work down.
    let paragraph = format!("{}\n\n", format!("{} ", "abcdefghij".repeat(7)).repeat(10));
    let half = paragraph.repeat(350_000 / paragraph.len());
    app.model().on("go", &answer_with(&app, &format!("Begun.\n\n[hold]{half}{half}Nearly.[hold] Over.")));
    app.submit("go").wait_for("Begun.");
    app.model().release();
    app.type_text("at the start").wait_for("at the start");
    app.wait_for("Nearly.");
    app.type_text(" and the end").wait_for("at the start and the end");
    app.model().release();
    app.wait_until("the turn ends", |screen| screen.contains("Over.") && screen.contains("Ready"));
    app.settled();
    app.take_output();
    // Silence is not a condition that can be waited for.
    std::thread::sleep(Duration::from_secs(10));
    assert_eq!(app.output(), "");
}

/// Follows numbered lines for longer than a backlog would take to build up, and checks that none does.
fn keep_up(app: &App) {
    app.take_output();
    app.wait_until("the link has carried 400 kB", |screen| {
        assert!(app.backlog() < 100_000, "{} bytes wait on the link", app.backlog());
        app.output().len() > 400_000 && screen.contains("flood")
    });
}

#[test]
fn a_slow_link_gets_only_the_frames_that_it_can_carry_and_ctrl_c_still_stops_a_flood() {
    let flood = r#"
import json, random, select, sys
def line():
    return "flood " + random.randbytes(36).hex()
def send(message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)
while "pane" in sys.argv:
    print(line())
for request in map(json.loads, sys.stdin):
    while request.get("method") == "session/prompt" and not select.select([sys.stdin], [], [], 0.001)[0]:
        update = {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": line() + "\n"}}
        send({"method": "session/update", "params": {"sessionId": "s", "update": update}})
    if "id" in request:
        send({"id": request["id"], "result": {"protocolVersion": 1, "sessionId": "s", "stopReason": "cancelled"}})
"#;
    let app = Rig::new(200, 50).file("flood.py", flood).start(&["--acp", "python3 flood.py"]);
    app.wait_for("Ready");
    keep_up(app.slow_down().submit("go"));
    app.press("ctrl-c").wait_for("Interrupted");

    keep_up(app.submit("/terminal trap : INT; python3 flood.py pane; exec cat"));
    app.press("ctrl-c").wait_for("KeyboardInterrupt");
}
