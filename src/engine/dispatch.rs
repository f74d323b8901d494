//! Running commands. Keys, the palette, slash commands and Lua all come this way, in every front end.

use anyhow::{bail, ensure};
use serde_json::{Value, json};

use super::call::{Call, CommandResult, Reply, ReplyTo};
use super::commands;
use super::event::EngineEvent;
use super::session::Delivery;
use super::session::slash::{self, Route};
use super::state::Engine;
use crate::harness::{Prompt, SessionId};
use crate::script::{Action, Binding, Cause, Invocation, PanelProps};
use crate::tr;

impl Engine {
    /// Takes a line from the user: runs it if it is a slash command of dtui's, and else submits it.
    pub fn enter(&mut self, session: SessionId, line: &str) {
        let entered = self.slash_command(session, line).and_then(|command| match command {
            Some(binding) if self.run(session, &binding, None) => Ok(()),
            Some(_) => bail!(tr!("That command does not apply right now")),
            None => self.submit(session, Prompt::new(line), Delivery::Queue),
        });
        if let Err(error) = entered {
            self.events.push_back(EngineEvent::Failed(format!("{error:#}")));
        }
    }

    /// Takes the line that dtui was started with. A slash command waits for the session, whose facts it may need.
    pub fn enter_first(&mut self, line: String) {
        match slash::split(&line) {
            Some(_) => self.first_line = Some(line),
            None => self.enter(self.current().id, &line),
        }
    }

    /// The command of dtui's that `line` stands for. `None` if the line is for the agent.
    pub fn slash_command(&self, session: SessionId, line: &str) -> anyhow::Result<Option<Binding>> {
        let Some((slash, rest)) = slash::split(line) else { return Ok(None) };
        let facts = &self.conversation(session)?.session.facts;
        match self.document.slash(slash) {
            Some((name, command)) if self.front_end.can_run(command) => {
                ensure!(rest.is_empty() || !command.takes_no_text, tr!("Nothing can follow /%s", slash));
                let args = if rest.is_empty() { json!({}) } else { json!({ "text": rest }) };
                Ok(Some(Binding::with(name, args)))
            }
            Some(_) if facts.command(slash).is_none() => bail!(tr!("/%s needs the full screen", slash)),
            _ if slash::route(line, facts.commands.as_deref()) == Route::Unknown => {
                let ours = self.document.commands.values().flat_map(|command| command.slash.iter());
                let agents = facts.commands.iter().flatten().map(|command| &command.name);
                bail!(slash::unknown(line, ours.chain(agents).map(String::as_str)))
            }
            _ => Ok(None),
        }
    }

    /// Whether the document has this command, and its `when` holds.
    pub fn applies(&self, session: SessionId, command: &str) -> bool {
        let found = self.document.commands.get(command).zip(self.conversation(session).ok());
        found.is_some_and(|(command, conversation)| conversation.satisfies(command.when))
    }

    /// Runs a command for the user, who is in `panel`. False if it does not apply now.
    pub fn run(
        &mut self,
        session: SessionId,
        binding: &Binding,
        panel: Option<(String, PanelProps)>,
    ) -> bool {
        if !self.applies(session, &binding.command) {
            return false;
        }
        self.invoke(session, binding, panel).is_none_or(|call| self.call(call))
    }

    /// Starts a command for the user if it is Lua's. If it is built in, gives back the call to make.
    pub fn invoke(
        &mut self,
        session: SessionId,
        binding: &Binding,
        panel: Option<(String, PanelProps)>,
    ) -> Option<Call> {
        let cause = self.cause_for_user(session);
        let Binding { command, args } = self.document.resolve(binding);
        if self.document.commands.get(&command).is_some_and(|command| command.run != Action::Core) {
            self.publish_facts();
            self.scripts.run(Invocation { session, binding: binding.clone(), panel, cause });
            return None;
        }
        Some(Call { session, command, args, reply_to: ReplyTo::User, cause })
    }

    /// What the user runs now may answer the ask that they see now, and no later one.
    fn cause_for_user(&self, session: SessionId) -> Cause {
        let ask = self.conversation(session).ok().and_then(|found| found.session.asks().first());
        Cause { by_user: true, ask: ask.map(|ask| ask.id) }
    }

    /// Carries out a built-in command, or hands it to the front end. False if it declined.
    pub fn call(&mut self, call: Call) -> bool {
        let Some(command) = commands::find(&call.command) else {
            self.events.push_back(EngineEvent::Call(call));
            return true;
        };
        let result = (command.run)(self, &call);
        self.finish(&call, result)
    }

    /// Passes on what a built-in command returned. False if it declined.
    pub fn finish(&mut self, call: &Call, result: CommandResult) -> bool {
        let applied = !matches!(result, Ok(Reply::Declined));
        match result {
            Ok(Reply::Later) => {}
            Ok(Reply::Now(value)) => self.reply(call.reply_to, Ok(value)),
            Ok(Reply::Edited | Reply::Declined) => self.reply(call.reply_to, Ok(Value::Null)),
            Err(error) => self.reply(call.reply_to, Err(format!("{error:#}"))),
        }
        applied
    }
}
