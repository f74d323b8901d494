//! How a changed file can be shown, as far as that is known without reading it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::base::ignores::Rules;
use crate::base::project::canonical;
use crate::checkpoint::tree::Version;
use crate::checkpoint::workspace::Workspace;
use crate::harness::child::env_files;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    #[default]
    Text,
    Binary,
    Link,
    /// It may hold secrets, so it is named and not shown.
    Hidden,
    Skipped,
}

/// `.env` and its like, but not the templates that are meant to be shared.
pub fn is_secret(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let is_template = [".example", ".sample", ".template"].iter().any(|ending| name.ends_with(ending));
    env_files::is_env_file(name.as_ref()) && !is_template
}

pub struct Kinds<'a> {
    root: &'a Path,
    /// For each folder.
    rules: HashMap<PathBuf, Rules>,
}

impl<'a> Kinds<'a> {
    /// With `hides_ignored` off, Git has left out the ignored files already.
    pub fn new(workspace: &Workspace, root: &'a Path, hides_ignored: bool) -> Self {
        let top = hides_ignored.then(|| {
            let mut rules = Rules::for_git(root, &canonical(&workspace.paths.home));
            rules.enter(root);
            (PathBuf::new(), rules)
        });
        Self { root, rules: top.into_iter().collect() }
    }

    fn rules(&mut self, folder: &Path) -> Option<&Rules> {
        if !self.rules.contains_key(folder) {
            let mut rules = self.rules(folder.parent()?)?.clone();
            rules.enter(&self.root.join(folder));
            self.rules.insert(folder.to_owned(), rules);
        }
        self.rules.get(folder)
    }

    pub fn of(&mut self, paths: &[PathBuf; 2], versions: [Version; 2]) -> Kind {
        let root = self.root;
        let mut is_ignored = |path: &PathBuf| {
            path.parent()
                .and_then(|folder| self.rules(folder))
                .is_some_and(|rules| rules.ignores(&root.join(path), false))
        };
        if versions.iter().any(|version| version.skip().is_some()) {
            Kind::Skipped
        } else if paths.iter().any(|path| is_secret(path) || is_ignored(path)) {
            Kind::Hidden
        } else if versions.iter().any(|version| matches!(version, Version::Link { .. })) {
            Kind::Link
        } else {
            Kind::Text
        }
    }
}
