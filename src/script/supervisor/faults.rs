//! Lua that fails once it is running: saying so once, and going on without what cannot be stopped.

use super::Supervisor;
use crate::log::Level;
use crate::script::Problem;
use crate::script::data::{Layer, Source};
use crate::script::worker::{STUCK, WorkerId};

impl Supervisor {
    /// A function failed. Each is reported once for its generation, however often it runs.
    pub(super) fn fault(&mut self, id: WorkerId, problem: Problem) {
        let on_screen =
            self.candidate.as_ref().is_none_or(|candidate| candidate.generation.id != id.generation);
        let Some(generation) = self.generations_mut().find(|generation| generation.id == id.generation)
        else {
            return;
        };
        if !generation.faults.contains_key(&problem.path) {
            generation.faults.insert(problem.path.clone(), problem.clone());
            if on_screen {
                self.announce(&problem);
            }
        }
    }

    pub(super) fn announce(&mut self, problem: &Problem) {
        self.change(|world| world.log("lua", Level::Error, &problem.to_string()));
        // A panel shows its own failure, and a command's goes to whoever ran it.
        if !problem.path.starts_with("panels") && !problem.path.starts_with("commands") {
            self.notify(Level::Error, problem.to_string());
        }
    }

    pub(super) fn check_heartbeats(&mut self) {
        let mut lost = Vec::new();
        for generation in self.generations_mut() {
            for (worker, index) in generation.workers.iter_mut().zip(0..).filter(|(worker, _)| worker.busy())
            {
                if worker.watchdog.is_lost(&worker.heartbeat) {
                    lost.push(WorkerId { generation: generation.id, index });
                }
            }
        }
        lost.into_iter().for_each(|id| self.suspend(id, STUCK));
    }

    /// Gives a worker up. The document is built again without its plugin, or the function that hung.
    pub(super) fn suspend(&mut self, id: WorkerId, why: &str) {
        let generation = self.generations().find(|generation| generation.id == id.generation);
        let plugins = generation
            .and_then(|generation| generation.assembled.as_ref())
            .map(|assembled| &assembled.plugins);
        let plugin = plugins
            .zip(id.index.checked_sub(1))
            .and_then(|(plugins, at)| plugins.get(usize::from(at)))
            .cloned();
        let Some(worker) = self.worker(id).filter(|worker| !worker.lost) else { return };
        worker.lost = true;
        let doing = worker.heartbeat.doing.lock().clone();
        let problem = match &plugin {
            Some(plugin) => Problem::new(&plugin.origin(), &[], format!("suspended in {doing}: {why}")),
            None if doing.ends_with(".lua") => Problem::new(&Source::of(Layer::User, &doing), &[], why),
            None => {
                Problem { path: doing.clone(), ..Problem::new(&Source::of(Layer::User, "Lua"), &[], why) }
            }
        };
        for root in self.holding_keys.clone() {
            self.release_keys(Some(root));
        }
        if let Some(candidate) = self.candidate.take_if(|candidate| candidate.generation.id == id.generation)
        {
            return self.discard(candidate, vec![problem]);
        }
        self.change(|world| world.log("lua", Level::Error, &problem.to_string()));
        self.notify(Level::Error, problem.to_string());
        if let Some(current) = self.current.as_mut().filter(|current| current.id == id.generation) {
            current.faults.insert(doing.clone(), problem.clone());
            match plugin {
                Some(plugin) => drop(self.wanted.excluded.insert(plugin.name.clone(), vec![problem])),
                None => drop(self.wanted.banned.insert(doing, problem)),
            }
            self.want();
        }
    }
}
