//! What is asked, as a view tree that leaves nothing out and hides nothing.

use serde_json::Value;

use crate::log::{Approval, FileDiff, Question, Text, ToolCall, ToolKind};
use crate::render::view::{Align, Child, Content, Node, Size, Span, Window};
use crate::render::{Theme, reveal};

pub fn heading(approval: &Approval, theme: &Theme) -> String {
    let call = &approval.call;
    match (call.kind, &call.name) {
        (ToolKind::Execute, _) => theme.translate("Run this command?").to_owned(),
        (ToolKind::Edit, _) => theme.translate("Make this change?").to_owned(),
        (_, Some(name)) => theme.format("Allow %s?", &[&reveal(name)]),
        (_, None) => theme.translate("Allow this?").to_owned(),
    }
}

pub fn approval(approval: &Approval, theme: &Theme) -> Node {
    let call = &approval.call;
    let mut nodes = Vec::new();
    if !call.title.is_empty() {
        nodes.push(text([(reveal(&call.title), "strong")]));
    }
    let shown = |text: &Text| Text::transient(reveal(&text.read()));
    for diff in &call.diffs {
        if call.diffs.len() > 1 || !call.title.contains(&diff.path) {
            nodes.push(text([(reveal(&diff.path), "strong")]));
        }
        let (old, new) = (diff.old.as_ref().map(shown), shown(&diff.new));
        let diff = FileDiff { path: diff.path.clone(), old, new, first_line: diff.first_line };
        nodes.push(Node::Diff { diff, window: Window::default() });
    }
    let is_quoted =
        |value: &str| approval.reason.as_ref().is_some_and(|it| it.ends_with(&format!(": {value}")));
    let reason = approval.reason.iter().map(|reason| (theme.translate("why").to_owned(), reason.clone()));
    for (name, value) in
        other_arguments(call).into_iter().filter(|(_, value)| !is_quoted(value)).chain(reason)
    {
        nodes.push(text([(reveal(&name) + ": ", "muted"), (reveal(&value), "text")]));
    }
    column(nodes)
}

/// The arguments that the title and the diffs do not already show.
fn other_arguments(call: &ToolCall) -> Vec<(String, String)> {
    let input = call.input.read();
    let arguments = match serde_json::from_str(&input) {
        Ok(Value::Object(arguments)) => arguments,
        _ if input.is_empty() => return Vec::new(),
        _ => return vec![("input".to_owned(), input.into_owned())],
    };
    let in_diff = |value: &str| {
        let texts = call.diffs.iter().flat_map(|diff| diff.old.iter().chain([&diff.new]));
        texts.into_iter().any(|text| text.read() == value)
    };
    let written = arguments.into_iter().map(|(name, value)| match value {
        Value::String(text) => (name, text),
        other => (name, other.to_string()),
    });
    written.filter(|(_, value)| *value != call.title && !in_diff(value)).collect()
}

pub fn question(question: Option<&Question>) -> Node {
    let asked = question.map(|question| text([(reveal(&question.text), "strong")]));
    let detail = question.and_then(|question| question.detail.as_deref());
    column(asked.into_iter().chain(detail.map(|detail| Node::Markdown(Text::transient(reveal(detail))))))
}

fn text<const N: usize>(spans: [(String, &str); N]) -> Node {
    let span = |(text, tone): (String, &str)| Span {
        content: Content::Text(text),
        tone: Some(tone.into()),
        link: None,
    };
    Node::Text { line: spans.map(span).into(), wrap: true, align: Align::Left }
}

fn column(nodes: impl IntoIterator<Item = Node>) -> Node {
    Node::Column { children: nodes.into_iter().map(|node| Child { node, size: Size::Fit }).collect(), gap: 0 }
}
