//! dsh's durable events in dtui's words. The wire and the stored log hold the same lines.
//!
//! [`parse`] needs no context, so a log can be read from its end; [`TurnState`] then runs forwards.
//! Fields that are not named here, such as every request's tool schemas, are skipped without being built.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::folder::Folder;
use super::tools::{self, Ended, Started};
use crate::harness::child::{Secrets, json};
use crate::log::{Event, Image, Level, Record, Text, Tokens, ToolCall, Topic, TurnEnd};
use crate::tr;

pub struct LogEvent {
    pub seq: u64,
    pub time: u64,
    /// The length of its line.
    pub bytes: usize,
    pub kind: Kind,
}

impl LogEvent {
    /// Stands for something of which not even the place in the log could be read.
    pub fn unreadable(reason: impl ToString) -> Self {
        Self { seq: 0, time: crate::base::clock::now(), bytes: 0, kind: Kind::Unreadable(reason.to_string()) }
    }
}

pub enum Kind {
    Plain(Event),
    /// Context that also tells of something that happened out of sight.
    Notified(Event, Event),
    /// No tool call is running here.
    StepStarted,
    /// A request to the model failed, and what it streamed is void.
    AttemptFailed,
    Call(Box<Started>),
    Result(Box<Ended>),
    /// The tools work in this folder from here on.
    Moved(PathBuf),
    Job(JobEvent),
    Inbox(Splice),
    /// An event that dtui should have understood, and why it did not.
    Unreadable(String),
    Ignored,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct JobEvent {
    pub job_id: String,
    label: String,
    /// Set once it has ended.
    pub status: Option<String>,
    tool_call: Option<CallId>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct CallId {
    call_id: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Splice {
    pub target: String,
    pub start: usize,
    #[serde(default)]
    pub removed_count: usize,
    pub inserted: Vec<Sourced>,
    /// Present when what was removed will not run.
    pub outcome: Option<String>,
}

#[derive(Deserialize)]
pub struct Sourced {
    pub source: Source,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Source {
    kind: String,
    /// The id of the prompt.
    pub rpc_id: Option<String>,
    summary: Option<String>,
    sender_session_id: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Envelope<'a> {
    #[serde(rename = "type")]
    kind: &'a str,
    /// The header of a stored log has none.
    seq: Option<u64>,
    #[serde(default)]
    time: u64,
    #[serde(borrow)]
    data: Option<&'a RawValue>,
    surface_op: Option<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Data<'a> {
    message: Message,
    content: Vec<Block>,
    source: Source,
    usage: Option<Usage>,
    #[serde(alias = "subCallId")]
    call_id: String,
    name: String,
    #[serde(borrow)]
    arguments: Option<&'a RawValue>,
    is_error: bool,
    meta: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Message {
    content: Vec<Block>,
    tool_call_id: String,
    is_error: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Block {
    #[serde(rename = "type")]
    kind: String,
    text: String,
    attachment: Option<Attachment>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Attachment {
    attachment_id: String,
    media_type: String,
    name: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Usage {
    #[serde(alias = "uncachedInputTokens")]
    input_tokens: u64,
    output_tokens: u64,
    cache_read_tokens: u64,
    cache_write_tokens: u64,
}

impl From<Usage> for Tokens {
    fn from(usage: Usage) -> Self {
        let input = usage.input_tokens.saturating_add(usage.cache_write_tokens);
        Self { input, output: usage.output_tokens, cached: usage.cache_read_tokens }
    }
}

/// `None` if `line` is blank, or the header of a stored log. An event of an unknown type is [`Kind::Ignored`].
pub fn parse(line: &str, keys: &Secrets) -> Option<LogEvent> {
    let Envelope { kind, seq, time, data, surface_op } = match serde_json::from_str(line) {
        Ok(envelope) => envelope,
        Err(_) if line.trim().is_empty() => return None,
        Err(error) => return Some(LogEvent::unreadable(json::fault(&error))),
    };
    let (seq, data) = (seq?, data.map_or("null", RawValue::get));
    let masked = match kind {
        "tool/call" | "tool/ptc-dispatch-start" => keys.for_approvals().mask_json(data),
        _ => keys.mask_json(data),
    };
    // Compaction rewrites what the model sees. The reader keeps the original.
    let rewrite = surface_op.is_some_and(|operation| operation != "append");
    let kind = translate(kind, masked.as_deref().unwrap_or(data), rewrite)
        .unwrap_or_else(|error| Kind::Unreadable(format!("{kind}: {}", json::fault(&error))));
    Some(LogEvent { seq, time, bytes: line.len(), kind })
}

fn translate(kind: &str, json: &str, rewrite: bool) -> serde_json::Result<Kind> {
    let data = || serde_json::from_str::<Data>(json);
    Ok(match kind {
        "user/message" => match data()? {
            data if rewrite && data.source.kind != "compact-checkpoint" => Kind::Ignored,
            data => user_message(data),
        },
        _ if rewrite => Kind::Ignored,
        "turn/start" => Kind::Plain(Event::TurnStarted),
        "step/start" => Kind::StepStarted,
        "assistant/attempt" => Kind::AttemptFailed,
        "assistant/message" => {
            let Data { message: Message { content, .. }, usage, .. } = data()?;
            let (text, reasoning) =
                (joined(&content, "text", "").into(), joined(&content, "reasoning", "").into());
            Kind::Plain(Event::Assistant { text, reasoning, usage: usage.map(Tokens::from) })
        }
        "tool/call" | "tool/ptc-dispatch-start" => {
            let Data { call_id, name, arguments, .. } = data()?;
            // The model's own call has its arguments as a string; one made by its program, as an object.
            let arguments = arguments.map_or("{}", RawValue::get);
            let mut input = serde_json::from_str(arguments).unwrap_or_else(|_| arguments.to_owned());
            json::replace_lone_surrogates(&mut input);
            Kind::Call(Box::new(tools::start(call_id, name, input)))
        }
        "tool/result" => {
            let Data { message: Message { content, tool_call_id, is_error }, meta, .. } = data()?;
            Kind::Result(Box::new(tools::result(
                tool_call_id,
                joined(&content, "text", "\n"),
                is_error,
                meta,
            )))
        }
        "tool/ptc-dispatch" => {
            let Data { call_id, content, is_error, meta, .. } = data()?;
            Kind::Result(Box::new(tools::result(call_id, joined(&content, "text", "\n"), is_error, meta)))
        }
        "working-directory/change" => serde_json::from_str::<Value>(json)?["cwd"]
            .as_str()
            .map_or(Kind::Ignored, |cwd| Kind::Moved(cwd.into())),
        "job/registered" | "job/settled" => Kind::Job(serde_json::from_str(json)?),
        "agent/inbox/spliced" => Kind::Inbox(serde_json::from_str(json)?),
        _ => small_event(kind, || serde_json::from_str(json).unwrap_or_default())
            .map_or(Kind::Ignored, Kind::Plain),
    })
}

fn small_event(kind: &str, data: impl Fn() -> Value) -> Option<Event> {
    let notice = |level, text: &str| Event::Notice { level, text: text.into() };
    Some(match kind {
        "turn/end" => turn_end(&data()["reason"]),
        "llm/retry" => {
            let data = data();
            let (message, seconds) =
                (data["failure"]["message"].as_str()?, data["delayMs"].as_f64()? / 1000.0);
            let text = match data["maxRetries"].as_u64() {
                Some(most) => {
                    tr!("%s (retry %s of %s in %s s)", message, data["retry"], most, format!("{seconds:.1}"))
                }
                None => tr!("%s (retry %s in %s s)", message, data["retry"], format!("{seconds:.1}")),
            };
            notice(Level::Warning, &text)
        }
        // A failure is the reply to whoever ran the command.
        "command/done" => {
            let data = data();
            notice(Level::Info, data["text"].as_str().filter(|_| data["kind"] == "success")?)
        }
        "compaction/start" if data()["sourceCommandId"].is_null() => {
            notice(Level::Info, &tr!("Compacting the conversation to make room"))
        }
        "plan/mode" => {
            let text =
                if data()["active"] == true { tr!("Plan mode is on") } else { tr!("Plan mode is off") };
            activity(Topic::Plan, "plan", text)
        }
        "todo/write" => {
            let data = data();
            let todos = data["todos"].as_array()?;
            let done = todos.iter().filter(|todo| todo["status"] == "completed").count();
            activity(Topic::Plan, "todos", tr!("%s of %s todos done", done, todos.len()))
        }
        "subagent/catalog" => {
            let data = data();
            let label = data["label"].as_str().map_or_else(|| tr!("A subagent"), str::to_owned);
            activity(Topic::Subagent, data["childId"].as_str()?, tr!("%s: started", label))
        }
        _ => return None,
    })
}

fn turn_end(reason: &Value) -> Event {
    let failed = |error: &str| (TurnEnd::Failed, Some(error.to_owned()));
    let (reason, error) = match reason["kind"].as_str().unwrap_or_default() {
        "completed" => (TurnEnd::Completed, None),
        "aborted" | "forked" => (TurnEnd::Cancelled, None),
        "interrupted" => (TurnEnd::Interrupted, None),
        "max-tokens" => failed(&tr!("The answer reached the model's output limit.")),
        "blocked" => failed(&tr!("A harness plugin blocked this turn.")),
        other => failed(reason["error"]["message"].as_str().unwrap_or(other)),
    };
    Event::TurnEnded { reason, error }
}

fn user_message(Data { content, source, .. }: Data) -> Kind {
    let text = Text::from(joined(&content, "text", "\n"));
    if source.kind == "user" {
        let attached =
            content.into_iter().filter(|block| block.kind == "image").filter_map(|block| block.attachment);
        let image = |Attachment { attachment_id, media_type, name }| Image {
            name,
            media_type,
            data: Text::default(),
            attachment: Some(attachment_id),
        };
        return Kind::Plain(Event::User {
            prompt: source.rpc_id,
            text,
            images: attached.map(image).collect(),
        });
    }
    let settled =
        source.sender_session_id.zip(source.summary.clone()).filter(|_| source.kind == "subagent-settled");
    let context = Event::Context { source: source.kind, summary: source.summary, text };
    match settled {
        Some((child, summary)) => Kind::Notified(context, activity(Topic::Subagent, &child, summary)),
        None => Kind::Plain(context),
    }
}

fn joined(blocks: &[Block], kind: &str, separator: &str) -> String {
    let texts: Vec<_> =
        blocks.iter().filter(|block| block.kind == kind).map(|block| block.text.as_str()).collect();
    texts.join(separator)
}

fn activity(topic: Topic, key: &str, text: String) -> Event {
    Event::Activity { topic, key: key.to_owned(), text }
}

/// Joins each result to the call that it ends.
#[derive(Default)]
pub struct TurnState {
    /// Each running call, as it is shown and as it was made.
    running: HashMap<String, (Arc<ToolCall>, Started)>,
    pub in_turn: bool,
    pub folder: Folder,
    /// Whether an event of this turn could not be read.
    incomplete: bool,
}

impl TurnState {
    /// Forgets the turn's calls, and says whether there was a turn.
    pub fn end_turn(&mut self) -> bool {
        self.running.clear();
        self.incomplete = false;
        std::mem::take(&mut self.in_turn)
    }

    pub fn running_call(&self, id: &str) -> Option<&Arc<ToolCall>> {
        self.running.get(id).map(|(call, _)| call)
    }

    /// The call that waits for `job`. dsh makes a job of every command, and these are not news.
    pub fn waiting_on<'a>(&self, job: &'a JobEvent) -> Option<&'a str> {
        let id = &job.tool_call.as_ref()?.call_id;
        self.running.get(id).is_some_and(|(_, started)| !started.background).then_some(id)
    }

    pub fn feed(&mut self, LogEvent { seq, time, kind, .. }: LogEvent, mut emit: impl FnMut(Record)) {
        let mut emit = |event| emit(Record { seq: Some(seq), time, event });
        match kind {
            Kind::Unreadable(reason) => {
                self.incomplete = self.in_turn;
                emit(json::unreadable(&reason));
            }
            Kind::Plain(mut event) => {
                if self.incomplete && matches!(event, Event::TurnEnded { reason: TurnEnd::Completed, .. }) {
                    event =
                        Event::TurnEnded { reason: TurnEnd::Failed, error: Some(json::incomplete_turn()) };
                }
                match event {
                    Event::TurnStarted => self.in_turn = true,
                    Event::TurnEnded { .. } => _ = self.end_turn(),
                    _ => {}
                }
                emit(event);
            }
            Kind::Notified(context, activity) => {
                emit(context);
                emit(activity);
            }
            Kind::StepStarted => self.in_turn = true,
            Kind::Call(started) => {
                let call = Arc::new(started.shown(&self.folder));
                self.running.insert(call.id.clone(), (call.clone(), *started));
                emit(Event::ToolStarted(call));
            }
            Kind::Result(result) => {
                emit(Event::ToolEnded(Arc::new(match self.running.remove(&result.call.id) {
                    Some((_, started)) => tools::merge(&started, *result, &self.folder),
                    None => result.call,
                })))
            }
            // A tool whose folder has gone moves back to the project, after its call was logged.
            Kind::Moved(folder) => {
                self.folder.current = folder;
                for (shown, started) in self.running.values_mut() {
                    let call = started.shown(&self.folder);
                    if call.title != shown.title {
                        *shown = Arc::new(call);
                        emit(Event::ToolUpdated(shown.clone()));
                    }
                }
            }
            Kind::Job(job) if self.waiting_on(&job).is_none() => {
                let status = job.status.as_deref().unwrap_or("started");
                emit(activity(Topic::Job, &job.job_id, format!("{}: {status}", job.label)));
            }
            Kind::Job(_) | Kind::AttemptFailed | Kind::Inbox(_) | Kind::Ignored => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn events(middle: &str) -> Vec<Event> {
        let start = r#"{"type":"turn/start","seq":1,"time":1,"data":{}}"#;
        let end = r#"{"type":"turn/end","seq":3,"time":1,"data":{"reason":{"kind":"completed"}}}"#;
        let (mut turn_state, mut events) = (TurnState::default(), Vec::new());
        for event in [start, middle, end].iter().filter_map(|line| parse(line, &Secrets::default())) {
            turn_state.feed(event, |record| events.push(record.event));
        }
        events
    }

    #[test]
    fn an_event_that_cannot_be_read_is_shown_and_fails_its_turn_but_an_unknown_one_does_not() {
        for line in
            [r#"{"type":"assistant/message","seq":2,"time":1,"data":{"message":7}}"#, r#"{"type":"assi"#]
        {
            let events = events(line);
            assert!(matches!(events[1], Event::Notice { level: Level::Error, .. }), "{events:?}");
            assert!(matches!(events[2], Event::TurnEnded { reason: TurnEnd::Failed, .. }), "{events:?}");
        }
        let events = events(r#"{"type":"hologram","seq":2,"time":1,"data":7}"#);
        assert_eq!(
            events,
            [Event::TurnStarted, Event::TurnEnded { reason: TurnEnd::Completed, error: None }]
        );
    }
}
