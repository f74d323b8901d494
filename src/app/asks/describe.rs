//! What is asked, as a view tree that hides nothing which bears on what runs.

use std::collections::HashMap;

use serde_json::Value;

use super::choices::LONGEST_LABEL;
use crate::log::{Approval, Escalation, FileDiff, Question, Text, ToolCall, ToolKind};
use crate::render::view::{Align, Child, Content, Node, Size, Span, Window};
use crate::render::{Theme, reveal};

pub fn heading(approval: &Approval, theme: &Theme) -> String {
    let call = &approval.call;
    let question = match (call.kind, &call.name) {
        (ToolKind::Execute, _) => theme.translate("Run this command?").to_owned(),
        (ToolKind::Edit, _) => theme.translate("Make this change?").to_owned(),
        (_, Some(name)) => theme.format("Allow %s?", &[&reveal(name)]),
        (_, None) => theme.translate("Allow this?").to_owned(),
    };
    let warning = match (approval.escalation, call.kind) {
        (Some(Escalation::Unconfined), ToolKind::Edit) => theme.translate("It writes outside the sandbox."),
        (Some(Escalation::Unconfined), _) => theme.translate("It runs outside the sandbox."),
        (Some(Escalation::Workspace), _) => theme.translate("It may write in the workspace."),
        (None, _) => return question,
    };
    format!("{question} {warning}")
}

/// The command or the diff, the agent's reason, and the other arguments. With `whole`, those are all of them.
pub fn approval(approval: &Approval, whole: bool, theme: &Theme) -> Node {
    let call = &approval.call;
    let mut nodes = Vec::new();
    let title = text([(reveal(&call.title), "strong")]);
    match call.kind {
        _ if call.title.is_empty() => {}
        // The margin keeps each line of a command apart from what is said about it.
        ToolKind::Execute => nodes.push(with_margin("$", title)),
        _ => nodes.push(title),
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
    let arguments = if whole { arguments(call) } else { other_arguments(approval) };
    if let Some(reason) = &approval.reason
        && arguments.iter().all(|(_, value)| value != reason)
    {
        nodes.push(with_margin(theme.translate("Why:"), text([(reveal(reason), "text")])));
    }
    for (name, value) in arguments {
        nodes.push(text([(reveal(&name) + ": ", "muted"), (reveal(&value), "text")]));
    }
    for choice in approval.choices.iter().filter(|choice| choice.label.len() > LONGEST_LABEL) {
        nodes.push(text([(reveal(&choice.label), "muted")]));
    }
    column(nodes)
}

/// Each argument's name and value.
fn arguments(call: &ToolCall) -> Vec<(String, String)> {
    let input = call.input.read();
    let arguments = match serde_json::from_str(&input) {
        Ok(Value::Object(arguments)) => arguments,
        _ if input.is_empty() => return Vec::new(),
        _ => return vec![("input".to_owned(), input.into_owned())],
    };
    let written = arguments.into_iter().map(|(name, value)| match value {
        Value::String(text) => (name, text),
        other => (name, other.to_string()),
    });
    written.collect()
}

/// The arguments that bear on what runs, and that the heading, the title and the diffs do not already show.
fn other_arguments(approval: &Approval) -> Vec<(String, String)> {
    let call = &approval.call;
    let in_diff = |value: &str| {
        let texts = call.diffs.iter().flat_map(|diff| diff.old.iter().chain([&diff.new]));
        texts.into_iter().any(|text| text.read() == value) || is_patch_of(&call.diffs, value)
    };
    let mut arguments = arguments(call);
    arguments.retain(|(name, value)| {
        !approval.folded.contains(&name.as_str()) && *value != call.title && !in_diff(value)
    });
    arguments
}

/// Whether `value` is a unified patch that adds and removes just the lines that `diffs` do. OpenCode sends
/// one with each edit, without the indentation that its lines share.
fn is_patch_of(diffs: &[FileDiff], value: &str) -> bool {
    if diffs.is_empty() || !value.contains("\n@@ ") {
        return false;
    }
    let mut surplus = HashMap::<String, i64>::new();
    let mut count = |line: &str, by: i64| *surplus.entry(line.trim().to_owned()).or_default() += by;
    for diff in diffs {
        diff.old.iter().for_each(|old| old.read().lines().for_each(|line| count(line, 1)));
        diff.new.read().lines().for_each(|line| count(line, -1));
    }
    for line in value.lines() {
        match line.split_once(' ') {
            Some(("Index:" | "---" | "+++", path)) if diffs.iter().any(|diff| diff.path == path) => {}
            Some(("" | "@@" | "\\", _)) => {}
            _ if line.starts_with('+') => count(&line[1..], 1),
            _ if line.starts_with('-') => count(&line[1..], -1),
            _ if line.trim_matches('=').is_empty() => {}
            _ => return false,
        }
    }
    surplus.values().all(|&lines| lines == 0)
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
        ..Span::default()
    };
    Node::Text { line: spans.map(span).into(), wrap: true, align: Align::Left }
}

fn with_margin(margin: &str, node: Node) -> Node {
    let margin = Child { node: text([(margin.to_owned(), "muted")]), size: Size::Fit };
    Node::Row { children: vec![margin, Child { node, size: Size::Grow(1) }], gap: 1 }
}

fn column(nodes: impl IntoIterator<Item = Node>) -> Node {
    Node::Column { children: nodes.into_iter().map(|node| Child { node, size: Size::Fit }).collect(), gap: 0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_patch_is_left_out_only_if_the_diff_shows_all_that_it_does() {
        let is_listed = |patch: &str| {
            let (old, new) = (Some("if a:\n    b\n    c\n".into()), "if a:\n    b\n    d\n".into());
            let diffs = vec![FileDiff { path: "/a.py".into(), old, new, first_line: None }];
            let input = serde_json::json!({ "diff": patch }).to_string().into();
            let call = ToolCall { input, diffs, ..ToolCall::default() }.into();
            !other_arguments(&Approval { call, ..Approval::default() }).is_empty()
        };
        let patch = "Index: /a.py\n=====\n--- /a.py\n+++ /a.py\n@@ -2,2 +2,2 @@\n b\n-c\n+d\n";
        assert!(!is_listed(patch));
        assert!(is_listed(&patch.replace("+++ /a.py", "+++ /b.py")));
        assert!(["+b\n", "-b\n", "rm -r .\n"].iter().all(|more| is_listed(&format!("{patch}{more}"))));
    }
}
