//! Agents, each behind the same requests and updates. Nothing past this module knows which one it has.

mod protocol;
mod query;

pub use protocol::*;
pub use query::*;
