//! The Lua side: the preference document, its views and its commands, none of it on the UI thread.
//!
//! The engine talks to one supervisor thread, which runs no Lua and so can outlive any of it. Each load of
//! the config is a generation of workers, a thread and a Lua state each: one for the defaults and the
//! user's files, and one for each plugin. They exchange only plain data.

mod attempt;
mod cards;
mod data;
mod decode;
mod document;
pub mod embedded;
mod handle;
mod keymap;
mod load;
mod offline;
pub mod plugins;
mod problem;
mod protocol;
mod sources;
mod supervisor;
pub mod template;
mod terminal;
#[cfg(test)]
mod tests;
mod usage;
mod vm;
mod worker;
mod world;

pub use cards::Card;
pub use data::{Function, OneOrMany};
pub use document::*;
pub use handle::Scripts;
pub use keymap::*;
pub use load::{Setting, trust};
pub use offline::{Loaded, Stage, dry_run, load, plugin_needs};
pub use problem::{Problem, unknown};
pub use protocol::*;
pub use terminal::{Launcher, MOST_PANES, PaneLayout, Part, Shape};
pub use usage::Usage;
