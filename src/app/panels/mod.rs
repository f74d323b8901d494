//! The layer of a tab's open panels. Lua gives each its tree; the selection, scroll and input text stay here,
//! so that a reload cannot touch them.

pub mod chrome;
mod open;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Instant;

use ratatui::layout::Position;
use serde_json::Value;

pub use self::open::{Content, OpenPanel};
use super::context::Context;
use super::layer::{self, Layer};
use super::pacing::Damage;
use crate::composer::Editor;
use crate::engine::Engine;
use crate::harness::SessionId;
use crate::render::view::{Click, Node};
use crate::script::{Binding, Cause, Document, Invocation, Keymap, PanelProps, Props, View};
use crate::terminal::{Input, Key, KeyCode, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};

pub struct PanelLayer {
    session: SessionId,
    /// From back to front.
    open: Vec<OpenPanel>,
    focus: Option<String>,
    /// Pinned panels that the user has closed.
    dismissed: HashSet<String>,
    /// Panels that a reload took away.
    removed: HashSet<String>,
}

impl PanelLayer {
    pub fn new(session: SessionId, document: &Document) -> Self {
        let (dismissed, removed) = Default::default();
        let mut panels = Self { session, open: Vec::new(), focus: None, dismissed, removed };
        panels.place(document);
        panels
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &OpenPanel> {
        self.open.iter()
    }

    pub fn iter_mut(&mut self) -> impl DoubleEndedIterator<Item = &mut OpenPanel> {
        self.open.iter_mut()
    }

    pub fn get(&self, name: &str) -> Option<&OpenPanel> {
        self.open.iter().find(|panel| panel.name == name)
    }

    pub fn get_mut(&mut self, name: &str) -> Option<&mut OpenPanel> {
        self.open.iter_mut().find(|panel| panel.name == name)
    }

    pub fn focused(&self) -> Option<&OpenPanel> {
        self.get(self.focus.as_ref()?)
    }

    pub fn focused_mut(&mut self) -> Option<&mut OpenPanel> {
        self.open.iter_mut().find(|panel| Some(&panel.name) == self.focus.as_ref())
    }

    /// The focused panel as a Lua command sees it.
    pub fn focused_props(&self) -> Option<(String, PanelProps)> {
        self.focused().map(|panel| (panel.name.clone(), panel.props()))
    }

    /// When the focused panel was opened, if Lua has yet to draw it.
    pub fn opening_since(&self) -> Option<Instant> {
        self.focused().filter(|panel| panel.content == Content::Awaited).map(|panel| panel.opened_at)
    }

    pub fn focus(&mut self, name: &str) {
        self.focus = Some(name.to_owned());
    }

    /// Gives the focus to the panel in front of the body, or else to the layers behind.
    pub fn blur(&mut self) {
        let in_front = self.open.iter().rev().find(|panel| panel.covers_body() && !panel.pinned);
        self.focus = in_front.map(|panel| panel.name.clone());
    }

    /// Moves the focus through the panels that show something, and then to the layers behind.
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

    /// Puts `panel` in front, with the focus, in place of any of its name.
    pub fn open(&mut self, panel: OpenPanel, engine: &mut Engine) {
        self.close(&panel.name, Value::Null, engine);
        engine.scripts.show(
            self.session,
            View::Panel(panel.name.clone()),
            Props::Panel(panel.reported.clone()),
        );
        self.dismissed.remove(&panel.name);
        self.focus(&panel.name);
        self.open.push(panel);
    }

    /// `result` goes to the command that waits for the panel.
    pub fn close(&mut self, name: &str, result: Value, engine: &mut Engine) {
        let Some(at) = self.open.iter().position(|panel| panel.name == name) else { return };
        let panel = self.open.remove(at);
        if panel.pinned {
            self.dismissed.insert(panel.name.clone());
        }
        if self.focus.as_deref() == Some(name) {
            self.blur();
        }
        if let Some(on_close) = engine.document.panels.get(name).and_then(|spec| spec.on_close.clone()) {
            self.run_in(&panel, &on_close, engine);
        }
        self.release(panel, result, engine);
    }

    fn release(&self, panel: OpenPanel, result: Value, engine: &mut Engine) {
        engine.scripts.hide(self.session, View::Panel(panel.name));
        if let Some(waiter) = panel.waiter {
            engine.reply(waiter, Ok(result));
        }
    }

    fn run_in(&self, panel: &OpenPanel, binding: &Binding, engine: &mut Engine) {
        // Lua can make a panel close, so what follows from that answers no approval.
        let cause = Cause { by_user: true, ask: None };
        let panel = Some((panel.name.clone(), panel.props()));
        if let Some(call) =
            engine.invoke(Invocation { session: self.session, binding: binding.clone(), panel, cause })
        {
            engine.call(call);
        }
    }

    fn run_clicked(&mut self, name: &str, command: &str, engine: &mut Engine) {
        if command == "panel.close" {
            self.close(name, Value::Null, engine);
        } else if engine.document.may_click(name, command)
            && engine.applies(self.session, command)
            && let Some(panel) = self.get(name)
        {
            self.run_in(panel, &Binding::new(command), engine);
        }
    }

    pub fn set_tree(&mut self, name: &str, tree: Option<Arc<Node>>) {
        let Some(panel) = self.get_mut(name) else { return };
        panel.content = if tree.is_some() { Content::Tree } else { Content::Nothing };
        match tree {
            Some(tree) => panel.view.update(tree),
            // Keys must not go to something that cannot be seen.
            None if panel.pinned && self.focus.as_deref() == Some(name) => self.blur(),
            None => {}
        }
    }

    /// Follows the engine's new document.
    pub fn adopt(&mut self, engine: &mut Engine) {
        let is_gone = |panel: &mut OpenPanel| {
            engine.document.panels.get(&panel.name).is_none_or(|spec| panel.pinned && !spec.open)
        };
        for panel in self.open.extract_if(.., is_gone).collect::<Vec<_>>() {
            self.removed.insert(panel.name.clone());
            self.release(panel, Value::Null, engine);
        }
        // Lua takes a panel that was released for one that the user closed, until it is shown again.
        for (name, spec) in &engine.document.panels {
            if spec.open
                && self.removed.remove(name)
                && self.get(name).is_none()
                && !self.dismissed.contains(name)
            {
                let props = Props::Panel(PanelProps::default());
                engine.scripts.show(self.session, View::Panel(name.clone()), props);
            }
        }
        self.place(&engine.document);
    }

    /// Puts each panel where `document` says, and opens those that it pins.
    fn place(&mut self, document: &Document) {
        for (name, spec) in &document.panels {
            if let Some(panel) = self.get_mut(name) {
                panel.place = spec.place;
            } else if spec.open && !self.dismissed.contains(name) {
                self.open.insert(0, OpenPanel::new(name, spec, Value::Null));
            }
        }
        if self.focused().is_none() {
            self.blur();
        }
    }

    /// Tells Lua of each selection or cursor that has moved, and each input that has changed.
    pub fn report(&mut self, engine: &mut Engine) {
        for at in 0..self.open.len() {
            let panel = &mut self.open[at];
            let props = panel.props();
            let has_moved = props.selection != panel.reported.selection;
            let has_changed = props.inputs != panel.reported.inputs || props.cursor != panel.reported.cursor;
            if panel.content != Content::Tree || !(has_moved || has_changed) {
                continue;
            }
            panel.reported = props.clone();
            engine.scripts.show(self.session, View::Panel(panel.name.clone()), Props::Panel(props));
            let on_select = engine.document.panels.get(&panel.name).and_then(|spec| spec.on_select.clone());
            if has_moved && let Some(binding) = on_select {
                self.run_in(&self.open[at], &binding, engine);
            }
        }
    }
}

impl Layer for PanelLayer {
    fn wants_focus(&self) -> bool {
        self.focused().is_some()
    }

    fn key_contexts(&self) -> Vec<String> {
        let Some(panel) = self.focused() else { return Vec::new() };
        layer::contexts(&[&Keymap::panel_context(&panel.name), "panel", "editor"])
    }

    fn edit(&mut self, change: &mut dyn FnMut(&mut Editor)) {
        if let Some(panel) = self.focused_mut() {
            panel.view.edit(change);
        }
    }

    fn mouse(&mut self, event: MouseEvent, cx: &mut Context) {
        let at = Position::new(event.column, event.row);
        let Some(panel) = cx.areas.panel_at(at).and_then(|name| self.get_mut(name)) else { return };
        if let Some(rows) = layer::wheel_rows(event) {
            panel.view.wheel(at, rows);
        } else if event.kind == MouseEventKind::Down(MouseButton::Left) {
            let (click, name) = (panel.view.click(at), panel.name.clone());
            if !panel.pinned || panel.view.takes_keys() {
                self.focus(&name);
            }
            match click {
                Click::Selection => {
                    cx.keyboard.waiting.push_back(Input::Key(Key::new(KeyCode::Enter, KeyModifiers::NONE)));
                }
                Click::Command(command) => self.run_clicked(&name, &command, &mut cx.engine),
                Click::Other => {}
            }
        } else if event.kind == MouseEventKind::Drag(MouseButton::Left) {
            panel.view.drag(at);
        } else {
            return;
        }
        cx.damage(Damage::All);
    }
}
