//! The commands that a user can choose from: dtui's, then those of the agent that they do not hide.

use std::collections::{BTreeMap, HashSet};

use serde::Serialize;

use super::conversation::Conversation;
use super::session::slash;
use crate::script::{Document, FrontEnd, When};

/// All that decides which entries are enabled.
pub const CONDITIONS: [When; 3] = [When::Idle, When::Draft, When::Approval];

/// An entry of the fact `palette`.
#[derive(Clone, Debug, Serialize)]
pub struct PaletteEntry {
    /// One of the agent's commands is named `/name`.
    pub name: String,
    pub title: String,
    pub slash: Option<String>,
    pub hint: Option<String>,
    pub key: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub agent: bool,
    pub enabled: bool,
}

/// `keys` has a key for each command.
pub fn entries(
    document: &Document,
    conversation: &Conversation,
    keys: &BTreeMap<String, String>,
    front_end: FrontEnd,
) -> Vec<PaletteEntry> {
    // A panel is opened from the palette and toggled by its key.
    let key_of =
        |name: &str| keys.get(name).or_else(|| keys.get(&format!("{}.toggle", name.strip_suffix(".open")?)));
    let commands = document.commands.iter().filter(|(_, command)| front_end.can_run(command));
    let facts = &conversation.session.facts;
    let mut entries = Vec::new();
    let mut taken = HashSet::new();
    for (name, command) in commands {
        taken.extend(slash::names(command, facts).map(String::as_str));
        let Some(title) = &command.title else { continue };
        entries.push(PaletteEntry {
            name: name.clone(),
            title: title.clone(),
            slash: slash::names(command, facts).next().cloned(),
            hint: command.hint.clone(),
            key: key_of(name).cloned(),
            agent: false,
            // The palette is a panel too, and its own selection must not count.
            enabled: !matches!(command.when, When::Selection | When::Browsing)
                && conversation.satisfies(command.when),
        });
    }
    let agents = facts.commands.iter().flatten();
    for command in agents.filter(|command| !taken.contains(command.name.to_ascii_lowercase().as_str())) {
        entries.push(PaletteEntry {
            name: format!("/{}", command.name),
            title: command.description.clone(),
            slash: Some(command.name.clone()),
            hint: command.hint.clone(),
            key: None,
            agent: true,
            enabled: true,
        });
    }
    entries
}
