//! From the command line to an exit status: the full screen, line mode, `--print` and the commands.

mod args;
mod attach;
mod config;
mod doctor;
mod dry_run;
mod headless;
mod line;
mod output;
mod plan;
mod plugin;
mod print;
mod render;
mod screen;
mod setup;
mod tools;
mod trust;

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::ExitCode;

use clap::CommandFactory;

use self::args::{Args, Command};
use self::output::warn;
use self::plan::{Mode, Plan, Surroundings};

const COMPLETED: u8 = 0;
const FAILED: u8 = 1;
/// Also bad usage; stderr says which.
const NEEDS_PERSON: u8 = 2;
const CANCELLED: u8 = 130;

const NO_TERMINAL: &str = "there is no terminal here, so choose a mode:
  dtui --print \"a question\"    one answer, as text
  dtui --json \"a question\"     one answer, as JSON lines
  echo \"a question\" | dtui --print
  dtui --cli                   a chat, line by line
  dtui --tui                   the full screen all the same";

pub fn main(arguments: Vec<OsString>) -> ExitCode {
    crate::base::memory::reserve_ahead();
    let ran = Args::read(arguments).map_err(anyhow::Error::from).and_then(run);
    ExitCode::from(ran.unwrap_or_else(report))
}

fn run(Args { flags, command }: Args) -> anyhow::Result<u8> {
    let mode = Mode::choose(&flags, Surroundings::current());
    let plan = || Plan::new(flags);
    match command {
        Some(Command::Attach(command)) => command.run(),
        Some(Command::Tool(tool)) => tool.run(plan()?.options).map(|()| COMPLETED),
        Some(Command::Setup) => setup::run(&plan()?),
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Args::command(), "dtui", &mut script);
            Ok(io::stdout().write_all(&script).map(|()| COMPLETED)?)
        }
        Some(Command::Man) => {
            Ok(clap_mangen::Man::new(Args::command()).render(&mut io::stdout()).map(|()| COMPLETED)?)
        }
        Some(Command::Chat { .. }) | None => match mode {
            Mode::Screen => screen::run(&plan()?),
            Mode::Line => without_screen(&plan()?, line::run),
            Mode::Print(format) => without_screen(&plan()?, |plan| print::run(plan, format)),
            Mode::Doctor => doctor::run(&plan()?),
            Mode::ClearCheckpoints => {
                crate::checkpoint::clear(&plan()?.options.paths)?;
                Ok(writeln!(io::stdout(), "The checkpoints are deleted.").map(|()| COMPLETED)?)
            }
            Mode::Guidance => {
                warn(NO_TERMINAL);
                Ok(NEEDS_PERSON)
            }
        },
    }
}

/// A panic's own message could put a prompt or a key in a script's log.
fn without_screen(plan: &Plan, run: impl FnOnce(&Plan) -> anyhow::Result<u8>) -> anyhow::Result<u8> {
    Ok(crate::terminal::reporting_panics(|| run(plan).unwrap_or_else(report)))
}

/// Tells the user of `error`, and returns the exit status.
fn report(error: anyhow::Error) -> u8 {
    if let Some(usage) = error.downcast_ref::<clap::Error>() {
        // `--help` and `--version` come this way too.
        drop(usage.print());
        return if usage.use_stderr() { NEEDS_PERSON } else { COMPLETED };
    }
    if !error.downcast_ref().is_some_and(output::is_closed_pipe) {
        warn(&format!("{error:#}"));
    }
    FAILED
}
