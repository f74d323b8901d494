//! Undoing turns, and reviewing what has changed. The work is `crate::checkpoint`'s, on the conversation's thread.

use anyhow::{bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Command;
use crate::checkpoint::review::{self, Anchor, Detail, Diff, File, Scope};
use crate::checkpoint::undo::{self, Redo};
use crate::checkpoint::{Workspace, overlap};
use crate::engine::call::{Call, CommandResult, Reply};
use crate::engine::state::Engine;
use crate::harness::child::Secrets;
use crate::log::Journal;
use crate::tr;

pub const COMMANDS: &[Command] = &[
    Command::new("checkpoint.list", |engine, call| read(engine, call, undo::list)),
    Command::new("checkpoint.undo", |engine, call| {
        let args = call.args()?;
        write(engine, call, |workspace, journal| undo::undo(workspace, journal, args))
    })
    .takes(
        "seq?: integer, fork?: string, dry_run?: boolean",
        "takes back the files of the last turn, or of all from `seq` on",
    ),
    Command::new("checkpoint.redo", |engine, call| {
        let args = call.args()?;
        write(engine, call, |workspace, _| undo::redo(workspace, args))
    })
    .takes("dry_run?: boolean", "reverses the last undo"),
    Command::new("review.files", |engine, call| {
        let scope = scope(engine, call)?;
        let detail = Detail { is_quick: call.args["quick"] == true, has_counts: call.args["details"] == true };
        read(engine, call, move |workspace, journal| review::files(workspace, journal, scope, detail))
    })
    .takes("scope?: dtui.Scope, details?: boolean, quick?: boolean", "lists the files that have changed: with `details` their lines too, and with `quick` as of the last snapshot"),
    Command::new("review.diff", diff).takes("file: dtui.ChangedFile", "gives a file's diff"),
    Command::new("review.patch", |engine, call| {
        let scope = scope(engine, call)?;
        read(engine, call, move |workspace, journal| review::patch(workspace, journal, scope))
    })
    .takes("scope?: dtui.Scope", "gives the changes as a patch for `git apply`"),
    Command::new("review.reject", |engine, call| {
        let args = call.args()?;
        write(engine, call, |workspace, _| review::reject(workspace, args).map(|()| true))
    })
    .takes(
        "file: dtui.ChangedFile, old?: dtui.Lines, new?: dtui.Lines",
        "puts a file, or one hunk of it, back as it was",
    ),
    Command::new("review.unreject", |engine, call| {
        write(engine, call, |workspace, _| {
            // Taking it back in part would use it up.
            let planned = undo::redo(workspace, Redo { dry_run: true, is_rejection: true })?;
            if let Some(left) = planned.left.first() {
                bail!(tr!("Left alone: %s (%s)", left.path, left.reason));
            }
            undo::redo(workspace, Redo { dry_run: false, is_rejection: true })
        })
    }),
    Command::new("review.follow", follow).takes("anchors: dtui.Anchor[]", "finds where lines have moved to"),
    Command::new("review.finish", |engine, call| {
        let snapshot = call.args["snapshot"].as_str().unwrap_or_default().to_owned();
        read(engine, call, move |workspace, _| review::finish(workspace, &snapshot).map(|()| true))
    })
    .takes("snapshot: string", "notes that the user has reviewed that much"),
];

fn scope(engine: &Engine, call: &Call) -> anyhow::Result<Scope> {
    #[derive(Deserialize)]
    struct Args {
        #[serde(default)]
        scope: Scope,
    }
    let Args { scope } = call.args()?;
    match engine.conversation(call.session)?.checkpoints.unavailable() {
        Some(reason) if scope != Scope::Head => bail!(reason.to_owned()),
        _ => Ok(scope),
    }
}

/// Runs `work` after all that the conversation's turns have queued, and replies with its result.
fn run<T: Serialize>(
    engine: &mut Engine,
    call: &Call,
    changes_files: bool,
    work: impl FnOnce(&Workspace, &Journal) -> anyhow::Result<T> + Send + 'static,
) -> CommandResult {
    let at = engine.position(call.session)?;
    let conversation = &mut engine.conversations[at];
    // A resumed session shows its history before it is known which session that is.
    if !conversation.checkpoints.is_configured() && !conversation.needs_opening {
        conversation.early_calls.push(call.clone());
        return Ok(Reply::Later);
    }
    let journal = conversation.session.journal.clone();
    engine.reply_after_checkpoints(call.session, call.reply_to, changes_files, move |workspace| {
        Ok(serde_json::to_value(work(workspace, &journal)?)?)
    })?;
    Ok(Reply::Later)
}

fn read<T: Serialize>(
    engine: &mut Engine,
    call: &Call,
    work: impl FnOnce(&Workspace, &Journal) -> anyhow::Result<T> + Send + 'static,
) -> CommandResult {
    run(engine, call, false, work)
}

/// The store knows of other dtuis' turns. This also sees a turn that has yet to begin, and one without checkpoints.
fn write<T: Serialize>(
    engine: &mut Engine,
    call: &Call,
    work: impl FnOnce(&Workspace, &Journal) -> anyhow::Result<T> + Send + 'static,
) -> CommandResult {
    let here = engine.conversation(call.session)?;
    for other in engine.conversations.iter().filter(|other| overlap(other.cwd(), here.cwd())) {
        let is_at_work = !other.is_idle() || other.session.facts.runs_subagents;
        ensure!(!is_at_work, tr!("A turn is running in this folder; stop it first"));
    }
    run(engine, call, call.args["dry_run"] != true, work)
}

fn diff(engine: &mut Engine, call: &Call) -> CommandResult {
    #[derive(Deserialize)]
    struct Args {
        file: File,
    }
    let Args { file } = call.args()?;
    let spec =
        engine.launch_for(engine.conversation(call.session)?).map(|launch| launch.spec).unwrap_or_default();
    read(engine, call, move |workspace, _| {
        // As in an approval, the agent must not be able to hide what it wrote. Each line keeps its number.
        let keys = Secrets::keys_of(&spec).for_approvals();
        let mask = |text: String| match keys.mask(&text) {
            Some(_) => text.split_inclusive('\n').map(|line| keys.scrub(line.to_owned())).collect(),
            None => text,
        };
        Ok(match review::diff(workspace, &file)? {
            Diff::Text { old, new } => {
                json!({ "path": file.path, "old": old.map(mask), "new": mask(new), "first_line": 1 })
            }
            Diff::Binary { old_size, new_size } => {
                json!({ "path": file.path, "binary": true, "old_size": old_size, "new_size": new_size })
            }
        })
    })
}

fn follow(engine: &mut Engine, call: &Call) -> CommandResult {
    // Lua cannot tell an empty list from an empty table.
    let anchors = call.args["anchors"].as_array().into_iter().flatten().map(Anchor::deserialize);
    let anchors = anchors.collect::<Result<Vec<_>, _>>()?;
    read(engine, call, move |workspace, _| {
        let place = |anchor| match review::follow(workspace, anchor) {
            Some((first, last)) => json!({ "first": first, "last": last }),
            None => false.into(),
        };
        Ok(anchors.iter().map(place).collect::<Value>())
    })
}
