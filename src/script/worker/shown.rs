//! What a worker keeps for each view that is shown.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use mlua::{Table, Value};

use super::context::Reads;
use crate::harness::SessionId;
use crate::render::view::Node;
use crate::script::{Props, View};

pub type ShownViews = BTreeMap<(SessionId, View), Shown>;

#[derive(Default)]
pub struct Shown {
    pub props: Option<Props>,
    /// `None` until it has been drawn with these props.
    pub reads: Option<Reads>,
    /// The items of its lists as last drawn, by key.
    pub items: Option<Table>,
    pub drawn: (usize, Option<Arc<Node>>),
    pub unsent: bool,
    pub loaders: BTreeMap<String, Loader>,
}

impl Shown {
    pub fn item(&self, key: Option<&str>) -> Value {
        self.items.as_ref().zip(key).and_then(|(items, key)| items.raw_get(key).ok()).unwrap_or_default()
    }

    pub fn selection(&self) -> Value {
        match &self.props {
            Some(Props::Panel(panel)) => self.item(panel.selection.as_deref()),
            _ => Value::Nil,
        }
    }
}

pub struct Loader {
    pub task: Option<u64>,
    /// What it has read, in this run or the last.
    pub reads: Reads,
    /// How often it has started since when. Two loaders can set each other off without end.
    pub starts: (u32, Instant),
}
