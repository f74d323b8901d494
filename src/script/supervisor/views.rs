//! Which views are on screen, and whose tree the app gets.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::{Duration, Instant};

use super::generation::Generation;
use super::protocol::Mode;
use super::timers::{Timer, Timers};
use super::workers::Workers;
use crate::base::Sink;
use crate::harness::SessionId;
use crate::script::worker::{Order, WorkerId};
use crate::script::{Document, Output, Props, Tree, View, world};

/// A running call's output may change far more often than anyone can read it.
const CARD_INTERVAL: Duration = Duration::from_millis(100);

pub struct Views {
    mode: Mode,
    has_screen: bool,
    shown: BTreeMap<(SessionId, View), Props>,
    /// Panels that show unasked, and were closed.
    dismissed: BTreeSet<(SessionId, View)>,
    /// When each running call's card was last passed on.
    card_times: HashMap<(SessionId, View), Instant>,
}

impl Views {
    pub fn new(mode: Mode, has_screen: bool) -> Self {
        let (shown, dismissed, card_times) = Default::default();
        Self { mode, has_screen, shown, dismissed, card_times }
    }

    /// The views of a session that are shown without the app asking.
    fn unasked(&self, session_id: SessionId, document: &Document) -> Vec<View> {
        let every_panel = match self.mode {
            Mode::Live if self.has_screen => false,
            Mode::Offline { loaders: false } => true,
            Mode::Live | Mode::Offline { loaders: true } => return Vec::new(),
        };
        let panels = document.panels.iter().filter(|(_, panel)| panel.open || every_panel);
        let views = document
            .status
            .keys()
            .cloned()
            .map(View::Segment)
            .chain(panels.map(|(name, _)| View::Panel(name.clone())));
        let untouched = |view: &View| {
            !self.dismissed.contains(&(session_id, view.clone()))
                && !self.shown.contains_key(&(session_id, view.clone()))
        };
        views.filter(untouched).collect()
    }

    /// Has a new generation draw all that is on screen.
    pub fn show_all(&self, world: &world::Shared, generation: &mut Generation) {
        let session_ids: Vec<_> = world.lock().journals.keys().copied().collect();
        session_ids.into_iter().for_each(|session_id| self.show_unasked(session_id, generation));
        for ((session_id, view), props) in &self.shown {
            generation.show(*session_id, view, Some(props));
        }
    }

    fn show_unasked(&self, session_id: SessionId, generation: &mut Generation) {
        for view in
            generation.document().map(|document| self.unasked(session_id, document)).unwrap_or_default()
        {
            generation.show(session_id, &view, None);
        }
    }

    pub fn open(&self, workers: &mut Workers, session_id: SessionId) {
        for generation in workers.drawing() {
            self.show_unasked(session_id, generation);
        }
    }

    pub fn close(&mut self, workers: &mut Workers, session_id: SessionId) {
        self.shown.retain(|(at, _), _| *at != session_id);
        self.dismissed.retain(|(at, _)| *at != session_id);
        self.card_times.retain(|(at, _), _| *at != session_id);
        for generation in workers.drawing() {
            generation.offers.retain(|(at, _), _| *at != session_id);
            generation.broadcast(|| Order::Close(session_id));
        }
    }

    pub fn show(
        &mut self,
        workers: &mut Workers,
        timers: &mut Timers,
        session_id: SessionId,
        view: View,
        props: Props,
    ) {
        let key = (session_id, view);
        self.dismissed.remove(&key);
        let progress = match (self.shown.insert(key.clone(), props.clone()), props) {
            (Some(old), new) if old == new => return,
            (Some(Props::Card(old)), Props::Card(new)) => {
                !new.is_settled() && old.state == new.state && old.group == new.group
            }
            _ => false,
        };
        let delay = self
            .card_times
            .get(&key)
            .map(|last| CARD_INTERVAL.saturating_sub(last.elapsed()))
            .filter(|delay| progress && !delay.is_zero());
        timers.cancel(|timer| matches!(timer, Timer::Card(at, view) if *at == session_id && *view == key.1));
        match delay {
            Some(delay) => timers.set(delay, Timer::Card(session_id, key.1)),
            None => self.pass_on(workers, session_id, &key.1),
        }
    }

    pub fn pass_on(&mut self, workers: &mut Workers, session_id: SessionId, view: &View) {
        let Some(props) = self.shown.get(&(session_id, view.clone())).cloned() else { return };
        if matches!(view, View::Card(_)) {
            self.card_times.insert((session_id, view.clone()), Instant::now());
        }
        workers.drawing().for_each(|generation| generation.show(session_id, view, Some(&props)));
    }

    pub fn hide(&mut self, workers: &mut Workers, session_id: SessionId, view: View) {
        let key = (session_id, view);
        self.shown.remove(&key);
        self.card_times.remove(&key);
        workers.drawing().for_each(|generation| generation.hide(&key));
        workers.candidate.iter_mut().for_each(|candidate| drop(candidate.trees.remove(&key)));
        if !matches!(key.1, View::Card(_)) {
            self.dismissed.insert(key);
        }
    }

    pub fn drawn(&self, workers: &mut Workers, output: &Sink<Output>, id: WorkerId, tree: Tree, rank: usize) {
        let key = (tree.session_id, tree.view.clone());
        if self.dismissed.contains(&key) || (matches!(key.1, View::Card(_)) && !self.shown.contains_key(&key))
        {
            return;
        }
        let generation = workers.drawing().find(|generation| generation.id == id.generation);
        let Some(tree) = generation.and_then(|generation| generation.offer(id.index, tree, rank)) else {
            return;
        };
        match workers.candidate.as_mut().filter(|candidate| candidate.generation.id == id.generation) {
            Some(candidate) => drop(candidate.trees.insert(key, tree)),
            None => output.send(Output::Tree(tree)),
        }
    }
}
