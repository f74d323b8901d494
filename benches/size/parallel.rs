//! Eight sessions that stream at once, attaching to them, and what `--print` adds to an agent's own time.

use std::fs;
use std::io::{self, BufRead, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::window::Window;
use super::{FRAME, SAMPLES, milliseconds, report};

/// The argument that makes this program the agent of these loads.
pub const AGENT: &str = "streaming-agent";
const TABS: usize = 8;
const TOKEN_INTERVAL: Duration = Duration::from_millis(5);
const KEYS: usize = 1_000;
const NAME: &str = "bench";

/// An ACP agent that answers "once" with a word, and any other prompt by repeating it for ever.
pub fn serve() -> io::Result<()> {
    for (number, line) in io::stdin().lock().lines().enumerate() {
        let request: Value = serde_json::from_str(&line?)?;
        let result = match request["method"].as_str() {
            Some("initialize") => json!({ "protocolVersion": 1, "agentCapabilities": {}, "authMethods": [] }),
            Some("session/new") => json!({ "sessionId": format!("{}-{number}", std::process::id()) }),
            Some("session/prompt") => {
                let session = request["params"]["sessionId"].clone();
                let word = request["params"]["prompt"][0]["text"].as_str().unwrap_or_default().to_owned();
                if word != "once" {
                    std::thread::spawn(move || stream(&session, &word));
                    continue;
                }
                say(&session, "Done.")?;
                json!({ "stopReason": "end_turn" })
            }
            _ => continue,
        };
        writeln!(io::stdout(), "{}", json!({ "jsonrpc": "2.0", "id": request["id"], "result": result }))?;
    }
    Ok(())
}

fn stream(session: &Value, word: &str) -> io::Result<()> {
    let started = Instant::now();
    (1..u32::MAX).try_for_each(|token| {
        sleep((TOKEN_INTERVAL * token).saturating_sub(started.elapsed()));
        say(session, &format!("**{word}** {token}{}", if token % 40 == 0 { ".\n\n" } else { " " }))
    })
}

fn say(session: &Value, text: &str) -> io::Result<()> {
    let update =
        json!({ "sessionUpdate": "agent_message_chunk", "content": { "type": "text", "text": text } });
    let params = json!({ "sessionId": session, "update": update });
    writeln!(io::stdout(), "{}", json!({ "jsonrpc": "2.0", "method": "session/update", "params": params }))
}

fn agent_command() -> Result<String> {
    Ok(shell_words::join([&std::env::current_exe()?.to_string_lossy(), AGENT]))
}

fn dtui(home: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_dtui"));
    command.current_dir(home).env_clear().env("HOME", home);
    command
}

/// The folder of a dtui that outlives its terminal, and is ended with this.
struct Detachable(PathBuf);

impl Drop for Detachable {
    fn drop(&mut self) {
        drop(dtui(&self.0).args(["kill", NAME]).output());
    }
}

pub fn tabs() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let home = Detachable(folder.path().join(NAME));
    fs::create_dir(&home.0)?;
    let mut window = Window::open(&home.0, &["--acp", &agent_command()?], &[])?;
    let shows_tab = |tab: usize| move |screen: &str| screen.matches(&format!("tab{tab} ")).count() > 5;
    for tab in 1..=TABS {
        if tab > 1 {
            window.send("\x1bt")?;
        }
        window.wait(|screen| screen.contains("Ready"))?;
        window.send(&format!("\x1b[200~tab{tab}\x1b[201~\r"))?;
        window.wait(shows_tab(tab))?;
    }
    let name = format!("{TABS} streaming tabs");

    window.send("\x1b[200~echo:\x1b[201~")?;
    let mut echoes = milliseconds(KEYS, |number| {
        // Out of step with the tokens, so that keys meet every part of a frame.
        sleep(Duration::from_micros(fastrand::u64(5_000..15_000)));
        let is_typed = number % 2 == 0;
        let sent = window.send(if is_typed { "x" } else { "\x7f" })?;
        let drawn =
            window.wait(|screen| screen.contains("echo:") && screen.contains("echo:x") == is_typed)?;
        Ok(Some(drawn - sent))
    })?;
    window.send("\x15")?;
    echoes.sort_by(f64::total_cmp);
    let slow = echoes[KEYS * 99 / 100];
    report(&name, "typing, ms", echoes, Some(FRAME))?;
    report(&name, "typing p99, ms", vec![slow], Some(FRAME))?;

    let switches = milliseconds(SAMPLES, |number| {
        sleep(Duration::from_millis(50));
        let tab = number % TABS + 1;
        let sent = window.send(&format!("\x1b{tab}"))?;
        Ok(Some(window.wait(shows_tab(tab))? - sent))
    })?;
    report(&name, "switch tab, ms", switches, Some(FRAME))?;

    window.send("\x1b1\x1b[200~/terminal echo pane-$((6*7)); cat\x1b[201~\r")?;
    window.wait(|screen| screen.contains("pane-42"))?;
    window.send("\x1d0")?;
    let attaches = milliseconds(10, |_| {
        window.send("\x1b[200~/detach\x1b[201~\r")?;
        window.wait(|screen| screen.contains("dtui attach"))?;
        window = Window::open(&home.0, &["attach"], &[])?;
        let drawn = window.wait(|screen| screen.contains("pane-42") && shows_tab(1)(screen))?;
        Ok(Some(drawn - window.started))
    })?;
    report(&name, "attach, ms", attaches, Some(50.0))
}

/// The whole of a run, less the time that the same agent takes for the same requests without dtui.
pub fn print() -> Result<()> {
    let home = tempfile::tempdir()?;
    let requests = [
        json!({ "id": 1, "method": "initialize" }),
        json!({ "id": 2, "method": "session/new" }),
        json!({ "id": 3, "method": "session/prompt", "params": { "prompt": [{ "text": "once" }] } }),
    ];
    let script = home.path().join("requests.jsonl");
    fs::write(&script, requests.map(|request| format!("{request}\n")).concat())?;
    let time = |command: &mut Command| {
        let started = Instant::now();
        let output = command.stderr(Stdio::inherit()).output()?;
        ensure!(output.status.success() && String::from_utf8(output.stdout)?.contains("Done."), "no answer");
        Ok(started.elapsed())
    };
    let added = milliseconds(SAMPLES, |_| {
        let alone = time(Command::new(std::env::current_exe()?).arg(AGENT).stdin(fs::File::open(&script)?))?;
        let whole = time(dtui(home.path()).args(["--acp", &agent_command()?, "--print", "once"]))?;
        Ok(Some(whole.saturating_sub(alone)))
    })?;
    report("--print", "added, ms", added, Some(20.0))
}
