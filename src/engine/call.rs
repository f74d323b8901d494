//! A call of a built-in command, and where its result goes.

use anyhow::Context;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::harness::SessionId;
use crate::script::{Cause, CoreCommand, When};
use crate::tr;

/// A built-in command. `F` is the type of function that its table holds.
pub struct Command<F> {
    pub info: CoreCommand,
    pub run: F,
}

impl<F> Command<F> {
    pub const fn new(name: &'static str, run: F) -> Self {
        Self { info: CoreCommand::new(name), run }
    }

    /// Puts it in the palette. Its slash name, if it has one, is in Lua.
    pub const fn title(mut self, title: &'static str) -> Self {
        self.info.title = title;
        self
    }

    /// Describes its arguments for Lua's types and the manual. `effect` goes on from the command's name.
    pub const fn takes(mut self, args: &'static str, effect: &'static str) -> Self {
        self.info.usage = Some((args, effect));
        self
    }

    pub const fn when(mut self, when: When) -> Self {
        self.info.when = when;
        self
    }
}

#[derive(Clone, Debug)]
pub struct Call {
    /// The session to act on. Lua may call for one that is not in view.
    pub session: SessionId,
    pub command: String,
    /// A table of named arguments.
    pub args: Value,
    pub reply_to: ReplyTo,
    pub cause: Cause,
}

impl Call {
    pub fn args<T: DeserializeOwned>(&self) -> anyhow::Result<T> {
        // Lua cannot tell an empty map from an empty list, or from no table at all.
        let none = Value::Object(Default::default());
        let args = if self.args.is_object() { &self.args } else { &none };
        serde_path_to_error::deserialize(args).with_context(|| tr!("Bad arguments"))
    }

    /// The argument `text`, which is also what follows a slash command.
    pub fn text(&self) -> &str {
        self.args["text"].as_str().unwrap_or_default()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReplyTo {
    /// Only a failure matters, and becomes `EngineEvent::Failed`.
    User,
    /// A coroutine waits with this ticket.
    Lua(u64),
}

pub type CommandResult = anyhow::Result<Reply>;

pub enum Reply {
    Now(Value),
    /// The command has kept `Call::reply_to`, and passes it to `Engine::reply` when it is done.
    Later,
    /// It changed only the focused text field, which is much less to draw.
    Edited,
    /// It does not apply now, so its key goes on to the next context.
    Declined,
}

pub const DONE: CommandResult = Ok(Reply::Now(Value::Null));
