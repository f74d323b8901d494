//! When the ask in view takes keys. The keys and the hint both go by this, so they cannot disagree.

use std::time::Instant;

use super::Asking;
use crate::app::{App, Damage};
use crate::terminal::Key;

/// In less room than this, too little of an ask shows for anyone to have read it.
const LEAST_COLUMNS: u16 = 12;
const LEAST_ROWS: u16 = 4;
/// The command whose key leaves a draft for a question.
const ENTERS: &str = "question.next";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Obstacle {
    Panel,
    Pane,
    Search,
    Cramped,
    /// A question takes letters and Enter, and the writer of a draft may only have paused.
    Draft,
    Typing,
}

impl App {
    fn obstacle(&self, asking: &Asking) -> Option<Obstacle> {
        let tab = self.current();
        let cramped = self.areas.ask.width < LEAST_COLUMNS || self.terminal.size().height < LEAST_ROWS;
        let obstacles = [
            (tab.panels.focused().is_some(), Obstacle::Panel),
            (tab.panes.focused().is_some(), Obstacle::Pane),
            (tab.transcript.is_searching(), Obstacle::Search),
            (cramped, Obstacle::Cramped),
            (!asking.guard.takes_keys(Instant::now()), Obstacle::Typing),
            (asking.form.is_some() && !asking.entered && !tab.composer.is_empty(), Obstacle::Draft),
        ];
        obstacles.into_iter().find_map(|(holds, obstacle)| holds.then_some(obstacle))
    }

    /// The ask in view, once it takes keys.
    pub(in crate::app) fn listening_ask(&self) -> Option<&Asking> {
        self.current().asking.as_ref().filter(|asking| self.obstacle(asking).is_none())
    }

    /// When the ask in view will take keys, in words, if it does not now.
    pub(in crate::app) fn ask_listens_when(&self) -> Option<String> {
        let words = match self.obstacle(self.current().asking.as_ref()?)? {
            Obstacle::Panel => "once you leave the panel",
            Obstacle::Pane => "once you leave the pane",
            Obstacle::Search => "once you close the search",
            Obstacle::Cramped => "once the window is larger",
            Obstacle::Typing => "once you stop typing",
            Obstacle::Draft => match self.hints.get(ENTERS) {
                Some(key) => return Some(self.theme.format("once you press %s", &[key])),
                None => "once the draft is empty",
            },
        };
        Some(self.theme.translate(words).to_owned())
    }

    /// Returns whether `key` moved the keyboard from a draft to a question, and so is used up.
    pub(in crate::app) fn enters_question(&mut self, key: Key) -> bool {
        let tab = self.current();
        let Some(asking) = &tab.asking else { return false };
        let obstacle = self.obstacle(asking);
        let enters = obstacle == Some(Obstacle::Draft)
            && !tab.composer.completion.is_open()
            && self.document.keymap.runs_any("question", key, &[ENTERS]);
        if let Some(asking) = &mut self.current_mut().asking {
            asking.entered |= enters || obstacle.is_none();
        }
        if enters {
            self.damage(Damage::All);
        }
        enters
    }
}
