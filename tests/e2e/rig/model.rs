//! The scripted model on loopback. `tests/fake_model.py` lists what a script can say.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::{poll, tools};

pub struct Model {
    url: String,
    log: PathBuf,
    process: Mutex<(Child, BufReader<ChildStdout>)>,
}

impl Model {
    /// A second model, for a test that must tell two providers apart. `folder` is created for its log.
    pub fn start(folder: &Path) -> Self {
        fs::create_dir_all(folder).unwrap();
        let log = folder.join("requests.jsonl");
        let mut python = Command::new(tools::python());
        python.arg("-IS").arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fake_model.py"));
        python.arg("--controlled").arg("--log").arg(&log).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = python.spawn().unwrap();
        let mut output = BufReader::new(child.stdout.take().unwrap());
        let mut url = String::new();
        output.read_line(&mut url).unwrap();
        assert!(url.starts_with("http://127.0.0.1:"), "the scripted model did not start");
        Self { url: url.trim().to_owned(), log, process: Mutex::new((child, output)) }
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// Answers exactly `prompt` by `script`, so the answer is not on screen before the model gives it.
    pub fn on(&self, prompt: &str, script: &str) -> &Self {
        self.control(&json!({"prompt": prompt, "script": script}));
        self
    }

    /// Lets one stream past a `[hold]`, now or when it gets there.
    pub fn release(&self) {
        self.control(&json!({"release": true}));
    }

    /// The same for a `[hold NAME]`.
    pub fn release_named(&self, name: &str) {
        self.control(&json!({"release": name}));
    }

    /// Every request so far: `{path, key, purpose, prompt, body}`. A purpose is `turn` or `title`.
    pub fn requests(&self) -> Vec<Value> {
        let log = fs::read_to_string(&self.log).unwrap_or_default();
        let whole = log.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        whole.map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// Empties the list of requests.
    pub fn forget_requests(&self) {
        fs::write(&self.log, "").unwrap();
    }

    /// The human's latest words in each request of a turn, in order.
    pub fn prompts(&self) -> Vec<String> {
        let turns = self.requests().into_iter().filter(|request| request["purpose"] == "turn");
        turns.map(|request| request["prompt"].as_str().unwrap().to_owned()).collect()
    }

    /// Waits for a turn's request whose prompt holds `text`.
    #[track_caller]
    pub fn wait_for_request(&self, text: &str) -> Value {
        let matches = |request: &Value| {
            request["purpose"] == "turn" && request["prompt"].as_str().unwrap().contains(text)
        };
        poll(|| self.requests().into_iter().find(matches))
            .unwrap_or_else(|| panic!("the model was never asked {text:?}, only {:?}", self.prompts()))
    }

    fn control(&self, order: &Value) {
        let (child, output) = &mut *self.process.lock();
        child.stdin.as_mut().unwrap().write_all(format!("{order}\n").as_bytes()).unwrap();
        assert_ne!(output.read_line(&mut String::new()).unwrap(), 0, "the scripted model has ended");
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        self.process.get_mut().0.wait().ok();
    }
}
