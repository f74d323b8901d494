//! What the last launch's first screen was drawn from, so that this one need not wait for Lua to draw it.
//!
//! A likeness is only looked at. It holds no command, key or agent, and the real document replaces it
//! a few milliseconds later, so one that is out of date can do no harm.

use std::collections::{BTreeMap, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{
    Document, Function, Layout, Line, Motion, Options, Output, Panel, Place, Segment, Settings, Side, Tree,
    View,
};
use crate::base::files;
use crate::harness::Slot;
use crate::render::ThemeSpec;
use crate::render::view::Node;

const FORMAT: u32 = 1;
/// Launches share this many files, so that the folder cannot grow.
const FILES: u64 = 32;
/// The contexts in which a key could be looked up at launch.
const CONTEXTS_AT_LAUNCH: [&str; 5] = ["insert", "composer", "editor", "transcript", "global"];

/// Where the likeness of one way of launching is kept.
pub struct Shelf {
    path: PathBuf,
    launch: u64,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct Likeness {
    launch: u64,
    layout: Layout,
    motion: Motion,
    screen_reader: bool,
    transparent: bool,
    mouse: bool,
    letters_are_text: bool,
    dark: ThemeSpec,
    /// `None` if it is the same.
    light: Option<ThemeSpec>,
    strings: Arc<HashMap<String, String>>,
    segments: Vec<ShownSegment>,
    panels: Vec<ShownPanel>,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct ShownSegment {
    name: String,
    line: Line,
    side: Side,
    order: i32,
    priority: i32,
    node: Arc<Node>,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct ShownPanel {
    name: String,
    title: String,
    place: Place,
    size: Option<u16>,
    node: Arc<Node>,
}

impl Shelf {
    pub fn of(options: &Options) -> Self {
        let saved = std::fs::metadata(options.paths.config.join("init.lua")).and_then(|file| file.modified());
        let mut hasher = DefaultHasher::new();
        (&options.cwd, &options.paths.config, options.clean, options.flags.to_string()).hash(&mut hasher);
        let path = options.paths.state.join(format!("first-screens/{}.json", hasher.finish() % FILES));
        (env!("CARGO_PKG_VERSION"), saved.ok(), ["LC_ALL", "LC_MESSAGES", "LANG"].map(std::env::var_os))
            .hash(&mut hasher);
        Self { path, launch: hasher.finish() }
    }

    /// A generation that stands in for the first real one.
    pub fn recall(&self, slot: Slot) -> Option<Output> {
        self.load().filter(|kept| kept.launch == self.launch).map(|kept| kept.into_generation(slot))
    }

    /// Keeps a real first generation for the next launch. That is a convenience, so a failure is no error.
    pub fn keep(&self, document: &Document, trees: &[Tree]) {
        match Likeness::of(self.launch, document, trees) {
            likeness if likeness == self.load() => {}
            Some(likeness) => drop(files::save(&self.path, FORMAT, &likeness)),
            None => drop(std::fs::remove_file(&self.path)),
        }
    }

    fn load(&self) -> Option<Likeness> {
        files::load(&self.path, FORMAT).ok()?
    }
}

impl Likeness {
    /// `None` for inline mode, in which what is drawn stays in the terminal.
    fn of(launch: u64, document: &Document, trees: &[Tree]) -> Option<Self> {
        let settings = Some(&document.settings).filter(|settings| !settings.inline)?;
        let (mut segments, mut panels) = (Vec::new(), Vec::new());
        for (view, node) in trees.iter().filter_map(|tree| Some((&tree.view, tree.node.clone()?))) {
            match view {
                View::Segment(name) => {
                    let &Segment { line, side, order, priority, .. } = document.status.get(name)?;
                    segments.push(ShownSegment { name: name.clone(), line, side, order, priority, node });
                }
                View::Panel(name) => {
                    let &Panel { ref title, place, size, .. } = document.panels.get(name)?;
                    panels.push(ShownPanel { name: name.clone(), title: title.clone(), place, size, node });
                }
                View::Card(_) => {}
            }
        }
        let mut bound =
            document.keymap.bindings().filter(|(context, _)| CONTEXTS_AT_LAUNCH.contains(context));
        Some(Self {
            launch,
            layout: settings.layout.clone(),
            motion: settings.motion,
            screen_reader: settings.screen_reader,
            transparent: settings.transparent,
            mouse: settings.mouse,
            letters_are_text: !bound
                .any(|(_, bound)| bound.keys[0].text().is_some_and(char::is_alphanumeric)),
            dark: document.dark.clone(),
            light: (document.light != document.dark).then(|| document.light.clone()),
            strings: document.strings.clone(),
            segments,
            panels,
        })
    }

    fn into_generation(self, slot: Slot) -> Output {
        let Self { layout, motion, screen_reader, transparent, mouse, letters_are_text, .. } = self;
        let mut document = Document {
            settings: Settings { layout, motion, screen_reader, transparent, mouse, ..Settings::default() },
            light: self.light.unwrap_or_else(|| self.dark.clone()),
            dark: self.dark,
            strings: self.strings,
            agent_unknown: true,
            stand_in: Some(StandIn { letters_are_text }),
            ..Document::default()
        };
        let (view, mut trees) = (Function { worker: 0, shipped: true, id: 0 }, Vec::new());
        for ShownSegment { name, line, side, order, priority, node } in self.segments {
            let segment = Segment { line, side, order, priority, load: BTreeMap::new(), view };
            document.status.insert(name.clone(), segment);
            trees.push(Tree { slot, view: View::Segment(name), node: Some(node), running: false });
        }
        for ShownPanel { name, title, place, size, node } in self.panels {
            let (on_select, on_close, state, fold, load) = Default::default();
            let panel =
                Panel { title, place, size, open: true, on_select, on_close, state, fold, load, view };
            document.panels.insert(name.clone(), panel);
            trees.push(Tree { slot, view: View::Panel(name), node: Some(node), running: false });
        }
        Output::Generation { document: Arc::new(document), trees }
    }
}

/// Marks a document that was made from a likeness.
#[derive(Clone, Copy, Debug)]
pub struct StandIn {
    /// No letter was bound, so letters can be typed before the real keymap is there.
    pub letters_are_text: bool,
}
