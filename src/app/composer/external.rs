//! Editing the draft, or a file, in the user's own editor.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, ensure};
use tempfile::TempPath;

use crate::app::{App, Damage};
use crate::base::{files, system};
use crate::composer::LARGEST_DRAFT;
use crate::harness::Slot;
use crate::log::Level;

pub struct Editing {
    slot: Slot,
    file: TempPath,
}

impl App {
    pub(in crate::app) fn edit_draft_externally(&mut self, slot: Slot) -> anyhow::Result<()> {
        let file = tempfile::Builder::new().prefix("dtui-").suffix(".md").tempfile();
        let mut file = file.context("Cannot make a file for the editor")?;
        writeln!(file, "{}", self.tab(slot)?.composer.text())
            .context("Cannot write the draft for the editor")?;
        self.edit_file(slot, file.path(), None)?;
        self.composers.external = Some(Editing { slot, file: file.into_temp_path() });
        Ok(())
    }

    /// Lends the terminal to `$VISUAL`, `$EDITOR` or the system's own editor.
    pub(in crate::app) fn edit_file(
        &mut self,
        slot: Slot,
        path: &Path,
        line: Option<u32>,
    ) -> anyhow::Result<()> {
        ensure!(self.terminal.is_shown(), "The terminal is in use");
        let mut chosen = ["VISUAL", "EDITOR"].into_iter().filter_map(|name| std::env::var(name).ok());
        let editor =
            chosen.find(|editor| !editor.trim().is_empty()).unwrap_or_else(|| system::DEFAULT_EDITOR.into());
        let mut command =
            system::words(&editor).with_context(|| format!("Cannot read the editor {editor}"))?;
        // Others take `+12` for the name of a file.
        let takes_line = ["vi", "vim", "nvim", "nano", "emacs", "emacsclient", "micro", "kak", "hx"];
        if command.first().is_some_and(|program| {
            takes_line.iter().any(|name| Path::new(program).file_stem() == Some(name.as_ref()))
        }) {
            command.extend(line.map(|line| format!("+{line}")));
        }
        let folder = self.tab(slot)?.cwd().to_owned();
        let command = command.into_iter().map(Into::into).chain([folder.join(path).into()]);
        self.terminal.run_external(command.collect(), &folder);
        Ok(())
    }

    /// The editor has ended. What it saved becomes the draft, undoably, unless it failed.
    pub(in crate::app) fn editor_returned(&mut self, result: Result<(), String>) {
        let Some(Editing { slot, mut file }) = self.composers.external.take() else {
            return result.unwrap_or_else(|reason| self.notify(Level::Error, &reason));
        };
        // If the terminal went away under the editor, what had been saved is all there is.
        let result = result.or_else(|reason| if self.terminal.is_attached() { Err(reason) } else { Ok(()) });
        let read = result.and_then(|()| {
            files::read_at_most(&file, LARGEST_DRAFT).map_err(|error| {
                // It holds the only copy of what was written.
                file.disable_cleanup(true);
                format!("{}: {error}", file.display())
            })
        });
        match (read, self.tab(slot)) {
            (Ok(text), Ok(tab)) => {
                let text = text.strip_suffix("\r\n").or(text.strip_suffix('\n')).unwrap_or(&text);
                if text != tab.composer.text() {
                    tab.composer.editor.set_text(text);
                }
                self.damage(Damage::All);
            }
            (Ok(_), Err(_)) => {}
            (Err(reason), _) => {
                let text = self.theme.format("The draft is unchanged: %s", &[&reason]);
                self.notify(Level::Error, &text);
            }
        }
    }
}
