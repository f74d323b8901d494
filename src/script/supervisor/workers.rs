//! The workers of every generation, and the world that they read.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use parking_lot::Mutex;

use super::generation::Generation;
use super::wanted::Wanted;
use crate::harness::SessionId;
use crate::script::load::Assembled;
use crate::script::worker::{CommandResult, Handle, Order, Waiter, WorkerId};
use crate::script::world::{self, World};
use crate::script::{Cause, Problem, Tree, View};

pub struct Candidate {
    pub generation: Generation,
    pub trees: BTreeMap<(SessionId, View), Tree>,
    /// How many orders each worker must have handled for the dry run to be over.
    pub dry_run: Vec<u64>,
    pub wanted: Wanted,
}

pub struct Workers {
    pub world: world::Shared,
    /// Whether they have yet to hear of a change.
    pub changed: bool,
    pub current: Option<Generation>,
    pub candidate: Option<Candidate>,
    /// Earlier generations in which a command still waits.
    pub retired: Vec<Generation>,
    /// The coroutines that wait for an effect, and that a run without a screen waits for in turn.
    pub awaited: HashMap<Waiter, (SessionId, Cause)>,
}

impl Workers {
    pub fn new(world: World) -> Self {
        let (changed, current, candidate, retired, awaited) = Default::default();
        Self { world: Arc::new(Mutex::new(world)), changed, current, candidate, retired, awaited }
    }

    /// What the generation on screen has loaded.
    pub fn assembled(&self) -> Option<&Arc<Assembled>> {
        self.current.as_ref()?.assembled.as_ref()
    }

    pub fn busy(&self) -> bool {
        self.generations().any(Generation::busy)
    }

    /// Passes on any change, and drops the retired generations that have ended.
    pub fn tend(&mut self) {
        if std::mem::take(&mut self.changed) {
            self.current.iter_mut().for_each(|current| current.broadcast(|| Order::Wake));
        }
        self.retired
            .retain(|old| old.busy() || old.workers.iter().any(|worker| worker.tasks > 0 && !worker.lost));
    }

    /// Stops waiting for the coroutines of workers that are lost or gone.
    pub fn forget_lost(&mut self) {
        let mut awaited = std::mem::take(&mut self.awaited);
        awaited.retain(|waiter, _| self.worker(waiter.worker).is_some_and(|worker| !worker.lost));
        self.awaited = awaited;
    }

    pub fn change(&mut self, change: impl FnOnce(&mut World)) {
        change(&mut self.world.lock());
        self.changed = true;
    }

    pub fn generations(&self) -> impl Iterator<Item = &Generation> {
        self.current
            .iter()
            .chain(self.candidate.iter().map(|candidate| &candidate.generation))
            .chain(&self.retired)
    }

    /// The generations that draw: the one on screen, and the one in its dry run.
    pub fn drawing(&mut self) -> impl Iterator<Item = &mut Generation> {
        self.current.iter_mut().chain(self.candidate.iter_mut().map(|candidate| &mut candidate.generation))
    }

    fn generations_mut(&mut self) -> impl Iterator<Item = &mut Generation> {
        let candidate = self.candidate.iter_mut().map(|candidate| &mut candidate.generation);
        self.current.iter_mut().chain(candidate).chain(&mut self.retired)
    }

    pub fn worker(&mut self, id: WorkerId) -> Option<&mut Handle> {
        let generation = self.generations_mut().find(|generation| generation.id == id.generation)?;
        generation.workers.get_mut(usize::from(id.index))
    }

    pub fn resume(&mut self, waiter: Waiter, outcome: CommandResult) {
        self.awaited.remove(&waiter);
        if let Some(worker) = self.worker(waiter.worker) {
            worker.send(Order::Resume(waiter.task, outcome));
        }
    }

    /// Notes that a function failed, and says whether that is news on screen. Each failure is reported once
    /// for its generation, however often the function runs.
    pub fn note_fault(&mut self, id: WorkerId, problem: &Problem) -> bool {
        let on_screen =
            self.candidate.as_ref().is_none_or(|candidate| candidate.generation.id != id.generation);
        let Some(generation) = self.generations_mut().find(|generation| generation.id == id.generation)
        else {
            return false;
        };
        let is_new = !generation.faults.contains_key(&problem.path);
        if is_new {
            generation.faults.insert(problem.path.clone(), problem.clone());
        }
        is_new && on_screen
    }

    pub fn find_stuck(&mut self) -> Vec<WorkerId> {
        let mut lost = Vec::new();
        for generation in self.generations_mut() {
            for (worker, index) in generation.workers.iter_mut().zip(0..).filter(|(worker, _)| worker.busy())
            {
                if worker.watchdog.is_lost(&worker.heartbeat) {
                    lost.push(WorkerId { generation: generation.id, index });
                }
            }
        }
        lost
    }
}
