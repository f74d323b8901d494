//! The core commands. Keys, the palette, slash commands, the mouse and Lua all act through these.

mod agent;
mod app;
mod ask;
mod attachments;
mod composer;
mod edit;
mod file;
mod pane;
mod panel;
mod queue;
mod session;
mod terminal;
mod transcript;
mod turn;
mod vim;

use anyhow::Context;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{App, Damage};
use crate::harness::Slot;
use crate::log::Level;
use crate::script::{Action, Binding, CoreCommand, Invocation, PanelProps, When};
use crate::session::Run;

const TABLES: &[&[Command]] = &[
    agent::COMMANDS,
    app::COMMANDS,
    ask::COMMANDS,
    attachments::COMMANDS,
    composer::COMMANDS,
    edit::COMMANDS,
    queue::COMMANDS,
    vim::COMMANDS,
    file::COMMANDS,
    pane::COMMANDS,
    panel::COMMANDS,
    session::COMMANDS,
    transcript::COMMANDS,
    terminal::COMMANDS,
    turn::COMMANDS,
];

pub struct Command {
    core: CoreCommand,
    run: fn(&mut App, &Call) -> Outcome,
}

impl Command {
    const fn new(name: &'static str, run: fn(&mut App, &Call) -> Outcome) -> Self {
        Self { core: CoreCommand { name, title: "", when: When::Always }, run }
    }

    /// Puts it in the palette. Its slash name, if it has one, is in Lua.
    const fn title(mut self, title: &'static str) -> Self {
        self.core.title = title;
        self
    }

    const fn when(mut self, when: When) -> Self {
        self.core.when = when;
        self
    }
}

pub fn catalog() -> Vec<CoreCommand> {
    all().map(|command| command.core).collect()
}

fn all() -> impl Iterator<Item = &'static Command> {
    TABLES.iter().copied().flatten()
}

/// An error is shown to the user, or returned to the Lua that called.
pub type Outcome = anyhow::Result<Reply>;

pub enum Reply {
    Now(Value),
    /// The command has kept `Call::ticket`, and passes it to `Scripts::resolve` when it is done.
    Later,
    /// It changed only the focused text field, which is much less to draw.
    Edited,
    /// It does not apply now, so its key goes on to the next context.
    Declined,
}

pub const DONE: Outcome = Ok(Reply::Now(Value::Null));

pub struct Call {
    /// The tab to act on: `app.tab(call.slot)`. Lua may call for one that is not in view.
    pub slot: Slot,
    /// A table of named arguments. What follows a slash command is `text`.
    pub args: Value,
    /// The Lua coroutine that waits for the result, if one does.
    pub ticket: Option<u64>,
}

impl Call {
    pub fn args<T: DeserializeOwned>(&self) -> anyhow::Result<T> {
        // Lua cannot tell an empty map from an empty list, or from no table at all.
        let none = Value::Object(Default::default());
        let args = if self.args.is_object() { &self.args } else { &none };
        serde_path_to_error::deserialize(args).context("Bad arguments")
    }

    /// The argument `text`, which is also what follows a slash command.
    pub fn text(&self) -> &str {
        self.args["text"].as_str().unwrap_or_default()
    }
}

impl App {
    pub(super) fn holds(&self, when: When) -> bool {
        let tab = self.current();
        match when {
            When::Always => true,
            When::Idle => tab.session.run() == Run::Idle,
            When::Running => tab.session.run() != Run::Idle,
            When::Draft => !tab.composer.is_empty(),
            When::NoDraft => tab.composer.is_empty(),
            When::Selection => tab.panels.focused().is_some_and(|panel| panel.view.selection().is_some()),
            When::Browsing => tab.panels.focused().is_some_and(|panel| panel.view.is_browsing()),
            When::Approval => tab.asking.as_ref().is_some_and(|asking| asking.form.is_none()),
        }
    }

    /// Runs a command for the user. False if it does not apply now.
    pub(super) fn run(&mut self, binding: &Binding) -> bool {
        let applies =
            self.document.commands.get(&binding.command).is_some_and(|command| self.holds(command.when));
        let tab = self.current();
        applies
            && self.run_in(
                tab.slot,
                binding,
                tab.panels.focused().map(|panel| (panel.name.clone(), panel.props())),
            )
    }

    pub(super) fn run_in(
        &mut self,
        slot: Slot,
        binding: &Binding,
        panel: Option<(String, PanelProps)>,
    ) -> bool {
        let resolved = self.document.resolve(binding);
        if self.document.commands.get(&resolved.command).is_some_and(|command| command.run != Action::Core) {
            self.keys.lua_started();
            self.scripts.run(Invocation { slot, binding: binding.clone(), panel });
            return true;
        }
        match self.call(&resolved.command, &Call { slot, args: resolved.args, ticket: None }) {
            Ok(reply) => !matches!(reply, Reply::Declined),
            Err(error) => {
                self.notify(Level::Error, &format!("{error:#}"));
                true
            }
        }
    }

    pub(super) fn call_for_lua(&mut self, name: &str, call: Call) {
        let result = match self.call(name, &call) {
            Ok(Reply::Later) => return,
            Ok(Reply::Now(value)) => Ok(value),
            Ok(Reply::Edited | Reply::Declined) => Ok(Value::Null),
            Err(error) => Err(error),
        };
        self.settle();
        self.answer(call.ticket, result);
    }

    fn call(&mut self, name: &str, call: &Call) -> Outcome {
        let command =
            all().find(|command| command.core.name == name).with_context(|| format!("No command {name}"))?;
        let outcome = (command.run)(self, call);
        match outcome {
            Ok(Reply::Declined) => {}
            Ok(Reply::Edited) => self.edited(),
            _ => {
                self.tab(call.slot).into_iter().for_each(|tab| tab.changed = true);
                self.damage(Damage::All);
            }
        }
        outcome
    }
}
