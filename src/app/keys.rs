//! From a key to a command: contexts, sequences, and the two cases in which a key has to wait.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::asks::Asking;
use super::input::Focus;
use super::panels::Content;
use super::{App, Damage};
use crate::composer::vim::Mode;
use crate::script::{Binding, Keymap, Lookup};
use crate::terminal::{Input, Key, KeyCode};

/// The longest that keys wait for a Lua command to open what they may be meant for.
const LUA_PATIENCE: Duration = Duration::from_millis(500);

/// The contexts whose keys count as typing, which keeps an ask from taking the next one.
const WRITING: [&str; 7] = ["composer", "editor", "completion", "insert", "normal", "operator", "visual"];

/// The commands that go to another tab.
const LEAVING: [&str; 4] = ["tab.attend", "tab.next", "tab.previous", "tab.show"];

#[derive(Default)]
pub struct Keys {
    /// The start of a sequence.
    pub pending: Vec<Key>,
    /// Lua commands that have neither ended nor begun to wait.
    unsettled: u32,
    patience: Option<Instant>,
    held: VecDeque<Input>,
    /// When Ctrl-C was last pressed with nothing left for it to do.
    pub escaped_at: Option<Instant>,
}

impl Keys {
    pub fn lua_started(&mut self) {
        self.unsettled += 1;
        self.expect_lua();
    }

    pub fn expect_lua(&mut self) {
        self.patience = Some(Instant::now() + LUA_PATIENCE);
    }

    pub fn settled(&mut self) {
        self.unsettled = self.unsettled.saturating_sub(1);
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.patience.filter(|_| !self.held.is_empty())
    }
}

impl App {
    fn is_waiting_for_lua(&self, now: Instant) -> bool {
        let opening =
            || self.current().panels.focused().is_some_and(|panel| panel.content == Content::Awaited);
        self.document.stand_in.is_some()
            || self.keys.patience.is_some_and(|until| now < until) && (self.keys.unsettled > 0 || opening())
    }

    /// Keeps `input` back if it may belong to a panel that Lua is about to open.
    pub(super) fn hold_input(&mut self, input: Input) -> Option<Input> {
        let can_wait = match &input {
            Input::Key(key) => !self.keys.held.is_empty() || !self.needs_no_lua(*key),
            Input::Paste(_) => true,
            _ => false,
        };
        if !can_wait || (self.keys.held.is_empty() && !self.is_waiting_for_lua(Instant::now())) {
            return Some(input);
        }
        self.keys.held.push_back(input);
        None
    }

    fn needs_no_lua(&self, key: Key) -> bool {
        if let Some(stand_in) = self.document.stand_in {
            return stand_in.letters_are_text && key.text().is_some_and(char::is_alphanumeric);
        }
        self.document.keymap.runs_any("global", key, &["app.quit"])
    }

    pub(super) fn release_input(&mut self, now: Instant) {
        if !self.keys.held.is_empty() && !self.is_waiting_for_lua(now) {
            // One of them may start another Lua command, and then the rest are held again.
            std::mem::take(&mut self.keys.held).into_iter().for_each(|input| self.input(input));
        }
    }

    /// Where a key is looked up, innermost first.
    pub(super) fn contexts(&self) -> Vec<String> {
        let tab = self.current();
        let panel = tab.panels.focused().map(|panel| Keymap::panel_context(&panel.name));
        let rest = match self.focus() {
            Focus::Panel => vec!["panel", "editor"],
            Focus::Pane => Vec::new(),
            Focus::Search => vec!["search", "editor", "transcript"],
            Focus::Question => vec!["question", "editor", "transcript"],
            Focus::Composer => {
                let ask = self.listening_ask().map(Asking::context);
                ask.into_iter()
                    .chain(tab.composer.contexts())
                    .chain(["composer", "editor", "transcript"])
                    .collect()
            }
        };
        panel.into_iter().chain(rest.into_iter().chain(["global"]).map(str::to_owned)).collect()
    }

    pub(super) fn key(&mut self, key: Key) {
        if self.pane_key(key) || self.confirms_held_answer(key) || self.enters_question(key) {
            return;
        }
        let now = Instant::now();
        let mut sequence = std::mem::take(&mut self.keys.pending);
        if !sequence.is_empty() {
            self.damage(Damage::All);
        }
        sequence.push(key);
        let (document, for_question) = (self.document.clone(), self.focus() == Focus::Question);
        for context in self.contexts() {
            match document.keymap.lookup(&context, &sequence) {
                Lookup::None => {}
                Lookup::Pending => {
                    self.keys.pending = sequence;
                    return self.damage(Damage::All);
                }
                Lookup::Matched(binding) if context == "approval" && key.text().is_some() => {
                    if self.listening_ask().is_some_and(|asking| asking.offers(&binding.command)) {
                        return self.hold_answer(key, binding, now);
                    }
                }
                Lookup::Matched(binding) => {
                    if self.run(binding) {
                        if !for_question && WRITING.contains(&context.as_str()) {
                            // Even if it emptied the draft, which would give a question the focus.
                            self.keep_keys_from_ask(now);
                        }
                        return;
                    }
                }
            }
        }
        // An unfinished sequence of letters, such as the `j` of `j k`, was typing after all.
        let (last, before) = (sequence[sequence.len() - 1], &sequence[..sequence.len() - 1]);
        match before.iter().map(Key::text).collect::<Option<String>>() {
            Some(text) if !text.is_empty() => {
                self.type_text(&text);
                // In vim's other modes, the whole of a mistyped command is dropped.
                if self.focus() != Focus::Composer || self.current().composer.vim.mode() == Mode::Insert {
                    self.key(last);
                }
            }
            Some(_) => self.type_key(last, now),
            None => {}
        }
    }

    fn type_key(&mut self, key: Key, now: Instant) {
        if let Some(letter) = key.text() {
            self.note_typing(now);
            self.type_text(letter.encode_utf8(&mut [0; 4]));
        }
    }

    pub(super) fn note_typing(&mut self, now: Instant) {
        if self.focus() != Focus::Question {
            self.keep_keys_from_ask(now);
        }
    }

    fn keep_keys_from_ask(&mut self, now: Instant) {
        self.typed_at = Some(now);
        if let Some(asking) = &mut self.current_mut().asking {
            asking.guard.typed(now);
            self.damage(Damage::All);
        }
    }

    fn hold_answer(&mut self, key: Key, binding: &Binding, now: Instant) {
        let tab = self.current_mut();
        if let Some(asking) = &mut tab.asking {
            asking.guard.hold(key, binding.clone(), !tab.composer.is_empty(), now);
        }
        self.damage(Damage::All);
    }

    /// A lone `y` or `n` is an answer if Enter follows, or a key that goes to another tab. Any other key makes it
    /// a word's first letter. Returns whether `key` is used up.
    fn confirms_held_answer(&mut self, key: Key) -> bool {
        if self.current().asking.as_ref().is_none_or(|asking| asking.guard.held().is_none()) {
            return false;
        }
        let is_enter = key.code == KeyCode::Enter && key.modifiers.is_empty();
        let leaves = key.text().is_none() && self.document.keymap.runs_any("global", key, &LEAVING);
        let tab = self.current_mut();
        let confirms = (is_enter || leaves) && tab.composer.is_empty();
        if confirms && let Some(held) = tab.asking.as_mut().and_then(|asking| asking.guard.release()) {
            self.run(&held.binding);
            return is_enter;
        }
        self.release_held_answer();
        false
    }

    pub(super) fn release_held_answer(&mut self) {
        if let Some(held) = self.current_mut().asking.as_mut().and_then(|asking| asking.guard.release()) {
            self.type_key(held.key, Instant::now());
        }
    }

    pub(super) fn tick_ask(&mut self, now: Instant) {
        let drawn_at = self.pacing.drawn_at();
        let Some(asking) = &mut self.current_mut().asking else { return };
        if asking.guard.deadline(drawn_at).is_some_and(|due| now >= due) {
            if let Some(held) = asking.guard.answer(now) {
                self.run(&held.binding);
            }
            self.damage(Damage::All);
            self.pacing.hurry();
        }
    }
}
