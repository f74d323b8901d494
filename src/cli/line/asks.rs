//! Approvals and questions as plain lines, and what a typed line answers.

use crate::log::{Answer, Approval, ChoiceKind, Question, Reply};
use crate::render::reveal;

/// The whole of what would run, with anything invisible made visible.
pub fn show_approval(approval: &Approval) -> String {
    let call = &approval.call;
    let mut lines = vec![format!("Approve {}?", reveal(call.name.as_deref().unwrap_or("this")))];
    let input = call.input.read();
    let mut fields = vec![call.title.clone()];
    match serde_json::from_str(&input) {
        Ok(serde_json::Value::Object(arguments)) if !arguments.is_empty() => {
            // The title says where the call acts, which its arguments may not, unless it is one of them.
            if arguments.values().any(|value| *value == call.title) {
                fields.clear();
            }
            for (name, value) in arguments {
                fields.push(format!(
                    "{name}: {}",
                    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
                ));
            }
        }
        _ => fields.push(input.into_owned()),
    }
    // Indented, so that no line of it can pass for one of dtui's.
    let details = fields.iter().chain(&approval.reason).filter(|detail| !detail.is_empty());
    lines.extend(details.map(|detail| format!("  {}", reveal(detail).replace('\n', "\n    "))));
    let named = approval.choices.iter().enumerate().filter(|(_, choice)| !choice.label.is_empty());
    let named: Vec<_> =
        named.map(|(at, choice)| format!("{}: {}", word_for(approval, at), reveal(&choice.label))).collect();
    if named.is_empty() {
        lines.push("Answer y or n.".into());
    } else {
        lines.push("Answer with one of:".into());
        lines.extend(named.iter().map(|line| line.replace('\n', "\n    ")));
    }
    lines.join("\n")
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

/// `None` if `line` is not an answer to an approval.
pub fn decide(approval: &Approval, line: &str) -> Option<Answer> {
    let line = line.trim().to_lowercase();
    let word = if ["yes", "always", "no"].contains(&line.as_str()) { &line[..1] } else { &line };
    match (0..approval.choices.len()).find(|&at| word_for(approval, at) == word) {
        Some(at) => Some(Answer::Choice(approval.choices[at].id.clone())),
        None => (word == "n").then(|| Answer::Dismissed("rejected".into())),
    }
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
