//! Reaching a running engine from another terminal: `dtui list`, `attach` and `kill`.
//!
//! Each engine listens on a Unix socket in a private folder. A visitor sends one [`Hello`] and gets one
//! [`Answer`]. One that attaches sends its terminal along, and is the foreground process from then on.

mod client;
mod guard;
mod listener;
mod registry;

pub use client::{attach, kill, list};
pub(super) use guard::mark_descendants;
pub(super) use listener::{Arrival, Listener};
use serde::{Deserialize, Serialize};

use super::capabilities::Environment;

/// Only attaching needs the same version, so that an engine can still be listed and ended after an upgrade.
/// For that, every version must be able to read the types in this file.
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

/// One row of `dtui list`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Running {
    pub name: String,
    pub attached: bool,
    pub activity: Activity,
}

/// What the app says about itself.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Activity {
    pub state: String,
    pub folder: String,
    pub title: String,
}
