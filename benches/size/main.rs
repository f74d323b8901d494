//! Whether dtui stays quick and small in very large sessions: `cargo bench --bench size`.
//!
//! The real binary runs in a PTY, with this program as its agent. Times are from a key to the end of the
//! drawing that it caused. Arguments choose among the loads by name.

mod agent;
mod composer;
mod lua;
mod parallel;
mod window;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::json;

use self::window::{SIZE, Window};

const LOADS: [&str; 5] = ["entries", "paragraph", "code block", "table", "line"];
const SAMPLES: usize = 40;
const FRAME: f64 = 5.0;

fn main() -> Result<()> {
    let words: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with("--")).collect();
    if words == ["agent"] {
        return Ok(agent::serve()?);
    }
    if words == [parallel::AGENT] {
        return Ok(parallel::serve()?);
    }
    let is_chosen = |name: &str| words.is_empty() || words.iter().any(|word| word == name);
    println!("{:<18} {:<16} {:>9} {:>9} {:>7}", "Load", "Measure", "Median", "Worst", "Target");
    LOADS.into_iter().filter(|load| is_chosen(load)).try_for_each(measure)?;
    if is_chosen("tabs") {
        parallel::tabs()?;
    }
    if is_chosen("print") {
        parallel::print()?;
    }
    if is_chosen("draft") {
        composer::draft()?;
    }
    if is_chosen("completion") {
        composer::completion()?;
    }
    if is_chosen("reload") {
        lua::reload()?;
    }
    if is_chosen("panels") {
        lua::panels()?;
    }
    if is_chosen("sessions") {
        lua::sessions()?;
    }
    if is_chosen("resume") { resume() } else { Ok(()) }
}

fn report(load: &str, measure: &str, mut values: Vec<f64>, target: Option<f64>) -> Result<()> {
    values.sort_by(f64::total_cmp);
    let worst = values.last().with_context(|| format!("{load}: nothing was drawn for {measure}"))?;
    let median = values[values.len() / 2];
    let verdict = if target.is_some_and(|target| median > target) { "  missed" } else { "" };
    let target = target.map(|target| target.to_string()).unwrap_or_default();
    println!("{load:<18} {measure:<16} {median:>9.2} {worst:>9.2} {target:>7}{verdict}");
    Ok(())
}

fn milliseconds(count: usize, mut sample: impl FnMut(usize) -> Result<Option<Duration>>) -> Result<Vec<f64>> {
    let times = (0..count).filter_map(|number| sample(number).transpose());
    times.map(|time| Ok(time?.as_secs_f64() * 1000.0)).collect()
}

/// A session in which the agent has answered with `load`.
fn with_load(home: &Path, load: &str) -> Result<Window> {
    let agent = shell_words::join([&std::env::current_exe()?.to_string_lossy(), "agent"]);
    let mut window = Window::open(home, &["--acp", &agent], &[])?;
    window.wait(|screen| screen.contains("Ready"))?;
    window.time_keys(&format!("\x1b[200~{load}\x1b[201~"))?;
    window.send("\r")?;
    window.wait(|screen| screen.contains(agent::END) && screen.contains("Ready"))?;
    // Colours for code come later, and are not what is being timed.
    std::thread::sleep(Duration::from_secs(1));
    window.settle();
    Ok(window)
}

fn measure(load: &str) -> Result<()> {
    let home = tempfile::tempdir()?;
    let mut window = with_load(home.path(), load)?;
    let name = if load == "entries" { format!("{} entries", agent::ENTRIES) } else { format!("1 MB {load}") };
    report(&name, "page up, ms", milliseconds(SAMPLES, |_| window.time_keys("\x1b[5~"))?, Some(FRAME))?;
    report(&name, "wheel, ms", milliseconds(SAMPLES, |_| window.time_keys("\x1b[<64;10;10M"))?, Some(FRAME))?;
    let ends = milliseconds(SAMPLES, |number| window.time_keys(["\x1b[1;5H", "\x1b[1;5F"][number % 2]))?;
    report(&name, "either end, ms", ends, Some(FRAME))?;
    let resizes = milliseconds(SAMPLES, |number| window.time_resize([(90, 30), SIZE][number % 2]))?;
    report(&name, "resize, ms", resizes, Some(FRAME))?;
    report(&name, "typing, ms", milliseconds(SAMPLES, |_| window.time_keys("a"))?, Some(FRAME))?;

    let searches = milliseconds(5, |_| {
        window.time_keys("\x06")?;
        let sent = window.send(&format!("\x1b[200~{}\x1b[201~", agent::NEEDLE))?;
        let found = window.wait(|screen| screen.contains("1 of 1") && !screen.contains("1 of 1+"))?;
        window.settle();
        window.time_keys("\x03")?;
        Ok(Some(found - sent))
    })?;
    report(&name, "search all, ms", searches, Some(200.0))?;
    if let Some(memory) = window.mebibytes() {
        report(&name, "memory, MiB", vec![memory], Some(100.0))?;
    }

    let paste = format!(
        "\x1b[200~{}\x1b[201~",
        "a pasted line of forty bytes, like this\n".repeat(agent::MEGABYTE / 40)
    );
    let pastes = milliseconds(5, |_| {
        let sent = window.send(&paste)?;
        let drawn = window.wait(|screen| screen.contains("Pasted"))?;
        window.settle();
        window.time_keys("\x03")?;
        Ok(Some(drawn - sent))
    })?;
    report(&name, "paste 1 MB, ms", pastes, Some(20.0))
}

/// A dsh that never comes up.
fn silent_harness(home: &Path) -> Result<PathBuf> {
    let harness = home.join("dsh");
    fs::write(&harness, "#!/bin/sh\nexec cat 3>&1 >/dev/null\n")?;
    fs::set_permissions(&harness, fs::Permissions::from_mode(0o700))?;
    Ok(harness)
}

/// From launch to the newest message of a stored session, with a harness that never comes up.
fn resume() -> Result<()> {
    let home = tempfile::tempdir()?;
    let harness = silent_harness(home.path())?;

    let header = json!({ "type": "session", "version": 4, "id": "session-bench", "cwd": home.path() });
    let mut log = zstd::encode_all(format!("{header}\n").as_bytes(), 1)?;
    let turns = agent::ENTRIES / 2;
    for turn in 0..turns {
        let content = |text: String| json!([{ "type": "text", "text": text }]);
        let events = [
            ("turn/start", json!({ "turn": turn })),
            ("step/start", json!({ "turn": turn, "step": 1 })),
            (
                "user/message",
                json!({ "content": content(format!("Question {turn}?")), "source": { "kind": "user" } }),
            ),
            ("assistant/message", json!({ "message": { "content": content(format!("Answer {turn}.")) } })),
            ("turn/end", json!({ "turn": turn, "reason": { "kind": "completed" } })),
        ];
        let lines = events.iter().zip(turn * events.len()..);
        let lines = lines.map(|((kind, data), seq)| {
            format!("{}\n", json!({ "type": kind, "seq": seq, "time": 0, "data": data }))
        });
        log.extend(zstd::encode_all(lines.collect::<String>().as_bytes(), 1)?);
    }
    let folder = home.path().join(".dsh/sessions/bench/session-bench");
    fs::create_dir_all(&folder)?;
    fs::write(folder.join("session.v4.jsonl.zstd"), log)?;

    let newest = format!("Answer {}.", turns - 1);
    let times = milliseconds(5, |_| {
        let mut window =
            Window::open(home.path(), &["--resume", "session-bench"], &[("DTUI_DSH", &harness)])?;
        Ok(Some(window.wait(|screen| screen.contains(&newest))? - window.started))
    })?;
    report(&format!("{} entries", agent::ENTRIES), "resume, ms", times, None)
}
