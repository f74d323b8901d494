//! The same load as the full screen's, waited for: for `--doctor` and for the tools of authors.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, mpsc};

use serde_json::Value;

use super::decode::{decode, section};
use super::load::{Assembled, Setting};
use super::plugins::{self, Declared, Plugin};
use super::supervisor::{Message, Mode, Supervisor};
use super::worker;
use super::{CardProps, Document, Options, Output, PanelProps, Problem, Props, Tree, View};
use crate::base::Sink;
use crate::harness::SessionId;
use crate::log::{Body, Event, Journal, Record};

pub struct Loaded {
    pub document: Arc<Document>,
    /// Lines for stderr: what was left out, and why.
    pub notes: Vec<String>,
    /// What leaves the document valid, and is wrong all the same: a failed plugin, a view that threw.
    pub faults: Vec<Problem>,
    pub trees: Vec<Tree>,
    assembled: Arc<Assembled>,
}

impl Loaded {
    pub fn settings(&self) -> Vec<Setting> {
        self.assembled.settings()
    }

    /// The entries under `plugins` in the user's `init.lua`; `None` for one that is `false`.
    pub fn declared_plugins(&self) -> BTreeMap<String, Option<Declared>> {
        let entries = self.assembled.merged.entries("plugins").iter();
        entries.map(|(name, entry)| (name.clone(), decode(entry, &[], &mut Vec::new()))).collect()
    }
}

/// A session to draw views of.
#[derive(Clone, Default)]
pub struct Stage {
    pub records: Vec<Record>,
    pub facts: serde_json::Map<String, Value>,
    /// One panel or segment, which is drawn once its loaders have ended or wait for the clock.
    /// Otherwise every view is drawn and no loader runs, and the card of the call that ends at record `n`
    /// is drawn folded as `View::Card(n)` and expanded as `View::Card(-1 - n)`.
    pub only: Option<(View, PanelProps)>,
}

/// Loads the config. A broken one is an error: there are no defaults to fall back on without a screen.
pub fn load(options: Options) -> Result<Loaded, Vec<Problem>> {
    run(options, Mode::Offline { loaders: false }, Vec::new())
}

/// Loads the config and draws its views.
pub fn dry_run(options: Options, stage: Stage) -> Result<Loaded, Vec<Problem>> {
    let (session_id, journal) = (SessionId(0), Journal::default());
    let mut messages: Vec<_> =
        stage.facts.into_iter().map(|(name, value)| Message::Fact(Some(session_id), name, value)).collect();
    for (record, id) in stage.records.into_iter().zip(0..) {
        if let (Event::ToolStarted(call) | Event::ToolEnded(call), None) = (&record.event, &stage.only) {
            for (id, expanded) in [(id, false), (-1 - id, true)] {
                let card = CardProps::of(Body::Tool(call.clone()), expanded);
                messages.push(Message::Show(session_id, View::Card(id), Props::Card(card)));
            }
        }
        journal.append(Arc::new(record));
    }
    messages.push(Message::Open(session_id, journal));
    let loaders = stage.only.is_some();
    messages.extend(stage.only.map(|(view, props)| Message::Show(session_id, view, Props::Panel(props))));
    run(options, Mode::Offline { loaders }, messages)
}

/// The grants that the plugin in `folder` asks for. Its `init.lua` runs, confined and with none.
pub fn plugin_needs(options: &Options, name: &str, folder: &Path) -> Result<Vec<String>, Vec<Problem>> {
    let plugin = Plugin { name: name.to_owned(), root: folder.to_owned(), allow: Vec::new() };
    let layer = worker::peek(options, plugin).map_err(|problem| vec![problem])?;
    let mut problems = Vec::new();
    let needs: Vec<String> = section(&layer, "needs", &mut problems);
    let unknown = needs.iter().filter_map(|grant| plugins::describe(grant).err());
    problems.extend(unknown.map(|message| Problem::new(&layer.origin, &["needs"], message)));
    if problems.is_empty() { Ok(needs) } else { Err(problems) }
}

fn run(options: Options, mode: Mode, stage: Vec<Message>) -> Result<Loaded, Vec<Problem>> {
    let ((inbox, messages), (output, outputs)) = (mpsc::channel(), Sink::channel());
    stage.into_iter().for_each(|message| drop(inbox.send(message)));
    let mut supervisor = Supervisor::new(options, mode, output, inbox);
    supervisor.serve(&messages, Supervisor::at_rest);
    let current = supervisor.workers.current.and_then(|current| Some((current.assembled?, current.faults)));
    let (assembled, failed) = current.ok_or(supervisor.reloader.rejected)?;

    let mut trees: Vec<Tree> = Vec::new();
    for output in outputs.try_iter() {
        match output {
            Output::Generation { trees: first, .. } => trees = first,
            Output::Tree(tree) => {
                trees.retain(|old| old.view != tree.view);
                trees.push(tree);
            }
            _ => {}
        }
    }
    let notes = assembled.notes();
    let faults = assembled.warnings.iter().cloned().chain(failed.into_values()).collect();
    Ok(Loaded { document: assembled.document.clone(), notes, faults, trees, assembled })
}
