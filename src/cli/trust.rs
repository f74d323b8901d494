//! `dtui trust`: lets a project's own config run, as it is now.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::ensure;

use crate::render::reveal;
use crate::script::Options;
use crate::script::trust::{self, Project};

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// The project's folder; by default, this one
    #[arg(value_hint = clap::ValueHint::DirPath)]
    folder: Option<PathBuf>,
    /// Take the trust back
    #[arg(long)]
    revoke: bool,
}

pub fn run(Arguments { folder, revoke }: Arguments, options: &Options) -> anyhow::Result<()> {
    let root = folder.map_or_else(|| options.cwd.clone(), |folder| options.cwd.join(folder));
    let (out, shown) = (&mut io::stdout().lock(), reveal(&root.to_string_lossy()));
    if revoke {
        let was = trust::revoke(&options.paths, &root)?;
        return Ok(writeln!(out, "{shown} {} trusted.", if was { "is no longer" } else { "was not" })?);
    }
    ensure!(root.is_dir(), "{shown} is not a folder");
    let project = Project::read(&root);
    project.trust(&options.paths)?;
    writeln!(out, "Trusted these files of {shown}, until they change:")?;
    Ok(project.files().iter().try_for_each(|file| writeln!(out, "  {}", reveal(file)))?)
}
