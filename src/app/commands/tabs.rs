//! Reopening the tabs of an earlier run.

use super::Command;
use crate::app::context::Context;
use crate::app::saved_tabs::{self, SavedTab};
use crate::app::tab::Tab;
use crate::composer::drafts;
use crate::engine::{Call, CommandResult, DONE, OpenTab};
use crate::log::Level;
use crate::tr;

pub const COMMANDS: &[Command] =
    &[Command::new("tab.reopen", reopen).title("Reopen the tabs of the last quit")];

fn reopen(from: &mut Tab, cx: &mut Context, _: &Call) -> CommandResult {
    let (list, tabs) = saved_tabs::take_last(&cx.engine.paths, &cx.engine.cwd)?;
    let (mut shown, mut failures) = (None, Vec::new());
    for SavedTab { tab, draft } in tabs {
        let is_draft_left = draft.as_ref().is_some_and(|name| drafts::exists(&cx.engine.paths.state, name));
        // A new session has taken this tab's draft, and with that its place.
        if tab.session.is_none() && draft.is_some() && !is_draft_left {
            continue;
        }
        let mut opened = cx.engine.reopen_tab(&tab);
        if let Err(error) = &opened {
            failures.push(format!("{error:#}"));
            // Its text would otherwise wait for a folder or an agent that has gone.
            if is_draft_left {
                let (folder, cwd) = (cx.engine.cwd.clone(), cx.engine.cwd.clone());
                opened = cx.engine.reopen_tab(&OpenTab { agent: None, folder, cwd, session: None, ..tab });
            }
        }
        let Ok(id) = opened else { continue };
        cx.drafts.assign(id, draft);
        if tab.is_current || shown.is_none() {
            shown = Some(id);
        }
    }
    if let Some(id) = shown {
        cx.engine.show(id);
        cx.engine.close_if_blank(from.session);
    }
    // Nothing is given up while none of it could be opened, as when `--acp` was forgotten.
    if shown.is_some() || failures.is_empty() {
        cx.drafts.replace_tabs(list);
    }
    if !failures.is_empty() {
        failures.dedup();
        cx.notify(Level::Warning, tr!("Not every tab was reopened: %s", failures.join("; ")));
    }
    DONE
}
