//! `--print`: one message in, the run's output on stdout, diagnostics on stderr, and an exit status.

mod envelope;
mod message;

use std::convert::Infallible;

use serde_json::{Value, json};

use self::envelope::Envelopes;
use super::args::Format;
use super::headless::{Headless, Incoming, Outcome};
use super::output::warn;
use super::plan::Plan;
use crate::base::Sink;
use crate::engine::EngineEvent;
use crate::engine::session::slash;
use crate::harness::{self, Report, SessionId};
use crate::log::{Answer, COMPACTION, Event, Level, Record, Text, ToolStatus};
use crate::render::sanitize;
use crate::script::FrontEnd;

const NOBODY: &str = "nobody can answer, because this run is not interactive";

struct Printer {
    headless: Headless<Infallible>,
    format: Format,
    /// The session whose output this is. A slash command may move to another, and a hook may not.
    session: SessionId,
    /// The agent's name for that session, or nothing if it was never opened.
    session_name: String,
    is_command: bool,
    envelopes: Envelopes,
    /// For [`Format::Json`], which is written at the end.
    kept: Vec<Value>,
    /// The agent's last message, or what a slash command said.
    answer: Text,
    outcome: Outcome,
    /// A turn has not completed, so the run waits only for hooks.
    is_ending: bool,
}

pub fn run(plan: &Plan, format: Format) -> anyhow::Result<u8> {
    let headless = Headless::load(plan, FrontEnd::Print)?;
    let message = message::read(&plan.flags)?;
    let has_warned = message::warn_of_unread_input();
    let status = answer(message, headless, plan, format);
    // The program before the pipe may have been slower to start than dtui.
    if !has_warned {
        message::warn_of_unread_input();
    }
    status
}

fn answer(
    message: String,
    mut headless: Headless<Infallible>,
    plan: &Plan,
    format: Format,
) -> anyhow::Result<u8> {
    let launch = headless.engine.launch_for(headless.engine.current());
    if let Some(launch) = launch.filter(|launch| plan.flags.json && launch.has_own_json()) {
        let warnings = Sink::new(|report| {
            if let Report::Warning(text) = report {
                warn(&text);
            }
        });
        return Ok(harness::stream_json(&launch, &plan.target, &message, warnings, &mut std::io::stdout())?);
    }
    headless.catch_signals()?;
    let is_command = slash::split(&message).is_some();
    headless.engine.enter_first(message);
    let mut printer = Printer {
        session: headless.engine.current().id,
        session_name: String::new(),
        headless,
        format,
        is_command,
        envelopes: Envelopes::default(),
        kept: Vec::new(),
        answer: Text::default(),
        outcome: Outcome::Completed,
        is_ending: false,
    };
    printer.converse();
    Ok(printer.finish())
}

impl Printer {
    fn converse(&mut self) {
        while !(self.is_ending && self.headless.engine.commands_have_ended() || self.headless.is_finished()) {
            match self.headless.next() {
                Incoming::Event(event) => self.take_event(event),
                Incoming::Panel(text) => self.add_to_answer(&text),
                Incoming::Interrupt => return self.outcome.add(Outcome::Cancelled),
                Incoming::End(outcome) => return self.outcome.add(outcome),
                Incoming::Nothing => {}
            }
            self.headless.serve_login(false);
            while let Some((id, ask)) = self.headless.ask() {
                self.outcome.add(Outcome::unanswered(&ask));
                self.headless.answer(id, Answer::Dismissed(NOBODY.into()));
            }
        }
    }

    fn take_event(&mut self, event: EngineEvent) {
        match event {
            EngineEvent::OpenFailed(reason)
            | EngineEvent::Failed(reason)
            | EngineEvent::Refused { reason, .. } => {
                self.outcome.add(Outcome::Failed(reason));
                self.is_ending = true;
            }
            EngineEvent::Shown(session) if self.is_command => self.follow(session),
            EngineEvent::Opened(session) if session == self.session => self.follow(session),
            EngineEvent::Logged(session, record) if session == self.session => {
                self.log(&record);
                if let Event::TurnEnded { reason, error } = &record.event {
                    self.outcome.add(Outcome::of_turn(*reason, error.as_deref()));
                    self.is_ending |= self.outcome != Outcome::Completed;
                }
            }
            EngineEvent::Output(text) if self.format == Format::Text => {
                self.headless.output.write_exactly(text)
            }
            EngineEvent::Output(text)
            | EngineEvent::Notice { level: Level::Info | Level::Success, text, requested: true } => {
                self.add_to_answer(&text)
            }
            EngineEvent::Posted(session, call, _)
                if session == self.session && call.status != ToolStatus::Running =>
            {
                let text = format!("{}\n{}", call.title, call.output.read());
                self.headless.output.then(move || warn(text.trim_end()));
            }
            EngineEvent::Notice { text, .. } => self.headless.output.then(move || warn(&text)),
            _ => {}
        }
    }

    fn add_to_answer(&mut self, text: &str) {
        self.answer = format!("{}\n{text}", self.answer.read()).trim_start_matches('\n').into();
    }

    fn follow(&mut self, session: SessionId) {
        self.session = session;
        if let Ok(conversation) = self.headless.engine.conversation(session) {
            self.session_name = conversation.session.id.clone().unwrap_or_default();
        }
    }

    fn log(&mut self, record: &Record) {
        match &record.event {
            Event::Assistant { text, .. } if !text.is_empty() => self.answer = text.clone(),
            Event::Notice { level: Level::Info | Level::Success, text } if !self.envelopes.saw_turn => {
                self.answer = text.clone();
            }
            Event::Context { source, summary: Some(summary), .. }
                if source == COMPACTION && !self.envelopes.saw_turn =>
            {
                self.answer = summary.as_str().into();
            }
            Event::Notice { text, .. } => {
                let text = text.clone();
                self.headless.output.then(move || warn(&text.read()));
            }
            _ => {}
        }
        for envelope in self.envelopes.of_record(&self.session_name, record) {
            self.emit(envelope);
        }
    }

    fn emit(&mut self, envelope: Value) {
        match self.format {
            Format::Text => {}
            Format::Json => self.kept.push(envelope),
            Format::StreamJson => self.headless.output.write(envelope::line(&envelope)),
        }
    }

    /// The result comes after the session is saved and released, so whoever reads it can resume at once.
    fn finish(mut self) -> u8 {
        for event in self.headless.stop() {
            if let EngineEvent::Logged(session, record) = event
                && session == self.session
            {
                self.log(&record);
            }
        }
        self.emit(self.envelopes.result(&self.session_name, &self.outcome, &self.answer.read()));
        let output = &self.headless.output;
        match self.format {
            Format::Text if !self.answer.is_empty() => {
                output.write(format!("{}\n", sanitize(self.answer.read().trim_end())))
            }
            Format::Json => {
                output.write(envelope::line(&json!({ "v": envelope::VERSION, "envelopes": self.kept })))
            }
            Format::Text | Format::StreamJson => {}
        }
        match self.outcome.clone() {
            Outcome::Failed(reason) => output.then(move || warn(&format!("Error: {reason}"))),
            Outcome::NeedsPerson(reason) => {
                output.then(move || warn(&format!("this run needed a person: {reason}")))
            }
            Outcome::Completed | Outcome::Cancelled => {}
        }
        self.headless.flush(self.outcome).status()
    }
}
