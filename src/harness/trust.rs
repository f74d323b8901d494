//! The record of whose files the user has trusted. Trust is given to content, so any change ends it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::base::files;
use crate::base::paths::Paths;
use crate::base::project::canonical;

const VERSION: u32 = 1;
const LARGEST_FILE: usize = 4 << 20;
/// What agents take from a project. These can send a key elsewhere, or start a program.
pub const AGENT_FILES: [&str; 4] = [".env", "config.yaml", "extensions_config.json", "mcp_config.json"];

/// The digests of `.dtui`, and of the agents' files. They are apart so that editing one leaves the other trusted.
pub type Grant = [String; 2];
/// By each project's folder.
type Grants = BTreeMap<String, Grant>;

/// Those of [`AGENT_FILES`] that a folder has, each with its content.
pub struct AgentFiles(pub Vec<(&'static str, Vec<u8>)>);

impl AgentFiles {
    pub fn read(folder: &Path) -> Result<Self, String> {
        let mut found = Vec::new();
        // Stored digests depend on this order.
        for name in AGENT_FILES.into_iter().rev().filter(|name| folder.join(name).is_file()) {
            let content = files::read_bytes(&folder.join(name), LARGEST_FILE)
                .map_err(|error| format!("cannot read {name}: {error}"))?;
            found.push((name, content));
        }
        Ok(Self(found))
    }

    /// The files of `folder`, if they are as they were when the user trusted them.
    pub fn trusted(paths: &Paths, folder: &Path) -> Option<Self> {
        let [_, trusted] = granted(paths, folder)?;
        Self::read(folder).ok().filter(|files| files.digest() == trusted)
    }

    pub fn digest(&self) -> String {
        digest(self.0.iter().flat_map(|(name, content)| [name.as_bytes(), content]))
    }
}

pub fn store(paths: &Paths) -> PathBuf {
    paths.state.join("trust").join("projects.json")
}

/// A record that cannot be read trusts nothing.
pub fn granted(paths: &Paths, folder: &Path) -> Option<Grant> {
    files::load::<Grants>(&store(paths), VERSION).ok()??.remove(&key(folder))
}

pub fn grant(paths: &Paths, folder: &Path, grant: Grant) -> anyhow::Result<()> {
    files::update(&store(paths), VERSION, |grants: &mut Grants| drop(grants.insert(key(folder), grant)))
}

/// Returns whether the folder had been trusted.
pub fn revoke(paths: &Paths, folder: &Path) -> anyhow::Result<bool> {
    files::update(&store(paths), VERSION, |grants: &mut Grants| grants.remove(&key(folder)).is_some())
}

/// The name under which a folder is recorded.
pub(super) fn key(folder: &Path) -> String {
    canonical(folder).display().to_string()
}

/// SHA-256 in hexadecimal. Each part's length is hashed too, so no two lists of parts run together.
pub fn digest<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> String {
    let mut hash = Sha256::new();
    for part in parts {
        hash.update((part.len() as u64).to_le_bytes());
        hash.update(part);
    }
    format!("{:x}", hash.finalize())
}
