//! Starting, resuming and switching between sessions.

use std::path::PathBuf;

use anyhow::{Context, ensure};
use serde::Deserialize;

use super::Command;
use super::app::{Stopped, asks_first};
use crate::engine::call::{Call, CommandResult, DONE, ReplyTo};
use crate::engine::conversation::{Conversation, TabState};
use crate::engine::state::Engine;
use crate::harness::{SessionId, Target, endpoint};
use crate::log::Level;
use crate::script::FrontEnd;
use crate::tr;

pub const COMMANDS: &[Command] = &[
    Command::new("session.new", |engine, call| start(engine, call, false))
        .takes(
            "agent?: string, cwd?: string, model?: string, draft?: string",
            "starts a session in place of this one",
        )
        .title("New session"),
    Command::new("session.resume", resume_and_search).takes(
        "id: string, agent?: string, tab?: boolean, draft?: string, notice?: string, search?: table",
        "opens the session with that id or title, and there runs `search.open` with `search`",
    ),
    Command::new("session.attach", attach)
        .takes("parent: string, child: string", "follows a subagent in a tab"),
    Command::new("tab.new", |engine, call| start(engine, call, true))
        .takes("agent?: string, cwd?: string, model?: string, draft?: string", "starts a session in a tab")
        .title("New session in a tab"),
    Command::new("tab.close", close)
        .takes("id?: integer, number?: integer, force?: boolean", "closes that tab, or this one")
        .title("Close this tab"),
    Command::new("tab.next", |engine, call| step(engine, call, 1)).title("Next tab"),
    Command::new("tab.previous", |engine, call| step(engine, call, engine.conversations.len() - 1))
        .title("Previous tab"),
    Command::new("tab.show", |engine, call| {
        let id = named_tab(engine, call)?.id;
        show(engine, call, id)
    })
    .takes("id?: integer, number?: integer", "goes to that tab"),
    Command::new("tab.attend", attend).title("Go to the next tab that needs you"),
];

#[derive(Default, Deserialize)]
#[serde(default)]
struct OpenArgs {
    agent: Option<String>,
    cwd: Option<PathBuf>,
    model: Option<String>,
    id: Option<String>,
    /// Keeps the current session open beside the other.
    tab: bool,
    /// Text to start its composer with.
    draft: String,
    /// Good news to give once it is open.
    notice: Option<String>,
}

/// Opens `target` on the agent that `args` names, or else on the caller's.
fn open(engine: &mut Engine, call: &Call, args: OpenArgs, target: Target) -> CommandResult {
    if let Some(name) = &args.agent {
        ensure!(engine.document.settings.agents.contains_key(name), tr!("No agent %s under `agents`", name));
    }
    let from = engine.conversation(call.session)?;
    let agent = args.agent.or(from.agent_name.clone());
    let folder = args.cwd.unwrap_or(from.folder.clone());
    let opening = engine.open(agent, folder, target, args.draft)?;
    opening.replaces = (!args.tab).then_some(call.session);
    opening.notice = args.notice;
    let id = opening.id;
    show(engine, call, id)?;
    // Its views are about to be asked for.
    engine.publish_facts();
    DONE
}

fn start(engine: &mut Engine, call: &Call, tab: bool) -> CommandResult {
    let mut args = OpenArgs { tab, ..call.args()? };
    let here = engine.conversation(call.session)?.cwd();
    args.cwd = args.cwd.map(|cwd| here.join(engine.paths.expand(&cwd)));
    if let Some(cwd) = &args.cwd {
        ensure!(cwd.is_dir(), tr!("%s is not a folder", cwd.display()));
        endpoint::pass_on(&engine.paths, here, cwd)?;
    }
    let cwd = args.cwd.clone().unwrap_or_else(|| here.to_owned());
    let target = Target::New { cwd, model: args.model.take() };
    open(engine, call, args, target)
}

fn resume_and_search(engine: &mut Engine, call: &Call) -> CommandResult {
    let reply = resume(engine, call)?;
    if engine.front_end == FrontEnd::Screen && call.args["search"].is_object() {
        engine.call(Call {
            session: engine.current().id,
            command: "search.open".into(),
            args: call.args["search"].clone(),
            reply_to: ReplyTo::User,
            cause: call.cause,
        });
    }
    Ok(reply)
}

fn resume(engine: &mut Engine, call: &Call) -> CommandResult {
    let args: OpenArgs = call.args()?;
    let wanted = args.id.clone().unwrap_or_else(|| call.text().to_owned());
    ensure!(!wanted.is_empty(), tr!("Which session? Give its id or title"));
    let from = engine.conversation(call.session)?;
    let agent = args.agent.as_ref().or(from.agent_name.as_ref());
    // A title counts only in this folder, since another project may have used it too.
    let is_wanted = |open: &&Conversation| {
        let has_title = open.session.facts.title.as_ref() == Some(&wanted) && open.cwd() == from.cwd();
        open.agent_name.as_ref() == agent && (open.session.id.as_ref() == Some(&wanted) || has_title)
    };
    let Some(id) = engine.conversations.iter().find(is_wanted).map(|open| open.id) else {
        let cwd = from.cwd().to_owned();
        return open(engine, call, args, Target::Resume { name: wanted, cwd });
    };
    // Whoever held it may have let go.
    let conversation = engine.conversation_mut(id)?;
    if conversation.needs_opening || conversation.session.facts.read_only.is_some() {
        conversation.reopen();
    }
    if let Some(notice) = args.notice {
        engine.respond(call, Level::Success, notice);
    }
    show(engine, call, id)
}

fn attach(engine: &mut Engine, call: &Call) -> CommandResult {
    #[derive(Deserialize)]
    struct Args {
        parent: String,
        child: String,
    }
    let Args { parent, child } = call.args()?;
    let target = Target::Subagent { parent, child };
    match engine.conversations.iter().find(|open| open.target == target).map(|open| open.id) {
        Some(id) => show(engine, call, id),
        None => open(engine, call, OpenArgs { tab: true, ..OpenArgs::default() }, target),
    }
}

/// The tab that the call names by its `id` in `ctx.tabs` or its `number` from 1, or else the caller's.
fn named_tab<'a>(engine: &'a Engine, call: &Call) -> anyhow::Result<&'a Conversation> {
    #[derive(Deserialize)]
    struct Args {
        id: Option<SessionId>,
        number: Option<usize>,
    }
    let Args { id, number } = call.args()?;
    let found = match number {
        Some(number) => number.checked_sub(1).and_then(|at| engine.conversations.get(at)),
        None => engine.conversation(id.unwrap_or(call.session)).ok(),
    };
    found.with_context(|| tr!("There is no such tab"))
}

fn close(engine: &mut Engine, call: &Call) -> CommandResult {
    let tab = named_tab(engine, call)?;
    ensure!(
        engine.conversations.len() > 1,
        tr!("This is the only tab; /new starts another session and /exit leaves")
    );
    if !tab.is_subagent() {
        ensure!(tab.is_idle(), tr!("A turn is running in that tab; interrupt it first"));
        ensure!(!tab.has_background_work(), tr!("A job or subagent is running in that tab; stop it first"));
    }
    let reassurance = tab.has_unsent().then(|| match tab.resume_id() {
        Some(_) => tr!("What you had not sent comes back when you resume that session"),
        None => tr!("What you had not sent comes back in the next new session in that folder"),
    });
    let (id, programs) = (tab.id, tab.view.programs);
    if !asks_first(engine, call, tr!("Close this tab?"), Stopped { programs, ..Stopped::default() }) {
        engine.close(id);
        if let Some(text) = reassurance {
            engine.respond(call, Level::Info, text);
        }
    }
    DONE
}

/// The conversation `by` places after the current one, round the end.
fn after(engine: &Engine, by: usize) -> anyhow::Result<&Conversation> {
    let at = engine.position(engine.current().id)?;
    Ok(&engine.conversations[(at + by) % engine.conversations.len()])
}

fn step(engine: &mut Engine, call: &Call, by: usize) -> CommandResult {
    let next = after(engine, by)?.id;
    show(engine, call, next)
}

/// Goes to the next tab that waits for an answer, or else to one that has finished unseen.
fn attend(engine: &mut Engine, call: &Call) -> CommandResult {
    for state in [TabState::NeedsYou, TabState::Failed, TabState::Done] {
        for by in 1..engine.conversations.len() {
            if after(engine, by)?.state() == state {
                return step(engine, call, by);
            }
        }
    }
    engine.respond(call, Level::Info, tr!("No other tab needs you"));
    DONE
}

/// Without a screen, only the current session's output is printed, so only the user may move from it.
fn show(engine: &mut Engine, call: &Call, id: SessionId) -> CommandResult {
    if engine.front_end == FrontEnd::Screen || call.cause.by_user {
        engine.show(id);
    }
    DONE
}
