//! What differs between the files as they are now and an earlier state, whoever changed them.

mod compare;
mod file;
mod git_format;
mod kind;
mod patch;
mod reject;

pub use compare::Scope;
pub use file::{Anchor, Detail, Diff, File, contents, diff, files, finish, follow};
pub use patch::patch;
pub use reject::{Lines, Rejection, reject};
