//! The lockfile: where each plugin comes from, at which commit, and what the user let it do.
//! It sits beside `init.lua` and is readable, so that it can travel with someone's dotfiles.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Declared;
use crate::base::files;
use crate::base::paths::Paths;
use crate::script::sources::{self, Content};

const VERSION: u32 = 1;

#[derive(Debug, Serialize, Deserialize)]
pub struct Lock {
    version: u32,
    #[serde(default)]
    pub plugins: BTreeMap<String, Pin>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Pin {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub git: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<PathBuf>,
    pub allow: Vec<String>,
    /// It came from `plugins` in `init.lua`, and is on only while it is there.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub declared: bool,
}

impl Default for Lock {
    fn default() -> Self {
        Self { version: VERSION, plugins: BTreeMap::new() }
    }
}

impl Lock {
    pub const FILE: &str = crate::harness::exposure::LOCKFILE;

    pub fn read(paths: &Paths) -> anyhow::Result<Self> {
        let path = paths.config.join(Self::FILE);
        Self::parse(sources::read(&path)).map_err(|why| anyhow::anyhow!("{}: {why}", path.display()))
    }

    pub(super) fn parse(content: Content) -> Result<Self, String> {
        let Some(bytes) = content? else { return Ok(Self::default()) };
        let lock: Self = serde_json::from_str(&files::decode(&bytes)).map_err(|error| error.to_string())?;
        match lock.version {
            VERSION => Ok(lock),
            other => Err(format!("it has format {other}, and this dtui reads format {VERSION}")),
        }
    }

    pub fn write(&self, paths: &Paths) -> anyhow::Result<()> {
        let path = paths.config.join(Self::FILE);
        // Through a dotfile manager's link, and not over it.
        let path = dunce::canonicalize(&path).unwrap_or(path);
        Ok(files::write_private(&path, (serde_json::to_string_pretty(self)? + "\n").as_bytes())?)
    }
}

impl Pin {
    /// What `init.lua` says, over what the lockfile does. A pin and its grants are for one source only.
    pub fn combine(declared: &Declared, pinned: Option<&Self>) -> Self {
        let sourced = declared.git.is_some() || declared.path.is_some();
        let same = |pin: &&Self| !sourced || (pin.git == declared.git && pin.path == declared.path);
        let fresh = || Self {
            git: declared.git.clone(),
            path: declared.path.clone(),
            declared: true,
            ..Self::default()
        };
        let pin = pinned.filter(same).cloned().unwrap_or_else(fresh);
        Self { allow: declared.allow.clone().unwrap_or(pin.allow), ..pin }
    }

    /// Where its files are. Each commit has a folder of its own, so what runs is what was pinned.
    pub fn folder(&self, paths: &Paths, name: &str) -> Option<PathBuf> {
        let commit =
            self.commit.as_ref().filter(|commit| commit.chars().all(|digit| digit.is_ascii_hexdigit()));
        let checkout = commit.map(|commit| paths.data.join("plugins").join(name).join(commit));
        self.path.as_ref().map(|path| paths.config.join(paths.expand(path))).or(checkout)
    }
}
