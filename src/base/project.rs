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
            let Some(GitFolders { own, common }) = GitFolders::of(above) else { continue };
            // A submodule is part of the repository around it, which keeps its Git folder.
            let mut outer = above.ancestors().skip(1).filter_map(GitFolders::of);
            if own == common && outer.any(|outer| own.starts_with(outer.own.join("modules"))) {
                continue;
            }
            project.is_linked_worktree = own != common;
            // Neither a bare repository nor a separate Git folder says where a main checkout is.
            if project.is_linked_worktree
                && common.ends_with(".git")
                && let Some(main) = common.parent()
            {
                project.add_counterparts(above, main);
            }
            project.repository = Some(common);
            break;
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

/// Where a checkout's Git data is. See `gitrepository-layout(5)`.
pub struct GitFolders {
    pub own: PathBuf,
    /// What it shares with the other worktrees. Only in a linked worktree is that another folder.
    pub common: PathBuf,
}

impl GitFolders {
    /// `None` unless `top` is the top of a checkout.
    pub fn of(top: &Path) -> Option<Self> {
        let mut own = top.join(".git");
        if !own.is_dir() {
            let link = files::read_settings(&own, LARGEST_LINK)?;
            own = top.join(link.strip_prefix("gitdir: ")?.trim_end_matches(['\r', '\n']));
        }
        let shared = files::read_settings(&own.join("commondir"), LARGEST_LINK).unwrap_or_default();
        let common = own.join(shared.trim_end_matches(['\r', '\n']));
        Some(Self { own: canonical(&own), common: canonical(&common) })
    }
}

/// Whether two paths lead to one folder, as when a project has moved and left a link behind.
pub fn is_same_folder(one: &Path, other: &Path) -> bool {
    one == other || one.is_absolute() && canonical(one) == canonical(other)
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
            ("code/app/.git/modules/vendor/HEAD", ""),
            ("code/apart/.git", "gitdir: ../../store/apart\n"),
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
            ("code/apart/src", &["code/apart/src", "code/apart"]),
            ("code/notes", &["code/notes", "code"]),
            ("", &[""]),
        ] {
            let expected: Vec<_> = expected.iter().map(|folder| home.join(folder)).collect();
            assert_eq!(Project::of(&home.join(folder), &home).folders, expected);
        }
        assert_eq!(Project::of(&home.join("code/fix/src"), &home).main, Some(home.join("code/app/src")));
    }
}
