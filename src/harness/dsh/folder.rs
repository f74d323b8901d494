//! The folder that a session's tools work in, which the `working_directory` tool moves.

use std::path::{Component, Path, PathBuf};

#[derive(Clone, Default)]
pub struct Folder {
    /// Where the session was created. Cards and approvals name paths from here.
    pub project: PathBuf,
    pub current: PathBuf,
}

impl Folder {
    pub fn of(project: &Path) -> Self {
        Self { project: project.into(), current: project.into() }
    }

    /// What a tool means by `path`, named from the project if it is in it.
    pub fn name(&self, path: &str) -> String {
        let whole: PathBuf = self.current.join(path).components().collect();
        let inside = whole.strip_prefix(&self.project).ok();
        // Through a link, `..` can lead anywhere.
        let inside = inside.filter(|inside| !inside.components().any(|part| part == Component::ParentDir));
        inside.unwrap_or(&whole).display().to_string()
    }

    /// `command` as one would type it in the project, to run it in `workdir`.
    pub fn command(&self, command: &str, workdir: &str) -> String {
        match self.name(workdir).as_str() {
            "" => command.to_owned(),
            folder => format!("cd {} && {command}", shell_words::quote(folder)),
        }
    }
}
