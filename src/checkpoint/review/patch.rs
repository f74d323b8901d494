//! A scope's changes as one patch.

use std::path::Path;

use serde::Serialize;

use super::compare::{Comparison, Scope, compare, repository};
use super::file::contents;
use super::git_format;
use super::kind::{Kind, Kinds};
use crate::checkpoint::plan::Left;
use crate::checkpoint::tree::{Skip, Version};
use crate::checkpoint::workspace::Workspace;
use crate::log::Journal;
use crate::tr;

#[derive(Serialize)]
pub struct Patch {
    pub text: String,
    pub left: Vec<Left>,
    note: Option<String>,
}

pub fn patch(workspace: &Workspace, journal: &Journal, scope: Scope) -> anyhow::Result<Patch> {
    let Comparison { root, pairs, note, .. } = compare(workspace, journal, scope, false)?;
    // Git takes a patch's paths from the top of the repository, wherever it is run.
    let top = repository(workspace).map_or(root.clone(), |found| found.top);
    let prefix = root.strip_prefix(&top).unwrap_or(Path::new(""));
    let (store, mut kinds) = (workspace.store()?, Kinds::new(workspace, &root, scope != Scope::Head));
    let (mut text, mut left) = (String::new(), Vec::new());
    for pair in &pairs {
        let reason = match kinds.of(&pair.paths, pair.versions) {
            Kind::Skipped => pair.versions[0].skip().or(pair.versions[1].skip()).map(Skip::reason),
            Kind::Hidden => Some(tr!("ignored or secret")),
            Kind::Text | Kind::Binary | Kind::Link => {
                let paths = pair.paths.each_ref().map(|path| prefix.join(path));
                let side = |at: usize| {
                    let mode =
                        if let Version::File { mode, .. } = pair.versions[at] { Some(mode) } else { None };
                    let side = git_format::Side {
                        path: &paths[at],
                        mode,
                        bytes: contents(store, pair.versions[at])?,
                    };
                    anyhow::Ok((pair.versions[at] != Version::Absent).then_some(side))
                };
                let length = text.len();
                git_format::write(&mut text, side(0)?.as_ref(), side(1)?.as_ref())?;
                (text.len() == length).then(|| tr!("only its permissions changed"))
            }
        };
        left.extend(reason.map(|reason| Left::problem(&pair.paths[1], reason)));
    }
    Ok(Patch { text, left, note })
}
