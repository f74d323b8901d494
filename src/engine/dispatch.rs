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
use crate::script::{Action, Binding, Cause, Invocation};
use crate::tr;

impl Engine {
    /// Takes a line from the user: runs it if it is a slash command of dtui's, and else submits it.
    pub fn enter(&mut self, session: SessionId, line: &str) {
        if let Err(error) = self.try_enter(session, line) {
            self.events.push_back(EngineEvent::Failed(format!("{error:#}")));
        }
    }

    pub(super) fn try_enter(&mut self, session: SessionId, line: &str) -> anyhow::Result<()> {
        if self.defer_fallback(session, line)? {
            return Ok(());
        }
        match self.slash_command(session, line)? {
            Some(binding) if self.run(session, &binding) => Ok(()),
            Some(_) => bail!(tr!("That command does not apply right now")),
            None => self.submit(session, Prompt::new(line), Delivery::Queue),
        }
    }

    /// Takes the line that dtui was started with. A slash command is held until the session is open, since it may
    /// need the session's facts.
    pub fn enter_first(&mut self, line: String) {
        let id = self.current().id;
        if slash::split(&line).is_none() {
            return self.enter(id, &line);
        }
        if let Ok(conversation) = self.conversation_mut(id) {
            let prompt = Prompt::new(line);
            conversation.first_command = Some(prompt.id.clone());
            conversation.session.hold(prompt);
        }
    }

    /// The command of dtui's that `line` stands for. `None` if the line is for the agent.
    pub fn slash_command(&self, session: SessionId, line: &str) -> anyhow::Result<Option<Binding>> {
        let Some((slash, rest)) = slash::split(line) else { return Ok(None) };
        let facts = &self.conversation(session)?.session.facts;
        match slash::find(slash, &self.document, facts) {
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

    /// Runs a command for the user. It may answer the ask that is open now, and no later one. False if it does
    /// not apply now.
    pub fn run(&mut self, session: SessionId, binding: &Binding) -> bool {
        let ask = self.conversation(session).ok().and_then(|found| found.session.asks().first());
        let cause = Cause { by_user: true, ask: ask.map(|ask| ask.id) };
        self.applies(session, &binding.command)
            && self
                .invoke(Invocation { session, binding: binding.clone(), panel: None, cause })
                .is_none_or(|call| self.call(call))
    }

    /// Starts a command if it is Lua's. If it is built in, gives back the call to make.
    pub fn invoke(&mut self, invocation: Invocation) -> Option<Call> {
        let Binding { command, args } = self.document.resolve(&invocation.binding);
        if self.document.commands.get(&command).is_some_and(|command| command.run != Action::Core) {
            self.publish_facts();
            self.scripts.run(invocation);
            return None;
        }
        let Invocation { session, cause, .. } = invocation;
        Some(Call { session, command, args, reply_to: ReplyTo::User, cause })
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
