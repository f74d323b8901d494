//! Ignore files. The `ignore` crate's own walker would read any of them to its end, even a FIFO or a link to
//! `/dev/zero`, so only its matcher is used.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore::gitignore::{Gitignore, GitignoreBuilder, gitconfig_excludes_path};

use super::files::read_settings;
use super::project::GitFolders;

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
    /// The file that Git's `core.excludesFile` names.
    global: Option<Arc<Path>>,
    /// Whether they are Git's alone, which leaves out `.ignore` files.
    as_git: bool,
}

impl Rules {
    /// Those of [`Self::for_git`] with `global` in place of the user's own file, and every `.ignore` above `root`.
    /// Someone who works in an ignored folder wants its files, so Git's rules from above do not count there.
    pub fn for_search(root: &Path, home: &Path, global: Option<PathBuf>) -> Self {
        let mut rules = Self::above(root, home, global, false);
        if root.ancestors().any(|folder| rules.git_ignores(folder, true)) {
            rules.files.retain(|(kind, _)| *kind == Kind::Ignore);
        }
        rules
    }

    /// The user's global rules, and those above `root` in its repository. One in `home` is no project's.
    pub fn for_git(root: &Path, home: &Path) -> Self {
        Self::above(root, home, None, true)
    }

    fn above(root: &Path, home: &Path, global: Option<PathBuf>, as_git: bool) -> Self {
        let global = global.or_else(gitconfig_excludes_path).map(Arc::from);
        let mut rules = Self { files: Vec::new(), bytes: 0, global, as_git };
        let mut searched = root.ancestors().take_while(|above| *above == root || !home.starts_with(above));
        let top = searched.find(|above| GitFolders::of(above).is_some());
        if top.is_none() {
            rules.add_global(root);
        }
        for parent in root.ancestors().skip(1).collect::<Vec<_>>().into_iter().rev() {
            if top.is_some_and(|top| parent.starts_with(top)) {
                rules.enter(parent);
            } else if !as_git {
                rules.add(Kind::Ignore, &parent.join(".ignore"), parent);
            }
        }
        rules
    }

    /// Git's rules start over in each repository.
    pub fn enter(&mut self, folder: &Path) {
        if let Some(git) = GitFolders::of(folder) {
            self.files.retain(|(kind, _)| *kind == Kind::Ignore);
            self.add_global(folder);
            self.add(Kind::Exclude, &git.common.join("info/exclude"), folder);
        }
        self.add(Kind::Gitignore, &folder.join(".gitignore"), folder);
        if !self.as_git {
            self.add(Kind::Ignore, &folder.join(".ignore"), folder);
        }
    }

    fn add_global(&mut self, top: &Path) {
        if let Some(file) = self.global.clone() {
            self.add(Kind::Global, &file, top);
        }
    }

    /// Adds the patterns in `file`, which are relative to `folder`.
    fn add(&mut self, kind: Kind, file: &Path, folder: &Path) {
        let Some(text) = read_settings(file, RULES_LIMIT.saturating_sub(self.bytes)) else { return };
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

    pub fn ignores(&self, path: &Path, is_folder: bool) -> bool {
        self.ignoring_kind(path, is_folder).is_some()
    }

    /// Whether it is one of Git's rules that ignores `path`. Those do not hold for what Git tracks.
    pub fn git_ignores(&self, path: &Path, is_folder: bool) -> bool {
        self.ignoring_kind(path, is_folder).is_some_and(|kind| kind != Kind::Ignore)
    }

    fn ignoring_kind(&self, path: &Path, is_folder: bool) -> Option<Kind> {
        for (kind, matcher) in self.files.iter().rev() {
            let found = matcher.matched(path, is_folder);
            // An ignore file has no say about its own folder, or those above it.
            if !found.is_none() && !matcher.path().starts_with(path) {
                return found.is_ignore().then_some(*kind);
            }
        }
        None
    }
}
