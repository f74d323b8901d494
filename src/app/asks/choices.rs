//! The choices of an approval, and the command that makes each.

use std::collections::BTreeMap;

use serde_json::json;

use crate::log::{Approval, ChoiceKind};
use crate::render::{Theme, reveal};
use crate::script::{Binding, Keymap, spell};

/// A longer label is cut beside its key, and shown whole in the details.
pub const LONGEST_LABEL: usize = 160;

/// Each kind, the command that makes its first choice, and what to call one that the agent has not named.
const KINDS: [(ChoiceKind, &str, &str); 4] = [
    (ChoiceKind::AllowOnce, "approval.allow", "allow"),
    (ChoiceKind::AllowAlways, "approval.always", "allow for this session"),
    (ChoiceKind::RejectOnce, "approval.reject", "reject"),
    (ChoiceKind::RejectAlways, "approval.never", "never allow"),
];

/// A key, and what it does.
pub struct KeyHint {
    pub binding: Binding,
    pub key: String,
    pub label: String,
}

/// Every choice that has a key. Any but the first of its kind is made by its number.
pub fn hints(
    approval: &Approval,
    keymap: &Keymap,
    keys: &BTreeMap<String, String>,
    theme: &Theme,
) -> Vec<KeyHint> {
    let mut hints = Vec::new();
    for (kind, command, usual_label) in KINDS {
        let mut offered: Vec<_> =
            (1..).zip(&approval.choices).filter(|(_, choice)| choice.kind == kind).collect();
        let unnamed = theme.translate(usual_label);
        // An agent can always be refused, even if it lists no such choice.
        if offered.is_empty() && kind == ChoiceKind::RejectOnce {
            let hint = |key: &String| KeyHint {
                binding: Binding::new(command),
                key: key.clone(),
                label: unnamed.into(),
            };
            hints.extend(keys.get(command).map(hint));
        }
        for (nth, (number, choice)) in offered.drain(..).enumerate() {
            let (binding, key) = if nth == 0 {
                (Binding::new(command), keys.get(command).cloned())
            } else {
                let binding = Binding::with("approval.choose", json!({ "number": number }));
                let bound = keymap.following("approval", &[]).find(|(_, bound)| **bound == binding);
                (binding, bound.map(|(keys, _)| spell(keys)))
            };
            let mut label = if choice.label.is_empty() { unnamed.into() } else { reveal(&choice.label) };
            if choice.label.len() > LONGEST_LABEL {
                label.truncate(label.floor_char_boundary(LONGEST_LABEL));
                label.push_str(theme.glyph("ellipsis"));
            }
            hints.extend(key.map(|key| KeyHint { binding, key, label }));
        }
    }
    hints
}

/// False if `binding` makes a choice that `approval` does not show under its key, which is then only a letter.
pub fn is_offered(approval: &Approval, binding: &Binding) -> bool {
    if binding.command == "approval.choose" {
        let at = binding.args["number"].as_u64().and_then(|number| (number as usize).checked_sub(1));
        let choice = at.and_then(|at| approval.choices.get(at));
        return choice.is_some_and(|choice| approval.first_of(choice.kind) != at);
    }
    let kind = KINDS.into_iter().find(|(_, command, _)| *command == binding.command).map(|(kind, ..)| kind);
    kind.is_none_or(|kind| kind == ChoiceKind::RejectOnce || approval.first_of(kind).is_some())
}
