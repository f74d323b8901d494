//! The full screen, and what is left on the terminal after it.

use std::io::Write;

use anyhow::Context;

use super::output::warn;
use super::plan::Plan;
use crate::app::{self, Ending, FirstPanes};
use crate::script::FrontEnd;
use crate::terminal;

pub fn run(plan: &Plan) -> anyhow::Result<u8> {
    let panes = FirstPanes { layout: plan.flags.layout.clone(), programs: plan.flags.pane.clone() };
    let serve = |handle| match app::run(
        handle,
        plan.start(FrontEnd::Screen),
        plan.flags.reopen,
        plan.flags.message(),
        panes,
    ) {
        Ok(Ending { exit, resumable }) => {
            // The terminal may be gone.
            drop(write!(std::io::stderr(), "{}", plan.resume_hints(&resumable)));
            exit.unwrap_or_else(|reason| {
                warn(&reason);
                super::FAILED
            })
        }
        Err(error) => super::report(error),
    };
    terminal::split(serve).context("cannot use the terminal")
}
