//! Checkpoints: what each turn did to the files, kept so that it can be reviewed and taken back.
//!
//! Everything here blocks, so the engine calls it from a thread for each conversation. `docs/undo.md` has the rules.

mod attribution;
mod disk;
mod history;
mod lines;
mod plan;
mod prune;
mod recorder;
mod restore;
pub mod review;
mod snapshot;
mod store;
mod summary;
#[cfg(test)]
mod tests;
mod tree;
mod turn;
pub mod undo;
mod workspace;

pub use attribution::note_command;
pub use history::{adopt, fork, notes};
pub use prune::{clear, size};
pub use recorder::Recorder;
pub use restore::recover;
pub use snapshot::take as snapshot;
pub use summary::turn_files;
pub use turn::{MILLISECOND, Time, now};
pub use workspace::{Workspace, continue_newest, continued, overlap};
