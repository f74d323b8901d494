//! An ACP agent that costs next to nothing: it sends what was written to its home folder beforehand.
//!
//! The prompt `play START END` sends those bytes of the script. `stream RATE WORD` sends stamped lines,
//! so many bytes a second, until it is cancelled.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::content::Writer;
use super::link;

/// The argument that makes this program the agent.
pub const AGENT: &str = "--agent";
/// Session updates, one a line. Loading a session replays all of them.
pub const SCRIPT: &str = "script.jsonl";
/// Results by method, in place of the usual ones. `stderr` is written there at the start.
pub const RESULTS: &str = "results.json";
/// Holds the time at which a turn was cancelled.
pub const HEARD: &str = "heard";

static CANCELLED: AtomicBool = AtomicBool::new(false);

pub fn say(text: &str) -> Value {
    json!({ "sessionUpdate": "agent_message_chunk", "content": { "type": "text", "text": text } })
}

/// `text` in pieces of a few words, as models send it.
pub fn tokens(mut text: &str) -> impl Iterator<Item = Value> {
    let mut random = fastrand::Rng::with_seed(text.len() as u64);
    std::iter::from_fn(move || {
        let token;
        (token, text) = text.split_at(text.ceil_char_boundary(random.usize(4..60)));
        (!token.is_empty()).then(|| say(token))
    })
}

pub fn command(id: usize, title: &str, output: &str) -> Value {
    call(id, "execute", title, json!({ "type": "content", "content": { "type": "text", "text": output } }))
}

pub fn edit(id: usize, path: &str, old: &str, new: &str) -> Value {
    call(id, "edit", path, json!({ "type": "diff", "path": path, "oldText": old, "newText": new }))
}

fn call(id: usize, kind: &str, title: &str, content: Value) -> Value {
    json!({
        "sessionUpdate": "tool_call", "toolCallId": format!("{kind}-{id}"), "kind": kind, "title": title,
        "status": "completed", "content": [content],
    })
}

pub fn serve() -> Result<()> {
    let home = PathBuf::from(std::env::var_os("HOME").context("no home")?);
    let results: Value =
        fs::read(home.join(RESULTS)).map_or(Ok(json!({})), |json| serde_json::from_slice(&json))?;
    eprint!("{}", results["stderr"].as_str().unwrap_or_default());
    let mut sessions = 0;
    for line in io::stdin().lock().lines() {
        let request: Value = serde_json::from_str(&line?)?;
        let (method, session) =
            (request["method"].as_str().unwrap_or_default(), &request["params"]["sessionId"]);
        let prompt = request["params"]["prompt"][0]["text"].as_str().unwrap_or_default();
        let mut result = results[method].clone();
        match (method, &prompt.split(' ').collect::<Vec<_>>()[..]) {
            ("initialize", _) if result.is_null() => {
                result = json!({ "protocolVersion": 1, "agentCapabilities": { "loadSession": true } });
            }
            ("session/new", _) => {
                sessions += 1;
                result["sessionId"] = format!("session-{sessions}").into();
            }
            ("session/load", _) => play(&home, session, 0, u64::MAX)?,
            ("session/prompt", ["play", start, end]) => {
                play(&home, session, start.parse()?, end.parse()?)?;
                result = json!({ "stopReason": "end_turn" });
            }
            ("session/prompt", ["stream", rate, word]) => {
                let (rate, word, request) = (rate.parse()?, word.to_string(), request.clone());
                std::thread::spawn(move || stream(&request, rate, &word));
                continue;
            }
            ("session/cancel", _) => {
                fs::write(home.join(HEARD), link::clock().as_micros().to_string())?;
                CANCELLED.store(true, Ordering::Relaxed);
                continue;
            }
            _ => {}
        }
        respond(&request, &result)?;
    }
    Ok(())
}

fn play(home: &Path, session: &Value, start: u64, end: u64) -> io::Result<()> {
    let mut script = File::open(home.join(SCRIPT))?;
    script.seek(SeekFrom::Start(start))?;
    let mut out = BufWriter::with_capacity(64 << 10, io::stdout().lock());
    BufReader::new(script.take(end - start))
        .lines()
        .try_for_each(|update| send(session, update?, &mut out))?;
    out.flush()
}

fn stream(request: &Value, rate: u32, word: &str) -> io::Result<()> {
    let mut writer = Writer::new(rate.into());
    let lines = link::paced(rate, || format!("{} **{word}** {}\n\n", link::stamp(), writer.sentence()));
    for line in lines.take_while(|_| !CANCELLED.load(Ordering::Relaxed)) {
        send(&request["params"]["sessionId"], say(&line), &mut io::stdout())?;
    }
    respond(request, &json!({ "stopReason": "cancelled" }))
}

fn send(session: &Value, update: impl std::fmt::Display, out: &mut impl Write) -> io::Result<()> {
    writeln!(
        out,
        r#"{{"jsonrpc":"2.0","method":"session/update","params":{{"sessionId":{session},"update":{update}}}}}"#
    )
}

fn respond(request: &Value, result: &Value) -> io::Result<()> {
    writeln!(io::stdout(), "{}", json!({ "jsonrpc": "2.0", "id": request["id"], "result": result }))
}
