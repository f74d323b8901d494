//! Which panels are open in a tab, and which has the focus. Lua gives each its tree; the selection,
//! scroll and input text stay here, so that a reload cannot touch them.

use std::collections::HashSet;
use std::sync::Arc;

use serde_json::Value;

use crate::render::view::{Node, ViewState};
use crate::script::{Document, PanelProps, Place};

#[derive(Default)]
pub struct Panels {
    /// From back to front.
    open: Vec<OpenPanel>,
    focus: Option<String>,
    /// Panels with `open = true` that the user has closed.
    dismissed: HashSet<String>,
}

pub struct OpenPanel {
    pub name: String,
    pub place: Place,
    /// Whether the document opened it, and not the user.
    pub standing: bool,
    /// Whether typing closes it, since it may have opened just as the user began to write.
    pub yields: bool,
    pub view: ViewState,
    pub content: Content,
    /// What Lua was last told.
    pub told: PanelProps,
    /// The Lua command that waits for its result.
    pub waiter: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    Awaited,
    /// Its view returned nil.
    Nothing,
    Tree,
}

impl OpenPanel {
    pub fn new(name: &str, place: Place, props: Value) -> Self {
        Self {
            name: name.to_owned(),
            place,
            standing: false,
            yields: false,
            view: ViewState::default(),
            content: Content::Awaited,
            told: PanelProps { props: Arc::new(props), ..PanelProps::default() },
            waiter: None,
        }
    }

    pub fn props(&self) -> PanelProps {
        let selection = self.view.selection().map(|item| item.key.clone());
        PanelProps { props: self.told.props.clone(), selection, inputs: self.view.inputs() }
    }

    pub fn covers_body(&self) -> bool {
        matches!(self.place, Place::Float | Place::Full)
    }
}

impl Panels {
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &OpenPanel> {
        self.open.iter()
    }

    pub fn iter_mut(&mut self) -> impl DoubleEndedIterator<Item = &mut OpenPanel> {
        self.open.iter_mut()
    }

    pub fn get(&mut self, name: &str) -> Option<&mut OpenPanel> {
        self.open.iter_mut().find(|panel| panel.name == name)
    }

    pub fn focused(&self) -> Option<&OpenPanel> {
        self.open.iter().find(|panel| Some(&panel.name) == self.focus.as_ref())
    }

    pub fn focused_mut(&mut self) -> Option<&mut OpenPanel> {
        self.open.iter_mut().find(|panel| Some(&panel.name) == self.focus.as_ref())
    }

    pub fn focus(&mut self, name: Option<&str>) {
        self.focus = name.map(str::to_owned);
    }

    /// Gives the focus to the panel in front of the body, or else back to the composer.
    pub fn blur(&mut self) {
        let in_front = self.open.iter().rev().find(|panel| panel.covers_body() && !panel.standing);
        self.focus = in_front.map(|panel| panel.name.clone());
    }

    /// Moves the focus through the panels that show something, and then back to the composer.
    pub fn focus_next(&mut self) {
        let showing = self.open.iter().filter(|panel| panel.content == Content::Tree && !panel.covers_body());
        let mut names = showing.map(|panel| &panel.name);
        if let Some(focus) = &self.focus {
            names.find(|name| *name == focus);
        }
        match names.next() {
            Some(next) => self.focus = Some(next.clone()),
            None => self.blur(),
        }
    }

    pub fn push(&mut self, panel: OpenPanel) {
        self.dismissed.remove(&panel.name);
        self.open.push(panel);
    }

    pub fn remove(&mut self, name: &str) -> Option<OpenPanel> {
        let panel = self.open.remove(self.open.iter().position(|panel| panel.name == name)?);
        if panel.standing {
            self.dismissed.insert(panel.name.clone());
        }
        if self.focus.as_deref() == Some(name) {
            self.blur();
        }
        Some(panel)
    }

    pub fn set_tree(&mut self, name: &str, tree: Option<Arc<Node>>) {
        let Some(panel) = self.get(name) else { return };
        panel.content = if tree.is_some() { Content::Tree } else { Content::Nothing };
        match tree {
            Some(tree) => panel.view.update(tree),
            // Keys must not go to something that cannot be seen.
            None if panel.standing && self.focus.as_deref() == Some(name) => self.blur(),
            None => {}
        }
    }

    pub fn waiters(&self) -> impl Iterator<Item = u64> {
        self.open.iter().filter_map(|panel| panel.waiter)
    }

    /// Follows a new document, and gives back the panels that it no longer has open.
    pub fn adopt(&mut self, document: &Document) -> Vec<OpenPanel> {
        let gone = |panel: &mut OpenPanel| {
            document.panels.get(&panel.name).is_none_or(|spec| panel.standing && !spec.open)
        };
        let closed = self.open.extract_if(.., gone).collect();
        for (name, spec) in &document.panels {
            if let Some(panel) = self.get(name) {
                panel.place = spec.place;
            } else if spec.open && !self.dismissed.contains(name) {
                let panel = OpenPanel::new(name, spec.place, Value::Null);
                self.open.insert(0, OpenPanel { standing: true, ..panel });
            }
        }
        if self.focused().is_none() {
            self.blur();
        }
        closed
    }
}
