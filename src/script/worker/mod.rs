//! A thread with one Lua state, which draws the views and runs the commands that the state defines.

mod context;
mod protocol;
mod runner;
mod shown;
mod tasks;
mod views;

use std::rc::Rc;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};

use context::Host;
pub use protocol::*;
use runner::Runner;
use tasks::Tasks;
use views::Views;

use super::attempt::Attempt;
use super::data::{Data, Layer, Source};
use super::load::trust::Project;
use super::load::{self, Assembled};
use super::plugins::Plugin;

use super::vm::{CHECK_EVERY, Folders, Heartbeat, Vm, Watchdog};
use super::{Options, Problem, View, world};
use crate::base::Sink;
use crate::base::memory::Reclaim;

/// Lua allows 200 nested calls through C, and each may pass through Rust. Untouched pages cost nothing.
const STACK: usize = 16 << 20;

pub const STUCK: &str = "it did not return, and could not be interrupted";

/// A generation's document, and the workers of its plugins.
pub type Assembly = Result<(Arc<Assembled>, Vec<Handle>), Vec<Problem>>;

/// What every worker of a generation starts with.
#[derive(Clone)]
pub struct Setup {
    pub generation: u64,
    pub attempt: Attempt,
    pub world: world::Shared,
    pub assembled: Sink<Assembly>,
    pub reports: Sink<(WorkerId, Report)>,
}

/// Starts the worker that loads the document. It answers through `Setup::assembled`.
pub fn start(setup: Setup) -> Handle {
    spawn(move |heartbeat, orders| {
        let (attempt, mut plugins) = (&setup.attempt, Vec::new());
        let (options, personal) = (&attempt.options, attempt.personal());
        let project = match options.clean {
            true => Project::default(),
            false => Project::inspect(&options.paths, &options.cwd, &attempt.sources),
        };
        let user = personal.then(|| options.paths.config.clone());
        let folders =
            Folders { user, project: project.active().filter(|_| personal).map(Into::into), plugin: None };
        let report = |result| setup.assembled.send(result);
        let vm = match setup.vm(0, folders, heartbeat) {
            Ok(vm) => vm,
            Err(problem) => return report(Err(vec![problem])),
        };
        let mut start_plugins = |wanted: &[Arc<Plugin>]| {
            let started = wanted
                .iter()
                .zip(1..)
                .map(|(plugin, index)| start_plugin(setup.clone(), index, plugin.clone()));
            let (handles, layers): (Vec<_>, Vec<_>) = started.unzip();
            let waits = wanted.iter().zip(&handles).zip(layers);
            let layers = waits
                .map(|((plugin, handle), layer)| await_plugin(plugin, handle, &layer, vm.heartbeat()))
                .collect();
            plugins = handles;
            layers
        };
        let assembled = load::assemble(&vm, attempt, project, &mut start_plugins);
        report(assembled.map(|assembled| (Arc::new(assembled), plugins)));
        Worker::serve(setup, 0, vm, &orders);
    })
}

/// What a plugin's `init.lua` returns, outside any generation.
pub fn peek(options: &Options, plugin: Plugin) -> Result<Data, Problem> {
    let (attempt, plugin) =
        (Attempt::new(Arc::new(Options { clean: true, ..options.clone() })), Arc::new(plugin));
    let setup = Setup {
        generation: 0,
        attempt,
        world: Default::default(),
        assembled: Sink::new(drop),
        reports: Sink::new(drop),
    };
    let (handle, layer) = start_plugin(setup, 1, plugin.clone());
    await_plugin(&plugin, &handle, &layer, &Heartbeat::default())
}

fn start_plugin(setup: Setup, index: u8, plugin: Arc<Plugin>) -> (Handle, Receiver<Result<Data, Problem>>) {
    let (sender, layer) = mpsc::channel();
    let handle = spawn(move |heartbeat, orders| {
        let folders =
            Folders { plugin: Some((plugin.name.clone(), plugin.root.clone())), ..Folders::default() };
        let vm = match setup.vm(index, folders, heartbeat) {
            Ok(vm) => vm,
            Err(problem) => return drop(sender.send(Err(problem))),
        };
        let Some(init) = vm.modules.init(Layer::Plugin) else {
            return drop(sender.send(Err(Problem::new(&plugin.origin(), &[], "there is no such file"))));
        };
        drop(sender.send(vm.evaluate(&init, &plugin.origin())));
        Worker::serve(setup, index, vm, &orders);
    });
    (handle, layer)
}

/// Keeps `own` beating meanwhile, so that the blame for a plugin that hangs falls on the plugin.
fn await_plugin(
    plugin: &Plugin,
    handle: &Handle,
    layer: &Receiver<Result<Data, Problem>>,
    own: &Heartbeat,
) -> Result<Data, Problem> {
    let mut watchdog = Watchdog::default();
    loop {
        own.beat();
        match layer.recv_timeout(CHECK_EVERY) {
            Ok(layer) => return layer,
            Err(_) if watchdog.is_lost(&handle.heartbeat) => {
                return Err(Problem::new(&plugin.origin(), &[], STUCK));
            }
            Err(_) => {}
        }
    }
}

fn spawn(body: impl FnOnce(Arc<Heartbeat>, Receiver<Order>) + Send + 'static) -> Handle {
    let (orders, inbox) = mpsc::channel();
    let heartbeat = Arc::new(Heartbeat::default());
    let own = heartbeat.clone();
    let work = move || {
        let _reclaim = Reclaim;
        body(own, inbox);
    };
    // A thread that cannot start has no heartbeat, and is reported as any silent one is.
    drop(std::thread::Builder::new().name("lua".into()).stack_size(STACK).spawn(work));
    Handle::new(orders, heartbeat)
}

impl Setup {
    fn vm(&self, index: u8, folders: Folders, heartbeat: Arc<Heartbeat>) -> Result<Vm, Problem> {
        let vm = Vm::new(index, folders, self.attempt.sources.clone(), self.world.clone(), heartbeat);
        vm.map_err(|error| cannot_start(&error))
    }
}

fn cannot_start(error: &mlua::Error) -> Problem {
    Problem::new(&Source::of(Layer::Stock, "dtui:runtime"), &[], format!("cannot start Lua: {error}"))
}

struct Worker {
    views: Views,
    tasks: Tasks,
    runner: Runner,
}

impl Worker {
    fn serve(setup: Setup, index: u8, vm: Vm, orders: &Receiver<Order>) {
        let Ok(Order::Begin(assembled)) = orders.recv() else { return };
        let Setup { generation, world, reports, .. } = setup;
        let id = WorkerId { generation, index };
        let plugin = index.checked_sub(1).and_then(|at| assembled.plugins.get(usize::from(at))).cloned();
        let host = Rc::new(Host::new(world, assembled.clone(), plugin));
        let ctx = host.context(&vm).unwrap_or_else(|error| {
            reports.send((id, Report::Fault(cannot_start(&error))));
            mlua::Nil
        });
        let banned = assembled.banned.clone();
        let runner = Runner { id, host, ctx, assembled, reports, banned, vm };
        let mut worker = Self { views: Views::default(), tasks: Tasks::default(), runner };

        let mut handled = 1;
        loop {
            // Draining first merges requests: a view that was asked for ten times is drawn once.
            for order in orders.try_iter().take(1000) {
                handled += 1;
                worker.obey(order);
            }
            let Self { views, tasks, runner } = &mut worker;
            views.reconcile(runner, tasks);
            let (tasks, wrote, overruns) =
                (tasks.waiting.len(), runner.host.wrote.take(), runner.vm.overruns.get());
            runner.report(Report::Idle { handled, tasks, wrote, overruns });
            let Ok(order) = orders.recv() else { return };
            handled += 1;
            worker.obey(order);
        }
    }

    fn obey(&mut self, order: Order) {
        let Self { views, tasks, runner } = self;
        runner.vm.heartbeat().beat();
        match order {
            Order::Begin(_) | Order::Wake => {}
            Order::Live => {
                views.live = true;
                runner.vm.collect_garbage();
            }
            Order::Retire => {
                views.folds.clear();
                views.drop_views(runner, tasks, |_, _| true);
            }
            Order::Show(session_id, view, props) => views.show(session_id, view, props),
            Order::Hide(session_id, view) => {
                views.drop_views(runner, tasks, |at, shown| at == session_id && *shown == view);
                if !matches!(view, View::Card(_)) {
                    runner.host.world.lock().forget_view(session_id, &view);
                }
            }
            Order::Close(session_id) => {
                views.folds.retain(|(at, _), _| *at != session_id);
                views.drop_views(runner, tasks, |at, _| at == session_id);
            }
            Order::Run(run, function) => tasks.start_command(runner, &mut views.shown, *run, function),
            Order::Resume(task, result) => tasks.resume(runner, &mut views.shown, task, result),
        }
    }
}
