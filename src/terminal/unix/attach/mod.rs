//! The socket behind `dtui list`, `attach` and `kill`.
//!
//! Each engine listens on a Unix socket in a private folder. A client sends one [`Hello`] and gets one
//! [`Answer`]. One that attaches sends its terminal along, and is the foreground process from then on.

mod client;
mod guard;
mod listener;
mod registry;

pub use client::{attach, kill, list};
pub(super) use guard::mark_descendants;
pub(super) use listener::{AttachRequest, Listener};
use serde::{Deserialize, Serialize};

use crate::terminal::Environment;
use crate::terminal::attach::{Activity, Running};

/// Only attaching needs the same version, so that an engine can still be listed and ended after an upgrade.
/// For that, every version must be able to read the types in this file, and [`Running`].
const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(Serialize, Deserialize)]
struct Hello {
    version: String,
    request: Request,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Request {
    Describe,
    Kill,
    /// Comes with two descriptors: the terminal and standard error.
    Attach {
        takeover: bool,
        environment: Environment,
    },
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Answer {
    Accepted(Running),
    Refused(String),
}
