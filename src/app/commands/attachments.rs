//! Images for the next message. An `index` counts from 1 along the fact `attachments`.

use anyhow::{Context, ensure};
use serde_json::json;

use super::{Call, Command, DONE, Outcome, Reply};
use crate::app::App;
use crate::composer::images;

pub const COMMANDS: &[Command] = &[
    Command::new("attachment.add", attach).title("Attach an image"),
    Command::new("attachment.paste", |app, call| {
        app.paste_clipboard(call.slot, call.ticket);
        Ok(Reply::Later)
    })
    .title("Paste an image or text from the clipboard"),
    Command::new("attachment.get", |app, call| {
        let at = position(app, call)?;
        Ok(Reply::Now(json!(app.tab(call.slot)?.composer.images[at])))
    }),
    Command::new("attachment.remove", |app, call| {
        let at = position(app, call)?;
        app.tab(call.slot)?.composer.images.remove(at);
        DONE
    }),
    // Backspace, where the draft has no text.
    Command::new("attachment.remove_last", |app, call| {
        let composer = &mut app.tab(call.slot)?.composer;
        if composer.editor.is_empty() && composer.images.pop().is_some() { DONE } else { Ok(Reply::Declined) }
    }),
];

/// `path`, or the text after the slash name, is one path or several quoted as for a shell.
fn attach(app: &mut App, call: &Call) -> Outcome {
    let folder = app.tab(call.slot)?.cwd().to_owned();
    let resolve = |path: &std::path::PathBuf| {
        let mentioned = path.to_str().and_then(|path| path.strip_prefix('@')).map(|path| folder.join(path));
        mentioned.filter(|path| path.exists()).unwrap_or_else(|| folder.join(app.paths.expand(path)))
    };
    let given = call.args["path"].as_str().unwrap_or(call.text());
    let paths: Vec<_> = images::paths(given, |path| resolve(path).is_file()).iter().map(resolve).collect();
    ensure!(!paths.is_empty(), "Give the path of an image");
    app.attach(call.slot, paths, None, call.ticket);
    Ok(Reply::Later)
}

fn position(app: &mut App, call: &Call) -> anyhow::Result<usize> {
    let count = app.tab(call.slot)?.composer.images.len();
    let at = call.args["index"].as_u64().and_then(|index| (index as usize).checked_sub(1));
    at.filter(|&at| at < count).context("No such image is attached")
}
