//! A program running in a PTY, and the person in front of it.

use std::fs::File;
use std::io::{Read, Write};
use std::ops::Deref;
use std::os::fd::BorrowedFd;
use std::path::PathBuf;
use std::process::Child;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use memchr::memmem;
use parking_lot::{Condvar, Mutex};
use portable_pty::{CommandBuilder, PtySize};
use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, Signal, kill_process};
use rustix::termios::{Winsize, tcgetattr, tcsetwinsize};

use super::emulator::Emulator;
use super::run::exit_code;
use super::{Rig, Screen, keys, poll, stored_snapshot, timeout};

const TICK: Duration = Duration::from_millis(20);
/// The bytes that a slow link delivers in a tick.
const SLOW_BYTES_PER_TICK: usize = 2000;

/// Derefs to its [`Rig`], so `app.save(…)` edits the config and `app.start(…)` launches in the same home.
pub struct App {
    rig: Rig,
    child: Mutex<Child>,
    /// `None` once the terminal has been closed.
    master: Mutex<Option<Arc<File>>>,
    tty: PathBuf,
    settings: String,
    shared: Arc<Shared>,
    reader: Mutex<Option<JoinHandle<()>>>,
}

struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

struct State {
    emulator: Emulator,
    output: Vec<u8>,
    stalled: bool,
    /// Output that was taken and has yet to be shown, while there is a slow link.
    link: Option<Vec<u8>>,
    /// Nothing more will be read.
    ended: bool,
}

impl Deref for App {
    type Target = Rig;

    fn deref(&self) -> &Rig {
        &self.rig
    }
}

impl App {
    pub(super) fn spawn(rig: &Rig, program: &str, args: &[&str]) -> Self {
        let mut command = CommandBuilder::new(program);
        command.args(args);
        command.cwd(&rig.cwd);
        command.env_clear();
        rig.environment(args).into_iter().for_each(|(name, value)| command.env(name, value));
        let size = PtySize { rows: rig.rows, cols: rig.columns, ..PtySize::default() };
        let pair = portable_pty::native_pty_system().openpty(size).unwrap();
        // SAFETY: `pair.master` keeps the descriptor open while it is borrowed.
        let master = unsafe { BorrowedFd::borrow_raw(pair.master.as_raw_fd().unwrap()) };
        let master = Arc::new(File::from(master.try_clone_to_owned().unwrap()));
        let settings = settings(&master);
        let child: Box<dyn portable_pty::Child> = pair.slave.spawn_command(command).unwrap();
        let emulator = Emulator::new(rig.columns, rig.rows, rig.profile);
        let state = State { emulator, output: Vec::new(), stalled: false, link: None, ended: false };
        let shared = Arc::new(Shared { state: Mutex::new(state), changed: Condvar::new() });
        let reader = thread::spawn({
            let (shared, master) = (shared.clone(), master.clone());
            move || shared.read(&master)
        });
        Self {
            rig: rig.clone(),
            child: Mutex::new(*child.downcast::<Child>().unwrap()),
            master: Mutex::new(Some(master)),
            tty: pair.master.tty_name().unwrap(),
            settings,
            shared,
            reader: Mutex::new(Some(reader)),
        }
    }

    /// Writes raw bytes in one burst.
    pub fn send(&self, bytes: impl AsRef<[u8]>) -> &Self {
        // If the program has gone, the wait that follows shows its last screen.
        self.master().as_ref().write_all(bytes.as_ref()).ok();
        self
    }

    /// Presses keys in turn, each once the last was read: `press("ctrl-x 2 shift-enter")`.
    pub fn press(&self, names: &str) -> &Self {
        for name in names.split(' ') {
            let modern = self.shared.state.lock().emulator.has_modern_keyboard();
            let bytes = keys::encode(name, modern);
            // Nobody types Enter within a burst, or a key right after Esc: those mean a paste, and Alt.
            let pause = match bytes.as_str() {
                "\r" | "\n" => TICK * 2,
                "\x1b" => TICK * 8,
                _ => Duration::ZERO,
            };
            thread::sleep(pause);
            self.send(bytes).wait_read();
            thread::sleep(pause);
        }
        self
    }

    /// Types one line of text, without Enter.
    pub fn type_text(&self, text: &str) -> &Self {
        self.send(text).wait_read()
    }

    /// Types `text` and presses Enter.
    pub fn submit(&self, text: &str) -> &Self {
        self.type_text(text).press("enter")
    }

    pub fn paste(&self, text: &str) -> &Self {
        self.send(format!("\x1b[200~{text}\x1b[201~")).wait_read()
    }

    /// One SGR mouse report at `(column, row)`: button 0 is left, plus 32 while moving; 64 and 65 scroll.
    pub fn mouse(&self, button: u8, (column, row): (u16, u16), pressed: bool) -> &Self {
        self.send(format!("\x1b[<{button};{};{}{}", column + 1, row + 1, if pressed { 'M' } else { 'm' }))
    }

    pub fn click(&self, at: (u16, u16)) -> &Self {
        self.mouse(0, at, true).mouse(0, at, false)
    }

    /// Clicks `text`, once it shows.
    #[track_caller]
    pub fn click_on(&self, text: &str) -> &Self {
        self.click(self.wait_for(text).find(text))
    }

    pub fn drag(&self, from: (u16, u16), to: (u16, u16)) -> &Self {
        self.mouse(0, from, true).mouse(32, to, true).mouse(0, to, false)
    }

    /// Turns the wheel: down by positive `notches`, up by negative.
    pub fn wheel(&self, at: (u16, u16), notches: i16) -> &Self {
        (0..notches.abs()).fold(self, |app, _| app.mouse(if notches < 0 { 64 } else { 65 }, at, true))
    }

    /// Tells the program that its window gained or lost the focus.
    pub fn focus(&self, focused: bool) -> &Self {
        self.send(if focused { "\x1b[I" } else { "\x1b[O" })
    }

    pub fn resize(&self, columns: u16, rows: u16) -> &Self {
        self.shared.state.lock().emulator.resize(columns, rows);
        let size = Winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 };
        tcsetwinsize(self.master(), size).unwrap();
        self
    }

    pub fn id(&self) -> u32 {
        self.child.lock().id()
    }

    pub fn signal(&self, signal: Signal) -> &Self {
        kill_process(Pid::from_child(&self.child.lock()), signal).unwrap();
        self
    }

    /// Stops or resumes reading the program's output, like a stalled connection.
    pub fn stall(&self, stalled: bool) -> &Self {
        self.shared.state.lock().stalled = stalled;
        self
    }

    /// From now on output is taken at once and shown at up to 100 kB/s, as over ssh on a slow link.
    pub fn slow_down(&self) -> &Self {
        self.shared.state.lock().link.get_or_insert_default();
        self
    }

    /// The bytes that are on their way over the slow link.
    pub fn backlog(&self) -> usize {
        self.shared.state.lock().link.as_ref().map_or(0, Vec::len)
    }

    /// Closes the terminal, as closing its window does.
    pub fn hang_up(&self) {
        self.shared.state.lock().ended = true;
        self.reader.lock().take().map(JoinHandle::join);
        self.master.lock().take();
    }

    pub fn screen(&self) -> Screen {
        Screen::capture(self.shared.state.lock().emulator.parser.screen(), self.root())
    }

    /// The lines that have scrolled off the top of the main screen, oldest first.
    pub fn scrollback(&self) -> Vec<String> {
        let mut screen = self.inspect(vt100::Screen::clone);
        let line = |back| {
            screen.set_scrollback(back);
            screen.rows(0, u16::MAX).next().unwrap().trim_end().to_owned()
        };
        (1..=self.inspect(vt100::Screen::scrollback_len)).rev().map(line).collect()
    }

    /// Reads anything else that vt100 knows, such as the mouse mode or the cursor's shape.
    pub fn inspect<T>(&self, read: impl FnOnce(&vt100::Screen) -> T) -> T {
        read(self.shared.state.lock().emulator.parser.screen())
    }

    /// All that the program wrote, escapes included, since the last [`App::take_output`].
    pub fn output(&self) -> String {
        String::from_utf8_lossy(&self.shared.state.lock().output).into_owned()
    }

    pub fn take_output(&self) -> String {
        String::from_utf8_lossy(&std::mem::take(&mut self.shared.state.lock().output)).into_owned()
    }

    pub fn bells(&self) -> usize {
        self.shared.state.lock().emulator.parser.callbacks().bells
    }

    /// Waits for a copy through OSC 52 that no earlier call returned.
    #[track_caller]
    pub fn wait_for_copy(&self) -> String {
        let mut copy = None;
        self.wait_until("something is copied", |_| {
            let mut state = self.shared.state.lock();
            let copies = &mut state.emulator.parser.callbacks_mut().copies;
            copy = (!copies.is_empty()).then(|| copies.remove(0));
            copy.is_some()
        });
        copy.unwrap()
    }

    /// Returns the first screen for which `holds` is true.
    #[track_caller]
    pub fn wait_until(&self, what: &str, mut holds: impl FnMut(&Screen) -> bool) -> Screen {
        let deadline = Instant::now() + timeout();
        loop {
            let ended = self.shared.state.lock().ended;
            let screen = self.screen();
            if holds(&screen) {
                return screen;
            }
            assert!(!ended, "the program ended before {what}\n{screen:?}");
            assert!(Instant::now() < deadline, "gave up waiting until {what}\n{screen:?}");
            self.shared.changed.wait_for(&mut self.shared.state.lock(), TICK * 3);
            // A flood would otherwise have its every frame captured.
            thread::sleep(TICK / 4);
        }
    }

    #[track_caller]
    pub fn wait_for(&self, text: &str) -> Screen {
        self.wait_until(&format!("{text:?} shows"), |screen| screen.contains(text))
    }

    #[track_caller]
    pub fn wait_gone(&self, text: &str) -> Screen {
        self.wait_until(&format!("{text:?} is gone"), |screen| !screen.contains(text))
    }

    /// Waits until an approval or a question that shows `text` takes keys.
    #[track_caller]
    pub fn wait_for_ask(&self, text: &str) -> Screen {
        self.wait_until(&format!("an ask with {text:?} takes keys"), |screen| {
            screen.contains(text) && screen.contains("Waiting for you") && !screen.contains("once you stop")
        })
    }

    /// Waits until `text` shows and the turn is over.
    #[track_caller]
    pub fn wait_for_answer(&self, text: &str) -> Screen {
        self.wait_until(&format!("{text:?} shows and the agent is ready"), |screen| {
            screen.contains(text) && screen.contains("○ Ready")
        })
    }

    /// Waits until dtui has read all that was sent, and discards its output. It answers a report of new colours
    /// with a query, whatever has the focus.
    #[track_caller]
    pub fn ping(&self) {
        let deadline = Instant::now() + timeout();
        self.take_output();
        // A report is lost if it comes while the terminal is being handed to an editor.
        while Instant::now() < deadline {
            self.send("\x1b[?997;1n");
            let mut state = self.shared.state.lock();
            let is_waiting =
                |state: &mut State| !state.ended && memmem::find(&state.output, b"\x1b]11;?").is_none();
            if !self.shared.changed.wait_while_for(&mut state, is_waiting, TICK * 25).timed_out()
                && !state.ended
            {
                return;
            }
            drop(state);
            assert!(
                self.is_running(),
                "dtui has ended\n{:?}\n{}",
                self.screen(),
                self.take_crash_reports().concat()
            );
        }
        panic!("dtui does not answer\n{:?}", self.screen());
    }

    /// Waits for `bytes` in [`App::output`].
    #[track_caller]
    pub fn wait_for_output(&self, bytes: &str) {
        self.wait_until(&format!("{bytes:?} is written"), |_| self.output().contains(bytes));
    }

    /// Waits until the screen has not changed for half a second. It is for where there is no condition to wait
    /// for, as in checking that something does not happen.
    #[track_caller]
    pub fn settled(&self) -> Screen {
        self.still_for(TICK * 25, |_| false)
    }

    /// Waits for a screen whose `view` is the snapshot at `path` under `tests/e2e`, and returns that view.
    #[track_caller]
    pub fn wait_for_snapshot(&self, path: &str, view: impl Fn(&Screen) -> String) -> String {
        let stored = stored_snapshot(path);
        view(&self.wait_for_stored(|screen| view(screen) == stored))
    }

    /// Waits until `is_stored` holds. A screen that stays different is returned too, for insta to report or to store.
    #[track_caller]
    pub fn wait_for_stored(&self, is_stored: impl Fn(&Screen) -> bool) -> Screen {
        self.still_for(TICK * 250, is_stored)
    }

    #[track_caller]
    fn still_for(&self, time: Duration, is_final: impl Fn(&Screen) -> bool) -> Screen {
        let mut last = (String::new(), Instant::now());
        self.wait_until("the screen is still", |screen| {
            if screen.text() != last.0 {
                last = (screen.text(), Instant::now());
            }
            is_final(screen) || last.1.elapsed() > time || self.shared.state.lock().ended
        })
    }

    /// Runs each scenario in a new session of this dtui, so that dsh starts only once for them all. Each but the
    /// last must leave the composer empty and in focus.
    #[track_caller]
    pub fn in_turn(&self, scenarios: &[fn(&Self)]) {
        for (index, scenario) in scenarios.iter().enumerate() {
            if index > 0 {
                self.start_over();
            }
            scenario(self);
        }
    }

    /// Goes to a new session at the first size, with nothing asked of the model so far.
    #[track_caller]
    pub fn start_over(&self) {
        self.resize(self.rig.columns, self.rig.rows).wait_for("○ Ready");
        self.submit("/new").wait_until("a new session has replaced the old", |screen| {
            let is_new = screen.contains("What shall we work on?") && screen.contains("○ Ready");
            is_new && screen.contains("workspace-write") && !screen.lines()[0].contains("▎2 ")
        });
        self.model().forget_requests();
        self.take_output();
    }

    pub fn is_running(&self) -> bool {
        self.child.lock().try_wait().unwrap().is_none()
    }

    /// Waits for the program's end and its last output. Returns the exit code as a shell reports it.
    #[track_caller]
    pub fn wait_exit(&self) -> i32 {
        let Some(status) = poll(|| self.child.lock().try_wait().unwrap()) else {
            panic!("the program never ended\n{:?}", self.screen())
        };
        let unread = || self.master.lock().as_ref().is_some_and(|master| readable(master, Duration::ZERO));
        // The reader holds the lock from reading to showing, so under it nothing is on its way.
        poll(|| {
            let state = self.shared.state.lock();
            (state.ended || !unread()).then_some(())
        });
        exit_code(status)
    }

    /// Types `/exit` and expects a clean end.
    #[track_caller]
    pub fn quit(&self) -> Screen {
        self.submit("/exit");
        assert_eq!(self.wait_exit(), 0, "\n{:?}", self.screen());
        self.screen()
    }

    /// Each way in which the terminal's modes and tty settings differ from those at launch.
    pub fn terminal_changes(&self) -> Vec<String> {
        let mut changes = self.shared.state.lock().emulator.changes();
        changes.extend((settings(&self.master()) != self.settings).then(|| "tty settings".to_owned()));
        changes
    }

    #[track_caller]
    pub fn assert_restored(&self) {
        assert_eq!(self.terminal_changes(), [""; 0], "the terminal was not given back as it was");
    }

    pub(super) fn wait_started(&self) {
        self.wait_until("the program shows something", |screen| {
            !screen.text().trim().is_empty() || self.shared.state.lock().ended
        });
    }

    fn master(&self) -> Arc<File> {
        self.master.lock().clone().expect("the terminal was closed")
    }

    /// Gives the program time to read its input, so that on a busy machine keys do not merge into a burst.
    fn wait_read(&self) -> &Self {
        let flags = OFlags::RDONLY | OFlags::NOCTTY | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let deadline = Instant::now() + Duration::from_secs(5);
        if let Ok(tty) = rustix::fs::open(&self.tty, flags, Mode::empty()).map(File::from) {
            while readable(&tty, Duration::ZERO) && self.is_running() && Instant::now() < deadline {
                thread::sleep(TICK / 10);
            }
        }
        self
    }
}

impl Drop for App {
    fn drop(&mut self) {
        self.child.get_mut().kill().ok();
        self.hang_up();
        self.child.get_mut().wait().ok();
    }
}

impl Shared {
    fn read(&self, mut master: &File) {
        let mut chunk = vec![0; 65536];
        while !self.state.lock().ended {
            let has_backlog = self.state.lock().link.as_ref().is_some_and(|link| !link.is_empty());
            if self.state.lock().stalled {
                thread::sleep(TICK);
            } else if has_backlog || readable(master, TICK * 5) {
                thread::sleep(if has_backlog { TICK } else { Duration::ZERO });
                let mut state = self.state.lock();
                let mut arrived = Vec::new();
                if readable(master, Duration::ZERO) {
                    arrived.extend(master.read(&mut chunk).map_or(&[][..], |count| &chunk[..count]));
                    state.ended |= arrived.is_empty();
                }
                if let Some(link) = &mut state.link {
                    link.append(&mut arrived);
                    arrived.extend(link.drain(..link.len().min(SLOW_BYTES_PER_TICK)));
                }
                state.output.extend(&arrived);
                state.emulator.feed(&arrived);
                let replies = std::mem::take(&mut state.emulator.parser.callbacks_mut().replies);
                drop(state);
                self.changed.notify_all();
                master.write_all(&replies).ok();
            }
        }
    }
}

fn readable(file: &File, within: Duration) -> bool {
    let timeout = Timespec::try_from(within).unwrap();
    rustix::event::poll(&mut [PollFd::new(file, PollFlags::IN)], Some(&timeout)).is_ok_and(|ready| ready > 0)
}

fn settings(master: &File) -> String {
    format!("{:?}", tcgetattr(master).unwrap())
}
