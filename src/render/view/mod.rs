//! View trees: what a Lua view returns, and how it becomes cells.

mod node;

pub use node::*;
