//! What commands and loaders wait for: other commands, programs, files and the clock.

use std::path::Path;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::{Message, Supervisor, Timer, exec};
use crate::base::files;
use crate::script::problem::unknown;
use crate::script::worker::{CommandResult, CommandRun, Context, Effect, Exec, Reply, Waiter, WorkerId};
use crate::script::{Action, Binding, sources};

const MOST_PROGRAMS: usize = 32;
const SHORTEST_SLEEP: f64 = 0.01;
const SHORTEST_PERIOD: f64 = 0.1;
const YEAR: f64 = 365.0 * 24.0 * 3600.0;

/// What `ctx.every` has set.
pub struct Repeating {
    command: String,
    period: Duration,
    pub context: Context,
    /// The worker that has the last run, and how many orders it had been sent by then.
    last_run: Option<(WorkerId, u64)>,
}

fn duration(seconds: f64, shortest: f64) -> Duration {
    Duration::try_from_secs_f64(seconds.clamp(shortest, YEAR)).unwrap_or_default()
}

impl Supervisor {
    pub(super) fn perform(&mut self, waiter: Waiter, context: Context, effect: Effect) {
        let waiting_root = context.root.filter(|_| effect.is_slow());
        // A loader that sleeps is polling, and would never end.
        let polls = context.callers.is_empty() && matches!(effect, Effect::Sleep { .. });
        if !context.in_background && !polls {
            self.awaited.insert(waiter, (context.session_id, context.cause));
        }
        let outcome = match effect {
            Effect::Run { command, args } => {
                let binding = Binding::with(command, args.unwrap_or_default().into());
                self.dispatch(CommandRun { binding, event: None, context, reply: Reply::Caller(waiter) });
                None
            }
            Effect::Exec(program) => self.exec(waiter, &context, program).err().map(Err),
            Effect::Read { path } => Some(self.read(&context, &path)),
            Effect::Sleep { seconds } => {
                self.timers.push((Instant::now() + duration(seconds, SHORTEST_SLEEP), Timer::Sleep(waiter)));
                None
            }
            Effect::Every { seconds, command } => Some(self.every(context, seconds, command)),
        };
        outcome.into_iter().for_each(|outcome| self.resume(waiter, outcome));
        self.release_keys(waiting_root);
    }

    fn exec(&mut self, waiter: Waiter, context: &Context, mut program: Exec) -> Result<(), String> {
        let name = program.argv.first().ok_or("ctx.exec needs a program")?;
        context.plugin.as_ref().map_or(Ok(()), |plugin| plugin.need(&format!("exec:{name}")))?;
        // A variable such as `LD_PRELOAD` would make the program that was granted into any other.
        if let (Some(plugin), Some(_)) = (&context.plugin, &program.env) {
            return plugin.refuse("set a program's environment");
        }
        if self.programs.len() >= MOST_PROGRAMS {
            return Err(format!("{MOST_PROGRAMS} programs are already running"));
        }
        let workspace = self.world.lock().cwd(context.session_id);
        program.cwd = Some(workspace.join(self.options.paths.expand(&program.cwd.unwrap_or_default())));
        let (inbox, timeout) =
            (self.inbox.clone(), duration(program.timeout.unwrap_or(60.0), SHORTEST_SLEEP));
        let document = self.current.as_ref().and_then(|current| current.document());
        let hidden = exec::model_keys(document.iter().flat_map(|document| document.settings.agents.values()));
        let running = exec::start(program, hidden, timeout, move |outcome| {
            drop(inbox.send(Message::Exited(waiter, outcome)))
        });
        self.programs.insert(waiter, running.map_err(|error| error.to_string())?);
        Ok(())
    }

    fn read(&mut self, context: &Context, path: &Path) -> CommandResult {
        let workspace = self.world.lock().cwd(context.session_id);
        let mut whole = workspace.join(self.options.paths.expand(path));
        if let Some(plugin) = &context.plugin {
            whole = plugin.may_open(&whole, &workspace)?;
        }
        let content = sources::read(&whole).and_then(|content| content.ok_or("there is no such file".into()));
        content
            .map(|bytes| files::decode(&bytes).into())
            .map_err(|why| format!("cannot read {}: {why}", path.display()))
    }

    /// A timer names a command and holds no function, so it outlives a reload and is never set twice.
    fn every(&mut self, context: Context, seconds: Option<f64>, command: String) -> CommandResult {
        let document = self.current.as_ref().and_then(|current| current.document());
        if let Some(document) = document.filter(|document| !document.commands.contains_key(&command)) {
            return Err(unknown("command", &command, document.commands.keys().map(String::as_str)));
        }
        let owner = |context: &Context| {
            (context.session_id, context.plugin.as_ref().map(|plugin| plugin.name.clone()))
        };
        self.timers.retain(|(_, timer)| match timer {
            Timer::Every(set) => set.command != command || owner(&set.context) != owner(&context),
            _ => true,
        });
        if let Some(period) = seconds.map(|seconds| duration(seconds, SHORTEST_PERIOD)) {
            let context =
                Context { plugin: context.plugin, in_background: true, ..Context::new(context.session_id) };
            let repeating = Repeating { command, period, context, last_run: None };
            self.timers.push((Instant::now() + period, Timer::Every(repeating)));
        }
        Ok(Value::Bool(true))
    }

    /// The timer ends with its session, its command, or the plugin that set it, whose grants may have changed.
    pub(super) fn repeat(&mut self, mut timer: Repeating) {
        let Some(current) = &self.current else { return };
        let (generation, Some(assembled)) = (current.id, current.assembled.clone()) else { return };
        if let Some(setter) = &mut timer.context.plugin {
            let Some(plugin) = assembled.plugins.iter().find(|plugin| plugin.name == setter.name) else {
                return;
            };
            *setter = plugin.clone();
        }
        let (document, binding) = (&assembled.document, Binding::new(&timer.command));
        let is_open = self.world.lock().journals.contains_key(&timer.context.session_id);
        if !is_open || !document.commands.contains_key(&timer.command) {
            return;
        }
        // Runs that take longer than their period would pile up ahead of every view and key.
        let is_behind = timer.last_run.is_some_and(|(id, sent)| {
            self.worker(id).is_some_and(|worker| worker.busy() && worker.handled < sent)
        });
        if !is_behind {
            let action = document.commands.get(&document.resolve(&binding).command).map(|found| &found.run);
            self.dispatch(CommandRun {
                binding,
                event: None,
                context: timer.context.clone(),
                reply: Reply::User,
            });
            if let Some(Action::Lua(function)) = action {
                let id = WorkerId { generation, index: function.worker };
                timer.last_run = self.worker(id).map(|worker| (id, worker.sent));
            }
        }
        self.timers.push((Instant::now() + timer.period, Timer::Every(timer)));
    }
}
