//! What passes between the supervisor and a worker.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::Sender;

use serde::Deserialize;
use serde_json::Value;

use crate::harness::SessionId;
use crate::log::{Approval, Record};
use crate::script::data::Function;
use crate::script::load::Assembled;
use crate::script::plugins::Plugin;
use crate::script::vm::{Heartbeat, Watchdog};
use crate::script::{Binding, Cause, PanelProps, Problem, Props, Tree, View};

pub type CommandResult = Result<Value, String>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct WorkerId {
    pub generation: u64,
    pub index: u8,
}

/// A coroutine that waits for an outcome.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Waiter {
    pub worker: WorkerId,
    pub task: u64,
}

/// The supervisor's end of a worker. Dropping it ends the thread, once that is out of Lua.
pub struct Handle {
    orders: Sender<Order>,
    pub heartbeat: Arc<Heartbeat>,
    pub watchdog: Watchdog,
    pub sent: u64,
    pub handled: u64,
    /// Its coroutines that have not ended.
    pub tasks: usize,
    pub lost: bool,
}

impl Handle {
    pub(super) fn new(orders: Sender<Order>, heartbeat: Arc<Heartbeat>) -> Self {
        Self { orders, heartbeat, watchdog: Watchdog::default(), sent: 0, handled: 0, tasks: 0, lost: false }
    }

    pub fn send(&mut self, order: Order) {
        if !self.lost {
            self.sent += 1;
            drop(self.orders.send(order));
        }
    }

    /// Whether it has work in hand. One that has been sent nothing is still loading.
    pub fn busy(&self) -> bool {
        !self.lost && (self.handled < self.sent || self.sent == 0)
    }
}

pub enum Order {
    /// Always the first.
    Begin(Arc<Assembled>),
    Live,
    /// Another generation is on screen: only waiting commands go on.
    Retire,
    /// Something that a view may have read has changed.
    Wake,
    Show(SessionId, View, Option<Props>),
    Hide(SessionId, View),
    Close(SessionId),
    Run(Box<CommandRun>, Function),
    Resume(u64, CommandResult),
}

pub enum Report {
    /// For a card, `rank` is the place of the entry that drew it.
    Tree {
        tree: Tree,
        rank: usize,
    },
    Effect(Waiter, Context, Effect),
    Finished(Context, Reply, CommandResult),
    /// A loader was dropped, so what it waited for can be too.
    Cancelled(Waiter),
    Fault(Problem),
    /// It has carried out `handled` orders. `wrote` says that it changed something which views read.
    Idle {
        handled: u64,
        tasks: usize,
        wrote: bool,
        overruns: u32,
    },
}

pub struct CommandRun {
    pub binding: Binding,
    pub event: Option<Payload>,
    pub context: Context,
    pub reply: Reply,
}

#[derive(Clone)]
pub enum Payload {
    Record(Arc<Record>),
    /// An ask, with its id.
    Approval(u64, Approval),
    Question(u64),
    Plain(Value),
}

/// Where a command's outcome goes.
pub enum Reply {
    /// A failure is shown.
    User,
    Caller(Waiter),
    /// The result is a list of completions for this command's argument.
    Offer(String),
    /// The result is a filter's, for the text with this ticket. The binding names the filter by its key.
    Filter(u64),
}

/// What a command hands down to those that it runs.
#[derive(Clone)]
pub struct Context {
    pub session_id: SessionId,
    pub panel: Option<(String, PanelProps)>,
    /// The plugin whose grants apply.
    pub plugin: Option<Arc<Plugin>>,
    /// The commands that led here, outermost first.
    pub callers: Vec<String>,
    /// Stands for the `Scripts::run` that began it all.
    pub root: Option<u64>,
    pub cause: Cause,
    /// Whether it may go on for as long as its session does, so that nothing should wait for it.
    pub in_background: bool,
}

impl Context {
    pub fn new(session_id: SessionId) -> Self {
        Self {
            session_id,
            panel: None,
            plugin: None,
            callers: Vec::new(),
            root: None,
            cause: Cause::default(),
            in_background: false,
        }
    }
}

/// What a coroutine yields. `runtime/dtui/internal/context.lua` makes these.
#[derive(Deserialize)]
#[serde(tag = "effect", rename_all = "snake_case")]
pub enum Effect {
    Run { command: String, args: Option<serde_json::Map<String, Value>> },
    Exec(Exec),
    Read { path: PathBuf },
    Sleep { seconds: f64 },
    Every { seconds: Option<f64>, command: String },
}

#[derive(Deserialize)]
pub struct Exec {
    pub argv: Vec<String>,
    pub stdin: Option<String>,
    pub cwd: Option<PathBuf>,
    pub timeout: Option<f64>,
    pub env: Option<std::collections::BTreeMap<String, Variable>>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a string, or false")]
pub enum Variable {
    Value(String),
    /// Whether it is inherited.
    Kept(bool),
}

impl Effect {
    /// Whether it waits for a person, a program, the agent or the clock.
    pub fn is_slow(&self) -> bool {
        match self {
            Self::Run { command, args } => {
                command == "agent.request"
                    || args.as_ref().is_some_and(|args| args.get("wait") == Some(&true.into()))
            }
            Self::Exec(_) | Self::Sleep { .. } => true,
            Self::Read { .. } | Self::Every { .. } => false,
        }
    }
}
