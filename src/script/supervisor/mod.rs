//! The thread between the engine and the workers. It keeps what outlives a reload, routes each message to
//! the worker that it is for, carries out effects, and never runs Lua.

mod commands;
mod effects;
mod exec;
mod faults;
mod reload;
mod views;
mod watch;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender};
use std::time::Instant;

use parking_lot::Mutex;
use reload::{Candidate, Generation, Wanted};
use serde_json::{Value, json};

use super::load::Assembled;
use super::vm::CHECK_EVERY;
use super::worker::{CommandResult, Context, Handle, Order, Payload, Reply, Report, Waiter, WorkerId};
use super::world::{self, Cell, World};
use super::{Cause, FrontEnd, Invocation, Options, Output, Problem, Progress, Props, View};
use crate::base::Sink;
use crate::harness::SessionId;
use crate::log::{AskKind, Journal, Level, Record};

pub enum Message {
    Open(SessionId, Journal),
    Close(SessionId),
    Fact(Option<SessionId>, String, Value),
    Logged(SessionId, Arc<Record>),
    Replayed,
    Emit(SessionId, &'static str, Value),
    Asked(SessionId, u64, AskKind),
    Show(SessionId, View, Props),
    Hide(SessionId, View),
    Run(Invocation),
    Complete(SessionId, String),
    Resolve(u64, CommandResult),
    Log(String, Level, String),
    ReportIdle(u64),
    Stop,
    /// A generation's document, and the workers of its plugins.
    Assembled(u64, Result<(Arc<Assembled>, Vec<Handle>), Vec<Problem>>),
    Worker(WorkerId, Report),
    /// A program has ended.
    Exited(Waiter, CommandResult),
    /// Something happened to a file of the config.
    Touched,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Live,
    /// Loads once, with no engine to call. It watches and saves nothing, and a broken config is final.
    /// With `loaders` it runs those of the panels it is shown; without, it draws every panel.
    Offline {
        loaders: bool,
    },
}

enum Timer {
    Sleep(Waiter),
    Every(effects::Repeating),
    /// A running call's card has waited long enough.
    Card(SessionId, View),
    /// The config's files have been quiet for long enough.
    FilesQuiet,
    /// Looks for workers that hang. Set only while one is busy.
    Check,
}

pub struct Supervisor {
    options: Arc<Options>,
    mode: Mode,
    output: Sink<Output>,
    inbox: Sender<Message>,
    world: world::Shared,

    pub current: Option<Generation>,
    candidate: Option<Candidate>,
    /// Earlier generations in which a command still waits.
    retired: Vec<Generation>,
    wanted: Wanted,
    /// Why the files on disk are not what is on screen.
    pub rejected: Vec<Problem>,
    watcher: watch::Watcher,

    shown: BTreeMap<(SessionId, View), Props>,
    /// Panels that show unasked, and were closed.
    dismissed: BTreeSet<(SessionId, View)>,
    /// When each running call's card was last passed on.
    card_times: HashMap<(SessionId, View), Instant>,
    /// The session that the user last acted in, for what belongs to none.
    recent: Option<SessionId>,
    /// Hooks that fired before there was a document.
    early: Vec<(SessionId, &'static str, Payload)>,
    /// The project's files as they were when the user was last asked about them.
    asked_about: Option<Result<[String; 2], String>>,

    serial: u64,
    /// Who waits for each core command that the engine has yet to answer.
    tickets: HashMap<u64, (Context, Reply)>,
    /// The coroutines that wait for an effect, and that a run without a screen waits for in turn.
    awaited: HashMap<Waiter, (SessionId, Cause)>,
    /// The asks whose hooks may still be running.
    hooked_asks: Vec<(SessionId, u64)>,
    /// What to report once Lua is idle.
    idle_report: Option<u64>,
    holding_keys: BTreeSet<u64>,
    programs: HashMap<Waiter, exec::Running>,
    timers: Vec<(Instant, Timer)>,
    /// Whether the workers have yet to hear of a change.
    changed: bool,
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
        let mut supervisor = Self {
            options: Arc::new(options),
            mode,
            output,
            watcher: watch::Watcher::new(inbox.clone()),
            inbox,
            world: Arc::new(Mutex::new(world)),
            current: None,
            candidate: None,
            retired: Vec::new(),
            wanted: Wanted::default(),
            rejected: Vec::new(),
            shown: BTreeMap::new(),
            dismissed: BTreeSet::new(),
            card_times: HashMap::new(),
            recent: None,
            early: Vec::new(),
            asked_about: None,
            serial: 0,
            tickets: HashMap::new(),
            awaited: HashMap::new(),
            hooked_asks: Vec::new(),
            idle_report: None,
            holding_keys: BTreeSet::new(),
            programs: HashMap::new(),
            timers: Vec::new(),
            changed: false,
        };
        supervisor.reload(None);
        supervisor
    }

    /// Handles messages until it is told to stop, or is `done`. With nothing to do, it never wakes.
    pub fn serve(&mut self, messages: &Receiver<Message>, done: impl Fn(&Self) -> bool) {
        loop {
            self.tend();
            if done(self) {
                return;
            }
            let first = match self.timers.iter().map(|(due, _)| *due).min() {
                Some(due) => messages.recv_timeout(due.saturating_duration_since(Instant::now())).ok(),
                None => messages.recv().ok(),
            };
            for message in first.into_iter().chain(messages.try_iter().take(1000)) {
                if matches!(message, Message::Stop) {
                    self.save_stores();
                    return exec::end_all(self.programs.drain().map(|(_, program)| program));
                }
                self.handle(message);
            }
            let now = Instant::now();
            for (_, timer) in self.timers.extract_if(.., |(due, _)| *due <= now).collect::<Vec<_>>() {
                self.ring(timer);
            }
        }
    }

    /// Whether nothing is being loaded, drawn or run, timers apart.
    pub fn at_rest(&self) -> bool {
        self.candidate.is_none() && self.programs.is_empty() && !self.generations().any(Generation::busy)
    }

    fn handle(&mut self, message: Message) {
        match message {
            Message::Open(session_id, journal) => self.open(session_id, journal),
            Message::Close(session_id) => self.close(session_id),
            Message::Fact(Some(session_id), name, Value::String(method)) if name == "stale" => {
                self.change(|world| world.touch(Cell::Stale(session_id, method)));
            }
            Message::Fact(session_id, name, value) => {
                self.change(|world| world.set(Cell::Fact(session_id, name), value))
            }
            Message::Logged(session_id, record) => {
                self.changed = true;
                self.fire(session_id, record.event.kind(), Payload::Record(record));
            }
            Message::Replayed => self.changed = true,
            Message::Emit(session_id, hook, event) => self.fire(session_id, hook, Payload::Plain(event)),
            Message::Asked(session_id, id, ask) => {
                self.hooked_asks.push((session_id, id));
                match ask {
                    AskKind::Approval(approval) => {
                        self.fire(session_id, "approval.asked", Payload::Approval(id, approval))
                    }
                    AskKind::Questions(_) => self.fire(session_id, "question.asked", Payload::Question(id)),
                }
            }
            Message::ReportIdle(posts) => self.idle_report = Some(posts),
            Message::Show(session_id, view, props) => self.show(session_id, view, props),
            Message::Hide(session_id, view) => self.hide(session_id, view),
            Message::Run(invocation) => self.invoke(invocation),
            Message::Complete(session_id, command) => self.complete(session_id, command),
            Message::Resolve(ticket, outcome) => {
                if let Some((context, reply)) = self.tickets.remove(&ticket) {
                    self.finish(&context, reply, outcome);
                }
            }
            Message::Log(source, level, text) => self.change(|world| world.log(&source, level, &text)),
            Message::Stop => {}
            Message::Assembled(generation, result) => self.assembled(generation, result),
            Message::Worker(id, report) => self.hear(id, report),
            Message::Exited(waiter, outcome) => {
                self.programs.remove(&waiter);
                self.resume(waiter, outcome);
            }
            Message::Touched => self.touched(),
        }
    }

    fn hear(&mut self, id: WorkerId, report: Report) {
        match report {
            Report::Tree { tree, rank } => self.drawn(id, tree, rank),
            Report::Effect(waiter, context, effect) => self.perform(waiter, context, effect),
            Report::Finished(context, reply, outcome) => self.finish(&context, reply, outcome),
            Report::Cancelled(waiter) => {
                self.awaited.remove(&waiter);
                self.timers
                    .retain(|(_, timer)| !matches!(timer, Timer::Sleep(sleeper) if *sleeper == waiter));
                self.programs.get_mut(&waiter).into_iter().for_each(exec::Running::cancel);
            }
            Report::Fault(problem) => self.fault(id, problem),
            Report::Idle { handled, tasks, wrote, overruns } => {
                let Some(worker) = self.worker(id) else { return };
                (worker.handled, worker.tasks, worker.watchdog) = (handled, tasks, Default::default());
                self.changed |= wrote;
                self.save_stores();
                self.idle(id, overruns);
            }
        }
    }

    fn ring(&mut self, timer: Timer) {
        match timer {
            Timer::Sleep(waiter) => self.resume(waiter, Ok(Value::Null)),
            Timer::Every(repeating) => self.repeat(repeating),
            Timer::Card(session_id, view) => self.pass_on(session_id, &view),
            Timer::FilesQuiet => self.reload_if_changed(),
            Timer::Check => self.check_heartbeats(),
        }
    }

    /// Done once for each batch of messages.
    fn tend(&mut self) {
        if std::mem::take(&mut self.changed) {
            self.current.iter_mut().for_each(|current| current.broadcast(|| Order::Wake));
        }
        self.retired
            .retain(|old| old.busy() || old.workers.iter().any(|worker| worker.tasks > 0 && !worker.lost));
        let checking = self.timers.iter().position(|(_, timer)| matches!(timer, Timer::Check));
        let busy = self.generations().any(Generation::busy);
        match (busy, checking) {
            (true, None) => self.timers.push((Instant::now() + CHECK_EVERY, Timer::Check)),
            (false, Some(at)) => drop(self.timers.swap_remove(at)),
            _ => {}
        }
        if !busy {
            self.report_ended();
        }
    }

    /// Says which asks' hooks have ended, and whether all has. No worker may be busy.
    fn report_ended(&mut self) {
        let mut awaited = std::mem::take(&mut self.awaited);
        awaited.retain(|waiter, _| self.worker(waiter.worker).is_some_and(|worker| !worker.lost));
        let has_ended = |&mut (session_id, id): &mut (SessionId, u64)| {
            !awaited.values().any(|waiting| *waiting == (session_id, Cause { by_user: false, ask: Some(id) }))
        };
        for (session_id, id) in self.hooked_asks.extract_if(.., has_ended) {
            self.output.send(Output::HooksEnded(session_id, id));
        }
        if awaited.is_empty()
            && self.candidate.is_none()
            && let Some(posts) = self.idle_report.take()
        {
            self.output.send(Output::Progress(Progress::Idle(posts)));
        }
        self.awaited = awaited;
    }

    /// Whether views are shown unasked, and the config is watched and can be mended while dtui runs.
    fn has_screen(&self) -> bool {
        self.mode == Mode::Live && self.options.front_end == FrontEnd::Screen
    }

    fn change(&mut self, change: impl FnOnce(&mut World)) {
        change(&mut self.world.lock());
        self.changed = true;
    }

    fn save_stores(&mut self) {
        let saved = self.world.lock().save_stores();
        if let Err(error) = saved {
            self.notify(Level::Warning, format!("ctx.store is not saved: {error:#}"));
        }
    }

    fn next_serial(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }

    fn generations(&self) -> impl Iterator<Item = &Generation> {
        self.current
            .iter()
            .chain(self.candidate.iter().map(|candidate| &candidate.generation))
            .chain(&self.retired)
    }

    /// The generations that draw: the one on screen, and the one in its dry run.
    fn drawing(&mut self) -> impl Iterator<Item = &mut Generation> {
        self.current.iter_mut().chain(self.candidate.iter_mut().map(|candidate| &mut candidate.generation))
    }

    fn generations_mut(&mut self) -> impl Iterator<Item = &mut Generation> {
        let candidate = self.candidate.iter_mut().map(|candidate| &mut candidate.generation);
        self.current.iter_mut().chain(candidate).chain(&mut self.retired)
    }

    fn worker(&mut self, id: WorkerId) -> Option<&mut Handle> {
        let generation = self.generations_mut().find(|generation| generation.id == id.generation)?;
        generation.workers.get_mut(usize::from(id.index))
    }

    fn resume(&mut self, waiter: Waiter, outcome: CommandResult) {
        self.awaited.remove(&waiter);
        if let Some(worker) = self.worker(waiter.worker) {
            worker.send(Order::Resume(waiter.task, outcome));
        }
    }

    fn notify(&mut self, level: Level, text: String) {
        if let Some(session_id) = self.recent {
            self.tell(session_id, "notify", json!({ "text": text, "level": level }));
        }
    }

    /// Has the engine carry out a core command whose result nobody wants.
    fn tell(&mut self, session: SessionId, command: &str, args: Value) {
        let (ticket, command) = (self.next_serial(), command.to_owned());
        self.output.send(Output::Call { ticket, session, command, args, cause: Cause::default() });
    }

    /// Has the engine carry out a core command.
    fn call(&mut self, command: String, args: Value, context: Context, reply: Reply) {
        if self.mode != Mode::Live {
            return self.finish(&context, reply, Err("there is no agent or screen here".into()));
        }
        let ticket = self.next_serial();
        self.output.send(Output::Call {
            ticket,
            session: context.session_id,
            command,
            args,
            cause: context.cause,
        });
        self.tickets.insert(ticket, (context, reply));
    }
}
