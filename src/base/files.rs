//! Reading files as people save them, and writing dtui's own privately and whole.

use std::fs::{self, DirBuilder};
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, bail};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// Bytes as text: UTF-8, or the encoding that a byte order mark names.
pub fn decode(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}

/// Creates `folder` and its parents, for the user alone.
pub fn create_private_folder(folder: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}

/// Replaces `path` in one step with a file that only the user can read.
pub fn write_private(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    create_private_folder(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(bytes)?;
    file.persist(path)?;
    Ok(())
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    data: T,
}

/// Stores `data` as `{"version": …, "data": …}`.
pub fn save<T: Serialize>(path: &Path, version: u32, data: &T) -> anyhow::Result<()> {
    let bytes = serde_json::to_vec(&Versioned { version, data })?;
    write_private(path, &bytes).with_context(|| format!("cannot write {}", path.display()))
}

/// Reads what [`save`] stored; `None` if nothing was.
pub fn load<T: DeserializeOwned>(path: &Path, version: u32) -> anyhow::Result<Option<T>> {
    let bytes = match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        read => read.with_context(|| format!("cannot read {}", path.display()))?,
    };
    let damaged = || format!("{} is damaged", path.display());
    let stored: Versioned<&serde_json::value::RawValue> =
        serde_json::from_slice(&bytes).with_context(damaged)?;
    if stored.version != version {
        bail!("{} has format {}, and this dtui reads format {version}", path.display(), stored.version);
    }
    serde_json::from_str(stored.data.get()).with_context(damaged)
}
