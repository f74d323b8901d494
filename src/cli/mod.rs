//! From the command line to one of the front ends.

mod args;
mod launch;
mod screen;

use std::io::Write;
use std::process::ExitCode;

use clap::Parser;

use self::args::Args;

pub fn main() -> ExitCode {
    let args = Args::parse();
    ExitCode::from(screen::run(&args).unwrap_or_else(|error| fail(&error)))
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
