//! Reading a repository that an agent can write to, without running any program that it names.
//!
//! Git takes filters, monitors and fetch commands from a repository's config, and they would run outside the agent's
//! sandbox. So the repository itself is only asked for names and settings. All else runs in a [`shadow::Shadow`].

mod carry;
mod committed;
mod hooks;
mod program;
mod shadow;
mod status;
#[cfg(all(test, unix))]
mod tests;

use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::base::paths::Paths;
use crate::base::project::{Project, canonical};
use crate::base::system::path_from_bytes;
pub use carry::Carried;
pub use hooks::Hook;
use program::Git;
use shadow::Shadow;

/// Git waits for ever on a named pipe in the place of one of its files.
const TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone, Debug)]
pub struct Repository {
    /// The top of the working tree, without links.
    pub top: PathBuf,
    home: PathBuf,
    /// Where shadows are made. An agent's sandbox usually lets it write in the system's temporary folder.
    scratch: PathBuf,
    timeout: Duration,
}

#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct Status {
    /// `None` while HEAD is detached.
    pub branch: Option<String>,
    /// How many paths differ from HEAD, untracked files included.
    pub changed: usize,
}

/// What HEAD has at a path.
#[derive(Clone, Debug, PartialEq)]
pub enum Committed {
    Absent,
    /// The bytes are those that a checkout would write.
    File {
        executable: bool,
        bytes: Vec<u8>,
    },
    Link(PathBuf),
    /// It is too large, not fetched, under a filter such as LFS, or a repository of its own.
    Unavailable,
}

/// The first Git on PATH that an agent in `folder`'s project cannot have written.
pub fn program(folder: &Path, home: &Path) -> Option<PathBuf> {
    program::find_outside(&Project::of(folder, home), &std::env::var_os("PATH")?)
}

impl Repository {
    /// The repository that `folder` is in. The search ends below `home`, as it does for a project. It runs no git.
    pub fn find(folder: &Path, home: &Path) -> Option<Self> {
        let paths =
            Paths::discover().ok().filter(|own| own.home == home).unwrap_or_else(|| Paths::under(home));
        let (folder, home) = (canonical(folder), canonical(home));
        let mut searched =
            folder.ancestors().take_while(|above| *above == folder || !home.starts_with(above));
        let top = searched.find(|above| above.join(".git").is_file() || above.join(".git/HEAD").exists())?;
        Some(Self { top: top.to_owned(), home, scratch: paths.state.join("git"), timeout: TIMEOUT })
    }

    pub fn status(&self) -> anyhow::Result<Status> {
        let git = Git::new(self)?;
        let head = git.ask(&["symbolic-ref", "--quiet", "HEAD"])?;
        let branch = String::from_utf8_lossy(&head).trim_end().strip_prefix("refs/heads/").map(str::to_owned);
        Ok(Status { branch, changed: status::changes(&Shadow::new(git)?)?.len() })
    }

    /// The file that `core.excludesFile` names in any of the config that applies here.
    pub fn excludes_file(&self) -> anyhow::Result<Option<PathBuf>> {
        let answer = Git::new(self)?.ask(&["config", "-z", "--path", "--get", "core.excludesFile"])?;
        Ok(fields(&answer).next().map(|file| self.top.join(path_from_bytes(file))))
    }

    /// The paths in the index, relative to `top`.
    pub fn tracked(&self) -> anyhow::Result<Vec<PathBuf>> {
        let listed = Shadow::new(Git::new(self)?)?.run(&["ls-files", "-z", "--cached"], &[])?;
        Ok(fields(&listed).map(path_from_bytes).collect())
    }

    /// Calls `visit` for each path, relative to `top`, at which the working tree may differ from HEAD. The paths come
    /// in no set order.
    pub fn changes(
        &self,
        largest_file: u64,
        visit: &mut dyn FnMut(&Path, Committed) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let shadow = Shadow::new(Git::new(self)?)?;
        committed::read(&shadow, status::changes(&shadow)?, largest_file, visit)
    }
}

/// The fields of output in which a NUL ends each.
fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split_inclusive(|&byte| byte == 0).filter_map(|field| field.strip_suffix(b"\0"))
}
