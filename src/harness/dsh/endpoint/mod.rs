//! Where a session's prompts go. That follows from its folder's project and from the user's choices, and
//! never from where dtui was started.

mod choices;
mod dotenv;
mod proposal;
#[cfg(test)]
mod tests;

use std::path::Path;

pub use self::choices::Decision;
use self::choices::{Choice, Choices};
pub(super) use self::dotenv::KEY;
use self::dotenv::{BASE_URL, Dotenv};
pub use self::proposal::{Content, Endpoint, Proposal};
use super::home;
use crate::base::paths::Paths;
use crate::base::project::Project;
use crate::harness::{Launch, trust};
use crate::tr;

#[derive(Debug, Default, PartialEq)]
pub struct Resolved {
    pub endpoint: Endpoint,
    /// Why files were passed over.
    pub warnings: Vec<String>,
}

/// The `.env` files of a folder's project, and what the user has decided about each.
pub struct ProjectEnv {
    paths: Paths,
    project: Project,
    /// Nearest first.
    proposals: Vec<Proposal>,
    /// What [`ProjectEnv::remember`] adds to the record.
    unsaved: Choices,
}

impl ProjectEnv {
    pub fn read(paths: &Paths, folder: &Path) -> Self {
        let choices = Choices::load(paths);
        let mut project = Project::of(folder, &paths.home);
        let own_folders = project.folders.clone();
        let known = own_folders.iter().find_map(|folder| choices.projects.get(&trust::key(folder)));
        if let Some(known) = known {
            let mut earlier = Project::of(known.as_ref(), &paths.home).folders;
            earlier.retain(|folder| !project.folders.contains(folder));
            project.folders.extend(earlier);
        }
        let mut proposals: Vec<_> =
            project.folders.iter().filter_map(|folder| Proposal::read(paths, folder, &choices)).collect();

        // Trust in a whole file becomes trust in its URL, which outlasts edits to the rest.
        let mut unsaved = Choices::default();
        for Proposal { folder, scope, decision, .. } in &proposals {
            let key = trust::key(folder);
            let is_recorded = choices.folders.get(&key).is_some_and(|choice| choice.covers(scope));
            if let (Some(decision), false) = (*decision, is_recorded) {
                unsaved.folders.insert(key, Choice { decision, scope: scope.clone() });
            }
        }
        // A worktree has its own copy of a file, so a choice holds for the same URL anywhere in the project.
        let keys: Vec<_> = project.folders.iter().map(|folder| trust::key(folder)).collect();
        for proposal in &mut proposals {
            let own = trust::key(&proposal.folder);
            let mut made = [&own]
                .into_iter()
                .chain(&keys)
                .filter_map(|key| unsaved.folders.get(key).or(choices.folders.get(key)));
            proposal.decision = match proposal.content {
                Content::UrlRemoved => None,
                _ => made.find(|choice| choice.covers(&proposal.scope)).map(|choice| choice.decision),
            };
        }
        let trusted_url = proposals.iter().find(|proposal| {
            matches!(proposal.content, Content::Url { .. }) && proposal.decision == Some(Decision::Trust)
        });
        if let Some(proposal) = trusted_url
            && own_folders.contains(&proposal.folder)
        {
            let found_in = trust::key(project.main.as_ref().unwrap_or(&proposal.folder));
            if found_in != keys[0] && choices.projects.get(&keys[0]) != Some(&found_in) {
                unsaved.projects.insert(keys[0].clone(), found_in);
            }
        }
        Self { paths: paths.clone(), project, proposals, unsaved }
    }

    /// The endpoint, or else what the user must choose before anything is sent.
    pub fn resolve(&self, launch: &Launch) -> Result<Resolved, Box<Proposal>> {
        let own_url = launch.variable(BASE_URL);
        let mut resolved = Resolved::default();
        for proposal in &self.proposals {
            let is_allowed = proposal.decision == Some(Decision::Trust) || !proposal.needs_choice();
            let reason = match &proposal.content {
                _ if proposal.decision == Some(Decision::Ignore) => continue,
                Content::Url { endpoint, .. } if own_url.is_some() && own_url != endpoint.url => {
                    tr!("your environment sets another %s", BASE_URL)
                }
                Content::Url { endpoint, .. } if is_allowed => {
                    resolved.endpoint = endpoint.clone();
                    break;
                }
                Content::Key(_) if resolved.endpoint.key.is_some() || has_own_key(launch) => continue,
                // Outside a repository, a folder further up may be one that others can write to.
                Content::Key(_)
                    if self.project.repository.is_none() && proposal.folder != self.project.folders[0] =>
                {
                    continue;
                }
                Content::Key(key) if is_allowed => {
                    resolved.endpoint.key = Some(key.clone());
                    continue;
                }
                Content::Key(_) => {
                    tr!("its key is made from your environment, and it is not trusted (`dtui trust`)")
                }
                _ if own_url.is_none() && !is_allowed => return Err(Box::new(proposal.clone())),
                Content::Url { .. } => tr!("it sets %s, and it is not trusted (`dtui trust`)", BASE_URL),
                Content::Unreadable { reason, .. } => reason.clone(),
                Content::UrlRemoved => continue,
            };
            resolved.warnings.push(tr!("Ignored %s: %s", proposal.file().display(), reason));
        }
        Ok(resolved)
    }

    /// Fails unless the Lua that says where this agent's prompts go is that of the folder's own project. Only the
    /// project in which dtui was started has its Lua loaded, so another's endpoint cannot be used from here.
    pub fn check_config(&self, launch: &Launch) -> Result<(), String> {
        let folder = trust::key(&self.project.folders[0]);
        let root = trust::key(&launch.project.root);
        let used = Choices::load(&self.paths).configs.remove(&folder);
        if let Some(used) = &used
            && *used != root
            && folder != root
            && Path::new(used).join(".dtui/init.lua").exists()
        {
            return Err(tr!(
                "The config of %s says where this session's prompts go. Start dtui there to use it.",
                used
            ));
        }
        let in_use = launch.project.sets_endpoint.then_some(root);
        if in_use == used {
            return Ok(());
        }
        if let Some(root) = &in_use
            && !self.project.folders.iter().any(|own| trust::key(own) == *root)
        {
            return Err(tr!(
                "The config of %s says where prompts go, and this session belongs to another project. Start dtui in %s to use it.",
                root,
                folder
            ));
        }
        let saved = Choices::update(&self.paths, |choices| match in_use {
            Some(root) => drop(choices.configs.insert(folder, root)),
            None => drop(choices.configs.remove(&folder)),
        });
        saved.map_err(|error| format!("{error:#}"))
    }

    /// Records what would be forgotten if a file were edited or a worktree removed.
    pub fn remember(self) -> anyhow::Result<()> {
        let Choices { folders, projects, .. } = self.unsaved;
        if folders.is_empty() && projects.is_empty() {
            return Ok(());
        }
        Choices::update(&self.paths, |choices| {
            choices.folders.extend(folders);
            choices.projects.extend(projects);
        })
    }

    /// The nearest file about which there is something to choose.
    pub fn nearest(&self) -> Option<&Proposal> {
        self.proposals.iter().find(|proposal| proposal.needs_choice())
    }

    /// Takes back every choice about these files. Returns whether there was one.
    pub fn forget(&self) -> anyhow::Result<bool> {
        let mut was_chosen = false;
        for proposal in self.proposals.iter().filter(|proposal| proposal.needs_choice()) {
            was_chosen |= trust::revoke(&self.paths, &proposal.folder)?;
        }
        Choices::update(&self.paths, |choices| {
            let own = trust::key(&self.project.folders[0]);
            choices.projects.remove(&own);
            choices.configs.retain(|folder, root| *folder != own && *root != own);
            for folder in &self.project.folders {
                was_chosen |= choices.folders.remove(&trust::key(folder)).is_some();
            }
            was_chosen
        })
    }
}

/// dsh itself prefers a stored key to any that it is given here.
fn has_own_key(launch: &Launch) -> bool {
    let is_in_home = || {
        let text = dotenv::read(&home::folder(launch)).unwrap_or_default();
        Dotenv::parse(&text, |_| None).is_ok_and(|own| own.key.is_some())
    };
    launch.variable(KEY).is_some() || is_in_home()
}

/// A session in `from` opens one in `to`. If that is a worktree of the same repository, and would not find the
/// file that says where the first one's prompts go, it is tied to that file.
pub fn pass_on(paths: &Paths, from: &Path, to: &Path) -> anyhow::Result<()> {
    let worktree = Project::of(to, &paths.home);
    if !worktree.is_linked_worktree {
        return Ok(());
    }
    let source = ProjectEnv::read(paths, from);
    if source.project.repository == worktree.repository
        && let Some(proposal) = source.nearest()
        && !ProjectEnv::read(paths, to).project.folders.contains(&proposal.folder)
    {
        Choices::update(paths, |choices| {
            choices.projects.insert(trust::key(to), trust::key(&proposal.folder))
        })?;
    }
    Ok(())
}

/// Records a decision about `proposal` as the user saw it, whatever its file says by now.
pub fn decide(paths: &Paths, proposal: &Proposal, decision: Decision) -> anyhow::Result<()> {
    let key = trust::key(&proposal.folder);
    Choices::update(paths, |choices| match proposal.content {
        Content::UrlRemoved => drop(choices.folders.remove(&key)),
        _ => drop(choices.folders.insert(key, Choice { decision, scope: proposal.scope.clone() })),
    })
}
