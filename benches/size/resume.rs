//! Stored sessions: resuming, listing and searching them. dsh's are read from disk before dsh is up.

use std::fs::File;
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::agent::{self, say};
use super::content::Writer;
use super::home::Home;
use super::panels;
use super::table::{Run, Size, percentile};
use super::transcript::NEEDLE;
use super::window::Window;

const NEWEST: &str = "NEWEST-ANSWER";
/// The bytes of one turn, on average.
const TURN: usize = 20_000;

/// A log as dsh writes it: a frame for the header, then one for each batch of events.
struct Log {
    batches: Vec<String>,
    seq: usize,
    writer: Writer,
}

impl Log {
    fn of(bytes: usize) -> Self {
        let mut log = Self { batches: Vec::new(), seq: 0, writer: Writer::new(bytes as u64) };
        let (mut length, mut turn) = (0, 0);
        while length < bytes {
            let known = log.batches.len();
            turn += 1;
            let prompt =
                if turn == 1 { NEEDLE.into() } else { format!("Please {}", log.writer.words(3..30)) };
            let answer = log.writer.several(1..6, "", Writer::block);
            log.turn(turn, &prompt, &answer);
            length += log.batches[known..].iter().map(String::len).sum::<usize>();
        }
        log.turn(turn + 1, "Please finish", NEWEST);
        log
    }

    fn turn(&mut self, turn: usize, prompt: &str, answer: &str) {
        let prompt = message("user", json!({ "kind": "user" }), text(prompt));
        self.add([("turn/start", json!({ "turn": turn })), ("user/message", prompt)]);
        let steps = self.writer.random.usize(1..8);
        for step in 1..=steps {
            let (id, place) = (format!("call_{turn}_{step}"), json!({ "turn": turn, "step": step }));
            let arguments = json!({ "command": format!("cargo test {}", self.writer.name()) }).to_string();
            let reasoning = json!({ "type": "reasoning", "text": self.writer.sentence() });
            let call = json!({ "type": "tool-call", "id": id, "name": "bash", "arguments": arguments });
            let content = if step == steps { text(answer) } else { json!([reasoning, call]) };
            let source =
                json!({ "kind": "model", "provider": "deepseek-official", "model": "deepseek-flash" });
            let said = json!({ "turn": turn, "step": step, "message": message("assistant", source, content), "stream": [] });
            self.add([("step/start", place.clone()), ("assistant/message", said)]);
            if step < steps {
                let output = self.writer.several(1..120, "", Writer::output_line);
                let mut result = message("tool", json!({ "kind": "tool", "callId": id }), text(&output));
                result["toolCallId"] = id.as_str().into();
                self.add([
                    ("tool/call", json!({ "turn": turn, "step": step, "callId": id, "name": "bash", "arguments": arguments })),
                    ("tool/result", json!({ "turn": turn, "step": step, "message": result })),
                ]);
            }
            self.add([("step/end", place)]);
        }
        self.add([("turn/end", json!({ "turn": turn, "reason": { "kind": "completed" } }))]);
    }

    fn add<const N: usize>(&mut self, events: [(&str, Value); N]) {
        let lines = events.map(|(kind, data)| {
            let mut event =
                json!({ "type": kind, "seq": self.seq, "time": 1_800_000_000_000_u64, "data": data });
            if kind.ends_with("/message") || kind == "tool/result" {
                event["surfaceOp"] = "append".into();
            }
            self.seq += 1;
            format!("{event}\n")
        });
        self.batches.push(lines.concat());
    }
}

fn text(text: &str) -> Value {
    json!([{ "type": "text", "text": text }])
}

fn message(role: &str, source: Value, content: Value) -> Value {
    json!({ "role": role, "id": uuid::Uuid::new_v4().to_string(), "source": source, "content": content })
}

fn store(home: &Home, id: &str, batches: &[String]) -> Result<()> {
    let header = json!({ "type": "session", "version": 4, "id": id, "cwd": home.workspace() });
    let (mut compressor, mut log) = (zstd::bulk::Compressor::new(0)?, Vec::new());
    for batch in [format!("{header}\n")].iter().chain(batches) {
        log.extend(compressor.compress(batch.as_bytes())?);
    }
    home.write(&format!(".dsh/sessions/project/{id}/session.v4.jsonl.zstd"), log)
}

/// Writes what dsh caches of a session for its list.
fn list(home: &Home, id: &str, title: &str, used: u64) -> Result<()> {
    let rows =
        json!({ "title": { "val": title }, "sessionListMetadata": { "val": { "lastPromptAt": used } } });
    let record =
        json!({ "record": { "identity": { "cwd": home.workspace(), "createdAt": 0 }, "rows": rows } });
    home.write(&format!(".dsh/storages/session_projcache/sessions/{id}.json"), record.to_string())
}

pub fn dsh(run: &mut Run) -> Result<()> {
    let home = Home::new()?;
    store(&home, "session-1", &Log::of(run.size(Size::Bytes(2_000_000, ""))).batches)?;
    let mut window = resume(run, "Launch to the newest message", &home.dtui(&["--resume", "session-1"])?)?;
    window.send("\x03")?;
    panels::open(run, &home, &mut window, ("Rewind", "rewind", "go\u{a0}back"), "")
}

/// dsh writes all that a fork starts with as one frame, which can be read only from its start.
pub fn fork(run: &mut Run) -> Result<()> {
    let home = Home::new()?;
    store(&home, "session-1", &[Log::of(run.size(Size::Bytes(2_000_000, ""))).batches.concat()])?;
    resume(run, "The same, in one zstd frame", &home.dtui(&["--resume", "session-1"])?).map(drop)
}

pub fn acp(run: &mut Run) -> Result<()> {
    let (home, mut writer) = (Home::new()?, Writer::new(5));
    let turns = run.size(Size::Bytes(2_000_000, "")) / TURN;
    let mut prompts = String::new();
    for turn in 0..turns {
        let prompt = json!({ "sessionUpdate": "user_message_chunk", "content": text(&writer.sentence())[0] });
        let first = say(if turn == 0 { NEEDLE } else { "Looking." });
        let results = [0, 1, 2].map(|call| {
            agent::command(turn * 3 + call, "make", &writer.fill(TURN * 3 / 10, Writer::output_line))
        });
        let answer = if turn + 1 == turns { NEWEST.into() } else { writer.fill(TURN / 10, Writer::block) };
        prompts += &(home.script([prompt, first].into_iter().chain(results).chain([say(&answer)]))? + "\n");
    }
    // Line mode makes the session, and with it dtui's own copy.
    home.write("prompts", prompts)?;
    let made = home
        .dtui_on_acp(&["--cli"])?
        .stdin(File::open(home.path("prompts"))?)
        .stdout(Stdio::null())
        .output()?;
    ensure!(made.status.success(), "{}", String::from_utf8_lossy(&made.stderr));
    resume(run, "The same, while the agent replays it", &home.dtui_on_acp(&["--resume", "session-1"])?)
        .map(drop)
}

/// Gives a window that has all of the history, with the search bar open.
fn resume(run: &mut Run, name: &str, command: &Command) -> Result<Window> {
    let launch = || -> Result<_> {
        let mut window = Window::open(command)?;
        Ok((window.wait_for(NEWEST)? - window.started, window))
    };
    let mut times = (0..2).map(|_| Ok(launch()?.0)).collect::<Result<Vec<_>>>()?;
    let (time, mut window) = launch()?;
    times.push(time);
    run.record(name, percentile(times, 50), window.mebibytes());
    window.send("\x06")?;
    window.paste(NEEDLE)?;
    let found = window.wait_for("1 of 1")?;
    run.record("Launch until a search finds the oldest", found - window.started, window.mebibytes());
    Ok(window)
}

/// From Ctrl-O to the list, in a dtui that has yet to read any of them.
pub fn sessions(run: &mut Run) -> Result<()> {
    let (home, mut writer) = (Home::new()?, Writer::new(6));
    for number in 0..run.size(Size::Count(20, "sessions")) {
        let id = format!("session-{number}");
        store(&home, &id, &[])?;
        list(&home, &id, &format!("Task: {}", writer.words(2..7)), writer.random.u32(..).into())?;
    }
    let command = home.dtui(&[])?;
    run.median("Open Sessions", &mut Window::open(&command)?, 3, |window, _| {
        *window = Window::open(&command)?;
        window.rest(300);
        let sent = window.send("\x0f")?;
        Ok(window.wait_for("Task: ")? - sent)
    })
}

/// From the last key of a phrase to a result, in sessions of 100 kB each.
pub fn search(run: &mut Run) -> Result<()> {
    let home = Home::new()?;
    let count = run.size(Size::Count(20, "sessions of 100 kB"));
    for number in 0..count {
        // The last turns add about 60 kB.
        let (id, mut log) = (format!("session-{number}"), Log::of(40_000 + number));
        let answer = if number == 0 { "FOUND Überraschung" } else { "FOUND everywhere" };
        log.turn(0, "Please go on", answer);
        store(&home, &id, &log.batches)?;
        list(&home, &id, &number.to_string(), number as u64)?;
    }
    let mut window = Window::open(&home.dtui(&[])?)?;
    window.send("\x0f")?;
    window.wait_for("days ago")?;
    let mut time = |name: &str, phrase: &str, is_done: fn(&str) -> bool| {
        run.median(name, &mut window, 5, |window, _| {
            window.send(&"\x7f".repeat(20))?;
            window.wait_for("Search titles")?;
            window.rest(300);
            let sent = window.paste(phrase)?;
            Ok(window.wait(|screen| !screen.contains("Search titles") && is_done(screen))? - sent)
        })
    };
    time("Search sessions, to the first result", "everywhe", |screen| screen.contains("  FOUND everywhere"))?;
    time("The same, to a match in the oldest", "überrasch", |screen| screen.contains("  FOUND Überraschung"))
}
