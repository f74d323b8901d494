//! The engine: agents, conversations, facts, commands and Lua. It knows no terminal.
//!
//! A front end gives it [`Message`]s, calls and prompts, and turns its [`EngineEvent`]s into output.
//! Everything here runs on the front end's thread and never waits.

mod agents;
mod call;
mod checkpoints;
mod commands;
mod conversation;
mod dispatch;
mod event;
mod fallback;
mod git;
mod palette;
mod receive;
mod reopen;
pub mod session;
mod shell;
mod state;
#[cfg(test)]
mod tests;

pub use call::{Call, Command, CommandResult, DONE, Reply, ReplyTo};
pub use commands::catalog;
pub use conversation::{Conversation, TabState, ViewStatus};
pub use event::{EngineEvent, Message};
pub use palette::PaletteEntry;
pub use reopen::OpenTab;
pub use state::{AgentFlags, Engine, Resumable, Start};
