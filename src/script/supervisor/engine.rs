//! What the supervisor sends to the engine, and what it still owes or awaits.

use std::collections::{BTreeSet, HashMap};

use serde_json::{Value, json};

use super::filters::Filters;
use super::protocol::Mode;
use super::workers::Workers;
use crate::base::Sink;
use crate::harness::SessionId;
use crate::log::Level;
use crate::script::worker::{CommandResult, CommandRun, Context, Reply};
use crate::script::{Binding, Cause, Output, Problem, Progress};

pub struct EngineLink {
    mode: Mode,
    pub output: Sink<Output>,
    pub filters: Filters,
    /// The session that the user last acted in, for what belongs to none.
    pub recent: Option<SessionId>,
    serial: u64,
    /// Who waits for each core command that the engine has yet to answer.
    tickets: HashMap<u64, (Context, Reply)>,
    /// The asks whose hooks may still be running.
    pub hooked_asks: Vec<(SessionId, u64)>,
    /// What to report once Lua is idle.
    pub idle_report: Option<u64>,
    holding_keys: BTreeSet<u64>,
}

impl EngineLink {
    pub fn new(mode: Mode, output: Sink<Output>) -> Self {
        let (recent, serial, tickets, hooked_asks, idle_report, holding_keys) = Default::default();
        let filters = Filters::new(output.clone());
        Self { mode, output, filters, recent, serial, tickets, hooked_asks, idle_report, holding_keys }
    }

    fn next_serial(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }

    pub fn notify(&mut self, level: Level, text: String) {
        if let Some(session_id) = self.recent {
            self.tell(session_id, "notify", json!({ "text": text, "level": level }));
        }
    }

    pub fn announce(&mut self, workers: &mut Workers, problem: &Problem) {
        workers.change(|world| world.log("lua", Level::Error, &problem.to_string()));
        // A panel shows its own failure, and a command's or a filter's goes to whoever ran it.
        if !["panels", "commands", "filters"].iter().any(|section| problem.path.starts_with(section)) {
            self.notify(Level::Error, problem.to_string());
        }
    }

    /// Has the engine carry out a core command whose result nobody wants.
    fn tell(&mut self, session: SessionId, command: &str, args: Value) {
        let (ticket, command) = (self.next_serial(), command.to_owned());
        self.output.send(Output::Call { ticket, session, command, args, cause: Cause::default() });
    }

    /// Has the engine carry out a core command.
    pub fn call(&mut self, workers: &mut Workers, run: CommandRun) {
        let CommandRun { binding: Binding { command, args }, context, reply, .. } = run;
        if self.mode != Mode::Live {
            return self.finish(workers, &context, reply, Err("there is no agent or screen here".into()));
        }
        let ticket = self.next_serial();
        let Context { session_id: session, cause, .. } = context;
        self.output.send(Output::Call { ticket, session, command, args, cause });
        self.tickets.insert(ticket, (context, reply));
    }

    pub fn resolve(&mut self, workers: &mut Workers, ticket: u64, outcome: CommandResult) {
        if let Some((context, reply)) = self.tickets.remove(&ticket) {
            self.finish(workers, &context, reply, outcome);
        }
    }

    pub fn finish(&mut self, workers: &mut Workers, context: &Context, reply: Reply, outcome: CommandResult) {
        match (reply, outcome) {
            (Reply::Caller(waiter), outcome) => return workers.resume(waiter, outcome),
            (Reply::Filter(ticket), outcome) => {
                self.filters.finish(workers, (context.session_id, ticket), outcome)
            }
            (Reply::Offer(command), outcome) => {
                let items = outcome.ok().filter(Value::is_array).unwrap_or(json!([]));
                let offer = json!({ "command": command, "items": items });
                self.tell(context.session_id, "completion.offer", offer);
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

    /// Notes that the screen holds keys for a new run, and gives the run's root.
    pub fn hold_keys(&mut self) -> u64 {
        let root = self.next_serial();
        self.holding_keys.insert(root);
        root
    }

    /// Lets the screen release the keys that it held for a run.
    pub fn release_keys(&mut self, root: Option<u64>) {
        if root.is_some_and(|root| self.holding_keys.remove(&root)) {
            self.output.send(Output::Progress(Progress::Started));
        }
    }

    pub fn release_all_keys(&mut self) {
        for root in self.holding_keys.clone() {
            self.release_keys(Some(root));
        }
    }

    /// Says which asks' hooks have ended, and whether all has. No worker may be busy.
    pub fn report_ended(&mut self, workers: &mut Workers) {
        workers.forget_lost();
        let awaited = &workers.awaited;
        let has_ended = |&mut (session_id, id): &mut (SessionId, u64)| {
            !awaited.values().any(|waiting| *waiting == (session_id, Cause { by_user: false, ask: Some(id) }))
        };
        for (session_id, id) in self.hooked_asks.extract_if(.., has_ended) {
            self.output.send(Output::HooksEnded(session_id, id));
        }
        if awaited.is_empty()
            && workers.candidate.is_none()
            && let Some(posts) = self.idle_report.take()
        {
            self.output.send(Output::Progress(Progress::Idle(posts)));
        }
    }
}
