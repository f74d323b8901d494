//! The folder of sockets, one for each running engine and named after it.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use crate::base::files::create_private_folder;
use crate::base::paths::Paths;

const LONGEST_NAME: usize = 24;

pub struct Registry {
    path: PathBuf,
    folder: File,
}

impl Registry {
    /// Not in the runtime folder, which goes at logout, nor in `/tmp`, where a sandboxed agent may write.
    pub fn open(paths: &Paths) -> anyhow::Result<Self> {
        let path = paths.state.join("running");
        let unusable = || format!("cannot use {}", path.display());
        let folder = create_private_folder(&path).and_then(|()| File::open(&path)).with_context(unusable)?;
        let metadata = folder.metadata().with_context(unusable)?;
        ensure!(
            metadata.uid() == rustix::process::geteuid().as_raw(),
            "{} belongs to another user",
            path.display()
        );
        if metadata.mode() & 0o077 != 0 {
            folder.set_permissions(Permissions::from_mode(0o700)).with_context(unusable)?;
        }
        Ok(Self { path, folder })
    }

    pub fn names(&self) -> io::Result<Vec<String>> {
        let entries = fs::read_dir(&self.path)?.flatten();
        let sockets = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_socket()));
        let mut names: Vec<_> = sockets.filter_map(|entry| entry.file_name().into_string().ok()).collect();
        names.sort();
        Ok(names)
    }

    /// `None` if nothing listens there, in which case the socket is removed.
    pub fn connect(&self, name: &str) -> io::Result<Option<UnixStream>> {
        self.locked(|| self.probe(name))
    }

    /// Listens under the name of `workspace`, with a number if that is taken.
    pub fn bind(&self, workspace: &Path) -> io::Result<(String, UnixListener)> {
        let stem = stem(workspace);
        self.locked(|| {
            let (mut name, mut number) = (stem.clone(), 1);
            while self.probe(&name)?.is_some() {
                number += 1;
                name = format!("{stem}-{number}");
            }
            let listener = UnixListener::bind(self.address(&name))?;
            Ok((name, listener))
        })
    }

    pub fn remove(&self, name: &str) {
        // Whoever finds a socket that is left over removes it.
        let _ = fs::remove_file(self.path.join(name));
    }

    fn probe(&self, name: &str) -> io::Result<Option<UnixStream>> {
        match UnixStream::connect(self.address(name)) {
            Err(error) if matches!(error.kind(), ErrorKind::ConnectionRefused | ErrorKind::NotFound) => {
                self.remove(name);
                Ok(None)
            }
            connected => connected.map(Some),
        }
    }

    /// Without the lock, a socket that is just being bound could be taken for a stale one.
    fn locked<T>(&self, action: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
        self.folder.lock()?;
        let result = action();
        self.folder.unlock().and(result)
    }

    /// An address holds about 100 bytes. On Linux the open folder has a short name, however deep it is.
    fn address(&self, name: &str) -> PathBuf {
        match self.path.join(name) {
            long if cfg!(target_os = "linux") && long.as_os_str().len() > 100 => {
                format!("/proc/self/fd/{}/{name}", self.folder.as_raw_fd()).into()
            }
            short => short,
        }
    }
}

/// A name that needs no quoting in a shell and is no option.
fn stem(workspace: &Path) -> String {
    let folder = workspace.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let words: Vec<_> =
        folder.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    match words.join("-") {
        name if name.is_empty() => "dtui".to_owned(),
        name => name[..name.floor_char_boundary(LONGEST_NAME)].to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn engines_in_one_workspace_get_numbers_and_a_stale_name_is_used_again() {
        let home = tempfile::tempdir().unwrap();
        let deep = if cfg!(target_os = "linux") { "deep".repeat(30) } else { String::new() };
        let registry = Registry::open(&Paths::under(&home.path().join(deep))).unwrap();
        let workspace = Path::new("/work/--My App!");
        let (first, _listening) = registry.bind(workspace).unwrap();
        // A socket that nothing listens on is what a killed engine leaves.
        drop(std::os::unix::net::UnixDatagram::bind(registry.address("my-app-2")).unwrap());
        let (second, _listening) = registry.bind(workspace).unwrap();
        assert_eq!([first, second], ["my-app", "my-app-2"]);
        assert_eq!(registry.names().unwrap(), ["my-app", "my-app-2"]);
    }
}
