//! Where a command goes, whether a key, a hook, a timer or another command asked for it.

use serde_json::{Value, json};

use super::Supervisor;
use crate::harness::{SessionId, exposure};
use crate::log::Level;
use crate::script::data::Function;
use crate::script::load::DEEPEST_CALL;
use crate::script::problem::unknown;
use crate::script::worker::{CommandResult, CommandRun, Context, Order, Payload, Reply};
use crate::script::world::Cell;
use crate::script::{Action, Binding, Cause, Invocation, Output, Progress};
use crate::tr;

impl Supervisor {
    pub(super) fn invoke(&mut self, Invocation { session: session_id, binding, panel, cause }: Invocation) {
        self.recent = Some(session_id);
        let root = self.next_serial();
        self.holding_keys.insert(root);
        let context = Context { panel, cause, root: Some(root), ..Context::new(session_id) };
        self.dispatch(CommandRun { binding, event: None, context, reply: Reply::User });
    }

    pub(super) fn fire(&mut self, session_id: SessionId, hook: &'static str, event: Payload) {
        let Some(document) = self.current.as_ref().and_then(|current| current.document()).cloned() else {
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
            self.dispatch(CommandRun {
                binding,
                event: Some(event.clone()),
                context: context.clone(),
                reply: Reply::User,
            });
        }
    }

    pub(super) fn complete(&mut self, session_id: SessionId, command: String) {
        let document = self.current.as_ref().and_then(|current| current.document());
        let Some(function) = document.and_then(|document| document.commands.get(&command)?.complete) else {
            return;
        };
        let (binding, context) = (Binding::new(&command), Context::new(session_id));
        self.start(CommandRun { binding, event: None, context, reply: Reply::Offer(command) }, function);
    }

    pub(super) fn dispatch(&mut self, mut run: CommandRun) {
        match self.action(&mut run) {
            Ok(Action::Lua(function)) => self.start(run, function),
            Ok(Action::Supervisor) => self.carry_out(run),
            Ok(_) => {
                let root = if matches!(run.reply, Reply::Caller(_)) { None } else { run.context.root };
                self.call(run.binding.command, run.binding.args, run.context, run.reply);
                self.release_keys(root);
            }
            Err(reason) => self.finish(&run.context, run.reply, Err(reason)),
        }
    }

    /// Resolves the run's binding, and checks that whoever asked may have it.
    fn action(&self, run: &mut CommandRun) -> Result<Action, String> {
        let assembled = self.current.as_ref().and_then(|current| current.assembled.as_ref());
        let assembled = assembled.ok_or("the config is still loading")?;
        let (document, context) = (&assembled.document, &run.context);
        if context.callers.len() >= DEEPEST_CALL {
            return Err(format!("commands run each other more than {DEEPEST_CALL} deep"));
        }
        run.binding = document.resolve(&run.binding);
        let name = &run.binding.command;
        let core = self.options.core.iter().any(|core| core.name == name);
        let action = match document.commands.get(name) {
            // This is how a command that replaces a built-in one reaches the original.
            _ if core && context.callers.contains(name) => Action::Core,
            Some(command) => command.run.clone(),
            None if core => Action::Core,
            None => return Err(unknown("command", name, document.commands.keys().map(String::as_str))),
        };
        let Some(plugin) = &context.plugin else { return Ok(action) };
        if let (Action::Lua(function), false) = (&action, core) {
            let owner = function.worker.checked_sub(1).and_then(|at| assembled.plugins.get(usize::from(at)));
            // The user's own functions have `io` and `os`, which no grant can fence in.
            let allowed = function.shipped && function.worker == 0
                || owner.is_some_and(|owner| owner.name == plugin.name);
            return if allowed { Ok(action) } else { plugin.refuse(format_args!("run {name:?}")) };
        }
        // Opening a panel takes the keyboard, which a hook or a timer could do at an approval, and an
        // `on_close` without end.
        let closing = |first: &String| {
            document
                .panels
                .values()
                .filter_map(|panel| panel.on_close.as_ref())
                .any(|on| on.command == *first)
        };
        let invited = context.root.is_some() && !context.callers.first().is_some_and(closing);
        if matches!(name.as_str(), "panel.open" | "panel.toggle") && !invited {
            return plugin.refuse("take the keyboard unasked");
        }
        plugin.may_call(&mut run.binding, document)?;
        Ok(if core { Action::Core } else { action })
    }

    fn start(&mut self, run: CommandRun, function: Function) {
        let workers = self.current.iter_mut().flat_map(|current| &mut current.workers);
        match workers.into_iter().nth(function.worker.into()).filter(|worker| !worker.lost) {
            Some(worker) => worker.send(Order::Run(Box::new(run), function)),
            None => self.finish(&run.context, run.reply, Err(tr!("Lua is being restarted; try again"))),
        }
    }

    fn carry_out(&mut self, run: CommandRun) {
        let CommandRun { binding: Binding { command, args }, context, reply, .. } = run;
        let outcome = match command.as_str() {
            "preference.set" => return self.choose(&args, context, reply),
            "config.reload" => return self.reload(Some((context, reply))),
            "config.changes" => Ok(json!(exposure::changes(&self.options.paths))),
            "config.trust" => {
                let files = serde_json::from_value(args["files"].clone()).map_err(anyhow::Error::from);
                match files.and_then(|files| exposure::trust(&self.options.paths, files)) {
                    Ok(()) => return self.reload(Some((context, reply))),
                    Err(error) => Err(format!("{error:#}")),
                }
            }
            "workspace.contains" => {
                let workspace = self.world.lock().cwd(context.session_id);
                let path = args["path"].as_str().ok_or_else(|| "workspace.contains needs a path".to_owned());
                path.map(|path| exposure::reaches(&workspace, &workspace.join(path)).into())
            }
            "project.trust" => match self.trust_project() {
                Ok(()) => return self.reload(Some((context, reply))),
                Err(error) => Err(format!("{error:#}")),
            },
            _ => match args["name"].as_str().or(context.panel.as_ref().map(|(name, _)| name.as_str())) {
                Some(name) => {
                    self.change(|world| world.touch(Cell::Refresh(context.session_id, name.to_owned())));
                    Ok(Value::Null)
                }
                None => Err("there is no panel to refresh".into()),
            },
        };
        self.finish(&context, reply, outcome);
    }

    pub(super) fn finish(&mut self, context: &Context, reply: Reply, outcome: CommandResult) {
        match (reply, outcome) {
            (Reply::Caller(waiter), outcome) => return self.resume(waiter, outcome),
            (Reply::Offer(command), outcome) => {
                let items = outcome.ok().filter(Value::is_array).unwrap_or(json!([]));
                self.tell(
                    context.session_id,
                    "completion.offer",
                    json!({ "command": command, "items": items }),
                );
            }
            (Reply::User, Err(reason)) => {
                let signed = context.plugin.as_ref().filter(|plugin| !reason.contains(&plugin.name));
                let text = signed.map_or(reason.clone(), |plugin| format!("{}: {reason}", plugin.name));
                if context.cause.by_user {
                    self.output.send(Output::Failed(text));
                } else {
                    self.tell(context.session_id, "notify", json!({ "text": text, "level": Level::Error }));
                }
            }
            (Reply::User, Ok(_)) => {}
        }
        self.release_keys(context.root);
    }

    /// Lets the screen release the keys that it held for a run.
    pub(super) fn release_keys(&mut self, root: Option<u64>) {
        if root.is_some_and(|root| self.holding_keys.remove(&root)) {
            self.output.send(Output::Progress(Progress::Started));
        }
    }
}
