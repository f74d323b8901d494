//! DeerFlow, embedded in a Python sidecar (`runtime/deerflow/`) that speaks ACP.

mod install;
mod stream;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tokio::process::Command;

use self::install::Install;
pub use self::stream::stream_json;
use super::{Launch, Report, path_text};
use crate::base::{Sink, files};

/// Each middleware counts as a step, so 100 allow only about nine tool calls. The web UI sends this too.
const RECURSION_LIMIT: u32 = 1000;
/// What DeerFlow's own `--print` and `--json` allow.
pub(super) const HEADLESS_RECURSION_LIMIT: u32 = 100;

macro_rules! embed {
    ($($name:literal),*) => {
        &[$(($name, include_str!(concat!("../../../runtime/deerflow/", $name)))),*]
    };
}

const SOURCES: &[(&str, &str)] = embed!(
    "dtui_deerflow/__init__.py",
    "dtui_deerflow/agent.py",
    "dtui_deerflow/catalog.py",
    "dtui_deerflow/clarify.py",
    "dtui_deerflow/contract.py",
    "dtui_deerflow/engine.py",
    "dtui_deerflow/guard.py",
    "dtui_deerflow/headless.py",
    "dtui_deerflow/locks.py",
    "dtui_deerflow/redact.py",
    "dtui_deerflow/rpc.py",
    "dtui_deerflow/start.py",
    "dtui_deerflow/thread.py",
    "dtui_deerflow/translate.py",
    "__main__.py"
);

/// The command that starts the sidecar as an ACP agent.
pub fn command(launch: &Launch, report: &Sink<Report>) -> Result<Command, String> {
    sidecar(launch, report, false)
}

/// Whether [`command`] would find a DeerFlow to start.
pub fn is_installed(launch: &Launch) -> bool {
    Install::find(launch, &Sink::new(drop)).is_ok()
}

fn sidecar(launch: &Launch, report: &Sink<Report>, headless: bool) -> Result<Command, String> {
    let Install { python, root, config } = Install::find(launch, report)?;
    let folder = files::unpack(&launch.paths.data.join("deerflow"), SOURCES)
        .map_err(|error| format!("DeerFlow's sidecar: {error:#}"))?;
    let mut command = Command::new(python);
    // Run as a folder, Python puts that folder on the import path and not the working directory.
    command.arg(folder).arg(settings(launch, &root, headless)?.to_string()).envs(&launch.spec.env);
    command.env("DEER_FLOW_PROJECT_ROOT", &root).env("DEER_FLOW_CONFIG_PATH", config).current_dir(&root);
    // `make dev` starts the Gateway in `backend`, and the database's path is relative to that.
    let backend = root.join("backend");
    if backend.join("packages/harness").is_dir() {
        let home =
            launch.variable_os("DEER_FLOW_HOME").map_or_else(|| backend.join(".deer-flow"), PathBuf::from);
        command.env("DEER_FLOW_HOME", home).current_dir(backend);
    }
    if let Some(path) = launch.variable_os("PYTHONPATH") {
        let is_safe = |entry: &PathBuf| entry.is_absolute() && !install::is_same(entry, &launch.cwd);
        command.env(
            "PYTHONPATH",
            std::env::join_paths(std::env::split_paths(&path).filter(is_safe)).unwrap_or_default(),
        );
    }
    Ok(command)
}

fn settings(launch: &Launch, root: &Path, headless: bool) -> Result<Value, String> {
    let spec = launch.spec.deerflow();
    Ok(json!({
        "project": path_text(&launch.cwd)?,
        "root": path_text(root)?,
        "headless": headless,
        "recursion_limit": spec.recursion_limit.unwrap_or(if headless { HEADLESS_RECURSION_LIMIT } else { RECURSION_LIMIT }),
        "mount_project": spec.mount_project,
        "ask_before_tools": spec.ask_before_tools,
        "switches": {
            "thinking_enabled": spec.thinking.unwrap_or(true),
            "is_plan_mode": spec.plan_mode.unwrap_or(true),
            "subagent_enabled": spec.subagents.unwrap_or(true),
        },
    }))
}
