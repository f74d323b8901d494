//! An entry of `agents` in the preference document: which agent, and how to start it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AgentKind {
    Dsh,
    #[default]
    Acp,
    Deerflow,
    Demo,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "AgentEntry", into = "AgentEntry")]
pub struct AgentSpec {
    pub title: Option<String>,
    /// The program and its arguments. No shell reads them.
    pub command: Vec<String>,
    pub env: BTreeMap<String, String>,
    /// `provider/model`, for new sessions.
    pub model: Option<String>,
    /// The first line that line mode prints.
    pub welcome: Option<String>,
    pub backend: Backend,
}

/// The kind of an agent, with the settings that only this kind takes.
#[derive(Clone, Debug, PartialEq)]
pub enum Backend {
    Acp(AcpSettings),
    Deerflow(DeerflowSettings),
    Dsh(Box<DshSettings>),
    Demo,
}

impl Default for Backend {
    fn default() -> Self {
        Self::Acp(AcpSettings::default())
    }
}

/// Defines each kind's settings, and from the same lists the flat table in which they are written.
macro_rules! settings_by_kind {
    ($($kind:ident: $getter:ident -> $settings:ident { $($(#[$doc:meta])* $key:ident: $type:ty,)* })*) => {
        $(
            #[derive(Clone, Debug, Default, PartialEq)]
            pub struct $settings {
                $($(#[$doc])* pub $key: $type,)*
            }

            impl AgentSpec {
                /// An agent of another kind has the defaults, as DeerFlow has for the protocol that it speaks.
                pub(super) fn $getter(&self) -> &$settings {
                    static DEFAULTS: LazyLock<$settings> = LazyLock::new($settings::default);
                    if let Backend::$kind(settings) = &self.backend { settings } else { &DEFAULTS }
                }
            }
        )*

        /// An agent as it is written: one flat table, so that layers of configuration merge key by key.
        #[derive(Default, Serialize, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct AgentEntry {
            kind: AgentKind,
            title: Option<String>,
            command: Vec<String>,
            env: BTreeMap<String, String>,
            model: Option<String>,
            welcome: Option<String>,
            $($($key: $type,)*)*
        }

        impl AgentEntry {
            /// The keys that are set, each with the kinds that take it.
            fn keys_set(&self) -> Vec<(&'static str, &'static [AgentKind])> {
                let mut keys = self.common_keys_set();
                $($(
                    if self.$key != <$type>::default() {
                        keys.push((stringify!($key), &[AgentKind::$kind]));
                    }
                )*)*
                keys
            }
        }

        impl From<AgentEntry> for AgentSpec {
            fn from(entry: AgentEntry) -> Self {
                let backend = match entry.kind {
                    $(AgentKind::$kind => Backend::$kind($settings { $($key: entry.$key,)* }.into()),)*
                    AgentKind::Demo => Backend::Demo,
                };
                let AgentEntry { title, command, env, model, welcome, .. } = entry;
                Self { title, command, env, model, welcome, backend }
            }
        }

        impl From<AgentSpec> for AgentEntry {
            fn from(AgentSpec { title, command, env, model, welcome, backend }: AgentSpec) -> Self {
                let common = Self { title, command, env, model, welcome, ..Self::default() };
                match backend {
                    $(Backend::$kind(settings) => Self { kind: AgentKind::$kind, $($key: settings.$key,)* ..common },)*
                    Backend::Demo => Self { kind: AgentKind::Demo, ..common },
                }
            }
        }
    };
}

settings_by_kind! {
    Acp: acp -> AcpSettings {
        /// The working directory as the agent sees it, when it runs on another machine.
        cwd: Option<PathBuf>,
        /// Whether the agent may read and write files through dtui.
        fs: bool,
        /// Whether the agent may run commands through dtui.
        terminal: bool,
        /// What to install when the command is missing.
        hint: Option<String>,
    }
    Deerflow: deerflow -> DeerflowSettings {
        python: Option<PathBuf>,
        root: Option<PathBuf>,
        config: Option<PathBuf>,
        mount_project: bool,
        ask_before_tools: bool,
        recursion_limit: Option<u32>,
        plan_mode: Option<bool>,
        subagents: Option<bool>,
        thinking: Option<bool>,
    }
    Dsh: dsh -> DshSettings {
        /// Opens the system prompt. May use `{{model}}` and `{{cwd}}`.
        persona: Option<String>,
        /// Tool names, with `<unlisted-tools>` standing for the rest.
        tool_order: Vec<String>,
        tool_mode: Option<ToolMode>,
        skills: Skills,
        /// Where sessions are stored, in place of `sessions` in dsh's home.
        persistence_root: Option<PathBuf>,
        mcp: BTreeMap<String, McpServer>,
        /// Other model providers by name, each in the form that dsh documents.
        providers: Map<String, Value>,
        /// Packages of harness plugins to load after the base bundle.
        bundles: Vec<String>,
        /// The user's own Cordis overlays.
        patches: Vec<PathBuf>,
        share: Share,
        /// Seconds that dsh may take to start, or stay silent while it owes an answer.
        timeout: Option<std::num::NonZeroU32>,
    }
}

impl AgentEntry {
    /// The keys that are set although this kind of agent would do nothing with them, each with what to say.
    pub fn misplaced_keys(&self) -> Vec<(&'static str, String)> {
        let mut misplaced = Vec::new();
        for (key, kinds) in self.keys_set().into_iter().filter(|(_, kinds)| !kinds.contains(&self.kind)) {
            let takers: Vec<_> = kinds.iter().map(|kind| json!(kind).to_string()).collect();
            let (takers, own) = (takers.join(" or "), json!(self.kind));
            misplaced
                .push((key, format!("only an agent of kind {takers} takes this, and this one is {own}")));
        }
        misplaced
    }

    fn common_keys_set(&self) -> Vec<(&'static str, &'static [AgentKind])> {
        use AgentKind::{Acp, Deerflow, Dsh};
        let keys: [(bool, &str, &[AgentKind]); 2] = [
            (!self.command.is_empty(), "command", &[Dsh, Acp]),
            (self.model.is_some(), "model", &[Dsh, Acp, Deerflow]),
        ];
        keys.into_iter().filter(|(is_set, ..)| *is_set).map(|(_, key, kinds)| (key, kinds)).collect()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToolMode {
    /// The model calls each tool itself.
    Native,
    /// The model writes a program that calls them.
    #[serde(alias = "code")]
    Ptc,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Skills {
    /// More folders to look in.
    pub folders: Vec<PathBuf>,
    /// Whether to look in dsh's usual folders too.
    pub default_folders: Option<bool>,
    pub cache_entries: Option<u32>,
    /// How many characters of each skill's description the model is shown.
    pub description_length: Option<u32>,
}

/// A server that dsh starts (`command`) or connects to (`url`).
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct McpServer {
    pub command: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub cwd: Option<PathBuf>,
    pub url: Option<String>,
    pub headers: BTreeMap<String, String>,
}

/// What dsh may send to its makers beyond the conversation. Nothing, unless the user says so.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Share {
    pub session_log: bool,
    pub plugin_list: bool,
    pub telemetry: bool,
}

impl AgentSpec {
    /// What Lua reads as `ctx.agent`, for the entry called `name`.
    pub fn describe(&self, name: &str) -> Value {
        serde_json::json!({ "name": name, "title": self.title.as_deref().unwrap_or(name), "demo": self.is_demo() })
    }

    pub fn of(kind: AgentKind) -> Self {
        AgentEntry { kind, ..AgentEntry::default() }.into()
    }

    /// The variables from which its settings take the keys of model providers.
    pub fn key_variables(&self) -> impl Iterator<Item = &str> {
        let names = self.dsh().providers.values().filter_map(|provider| provider["apiKeyEnv"].as_str());
        names.filter(|name| !name.is_empty())
    }

    /// Whether it only plays a script, and so has no sessions to resume.
    pub fn is_demo(&self) -> bool {
        self.backend == Backend::Demo
    }
}
