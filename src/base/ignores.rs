//! Ignore files. The `ignore` crate's own walker would read any of them to its end, even a FIFO or a link to
//! `/dev/zero`, so only its matcher is used.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::files::read_at_most;

/// The bytes of all the ignore files that apply to one folder. A file that would pass this is skipped.
const RULES_LIMIT: usize = 1 << 20;
pub const VERSION_CONTROL: [&str; 4] = [".git", ".hg", ".jj", ".svn"];

/// The kinds of ignore file, from the weakest to the strongest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Global,
    Exclude,
    Gitignore,
    Ignore,
}

/// The ignore files that apply in a folder, from the weakest to the strongest.
#[derive(Clone)]
pub struct Rules {
    files: Vec<(Kind, Arc<Gitignore>)>,
    bytes: usize,
    /// Whether they are Git's alone, which leaves out `.ignore` files and starts over in each repository.
    as_git: bool,
}

impl Rules {
    /// The user's global rules, and those of all the folders above `root`.
    pub fn for_search(root: &Path) -> Self {
        Self::above(root, root.ancestors().skip(1).collect(), false)
    }

    /// The user's global rules, and those above `root` in its repository. One in `home` is no project's.
    pub fn for_git(root: &Path, home: &Path) -> Self {
        let mut parents: Vec<_> =
            root.ancestors().skip(1).take_while(|above| !home.starts_with(above)).collect();
        parents
            .truncate(parents.iter().position(|above| above.join(".git").exists()).map_or(0, |top| top + 1));
        Self::above(root, parents, true)
    }

    fn above(root: &Path, parents: Vec<&Path>, as_git: bool) -> Self {
        let (global, _) = GitignoreBuilder::new(root).build_global();
        let mut rules = Self { files: vec![(Kind::Global, Arc::new(global))], bytes: 0, as_git };
        for parent in parents.into_iter().rev() {
            rules.enter(parent);
        }
        rules
    }

    pub fn enter(&mut self, folder: &Path) {
        if self.as_git && folder.join(".git").exists() {
            self.files.truncate(1);
        }
        for (kind, path) in [
            (Kind::Exclude, git_folder(folder).join("info/exclude")),
            (Kind::Gitignore, folder.join(".gitignore")),
            (Kind::Ignore, folder.join(".ignore")),
        ] {
            if self.as_git && kind == Kind::Ignore {
                continue;
            }
            let Some(text) = read(&path, RULES_LIMIT.saturating_sub(self.bytes)) else { continue };
            let mut builder = GitignoreBuilder::new(folder);
            for line in text.lines() {
                // As in Git, a malformed pattern matches nothing.
                builder.add_line(None, line).ok();
            }
            if let Ok(matcher) = builder.build() {
                let at = self.files.partition_point(|(other, _)| *other <= kind);
                self.files.insert(at, (kind, Arc::new(matcher)));
                self.bytes += text.len();
            }
        }
    }

    pub fn ignores(&self, path: &Path, is_folder: bool) -> bool {
        let mut matches = self.files.iter().rev().map(|(_, matcher)| matcher.matched(path, is_folder));
        matches.find(|found| !found.is_none()).is_some_and(|found| found.is_ignore())
    }
}

/// Where `info/exclude` is for a repository at `folder`. In a worktree or a submodule, `.git` is a file that
/// names another folder, and a worktree's in turn names the one that it shares.
fn git_folder(folder: &Path) -> PathBuf {
    let git = folder.join(".git");
    let Some(link) = read(&git, RULES_LIMIT) else { return git };
    let Some(own) = link.trim_end().strip_prefix("gitdir: ").map(|own| folder.join(own)) else { return git };
    match read(&own.join("commondir"), RULES_LIMIT) {
        Some(shared) => own.join(shared.trim_end()),
        None => own,
    }
}

/// The text of a regular file of at most `limit` bytes. Those in `/proc` can block, and claim to be empty.
fn read(path: &Path, limit: usize) -> Option<String> {
    let found = fs::metadata(path).ok()?;
    if !found.is_file() || found.len() == 0 {
        return None;
    }
    read_at_most(path, limit).ok()
}
