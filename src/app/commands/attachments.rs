//! Images for the next message. An `index` counts from 1 along the fact `attachments`.

use std::path::PathBuf;

use anyhow::{Context as _, ensure};
use serde_json::json;

use super::{Command, done_if};
use crate::app::context::Context;
use crate::app::tab::Tab;
use crate::composer::images;
use crate::engine::{Call, CommandResult, DONE, Reply};
use crate::tr;

pub const COMMANDS: &[Command] = &[
    Command::new("attachment.add", attach)
        .takes("path: string", "attaches an image")
        .title("Attach an image"),
    Command::new("attachment.paste", |tab, cx, call| {
        tab.composer.attachments.read_clipboard(call.reply_to, cx);
        Ok(Reply::Later)
    })
    .title("Paste an image or text from the clipboard"),
    Command::new("attachment.get", |tab, _, call| {
        Ok(Reply::Now(json!(tab.composer.draft.images[position(tab, call)?])))
    })
    .takes("index: integer", "gives an image of `ctx.attachments`"),
    Command::new("attachment.remove", |tab, _, call| {
        let at = position(tab, call)?;
        tab.composer.draft.images.remove(at);
        DONE
    })
    .takes("index: integer", "removes an image of `ctx.attachments`"),
    // Backspace, where the draft has no text.
    Command::new("attachment.remove_last", |tab, _, _| {
        let draft = &mut tab.composer.draft;
        done_if(draft.editor.is_empty() && draft.images.pop().is_some())
    }),
];

/// `path`, or the text after the slash name, is one path or several quoted as for a shell.
fn attach(tab: &mut Tab, cx: &mut Context, call: &Call) -> CommandResult {
    let folder = cx.engine.conversation(tab.session)?.cwd();
    let resolve = |path: &PathBuf| {
        let mentioned = path.to_str().and_then(|path| path.strip_prefix('@')).map(|path| folder.join(path));
        mentioned.filter(|path| path.exists()).unwrap_or_else(|| folder.join(cx.engine.paths.expand(path)))
    };
    let given = call.args["path"].as_str().unwrap_or(call.text());
    let paths: Vec<_> = images::paths(given, |path| resolve(path).is_file()).iter().map(resolve).collect();
    ensure!(!paths.is_empty(), tr!("Give the path of an image"));
    tab.composer.attachments.read_files(paths, None, call.reply_to, cx);
    Ok(Reply::Later)
}

fn position(tab: &Tab, call: &Call) -> anyhow::Result<usize> {
    let at = call.args["index"].as_u64().and_then(|index| (index as usize).checked_sub(1));
    at.filter(|&at| at < tab.composer.draft.images.len()).with_context(|| tr!("No such image is attached"))
}
