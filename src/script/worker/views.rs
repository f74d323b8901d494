//! The views that are shown: each is drawn again when, and only when, something that it read has changed.

use std::collections::BTreeMap;
use std::sync::Arc;

use mlua::{IntoLuaMulti, Table, Value};

use super::context::{Reads, Role, Scope};
use super::tasks::Loader;
use super::{Report, Worker};
use crate::harness::SessionId;
use crate::log::Cursor;
use crate::render::view::{Align, Content, Node, Span};
use crate::script::data::Function;
use crate::script::problem::key_path;
use crate::script::vm::convert::table_from_json;
use crate::script::vm::handles::{CallHandle, from_record};
use crate::script::vm::tree::{Purpose, to_node};
use crate::script::{CardProps, Panel, PanelProps, Problem, Props, Tree, View};

/// A replay is long by nature, so each batch of it has a time budget of its own.
const FOLDS_PER_BUDGET: usize = 200;

#[derive(Default)]
pub struct Shown {
    pub props: Option<Props>,
    /// `None` until it has been drawn with these props.
    reads: Option<Reads>,
    /// The items of its lists as last drawn, by key.
    items: Option<Table>,
    drawn: (usize, Option<Arc<Node>>),
    unsent: bool,
    pub loaders: BTreeMap<String, Loader>,
}

impl Shown {
    pub fn item(&self, key: Option<&str>) -> Value {
        self.items.as_ref().zip(key).and_then(|(items, key)| items.raw_get(key).ok()).unwrap_or_default()
    }

    pub fn selection(&self) -> Value {
        match &self.props {
            Some(Props::Panel(panel)) => self.item(panel.selection.as_deref()),
            _ => Value::Nil,
        }
    }
}

pub struct Fold {
    cursor: Cursor,
    /// `None` until the first replay.
    state: Option<Result<Table, Problem>>,
}

impl Worker {
    pub(super) fn show(&mut self, session_id: SessionId, view: View, props: Option<Props>) {
        let shown = self.views.entry((session_id, view)).or_default();
        match (&shown.props, &props) {
            (None | Some(Props::Panel(_)), Some(Props::Panel(new))) => {
                let blank = PanelProps::default();
                let old = if let Some(Props::Panel(old)) = &shown.props { old } else { &blank };
                let loaders = shown.loaders.values_mut().map(|loader| &mut loader.reads);
                shown.reads.iter_mut().chain(loaders).for_each(|reads| reads.note_props(old, new));
            }
            _ => shown.reads = None,
        }
        shown.props = props;
    }

    pub(super) fn drop_views(&mut self, doomed: impl Fn(SessionId, &View) -> bool) {
        let dropped: Vec<_> =
            self.views.extract_if(.., |(session_id, view), _| doomed(*session_id, view)).collect();
        for task in dropped
            .into_iter()
            .flat_map(|(_, shown)| shown.loaders.into_values())
            .filter_map(|loader| loader.task)
        {
            self.cancel(task);
        }
    }

    pub(super) fn reconcile(&mut self) {
        // No tree of a dry run is shown before the last, so they go together and wake the supervisor once.
        let mut held = Vec::new();
        for key in self.views.keys().cloned().collect::<Vec<_>>() {
            self.refresh(&key);
            // Drawing comes first, since a loader may ask which item is selected.
            if self.live && self.start_loaders(&key) {
                self.refresh(&key);
            }
            let Some(shown) = self.views.get_mut(&key).filter(|shown| shown.unsent) else { continue };
            shown.unsent = false;
            let ((rank, node), (session_id, view)) = (shown.drawn.clone(), key);
            let running = matches!(&shown.props, Some(Props::Card(card)) if card.call.status == crate::log::ToolStatus::Running);
            let report = Report::Tree { tree: Tree { session_id, view, node, running }, rank };
            if self.live {
                self.report(report);
            } else {
                held.push(report);
            }
        }
        for report in held {
            self.report(report);
        }
    }

    fn refresh(&mut self, key: &(SessionId, View)) {
        let (session_id, view) = key;
        let assembled = self.assembled.clone();
        let panel =
            if let View::Panel(name) = view { assembled.document.panels.get_key_value(name) } else { None };
        let folded = panel.is_some_and(|(name, panel)| self.fold(*session_id, name, panel));
        let Some(mut shown) = self.views.remove(key) else { return };
        if folded || shown.reads.as_ref().is_none_or(|reads| reads.outdated(&self.host.world.lock())) {
            let (first, selected) = (shown.reads.is_none(), shown.selection());
            let only_moved = !folded
                && shown.reads.as_mut().is_some_and(|reads| {
                    reads.stale = false;
                    !reads.outdated(&self.host.world.lock())
                });
            let mut drawn = self.draw(*session_id, view, &mut shown);
            // The view was given the selected item of its last list, and this one may have a newer.
            let appeared = selected.is_nil() != shown.selection().is_nil();
            let renewed = appeared || (!only_moved && selected != shown.selection());
            if renewed && shown.reads.as_ref().is_some_and(|reads| reads.selection) {
                drawn = self.draw(*session_id, view, &mut shown);
            }
            for loader in shown.loaders.values_mut() {
                loader.reads.stale |= appeared && loader.reads.selection;
            }
            if first || drawn != shown.drawn {
                (shown.drawn, shown.unsent) = (drawn, true);
            }
        }
        self.views.insert(key.clone(), shown);
    }

    fn draw(&mut self, session_id: SessionId, view: &View, shown: &mut Shown) -> (usize, Option<Arc<Node>>) {
        let mut scope = Scope::new(Role::View, session_id, Some(view.clone()));
        (scope.props, scope.selection) = (shown.props.clone(), shown.selection());
        let (host, assembled) = (self.host.clone(), self.assembled.clone());
        let ((rank, node), scope) = host.within(scope, || match (view, &shown.props) {
            (View::Panel(name), _) => {
                shown.items = self.vm.lua.create_table().ok();
                let state = self.folds.get(&(session_id, name.clone())).and_then(|fold| fold.state.clone());
                let drawn = assembled.document.panels.get(name).zip(state).map(|(panel, state)| {
                    self.view(
                        ["panels", name],
                        panel.view,
                        (state?, self.ctx.clone()),
                        Purpose::Panel(shown.items.as_ref()),
                    )
                });
                (0, drawn.and_then(|drawn| drawn.unwrap_or_else(|problem| Some(failure(&problem)))))
            }
            (View::Segment(name), _) => {
                let segment = assembled.document.status.get(name);
                (
                    0,
                    segment.and_then(|segment| {
                        self.view(["status", name], segment.view, self.ctx.clone(), Purpose::Segment).ok()?
                    }),
                )
            }
            (View::Card(_), Some(Props::Card(card))) => {
                self.card(card).map_or((usize::MAX, None), |(rank, node)| (rank, Some(node)))
            }
            (View::Card(_), _) => (usize::MAX, None),
        });
        shown.reads = Some(scope.reads);
        (rank, node.map(Arc::new))
    }

    /// The first of this worker's cards that matches and draws something. One that fails is passed over.
    fn card(&mut self, props: &CardProps) -> Option<(usize, Node)> {
        let assembled = self.assembled.clone();
        assembled.document.cards.iter().enumerate().find_map(|(rank, (name, card))| {
            if !self.vm.owns(card.view) || card.only.as_ref().is_some_and(|only| !only.fits(&props.call)) {
                return None;
            }
            let call = CallHandle { call: props.call.clone(), record: None };
            Some((
                rank,
                self.view(["cards", name], card.view, (call, self.ctx.clone()), Purpose::Card).ok()??,
            ))
        })
    }

    fn view(
        &mut self,
        [section, name]: [&str; 2],
        function: Function,
        arguments: impl IntoLuaMulti,
        purpose: Purpose,
    ) -> Result<Option<Node>, Problem> {
        let label = key_path(&[section, name, "view"]);
        let drawn = self.call(&label, function, |view| to_node(&view.call(arguments)?, purpose));
        if let Some(problem) = drawn.as_ref().err().filter(|_| self.vm.overran()) {
            self.banned.entry(label).or_insert_with(|| problem.clone());
        }
        drawn
    }

    /// Brings a panel's state up to the end of the log, and says whether that may have changed it.
    fn fold(&mut self, session_id: SessionId, name: &str, panel: &Panel) -> bool {
        let key = (session_id, name.to_owned());
        let mut fold = self.folds.remove(&key).unwrap_or(Fold { cursor: Cursor::default(), state: None });
        let journal =
            self.host.world.lock().journals.get(&session_id).cloned().filter(|_| !panel.fold.is_empty());
        let unread =
            journal.map(|journal| journal.read(&mut fold.cursor, |kind| panel.fold.contains_key(kind)));
        let (records, restarted) = unread.unwrap_or_default();
        let changed = restarted || fold.state.is_none() || !records.is_empty();
        if changed {
            let (label, lua) = (key_path(&["panels", name, "fold"]), &self.vm.lua);
            let fresh = || self.call(&label, panel.view, |_| table_from_json(lua, &panel.state));
            let state = fold.state.take().filter(|_| !restarted).unwrap_or_else(fresh);
            fold.state = Some(state.and_then(|state| {
                let step = |(kind, function): (&String, &Function)| {
                    Ok((kind.clone(), self.call(&label, *function, |function| Ok(function.clone()))?))
                };
                let steps: BTreeMap<_, _> = panel.fold.iter().map(step).collect::<Result<_, Problem>>()?;
                for batch in records.chunks(FOLDS_PER_BUDGET) {
                    self.vm.collect_garbage();
                    self.call(&label, panel.view, |_| {
                        batch.iter().try_for_each(|record| {
                            steps[record.event.kind()].call((&state, from_record(lua, record)?))
                        })
                    })?;
                }
                Ok(state)
            }));
        }
        self.folds.insert(key, fold);
        changed
    }
}

/// What a panel shows in place of a view that failed.
fn failure(problem: &Problem) -> Node {
    let span = |content| Span { content, tone: Some("error".into()), link: None };
    let line = vec![span(Content::Glyph("failed".into())), span(Content::Text(format!(" {problem}")))];
    Node::Text { line, wrap: true, align: Align::Left }
}
