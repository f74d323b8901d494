//! Lists a workspace's paths for completion, by its ignore files.

use std::fs;
use std::path::{MAIN_SEPARATOR, Path};

use crate::base::ignores::{Rules, VERSION_CONTROL};

/// Up to `limit` paths relative to `root`, with a slash after each folder. Ignore files count outside Git too,
/// and links are not followed.
pub fn walk(root: &Path, limit: usize) -> Vec<String> {
    let mut paths = Vec::new();
    let Ok(root) = dunce::canonicalize(root) else { return paths };
    let mut pending = vec![(root.clone(), Rules::for_search(&root))];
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
