//! How one generation replaces another. A candidate loads in fresh Lua states, does a dry run of every view on
//! screen, and is then adopted whole or discarded whole.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value, json};

use super::{Message, Mode, Supervisor};
use crate::base::Sink;
use crate::harness::SessionId;
use crate::log::Level;
use crate::script::attempt::{Attempt, Choice};
use crate::script::data::Layer;
use crate::script::load::Assembled;
use crate::script::load::saved::{self, CHOOSABLE};
use crate::script::problem::{MOST_PROBLEMS, unknown};
use crate::script::worker::{self, Context, Handle, Order, Payload, Reply, Setup, WorkerId};
use crate::script::world::Cell;
use crate::script::{Document, Output, Problem, Tree, View};

const MOST_RETIRED: usize = 16;
/// How often a plugin may run out of time or memory before it is suspended.
const MOST_OVERRUNS: u32 = 3;

/// Each worker's card for one call, with its rank.
pub type Offers = BTreeMap<u8, (usize, Tree)>;

pub struct Generation {
    pub(super) id: u64,
    pub(super) attempt: Attempt,
    pub(super) workers: Vec<Handle>,
    /// `None` while it loads.
    pub assembled: Option<Arc<Assembled>>,
    pub(super) offers: BTreeMap<(SessionId, View), Offers>,
    /// The first failure of each function, by its key in the document.
    pub faults: BTreeMap<String, Problem>,
}

impl Generation {
    pub(super) fn document(&self) -> Option<&Arc<Document>> {
        self.assembled.as_ref().map(|assembled| &assembled.document)
    }

    pub(super) fn busy(&self) -> bool {
        self.workers.iter().any(Handle::busy)
    }

    pub(super) fn broadcast(&mut self, order: impl Fn() -> Order) {
        if self.assembled.is_some() {
            self.workers.iter_mut().for_each(|worker| worker.send(order()));
        }
    }
}

pub struct Candidate {
    pub generation: Generation,
    pub trees: BTreeMap<(SessionId, View), Tree>,
    /// How many orders each worker must have handled for the dry run to be over.
    dry_run: Vec<u64>,
    wanted: Wanted,
}

/// What the next candidate is to change. Wishes that come while one loads are gathered here.
#[derive(Default)]
pub struct Wanted {
    /// Read the files again. Otherwise it loads those of the generation on screen.
    disk: bool,
    picks: BTreeMap<String, Value>,
    preview: Option<Option<(String, Value)>>,
    pub excluded: BTreeMap<String, Vec<Problem>>,
    pub banned: BTreeMap<String, Problem>,
    waiting: Vec<(Context, Reply)>,
    any: bool,
}

impl Supervisor {
    pub(super) fn reload(&mut self, waiting: Option<(Context, Reply)>) {
        self.wanted.disk = true;
        self.wanted.waiting.extend(waiting);
        self.want();
    }

    /// `preference.set{key, value, preview}`. A preview without a value ends the preview.
    pub(super) fn choose(&mut self, args: &Value, context: Context, reply: Reply) {
        let (key, value) = (args["key"].as_str().unwrap_or_default().to_owned(), args["value"].clone());
        if !CHOOSABLE.contains(&key.as_str()) {
            return self.finish(&context, reply, Err(unknown("preference", &key, CHOOSABLE)));
        }
        self.wanted.preview = Some(None);
        match value {
            Value::Null => {}
            value if args["preview"] == true => self.wanted.preview = Some(Some((key, value))),
            value => drop(self.wanted.picks.insert(key, value)),
        }
        self.wanted.waiting.push((context, reply));
        self.want();
    }

    pub(super) fn trust_project(&mut self) -> anyhow::Result<()> {
        let assembled = self.current.as_ref().and_then(|current| current.assembled.as_ref());
        let project =
            assembled.map(|assembled| &assembled.project).filter(|project| project.waiting().is_some());
        project
            .ok_or_else(|| anyhow::anyhow!("no project is waiting to be trusted"))?
            .trust(&self.options.paths)
    }

    pub(super) fn want(&mut self) {
        self.wanted.any = true;
        self.start_wanted();
    }

    fn start_wanted(&mut self) {
        if self.candidate.is_some() || !self.wanted.any {
            return;
        }
        let (wanted, fresh) = (std::mem::take(&mut self.wanted), Attempt::new(self.options.clone()));
        let mut attempt = self.current.as_ref().map_or(fresh.clone(), |current| current.attempt.clone());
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
        self.attempt(attempt, wanted);
    }

    fn sink<T: 'static>(&self, wrap: impl Fn(T) -> Message + Send + Sync + 'static) -> Sink<T> {
        let inbox = self.inbox.clone();
        Sink::new(move |value| drop(inbox.send(wrap(value))))
    }

    fn attempt(&mut self, attempt: Attempt, wanted: Wanted) {
        let id = self.next_serial();
        let setup = Setup {
            generation: id,
            attempt: attempt.clone(),
            world: self.world.clone(),
            assembled: self.sink(move |result| Message::Assembled(id, result)),
            reports: self.sink(|(worker, report)| Message::Worker(worker, report)),
        };
        let (workers, offers, faults) = (vec![worker::start(setup)], BTreeMap::new(), BTreeMap::new());
        let generation = Generation { id, attempt, workers, assembled: None, offers, faults };
        self.candidate = Some(Candidate { generation, trees: BTreeMap::new(), dry_run: Vec::new(), wanted });
    }

    pub(super) fn assembled(&mut self, id: u64, result: Result<(Arc<Assembled>, Vec<Handle>), Vec<Problem>>) {
        let Some(mut candidate) = self.candidate.take_if(|candidate| candidate.generation.id == id) else {
            return;
        };
        let (assembled, plugins) = match result {
            Ok(loaded) => loaded,
            Err(problems) => return self.discard(candidate, problems),
        };
        // This comes early so that the first frame has the notice.
        if self.current.is_none() {
            self.publish_problems(Some(&assembled));
        }
        let generation = &mut candidate.generation;
        generation.workers.extend(plugins);
        generation.assembled = Some(assembled.clone());
        generation.broadcast(|| Order::Begin(assembled.clone()));
        self.show_all(generation);
        candidate.dry_run = generation.workers.iter().map(|worker| worker.sent).collect();
        self.candidate = Some(candidate);
    }

    pub(super) fn idle(&mut self, id: WorkerId, overruns: u32) {
        if let Some(current) = self.current.as_ref().filter(|current| current.id == id.generation) {
            let sources = current.attempt.sources.clone();
            if overruns >= MOST_OVERRUNS && id.index > 0 {
                self.suspend(id, &format!("it ran out of time or memory {MOST_OVERRUNS} times"));
            }
            return self.watch_newly_required(&sources);
        }
        let has_run = |candidate: &mut Candidate| {
            let mut workers = candidate.generation.workers.iter().zip(&candidate.dry_run);
            candidate.generation.id == id.generation
                && workers.all(|(worker, needed)| worker.handled >= *needed)
        };
        let Some(candidate) = self.candidate.take_if(has_run) else { return };
        // A view that fails on today's data must not block every save. At start, its own box is a
        // better place for the error than an interface with none of the user's config.
        let new_faults = self.current.as_ref().filter(|_| candidate.wanted.disk).map(|current| {
            let faults = candidate.generation.faults.values();
            faults
                .filter(|fault| !fault.origin.shipped() && !current.faults.contains_key(&fault.path))
                .cloned()
                .collect()
        });
        match new_faults.filter(|faults: &Vec<_>| !faults.is_empty()) {
            Some(faults) => self.discard(candidate, faults),
            None => self.adopt(candidate),
        }
    }

    fn adopt(&mut self, Candidate { mut generation, trees, wanted, .. }: Candidate) {
        let Some(assembled) = generation.assembled.clone() else { return };
        self.output.send(Output::Generation {
            document: assembled.document.clone(),
            trees: trees.into_values().collect(),
            notes: assembled.notes(),
        });
        if self.mode != (Mode::Offline { loaders: false }) {
            generation.broadcast(|| Order::Live);
        }
        generation.attempt.picks = assembled.picks.clone();
        let (attempt, faults) = (generation.attempt.clone(), generation.faults.clone());
        let mut old = self.current.replace(generation);
        old.iter_mut().for_each(|old| old.broadcast(|| Order::Retire));
        for fault in faults
            .into_values()
            .filter(|fault| old.as_ref().is_none_or(|old| old.faults.get(&fault.path) != Some(fault)))
        {
            self.announce(&fault);
        }
        self.retired.extend(old);
        self.retired.drain(..self.retired.len().saturating_sub(MOST_RETIRED));

        if wanted.disk && !attempt.fallback {
            self.rejected.clear();
            self.watch(attempt.sources.clone());
        }
        self.publish_problems(Some(&assembled));
        self.save(&attempt, &assembled, &wanted);
        self.conclude(wanted, &Ok(Value::Bool(true)));
        for (session_id, hook, event) in std::mem::take(&mut self.early) {
            self.fire(session_id, hook, event);
        }
        self.ask_about_project();
    }

    pub(super) fn discard(&mut self, candidate: Candidate, found: Vec<Problem>) {
        let Candidate { generation: Generation { mut attempt, .. }, wanted, .. } = candidate;
        let mut problems = Vec::new();
        for problem in found {
            if problems.len() < MOST_PROBLEMS && !problems.contains(&problem) {
                problems.push(problem);
            }
        }
        if self.set_aside(&mut attempt, &wanted, &problems) {
            return self.attempt(attempt, wanted);
        }
        let reason = problems.first().map(Problem::to_string).unwrap_or_default();
        if wanted.disk && !attempt.fallback {
            problems.extend(attempt.excluded.values().flatten().cloned());
            self.change(|world| {
                problems.iter().for_each(|problem| world.log("lua", Level::Error, &problem.to_string()))
            });
            self.rejected = problems;
            self.publish_problems(
                self.current.as_ref().and_then(|current| current.assembled.clone()).as_deref(),
            );
            if self.current.is_none() && !self.has_screen() {
                self.output.send(Output::Rejected(self.rejected.clone()));
            } else if self.current.is_none() {
                self.attempt(Attempt { fallback: true, ..Attempt::new(self.options.clone()) }, wanted);
                return self.watch(attempt.sources);
            }
            self.watch(attempt.sources);
            // What else was wished for need not fail with the files.
            if !wanted.picks.is_empty()
                || wanted.preview.is_some()
                || !wanted.banned.is_empty()
                || !wanted.excluded.is_empty()
            {
                let good = self.current.as_ref().map(|current| current.attempt.clone());
                let (picks, preview) = (attempt.picks, attempt.preview);
                if let Some(mut good) = good {
                    good.banned.extend(wanted.banned.clone());
                    good.excluded.extend(wanted.excluded.clone());
                    return self
                        .attempt(Attempt { picks, preview, ..good }, Wanted { disk: false, ..wanted });
                }
            }
        }
        self.conclude(wanted, &Err(reason));
    }

    /// Leaves out the plugins and old choices that are to blame, and says whether there were any.
    /// A plugin that worked a moment ago has just been saved badly, and that keeps the last good document.
    fn set_aside(&self, attempt: &mut Attempt, wanted: &Wanted, problems: &[Problem]) -> bool {
        let running = self
            .current
            .iter()
            .filter_map(|current| current.assembled.as_ref())
            .flat_map(|assembled| &assembled.plugins);
        let before = (attempt.excluded.clone(), attempt.ignored.len());
        for problem in problems {
            let key = problem.path.split(['.', '[']).next().unwrap_or_default();
            match &problem.origin.plugin {
                Some(name) if before.0.contains_key(name) => {}
                Some(name) if wanted.disk && running.clone().any(|plugin| plugin.name == *name) => {}
                Some(name) => attempt.excluded.entry(name.clone()).or_default().push(problem.clone()),
                None if problem.origin.layer == Layer::Choice && !wanted.chooses(key) => {
                    attempt.ignored.insert(key.into());
                }
                None => {}
            }
        }
        (attempt.excluded.len(), attempt.ignored.len()) != (before.0.len(), before.1)
    }

    fn conclude(&mut self, wanted: Wanted, outcome: &worker::CommandResult) {
        for (context, reply) in wanted.waiting {
            self.finish(&context, reply, outcome.clone());
        }
        self.start_wanted();
    }

    fn save(&mut self, attempt: &Attempt, assembled: &Assembled, wanted: &Wanted) {
        let options = self.options.clone();
        let mut saved = Err(anyhow::anyhow!(if options.clean { "--clean" } else { "the config is broken" }));
        if attempt.personal() && self.mode == Mode::Live {
            if let Err(error) =
                saved::remember_agents(&options, &assembled.project, assembled.agents.as_ref())
            {
                self.change(|world| world.log("lua", Level::Warning, &format!("{error:#}")));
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
            self.notify(Level::Warning, text.replace("%s", &format!("{why:#}")));
        }
    }

    fn publish_problems(&mut self, assembled: Option<&Assembled>) {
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
        self.change(|world| world.set(Cell::Fact(None, "problems".into()), problems));
    }

    /// Asks once for each content that the project's files have.
    pub(super) fn ask_about_project(&mut self) {
        let assembled = self.current.as_ref().and_then(|current| current.assembled.clone());
        let Some((assembled, session_id)) = assembled.zip(self.recent).filter(|_| self.mode == Mode::Live)
        else {
            return;
        };
        let project = &assembled.project;
        if let Some(folder) = project.waiting().filter(|_| self.asked_about != project.grant) {
            self.asked_about = project.grant.clone();
            self.fire(
                session_id,
                "project.untrusted",
                Payload::Plain(json!({ "folder": folder.to_string_lossy() })),
            );
        }
    }
}

impl Wanted {
    /// Whether the user is choosing `key` just now, and so must hear if the choice is no good.
    fn chooses(&self, key: &str) -> bool {
        self.picks.contains_key(key)
            || matches!(&self.preview, Some(Some((previewed, _))) if previewed == key)
    }
}
