//! Telling a slash command from a message that merely starts with a slash.

use std::path::Path;

use unicode_normalization::char::is_combining_mark;

use super::Facts;
use crate::base::fuzzy;
use crate::log::AgentCommand;
use crate::script::{Command, Document};
use crate::tr;

#[derive(Debug, PartialEq, Eq)]
pub enum Route {
    Message,
    /// One of the agent's own commands.
    Command,
    Unknown,
}

/// The name and the arguments of `/name arguments`; `None` for anything else, such as `/usr/bin is odd`.
pub fn split(line: &str) -> Option<(&str, &str)> {
    let rest = line.trim_start().strip_prefix('/')?;
    let (name, arguments) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
    let is_in_name =
        |letter: char| letter.is_alphanumeric() || is_combining_mark(letter) || "-_:".contains(letter);
    let is_name = !name.is_empty() && name.chars().all(is_in_name);
    is_name.then(|| (name, arguments.trim()))
}

/// Where `line` goes. An agent that has listed no `commands` gets everything as a message.
pub fn route(line: &str, commands: Option<&[AgentCommand]>) -> Route {
    let Some(((name, _), commands)) = split(line).zip(commands) else { return Route::Message };
    match commands.iter().find(|command| command.name == name) {
        Some(command) if command.as_prompt => Route::Message,
        Some(_) => Route::Command,
        None if Path::new("/").join(name).exists() => Route::Message,
        None => Route::Unknown,
    }
}

/// Says that `line` names no command, and which of `names` it may have meant.
pub fn unknown<'a>(line: &str, names: impl IntoIterator<Item = &'a str>) -> String {
    let name = split(line).map_or(line, |(name, _)| name);
    match fuzzy::nearest(name, names).join(", /") {
        nearest if nearest.is_empty() => tr!("No command /%s; /help lists them", name),
        nearest => tr!("No command /%s; try /%s", name, nearest),
    }
}

/// The slash names that run `command` in a session with these facts.
pub fn names<'a>(command: &'a Command, facts: &'a Facts) -> impl Iterator<Item = &'a String> {
    command.slash.iter().filter(|name| !(command.fallback && facts.claims(name)))
}

/// The command of dtui's that `/name` runs in a session with these facts.
pub fn find<'a>(name: &str, document: &'a Document, facts: &Facts) -> Option<(&'a str, &'a Command)> {
    document.slash(name).filter(|(_, command)| !(command.fallback && facts.claims(name)))
}
