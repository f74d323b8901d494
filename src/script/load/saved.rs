//! What dtui remembers about the config without ever rewriting Lua: choices made in the UI, and the
//! agent settings of the last config that loaded.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::trust::Project;
use crate::base::files;
use crate::harness::trust;
use crate::script::attempt::{Attempt, Choice, Choices};
use crate::script::data::{Data, Layer, Source};
use crate::script::{Options, Problem, sources};

const VERSION: u32 = 1;
/// Set among the remembered agent settings if the config has filters.
pub(super) const HAS_FILTERS: &str = "has_filters";

/// The keys that `preference.set` takes. None of them can send a prompt elsewhere or run a program.
pub const CHOOSABLE: [&str; 9] = [
    "theme",
    "keymap",
    "language",
    "motion",
    "screen_reader",
    "transparent",
    "mouse",
    "fold_pastes",
    "alerts",
];

pub(super) struct Reconciled {
    /// Earlier runs' choices, as a layer.
    pub saved: Value,
    /// This run's choices and the preview, as a layer. It goes on top, or choosing might show nothing.
    pub picked: Value,
    pub picks: Choices,
    pub overruled: Vec<String>,
}

/// Each config folder, and each project under it, has files of its own.
fn file(options: &Options, kind: &str, project: Option<&Project>) -> PathBuf {
    let folders = [Some(options.paths.config.as_path()), project.and_then(Project::active)];
    let name =
        trust::digest(folders.into_iter().flatten().map(|folder| folder.as_os_str().as_encoded_bytes()));
    options.paths.state.join(kind).join(format!("{}.json", &name[..16]))
}

fn stored(options: &Options) -> anyhow::Result<Choices> {
    Ok(files::load(&file(options, "choices", None), VERSION)?.unwrap_or_default())
}

/// Edits the saved choices as they are now, since another dtui may have added to them.
pub fn edit_choices(options: &Options, edit: impl FnOnce(&mut Choices)) -> anyhow::Result<()> {
    files::update(&file(options, "choices", None), VERSION, edit)
}

/// A choice holds until the user next changes its key in Lua.
pub(super) fn reconcile(
    attempt: &Attempt,
    user: Option<&Data>,
    project: Option<&Data>,
    warnings: &mut Vec<Problem>,
) -> Reconciled {
    let in_lua = |key: &str| {
        [user, project]
            .map(|layer| layer.and_then(|layer| layer.get(key)).map(Data::to_json).unwrap_or_default())
    };
    let usable = |key: &String| CHOOSABLE.contains(&key.as_str()) && !attempt.ignored.contains(key);
    let (mut saved, mut picks, mut overruled) = (Choices::new(), attempt.picks.clone(), Vec::new());
    if attempt.personal() {
        let damaged = |error| {
            Problem::new(&Source::of(Layer::Choice, "saved choices"), &[], format!("{error}; choose again"))
        };
        saved = stored(&attempt.options).map_err(|error| warnings.push(damaged(error))).unwrap_or_default();
        // A saved choice is for all projects, so only the user's own file overrules it.
        let changed = |key: &String, choice: &mut Choice| {
            choice.against.as_ref().is_none_or(|[was, _]| *was != in_lua(key)[0])
        };
        overruled.extend(saved.extract_if(.., changed).map(|(key, _)| key));
        picks.retain(|key, pick| *pick.against.get_or_insert_with(|| in_lua(key)) == in_lua(key));
    }
    picks.retain(|key, _| usable(key));
    let layer = |choices: &Choices| -> serde_json::Map<_, _> {
        choices
            .iter()
            .filter(|(key, _)| usable(key))
            .map(|(key, choice)| (key.clone(), choice.value.clone()))
            .collect()
    };
    let mut picked = layer(&picks);
    picked.extend(attempt.preview.clone().filter(|(key, _)| usable(key)));
    Reconciled { saved: layer(&saved).into(), picked: picked.into(), picks, overruled }
}

pub(super) fn agents_of(layers: [&Option<Data>; 2]) -> Option<Value> {
    let mut filters = layers.into_iter().flatten().flat_map(|layer| layer.entries("filters"));
    let has_filters = filters.any(|(_, filter)| !filter.is_false());
    let mut layers = layers.into_iter().flatten().peekable();
    let mut agents = Data::empty(&layers.peek()?.origin);
    for (name, value) in layers.flat_map(Data::fields).filter(|(name, _)| name == "agent" || name == "agents")
    {
        agents.merge_field(name, value.clone());
    }
    let mut agents = agents.to_json();
    if has_filters {
        agents[HAS_FILTERS] = true.into();
    }
    Some(agents)
}

pub(super) fn last_good_agents(options: &Options, project: &Project) -> Option<Value> {
    files::load(&file(options, "agents", Some(project)), VERSION).ok().flatten().filter(|_| !options.clean)
}

/// `agents` is `None` when there is no config, and then there is nothing to write unless there once was.
pub fn remember_agents(options: &Options, project: &Project, agents: Option<&Value>) -> anyhow::Result<()> {
    let path = file(options, "agents", Some(project));
    match (agents, last_good_agents(options, project)) {
        (None, None) => Ok(()),
        (None, Some(_)) => Ok(std::fs::remove_file(path)?),
        (Some(agents), known) if known.as_ref() == Some(agents) => Ok(()),
        (Some(agents), _) => files::save(&path, VERSION, &json!(agents)),
    }
}

/// Whether there is a config at all. One that has never loaded may have been meant to choose the agent.
pub(super) fn has_config(options: &Options, project: &Project) -> bool {
    let mut folders = [Some(options.paths.config.as_path()), project.active()].into_iter().flatten();
    !options.clean && folders.any(|folder| sources::read(&folder.join("init.lua")) != Ok(None))
}
