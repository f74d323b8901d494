//! The scripted model, and real agents on it.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result};

use super::home::Home;
use super::tools;
use super::window::Window;

pub struct Model {
    process: Child,
    url: String,
}

impl Model {
    pub fn start() -> Result<Self> {
        let mut python = Command::new(tools::require("python3"));
        python.args([concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fake_model.py"), "--controlled"]);
        let mut process = python.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let output = process.stdout.as_mut().context("no model")?;
        let url = BufReader::new(output).lines().next().context("no model")??;
        Ok(Self { process, url })
    }

    pub fn open_dsh(&self, home: &Home, args: &[&str]) -> Result<Window> {
        let mut command = home.dtui(args)?;
        command
            .env("DTUI_DSH", tools::dsh())
            .env("DEEPSEEK_BASE_URL", &self.url)
            .env("DEEPSEEK_API_KEY", "dummy");
        let mut window = Window::open(&command)?;
        window.wait(|screen| screen.contains("Ready") && screen.contains("workspace-write"))?;
        Ok(window)
    }

    /// `snapshots` are OpenCode's own.
    pub fn open_opencode(&self, home: &Home, snapshots: bool) -> Result<Window> {
        let mut command =
            home.dtui(&["--acp", &shell_words::join([&tools::opencode().to_string_lossy(), "acp"])])?;
        command.envs(tools::opencode_environment(&self.url, serde_json::json!({ "snapshot": snapshots })));
        let mut window = Window::open(&command)?;
        window.wait(|screen| screen.contains("Ready") && screen.contains("mock"))?;
        Ok(window)
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        drop(self.process.wait());
    }
}
