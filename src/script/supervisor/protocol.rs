//! What the supervisor is told.

use std::sync::Arc;

use serde_json::Value;

use crate::harness::SessionId;
use crate::log::{AskKind, Journal, Level, Record};
use crate::script::worker::{Assembly, CommandResult, Report, Waiter, WorkerId};
use crate::script::{FrontEnd, Invocation, Options, Props, View};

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
    Filter(SessionId, u64, Value),
    Resolve(u64, CommandResult),
    Log(String, Level, String),
    ReportIdle(u64),
    Stop,
    Assembled(u64, Assembly),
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

impl Mode {
    /// Whether views are shown unasked, and a config that is broken at the start can be mended while dtui runs.
    pub fn has_screen(self, options: &Options) -> bool {
        self == Self::Live && options.front_end == FrontEnd::Screen
    }
}
