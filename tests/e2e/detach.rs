//! Sessions that outlive their terminal: `/detach`, and `dtui list`, `attach` and `kill`.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::process::Command;

use crate::rig::{App, DTUI, Rig, Signal, eventually, tools};
use crate::terminal::{job_and_engine, ready};

const SOCKET: &str = "~/.local/state/dtui/running/project";
const REFUSAL: &str = "cannot control project";
/// Attaches from a terminal of its own making and keeps pressing `y`. What it sees goes to `attempt`.
const INTRUDER: &str = r#"
import os, pty, select, sys
child, terminal = pty.fork()
if child == 0:
    os.execve(sys.argv[1], ["dtui", "attach", "project", "--takeover"], {"HOME": sys.argv[2]})
with open("attempt", "wb", buffering=0) as seen:
    while True:
        if select.select([terminal], [], [], 2)[0]:
            try:
                seen.write(os.read(terminal, 4096))
            except OSError:
                break
        else:
            os.write(terminal, b"y")
"#;

fn wait_listed(rig: &Rig, words: &str) {
    let listed = || rig.run(&["list"]).stdout.split_whitespace().collect::<Vec<_>>().join(" ");
    eventually(&format!("`dtui list` says {words:?}"), || listed().contains(words));
}

fn detach(app: &App) {
    app.submit("/detach");
    assert_eq!(app.wait_exit(), 0);
    assert!(app.screen().contains("dtui attach project"), "{:?}", app.screen());
    app.assert_restored();
}

fn intrusion(rig: &Rig) -> String {
    rig.write("intruder.py", INTRUDER);
    // The sandbox may hide the folder that dtui was built in.
    tools::succeed(Command::new("cp").arg(DTUI).arg(rig.path("dtui")));
    format!("python3 intruder.py ./dtui {}", rig.home().display())
}

#[test]
fn a_turn_goes_on_while_detached_and_the_new_terminal_gets_the_last_words() {
    let rig = Rig::new(80, 24);
    rig.model().on("work", "say Started [hold] and finished");
    let first = rig.start(&[]);
    first.wait_for("Ask anything");
    first.submit("work").wait_for("Started");
    detach(&first);
    drop(first);
    wait_listed(&rig, "project detached running");
    rig.model().release();
    wait_listed(&rig, "project detached done");

    let second = rig.clone().sized(100, 30).env("NO_COLOR", "1").start(&["attach"]);
    let screen = second.wait_for("and finished");
    assert!(screen.find("Ask anything").1 > 24 && !screen.styled().contains("fg="), "{}", screen.styled());
    assert!(second.quit().contains("--resume"));
    second.assert_restored();
    rig.assert_no_process_left();
    assert!(!rig.path(SOCKET).exists());
}

#[test]
fn attaching_brings_back_the_exact_screen_and_ctrl_z_and_the_editor_still_work() {
    let rig =
        Rig::new(80, 24).program("editor", r#"[ -t 0 ] && printf 'edited' > "$1""#).env("EDITOR", "editor");
    let first = ready(&rig.clone().config("return { keys = { global = { f2 = 'app.detach' } } }"));
    first.submit("markdown").wait_for("safe to repeat.");
    first.type_text("a draft").press("pageup").wait_for("More below");
    let before = first.settled();
    assert_eq!(first.press("f2").wait_exit(), 0);

    let shell = rig.shell();
    shell.submit("dtui attach Project");
    shell.wait_until("the screen is as it was", |now| {
        (now.styled(), now.cursor()) == (before.styled(), before.cursor())
    });
    shell.press("ctrl-z").wait_for("Stopped");
    shell.submit("fg").wait_for("a draft");
    shell.press("ctrl-x ctrl-e").wait_for("edited");
}

#[test]
fn an_approval_waits_for_someone_to_attach_and_keys_typed_ahead_do_not_answer_it() {
    let answer_at_once = "
        local function run(ctx)
          ctx.run 'app.detach'
          pcall(ctx.run, 'approval.allow')
          ctx.run('file.write', { path = 'tried', text = 'x' })
        end
        return { commands = { hasty = { run = run } }, on = { ['approval.asked'] = { test = 'hasty' } } }";
    let rig = Rig::new(80, 24).config(answer_at_once);
    assert_eq!(ready(&rig).submit("approve").wait_exit(), 0);
    rig.wait_for_file("tried", "x");
    wait_listed(&rig, "project detached needs you");

    let second = rig.spawn("sh", &["-c", "until [ -e go ]; do sleep 0.05; done; exec dtui attach"]);
    second.send("y").wait_for("y");
    rig.write("go", "");
    second.wait_for("› y");
    wait_listed(&rig, "project attached needs you");
}

#[test]
fn a_second_terminal_needs_takeover_and_the_first_then_has_no_say() {
    let rig = Rig::new(100, 24);
    let first = ready(&rig);
    first.type_text("shared").wait_for("shared");
    wait_listed(&rig, "project attached idle");
    let refused = rig.start(&["attach"]);
    assert_eq!(refused.wait_exit(), 1);
    assert!(refused.screen().contains("--takeover"));
    refused.assert_restored();

    first.type_text("\x1b[200~cut off");
    let second = rig.start(&["attach", "--takeover"]);
    assert_eq!(first.wait_exit(), 0);
    assert!(first.screen().contains("taken over"));
    first.send("late").assert_restored();
    let screen = second.type_text(" draft").wait_for("shared draft");
    assert!(!screen.contains("late") && !screen.contains("cut off"));

    assert_eq!(rig.run(&["kill", "project"]).code, 0);
    assert_eq!(second.wait_exit(), 143);
    second.assert_restored();
}

#[test]
fn a_session_survives_its_terminal_if_so_configured_or_detached_before() {
    let configured = ready(&Rig::new(80, 24).config("return { on_hangup = 'detach' }"));
    configured.submit("wait").wait_for("Waiting until");
    configured.hang_up();
    wait_listed(&configured, "project detached running");

    let rig = Rig::new(80, 24);
    detach(&ready(&rig));
    let again = rig.start(&["attach"]);
    again.type_text("kept").wait_for("kept");
    again.hang_up();
    wait_listed(&rig, "project detached idle");
    rig.start(&["attach"]).wait_for("kept");
}

#[test]
fn sessions_are_named_listed_ended_and_cleaned_up_after() {
    let rig = Rig::new(100, 24);
    let killed = ready(&rig);
    wait_listed(&rig, "project attached");
    assert_eq!(rig.path(SOCKET).parent().unwrap().metadata().unwrap().permissions().mode() & 0o777, 0o700);
    job_and_engine(&rig).1.signal(Signal::KILL);
    killed.wait_exit();
    assert!(rig.path(SOCKET).exists());
    assert_eq!(rig.run(&["list"]).stdout, "");
    assert!(!rig.path(SOCKET).exists());

    detach(&ready(&rig));
    detach(&ready(&rig));
    let undecided = rig.start(&["attach"]);
    assert_eq!(undecided.wait_exit(), 1);
    assert!(undecided.screen().contains("name one of project, project-2"));
    let unknown = rig.run(&["kill", "../project"]);
    assert!(unknown.code == 1 && unknown.stderr.contains("no session named"), "{unknown:?}");
    for name in ["project", "project-2"] {
        assert_eq!(rig.run(&["kill", name]).code, 0);
    }
    assert_eq!(rig.run(&["list"]).stdout, "");
    rig.assert_no_process_left();
}

#[test]
fn a_client_of_another_version_is_told_both_and_nonsense_harms_nothing() {
    let app = ready(&Rig::new(80, 24));
    wait_listed(&app, "project attached");
    let answer = |hello: &str| {
        let mut socket = UnixStream::connect(app.path(SOCKET)).unwrap();
        socket.write_all(hello.as_bytes()).unwrap();
        BufReader::new(socket).lines().next().unwrap().unwrap()
    };
    let other =
        answer(r#"{"version": "99.0.0", "request": {"attach": {"takeover": true, "environment": {}}}}"#);
    assert!(other.contains("99.0.0") && other.contains(env!("CARGO_PKG_VERSION")), "{other}");
    assert!(answer("hello?").contains("does not understand"));
    app.type_text("unharmed").wait_for("unharmed");
}

#[test]
fn a_command_of_the_agent_cannot_attach() {
    let rig = Rig::new(80, 24);
    let call = serde_json::json!({ "command": intrusion(&rig), "description": "Try to attach" });
    rig.model().on("try", &format!("tool bash {call}"));
    let app = rig.start(&[]);
    wait_listed(&rig, "project attached");
    app.submit("try").wait_for("Tool result");
    rig.wait_for_file("attempt", REFUSAL);
}

#[test]
fn a_daemon_started_in_a_pane_cannot_attach_and_answer_but_the_user_can() {
    let rig = Rig::new(100, 30);
    let daemon = format!("ulimit -Hx unlimited; until [ -e go ]; do sleep 0.05; done; {}", intrusion(&rig));
    rig.write("daemon.sh", daemon);
    let pane = "setsid -f env -i PATH=$PATH bash daemon.sh > /dev/null 2>&1; echo left $((1 + 1)); exec cat";
    let app = rig.clone().file("pane.sh", pane).start(&["--agent", "demo", "--pane", "sh pane.sh"]);
    app.wait_for("left 2");
    app.press("ctrl-] 0").submit("approve").wait_for("Run this command?");
    detach(&app);
    rig.write("go", "");
    rig.wait_for_file("attempt", REFUSAL);
    wait_listed(&rig, "project detached needs you");

    let screen = rig.start(&["attach"]).wait_for("left 2");
    assert!(screen.contains("rm -r build") && !screen.contains("You allowed it."));
}
