//! Lists a workspace's paths for completion: those that Git tracks, and those that no ignore file hides.

use std::collections::HashSet;
use std::fs;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};

use crate::base::ignores::{Rules, VERSION_CONTROL};
use crate::base::project::{GitFolders, canonical};
use crate::git::Repository;

/// Up to `limit` paths relative to `root`, with a slash after each folder. Ignore files count outside Git too,
/// and links are not followed.
pub fn walk(root: &Path, home: &Path, limit: usize) -> Vec<String> {
    let mut paths = Vec::new();
    let Ok(root) = dunce::canonicalize(root) else { return paths };
    // Where Git cannot be asked, the ignore files alone decide.
    let repository = Repository::find(&root, home);
    let global = repository.as_ref().and_then(|repository| repository.excludes_file().ok()?);
    let tracked = repository.as_ref().map(tracked_paths).unwrap_or_default();
    let mut pending = vec![(root.clone(), Rules::for_search(&root, &canonical(home), global), false)];
    while let Some((folder, mut rules, is_in_ignored)) = pending.pop() {
        let Ok(entries) = fs::read_dir(&folder) else { continue };
        rules.enter(&folder);
        let is_in_ignored = is_in_ignored && GitFolders::of(&folder).is_none();
        for entry in entries.flatten() {
            let path = entry.path();
            let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
            let Some(relative) = path.strip_prefix(&root).ok().and_then(Path::to_str) else { continue };
            if VERSION_CONTROL.iter().any(|name| entry.file_name() == *name)
                || relative.contains(char::is_control)
            {
                continue;
            }
            let has_rule = rules.ignores(&path, is_folder);
            let is_ignored = is_in_ignored || has_rule;
            if is_ignored && !tracked.contains(&path) || has_rule && !rules.git_ignores(&path, is_folder) {
                continue;
            }
            paths.push(relative.replace(MAIN_SEPARATOR, "/") + if is_folder { "/" } else { "" });
            if paths.len() == limit {
                return paths;
            }
            if is_folder {
                pending.push((path, rules.clone(), is_ignored));
            }
        }
    }
    paths
}

/// The files that Git tracks, and the folders that hold them.
fn tracked_paths(repository: &Repository) -> HashSet<PathBuf> {
    let mut paths = HashSet::new();
    for file in repository.tracked().unwrap_or_default() {
        for path in repository.top.join(file).ancestors() {
            if !paths.insert(path.to_owned()) {
                break;
            }
        }
    }
    paths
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
        let mut paths = walk(root, "".as_ref(), 100);
        paths.retain(|path| path.ends_with(".rs"));
        paths.sort();
        paths
    }

    #[test]
    fn the_nearest_rule_of_the_strongest_kind_decides() {
        let root = tree(&[
            (".gitignore", "*"),
            (".ignore", "\u{feff}parent.rs\r\n/work/anchored.rs\r\nstrong.rs"),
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
        assert_eq!(walk(&work, "".as_ref(), 2).len(), 2);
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
