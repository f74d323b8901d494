//! The tool calls of a turn. Any message may be the first to mention one, and each sends only what changed.

use std::collections::HashMap;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;

use super::fields::{block_text, items, text};
use super::translate::todo;
use crate::harness::Update;
use crate::harness::child::Secrets;
use crate::log::{
    Asked, Ending, Event, FileDiff, Live, Plan, Record, Task, Text, ToolCall, ToolKind, ToolStatus,
};

/// A call that has ended is remembered this many calls longer, in case the agent still adds to it.
const REMEMBERED: usize = 128;
/// A call is forgotten sooner once the calls after it have this much input and output.
const REMEMBERED_BYTES: usize = 4 << 20;

#[derive(Default)]
pub struct Calls {
    keys: Secrets,
    calls: Vec<Call>,
    /// The output and exit code of each of dtui's terminals, which a call may show as its own.
    terminals: HashMap<String, (String, Option<i32>)>,
}

#[derive(Default)]
struct Call {
    id: String,
    title: String,
    kind: ToolKind,
    status: ToolStatus,
    ending: Option<Ending>,
    input: Value,
    raw_output: Value,
    location: Option<String>,
    /// What the agent said of the call before it ran.
    remark: Option<String>,
    content: String,
    diffs: Vec<FileDiff>,
    terminal: Option<String>,
    /// The tool's own name, where the agent gave it away.
    name: Option<String>,
    shown: Option<Arc<ToolCall>>,
}

impl Calls {
    pub fn new(keys: Secrets) -> Self {
        Self { keys, ..Self::default() }
    }

    pub fn knows(&self, update: &Value) -> bool {
        self.get(update).is_some()
    }

    /// The call that `update` is about, as it was last shown.
    pub fn get(&self, update: &Value) -> Option<Arc<ToolCall>> {
        let id = update["toolCallId"].as_str()?;
        self.calls.iter().rfind(|call| call.id == id)?.shown.clone()
    }

    pub fn upsert(&mut self, update: &Value) -> Option<Update> {
        let id = text(&update["toolCallId"])?;
        let mut bytes = 0;
        let recent = self.calls.iter().rev().take(REMEMBERED).take_while(|call| {
            let after_it = bytes;
            bytes += call.shown.as_ref().map_or(0, |shown| shown.input.len() + shown.output.len());
            after_it < REMEMBERED_BYTES
        });
        let old = self.calls.len() - recent.count();
        for call in self.calls.extract_if(..old, |call| call.status != ToolStatus::Running && call.id != id) {
            call.terminal.and_then(|terminal| self.terminals.remove(&terminal));
        }
        let known = self.calls.iter().rposition(|call| call.id == id);
        // Some providers use an id again once its call has ended.
        let starts = update["sessionUpdate"] == "tool_call" || update["status"] == "pending";
        let at = known.filter(|&at| !starts || self.calls[at].status == ToolStatus::Running).unwrap_or_else(
            || {
                self.calls.push(Call { id, ..Call::default() });
                self.calls.len() - 1
            },
        );
        self.calls[at].apply(update);
        self.calls[at].show(&self.terminals)
    }

    /// Notes more output of a terminal, of which the last `limit` bytes are kept, or how it ended.
    pub fn terminal_changed(
        &mut self,
        id: &str,
        more: &str,
        exit_code: Option<i32>,
        limit: usize,
    ) -> Option<Update> {
        let (output, exit) = self.terminals.entry(id.into()).or_default();
        output.push_str(more);
        // Before its start is cut off, which could be in the middle of a key.
        let (masked, length) = self.keys.mask_start(output, false, false);
        output.replace_range(..length, &masked);
        keep_end(output, limit);
        *exit = exit_code;
        let call = self.calls.iter().rfind(|call| call.terminal.as_deref() == Some(id))?;
        (!more.is_empty())
            .then(|| Update::Live(Live::ToolOutput { call: call.id.clone(), text: more.into() }))
    }

    /// Fails the calls that never ended, and forgets them all.
    pub fn finish(&mut self) -> Vec<Update> {
        let (calls, terminals) = (std::mem::take(&mut self.calls), std::mem::take(&mut self.terminals));
        let running = calls.into_iter().filter(|call| call.status == ToolStatus::Running);
        let cut_short = |call| Call { status: ToolStatus::Failed, ending: Some(Ending::Interrupted), ..call };
        running.filter_map(|call| cut_short(call).show(&terminals)).collect()
    }
}

/// Drops the start of `text` until it fits in `limit` bytes, and says whether it had to.
pub fn keep_end(text: &mut String, limit: usize) -> bool {
    let excess = text.ceil_char_boundary(text.len().saturating_sub(limit));
    text.drain(..excess);
    excess > 0
}

impl Call {
    fn apply(&mut self, update: &Value) {
        if let Some(title) = text(&update["title"]) {
            let is_name = title.chars().all(|letter| letter.is_ascii_alphanumeric() || "_-".contains(letter));
            if is_name && self.title.is_empty() {
                self.name = Some(title.clone());
            }
            self.title = title;
        }
        self.name = text(&update["name"]).or(self.name.take());
        self.kind = ToolKind::deserialize(&update["kind"]).unwrap_or(self.kind);
        match update["status"].as_str() {
            Some("completed") => self.status = ToolStatus::Done,
            Some("failed") => self.status = ToolStatus::Failed,
            _ => {}
        }
        for (field, name) in [(&mut self.input, "rawInput"), (&mut self.raw_output, "rawOutput")] {
            if !update[name].is_null() {
                field.clone_from(&update[name]);
            }
        }
        self.location = text(&update["locations"][0]["path"]).or(self.location.take());
        let Some(content) = update["content"].as_array() else { return };
        let of_type = |kind: &'static str| content.iter().filter(move |part| part["type"] == kind);
        let words =
            of_type("content").map(|part| block_text(&part["content"])).collect::<Vec<_>>().join("\n");
        if update["status"] == "pending" {
            self.remark = Some(words).filter(|words| !words.is_empty());
        } else if update["status"] == "failed" && self.kind() == ToolKind::Execute && !self.content.is_empty()
        {
            // An agent may replace all that an interrupted command printed with a word or two.
            let last_line = self.content.trim_end().lines().next_back().unwrap_or_default();
            self.content = if words.contains(last_line) {
                words
            } else {
                format!("{}\n{words}", self.content.trim_end())
            };
        } else {
            self.content = words;
        }
        // A result often replaces the diff with "Wrote file", and the diff says more.
        let diffs: Vec<_> = of_type("diff")
            .filter_map(|diff| file_diff(&diff["path"], &diff["oldText"], &diff["newText"]))
            .collect();
        if !diffs.is_empty() {
            self.diffs = diffs;
        }
        self.terminal =
            of_type("terminal").find_map(|part| text(&part["terminalId"])).or(self.terminal.take());
    }

    /// The first of these arguments that the call has.
    fn argument(&self, names: &[&str]) -> &Value {
        names.iter().find_map(|name| self.input.get(name)).unwrap_or(&Value::Null)
    }

    /// Some agents call every tool `other`, and give its bare name as the title.
    fn kind(&self) -> ToolKind {
        match (self.kind, self.name.as_deref()) {
            (ToolKind::Other, Some("bash" | "shell" | "exec_command")) => ToolKind::Execute,
            (ToolKind::Other, Some("read")) => ToolKind::Read,
            (ToolKind::Other, Some("write" | "edit")) => ToolKind::Edit,
            (ToolKind::Other, Some("grep" | "glob")) => ToolKind::Search,
            (kind, _) => kind,
        }
    }

    /// The command as it will run, rather than as the agent's title describes it.
    fn command(&self) -> Option<String> {
        let command = self.argument(&["command", "cmd"]);
        let words: Vec<_> = items(command).iter().filter_map(Value::as_str).collect();
        match words[..] {
            [] => text(command),
            ["bash" | "sh" | "zsh" | "/bin/bash" | "/bin/sh" | "/bin/zsh", "-c" | "-lc", line] => {
                Some(line.into())
            }
            _ => Some(shell_words::join(words)),
        }
    }

    fn output(&self) -> String {
        let raw = &self.raw_output;
        let fields = ["aggregated_output", "output", "stdout", "error"].map(|name| &raw[name]);
        match std::iter::once(raw).chain(fields).find_map(Value::as_str) {
            _ if !self.content.is_empty() => self.content.clone(),
            Some(output) => output.into(),
            None if raw.is_null() => String::new(),
            None => format!("{raw:#}"),
        }
    }

    fn build(&self, terminal: Option<&(String, Option<i32>)>) -> ToolCall {
        let kind = self.kind();
        let path = self.argument(&["file_path", "filePath", "path"]);
        let mut diffs = self.diffs.clone();
        if diffs.is_empty() && kind == ToolKind::Edit && self.input["append"] != true {
            let (old, new) =
                (["old_string", "oldString", "old_str"], ["new_string", "newString", "new_str", "content"]);
            diffs.extend(file_diff(path, self.argument(&old), self.argument(&new)));
        }
        let subject = match kind {
            ToolKind::Execute => self.command(),
            ToolKind::Edit if diffs.len() > 1 => None,
            ToolKind::Read | ToolKind::Edit | ToolKind::Delete => diffs
                .first()
                .map(|diff| diff.path.clone())
                .or_else(|| text(path))
                .or_else(|| self.location.clone()),
            ToolKind::Search | ToolKind::Fetch => text(self.argument(&["pattern", "query", "url"])),
            _ => None,
        };
        let exit = [&self.raw_output["exit_code"], &self.raw_output["metadata"]["exit"]];
        // The spool never gives space back, so only what is final goes there.
        let keep = |text: String| {
            if self.status == ToolStatus::Running { Text::transient(text) } else { text.into() }
        };
        let mut call = ToolCall {
            id: self.id.clone(),
            name: self.name.clone(),
            kind,
            title: subject.unwrap_or_else(|| self.title.clone()),
            description: text(self.argument(&["justification", "reason", "description"]))
                .or_else(|| self.remark.clone()),
            status: self.status,
            input: if self.input.is_null() { Text::default() } else { keep(self.input.to_string()) },
            output: keep(terminal.map_or_else(|| self.output(), |(output, _)| output.clone())),
            exit_code: terminal
                .and_then(|(_, exit)| *exit)
                .or(exit.into_iter().find_map(|code| i32::deserialize(code).ok())),
            diffs,
            ending: self.ending,
            ..ToolCall::default()
        };
        if let (Some(stdout), Some(stderr)) =
            (self.raw_output["stdout"].as_str(), text(&self.raw_output["stderr"]))
        {
            call.result = Some(keep(stdout.into()));
            call.stderr = keep(stderr);
        }
        self.add_known_tool(&mut call);
        call
    }

    /// ACP has no kinds for these, but agents give the tools the same names and arguments.
    fn add_known_tool(&self, call: &mut ToolCall) {
        let name = self.name.as_deref().unwrap_or_default().to_lowercase().replace('_', "");
        let is_done = self.status == ToolStatus::Done;
        // A replay may give no name, and then only the arguments tell.
        let name = match &self.name {
            _ if self.input["subagent_type"].is_string() => "task",
            None if items(&self.input["todos"]).iter().any(|item| todo(item).is_some()) => "todowrite",
            _ => &name,
        };
        match name {
            "todowrite" | "writetodos" if self.input["todos"].is_array() => {
                call.todos = Some(items(&self.input["todos"]).iter().filter_map(todo).collect());
            }
            "task" | "subagent" => {
                let Some((label, prompt)) = text(&self.input["description"]).zip(text(&self.input["prompt"]))
                else {
                    return;
                };
                call.title = label;
                if is_done && let Some(result) = task_result(&self.output()) {
                    call.result = Some(result.into());
                }
                call.subagent =
                    Some(Box::new(Task { prompt: prompt.into(), status: self.status, ..Task::default() }));
            }
            "exitplanmode" => {
                let approved = (self.status != ToolStatus::Running).then_some(is_done);
                call.plan = text(&self.input["plan"]).map(|text| Plan { text: text.into(), approved });
            }
            "askclarification" => {
                let answer = is_done.then(|| self.output());
                call.questions.extend(text(&self.input["question"]).map(|text| Asked {
                    text,
                    answer,
                    ..Asked::default()
                }));
            }
            _ => {}
        }
    }

    /// What the log needs to hear of the call as it now stands, if anything.
    fn show(&mut self, terminals: &HashMap<String, (String, Option<i32>)>) -> Option<Update> {
        let call = Arc::new(self.build(self.terminal.as_ref().and_then(|id| terminals.get(id))));
        let before = self.shown.replace(call.clone());
        let event = match (before, call.status) {
            (Some(before), _) if before == call => return None,
            (None, ToolStatus::Running) => Event::ToolStarted(call),
            (Some(before), _) if before.status != ToolStatus::Running => Event::ToolUpdated(call),
            (Some(before), ToolStatus::Running) => match growth(&before, &call)
                .filter(|_| self.terminal.is_none())
            {
                Some(text) => return Some(Update::Live(Live::ToolOutput { call: self.id.clone(), text })),
                None => Event::ToolUpdated(call),
            },
            (_, ToolStatus::Done | ToolStatus::Failed) => Event::ToolEnded(call),
        };
        Some(Update::Record(Record::now(event)))
    }
}

/// Agents send a running command's whole output again and again. This is its new end, if nothing else changed.
fn growth(before: &ToolCall, after: &ToolCall) -> Option<String> {
    let same = *before == ToolCall { output: before.output.clone(), ..after.clone() };
    after.output.read().strip_prefix(&*before.output.read()).filter(|_| same).map(str::to_owned)
}

/// What a subagent said, without the tags that OpenCode puts around it for the model.
fn task_result(output: &str) -> Option<&str> {
    Some(output.split_once("<task_result>")?.1.rsplit_once("</task_result>")?.0.trim())
}

fn file_diff(path: &Value, old: &Value, new: &Value) -> Option<FileDiff> {
    Some(FileDiff {
        path: text(path)?,
        old: text(old).map(Text::from),
        new: new.as_str()?.into(),
        first_line: None,
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// The call after each of `updates`.
    fn after(updates: &[Value]) -> Arc<ToolCall> {
        let mut calls = Calls::default();
        for update in updates {
            let mut update = update.clone();
            update["toolCallId"] = "id".into();
            calls.upsert(&update);
        }
        calls.get(&json!({ "toolCallId": "id" })).unwrap()
    }

    #[test]
    fn tools_that_agents_share_have_the_facts_of_their_cards() {
        let done = |name, input| {
            after(&[json!({ "title": name, "rawInput": input, "status": "completed", "rawOutput": "Red" })])
        };
        let todos = done("write_todos", json!({ "todos": [{ "content": "Fix", "status": "in_progress" }] }));
        assert_eq!(json!(todos.todos), json!([{ "text": "Fix", "status": "in_progress" }]));
        let task = done("task", json!({ "description": "Count", "prompt": "Count them." }));
        assert_eq!((&*task.title, task.subagent.as_ref().unwrap().status), ("Count", ToolStatus::Done));
        assert_eq!(
            json!(done("ExitPlanMode", json!({ "plan": "# A" })).plan),
            json!({ "text": "# A", "approved": true })
        );
        let asked = done("ask_clarification", json!({ "question": "Which?" }));
        assert_eq!(asked.questions[0].answer.as_deref(), Some("Red"));
    }

    #[test]
    fn opencodes_todos_and_subagents_are_known_in_a_replay_that_has_no_names() {
        let replayed = |title, input, output| {
            after(&[json!({ "title": title, "rawInput": input, "status": "completed", "rawOutput": output })])
        };
        let todos = replayed("1 todos", json!({ "todos": [{ "content": "Fix", "status": "pending" }] }), "");
        assert_eq!(json!(todos.todos), json!([{ "text": "Fix", "status": "pending" }]));
        let input = json!({ "description": "Look around", "prompt": "Look.", "subagent_type": "explore" });
        let output =
            "<task id=\"ses_1\" state=\"completed\">\n<task_result>\nFound.\n</task_result>\n</task>";
        let task = replayed("Look around", input, output);
        assert!(task.subagent.is_some());
        assert_eq!(task.result, Some("Found.".into()));
    }

    #[test]
    fn a_command_that_is_cut_short_keeps_what_it_printed() {
        let said = |status, text| {
            let content = json!([{ "type": "content", "content": { "type": "text", "text": text } }]);
            json!({ "kind": "execute", "status": status, "content": content })
        };
        let output =
            |last| after(&[said("in_progress", "one\n"), said("failed", last)]).output.read().into_owned();
        assert_eq!((output("aborted"), output("one\ntwo")), ("one\naborted".into(), "one\ntwo".into()));
    }

    #[test]
    fn large_results_are_forgotten_sooner_than_small_ones_and_a_running_call_never() {
        let (mut calls, running) = (Calls::default(), json!({ "toolCallId": "running" }));
        calls.upsert(&running);
        let ended = |id: usize, bytes| json!({ "toolCallId": id.to_string(), "status": "completed", "rawOutput": "x".repeat(bytes) });
        (0..10).for_each(|id| drop(calls.upsert(&ended(id, 10))));
        assert!(calls.knows(&ended(0, 0)));
        (10..14).for_each(|id| drop(calls.upsert(&ended(id, REMEMBERED_BYTES / 2))));
        assert!(!calls.knows(&ended(10, 0)) && calls.knows(&ended(12, 0)) && calls.knows(&running));
    }
}
