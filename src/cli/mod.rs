//! From the command line to one of the front ends.

mod args;
mod config;
mod launch;
mod plugin;
mod render;
mod screen;
mod tools;
mod trust;

use std::io::Write;
use std::process::ExitCode;

use clap::Parser;

use self::args::{Args, Command};

pub fn main() -> ExitCode {
    let mut args = Args::parse();
    let status = match args.command.take() {
        Some(Command::Tool(tool)) => args.script_options().and_then(|options| tool.run(options)).map(|()| 0),
        None => screen::run(&args),
    };
    ExitCode::from(status.unwrap_or_else(|error| fail(&error)))
}

/// Says why, and gives the exit status for a failure.
fn fail(error: &anyhow::Error) -> u8 {
    say(&format!("dtui: {error:#}"));
    1
}

/// A line on stderr. Unlike `eprintln!`, it does not panic when nobody is reading.
fn say(text: &str) {
    let _ = writeln!(std::io::stderr(), "{}", crate::render::sanitize(text));
}
