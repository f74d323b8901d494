//! What one load of the config starts from.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::sources::Sources;
use super::{Options, Problem};

/// All that decides the outcome of one load. The next attempt starts as a copy of the last.
#[derive(Clone)]
pub struct Attempt {
    pub options: Arc<Options>,
    pub sources: Arc<Sources>,
    /// The config is broken at start: load the defaults, and what was last known about agents.
    pub fallback: bool,
    /// Plugins to leave out, and why.
    pub excluded: BTreeMap<String, Vec<Problem>>,
    /// Keys of saved choices that no longer make sense, such as a theme that was deleted.
    pub ignored: BTreeSet<String>,
    /// Functions that could not be interrupted and must not run again, by their key in the document.
    pub banned: BTreeMap<String, Problem>,
    /// What was chosen in the UI since dtui started.
    pub picks: Choices,
    pub preview: Option<(String, Value)>,
}

impl Attempt {
    pub fn new(options: Arc<Options>) -> Self {
        // With `clean`, the only files are those of a plugin that was named on the command line.
        let sources = Arc::new(if options.clean {
            Sources::default()
        } else {
            Sources::guarded(options.paths.clone())
        });
        let (excluded, ignored, banned, picks) = Default::default();
        Self { options, sources, fallback: false, excluded, ignored, banned, picks, preview: None }
    }

    /// Whether the user's files take part.
    pub fn personal(&self) -> bool {
        !self.options.clean && !self.fallback
    }
}

pub type Choices = BTreeMap<String, Choice>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Choice {
    pub value: Value,
    /// What the user's Lua, then the project's, said for this key when the choice was made.
    pub against: Option<[Value; 2]>,
}
