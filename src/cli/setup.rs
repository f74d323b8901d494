//! `dtui setup`: installs the pinned harness, and starts it once to see that it works.

use std::io::Write;

use anyhow::bail;

use super::output::warn;
use super::plan::Plan;
use super::{CANCELLED, COMPLETED};
use crate::base::{Sink, system};
use crate::harness::{Agent, Launch, Query, Report, Request, SessionId, Status, Update};
use crate::render::sanitize;

pub fn run(plan: &Plan) -> anyhow::Result<u8> {
    // The user's settings are left out: a mistake in them must not keep the harness from being installed.
    let launch = Launch::installable(&plan.options.paths);
    let (post, inbox) = Sink::channel();
    system::on_stop(post.adapt(|_| None))?;
    let mut agent = Agent::start(launch, post.adapt(Some));
    agent.send(SessionId(0), Request::Query { ticket: 0, query: Query::Install {} });
    let mut outcome = None;
    let mut cancelled = false;
    for report in inbox {
        match report {
            None => cancelled = true,
            Some(Report::Session(_, Update::Reply { result, .. })) => outcome = Some(result),
            Some(Report::Status(Status::Installing { message })) => say(&message),
            Some(Report::Exited) => break,
            Some(_) => {}
        }
        if cancelled || outcome.is_some() {
            agent.stop();
        }
    }
    match outcome {
        Some(Ok(_)) => say("DeepSeek Harness is installed. Run `dtui` to start."),
        Some(Err(reason)) if !cancelled => bail!(reason),
        _ => {
            warn("the install was interrupted; run `dtui setup` again to finish it");
            return Ok(CANCELLED);
        }
    }
    Ok(COMPLETED)
}

fn say(text: &str) {
    // The install goes on whether or not anyone reads this.
    drop(writeln!(std::io::stdout(), "{}", sanitize(text)));
}
