//! The views that are shown: each is drawn again when, and only when, something that it read has changed.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use mlua::{IntoLua, IntoLuaMulti, Table};

use super::context::{Role, Scope};
use super::protocol::Report;
use super::runner::Runner;
use super::shown::{Shown, ShownViews};
use super::tasks::Tasks;
use crate::harness::SessionId;
use crate::log::Cursor;
use crate::render::view::{Align, Content, Node, Span};
use crate::script::data::Function;
use crate::script::problem::key_path;
use crate::script::vm::handles::{from_entry, from_record};
use crate::script::vm::json::table_from_json;
use crate::script::vm::tree::{Purpose, to_node};
use crate::script::{CardProps, Panel, PanelProps, Problem, Props, Tree, View};

/// A replay is long by nature, so each batch of it has a time budget of its own.
const FOLDS_PER_BUDGET: usize = 200;

pub struct Fold {
    cursor: Cursor,
    /// `None` until the first replay.
    state: Option<Result<Table, Problem>>,
}

#[derive(Default)]
pub struct Views {
    /// Whether their generation is the one on screen. Only then do loaders run.
    pub live: bool,
    pub shown: ShownViews,
    /// By panel. A fold outlives its panel's closing, so that opening it again replays nothing.
    pub folds: HashMap<(SessionId, String), Fold>,
}

impl Views {
    pub fn show(&mut self, session_id: SessionId, view: View, props: Option<Props>) {
        let shown = self.shown.entry((session_id, view)).or_default();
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

    pub fn drop_views(
        &mut self,
        runner: &Runner,
        tasks: &mut Tasks,
        doomed: impl Fn(SessionId, &View) -> bool,
    ) {
        let dropped: Vec<_> =
            self.shown.extract_if(.., |(session_id, view), _| doomed(*session_id, view)).collect();
        for task in dropped
            .into_iter()
            .flat_map(|(_, shown)| shown.loaders.into_values())
            .filter_map(|loader| loader.task)
        {
            tasks.cancel(runner, task);
        }
    }

    pub fn reconcile(&mut self, runner: &mut Runner, tasks: &mut Tasks) {
        // No tree of a dry run is shown before the last, so they go together and wake the supervisor once.
        let mut held = Vec::new();
        for key in self.shown.keys().cloned().collect::<Vec<_>>() {
            self.refresh(runner, &key);
            // Drawing comes first, since a loader may ask which item is selected.
            if self.live && tasks.start_loaders(runner, &mut self.shown, &key) {
                self.refresh(runner, &key);
            }
            let Some(shown) = self.shown.get_mut(&key).filter(|shown| shown.unsent) else { continue };
            shown.unsent = false;
            let ((rank, node), (session_id, view)) = (shown.drawn.clone(), key);
            let revision = if let Some(Props::Card(card)) = &shown.props { card.revision } else { 0 };
            let report = Report::Tree { tree: Tree { session_id, view, node, revision }, rank };
            if self.live {
                runner.report(report);
            } else {
                held.push(report);
            }
        }
        for report in held {
            runner.report(report);
        }
    }

    fn refresh(&mut self, runner: &mut Runner, key: &(SessionId, View)) {
        let (session_id, view) = key;
        let assembled = runner.assembled.clone();
        let panel =
            if let View::Panel(name) = view { assembled.document.panels.get_key_value(name) } else { None };
        let folded = panel.is_some_and(|(name, panel)| self.fold(runner, *session_id, name, panel));
        let Some(mut shown) = self.shown.remove(key) else { return };
        if folded || shown.reads.as_ref().is_none_or(|reads| reads.outdated(&runner.host.world.lock())) {
            let (first, selected) = (shown.reads.is_none(), shown.selection());
            let only_moved = !folded
                && shown.reads.as_mut().is_some_and(|reads| {
                    reads.stale = false;
                    !reads.outdated(&runner.host.world.lock())
                });
            let mut drawn = self.draw(runner, *session_id, view, &mut shown);
            // The view was given the selected item of its last list, and this one may have a newer.
            let appeared = selected.is_nil() != shown.selection().is_nil();
            let renewed = appeared || (!only_moved && selected != shown.selection());
            if renewed && shown.reads.as_ref().is_some_and(|reads| reads.selection) {
                drawn = self.draw(runner, *session_id, view, &mut shown);
            }
            for loader in shown.loaders.values_mut() {
                loader.reads.stale |= appeared && loader.reads.selection;
            }
            if first || drawn != shown.drawn {
                (shown.drawn, shown.unsent) = (drawn, true);
            }
        }
        self.shown.insert(key.clone(), shown);
    }

    fn draw(
        &mut self,
        runner: &mut Runner,
        session_id: SessionId,
        view: &View,
        shown: &mut Shown,
    ) -> (usize, Option<Arc<Node>>) {
        let mut scope = Scope::new(Role::View, session_id, Some(view.clone()));
        (scope.props, scope.selection) = (shown.props.clone(), shown.selection());
        let (host, assembled) = (runner.host.clone(), runner.assembled.clone());
        let ((rank, node), scope) = host.within(scope, || match (view, &shown.props) {
            (View::Panel(name), _) => {
                shown.items = runner.vm.lua.create_table().ok();
                let state = self.folds.get(&(session_id, name.clone())).and_then(|fold| fold.state.clone());
                let drawn = assembled.document.panels.get(name).zip(state).map(|(panel, state)| {
                    let arguments = (state?, runner.ctx.clone());
                    Self::view(
                        runner,
                        ["panels", name],
                        panel.view,
                        arguments,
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
                        let ctx = runner.ctx.clone();
                        Self::view(runner, ["status", name], segment.view, ctx, Purpose::Segment).ok()?
                    }),
                )
            }
            (View::Card(_), Some(Props::Card(card))) => {
                Self::card(runner, card).map_or((usize::MAX, None), |(rank, node)| (rank, Some(node)))
            }
            (View::Card(_), _) => (usize::MAX, None),
        });
        shown.reads = Some(scope.reads);
        (rank, node.map(Arc::new))
    }

    /// The first of this worker's cards that matches and draws something. One that fails is passed over.
    fn card(runner: &mut Runner, props: &CardProps) -> Option<(usize, Node)> {
        let assembled = runner.assembled.clone();
        assembled.document.cards.iter().enumerate().find_map(|(rank, (name, card))| {
            let lua = &runner.vm.lua;
            let subject = match (&props.group, &props.entries[..]) {
                _ if !runner.vm.owns(card.view) => return None,
                (Some(group), entries) if group == name => {
                    let entries = entries.iter().map(|body| from_entry(lua, body));
                    entries.collect::<mlua::Result<Vec<_>>>().and_then(|entries| entries.into_lua(lua))
                }
                (None, [body]) if !card.group && card.fits(body) => from_entry(lua, body),
                _ => return None,
            };
            let arguments = (subject.ok()?, runner.ctx.clone());
            Some((rank, Self::view(runner, ["cards", name], card.view, arguments, Purpose::Card).ok()??))
        })
    }

    fn view(
        runner: &mut Runner,
        [section, name]: [&str; 2],
        function: Function,
        arguments: impl IntoLuaMulti,
        purpose: Purpose,
    ) -> Result<Option<Node>, Problem> {
        let label = key_path(&[section, name, "view"]);
        let drawn = runner.call(&label, function, |view| to_node(&view.call(arguments)?, purpose));
        if let Some(problem) = drawn.as_ref().err().filter(|_| runner.vm.overran()) {
            runner.banned.entry(label).or_insert_with(|| problem.clone());
        }
        drawn
    }

    /// Brings a panel's state up to the end of the log, and says whether that may have changed it.
    fn fold(&mut self, runner: &Runner, session_id: SessionId, name: &str, panel: &Panel) -> bool {
        let key = (session_id, name.to_owned());
        let mut fold = self.folds.remove(&key).unwrap_or(Fold { cursor: Cursor::default(), state: None });
        let journal =
            runner.host.world.lock().journals.get(&session_id).cloned().filter(|_| !panel.fold.is_empty());
        let unread =
            journal.map(|journal| journal.read(&mut fold.cursor, |kind| panel.fold.contains_key(kind)));
        let (records, restarted) = unread.unwrap_or_default();
        let changed = restarted || fold.state.is_none() || !records.is_empty();
        if changed {
            let (label, lua) = (key_path(&["panels", name, "fold"]), &runner.vm.lua);
            let fresh = || runner.call(&label, panel.view, |_| table_from_json(lua, &panel.state));
            let state = fold.state.take().filter(|_| !restarted).unwrap_or_else(fresh);
            fold.state = Some(state.and_then(|state| {
                let step = |(kind, function): (&String, &Function)| {
                    Ok((kind.clone(), runner.call(&label, *function, |function| Ok(function.clone()))?))
                };
                let steps: BTreeMap<_, _> = panel.fold.iter().map(step).collect::<Result<_, Problem>>()?;
                for batch in records.chunks(FOLDS_PER_BUDGET) {
                    runner.vm.collect_garbage();
                    runner.call(&label, panel.view, |_| {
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
    let span = |content| Span { content, tone: Some("error".into()), ..Span::default() };
    let line = vec![span(Content::Glyph("failed".into())), span(Content::Text(format!(" {problem}")))];
    Node::Text { line, wrap: true, align: Align::Left }
}
