//! Reloading the config and opening each panel on 20,000 events, and listing 2,000 stored sessions.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::{Value, json};

use super::window::Window;
use super::{milliseconds, report, silent_harness, with_load};

const EVENTS: usize = 20_000;
const PLUGINS: usize = 20;
const SESSIONS: usize = 2_000;
const F5: &str = "\x1b[15~";
/// Among the hints of every panel that has been drawn.
const DRAWN: &str = "esc\u{a0}";
const PANELS: &str = "activity agents attachments changes config help jobs log mcp memory models options palette \
    permissions plugins projections recovery rewind sessions skills subagents tabs themes tools";

/// A panel that is on screen and folds every tool call, so that each reload replays the log.
const TALLY: &str = r#"{
  open = true, place = "composer", state = { calls = 0 },
  fold = { ["tool.ended"] = function(state) state.calls = state.calls + 1 end },
  view = function(state) return state.calls .. " calls" end,
}"#;

/// The agent's updates: half are answers and half are edits, spread over 200 files.
pub fn events() -> impl Iterator<Item = Value> {
    (0..EVENTS / 2).flat_map(|number| {
        let path = format!("/work/src/module_{}.rs", number % 200);
        let text = json!({ "type": "text", "text": format!("Next comes edit {number}.") });
        let diff =
            json!({ "type": "diff", "path": path, "oldText": "let a = 1;\n", "newText": "let a = 2;\n" });
        let call = json!({
            "sessionUpdate": "tool_call", "toolCallId": number.to_string(), "kind": "edit",
            "title": path, "status": "completed", "content": [diff],
        });
        [json!({ "sessionUpdate": "agent_message_chunk", "content": text }), call]
    })
}

/// Saves `init.lua` as editors do, and gives the time until the screen shows that it applies.
fn save(window: &mut Window, home: &Path, mark: &str, fields: &str) -> Result<Duration> {
    let folder = home.join(".config/dtui");
    fs::create_dir_all(&folder)?;
    let segment = format!("{{ priority = 100, view = function() return '[{mark}]' end }}");
    fs::write(home.join("draft"), format!("return {{ status = {{ mark = {segment} }}, {fields} }}"))?;
    let saved = Instant::now();
    fs::rename(home.join("draft"), folder.join("init.lua"))?;
    let drawn = window.wait(|screen| screen.contains(&format!("[{mark}]")))?;
    // Long enough for the earlier config to be freed, as it is between a person's saves.
    std::thread::sleep(Duration::from_millis(100));
    window.settle();
    Ok(drawn - saved)
}

pub fn reload() -> Result<()> {
    let home = tempfile::tempdir()?;
    let mut window = with_load(home.path(), "events")?;
    let mut plugins = String::new();
    for name in (0..PLUGINS).map(|number| format!("tally{number}")) {
        // All have a segment and a panel, and one panel in ten is on screen.
        let panel = if name.ends_with('0') { TALLY.into() } else { TALLY.replace("open = true,", "") };
        let entries = format!(
            "panels = {{ {name} = {panel} }}, status = {{ {name} = {{ view = function() return '.' end }} }}"
        );
        fs::create_dir(home.path().join(&name))?;
        fs::write(
            home.path().join(&name).join("init.lua"),
            format!("return {{ api = 1, needs = {{ 'events' }}, {entries} }}"),
        )?;
        plugins += &format!("{name} = {{ path = '~/{name}', allow = {{ 'events' }} }}, ");
    }
    let configs = [
        ("reload, ms", String::new()),
        ("with a fold, ms", format!("panels = {{ tally = {TALLY} }}")),
        ("20 plugins, ms", format!("plugins = {{ {plugins} }}")),
    ];
    for (round, (measure, fields)) in configs.iter().enumerate() {
        let times = milliseconds(10, |number| {
            save(&mut window, home.path(), &format!("{round}.{number}"), fields).map(Some)
        })?;
        report(&format!("{EVENTS} events"), measure, times, Some(100.0))?;
    }
    Ok(())
}

/// Each opening follows a reload, so that it is a first one and folds the whole log.
pub fn panels() -> Result<()> {
    let home = tempfile::tempdir()?;
    let mut window = with_load(home.path(), "events")?;
    for panel in PANELS.split_whitespace() {
        let fields = format!("motion = 'reduced', keys = {{ global = {{ f5 = '{panel}.open' }} }}");
        let times = milliseconds(5, |number| {
            save(&mut window, home.path(), &format!("{panel} {number}"), &fields)?;
            let sent = window.send(F5)?;
            let drawn = window.wait(|screen| screen.contains(DRAWN) && !screen.contains("Loading…"))?;
            window.settle();
            window.send("\x1b")?;
            window.wait(|screen| !screen.contains(DRAWN))?;
            Ok(Some(drawn - sent))
        })?;
        report(&format!("{EVENTS} events"), &format!("{panel}, ms"), times, Some(20.0))?;
    }
    Ok(())
}

/// From Ctrl-O to the list, in a dtui that has yet to read any of them.
pub fn sessions() -> Result<()> {
    let home = tempfile::tempdir()?;
    let harness = silent_harness(home.path())?;
    let caches = home.path().join(".dsh/storages/session_projcache/sessions");
    fs::create_dir_all(&caches)?;
    for number in 1..=SESSIONS {
        let id = format!("session-{number}");
        let folder = home.path().join(".dsh/sessions/bench").join(&id);
        let header = json!({ "type": "session", "version": 4, "id": id, "cwd": home.path() });
        fs::create_dir_all(&folder)?;
        fs::write(
            folder.join("session.v4.jsonl.zstd"),
            zstd::encode_all(format!("{header}\n").as_bytes(), 1)?,
        )?;
        let rows = json!({
            "title": { "val": format!("Task {number}") },
            "sessionListMetadata": { "val": { "lastPromptAt": number } },
        });
        let record = json!({ "identity": { "cwd": home.path(), "createdAt": 0 }, "rows": rows });
        fs::write(caches.join(format!("{id}.json")), json!({ "record": record }).to_string())?;
    }
    let times = milliseconds(5, |_| {
        let mut window = Window::open(home.path(), &[], &[("DTUI_DSH", &harness)])?;
        window.wait(|screen| screen.contains("What shall we work on?"))?;
        std::thread::sleep(Duration::from_millis(300));
        let sent = window.send("\x0f")?;
        Ok(Some(window.wait(|screen| screen.contains(&format!("Task {SESSIONS}")))? - sent))
    })?;
    report(&format!("{SESSIONS} sessions"), "list, ms", times, Some(100.0))
}
