//! One session of the agent: what is known of it, and the way its updates take to the screen and the disk.

use std::collections::VecDeque;
use std::path::PathBuf;

use serde_json::Value;

use super::fields::text;
use super::settings::Settings;
use super::store::{Log, Pages, Summary};
use super::translate::Translator;
use super::usage;
use crate::base::Sink;
use crate::harness::child::{Secrets, env_files, json};
use crate::harness::{Prompt, Report, Request, SessionId, Target, Update, mask, refuse};
use crate::log::{Cost, Event, Fact, Level, Model, ModelUsage, Record, Tokens, TurnEnd, Usage};
use crate::tr;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    /// Nobody has asked to open it, or that failed. It can still carry queries.
    Unopened,
    /// To be opened in the agent's process, as soon as that is ready.
    Detached,
    Attaching,
    Open,
}

#[derive(Default)]
pub struct Turn {
    /// The id of the `session/prompt` request.
    pub call: u64,
    /// A prompt enters the log at the first sign that the agent took it. Until then it can be given back.
    pub undelivered: Option<Prompt>,
    /// The turn's first record, until that too.
    pub started: Option<Record>,
    /// ACP cannot add to a running prompt, so these follow it at once, within the same turn.
    pub steering: VecDeque<Prompt>,
    /// The model that it started on.
    pub model: Option<Model>,
    pub cancelled: bool,
    /// Whether a message that came during it could not be read.
    pub incomplete: bool,
}

pub struct Session {
    session_id: SessionId,
    report: Sink<Report>,
    updates: Sink<Update>,
    pub phase: Phase,
    /// What to open, until it has been.
    pub target: Option<Target>,
    /// The working directory, as the agent sees it.
    pub cwd: PathBuf,
    pub log: Option<Log>,
    /// The part of the stored log that has not been shown yet.
    pub earlier: Option<Pages>,
    /// The history so far, while the agent replays it.
    pub replay: Option<Vec<Record>>,
    pub waiting: VecDeque<Request>,
    pub turn: Option<Turn>,
    /// The agent has not yet answered a prompt that was cancelled.
    pub stopping: bool,
    /// Why no prompt may run: a permission that the user chose could not be put back.
    pub blocked: Option<String>,
    /// The id of the latest `authenticate` request.
    pub signing_in: Option<u64>,
    pub translator: Translator,
    pub settings: Settings,
    pub usage: Usage,
}

impl Session {
    pub fn new(session_id: SessionId, report: Sink<Report>, keys: &Secrets) -> Self {
        Self {
            updates: mask::streams(
                keys.clone(),
                report.adapt(move |update| Report::Session(session_id, update)),
            ),
            session_id,
            report,
            phase: Phase::Unopened,
            target: None,
            cwd: PathBuf::new(),
            log: None,
            earlier: None,
            replay: None,
            waiting: VecDeque::new(),
            turn: None,
            stopping: false,
            blocked: None,
            signing_in: None,
            translator: Translator::new(keys.clone()),
            settings: Settings::default(),
            usage: Usage::default(),
        }
    }

    pub fn id(&self) -> Option<&str> {
        self.log.as_ref().map(|log| log.summary.id.as_str())
    }

    /// Whether what the agent says now belongs to a turn that was cancelled, and that it has not yet ended.
    pub fn is_muted(&self) -> bool {
        self.stopping || self.turn.as_ref().is_some_and(|turn| turn.cancelled)
    }

    /// Logs what the agent has said outside a turn, which no reply will end.
    pub fn finish_output(&mut self) {
        self.translator.finish();
        self.forward();
    }

    pub fn send(&self, mut update: Update) {
        // A stored log may be older than the `.env` that says what is secret in it.
        if let Update::History(records) | Update::Earlier(records) = &mut update {
            for record in records {
                mask::record(&self.translator.keys, record);
            }
        }
        self.updates.send(update);
    }

    pub fn fact(&self, fact: Fact) {
        self.send(Update::Fact(fact));
    }

    /// A line for the transcript that is about this run of dtui, and so is not stored.
    pub fn note(&self, level: Level, text: &str) {
        self.send(Update::Record(Record::now(Event::Notice { level, text: text.into() })));
    }

    pub fn block(&mut self, reason: String) {
        self.note(Level::Error, &reason);
        self.blocked = Some(reason);
    }

    pub fn record(&mut self, mut record: Record) {
        env_files::refresh();
        mask::record(&self.translator.keys, &mut record);
        if let Some(replay) = &mut self.replay {
            return replay.push(record);
        }
        self.save(|log| log.append(&record));
        self.send(Update::Record(record));
    }

    /// The conversation goes on if it cannot be stored, and the user is told once.
    pub fn save(&mut self, write: impl FnOnce(&mut Log) -> anyhow::Result<()>) {
        if let Some(log) = self.log.as_mut().filter(|log| log.writable)
            && let Err(error) = write(log)
        {
            log.writable = false;
            self.report.send(Report::Warning(tr!(
                "dtui cannot keep its own log of this session: %s",
                format!("{error:#}")
            )));
        }
    }

    /// Sends on what the translator has produced.
    pub fn forward(&mut self) {
        for update in self.translator.take() {
            match update {
                Update::Record(record) => self.record(record),
                Update::Live(_) if self.replay.is_some() => {}
                Update::Fact(Fact::Todos(todos)) => {
                    self.save(|log| log.change(|summary| summary.todos.clone_from(&todos)));
                    self.fact(Fact::Todos(todos));
                }
                update => self.send(update),
            }
        }
    }

    pub fn update(&mut self, update: &Value) {
        let kind = update["sessionUpdate"].as_str().unwrap_or_default();
        let replaying = self.replay.is_some();
        match kind {
            "config_option_update" | "current_mode_update" => self.configure(update),
            "usage_update" => self.update_usage(update),
            "session_info_update" => self.update_info(update),
            // This update does not show whether the agent has taken the prompt.
            "cursor_update" => self.translator.update(kind, update),
            // In a turn it is the echo of a prompt that the log has already.
            "user_message_chunk" if !replaying => {}
            "agent_message_chunk" | "agent_thought_chunk" | "tool_call" if self.is_muted() => {}
            "tool_call_update"
                if self.turn.is_none() && !replaying && !self.translator.calls.knows(update) => {}
            _ => {
                if kind != "available_commands_update" {
                    self.deliver();
                }
                self.translator.update(kind, update);
                self.forward();
            }
        }
    }

    /// Takes whichever of `configOptions`, `modes`, `models` and `currentModeId` are in `message`.
    pub fn configure(&mut self, message: &Value) {
        self.settings.apply(message);
        self.settings.facts().into_iter().for_each(|fact| self.fact(fact));
    }

    fn update_usage(&mut self, update: &Value) {
        let cost = update["cost"]["amount"].as_f64().zip(text(&update["cost"]["currency"]));
        self.usage.cost = cost.map(|(amount, currency)| Cost { amount, currency }).or(self.usage.cost.take());
        self.usage.used = update["used"].as_u64();
        self.usage.limit = update["size"].as_u64().filter(|size| *size > 0);
        self.fact(Fact::Usage(self.usage.clone()));
    }

    /// Adds the usage of one turn to the totals.
    pub fn add_usage(&mut self, reported: &Value) {
        if let Some(turn) = usage::read(reported) {
            self.set_tokens(usage::sum(self.usage.tokens.unwrap_or_default(), &turn), turn);
        }
    }

    /// `more` is what has been used since the last totals.
    fn set_tokens(&mut self, tokens: Tokens, more: ModelUsage) {
        // If the model changed during the turn, nothing says how its tokens divide.
        let model = self.turn.as_ref().and_then(|turn| turn.model.as_ref());
        let now = self.settings.model();
        let is_unchanged = |model: &&Model| {
            now.as_ref().is_some_and(|now| now.id == model.id && now.provider == model.provider)
        };
        usage::add(&mut self.usage.models, model.filter(is_unchanged), more);
        self.usage.tokens = Some(tokens);
        let models = self.usage.models.clone();
        self.save(|log| {
            log.change(|summary| {
                summary.tokens = Some(tokens);
                summary.models.clone_from(&models);
            })
        });
        self.fact(Fact::Usage(self.usage.clone()));
    }

    /// Takes up the counts of a stored session.
    pub fn restore_usage(&mut self, summary: &Summary) {
        self.usage.tokens = summary.tokens;
        self.usage.models.clone_from(&summary.models);
        let earlier = usage::uncounted(summary.tokens.unwrap_or_default(), &summary.models);
        usage::add(&mut self.usage.models, None, earlier);
    }

    fn update_info(&mut self, update: &Value) {
        let renamed = self.log.as_ref().is_some_and(|log| log.summary.renamed);
        if let Some(title) = update.get("title").filter(|_| !renamed).map(text) {
            self.save(|log| log.change(|summary| summary.title.clone_from(&title)));
            self.fact(Fact::Title(title));
        }
        let extension = &update["_meta"]["dtui"];
        if let Some(totals) = usage::read(&extension["tokens"]) {
            let tokens = usage::sum(Tokens::default(), &totals);
            self.set_tokens(tokens, usage::uncounted(tokens, &self.usage.models));
        }
        if extension["accepted"] == true {
            self.deliver();
        }
        self.translator.extension(extension);
        self.forward();
    }

    /// Fails all that waits, including the opening of the session.
    pub fn refuse_all(&mut self, reason: &str) {
        if self.target.take().is_some() {
            (self.phase, self.log, self.earlier, self.replay) = (Phase::Unopened, None, None, None);
            self.send(Update::OpenFailed(reason.into()));
        }
        for request in std::mem::take(&mut self.waiting) {
            refuse(&self.report, self.session_id, request, reason);
        }
    }

    pub fn close(&mut self) {
        self.end_turn(TurnEnd::Cancelled, None);
        self.finish_output();
        for request in std::mem::take(&mut self.waiting) {
            refuse(&self.report, self.session_id, request, &tr!("The session was closed."));
        }
    }

    /// Logs the running prompt, if it is not in the log yet.
    pub fn deliver(&mut self) {
        let Some(turn) = &mut self.turn else { return };
        let Some(Prompt { id, text, images }) = turn.undelivered.take() else { return };
        let started = turn.started.take();
        self.translator.end_message();
        self.forward();
        started.into_iter().for_each(|started| self.record(started));
        let text = text.into();
        let seq = Some(self.translator.prompts.add(None));
        self.record(Record { seq, ..Record::now(Event::User { prompt: Some(id), text, images }) });
    }

    /// Shows where a message could not be read, and keeps its turn from counting as completed.
    pub fn skipped(&mut self, reason: &str) {
        self.deliver();
        self.translator.end_message();
        self.forward();
        self.record(Record::now(json::unreadable(reason)));
        if let Some(turn) = &mut self.turn {
            turn.incomplete = true;
        }
    }

    pub fn end_turn(&mut self, reason: TurnEnd, error: Option<String>) {
        self.deliver();
        let Some(turn) = self.turn.take() else { return };
        self.translator.finish();
        self.forward();
        turn.steering.into_iter().rev().for_each(|prompt| self.return_prompt(prompt, None));
        let (reason, error) = match reason {
            TurnEnd::Completed if turn.incomplete => (TurnEnd::Failed, Some(json::incomplete_turn())),
            _ => (reason, error),
        };
        self.record(Record::now(Event::TurnEnded { reason, error }));
    }

    pub fn return_prompt(&self, prompt: Prompt, reason: Option<String>) {
        self.send(Update::Returned { prompt: prompt.id, reason });
    }

    /// Undoes a turn whose first prompt the agent never took.
    pub fn retract(&mut self) -> Option<Prompt> {
        let turn = self.turn.take_if(|turn| turn.started.is_some())?;
        turn.steering.into_iter().rev().for_each(|prompt| self.return_prompt(prompt, None));
        turn.undelivered
    }
}
