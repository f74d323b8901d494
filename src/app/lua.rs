//! The app's side of its exchange with Lua: documents and trees come in, and what is on screen goes out.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value;

use super::commands::Call;
use super::panels::Content;
use super::{App, Damage};
use crate::log::{Body, ToolStatus};
use crate::render::{Appearance, Theme};
use crate::script::{CardProps, Document, Motion, Output, Props, Tree, View};

impl App {
    pub(super) fn script_said(&mut self, output: Output) {
        match output {
            Output::Generation { document, trees } => {
                self.adopt(document);
                trees.into_iter().for_each(|tree| self.plant(tree));
            }
            Output::Tree(tree) => self.plant(tree),
            Output::Call { ticket, slot, command, args } => {
                self.call_for_lua(&command, Call { slot, args, ticket: Some(ticket) });
            }
            Output::Settled => self.keys.settled(),
        }
        self.release_input(std::time::Instant::now());
    }

    fn adopt(&mut self, document: Arc<Document>) {
        for tab in &mut self.tabs {
            tab.segments.retain(|name, _| document.status.contains_key(name));
            for panel in tab.panels.adopt(&document) {
                self.scripts.hide(tab.slot, View::Panel(panel.name));
                panel.waiter.into_iter().for_each(|waiter| self.scripts.resolve(waiter, Ok(Value::Null)));
            }
        }
        // Otherwise a reload would undo `app.mouse`.
        if self.document.settings.mouse != document.settings.mouse {
            self.terminal.set_mouse(document.settings.mouse);
        }
        self.check_on_hangup(&document.settings.on_hangup);
        self.document = document;
        self.notice_new_settings();
        self.published.forget();
        self.suit_terminal();
        self.damage(Damage::All);
    }

    /// Works out the theme and the key hints, which depend on the document and on the terminal.
    pub(super) fn suit_terminal(&mut self) {
        let (capabilities, settings) = (self.terminal.capabilities(), &self.document.settings);
        let appearance = Appearance {
            depth: capabilities.depth,
            light: capabilities.light,
            transparent: settings.transparent || self.is_inline(),
            screen_reader: settings.screen_reader,
            reduced_motion: settings.motion == Motion::Reduced,
        };
        let spec = if capabilities.light == Some(true) { &self.document.light } else { &self.document.dark };
        let mut theme = Theme::resolve(spec, appearance, self.document.strings.clone());
        theme.graphics = capabilities.graphics();
        let hints = self.document.keymap.hints(capabilities.modern_keyboard);
        let hints = hints.into_iter().map(|(command, key)| (command.to_owned(), key)).collect();
        if hints != self.hints {
            self.hints = hints;
            self.published.forget();
            self.damage(Damage::All);
        }
        if theme != *self.theme {
            self.theme = Arc::new(theme);
            self.tabs.iter_mut().for_each(|tab| tab.transcript.invalidate());
            self.damage(Damage::All);
        }
    }

    fn plant(&mut self, Tree { slot, view, node, running }: Tree) {
        let in_view = self.current().slot == slot;
        let Ok(tab) = self.tab(slot) else { return };
        let damage = if matches!(view, View::Card(_)) { Damage::Transcript } else { Damage::All };
        match (view, node) {
            (View::Panel(name), node) => tab.panels.set_tree(&name, node),
            (View::Segment(name), Some(node)) => drop(tab.segments.insert(name, node)),
            (View::Segment(name), None) => drop(tab.segments.remove(&name)),
            (View::Card(id), node) => {
                let Some((props, answered)) = tab.shown_cards.get_mut(&id) else { return };
                *answered = running == (props.call.status == ToolStatus::Running);
                match node {
                    Some(node) => drop(tab.cards.insert(id, node)),
                    None => drop(tab.cards.remove(&id)),
                }
            }
        }
        if in_view {
            self.damage(damage);
        }
    }

    /// Asks for the cards near the viewport and lets the others go. Returns whether any is new.
    pub(super) fn request_cards(&mut self) -> bool {
        let tab = &mut self.tabs[self.current];
        let mut wanted: HashMap<_, _> =
            tab.transcript.wanted_cards(&tab.session.transcript).into_iter().collect();
        if self.inline.is_drawn() {
            let next = tab.transcript.unprinted(&tab.session.transcript);
            wanted.extend(next.map(|id| (id, tab.transcript.card_state(id))));
        }
        let mut shown = HashMap::new();
        let mut any_new = false;
        for (id, state) in wanted {
            let Some(Body::Tool(call)) = tab.session.transcript.get(id).map(|entry| &entry.body) else {
                continue;
            };
            let props = CardProps {
                call: call.clone(),
                expanded: state.expanded,
                compact: state.compact,
                page: state.page,
            };
            let looks =
                |props: &CardProps| (Arc::as_ptr(&props.call), props.expanded, props.compact, props.page);
            let before = tab.shown_cards.remove(&id);
            if before.as_ref().is_none_or(|(told, _)| looks(told) != looks(&props)) {
                self.scripts.show(tab.slot, View::Card(id), Props::Card(props.clone()));
            }
            any_new |= before.is_none() && tab.transcript.entries_shown().contains(&id);
            let answered = before.is_some_and(|(told, answered)| answered && told.call.status == call.status);
            shown.insert(id, (props, answered));
        }
        for id in std::mem::replace(&mut tab.shown_cards, shown).into_keys() {
            tab.cards.remove(&id);
            self.scripts.hide(tab.slot, View::Card(id));
        }
        any_new
    }

    pub(super) fn awaits_views(&self) -> bool {
        let tab = self.current();
        tab.shown_cards
            .iter()
            .any(|(id, (_, answered))| !answered && tab.transcript.entries_shown().contains(id))
            || tab.panels.iter().any(|panel| panel.content == Content::Awaited)
    }

    /// Tells Lua of each selection that has moved and each input that has changed.
    pub(super) fn report_panels(&mut self) {
        let tab = &mut self.tabs[self.current];
        let (slot, mut moved) = (tab.slot, Vec::new());
        for panel in tab.panels.iter_mut().filter(|panel| panel.content == Content::Tree) {
            let props = panel.props();
            if (&props.selection, &props.inputs) == (&panel.told.selection, &panel.told.inputs) {
                continue;
            }
            let on_select = self.document.panels.get(&panel.name).and_then(|spec| spec.on_select.clone());
            if let Some(binding) = on_select.filter(|_| props.selection != panel.told.selection) {
                moved.push((binding, (panel.name.clone(), props.clone())));
            }
            panel.told = props.clone();
            self.scripts.show(slot, View::Panel(panel.name.clone()), Props::Panel(props));
        }
        for (binding, panel) in moved {
            self.run_in(slot, &binding, Some(panel));
        }
    }
}
