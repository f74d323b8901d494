//! Panics. Nothing that a user does may cause one, so most of these tests run their own program, with one planted.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::ExitCode;
use std::thread;

use dtui::base::Sink;
use dtui::base::paths::Paths;
use dtui::harness::Target;
use dtui::pty::{Program, Pty, Status};
use dtui::terminal::{self, Terminal, TerminalHandle, crash};
use dtui::{app, engine, script};
use ratatui::layout::Size;

use crate::panes::demo;
use crate::rig::{App, Rig, eventually};

const TEST: &str =
    "crash::a_panic_on_any_thread_gives_everything_back_and_leaves_a_private_report_without_secrets";
/// Tells the program which thread is to panic, or the flag of a mode that has no screen.
const VICTIM: &str = "DTUI_TEST_PANIC";

fn panic_when_told() {
    eventually("it is time", || Path::new("now").exists());
    panic!("cannot use {}", std::env::var("DEEPSEEK_API_KEY").unwrap());
}

fn hold_the_terminal(handle: TerminalHandle) -> u8 {
    let _terminal = Terminal::open(handle).unwrap();
    panic_when_told();
    0
}

fn run_the_app(handle: TerminalHandle) -> u8 {
    thread::spawn(panic_when_told);
    let (paths, cwd) = (Paths::discover().unwrap(), std::env::current_dir().unwrap());
    let start = engine::Start {
        target: Target::New { cwd: cwd.clone(), model: None },
        options: script::Options {
            paths,
            clean: false,
            cwd,
            flags: serde_json::json!({}),
            core: app::catalog(),
            front_end: script::FrontEnd::Screen,
        },
        flags: Default::default(),
    };
    app::run(handle, start, false, None, app::FirstPanes { layout: None, programs: Vec::new() })
        .unwrap()
        .exit
        .unwrap()
}

fn run_without_a_screen(mode: &str) -> ! {
    thread::spawn(panic_when_told);
    let status = dtui::cli::main(["dtui", mode, "hang"].map(Into::into).into());
    std::process::exit(if status == ExitCode::from(101) { 101 } else { 0 })
}

fn start(victim: &str) -> App {
    start_test(TEST, victim)
}

fn start_test(test: &str, victim: &str) -> App {
    let rig = Rig::new(200, 30).env("DEEPSEEK_API_KEY", "sk-secret-key").env(VICTIM, victim);
    rig.spawn(std::env::current_exe().unwrap().to_str().unwrap(), &["--exact", test, "--nocapture"])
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
    assert_eq!(app.take_crash_reports(), [text]);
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

/// Panics in a thousand frames and in one of two panes, and goes on.
fn survive(handle: TerminalHandle) -> u8 {
    let mut terminal = Terminal::open(handle).unwrap();
    let reports: Vec<_> = (0..1000).map(|_| crash::contain(|| panic!("a frame")).unwrap_err()).collect();
    assert_eq!(reports.iter().filter(|report| report.is_new).count(), 1);

    let [broken, other] = ["1001", "1002"].map(|seconds| {
        let mut pane = Pty::open(Size::new(20, 5), Sink::new(|()| {})).unwrap();
        let (argv, environment) = (vec!["sleep".into(), seconds.into()], std::env::vars_os().collect());
        pane.start(None, || Ok(Program { argv, cwd: std::env::current_dir()?, environment, scratch: None }));
        eventually("the pane runs", || pane.status() == Status::Running);
        pane
    });
    broken.edit(|_| panic!("a pane"));
    let Status::Crashed(report) = broken.status() else { panic!("the pane has not crashed") };
    assert!(fs::read_to_string(report.location).unwrap().contains("a pane") && other.is_live());

    terminal.present_banner(&format!("Still here: {}", reports[999].location));
    eventually("it is time", || Path::new("now").exists());
    0
}

#[test]
fn a_contained_panic_leaves_one_report_and_costs_only_its_frame_or_pane() {
    if std::env::var_os(VICTIM).is_some() {
        std::process::exit(terminal::split(survive).unwrap().into());
    }
    let app = start_test("crash::a_contained_panic_leaves_one_report_and_costs_only_its_frame_or_pane", "");
    let screen = app.wait_for("Still here");
    let path = screen.line_with("Still here").rsplit(' ').next().unwrap();
    assert!(fs::read_to_string(path).unwrap().contains("message: a frame"));
    app.wait_process_gone("sleep 1001");
    app.wait_for_process("sleep 1002");
    assert!(app.inspect(vt100::Screen::alternate_screen));
    app.write("now", "");
    assert_eq!(app.wait_exit(), 0);
    app.assert_restored();
    assert_eq!(app.take_crash_reports().len(), 2);
}

/// Types `text`, and waits until the cursor has moved to `column` of the pane, which starts in the middle.
#[track_caller]
fn type_to(app: &App, text: &str, column: u16) {
    app.send(text).wait_until(&format!("{text:?} takes the cursor to column {column}"), |screen| {
        screen.cursor().is_some_and(|(x, _)| x == 61 + column)
    });
}

#[test]
fn a_brace_that_vim_moves_to_the_left_is_drawn() {
    let rig = Rig::new(120, 40).file("vimrc", "set nocompatible cindent noswapfile noloadplugins");
    let app = demo(&rig, &["--pane", "vim -u vimrc -i NONE a.c"]);
    app.wait_for("a.c\" [New]");
    type_to(&app, "ivoid f() {", 10);
    type_to(&app, "\r", 8);
    type_to(&app, "x();", 12);
    type_to(&app, "\r", 8);
    type_to(&app, "}", 1);
    assert_eq!(app.screen().find("}").0, 61);
}

#[test]
fn a_shorter_line_from_the_history_of_bash_is_drawn() {
    let app = demo(&Rig::new(120, 40), &["--pane", "PS1='$ ' bash --norc"]);
    type_to(&app, "", 2);
    type_to(&app, "cd", 4);
    type_to(&app, "\r", 2);
    type_to(&app, "ls  ", 6);
    type_to(&app, "\x1b[A", 4);
    app.wait_until("the line is recalled", |screen| screen.count("$ cd") == 2);
}
