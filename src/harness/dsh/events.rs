//! dsh's durable events in dtui's words. The wire and the stored log hold the same lines.
//!
//! [`parse`] needs no context, so a log can be read from its end; `TurnState` then runs forwards.
//! Fields that are not named here, such as every request's tool schemas, are skipped without being built.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::facts::{self, items};
use super::injected::Source;
use super::tasks::{TaskChange, TaskEvent};
use super::tools::{self, Ended, Started};
use super::turn::activity;
use crate::harness::child::{Secrets, json};
use crate::log::{COMPACTION, Delay, Event, Image, Level, Text, Tokens, ToolStatus, Topic, TurnEnd};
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
    /// Text that dsh gave the model in the user's role.
    Injected(Box<Source>, Text),
    /// A delay has begun or is over, with what there is to say of that.
    Delay(Option<Delay>, Option<Event>),
    Spawned {
        child: String,
        label: String,
    },
    WorkflowStarted {
        run: String,
        name: String,
    },
    Task(TaskEvent),
    ApprovalAsked {
        approval: String,
        call: String,
    },
    ApprovalRejected {
        approval: String,
    },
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
    pub label: String,
    /// Set once it has ended.
    pub status: Option<String>,
    tool_call: Option<CallId>,
}

impl JobEvent {
    /// The call that started it.
    pub fn call(&self) -> Option<&str> {
        self.tool_call.as_ref().map(|call| call.call_id.as_str())
    }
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
    /// The subagents whose ends it inserts.
    #[serde(skip)]
    pub endings: Vec<TaskEvent>,
}

#[derive(Deserialize)]
pub struct Sourced {
    pub source: Source,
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
    error: Value,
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
            data if rewrite && data.source.kind != COMPACTION => Kind::Ignored,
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
            let Data { message: Message { content, tool_call_id, is_error }, error, meta, .. } = data()?;
            let (output, code) = (joined(&content, "text", "\n"), facts::text(&error["code"]));
            Kind::Result(Box::new(tools::result(tool_call_id, output, is_error, code, meta)))
        }
        "tool/ptc-dispatch" => {
            let Data { call_id, content, is_error, error, meta, .. } = data()?;
            let (output, code) = (joined(&content, "text", "\n"), facts::text(&error["code"]));
            Kind::Result(Box::new(tools::result(call_id, output, is_error, code, meta)))
        }
        "working-directory/change" => serde_json::from_str::<Value>(json)?["cwd"]
            .as_str()
            .map_or(Kind::Ignored, |cwd| Kind::Moved(cwd.into())),
        "job/registered" | "job/settled" => Kind::Job(serde_json::from_str(json)?),
        "agent/inbox/spliced" => Kind::Inbox(splice(json)?),
        _ => small_event(kind, || serde_json::from_str(json).unwrap_or_default()).unwrap_or(Kind::Ignored),
    })
}

fn splice(json: &str) -> serde_json::Result<Splice> {
    let mut splice: Splice = serde_json::from_str(json)?;
    // Only then is the content built, since a prompt's can be large.
    if splice.inserted.iter().any(|message| message.source.is_settlement()) {
        let whole: Value = serde_json::from_str(json)?;
        for (Sourced { source }, message) in splice.inserted.iter().zip(items(&whole["inserted"])) {
            let blocks = items(&message["content"]).filter_map(|block| block["text"].as_str());
            splice.endings.extend(source.ending(blocks));
        }
    }
    Ok(splice)
}

fn small_event(kind: &str, data: impl Fn() -> Value) -> Option<Kind> {
    let notice = |level, text: &str| Event::Notice { level, text: text.into() };
    Some(match kind {
        "turn/end" => Kind::Plain(turn_end(&data()["reason"])),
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
            Kind::Delay(Some(Delay::Retrying), Some(notice(Level::Warning, &text)))
        }
        // A failure is the reply to whoever ran the command. One with a source has said all in that event.
        "command/done" => {
            let data = data();
            if data["kind"] != "success" || !data["sourceEventSeq"].is_null() {
                return None;
            }
            Kind::Plain(notice(Level::Info, data["text"].as_str()?))
        }
        "compaction/start" => Kind::Delay(Some(Delay::Compacting), None),
        "compaction/end" => {
            let data = data();
            let failed = !data["error"].is_null() && data["sourceCommandId"].is_null();
            Kind::Delay(
                None,
                failed.then(|| notice(Level::Warning, &tr!("The conversation could not be compacted"))),
            )
        }
        "plan/mode" => {
            let text =
                if data()["active"] == true { tr!("Plan mode is on") } else { tr!("Plan mode is off") };
            Kind::Plain(activity(Topic::Plan, "plan", text))
        }
        "todo/write" => {
            let data = data();
            let todos = data["todos"].as_array()?;
            let done = todos.iter().filter(|todo| todo["status"] == "completed").count();
            Kind::Plain(activity(Topic::Plan, "todos", tr!("%s of %s todos done", done, todos.len())))
        }
        "subagent/catalog" => {
            let data = data();
            let label = data["label"].as_str().map_or_else(|| tr!("A subagent"), str::to_owned);
            Kind::Spawned { child: facts::text(&data["childId"])?, label }
        }
        "approval/asked" => {
            let data = data();
            Kind::ApprovalAsked { approval: facts::text(&data["id"])?, call: facts::text(&data["callId"])? }
        }
        "approval/decided" if data()["outcome"] == "rejected" => {
            Kind::ApprovalRejected { approval: facts::text(&data()["id"])? }
        }
        "tool-workflow/run-start" => {
            let data = data();
            Kind::WorkflowStarted { run: facts::text(&data["runId"])?, name: facts::text(&data["name"])? }
        }
        "tool-workflow/agent-start" | "tool-workflow/agent-end" | "tool-workflow/run-end" => {
            Kind::Task(workflow_event(&data())?)
        }
        _ => return None,
    })
}

fn workflow_event(data: &Value) -> Option<TaskEvent> {
    let status = match data["outcome"].as_str().or(data["stopReason"].as_str()) {
        None => ToolStatus::Running,
        Some("completed") => ToolStatus::Done,
        Some(_) => ToolStatus::Failed,
    };
    let change = match data["seq"].as_u64() {
        Some(number) => {
            TaskChange::Step { number: number as usize, label: facts::text(&data["label"]), status }
        }
        None => TaskChange::Ended { status, result: Text::default() },
    };
    Some(TaskEvent { id: facts::text(&data["runId"])?, change })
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
    // The summary stands between a block of instructions and a closing tag.
    let text = match &content[..] {
        [_, summary @ .., _] if source.kind == COMPACTION && !summary.is_empty() => {
            joined(summary, "text", "\n").into()
        }
        _ => text,
    };
    Kind::Injected(Box::new(source), text)
}

fn joined(blocks: &[Block], kind: &str, separator: &str) -> String {
    let texts: Vec<_> =
        blocks.iter().filter(|block| block.kind == kind).map(|block| block.text.as_str()).collect();
    texts.join(separator)
}
