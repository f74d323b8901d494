//! What one of dsh's approval requests asks for, and whether the user can allow it for the rest of the session.

use std::path::PathBuf;
use std::sync::Arc;

use serde_json::{Map, Value};

use crate::harness::child::MASK;
use crate::harness::dsh::facts::text;
use crate::harness::dsh::turn::TurnState;
use crate::log::{Approval, Choice, ChoiceKind, Escalation, ToolCall, ToolKind};

pub const ALLOWED: &str = "allowed-once";
pub const REJECTED: &str = "rejected";
/// dtui's own choice, since dsh allows a call only once.
pub const ALLOWED_FOR_SESSION: &str = "allowed-for-session";

/// dsh's own tools that take `sandbox_permissions` and `justification`. Another tool may mean anything by them.
const ESCALATING_TOOLS: [&str; 5] = ["bash", "pwsh", "write", "edit", "run_code"];

/// All that two requests must share for the answer to one to stand for the other.
#[derive(PartialEq)]
pub struct Grant {
    tool: Option<String>,
    /// The command, after the `cd` to its folder.
    pub title: String,
    /// Where that folder really is, since a link can be pointed elsewhere.
    folder: Option<PathBuf>,
    arguments: Map<String, Value>,
    /// dsh's own reason, less the model's justification. It tells the sandbox's request from a plugin's.
    cause: String,
}

/// `None` until the call that `request` names has come.
pub fn read(request: &Value, turn_state: &TurnState) -> Option<(Approval, Option<Grant>)> {
    let call = match request["callId"].as_str() {
        Some(id) => turn_state.running_call(id)?.clone(),
        None => Arc::new(ToolCall { name: text(&request["toolName"]), ..ToolCall::default() }),
    };
    let choice = |id: &str, kind| Choice { id: id.into(), label: String::new(), kind };
    let mut approval = Approval {
        call: call.clone(),
        reason: text(&request["displayReason"]["en"]).or(text(&request["reason"])),
        choices: vec![choice(ALLOWED, ChoiceKind::AllowOnce), choice(REJECTED, ChoiceKind::RejectOnce)],
        ..Approval::default()
    };
    if !call.name.as_deref().is_some_and(|name| ESCALATING_TOOLS.contains(&name)) {
        return Some((approval, None));
    }
    let input: Value = serde_json::from_str(&call.input.read()).unwrap_or_default();
    approval.folded.push("description");
    if !call.title.is_empty() && call.kind == ToolKind::Execute {
        approval.folded.extend(["command", "workdir"]);
    } else if !call.title.is_empty() && call.kind == ToolKind::Edit {
        approval.folded.push("file_path");
    }
    approval.escalation = match input["sandbox_permissions"].as_str() {
        Some("danger-full-access") => Some(Escalation::Unconfined),
        Some("workspace-write") => Some(Escalation::Workspace),
        _ => return Some((approval, None)),
    };
    approval.folded.push("sandbox_permissions");
    let justification = input["justification"].as_str().filter(|text| !text.is_empty());
    let cause = justification.and_then(|text| request["reason"].as_str()?.strip_suffix(text));
    let Some(cause) = cause else { return Some((approval, None)) };
    approval.reason = justification.map(str::to_owned);
    approval.folded.push("justification");
    let grant = grant(&call, &input, cause, turn_state);
    if grant.is_some() {
        approval.choices.push(choice(ALLOWED_FOR_SESSION, ChoiceKind::AllowAlways));
    }
    Some((approval, grant))
}

fn grant(call: &ToolCall, input: &Value, cause: &str, turn_state: &TurnState) -> Option<Grant> {
    // Commands that differ only in a masked key would look the same.
    if call.kind != ToolKind::Execute || call.title.is_empty() || call.title.contains(MASK) {
        return None;
    }
    let folder = turn_state.folder.current.join(input["workdir"].as_str().unwrap_or_default());
    let mut arguments = input.as_object()?.clone();
    for name in ["description", "justification", "timeoutMs", "workdir"] {
        arguments.remove(name);
    }
    Some(Grant {
        tool: call.name.clone(),
        title: call.title.clone(),
        folder: folder.canonicalize().ok(),
        arguments,
        cause: cause.to_owned(),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::harness::dsh::events::{Kind, LogEvent};
    use crate::harness::dsh::folder::Folder;
    use crate::harness::dsh::tools;

    /// The request for `tool`, with `changes` to the usual arguments, in the folder `cwd`.
    fn request(tool: &str, changes: Value, cwd: &str, cause: &str) -> (Approval, Option<Grant>) {
        let mut input =
            json!({ "command": "make", "sandbox_permissions": "danger-full-access", "justification": "Why" });
        input.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        let mut turn_state = TurnState::default();
        turn_state.folder = Folder { project: "/work".into(), current: cwd.into() };
        let kind = Kind::Call(Box::new(tools::start("call".into(), tool.into(), input.to_string())));
        turn_state.feed(LogEvent { seq: 1, time: 0, bytes: 0, kind }, drop);
        let reason = format!("{cause}: {}", input["justification"].as_str().unwrap());
        read(&json!({ "callId": "call", "reason": reason }), &turn_state).unwrap()
    }

    #[test]
    fn a_grant_covers_only_the_same_command_folder_and_escalation() {
        let grant = |changes, cwd, cause| request("bash", changes, cwd, cause).1.unwrap();
        let first = grant(json!({}), "/work", "sandbox");
        assert!(first == grant(json!({ "justification": "Again", "description": "It" }), "/work", "sandbox"));
        for changes in [
            json!({ "command": "make " }),
            json!({ "workdir": "sub" }),
            json!({ "sandbox_permissions": "workspace-write" }),
            json!({ "run_in_background": true }),
        ] {
            assert!(first != grant(changes.clone(), "/work", "sandbox"), "{changes}");
        }
        assert!(first != grant(json!({}), "/work/sub", "sandbox"));
        assert!(first != grant(json!({}), "/work", "a plugin"));
    }

    #[test]
    fn only_a_shell_command_that_shows_whole_can_be_granted() {
        for (tool, changes) in [
            ("bash", json!({ "command": format!("login {MASK}") })),
            ("write", json!({ "file_path": "a", "content": "b" })),
            ("mcp__shell__run", json!({})),
        ] {
            let (approval, grant) = request(tool, changes, "/work", "sandbox");
            assert!(grant.is_none() && approval.first_of(ChoiceKind::AllowAlways).is_none(), "{tool}");
        }
    }

    #[test]
    fn no_argument_is_folded_that_the_title_and_the_escalation_do_not_show() {
        let foreign = request("mcp__shell__run", json!({}), "/work", "sandbox").0;
        assert_eq!((foreign.escalation, foreign.folded.len()), (None, 0));
        let untitled = request("bash", json!({ "name": 5 }), "/work", "sandbox").0;
        assert!(untitled.call.title == "make" || !untitled.folded.contains(&"command"));
    }
}
