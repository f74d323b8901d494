//! Which worker draws which view, and whose tree the app gets.

use std::time::{Duration, Instant};

use super::{Generation, Mode, Supervisor, Timer};
use crate::harness::SessionId;
use crate::log::{Journal, ToolStatus};
use crate::script::worker::{Order, WorkerId};
use crate::script::{Document, Output, Props, Tree, View};

/// A running call's output may change far more often than anyone can read it.
const CARD_INTERVAL: Duration = Duration::from_millis(100);

impl Generation {
    /// The workers that draw `view`. Each that has cards offers its best, and the best of those wins.
    fn owners(&self, view: &View) -> Vec<u8> {
        let Some(document) = self.document() else { return Vec::new() };
        let mut owners: Vec<_> = match view {
            View::Segment(name) => {
                document.status.get(name).map(|segment| segment.view.worker).into_iter().collect()
            }
            View::Panel(name) => {
                document.panels.get(name).map(|panel| panel.view.worker).into_iter().collect()
            }
            View::Card(_) => document.cards.iter().map(|(_, card)| card.view.worker).chain([0]).collect(),
        };
        owners.sort_unstable();
        owners.dedup();
        owners
    }

    pub(super) fn show(&mut self, session_id: SessionId, view: &View, props: Option<&Props>) {
        for owner in self.owners(view) {
            self.workers[usize::from(owner)].send(Order::Show(session_id, view.clone(), props.cloned()));
        }
    }

    fn hide(&mut self, key: &(SessionId, View)) {
        self.offers.remove(key);
        for owner in self.owners(&key.1) {
            self.workers[usize::from(owner)].send(Order::Hide(key.0, key.1.clone()));
        }
    }

    /// Takes a worker's tree, and gives the one to show if that is news.
    fn offer(&mut self, worker: u8, tree: Tree, rank: usize) -> Option<Tree> {
        let owners = self.owners(&tree.view).len();
        if owners < 2 {
            return Some(tree);
        }
        let offers = self.offers.entry((tree.session_id, tree.view.clone())).or_default();
        let best = |offers: &super::reload::Offers| {
            let complete = offers.len() == owners;
            offers.iter().min_by_key(|(_, (rank, _))| *rank).map(|(worker, _)| *worker).filter(|_| complete)
        };
        let before = best(offers);
        offers.insert(worker, (rank, tree));
        let now = best(offers).filter(|now| *now == worker || before != Some(*now))?;
        offers.get(&now).map(|(_, tree)| tree.clone())
    }
}

impl Supervisor {
    /// The views of a session that are shown without the app asking.
    fn unasked(&self, session_id: SessionId, document: &Document) -> Vec<View> {
        let every_panel = match self.mode {
            Mode::Live if self.has_screen() => false,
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
    pub(super) fn show_all(&self, generation: &mut Generation) {
        let session_ids: Vec<_> = self.world.lock().journals.keys().copied().collect();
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

    pub(super) fn open(&mut self, session_id: SessionId, journal: Journal) {
        self.change(|world| drop(world.journals.insert(session_id, journal)));
        self.recent = Some(session_id);
        let (mut current, mut candidate) = (self.current.take(), self.candidate.take());
        for generation in
            current.iter_mut().chain(candidate.iter_mut().map(|candidate| &mut candidate.generation))
        {
            self.show_unasked(session_id, generation);
        }
        (self.current, self.candidate) = (current, candidate);
        self.ask_about_project();
    }

    pub(super) fn close(&mut self, session_id: SessionId) {
        self.world.lock().forget_session(session_id);
        self.recent = self.recent.filter(|recent| *recent != session_id).or(self
            .world
            .lock()
            .journals
            .keys()
            .next()
            .copied());
        self.shown.retain(|(at, _), _| *at != session_id);
        self.dismissed.retain(|(at, _)| *at != session_id);
        self.card_times.retain(|(at, _), _| *at != session_id);
        self.timers
            .retain(|(_, timer)| !matches!(timer, Timer::Every(repeating) if repeating.context.session_id == session_id));
        for generation in self.drawing() {
            generation.offers.retain(|(at, _), _| *at != session_id);
            generation.broadcast(|| Order::Close(session_id));
        }
    }

    pub(super) fn show(&mut self, session_id: SessionId, view: View, props: Props) {
        let key = (session_id, view);
        self.dismissed.remove(&key);
        let progress = match (self.shown.insert(key.clone(), props.clone()), props) {
            (Some(old), new) if old == new => return,
            (Some(Props::Card(old)), Props::Card(new)) => {
                new.call.status == ToolStatus::Running
                    && (old.expanded, old.compact, old.page) == (new.expanded, new.compact, new.page)
            }
            _ => false,
        };
        let due = self
            .card_times
            .get(&key)
            .map(|last| *last + CARD_INTERVAL)
            .filter(|due| progress && *due > Instant::now());
        self.timers.retain(
            |(_, timer)| !matches!(timer, Timer::Card(at, view) if *at == session_id && *view == key.1),
        );
        match due {
            Some(due) => self.timers.push((due, Timer::Card(session_id, key.1))),
            None => self.pass_on(session_id, &key.1),
        }
    }

    pub(super) fn pass_on(&mut self, session_id: SessionId, view: &View) {
        let Some(props) = self.shown.get(&(session_id, view.clone())).cloned() else { return };
        if matches!(view, View::Card(_)) {
            self.card_times.insert((session_id, view.clone()), Instant::now());
        }
        self.drawing().for_each(|generation| generation.show(session_id, view, Some(&props)));
    }

    pub(super) fn hide(&mut self, session_id: SessionId, view: View) {
        let key = (session_id, view);
        self.shown.remove(&key);
        self.card_times.remove(&key);
        self.drawing().for_each(|generation| generation.hide(&key));
        self.candidate.iter_mut().for_each(|candidate| drop(candidate.trees.remove(&key)));
        if !matches!(key.1, View::Card(_)) {
            self.dismissed.insert(key);
        }
    }

    pub(super) fn drawn(&mut self, id: WorkerId, tree: Tree, rank: usize) {
        let key = (tree.session_id, tree.view.clone());
        if self.dismissed.contains(&key) || (matches!(key.1, View::Card(_)) && !self.shown.contains_key(&key))
        {
            return;
        }
        let generation = self.drawing().find(|generation| generation.id == id.generation);
        let Some(tree) = generation.and_then(|generation| generation.offer(id.index, tree, rank)) else {
            return;
        };
        match self.candidate.as_mut().filter(|candidate| candidate.generation.id == id.generation) {
            Some(candidate) => drop(candidate.trees.insert(key, tree)),
            None => self.output.send(Output::Tree(tree)),
        }
    }
}
