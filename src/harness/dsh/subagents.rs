//! The tree of a session's subagents. dsh lists only each session's own children.

use serde_json::Value;

use super::facts::{items, text};
use super::gateway::Gateway;
use crate::log::Subagent;

#[derive(Clone)]
pub struct Subagents {
    root: String,
    /// Each after its parent, and after all the descendants of its elder siblings.
    nodes: Vec<Subagent>,
}

impl Subagents {
    pub fn new(root: String) -> Self {
        Self { root, nodes: Vec::new() }
    }

    pub fn parent_of(&self, id: &str) -> Option<&str> {
        self.nodes.iter().find(|node| node.id == id).map(|node| node.parent.as_str())
    }

    /// Adds the children in `parent`'s catalog, which only ever grows, and returns those that are new.
    /// `None` if `parent` is not in this tree.
    pub fn set_children(&mut self, parent: &str, catalog: &Value) -> Option<Vec<String>> {
        let (first, depth) = match self.nodes.iter().position(|node| node.id == parent) {
            Some(at) => (at + 1, self.nodes[at].depth + 1),
            None => (parent == self.root).then_some((0, 1))?,
        };
        let mut end = first + self.nodes[first..].iter().take_while(|node| node.depth >= depth).count();
        let mut added = Vec::new();
        for child in items(catalog) {
            let Some(id) = text(&child["id"]).filter(|id| *id != self.root && self.parent_of(id).is_none())
            else {
                continue;
            };
            let node = Subagent {
                label: text(&child["label"]).unwrap_or_else(|| id.clone()),
                id: id.clone(),
                parent: parent.to_owned(),
                depth,
                running: false,
                status: String::new(),
                continuable: child["mode"] == "continuable",
                step: None,
            };
            self.nodes.insert(end, node);
            end += 1;
            added.push(id);
        }
        Some(added)
    }

    pub fn list(&self, gateway: &Gateway) -> Vec<Subagent> {
        let with_status = |node: &Subagent| {
            let running = gateway.is_running(&node.id);
            let status = match (running, node.continuable) {
                (true, _) => "running",
                (false, true) => "idle",
                (false, false) => "finished",
            };
            Subagent { running, status: status.into(), ..node.clone() }
        };
        self.nodes.iter().map(with_status).collect()
    }
}
