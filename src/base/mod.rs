//! The little that every other module shares. Imports none of them.

pub mod clock;
pub mod files;
#[cfg(test)]
pub mod fuzz;
pub mod fuzzy;
pub mod ignores;
pub mod key;
pub mod language;
pub mod lease;
pub mod memory;
pub mod paths;
pub mod phrase;
pub mod project;
mod sink;
pub mod system;

pub use sink::Sink;
