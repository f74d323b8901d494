//! The built-in commands that need no screen, and so work in every front end.

mod agent;
mod app;
mod approval;
mod checkpoint;
mod file;
mod git;
mod post;
mod session;
mod turn;

use super::call::{self, Call, CommandResult};
use super::state::Engine;
use crate::script::CoreCommand;

type Command = call::Command<fn(&mut Engine, &Call) -> CommandResult>;

const TABLES: &[&[Command]] = &[
    agent::COMMANDS,
    app::COMMANDS,
    approval::COMMANDS,
    checkpoint::COMMANDS,
    file::COMMANDS,
    git::COMMANDS,
    post::COMMANDS,
    session::COMMANDS,
    turn::COMMANDS,
];

pub fn catalog() -> impl Iterator<Item = CoreCommand> {
    TABLES.iter().copied().flatten().map(|command| command.info)
}

pub fn find(name: &str) -> Option<&'static Command> {
    TABLES.iter().copied().flatten().find(|command| command.info.name == name)
}
