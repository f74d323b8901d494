//! What the engine tells the Lua side, and what comes back.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;

use super::{Binding, Command, Document, Problem, When};
use crate::base::paths::Paths;
use crate::harness::SessionId;
use crate::log::{Body, EntryId};
use crate::render::diff::Cursor;
use crate::render::transcript::{CardState, is_settled};
use crate::render::view::Node;

#[derive(Clone, Debug)]
pub struct Options {
    /// `paths.config` is the user's folder, so `--config` replaces it.
    pub paths: Paths,
    /// Leaves out the user's files, plugins, the project and saved choices.
    pub clean: bool,
    /// Where `.dtui/init.lua` is looked for.
    pub cwd: PathBuf,
    /// The top layer, as a part of a document: `{"agent": "demo", "transparent": true}`.
    pub flags: Value,
    pub core: Vec<CoreCommand>,
    pub front_end: FrontEnd,
}

/// What is running the engine. Lua reads it as `ctx.front_end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FrontEnd {
    Screen,
    Line,
    Print,
}

impl FrontEnd {
    pub fn can_run(self, command: &Command) -> bool {
        self == Self::Screen || !command.screen
    }
}

/// A command that is written in Rust. Lua can give it a slash name, a hint or another title.
#[derive(Clone, Copy, Debug)]
pub struct CoreCommand {
    pub name: &'static str,
    /// Empty for a command that the palette leaves out.
    pub title: &'static str,
    pub when: When,
    pub needs_screen: bool,
    /// Its arguments, as the fields of a LuaCATS table type, and what it does with them.
    pub usage: Option<(&'static str, &'static str)>,
}

impl CoreCommand {
    pub const fn new(name: &'static str) -> Self {
        Self { name, title: "", when: When::Always, needs_screen: false, usage: None }
    }

    /// Says which of `args` it does not take, if its arguments are described.
    pub fn unknown_argument(&self, args: &Value) -> Option<String> {
        let described = self.usage?.0.split(", ").filter_map(|field| field.split_once(':'));
        let known: Vec<_> = described.map(|(name, _)| name.trim_end_matches('?')).collect();
        // Any command can be given what follows a slash name.
        let is_known = |name: &str| name == "text" || known.contains(&name) || known.contains(&"[string]");
        let name = args.as_object()?.keys().find(|name| !is_known(name))?;
        Some(super::unknown("argument", name, known))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum View {
    Segment(String),
    Panel(String),
    Card(EntryId),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Props {
    Panel(PanelProps),
    Card(CardProps),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct PanelProps {
    /// What the panel was opened with.
    pub props: Arc<Value>,
    /// The key of the selected item.
    pub selection: Option<String>,
    pub inputs: BTreeMap<String, String>,
    /// The cursor of its diff.
    pub cursor: Option<Box<Cursor>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CardProps {
    /// What to draw: one entry, or those of a group.
    pub entries: Vec<Body>,
    /// The name of the group's card.
    pub group: Option<String>,
    pub state: CardState,
    /// Comes back with the tree, which tells the app which props that was drawn from.
    pub revision: u64,
}

impl CardProps {
    pub fn of(body: Body, expanded: bool) -> Self {
        let state = CardState { expanded, ..CardState::default() };
        Self { entries: vec![body], group: None, state, revision: 0 }
    }

    /// Whether its entries have stopped changing.
    pub fn is_settled(&self) -> bool {
        self.entries.iter().all(is_settled)
    }
}

#[derive(Clone, Debug)]
pub struct Invocation {
    pub session: SessionId,
    pub binding: Binding,
    /// The panel that the command runs in, by name, as it is now.
    pub panel: Option<(String, PanelProps)>,
    pub cause: Cause,
}

/// What led to a command. It is handed down to the commands that this one runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cause {
    /// False for a hook, a timer or a loader.
    pub by_user: bool,
    /// The approval or question that fired the hook, or that the user saw. No other is answered without its id.
    pub ask: Option<u64>,
}

/// What a view shows now. `None` takes no room.
#[derive(Clone, Debug)]
pub struct Tree {
    pub session_id: SessionId,
    pub view: View,
    pub node: Option<Arc<Node>>,
    /// For a card, the `revision` of the props that it was drawn from.
    pub revision: u64,
}

#[derive(Clone, Debug)]
pub enum Output {
    /// A new document, with the trees of the views on screen, and notes on what was left out of it.
    /// On the full screen the first always comes, even from a broken config. Views stay shown across generations.
    Generation {
        document: Arc<Document>,
        trees: Vec<Tree>,
        notes: Vec<String>,
    },
    /// The first config is broken, and there is no screen on which to mend it.
    Rejected(Vec<Problem>),
    Tree(Tree),
    /// A core command to carry out. Every one must be answered with `Scripts::resolve`.
    Call {
        ticket: u64,
        session: SessionId,
        command: String,
        args: Value,
        cause: Cause,
    },
    /// A command that the user ran has failed, for this reason.
    Failed(String),
    /// The hooks that `Scripts::asked` fired for this id have ended.
    HooksEnded(SessionId, u64),
    /// The answer to `Scripts::filter`, with the same ticket.
    Filtered(SessionId, u64, Filtered),
    /// For `Scripts::note`.
    Progress(Progress),
}

/// What the filters made of a text: the text to send, `None` if one consumed it, or why one failed.
pub type Filtered = Result<Option<String>, String>;

#[derive(Clone, Copy, Debug)]
pub enum Progress {
    /// Comes once for each `Scripts::run`, when it has ended or waits for something slow.
    Started,
    /// All that followed from this many posts has ended.
    Idle(u64),
    /// Commands of the user's now wait for this many programs.
    Programs(usize),
}
