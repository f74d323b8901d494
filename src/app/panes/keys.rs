//! Input while a pane has the focus: all of it is the program's, but for the prefix and the keys after it.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use ratatui::layout::Position;

use super::pane::Pane;
use super::pointer::Pointed;
use crate::app::input::Focus;
use crate::app::{App, Damage};
use crate::log::Level;
use crate::pty::{self, Pty};
use crate::script::{Lookup, spell};
use crate::terminal::{Key, MouseEvent, MouseEventKind};

const PREFIX: &str = "pane.prefix";
const HINT_DELAY: Duration = Duration::from_millis(400);

impl App {
    /// The context that is open in place of all others, if one is.
    fn pane_context(&self) -> Option<&'static str> {
        let pane = self.focused_pane();
        match pane.and_then(Pane::pty) {
            _ if self.panes.prefixed => Some("pane"),
            Some(pty) if pty.screen().is_browsing() => Some("scrollback"),
            Some(pty) if pty.is_live() => None,
            _ => pane.map(|_| "empty_pane"),
        }
    }

    pub(super) fn focused_pane(&self) -> Option<&Pane> {
        self.current().panes.focused().filter(|_| self.focus() == Focus::Pane)
    }

    /// Returns whether the key was for the panes.
    pub(in crate::app) fn pane_key(&mut self, key: Key) -> bool {
        pty::note_typing();
        if !self.panes.prefixed && self.focus() != Focus::Pane {
            return false;
        }
        let document = self.document.clone();
        let is_prefix = matches!(document.keymap.lookup("global", &[key]), Lookup::Matched(binding) if binding.command == PREFIX);
        let context = self.pane_context();
        let prefixed = std::mem::take(&mut self.panes.prefixed);
        self.panes.hint_due = None;
        let mut sequence = std::mem::take(&mut self.keys.pending);
        sequence.push(key);
        match context.filter(|_| !is_prefix).map(|context| document.keymap.lookup(context, &sequence)) {
            None if is_prefix && !prefixed => self.await_pane_command(),
            None => self.type_in_pane(|pty| pty.press(key)),
            Some(Lookup::Pending) => (self.panes.prefixed, self.keys.pending) = (prefixed, sequence),
            Some(Lookup::Matched(binding)) => drop(self.run(binding)),
            Some(Lookup::None) => {}
        }
        if is_prefix || context.is_some() {
            self.damage(Damage::All);
        }
        true
    }

    pub(in crate::app) fn await_pane_command(&mut self) {
        (self.panes.prefixed, self.panes.hint_due) = (true, Some(Instant::now() + HINT_DELAY));
    }

    /// What can follow the prefix, with all the keys of one command on one row.
    pub(in crate::app) fn pane_choices(&self) -> BTreeMap<String, String> {
        let mut commands = BTreeMap::<_, Vec<_>>::new();
        let following = self.document.keymap.following("pane", &self.keys.pending);
        for (rest, binding) in following.filter(|_| self.panes.hint_due.is_none()) {
            commands.entry(&binding.command).or_default().push(spell(rest));
        }
        let row = |(name, keys): (&String, Vec<String>)| {
            let command = self.document.commands.get(name);
            let meaning =
                command.and_then(|command| command.title.as_ref().or(command.hint.as_ref())).unwrap_or(name);
            let keys = match &keys[..] {
                [down, .., up] if keys.len() == 4 && down.ends_with("down") && up.ends_with("up") => {
                    down.replace("down", self.theme.translate("arrows"))
                }
                [first, _, _, .., last] => format!("{first}{}{last}", self.theme.glyph("ellipsis")),
                few => few.join(" "),
            };
            (keys, self.theme.translate(meaning).to_owned())
        };
        commands.into_iter().map(row).collect()
    }

    pub(in crate::app) fn paste_in_pane(&mut self, text: &str) {
        self.type_in_pane(|pty| pty.paste(text));
    }

    fn type_in_pane(&mut self, input: impl FnOnce(&Pty) -> anyhow::Result<()>) {
        if let Some(Err(error)) = self.focused_pane().and_then(Pane::pty).map(input) {
            self.notify(Level::Error, &error.to_string());
        }
        self.note_typing(Instant::now());
    }

    /// Returns whether the event was for the panes.
    pub(in crate::app) fn pane_mouse(&mut self, event: MouseEvent) -> bool {
        let begins = !matches!(event.kind, MouseEventKind::Drag(_) | MouseEventKind::Up(_));
        let tab = &mut self.tabs[self.current];
        let over = self.areas.panel_at(Position::new(event.column, event.row));
        let covered = over.is_some_and(|name| tab.panels.get(name).is_some_and(|panel| !panel.standing));
        if !tab.panes.is_shown() || (begins && covered) {
            return false;
        }
        let before = (tab.panes.focus, tab.panes.layout.clone());
        let pointed = tab.panes.point(event);
        let pressed = matches!(event.kind, MouseEventKind::Down(_));
        if pressed {
            tab.panels.blur();
        }
        if pressed || before != (tab.panes.focus, tab.panes.layout.clone()) {
            tab.changed = true;
            self.damage(Damage::All);
        }
        // The program learns that it has the focus before it learns of the release.
        self.follow_panes();
        match pointed {
            Pointed::Elsewhere => return false,
            Pointed::Taken => {}
            Pointed::Selected(text) => self.terminal.copy(text),
        }
        true
    }
}
