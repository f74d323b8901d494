//! What the app tells the Lua side, and what comes back.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::Value;

use super::{Binding, Document, When};
use crate::base::paths::Paths;
use crate::harness::Slot;
use crate::log::{EntryId, ToolCall};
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
}

/// A command that the app carries out. Lua can give it a slash name, a hint or another title.
#[derive(Clone, Copy, Debug)]
pub struct CoreCommand {
    pub name: &'static str,
    /// Empty for a command that the palette leaves out.
    pub title: &'static str,
    pub when: When,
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
}

#[derive(Clone, Debug, PartialEq)]
pub struct CardProps {
    pub call: Arc<ToolCall>,
    pub expanded: bool,
    pub compact: bool,
    pub page: u32,
}

#[derive(Clone, Debug)]
pub struct Invocation {
    pub slot: Slot,
    pub binding: Binding,
    /// The panel that the command runs in, by name, as it is now.
    pub panel: Option<(String, PanelProps)>,
}

/// What a view shows now. `None` takes no room.
#[derive(Clone, Debug)]
pub struct Tree {
    pub slot: Slot,
    pub view: View,
    pub node: Option<Arc<Node>>,
    /// It is a card, drawn while its call was still running.
    pub running: bool,
}

#[derive(Clone, Debug)]
pub enum Output {
    /// A new document, with the trees of the views on screen. The first one always comes, even from a
    /// broken config. Views stay shown across generations.
    Generation {
        document: Arc<Document>,
        trees: Vec<Tree>,
    },
    Tree(Tree),
    /// A core command to carry out. Every one must be answered with `Scripts::resolve`.
    Call {
        ticket: u64,
        slot: Slot,
        command: String,
        args: Value,
    },
    /// Comes once for each `Scripts::run`, when it has ended or waits for something slow.
    Settled,
}
