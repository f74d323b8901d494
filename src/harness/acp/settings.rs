//! A session's model, mode and other options. ACP has had three ways to say these; they become one list.

use serde_json::{Value, json};

use super::fields::{items, text};
use crate::base::fuzzy;
use crate::harness::permission::Access;
use crate::harness::query::reply::{AgentOption, ModelCatalog, ModelEntry, OptionChoice, Permission};
use crate::log::{Fact, Model};

pub const MODEL: &str = "model";
pub const MODE: &str = "mode";
pub const EFFORT: &str = "thought_level";
/// An option whose id or category has one of these in it is taken to govern permissions.
const PERMISSION_WORDS: [&str; 7] = ["permission", "approv", "sandbox", "access", "bypass", "danger", "yolo"];

#[derive(Default)]
pub struct Settings {
    options: Vec<Setting>,
    /// From `modes` and `models`. An option of the same category supersedes one.
    older: Vec<Setting>,
}

pub struct Setting {
    pub id: String,
    name: String,
    description: Option<String>,
    category: String,
    pub value: Value,
    choices: Vec<SettingValue>,
    /// The method and the parameter that set it, unless it is a config option.
    method: Option<(&'static str, &'static str)>,
}

struct SettingValue {
    value: Value,
    name: String,
    description: Option<String>,
    group: Option<String>,
}

/// A request that changes one setting.
pub struct Change {
    pub method: &'static str,
    pub params: Value,
    pub id: String,
    pub value: Value,
    pub governs_permissions: bool,
}

impl SettingValue {
    fn parse(choice: &Value, key: &str, group: Option<String>) -> Option<Self> {
        let value = text(&choice[key])?;
        let name = text(&choice["name"]).unwrap_or_else(|| value.clone());
        Some(Self { value: value.into(), name, description: text(&choice["description"]), group })
    }

    /// What to call it where an id is shown: the value, unless that is only for machines.
    fn label(&self) -> &str {
        self.value.as_str().filter(|value| !value.contains('"')).unwrap_or(&self.name)
    }

    fn is_called(&self, name: &str) -> bool {
        let bare = self.group.as_ref().and_then(|group| name.strip_prefix(group)?.strip_prefix('/'));
        self.value == name
            || [Some(name), bare]
                .into_iter()
                .flatten()
                .any(|name| name.eq_ignore_ascii_case(self.label()) || name.eq_ignore_ascii_case(&self.name))
    }
}

impl Setting {
    fn option(option: &Value) -> Option<Self> {
        let switch = |(value, name): (bool, &str)| SettingValue {
            value: value.into(),
            name: name.into(),
            description: None,
            group: None,
        };
        let choices = match option["type"].as_str()? {
            "boolean" => [(true, "On"), (false, "Off")].map(switch).into(),
            "select" => items(&option["options"])
                .iter()
                .flat_map(|entry| {
                    let members =
                        entry["options"].as_array().map_or(std::slice::from_ref(entry), Vec::as_slice);
                    members
                        .iter()
                        .filter_map(|choice| SettingValue::parse(choice, "value", text(&entry["group"])))
                })
                .collect(),
            _ => return None,
        };
        let id = text(&option["id"])?;
        Some(Self {
            name: text(&option["name"]).unwrap_or_else(|| id.clone()),
            description: text(&option["description"]),
            category: text(&option["category"]).unwrap_or_else(|| id.clone()),
            value: option["currentValue"].clone(),
            id,
            choices,
            method: None,
        })
    }

    fn older(
        category: &str,
        value: &Value,
        choices: &Value,
        key: &str,
        method: (&'static str, &'static str),
    ) -> Option<Self> {
        let choices =
            choices.as_array()?.iter().filter_map(|choice| SettingValue::parse(choice, key, None)).collect();
        let (id, name, category) = (category.into(), category.into(), category.into());
        Some(Self {
            id,
            name,
            description: None,
            category,
            value: value.clone(),
            choices,
            method: Some(method),
        })
    }

    fn current(&self) -> Option<&SettingValue> {
        self.choices.iter().find(|choice| choice.value == self.value)
    }

    fn label(&self) -> Option<String> {
        self.current().map(|choice| choice.label().to_owned()).or_else(|| text(&self.value))
    }

    fn governs_permissions(&self) -> bool {
        let names = format!("{} {}", self.id, self.category).to_lowercase();
        self.category == MODE
            || PERMISSION_WORDS.iter().any(|word| names.contains(word))
            || self.choices.iter().any(|choice| self.access(&choice.value) == Access::Unrestricted)
    }

    fn access(&self, value: &Value) -> Access {
        match value.as_str().unwrap_or_default() {
            // Codex's `auto` is its sandbox. Claude's has none, and lets a model give the approvals.
            "auto" if self.choices.iter().any(|choice| choice.value == "full-access") => Access::Edits,
            "auto" if self.category == MODE => Access::Unrestricted,
            mode => Access::of(mode),
        }
    }

    /// The phrase that the user must type to pick `choice`, if it needs one.
    fn consent(&self, choice: &SettingValue) -> Option<String> {
        if !self.governs_permissions() {
            return None;
        }
        match choice.value {
            Value::Bool(false) => Some(format!("disable {}", self.id)),
            Value::Bool(true) => Some(format!("enable {}", self.id)),
            _ => self.access(&choice.value).consent(choice.label()),
        }
    }

    /// The request that picks `wanted`: a value, or a name of one.
    pub fn change(&self, wanted: &Value) -> Result<Change, String> {
        let name = wanted.as_str().map_or_else(|| wanted.to_string(), str::to_owned);
        let exact = self.choices.iter().find(|choice| choice.value == *wanted);
        let Some(SettingValue { value, .. }) =
            exact.or_else(|| self.choices.iter().find(|choice| choice.is_called(&name)))
        else {
            let labels = || self.choices.iter().map(SettingValue::label);
            let nearest = Some(fuzzy::nearest(&name, labels())).filter(|nearest| !nearest.is_empty());
            let advice = nearest.unwrap_or_else(|| labels().take(8).collect()).join(", ");
            return Err(format!("No {} \"{name}\"; try {advice}", self.name.to_lowercase()));
        };
        let (method, params) = match self.method {
            Some((method, parameter)) => (method, json!({ parameter: value })),
            None if value.is_boolean() => (
                "session/set_config_option",
                json!({ "configId": self.id, "type": "boolean", "value": value }),
            ),
            None => ("session/set_config_option", json!({ "configId": self.id, "value": value })),
        };
        Ok(Change {
            method,
            params,
            id: self.id.clone(),
            value: value.clone(),
            governs_permissions: self.governs_permissions(),
        })
    }
}

impl Settings {
    pub fn apply(&mut self, message: &Value) {
        if let Some(options) = message["configOptions"].as_array() {
            self.options = options.iter().filter_map(Setting::option).collect();
        }
        let (modes, models) = (&message["modes"], &message["models"]);
        let older = [
            Setting::older(
                MODE,
                &modes["currentModeId"],
                &modes["availableModes"],
                "id",
                ("session/set_mode", "modeId"),
            ),
            Setting::older(
                MODEL,
                &models["currentModelId"],
                &models["availableModels"],
                "modelId",
                ("session/set_model", "modelId"),
            ),
        ];
        if older.iter().any(Option::is_some) {
            self.older = older.into_iter().flatten().collect();
        }
        if let Some((mode, value)) =
            self.of(MODE).map(|mode| mode.id.clone()).zip(message.get("currentModeId"))
        {
            self.set(&mode, value);
        }
    }

    pub fn set(&mut self, id: &str, value: &Value) {
        for setting in self.options.iter_mut().chain(&mut self.older).filter(|setting| setting.id == id) {
            setting.value.clone_from(value);
        }
    }

    pub fn of(&self, category: &str) -> Option<&Setting> {
        self.options.iter().chain(&self.older).find(|setting| setting.category == category)
    }

    /// The option with this id, or else the first setting of this category.
    pub fn find(&self, name: &str) -> Option<&Setting> {
        self.options.iter().find(|setting| setting.id == name).or_else(|| self.of(name))
    }

    /// How much the current mode allows.
    pub fn access(&self) -> Access {
        self.of(MODE).map_or(Access::Unknown, |mode| mode.access(&mode.value))
    }

    /// Whether the current mode is known to allow less than `other` does.
    pub fn is_stricter_than(&self, other: &Value) -> bool {
        self.of(MODE)
            .is_some_and(|mode| mode.access(other) != Access::Unknown && self.access() < mode.access(other))
    }

    /// The phrase for an option of an approval that switches to a mode that needs consent. Claude has such
    /// options as it leaves plan mode: `exit-plan-bypass`, or in older versions the mode's own id.
    pub fn consent_for_approval(&self, option: &str) -> Option<String> {
        let mode = self.of(MODE)?;
        let word = option.strip_prefix("exit-plan-").and_then(|rest| rest.rsplit('-').next());
        let is_meant = |choice: &&SettingValue| {
            choice.value == option || word.is_some_and(|word| choice.label().starts_with(word))
        };
        mode.choices.iter().filter(is_meant).find_map(|choice| mode.consent(choice))
    }

    /// The options that have no picker of their own.
    pub fn others(&self) -> impl Iterator<Item = &Setting> {
        let has_picker = |setting: &Setting| {
            [MODEL, MODE].iter().any(|category| self.of(category).is_some_and(|first| first.id == setting.id))
        };
        self.options.iter().filter(move |setting| !has_picker(setting))
    }

    pub fn model(&self) -> Option<Model> {
        let model = self.of(MODEL)?;
        let provider = model.current().and_then(|choice| choice.group.clone());
        Some(Model { provider, id: model.label()?, effort: self.of(EFFORT).and_then(Setting::label) })
    }

    pub fn facts(&self) -> [Fact; 5] {
        let mode = self.of(MODE).and_then(Setting::label);
        let planning = mode.as_deref() == Some("plan");
        [
            Fact::Model(self.model()),
            Fact::Unrestricted(self.of(MODE).is_some() && self.access().needs_consent()),
            Fact::Permission(mode),
            Fact::Planning(planning),
            Fact::Stale("options.list".into()),
        ]
    }

    fn choices(&self, category: &str) -> impl Iterator<Item = &SettingValue> {
        self.of(category).into_iter().flat_map(|setting| &setting.choices)
    }

    pub fn list_models(&self) -> ModelCatalog {
        let row = |model: &SettingValue| ModelEntry {
            provider: model.group.clone(),
            id: model.label().into(),
            name: model.name.clone(),
            efforts: self.choices(EFFORT).map(|effort| effort.label().into()).collect(),
        };
        ModelCatalog { models: self.choices(MODEL).map(row).collect(), becomes_default: false }
    }

    pub fn list_modes(&self) -> Vec<Permission> {
        let row = |mode: &SettingValue| Permission {
            name: mode.label().into(),
            title: Some(mode.name.clone()),
            description: mode.description.clone(),
            sandbox: None,
            approval: None,
            consent: self.of(MODE).and_then(|setting| setting.consent(mode)),
        };
        self.choices(MODE).map(row).collect()
    }

    pub fn list_others(&self) -> Vec<AgentOption> {
        let row = |setting: &Setting| {
            let choice = |choice: &SettingValue| OptionChoice {
                value: choice.value.clone(),
                name: choice.name.clone(),
                consent: setting.consent(choice),
            };
            AgentOption {
                id: setting.id.clone(),
                name: setting.name.clone(),
                description: setting.description.clone(),
                value: setting.value.clone(),
                choices: setting.choices.iter().map(choice).collect(),
            }
        };
        self.others().map(row).collect()
    }
}
