//! Whether a project's own files may run. Trust is given to their content, so any change asks again.

use std::path::{Path, PathBuf};

use anyhow::anyhow;

use crate::base::paths::Paths;
use crate::harness::exposure::PROMPTS;
use crate::harness::trust::{self, AgentFiles, Grant};
use crate::script::sources::Sources;

const MOST_FILES: usize = 500;
const MOST_BYTES: usize = 8 << 20;

#[derive(Clone, Debug, Default)]
pub struct Project {
    /// The `.dtui` folder, if it has an `init.lua` or prompts.
    folder: Option<PathBuf>,
    root: PathBuf,
    /// What trust would be given to, as paths from the root.
    files: Vec<PathBuf>,
    /// What it would be, or why the files cannot be read. `None` when nothing needed it.
    pub(crate) grant: Option<Result<Grant, String>>,
    granted: Option<Grant>,
}

impl Project {
    /// Reads the project's files through `sources`, which is also where `require` will take them from:
    /// what runs is what was compared.
    pub(crate) fn inspect(paths: &Paths, root: &Path, sources: &Sources) -> Self {
        let folder = root.join(".dtui");
        let has_config = ["init.lua", PROMPTS].iter().any(|name| folder.join(name).exists());
        let folder = has_config.then_some(folder).filter(|folder| *folder != paths.config);
        let granted = trust::granted(paths, root);
        let mut project = Self { folder, root: root.to_owned(), granted, ..Self::default() };
        if project.folder.is_some() || project.granted.is_some() {
            // Watched, so that `dtui trust` in another terminal takes effect here.
            drop(sources.read(&trust::store(paths)));
            project.grant = Some(project.measure(sources));
        }
        project
    }

    /// The project in `root` as it is now, whether or not it has Lua.
    pub fn read(root: &Path) -> Self {
        let mut project = Self { root: root.to_owned(), ..Self::default() };
        project.grant = Some(project.measure(&Sources::default()));
        project
    }

    fn measure(&mut self, sources: &Sources) -> Result<Grant, String> {
        let lua = self.digest_lua(sources)?;
        // Read apart from `sources`, or they would be watched as well.
        let agent_files = AgentFiles::read(&self.root)?;
        self.files.extend(agent_files.0.iter().map(|(name, _)| PathBuf::from(name)));
        Ok([lua, agent_files.digest()])
    }

    fn digest_lua(&mut self, sources: &Sources) -> Result<String, String> {
        let mut pending = vec![PathBuf::from(".dtui")];
        let (mut parts, mut visited, mut bytes) = (Vec::new(), 0, 0);
        while let Some(name) = pending.pop() {
            let path = self.root.join(&name);
            visited += 1;
            if path.is_dir() {
                pending.extend(sources.list(&path).iter().rev().map(|child| name.join(child)));
            } else if let Some(content) =
                sources.read(&path).map_err(|why| format!("cannot read {}: {why}", name.display()))?
            {
                bytes += content.len();
                parts.extend([name.as_os_str().as_encoded_bytes().into(), content]);
                self.files.push(name);
            }
            if visited > MOST_FILES || bytes > MOST_BYTES {
                return Err(format!(".dtui holds more than {MOST_FILES} files or {} MiB", MOST_BYTES >> 20));
            }
        }
        Ok(trust::digest(parts.iter().map(|part| &**part)))
    }

    pub fn files(&self) -> Vec<String> {
        self.files.iter().map(|file| file.display().to_string()).collect()
    }

    fn is_lua_trusted(&self) -> bool {
        matches!((&self.grant, &self.granted), (Some(Ok([now, _])), Some([then, _])) if now == then)
    }

    /// The folder whose Lua runs.
    pub fn active(&self) -> Option<&Path> {
        self.folder.as_deref().filter(|_| self.is_lua_trusted())
    }

    /// The folder whose Lua would run if it were trusted.
    pub fn waiting(&self) -> Option<&Path> {
        self.folder.as_deref().filter(|_| !self.is_lua_trusted())
    }

    /// Trusts the files as they were when this was read, if there were any.
    pub fn trust(&self, paths: &Paths) -> anyhow::Result<()> {
        match self.grant.clone().transpose().map_err(|why| anyhow!(why))? {
            Some(grant) if !self.files.is_empty() => trust::grant(paths, &self.root, grant),
            _ => Ok(()),
        }
    }
}
