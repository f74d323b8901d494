//! A scratch home and workspace, in which dtui has nothing of the user's.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{BufWriter, Seek, Write};
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use serde_json::Value;

use super::agent;
use super::window::Window;

/// Ends each turn that is played.
const END: &str = "TURN-OVER";

pub struct Home(tempfile::TempDir);

impl Home {
    pub fn new() -> Result<Self> {
        let home = Self(tempfile::tempdir()?);
        fs::create_dir(home.workspace())?;
        Ok(home)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn workspace(&self) -> PathBuf {
        self.path("project")
    }

    /// Replaces a file in one step, as editors do, and makes its folder.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> Result<()> {
        let (path, draft) = (self.path(name), self.path("draft"));
        path.parent().map(fs::create_dir_all).transpose()?;
        fs::write(&draft, contents)?;
        Ok(fs::rename(draft, path)?)
    }

    pub fn configure(&self, fields: &str) -> Result<()> {
        self.write(".config/dtui/init.lua", format!("return {{ {fields} }}"))
    }

    pub fn dtui(&self, args: &[&str]) -> Result<Command> {
        let binary = std::env::var_os("DTUI_BENCH_BINARY").unwrap_or(env!("CARGO_BIN_EXE_dtui").into());
        let variables: [(&str, OsString); 7] = [
            ("HOME", self.0.path().into()),
            ("PATH", std::env::var_os("PATH").unwrap_or_default()),
            ("SHELL", "/bin/sh".into()),
            ("TERM", "xterm-256color".into()),
            ("COLORTERM", "truecolor".into()),
            ("DTUI_DSH", std::env::current_exe()?.into()),
            ("DSH_TELEMETRY_DISABLED", "1".into()),
        ];
        let mut command = Command::new(std::path::absolute(binary)?);
        command.args(args).current_dir(self.workspace()).env_clear().envs(variables);
        Ok(command)
    }

    pub fn dtui_on_acp(&self, args: &[&str]) -> Result<Command> {
        self.dtui(&[&["--acp", &own_command(&[agent::AGENT])?], args].concat())
    }

    /// A new session of the ACP agent, ready for a prompt.
    pub fn open(&self) -> Result<Window> {
        let mut window = Window::open(&self.dtui_on_acp(&[])?)?;
        window.wait_for("Ready")?;
        window.rest(100);
        Ok(window)
    }

    /// Adds a turn to the agent's script, and gives the prompt that it answers with these `updates`.
    pub fn script(&self, updates: impl IntoIterator<Item = Value>) -> Result<String> {
        let file = File::options().create(true).append(true).open(self.path(agent::SCRIPT))?;
        let (start, mut file) = (file.metadata()?.len(), BufWriter::new(file));
        updates.into_iter().try_for_each(|update| writeln!(file, "{update}"))?;
        Ok(format!("play {start} {}", file.stream_position()?))
    }

    /// Has the agent send `updates` as fast as dtui takes them. Gives the time until the turn's end shows.
    pub fn play(&self, window: &mut Window, updates: impl IntoIterator<Item = Value>) -> Result<Duration> {
        let end = format!("{END}-{}", fastrand::u32(..));
        let prompt = self.script(updates.into_iter().chain([agent::say(&format!("\n\n{end}"))]))?;
        let sent = window.submit(&prompt)?;
        Ok(window.wait(|screen| screen.contains(&end) && screen.contains("Ready"))? - sent)
    }
}

/// The shell's words for running this program in another of its roles.
pub fn own_command(args: &[&str]) -> Result<String> {
    Ok(shell_words::join([&[&*std::env::current_exe()?.to_string_lossy()], args].concat()))
}
