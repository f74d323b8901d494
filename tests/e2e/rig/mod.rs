//! A scratch home and workspace in which a test runs dtui as a person would.
//!
//! ```ignore
//! let app = Rig::new(80, 24).config("return { theme = 'paper' }").start(&[]);
//! app.model().on("hello", "say Good morning");
//! app.submit("hello");
//! assert_snapshot!(app.wait_for("Good morning"));
//! ```

mod app;
mod emulator;
pub mod keys;
mod model;
mod processes;
mod run;
mod screen;
mod tmux;
pub mod tools;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

pub use app::App;
pub use emulator::Profile;
pub use model::Model;
pub use processes::Process;
pub use run::{Output, Piped};
pub use rustix::process::Signal;
pub use screen::Screen;
pub use tmux::Tmux;

pub const DTUI: &str = env!("CARGO_BIN_EXE_dtui");

/// How long any wait may take. Only a failing test waits this long; `DTUI_TEST_TIMEOUT` sets the seconds.
pub fn timeout() -> Duration {
    let seconds = std::env::var("DTUI_TEST_TIMEOUT").ok().and_then(|seconds| seconds.parse().ok());
    Duration::from_secs(seconds.unwrap_or(90))
}

/// Asks `probe` until it has an answer, or the timeout passes.
pub fn poll<T>(mut probe: impl FnMut() -> Option<T>) -> Option<T> {
    let deadline = Instant::now() + timeout();
    loop {
        match probe() {
            None if Instant::now() < deadline => std::thread::sleep(Duration::from_millis(25)),
            answer => return answer,
        }
    }
}

/// Waits for something that is not on a screen, such as a file.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    assert!(poll(|| holds().then_some(())).is_some(), "gave up waiting until {what}");
}

/// The text of the snapshot at `path` under `tests/e2e`, which is empty if there is none yet.
pub fn stored_snapshot(path: &str) -> String {
    let file = fs::read_to_string(format!("{}/tests/e2e/{path}.snap", env!("CARGO_MANIFEST_DIR")));
    file.unwrap_or_default().split_once("\n---\n").unwrap_or_default().1.trim_end().to_owned()
}

/// Whether a program with these arguments needs dsh and the model to be there.
fn may_start_dsh(args: &[&str]) -> bool {
    let is_demo = args.windows(2).any(|pair| pair == ["--agent", "demo"]);
    !is_demo && !matches!(args, ["config" | "plugin" | "render" | "list" | "kill" | "attach", ..])
}

/// Clones share the home and the model. When the last is dropped, every process started in it is ended.
#[derive(Clone)]
pub struct Rig {
    scratch: Arc<Scratch>,
    columns: u16,
    rows: u16,
    profile: Profile,
    cwd: PathBuf,
    /// Changes to the clean environment; `None` removes a variable.
    changes: BTreeMap<String, Option<OsString>>,
}

struct Scratch {
    root: PathBuf,
    model: OnceLock<Model>,
    _folder: tempfile::TempDir,
}

impl Drop for Scratch {
    fn drop(&mut self) {
        processes::end_all(&self.root);
        // dtui survives most panics, so without this a test could pass over one.
        if !std::thread::panicking() {
            assert_eq!(self.take_crash_reports().join("\n"), "", "dtui panicked");
        }
    }
}

impl Scratch {
    fn take_crash_reports(&self) -> Vec<String> {
        let mut reports = Vec::new();
        for entry in fs::read_dir(self.root.join("home/.local/state/dtui")).into_iter().flatten().flatten() {
            if entry.file_name().to_string_lossy().starts_with("crash-") {
                reports.push(fs::read_to_string(entry.path()).unwrap());
                fs::remove_file(entry.path()).unwrap();
            }
        }
        reports
    }
}

impl Rig {
    pub fn new(columns: u16, rows: u16) -> Self {
        // Not under /tmp, which dsh's sandbox hides, nor under target/, which is inside a repository.
        let folder = tempfile::Builder::new().prefix("dtui-").tempdir_in("/var/tmp").unwrap();
        let root = folder.path().canonicalize().unwrap();
        for name in ["home/project", "bin", "tmp", "run"] {
            fs::create_dir_all(root.join(name)).unwrap();
        }
        fs::set_permissions(root.join("run"), fs::Permissions::from_mode(0o700)).unwrap();
        Self {
            cwd: root.join("home/project"),
            scratch: Arc::new(Scratch { root, model: OnceLock::new(), _folder: folder }),
            columns,
            rows,
            profile: Profile::default(),
            changes: BTreeMap::new(),
        }
    }

    /// Sets the user's `init.lua`.
    pub fn config(self, lua: &str) -> Self {
        self.save("init.lua", lua);
        self
    }

    /// Adds a file; see [`Rig::path`].
    pub fn file(self, path: &str, contents: impl AsRef<[u8]>) -> Self {
        self.write(path, contents);
        self
    }

    /// Puts a shell script called `name` first on `PATH`.
    pub fn program(self, name: &str, script: &str) -> Self {
        let path = self.root().join("bin").join(name);
        // Another thread's fork could hold our descriptor open, and a file open for writing cannot be run.
        let install = r#"printf '#!/bin/sh\n%s\n' "$2" > "$1" && chmod +x "$1""#;
        let status = Command::new("sh").args(["-c", install, "sh"]).arg(path).arg(script).status();
        assert!(status.unwrap().success());
        self
    }

    /// Leaves nothing on `PATH` but these programs and those from [`Rig::program`].
    pub fn only_programs(self, names: &[&str]) -> Self {
        let bin = self.root().join("bin");
        for name in names {
            symlink(tools::require(name), bin.join(name)).unwrap();
        }
        self.env("PATH", bin)
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.changes.insert(name.to_owned(), Some(value.as_ref().to_owned()));
        self
    }

    pub fn without_env(mut self, name: &str) -> Self {
        self.changes.insert(name.to_owned(), None);
        self
    }

    /// Starts programs in another folder, which is created; see [`Rig::path`].
    pub fn in_folder(mut self, path: &str) -> Self {
        self.cwd = self.path(path);
        fs::create_dir_all(&self.cwd).unwrap();
        self
    }

    pub fn sized(self, columns: u16, rows: u16) -> Self {
        Self { columns, rows, ..self }
    }

    pub fn terminal(self, profile: Profile) -> Self {
        Self { profile, ..self }
    }

    /// Runs dtui in a terminal, and returns once it has written something or ended.
    pub fn start(&self, args: &[&str]) -> App {
        let app = self.spawn(DTUI, args);
        app.wait_started();
        app
    }

    /// Runs `dtui --agent demo`, which needs neither the harness nor the model.
    pub fn demo(&self) -> App {
        self.start(&["--agent", "demo"])
    }

    /// Runs an interactive bash in a terminal, with the prompt `$ ` and `dtui` on its `PATH`.
    pub fn shell(&self) -> App {
        let app = self.clone().env("PS1", "$ ").spawn("bash", &["--norc", "--noprofile", "-i"]);
        app.wait_for("$");
        app
    }

    /// Runs any program in a terminal, and returns at once.
    pub fn spawn(&self, program: &str, args: &[&str]) -> App {
        App::spawn(self, program, args)
    }

    /// A command with the clean environment, for when the other ways to run one do not fit.
    pub fn command(&self, program: impl AsRef<OsStr>, args: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(args).env_clear().envs(self.environment(args)).current_dir(&self.cwd);
        command
    }

    /// Runs git in the workspace, with an identity, and returns its output.
    #[track_caller]
    pub fn git(&self, args: &[&str]) -> String {
        let mut git = Command::new(tools::require("git"));
        git.env_clear().envs(self.plain_environment()).current_dir(&self.cwd);
        let identity = ["-c", "user.name=Ada", "-c", "user.email=ada@example.com"];
        tools::succeed(git.args(identity).args(["-c", "init.defaultBranch=main"]).args(args))
    }

    /// The scripted model, started on first use.
    pub fn model(&self) -> &Model {
        self.scratch.model.get_or_init(|| Model::start(&self.root().join("model")))
    }

    /// The folder that holds all of the rig's files.
    pub fn root(&self) -> &Path {
        &self.scratch.root
    }

    pub fn home(&self) -> PathBuf {
        self.root().join("home")
    }

    /// `~/project`
    pub fn workspace(&self) -> PathBuf {
        self.home().join("project")
    }

    /// `path` in the workspace, or in the home folder if it starts with `~/`.
    pub fn path(&self, path: &str) -> PathBuf {
        path.strip_prefix("~/").map_or_else(|| self.workspace().join(path), |rest| self.home().join(rest))
    }

    /// Replaces a file in one step, as editors do, and creates its folder.
    pub fn write(&self, path: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let (path, draft) = (self.path(path), self.root().join("draft"));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&draft, contents).unwrap();
        fs::rename(draft, &path).unwrap();
        path
    }

    /// Saves a file in the user's config folder.
    pub fn save(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        self.write(&format!("~/.config/dtui/{name}"), contents)
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap_or_else(|error| panic!("cannot read {path}: {error}"))
    }

    /// Waits until the file holds `text`, and returns all of it.
    #[track_caller]
    pub fn wait_for_file(&self, path: &str, text: &str) -> String {
        let read = || fs::read_to_string(self.path(path));
        poll(|| read().ok().filter(|contents| contents.contains(text)))
            .unwrap_or_else(|| panic!("{path} never held {text:?}: {:?}", read()))
    }

    /// Removes the crash reports and returns their texts. One that is left fails the test at its end.
    pub fn take_crash_reports(&self) -> Vec<String> {
        self.scratch.take_crash_reports()
    }

    /// `text` with what differs between runs replaced: the scratch folder, UUIDs and the model's port.
    pub fn mask(&self, text: &str) -> String {
        screen::mask(text, self.root())
    }

    /// The live processes that were started in this rig, however deeply. The model is not one.
    pub fn processes(&self) -> Vec<Process> {
        processes::list(self.root())
    }

    /// Waits for a process whose command line holds `text`.
    #[track_caller]
    pub fn wait_for_process(&self, text: &str) -> Process {
        poll(|| self.processes().into_iter().find(|process| process.command.contains(text)))
            .unwrap_or_else(|| panic!("no process runs {text:?}: {:#?}", self.processes()))
    }

    /// Waits until no process's command line holds `text`.
    #[track_caller]
    pub fn wait_process_gone(&self, text: &str) {
        let gone = poll(|| self.processes().iter().all(|left| !left.command.contains(text)).then_some(()));
        assert!(gone.is_some(), "still running: {:#?}", self.processes());
    }

    #[track_caller]
    pub fn assert_no_process_left(&self) {
        self.wait_process_gone("");
    }

    fn plain_environment(&self) -> BTreeMap<String, OsString> {
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let first = [self.root().join("bin"), Path::new(DTUI).parent().unwrap().to_owned()];
        let path = std::env::join_paths(first.into_iter().chain(std::env::split_paths(&inherited)));
        let variables: [(&str, OsString); 10] = [
            ("HOME", self.home().into()),
            ("PATH", path.unwrap()),
            ("TMPDIR", self.root().join("tmp").into()),
            ("XDG_RUNTIME_DIR", self.root().join("run").into()),
            ("SHELL", "/bin/sh".into()),
            ("LANG", "C.UTF-8".into()),
            ("TZ", "UTC".into()),
            ("TERM", "xterm-256color".into()),
            ("COLORTERM", "truecolor".into()),
            ("DSH_TELEMETRY_DISABLED", "1".into()),
        ];
        variables.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
    }

    /// Every rig has a new home, where dsh would compile all its JavaScript again. The tests of installing go
    /// without this, and so test a first start.
    pub fn share_compile_cache(&self) {
        let link = self.path("~/.dsh/profiles/dtui/.dtui/compiled");
        if !link.exists() && fs::create_dir_all(link.parent().unwrap()).is_ok() {
            symlink(tools::compile_cache(), link).ok();
        }
    }

    fn environment(&self, args: &[&str]) -> BTreeMap<String, OsString> {
        let mut variables = self.plain_environment();
        if may_start_dsh(args) {
            // Tests check that the doctor leaves the home as it was.
            if !args.contains(&"--doctor") && self.changes.get("DTUI_DSH") != Some(&None) {
                self.share_compile_cache();
            }
            variables.insert("DTUI_DSH".into(), tools::dsh().into());
            variables.insert("DEEPSEEK_BASE_URL".into(), self.model().url().into());
            variables.insert("DEEPSEEK_API_KEY".into(), "dummy".into());
        }
        for (name, change) in &self.changes {
            match change {
                Some(value) => variables.insert(name.clone(), value.clone()),
                None => variables.remove(name),
            };
        }
        variables
    }
}
