//! The screen's view of one conversation: a stack of layers, and the order in which they get the keyboard.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use super::areas::LayerId;
use super::asks::AskLayer;
use super::composer::ComposerLayer;
use super::context::Context;
use super::layer::Layer;
use super::pacing::Damage;
use super::panels::PanelLayer;
use super::panes::PaneLayer;
use super::transcript::TranscriptLayer;
use crate::composer::Editor;
use crate::engine::ViewStatus;
use crate::harness::SessionId;
use crate::render::view::Node;
use crate::script::{Document, Tree, View};

/// From front to back. A key goes to the first layer that wants the focus.
const FOCUS_ORDER: [LayerId; 5] =
    [LayerId::Panels, LayerId::Panes, LayerId::Transcript, LayerId::Ask, LayerId::Composer];

pub struct Tab {
    pub session: SessionId,
    pub panels: PanelLayer,
    pub panes: PaneLayer,
    pub transcript: TranscriptLayer,
    pub ask: AskLayer,
    pub composer: ComposerLayer,
    pub segments: HashMap<String, Arc<Node>>,
}

impl Tab {
    pub fn new(session: SessionId, document: &Document) -> Self {
        Self {
            session,
            panels: PanelLayer::new(session, document),
            panes: PaneLayer::new(session),
            transcript: TranscriptLayer::new(session),
            ask: AskLayer::new(session),
            composer: ComposerLayer::new(session),
            segments: HashMap::new(),
        }
    }

    fn layer(&self, id: LayerId) -> &dyn Layer {
        match id {
            LayerId::Panels => &self.panels,
            LayerId::Panes => &self.panes,
            LayerId::Transcript => &self.transcript,
            LayerId::Ask => &self.ask,
            LayerId::Composer => &self.composer,
        }
    }

    pub fn layer_mut(&mut self, id: LayerId) -> &mut dyn Layer {
        match id {
            LayerId::Panels => &mut self.panels,
            LayerId::Panes => &mut self.panes,
            LayerId::Transcript => &mut self.transcript,
            LayerId::Ask => &mut self.ask,
            LayerId::Composer => &mut self.composer,
        }
    }

    pub fn focus(&self) -> LayerId {
        FOCUS_ORDER.into_iter().find(|&id| self.layer(id).wants_focus()).unwrap_or(LayerId::Composer)
    }

    /// Where a key is looked up, innermost first.
    pub fn key_contexts(&self) -> Vec<String> {
        let mut contexts = Vec::new();
        for layer in FOCUS_ORDER.map(|id| self.layer(id)) {
            contexts.extend(layer.key_contexts());
            if layer.wants_focus() {
                break;
            }
        }
        contexts.push("global".into());
        contexts
    }

    /// Changes the text field that has the focus. `None` if what has the focus is not one.
    pub fn edit<T>(&mut self, mut change: impl FnMut(&mut Editor) -> T) -> Option<T> {
        let mut result = None;
        self.layer_mut(self.focus()).edit(&mut |editor| result = Some(change(editor)));
        result
    }

    /// What an edit to the focused field damages.
    pub fn edit_damage(&self) -> Damage {
        if self.focus() == LayerId::Composer { Damage::Composer } else { Damage::All }
    }

    pub fn set_tree(&mut self, Tree { view, node, revision, .. }: Tree) -> Damage {
        match (view, node) {
            (View::Card(id), node) => {
                self.transcript.requests.set_tree(id, node, revision);
                return Damage::Transcript;
            }
            (View::Panel(name), node) => self.panels.set_tree(&name, node),
            (View::Segment(name), Some(node)) => drop(self.segments.insert(name, node)),
            (View::Segment(name), None) => drop(self.segments.remove(&name)),
        }
        Damage::All
    }

    /// Tells the engine what it must know of the layers.
    pub fn report_status(&self, cx: &mut Context) {
        let panel = self.panels.focused().map(|panel| &panel.view);
        let status = ViewStatus {
            has_draft: !self.composer.draft.is_empty(),
            has_draft_aside: self.composer.draft.aside_count() > 0,
            programs: self.panes.set.live(),
            uses_sandbox: self.panes.set.uses_sandbox(),
            has_selection: panel.is_some_and(|view| view.selection().is_some()),
            is_browsing: panel.is_some_and(|view| view.is_browsing()),
        };
        cx.engine.set_view_status(self.session, status);
    }

    /// Brings each layer up to date with the engine, its own background work and the focus.
    pub fn update(&mut self, cx: &mut Context) {
        let in_view = cx.engine.current().id == self.session;
        if in_view {
            if let Some(typed) = self.ask.follow(cx) {
                self.composer.type_text(&typed);
            }
            self.update_ask(cx);
        }
        self.panes.update(in_view && self.focus() == LayerId::Panes, cx);
        self.composer.update(in_view && self.focus() == LayerId::Composer, cx);
        self.transcript.update(cx);
        self.report_status(cx);
    }

    /// Works out whether the ask takes keys now.
    pub fn update_ask(&mut self, cx: &mut Context) {
        let mut in_front = FOCUS_ORDER.into_iter().take_while(|&id| id != LayerId::Ask);
        let cover = in_front.find(|&id| self.layer(id).wants_focus());
        if self.ask.listen(cover, !self.composer.draft.is_empty(), cx.keyboard.typed_at, Instant::now()) {
            cx.damage(Damage::All);
        }
    }
}
