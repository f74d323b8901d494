//! Editing the draft, or a file, in the user's own editor.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, ensure};

use crate::app::context::Context;
use crate::app::pacing::Damage;
use crate::base::system;
use crate::composer::{Composer, drafts};
use crate::log::Level;
use crate::tr;

/// Other editors take `+12` for the name of a file.
const TAKES_LINE: [&str; 9] = ["vi", "vim", "nvim", "nano", "emacs", "emacsclient", "micro", "kak", "hx"];

/// Opens the editor on a file with the draft, and returns that file.
pub fn edit_draft(draft: &Composer, folder: &Path, cx: &mut Context) -> anyhow::Result<PathBuf> {
    let file = drafts::write_for_editing(&cx.engine.paths.state, &draft.text())
        .with_context(|| tr!("Cannot write the draft for the editor"))?;
    edit_file(&file, None, folder, cx).inspect_err(|_| drop(std::fs::remove_file(&file)))?;
    Ok(file)
}

/// Gives the terminal to `$VISUAL`, `$EDITOR` or the system's own editor, which runs in `folder`.
pub fn edit_file(path: &Path, line: Option<u32>, folder: &Path, cx: &mut Context) -> anyhow::Result<()> {
    ensure!(cx.terminal.is_shown(), tr!("The terminal is in use"));
    let mut chosen = ["VISUAL", "EDITOR"].into_iter().filter_map(|name| std::env::var(name).ok());
    let editor =
        chosen.find(|editor| !editor.trim().is_empty()).unwrap_or_else(|| system::DEFAULT_EDITOR.into());
    let mut command = system::words(&editor).with_context(|| tr!("Cannot read the editor %s", editor))?;
    let program = command.first().and_then(|program| Path::new(program).file_stem());
    if TAKES_LINE.iter().any(|name| program == Some(name.as_ref())) {
        command.extend(line.map(|line| format!("+{line}")));
    }
    let command = command.into_iter().map(Into::into).chain([folder.join(path).into()]);
    cx.terminal.run_external(command.collect(), folder);
    Ok(())
}

/// The editor has ended. Whatever it saved in `file` becomes the draft, undoably, even if it then failed.
pub fn take_edited(file: &Path, ended: Result<(), String>, draft: &mut Composer, cx: &mut Context) {
    let text = match drafts::read_edited(file) {
        Ok(text) => text,
        // The file stays, since it holds the only copy of what was written.
        Err(error) => {
            return cx.notify(
                Level::Error,
                tr!("The draft is unchanged: %s", format!("{error:#} ({})", file.display())),
            );
        }
    };
    let has_changed = text != draft.text();
    if has_changed {
        draft.editor.set_text(&text);
    }
    drop(std::fs::remove_file(file));
    cx.damage(Damage::All);
    match ended {
        // An editor whose terminal went away did nothing wrong.
        Err(_) if !cx.terminal.is_attached() => {}
        Err(reason) if has_changed => {
            cx.notify(Level::Warning, tr!("The draft is what the editor saved before it failed: %s", reason));
        }
        Err(reason) => cx.notify(Level::Error, tr!("The draft is unchanged: %s", reason)),
        Ok(()) => {}
    }
}
