//! `--print`: one message in, the run's output on stdout, diagnostics on stderr, and an exit status.

mod envelope;

use std::convert::Infallible;
use std::io::{IsTerminal, Read};

use anyhow::Context;
use serde_json::{Value, json};

use self::envelope::Envelopes;
use super::args::{Format, usage};
use super::headless::{self, Happening, Headless, Outcome};
use super::output::warn;
use super::plan::Plan;
use crate::base::{Sink, files};
use crate::harness::{self, Report};
use crate::log::{Answer, Event, Level, Record, Text};
use crate::render::sanitize;
use crate::session::{Change, MESSAGE_LIMIT};

const NOBODY: &str = "nobody can answer, because this run is not interactive";

struct Run {
    headless: Headless<Infallible>,
    format: Format,
    envelopes: Envelopes,
    /// For [`Format::Json`], which is written at the end.
    kept: Vec<Value>,
    /// The last thing that the agent said: its answer, or a slash command's result.
    answer: Text,
    outcome: Outcome,
}

pub fn run(plan: &Plan, format: Format) -> anyhow::Result<u8> {
    let launch = plan.headless_launch()?;
    let message = plan.flags.message().map_or_else(read_message, Ok)?;
    if plan.flags.json && launch.has_own_json() {
        let warnings = Sink::new(|report| {
            if let Report::Warning(text) = report {
                warn(&text);
            }
        });
        return Ok(harness::stream_json(&launch, &plan.target, &message, warnings, &mut std::io::stdout())?);
    }
    let mut run = Run {
        headless: Headless::start(launch, plan.target.clone())?,
        format,
        envelopes: Envelopes::default(),
        kept: Vec::new(),
        answer: Text::default(),
        outcome: Outcome::Completed,
    };
    run.headless.submit(&message);
    run.converse();
    Ok(run.finish())
}

fn read_message() -> anyhow::Result<String> {
    let (stdin, mut bytes) = (std::io::stdin(), Vec::new());
    if !stdin.is_terminal() {
        stdin.take(MESSAGE_LIMIT as u64 + 1).read_to_end(&mut bytes).context("cannot read standard input")?;
    }
    if bytes.len() > MESSAGE_LIMIT {
        return Err(usage(&format!("the message is larger than {} MiB", MESSAGE_LIMIT >> 20)).into());
    }
    let text = files::decode(&bytes).replace("\r\n", "\n");
    // Blank lines around it go; the first line's indentation stays.
    let first = text.find(|letter: char| !letter.is_whitespace());
    let first =
        first.ok_or_else(|| usage("there is no message; give it as arguments or on standard input"))?;
    Ok(text[text[..first].rfind('\n').map_or(0, |newline| newline + 1)..].trim_end().to_owned())
}

impl Run {
    fn converse(&mut self) {
        while !self.headless.is_finished() {
            self.headless.session.serve_login(|login| headless::sign_in(login, false));
            match self.headless.next() {
                Happening::Change(Change::OpenFailed(reason) | Change::Refused { reason, .. }) => {
                    return self.outcome.add(Outcome::Failed(reason));
                }
                Happening::Change(Change::Asked) => self.refuse_asks(),
                Happening::Change(Change::Logged(record)) => {
                    self.log(&record);
                    if let Event::TurnEnded { reason, error } = &record.event {
                        self.outcome.add(Outcome::of_turn(*reason, error.as_deref()));
                        if self.outcome != Outcome::Completed {
                            return;
                        }
                    }
                }
                Happening::Interrupt => return self.outcome.add(Outcome::Cancelled),
                Happening::End(outcome) => return self.outcome.add(outcome),
                _ => {}
            }
        }
    }

    fn refuse_asks(&mut self) {
        while let Some(ask) = self.headless.session.asks().first().cloned() {
            self.outcome.add(Outcome::unanswered(&ask.kind));
            self.headless.session.answer(&ask.id, Answer::Dismissed(NOBODY.into()));
        }
    }

    fn log(&mut self, record: &Record) {
        match &record.event {
            Event::Assistant { text, .. } if !text.is_empty() => self.answer = text.clone(),
            Event::Notice { level: Level::Info | Level::Success, text } if !self.envelopes.saw_turn => {
                self.answer = text.clone();
            }
            Event::Notice { text, .. } => {
                let text = text.clone();
                self.headless.output.then(move || warn(&text.read()));
            }
            _ => {}
        }
        let session = self.headless.session.id.as_deref().unwrap_or_default();
        for envelope in self.envelopes.of_record(session, record) {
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
        for change in self.headless.stop() {
            if let Change::Logged(record) = change {
                self.log(&record);
            }
        }
        let session = self.headless.session.id.as_deref().unwrap_or_default();
        self.emit(self.envelopes.result(session, &self.outcome, &self.answer.read()));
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
