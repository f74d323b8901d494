//! Reading files as people save them, and writing dtui's own privately and whole.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::system;

/// Bytes as text: UTF-8, or the encoding that a byte order mark names.
pub fn decode(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}

/// Creates `folder` and its parents, for the user alone.
pub fn create_private_folder(folder: &Path) -> io::Result<()> {
    system::private_folders().recursive(true).create(folder)
}

/// Opens `path` to read it and to add to its end. If it is new, it is for the user alone.
pub fn open_private_log(path: &Path) -> io::Result<File> {
    system::private_files().create(true).read(true).append(true).open(path)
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

/// Writes embedded `sources`, each a name and its text, to a folder under `parent`, and mends any that differ.
/// The folder is named for its contents, so that two versions of dtui can run side by side.
pub fn unpack(parent: &Path, sources: &[(&str, &str)]) -> anyhow::Result<PathBuf> {
    let digest = sources.iter().fold(Sha256::new(), |digest, (_, text)| digest.chain_update(text)).finalize();
    let folder = parent.join(&format!("{digest:x}")[..12]);
    for (name, text) in sources {
        let path = folder.join(name);
        if !fs::read(&path).is_ok_and(|stored| stored == text.as_bytes()) {
            write_private(&path, text.as_bytes())
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
    }
    Ok(folder)
}

/// The text of a file, or of a pipe, unless it has more than `limit` bytes, which is a whole number of MiB.
pub fn read_at_most(path: &Path, limit: usize) -> io::Result<String> {
    let mut bytes = Vec::new();
    File::open(path)?.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > limit {
        let reason = format!("it is larger than {} MiB", limit >> 20);
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, reason));
    }
    Ok(decode(&bytes))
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

/// Edits what [`save`] stored, in turn with other dtuis. A damaged file is set aside as `NAME.damaged`, or
/// `NAME.2.damaged` and so on, so that it cannot stop every later edit. One of another format is left alone.
pub fn update<T: Default + Serialize + DeserializeOwned, R>(
    path: &Path,
    version: u32,
    edit: impl FnOnce(&mut T) -> R,
) -> anyhow::Result<R> {
    let failed = || format!("cannot write {}", path.display());
    let folder = path.parent().unwrap_or(Path::new("."));
    let turn =
        create_private_folder(folder).and_then(|()| system::folder_lock(folder)).with_context(failed)?;
    // Some network file systems cannot lock a folder, and an edit out of turn is better than none.
    drop(turn.lock());
    let mut data = match load(path, version) {
        Err(error) if error.is::<serde_json::Error>() => {
            let (mut aside, mut copies) = (path.with_extension("damaged"), 1);
            while aside.exists() {
                copies += 1;
                aside = path.with_extension(format!("{copies}.damaged"));
            }
            fs::rename(path, aside).with_context(failed)?;
            T::default()
        }
        loaded => loaded?.unwrap_or_default(),
    };
    let result = edit(&mut data);
    save(path, version, &data).map(|()| result)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn edits_at_the_same_time_all_count_and_a_newer_format_is_left_alone() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("count.json");
        let add = |version| update(&path, version, |count: &mut u32| *count += 1);
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| (0..25).for_each(|_| add(2).unwrap()));
            }
        });
        assert!(add(1).unwrap_err().to_string().contains("has format 2"));
        assert_eq!(load(&path, 2).unwrap(), Some(100));
    }

    #[test]
    fn unpacking_again_mends_a_damaged_file() {
        let parent = tempfile::tempdir().unwrap();
        let unpacked = || unpack(parent.path(), &[("inner/a.py", "whole")]).unwrap().join("inner/a.py");
        fs::write(unpacked(), "wh").unwrap();
        assert_eq!(fs::read_to_string(unpacked()).unwrap(), "whole");
    }
}
