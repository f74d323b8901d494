//! Agents, each behind the same requests and updates. Nothing past this module knows which one it has.

mod acp;
mod agent;
mod check;
pub mod child;
mod deerflow;
mod demo;
#[cfg(test)]
mod driver;
mod dsh;
pub mod exposure;
mod finding;
pub mod git_hooks;
mod launch;
mod mask;
mod path;
pub mod permission;
mod protocol;
pub mod query;
mod resume;
mod search;
mod spec;
pub mod trust;

pub use agent::Agent;
pub use check::check;
pub use deerflow::stream_json;
pub use dsh::endpoint;
pub use finding::{Finding, Verdict};
pub use launch::{Launch, ProjectConfig};
pub use mask::Mask;
pub use path::path_text;
pub use protocol::*;
pub use query::{Query, QueryReply, QueryResult};
pub use spec::*;
