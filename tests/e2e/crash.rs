//! A panic. Nothing that a user does causes one, so this test's own program runs dtui with one planted in it.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::ExitCode;
use std::thread;

use dtui::base::paths::Paths;
use dtui::harness::Target;
use dtui::terminal::{self, Seat, Terminal};
use dtui::{app, script};

use crate::rig::{App, Rig, eventually};

const TEST: &str =
    "crash::a_panic_on_any_thread_gives_everything_back_and_leaves_a_private_report_without_secrets";
/// Tells the program which thread is to panic, or the flag of a mode that has no screen.
const VICTIM: &str = "DTUI_TEST_PANIC";

fn panic_when_told() {
    eventually("it is time", || Path::new("now").exists());
    panic!("cannot use {}", std::env::var("DEEPSEEK_API_KEY").unwrap());
}

fn hold_the_terminal(seat: Seat) -> u8 {
    let _terminal = Terminal::open(seat).unwrap();
    panic_when_told();
    0
}

fn run_the_app(seat: Seat) -> u8 {
    thread::spawn(panic_when_told);
    let (paths, cwd) = (Paths::discover().unwrap(), std::env::current_dir().unwrap());
    let start = app::Start {
        target: Target::New { cwd: cwd.clone(), model: None },
        options: script::Options {
            paths,
            clean: false,
            cwd,
            flags: serde_json::json!({}),
            core: app::catalog(),
        },
        patches: Vec::new(),
        prompt: None,
        panes: app::FirstPanes { layout: None, programs: Vec::new() },
    };
    app::run(seat, start).unwrap().status
}

fn run_without_a_screen(mode: &str) -> ! {
    thread::spawn(panic_when_told);
    let status = dtui::cli::main(["dtui", mode, "hang"].map(Into::into).into());
    std::process::exit(if status == ExitCode::from(101) { 101 } else { 0 })
}

fn start(victim: &str) -> App {
    let rig = Rig::new(200, 30).env("DEEPSEEK_API_KEY", "sk-secret-key").env(VICTIM, victim);
    rig.spawn(std::env::current_exe().unwrap().to_str().unwrap(), &["--exact", TEST, "--nocapture"])
}

fn crash(app: &App) {
    app.write("now", "");
    assert_eq!(app.wait_exit(), 101);
    app.assert_restored();
    app.assert_no_process_left();
    let screen = app.screen();
    let report = Path::new(screen.line_with("dtui crashed").rsplit(' ').next().unwrap());
    let text = fs::read_to_string(report).unwrap();
    assert!(text.contains("tests/e2e/crash.rs") && !text.contains("secret-"), "{text}");
    assert!(!app.output().contains("sk-secret-key"));
    assert_eq!(report.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_panic_on_any_thread_gives_everything_back_and_leaves_a_private_report_without_secrets() {
    if let Ok(victim) = std::env::var(VICTIM) {
        if victim.starts_with("--") {
            run_without_a_screen(&victim);
        }
        let engine = if victim == "main" { hold_the_terminal } else { run_the_app };
        let main = move || std::process::exit(terminal::split(engine).unwrap().into());
        thread::Builder::new().name("main".into()).spawn(main).unwrap().join().unwrap();
    }
    for mode in ["--print", "--cli"] {
        let app = start(mode);
        app.model().wait_for_request("hang");
        crash(&app);
    }

    let app = start("main");
    eventually("the terminal is taken", || !app.terminal_changes().is_empty());
    crash(&app);

    let app = start("another");
    app.wait_for("Ask anything");
    app.submit("say So far [hold] never")
        .wait_until("the answer streams", |screen| screen.count("So far") > 1);
    app.type_text("my secret-draft").wait_for("my secret-draft");
    crash(&app);
    let app = app.start(&["--continue"]);
    assert!(app.wait_for("│ › my secret-draft").count("So far") > 1);
}
