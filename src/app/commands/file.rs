//! Commands that write a new file, for the user alone. Neither replaces one that exists.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, ensure};
use serde::Deserialize;
use serde_json::json;

use super::{Call, Command, Outcome, Reply};
use crate::app::App;
use crate::base::files;
use crate::harness::child::Secrets;
use crate::log::{Body, Level};
use crate::render::transcript::source;

pub const COMMANDS: &[Command] = &[
    Command::new("file.write", |app, call| {
        let text = call.text().to_owned();
        create(app, call, move |file| file.write_all(text.as_bytes()))
    }),
    Command::new("transcript.export", export),
];

/// Writes the whole conversation as Markdown.
fn export(app: &mut App, call: &Call) -> Outcome {
    let transcript = &app.tab(call.slot)?.session.transcript;
    let bodies: Vec<Body> =
        transcript.ids().filter_map(|id| Some(transcript.get(id)?.body.clone())).collect();
    ensure!(!bodies.is_empty(), "There is nothing to export yet");
    let theme = app.theme.clone();
    create(app, call, move |file| {
        // A `.env` may have gained a secret since the text was shown.
        let secrets = Secrets::default();
        let mut sections = bodies.iter().filter_map(|body| source::section(body, &theme));
        sections.try_for_each(|section| file.write_all(secrets.scrub(section).as_bytes()))
    })
}

/// Fills a file at the call's `path`, which may start with `~` or be relative to its session's workspace.
fn create(
    app: &mut App,
    call: &Call,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()> + Send + 'static,
) -> Outcome {
    #[derive(Deserialize)]
    struct Args {
        path: PathBuf,
    }
    let path = app.paths.expand(&call.args::<Args>()?.path);
    let path = app.tab(call.slot)?.cwd().join(path);
    let (shown, ticket) = (path.to_string_lossy().into_owned(), call.ticket);
    let write = move || files::create_private(&path, fill);
    app.in_background(write, move |app, written| {
        if written.is_ok() && ticket.is_none() {
            app.notify(Level::Success, &app.theme.format("Saved %s", &[&shown]));
        }
        let written = written.with_context(|| format!("Cannot write {shown}"));
        app.answer(ticket, written.map(|()| json!({ "path": shown })));
    });
    Ok(Reply::Later)
}
