//! Which agents could be started now.

use super::{Call, Command, DONE, Outcome, Reply};
use crate::app::App;
use crate::harness::Launch;

pub const COMMANDS: &[Command] = &[Command::new("agents.installed", installed)];

/// Replies `{name: bool}`. Looking through `PATH` may be slow, so another thread does it.
fn installed(app: &mut App, call: &Call) -> Outcome {
    let Some(ticket) = call.ticket else { return DONE };
    let (cwd, trusted, post) = (app.cwd.clone(), app.document.trusted, app.post());
    let launch = |(name, spec): (&String, &_)| Launch {
        name: name.clone(),
        spec: Clone::clone(spec),
        paths: app.paths.clone(),
        cwd: cwd.clone(),
        trusted,
        patches: Vec::new(),
    };
    let launches: Vec<_> = app.document.settings.agents.iter().map(launch).collect();
    std::thread::Builder::new().spawn(move || {
        let found = launches.into_iter().map(|launch| (launch.name.clone(), launch.is_installed())).collect();
        post.send(Box::new(move |app| app.scripts.resolve(ticket, Ok(found))));
    })?;
    Ok(Reply::Later)
}
