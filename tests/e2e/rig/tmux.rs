//! A real tmux on a private socket: a host for dtui, and a second opinion on what a program draws.

use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::emulator::Emulator;
use super::{App, Profile, Rig, Screen, poll, tools};

const CONFIG: &str = "\
set -g status off
set -g default-terminal tmux-256color
set -g remain-on-exit on
set -s escape-time 10
set -s set-clipboard on
";

pub struct Tmux {
    rig: Rig,
    socket: PathBuf,
}

impl Rig {
    /// Runs the shell line `command` in a detached tmux of the rig's size. `dtui` is on its `PATH`.
    pub fn tmux(&self, command: &str) -> Tmux {
        static SERVERS: AtomicUsize = AtomicUsize::new(0);
        let socket = self.root().join(format!("run/tmux-{}", SERVERS.fetch_add(1, Ordering::Relaxed)));
        let config = socket.with_extension("conf");
        std::fs::write(&config, CONFIG).unwrap();
        let tmux = Tmux { rig: self.clone(), socket };
        let (columns, rows) = (self.columns.to_string(), self.rows.to_string());
        tmux.run(&[
            "-f",
            config.to_str().unwrap(),
            "new-session",
            "-d",
            "-x",
            &columns,
            "-y",
            &rows,
            command,
        ]);
        tmux
    }
}

impl Tmux {
    /// Runs any tmux command, and returns what it prints.
    #[track_caller]
    pub fn run(&self, args: &[&str]) -> String {
        tools::succeed(self.client().args(args))
    }

    /// Attaches a client in a PTY, so that input and output really pass through tmux.
    pub fn attach(&self) -> App {
        self.rig.spawn("tmux", &["-u", "-S", self.socket.to_str().unwrap(), "attach"])
    }

    /// Presses keys by tmux's names: `press("C-x Enter")`.
    pub fn press(&self, names: &str) -> &Self {
        tools::succeed(self.client().arg("send-keys").args(names.split(' ')));
        self
    }

    pub fn type_text(&self, text: &str) -> &Self {
        self.run(&["send-keys", "-l", "--", text]);
        self
    }

    /// Expands a format, such as `#{window_bell_flag}`.
    pub fn format(&self, format: &str) -> String {
        self.run(&["display-message", "-p", format]).trim_end().to_owned()
    }

    /// The current pane, with its styles and cursor.
    pub fn screen(&self) -> Screen {
        let facts = "#{pane_width} #{pane_height} #{cursor_x} #{cursor_y} #{cursor_flag}";
        let printed = self.run(&["display-message", "-p", facts, ";", "capture-pane", "-p", "-e", "-N"]);
        let mut lines = printed.lines();
        let facts: Vec<u16> = lines.next().unwrap().split(' ').map(|fact| fact.parse().unwrap()).collect();
        let mut emulator = Emulator::new(facts[0], facts[1], Profile::Silent);
        emulator.feed(lines.collect::<Vec<_>>().join("\r\n").as_bytes());
        let shown = if facts[4] == 1 { 'h' } else { 'l' };
        emulator.feed(format!("\x1b[{};{}H\x1b[?25{shown}", facts[3] + 1, facts[2] + 1).as_bytes());
        Screen::capture(emulator.parser.screen(), self.rig.root())
    }

    #[track_caller]
    pub fn wait_until(&self, what: &str, mut holds: impl FnMut(&Screen) -> bool) -> Screen {
        let screen = poll(|| Some(self.screen()).filter(&mut holds));
        screen.unwrap_or_else(|| panic!("gave up waiting until {what} in tmux\n{:?}", self.screen()))
    }

    #[track_caller]
    pub fn wait_for(&self, text: &str) -> Screen {
        self.wait_until(&format!("{text:?} shows"), |screen| screen.contains(text))
    }

    fn client(&self) -> Command {
        let mut tmux = self.rig.command(tools::require("tmux"), &["-u", "-S"]);
        tmux.arg(&self.socket);
        tmux
    }
}

impl Drop for Tmux {
    fn drop(&mut self) {
        self.client().arg("kill-server").output().ok();
    }
}
