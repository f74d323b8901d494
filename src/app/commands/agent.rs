//! Commands about agents' programs.

use super::{Call, Command, DONE, Outcome, Reply};
use crate::app::App;

pub const COMMANDS: &[Command] = &[
    Command::new("agent.restart", |app, call| app.restart_agent(call.slot).and(DONE))
        .title("Restart the agent"),
    Command::new("agents.installed", installed),
];

/// Replies `{name: bool}`.
fn installed(app: &mut App, call: &Call) -> Outcome {
    let agents = app.document.settings.agents.iter();
    let launches: Vec<_> = agents.map(|(name, spec)| app.launch(name, spec, &app.cwd)).collect();
    let ticket = call.ticket;
    app.in_background(
        || launches.into_iter().map(|launch| (launch.name.clone(), launch.is_installed())).collect(),
        move |app, found| app.answer(ticket, Ok(found)),
    );
    Ok(Reply::Later)
}
