//! A running agent: a thread of its own that takes requests and sends reports.

use std::sync::Arc;

use tokio::sync::mpsc::{self, UnboundedSender};

use super::exposure::Exposure;
use super::{AgentSpec, Backend, Launch, Report, Request, Requests, SessionId, Status, Update};
use crate::base::Sink;

use crate::tr;

/// What depends on the kind of agent.
impl Launch {
    /// Sets how many steps a turn may take, on an agent that counts them. A single message gets fewer by default.
    pub fn limit_steps(&mut self, limit: Option<u32>, single_message: bool) {
        if let Backend::Deerflow(settings) = &mut self.spec.backend {
            settings.recursion_limit = limit.or(settings.recursion_limit);
            if single_message {
                settings.recursion_limit.get_or_insert(super::deerflow::HEADLESS_RECURSION_LIMIT);
            }
        }
    }

    /// Has the agent wait before each tool that can write, if it is one that can.
    pub fn hold_tools(&mut self) {
        self.holds_tools = matches!(self.spec.backend, Backend::Dsh(_));
    }

    /// Why the agent's work is not in the folder that dtui sees, if it is not.
    pub fn works_elsewhere(&self) -> Option<String> {
        match &self.spec.backend {
            Backend::Demo => Some(tr!("The demo agent changes no files, so it has no checkpoints")),
            Backend::Acp(settings) if settings.cwd.is_some() => {
                Some(tr!("No checkpoints are taken for an agent on another machine"))
            }
            Backend::Deerflow(settings) if !settings.mount_project => {
                Some(tr!("No checkpoints are taken for DeerFlow without `mount_project`"))
            }
            Backend::Acp(_) | Backend::Deerflow(_) | Backend::Dsh(_) => None,
        }
    }

    /// Codex reports a quick command only once it has run, and calls it a read or a search by its first word.
    pub fn reports_commands_loosely(&self) -> bool {
        self.name == "codex" || self.spec.command.iter().any(|word| word.contains("codex-acp"))
    }

    /// Where the agent's tools see the session's folder, if not at its own path.
    pub fn mount_point(&self) -> Option<&'static str> {
        // The sidecar's `PROJECT_MOUNT`.
        matches!(self.spec.backend, Backend::Deerflow(_)).then_some("/mnt/project")
    }

    /// Whether `--json` is the agent's own stream of events, which [`super::stream_json`] passes on.
    pub fn has_own_json(&self) -> bool {
        matches!(self.spec.backend, Backend::Deerflow(_))
    }

    /// Whether the agent's program is there. dsh counts as installed, because dtui can install it.
    pub fn is_installed(&self) -> bool {
        match self.spec.backend {
            Backend::Dsh(_) | Backend::Demo => true,
            Backend::Acp(_) => super::acp::command(self, &Sink::new(drop)).is_ok(),
            Backend::Deerflow(_) => super::deerflow::is_installed(self),
        }
    }

    /// Whether an agent that was started with this launch is the one that `wanted` would start.
    pub fn can_serve(&self, wanted: &Self) -> bool {
        let settings = |launch: &Self| AgentSpec { title: None, welcome: None, ..launch.spec.clone() };
        (&self.name, &self.patches, settings(self)) == (&wanted.name, &wanted.patches, settings(wanted))
            && match self.spec.backend {
                _ if self.cwd == wanted.cwd => true,
                Backend::Dsh(_) => super::dsh::is_same_process(self, wanted),
                Backend::Acp(_) | Backend::Demo | Backend::Deerflow(_) => false,
            }
    }
}

/// Dropping it stops the agent too.
pub struct Agent {
    requests: Option<UnboundedSender<(SessionId, Request)>>,
}

impl Agent {
    /// Returns at once. What is sent before the agent is ready waits in order.
    pub fn start(launch: Launch, report: Sink<Report>) -> Self {
        let (sender, requests) = mpsc::unbounded_channel();
        let last = LastReport(report.clone());
        let thread = std::thread::Builder::new().name("agent".into()).spawn(move || {
            // Declared after `last`, so that the runtime and every child it owns go first.
            let last = last;
            let exposure = Arc::new(Exposure::new(launch.paths.clone()));
            let report = noting_workspaces(&launch, &exposure, last.0.clone());
            match tokio::runtime::Builder::new_current_thread().enable_all().build() {
                Ok(runtime) => runtime.block_on(run(launch, requests, report)),
                Err(error) => last.0.send(failed(tr!("cannot start the agent: %s", error))),
            }
        });
        if let Err(error) = thread {
            report.send(failed(tr!("cannot start the agent: %s", error)));
        }
        Self { requests: Some(sender) }
    }

    pub fn send(&self, session_id: SessionId, request: Request) {
        if let Some(requests) = &self.requests {
            // An agent that has gone has already said so.
            drop(requests.send((session_id, request)));
        }
    }

    /// Serves what was already sent, cancels, saves, and ends in [`Report::Exited`].
    pub fn stop(&mut self) {
        self.requests = None;
    }
}

async fn run(launch: Launch, requests: Requests, report: Sink<Report>) {
    super::child::env_files::watch(&launch.cwd);
    match launch.spec.backend {
        Backend::Demo => super::demo::run(requests, report).await,
        Backend::Acp(_) => super::acp::run(launch, super::acp::command, requests, report).await,
        Backend::Dsh(_) => super::dsh::run(launch, requests, report).await,
        Backend::Deerflow(_) => super::acp::run(launch, super::deerflow::command, requests, report).await,
    }
}

/// Passes reports on, and tells `exposure` of each folder before the agent has been given a prompt in it.
fn noting_workspaces(launch: &Launch, exposure: &Arc<Exposure>, reports: Sink<Report>) -> Sink<Report> {
    match launch.spec.backend {
        Backend::Demo => return reports,
        Backend::Dsh(_) => {}
        // These agents start in the folder. If it cannot be noted now, opening a session there fails too.
        Backend::Acp(_) | Backend::Deerflow(_) => drop(exposure.add(&launch.cwd)),
    }
    let exposure = Arc::downgrade(exposure);
    reports.adapt(move |report| match (&report, exposure.upgrade()) {
        (Report::Session(session_id, Update::Opened { cwd, .. }), Some(exposure)) => {
            match exposure.add(cwd) {
                Ok(()) => report,
                Err(error) => Report::Session(*session_id, Update::OpenFailed(format!("{error:#}"))),
            }
        }
        _ => report,
    })
}

fn failed(message: String) -> Report {
    Report::Status(Status::Failed { message })
}

/// Sends [`Report::Exited`] however the thread ends, so that nobody waits for it forever.
struct LastReport(Sink<Report>);

impl Drop for LastReport {
    fn drop(&mut self) {
        self.0.send(Report::Exited);
    }
}
