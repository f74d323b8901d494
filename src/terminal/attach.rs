//! Reaching a running engine from another terminal: `dtui list`, `attach` and `kill`.

use serde::{Deserialize, Serialize};

pub use super::system::{attach, kill, list};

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
