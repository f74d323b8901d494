//! The thread between the engine and the workers. It keeps what outlives a reload, routes each message to
//! the worker that it is for, carries out effects, and never runs Lua.

mod commands;
mod effects;
mod engine;
mod exec;
mod filters;
mod generation;
mod protocol;
mod reload;
mod resolve;
mod timers;
mod views;
mod wanted;
mod watch;
mod workers;

use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender};
use std::time::Instant;

use effects::Effects;
use engine::EngineLink;
pub use protocol::{Message, Mode};
use reload::Reloader;
use serde_json::{Value, json};
use timers::{Timer, Timers};
use views::Views;
use workers::Workers;

use super::vm::CHECK_EVERY;
use super::worker::{Payload, Report, STUCK, WorkerId};
use super::world::{Cell, World};
use super::{Options, Output, Progress};
use crate::base::Sink;
use crate::harness::SessionId;
use crate::log::{AskKind, Journal, Level};

pub struct Supervisor {
    options: Arc<Options>,
    mode: Mode,
    engine: EngineLink,
    pub workers: Workers,
    pub reloader: Reloader,
    views: Views,
    effects: Effects,
    timers: Timers,
    /// Hooks that fired before there was a document.
    early: Vec<(SessionId, &'static str, Payload)>,
    /// The project's files as they were when the user was last asked about them.
    asked_about: Option<Result<[String; 2], String>>,
}

impl Supervisor {
    pub fn new(options: Options, mode: Mode, output: Sink<Output>, inbox: Sender<Message>) -> Self {
        let mut world = World::new((mode == Mode::Live).then(|| options.paths.state.join("store")));
        let (cwd, home) = (options.cwd.to_string_lossy(), options.paths.home.to_string_lossy());
        let facts =
            [("cwd", json!(cwd)), ("home", json!(home)), ("activity", json!("idle")), ("width", json!(80))];
        for (name, value) in
            facts.into_iter().chain([("problems", json!([])), ("front_end", json!(options.front_end))])
        {
            world.set(Cell::Fact(None, name.into()), value);
        }
        let options = Arc::new(options);
        let mut workers = Workers::new(world);
        let mut reloader = Reloader::new(options.clone(), mode, inbox.clone());
        reloader.reload(&mut workers, None);
        Self {
            engine: EngineLink::new(mode, output),
            views: Views::new(mode, mode.has_screen(&options)),
            effects: Effects::new(options.clone(), inbox),
            timers: Timers::default(),
            early: Vec::new(),
            asked_about: None,
            options,
            mode,
            workers,
            reloader,
        }
    }

    /// Handles messages until it is told to stop, or is `done`. With nothing to do, it never wakes.
    pub fn serve(&mut self, messages: &Receiver<Message>, done: impl Fn(&Self) -> bool) {
        loop {
            self.tend();
            if done(self) {
                return;
            }
            let first = match self.timers.deadlines().chain(self.reloader.watcher.quiet_at).min() {
                Some(due) => messages.recv_timeout(due.saturating_duration_since(Instant::now())).ok(),
                None => messages.recv().ok(),
            };
            for message in first.into_iter().chain(messages.try_iter().take(1000)) {
                if matches!(message, Message::Stop) {
                    self.save_stores();
                    return exec::end_all(self.effects.programs.drain().map(|(_, program)| program));
                }
                self.handle(message);
            }
            let now = Instant::now();
            for timer in self.timers.take_due(now) {
                self.ring(timer);
            }
            if self.reloader.watcher.poll(&mut self.engine, now) {
                self.reloader.reload(&mut self.workers, None);
            }
        }
    }

    /// Whether nothing is being loaded, drawn or run, timers apart.
    pub fn at_rest(&self) -> bool {
        self.workers.candidate.is_none() && self.effects.programs.is_empty() && !self.workers.busy()
    }

    fn handle(&mut self, message: Message) {
        match message {
            Message::Open(session_id, journal) => self.open(session_id, journal),
            Message::Close(session_id) => self.close(session_id),
            Message::Fact(Some(session_id), name, Value::String(method)) if name == "stale" => {
                self.workers.change(|world| world.touch(Cell::Stale(session_id, method)));
            }
            Message::Fact(session_id, name, value) => {
                self.workers.change(|world| world.set(Cell::Fact(session_id, name), value))
            }
            Message::Logged(session_id, record) => {
                self.workers.changed = true;
                self.fire(session_id, record.event.kind(), Payload::Record(record));
            }
            Message::Replayed => self.workers.changed = true,
            Message::Emit(session_id, hook, event) => self.fire(session_id, hook, Payload::Plain(event)),
            Message::Asked(session_id, id, ask) => {
                self.engine.hooked_asks.push((session_id, id));
                match ask {
                    AskKind::Approval(approval) => {
                        self.fire(session_id, "approval.asked", Payload::Approval(id, approval))
                    }
                    AskKind::Questions(_) => self.fire(session_id, "question.asked", Payload::Question(id)),
                }
            }
            Message::ReportIdle(posts) => self.engine.idle_report = Some(posts),
            Message::Show(session_id, view, props) => {
                self.views.show(&mut self.workers, &mut self.timers, session_id, view, props)
            }
            Message::Hide(session_id, view) => self.views.hide(&mut self.workers, session_id, view),
            Message::Run(invocation) => self.invoke(invocation),
            Message::Complete(session_id, command) => self.complete(session_id, command),
            Message::Filter(session_id, ticket, event) => {
                self.engine.filters.start(&mut self.workers, (session_id, ticket), event)
            }
            Message::Resolve(ticket, outcome) => self.engine.resolve(&mut self.workers, ticket, outcome),
            Message::Log(source, level, text) => {
                self.workers.change(|world| world.log(&source, level, &text))
            }
            Message::Stop => {}
            Message::Assembled(generation, result) => {
                self.reloader.assembled(&mut self.workers, &mut self.engine, &self.views, generation, result)
            }
            Message::Worker(id, report) => self.hear(id, report),
            Message::Exited(waiter, outcome) => {
                self.effects.programs.remove(&waiter);
                self.workers.resume(waiter, outcome);
                self.report_programs();
            }
            Message::Touched => self.reloader.watcher.touched(),
        }
    }

    fn hear(&mut self, id: WorkerId, report: Report) {
        match report {
            Report::Tree { tree, rank } => {
                self.views.drawn(&mut self.workers, &self.engine.output, id, tree, rank)
            }
            Report::Effect(waiter, context, effect) => self.perform(waiter, context, effect),
            Report::Finished(context, reply, outcome) => {
                self.engine.finish(&mut self.workers, &context, reply, outcome)
            }
            Report::Cancelled(waiter) => {
                self.workers.awaited.remove(&waiter);
                self.effects.cancel(&mut self.timers, waiter);
            }
            Report::Fault(problem) => {
                if self.workers.note_fault(id, &problem) {
                    self.engine.announce(&mut self.workers, &problem);
                }
            }
            Report::Idle { handled, tasks, wrote, overruns } => {
                let Some(worker) = self.workers.worker(id) else { return };
                (worker.handled, worker.tasks, worker.watchdog) = (handled, tasks, Default::default());
                self.workers.changed |= wrote;
                self.save_stores();
                let on_screen = |workers: &Workers| workers.current.as_ref().map(|current| current.id);
                let before = on_screen(&self.workers);
                self.reloader.idle(&mut self.workers, &mut self.engine, id, overruns);
                if on_screen(&self.workers) != before {
                    for (session_id, hook, event) in std::mem::take(&mut self.early) {
                        self.fire(session_id, hook, event);
                    }
                    self.ask_about_project();
                }
            }
        }
    }

    /// Quitting would end them, so the engine asks first.
    fn report_programs(&self) {
        let awaited = self.effects.programs.keys().filter_map(|waiter| self.workers.awaited.get(waiter));
        let count = awaited.filter(|(_, cause)| cause.by_user).count();
        self.engine.output.send(Output::Progress(Progress::Programs(count)));
    }

    fn ring(&mut self, timer: Timer) {
        match timer {
            Timer::Sleep(waiter) => self.workers.resume(waiter, Ok(Value::Null)),
            Timer::Every(repeating) => self.repeat(*repeating),
            Timer::Card(session_id, view) => self.views.pass_on(&mut self.workers, session_id, &view),
            Timer::Check => {
                for id in self.workers.find_stuck() {
                    self.reloader.suspend(&mut self.workers, &mut self.engine, id, STUCK);
                }
            }
        }
    }

    fn save_stores(&mut self) {
        let saved = self.workers.world.lock().save_stores();
        if let Err(error) = saved {
            self.engine.notify(Level::Warning, format!("ctx.store is not saved: {error:#}"));
        }
    }

    /// Done once for each batch of messages.
    fn tend(&mut self) {
        self.workers.tend();
        self.engine.filters.fail_lost(&mut self.workers);
        if !self.workers.busy() {
            self.timers.cancel(|timer| matches!(timer, Timer::Check));
            self.engine.report_ended(&mut self.workers);
        } else if !self.timers.is_checking() {
            self.timers.set(CHECK_EVERY, Timer::Check);
        }
    }

    fn open(&mut self, session_id: SessionId, journal: Journal) {
        self.workers.change(|world| drop(world.journals.insert(session_id, journal)));
        self.engine.recent = Some(session_id);
        self.views.open(&mut self.workers, session_id);
        self.ask_about_project();
    }

    fn close(&mut self, session_id: SessionId) {
        self.workers.world.lock().forget_session(session_id);
        let first = self.workers.world.lock().journals.keys().next().copied();
        self.engine.recent = self.engine.recent.filter(|recent| *recent != session_id).or(first);
        self.timers
            .cancel(|timer| matches!(timer, Timer::Every(set) if set.context.session_id == session_id));
        self.views.close(&mut self.workers, session_id);
    }
}
