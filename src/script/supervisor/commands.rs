//! Where a command goes, whether a key, a hook, a timer or another command asked for it.

use serde_json::{Value, json};

use super::effects::Effects;
use super::protocol::Mode;
use super::timers::{Repeating, Timer};
use super::{Supervisor, resolve};
use crate::harness::{SessionId, exposure};
use crate::script::data::Function;
use crate::script::worker::{CommandRun, Context, Effect, Order, Payload, Reply, Waiter, WorkerId};
use crate::script::world::Cell;
use crate::script::{Action, Binding, Cause, Invocation};
use crate::tr;

impl Supervisor {
    pub(super) fn invoke(&mut self, Invocation { session: session_id, binding, panel, cause }: Invocation) {
        self.engine.recent = Some(session_id);
        let root = self.engine.hold_keys();
        let context = Context { panel, cause, root: Some(root), ..Context::new(session_id) };
        self.dispatch(CommandRun { binding, event: None, context, reply: Reply::User });
    }

    pub(super) fn fire(&mut self, session_id: SessionId, hook: &'static str, event: Payload) {
        let Some(document) = self.workers.assembled().map(|assembled| &assembled.document).cloned() else {
            return self.early.push((session_id, hook, event));
        };
        let context = match event {
            Payload::Record(_) => Context::new(session_id),
            Payload::Approval(ask, _) | Payload::Question(ask) => {
                Context { cause: Cause { by_user: false, ask: Some(ask) }, ..Context::new(session_id) }
            }
            Payload::Plain(_) => Context { in_background: true, ..Context::new(session_id) },
        };
        for binding in document.on.get(hook).into_iter().flat_map(|named| named.values()).cloned() {
            let (event, context) = (Some(event.clone()), context.clone());
            self.dispatch(CommandRun { binding, event, context, reply: Reply::User });
        }
    }

    pub(super) fn complete(&mut self, session_id: SessionId, command: String) {
        let document = self.workers.assembled().map(|assembled| &assembled.document);
        let Some(function) = document.and_then(|document| document.commands.get(&command)?.complete) else {
            return;
        };
        let (binding, context) = (Binding::new(&command), Context::new(session_id));
        self.start(CommandRun { binding, event: None, context, reply: Reply::Offer(command) }, function);
    }

    fn dispatch(&mut self, mut run: CommandRun) {
        let assembled = self.workers.assembled().ok_or_else(|| "the config is still loading".to_owned());
        match assembled.and_then(|assembled| resolve::action(&self.options, assembled, &mut run)) {
            Ok(Action::Lua(function)) => self.start(run, function),
            Ok(Action::Supervisor) => self.carry_out(run),
            Ok(_) => {
                let root = if matches!(run.reply, Reply::Caller(_)) { None } else { run.context.root };
                self.engine.call(&mut self.workers, run);
                self.engine.release_keys(root);
            }
            Err(reason) => self.engine.finish(&mut self.workers, &run.context, run.reply, Err(reason)),
        }
    }

    fn start(&mut self, run: CommandRun, function: Function) {
        let workers = self.workers.current.iter_mut().flat_map(|current| &mut current.workers);
        match workers.into_iter().nth(function.worker.into()).filter(|worker| !worker.lost) {
            Some(worker) => worker.send(Order::Run(Box::new(run), function)),
            None => {
                let reason = tr!("Lua is being restarted; try again");
                self.engine.finish(&mut self.workers, &run.context, run.reply, Err(reason));
            }
        }
    }

    fn carry_out(&mut self, run: CommandRun) {
        let CommandRun { binding: Binding { command, args }, context, reply, .. } = run;
        let outcome = match command.as_str() {
            "preference.set" => match self.reloader.wanted.choose(&args) {
                Ok(()) => {
                    self.reloader.wanted.waiting.push((context, reply));
                    return self.reloader.want(&mut self.workers);
                }
                Err(reason) => Err(reason),
            },
            "config.reload" => return self.reloader.reload(&mut self.workers, Some((context, reply))),
            "config.changes" => Ok(json!(exposure::changes(&self.options.paths))),
            "config.trust" => {
                let files = serde_json::from_value(args["files"].clone()).map_err(anyhow::Error::from);
                match files.and_then(|files| exposure::trust(&self.options.paths, files)) {
                    Ok(()) => return self.reloader.reload(&mut self.workers, Some((context, reply))),
                    Err(error) => Err(format!("{error:#}")),
                }
            }
            "workspace.contains" => {
                let workspace = self.workers.world.lock().cwd(context.session_id);
                let path = args["path"].as_str().ok_or_else(|| "workspace.contains needs a path".to_owned());
                let folder = workspace.join(args["folder"].as_str().unwrap_or("."));
                path.map(|path| exposure::reaches(&folder, &workspace.join(path)).into())
            }
            "project.trust" => match self.trust_project() {
                Ok(()) => return self.reloader.reload(&mut self.workers, Some((context, reply))),
                Err(error) => Err(format!("{error:#}")),
            },
            _ => match args["name"].as_str().or(context.panel.as_ref().map(|(name, _)| name.as_str())) {
                Some(name) => {
                    self.workers
                        .change(|world| world.touch(Cell::Refresh(context.session_id, name.to_owned())));
                    Ok(Value::Null)
                }
                None => Err("there is no panel to refresh".into()),
            },
        };
        self.engine.finish(&mut self.workers, &context, reply, outcome);
    }

    fn trust_project(&mut self) -> anyhow::Result<()> {
        let assembled = self.workers.assembled();
        let project =
            assembled.map(|assembled| &assembled.project).filter(|project| project.waiting().is_some());
        project
            .ok_or_else(|| anyhow::anyhow!("no project is waiting to be trusted"))?
            .trust(&self.options.paths)
    }

    /// Asks once for each content that the project's files have.
    pub(super) fn ask_about_project(&mut self) {
        let assembled = self.workers.assembled().cloned();
        let Some((assembled, session_id)) =
            assembled.zip(self.engine.recent).filter(|_| self.mode == Mode::Live)
        else {
            return;
        };
        let project = &assembled.project;
        if let Some(folder) = project.waiting().filter(|_| self.asked_about != project.grant) {
            self.asked_about = project.grant.clone();
            let event = Payload::Plain(json!({ "folder": folder.to_string_lossy() }));
            self.fire(session_id, "project.untrusted", event);
        }
    }

    pub(super) fn perform(&mut self, waiter: Waiter, context: Context, effect: Effect) {
        let waiting_root = context.root.filter(|_| effect.is_slow());
        // A loader that sleeps is polling, and would never end.
        let polls = context.callers.is_empty() && matches!(effect, Effect::Sleep { .. });
        if !context.in_background && !polls {
            self.workers.awaited.insert(waiter, (context.session_id, context.cause));
        }
        let outcome = match effect {
            Effect::Run { command, args } => {
                let binding = Binding::with(command, args.unwrap_or_default().into());
                self.dispatch(CommandRun { binding, event: None, context, reply: Reply::Caller(waiter) });
                None
            }
            Effect::Exec(program) => {
                let started = self.effects.exec(&self.workers, waiter, &context, program);
                self.report_programs();
                started.err().map(Err)
            }
            Effect::Read { path } => Some(self.effects.read(&self.workers, &context, &path)),
            Effect::Sleep { seconds } => {
                Effects::sleep(&mut self.timers, waiter, seconds);
                None
            }
            Effect::Every { seconds, command } => {
                Some(Effects::every(&self.workers, &mut self.timers, context, seconds, command))
            }
        };
        outcome.into_iter().for_each(|outcome| self.workers.resume(waiter, outcome));
        self.engine.release_keys(waiting_root);
    }

    /// The timer ends with its session, its command, or the plugin that set it, whose grants may have changed.
    pub(super) fn repeat(&mut self, mut timer: Repeating) {
        let Some(current) = &self.workers.current else { return };
        let (generation, Some(assembled)) = (current.id, current.assembled.clone()) else { return };
        if let Some(setter) = &mut timer.context.plugin {
            let Some(plugin) = assembled.plugins.iter().find(|plugin| plugin.name == setter.name) else {
                return;
            };
            *setter = plugin.clone();
        }
        let (document, binding) = (&assembled.document, Binding::new(&timer.command));
        let is_open = self.workers.world.lock().journals.contains_key(&timer.context.session_id);
        if !is_open || !document.commands.contains_key(&timer.command) {
            return;
        }
        // Runs that take longer than their period would pile up ahead of every view and key.
        let is_behind = timer.last_run.is_some_and(|(id, sent)| {
            self.workers.worker(id).is_some_and(|worker| worker.busy() && worker.handled < sent)
        });
        if !is_behind {
            let action = document.commands.get(&document.resolve(&binding).command).map(|found| &found.run);
            let context = timer.context.clone();
            self.dispatch(CommandRun { binding, event: None, context, reply: Reply::User });
            if let Some(Action::Lua(function)) = action {
                let id = WorkerId { generation, index: function.worker };
                timer.last_run = self.workers.worker(id).map(|worker| (id, worker.sent));
            }
        }
        self.timers.set(timer.period, Timer::Every(timer.into()));
    }
}
