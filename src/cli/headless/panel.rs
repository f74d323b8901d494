//! A panel without a screen: it is drawn once, when its loaders have ended, as plain text.

use std::sync::Arc;

use crate::engine::{Call, Engine};
use crate::harness::SessionId;
use crate::render::view::{self, Node};
use crate::render::{Appearance, Theme};
use crate::script::{PanelProps, Props, Tree, View};

/// Longer lines are wrapped.
const WIDTH: usize = 160;

pub struct TextPanel {
    session: SessionId,
    view: View,
    tree: Option<Arc<Node>>,
}

impl TextPanel {
    pub fn open(call: &Call, engine: &Engine) -> anyhow::Result<Self> {
        let name = call.args["name"].as_str().unwrap_or_default();
        anyhow::ensure!(engine.document.panels.contains_key(name), "No panel {name}");
        let props = PanelProps { props: Arc::new(call.args["props"].clone()), ..PanelProps::default() };
        let view = View::Panel(name.to_owned());
        engine.scripts.show(call.session, view.clone(), Props::Panel(props));
        Ok(Self { session: call.session, view, tree: None })
    }

    pub fn take(&mut self, tree: &Tree) {
        if (tree.session_id, &tree.view) == (self.session, &self.view) {
            self.tree.clone_from(&tree.node);
        }
    }

    /// Its text, laid out as for a screen reader, which cuts nothing short.
    pub fn close(self, engine: &Engine) -> String {
        engine.scripts.hide(self.session, self.view);
        let document = &engine.document;
        let appearance =
            Appearance { screen_reader: document.settings.screen_reader, ..Appearance::default() };
        let mut theme = Theme::resolve(&document.dark, appearance, document.strings.clone());
        // Set after resolving, it changes the layout and leaves the glyphs as they are.
        theme.screen_reader = true;
        let rows = self.tree.map(|tree| view::rows(&tree, WIDTH, &theme)).unwrap_or_default();
        let lines: Vec<_> =
            rows.iter().map(|row| row.text()).filter(|line| !line.trim().is_empty()).collect();
        let indent =
            lines.iter().map(|line| line.len() - line.trim_start_matches(' ').len()).min().unwrap_or(0);
        lines.iter().map(|line| line[indent..].trim_end()).collect::<Vec<_>>().join("\n")
    }
}
