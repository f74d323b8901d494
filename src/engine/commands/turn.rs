//! Sending, interrupting, and changing what waits its turn. A `queue` command takes an `id`, or means the last.

use anyhow::ensure;

use super::Command;
use super::agent::has_consent;
use crate::engine::call::{Call, CommandResult, DONE, Reply};
use crate::engine::event::EngineEvent;
use crate::engine::session::{Delivery, consent, slash};
use crate::engine::state::Engine;
use crate::harness::{Prompt, Query};
use crate::script::template;
use crate::tr;

pub const COMMANDS: &[Command] = &[
    Command::new("turn.send", send)
        .takes("text: string, unattended?: boolean", "sends a prompt, or queues it during a turn"),
    Command::new("prompt.send", send_template).takes(
        "template: string, text?: string",
        "sends a prompt with the words of `text` in its placeholders",
    ),
    Command::new("turn.interrupt", interrupt).title("Interrupt the turn"),
    Command::new("queue.remove", |engine, call| {
        let Some(prompt) = take(engine, call)? else { return Ok(Reply::Declined) };
        engine.events.push_back(EngineEvent::Unqueued(call.session, prompt.text));
        DONE
    })
    .takes("id?: string", "drops that queued message, or the last"),
    Command::new("queue.steer", |engine, call| {
        let conversation = engine.conversation_mut(call.session)?;
        if !conversation.session.steer_queued(call.args["id"].as_str())? {
            return Ok(Reply::Declined);
        }
        conversation.retry_open();
        DONE
    })
    .takes("id?: string", "steers with that queued message, or the last"),
];

fn send(engine: &mut Engine, call: &Call) -> CommandResult {
    ensure!(!call.text().trim().is_empty(), tr!("There is no text to send"));
    let command = Query::RunCommand { line: call.text().trim().to_owned() };
    if consent::selected_permission(&command).is_some() && !has_consent(engine, call) {
        engine.session_mut(call.session)?.query_without_consent(command, call.reply_to);
        return Ok(Reply::Later);
    }
    engine.submit(call.session, Prompt::new(call.text()), Delivery::Queue)?;
    DONE
}

fn send_template(engine: &mut Engine, call: &Call) -> CommandResult {
    let mut text = template::fill(call.args["template"].as_str().unwrap_or_default(), call.text())?;
    ensure!(!text.trim().is_empty(), tr!("There is no text to send"));
    // The escape is in the text, so it also holds for the agent, and after an edit or a restart.
    if slash::split(&text).is_some() {
        text = format!("\\{}", text.trim_start());
    }
    engine.submit(call.session, Prompt::new(text), Delivery::Queue)?;
    DONE
}

fn interrupt(engine: &mut Engine, call: &Call) -> CommandResult {
    if engine.conversation(call.session)?.is_idle() {
        engine.events.push_back(EngineEvent::ClearNotices);
        return Ok(Reply::Declined);
    }
    engine.session_mut(call.session)?.interrupt();
    DONE
}

fn take(engine: &mut Engine, call: &Call) -> anyhow::Result<Option<Prompt>> {
    let taken = engine.session_mut(call.session)?.take_queued(call.args["id"].as_str())?;
    Ok(taken.map(|(prompt, _)| prompt))
}
