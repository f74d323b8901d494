//! Which Git hooks an agent could have written.
//!
//! Before the first agent works in a repository, a ledger in the state folder notes the digests of its hooks. Those,
//! and those that the user has approved since, are trusted. Without such a note, none is.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::ensure;
use serde::{Deserialize, Serialize};

use super::exposure::{reaches, storable};
use crate::base::files;
use crate::base::paths::Paths;
use crate::base::project::canonical;
use crate::git::{Hook, Repository};
use crate::tr;

const VERSION: u32 = 1;

#[derive(Default, Serialize, Deserialize)]
struct Ledger {
    /// Each folder that an agent has ever worked in, unless it is inside another.
    workspaces: BTreeSet<PathBuf>,
    /// The digests of the trusted hooks, by the Git folder of their repository.
    trusted: BTreeMap<PathBuf, BTreeSet<String>>,
}

/// Call it before an agent can write in `folder`. It runs Git only the first time.
pub fn note_workspace(paths: &Paths, folder: &Path) -> anyhow::Result<()> {
    let folder = canonical(folder);
    if load(paths).workspaces.iter().any(|earlier| folder.starts_with(earlier)) {
        return Ok(());
    }
    let read = |repository: Repository| Some((repository.common_folder().ok()?, repository.hooks().ok()?));
    let found = Repository::find(&folder, &paths.home).and_then(read);
    files::update(&ledger_path(paths), VERSION, |ledger: &mut Ledger| {
        // A ledger that was set aside may have named any folder.
        let is_whole = !ledger_path(paths).with_extension("damaged").exists();
        let is_untouched =
            |path: &Path| is_whole && !ledger.workspaces.iter().any(|earlier| reaches(earlier, path));
        if let Some((common, hooks)) = found.filter(|(common, _)| is_untouched(common)) {
            let digests = hooks.into_iter().filter(|hook| is_untouched(&hook.path)).map(|hook| hook.digest);
            ledger.trusted.entry(storable(&common)).or_insert_with(|| digests.collect());
        }
        ledger.workspaces.retain(|earlier| !earlier.starts_with(&folder));
        ledger.workspaces.insert(storable(&folder));
    })
}

/// The hooks of a commit that are not trusted as they are now.
pub fn changed(paths: &Paths, repository: &Repository) -> anyhow::Result<Vec<Hook>> {
    let trusted = load(paths).trusted.remove(&storable(&repository.common_folder()?)).unwrap_or_default();
    let mut hooks = repository.hooks()?;
    for hook in &hooks {
        ensure!(!hook.digest.is_empty(), tr!("The hook %s cannot be read.", hook.path.display()));
    }
    hooks.retain(|hook| !trusted.contains(&hook.digest));
    Ok(hooks)
}

pub fn trust(paths: &Paths, repository: &Repository, digests: Vec<String>) -> anyhow::Result<()> {
    let common = storable(&repository.common_folder()?);
    files::update(&ledger_path(paths), VERSION, |ledger: &mut Ledger| {
        ledger.trusted.entry(common).or_default().extend(digests);
    })
}

fn ledger_path(paths: &Paths) -> PathBuf {
    paths.state.join("trust").join("hooks.json")
}

/// A ledger that cannot be read trusts nothing.
fn load(paths: &Paths) -> Ledger {
    files::load(&ledger_path(paths), VERSION).ok().flatten().unwrap_or_default()
}
