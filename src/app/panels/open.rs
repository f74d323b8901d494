//! One open panel.

use std::sync::Arc;
use std::time::Instant;

use serde_json::Value;

use crate::engine::ReplyTo;
use crate::render::view::ViewState;
use crate::script::{Panel, PanelProps, Place};

pub struct OpenPanel {
    pub name: String,
    pub place: Place,
    /// Whether the document keeps it open.
    pub pinned: bool,
    /// Whether typing closes it, since it may have opened just as the user began to write.
    pub yields: bool,
    pub opened_at: Instant,
    pub view: ViewState,
    pub content: Content,
    /// What Lua was last told.
    pub reported: PanelProps,
    /// The command that waits for its result.
    pub waiter: Option<ReplyTo>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    Awaited,
    /// Its view returned nil.
    Nothing,
    Tree,
}

impl OpenPanel {
    pub fn new(name: &str, spec: &Panel, props: Value) -> Self {
        Self {
            name: name.to_owned(),
            place: spec.place,
            pinned: spec.open,
            yields: false,
            opened_at: Instant::now(),
            view: ViewState::default(),
            content: Content::Awaited,
            reported: PanelProps { props: Arc::new(props), ..PanelProps::default() },
            waiter: None,
        }
    }

    pub fn props(&self) -> PanelProps {
        let selection = self.view.selection().map(|item| item.key.clone());
        let cursor = self.view.cursor().map(Box::new);
        PanelProps { props: self.reported.props.clone(), selection, inputs: self.view.inputs(), cursor }
    }

    pub fn covers_body(&self) -> bool {
        matches!(self.place, Place::Float | Place::Full)
    }
}
