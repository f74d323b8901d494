//! From files to a document: evaluate each layer, merge them, and check the whole.

mod check;
mod commands;
mod keys;
mod layers;
mod presets;
mod prompts;
pub mod saved;
pub mod trust;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub use commands::{DEEPEST_CALL, SUPERVISOR_COMMANDS};

use layers::Layers;
use serde::Serialize;
use serde_json::{Value, json};
use trust::Project;

use super::attempt::{Attempt, Choices};
use super::data::{Data, Layer, Source};
use super::plugins::{self, Plugin};
use super::problem::key_path;

use super::vm::Vm;
use super::{Document, Problem};
use crate::harness::child::Secrets;

const FLAGS: &str = "the command line";

pub struct Assembled {
    pub document: Arc<Document>,
    /// The layers as merged, with the keymap's own keys under `keys`.
    pub merged: Data,
    /// `ctx.config`.
    pub config: Value,
    /// The plugin of worker `n + 1`.
    pub plugins: Vec<Arc<Plugin>>,
    pub project: Project,
    /// What is amiss, and yet leaves the document valid.
    pub warnings: Vec<Problem>,
    pub banned: BTreeMap<String, Problem>,
    /// The attempt's picks that the user has not since overruled in Lua.
    pub picks: Choices,
    /// Keys of saved choices that the user has.
    pub overruled: Vec<String>,
    /// What the user's and the project's files say about agents, if there are such files.
    pub agents: Option<Value>,
}

/// One value of the merged document, and the file that set it.
#[derive(Clone, Debug, Serialize)]
pub struct Setting {
    #[serde(skip)]
    pub path: Vec<String>,
    pub key: String,
    pub value: String,
    pub source: String,
}

impl Assembled {
    /// Lines for stderr: what was left out, and why.
    pub fn notes(&self) -> Vec<String> {
        let skipped = self.project.waiting().map(|folder| {
            format!(
                "skipped {}, which is not trusted; read it, then run `dtui trust`",
                Some(folder.join("init.lua")).filter(|init| init.exists()).unwrap_or(folder.into()).display()
            )
        });
        let left_out = self.warnings.iter().filter(|warning| warning.origin.layer != Layer::Stock);
        skipped.into_iter().chain(left_out.map(Problem::to_string)).collect()
    }

    pub fn settings(&self) -> Vec<Setting> {
        let (secrets, mut settings) = (Secrets::from_environment(), Vec::new());
        self.merged.leaves(&mut Vec::new(), &mut |path, leaf| {
            let mut value = leaf.to_json();
            if matches!(path[0], "agents" | "launchers" | "plugins") {
                hide_credentials(path, &mut value);
            }
            let value =
                if leaf.text().is_none() && value == "function" { "function".into() } else { spell(&value) };
            let (key, source) = (key_path(path), leaf.origin.file.clone());
            let path = path.iter().map(|step| (*step).to_owned()).collect();
            settings.push(Setting { path, key, value: secrets.scrub(value), source });
        });
        settings
    }
}

/// A value as Lua would write it.
fn spell(value: &Value) -> String {
    let parts: Vec<_> = match value {
        Value::Array(items) => items.iter().map(spell).collect(),
        Value::Object(fields) => {
            let items =
                fields.get(super::data::ITEMS).and_then(Value::as_array).into_iter().flatten().map(spell);
            let named = fields.iter().filter(|(name, _)| *name != super::data::ITEMS);
            items
                .chain(named.map(|(name, field)| format!("{} = {}", key_path(&[name]), spell(field))))
                .collect()
        }
        scalar => return scalar.to_string(),
    };
    format!("{{ {} }}", parts.join(", "))
}

/// Any variable, header or argument may be a credential, whatever its name, and so may a part of a URL.
fn hide_credentials(path: &[&str], value: &mut Value) {
    let hidden = json!("[hidden]");
    let named = |step: &&str| Secrets::is_secret_name(step) || matches!(*step, "env" | "headers");
    match value {
        _ if path.iter().skip(2).any(named) => *value = hidden,
        Value::Array(words) if path.last() == Some(&"command") && words.len() > 1 => {
            words.splice(1.., [hidden]);
        }
        Value::String(url) if url.contains("://") && url.contains(['@', '?']) => *value = hidden,
        _ => {}
    }
}

/// Starts each plugin in a worker of its own, and gives what its `init.lua` returned.
pub type StartPlugins<'a> = dyn FnMut(&[Arc<Plugin>]) -> Vec<Result<Data, Problem>> + 'a;

pub fn assemble(
    vm: &Vm,
    attempt: &Attempt,
    project: Project,
    start_plugins: &mut StartPlugins,
) -> Result<Assembled, Vec<Problem>> {
    let (options, mut problems) = (&attempt.options, Vec::new());
    let mut evaluate = |place: Option<_>, layer| {
        let evaluated = vm.evaluate(&place?, &Source::of(layer, ""));
        evaluated.map_err(|problem| problems.push(problem)).ok()
    };
    let outline = vm.outline(&Source::of(Layer::Stock, ""));
    let stock = outline.or_else(|| evaluate(vm.modules.find("lua/init.lua", false), Layer::Stock));
    let user = evaluate(vm.modules.init(Layer::User), Layer::User);
    let local = evaluate(vm.modules.init(Layer::Project), Layer::Project);
    if !problems.is_empty() && !attempt.fallback {
        return Err(problems);
    }
    let [stock, user, mut local] =
        [stock, user, local].map(|layer| layer.map(|data| tidy(data, &mut problems)));
    if let Some(listed) = local.as_mut().and_then(|local| local.take("plugins")) {
        problems.push(Problem::new(&listed.origin, &["plugins"], "only your own init.lua may name plugins"));
    }

    let mut layers = Layers::new();
    layers.add(stock);
    let mut absent: BTreeSet<_> = attempt.excluded.keys().cloned().collect();
    let mut warnings: Vec<_> = attempt.excluded.values().flatten().cloned().collect();
    let flagged = Data::from_json(&options.flags["plugins"], &Source::of(Layer::Flags, FLAGS));
    let declared = flagged.as_ref().or(user.as_ref().and_then(|user| user.get("plugins")));
    let plugins = plugins::enabled(attempt, declared, &mut absent, &mut problems);
    for (plugin, evaluated) in plugins.iter().zip(start_plugins(&plugins)) {
        let Ok(layer) = evaluated.map_err(|problem| problems.push(problem)) else { continue };
        let layer = tidy(layer, &mut problems);
        let taken = plugins::Taken {
            stock: &layers.merged,
            core: &options.core,
            themes: &vm.modules.names("themes"),
        };
        let (layer, suggested) = plugins::confine(plugin, layer, &taken, &mut problems);
        layers.suggested.extend(suggested);
        layers.add(Some(layer));
    }
    // What a failed plugin lacks would show up as mistakes in the user's files.
    if problems.iter().any(|problem| problem.origin.layer == Layer::Plugin) {
        problems.retain(|problem| problem.origin.layer == Layer::Plugin);
        return Err(problems);
    }

    let agents = saved::agents_of([&user, &local]);
    let mut remembered = attempt.fallback.then(|| saved::last_good_agents(options, &project)).flatten();
    let had_filters = remembered
        .as_mut()
        .and_then(Value::as_object_mut)
        .and_then(|fields| fields.remove(saved::HAS_FILTERS));
    let agent_unknown = attempt.fallback
        && remembered.is_none()
        && options.flags["agent"] != "demo"
        && options.flags["agents"]["acp"]["command"].is_null()
        && saved::has_config(options, &project);
    let project_agents = match &remembered {
        // What is remembered does not say which file set it, so all of it counts as the project's.
        Some(remembered) if project.active().is_some() => remembered["agents"].clone(),
        _ => local.as_ref().and_then(|local| local.get("agents")).map(Data::to_json).unwrap_or_default(),
    };
    let choices = saved::reconcile(attempt, user.as_ref(), local.as_ref(), &mut warnings);
    let mut plain = |value: &Value, layer, file: &str| {
        Data::from_json(value, &Source::of(layer, file)).map(|data| tidy(data, &mut problems))
    };
    layers.add(user);
    layers.add(plain(&remembered.unwrap_or_default(), Layer::User, "the last good config"));
    layers.add(plain(&choices.saved, Layer::Choice, "chosen in dtui"));
    layers.add(local);
    layers.add(plain(&options.flags, Layer::Flags, FLAGS));
    layers.add(plain(&choices.picked, Layer::Choice, "chosen in dtui"));

    let prompts = prompts::read(attempt, project.active(), &mut warnings);
    let mut checker = check::Checker { vm, core: &options.core, absent, problems, warnings };
    let (mut document, merged, mut config) = layers.document(&mut checker, prompts);
    let check::Checker { problems, mut warnings, .. } = checker;
    // Defaults that the user cannot mend are still better than no interface.
    if problems.is_empty() || attempt.fallback {
        warnings.extend(problems);
    } else {
        return Err(problems);
    }
    document.agent_unknown = agent_unknown;
    document.filters_unknown = had_filters.is_some();
    document.project_root = options.cwd.clone();
    document.project_agents = project_agents;
    config["folder"] = json!(options.paths.config.display().to_string());
    config["untrusted"] = json!(project.waiting().map(|_| project.files()));
    let (banned, picks, overruled) = (attempt.banned.clone(), choices.picks, choices.overruled);
    let document = Arc::new(document);
    Ok(Assembled { document, merged, config, plugins, project, warnings, banned, picks, overruled, agents })
}

/// Gives each thing that can be written in two ways one form, so that layers merge whichever they use.
fn tidy(mut layer: Data, problems: &mut Vec<Problem>) -> Data {
    if !layer.is_map() {
        problems.push(Problem::new(&layer.origin, &[], "must return a table of named keys, not a list"));
        return Data::empty(&layer.origin);
    }
    if let Some(name) = layer.get("theme").filter(|theme| theme.text().is_some()).cloned() {
        let mut both = Data::empty(&name.origin);
        both.set("dark", name.clone());
        both.set("light", name);
        layer.set("theme", both);
    }
    let [mut commands, mut keys] = [(); 2].map(|()| Data::empty(&layer.origin));
    for (name, panel) in layer.get_mut("panels").into_iter().flat_map(Data::fields_mut) {
        let mut part = |part| if panel.get(part)?.is_map() { panel.take(part) } else { None };
        for (short, command) in part("commands").map(Data::into_fields).unwrap_or_default() {
            commands.set(&format!("{name}.{short}"), command);
        }
        part("keys").into_iter().for_each(|own| keys.set(&super::Keymap::panel_context(name), own));
    }
    for (section, mut hoisted) in [("commands", commands), ("keys", keys)] {
        match layer.take(section) {
            Some(given) if given.is_map() => hoisted.merge(given),
            Some(given) => {
                problems.push(Problem::new(&given.origin, &[section], "expected a table of named keys"))
            }
            None => {}
        }
        layer.set(section, hoisted);
    }
    layer.get_mut("keys").into_iter().for_each(|keys| keys::respell(keys, &["keys"], problems));
    layer
}
