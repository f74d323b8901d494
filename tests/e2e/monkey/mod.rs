//! A seeded monkey at the keyboard. dtui must neither end, hang nor panic.
//!
//! `DTUI_MONKEY_STEPS` and `DTUI_MONKEY_SEED` choose the run. A seed repeats the steps, but not how they interleave
//! with the agent's output.

mod steps;

use std::collections::VecDeque;
use std::fs;
use std::time::Duration;

use fastrand::Rng;
use steps::Step;

use crate::rig::{App, DTUI, Rig, Signal, keys, tools};

const SIZE: (u16, u16) = (120, 40);
/// After this many steps, Lua and drawing must show that they still work.
const CHECK_INTERVAL: u64 = 1000;
const HESITATION: Duration = Duration::from_millis(1600);
const STEPS_SHOWN: usize = 60;

/// The last steps, which are printed if the test fails.
struct Trail {
    seed: u64,
    steps: VecDeque<String>,
}

impl Drop for Trail {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!(
                "DTUI_MONKEY_SEED={}, last steps:\n{}",
                self.seed,
                self.steps.make_contiguous().join("\n")
            );
        }
    }
}

fn number(variable: &str, default: u64) -> u64 {
    std::env::var(variable).map_or(default, |text| text.parse().expect(variable))
}

/// Saves a config in which nothing quits, suspends or detaches, and whose status line shows `mark`.
fn configure(rig: &Rig, setting: &str, mark: &str) {
    let config = format!(
        "local nothing = {{ run = function() end }}
        return {{
          agent = 'demo',
          agents = {{ dsh = false, deerflow = false }},
          commands = {{ ['app.quit'] = nothing, ['app.suspend'] = nothing, ['app.detach'] = nothing }},
          status = {{ mark = {{ order = -1000, priority = 1000, view = function() return '{mark}' end }} }},
          {setting}
        }}"
    );
    rig.save("init.lua", config);
}

/// Random text can become a pane's command line or a path to write to. So dtui runs with no network and only the
/// rig's folder to write in, and `pane.py` stands in for the shell.
fn start() -> App {
    let python = tools::python().display();
    let rig = Rig::new(SIZE.0, SIZE.1).file("src/main.rs", "").file("notes.md", "").program("pane", "");
    rig.git(&["init"]);
    rig.git(&["commit", "--allow-empty", "--message", "Start"]);
    let (stand_in, shell) = (rig.root().join("bin/pane"), fs::canonicalize("/bin/sh").unwrap());
    fs::write(&stand_in, format!("#!{python} -IS\n{}", include_str!("pane.py"))).unwrap();
    let rig = rig.only_programs(&["git", "true"]).env("EDITOR", "true");
    configure(&rig, "", "started");
    let paths =
        [&tools::require("bwrap"), rig.root(), &stand_in, &shell].map(|path| path.display().to_string());
    let [bwrap, root, stand_in, shell] = paths.each_ref().map(String::as_str);
    let arguments = [
        &["--die-with-parent", "--unshare-net", "--ro-bind", "/", "/", "--dev", "/dev"][..],
        &["--bind", root, root, "--ro-bind", stand_in, shell],
        &[DTUI, "--agent", "demo"],
    ];
    let app = rig.spawn(bwrap, &arguments.concat());
    app.wait_for("started");
    app
}

/// Kitty's protocol needs no pause around Esc, and this spelling of Enter is never taken for part of a paste.
fn spell(names: &str) -> String {
    names
        .split(' ')
        .map(|name| if name == "enter" { "\x1b[13u".into() } else { keys::encode(name, true) })
        .collect()
}

fn perform(app: &App, step: &Step) {
    match step {
        Step::Press(names) => app.send(spell(names)),
        Step::Answer(names) => {
            std::thread::sleep(HESITATION);
            app.send(spell(names))
        }
        Step::Type(text) => app.send(text),
        Step::Paste(text) => app.send(format!("\x1b[200~{text}\x1b[201~")),
        Step::Submit(line) => {
            app.send(spell("ctrl-] 0 ctrl-u") + "\x1b[200~" + line + "\x1b[201~" + &spell("enter"))
        }
        Step::Mouse(reports) => {
            reports.iter().fold(app, |app, &(button, at, down)| app.mouse(button, at, down))
        }
        Step::Focus(focused) => app.focus(*focused),
        Step::Resize(columns, rows) => app.resize(*columns, *rows),
        Step::Configure(setting) => {
            configure(app, setting, "");
            app
        }
    };
}

#[test]
fn random_input_never_ends_hangs_or_crashes_dtui() {
    let (steps, seed) = (number("DTUI_MONKEY_STEPS", 2000), number("DTUI_MONKEY_SEED", 1));
    let mut trail = Trail { seed, steps: VecDeque::new() };
    let (app, mut random, mut size) = (start(), Rng::with_seed(seed), SIZE);
    for count in 1..=steps {
        let step = Step::random(&mut random, size);
        if trail.steps.len() == STEPS_SHOWN {
            trail.steps.pop_front();
        }
        trail.steps.push_back(format!("{count}: {step:?}").chars().take(200).collect());
        perform(&app, &step);
        if let Step::Resize(columns, rows) = step {
            size = (columns, rows);
        }
        // Steps go in batches of about four, each of which gets a frame.
        if random.u8(..4) == 0 {
            app.ping();
            assert_eq!(app.take_crash_reports().join("\n"), "", "dtui panicked\n{:?}", app.screen());
        }
        if count % CHECK_INTERVAL == 0 || count == steps {
            let mark = format!("step{count}");
            size = SIZE;
            app.resize(size.0, size.1).ping();
            configure(&app, "", &mark);
            let screen = app.wait_for(&mark);
            println!("{screen:?}");
        }
    }
    let processes = app.processes();
    processes.iter().find(|process| process.command.starts_with(DTUI)).unwrap().signal(Signal::TERM);
    assert_eq!(app.wait_exit(), 143, "{:?}\n{:?}", app.take_crash_reports(), app.screen());
    app.assert_restored();
}
