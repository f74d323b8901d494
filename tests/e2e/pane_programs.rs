//! A program in a pane behaves as in a good terminal. tmux, given the same input, is the second opinion.

use std::process::Command;

use crate::panes::demo;
use crate::rig::{App, Rig, Screen, Tmux, poll, tools};

const CODEX_VERSION: &str = "0.177.4";
/// In a terminal of 161x27, the one pane is 80x24 and starts here.
const CORNER: (u16, u16) = (81, 2);

fn pane(screen: &Screen) -> Screen {
    screen.region(CORNER, (80, 24))
}

fn rig() -> Rig {
    Rig::new(161, 27)
}

struct Both {
    app: App,
    tmux: Tmux,
}

impl Both {
    /// Both say that they are the same terminal, so the program sends both the same bytes.
    fn run(rig: &Rig, command: &str) -> Self {
        tools::require(command.split(' ').next().unwrap());
        let command = format!("env -u TMUX -u TERM_PROGRAM TERM=xterm-256color {command}");
        Self { app: demo(rig, &["--pane", &command]), tmux: rig.clone().sized(80, 24).tmux(&command) }
    }

    /// The same keys, by the rig's names and by tmux's.
    fn press(&self, ours: &str, theirs: &str) -> &Self {
        self.app.press(ours);
        self.tmux.press(theirs);
        self
    }

    fn submit(&self, text: &str) -> &Self {
        self.app.submit(text);
        self.tmux.type_text(text).press("Enter");
        self
    }

    /// Waits until both show `text`, with the same cells, styles and cursor.
    #[track_caller]
    fn agree_on(&self, text: &str) {
        // tmux's capture leaves out the colour of erased cells at the end of a row.
        let erased = regex::Regex::new(r"(?m) *(‹bg=\w+\| +›)+$").unwrap();
        self.agree(text, |screen| {
            format!("{}\ncursor {:?}", erased.replace_all(&screen.styled(), ""), screen.cursor())
        });
    }

    #[track_caller]
    fn agree(&self, text: &str, view: impl Fn(&Screen) -> String) {
        self.tmux.wait_for(text);
        self.app.wait_until(&format!("the pane shows {text:?}"), |screen| pane(screen).contains(text));
        let views = || (view(&pane(&self.app.screen())), view(&self.tmux.screen()));
        if poll(|| Some(views()).filter(|(ours, theirs)| ours == theirs)).is_none() {
            let (ours, theirs) = views();
            panic!("the pane shows\n{ours}\nand tmux shows\n{theirs}");
        }
    }
}

#[test]
fn vim_draws_as_it_does_in_tmux_and_takes_the_mouse_and_a_paste() {
    let source: String = (1..=60).map(|line| format!("\tlet x{line} = \"宽 {line}\"; // note\n")).collect();
    let options =
        "set nocp number mouse=a ttymouse=sgr autoindent bg=dark noswapfile shortmess+=F | syntax on";
    let both = Both::run(&rig().file("a.rs", source).file("vimrc", options), "vim -u vimrc -i NONE a.rs");
    both.agree_on("x23");
    both.press("ctrl-d ctrl-d down down V j", "C-d C-d Down Down V j").agree_on("VISUAL");
    both.press("d", "d").submit(":vsplit").submit(":echo 'split' . 2").agree_on("split2");
    both.press("G o é", "G o é").agree_on("INSERT");

    let app = &both.app;
    app.press("esc").submit(":only").wait_gone("a.rs [+]");
    app.click_on("x59").press("c c").paste("  one\n  two").press("esc").submit(":wq").wait_for("exit 0");
    assert!(app.read("a.rs").contains("  one\n  two\n\tlet x60"), "{}", app.read("a.rs"));
}

#[test]
fn less_draws_as_it_does_in_tmux_and_scrolls_with_the_wheel() {
    let text: String = (1..=200)
        .map(|line| format!("\x1b[3{}mline {line}\x1b[m {}\n", line % 7 + 1, "漢字".repeat(line % 30)))
        .collect();
    let both = Both::run(&rig().file("a.txt", text), "less -R a.txt");
    both.agree_on("line 20");
    both.press("space pagedown up", "Space NPage Up").agree_on("line 45");
    both.submit("/line 150").agree_on("line 160");
    both.app.wheel((100, 10), -1).wait_for("line 149");
}

#[test]
fn htop_draws_as_it_does_in_tmux() {
    // No meters, and only columns that stay the same.
    let settings = "fields=0 1\nheader_layout=two_50_50\ncolumn_meters_0=Hostname\ncolumn_meter_modes_0=2\n\
                    column_meters_1=Blank\ncolumn_meter_modes_1=2\nsort_key=0\n";
    let rig = rig().file("~/.config/htop/htoprc", settings);
    let watched = rig.spawn("sleep", &["600"]);
    let both = Both::run(&rig, &format!("htop --pid {}", watched.id()));
    both.agree_on("sleep 600");
    both.press("f2", "F2").agree_on("Display options");
    both.press("down down", "Down Down").agree_on("Available meters");
    both.press("f10", "F10").agree_on("sleep 600");
    both.app.click_on("F10Quit").wait_for("exit 0");
}

#[test]
fn tmux_draws_as_it_does_in_tmux_and_its_server_ends_with_the_pane() {
    let config = "set -g status-right ''\nset -g automatic-rename off\nset -g default-command 'PS1=\"in> \" exec sh'\n";
    let both =
        Both::run(&rig().file("tmux.conf", config), "tmux -f tmux.conf -S \"$TMPDIR/$$\" new -n first");
    both.agree_on("in>");
    both.press("ctrl-b %", "C-b %").agree_on("│in>");
    both.submit("seq 40; printf '\\033[1;4;32m宽%s\\033[m\\n' done").agree_on("宽done");
    both.press("ctrl-b z", "C-b z").agree_on("first*Z");

    let servers = || {
        both.app.processes().iter().filter(|process| process.command.starts_with("tmux -f tmux.conf")).count()
    };
    assert_eq!(servers(), 4);
    both.app.press("ctrl-] x");
    crate::rig::eventually("the pane's client and server have gone", || servers() == 2);
}

#[test]
fn codex_reaches_its_login_screen_as_it_does_in_tmux_with_private_state() {
    let installed = tools::installed(&format!("codex-{CODEX_VERSION}"), |folder| {
        let mut npm = Command::new(tools::require("npm"));
        npm.args(["install", "--no-audit", "--no-fund", "--prefix"]).arg(folder);
        tools::succeed(npm.arg(format!("@openai/codex@{CODEX_VERSION}")));
    });
    let off = [
        "check_for_update_on_startup",
        "analytics.enabled",
        "feedback.enabled",
        "tui.animations",
        "features.api_key_model_discovery",
        "features.daemon_updates",
        "features.in_app_updates",
        "features.apps",
        "features.plugins",
        "features.remote_plugin",
    ];
    let offline = off.map(|setting| format!("-c {setting}=false")).join(" ");
    // The sandbox hides /tmp, where the build folder may be.
    let rig = rig();
    tools::succeed(Command::new("cp").arg("-a").arg(installed).arg(rig.path("~/npm")));
    let codex = rig.path("~/npm/node_modules/.bin/codex");
    // Should it still try to reach anything, that stays on this machine.
    let proxies = format!("HTTPS_PROXY={0} HTTP_PROXY={0}", rig.model().url());
    let script =
        format!("{proxies} exec '{}' --no-daemon -c otel.metrics_exporter=none {offline}", codex.display());
    let rig = rig.program("codex", &script).file("~/.codex/auth.json", r#"{"OPENAI_API_KEY": "dummy"}"#);
    let theirs = rig.write("~/theirs/config.toml", "").with_file_name("");
    let tmux = rig.clone().sized(80, 24).env("CODEX_HOME", theirs).tmux("codex");
    let app = rig.start(&[]);
    app.submit("/terminal").wait_for("Codex");
    app.press("down enter");

    // Its colours follow the background, which tmux does not tell it.
    let both = Both { app, tmux };
    both.agree("Sign in with ChatGPT", Screen::text);
    both.press("down", "Down").agree("> 2.", Screen::text);
    assert!(both.app.screen().line_with("1 Codex").contains("─ confined"));
    assert!(std::fs::read_dir(rig.path(".dsh-terminal/codex")).unwrap().count() > 0);
    assert!(!rig.path(".dsh-terminal/codex/auth.json").exists());
}

/// Sends `setup` to its terminal, then shows and stores every byte that it reads.
fn recorder(rig: Rig, setup: &str) -> App {
    let script = format!("stty raw -echo; printf '{setup}listening '; exec cat > typed");
    let app = demo(&rig.program("record", &script), &["--pane", "record"]);
    app.wait_for("listening");
    app
}

#[test]
fn every_key_but_the_prefix_goes_to_the_program() {
    let app = recorder(rig(), "");
    app.press("ctrl-c ctrl-z ctrl-p ctrl-s esc shift-enter f1 alt-x up ctrl-] ctrl-]")
        .paste("a\nb")
        .click((90, 5));
    let bytes = "\x03\x1a\x10\x13\x1b\r\x1bOP\x1bx\x1b[A\x1da\rb";
    assert_eq!(app.type_text(".").wait_for_file("typed", "."), format!("{bytes}."));

    let rebound = "return { keys = { global = { ['ctrl-]'] = false, ['ctrl-t'] = 'pane.prefix' } } }";
    let app = recorder(rig().config(rebound), "");
    app.press("ctrl-] ctrl-t").wait_for("Zoom pane");
    app.press("z").wait_for("zoomed");
    assert_eq!(app.type_text(".").wait_for_file("typed", "."), "\x1d.");
}

#[test]
fn a_program_gets_the_modes_that_it_asks_for() {
    let app = recorder(rig(), r"\033[>1u\033[?2004;1004;1003;1006h\033[6 q\033[6n\033[c");
    app.wait_for_file("typed", "c");
    app.wait_until("the cursor is a bar", |_| {
        app.inspect(|screen| screen.cursor_style() == vt100::CursorStyle::SteadyVerticalBar)
    });
    assert_eq!(app.inspect(vt100::Screen::mouse_protocol_mode), vt100::MouseProtocolMode::AnyMotion);
    app.press("shift-enter esc").paste("a\nb").mouse(35, (83, 4), true).drag((81, 2), (10, 3));
    app.focus(false).focus(true).press("ctrl-] 0");
    let expected = [
        "\x1b[1;1R\x1b[?6c",
        "\x1b[13;2u\x1b[27u\x1b[200~a\rb\x1b[201~",
        "\x1b[<35;3;3M\x1b[<0;1;1M\x1b[<32;1;2M\x1b[<0;1;2m",
        "\x1b[O\x1b[I\x1b[O",
    ];
    assert_eq!(app.wait_for_file("typed", expected[3]), expected.concat());
    app.wait_until("the cursor is the user's", |_| {
        app.inspect(|screen| screen.cursor_style() == vt100::CursorStyle::Default)
    });

    app.press("ctrl-] 1").signal(crate::rig::Signal::TERM).wait_exit();
    app.assert_restored();
}

#[test]
fn a_program_reaches_neither_the_clipboard_nor_the_outer_terminal() {
    let setup = r"\033]52;c;?\007\033]52;c;c2VjcmV0\007\033]0;named\007\033]9;alert\007\033Ptmux;\033\033]2;through\007\033\\\033_Gimage\033\\\033]8;;file:///link\007\033[5n";
    let app = recorder(rig(), setup);
    assert_eq!(app.wait_for_file("typed", "\x1b[0n"), "\x1b[0n");
    let output = app.output();
    for sequence in ["]52", "]0;named", "]2;named", "]9;", "Ptmux", "]2;through", "_Gimage", "file:///link"] {
        assert!(!output.contains(sequence), "{sequence} was passed on");
    }
}
