//! A temporary Git folder with a repository's HEAD, index, objects and working tree, but none of its config or hooks.
//!
//! Git never opens the real config here, so it does not matter what is written there, or when. It has no remote to
//! fetch a missing object from, and no filter, not even the user's own.

use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, bail};
use tempfile::TempDir;
use tokio::process::Command;

use super::fields;
use super::program::Git;
use crate::base::files;
use crate::base::system::path_from_bytes;
use crate::tr;

/// The settings that decide what counts as a change. None names a program.
const SETTINGS: &str = "^(core\\.(attributesfile|autocrlf|checkstat|eol|excludesfile|filemode|ignorecase|longpaths\
    |precomposeunicode|sparsecheckout|sparsecheckoutcone|symlinks|trustctime)|index\\.sparse)$";
/// A shadow this old was left by a dtui that was killed.
const ABANDONED_AFTER: Duration = Duration::from_secs(60 * 60);

pub struct Shadow<'a> {
    pub git: Git<'a>,
    /// The commit, or else the name of a branch that has none.
    pub head: String,
    folder: TempDir,
    index: PathBuf,
    objects: PathBuf,
    /// Each is `key=value`, or a key alone.
    settings: Vec<OsString>,
}

impl<'a> Shadow<'a> {
    pub fn new(git: Git<'a>) -> anyhow::Result<Self> {
        let repository = git.repository;
        let args = [
            "rev-parse",
            "--is-bare-repository",
            "--git-dir",
            "--git-common-dir",
            "--show-object-format",
            "-q",
            "--verify",
            "HEAD",
        ];
        let answer = git.ask(&args)?;
        let lines: Vec<_> = answer.trim_ascii_end().split(|&byte| byte == b'\n').collect();
        let (own, common, format, head) = match lines[..] {
            // Its worktrees are often kept beside it, in a folder that is no checkout itself.
            [b"true", ..] => bail!(tr!("This folder is not in a Git repository")),
            [_, own, common, format @ (b"sha1" | b"sha256"), commit] => (own, common, format, commit),
            [_, own, common, format @ (b"sha1" | b"sha256")] => {
                (own, common, format, &b"ref: refs/heads/unborn"[..])
            }
            _ => bail!(tr!("Git gave an answer that dtui cannot read.")),
        };
        let (own, common) =
            (repository.top.join(path_from_bytes(own)), repository.top.join(path_from_bytes(common)));
        let folder = create(&repository.scratch, &own, &common, format, head)
            .with_context(|| tr!("cannot write %s", repository.scratch.display()))?;

        let mut settings = Vec::new();
        for setting in fields(&git.ask(&["config", "-z", "--get-regexp", SETTINGS])?) {
            let key_and_value: Vec<_> = setting.splitn(2, |&byte| byte == b'\n').collect();
            settings.push(path_from_bytes(&key_and_value.join(&b'=')).into());
        }
        let head = String::from_utf8_lossy(head).into_owned();
        Ok(Self { git, head, folder, index: own.join("index"), objects: common.join("objects"), settings })
    }

    pub fn run(&self, args: &[&str], input: &[u8]) -> anyhow::Result<Vec<u8>> {
        self.git.wait(self.git.output(&mut self.command(args), input, &[0]))
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.git.command(false);
        for setting in &self.settings {
            command.arg("-c").arg(setting);
        }
        command
            .args(args)
            .env("GIT_DIR", self.folder.path())
            .env("GIT_WORK_TREE", &self.git.repository.top)
            .env("GIT_INDEX_FILE", &self.index)
            .env("GIT_OBJECT_DIRECTORY", &self.objects)
            // The user's own config can include a file that the agent writes.
            .env("GIT_CONFIG_GLOBAL", self.folder.path().join("no-config"))
            .env("GIT_CONFIG_NOSYSTEM", "1");
        command
    }
}

/// Makes the folder, as `gitrepository-layout(5)` describes it.
fn create(scratch: &Path, own: &Path, common: &Path, format: &[u8], head: &[u8]) -> std::io::Result<TempDir> {
    files::create_private_folder(scratch)?;
    remove_abandoned(scratch);
    let folder = tempfile::tempdir_in(scratch)?;
    let path = folder.path();
    fs::create_dir(path.join("refs"))?;
    fs::create_dir(path.join("info"))?;
    fs::write(path.join("HEAD"), [head, b"\n"].concat())?;
    let config = b"[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = ";
    fs::write(path.join("config"), [config, format, b"\n"].concat())?;

    let mut copied = vec![
        (common, OsString::from("info/exclude")),
        (common, "info/attributes".into()),
        (own, "info/sparse-checkout".into()),
    ];
    let names = fs::read_dir(own).into_iter().flatten().flatten().map(|entry| entry.file_name());
    copied.extend(
        names.filter(|name| name.as_encoded_bytes().starts_with(b"sharedindex.")).map(|name| (own, name)),
    );
    for (source, name) in copied {
        if let Ok(mut original) = files::open_regular(&source.join(&name)) {
            std::io::copy(&mut original, &mut File::create(path.join(name))?)?;
        }
    }
    Ok(folder)
}

fn remove_abandoned(scratch: &Path) {
    for entry in fs::read_dir(scratch).into_iter().flatten().flatten() {
        let modified = entry.metadata().and_then(|found| found.modified());
        if modified.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > ABANDONED_AFTER)) {
            // Another dtui may be removing it too.
            drop(fs::remove_dir_all(entry.path()));
        }
    }
}
