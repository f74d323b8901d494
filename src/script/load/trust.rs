//! Whether a project's own files may run. Trust is given to their content, so any change asks again.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{anyhow, bail};
use sha2::{Digest, Sha256};

use crate::base::files;
use crate::base::paths::Paths;
use crate::script::sources::{self, Sources};

const VERSION: u32 = 1;
const MOST_FILES: usize = 500;
const MOST_BYTES: usize = 8 << 20;

#[derive(Clone, Debug, Default)]
pub struct Project {
    /// The `.dtui` folder, if it has an `init.lua`.
    folder: Option<PathBuf>,
    root: PathBuf,
    /// What trust would be given to, as paths from the root.
    pub files: Vec<PathBuf>,
    /// Of those files, or why they cannot be read. `None` when nothing needed one.
    pub(crate) digest: Option<Result<String, String>>,
    pub trusted: bool,
}

impl Project {
    /// Reads the project's files through `sources`, which is also where `require` will take them from:
    /// what runs is what was compared.
    pub(crate) fn inspect(paths: &Paths, root: &Path, sources: &Sources) -> Self {
        let folder = root.join(".dtui");
        let folder =
            folder.join("init.lua").exists().then_some(folder).filter(|folder| *folder != paths.config);
        let granted = granted(paths).unwrap_or_default().remove(&key(root));
        let mut project = Self { folder, root: root.to_owned(), ..Self::default() };
        if project.folder.is_some() || granted.is_some() {
            // Watched, so that `dtui trust` in another terminal takes effect here.
            drop(sources.read(&store(paths)));
            project.measure(sources);
            project.trusted = granted.is_some() && project.digest == granted.map(Ok);
        }
        project
    }

    /// The project in `root` as it is now, whether or not it has Lua.
    pub fn read(root: &Path) -> Self {
        let mut project = Self { root: root.to_owned(), ..Self::default() };
        project.measure(&Sources::default());
        project
    }

    fn measure(&mut self, sources: &Sources) {
        let mut parts = Vec::new();
        let (mut pending, mut visited, mut bytes) = (vec![PathBuf::from(".env"), ".dtui".into()], 0, 0);
        while let Some(name) = pending.pop() {
            let path = self.root.join(&name);
            visited += 1;
            if visited > MOST_FILES || bytes > MOST_BYTES {
                let limit = format!(".dtui holds more than {MOST_FILES} files or {} MiB", MOST_BYTES >> 20);
                return self.digest = Some(Err(limit));
            }
            if path.is_dir() {
                // A folder called `.env` is a Python environment.
                let inside = if name == Path::new(".env") { Default::default() } else { sources.list(&path) };
                pending.extend(inside.iter().rev().map(|child| name.join(child)));
                continue;
            }
            let content = if name.starts_with(".dtui") { sources.read(&path) } else { sources::read(&path) };
            match content {
                Ok(None) => {}
                Ok(Some(content)) => {
                    bytes += content.len();
                    parts.extend([name.as_os_str().as_encoded_bytes().into(), content]);
                    self.files.push(name);
                }
                Err(why) => return self.digest = Some(Err(format!("cannot read {}: {why}", name.display()))),
            }
        }
        self.digest = Some(Ok(digest(parts.iter().map(|part| &**part))));
    }

    /// The folder whose Lua runs.
    pub fn active(&self) -> Option<&Path> {
        self.folder.as_deref().filter(|_| self.trusted)
    }

    /// The folder whose Lua would run if it were trusted.
    pub fn waiting(&self) -> Option<&Path> {
        self.folder.as_deref().filter(|_| !self.trusted)
    }

    /// Trusts the files as they were when this was read.
    pub fn trust(&self, paths: &Paths) -> anyhow::Result<()> {
        let Some(digest) = self.digest.clone().filter(|digest| digest.is_err() || !self.files.is_empty())
        else {
            bail!("{} has no .dtui folder or .env file to trust", self.root.display());
        };
        let mut granted = granted(paths)?;
        granted.insert(key(&self.root), digest.map_err(|why| anyhow!(why))?);
        files::save(&store(paths), VERSION, &granted)
    }
}

/// Whether the project had been trusted.
pub fn revoke(paths: &Paths, root: &Path) -> anyhow::Result<bool> {
    let mut granted = granted(paths)?;
    let known = granted.remove(&key(root)).is_some();
    known.then(|| files::save(&store(paths), VERSION, &granted)).transpose()?;
    Ok(known)
}

fn store(paths: &Paths) -> PathBuf {
    paths.state.join("trust").join("projects.json")
}

fn granted(paths: &Paths) -> anyhow::Result<BTreeMap<String, String>> {
    Ok(files::load(&store(paths), VERSION)?.unwrap_or_default())
}

fn key(root: &Path) -> String {
    root.canonicalize().as_deref().unwrap_or(root).display().to_string()
}

/// SHA-256 in hexadecimal. Each part's length is hashed too, so no two lists of parts run together.
pub(super) fn digest<'a>(parts: impl Iterator<Item = &'a [u8]>) -> String {
    let hash = parts.fold(Sha256::new(), |hash, part| {
        hash.chain_update((part.len() as u64).to_le_bytes()).chain_update(part)
    });
    format!("{:x}", hash.finalize())
}
