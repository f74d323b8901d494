//! Approvals and questions as plain lines, and what a typed line answers.

use similar::TextDiff;

use crate::log::{Answer, Approval, ChoiceKind, Escalation, FileDiff, Question, Reply};
use crate::render::reveal;

/// The whole of what would run, with anything invisible made visible. What matters most comes first.
pub fn show_approval(approval: &Approval) -> String {
    let call = &approval.call;
    let warning = match approval.escalation {
        Some(Escalation::Unconfined) => " It runs outside the sandbox.",
        Some(Escalation::Workspace) => " It may write in the workspace.",
        None => "",
    };
    let mut lines = vec![format!("Approve {}?{warning}", reveal(call.name.as_deref().unwrap_or("this")))];
    let mut details = vec![call.title.clone()];
    details.extend(approval.reason.iter().map(|reason| format!("why: {reason}")));
    let input = call.input.read();
    match serde_json::from_str(&input) {
        Ok(serde_json::Value::Object(arguments)) if !arguments.is_empty() => {
            for (name, value) in arguments {
                let value = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
                let is_shown = value == call.title
                    || approval.reason.as_ref() == Some(&value)
                    || name == "sandbox_permissions";
                if !(is_shown && approval.folded.contains(&name.as_str())) {
                    details.push(format!("{name}: {value}"));
                }
            }
        }
        // Some agents give an edit only as a diff.
        _ if !call.diffs.is_empty() => details.extend(call.diffs.iter().map(patch)),
        _ => details.push(input.into_owned()),
    }
    // Indented, so that no line of it can pass for one of dtui's.
    let details = details.iter().filter(|detail| !detail.is_empty());
    lines.extend(details.map(|detail| format!("  {}", reveal(detail).replace('\n', "\n    "))));
    let named = approval.choices.iter().enumerate().filter(|(_, choice)| !choice.label.is_empty());
    let named: Vec<_> =
        named.map(|(at, choice)| format!("{}: {}", word_for(approval, at), reveal(&choice.label))).collect();
    if named.is_empty() && approval.first_of(ChoiceKind::AllowAlways).is_some() {
        lines.push("Type a to allow this exact command for the rest of the session.".into());
    }
    lines.push("To reject it and say why, type n: and your reason.".into());
    if named.is_empty() {
        lines.push("Answer y or n.".into());
    } else {
        lines.push("Answer with one of:".into());
        lines.extend(named.iter().map(|line| line.replace('\n', "\n    ")));
    }
    lines.join("\n")
}

fn patch(diff: &FileDiff) -> String {
    let (old, new) = (diff.old.as_ref().map(|old| old.read()).unwrap_or_default(), diff.new.read());
    let hunks = TextDiff::from_lines(&*old, &*new).unified_diff().to_string();
    format!("{}\n{}", diff.path, hunks.trim_end_matches('\n'))
}

/// What to type for a choice: the letter of its kind if it is the first of that, and else its number.
fn word_for(approval: &Approval, at: usize) -> String {
    match approval.choices[at].kind {
        kind if approval.first_of(kind) != Some(at) => (at + 1).to_string(),
        ChoiceKind::AllowOnce => "y".into(),
        ChoiceKind::AllowAlways => "a".into(),
        ChoiceKind::RejectOnce => "n".into(),
        ChoiceKind::RejectAlways => "never".into(),
    }
}

/// The answer that `line` gives, and the reason if it is a rejection with one. `None` if it is no answer.
pub fn decide<'a>(approval: &Approval, line: &'a str) -> Option<(Answer, &'a str)> {
    let (word, reason) = line.split_once([':', '：']).unwrap_or((line, ""));
    let word = word.trim().to_lowercase();
    let word = if ["yes", "always", "no"].contains(&word.as_str()) { &word[..1] } else { &word };
    let answer = match (0..approval.choices.len()).find(|&at| word_for(approval, at) == word) {
        Some(at) => Answer::Choice(approval.choices[at].id.clone()),
        None if word == "n" => approval.rejection(),
        None => return None,
    };
    // "yes: but only this" is no plain yes.
    (reason.is_empty() || approval.is_rejected_by(&answer)).then_some((answer, reason))
}

pub fn show_question(question: &Question) -> String {
    let header = question.header.as_ref().map(|header| format!("{header}: ")).unwrap_or_default();
    let mut lines: Vec<_> =
        question.detail.iter().cloned().chain([format!("{header}{}", question.text)]).collect();
    for (option, number) in question.options.iter().zip(1..) {
        let description = option.description.as_ref().map(|text| format!(" ({text})")).unwrap_or_default();
        lines.push(format!("  {number}. {}{description}", option.label));
    }
    if !question.options.is_empty() {
        let numbers = if question.multiple { "numbers, such as 1,2" } else { "a number" };
        lines.push(format!(
            "Answer with {numbers}{}.",
            if question.free { ", or in your own words" } else { "" }
        ));
    }
    lines.join("\n")
}

/// `None` if `line` does not answer `question`.
pub fn reply(question: &Question, line: &str) -> Option<Reply> {
    let line = line.trim();
    let by_number = |word: &str| question.options.get(word.parse::<usize>().ok()?.checked_sub(1)?);
    let label = match line.to_lowercase() {
        letter if letter == "y" && !question.free => "yes".into(),
        letter if letter == "n" && !question.free => "no".into(),
        label => label,
    };
    let by_label = question.options.iter().find(|option| option.label.to_lowercase() == label);
    let numbered: Option<Vec<_>> =
        line.split([',', ' ']).filter(|word| !word.is_empty()).map(by_number).collect();
    let mut reply = Reply { question: question.id.clone(), ..Reply::default() };
    match numbered.or(by_label.map(|option| vec![option])) {
        Some(chosen) if chosen.is_empty() || (chosen.len() > 1 && !question.multiple) => return None,
        Some(chosen) => {
            let in_order = question.options.iter().filter(|option| chosen.contains(option));
            reply.selected = in_order.map(|option| option.label.clone()).collect();
        }
        None if question.free => reply.custom = Some(line.to_owned()),
        None => return None,
    }
    Some(reply)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::log::{Choice, ToolCall};

    #[test]
    fn only_a_rejection_takes_a_reason() {
        let choice = |id: &str, kind| Choice { id: id.into(), label: String::new(), kind };
        let choices = vec![choice("yes", ChoiceKind::AllowOnce), choice("no", ChoiceKind::RejectOnce)];
        let approval = Approval { choices, ..Approval::default() };
        assert_eq!(decide(&approval, "No: use C:/tmp"), Some((Answer::Choice("no".into()), " use C:/tmp")));
        assert_eq!(decide(&approval, " y "), Some((Answer::Choice("yes".into()), "")));
        for message in ["y: but not there", "no more tests, please", "note: this"] {
            assert_eq!(decide(&approval, message), None, "{message}");
        }
    }

    #[test]
    fn an_edit_without_arguments_shows_its_diff() {
        let diff =
            FileDiff { path: "a".into(), old: Some("one\n".into()), new: "two\n".into(), first_line: None };
        let call = ToolCall { diffs: vec![diff], ..ToolCall::default() }.into();
        assert!(show_approval(&Approval { call, ..Approval::default() }).contains("    -one\n    +two\n"));
    }
}
