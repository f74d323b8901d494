//! dtui as seen from outside its window: the title, alerts, `dtui list`, and detaching.

use std::time::{Duration, Instant};

use super::App;
use super::asks::Guard;
use super::tab::{State, Tab};
use crate::base::system::Stop;
use crate::harness::Slot;
use crate::log::{Level, TurnEnd};
use crate::script::Hangup;
use crate::terminal::NO_DETACHING;
use crate::terminal::attach::Activity;

/// The socket can wait until the first frame and the first keys have been seen to.
const LISTEN_DELAY: Duration = Duration::from_millis(100);

pub struct Presence {
    listen_at: Option<Instant>,
    /// From then on, losing the terminal detaches too.
    has_detached: bool,
    was_shown: bool,
}

impl Default for Presence {
    fn default() -> Self {
        let listen_at = NO_DETACHING.is_none().then(|| Instant::now() + LISTEN_DELAY);
        Self { listen_at, has_detached: false, was_shown: true }
    }
}

impl Presence {
    pub fn deadline(&self) -> Option<Instant> {
        self.listen_at
    }
}

impl App {
    pub(super) fn tick_presence(&mut self, now: Instant) {
        self.presence.was_shown = self.terminal.is_shown();
        if self.presence.listen_at.take_if(|at| now >= *at).is_some() {
            match self.terminal.listen(&self.paths, &self.cwd) {
                Ok(_) => self.publish_presence(),
                // It matters only to someone who detaches, and they are told then.
                Err(error) => self.scripts.log("dtui", Level::Warning, format!("{error:#}")),
            }
        }
    }

    /// Sets the title and the row in `dtui list`, from the tab that most wants the user.
    pub(super) fn publish_presence(&mut self) {
        let by_urgency = [State::NeedsYou, State::Running, State::Failed, State::Done];
        let state = by_urgency.into_iter().find(|state| self.tabs.iter().any(|tab| tab.state() == *state));
        let (words, tab) = (state_words(state.unwrap_or(State::Idle)), self.current());
        let title = match state {
            Some(_) => format!("{}: {} · dtui", self.theme.translate(words), name(tab)),
            None => format!("{} · dtui", name(tab)),
        };
        let folder =
            tab.cwd().strip_prefix(&self.paths.home).map(|rest| std::path::Path::new("~").join(rest));
        let activity = Activity {
            state: words.to_lowercase(),
            folder: folder.as_deref().unwrap_or(tab.cwd()).to_string_lossy().into_owned(),
            title: tab.title().unwrap_or_default().to_owned(),
        };
        self.terminal.set_title(&title);
        self.terminal.set_activity(activity);
    }

    pub(super) fn announce_end(&mut self, slot: Slot, reason: TurnEnd) {
        let is_away = !self.terminal.is_attached();
        let Ok(tab) = self.tab(slot) else { return };
        tab.unseen_end = tab.unseen_end.or(is_away.then_some(reason));
        match reason {
            _ if tab.is_subagent() => {}
            TurnEnd::Cancelled => {}
            TurnEnd::Completed => self.alert(slot, State::Done),
            TurnEnd::Failed | TurnEnd::Interrupted => self.alert(slot, State::Failed),
        }
    }

    /// Calls a user who is looking elsewhere.
    pub(super) fn alert(&mut self, slot: Slot, state: State) {
        if self.document.settings.alerts
            && self.terminal.is_unwatched()
            && let Some(at) = self.position(slot)
        {
            let text = format!("{}: {}", self.theme.translate(state_words(state)), name(&self.tabs[at]));
            self.terminal.notify(&text);
            self.terminal.bell();
        }
    }

    pub(super) fn detach(&mut self) -> anyhow::Result<()> {
        let name = self.terminal.listen(&self.paths, &self.cwd)?;
        self.presence.has_detached = true;
        self.publish_presence();
        self.terminal.detach(&self.theme.format("Detached. Return with: dtui attach %s", &[&name]));
        Ok(())
    }

    /// Only a warning, since one config may serve several machines.
    pub(super) fn check_on_hangup(&mut self, wanted: &Hangup) {
        if let Some(refusal) = NO_DETACHING
            && *wanted == Hangup::Detach
            && *wanted != self.document.settings.on_hangup
        {
            self.notify(Level::Warning, &format!("on_hangup: {}", self.theme.translate(refusal)));
        }
    }

    pub(super) fn hung_up(&mut self) {
        let survives = self.presence.has_detached || self.document.settings.on_hangup == Hangup::Detach;
        if !survives || self.detach().is_err() {
            self.quit(Stop::Hangup.status());
        }
    }

    pub(super) fn attached(&mut self) {
        (self.presence.has_detached, self.presence.was_shown) = (true, false);
        // Keys that were waiting came from the other terminal, and its scrollback stayed there.
        self.keys = Default::default();
        self.tabs.iter_mut().for_each(|tab| tab.transcript.forget_printed());
        self.suit_terminal();
        self.show_tab(self.current);
    }

    /// An ask that was out of sight has not been read, and keys typed ahead were not meant for it.
    pub(super) fn reappeared(&mut self) {
        if !std::mem::replace(&mut self.presence.was_shown, true)
            && let Some(asking) = &mut self.current_mut().asking
        {
            asking.guard = Guard::new(Instant::now());
        }
    }
}

fn state_words(state: State) -> &'static str {
    match state {
        State::Idle => "Idle",
        State::Running => "Running",
        State::NeedsYou => "Needs you",
        State::Done => "Done",
        State::Failed => "Failed",
    }
}

/// A session's title, or else its folder's name.
pub(super) fn name(tab: &Tab) -> std::borrow::Cow<'_, str> {
    tab.title().map_or_else(|| tab.cwd().file_name().unwrap_or_default().to_string_lossy(), Into::into)
}
