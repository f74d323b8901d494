//! The files that decide what Git runs during a commit.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::ensure;
use sha2::{Digest, Sha256};

use super::Repository;
use super::program::Git;
use crate::base::project::canonical;
use crate::base::{files, system};
use crate::tr;

/// Those of `githooks(5)` that `git add` and `git commit` can run.
const NAMES: [&str; 7] = [
    "pre-commit",
    "prepare-commit-msg",
    "commit-msg",
    "post-commit",
    "post-index-change",
    "reference-transaction",
    "pre-auto-gc",
];
/// Where the hooks that pre-commit, Lefthook and Overcommit install take their commands from. Husky's are in `.husky`.
const CONFIGS: [&str; 8] = [
    ".pre-commit-config.yaml",
    "lefthook.yml",
    "lefthook.yaml",
    "lefthook.toml",
    "lefthook.json",
    ".lefthook.yml",
    "lefthook-local.yml",
    ".overcommit.yml",
];
const LONGEST_TEXT: usize = 64 << 10;
const LARGEST_FILE: u64 = 256 << 20;
const MOST_FILES: usize = 200;

pub struct Hook {
    pub path: PathBuf,
    /// Where it really is, if a link leads there.
    pub target: Option<PathBuf>,
    /// `None` if it is too long, is not text, or cannot be read.
    pub text: Option<String>,
    /// It covers the name, the contents and whether it can run, and is the same in every worktree.
    pub digest: String,
}

impl Repository {
    /// The Git folder that all the worktrees share.
    pub fn common_folder(&self) -> anyhow::Result<PathBuf> {
        Ok(canonical(&self.locate(&Git::new(self)?, &["--git-common-dir"])?))
    }

    /// The hooks that a commit runs. A hook often passes its work on, so if there is one, this also has the files
    /// beside it and those of the usual hook managers.
    pub fn hooks(&self) -> anyhow::Result<Vec<Hook>> {
        let git = Git::new(self)?;
        // A relative `core.hooksPath` starts at the working tree, which `core.worktree` can move.
        let top = canonical(&self.locate(&git, &["--show-toplevel"])?);
        ensure!(top == self.top, tr!("This repository's settings put its files in %s.", top.display()));
        let folder = self.locate(&git, &["--git-path", "hooks"])?;

        let names = NAMES
            .iter()
            .flat_map(|name| [name.to_string(), format!("{name}{}", std::env::consts::EXE_SUFFIX)]);
        let mut paths: BTreeSet<_> =
            names.map(|name| folder.join(name)).filter(|path| path.exists()).collect();
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let helpers = NAMES.iter().map(|name| folder.join(format!("{name}.d")));
        for folder in helpers.chain([folder.clone(), top.join(".husky")]) {
            let listed = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
            paths.extend(listed.filter(|path| path.extension().is_none_or(|ending| ending != "sample")));
        }
        paths.extend(CONFIGS.map(|name| top.join(name)));
        paths.retain(|path| path.is_file());
        ensure!(paths.len() <= MOST_FILES, tr!("%s has too many files to check.", folder.display()));
        Ok(paths.into_iter().map(read).collect())
    }

    fn locate(&self, git: &Git, what: &[&str]) -> anyhow::Result<PathBuf> {
        let answer = git.ask(&[&["rev-parse"], what].concat())?;
        Ok(self.top.join(system::path_from_bytes(answer.strip_suffix(b"\n").unwrap_or(&answer))))
    }
}

fn read(path: PathBuf) -> Hook {
    let mut digest = Sha256::new();
    for part in path.iter().rev().take(2) {
        digest.update(part.as_encoded_bytes());
        digest.update(b"\0");
    }
    digest.update([u8::from(system::can_run(&path))]);
    let start = hash_contents(&path, &mut digest);
    // What cannot be read has no digest that a later check could match.
    let digest = if start.is_ok() { format!("{:x}", digest.finalize()) } else { String::new() };
    let whole = start.ok().filter(|start| start.len() <= LONGEST_TEXT);
    let target = Some(canonical(&path)).filter(|real| *real != path);
    Hook { path, target, text: whole.and_then(|bytes| String::from_utf8(bytes).ok()), digest }
}

/// Returns the start of the file, with one byte more than is ever shown.
fn hash_contents(path: &Path, digest: &mut Sha256) -> io::Result<Vec<u8>> {
    let (mut file, mut start) = (files::open_regular(path)?, Vec::new());
    (&mut file).take(LONGEST_TEXT as u64 + 1).read_to_end(&mut start)?;
    digest.update(&start);
    if io::copy(&mut file.take(LARGEST_FILE), digest)? == LARGEST_FILE {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    Ok(start)
}
