//! dtui's manners towards the terminal: it reads it right, and gives back everything it took.

use std::os::unix::fs::PermissionsExt;

use crate::rig::{App, Process, Profile, Rig, Signal, eventually};

const READY: &str = "Ask anything";
const WAITING: &str = "Waiting until you steer";

pub fn ready(rig: &Rig) -> App {
    let app = rig.demo();
    app.wait_for(READY);
    app
}

/// dtui's two processes: the one that the shell knows as the job, and the engine.
pub fn job_and_engine(rig: &Rig) -> (Process, Process) {
    let dtui = rig.processes().into_iter().filter(|process| process.command.contains("dtui --agent"));
    let dtui: Vec<_> = dtui.collect();
    let is_engine = |process: &&Process| dtui.iter().any(|other| other.id.to_string() == status(process, 1));
    let job = dtui.iter().find(|process| !is_engine(process));
    (job.unwrap().clone(), dtui.iter().find(is_engine).unwrap().clone())
}

/// A field of `/proc/ID/stat` after the name: 0 is the state and 1 the parent.
pub fn status(process: &Process, field: usize) -> String {
    let stat = std::fs::read_to_string(format!("/proc/{}/stat", process.id)).unwrap();
    stat.rsplit_once(") ").unwrap().1.split(' ').nth(field).unwrap().to_owned()
}

#[test]
fn quitting_and_signals_leave_the_terminal_as_it_was() {
    for profile in [Profile::Modern, Profile::Legacy, Profile::Silent] {
        let app = ready(&Rig::new(80, 24).terminal(profile));
        assert_ne!(app.terminal_changes(), [""; 0]);
        app.quit();
        app.assert_restored();
    }
    for (signal, code) in [(Signal::TERM, 143), (Signal::INT, 130), (Signal::HUP, 129), (Signal::QUIT, 131)] {
        let app = ready(&Rig::new(80, 24));
        app.submit("wait").wait_for(WAITING);
        assert_eq!(app.signal(signal).wait_exit(), code);
        app.assert_restored();
        app.assert_no_process_left();
    }
}

#[test]
fn an_error_at_start_is_printed_on_a_restored_terminal() {
    let app = Rig::new(80, 24).start(&["--agent", "demo", "--resume", "no-such-session"]);
    assert_eq!(app.wait_exit(), 1);
    assert!(app.screen().contains("No such session"), "{:?}", app.screen());
    app.assert_restored();
}

#[test]
fn killing_either_process_ends_both_and_restores_the_terminal() {
    let app = ready(&Rig::new(80, 24));
    job_and_engine(&app).1.signal(Signal::KILL);
    assert_eq!(app.wait_exit(), 137);
    app.assert_restored();
    assert!(app.screen().contains("SIGKILL"));

    let shell = Rig::new(80, 24).shell();
    shell.submit("dtui --agent demo").wait_for(READY);
    shell.wait_for("shift-enter");
    job_and_engine(&shell).0.signal(Signal::KILL);
    shell.wait_process_gone("--agent");
    shell.submit("echo status $?").wait_for("status 137");
    assert!(!shell.inspect(vt100::Screen::alternate_screen));
}

#[test]
fn ctrl_z_mid_turn_leaves_the_shell_undisturbed_and_fg_repaints_the_draft() {
    let shell = Rig::new(80, 24).shell();
    shell.submit("dtui --agent demo").wait_for(READY);
    shell.submit("wait").wait_for(WAITING);
    shell.type_text("half a thought").press("ctrl-z").wait_for("Stopped");
    let (job, _) = job_and_engine(&shell);
    shell.submit("bg; echo sent $((1 + 1))").wait_for("sent 2");
    eventually("the job stops again, for want of the terminal", || status(&job, 0) == "T");
    shell.take_output();
    shell.resize(70, 20).submit("echo typed $((2 + 2))").wait_for("typed 4");
    assert!(!shell.output().contains("\x1b[?2026"), "dtui drew over the shell");
    let screen = shell.submit("fg").wait_for("half a thought");
    assert!(screen.contains(WAITING) && !screen.contains("echo"));

    shell.press("ctrl-z").wait_for("typed 4");
    shell.submit("kill %1").wait_process_gone("--agent");
}

#[test]
fn a_job_that_is_stopped_outright_steals_no_keys_from_the_shell() {
    let shell = Rig::new(80, 24).shell();
    shell.submit("dtui --agent demo").wait_for(READY);
    shell.type_text("draft").wait_for("draft");
    job_and_engine(&shell).0.signal(Signal::STOP);
    shell.wait_for_output("Stopped");
    shell.submit("echo typed $((2 + 2))").wait_for_output("typed 4");
    shell.submit("fg").wait_gone("Stopped");
    shell.type_text(" goes on").wait_for("draft goes on");
}

#[test]
fn a_closed_terminal_ends_dtui_even_with_the_hangup_signal_ignored() {
    let rig = Rig::new(80, 24);
    // The shell leads the session and stays, so no signal reaches dtui at all.
    let app = rig.spawn("sh", &["-c", "trap '' HUP; dtui --agent demo; echo $? > status"]);
    app.wait_for(READY);
    app.submit("wait").wait_for(WAITING);
    app.hang_up();
    assert_eq!(rig.wait_for_file("status", "\n"), "129\n");
    rig.assert_no_process_left();
}

#[test]
fn a_child_of_the_agent_that_ignores_sigterm_is_gone_after_quitting() {
    let app = Rig::new(80, 24).start(&[]);
    let command = r#"{"command": "trap '' TERM; sleep 4321 & wait", "description": "Linger"}"#;
    app.model().on("linger", &format!("tool bash {command}"));
    app.wait_for(READY);
    app.submit("linger");
    eventually("the child runs", || app.processes().iter().any(|process| process.command == "sleep 4321"));
    assert!(app.quit().contains("--resume"));
    app.assert_no_process_left();
}

#[test]
fn an_editor_has_the_terminal_and_all_that_is_typed_to_itself() {
    let script = r#"stty raw -echo; printf 'editing'; head -c 200 < /dev/tty > "$1"; stty sane"#;
    let app = ready(&Rig::new(80, 24).program("editor", script).env("EDITOR", "editor"));
    app.press("ctrl-x ctrl-e").wait_for("editing");
    assert_eq!(app.terminal_changes(), ["tty settings"]);
    for _ in 0..20 {
        app.type_text("xxxxxxxxx!");
    }
    let screen = app.wait_for("xxxxxxxxx!");
    assert_eq!((screen.count("!"), screen.text().matches('x').count()), (20, 180), "{screen:?}");
}

#[test]
fn a_late_and_split_reply_sets_the_theme_and_leaves_the_draft_alone() {
    let app = ready(&Rig::new(80, 24).terminal(Profile::Silent));
    let dark = app.type_text("draft").wait_for("draft").styled();
    for part in ["\x1b]1", "1;rgb:ffff/", "ffff/ffff\x1b", "\\"] {
        app.type_text(part);
    }
    app.wait_until("the light theme shows", |screen| screen.styled() != dark);
    assert!(!app.type_text("ed").wait_for("drafted").contains("rgb"));
}

#[test]
fn each_newline_key_adds_a_line_and_the_hint_names_one_that_works() {
    let app = ready(&Rig::new(80, 24));
    app.wait_until("Shift-Enter is hinted", |screen| screen.contains("shift-enter"));
    for (word, key) in [("one", "\x1b[13;2u"), ("two", "\x1b[27;2;13~"), ("three", "\x1b\r"), ("four", "\n")]
    {
        app.type_text(word).type_text(key);
    }
    let screen = app.type_text("five").wait_for("five");
    let rows = ["one", "two", "three", "four", "five"].map(|word| screen.find(&format!(" {word} ")).1);
    assert!(rows.windows(2).all(|pair| pair[1] == pair[0] + 1), "{screen:?}");

    let tmux = Rig::new(80, 24).tmux("dtui --agent demo");
    let screen = tmux.wait_for("Start a new line");
    let hint = screen.line_with("Start a new line");
    assert!(hint.contains("ctrl-j") || hint.contains("alt-enter"), "{hint}");
}

#[test]
fn keys_typed_before_the_first_frame_are_kept_and_a_scripted_enter_sends() {
    let rig = Rig::new(80, 24);
    let app = rig.spawn("sh", &["-c", "until [ -e go ]; do sleep 0.05; done; exec dtui --agent demo"]);
    app.send("early\r").wait_for("early");
    rig.write("go", "");
    app.wait_for("Echo: early");

    let tmux = rig.tmux("dtui --agent demo");
    tmux.wait_for(READY);
    tmux.press("scripted Enter").wait_for("Echo: scripted");
}

#[test]
fn a_stuck_terminal_loses_frames_but_no_keys() {
    let app = ready(&Rig::new(200, 60).env("DSH_TUI_INPUT_LOG", "input.log"));
    app.submit("markdown").wait_for("safe to repeat.");
    app.stall(true).take_output();
    for _ in 0..150 {
        app.press("ctrl-l");
    }
    app.type_text("still heard").wait_for_file("input.log", "still heard");
    app.stall(false).wait_for("still heard");
    assert!(app.output().matches("safe to repeat.").count() < 50);
    assert_eq!(app.path("input.log").metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn the_input_log_leaves_out_a_key_that_is_typed_masked() {
    let app =
        Rig::new(80, 24).without_env("DEEPSEEK_API_KEY").env("DSH_TUI_INPUT_LOG", "input.log").start(&[]);
    app.wait_for("Enter a key");
    app.press("enter").wait_for("Paste your key");
    app.type_text("sk-secret").settled();
    app.press("ctrl-c").wait_gone("Paste your key");
    app.type_text("public");
    assert!(!app.wait_for_file("input.log", "public").contains("secret"));
}

#[test]
fn ctrl_l_and_any_resize_repaint_without_clearing() {
    let app = ready(&Rig::new(80, 24));
    app.submit("diff").wait_for("The delay is capped.");
    let before = app.settled().text();
    for (columns, rows) in [(22, 6), (1, 1), (300, 2), (2, 90)] {
        app.take_output();
        app.resize(columns, rows).wait_until("a frame is drawn", |_| !app.output().is_empty());
        assert!(!app.output().contains("\x1b[2J"));
    }
    app.resize(80, 24).wait_until("the first screen returns", |screen| screen.text() == before);
    app.settled();
    app.take_output();
    app.press("ctrl-l").wait_for_output("The delay is capped.");
    assert!(!app.output().contains("\x1b[2J"));
}

#[test]
fn the_cursor_can_be_turned_off() {
    let app = ready(&Rig::new(80, 24).env("DSH_TUI_CURSOR", "off"));
    assert_eq!(app.type_text("abc").wait_for("abc").cursor(), None);
}

#[test]
fn the_title_follows_the_session_and_tmux_gets_its_own_back() {
    let tmux = Rig::new(80, 24).tmux(r"printf '\033]2;before\033\\'; dtui --agent demo; echo over; sh");
    tmux.wait_for(READY);
    eventually("the title is set", || tmux.format("#{pane_title}") == "project · dtui");
    tmux.press("approve Enter");
    eventually("the title calls", || tmux.format("#{pane_title}").starts_with("Needs you"));
    tmux.press("C-c").wait_until("the turn ends", |_| !tmux.format("#{pane_title}").starts_with("Needs you"));
    tmux.press("/exit Enter").wait_for("over");
    assert_eq!(tmux.format("#{pane_title}"), "before");
}

#[test]
fn each_event_alerts_once_and_only_while_the_window_is_not_focused() {
    let app = ready(&Rig::new(80, 24));
    app.focus(true).submit("watched").wait_for("Echo: watched");
    app.settled();
    assert_eq!(app.bells(), 0);
    app.focus(false).submit("away").wait_for_output("\x1b]9;dtui: Done");
    app.submit("approve").wait_for_output("\x1b]9;dtui: Needs you");
    app.press("ctrl-c").wait_for("Interrupted");
    app.settled();
    assert_eq!((app.bells(), app.output().matches("\x1b]9;").count()), (2, 2));
}

#[test]
fn an_approval_flags_a_background_tmux_window() {
    let tmux = Rig::new(80, 24).tmux("dtui --agent demo");
    tmux.wait_for(READY);
    tmux.run(&["new-window", "sh"]);
    let flag = || tmux.run(&["display-message", "-p", "-t", ":0", "#{window_bell_flag}"]);
    assert_eq!(flag(), "0\n");
    tmux.run(&["send-keys", "-t", ":0", "approve", "Enter"]);
    eventually("the window is flagged", || flag() == "1\n");
}

#[test]
fn a_copy_reaches_tmux_and_one_that_cannot_be_confirmed_is_not_called_a_success() {
    let tmux = Rig::new(80, 24).tmux("dtui --agent demo");
    let outside = tmux.attach();
    outside.wait_for(READY);
    tmux.type_text("for tmux").press("M-a M-w").wait_for("Copied to tmux");
    assert_eq!(tmux.run(&["show-buffer"]), "for tmux");
    assert_eq!(outside.wait_for_copy(), "for tmux");

    let app = ready(&Rig::new(80, 24).env("SSH_TTY", "/dev/pts/9"));
    app.type_text("far away").press("alt-a alt-w");
    assert_eq!(app.wait_for_copy(), "far away");
    assert!(!app.wait_for("Sent to the terminal").contains("Copied"));
}

#[test]
fn all_text_is_readable_on_a_white_background() {
    let app = ready(&Rig::new(100, 70).terminal(Profile::Light));
    for (prompt, end) in [("markdown", "safe to repeat."), ("diff", "is capped."), ("approve", "rm -r build")]
    {
        app.submit(prompt).wait_for(end);
    }
    let screen = app.wait_for_ask("Run this command?");
    let luminance = |color, default: f64| match color {
        vt100::Color::Rgb(red, green, blue) => {
            let linear = |channel: u8| (f64::from(channel) / 255.0).powf(2.2);
            0.2126 * linear(red) + 0.7152 * linear(green) + 0.0722 * linear(blue)
        }
        vt100::Color::Idx(7 | 11 | 14 | 15) => 0.8,
        vt100::Color::Idx(_) => 0.15,
        vt100::Color::Default => default,
    };
    for at in (0..100).flat_map(|column| (0..70).map(move |row| (column, row))) {
        let cell = screen.cell(at);
        let (ink, paper) = (luminance(cell.fgcolor(), 0.0) + 0.05, luminance(cell.bgcolor(), 1.0) + 0.05);
        let is_text = cell.contents().chars().any(char::is_alphanumeric);
        assert!(!is_text || ink.max(paper) / ink.min(paper) >= 3.0, "{at:?} is faint\n{}", screen.styled());
    }
}

#[test]
fn without_colour_running_failed_added_and_removed_can_be_told_apart() {
    let app = ready(&Rig::new(80, 50).env("NO_COLOR", "1"));
    app.submit("diff").wait_for("The delay is capped.");
    app.submit("approve").wait_for("rm -r build");
    let mark = |screen: &crate::rig::Screen| screen.line_with("rm -r build").trim().chars().next().unwrap();
    let running = mark(&app.screen());
    app.press("ctrl-c").wait_for("Interrupted");
    let screen = app.settled();
    assert!(mark(&screen) == '✗' && running != '✗', "{screen:?}");
    let has_sign =
        |sign| screen.lines().iter().any(|line| line.split_whitespace().take(3).any(|word| word == sign));
    assert!(has_sign("+") && has_sign("-"), "{screen:?}");
    assert!(!screen.styled().contains("fg=") && !screen.styled().contains("bg="));
}

#[test]
fn altgr_types_its_character_in_windows_terminal_and_the_config_overrules_either_way() {
    let has_protocol = |app: &App| app.terminal_changes().contains(&"kitty keyboard".to_owned());
    // Over ssh no variable tells which terminal it is, but its attributes do.
    let app = ready(&Rig::new(80, 24));
    app.wait_for("shift-enter");
    app.send("\x1b[?61;4;6;7;14;21;22;23;24;28;32;42;52c").wait_gone("shift-enter");
    // AltGr-Q on a German keyboard, as that terminal sends it.
    app.send(if has_protocol(&app) { "me\x1b[113;3uhome" } else { "me@home" }).wait_for("me@home");
    app.save("init.lua", "return { keyboard_protocol = true }");
    app.wait_for("shift-enter");
    assert!(has_protocol(&app));

    for rig in [
        Rig::new(80, 24).env("WT_SESSION", "1"),
        Rig::new(80, 24).config("return { keyboard_protocol = false }"),
    ] {
        let app = ready(&rig);
        app.quit();
        assert!(!app.output().contains("\x1b[>5u") && !app.output().contains("\x1b[>4;2m"));
    }
}

#[test]
fn a_terminal_that_draws_ambiguous_characters_wide_is_detected_or_configured() {
    let detected = ready(&Rig::new(60, 24).terminal(Profile::Silent));
    detected.wait_for_output("▽\x1b[6n");
    detected.send("\x1b[1;3R").wait_gone("─");
    for app in [detected, ready(&Rig::new(60, 24).config("return { ambiguous_width = 2 }"))] {
        // The test's own terminal draws them narrow, so each is followed by the cell that was left for it.
        let screen = app.paste(&format!("{}zzz", "·→●…".repeat(8))).wait_for("zzz");
        assert!(screen.contains("· → ● … ·") && screen.count("●") == 8, "{screen:?}");
        assert!(!screen.contains("─") && screen.contains("----"), "{screen:?}");
        app.wait_until("the caret follows the text", |screen| {
            let (column, row) = screen.find("zzz");
            screen.cursor() == Some((column + 3, row))
        });
    }
}
