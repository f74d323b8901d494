//! The preference document once it is merged and checked: plain data, with a handle for each function.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::data::{Function, OneOrMany};
use super::{Binding, Card, Keymap, Launcher, PaneLayout, Usage};
use crate::base::paths::Paths;
use crate::base::phrase;
use crate::harness::{AgentSpec, Launch, ProjectConfig};
use crate::log::Price;
use crate::render::ThemeSpec;

/// The hooks that `Scripts::emit` can fire, besides the kinds of events.
pub const HOOKS: [&str; 5] =
    ["session.opened", "approval.asked", "question.asked", "agent.changed", "project.untrusted"];

#[derive(Clone, Debug, Default)]
pub struct Document {
    pub settings: Settings,
    /// The chosen theme for a dark terminal and for a light one, with `extends` merged in.
    pub dark: ThemeSpec,
    pub light: ThemeSpec,
    pub keymap: Keymap,
    /// Titles, here and in `panels`, are already translated.
    pub commands: BTreeMap<String, Command>,
    pub panels: BTreeMap<String, Panel>,
    pub status: BTreeMap<String, Segment>,
    /// In the order in which they are tried.
    pub cards: Vec<(String, Card)>,
    /// In the order in which they run.
    pub filters: Vec<(String, Filter)>,
    /// The config is broken, and had filters when it last loaded, so no prompt may pass.
    pub filters_unknown: bool,
    pub on: BTreeMap<String, BTreeMap<String, Binding>>,
    /// The translations of the language in use.
    pub strings: Arc<HashMap<String, String>>,
    /// The config is broken and nothing says which agent the user meant, so none may be started.
    pub agent_unknown: bool,
    /// The folder whose `.dtui` was looked at, and what its Lua has under `agents`.
    pub project_root: PathBuf,
    pub project_agents: Value,
}

impl Document {
    pub fn translate<'a>(&'a self, text: &'a str) -> &'a str {
        self.strings.get(text).map_or(text, String::as_str)
    }

    pub fn has_filters(&self) -> bool {
        self.filters_unknown || !self.filters.is_empty()
    }

    /// How to start the agent called `name` in `cwd`. `None` if there is no such agent.
    pub fn launch(&self, name: &str, paths: &Paths, cwd: &Path, patches: &[PathBuf]) -> Option<Launch> {
        Some(Launch {
            patches: patches.to_vec(),
            project: ProjectConfig::new(self.project_root.clone(), &self.project_agents[name]),
            ..Launch::new(name, self.settings.agents.get(name)?.clone(), paths.clone(), cwd.to_owned())
        })
    }

    /// The chosen agent, unless a broken config hides which one that is.
    pub fn agent(&self) -> Option<&AgentSpec> {
        self.settings.agents.get(&self.settings.agent).filter(|_| !self.agent_unknown)
    }

    /// Whether a click in `panel` may run `command`. A plugin can share the start of its names with dtui's own
    /// commands, and can put spans in a dialog, so neither the name nor the owner is enough alone.
    pub fn may_click(&self, panel: &str, command: &str) -> bool {
        let Some(view) = self.panels.get(panel).map(|panel| panel.view) else { return false };
        let is_named_after = command.strip_prefix(panel).is_some_and(|verb| verb.starts_with('.'));
        is_named_after
            && match self.commands.get(command).map(|found| &found.run) {
                None => false,
                Some(_) if view.worker == 0 => true,
                Some(Action::Lua(function)) => function.worker == view.worker,
                Some(Action::Alias(target)) => {
                    target.command.starts_with("panel.") && target.args["name"] == panel
                }
                Some(_) => false,
            }
    }

    /// Follows commands that only stand for another, such as `jobs.open`, to the one that does the work.
    pub fn resolve(&self, binding: &Binding) -> Binding {
        let mut binding = binding.clone();
        while let Some(Action::Alias(target)) = self.commands.get(&binding.command).map(|found| &found.run) {
            let (mut args, mut given) = (target.args.clone(), binding.args);
            // A panel's own `open` and `toggle` pass their arguments on as props.
            let open = if args.get("props").is_some() { &mut args["props"] } else { &mut args };
            if let (Some(fixed), Some(given)) = (open.as_object_mut(), given.as_object_mut()) {
                given.append(fixed);
                std::mem::swap(fixed, given);
            }
            binding = Binding::with(&target.command, args);
        }
        binding
    }

    /// The command that `/name` runs.
    pub fn slash(&self, name: &str) -> Option<(&str, &Command)> {
        let named = |command: &Command| command.slash.iter().any(|slash| phrase::is_same(slash, name));
        self.commands.iter().find(|(_, command)| named(command)).map(|(name, command)| (&**name, command))
    }

    /// The segments on one side of one line, from left to right.
    pub fn segments(&self, line: Line, side: Side) -> Vec<(&str, &Segment)> {
        let all = self.status.iter().map(|(name, segment)| (name.as_str(), segment));
        let mut found: Vec<_> = all.filter(|(_, at)| at.line == line && at.side == side).collect();
        found.sort_by_key(|(_, segment)| segment.order);
        found
    }
}

/// The top-level keys that hold only data. A field added here is a key of the document.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub agent: String,
    pub agents: BTreeMap<String, AgentSpec>,
    pub launchers: BTreeMap<String, Launcher>,
    pub pane_layouts: BTreeMap<String, PaneLayout>,
    pub layout: Layout,
    pub motion: Motion,
    pub screen_reader: bool,
    pub transparent: bool,
    pub mouse: bool,
    /// Without these two, dtui goes by what the terminal says.
    pub keyboard_protocol: Option<bool>,
    pub ambiguous_width: Option<AmbiguousWidth>,
    pub inline: bool,
    pub on_hangup: Hangup,
    pub fold_pastes: bool,
    pub alerts: bool,
    pub checkpoints: bool,
    /// By `provider/model`, or by the model alone.
    pub prices: BTreeMap<String, Price>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            agent: "dsh".into(),
            agents: BTreeMap::new(),
            launchers: BTreeMap::new(),
            pane_layouts: BTreeMap::new(),
            layout: Layout::default(),
            motion: Motion::Full,
            screen_reader: false,
            transparent: false,
            mouse: true,
            keyboard_protocol: None,
            ambiguous_width: None,
            inline: false,
            on_hangup: Hangup::Quit,
            fold_pastes: true,
            alerts: true,
            checkpoints: true,
            prices: BTreeMap::new(),
        }
    }
}

/// The cells that the terminal gives a character such as `→`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "u8")]
pub struct AmbiguousWidth(u8);

impl AmbiguousWidth {
    pub fn is_wide(self) -> bool {
        self.0 == 2
    }
}

impl TryFrom<u8> for AmbiguousWidth {
    type Error = &'static str;

    fn try_from(cells: u8) -> Result<Self, Self::Error> {
        if matches!(cells, 1 | 2) { Ok(Self(cells)) } else { Err("must be 1 or 2") }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Motion {
    Full,
    Reduced,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Hangup {
    Quit,
    Detach,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Layout {
    /// From top to bottom. It has the body and the composer, and nothing twice.
    pub order: Vec<Region>,
    pub max_width: Option<u16>,
}

impl Default for Layout {
    fn default() -> Self {
        Self { order: vec![Region::Header, Region::Body, Region::Composer, Region::Status], max_width: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Region {
    Header,
    Body,
    Composer,
    Status,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Command {
    /// `None` for a command that the palette leaves out.
    pub title: Option<String>,
    pub slash: OneOrMany<String>,
    /// Whether its slash names give way to the agent's commands, and to any command that is no fallback.
    pub fallback: bool,
    pub hint: Option<String>,
    #[serde(skip)]
    pub usage: Usage,
    pub when: When,
    /// Whether it needs the full screen.
    pub screen: bool,
    pub run: Action,
    /// Offers what may follow the slash name: see `Scripts::complete`.
    pub complete: Option<Function>,
    /// Whether it is known to ignore what follows the slash name. That is only known of a shipped one.
    #[serde(skip)]
    pub takes_no_text: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Action {
    /// The engine or its front end carries it out. Every other kind goes to `Scripts::run`.
    #[default]
    Core,
    /// The Lua side carries it out in Rust.
    Supervisor,
    Lua(Function),
    Alias(Binding),
}

/// When a command applies. The engine decides, so a key or the palette never waits for Lua to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum When {
    #[default]
    Always,
    Idle,
    Running,
    Draft,
    NoDraft,
    /// The focused panel has a selected item.
    Selection,
    /// The focused panel has no input text, or its selection has moved since the last typed key.
    Browsing,
    /// An approval is on screen.
    Approval,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Filter {
    #[serde(default)]
    pub(super) order: i32,
    pub(super) run: Function,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Panel {
    #[serde(default)]
    pub title: String,
    #[serde(default)]
    pub place: Place,
    /// Columns at the sides and for a float; rows at the top, the bottom and the composer.
    pub size: Option<u16>,
    /// Shown from the start, without the focus.
    #[serde(default)]
    pub open: bool,
    pub on_select: Option<Binding>,
    pub on_close: Option<Binding>,
    #[serde(default)]
    pub(super) state: Value,
    #[serde(default)]
    pub(super) fold: BTreeMap<String, Function>,
    #[serde(default)]
    pub(super) load: BTreeMap<String, Function>,
    pub(super) view: Function,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Place {
    Left,
    Right,
    Top,
    Bottom,
    #[default]
    Float,
    Full,
    /// Just above the composer.
    Composer,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Segment {
    #[serde(default)]
    pub line: Line,
    #[serde(default)]
    pub side: Side,
    #[serde(default)]
    pub order: i32,
    /// The lowest is dropped first when the line is narrow.
    #[serde(default)]
    pub priority: i32,
    #[serde(default)]
    pub(super) load: BTreeMap<String, Function>,
    pub(super) view: Function,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Line {
    Header,
    #[default]
    Status,
    /// Over the transcript's first row, while the reader has scrolled into a turn.
    Pinned,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    #[default]
    Left,
    Right,
}
