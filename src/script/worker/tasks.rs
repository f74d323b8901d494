//! Commands and loaders, each a coroutine that yields its effects to the supervisor.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use mlua::{Error, IntoLuaMulti, Thread, Value};
use serde_json::json;

use super::context::{Reads, Role, Scope};
use super::protocol::{CommandResult, CommandRun, Context, Effect, Payload, Reply, Report, Waiter};
use super::runner::Runner;
use super::shown::{Loader, ShownViews};
use crate::harness::SessionId;
use crate::script::data::Function;
use crate::script::problem::key_path;
use crate::script::vm::convert::to_json;
use crate::script::vm::handles::{from_approval, from_record};
use crate::script::vm::json::from_json;
use crate::script::world::Cell;
use crate::script::{Props, View};

const MOST_TASKS: usize = 1000;
/// A loop that calls `ctx` gets a fresh time budget on every turn, so its turns are counted instead.
const MOST_QUICK_EFFECTS: u32 = 2000;
const MOST_STARTS_A_SECOND: u32 = 200;

pub struct Task {
    label: String,
    function: Function,
    /// `None` until it starts.
    thread: Option<Thread>,
    scope: Scope,
    context: Context,
    /// `None` for a loader.
    reply: Option<Reply>,
    quick_effects: u32,
}

enum Step {
    Waits(Effect),
    Ended(CommandResult),
}

#[derive(Default)]
pub struct Tasks {
    pub waiting: HashMap<u64, Task>,
    next_task: u64,
}

impl Tasks {
    pub fn start_command(
        &mut self,
        runner: &Runner,
        views: &mut ShownViews,
        run: CommandRun,
        function: Function,
    ) {
        let CommandRun { binding, event, mut context, reply } = run;
        if self.waiting.len() >= MOST_TASKS {
            return runner.report(Report::Finished(
                context,
                reply,
                Err(format!("{MOST_TASKS} commands are already waiting")),
            ));
        }
        let mut scope = Scope::new(Role::Command, context.session_id, None);
        (scope.args, scope.caller) = (binding.args, context.plugin.clone());
        let plugin = runner.host.plugin.as_deref();
        // What is typed into someone else's panel, which may be a credential, is not a plugin's to see.
        context.panel.take_if(|(name, _)| {
            plugin.is_some()
                && !runner.assembled.document.panels.get(name).is_some_and(|panel| runner.vm.owns(panel.view))
        });
        if let Some((name, props)) = context.panel.clone() {
            let key = (context.session_id, View::Panel(name));
            scope.selection =
                views.get(&key).map(|shown| shown.item(props.selection.as_deref())).unwrap_or_default();
            (scope.view, scope.props) = (Some(key.1), Some(Props::Panel(props)));
        }
        scope.event = match event.filter(|_| plugin.is_none_or(|plugin| plugin.has("events"))) {
            Some(Payload::Record(record)) => from_record(&runner.vm.lua, &record).unwrap_or_default(),
            Some(Payload::Approval(id, approval)) => {
                from_approval(&runner.vm.lua, id, &approval).unwrap_or_default()
            }
            Some(Payload::Question(id)) => {
                from_json(&runner.vm.lua, &json!({ "id": id })).unwrap_or_default()
            }
            Some(Payload::Plain(event)) => from_json(&runner.vm.lua, &event).unwrap_or_default(),
            None => Value::Nil,
        };
        let label = match reply {
            Reply::Filter(_) => binding.command.clone(),
            _ => key_path(&["commands", &binding.command]),
        };
        context.callers.push(binding.command);
        let task = self.add_task(runner, label, function, scope, context, Some(reply));
        self.resume(runner, views, task, Ok(().into()));
    }

    fn add_task(
        &mut self,
        runner: &Runner,
        label: String,
        function: Function,
        scope: Scope,
        mut context: Context,
        reply: Option<Reply>,
    ) -> u64 {
        context.plugin = context.plugin.or(runner.host.plugin.clone());
        self.next_task += 1;
        self.waiting.insert(
            self.next_task,
            Task { label, function, thread: None, scope, context, reply, quick_effects: 0 },
        );
        self.next_task
    }

    /// Starts the view's loaders that have not run, or whose result is out of date. Says whether any were.
    pub fn start_loaders(
        &mut self,
        runner: &Runner,
        views: &mut ShownViews,
        key: &(SessionId, View),
    ) -> bool {
        let (assembled, (session_id, view)) = (runner.assembled.clone(), key);
        let (section, owner, loaders) = match view {
            View::Panel(name) => {
                ("panels", name, assembled.document.panels.get(name).map(|panel| &panel.load))
            }
            View::Segment(name) => {
                ("status", name, assembled.document.status.get(name).map(|segment| &segment.load))
            }
            View::Card(_) => return false,
        };
        let mut started = false;
        for (name, function) in loaders.into_iter().flatten() {
            let Some(shown) = views.get_mut(key) else { break };
            let mut world = runner.host.world.lock();
            let previous = shown.loaders.get(name);
            if previous.is_some_and(|loader| !loader.reads.outdated(&world)) {
                continue;
            }
            let recent = previous
                .map(|loader| loader.starts)
                .filter(|(_, since)| since.elapsed() < Duration::from_secs(1));
            let (count, since) = recent.unwrap_or((0, Instant::now()));
            let mut loader = Loader { task: None, reads: Reads::default(), starts: (count + 1, since) };
            loader.reads.note(&world, Cell::Refresh(*session_id, owner.clone()));
            let outcome = Cell::Outcome(*session_id, view.clone(), name.clone());
            let restless = count >= MOST_STARTS_A_SECOND;
            match previous {
                Some(_) if restless => world.set(outcome, "its loader keeps setting itself off".into()),
                Some(_) => world.set(outcome, ().into()),
                // After a reload, the last generation's result stands until there is a newer.
                None => {}
            }
            drop(world);

            let superseded = previous.and_then(|loader| loader.task);
            loader.task = (!restless).then_some(self.next_task + 1);
            shown.loaders.insert(name.clone(), loader);
            superseded.into_iter().for_each(|task| self.cancel(runner, task));
            started = true;
            if !restless {
                let scope = Scope::new(Role::Loader(name.clone()), *session_id, Some(view.clone()));
                let task = self.add_task(
                    runner,
                    key_path(&[section, owner, "load", name]),
                    *function,
                    scope,
                    Context::new(*session_id),
                    None,
                );
                self.resume(runner, views, task, Ok(().into()));
            }
        }
        started
    }

    pub fn cancel(&mut self, runner: &Runner, task: u64) {
        if self.waiting.remove(&task).is_some() {
            runner.report(Report::Cancelled(Waiter { worker: runner.id, task }));
        }
    }

    /// A loader's reads are kept with its view, where changes are noted, and lent to it while it runs.
    fn swap_reads(views: &mut ShownViews, scope: &mut Scope) {
        let (Role::Loader(name), Some(view)) = (&scope.role, &scope.view) else { return };
        let Some(shown) = views.get_mut(&(scope.session_id, view.clone())) else { return };
        (scope.props, scope.selection) = (shown.props.clone(), shown.selection());
        shown
            .loaders
            .get_mut(name)
            .into_iter()
            .for_each(|loader| std::mem::swap(&mut loader.reads, &mut scope.reads));
    }

    pub fn resume(&mut self, runner: &Runner, views: &mut ShownViews, id: u64, outcome: CommandResult) {
        let Some(mut task) = self.waiting.remove(&id) else { return };
        Self::swap_reads(views, &mut task.scope);
        let step;
        (step, task.scope) = runner.host.within(task.scope, || {
            runner.call(&task.label, task.function, |function| {
                let step = Self::step(runner, function, &mut task.thread, outcome)?;
                runner.host.keep_changes()?;
                let slow = matches!(&step, Step::Waits(effect) if effect.is_slow());
                task.quick_effects = if slow { 0 } else { task.quick_effects + 1 };
                match task.quick_effects > MOST_QUICK_EFFECTS {
                    true => Err(Error::runtime(format!(
                        "stopped after {MOST_QUICK_EFFECTS} calls; is this an endless loop?"
                    ))),
                    false => Ok(step),
                }
            })
        });
        if let Ok(Step::Waits(Effect::Run { command, args: Some(args) })) = &step
            && let Some(method) = args.get("method").and_then(|method| method.as_str())
            && command == "agent.request"
        {
            task.scope
                .reads
                .note(&runner.host.world.lock(), Cell::Stale(task.scope.session_id, method.to_owned()));
        }
        Self::swap_reads(views, &mut task.scope);

        let outcome = match step {
            Ok(Step::Waits(effect)) => {
                runner.report(Report::Effect(
                    Waiter { worker: runner.id, task: id },
                    task.context.clone(),
                    effect,
                ));
                self.waiting.insert(id, task);
                return;
            }
            Ok(Step::Ended(outcome)) => outcome,
            Err(problem) => Err(problem.to_string()),
        };
        match task.reply {
            Some(reply) => runner.report(Report::Finished(task.context, reply, outcome)),
            None => runner.host.loaded(&task.scope, outcome),
        }
    }

    fn step(
        runner: &Runner,
        function: &mlua::Function,
        thread: &mut Option<Thread>,
        outcome: CommandResult,
    ) -> mlua::Result<Step> {
        let lua = &runner.vm.lua;
        let arguments = match (&thread, outcome) {
            (None, _) => (&runner.ctx).into_lua_multi(lua)?,
            (_, Ok(value)) => from_json(lua, &value)?.into_lua_multi(lua)?,
            (_, Err(reason)) => (Value::Nil, reason).into_lua_multi(lua)?,
        };
        let thread = match thread {
            Some(thread) => thread,
            None => thread.insert(lua.create_thread(function.clone())?),
        };
        let (value, reason): (Value, Value) = thread.resume(arguments)?;
        if thread.is_resumable() {
            let effect = serde_json::from_value(to_json(&value)?);
            return effect
                .map(Step::Waits)
                .map_err(|error| Error::runtime(format!("a call of ctx is malformed: {error}")));
        }
        Ok(Step::Ended(match (&value, reason.as_string()) {
            (Value::Nil | Value::Boolean(false), Some(reason)) => Err(reason.to_string_lossy()),
            _ => Ok(to_json(&value)?),
        }))
    }
}
