//! Starting a program in a pane, once the agent has said how to confine it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use serde::Deserialize;
use serde_json::Value;

use super::pane::{Launched, Sandbox};
use crate::app::App;
use crate::app::tab::Tab;
use crate::harness::{Query, Slot};
use crate::log::Fact;
use crate::pty::{Program, Pty, Status, launch};
use crate::script::Launcher;

/// What to run, before the sandbox is put around it.
pub struct Plan {
    name: String,
    launcher: Launcher,
}

#[derive(Deserialize)]
struct Confinement {
    argv: Vec<String>,
    mode: String,
    confined: bool,
}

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
            launcher.command.first().with_context(|| format!("The launcher {name} has no command"))?;
        ensure!(is_installed(launcher, cwd), "{program} is not on PATH");
        Ok(Self { name: name.clone(), launcher: launcher.clone() })
    }

    /// Reads and writes files, so it runs on the pane's own thread.
    fn prepare(self, confinement: Option<Confinement>, cwd: PathBuf) -> anyhow::Result<Program> {
        let Launcher { command, env, state, .. } = self.launcher;
        let mut environment = launch::environment();
        environment.extend(env.into_iter().map(|(name, value)| (name.into(), value.into())));
        if let Some(variable) = state {
            if confinement.as_ref().is_some_and(|confinement| confinement.mode == "read-only") {
                bail!("it keeps its state in {}, and this session is read-only", launch::STATE_FOLDER);
            }
            environment.push((variable.into(), launch::state_folder(&cwd, &self.name)?.into()));
        }
        let argv = confinement.map_or(command, |confinement| launch::outside_sandbox(confinement.argv));
        Ok(Program { argv, cwd, environment })
    }
}

impl App {
    /// Runs `what` in the focused pane if nothing runs there, and else in a new one. Returns its number.
    pub(in crate::app) fn launch_pane(
        &mut self,
        slot: Slot,
        what: &str,
        replace: bool,
    ) -> anyhow::Result<u32> {
        let (document, wake) = (self.document.clone(), self.terminal.waker());
        let tab = self.tab(slot)?;
        ensure!(!tab.is_subagent(), "Open panes in the session that this subagent belongs to");
        let plan = Plan::new(what, &document.settings.launchers, tab.cwd())?;
        let ended = tab.panes.focused().filter(|pane| replace && !pane.is_live()).map(|pane| pane.tile());
        let tile = ended.map_or_else(|| tab.panes.vacancy(), Ok)?;
        let pty = Pty::open(tab.panes.size_of(tile), wake).context("Cannot open a PTY")?;
        let ticket =
            tab.session.query(Query::Confine { argv: launch::inside_sandbox(plan.launcher.command.clone()) });
        tab.panes.tickets.push(ticket);
        let title = document.translate(plan.launcher.title.as_ref().unwrap_or(&plan.name)).to_owned();
        let pane = tab.panes.pane_mut(tile).context("That pane has been closed")?;
        pane.program =
            Some(Launched { title, pty, sandbox: Sandbox::Asked(ticket, plan), seen: Status::Starting });
        Ok(pane.number)
    }
}

impl Tab {
    /// Takes the agent's reply, and starts the program or refuses to.
    pub(in crate::app) fn confine_pane(&mut self, ticket: u64, reply: Result<Value, String>) {
        self.panes.tickets.retain(|&asked| asked != ticket);
        // Only the agent's own word that it has no sandbox lets a program run without one.
        let has_none = self.facts.iter().any(|fact| {
            matches!(fact, Fact::Capabilities(methods) if methods.iter().all(|method| method != "sandbox.confine"))
        });
        let cwd = self.cwd().to_owned();
        let mut programs = self.panes.panes.iter_mut().filter_map(|pane| pane.program.as_mut());
        let asked =
            programs.find(|program| matches!(program.sandbox, Sandbox::Asked(asked, _) if asked == ticket));
        let Some(program) = asked else { return };
        let Sandbox::Asked(_, plan) = std::mem::replace(&mut program.sandbox, Sandbox::Refused) else {
            return;
        };
        let answer =
            reply.and_then(|value| Confinement::deserialize(value).map_err(|error| error.to_string()));
        let (sandbox, confinement) = match answer {
            Ok(confinement) if confinement.confined => (Sandbox::Confined, Some(confinement)),
            Ok(_) => (Sandbox::Off, None),
            Err(_) if has_none => (Sandbox::Absent, None),
            Err(reason) => return program.pty.fail_to_start(format!("it cannot be confined: {reason}")),
        };
        program.sandbox = sandbox;
        program.pty.start(confinement.is_some(), move || plan.prepare(confinement, cwd));
    }
}
