//! Talking to the agent.

use anyhow::{bail, ensure};
use serde_json::json;

use super::{Call, Command, DONE, Outcome, Reply};
use crate::app::App;
use crate::harness::{Prompt, Query};
use crate::script::{Binding, When};
use crate::session::slash::{self, Route};
use crate::session::{Run, Session};

pub const COMMANDS: &[Command] = &[
    Command::new("turn.submit", |app, call| submit(app, call, Session::submit)),
    Command::new("turn.steer", |app, call| submit(app, call, Session::steer))
        .title("Steer the running turn")
        .when(When::Draft),
    Command::new("turn.interrupt", interrupt).title("Interrupt the turn"),
    Command::new("turn.send", |app, call| {
        ensure!(!call.text().trim().is_empty(), "There is no text to send");
        let session = &mut app.tab(call.slot)?.session;
        session.admit(call.text())?;
        session.submit(Prompt::new(call.text()));
        DONE
    }),
    Command::new("agent.request", request),
];

/// Sends the draft, or runs it if it is a slash command. With no draft, lets held messages go.
fn submit(app: &mut App, call: &Call, send: fn(&mut Session, Prompt)) -> Outcome {
    app.notices.dismiss();
    let document = app.document.clone();
    let tab = app.tab(call.slot)?;
    ensure!(tab.composing.reading == 0, "An attachment is still being read; send again in a moment");
    let text = tab.composer.text().into_owned();
    if text.trim().is_empty() && tab.composer.images.is_empty() {
        tab.session.release_held();
        return DONE;
    }
    if let Some((slash, rest)) = slash::split(&text) {
        if let Some((name, _)) = document.slash(slash) {
            tab.composer.take();
            if name != "app.quit" {
                app.remember(call.slot, &text);
            }
            let args = if rest.is_empty() { json!({}) } else { json!({ "text": rest }) };
            if !app.run(&Binding::with(name, args)) {
                app.tab(call.slot)?.composer.make_way_for(&text);
                bail!("/{slash} does not apply right now");
            }
            return DONE;
        }
        if slash::route(&text, tab.session.commands.as_deref()) == Route::Unknown {
            let ours = document.commands.values().flat_map(|command| command.slash.iter());
            let agents = tab.session.commands.iter().flatten().map(|command| &command.name);
            // The popup would cover the reason.
            tab.composer.completion.dismiss();
            bail!(slash::unknown(&text, ours.chain(agents).map(String::as_str)));
        }
    }
    tab.session.admit(&text)?;
    let images = std::mem::take(&mut tab.composer.images);
    let prompt = Prompt { images, ..Prompt::new(tab.composer.take()) };
    let id = prompt.id.clone();
    send(&mut tab.session, prompt);
    tab.session.put_before(&id, &std::mem::take(&mut tab.composing.followers));
    tab.transcript.follow();
    tab.retry_open();
    app.remember(call.slot, &text);
    DONE
}

fn interrupt(app: &mut App, call: &Call) -> Outcome {
    let session = &mut app.tab(call.slot)?.session;
    if session.run() != Run::Idle {
        session.interrupt();
    } else if !app.notices.dismiss() {
        return Ok(Reply::Declined);
    }
    DONE
}

fn request(app: &mut App, call: &Call) -> Outcome {
    let query: Query = call.args()?;
    let tab = app.tab(call.slot)?;
    let ticket = tab.session.query(query);
    tab.queries.extend(call.ticket.map(|waiter| (ticket, waiter)));
    Ok(Reply::Later)
}
