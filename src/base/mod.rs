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
pub mod segment;
mod sink;
pub mod system;
pub mod width;

pub use sink::Sink;
