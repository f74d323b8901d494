//! An ACP agent that answers a prompt with the load of that name.

use std::io::{self, BufRead, BufWriter, Write};

use serde_json::{Value, json};

pub const ENTRIES: usize = 100_000;
pub const MEGABYTE: usize = 1_000_000;
/// Ends every answer.
pub const END: &str = "LOAD-END";
/// Is at the start of every answer, and nowhere else.
pub const NEEDLE: &str = "needle";

const SENTENCE: &str = "The parser keeps **one** token of `lookahead`, so errors point at the right place. ";

pub fn serve() -> io::Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    for line in io::stdin().lock().lines() {
        let request: Value = serde_json::from_str(&line?)?;
        let result = match request["method"].as_str() {
            Some("initialize") => json!({ "protocolVersion": 1, "agentCapabilities": {}, "authMethods": [] }),
            Some("session/new") => json!({ "sessionId": "bench" }),
            Some("session/prompt") => {
                answer(request["params"]["prompt"][0]["text"].as_str().unwrap_or_default(), &mut out)?;
                json!({ "stopReason": "end_turn" })
            }
            _ => continue,
        };
        writeln!(out, "{}", json!({ "jsonrpc": "2.0", "id": request["id"], "result": result }))?;
        out.flush()?;
    }
    Ok(())
}

fn answer(load: &str, out: &mut impl Write) -> io::Result<()> {
    say(&format!("{NEEDLE}\n\n"), out)?;
    // Numbered, or scrolling would change nothing on the screen.
    let fill = |unit: &str| {
        (0..=MEGABYTE / (unit.len() + 4))
            .map(|number| unit.replace('#', &format!("{number:05}")))
            .collect::<String>()
    };
    let text = match load {
        "paragraph" => fill(&format!("# {SENTENCE}\n")),
        "code block" => format!(
            "```rust\n{}```",
            fill("let total_# = items.iter().map(|item| item.size).sum(); // bytes\n")
        ),
        "table" => format!(
            "| File | Lines | Note |\n|---|--:|---|\n{}",
            fill("| src/parser.rs | # | keeps **one** token |\n")
        ),
        "line" => fill("#abcdefghijk"),
        "events" => super::lua::events().try_for_each(|event| update(&event, out)).map(|()| String::new())?,
        _ => {
            // Half are answers and half are tool calls, of 500 bytes each: 50 MB.
            let (words, output) = (SENTENCE.repeat(6), "test parser::keeps_its_place ... ok\n".repeat(14));
            for number in 0..ENTRIES / 2 {
                say(&format!("{number}: {words}"), out)?;
                let content = json!([{ "type": "content", "content": { "type": "text", "text": output } }]);
                let call = json!({
                    "sessionUpdate": "tool_call", "toolCallId": number.to_string(), "kind": "execute",
                    "title": format!("cargo test case_{number}"), "status": "completed", "content": content,
                });
                update(&call, out)?;
            }
            String::new()
        }
    };
    for chunk in text.as_bytes().chunks(500) {
        say(&String::from_utf8_lossy(chunk), out)?;
    }
    say(&format!("\n\n{END}"), out)
}

fn say(text: &str, out: &mut impl Write) -> io::Result<()> {
    update(
        &json!({ "sessionUpdate": "agent_message_chunk", "content": { "type": "text", "text": text } }),
        out,
    )
}

fn update(update: &Value, out: &mut impl Write) -> io::Result<()> {
    let params = json!({ "sessionId": "bench", "update": update });
    writeln!(out, "{}", json!({ "jsonrpc": "2.0", "method": "session/update", "params": params }))
}
