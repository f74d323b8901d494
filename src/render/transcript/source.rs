//! Entries as the text that they were made from, for searching, copying and exporting.

use std::borrow::Cow;
use std::ops::Range;

use crate::log::{Body, FileDiff, Text, ToolCall, ToolKind, ToolStatus, TurnEnd};
use crate::render::sanitize;
use crate::tr;

/// Text that is in memory, or may not be.
#[derive(Clone, Copy)]
pub(super) enum Words<'a> {
    Held(&'a str),
    Stored(&'a Text),
}

impl<'a> Words<'a> {
    /// The text of an entry that has one.
    pub fn of(body: &'a Body) -> Option<Self> {
        match body {
            Body::StreamingAnswer(text) | Body::StreamingReasoning(text) => Some(Self::Held(text)),
            Body::Answer(text) | Body::Reasoning(text) => Some(Self::Stored(text)),
            Body::User { text, .. } | Body::Context { text, .. } | Body::Notice { text, .. } => {
                Some(Self::Stored(text))
            }
            Body::Tool(_) | Body::Stopped { .. } | Body::Turn(_) | Body::Blank => None,
        }
    }

    pub fn len(self) -> usize {
        match self {
            Self::Held(text) => text.len(),
            Self::Stored(text) => text.len(),
        }
    }

    /// `range` is clamped to the text. What cannot be read back is empty.
    pub fn bytes(self, range: Range<usize>) -> Cow<'a, [u8]> {
        match self {
            Self::Held(text) => {
                text.as_bytes().get(range.start..range.end.min(text.len())).unwrap_or_default().into()
            }
            Self::Stored(text) => text.bytes(range).unwrap_or_default(),
        }
    }

    /// `range` is clamped to the text. A character that is cut reads as U+FFFD.
    pub fn slice(self, range: Range<usize>) -> Cow<'a, str> {
        match self {
            Self::Held(text) => match text.get(range.clone()) {
                Some(whole) => whole.into(),
                None => String::from_utf8_lossy(&self.bytes(range)).into_owned().into(),
            },
            Self::Stored(text) => text.slice(range),
        }
    }
}

/// All the text of an entry that can be searched, each part of it once. Its own text comes first.
pub(super) fn fields(body: &Body) -> Vec<Words<'_>> {
    let mut fields: Vec<Words> = Words::of(body).into_iter().collect();
    match body {
        Body::User { images, .. } => fields.extend(images.iter().map(|image| Words::Held(&image.name))),
        Body::Context { source, summary, .. } => fields.push(Words::Held(summary.as_ref().unwrap_or(source))),
        Body::Stopped { error, .. } => fields.extend(error.as_deref().map(Words::Held)),
        Body::Tool(call) => {
            fields.push(Words::Held(call_title(call)));
            fields.extend(call.description.as_deref().map(Words::Held));
            fields.extend(arguments(call).map(Words::Stored));
            for diff in &call.diffs {
                fields.extend(diff.old.iter().chain([&diff.new]).map(Words::Stored));
            }
            fields.push(Words::Stored(result(call)));
            for hit in call.search.iter().filter(|_| call.output.is_empty()).flat_map(|search| &search.hits) {
                fields.extend([&hit.path].into_iter().chain(&hit.text).map(|text| Words::Held(text)));
            }
            for web in call.web.iter().filter(|_| call.output.is_empty()) {
                fields.extend(web.answer.iter().map(Words::Stored));
                let sources = web.sources.iter().flat_map(|source| source.title.iter().chain([&source.url]));
                fields.extend(sources.map(|text| Words::Held(text)));
            }
        }
        _ => {}
    }
    fields
}

pub(super) fn call_title(call: &ToolCall) -> &str {
    call.name.as_deref().filter(|_| call.title.is_empty()).unwrap_or(&call.title)
}

/// The arguments of a call whose title cannot be relied on to hold them.
fn arguments(call: &ToolCall) -> Option<&Text> {
    Some(&call.input)
        .filter(|input| matches!(call.kind, ToolKind::Other | ToolKind::Think) && !input.is_empty())
}

fn result(call: &ToolCall) -> &Text {
    call.read.as_ref().map(|read| &read.text).filter(|text| !text.is_empty()).unwrap_or(&call.output)
}

pub(super) fn stop_words(reason: TurnEnd, error: Option<&str>) -> String {
    let words = match (reason, error) {
        (TurnEnd::Failed, Some(error)) => return error.to_owned(),
        (TurnEnd::Failed, None) => tr!("The turn failed"),
        (TurnEnd::Interrupted, _) => tr!("The agent stopped before the turn was over"),
        (TurnEnd::Cancelled | TurnEnd::Completed, _) => tr!("Interrupted"),
    };
    error.map(|error| format!("{words}: {error}")).unwrap_or(words)
}

fn unified(diff: &FileDiff) -> String {
    let (old, new) = (diff.old.as_ref().map(Text::read).unwrap_or_default(), diff.new.read());
    let mut config = similar::TextDiff::configure();
    let lines = config.timeout(std::time::Duration::from_millis(100)).diff_lines(&*old, &*new);
    lines.unified_diff().header(&diff.path, &diff.path).to_string()
}

/// What a call changed and what it printed. Not sanitized.
pub fn outcome(call: &ToolCall) -> String {
    join_lines(call.diffs.iter().map(|diff| unified(diff).into()).chain([result(call).read()]))
}

fn join_lines<'a>(parts: impl IntoIterator<Item = Cow<'a, str>>) -> String {
    let parts: Vec<_> = parts.into_iter().collect();
    parts.iter().map(|part| part.trim_end()).filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
}

/// One entry, sanitized: a message as it was written, or a tool call with its whole result.
pub fn text(body: &Body) -> String {
    let text = match body {
        Body::Stopped { reason, error } => stop_words(*reason, error.as_deref()).into(),
        Body::Tool(call) => {
            let arguments = arguments(call).map(Text::read).unwrap_or_default();
            join_lines([call_title(call).into(), arguments, outcome(call).into()]).into()
        }
        _ => Words::of(body).map(|words| words.slice(0..words.len())).unwrap_or_default(),
    };
    sanitize(&text).into_owned()
}

/// Who or what an entry is from, in a few sanitized words. `None` for one that holds nothing.
fn heading(body: &Body) -> Option<String> {
    let named = |what: String, name: &str| format!("{what}: {}", sanitize(name).replace('\n', " "));
    Some(match body {
        Body::User { .. } => tr!("You"),
        Body::Answer(_) | Body::StreamingAnswer(_) => tr!("Agent"),
        Body::Reasoning(_) | Body::StreamingReasoning(_) => tr!("Thought"),
        Body::Context { source, .. } => named(tr!("Context"), source),
        Body::Tool(call) => {
            let what = if call.status == ToolStatus::Failed { tr!("Failed tool") } else { tr!("Tool") };
            match &call.name {
                Some(name) => named(what, name),
                None => what,
            }
        }
        Body::Notice { .. } | Body::Stopped { .. } => tr!("Notice"),
        Body::Turn(_) | Body::Blank => return None,
    })
}

/// One entry as a section of a Markdown document. What was not written as Markdown is fenced.
pub fn section(body: &Body) -> Option<String> {
    let heading = heading(body)?.replace(['<', '['], "");
    let mut text = text(body);
    if let Body::User { images, .. } = body {
        text.extend(images.iter().map(|image| format!("\n[{}]", sanitize(&image.name))));
    }
    let text = text.trim_matches('\n');
    if is_markdown(body) {
        return Some(format!("## {heading}\n\n{text}\n\n"));
    }
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    Some(format!("## {heading}\n\n{fence}text\n{text}\n{fence}\n\n"))
}

pub fn is_markdown(body: &Body) -> bool {
    matches!(
        body,
        Body::Answer(_) | Body::StreamingAnswer(_) | Body::Reasoning(_) | Body::StreamingReasoning(_)
    )
}

/// Whether an entry has stopped changing.
pub fn is_settled(body: &Body) -> bool {
    match body {
        Body::StreamingAnswer(_) | Body::StreamingReasoning(_) => false,
        Body::Tool(call) => call.status != ToolStatus::Running,
        _ => true,
    }
}
