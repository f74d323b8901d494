//! The real programs that tests drive: found on `PATH`, or installed once under `target/`.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use serde_json::{Value, json};

const OPENCODE_VERSION: &str = "1.19.5";
const DSH_VERSION: &str = "0.2.1rc2";

#[track_caller]
pub fn require(program: &str) -> PathBuf {
    which::which(program)
        .unwrap_or_else(|_| panic!("this test needs `{program}` on PATH; the README lists what to install"))
}

/// The interpreter itself, since `python3` may be a version manager's script that takes longer than Python does.
pub fn python() -> &'static Path {
    static PYTHON: LazyLock<PathBuf> = LazyLock::new(|| {
        let mut python = Command::new(require("python3"));
        succeed(python.args(["-c", "import sys; print(sys.executable, end='')"])).into()
    });
    &PYTHON
}

/// Where every dsh of the tests keeps its compiled JavaScript. Node replaces the files of this cache in one step and
/// checks them against the source, so they can all share it.
pub fn compile_cache() -> PathBuf {
    installed("dsh-compile-cache", |_| {})
}

/// Runs `command`, which must succeed, and returns its standard output.
#[track_caller]
pub fn succeed(command: &mut Command) -> String {
    let output = command.stdin(Stdio::null()).output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let stdout = String::from_utf8_lossy(&output.stdout).into_owned();
    assert!(output.status.success(), "{command:?}:\n{stdout}{}", String::from_utf8_lossy(&output.stderr));
    stdout
}

/// The folder `name`, which `install` fills the first time. Other threads and processes wait their turn.
pub fn installed(name: &str, install: impl FnOnce(&Path)) -> PathBuf {
    let tools = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let folder = tools.join(name);
    fs::create_dir_all(tools).unwrap();
    let lock = File::create(tools.join(format!("{name}.lock"))).unwrap();
    lock.lock().unwrap();
    let complete = folder.join(".complete");
    if !complete.exists() {
        if folder.exists() {
            fs::remove_dir_all(&folder).unwrap();
        }
        fs::create_dir(&folder).unwrap();
        install(&folder);
        fs::write(complete, "").unwrap();
    }
    // A child forked meanwhile shares the lock, so closing the file might not release it.
    lock.unlock().unwrap();
    folder
}

/// The pinned DeepSeek Harness executable.
pub fn dsh() -> PathBuf {
    if cfg!(target_os = "linux") {
        require("bwrap");
    }
    let folder = installed(&format!("dsh-{DSH_VERSION}"), |folder| {
        let mut pip = Command::new(require("python3"));
        pip.args(["-m", "pip", "install", "--no-deps", "--target"]).arg(folder);
        succeed(pip.arg(format!("deepseek-harness-runtime-bin=={DSH_VERSION}")));
    });
    let files = fs::read_dir(folder.join("deepseek_harness_runtime/runtime")).unwrap();
    // Its helpers are named after it, so it sorts first.
    let named = |path: &PathBuf| path.file_name().unwrap().to_string_lossy().starts_with("deepseek-harness");
    files.map(|entry| entry.unwrap().path()).filter(named).min().expect("the package holds no runtime")
}

/// The pinned OpenCode executable.
pub fn opencode() -> PathBuf {
    let folder = installed(&format!("opencode-{OPENCODE_VERSION}"), |folder| {
        let mut npm = Command::new(require("npm"));
        npm.args(["install", "--ignore-scripts", "--no-audit", "--no-fund", "--prefix"]).arg(folder);
        succeed(npm.arg(format!("opencode-ai@{OPENCODE_VERSION}")));
    });
    let system = if cfg!(target_os = "macos") { "darwin" } else { "linux" };
    let processor = if cfg!(target_arch = "aarch64") { "arm64" } else { "x64" };
    folder.join(format!("node_modules/opencode-{system}-{processor}/bin/opencode"))
}

/// Variables that keep OpenCode off the network, and give it `config` and the scripted model at `url`.
pub fn opencode_environment(url: &str, mut config: Value) -> Vec<(String, String)> {
    let options = json!({ "baseURL": format!("{url}/v1"), "apiKey": "dummy" });
    let models = json!({ "mock": { "limit": { "context": 128_000, "output": 4096 } } });
    config["provider"] =
        json!({ "mock": { "npm": "@ai-sdk/openai-compatible", "options": options, "models": models } });
    config["model"] = "mock/mock".into();
    config["enabled_providers"] = json!(["mock"]);
    config["share"] = "disabled".into();
    config["autoupdate"] = false.into();
    let features = ["AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD"];
    let mut variables: Vec<_> = features.map(|name| (format!("OPENCODE_DISABLE_{name}"), "1".into())).into();
    variables.push(("OPENCODE_PURE".into(), "1".into()));
    variables.push(("npm_config_offline".into(), "true".into()));
    variables.push(("OPENCODE_CONFIG_CONTENT".into(), config.to_string()));
    variables
}
