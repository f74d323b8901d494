//! Reading files as people save them, and writing files whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

use super::system;
use crate::tr;

/// No file that dtui stores comes near this, not even a full queue with its images.
const LARGEST_STORED: usize = 1 << 30;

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

/// Adds `bytes` to the end of a log that nobody else is writing to, or else cuts off the part that got there.
pub fn append(mut log: &File, bytes: &[u8]) -> io::Result<()> {
    let length = log.metadata()?.len();
    log.write_all(bytes).inspect_err(|_| drop(log.set_len(length)))
}

/// Replaces `path` in one step with a file that only the user can read.
pub fn write_private(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    create_private_folder(folder)?;
    let mut file = NamedTempFile::new_in(folder)?;
    file.write_all(bytes)?;
    file.persist(path)?;
    Ok(())
}

/// Makes a new file, for the user alone, of what `fill` writes. It never replaces one.
pub fn create_private(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let draft = filled(NamedTempFile::new_in(folder_of(path))?, fill)?;
    draft.persist_noclobber(path)?;
    Ok(())
}

/// Makes a new file of the user's, and its folders. It never replaces one.
pub fn create(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if path.symlink_metadata().is_ok() {
        return Err(io::ErrorKind::AlreadyExists.into());
    }
    with_folders(folder_of(path), || {
        filled(draft_beside(path)?, |file| file.write_all(bytes))?.persist_noclobber(path)?;
        Ok(())
    })
}

/// Gives a file of the user's new contents in one step, or makes it. It keeps its permissions, and a link to it
/// stays a link.
pub fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    // Opening it asks whether it may be written, which a rename does not.
    let permissions = match File::options().write(true).open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return create(path, bytes),
        opened => opened?.metadata()?.permissions(),
    };
    let path = dunce::canonicalize(path)?;
    let draft = filled(NamedTempFile::new_in(folder_of(&path))?, |file| file.write_all(bytes))?;
    draft.as_file().set_permissions(permissions)?;
    draft.persist(path)?;
    Ok(())
}

/// Creates `folder` and its parents for `write`. If that fails, those that are new and empty go again.
pub fn with_folders<T, E: From<io::Error>>(
    folder: &Path,
    write: impl FnOnce() -> Result<T, E>,
) -> Result<T, E> {
    let missing: Vec<_> = folder.ancestors().take_while(|step| step.symlink_metadata().is_err()).collect();
    let written = fs::create_dir_all(folder).map_err(E::from).and_then(|()| write());
    if written.is_err() {
        for step in missing {
            drop(fs::remove_dir(step));
        }
    }
    written
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

/// A temporary file with the permissions that any new file gets.
fn draft_beside(path: &Path) -> io::Result<NamedTempFile> {
    tempfile::Builder::new().make_in(folder_of(path), |draft| File::create_new(draft))
}

fn filled(
    draft: NamedTempFile,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<NamedTempFile> {
    let mut writer = BufWriter::new(draft.as_file());
    fill(&mut writer)?;
    // Some file systems tell of a full disk only now.
    writer.into_inner()?.sync_all()?;
    Ok(draft)
}

/// Writes embedded `sources`, each a name and its text, to a folder under `parent`, and mends any that differ.
/// The folder is named for its contents, so that two versions of dtui can run side by side.
pub fn unpack(parent: &Path, sources: &[(&str, &str)]) -> anyhow::Result<PathBuf> {
    let digest = sources.iter().fold(Sha256::new(), |digest, (_, text)| digest.chain_update(text)).finalize();
    let folder = parent.join(&format!("{digest:x}")[..12]);
    for (name, text) in sources {
        let path = folder.join(name);
        if !read_bytes(&path, LARGEST_STORED).is_ok_and(|stored| stored == text.as_bytes()) {
            write_private(&path, text.as_bytes()).with_context(|| tr!("cannot write %s", path.display()))?;
        }
    }
    Ok(folder)
}

/// Opens a regular file to read it. Anything else is refused, since a pipe or a device can block or never end.
pub fn open_regular(path: &Path) -> io::Result<File> {
    let file = system::nonblocking_files().read(true).open(path)?;
    if !file.metadata()?.is_file() {
        return Err(io::Error::new(io::ErrorKind::InvalidInput, tr!("it is not a regular file")));
    }
    Ok(file)
}

/// All that `reader` has, unless that is more than `limit` bytes, which is a whole number of MiB.
pub fn read_whole(reader: impl Read, limit: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > limit {
        return Err(io::Error::new(
            io::ErrorKind::FileTooLarge,
            tr!("it is larger than %s MiB", limit >> 20),
        ));
    }
    Ok(bytes)
}

/// The bytes of a regular file of at most `limit` bytes.
pub fn read_bytes(path: &Path, limit: usize) -> io::Result<Vec<u8>> {
    read_whole(open_regular(path)?, limit)
}

/// The text of a regular file of at most `limit` bytes.
pub fn read_at_most(path: &Path, limit: usize) -> io::Result<String> {
    Ok(decode(&read_bytes(path, limit)?))
}

/// The text of the first `count` bytes of a regular file.
pub fn read_start(path: &Path, count: u64) -> io::Result<String> {
    let mut bytes = Vec::new();
    open_regular(path)?.take(count).read_to_end(&mut bytes)?;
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
    write_private(path, &bytes).with_context(|| tr!("cannot write %s", path.display()))
}

/// Reads what [`save`] stored; `None` if nothing was.
pub fn load<T: DeserializeOwned>(path: &Path, version: u32) -> anyhow::Result<Option<T>> {
    let bytes = match read_bytes(path, LARGEST_STORED) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        read => read.with_context(|| tr!("cannot read %s", path.display()))?,
    };
    let damaged = || tr!("%s is damaged", path.display());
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
    let failed = || tr!("cannot write %s", path.display());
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

/// The text of a regular file of at most `limit` bytes, if it has any. Files in `/proc` can block, and claim to be empty.
pub fn read_settings(path: &Path, limit: usize) -> Option<String> {
    let found = std::fs::metadata(path).ok()?;
    if !found.is_file() || found.len() == 0 {
        return None;
    }
    read_at_most(path, limit).ok()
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
    fn a_write_that_fails_leaves_no_file_and_no_folder() {
        let folder = tempfile::tempdir().unwrap();
        let inner = folder.path().join("new/inner");
        let half = |file: &mut dyn Write| file.write_all(&[0; 1 << 16]).and(Err(io::Error::other("full")));
        with_folders(&inner, || create_private(&inner.join("export.md"), half)).unwrap_err();
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
    }

    #[cfg(unix)]
    #[test]
    fn a_replaced_file_keeps_its_mode_and_its_link() {
        let folder = tempfile::tempdir().unwrap();
        let (script, link) = (folder.path().join("bin/script"), folder.path().join("link"));
        replace(&script, b"old").unwrap();
        system::make_executable(&script).unwrap();
        let mode = script.metadata().unwrap().permissions();
        std::os::unix::fs::symlink(&script, &link).unwrap();
        replace(&link, b"new").unwrap();
        assert_eq!(create(&link, b"other").unwrap_err().kind(), io::ErrorKind::AlreadyExists);
        assert_eq!(
            (fs::read(&script).unwrap(), script.metadata().unwrap().permissions()),
            (b"new".into(), mode)
        );
        assert!(link.is_symlink());
    }

    #[cfg(unix)]
    #[test]
    fn a_pipe_a_device_and_a_large_file_are_refused() {
        let folder = tempfile::tempdir().unwrap();
        let (pipe, large) = (folder.path().join("pipe"), folder.path().join("large"));
        assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
        for path in [&pipe, Path::new("/dev/zero")] {
            assert_eq!(read_at_most(path, 1 << 20).unwrap_err().kind(), io::ErrorKind::InvalidInput);
            assert!(read_start(path, 1).is_err() && load::<u32>(path, 1).is_err());
        }
        fs::write(&large, vec![b'a'; (1 << 20) + 1]).unwrap();
        assert_eq!(read_at_most(&large, 1 << 20).unwrap_err().kind(), io::ErrorKind::FileTooLarge);
        assert_eq!(read_start(&large, 2).unwrap(), "aa");
    }

    #[test]
    fn unpacking_again_mends_a_damaged_file() {
        let parent = tempfile::tempdir().unwrap();
        let unpacked = || unpack(parent.path(), &[("inner/a.py", "whole")]).unwrap().join("inner/a.py");
        fs::write(unpacked(), "wh").unwrap();
        assert_eq!(fs::read_to_string(unpacked()).unwrap(), "whole");
    }
}
