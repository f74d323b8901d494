//! Commands that write a new file, for the user alone, or move one. None replaces one that exists.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, ensure};
use serde::Deserialize;
use serde_json::json;

use super::Command;
use crate::base::files;
use crate::engine::call::{Call, CommandResult, Reply};
use crate::engine::state::Engine;
use crate::harness::child::Secrets;
use crate::log::Body;
use crate::render::transcript::source;
use crate::tr;

pub const COMMANDS: &[Command] = &[
    Command::new("file.write", |engine, call| {
        let text = call.text().to_owned();
        create(engine, call, move |file| file.write_all(text.as_bytes()))
    })
    .takes("path: string, text: string", "writes a new file"),
    Command::new("file.move", move_file)
        .takes("from: string, to: string", "moves a file or a folder to a new name"),
    Command::new("transcript.export", export)
        .takes("path: string", "writes the conversation to a new Markdown file"),
];

/// It makes the folders that the new name needs.
fn move_file(engine: &mut Engine, call: &Call) -> CommandResult {
    #[derive(Deserialize)]
    struct Args {
        from: PathBuf,
        to: PathBuf,
    }
    let (args, cwd) = (call.args::<Args>()?, engine.conversation(call.session)?.cwd());
    let [from, to] = [args.from, args.to].map(|path| cwd.join(engine.paths.expand(&path)));
    engine.reply_later(call.reply_to, None, move || {
        let moved = match to.symlink_metadata() {
            Ok(_) => Err(io::ErrorKind::AlreadyExists.into()),
            Err(_) => files::with_folders(to.parent().unwrap_or(&to), || std::fs::rename(&from, &to)),
        };
        moved.map(|()| true.into()).with_context(|| tr!("Cannot write %s", to.display()))
    });
    Ok(Reply::Later)
}

/// Writes the whole conversation as Markdown.
fn export(engine: &mut Engine, call: &Call) -> CommandResult {
    let transcript = &engine.conversation(call.session)?.session.transcript;
    let bodies: Vec<Body> =
        transcript.ids().filter_map(|id| Some(transcript.get(id)?.body.clone())).collect();
    ensure!(!bodies.is_empty(), tr!("There is nothing to export yet"));
    create(engine, call, move |file| {
        // A `.env` may have gained a secret since the text was shown.
        let secrets = Secrets::default();
        let mut sections = bodies.iter().filter_map(source::section);
        sections.try_for_each(|section| file.write_all(secrets.scrub(section).as_bytes()))
    })
}

/// Fills a file at the call's `path`, which may start with `~` or be relative to its session's workspace.
fn create(
    engine: &mut Engine,
    call: &Call,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()> + Send + 'static,
) -> CommandResult {
    #[derive(Deserialize)]
    struct Args {
        path: PathBuf,
    }
    let path = engine.conversation(call.session)?.cwd().join(engine.paths.expand(&call.args::<Args>()?.path));
    engine.reply_later(call.reply_to, Some(tr!("Saved %s", path.display())), move || {
        files::create_private(&path, fill).with_context(|| tr!("Cannot write %s", path.display()))?;
        Ok(json!({ "path": path.to_string_lossy() }))
    });
    Ok(Reply::Later)
}
