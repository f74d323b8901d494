//! What the Lua commands for Git need of the core. They leave the names under `git.` to the plugin of that name.

use std::path::{Path, PathBuf};

use anyhow::Context;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Command;
use crate::base::paths::Paths;
use crate::engine::call::{Call, CommandResult, DONE, Reply};
use crate::engine::state::Engine;
use crate::git::{Hook, Repository};
use crate::harness::git_hooks;
use crate::render::reveal;
use crate::tr;

pub const COMMANDS: &[Command] = &[
    Command::new("repository.refresh", |engine, call| {
        engine.refresh_git(call.session);
        DONE
    }),
    Command::new("repository.program", |engine, call| {
        let program = crate::git::program(engine.conversation(call.session)?.cwd(), &engine.paths.home);
        Ok(Reply::Now(
            program
                .with_context(|| tr!("No git was found on PATH outside this project"))?
                .to_string_lossy()
                .into(),
        ))
    }),
    Command::new("repository.changed_hooks", |engine, call| {
        in_repository(engine, call, |repository, paths| {
            Ok(git_hooks::changed(paths, repository)?.iter().map(describe).collect())
        })
    })
    .takes("folder?: string", "lists the hooks of a commit that an agent may have written"),
    Command::new("repository.trust_hooks", |engine, call| {
        #[derive(Deserialize)]
        struct Args {
            digests: Vec<String>,
        }
        let Args { digests } = call.args()?;
        in_repository(engine, call, |repository, paths| {
            git_hooks::trust(paths, repository, digests).map(|()| true.into())
        })
    })
    .takes("digests: string[], folder?: string", "takes those hooks off that list"),
    Command::new("repository.carry", |engine, call| {
        #[derive(Deserialize)]
        struct Args {
            to: PathBuf,
        }
        let to = engine.conversation(call.session)?.cwd().join(call.args::<Args>()?.to);
        in_repository(engine, call, move |repository, paths| Ok(json!(repository.carry(&find(&to, paths)?)?)))
    })
    .takes("to: string, folder?: string", "copies the uncommitted files to another worktree"),
];

/// Does `work` on another thread, in the repository of the call's `folder`, or else of its session.
fn in_repository(
    engine: &mut Engine,
    call: &Call,
    work: impl FnOnce(&Repository, &Paths) -> anyhow::Result<Value> + Send + 'static,
) -> CommandResult {
    let folder = engine.conversation(call.session)?.cwd().join(call.args["folder"].as_str().unwrap_or("."));
    let paths = engine.paths.clone();
    engine.reply_later(call.reply_to, None, move || work(&find(&folder, &paths)?, &paths));
    Ok(Reply::Later)
}

fn find(folder: &Path, paths: &Paths) -> anyhow::Result<Repository> {
    Repository::find(folder, &paths.home)
        .with_context(|| tr!("%s is not in a Git repository.", folder.display()))
}

/// The user decides by what is shown, so nothing in it may be invisible.
fn describe(hook: &Hook) -> Value {
    let shown = |path: &Path| reveal(&path.to_string_lossy()).replace('\n', "<U+000A>");
    json!({
        "path": shown(&hook.path),
        "target": hook.target.as_deref().map(shown),
        "text": hook.text.as_deref().map(reveal),
        "digest": hook.digest,
    })
}
