//! What the user has chosen to do about each project's `.env`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::base::files;
use crate::base::paths::Paths;

const VERSION: u32 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    Trust,
    Ignore,
}

/// What a decision is about. The rest of the file may change without ending it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Scope {
    /// A digest, since a URL can hold a secret. `None` for a file that sets only a key.
    pub url: Option<String>,
    /// The user's variables whose values would be sent, their own key among them.
    pub variables: BTreeSet<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Choice {
    pub decision: Decision,
    pub scope: Scope,
}

impl Choice {
    pub fn covers(&self, scope: &Scope) -> bool {
        self.scope.url == scope.url
            && (self.decision == Decision::Ignore || scope.variables.is_subset(&self.scope.variables))
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Choices {
    /// By the folder that holds the file.
    pub folders: BTreeMap<String, Choice>,
    /// For each folder whose sessions have used a URL from another folder, where their project was found. They still
    /// belong to it once a worktree is removed, or a subfolder becomes a repository of its own.
    pub projects: BTreeMap<String, String>,
    /// For each folder whose sessions went where a project's Lua said, the root of that project.
    #[serde(default)]
    pub configs: BTreeMap<String, String>,
}

impl Choices {
    /// A record that cannot be read holds no choices, so the user is asked again.
    pub fn load(paths: &Paths) -> Self {
        files::load(&store(paths), VERSION).ok().flatten().unwrap_or_default()
    }

    pub fn update<R>(paths: &Paths, edit: impl FnOnce(&mut Self) -> R) -> anyhow::Result<R> {
        files::update(&store(paths), VERSION, edit)
    }
}

fn store(paths: &Paths) -> PathBuf {
    paths.state.join("trust").join("endpoints.json")
}
