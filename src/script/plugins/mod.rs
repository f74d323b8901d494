//! Community plugins: which are on, what each may hold, and what each may do.

mod confine;
mod grants;
mod lock;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

pub(super) use confine::{Taken, confine};
pub use grants::describe;
pub use lock::{Lock, Pin};
use serde::Deserialize;

use super::Problem;
use super::attempt::Attempt;
use super::data::{Data, Layer, Origin, Source};
use super::decode::decode;
use crate::harness::exposure;

/// Each has a thread and a Lua state.
const MOST_PLUGINS: usize = 64;

#[derive(Debug)]
pub(super) struct Plugin {
    pub name: String,
    pub root: PathBuf,
    /// What the user has granted.
    pub allow: Vec<String>,
}

impl Plugin {
    pub fn origin(&self) -> Origin {
        origin(&self.name)
    }
}

fn origin(name: &str) -> Origin {
    Arc::new(Source { file: format!("{name}/init.lua"), layer: Layer::Plugin, plugin: Some(name.to_owned()) })
}

/// An entry under `plugins` in the user's `init.lua`.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Declared {
    pub git: Option<String>,
    pub path: Option<PathBuf>,
    pub allow: Option<Vec<String>>,
}

/// The name is also a folder's, and the start of every entry's, so it has no dot or slash.
pub fn check_name(name: &str) -> Result<(), String> {
    let allowed = |letter: char| letter.is_ascii_alphanumeric() || matches!(letter, '-' | '_');
    match name.starts_with(|first: char| first.is_ascii_alphabetic()) && name.chars().all(allowed) {
        true => Ok(()),
        false => Err(format!(
            "{name:?} cannot name a plugin: start with a letter, then use letters, digits, - and _"
        )),
    }
}

pub(super) fn is_named_after(plugin: &str, entry: &str) -> bool {
    entry.strip_prefix(plugin).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

/// The plugins of the lockfile and of the user's `plugins`. Those that are switched off join `absent`.
pub(super) fn enabled(
    attempt: &Attempt,
    written: Option<&Data>,
    absent: &mut BTreeSet<String>,
    problems: &mut Vec<Problem>,
) -> Vec<Arc<Plugin>> {
    let paths = &attempt.options.paths;
    let lockfile = Source::of(Layer::User, Lock::FILE);
    let found = attempt.personal().then(|| attempt.sources.find(&paths.config, Lock::FILE)).flatten();
    let content = found.map_or(Ok(None), |path| attempt.sources.read_trusted(&path));
    let lock = Lock::parse(content)
        .map_err(|why| problems.push(Problem::new(&lockfile, &[], why)))
        .unwrap_or_default();
    let mut declared: BTreeMap<String, Declared> =
        written.and_then(|written| decode(written, &["plugins"], problems)).unwrap_or_default();
    for name in lock.plugins.iter().filter(|(_, pin)| !pin.declared).map(|(name, _)| name) {
        declared.entry(name.clone()).or_default();
    }
    absent.extend(
        written
            .map_or(&[][..], Data::fields)
            .iter()
            .filter(|(_, entry)| entry.is_false())
            .map(|(name, _)| name.clone()),
    );

    declared.retain(|name, _| !absent.contains(name));
    if declared.len() > MOST_PLUGINS {
        let message = format!("there can be at most {MOST_PLUGINS} plugins");
        problems.push(Problem::new(
            written.map_or(&lockfile, |written| &written.origin),
            &["plugins"],
            message,
        ));
        return Vec::new();
    }

    let mut plugins = Vec::new();
    for (name, declared) in declared {
        let written_in =
            written.and_then(|written| written.get(&name)).map_or(&lockfile, |entry| &entry.origin);
        let pin = Pin::combine(&declared, lock.plugins.get(&name));
        let sound = check_name(&name).and_then(|()| match (&pin.git, &pin.path) {
            (Some(_), None) | (None, Some(_)) => {
                pin.allow.iter().try_for_each(|grant| describe(grant).map(drop))
            }
            _ => Err("needs either \"git\" or \"path\"".into()),
        });
        if let Err(message) = sound {
            problems.push(Problem::new(written_in, &["plugins", &name], message));
            continue;
        }
        let folder = pin.folder(paths, &name);
        if let Some(folder) = &folder
            && attempt.personal()
        {
            exposure::add_plugin(paths, folder);
        }
        match folder.filter(|root| attempt.sources.find(root, "init.lua").is_some()) {
            Some(root) => plugins.push(Arc::new(Plugin { name, root, allow: pin.allow })),
            None => {
                let missing = pin.path.map(|path| format!("{} has no init.lua", path.display()));
                let message = missing.unwrap_or("is not installed; run `dtui plugin install`".into());
                problems.push(Problem::new(&origin(&name), &[], message));
            }
        }
    }
    plugins
}
