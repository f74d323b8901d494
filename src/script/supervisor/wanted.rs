//! What the next load of the config is to change.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::script::Problem;
use crate::script::load::saved::CHOOSABLE;
use crate::script::problem::unknown;
use crate::script::worker::{Context, Reply};

/// Wishes that come while a candidate loads are gathered here.
#[derive(Default)]
pub struct Wanted {
    /// Read the files again. Otherwise it loads those of the generation on screen.
    pub disk: bool,
    pub picks: BTreeMap<String, Value>,
    pub preview: Option<Option<(String, Value)>>,
    pub excluded: BTreeMap<String, Vec<Problem>>,
    pub banned: BTreeMap<String, Problem>,
    pub waiting: Vec<(Context, Reply)>,
    pub any: bool,
}

impl Wanted {
    /// `preference.set{key, value, preview}`. A preview without a value ends the preview.
    pub fn choose(&mut self, args: &Value) -> Result<(), String> {
        let (key, value) = (args["key"].as_str().unwrap_or_default().to_owned(), args["value"].clone());
        if !CHOOSABLE.contains(&key.as_str()) {
            return Err(unknown("preference", &key, CHOOSABLE));
        }
        self.preview = Some(None);
        match value {
            Value::Null => {}
            value if args["preview"] == true => self.preview = Some(Some((key, value))),
            value => drop(self.picks.insert(key, value)),
        }
        Ok(())
    }

    /// Whether the user is choosing `key` just now, and so must hear if the choice is no good.
    pub fn chooses(&self, key: &str) -> bool {
        self.picks.contains_key(key)
            || matches!(&self.preview, Some(Some((previewed, _))) if previewed == key)
    }
}
