//! Walks a workspace by its ignore files. The `ignore` crate's own walker would read any of them to its end,
//! even a FIFO or a link to `/dev/zero`, so only its matcher is used.

use std::fs;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};
use std::rc::Rc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::base::files::read_at_most;

/// The bytes of all the ignore files that apply to one folder. A file that would pass this is skipped.
const RULES_LIMIT: usize = 1 << 20;
const VERSION_CONTROL: [&str; 4] = [".git", ".hg", ".jj", ".svn"];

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
struct Rules {
    files: Vec<(Kind, Rc<Gitignore>)>,
    bytes: usize,
}

impl Rules {
    /// The user's global rules, and those of the folders above `root`.
    fn above(root: &Path) -> Self {
        let (global, _) = GitignoreBuilder::new(root).build_global();
        let mut rules = Self { files: vec![(Kind::Global, Rc::new(global))], bytes: 0 };
        let parents: Vec<_> = root.ancestors().skip(1).collect();
        for parent in parents.into_iter().rev() {
            rules.enter(parent);
        }
        rules
    }

    fn enter(&mut self, folder: &Path) {
        for (kind, path) in [
            (Kind::Exclude, git_folder(folder).join("info/exclude")),
            (Kind::Gitignore, folder.join(".gitignore")),
            (Kind::Ignore, folder.join(".ignore")),
        ] {
            let Some(text) = read(&path, RULES_LIMIT.saturating_sub(self.bytes)) else { continue };
            let mut builder = GitignoreBuilder::new(folder);
            for line in text.lines() {
                // As in Git, a malformed pattern matches nothing.
                builder.add_line(None, line).ok();
            }
            if let Ok(matcher) = builder.build() {
                let at = self.files.partition_point(|(other, _)| *other <= kind);
                self.files.insert(at, (kind, Rc::new(matcher)));
                self.bytes += text.len();
            }
        }
    }

    fn ignores(&self, path: &Path, is_folder: bool) -> bool {
        let mut matches = self.files.iter().rev().map(|(_, matcher)| matcher.matched(path, is_folder));
        matches.find(|found| !found.is_none()).is_some_and(|found| found.is_ignore())
    }
}

/// Up to `limit` paths relative to `root`, with a slash after each folder. Ignore files count outside Git too,
/// and links are not followed.
pub fn walk(root: &Path, limit: usize) -> Vec<String> {
    let mut paths = Vec::new();
    let Ok(root) = dunce::canonicalize(root) else { return paths };
    let mut pending = vec![(root.clone(), Rules::above(&root))];
    while let Some((folder, mut rules)) = pending.pop() {
        let Ok(entries) = fs::read_dir(&folder) else { continue };
        rules.enter(&folder);
        for entry in entries.flatten() {
            let path = entry.path();
            let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
            let Some(relative) = path.strip_prefix(&root).ok().and_then(Path::to_str) else { continue };
            if VERSION_CONTROL.iter().any(|name| entry.file_name() == *name)
                || relative.contains(char::is_control)
                || rules.ignores(&path, is_folder)
            {
                continue;
            }
            paths.push(relative.replace(MAIN_SEPARATOR, "/") + if is_folder { "/" } else { "" });
            if paths.len() == limit {
                return paths;
            }
            if is_folder {
                pending.push((path, rules.clone()));
            }
        }
    }
    paths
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

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;
    use crate::base::files::write_private;

    fn tree(files: &[(&str, &str)]) -> tempfile::TempDir {
        let root = tempfile::tempdir().unwrap();
        for (path, text) in files {
            write_private(&root.path().join(path), text.as_bytes()).unwrap();
        }
        root
    }

    fn sources(root: &Path) -> Vec<String> {
        let mut paths = walk(root, 100);
        paths.retain(|path| path.ends_with(".rs"));
        paths.sort();
        paths
    }

    #[test]
    fn the_nearest_rule_of_the_strongest_kind_decides() {
        let root = tree(&[
            (".gitignore", "\u{feff}parent.rs\r\n/work/anchored.rs\r\n"),
            (".ignore", "strong.rs"),
            ("main/.git/info/exclude", "excluded.rs\nkept.rs"),
            ("main/.git/worktrees/work/commondir", "../..\n"),
            ("work/.git", "gitdir: ../main/.git/worktrees/work\n"),
            ("work/.gitignore", "!kept.rs\n!strong.rs\n{\nnear.rs"),
            ("work/inner/.gitignore", "!near.rs"),
        ]);
        let work = root.path().join("work");
        for name in
            ["parent", "anchored", "strong", "excluded", "kept", "near", "inner/near", "inner/anchored"]
        {
            fs::write(work.join(format!("{name}.rs")), "").unwrap();
        }
        assert_eq!(sources(&work), ["inner/anchored.rs", "inner/near.rs", "kept.rs"]);
        assert_eq!(walk(&work, 2).len(), 2);
    }

    #[test]
    fn an_ignore_file_that_is_endless_blocking_or_huge_is_skipped() {
        let makers: [fn(&Path); 3] = [
            |path| symlink("/dev/zero", path).unwrap(),
            |path| assert!(std::process::Command::new("mkfifo").arg(path).status().unwrap().success()),
            |path| fs::File::create(path).unwrap().set_len(1 << 36).unwrap(),
        ];
        for make in makers {
            for place in [".gitignore", ".ignore", ".git", ".git/info/exclude"] {
                for folder in ["", "work", "work/inner"] {
                    let root = tree(&[("work/inner/a.rs", "")]);
                    let path = root.path().join(folder).join(place);
                    fs::create_dir_all(path.parent().unwrap()).unwrap();
                    make(&path);
                    assert_eq!(sources(&root.path().join("work")), ["inner/a.rs"], "{path:?}");
                }
            }
        }
    }
}
