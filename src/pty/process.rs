//! One pane's PTY and the program in it. Nothing here blocks its caller.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use std::thread;

use alacritty_terminal::term::TermMode;
use anyhow::{Context, ensure};
use portable_pty::{CommandBuilder, PtySize, SlavePty};
use ratatui::buffer::Buffer;
use ratatui::layout::{Rect, Size};
use regex::bytes::RegexBuilder;

use super::pump::{Shared, Status};
use super::system::{self, Master};
use super::{Colors, Cursor, Emulator, Scratch, keys, mouse};
use crate::base::Sink;
use crate::render::Theme;

use crate::terminal::{Key, KeyCode, MouseEvent};
use crate::tr;

pub struct Program {
    pub argv: Vec<String>,
    pub cwd: PathBuf,
    /// The whole environment.
    pub environment: Vec<(OsString, OsString)>,
    /// It is kept until the program has ended.
    pub scratch: Option<Scratch>,
}

/// Dropping it ends every process that was started in it.
pub struct Pty {
    shared: Arc<Shared>,
    slave: Option<Box<dyn SlavePty + Send>>,
}

impl Pty {
    /// A terminal with no program yet. What is typed meanwhile waits in it. `wake` asks for a frame.
    pub fn open(size: Size, wake: Sink<()>) -> anyhow::Result<Self> {
        let emulator = Emulator::new(size);
        let pair = portable_pty::native_pty_system().openpty(pty_size(emulator.size()))?;
        let shared = Arc::new(Shared::new(Master::new(pair.master)?, emulator, wake));
        Ok(Self { shared, slave: Some(pair.slave) })
    }

    /// Starts the program that `prepare` gives, which runs on the pane's own thread and so may block.
    /// With `denials` it runs under a sandbox program, which ends by itself once what it runs has. They are the
    /// errors that this sandbox causes.
    pub fn start(
        &mut self,
        denials: Option<&[String]>,
        prepare: impl FnOnce() -> anyhow::Result<Program> + Send + 'static,
    ) {
        let Some(slave) = self.slave.take() else { return };
        self.shared.confined.store(denials.is_some(), Release);
        let denials: Vec<_> = denials.into_iter().flatten().map(|text| regex::escape(text)).collect();
        if !denials.is_empty()
            && let Ok(pattern) = RegexBuilder::new(&denials.join("|")).case_insensitive(true).build()
        {
            self.shared.denial.get_or_init(|| pattern);
        }
        let shared = self.shared.clone();
        // This thread lasts as long as the child, since a sandbox dies with the thread that started it.
        let supervise = move || {
            let status = prepare().and_then(|program| run(program, slave, &shared));
            let mut state = shared.program.lock();
            state.status = status.unwrap_or_else(|error| Status::Failed(format!("{error:#}")));
            state.process = None;
            drop(state);
            shared.wake.send(());
        };
        if let Err(error) = thread::Builder::new().name("pane".into()).spawn(supervise) {
            self.fail_to_start(error.to_string());
        }
    }

    pub fn fail_to_start(&mut self, reason: String) {
        self.slave = None;
        self.shared.program.lock().status = Status::Failed(reason);
    }

    pub fn status(&self) -> Status {
        match self.shared.crash.get() {
            Some(report) => Status::Crashed(report.clone()),
            None => self.shared.program.lock().status.clone(),
        }
    }

    pub fn is_live(&self) -> bool {
        matches!(self.status(), Status::Starting | Status::Running)
    }

    /// As the program set it, so it may hold anything.
    pub fn title(&self) -> String {
        self.shared.program.lock().title.clone()
    }

    /// Whether the bell has rung since this was last asked.
    pub fn take_bell(&self) -> bool {
        std::mem::take(&mut self.shared.program.lock().bell)
    }

    /// Whether the program has printed one of the errors that its sandbox causes.
    pub fn was_denied(&self) -> bool {
        self.shared.program.lock().was_denied
    }

    /// The screen, for reading its modes and position.
    pub fn screen(&self) -> impl std::ops::Deref<Target = Emulator> {
        self.shared.emulator.lock()
    }

    /// Changes the screen, which will be drawn again. Gives `None` if that crashed the pane.
    pub fn edit<T>(&self, change: impl FnOnce(&mut Emulator) -> T) -> Option<T> {
        self.shared.stale.store(true, Release);
        self.shared.with_emulator(change)
    }

    pub fn is_stale(&self) -> bool {
        self.shared.stale.load(Acquire)
    }

    pub fn draw(
        &self,
        all: bool,
        area: Rect,
        theme: &Theme,
        colors: Colors,
        buffer: &mut Buffer,
    ) -> (Rect, Option<Cursor>) {
        self.shared.stale.swap(false, AcqRel);
        let drawn = self.shared.with_emulator(|emulator| {
            emulator.colors = colors;
            emulator.draw(all, area, theme, buffer)
        });
        drawn.unwrap_or((area, None))
    }

    /// A size with no room leaves the screen as it is, to be shown again when there is some.
    pub fn resize(&self, size: Size) {
        self.shared.with_emulator(|emulator| {
            if size != emulator.size() && size.width >= 2 && size.height >= 1 {
                emulator.resize(size);
                self.shared.master.resize(pty_size(size));
            }
        });
    }

    pub fn press(&self, key: Key) -> anyhow::Result<()> {
        self.type_in(|mode| keys::encode(key, mode))
    }

    pub fn paste(&self, text: &str) -> anyhow::Result<()> {
        self.type_in(|mode| keys::paste(text, mode))
    }

    /// Reports an event whose position is within the pane, if the program asked for its kind.
    pub fn mouse(&self, event: MouseEvent) {
        let mode = self.screen().mode();
        if let Some(report) = mouse::encode(event, mode) {
            self.send(&report);
        }
    }

    /// Scrolls up by `lines`, or down. The alternate screen has no scrollback, so there it presses arrows.
    pub fn wheel(&self, lines: i32) {
        let mode = self.screen().mode();
        if mode.contains(TermMode::ALT_SCREEN | TermMode::ALTERNATE_SCROLL) {
            let arrow = keys::encode(if lines > 0 { KeyCode::Up } else { KeyCode::Down }.into(), mode);
            self.send(arrow.repeat(lines.unsigned_abs() as usize).as_bytes());
        } else {
            self.edit(|emulator| emulator.scroll(lines));
        }
    }

    pub fn focus(&self, focused: bool) {
        if self.screen().mode().contains(TermMode::FOCUS_IN_OUT) {
            self.send(if focused { b"\x1b[I" } else { b"\x1b[O" });
        }
    }

    fn type_in(&self, encode: impl FnOnce(TermMode) -> String) -> anyhow::Result<()> {
        if self.shared.with_emulator(Emulator::follow) == Some(true) {
            self.shared.stale.store(true, Release);
        }
        let mode = self.screen().mode();
        ensure!(self.send(encode(mode).as_bytes()), "the program in this pane is not reading its input");
        Ok(())
    }

    fn send(&self, bytes: &[u8]) -> bool {
        self.shared.typed_into.store(true, Release);
        !self.is_live() || self.shared.write(bytes)
    }
}

impl Drop for Pty {
    fn drop(&mut self) {
        // Whichever side goes last closes a pseudoconsole, which can take time.
        self.slave = None;
        self.shared.end();
    }
}

fn pty_size(size: Size) -> PtySize {
    PtySize { rows: size.height, cols: size.width, ..PtySize::default() }
}

fn run(program: Program, slave: Box<dyn SlavePty + Send>, shared: &Arc<Shared>) -> anyhow::Result<Status> {
    let (name, arguments) = program.argv.split_first().context("there is no command to run")?;
    ensure!(program.cwd.is_dir(), tr!("%s is not a folder", program.cwd.display()));
    let mut command = CommandBuilder::new(crate::base::system::program(name, &program.cwd));
    command.args(arguments);
    command.cwd(program.cwd);
    command.env_clear();
    program.environment.into_iter().for_each(|(name, value)| command.env(name, value));
    let child = {
        let mut processes = shared.processes.lock();
        let child = processes.as_mut().context("the pane was closed")?.spawn(&*slave, command)?;
        let mut state = shared.program.lock();
        (state.status, state.process) = (Status::Running, child.process_id());
        child
    };
    drop(slave);
    let pumped = shared.clone();
    thread::Builder::new().name("pane output".into()).spawn(move || pumped.pump())?;
    shared.wake.send(());
    system::wait(child)
}
