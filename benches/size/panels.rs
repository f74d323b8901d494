//! Reloading the config, and opening each panel on an agent that fills it.

use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::{Value, json};

use super::content::Writer;
use super::home::Home;
use super::model::Model;
use super::table::{Run, Size};
use super::window::Window;
use super::{agent, transcript};

const PLUGINS: usize = 20;
const F5: &str = "\x1b[15~";
/// Among the hints of every panel.
const OPEN: &str = "esc\u{a0}close";
/// A panel that folds every tool call, so that a reload replays the log if it is on screen.
const TALLY: &str = r#"place = "composer", state = { calls = 0 },
  fold = { ["tool.ended"] = function(state) state.calls = state.calls + 1 end },
  view = function(state) return state.calls .. " calls" end"#;

/// A title, a name, and text that shows only once the panel has its rows.
type Panel<'a> = (&'a str, &'a str, &'a str);

const LISTS: [Panel; 17] = [
    ("Activity", "activity", "activity-"),
    ("Agents", "agents", "agent-"),
    ("Agent options", "options", "option-"),
    ("Attachments", "attachments", "upload-"),
    ("Config", "config", "edit\u{a0}init.lua"),
    ("Help", "help", "Anywhere"),
    ("History", "history", "prompt-"),
    ("Log", "log", "stderr-"),
    ("MCP inventory", "mcp", "tool-"),
    ("Memory", "memory", "note-"),
    ("Models", "models", "model-"),
    ("Permissions", "permissions", "preset-"),
    ("Usage", "projections", "todo-"),
    ("Skills", "skills", "skill-"),
    ("Subagents", "subagents", "subagent-"),
    ("Tools", "tools", "tool-"),
    ("the palette", "palette", "Type a command"),
];

/// Saves `init.lua`, and gives the time until the screen shows that it applies.
fn save(home: &Home, window: &mut Window, fields: &str) -> Result<Duration> {
    let mark = format!("[{}]", fastrand::u32(..));
    let segment = format!("{{ priority = 100, view = function() return '{mark}' end }}");
    let saved = Instant::now();
    home.configure(&format!("status = {{ mark = {segment} }}, {fields}"))?;
    let drawn = window.wait_for(&mark)?;
    window.rest(40);
    Ok(drawn - saved)
}

pub fn reload(run: &mut Run) -> Result<()> {
    let home = Home::new()?;
    let mut window = home.open()?;
    home.play(&mut window, transcript::entries(run.size(Size::Count(200, "entries"))))?;
    window.rest(300);
    let mut plugins = String::new();
    for number in 0..PLUGINS {
        // All have a segment and a panel, and one panel in ten is on screen.
        let panel = format!("panels = {{ tally{number} = {{ open = {}, {TALLY} }} }}", number % 10 == 0);
        let segment = format!("status = {{ tally{number} = {{ view = function() return '.' end }} }}");
        let source = format!("return {{ api = 1, needs = {{ 'events' }}, {panel}, {segment} }}");
        home.write(&format!("tally{number}/init.lua"), source)?;
        plugins += &format!("tally{number} = {{ path = '~/tally{number}', allow = {{ 'events' }} }}, ");
    }
    run.median("Save `init.lua`", &mut window, 5, |window, _| save(&home, window, ""))?;
    let fields = format!("plugins = {{ {plugins} }}");
    run.median("The same, with twenty plugins", &mut window, 5, |window, _| save(&home, window, &fields))
}

/// Each opening follows a reload, so that it is a first one and folds the whole log.
pub fn open(run: &mut Run, home: &Home, window: &mut Window, panel: Panel, fields: &str) -> Result<()> {
    let (title, name, filled) = panel;
    let fields = format!("motion = 'reduced', keys = {{ global = {{ f5 = '{name}.open' }} }}, {fields}");
    run.median(&format!("Open {title}"), window, 3, |window, _| {
        save(home, window, &fields)?;
        let sent = window.send(F5)?;
        let drawn = window.wait(|screen| screen.contains(OPEN) && screen.contains(filled))?;
        close(window)?;
        Ok(drawn - sent)
    })
}

fn close(window: &mut Window) -> Result<()> {
    window.send("\x03")?;
    window.wait(|screen| !screen.contains(OPEN)).map(drop)
}

/// `count` things called `KIND-NUMBER`, each with a description.
fn list<T>(count: usize, kind: &str, thing: impl Fn(String, String) -> T) -> Vec<T> {
    let mut writer = Writer::new(kind.len() as u64);
    (0..count).map(|number| thing(format!("{kind}-{number}"), writer.words(3..14))).collect()
}

/// What the agent answers when it has `count` of everything.
fn inventory(count: usize) -> Value {
    let described = |kind| list(count, kind, |name, about| json!({ "name": name, "description": about }));
    let select = |id: &str, kind: &str, count| {
        let options =
            list(count, kind, |name, about| json!({ "value": name, "name": name, "description": about }));
        json!({ "id": id, "name": id, "category": id, "type": "select", "currentValue": "", "options": options })
    };
    let mut options = list(count, "option", |id, _| select(&id, "choice", 3));
    options.extend([select("model", "model", count), select("mode", "preset", count)]);
    let tools =
        list(count, "tool", |name, about| json!({ "name": name, "description": about, "server": "files" }));
    let methods = ["skills.list", "tools.list", "memory.list", "uploads.list"];
    let capabilities =
        json!({ "sessionCapabilities": { "fork": {} }, "_meta": { "dtui": { "methods": methods } } });
    json!({
        "initialize": { "protocolVersion": 1, "agentCapabilities": capabilities },
        "session/new": { "configOptions": options },
        "_dtui/skills.list": described("skill"),
        "_dtui/tools.list": { "tools": tools, "servers": [{ "name": "files", "enabled": true }] },
        "_dtui/memory.list": list(count, "note", |title, text| json!({ "title": title, "text": text })),
        "_dtui/uploads.list": list(count, "upload", |name, about| json!({ "name": name, "bytes": about.len() })),
        "stderr": list(count, "stderr", |name, about| format!("{name} {about}\n")).concat(),
    })
}

/// What the agent reports when it has `count` of everything.
fn reports(count: usize) -> Vec<Value> {
    let facts = |facts: Value| json!({ "sessionUpdate": "session_info_update", "_meta": { "dtui": facts } });
    let subagents = list(
        count,
        "subagent",
        |id, _| json!({ "id": id, "parent": "", "depth": 1, "label": id, "running": false, "status": "idle", "continuable": false }),
    );
    let todos = list(
        count,
        "todo",
        |name, about| json!({ "content": format!("{name} {about}"), "status": "completed" }),
    );
    let commands = list(count, "command", |name, about| json!({ "name": name, "description": about }));
    let mut updates = list(count, "activity", |key, text| {
        facts(json!({ "activity": { "text": format!("{key} {text}"), "key": key } }))
    });
    updates.extend([
        facts(json!({ "subagents": subagents })),
        json!({ "sessionUpdate": "plan", "entries": todos }),
        json!({ "sessionUpdate": "available_commands_update", "availableCommands": commands }),
    ]);
    updates
}

pub fn on_acp(run: &mut Run) -> Result<()> {
    let home = Home::new()?;
    let count = run.size(Size::Count(20, "rows"));
    home.write(agent::RESULTS, inventory(count).to_string())?;
    let entry = |name, about| {
        format!("{}\n", json!({ "version": 1, "workspace": "/", "text": format!("{name} {about}") }))
    };
    home.write(".local/state/dtui/history.jsonl", list(count, "prompt", entry).concat())?;
    let agents = list(count, "agent", |name, about| {
        format!("['{name}'] = {{ command = {{ 'true' }}, title = '{about}' }},")
    });
    let agents = format!("agents = {{ {} }}", agents.concat());
    let mut window = home.open()?;
    home.play(&mut window, reports(count))?;
    for panel in LISTS {
        open(
            run,
            &home,
            &mut window,
            panel,
            if ["agents", "config"].contains(&panel.1) { &agents } else { "" },
        )?;
    }
    window.time_keys("\x10")?;
    window.rest(100);
    let query = "toparser";
    run.median("Type a key in the palette", &mut window, query.len(), |window, at| {
        window.time_keys(&query[at..=at])
    })?;
    close(&mut window)?;
    run.median("List slash commands", &mut window, 5, |window, _| {
        let time = window.time_keys("/");
        window.time_keys("\x7f").and(time)
    })
}

/// The panels whose rows come from the session, and those that have a few fixed ones.
pub fn of_session(run: &mut Run) -> Result<()> {
    let (home, mut writer) = (Home::new()?, Writer::new(7));
    let mut window = home.open()?;
    let edits = run.size(Size::Count(100, "edits"));
    home.play(&mut window, (0..edits).map(|number| transcript::edit(&mut writer, number, 200)))?;
    window.rest(300);
    let of_the_session = [
        ("the tabs", "tabs", "close\u{a0}the\u{a0}tab"),
        ("Recovery", "recovery", "Save now"),
        ("Setup", "setup", "is ready"),
        ("Themes", "themes", "fjord"),
    ];
    of_the_session.into_iter().try_for_each(|panel| open(run, &home, &mut window, panel, ""))?;

    window.submit("stream 1 slowly")?;
    window.wait_for("slowly")?;
    for message in list(run.size(Size::Count(1, "queued")), "queued", |name, about| format!("{name} {about}"))
    {
        window.submit(&message)?;
    }
    open(run, &home, &mut window, ("the queue", "queue", "queued-"), "")
}

/// The Review panel, when every file has changed since the turn began.
pub fn review(run: &mut Run) -> Result<()> {
    let (home, mut writer) = (Home::new()?, Writer::new(7));
    let count = run.size(Size::Count(10, "changed files"));
    let body = (0..100).map(|_| writer.words(3..10) + "\n").collect::<String>();
    let write_all = |state: &str| {
        (0..count).try_for_each(|number| {
            let text = format!("{state}-{number:04}\n{body}{state}\n");
            home.write(&format!("project/folder-{:02}/file-{number:04}.rs", number / 50), text)
        })
    };
    write_all("before")?;
    let mut window = home.open()?;
    home.play(&mut window, [])?;
    write_all("after")?;
    window.rest(300);
    open(run, &home, &mut window, ("Review", "changes", "+ after-0000"), "")?;

    window.submit("/diff")?;
    window.wait_for("+2 -2")?;
    window.rest(300);
    run.median("Move the cursor in Review", &mut window, 5, |window, _| window.time_keys("j"))?;
    run.median("Go to the next file in Review", &mut window, 9, |window, at| {
        let sent = window.send("\x1b[C")?;
        let drawn = window.wait_for(&format!("+ after-{:04}", at + 1))?;
        window.rest(100);
        Ok(drawn - sent)
    })
}

/// Only dsh has jobs and plugins. This is the real one, on the tests' scripted model.
pub fn on_dsh(run: &mut Run) -> Result<()> {
    let home = Home::new()?;
    let count = run.size(Size::Count(1, "added"));
    let model = Model::start()?;
    let plugins = list(count, "plugin", |id, _| json!({ "id": id, "name": id, "disabled": true }));
    home.write("overlay.yml", json!([{ "insert": plugins }]).to_string())?;
    let mut window = model.open_dsh(&home, &["--patch", &home.path("overlay.yml").to_string_lossy()])?;
    let calls = list(count, "job", |name, about| {
        let command = format!("echo {about}");
        format!("bash {}\n", json!({ "description": name, "command": command, "run_in_background": true }))
    });
    window.submit(&format!("tool {}", calls.join("also ")))?;
    window.wait(|screen| screen.contains("Context · bash") && screen.contains("Ready"))?;
    window.rest(1000);
    open(run, &home, &mut window, ("Jobs", "jobs", "owned by"), "")?;
    open(run, &home, &mut window, ("Plugins", "plugins", "active"), "")
}
