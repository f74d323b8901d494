//! The agent's part of `--doctor`.

use std::time::{Duration, Instant};

use super::{Agent, Backend, Finding, Launch, Report, Status};
use crate::base::Sink;

/// How long an agent may take to start.
const TIMEOUT: Duration = Duration::from_secs(30);

pub fn check(launch: Launch) -> Vec<Finding> {
    match launch.spec.backend {
        Backend::Dsh(_) => super::dsh::check(launch),
        _ => vec![check_start(launch)],
    }
}

/// Starts the agent, opens no session, and stops it.
fn check_start(launch: Launch) -> Finding {
    let title = launch.spec.title.clone().unwrap_or_else(|| launch.name.clone());
    let remedy = format!("check `agents.{}` in your config", launch.name);
    let (sink, reports) = Sink::channel();
    let mut agent = Agent::start(launch, sink);
    let deadline = Instant::now() + TIMEOUT;
    let finding = loop {
        break match reports.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
            Ok(Report::Status(Status::Ready)) => Finding::fine("agent", format!("{title} starts")),
            Ok(Report::Status(Status::NeedsKey { name })) => {
                Finding::failure("agent", format!("{name} is not set"), "export it")
            }
            Ok(Report::Status(Status::Failed { message } | Status::NeedsInstall { message })) => {
                Finding::failure("agent", message, &remedy)
            }
            Ok(_) => continue,
            Err(_) => Finding::failure(
                "agent",
                format!("{title} was not ready after {} s", TIMEOUT.as_secs()),
                &remedy,
            ),
        };
    };
    agent.stop();
    reports.iter().take_while(|report| *report != Report::Exited).for_each(drop);
    finding
}
