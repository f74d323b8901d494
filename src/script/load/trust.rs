//! Whether a project's own files may run. Trust is given to their content, so any change asks again.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{anyhow, bail};
use sha2::{Digest, Sha256};

use crate::base::files;
use crate::base::paths::Paths;
use crate::script::sources::Sources;

const VERSION: u32 = 1;
const MOST_FILES: usize = 500;
const MOST_BYTES: usize = 8 << 20;
/// What agents take from a project. These can send a key elsewhere, or start a program.
const AGENT_FILES: [&str; 4] = [".env", "config.yaml", "extensions_config.json", "mcp_config.json"];

/// The digests of `.dtui`, and of the agents' files. They are apart so that editing one leaves the other trusted.
type Grant = [String; 2];
/// By each project's folder.
type Grants = BTreeMap<String, Grant>;

#[derive(Clone, Debug, Default)]
pub struct Project {
    /// The `.dtui` folder, if it has an `init.lua`.
    folder: Option<PathBuf>,
    root: PathBuf,
    /// What trust would be given to, as paths from the root.
    files: Vec<PathBuf>,
    /// What it would be, or why the files cannot be read. `None` when nothing needed it.
    pub(crate) grant: Option<Result<Grant, String>>,
    granted: Option<Grant>,
}

impl Project {
    /// Reads the project's files through `sources`, which is also where `require` will take them from:
    /// what runs is what was compared.
    pub(crate) fn inspect(paths: &Paths, root: &Path, sources: &Sources) -> Self {
        let folder = root.join(".dtui");
        let folder =
            folder.join("init.lua").exists().then_some(folder).filter(|folder| *folder != paths.config);
        let granted =
            granted(paths).ok().filter(|all| !all.is_empty()).and_then(|mut all| all.remove(&key(root)));
        let mut project = Self { folder, root: root.to_owned(), granted, ..Self::default() };
        if project.folder.is_some() || project.granted.is_some() {
            // Watched, so that `dtui trust` in another terminal takes effect here.
            drop(sources.read(&store(paths)));
            project.grant = Some(project.measure(sources));
        }
        project
    }

    /// The project in `root` as it is now, whether or not it has Lua.
    pub fn read(root: &Path) -> Self {
        let mut project = Self { root: root.to_owned(), ..Self::default() };
        project.grant = Some(project.measure(&Sources::default()));
        project
    }

    fn measure(&mut self, sources: &Sources) -> Result<Grant, String> {
        let present = AGENT_FILES
            .into_iter()
            .filter(|name| self.root.join(name).is_file())
            .map(PathBuf::from)
            .collect();
        // Read apart from `sources`, or they would be watched as well.
        Ok([self.digest(vec![".dtui".into()], sources)?, self.digest(present, &Sources::default())?])
    }

    fn digest(&mut self, mut pending: Vec<PathBuf>, sources: &Sources) -> Result<String, String> {
        let (mut parts, mut visited, mut bytes) = (Vec::new(), 0, 0);
        while let Some(name) = pending.pop() {
            let path = self.root.join(&name);
            visited += 1;
            if path.is_dir() {
                pending.extend(sources.list(&path).iter().rev().map(|child| name.join(child)));
            } else if let Some(content) =
                sources.read(&path).map_err(|why| format!("cannot read {}: {why}", name.display()))?
            {
                bytes += content.len();
                parts.extend([name.as_os_str().as_encoded_bytes().into(), content]);
                self.files.push(name);
            }
            if visited > MOST_FILES || bytes > MOST_BYTES {
                return Err(format!(".dtui holds more than {MOST_FILES} files or {} MiB", MOST_BYTES >> 20));
            }
        }
        Ok(digest(parts.iter().map(|part| &**part)))
    }

    pub fn files(&self) -> Vec<String> {
        self.files.iter().map(|file| file.display().to_string()).collect()
    }

    fn unchanged(&self, part: usize) -> bool {
        matches!((&self.grant, &self.granted), (Some(Ok(now)), Some(then)) if now[part] == then[part])
    }

    /// Whether the agents' files may be used, too.
    pub fn trusted_whole(&self) -> bool {
        self.unchanged(0) && self.unchanged(1)
    }

    /// The folder whose Lua runs.
    pub fn active(&self) -> Option<&Path> {
        self.folder.as_deref().filter(|_| self.unchanged(0))
    }

    /// The folder whose Lua would run if it were trusted.
    pub fn waiting(&self) -> Option<&Path> {
        self.folder.as_deref().filter(|_| !self.unchanged(0))
    }

    /// Trusts the files as they were when this was read.
    pub fn trust(&self, paths: &Paths) -> anyhow::Result<()> {
        let Some(grant) = self.grant.clone().filter(|grant| grant.is_err() || !self.files.is_empty()) else {
            bail!("{} has nothing to trust: no .dtui, {}", self.root.display(), AGENT_FILES.join(", "));
        };
        let grant = grant.map_err(|why| anyhow!(why))?;
        files::update(&store(paths), VERSION, |granted: &mut Grants| {
            _ = granted.insert(key(&self.root), grant)
        })
    }
}

/// Whether the project had been trusted.
pub fn revoke(paths: &Paths, root: &Path) -> anyhow::Result<bool> {
    files::update(&store(paths), VERSION, |granted: &mut Grants| granted.remove(&key(root)).is_some())
}

fn store(paths: &Paths) -> PathBuf {
    paths.state.join("trust").join("projects.json")
}

fn granted(paths: &Paths) -> anyhow::Result<Grants> {
    Ok(files::load(&store(paths), VERSION)?.unwrap_or_default())
}

fn key(root: &Path) -> String {
    dunce::canonicalize(root).as_deref().unwrap_or(root).display().to_string()
}

/// SHA-256 in hexadecimal. Each part's length is hashed too, so no two lists of parts run together.
pub(super) fn digest<'a>(parts: impl Iterator<Item = &'a [u8]>) -> String {
    let hash = parts.fold(Sha256::new(), |hash, part| {
        hash.chain_update((part.len() as u64).to_le_bytes()).chain_update(part)
    });
    format!("{:x}", hash.finalize())
}
