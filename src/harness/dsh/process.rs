//! One dsh process: starting it, reading it, and noticing that it has died or frozen.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;
use serde_json::json;

use super::gateway::{self, Gateway};
use super::launch::{Runtime, Setup, is_supported};
use super::shared::Shared;
use crate::base::system;
use crate::harness::Report;
use crate::harness::child::{Line, Peer};
use crate::tr;

/// Seconds that dsh may stay silent while it owes an answer, unless the user's `timeout` says otherwise.
const TIMEOUT: u32 = 60;
/// Silence is counted in ticks and not read from a clock, which would go on while dtui is suspended.
const TICKS: u32 = 6;
/// dsh gives its own plugins five seconds to shut down.
const EXIT_GRACE: Duration = Duration::from_secs(6);

#[derive(Deserialize)]
pub struct Greeting {
    pub version: String,
    bundles: Vec<String>,
    /// Services that dtui needs and the profile does not provide.
    missing: Vec<String>,
    pub sessions: Option<PathBuf>,
}

pub enum NoStart {
    /// Installing the pinned dsh would help.
    Missing(String),
    Failed(String),
}

pub struct Process {
    pub gateway: Gateway,
    pub greeting: Greeting,
    pub program: PathBuf,

    peer: Peer,
    timeout: Duration,
    _mark: Mark,
}

/// dsh puts each command in a session of its own, which a killed dsh leaves running with no parent.
/// They are found by a variable that they inherit, and ended when this is dropped.
struct Mark(String);

impl Mark {
    const VARIABLE: &str = "DTUI_HARNESS";
}

impl Drop for Mark {
    fn drop(&mut self) {
        system::kill_marked(Self::VARIABLE, &self.0);
    }
}

impl Process {
    /// Starts the first usable dsh, with `home` as its folder, and waits until it is ready.
    pub async fn start(shared: &Shared, home: &Path) -> Result<Self, NoStart> {
        let mut missing = tr!("DeepSeek Harness (dsh) is not installed.");
        for runtime in Runtime::candidates(&shared.launch) {
            let setup = Setup::prepare(&shared.launch, home, &shared.endpoint);
            let setup =
                setup.map_err(|error| NoStart::Failed(tr!("Cannot start dsh: %s", format!("{error:#}"))))?;
            match (Self::start_one(shared, &setup, &runtime).await, runtime.chosen_by) {
                (Err(NoStart::Missing(reason)), None) => missing = reason,
                (Err(NoStart::Missing(reason)), Some(setting)) => {
                    return Err(NoStart::Failed(tr!(
                        "%s Change %s, or remove it and run `dtui setup`.",
                        reason,
                        setting
                    )));
                }
                (started, _) => return started,
            }
        }
        Err(NoStart::Missing(missing))
    }

    async fn start_one(shared: &Shared, setup: &Setup, runtime: &Runtime) -> Result<Self, NoStart> {
        let program = runtime.program.clone();
        let mark = Mark(uuid::Uuid::new_v4().to_string());
        let mut peer = Peer::spawn(
            setup.command(runtime).env(Mark::VARIABLE, &mark.0),
            shared.secrets.clone(),
            shared.report.clone(),
        )
        .map_err(|error| NoStart::Missing(tr!("Cannot run %s: %s.", program.display(), error)))?;
        let timeout = Duration::from_secs(shared.launch.spec.dsh().timeout.map_or(TIMEOUT, u32::from).into());
        let greeting = match tokio::time::timeout(timeout, read_greeting(&mut peer)).await {
            Ok(Some(greeting)) => greeting,
            Ok(None) => {
                let account = peer.end(Duration::from_secs(1)).await;
                return Err(match setup.version(runtime).await {
                    Some(version) if !is_supported(&version) => {
                        NoStart::Missing(runtime.unsupported(&version))
                    }
                    None if runtime.chosen_by.is_none() => {
                        NoStart::Missing(tr!("%s is not a working DeepSeek Harness.", program.display()))
                    }
                    _ => NoStart::Failed(tr!("dsh stopped as it started, with %s", account)),
                });
            }
            Err(_) => {
                let (seconds, account) = (timeout.as_secs(), peer.end(Duration::ZERO).await);
                return Err(NoStart::Failed(tr!(
                    "dsh was not ready after %s s, and was ended with %s",
                    seconds,
                    account
                )));
            }
        };
        if !is_supported(&greeting.version) {
            return Err(NoStart::Missing(runtime.unsupported(&greeting.version)));
        }
        if !greeting.missing.is_empty() {
            let (missing, account) = (greeting.missing.join(", "), peer.end(EXIT_GRACE).await);
            let said = account.split_once('\n').unwrap_or_default().1;
            return Err(NoStart::Failed(tr!(
                "dsh started without services that dtui needs: %s.\n%s",
                missing,
                said
            )));
        }
        let skipped =
            shared.launch.spec.dsh().bundles.iter().filter(|bundle| !greeting.bundles.contains(bundle));
        for bundle in skipped {
            shared.report.send(Report::Warning(tr!(
                "dsh could not load the bundle %s. Install it with `dsh plugin --profile dtui add %s`.",
                bundle,
                bundle
            )));
        }
        Ok(Self {
            gateway: Gateway::new(peer.outbox().clone()),
            greeting,
            program,
            peer,
            timeout,
            _mark: mark,
        })
    }

    /// Delivers frames until the process exits (false) or has frozen (true). Safe to cancel.
    pub async fn serve(&mut self) -> bool {
        let mut silent_ticks = 0;
        loop {
            tokio::select! {
                biased;
                line = self.peer.next() => match line {
                    None => return false,
                    Some(Line::Text(line)) if self.gateway.receive(&line).is_none() => self.peer.noise(line),
                    Some(_) => silent_ticks = 0,
                },
                () = tokio::time::sleep(self.timeout / TICKS), if self.gateway.is_busy() => {
                    silent_ticks += 1;
                    if silent_ticks == TICKS {
                        return true;
                    }
                    drop(self.gateway.request("dtui/ping", json!({})));
                }
                () = self.gateway.called(), if !self.gateway.is_busy() => {}
            }
        }
    }

    /// Lets dsh save and exit.
    pub async fn stop(self) {
        self.end(EXIT_GRACE).await;
    }

    /// Returns how it ended, and the last of its stderr.
    pub async fn end(self, grace: Duration) -> String {
        self.gateway.close();
        self.peer.end(grace).await
    }
}

async fn read_greeting(peer: &mut Peer) -> Option<Greeting> {
    loop {
        if let Line::Text(line) = peer.next().await? {
            match gateway::hello(&line) {
                Some(greeting) => return Some(greeting),
                None => peer.noise(line),
            }
        }
    }
}
