//! Where dtui keeps things.

use std::path::{Path, PathBuf};

use anyhow::Context;
use directories::{BaseDirs, ProjectDirs};

#[derive(Clone, Debug, PartialEq)]
pub struct Paths {
    pub home: PathBuf,
    /// The user's Lua. Only `dtui config` and `dtui plugin` write here.
    pub config: PathBuf,
    /// What dtui installs: the harness runtime and plugins.
    pub data: PathBuf,
    /// What dtui remembers: drafts, history, choices, trust and logs.
    pub state: PathBuf,
}

impl Paths {
    pub fn discover() -> anyhow::Result<Self> {
        let (base, project) = BaseDirs::new()
            .zip(ProjectDirs::from("", "", "dtui"))
            .context("cannot find your home folder; set HOME")?;
        let home = base.home_dir().to_owned();
        // `~/.config` on macOS and Windows too: that is where dotfile managers put things.
        let config = xdg("XDG_CONFIG_HOME").unwrap_or_else(|| home.join(".config").join("dtui"));
        let data = xdg("XDG_DATA_HOME").unwrap_or_else(|| project.data_local_dir().to_owned());
        let state = xdg("XDG_STATE_HOME")
            .or_else(|| project.state_dir().map(Path::to_owned))
            .unwrap_or_else(|| data.join("state"));
        Ok(Self { home, config, data, state })
    }

    /// The folders that a user whose home is `home` has by default on Linux.
    pub fn under(home: &Path) -> Self {
        Self {
            home: home.to_owned(),
            config: home.join(".config/dtui"),
            data: home.join(".local/share/dtui"),
            state: home.join(".local/state/dtui"),
        }
    }

    /// `path` with a leading `~` replaced by the home folder.
    pub fn expand(&self, path: &Path) -> PathBuf {
        path.strip_prefix("~").map_or_else(|_| path.to_owned(), |rest| self.home.join(rest))
    }
}

/// The XDG specification says to ignore a relative path.
fn xdg(variable: &str) -> Option<PathBuf> {
    let folder = PathBuf::from(std::env::var_os(variable)?);
    folder.is_absolute().then(|| folder.join("dtui"))
}
