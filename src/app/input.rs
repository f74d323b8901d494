//! What comes from the terminal, sorted to whatever it is meant for.

use std::time::{Duration, Instant};

use ratatui::layout::Position;

use super::{App, Damage};
use crate::composer::Editor;
use crate::log::Level;
use crate::script::Binding;
use crate::terminal::{Copied, Input, Key, KeyCode, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};

pub const WHEEL_ROWS: i32 = 3;
const ECHO_TIME: Duration = Duration::from_millis(5);

/// What keys go to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Focus {
    Panel,
    Pane,
    Search,
    Question,
    Composer,
}

impl App {
    pub(super) fn input(&mut self, input: Input) {
        let Some(input) = self.hold_input(input) else { return };
        if matches!(input, Input::Mouse(MouseEvent { kind: MouseEventKind::Down(_), .. })) {
            self.release_held_answer();
        }
        match input {
            Input::Key(key) => {
                self.echo_until.get_or_insert_with(|| Instant::now() + ECHO_TIME);
                self.key(key);
            }
            Input::Paste(text) => self.paste(&text),
            Input::Mouse(event) if self.pane_mouse(event) || self.mouse_on_transcript(event) => {}
            Input::Mouse(event) => self.mouse(event),
            Input::Focus(focused) => self.window_focused(focused),
            Input::Resize => {
                self.reappeared();
                self.damage(Damage::All);
            }
            Input::Background { .. } | Input::Capabilities => self.suit_terminal(),
            Input::Attached => self.attached(),
            Input::Copied(copied) => self.copied(copied),
            Input::ExternalEnded(result) if self.is_signing_in() => {
                self.current_mut().session.serve_login(|_| result)
            }
            Input::ExternalEnded(result) => self.editor_returned(result),
            Input::PasteTooLarge { limit } => {
                let text = self.theme.format("That paste is over the limit of %s MiB", &[&(limit >> 20)]);
                self.notify(Level::Error, &text);
            }
            Input::FrameLost(report) => self.frame_lost(&report),
            Input::Stop(stop) => self.quit(stop.status()),
            Input::Hangup => self.hung_up(),
        }
        self.follow_composer();
        self.pacing.hurry();
    }

    pub(super) fn focus(&self) -> Focus {
        let tab = self.current();
        if tab.panels.focused().is_some() {
            Focus::Panel
        } else if tab.panes.focused().is_some() {
            Focus::Pane
        } else if tab.transcript.is_searching() {
            Focus::Search
        } else if self.listening_ask().is_some_and(|asking| asking.form.is_some()) {
            Focus::Question
        } else {
            Focus::Composer
        }
    }

    /// Changes the text field that has the focus. `None` if what has the focus is not one.
    pub(super) fn edit<T>(&mut self, change: impl FnOnce(&mut Editor) -> T) -> Option<T> {
        let focus = self.focus();
        let tab = self.current_mut();
        match focus {
            Focus::Panel => tab.panels.focused_mut()?.view.edit(change),
            Focus::Pane => None,
            Focus::Search => tab.transcript.search_editor().map(change),
            Focus::Question => tab.asking.as_mut()?.form.as_mut()?.start_writing().map(change),
            Focus::Composer => Some(change(&mut tab.composer.editor)),
        }
    }

    /// What an edit to the focused field has damaged.
    pub(super) fn edited(&mut self) {
        self.damage(if self.focus() == Focus::Composer { Damage::Composer } else { Damage::All });
    }

    pub(super) fn type_text(&mut self, text: &str) {
        if !text.trim().is_empty() && self.current().panels.focused().is_some_and(|panel| panel.yields) {
            self.run(&Binding::new("panel.close"));
        }
        match self.focus() {
            Focus::Composer => self.current_mut().composer.type_text(text),
            _ => drop(self.edit(|editor| editor.insert(text))),
        }
        self.edited();
    }

    fn paste(&mut self, text: &str) {
        if self.focus() == Focus::Pane {
            return self.paste_in_pane(text);
        }
        self.release_held_answer();
        if self.focus() == Focus::Composer {
            self.paste_in_composer(self.current().slot, text);
        } else {
            self.edit(|editor| editor.insert(text));
        }
        self.note_typing(Instant::now());
        self.edited();
    }

    fn mouse(&mut self, event: MouseEvent) {
        if self.mouse_on_composer(event) {
            return;
        }
        let at = Position::new(event.column, event.row);
        let wheel = match event.kind {
            MouseEventKind::ScrollUp => Some(-WHEEL_ROWS),
            MouseEventKind::ScrollDown => Some(WHEEL_ROWS),
            MouseEventKind::Down(MouseButton::Left) => None,
            _ => return,
        };
        self.damage(Damage::All);
        if let Some(name) = self.areas.panel_at(at).map(str::to_owned) {
            self.mouse_on_panel(&name, at, wheel);
        } else if self.areas.ask.contains(at) {
            self.mouse_on_ask(at, wheel);
        } else if wheel.is_none() {
            self.current_mut().panels.blur();
        }
    }

    fn mouse_on_panel(&mut self, name: &str, at: Position, wheel: Option<i32>) {
        let panels = &mut self.current_mut().panels;
        let Some(panel) = panels.get(name) else { return };
        if let Some(rows) = wheel {
            return panel.view.wheel(at, rows);
        }
        let chosen = panel.view.click(at);
        if !panel.standing || panel.view.selection().is_some() || panel.view.has_input() {
            panels.focus(Some(name));
        }
        if chosen {
            self.key(Key::new(KeyCode::Enter, KeyModifiers::NONE));
        }
    }

    fn mouse_on_ask(&mut self, at: Position, wheel: Option<i32>) {
        let Some(asking) = &mut self.current_mut().asking else { return };
        if let Some(rows) = wheel {
            return asking.details.wheel(at, rows);
        }
        let Some(form) = &mut asking.form else { return };
        let Some(&(_, option)) = form.drawn.iter().find(|(y, _)| *y == at.y) else { return };
        let again = form.cursor() == option;
        asking.entered = true;
        form.point_at(option);
        if form.question().multiple {
            form.toggle();
        } else if again && !form.is_writing() && asking.guard.takes_keys(Instant::now()) {
            self.run(&Binding::new("question.accept"));
        }
    }

    fn copied(&mut self, copied: Copied) {
        match copied {
            Copied::System => self.notify(Level::Success, "Copied"),
            Copied::Tmux => self.notify(Level::Success, "Copied to tmux's buffer"),
            Copied::Unconfirmed => {
                self.notify(Level::Info, "Sent to the terminal, which may put it on the clipboard")
            }
            Copied::Failed(reason) => self.notify(Level::Error, &reason),
        }
    }
}
