//! The real programs that tests drive: found on `PATH`, or installed once under `target/`.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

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
