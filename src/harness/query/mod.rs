//! What can be asked of an agent: `ctx.request("sessions.list", { … })` in Lua.
//!
//! Lua's types and the manual's tables are generated from the comments and the types in `method` and `reply`.

mod dispatch;
pub mod method;
pub mod reply;

pub use dispatch::{Dispatch, Responder};
pub use method::{Method, Query, QueryReply};

pub type QueryResult = Result<QueryReply, String>;
