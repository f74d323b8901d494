//! The user's own commands in a session: their cards, and the reports that go with the next message.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::json;
use tokio::sync::oneshot;

use super::{Change, Session};
use crate::log::{self, Event, Record, ToolCall, ToolKind, ToolStatus};
use crate::render::sanitize;
use crate::script::Filtered;
use crate::tr;

/// The names of the cards of a `!` line and of a `!!` line.
const SHARED: &str = "shell";
const PRIVATE: &str = "shell.private";
/// How much of the start and of the end of a long report the agent gets.
const REPORT_START: usize = 4 << 10;
const REPORT_END: usize = 12 << 10;
const MOST_REPORTS: usize = 16;
const TAG: &str = "user_shell_command";

static REPORT: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(&format!(r#"(?s)(?:\A|\n\n)<{TAG}>\n(.*?)\n</{TAG}>"#)).ok());

/// A command that is running.
pub struct Shell {
    card: ToolCall,
    /// Dropping it ends the command.
    alive: Option<oneshot::Sender<()>>,
}

/// What the agent is to be told of a command.
pub enum Report {
    /// It is with the filters, under this ticket.
    Filtering(u64),
    /// With the id of the last prompt that carried it.
    Ready(String, Option<String>),
}

/// How a command ended.
pub enum Ending {
    Exited(i32),
    Interrupted,
    Failed(String),
}

impl Session {
    pub fn running_shells(&self) -> usize {
        self.shells.len()
    }

    /// Whether the next message must wait for what a command prints.
    pub(super) fn awaits_shell(&self) -> bool {
        !self.shells.is_empty() || self.reports.iter().any(|report| matches!(report, Report::Filtering(_)))
    }

    pub(in crate::engine) fn shell_started(
        &mut self,
        id: String,
        line: String,
        is_private: bool,
        alive: oneshot::Sender<()>,
    ) {
        let name = Some(if is_private { PRIVATE } else { SHARED }.into());
        let card = ToolCall { id, name, kind: ToolKind::Execute, title: line, ..ToolCall::default() };
        self.post(card.clone(), String::new());
        self.shells.push(Shell { card, alive: Some(alive) });
    }

    pub(in crate::engine) fn shell_printed(&mut self, id: &str, text: String) {
        if let Some(shell) = self.shells.iter_mut().find(|shell| shell.card.id == id) {
            super::post::append(&mut shell.card, &text);
            let card = shell.card.clone();
            self.post(card, text);
        }
    }

    /// `scrub` masks secrets, which escape sequences may have hidden until now.
    pub(in crate::engine) fn shell_ended(
        &mut self,
        id: &str,
        ending: Ending,
        scrub: impl Fn(String) -> String,
    ) {
        let Some(at) = self.shells.iter().position(|shell| shell.card.id == id) else { return };
        let mut card = self.shells.remove(at).card;
        let (mut added, mut status) = (String::new(), None);
        card.status = ToolStatus::Failed;
        match ending {
            Ending::Exited(code) => {
                card.status = ToolStatus::Done;
                card.exit_code = Some(code);
                status = Some(format!("exit code {code}"));
            }
            Ending::Interrupted => {
                card.ending = Some(log::Ending::Interrupted);
                status = Some("interrupted".into());
            }
            Ending::Failed(reason) => added = reason,
        }
        if let Some(status) = status.filter(|_| card.name.as_deref() == Some(SHARED)) {
            let text = format!("$ {}\n{}", card.title, card.output.read());
            let text = format!("{}\n[{status}]", shorten(scrub(sanitize(&text).into_owned())).trim_end());
            let report = match self.has_filters {
                true => Report::Filtering(self.start_filters(json!({ "text": text, "source": "shell" }))),
                false => Report::Ready(text, None),
            };
            self.reports.push(report);
            self.reports.drain(..self.reports.len().saturating_sub(MOST_REPORTS));
        }
        super::post::append(&mut card, &added);
        self.post(card, added);
        self.send_next();
    }

    pub(super) fn shell_filtered(&mut self, ticket: u64, outcome: Filtered) {
        let is_it = |report: &Report| matches!(report, Report::Filtering(found) if *found == ticket);
        let Some(at) = self.reports.iter().position(is_it) else { return };
        self.reports.remove(at);
        match outcome {
            Ok(Some(text)) => self.reports.insert(at, Report::Ready(text, None)),
            Ok(None) => {}
            Err(reason) => {
                self.hold_queue();
                self.changes
                    .push(Change::Warning(tr!("The agent will not get that command's output: %s", reason)));
            }
        }
    }

    /// False if there was nothing left to stop.
    pub(super) fn stop_shells(&mut self) -> bool {
        let filtering = self.reports.extract_if(.., |report| matches!(report, Report::Filtering(_))).count();
        filtering + self.shells.iter_mut().filter_map(|shell| shell.alive.take()).count() > 0
    }

    /// What to add to the text of the prompt with this id. It stays until the agent has logged that prompt.
    pub(super) fn attach_reports(&mut self, prompt: &str) -> String {
        let mut attached = String::new();
        for report in &mut self.reports {
            if let Report::Ready(text, carrier) = report
                && !self
                    .unsent
                    .iter()
                    .any(|unsent| unsent.is_with_agent() && Some(&unsent.prompt.id) == carrier.as_ref())
            {
                *carrier = Some(prompt.to_owned());
                let text = text.replace(&format!("</{TAG}"), &format!("<\\/{TAG}"));
                attached += &format!("\n\n<{TAG}>\n{text}\n</{TAG}>");
            }
        }
        attached
    }

    pub(super) fn reports_delivered(&mut self, prompt: &str) {
        self.reports.retain(|report| !matches!(report, Report::Ready(_, Some(carrier)) if carrier == prompt));
    }
}

fn shorten(text: String) -> String {
    if text.len() <= REPORT_START + REPORT_END {
        return text;
    }
    let (start, end) =
        (text.floor_char_boundary(REPORT_START), text.ceil_char_boundary(text.len() - REPORT_END));
    format!("{}\n[… output left out …]\n{}", &text[..start], &text[end..])
}

/// `record` without the reports that went with it, and then each of those as context.
pub(super) fn split_reports(mut record: Record) -> Vec<Record> {
    let mut reports = Vec::new();
    if let Event::User { text, .. } = &mut record.event
        && let whole = text.read()
        && whole.contains(TAG)
        && let Some(pattern) = REPORT.as_ref()
    {
        for found in pattern.captures_iter(&whole) {
            let summary = found[1].lines().next().map(str::to_owned);
            let event = Event::Context { source: SHARED.into(), summary, text: found[1].into() };
            reports.push(Record { seq: None, time: record.time, event });
        }
        *text = pattern.replace_all(&whole, "").into_owned().into();
    }
    reports.insert(0, record);
    reports
}
