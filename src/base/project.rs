//! Which project a folder belongs to. It is read from the file system, since running git could run the project's hooks.

use std::path::{Path, PathBuf};

use super::files;

const LARGEST_LINK: usize = 1 << 20;

#[derive(Debug, Default, PartialEq)]
pub struct Project {
    /// The folders whose settings apply, nearest first: the folder itself, then those above it, up to the root of
    /// its repository. In a linked worktree, each is followed by its counterpart in the main checkout.
    pub folders: Vec<PathBuf>,
    /// Its repository's Git folder, which all the worktrees share.
    pub repository: Option<PathBuf>,
    pub is_linked_worktree: bool,
    /// The folder's counterpart in the main checkout, if it is in a linked worktree.
    pub main: Option<PathBuf>,
}

impl Project {
    /// The search ends below `home`, which holds many projects and is none of them.
    pub fn of(folder: &Path, home: &Path) -> Self {
        let (folder, home) = (canonical(folder), canonical(home));
        let mut project = Self::default();
        for above in folder.ancestors() {
            if above != folder && home.starts_with(above) {
                break;
            }
            project.folders.push(above.to_owned());
            if above.join(".git").is_dir() {
                project.repository = Some(canonical(&above.join(".git")));
                break;
            }
            // A submodule has no common folder, and is part of the repository around it.
            if let Some(common) = common_folder(above) {
                project.repository = Some(common.clone());
                project.is_linked_worktree = true;
                // A bare repository has no main checkout.
                if common.ends_with(".git")
                    && let Some(main) = common.parent()
                {
                    project.add_counterparts(above, main);
                }
                break;
            }
        }
        project
    }

    fn add_counterparts(&mut self, worktree: &Path, main: &Path) {
        for folder in std::mem::take(&mut self.folders) {
            let mut counterpart = main.to_owned();
            counterpart.extend(folder.components().skip(worktree.components().count()));
            self.folders.extend([folder, counterpart]);
        }
        self.main = self.folders.get(1).cloned();
    }
}

/// `path` without links, as far as it exists.
pub fn canonical(path: &Path) -> PathBuf {
    match (dunce::canonicalize(path), path.parent(), path.file_name()) {
        (Ok(resolved), ..) => resolved,
        (Err(_), Some(parent), Some(name)) => canonical(parent).join(name),
        (Err(_), ..) => path.to_owned(),
    }
}

/// The repository that the linked worktree at `root` shares with others. See `gitrepository-layout(5)`.
fn common_folder(root: &Path) -> Option<PathBuf> {
    let read = |path: PathBuf| files::read_at_most(&path, LARGEST_LINK).ok();
    let own = root.join(read(root.join(".git"))?.strip_prefix("gitdir: ")?.trim_end_matches(['\r', '\n']));
    Some(canonical(&own.join(read(own.join("commondir"))?.trim_end_matches(['\r', '\n']))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_project_ends_at_its_repository_or_below_home_and_a_worktree_has_its_main_checkout() {
        let scratch = tempfile::tempdir().unwrap();
        let home = canonical(scratch.path());
        for (path, text) in [
            (".git/HEAD", ""),
            ("code/app/.git/worktrees/fix/commondir", "../..\n"),
            ("code/app/vendor/.git", "gitdir: ../.git/modules/vendor\n"),
            ("code/fix/.git", "gitdir: ../app/.git/worktrees/fix\r\n"),
            ("code/bare.git/worktrees/one/commondir", "../..\n"),
            ("code/one/.git", "gitdir: ../bare.git/worktrees/one\n"),
        ] {
            files::write_private(&home.join(path), text.as_bytes()).unwrap();
        }
        for (folder, expected) in [
            ("code/app/src", &["code/app/src", "code/app"][..]),
            ("code/app/vendor", &["code/app/vendor", "code/app"]),
            ("code/fix/src", &["code/fix/src", "code/app/src", "code/fix", "code/app"]),
            ("code/one", &["code/one"]),
            ("code/notes", &["code/notes", "code"]),
            ("", &[""]),
        ] {
            let expected: Vec<_> = expected.iter().map(|folder| home.join(folder)).collect();
            assert_eq!(Project::of(&home.join(folder), &home).folders, expected);
        }
        assert_eq!(Project::of(&home.join("code/fix/src"), &home).main, Some(home.join("code/app/src")));
    }
}
