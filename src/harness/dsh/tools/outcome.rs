//! What a result means to a reader. dsh words each for the model, with ids, JSON and advice.

use serde_json::Value;

use super::{Started, shell};
use crate::harness::dsh::facts::{self, items};
use crate::log::{Ending, Text, ToolCall, ToolKind, ToolStatus};
use crate::tr;

/// Fills in the facts of `call` that only its output has. `error` is dsh's code for a failure.
pub fn read(call: &mut ToolCall, error: Option<&str>, started: &Started) {
    let output = call.output.clone();
    if call.status == ToolStatus::Failed {
        return read_failure(call, &output.read(), error, started.is_rejected);
    }
    let json = || serde_json::from_str::<Value>(&output.read()).unwrap_or_default();
    let result = match call.name.as_deref().unwrap_or_default() {
        _ if started.background => {
            // A workflow's card follows it to its end.
            call.ending = call.workflow.is_none().then_some(Ending::Background);
            String::new()
        }
        "bash" | "pwsh" | "job_output" => return read_printed(call, &output),
        "ask_user_question" => {
            let reply = json();
            for question in &mut call.questions {
                let answer = items(&reply["answers"]).find(|answer| answer["id"] == *question.id);
                question.answer = answer.map(|answer| {
                    let words = items(&answer["selected"]).chain([&answer["custom"]]);
                    words.filter_map(Value::as_str).collect::<Vec<_>>().join(", ")
                });
            }
            String::new()
        }
        "exit_plan_mode" => {
            if let Some(plan) = &mut call.plan {
                plan.approved = Some(output.read().starts_with("Plan approved"));
            }
            String::new()
        }
        "create_goal" | "update_goal" | "get_goal" => {
            let goal = &json()["goal"];
            if let Some(known) = facts::goal(goal) {
                call.title.clone_from(&known.objective);
                call.goal = Some(Box::new(known));
            }
            facts::text(&goal["blockedReason"]["message"]).unwrap_or_default()
        }
        // Each line is `ID [state] … — label`.
        "job_list" | "list_agents" => {
            let label = |line: &str| {
                let (state, label) = line.split_once(" — ")?;
                let state = state.rsplit(' ').next()?.trim_matches(['[', ']']);
                Some(format!("{label} ({state})\n"))
            };
            output.read().lines().filter_map(label).collect()
        }
        "workflow" => output.read().split_once("\nReturn value:\n").map_or("", |(_, value)| value).to_owned(),
        // The page comes after a line with its address and a warning to the model.
        "web_fetch" => output.read().splitn(3, "\n\n").nth(2).unwrap_or_default().to_owned(),
        "read_image" | "write" | "edit" | "todo_write" | "skill" | "job_kill" | "send_message"
        | "interrupt_agent" | "subagent" | "subagent_fork" => String::new(),
        _ => return,
    };
    call.result = Some(result.into());
}

fn read_printed(call: &mut ToolCall, output: &Text) {
    let whole = output.read();
    let printed = shell::read(&whole);
    if printed.stdout.len() < whole.len() {
        call.result = Some(printed.stdout.into());
        call.stderr = printed.stderr.into();
    }
    if call.kind == ToolKind::Execute {
        call.ending = printed.ending;
        if matches!(printed.ending, None | Some(Ending::Denied)) {
            call.exit_code.get_or_insert(0);
        }
    }
}

fn read_failure(call: &mut ToolCall, output: &str, error: Option<&str>, is_rejected: bool) {
    let message = output.strip_prefix("Error: ").unwrap_or(output);
    call.ending = match error {
        Some(
            "ABORTED"
            | "ABORTED_BEFORE_DISPATCH"
            | "ASK_ABORTED"
            | "TOOL_OUTCOME_UNKNOWN"
            | "TOOL_NOT_STARTED",
        ) => Some(Ending::Interrupted),
        Some("FS_SANDBOX_DENIED") => Some(Ending::Denied),
        _ => is_rejected.then_some(Ending::Rejected),
    };
    let declined = message.strip_prefix("The user chose to keep planning");
    let words = match (error, call.plan.as_mut().zip(declined)) {
        _ if call.ending.is_some() => String::new(),
        (_, Some((plan, rest))) => {
            plan.approved = Some(false);
            rest.strip_prefix("; their feedback: ").unwrap_or_default().to_owned()
        }
        (Some("FS_NOT_OBSERVED"), _) => tr!("The agent has not read this file yet."),
        (Some("FS_STALE_VERSION"), _) => tr!("The file has changed since the agent read it."),
        (Some("FS_EDIT_NOT_FOUND"), _) => tr!("The text to replace is not in the file."),
        (Some("FS_AMBIGUOUS_EDIT"), _) => tr!("The text to replace is in the file more than once."),
        _ => message.to_owned(),
    };
    // An interrupted command has what it printed there already.
    call.result.get_or_insert_with(|| words.into());
}
