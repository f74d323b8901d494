//! Starting, resuming and switching between sessions.

use std::path::PathBuf;

use anyhow::{Context, bail, ensure};
use serde::Deserialize;

use super::{Call, Command, DONE, Outcome};
use crate::app::App;
use crate::app::tab::State;
use crate::harness::{Slot, Target};
use crate::log::Level;
use crate::session::Run;

pub const COMMANDS: &[Command] = &[
    Command::new("session.new", |app, call| start(app, call, true)).title("New session"),
    Command::new("session.resume", resume),
    Command::new("session.attach", attach),
    Command::new("tab.new", |app, call| start(app, call, false)).title("New session in a tab"),
    Command::new("tab.close", close).title("Close this tab"),
    Command::new("tab.next", |app, _| step(app, 1)).title("Next tab"),
    Command::new("tab.previous", |app, _| step(app, app.tabs.len() - 1)).title("Previous tab"),
    Command::new("tab.show", show),
    Command::new("tab.attend", attend).title("Go to the next tab that needs you"),
];

#[derive(Default, Deserialize)]
#[serde(default)]
struct Which {
    agent: Option<String>,
    cwd: Option<PathBuf>,
    model: Option<String>,
    id: Option<String>,
    /// Keeps the current session open beside the other.
    tab: bool,
    /// Text to start its composer with.
    draft: String,
}

/// Opens `target` on the agent that `which` names, or else on the caller's.
fn open(app: &mut App, call: &Call, which: Which, target: Target) -> Outcome {
    if let Some(name) = &which.agent {
        ensure!(app.document.settings.agents.contains_key(name), "No agent {name} under `agents`");
    }
    let from = app.tab(call.slot)?;
    let (agent, folder) = (which.agent.or(from.agent_name.clone()), which.cwd.unwrap_or(from.folder.clone()));
    let tab = app.open_tab(agent, folder, target)?;
    tab.replaces = (!which.tab).then_some(call.slot);
    tab.composer.editor.set_text(&which.draft);
    DONE
}

fn start(app: &mut App, call: &Call, in_place: bool) -> Outcome {
    let mut which = Which { tab: !in_place, ..call.args()? };
    let given = which.cwd.as_ref().map(|cwd| app.paths.expand(cwd));
    let here = app.tab(call.slot)?.cwd();
    which.cwd = given.map(|cwd| here.join(cwd));
    if let Some(cwd) = &which.cwd {
        ensure!(cwd.is_dir(), "{} is not a folder", cwd.display());
    }
    let cwd = which.cwd.clone().unwrap_or_else(|| here.to_owned());
    let target = Target::New { cwd, model: which.model.take() };
    open(app, call, which, target)
}

fn resume(app: &mut App, call: &Call) -> Outcome {
    let which: Which = call.args()?;
    let wanted = which.id.clone().unwrap_or_else(|| call.text().to_owned());
    ensure!(!wanted.is_empty(), "Which session? Give its id or title");
    let agent = which.agent.clone().or(app.tab(call.slot)?.agent_name.clone());
    let cwd = app.tab(call.slot)?.cwd().to_owned();
    let is_wanted = |tab: &crate::app::tab::Tab| {
        let has_title = tab.title() == Some(&wanted) && tab.cwd() == cwd;
        tab.agent_name == agent && (tab.session.id.as_ref() == Some(&wanted) || has_title)
    };
    match app.tabs.iter().position(is_wanted) {
        Some(at) => {
            // Whoever held it may have let go.
            let tab = &mut app.tabs[at];
            tab.open_owed |= tab.session.read_only.is_some();
            tab.retry_open();
            go(app, at)
        }
        None => open(app, call, which, Target::Resume { name: wanted, cwd }),
    }
}

fn attach(app: &mut App, call: &Call) -> Outcome {
    #[derive(Deserialize)]
    struct Args {
        parent: String,
        child: String,
    }
    let Args { parent, child } = call.args()?;
    let target = Target::Subagent { parent, child };
    match app.tabs.iter().position(|tab| tab.target == target) {
        Some(at) => go(app, at),
        None => open(app, call, Which { tab: true, ..Which::default() }, target),
    }
}

#[derive(Deserialize)]
struct WhichTab {
    /// From `ctx.tabs`.
    id: Option<Slot>,
    /// Its place, from 1.
    number: Option<usize>,
}

fn position(app: &App, call: &Call) -> anyhow::Result<usize> {
    let WhichTab { id, number } = call.args()?;
    let at = match number {
        Some(number) => number.checked_sub(1).filter(|&at| at < app.tabs.len()),
        None => app.position(id.unwrap_or(call.slot)),
    };
    at.context("There is no such tab")
}

fn close(app: &mut App, call: &Call) -> Outcome {
    let tab = &app.tabs[position(app, call)?];
    if app.tabs.len() == 1 {
        bail!("This is the only tab; /new starts another session and /exit leaves");
    }
    ensure!(
        tab.is_subagent() || tab.session.run() == Run::Idle,
        "A turn is running in that tab; interrupt it first"
    );
    ensure!(
        tab.is_subagent() || !tab.works_behind(),
        "A job or subagent is running in that tab; stop it first"
    );
    let (slot, running, unsent) = (tab.slot, tab.panes.live(), tab.has_unsent());
    let kept = match tab.session.has_messages && !app.is_demo(tab) {
        true => "What you had not sent comes back when you resume that session",
        false => "What you had not sent comes back in the next new session in that folder",
    };
    if !super::pane::asks_first(app, call, "tab.close", "Close this tab?", running) {
        app.close_tab(slot);
        if unsent {
            app.notify(Level::Info, kept);
        }
    }
    DONE
}

fn show(app: &mut App, call: &Call) -> Outcome {
    go(app, position(app, call)?)
}

fn step(app: &mut App, by: usize) -> Outcome {
    go(app, (app.current + by) % app.tabs.len())
}

/// Goes to the next tab that waits for an answer, or else to one that has finished unseen.
fn attend(app: &mut App, _: &Call) -> Outcome {
    let onward = || (1..app.tabs.len()).map(|step| (app.current + step) % app.tabs.len());
    let next_that_is = |state| onward().find(|&at| app.tabs[at].state() == state);
    match [State::NeedsYou, State::Failed, State::Done].into_iter().find_map(next_that_is) {
        Some(at) => app.show_tab(at),
        None => app.notify(Level::Info, "No other tab needs you"),
    }
    DONE
}

fn go(app: &mut App, at: usize) -> Outcome {
    app.show_tab(at);
    DONE
}
