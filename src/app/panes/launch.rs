//! Starting a program in a pane, once the agent has said how to confine it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Context as _, bail, ensure};

use super::pane::{Launched, Plan, Sandbox};
use super::set::PaneSet;
use crate::app::context::Context;
use crate::base::paths::Paths;
use crate::engine::{Call, Conversation};
use crate::harness::query::Method;
use crate::harness::query::method::Confine;
use crate::harness::query::reply::Confinement;
use crate::pty::{Program, Pty, Scratch, Status, launch};
use crate::script::Launcher;
use crate::tr;

static NEXT_TICKET: AtomicU64 = AtomicU64::new(0);

pub fn is_installed(launcher: &Launcher, cwd: &Path) -> bool {
    let find = |program| which::which_in(program, std::env::var_os("PATH"), cwd);
    launcher.command.first().is_some_and(|program| find(program).is_ok())
}

impl Plan {
    /// `what` is a launcher's name, or else a line for the shell.
    fn new(what: &str, launchers: &BTreeMap<String, Launcher>, cwd: &Path) -> anyhow::Result<Self> {
        let Some((name, launcher)) = launchers.iter().find(|(name, _)| name.eq_ignore_ascii_case(what))
        else {
            let command = crate::base::system::shell(what);
            return Ok(Self { name: what.to_owned(), launcher: Launcher { command, ..Launcher::default() } });
        };
        let program =
            launcher.command.first().with_context(|| tr!("The launcher %s has no command", name))?;
        ensure!(is_installed(launcher, cwd), tr!("%s is not on PATH", program));
        Ok(Self { name: name.clone(), launcher: launcher.clone() })
    }

    /// Reads and writes files, so it runs on the pane's own thread.
    fn prepare(
        self,
        confinement: Option<Confinement>,
        cwd: PathBuf,
        paths: &Paths,
    ) -> anyhow::Result<Program> {
        let Launcher { command, env, state, scratch, .. } = self.launcher;
        let mut environment = launch::environment();
        environment.extend(env.into_iter().map(|(name, value)| (name.into(), value.into())));
        if let Some(variable) = state {
            if confinement.as_ref().is_some_and(|confinement| confinement.mode == "read-only") {
                bail!(tr!("it keeps its state in %s, and this session is read-only", launch::STATE_FOLDER));
            }
            environment.push((variable.into(), launch::state_folder(&cwd, &self.name)?.into()));
        }
        let Some(Confinement { mut argv, .. }) = confinement else {
            return Ok(Program { argv: command, cwd, environment, scratch: None });
        };
        let scratch = Scratch::mount(&mut argv, &command, &scratch, paths, &cwd)?;
        Ok(Program { argv: launch::outside_sandbox(argv), cwd, environment, scratch })
    }
}

/// Runs `what` in an empty pane, or with `replace` in the focused one if its program has ended. Returns its number.
pub fn launch(
    panes: &mut PaneSet,
    call: &Call,
    what: &str,
    replace: bool,
    cx: &mut Context,
) -> anyhow::Result<u32> {
    let (conversation, document) = (cx.engine.conversation(call.session)?, &cx.engine.document);
    ensure!(!conversation.is_subagent(), tr!("Open panes in the session that this subagent belongs to"));
    let plan = Plan::new(what, &document.settings.launchers, conversation.cwd())?;
    // Plugins cannot open panes at all, and an untrusted project's Lua does not run.
    ensure!(
        call.cause.by_user || !plan.launcher.unconfined,
        tr!("Only you can start a program outside the sandbox")
    );
    let tile = match panes.focused() {
        Some(pane) if replace && !pane.is_live() => pane.tile(),
        _ => panes.vacancy()?,
    };
    let mut pty =
        Pty::open(panes.size_of(tile), cx.terminal.waker()).with_context(|| tr!("Cannot open a PTY"))?;
    let title = document.translate(plan.launcher.title.as_ref().unwrap_or(&plan.name)).to_owned();
    let pane = panes.pane_mut(tile).with_context(|| tr!("That pane has been closed"))?;
    let sandbox = if plan.launcher.unconfined {
        let (cwd, paths) = (conversation.cwd().to_owned(), cx.engine.paths.clone());
        pty.start(None, move || plan.prepare(None, cwd, &paths));
        Sandbox::Bypassed
    } else {
        let ticket = NEXT_TICKET.fetch_add(1, Ordering::Relaxed);
        cx.engine
            .session_mut(call.session)?
            .confine(launch::inside_sandbox(plan.launcher.command.clone()), ticket);
        Sandbox::Asked(ticket, plan)
    };
    pane.program = Some(Launched { title, pty, sandbox, seen: Status::Starting, was_denied: false });
    Ok(pane.number)
}

/// Takes the agent's reply, if it is for one of `panes`, and starts the program or refuses to.
pub fn start_confined(
    panes: &mut PaneSet,
    ticket: u64,
    reply: Result<Confinement, String>,
    conversation: &Conversation,
    paths: Paths,
) {
    let mut programs = panes.panes.iter_mut().filter_map(|pane| pane.program.as_mut());
    let asked =
        programs.find(|program| matches!(program.sandbox, Sandbox::Asked(asked, _) if asked == ticket));
    let Some(program) = asked else { return };
    let Sandbox::Asked(_, plan) = std::mem::replace(&mut program.sandbox, Sandbox::Refused) else { return };
    // Only the agent's own word that it has no sandbox lets a program run without one.
    let methods = conversation.session.facts.capabilities.as_ref();
    let has_none = methods.is_some_and(|methods| methods.iter().all(|method| method != Confine::NAME));
    let (sandbox, confinement) = match reply {
        Ok(confinement) if confinement.confined => (Sandbox::Confined, Some(confinement)),
        Ok(_) => (Sandbox::Off, None),
        Err(_) if has_none => (Sandbox::Absent, None),
        Err(reason) => return program.pty.fail_to_start(tr!("it cannot be confined: %s", reason)),
    };
    program.sandbox = sandbox;
    let cwd = conversation.cwd().to_owned();
    let denials = confinement.as_ref().map(|confinement| confinement.denials.clone());
    program.pty.start(denials.as_deref(), move || plan.prepare(confinement, cwd, &paths));
}
