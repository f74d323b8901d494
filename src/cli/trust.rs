//! `dtui trust`: lets a project's own config run, as it is now, and chooses where its prompts go.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use crate::base::paths::Paths;
use crate::harness::endpoint::{self, Decision, ProjectEnv};
use crate::harness::trust::{self, AGENT_FILES};
use crate::render::reveal;
use crate::script::Options;
use crate::script::trust::Project;

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// The project's folder; by default, this one
    #[arg(value_hint = clap::ValueHint::DirPath)]
    folder: Option<PathBuf>,
    /// Do without the base URL in the project's .env
    #[arg(long, conflicts_with = "revoke")]
    ignore: bool,
    /// Take the trust back, or the choice to ignore
    #[arg(long)]
    revoke: bool,
}

pub fn run(Arguments { folder, ignore, revoke }: Arguments, options: &Options) -> anyhow::Result<()> {
    let root = folder.map_or_else(|| options.cwd.clone(), |folder| options.cwd.join(folder));
    let paths = &options.paths;
    let said = match (revoke, ignore) {
        (true, _) => take_back(paths, &root)?,
        (_, true) => ignore_url(paths, &root)?,
        _ => give(paths, &root)?,
    };
    Ok(writeln!(io::stdout(), "{}", reveal(&said))?)
}

fn give(paths: &Paths, root: &Path) -> anyhow::Result<String> {
    let shown = reveal(&root.to_string_lossy());
    ensure!(root.is_dir(), "{shown} is not a folder");
    let mut lines = Vec::new();
    let project = Project::read(root);
    project.trust(paths)?;
    if !project.files().is_empty() {
        lines.push(format!("Trusted these files of {shown}, until they change:"));
        lines.extend(project.files().iter().map(|file| format!("  {file}")));
    }
    if let Some(proposal) = ProjectEnv::read(paths, root).nearest() {
        lines.push(proposal.describe());
        if proposal.can_be_trusted() {
            endpoint::decide(paths, proposal, Decision::Trust)?;
            lines.push("That stays trusted when other variables in the file change.".into());
        } else {
            lines.push(proposal.remedy());
        }
    }
    ensure!(!lines.is_empty(), "{shown} has nothing to trust: no .dtui, {}", AGENT_FILES.join(", "));
    Ok(lines.join("\n"))
}

fn ignore_url(paths: &Paths, root: &Path) -> anyhow::Result<String> {
    let files = ProjectEnv::read(paths, root);
    let nothing = || format!("{} has no .env with a base URL to ignore", reveal(&root.to_string_lossy()));
    let proposal = files.nearest().with_context(nothing)?;
    endpoint::decide(paths, proposal, Decision::Ignore)?;
    Ok(format!("{} is ignored until it sets another base URL.", proposal.file().display()))
}

fn take_back(paths: &Paths, root: &Path) -> anyhow::Result<String> {
    let had_choice = ProjectEnv::read(paths, root).forget()?;
    let had_trust = trust::revoke(paths, root)?;
    let state = if had_choice || had_trust { "is no longer" } else { "was not" };
    Ok(format!("{} {state} trusted.", root.display()))
}
