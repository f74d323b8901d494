//! Opening, arranging and ending terminal panes.

use insta::assert_snapshot;

use crate::rig::{App, Rig, Screen, Signal};

/// Shows its size, at once and after each change.
const SIZES: &str = "show() { printf '\\033[H\\033[2Jsize %s;' \"$(stty size)\"; }; trap show WINCH; show
while :; do sleep 600 & wait; kill $!; done";

pub fn demo(rig: &Rig, args: &[&str]) -> App {
    rig.clone().env("PS1", "$ ").start(&[&["--agent", "demo"], args].concat())
}

fn wait_running(app: &App, count: usize) -> Screen {
    app.wait_until(&format!("{count} panes run"), |screen| screen.count("running") == count)
}

#[test]
fn the_picker_offers_what_is_installed_and_an_empty_pane_starts_nothing() {
    let rig = Rig::new(120, 24)
        .config("return { launchers = { greet = { title = 'Greeter', command = { 'greet' }, env = { WHO = 'Ada' } } } }")
        .program("claude", "true")
        .program("greet", "echo hello $WHO; exit 3")
        .only_programs(&["sh"]);
    let app = demo(&rig, &[]);
    app.submit("/layout three").wait_for("2 Empty");
    assert!(app.processes().iter().all(|process| process.command.contains("dtui --agent")));

    let picker = app.press("enter").wait_for("Greeter");
    assert!(picker.contains("Shell") && picker.contains("Claude Code") && !picker.contains("Codex"));
    app.press("down down enter").wait_for("exit 3");
    app.wait_for("hello Ada");

    app.press("ctrl-] 0 ctrl-p").submit("Open shell").wait_for("2 Shell");
    app.wait_for("│$");
    app.submit("echo $((6 * 7))").wait_for("42");
    let picker = |screen: &Screen| screen.region((60, 1), (60, 22)).to_string();
    assert_snapshot!("picker", app.wait_for_snapshot("snapshots/e2e__panes__picker", picker));

    app.press("ctrl-] 0").submit("/terminal codex").wait_for("codex is not on PATH");
}

#[test]
fn every_change_of_layout_resizes_the_real_pty() {
    let app = demo(&Rig::new(81, 24).program("sizes", SIZES), &["--pane", "sizes"]);
    app.wait_for("size 21 40;");
    app.drag((40, 5), (30, 5)).wait_for("size 21 50;");
    app.press("ctrl-] shift-right").wait_for("size 21 48;");
    app.click((32, 5)).click((32, 5)).wait_for("size 21 40;");
    app.press("ctrl-] z").wait_for("size 21 81;");
    app.press("ctrl-] z ctrl-] s").wait_for("size 10 40;");
    app.drag((60, 12), (60, 16)).wait_for("size 14 40;");
    app.press("ctrl-] x").wait_for("size 21 40;");
    app.press("ctrl-] v").wait_for("size 21 19;");
    app.press("ctrl-] 0").submit("/layout stacked").wait_for("size 10 81;");
    app.resize(1, 1).resize(22, 6).resize(100, 30).wait_for("size 13 100;");
}

#[test]
fn hiding_switching_and_reloading_keep_the_process_and_its_exact_screen() {
    let paint = r"trap 'echo resized' WINCH; printf '\033[1;35m宽\033[m\033[5;9Hpainted'; while :; do read line; done";
    let app = demo(&Rig::new(121, 24).program("paint", paint), &["--pane", "paint"]);
    let pane = |screen: Screen| screen.region((61, 2), (60, 21)).styled();
    let before = pane(app.wait_for("painted"));
    let process = app.wait_for_process("bin/paint").id;

    app.press("ctrl-] h").wait_gone("painted");
    app.wait_for("1 hidden");
    assert_eq!(pane(app.press("ctrl-] h").wait_for("painted")), before);

    app.press("ctrl-] 0").submit("/new").wait_gone("painted");
    assert_eq!(pane(app.press("ctrl-p").submit("Previous tab").wait_for("painted")), before);

    app.paste("a draft\nthat grows\nby three lines");
    app.save("init.lua", "return { status = { mine = { view = function() return 'reloaded' end } } }");
    assert_eq!(pane(app.wait_for("reloaded")), before);
    assert_eq!(app.wait_for_process("bin/paint").id, process);
}

#[test]
fn twelve_panes_run_a_thirteenth_is_refused_and_a_smaller_layout_ends_none() {
    let commands: Vec<_> = (1..=12).map(|number| format!("echo $(({number} * 101)); exec cat")).collect();
    let panes = commands.iter().flat_map(|command| ["--pane", command]);
    let app = demo(&Rig::new(200, 40), &["--layout", "twelve"].into_iter().chain(panes).collect::<Vec<_>>());
    wait_running(&app, 12);
    app.wait_until("all have printed", |screen| {
        (1..=12).all(|number| screen.contains(&(number * 101).to_string()))
    });
    let tiles = |screen: &Screen| screen.region((20, 1), (60, 22)).to_string();
    assert_snapshot!("twelve", app.resize(80, 24).wait_for_snapshot("snapshots/e2e__panes__twelve", tiles));
    app.resize(200, 40);
    app.press("ctrl-] c").wait_for("at most twelve panes");

    app.press("ctrl-] 0").submit("/layout six");
    wait_running(&app, 6);
    app.wait_for("6 hidden");
    app.press("ctrl-] 9").wait_for("909");
    assert_eq!(app.processes().iter().filter(|process| process.command == "cat").count(), 12);
}

#[test]
fn closing_and_quitting_end_every_process_and_quitting_asks_first() {
    let stubborn = "trap '' HUP TERM; (setsid sleep $1 &); sleep $(($1 + 1)) & echo stubborn $1; wait";
    let polite = "trap 'echo saved > saved; exit' HUP; echo polite; sleep 900 & wait";
    let rig = Rig::new(160, 30).program("stubborn", stubborn).program("editor", polite);
    let app = demo(&rig, &["--pane", "stubborn 700", "--pane", "stubborn 800", "--pane", "editor"]);
    for seconds in [700, 701, 800, 801, 900] {
        app.wait_for_process(&format!("sleep {seconds}"));
    }

    app.press("ctrl-] x");
    app.wait_process_gone("sleep 70");
    app.wait_for_process("sleep 800");

    app.press("ctrl-] 0").submit("/exit").wait_for("They will be ended");
    app.press("enter").wait_gone("They will be ended");
    wait_running(&app, 2);
    app.submit("/exit").wait_for("They will be ended");
    assert_eq!(app.press("down enter").wait_exit(), 0);
    assert_eq!(app.read("saved"), "saved\n");
    app.assert_restored();
    app.assert_no_process_left();

    let app = demo(&rig, &["--pane", "stubborn 600"]);
    app.wait_for_process("sleep 601");
    assert_eq!(app.signal(Signal::TERM).wait_exit(), 143);
    app.assert_no_process_left();
}

#[test]
fn scrollback_can_be_searched_copied_and_sent_to_the_composer() {
    let long = "a line with a needle that is much too long for this narrow pane";
    let rig = Rig::new(81, 24).program("fill", &format!("echo '{long}'; seq 1000 1200; exec cat"));
    let app = demo(&rig, &["--pane", "fill"]);
    app.wait_for("1200");
    app.wheel((60, 10), -2).wait_for("scrollback 6");

    app.press("ctrl-] /").submit("haystack").wait_for("No match");
    app.press("/").submit("needle").wait_for("a needle");
    app.press("V y");
    assert_eq!(app.wait_for_copy(), format!("{long}\n"));

    let (column, row) = app.wait_for("1200").find("1199");
    app.drag((column, row), (column + 3, row + 1));
    assert_eq!(app.wait_for_copy(), "1199\n1200");
    app.press("ctrl-] a").wait_for("› 1199");
}

#[test]
fn a_bell_is_a_badge_until_the_pane_is_looked_at() {
    let rig = Rig::new(121, 24).program("ring", r"echo armed; cat gate; printf '\a'; exec cat");
    crate::rig::tools::succeed(&mut rig.command("mkfifo", &["gate"]));
    let app = demo(&rig, &["--pane", "ring"]);
    app.wait_for("armed");
    app.press("ctrl-] h").wait_for("1 hidden");
    std::fs::write(app.path("gate"), "").unwrap();
    app.wait_for("1 hidden, bell");
    app.press("ctrl-] h").wait_gone("bell");
}

#[test]
fn keys_in_a_pane_never_answer_an_approval() {
    let app = demo(&Rig::new(161, 24), &["--pane", "cat"]);
    wait_running(&app, 1);
    app.press("ctrl-] 0").submit("approve").wait_for_ask("rm -r build");
    app.press("ctrl-] 1").wait_for("once you leave the pane");
    app.press("y enter").wait_until("the pane has echoed it", |screen| screen.count("│y") == 2);
    app.click((5, 5)).wait_gone("once you");
    app.press("n").wait_for("You rejected it.");
}

#[test]
fn inline_mode_borrows_the_screen_for_panes_and_closing_a_tab_asks_first() {
    let app = demo(&Rig::new(120, 24).config("return { inline = true }"), &[]);
    app.submit("/tab").submit("/terminal exec sleep 600");
    wait_running(&app, 1);
    assert!(app.inspect(vt100::Screen::alternate_screen));
    app.press("ctrl-] 0").submit("/close").wait_for("They will be ended");
    app.press("down enter").wait_process_gone("sleep 600");
    app.wait_until("it is inline again", |_| !app.inspect(vt100::Screen::alternate_screen));
}

#[test]
fn a_mistake_in_a_layout_or_launcher_is_named() {
    let config = "return {
      pane_layouts = { a = { columns = { 'pane', 'pane' } }, b = { rows = { 'conversation', 'pane', { colums = {} } } } },
      launchers = { c = { comand = { 'top' } } },
    }";
    let checked = Rig::new(80, 24).config(config).run(&["config", "check"]);
    let printed = checked.stdout + &checked.stderr;
    assert_ne!(checked.code, 0);
    for mistake in ["\"conversation\" exactly once", "colums", "comand"] {
        assert!(printed.contains(mistake), "{printed}");
    }
}

#[test]
fn the_conversation_and_a_quiet_pane_go_on_beside_floods() {
    let flood = "yes \"$(printf '\\033[38;5;42mflood')\"";
    let app = demo(&Rig::new(160, 40), &["--pane", "cat", "--pane", flood, "--pane", flood]);
    app.wait_until("both flood", |screen| screen.count("flood") > 20);
    app.type_text("still quiet").wait_for("still quiet");
    app.press("ctrl-] 0").submit("markdown").wait_for("safe to repeat.");
}
