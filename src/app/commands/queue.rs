//! Changing messages that wait their turn. Each command takes an `id` from the fact `queue`, or means the last.

use anyhow::Context;

use super::{Call, Command, DONE, Reply};
use crate::app::App;
use crate::harness::Prompt;

pub const COMMANDS: &[Command] = &[
    Command::new("queue.edit", |app, call| {
        let Some((prompt, followers)) = take(app, call)? else { return Ok(Reply::Declined) };
        let tab = app.tab(call.slot)?;
        tab.composer.make_way_for(&prompt.text);
        tab.composer.images.extend(prompt.images);
        tab.composing.followers = followers;
        DONE
    })
    .title("Edit the last queued message"),
    Command::new("queue.remove", |app, call| {
        let Some((prompt, _)) = take(app, call)? else { return Ok(Reply::Declined) };
        // So that one key destroys nothing.
        app.remember(call.slot, &prompt.text);
        DONE
    }),
    Command::new("queue.steer", |app, call| {
        let Some((prompt, _)) = take(app, call)? else { return Ok(Reply::Declined) };
        let tab = app.tab(call.slot)?;
        tab.session.steer(prompt);
        tab.retry_open();
        DONE
    }),
];

/// Takes the message out of the queue, with the ids of those behind it.
fn take(app: &mut App, call: &Call) -> anyhow::Result<Option<(Prompt, Vec<String>)>> {
    let session = &mut app.tab(call.slot)?.session;
    let waiting = session.unsent().iter().filter(|unsent| !unsent.is_with_agent());
    let ids: Vec<_> = waiting.map(|unsent| unsent.prompt.id.clone()).collect();
    let Some(id) = call.args["id"].as_str().or(ids.last().map(String::as_str)) else { return Ok(None) };
    let prompt = session.unqueue(id).context("That message has already gone to the agent")?;
    Ok(Some((prompt, ids.iter().skip_while(|other| *other != id).skip(1).cloned().collect())))
}
