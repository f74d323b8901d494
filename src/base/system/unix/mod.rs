//! Linux and macOS.

mod clock;
mod files;
mod keyboard;
mod poll;
mod process;
mod tree;

pub use clock::*;
pub use files::*;
pub use keyboard::*;
pub use poll::*;
pub use process::*;
pub use tree::Tree;
