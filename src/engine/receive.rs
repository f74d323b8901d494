//! The engine's round: messages come in, events go out, and then agents and Lua are told what has changed.

use std::sync::Arc;
use std::time::Instant;

use serde_json::json;

use super::agents::AgentId;
use super::call::{Call, ReplyTo};
use super::checkpoints::Done;
use super::conversation::Conversation;
use super::event::{EngineEvent, Message};
use super::session::Change;
use super::state::Engine;
use crate::base::language;
use crate::checkpoint::{self, overlap};
use crate::harness::{Report, SessionId, Status, Target, Update};
use crate::log::{EntryId, Event, Fact, Level};
use crate::script::{Document, FrontEnd, Output};
use crate::tr;

impl Engine {
    pub fn handle(&mut self, message: Message) {
        match message {
            Message::Agent(agent, report) => self.take_report(agent, report),
            // Lua could start anything anew.
            Message::Script(_) if self.stopping => {}
            Message::Script(output) => self.take_output(output),
            Message::Git(readers, result) => self.take_git(&readers, result),
            Message::Checkpoints(id, done) => self.take_checkpoints(id, done),
            Message::Shell(session, id, progress) => self.take_shell(session, &id, progress),
            Message::Finished { reply_to, result, success } => {
                self.background_commands -= 1;
                if let (ReplyTo::User, Ok(_), Some(text)) = (reply_to, &result, success) {
                    self.events.push_back(EngineEvent::Notice {
                        level: Level::Success,
                        text,
                        requested: true,
                    });
                }
                self.reply(reply_to, result.map_err(|error| format!("{error:#}")));
            }
        }
        self.follow_sessions();
    }

    pub fn next_event(&mut self) -> Option<EngineEvent> {
        if self.events.is_empty() {
            self.follow_sessions();
        }
        self.events.pop_front()
    }

    /// Passes on to agents and to Lua all that has changed. A front end calls it after drawing, before it waits.
    pub fn flush(&mut self) {
        self.enter_deferred();
        self.follow_sessions();
        for at in 0..self.conversations.len() {
            if self.conversations[at].agent.is_none() && !self.stopping {
                self.assign_agent(at);
            }
            // What is asked during a restart waits for the next agent.
            if let Some(agent) = self.agents.get(self.conversations[at].agent) {
                self.conversations[at].send_requests(agent);
            }
        }
        self.make_early_calls();
        self.agents.stop_where(|agent| self.conversations.iter().all(|user| user.agent != Some(agent)));
        self.offer_restart();
        self.read_git();
        self.publish_facts();
        self.publish_palette();
    }

    pub fn has_events(&self) -> bool {
        !self.events.is_empty()
    }

    /// Whether every command, and every hook of a turn or an ask, has run to its end. If not, a message follows.
    pub fn commands_have_ended(&mut self) -> bool {
        self.flush();
        let mut callers = self.conversations.iter().flat_map(|conversation| conversation.session.callers());
        let user_waits = callers.any(|caller| caller == ReplyTo::User);
        self.events.is_empty() && !user_waits && self.background_commands == 0 && self.scripts.is_idle()
    }

    /// Interrupts every turn and ends the agents. Their last reports must be handled until [`Self::has_stopped`].
    pub fn stop(&mut self) {
        self.stopping = true;
        for conversation in &mut self.conversations {
            conversation.session.interrupt_all();
        }
        self.flush();
        self.agents.stop_where(|_| true);
    }

    pub fn has_stopped(&self) -> bool {
        let are_recorded = self.conversations.iter().all(|conversation| {
            conversation.checkpoints.is_settled() && conversation.session.running_shells() == 0
        });
        self.agents_have_stopped() && are_recorded
    }

    pub fn agents_have_stopped(&self) -> bool {
        self.agents.is_empty()
    }

    fn take_output(&mut self, output: Output) {
        match output {
            Output::Generation { document, trees, notes } => {
                self.adopt(document, notes);
                self.events.extend(trees.into_iter().map(EngineEvent::Tree));
            }
            Output::Rejected(problems) => self.events.push_back(EngineEvent::ConfigRejected(problems)),
            Output::Tree(tree) => self.events.push_back(EngineEvent::Tree(tree)),
            Output::Call { ticket, session, command, args, cause } => {
                self.call(Call { session, command, args, reply_to: ReplyTo::Lua(ticket), cause });
            }
            Output::HooksEnded(session, ask) => self.events.push_back(EngineEvent::HooksEnded(session, ask)),
            Output::Failed(reason) => self.events.push_back(EngineEvent::Failed(reason)),
            Output::Filtered(session, ticket, outcome) => {
                if let Ok(session) = self.session_mut(session) {
                    session.filtered(ticket, outcome);
                }
            }
            Output::Progress(progress) => self.scripts.note(progress),
        }
    }

    fn adopt(&mut self, document: Arc<Document>, notes: Vec<String>) {
        // Before any agent starts, since it may report at once. The other front ends keep to English, for scripts.
        if self.front_end == FrontEnd::Screen {
            language::set(document.strings.clone());
        }
        let previous = std::mem::replace(&mut self.document, document);
        self.events.push_back(EngineEvent::Configured { previous, notes });
        self.published_palette = None;
        for at in 0..self.conversations.len() {
            self.conversations[at].session.has_filters = self.document.has_filters();
            self.configure_checkpoints(at);
            let agent = self.conversations[at].agent;
            if let Some(wanted) = self.launch_for(&self.conversations[at])
                && self.agents.get_mut(agent).is_some_and(|running| running.notice_settings(wanted))
                && self.is_working(agent)
            {
                let text = tr!("The agent's settings changed. It must restart to use them, once it is idle.");
                self.notify(Level::Info, text);
            }
        }
    }

    fn offer_restart(&mut self) {
        let agent = self.current().agent;
        if !self.is_working(agent)
            && let Some(outdated) = self.agents.get_mut(agent).and_then(|running| running.outdated.as_mut())
            && !std::mem::replace(&mut outdated.offered, true)
        {
            let text = tr!("The agent must restart to use its new settings. Type /restart to do that now.");
            self.notify(Level::Warning, text);
        }
    }

    fn assign_agent(&mut self, at: usize) {
        let Some(launch) = self.launch_for(&self.conversations[at]) else { return };
        let conversation = &mut self.conversations[at];
        self.scripts.fact(Some(conversation.id), "agent", launch.spec.describe(&launch.name));
        conversation.agent_name = Some(launch.name.clone());
        conversation.is_stored = !launch.spec.is_demo();
        conversation.agent = Some(self.agents.share_or_start(launch));
        let status = self.agents.get(conversation.agent).map(|running| &running.status);
        self.scripts.fact(Some(conversation.id), "agent_status", json!(status));
        self.configure_checkpoints(at);
    }

    fn configure_checkpoints(&mut self, at: usize) {
        if let Some(running) = self.agents.get(self.conversations[at].agent) {
            self.conversations[at].configure_checkpoints(&running.launch, self.document.settings.checkpoints);
        }
    }

    /// Finds out what the turn that ends at `entry` changed. That reads files, so it waits until the turn is shown.
    pub fn count_turn(&mut self, id: SessionId, entry: EntryId) {
        if let Ok(at) = self.position(id) {
            let Conversation { checkpoints, session, .. } = &mut self.conversations[at];
            checkpoints.count_turn(entry, &mut session.transcript, session.journal.clone());
        }
    }

    fn take_checkpoints(&mut self, id: SessionId, done: Done) {
        let Ok(at) = self.position(id) else { return };
        if matches!(done, Done::Restored) {
            self.refresh_git(id);
            let folder = self.conversations[at].cwd().to_owned();
            for other in self.conversations.iter_mut().filter(|other| overlap(other.cwd(), &folder)) {
                other.checkpoints.revision += 1;
                other.checkpoints.load_notes();
                other.changed = true;
            }
        }
        let conversation = &mut self.conversations[at];
        let revision = conversation.checkpoints.revision;
        conversation.changed |= matches!(&done, Done::Job(Some(more)) if matches!(**more, Done::Counted(..)));
        let warning = conversation.checkpoints.take(done, &mut conversation.session.transcript);
        conversation.changed |= conversation.checkpoints.revision != revision;
        if let Some(warning) = warning {
            self.notify(Level::Warning, warning);
        }
    }

    /// The conversations that `agent` serves.
    fn served_by(&self, agent: AgentId) -> Vec<SessionId> {
        let served = self.conversations.iter().filter(|conversation| conversation.agent == Some(agent));
        served.map(|conversation| conversation.id).collect()
    }

    fn take_report(&mut self, agent: AgentId, report: Report) {
        match report {
            Report::Session(id, update) => {
                let is_served = |at: &usize| self.conversations[*at].agent == Some(agent);
                let Some(at) = self.position(id).ok().filter(is_served) else { return };
                if !matches!(update, Update::Live(_)) {
                    self.conversations[at].changed = true;
                    self.events.push_back(EngineEvent::Changed(id));
                }
                self.conversations[at].session.apply(update);
            }
            Report::Status(status) => self.take_status(agent, status),
            Report::Warning(text) => self.notify(Level::Warning, text),
            Report::Diagnostic(line) => self.scripts.log("agent", Level::Info, line),
            Report::Exited => {
                match self.agents.get(Some(agent)).map(|running| &running.status) {
                    Some(Status::Failed { .. }) => {}
                    Some(_) => {
                        self.take_status(agent, Status::Failed { message: tr!("The agent has stopped") })
                    }
                    // It was told to stop. If it still has conversations, that was for a restart.
                    None => {
                        for conversation in &mut self.conversations {
                            conversation.agent.take_if(|served_by| *served_by == agent);
                        }
                    }
                }
                self.agents.forget(agent);
            }
        }
    }

    fn take_status(&mut self, agent: AgentId, status: Status) {
        let Some(running) = self.agents.get_mut(Some(agent)) else { return };
        let was = std::mem::replace(&mut running.status, status.clone());
        if matches!(was, Status::Failed { .. } | Status::NeedsInstall { .. }) && was != status {
            self.events.push_back(EngineEvent::ClearNotices);
        }
        let served = self.served_by(agent);
        for conversation in self.conversations.iter_mut().filter(|found| served.contains(&found.id)) {
            self.scripts.fact(Some(conversation.id), "agent_status", json!(status));
            self.events.push_back(EngineEvent::AgentStatus(conversation.id, status.clone()));
            if matches!(status, Status::Ready | Status::NeedsKey { .. }) {
                conversation.retry_open();
            }
        }
        // The hook may ask the user something, which it should do once however many tabs share the agent.
        let current = self.current().id;
        if let Some(&id) = served.iter().find(|&&id| id == current).or(served.first()) {
            self.scripts.emit(id, "agent.changed", json!(status));
        }
    }

    /// Whether a conversation's agent has failed, and waits to be restarted.
    pub fn agent_is_down(&self, id: SessionId) -> bool {
        let Some(agent) = self.conversation(id).ok().and_then(|conversation| conversation.agent) else {
            return false;
        };
        let status = self.agents.get(Some(agent)).map(|running| &running.status);
        !self.agents.is_alive(agent) || matches!(status, Some(Status::Failed { .. }))
    }

    /// Reacts to all that the sessions have collected since the last call.
    fn follow_sessions(&mut self) {
        while let Some((id, changes)) = self.conversations.iter_mut().find_map(|conversation| {
            let changes = conversation.session.take_changes();
            (!changes.is_empty()).then_some((conversation.id, changes))
        }) {
            for change in changes {
                // A change may close its own conversation, which leaves nothing to do for the rest.
                if let Ok(at) = self.position(id) {
                    self.follow(at, change);
                }
            }
        }
    }

    fn follow(&mut self, at: usize, change: Change) {
        let session = self.conversations[at].id;
        match change {
            Change::Streamed(live) => self.events.push_back(EngineEvent::Streamed(session, live)),
            Change::History => self.scripts.replayed(),
            Change::Opened | Change::OpenFailed(_) if self.stopping => {}
            Change::Opened => self.opened(at),
            Change::OpenFailed(reason) => self.open_failed(at, reason),
            Change::ToolHeld(call, path) => self.conversations[at].checkpoints.tool_held(call, path),
            Change::ToolFinished(call) => self.conversations[at].checkpoints.tool_finished(&call),
            Change::Forked { copy, before, caller } => self.forked(at, copy, before, caller),
            Change::Logged(record) => {
                self.conversations[at].checkpoints.logged(&record);
                if let Event::TurnEnded { reason, .. } = record.event {
                    let is_seen = self.attended && self.current().id == session;
                    self.conversations[at].unseen_end = (!is_seen).then_some(reason);
                }
                // Facts first, here and below, so that a hook can read them.
                self.publish_facts();
                self.scripts.logged(session, record.clone());
                self.events.push_back(EngineEvent::Logged(session, record));
            }
            Change::Fact(fact) => {
                self.scripts.agent_fact(session, &fact);
                if matches!(fact, Fact::AgentCommands(_)) {
                    self.published_palette = None;
                }
            }
            Change::Asked(ask) => {
                self.publish_facts();
                self.scripts.asked(session, ask.id, &ask.kind);
                self.events.push_back(EngineEvent::Asked(session));
            }
            Change::Refused { prompt, reason } => {
                self.events.push_back(EngineEvent::Refused { session, prompt, reason });
            }
            Change::Filter(ticket, event) => {
                self.publish_facts();
                self.scripts.filter(session, ticket, event);
            }
            Change::Posted(call, added) => self.events.push_back(EngineEvent::Posted(session, call, added)),
            Change::Warning(text) => self.notify(Level::Warning, text),
            Change::Reply(to, result) => self.reply(to, result),
            Change::Confined(ticket, result) => {
                self.events.push_back(EngineEvent::Confined(session, ticket, result))
            }
        }
    }

    fn opened(&mut self, at: usize) {
        let id = self.conversations[at].id;
        self.conversations[at].opened_at = Some(Instant::now());
        self.configure_checkpoints(at);
        let name = self.conversations[at].resumed_by.take();
        self.conversations[at].checkpoints.opened(name);
        self.publish_facts();
        self.scripts.emit(id, "session.opened", json!({ "id": self.conversations[at].session.id }));
        self.events.push_back(EngineEvent::Opened(id));
        let notice = self.conversations[at].notice.take();
        if let Some(left) = self.conversations[at].replaces.take()
            && self.conversation(left).is_ok_and(|left| !left.holds_work())
        {
            self.close(left);
        }
        if let Some(text) = notice {
            self.events.push_back(EngineEvent::Notice { level: Level::Success, text, requested: true });
        }
        self.run_first_command(id);
    }

    /// Makes the calls that waited for a conversation's checkpoints, once that is possible or never will be.
    fn make_early_calls(&mut self) {
        let can_answer = |found: &&mut Conversation| found.checkpoints.is_configured() || found.needs_opening;
        let conversations = self.conversations.iter_mut().filter(can_answer);
        for call in conversations.flat_map(|found| std::mem::take(&mut found.early_calls)).collect::<Vec<_>>()
        {
            self.call(call);
        }
    }

    /// The copy gets its checkpoints before anyone can open it.
    fn forked(&mut self, at: usize, copy: String, before: Option<u64>, caller: ReplyTo) {
        let reply = json!({ "id": copy });
        let queued =
            self.reply_after_checkpoints(self.conversations[at].id, caller, false, move |workspace| {
                // Its turns then show as having none.
                drop(checkpoint::fork(workspace, &copy, before));
                Ok(reply)
            });
        if let Err(error) = queued {
            self.reply(caller, Err(format!("{error:#}")));
        }
    }

    fn run_first_command(&mut self, id: SessionId) {
        let Ok(conversation) = self.conversation_mut(id) else { return };
        let held = conversation.first_command.take().and_then(|prompt| conversation.session.unqueue(&prompt));
        let Some(prompt) = held else { return };
        self.publish_palette();
        if let Err(error) = self.try_enter(id, &prompt.text)
            && let Ok(session) = self.session_mut(id)
        {
            let refused =
                EngineEvent::Refused { session: id, prompt: prompt.id.clone(), reason: format!("{error:#}") };
            session.hold(prompt);
            self.events.push_back(refused);
        }
    }

    fn open_failed(&mut self, at: usize, reason: String) {
        let id = self.conversations[at].id;
        let agent_is_down = self.agent_is_down(id) || self.agents.get(self.conversations[at].agent).is_none();
        let is_alone = self.conversations.len() == 1;
        self.conversations[at].notice = None;
        let conversation = &mut self.conversations[at];
        for prompt in conversation.checkpoints.withdraw() {
            conversation.session.apply(Update::Returned { prompt, reason: Some(reason.clone()) });
        }
        let was_named = !conversation.is_reopened && !matches!(conversation.target, Target::Latest { .. });
        let is_all_there_is = is_alone && (conversation.opened_at.is_some() || !was_named);
        // Only the full screen has somewhere to show what was typed.
        let stays = self.front_end == FrontEnd::Screen && (conversation.holds_work() || is_all_there_is);
        let fresh = Target::New { cwd: conversation.folder.clone(), model: None };
        if agent_is_down {
            // The agent's status says why, and offers what can be done about it.
            conversation.needs_opening = true;
            return;
        } else if !stays {
            return self.give_up(id, reason);
        } else if conversation.target == fresh {
            conversation.needs_opening = true;
        } else {
            // What was typed stays, held, in a new session.
            conversation.first_command = None;
            conversation.target = fresh;
            conversation.reopen();
        }
        self.events.push_back(EngineEvent::OpenFailed(reason));
    }
}
