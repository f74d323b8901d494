//! All that an agent is started with.

use std::path::{Path, PathBuf};

use super::{AgentKind, AgentSpec};
use crate::base::paths::Paths;

#[derive(Clone, Debug, PartialEq)]
pub struct Launch {
    /// The name of the entry under `agents`.
    pub name: String,
    pub spec: AgentSpec,
    pub paths: Paths,
    /// The folder in which new sessions start.
    pub cwd: PathBuf,
    /// Overlays from `--patch`, applied after those of the spec.
    pub patches: Vec<PathBuf>,
    pub project: ProjectConfig,
    /// Whether the agent reports each tool that can write as held, and waits for its release.
    pub holds_tools: bool,
}

/// The part that a project's own Lua has in an agent's settings.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ProjectConfig {
    /// The folder whose `.dtui` was looked at.
    pub root: PathBuf,
    /// Whether it has a setting that can send prompts elsewhere.
    pub sets_endpoint: bool,
}

impl ProjectConfig {
    /// `entry` is what the Lua in `root` says about the agent.
    pub fn new(root: PathBuf, entry: &serde_json::Value) -> Self {
        let keys = ["command", "env", "providers", "bundles", "patches"];
        Self { root, sets_endpoint: keys.iter().any(|key| entry.get(key).is_some()) }
    }
}

impl Launch {
    /// With no overlays, and nothing from a project's config.
    pub fn new(name: &str, spec: AgentSpec, paths: Paths, cwd: PathBuf) -> Self {
        Self {
            name: name.into(),
            spec,
            paths,
            cwd,
            patches: Vec::new(),
            project: ProjectConfig::default(),
            holds_tools: false,
        }
    }

    /// The agent that dtui can install, with none of the user's settings.
    pub fn installable(paths: &Paths) -> Self {
        Self::new("dsh", AgentSpec::of(AgentKind::Dsh), paths.clone(), paths.home.clone())
    }

    /// A variable as the agent will inherit it. A blank one counts as unset.
    pub fn variable(&self, name: &str) -> Option<String> {
        Some(self.variable_os(name)?.to_string_lossy().into_owned())
    }

    /// The same with every byte kept, as a path needs.
    pub fn variable_os(&self, name: &str) -> Option<std::ffi::OsString> {
        let value = self.spec.env.get(name).map(Into::into).or_else(|| std::env::var_os(name))?;
        (!value.to_string_lossy().trim().is_empty()).then_some(value)
    }

    /// A path from the user's settings, made absolute.
    pub fn resolve(&self, path: &Path) -> PathBuf {
        self.cwd.join(self.paths.expand(path))
    }
}
