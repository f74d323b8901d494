//! The user's own commands in a session: their cards, and the reports that go with the next message.

use serde_json::json;
use tokio::sync::oneshot;

use super::{Change, Session};
use crate::log::{self, Cursor, Event, Text, ToolCall, ToolKind, ToolStatus, report};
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
/// What a report's last line has in brackets.
const EXITED: &str = "exit code ";
const INTERRUPTED: &str = "interrupted";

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
                status = Some(format!("{EXITED}{code}"));
            }
            Ending::Interrupted => {
                card.ending = Some(log::Ending::Interrupted);
                status = Some(INTERRUPTED.into());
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
                attached += &report::attachment(text);
            }
        }
        attached
    }

    /// Notes what the session `copy` has not heard: the reports that wait, after those of the prompt that it was cut at.
    pub(super) fn keep_reports_for(&mut self, copy: &str, before: Option<u64>) {
        let is_message = |kind: &str| matches!(kind, "message.user" | "message.context");
        let messages = self.journal.read(&mut Cursor::default(), is_message).0;
        let mut unheard = Vec::new();
        for record in messages.iter().skip_while(|record| before.is_none() || record.seq != before).skip(1) {
            match &record.event {
                Event::Context { source, text, .. } if source == report::SOURCE => {
                    unheard.push(text.read().into_owned());
                }
                _ => break,
            }
        }
        for report in &self.reports {
            if let Report::Ready(text, _) = report {
                unheard.push(text.clone());
            }
        }
        self.unheard = Some((copy.to_owned(), unheard));
    }

    /// What [`Self::keep_reports_for`] has noted for `copy`.
    pub(in crate::engine) fn take_reports_for(&mut self, copy: &str) -> Option<Vec<String>> {
        self.unheard.take_if(|(name, _)| name == copy).map(|(_, reports)| reports)
    }

    /// Has `reports`, which have passed the filters, go with the next message. Each gets a card, so that none goes unseen.
    pub(in crate::engine) fn inherit_reports(&mut self, reports: Vec<String>) {
        for text in reports {
            let card = card_of(&text);
            let output = card.output.read().into_owned();
            self.post(card, output);
            self.reports.push(Report::Ready(text, None));
        }
    }

    pub(super) fn reports_delivered(&mut self, prompt: &str) {
        self.reports.retain(|report| !matches!(report, Report::Ready(_, Some(carrier)) if carrier == prompt));
    }
}

/// Whether `card` is that of a `!!` line.
pub fn is_private_shell(card: &ToolCall) -> bool {
    card.posted && card.name.as_deref() == Some(PRIVATE)
}

/// The card of a command of which only the report is left. A filter may have changed that in any way.
fn card_of(report: &str) -> ToolCall {
    let (text, status) =
        report.strip_suffix(']').and_then(|text| text.rsplit_once("\n[")).unwrap_or_default();
    let exit_code = status.strip_prefix(EXITED).and_then(|code| code.parse().ok());
    let is_interrupted = status == INTERRUPTED;
    let text = if exit_code.is_some() || is_interrupted { text } else { report };
    let (line, output) = text.split_once('\n').unwrap_or((text, ""));
    ToolCall {
        id: uuid::Uuid::new_v4().to_string(),
        name: Some(SHARED.into()),
        kind: ToolKind::Execute,
        title: line.strip_prefix("$ ").unwrap_or(line).to_owned(),
        status: if is_interrupted { ToolStatus::Failed } else { ToolStatus::Done },
        ending: is_interrupted.then_some(log::Ending::Interrupted),
        exit_code,
        output: Text::transient(output),
        ..ToolCall::default()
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_report_gives_its_card_back_whatever_a_filter_made_of_it() {
        let read = |report| {
            let card = card_of(report);
            (card.title, card.output.read().into_owned(), card.exit_code, card.status)
        };
        assert_eq!(
            read("$ make\nno rule\n[exit code 2]"),
            ("make".into(), "no rule".into(), Some(2), ToolStatus::Done)
        );
        assert_eq!(read("$ sleep 9\n[interrupted]"), ("sleep 9".into(), "".into(), None, ToolStatus::Failed));
        assert_eq!(
            read("hidden\n[by a filter]"),
            ("hidden".into(), "[by a filter]".into(), None, ToolStatus::Done)
        );
    }
}
