//! `ctx.post`: an entry in the transcript that the model does not see.

use anyhow::ensure;
use serde::Deserialize;
use serde_json::json;

use super::Command;
use crate::engine::call::{Call, CommandResult, Reply};
use crate::engine::session::post::append;
use crate::engine::state::Engine;
use crate::log::{FileDiff, ToolCall, ToolKind, ToolStatus};
use crate::tr;

/// The `name` of every post from Lua, which so cannot pass for a `!` line.
const NAME: &str = "post";
const LONGEST_TITLE: usize = 2_000;
const MOST_POSTS: usize = 1_000;

pub const COMMANDS: &[Command] =
    &[Command::new("transcript.post", post).takes("[string]: any", "is `ctx.post`")];

/// What an update leaves out stays as it is.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Post {
    id: Option<String>,
    /// The plugin that posts. Each has ids of its own.
    #[serde(default)]
    plugin: String,
    title: Option<String>,
    output: Option<String>,
    append: Option<String>,
    status: Option<ToolStatus>,
    kind: Option<ToolKind>,
    exit_code: Option<i32>,
    diffs: Option<Vec<FileDiff>>,
}

fn post(engine: &mut Engine, call: &Call) -> CommandResult {
    let post: Post = call.args()?;
    let keys = engine.keys_to_mask(call.session);
    let session = engine.session_mut(call.session)?;
    let id = post.id.unwrap_or_else(|| uuid::Uuid::new_v4().to_string());
    let whole_id = format!("{NAME}/{}/{id}", post.plugin);
    let mut entry = match session.transcript.posted(&whole_id) {
        Some(known) => known.clone(),
        None => {
            ensure!(post.title.is_some(), tr!("A new post needs a title"));
            ensure!(
                session.transcript.post_count() < MOST_POSTS,
                tr!("A tab holds at most %s posts", MOST_POSTS)
            );
            ToolCall {
                id: whole_id,
                name: Some(NAME.into()),
                status: ToolStatus::Done,
                ..ToolCall::default()
            }
        }
    };
    if let Some(title) = post.title {
        entry.title = keys.scrub(title);
        entry.title.truncate(entry.title.floor_char_boundary(LONGEST_TITLE));
    }
    if let Some(mut diffs) = post.diffs {
        for text in diffs.iter_mut().flat_map(|diff| diff.old.iter_mut().chain([&mut diff.new])) {
            *text = keys.scrub(text.read().into_owned()).into();
        }
        entry.diffs = diffs;
    }
    entry.status = post.status.unwrap_or(entry.status);
    entry.kind = post.kind.unwrap_or(entry.kind);
    entry.exit_code = post.exit_code.or(entry.exit_code);
    let before = std::mem::take(&mut entry.output);
    let before = before.read();
    let output = post.output.unwrap_or_else(|| before.to_string()) + &post.append.unwrap_or_default();
    let output = keys.scrub(output);
    append(&mut entry, &output);
    session.post(entry, output.strip_prefix(&*before).unwrap_or(&output).to_owned());
    Ok(Reply::Now(json!(id)))
}
