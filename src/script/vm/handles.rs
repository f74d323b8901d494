//! Events as Lua sees them. Texts and tool calls are handles, so that megabytes need not enter Lua and
//! a fold over a long session converts only the fields that it reads.

use std::sync::Arc;

use mlua::{
    AnyUserData, IntoLua, Lua, LuaSerdeExt, MetaMethod, MultiValue, Result, Table, UserData, UserDataFields,
    UserDataMethods, Value,
};
use serde_json::{Value as Json, json};

use super::json::{from_json, table_from_json};
use crate::log::{Approval, Body, Event, FileDiff, Image, Record, Task, Text, ToolCall, TurnFiles};

/// How many of a turn's files a card gets.
const LISTED_FILES: usize = 200;

pub struct TextHandle(pub Text);

impl TextHandle {
    /// The first or last `count` lines, of at most `bytes`, reading no more of a huge text than it must.
    fn lines(&self, (count, bytes): (usize, Option<usize>), from_end: bool) -> String {
        let (length, most) = (self.0.len(), bytes.unwrap_or(usize::MAX));
        let mut window = most.min(16 << 10);
        loop {
            let text = self.0.slice(if from_end { length.saturating_sub(window)..length } else { 0..window });
            let lines: Vec<_> = text.lines().collect();
            if lines.len() > count || window >= length.min(most) {
                let count = count.min(lines.len());
                return if from_end { &lines[lines.len() - count..] } else { &lines[..count] }.join("\n");
            }
            window = most.min(window * 8);
        }
    }
}

impl UserData for TextHandle {
    fn add_methods<M: UserDataMethods<Self>>(methods: &mut M) {
        methods.add_method("head", |_, text, limits| Ok(text.lines(limits, false)));
        methods.add_method("tail", |_, text, limits| Ok(text.lines(limits, true)));
        methods.add_method("line_count", |_, text, ()| Ok(text.0.read().lines().count()));
        methods.add_method("json", |lua, text, ()| {
            from_json(lua, &serde_json::from_str(&text.0.read()).unwrap_or_default())
        });
        methods.add_meta_method(MetaMethod::Len, |_, text, ()| Ok(text.0.len()));
        methods.add_meta_method(MetaMethod::ToString, |lua, text, ()| lua.create_string(&*text.0.read()));
        methods.add_meta_function(MetaMethod::Concat, |_, (left, right): (Value, Value)| {
            Ok(left.to_string()? + &right.to_string()?)
        });
        methods.add_meta_method(MetaMethod::Index, |lua, text, name: Value| {
            let Value::Function(method) = lua.globals().get::<Table>("string")?.get(name)? else {
                return Ok(None);
            };
            let text = text.0.clone();
            let forward = move |lua: &Lua, (_, rest): (Value, MultiValue)| {
                method.call::<MultiValue>((lua.create_string(&*text.read())?, rest))
            };
            lua.create_function(forward).map(Some)
        });
    }
}

pub struct CallHandle {
    pub call: Arc<ToolCall>,
    /// The event that brought it, for folds and hooks.
    pub record: Option<Arc<Record>>,
}

impl UserData for CallHandle {
    fn add_fields<F: UserDataFields<Self>>(fields: &mut F) {
        fields.add_field_method_get("id", |_, this| Ok(this.call.id.clone()));
        fields.add_field_method_get("name", |_, this| Ok(this.call.name.clone()));
        fields.add_field_method_get("title", |_, this| Ok(this.call.title.clone()));
        fields.add_field_method_get("description", |_, this| Ok(this.call.description.clone()));
        fields.add_field_method_get("kind", |lua, this| lua.to_value(&this.call.kind));
        fields.add_field_method_get("status", |lua, this| lua.to_value(&this.call.status));
        fields.add_field_method_get("posted", |_, this| Ok(this.call.posted));
        fields.add_field_method_get("exit_code", |_, this| Ok(this.call.exit_code));
        fields.add_field_method_get("input", |_, this| Ok(TextHandle(this.call.input.clone())));
        fields.add_field_method_get("output", |_, this| Ok(TextHandle(this.call.output.clone())));
        fields.add_field_method_get("search", |lua, this| from_json(lua, &json!(this.call.search)));
        fields.add_field_method_get("paths", |lua, this| {
            lua.create_sequence_from(this.call.diffs.iter().map(|diff| &*diff.path))
        });
        fields.add_field_method_get("diffs", |lua, this| {
            this.call.diffs.iter().map(|diff| from_diff(lua, diff)).collect::<Result<Vec<_>>>()
        });
        fields.add_field_method_get("read", |lua, this| {
            let Some(read) = &this.call.read else { return Ok(Value::Nil) };
            let plain = json!({
                "path": read.path,
                "first_line": read.first_line,
                "line_count": read.line_count,
                "total_lines": read.total_lines,
            });
            with_texts(lua, &plain, &[("text", Some(&read.text))])
        });
        fields.add_field_method_get("web", |lua, this| {
            let Some(web) = &this.call.web else { return Ok(Value::Nil) };
            let plain = json!({ "sources": web.sources, "status_code": web.status_code });
            with_texts(lua, &plain, &[("answer", web.answer.as_ref())])
        });
        fields.add_field_method_get("action", |_, this| Ok(this.call.action.clone()));
        fields.add_field_method_get("result", |_, this| {
            Ok(TextHandle(this.call.result.as_ref().unwrap_or(&this.call.output).clone()))
        });
        fields.add_field_method_get("stderr", |_, this| Ok(TextHandle(this.call.stderr.clone())));
        fields.add_field_method_get("ending", |lua, this| from_json(lua, &json!(this.call.ending)));
        fields.add_field_method_get("pending", |lua, this| from_json(lua, &json!(this.call.pending)));
        fields.add_field_method_get("todos", |lua, this| from_json(lua, &json!(this.call.todos)));
        fields.add_field_method_get("questions", |lua, this| from_json(lua, &json!(this.call.questions)));
        fields.add_field_method_get("goal", |lua, this| from_json(lua, &json!(this.call.goal)));
        fields.add_field_method_get("plan", |lua, this| {
            let Some(plan) = &this.call.plan else { return Ok(Value::Nil) };
            with_texts(lua, &json!({ "approved": plan.approved }), &[("text", Some(&plan.text))])
        });
        fields.add_field_method_get("subagent", |lua, this| from_task(lua, this.call.subagent.as_deref()));
        fields.add_field_method_get("workflow", |lua, this| from_task(lua, this.call.workflow.as_deref()));
        fields.add_field_method_get("type", |_, this| {
            Ok(this.record.as_ref().map(|record| record.event.kind()))
        });
        fields.add_field_method_get("time", |_, this| Ok(this.record.as_ref().map(|record| record.time)));
        fields.add_field_method_get("seq", |_, this| Ok(this.record.as_ref().and_then(|record| record.seq)));
        // Any other field is nil, as in a table.
        fields.add_meta_field_with(MetaMethod::Index, Lua::create_table);
    }
}

fn from_task(lua: &Lua, task: Option<&Task>) -> Result<Value> {
    let Some(task) = task else { return Ok(Value::Nil) };
    let plain = json!({ "id": task.id, "status": task.status, "steps": task.steps });
    with_texts(lua, &plain, &[("prompt", Some(&task.prompt))])
}

fn from_diff(lua: &Lua, diff: &FileDiff) -> Result<Value> {
    let plain = json!({ "path": diff.path, "first_line": diff.first_line });
    let table = with_texts(lua, &plain, &[("old", diff.old.as_ref()), ("new", Some(&diff.new))])?;
    // Counting means diffing, so it waits until someone asks.
    let diff = diff.clone();
    let count = lua.create_function(move |_, (_, name): (Value, String)| match name.as_str() {
        "added" => Ok(Some(crate::render::diff::counts(&diff).0)),
        "removed" => Ok(Some(crate::render::diff::counts(&diff).1)),
        _ => Ok(None),
    })?;
    let lazily = lua.create_table_from([("__index", count)])?;
    table.as_table().map(|table| table.set_metatable(Some(lazily))).transpose()?;
    Ok(table)
}

fn with_texts(lua: &Lua, plain: &Json, texts: &[(&str, Option<&Text>)]) -> Result<Value> {
    let table = table_from_json(lua, plain)?;
    for (name, text) in texts {
        table.raw_set(*name, text.cloned().map(TextHandle))?;
    }
    Ok(Value::Table(table))
}

pub fn from_record(lua: &Lua, record: &Arc<Record>) -> Result<Value> {
    let (mut plain, text, reasoning) = match &record.event {
        Event::ToolStarted(call) | Event::ToolUpdated(call) | Event::ToolEnded(call) => {
            return CallHandle { call: call.clone(), record: Some(record.clone()) }.into_lua(lua);
        }
        Event::User { prompt, text, images } => {
            let plain = json!({ "type": record.event.kind(), "time": record.time, "seq": record.seq, "prompt": prompt });
            let table = table_from_json(lua, &plain)?;
            table.raw_set("text", TextHandle(text.clone()))?;
            table.raw_set("images", from_images(lua, images)?)?;
            return Ok(Value::Table(table));
        }
        Event::Assistant { text, reasoning, usage } => (json!({ "usage": usage }), text, Some(reasoning)),
        Event::Context { source, summary, text } => {
            (json!({ "source": source, "summary": summary }), text, None)
        }
        Event::Notice { level, text } => (json!({ "level": level }), text, None),
        _ => return from_json(lua, &json!(record)),
    };
    (plain["type"], plain["time"], plain["seq"]) =
        (record.event.kind().into(), record.time.into(), record.seq.into());
    with_texts(lua, &plain, &[("text", Some(text)), ("reasoning", reasoning)])
}

fn from_images(lua: &Lua, images: &[Image]) -> Result<Vec<Value>> {
    let images = images.iter().map(|image| {
        let plain =
            json!({ "name": image.name, "media_type": image.media_type, "attachment": image.attachment });
        with_texts(lua, &plain, &[("data", Some(&image.data))])
    });
    images.collect()
}

/// An entry of the transcript, as a card gets it.
pub fn from_entry(lua: &Lua, body: &Body) -> Result<Value> {
    let table = table_from_json(lua, &json!({ "message": body.message_kind() }))?;
    let set_text = |text: &Text| table.raw_set("text", TextHandle(text.clone()));
    match body {
        Body::Tool(call) => return CallHandle { call: call.clone(), record: None }.into_lua(lua),
        Body::User { text, images } => {
            set_text(text)?;
            table.raw_set("images", from_images(lua, images)?)?;
        }
        Body::Answer(text) | Body::Reasoning(text) => set_text(text)?,
        Body::StreamingReasoning(text) => set_text(&Text::transient(text))?,
        Body::Context { source, summary, text } => {
            set_text(text)?;
            table.raw_set("source", source.as_str())?;
            table.raw_set("summary", summary.as_deref())?;
        }
        Body::Notice { level, text } => {
            set_text(text)?;
            table.raw_set("level", lua.to_value(level)?)?;
        }
        Body::Turn(turn) => {
            table.raw_set("reason", lua.to_value(&turn.reason)?)?;
            table.raw_set("started", turn.work.started)?;
            table.raw_set("ended", turn.ended)?;
            table.raw_set("calls", turn.work.calls)?;
            if let TurnFiles::Counted(files) = &turn.files {
                let changes = json!({
                    "count": files.len(),
                    "added": files.iter().map(|file| file.added).sum::<usize>(),
                    "removed": files.iter().map(|file| file.removed).sum::<usize>(),
                    "files": files[..files.len().min(LISTED_FILES)],
                });
                table.raw_set("changes", from_json(lua, &changes)?)?;
            }
        }
        Body::StreamingAnswer(_) | Body::Stopped { .. } | Body::Blank => {}
    }
    Ok(Value::Table(table))
}

/// The event of `approval.asked`.
pub fn from_approval(lua: &Lua, id: u64, approval: &Approval) -> Result<Value> {
    let table = table_from_json(
        lua,
        &json!({ "id": id, "reason": approval.reason, "escalation": approval.escalation, "choices": approval.choices }),
    )?;
    table.raw_set("call", CallHandle { call: approval.call.clone(), record: None })?;
    Ok(Value::Table(table))
}

/// What a handle stands for, and about how many bytes that is.
pub(super) fn to_json(handle: &AnyUserData) -> Option<(Json, usize)> {
    if let Ok(text) = handle.borrow::<TextHandle>() {
        return Some((json!(text.0), text.0.len()));
    }
    let json = json!(handle.borrow::<CallHandle>().ok()?.call);
    let length = json.to_string().len();
    Some((json, length))
}
