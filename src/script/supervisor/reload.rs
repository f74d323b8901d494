//! How one generation replaces another. A candidate loads in fresh Lua states, does a dry run of every view on
//! screen, and is then adopted whole or discarded whole.

use std::sync::Arc;
use std::sync::mpsc::Sender;

use serde_json::{Value, json};

use super::engine::EngineLink;
use super::generation::Generation;
use super::protocol::{Message, Mode};
use super::views::Views;
use super::wanted::Wanted;
use super::watch::Watcher;
use super::workers::{Candidate, Workers};
use crate::base::Sink;
use crate::log::Level;
use crate::script::attempt::{Attempt, Choice};
use crate::script::data::{Layer, Source};
use crate::script::load::{Assembled, saved};
use crate::script::problem::MOST_PROBLEMS;
use crate::script::worker::{self, Assembly, Context, Order, Reply, Setup, WorkerId};
use crate::script::world::Cell;
use crate::script::{FrontEnd, Options, Output, Problem};

const MOST_RETIRED: usize = 16;
/// How often a plugin may run out of time or memory before it is suspended.
const MOST_OVERRUNS: u32 = 3;

pub struct Reloader {
    options: Arc<Options>,
    mode: Mode,
    inbox: Sender<Message>,
    attempts: u64,
    pub wanted: Wanted,
    /// Why the files on disk are not what is on screen.
    pub rejected: Vec<Problem>,
    pub watcher: Watcher,
}

impl Reloader {
    pub fn new(options: Arc<Options>, mode: Mode, inbox: Sender<Message>) -> Self {
        let watcher = Watcher::new(mode == Mode::Live && options.front_end != FrontEnd::Print, inbox.clone());
        Self { options, mode, inbox, attempts: 0, wanted: Wanted::default(), rejected: Vec::new(), watcher }
    }

    pub fn reload(&mut self, workers: &mut Workers, waiting: Option<(Context, Reply)>) {
        self.wanted.disk = true;
        self.wanted.waiting.extend(waiting);
        self.want(workers);
    }

    pub fn want(&mut self, workers: &mut Workers) {
        self.wanted.any = true;
        self.start_wanted(workers);
    }

    fn start_wanted(&mut self, workers: &mut Workers) {
        if workers.candidate.is_some() || !self.wanted.any {
            return;
        }
        let (wanted, fresh) = (std::mem::take(&mut self.wanted), Attempt::new(self.options.clone()));
        let mut attempt = workers.current.as_ref().map_or(fresh.clone(), |current| current.attempt.clone());
        if wanted.disk {
            attempt = Attempt { picks: attempt.picks, preview: attempt.preview, ..fresh };
        }
        for (key, value) in &wanted.picks {
            attempt.picks.insert(key.clone(), Choice { value: value.clone(), against: None });
        }
        attempt.preview = wanted.preview.clone().unwrap_or(attempt.preview);
        attempt.ignored.retain(|key| !wanted.chooses(key));
        attempt.excluded.extend(wanted.excluded.clone());
        attempt.banned.extend(wanted.banned.clone());
        self.attempt(workers, attempt, wanted);
    }

    fn sink<T: 'static>(&self, wrap: impl Fn(T) -> Message + Send + Sync + 'static) -> Sink<T> {
        let inbox = self.inbox.clone();
        Sink::new(move |value| drop(inbox.send(wrap(value))))
    }

    fn attempt(&mut self, workers: &mut Workers, attempt: Attempt, wanted: Wanted) {
        self.attempts += 1;
        let id = self.attempts;
        let setup = Setup {
            generation: id,
            attempt: attempt.clone(),
            world: workers.world.clone(),
            assembled: self.sink(move |result| Message::Assembled(id, result)),
            reports: self.sink(|(worker, report)| Message::Worker(worker, report)),
        };
        let (offers, faults, trees, dry_run) = Default::default();
        let generation =
            Generation { id, attempt, workers: vec![worker::start(setup)], assembled: None, offers, faults };
        workers.candidate = Some(Candidate { generation, trees, dry_run, wanted });
    }

    pub fn assembled(
        &mut self,
        workers: &mut Workers,
        engine: &mut EngineLink,
        views: &Views,
        id: u64,
        result: Assembly,
    ) {
        let Some(mut candidate) = workers.candidate.take_if(|candidate| candidate.generation.id == id) else {
            return;
        };
        let (assembled, plugins) = match result {
            Ok(loaded) => loaded,
            Err(problems) => return self.discard(workers, engine, candidate, problems),
        };
        // This comes early so that the first frame has the notice.
        if workers.current.is_none() {
            self.publish_problems(workers, Some(&assembled));
        }
        let generation = &mut candidate.generation;
        generation.workers.extend(plugins);
        generation.assembled = Some(assembled.clone());
        generation.broadcast(|| Order::Begin(assembled.clone()));
        views.show_all(&workers.world, generation);
        candidate.dry_run = generation.workers.iter().map(|worker| worker.sent).collect();
        workers.candidate = Some(candidate);
    }

    pub fn idle(&mut self, workers: &mut Workers, engine: &mut EngineLink, id: WorkerId, overruns: u32) {
        if let Some(current) = workers.current.as_ref().filter(|current| current.id == id.generation) {
            let sources = current.attempt.sources.clone();
            if overruns >= MOST_OVERRUNS && id.index > 0 {
                let why = format!("it ran out of time or memory {MOST_OVERRUNS} times");
                self.suspend(workers, engine, id, &why);
            }
            return self.watcher.watch_newly_required(engine, &sources);
        }
        let has_run = |candidate: &mut Candidate| {
            let mut workers = candidate.generation.workers.iter().zip(&candidate.dry_run);
            candidate.generation.id == id.generation
                && workers.all(|(worker, needed)| worker.handled >= *needed)
        };
        let Some(candidate) = workers.candidate.take_if(has_run) else { return };
        // A view that fails on today's data must not block every save. At start, its own box is a
        // better place for the error than an interface with none of the user's config.
        let new_faults = workers.current.as_ref().filter(|_| candidate.wanted.disk).map(|current| {
            let faults = candidate.generation.faults.values();
            faults
                .filter(|fault| !fault.origin.shipped() && !current.faults.contains_key(&fault.path))
                .cloned()
                .collect()
        });
        match new_faults.filter(|faults: &Vec<_>| !faults.is_empty()) {
            Some(faults) => self.discard(workers, engine, candidate, faults),
            None => self.adopt(workers, engine, candidate),
        }
    }

    fn adopt(&mut self, workers: &mut Workers, engine: &mut EngineLink, candidate: Candidate) {
        let Candidate { mut generation, trees, wanted, .. } = candidate;
        let Some(assembled) = generation.assembled.clone() else { return };
        engine.output.send(Output::Generation {
            document: assembled.document.clone(),
            trees: trees.into_values().collect(),
            notes: assembled.notes(),
        });
        if self.mode != (Mode::Offline { loaders: false }) {
            generation.broadcast(|| Order::Live);
        }
        generation.attempt.picks = assembled.picks.clone();
        let (attempt, faults) = (generation.attempt.clone(), generation.faults.clone());
        let mut old = workers.current.replace(generation);
        old.iter_mut().for_each(|old| old.broadcast(|| Order::Retire));
        for fault in faults
            .into_values()
            .filter(|fault| old.as_ref().is_none_or(|old| old.faults.get(&fault.path) != Some(fault)))
        {
            engine.announce(workers, &fault);
        }
        workers.retired.extend(old);
        workers.retired.drain(..workers.retired.len().saturating_sub(MOST_RETIRED));

        if wanted.disk && !attempt.fallback {
            self.rejected.clear();
            self.watcher.watch(engine, attempt.sources.clone());
        }
        self.publish_problems(workers, Some(&assembled));
        self.save(workers, engine, &attempt, &assembled, &wanted);
        self.conclude(workers, engine, wanted, &Ok(Value::Bool(true)));
    }

    fn discard(
        &mut self,
        workers: &mut Workers,
        engine: &mut EngineLink,
        candidate: Candidate,
        found: Vec<Problem>,
    ) {
        let Candidate { generation: Generation { mut attempt, .. }, wanted, .. } = candidate;
        let mut problems = Vec::new();
        for problem in found {
            if problems.len() < MOST_PROBLEMS && !problems.contains(&problem) {
                problems.push(problem);
            }
        }
        if Self::set_aside(workers, &mut attempt, &wanted, &problems) {
            return self.attempt(workers, attempt, wanted);
        }
        let reason = problems.first().map(Problem::to_string).unwrap_or_default();
        if wanted.disk && !attempt.fallback {
            problems.extend(attempt.excluded.values().flatten().cloned());
            workers.change(|world| {
                problems.iter().for_each(|problem| world.log("lua", Level::Error, &problem.to_string()))
            });
            self.rejected = problems;
            let assembled = workers.assembled().cloned();
            self.publish_problems(workers, assembled.as_deref());
            if workers.current.is_none() && !self.mode.has_screen(&self.options) {
                engine.output.send(Output::Rejected(self.rejected.clone()));
            } else if workers.current.is_none() {
                let fallback = Attempt { fallback: true, ..Attempt::new(self.options.clone()) };
                self.attempt(workers, fallback, wanted);
                return self.watcher.watch(engine, attempt.sources);
            } else if !self.mode.has_screen(&self.options) && wanted.waiting.is_empty() {
                // Only the screen lists the problems.
                engine.notify(Level::Error, reason.clone());
            }
            self.watcher.watch(engine, attempt.sources);
            // What else was wished for need not fail with the files.
            if !wanted.picks.is_empty()
                || wanted.preview.is_some()
                || !wanted.banned.is_empty()
                || !wanted.excluded.is_empty()
            {
                let good = workers.current.as_ref().map(|current| current.attempt.clone());
                let (picks, preview) = (attempt.picks, attempt.preview);
                if let Some(mut good) = good {
                    good.banned.extend(wanted.banned.clone());
                    good.excluded.extend(wanted.excluded.clone());
                    let wanted = Wanted { disk: false, ..wanted };
                    return self.attempt(workers, Attempt { picks, preview, ..good }, wanted);
                }
            }
        }
        self.conclude(workers, engine, wanted, &Err(reason));
    }

    /// Leaves out the plugins and old choices that are to blame, and says whether there were any.
    /// A plugin that worked a moment ago has just been saved badly, and that keeps the last good document,
    /// until some other file changes.
    fn set_aside(workers: &Workers, attempt: &mut Attempt, wanted: &Wanted, problems: &[Problem]) -> bool {
        let is_only_change = |name: &str| {
            let mut running = workers.assembled().into_iter().flat_map(|assembled| &assembled.plugins);
            running.find(|plugin| plugin.name == name).zip(workers.current.as_ref()).is_some_and(
                |(plugin, current)| {
                    !current.attempt.sources.changed_where(|path| !path.starts_with(&plugin.root))
                },
            )
        };
        let before = (attempt.excluded.clone(), attempt.ignored.len());
        for problem in problems {
            let key = problem.path.split(['.', '[']).next().unwrap_or_default();
            match &problem.origin.plugin {
                Some(name) if before.0.contains_key(name) => {}
                Some(name) if wanted.disk && is_only_change(name) => {}
                Some(name) => attempt.excluded.entry(name.clone()).or_default().push(problem.clone()),
                None if problem.origin.layer == Layer::Choice && !wanted.chooses(key) => {
                    attempt.ignored.insert(key.into());
                }
                None => {}
            }
        }
        (attempt.excluded.len(), attempt.ignored.len()) != (before.0.len(), before.1)
    }

    fn conclude(
        &mut self,
        workers: &mut Workers,
        engine: &mut EngineLink,
        wanted: Wanted,
        outcome: &worker::CommandResult,
    ) {
        for (context, reply) in wanted.waiting {
            engine.finish(workers, &context, reply, outcome.clone());
        }
        self.start_wanted(workers);
    }

    fn save(
        &mut self,
        workers: &mut Workers,
        engine: &mut EngineLink,
        attempt: &Attempt,
        assembled: &Assembled,
        wanted: &Wanted,
    ) {
        let options = self.options.clone();
        let mut saved = Err(anyhow::anyhow!(if options.clean { "--clean" } else { "the config is broken" }));
        if attempt.personal() && self.mode == Mode::Live {
            if let Err(error) =
                saved::remember_agents(&options, &assembled.project, assembled.agents.as_ref())
            {
                workers.change(|world| world.log("lua", Level::Warning, &format!("{error:#}")));
            }
            if wanted.picks.is_empty() && assembled.overruled.is_empty() {
                return;
            }
            saved = saved::edit_choices(&options, |choices| {
                choices.retain(|key, _| !assembled.overruled.contains(key));
                choices.extend(
                    assembled.picks.clone().into_iter().filter(|(key, _)| wanted.picks.contains_key(key)),
                );
            });
        }
        if let (Err(why), false) = (saved, wanted.picks.is_empty()) {
            let text =
                assembled.document.translate("This choice is temporary, since it cannot be saved (%s)");
            engine.notify(Level::Warning, text.replace("%s", &format!("{why:#}")));
        }
    }

    fn publish_problems(&mut self, workers: &mut Workers, assembled: Option<&Assembled>) {
        let warnings = assembled.into_iter().flat_map(|assembled| &assembled.warnings);
        let warnings =
            warnings.filter(|warning| !warning.origin.shipped() && !self.rejected.contains(warning));
        let all = self
            .rejected
            .iter()
            .map(|problem| (problem, true))
            .chain(warnings.map(|warning| (warning, false)));
        let problems = all
            .map(|(problem, rejected)| json!({ "text": problem.to_string(), "rejected": rejected }))
            .collect();
        workers.change(|world| world.set(Cell::Fact(None, "problems".into()), problems));
    }

    /// Gives a worker up. The document is built again without its plugin, or the function that hung.
    pub fn suspend(&mut self, workers: &mut Workers, engine: &mut EngineLink, id: WorkerId, why: &str) {
        let generation = workers.generations().find(|generation| generation.id == id.generation);
        let plugins = generation
            .and_then(|generation| generation.assembled.as_ref())
            .map(|assembled| &assembled.plugins);
        let plugin = plugins
            .zip(id.index.checked_sub(1))
            .and_then(|(plugins, at)| plugins.get(usize::from(at)))
            .cloned();
        let Some(worker) = workers.worker(id).filter(|worker| !worker.lost) else { return };
        worker.lost = true;
        let doing = worker.heartbeat.doing.lock().clone();
        let problem = match &plugin {
            Some(plugin) => Problem::new(&plugin.origin(), &[], format!("suspended in {doing}: {why}")),
            None if doing.ends_with(".lua") => Problem::new(&Source::of(Layer::User, &doing), &[], why),
            None => {
                Problem { path: doing.clone(), ..Problem::new(&Source::of(Layer::User, "Lua"), &[], why) }
            }
        };
        engine.release_all_keys();
        if let Some(candidate) =
            workers.candidate.take_if(|candidate| candidate.generation.id == id.generation)
        {
            return self.discard(workers, engine, candidate, vec![problem]);
        }
        workers.change(|world| world.log("lua", Level::Error, &problem.to_string()));
        engine.notify(Level::Error, problem.to_string());
        if let Some(current) = workers.current.as_mut().filter(|current| current.id == id.generation) {
            current.faults.insert(doing.clone(), problem.clone());
            match plugin {
                Some(plugin) => drop(self.wanted.excluded.insert(plugin.name.clone(), vec![problem])),
                None => drop(self.wanted.banned.insert(doing, problem)),
            }
            self.want(workers);
        }
    }
}
