//! Runs a text through the document's filters. Whatever becomes of them, the engine gets one answer.

use std::collections::HashMap;

use serde_json::Value;

use super::workers::Workers;
use crate::base::Sink;
use crate::harness::SessionId;
use crate::script::data::Function;
use crate::script::problem::key_path;
use crate::script::worker::{CommandResult, CommandRun, Context, Order, Payload, Reply, WorkerId};
use crate::script::{Binding, Filtered, Output};
use crate::tr;

/// A text on its way through the filters of one generation.
struct Run {
    worker: WorkerId,
    event: Value,
    /// The last is running.
    left: Vec<(String, Function)>,
}

pub struct Filters {
    output: Sink<Output>,
    /// By the engine's ticket.
    runs: HashMap<(SessionId, u64), Run>,
}

impl Filters {
    pub fn new(output: Sink<Output>) -> Self {
        Self { output, runs: HashMap::new() }
    }

    pub fn start(&mut self, workers: &mut Workers, key: (SessionId, u64), event: Value) {
        let current = workers.current.as_ref().and_then(|current| Some((current.id, current.document()?)));
        let Some((generation, document)) = current.filter(|(_, document)| !document.filters_unknown) else {
            return self.answer(key, Err(tr!("the config has filters, and has not loaded")));
        };
        let left = document.filters.iter().rev().map(|(name, filter)| (name.clone(), filter.run)).collect();
        // A plugin cannot have filters.
        self.run_next(workers, key, Run { worker: WorkerId { generation, index: 0 }, event, left });
    }

    fn run_next(&mut self, workers: &mut Workers, key @ (session, ticket): (SessionId, u64), mut run: Run) {
        let Some((name, function)) = run.left.last() else {
            return self.answer(key, Ok(serde_json::from_value(run.event["text"].take()).ok()));
        };
        let command = CommandRun {
            binding: Binding::new(key_path(&["filters", name])),
            event: Some(Payload::Plain(run.event.clone())),
            context: Context::new(session),
            reply: Reply::Filter(ticket),
        };
        if let Some(worker) = workers.worker(run.worker) {
            worker.send(Order::Run(Box::new(command), *function));
        }
        self.runs.insert(key, run);
    }

    /// Takes what one filter returned.
    pub fn finish(&mut self, workers: &mut Workers, key: (SessionId, u64), outcome: CommandResult) {
        let Some(mut run) = self.runs.remove(&key) else { return };
        let name = key_path(&["filters", &run.left.pop().map(|(name, _)| name).unwrap_or_default()]);
        match outcome {
            Ok(Value::Null) => {}
            Ok(Value::Bool(false)) => return self.answer(key, Ok(None)),
            Ok(text @ Value::String(_)) => run.event["text"] = text,
            Ok(_) => return self.answer(key, Err(tr!("%s must return text, nil or false", name))),
            Err(reason) => return self.answer(key, Err(reason)),
        }
        self.run_next(workers, key, run);
    }

    /// Fails the runs whose worker is stuck, or has been dropped.
    pub fn fail_lost(&mut self, workers: &mut Workers) {
        let is_lost = |_: &_, run: &mut Run| workers.worker(run.worker).is_none_or(|worker| worker.lost);
        for (key, _) in self.runs.extract_if(is_lost).collect::<Vec<_>>() {
            self.answer(key, Err(tr!("a filter was stopped")));
        }
    }

    fn answer(&self, (session, ticket): (SessionId, u64), outcome: Filtered) {
        self.output.send(Output::Filtered(session, ticket, outcome));
    }
}
