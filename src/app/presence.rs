//! dtui as seen from outside its window: the title, alerts, `dtui list`, and detaching.

use std::path::Path;
use std::time::{Duration, Instant};

use crate::engine::{Engine, TabState};
use crate::harness::SessionId;
use crate::log::Level;
use crate::script::Hangup;
use crate::terminal::attach::Activity;
use crate::terminal::{NO_DETACHING, Terminal};
use crate::tr;

/// The socket can wait until the first frame and the first keys have been seen to.
const LISTEN_DELAY: Duration = Duration::from_millis(100);

pub struct Presence {
    listen_at: Option<Instant>,
    /// From then on, losing the terminal detaches too.
    pub has_detached: bool,
    /// Whether the title and the row in `dtui list` may be out of date.
    pub is_stale: bool,
}

impl Default for Presence {
    fn default() -> Self {
        let listen_at = NO_DETACHING.is_none().then(|| Instant::now() + LISTEN_DELAY);
        Self { listen_at, has_detached: false, is_stale: true }
    }
}

impl Presence {
    pub fn deadline(&self) -> Option<Instant> {
        self.listen_at
    }

    pub fn update(&mut self, engine: &Engine, terminal: &mut Terminal) {
        if self.listen_at.take_if(|at| Instant::now() >= *at).is_some() {
            self.is_stale = true;
            if let Err(error) = terminal.listen(&engine.paths, &engine.cwd) {
                // It matters only to someone who detaches, and they are told then.
                engine.scripts.log("dtui", Level::Warning, format!("{error:#}"));
            }
        }
        if std::mem::take(&mut self.is_stale) {
            publish(engine, terminal);
        }
    }

    pub fn detach(&mut self, engine: &Engine, terminal: &mut Terminal) -> anyhow::Result<()> {
        let name = terminal.listen(&engine.paths, &engine.cwd)?;
        self.has_detached = true;
        publish(engine, terminal);
        terminal.detach(&tr!("Detached. Return with: dtui attach %s", name));
        Ok(())
    }

    /// The terminal has gone. Returns whether dtui goes on without it.
    pub fn survive_hangup(&mut self, engine: &Engine, terminal: &mut Terminal) -> bool {
        let wanted = self.has_detached || engine.document.settings.on_hangup == Hangup::Detach;
        wanted && self.detach(engine, terminal).is_ok()
    }
}

/// Sets the title and the row in `dtui list`, from the tab that most wants the user.
fn publish(engine: &Engine, terminal: &mut Terminal) {
    let by_urgency = [TabState::NeedsYou, TabState::Running, TabState::Failed, TabState::Done];
    let state =
        by_urgency.into_iter().find(|state| engine.conversations().iter().any(|tab| tab.state() == *state));
    let (words, tab) = (state_words(state.unwrap_or(TabState::Idle)), engine.current());
    terminal.set_title(&match state {
        Some(_) => format!("{}: {} · dtui", engine.document.translate(words), tab.name()),
        None => format!("{} · dtui", tab.name()),
    });
    let folder = tab.cwd().strip_prefix(&engine.paths.home).map(|rest| Path::new("~").join(rest));
    terminal.set_activity(Activity {
        state: words.to_lowercase(),
        folder: folder.as_deref().unwrap_or(tab.cwd()).to_string_lossy().into_owned(),
        title: tab.session.facts.title.clone().unwrap_or_default(),
    });
}

/// Calls a user who is looking elsewhere.
pub fn alert(session: SessionId, state: TabState, engine: &Engine, terminal: &mut Terminal) {
    if engine.document.settings.alerts
        && terminal.is_unwatched()
        && let Ok(tab) = engine.conversation(session)
        && (state == TabState::NeedsYou || !tab.is_subagent())
    {
        terminal.notify(&format!("{}: {}", engine.document.translate(state_words(state)), tab.name()));
        terminal.bell();
    }
}

fn state_words(state: TabState) -> &'static str {
    match state {
        TabState::Idle => "Idle",
        TabState::Running => "Running",
        TabState::NeedsYou => "Needs you",
        TabState::Done => "Done",
        TabState::Failed => "Failed",
    }
}
