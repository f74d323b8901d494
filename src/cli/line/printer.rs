//! The conversation as text that is only ever appended to.

use crate::cli::output::{Output, warn};
use crate::log::{COMPACTION, Event, Level, Live, ToolCall, ToolStatus};
use crate::render::{Sanitizer, sanitize};

/// How much of a command or path a tool's line shows.
const TITLE_LETTERS: usize = 200;

#[derive(Default)]
pub struct Printer {
    sanitizer: Sanitizer,
    /// Whether the answer that is on its way has been streamed.
    streamed: bool,
    /// The id of the post that was printed last, until something else is, and what cleans its output.
    post: Option<(String, Sanitizer)>,
    /// Whether the last line lacks its end.
    pub open_line: bool,
}

impl Printer {
    pub fn line(&mut self, output: &Output, text: &str) {
        self.end_line(output);
        self.post = None;
        output.write(format!("{}\n", sanitize(text.trim_end())));
    }

    /// A diagnostic, in its place among the lines when both go to one terminal.
    pub fn warn(&mut self, output: &Output, text: String) {
        self.end_line(output);
        output.then(move || warn(&text));
    }

    pub fn end_line(&mut self, output: &Output) {
        if std::mem::take(&mut self.open_line) {
            output.write("\n");
        }
    }

    pub fn stream(&mut self, output: &Output, live: Live) {
        match live {
            Live::Answer(text) => {
                if !std::mem::replace(&mut self.streamed, true) | self.post.take().is_some() {
                    self.end_line(output);
                }
                let text = self.sanitizer.feed(&text).into_owned();
                self.open_line = text.chars().next_back().map_or(self.open_line, |last| last != '\n');
                output.write(text);
            }
            Live::Discard => self.end_answer(output),
            Live::Reasoning(_) | Live::ToolOutput { .. } | Live::Call(_) => {}
        }
    }

    pub fn event(&mut self, output: &Output, event: &Event) {
        match event {
            Event::Assistant { text, .. } if !self.streamed && !text.is_empty() => {
                self.line(output, &text.read())
            }
            Event::Assistant { .. } | Event::TurnEnded { .. } => self.end_answer(output),
            Event::ToolEnded(call) => self.line(output, &tool_line(call)),
            Event::Context { source, summary: Some(summary), .. } if source == COMPACTION => {
                self.line(output, summary)
            }
            Event::Notice { level: Level::Info | Level::Success, text } => self.line(output, &text.read()),
            Event::Notice { text, .. } => self.warn(output, text.read().into_owned()),
            _ => {}
        }
    }

    /// Prints what is new of a post, under its title unless that is just above.
    pub fn post(&mut self, output: &Output, call: &ToolCall, added: &str) {
        let mut sanitizer = match self.post.take() {
            Some((id, sanitizer)) if id == call.id => sanitizer,
            _ => {
                let mark = if call.name.as_deref() == Some("post") { "post" } else { "shell" };
                self.line(output, &format!("[{mark}] {}", first_line(&call.title)));
                Sanitizer::default()
            }
        };
        let text = sanitizer.feed(added).into_owned();
        self.open_line = text.chars().next_back().map_or(self.open_line, |last| last != '\n');
        output.write(text);
        match (call.status, call.exit_code) {
            (ToolStatus::Running, _) => self.post = Some((call.id.clone(), sanitizer)),
            (_, Some(code)) if code != 0 => self.line(output, &format!("(exit code {code})")),
            (ToolStatus::Failed, _) => self.line(output, "(did not finish)"),
            (ToolStatus::Done, _) => self.end_line(output),
        }
    }

    fn end_answer(&mut self, output: &Output) {
        if self.streamed {
            self.end_line(output);
        }
        (self.streamed, self.sanitizer) = (false, Sanitizer::default());
    }
}

fn first_line(text: &str) -> String {
    let shown: String = text.lines().next().unwrap_or_default().chars().take(TITLE_LETTERS).collect();
    if shown.len() < text.trim_end().len() { shown + "…" } else { shown }
}

fn tool_line(call: &ToolCall) -> String {
    let ending = match (call.status, call.exit_code) {
        (_, Some(code)) if code != 0 => format!("exit code {code}"),
        (ToolStatus::Failed, _) if call.output.is_empty() => "failed".into(),
        (ToolStatus::Failed, _) => format!("failed: {}", first_line(&call.output.read())),
        _ => "done".into(),
    };
    let title =
        Some(first_line(&call.title)).filter(|title| !title.is_empty()).map(|title| format!(" {title}"));
    format!(
        "[{}]{} ({ending})",
        first_line(call.name.as_deref().unwrap_or("tool")),
        title.unwrap_or_default()
    )
}
