//! The full screen, and what is left on the terminal after it.

use std::io::Write;

use anyhow::Context;

use super::output::warn;
use super::plan::Plan;
use crate::app::{self, Resumable, Start};
use crate::render::sanitize;
use crate::terminal;

pub fn run(plan: &Plan) -> anyhow::Result<u8> {
    let start = Start {
        options: plan.options.clone(),
        target: plan.target.clone(),
        patches: plan.patches.clone(),
        panes: app::FirstPanes { layout: plan.flags.layout.clone(), programs: plan.flags.pane.clone() },
        prompt: plan.flags.message(),
    };
    let engine = |handle| match app::run(handle, start) {
        Ok(ending) => {
            for Resumable { agent, id, name } in &ending.resumable {
                let heading = match ending.resumable.len() {
                    1 => String::new(),
                    _ => format!("{}\n  ", sanitize(name)),
                };
                // The terminal may be gone.
                drop(writeln!(std::io::stderr(), "{heading}{}", plan.resume_hint(agent.as_deref(), id)));
            }
            ending.error.map_or(ending.status, |error| {
                warn(&error);
                super::FAILED
            })
        }
        Err(error) => super::report(error),
    };
    terminal::split(engine).context("cannot use the terminal")
}
