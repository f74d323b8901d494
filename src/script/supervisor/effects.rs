//! What commands and loaders wait for: programs, files and the clock.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::time::Duration;

use serde_json::Value;

use super::exec;
use super::protocol::Message;
use super::timers::{Repeating, Timer, Timers};
use super::workers::Workers;
use crate::base::files;
use crate::script::problem::unknown;
use crate::script::worker::{CommandResult, Context, Exec, Waiter};
use crate::script::{Options, sources};

const MOST_PROGRAMS: usize = 32;
const SHORTEST_SLEEP: f64 = 0.01;
const SHORTEST_PERIOD: f64 = 0.1;
const YEAR: f64 = 365.0 * 24.0 * 3600.0;

fn duration(seconds: f64, shortest: f64) -> Duration {
    Duration::try_from_secs_f64(seconds.clamp(shortest, YEAR)).unwrap_or_default()
}

pub struct Effects {
    options: Arc<Options>,
    inbox: Sender<Message>,
    pub programs: HashMap<Waiter, exec::Running>,
}

impl Effects {
    pub fn new(options: Arc<Options>, inbox: Sender<Message>) -> Self {
        Self { options, inbox, programs: HashMap::new() }
    }

    pub fn sleep(timers: &mut Timers, waiter: Waiter, seconds: f64) {
        timers.set(duration(seconds, SHORTEST_SLEEP), Timer::Sleep(waiter));
    }

    pub fn cancel(&mut self, timers: &mut Timers, waiter: Waiter) {
        timers.cancel(|timer| matches!(timer, Timer::Sleep(sleeper) if *sleeper == waiter));
        if let Some(program) = self.programs.get_mut(&waiter) {
            program.cancel();
        }
    }

    pub fn exec(
        &mut self,
        workers: &Workers,
        waiter: Waiter,
        context: &Context,
        mut program: Exec,
    ) -> Result<(), String> {
        let name = program.argv.first().ok_or("ctx.exec needs a program")?;
        context.plugin.as_ref().map_or(Ok(()), |plugin| plugin.need(&format!("exec:{name}")))?;
        // A variable such as `LD_PRELOAD` would make the program that was granted into any other.
        if let (Some(plugin), Some(_)) = (&context.plugin, &program.env) {
            return plugin.refuse("set a program's environment");
        }
        if self.programs.len() >= MOST_PROGRAMS {
            return Err(format!("{MOST_PROGRAMS} programs are already running"));
        }
        let workspace = workers.world.lock().cwd(context.session_id);
        program.cwd = Some(workspace.join(self.options.paths.expand(&program.cwd.unwrap_or_default())));
        let (inbox, timeout) =
            (self.inbox.clone(), duration(program.timeout.unwrap_or(60.0), SHORTEST_SLEEP));
        let document = workers.assembled().map(|assembled| &assembled.document);
        let hidden = exec::model_keys(document.iter().flat_map(|document| document.settings.agents.values()));
        let running = exec::start(program, hidden, timeout, move |outcome| {
            drop(inbox.send(Message::Exited(waiter, outcome)))
        });
        self.programs.insert(waiter, running.map_err(|error| error.to_string())?);
        Ok(())
    }

    pub fn read(&self, workers: &Workers, context: &Context, path: &Path) -> CommandResult {
        let workspace = workers.world.lock().cwd(context.session_id);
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
    pub fn every(
        workers: &Workers,
        timers: &mut Timers,
        context: Context,
        seconds: Option<f64>,
        command: String,
    ) -> CommandResult {
        let document = workers.assembled().map(|assembled| &assembled.document);
        if let Some(document) = document.filter(|document| !document.commands.contains_key(&command)) {
            return Err(unknown("command", &command, document.commands.keys().map(String::as_str)));
        }
        let owner = |context: &Context| {
            (context.session_id, context.plugin.as_ref().map(|plugin| plugin.name.clone()))
        };
        timers.cancel(|timer| match timer {
            Timer::Every(set) => set.command == command && owner(&set.context) == owner(&context),
            _ => false,
        });
        if let Some(period) = seconds.map(|seconds| duration(seconds, SHORTEST_PERIOD)) {
            let context =
                Context { plugin: context.plugin, in_background: true, ..Context::new(context.session_id) };
            let repeating = Repeating { command, period, context, last_run: None };
            timers.set(period, Timer::Every(repeating.into()));
        }
        Ok(Value::Bool(true))
    }
}
