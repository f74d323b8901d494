//! One load of the config, and which of its workers draws which view.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::harness::SessionId;
use crate::script::attempt::Attempt;
use crate::script::load::Assembled;
use crate::script::worker::{Handle, Order};
use crate::script::{Document, Problem, Props, Tree, View};

/// Each worker's card for one call, with its rank.
pub type Offers = BTreeMap<u8, (usize, Tree)>;

pub struct Generation {
    pub id: u64,
    pub attempt: Attempt,
    pub workers: Vec<Handle>,
    /// `None` while it loads.
    pub assembled: Option<Arc<Assembled>>,
    pub offers: BTreeMap<(SessionId, View), Offers>,
    /// The first failure of each function, by its key in the document.
    pub faults: BTreeMap<String, Problem>,
}

impl Generation {
    pub fn document(&self) -> Option<&Arc<Document>> {
        self.assembled.as_ref().map(|assembled| &assembled.document)
    }

    pub fn busy(&self) -> bool {
        self.workers.iter().any(Handle::busy)
    }

    pub fn broadcast(&mut self, order: impl Fn() -> Order) {
        if self.assembled.is_some() {
            self.workers.iter_mut().for_each(|worker| worker.send(order()));
        }
    }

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

    pub fn show(&mut self, session_id: SessionId, view: &View, props: Option<&Props>) {
        for owner in self.owners(view) {
            self.workers[usize::from(owner)].send(Order::Show(session_id, view.clone(), props.cloned()));
        }
    }

    pub fn hide(&mut self, key: &(SessionId, View)) {
        self.offers.remove(key);
        for owner in self.owners(&key.1) {
            self.workers[usize::from(owner)].send(Order::Hide(key.0, key.1.clone()));
        }
    }

    /// Takes a worker's tree, and gives the one to show if that is news.
    pub fn offer(&mut self, worker: u8, tree: Tree, rank: usize) -> Option<Tree> {
        let owners = self.owners(&tree.view).len();
        if owners < 2 {
            return Some(tree);
        }
        let offers = self.offers.entry((tree.session_id, tree.view.clone())).or_default();
        let best = |offers: &Offers| {
            let complete = offers.len() == owners;
            offers.iter().min_by_key(|(_, (rank, _))| *rank).map(|(worker, _)| *worker).filter(|_| complete)
        };
        let before = best(offers);
        offers.insert(worker, (rank, tree));
        let now = best(offers).filter(|now| *now == worker || before != Some(*now))?;
        offers.get(&now).map(|(_, tree)| tree.clone())
    }
}
